"""Whether the code that a turn tells of is still there. It reads files and starts no git, so a hook can afford it."""

import os
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

from work_memory.capture.fingerprints import fingerprints_of, stored_fingerprints
from work_memory.git.identity import current_branch
from work_memory.model import Event
from work_memory.recall.mask import Mask
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot
from work_memory.times import from_timestamp
from work_memory.util.path_spelling import base_name, is_absolute

MIN_LINES = 4
KEPT_SHARE = 0.25
"""With fewer of its lines left than this, code counts as rewritten."""
_MAX_EVENTS, _MAX_FILES, _MAX_BYTES = 300, 3, 200_000


class RewrittenCode:
    """For the checkout at `top`. It reads each file once."""

    def __init__(self, snapshot: Snapshot, top: str) -> None:
        self._snapshot, self._top = snapshot, top
        self._present = cache(self._read)

    def file_of(self, event: Event, quoted: str) -> str:
        """The file in which the code behind an agent's turn has since been rewritten, or "".

        That is the code which its exchange had written by then, in the files that the quoted words name, or else in
        those with most of it. In doubt it is not rewritten: the file may have moved, or the branch not be merged.
        """
        if not self._top or event.role != "assistant":
            return ""
        written, replaced = self._written_until(event)
        named = [path for path in written if base_name(path) in quoted]
        paths = sorted(named or written, key=lambda path: -len(written[path]))[:_MAX_FILES]
        total = sum(len(written[path]) for path in paths)
        if total < MIN_LINES or not all(self._is_newer(path, event) for path in paths):
            return ""
        present = frozenset[str]().union(*(self._present(path, False) for path in paths))
        if sum(len(written[path] & present) for path in paths) >= KEPT_SHARE * total:
            return ""
        present = present.union(*(self._present(path, True) for path in paths))
        kept = sum(len(written[path] & present) for path in paths)
        has_landed = event.branch == current_branch(self._top) or (
            kept > 1 and 2 * len(replaced & present) <= len(replaced)
        )
        return paths[0] if kept < KEPT_SHARE * total and has_landed else ""

    def _written_until(self, event: Event) -> tuple[dict[str, set[str]], set[str]]:
        """Since the last prompt: the lines that were added to each file and stayed, and the older ones that went."""
        if (number := self._snapshot.number_of(event.event_id)) is None:
            return {}, set()
        prompts, answers = self._roles
        before = order.beside(self._snapshot, number, _MAX_EVENTS, after=False)
        # An edit that the agent made without a word is stored with the prompt.
        end = next((at + 1 for at, each in enumerate(before) if each in prompts), len(before))
        turns = [each for each in (number, *before[:end]) if each in answers or each in prompts]
        written: defaultdict[str, set[str]] = defaultdict(set)
        replaced: set[str] = set()
        for record in self._snapshot.each_record(turns[::-1]):
            for path, added, removed in stored_fingerprints(record):
                replaced |= set(removed) - written[path]
                written[path] = written[path].union(added).difference(removed)
        return {path: lines for path, lines in written.items() if lines and _is_inside(path)}, replaced

    @cached_property
    def _roles(self) -> tuple[Mask, Mask]:
        return Mask.having(self._snapshot, "role", "user"), Mask.having(self._snapshot, "role", "assistant")

    def _is_newer(self, path: str, event: Event) -> bool:
        try:
            status = os.stat(file := os.path.join(self._top, path))
        except (OSError, ValueError):
            return False
        is_readable = os.path.isfile(file) and status.st_size <= _MAX_BYTES and os.access(file, os.R_OK)
        return is_readable and status.st_mtime * 1000 > from_timestamp(event.timestamp)

    def _read(self, path: str, is_unformatted: bool) -> frozenset[str]:
        """The fingerprints of a file's lines, or those that they had with other quotes or another ending."""
        text = Path(self._top, path).read_bytes().decode(errors="replace")
        if not is_unformatted:
            return frozenset(fingerprints_of(text.split("\n")))
        forms = (text, text.replace('"', "'"), text.replace("'", '"'))
        lines = {line.strip() for form in forms for line in form.split("\n")}
        return frozenset(fingerprints_of(lines | {line.rstrip(",;") + end for line in lines for end in ("", ";")}))


def _is_inside(path: str) -> bool:
    return not is_absolute(path) and ".." not in path.split("/")
