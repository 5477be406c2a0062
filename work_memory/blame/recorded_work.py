"""What sessions wrote and committed, as a derived view in which a line or a commit can be looked up."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import islice
from struct import Struct
from typing import NamedTuple
from zlib import crc32

from work_memory.blame.shell_edits import shell_edits
from work_memory.capture.commit_commands import commits_made_by
from work_memory.capture.fingerprints import edit_fingerprints, stored_fingerprints
from work_memory.model import FAILED, Json
from work_memory.store.index import order, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.times import from_timestamp

Key = int | str
_VALUE = Struct("<IqI")
_REMOVED = 1 << 32
_REPLACED = 1 << 33
_WORD = re.compile(r"\w+")
_MAX_SHELL_EDITS = 500
_MIN_CHANGE = 8
"""Characters in the words of a replacement. Shorter ones, such as 1 for 0, recur in unrelated work."""


class Act(NamedTuple):
    """An event that added or removed a line, edited a file, made a commit or opened a pull request."""

    session: int
    event: int
    time: int
    """In epoch seconds."""
    file: int
    """The `file_key` of the file, or zero."""


class RecordedWork:
    """The acts of some sessions. `events` are those that the caller may see."""

    def __init__(self, snapshot: Snapshot, sessions: Iterable[int], events: Container[int]) -> None:
        self._snapshot, self._sessions, self._events = snapshot, set(sessions), events

    def find(self, keys: Iterable[Key]) -> defaultdict[Key, list[Act]]:
        found: defaultdict[Key, list[Act]] = defaultdict(list)
        for session, key, value in views.find(self._snapshot, WORK, keys, self._sessions):
            if (act := Act(session, *_VALUE.unpack(value))).event in self._events:
                found[key].append(act)
        return found


def line_key(fingerprint: str, *, removed: bool = False) -> int:
    return int(fingerprint, 16) | (_REMOVED if removed else 0)


def replacement_key(before: str, after: str) -> int | None:
    """By the words that went and came, which are the same for a substitution and for each line that it changed."""
    old, new = Counter(_WORD.findall(before)), Counter(_WORD.findall(after))
    change = " ".join([*sorted(old - new), "/", *sorted(new - old)])
    return crc32(change.encode(errors="replace")) | _REPLACED if len(change) >= _MIN_CHANGE else None


def file_key(path: str) -> int:
    """Only the file's name counts, since its folder can move, and an agent can edit it in another worktree."""
    return crc32(path.rpartition("/")[2].encode(errors="replace"))


def edit_key(path: str) -> str:
    return f"edit {file_key(path)}"


def hash_key(commit: str) -> str:
    return f"hash {commit[:7]}"


def subject_key(subject: str) -> str:
    return f"subject {crc32(''.join(subject.split()).encode(errors='replace'))}"


def pull_request_key(number: str) -> str:
    return f"pull request {number}"


def _derive(snapshot: Snapshot, session: int) -> Iterator[views.Row]:
    numbers = order.events_of(snapshot, [session])[session]
    for number, record in zip(numbers, snapshot.each_record(numbers), strict=True):
        if keys := dict.fromkeys(_keys_of(record)):
            time = from_timestamp(record["timestamp"]) // 1000
            yield from ((key, _VALUE.pack(number, time, file)) for key, file in keys)


def _keys_of(record: Json) -> Iterator[tuple[Key, int]]:
    yield from ((edit_key(path), file_key(path)) for path in record.get("edited", ()))
    yield from _line_keys(record)
    if "command_text" in record:
        yield from _shell_keys(record["command_text"], has_failed=record.get("outcome") == FAILED)
        made = commits_made_by(record)
        yield from ((hash_key(each), 0) for each in made.hashes)
        yield from ((subject_key(each), 0) for each in made.subjects)
        yield from ((pull_request_key(each), 0) for each in made.pull_requests)


def _line_keys(record: Json) -> Iterator[tuple[Key, int]]:
    for path, added, removed in stored_fingerprints(record):
        file = file_key(path)
        yield from ((line_key(each), file) for each in added)
        yield from ((line_key(each, removed=True), file) for each in removed)


def _shell_keys(command: str, *, has_failed: bool) -> Iterator[tuple[Key, int]]:
    """The lines of a failed command count too, since what failed is mostly the test that followed the edit."""
    if edits := list(islice(shell_edits(command), _MAX_SHELL_EDITS)):
        yield from _line_keys({"fingerprints": edit_fingerprints(edits, redact=str)})  # It was stored redacted.
    for path, before, after in edits:
        if path and not has_failed:
            yield edit_key(path), file_key(path)
        if before and "\n" not in before + after and (key := replacement_key(before, after)):
            yield key, file_key(path)


WORK = views.View("recorded_work", "2", "session", _derive)
