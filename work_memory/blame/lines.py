"""Which session wrote each line of a file."""

import os
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from work_memory.blame.links import MatchedLine, links_of, match_lines
from work_memory.blame.recorded_work import Act, RecordedWork
from work_memory.errors import InputError, NotFoundError
from work_memory.git.commits import BlamedLine, CommitDiff, Hunk, blame_lines, read_commits, uncommitted_hunks

MAX_FILE = 5 * 2**20
"""Bytes in a file that can be blamed."""
_CONTEXT = 5
"""Lines on each side that tell apart the edits which all wrote one line."""
_WHOLE_COMMITS = 20
"""So many commits are read whole, if their change to the file leads to no session."""

LINE_EVIDENCE = {
    "lines": "its edit wrote this",
    "nearby": "its edit wrote the lines around this",
    "same-commit": "it wrote other parts of the commit; no edit of this is on record",
    "committed": "it made the commit; no edit of this is on record",
}


@dataclass(frozen=True, slots=True)
class LineRange:
    """Lines that follow each other, from one commit and one session."""

    start: int
    end: int
    commit: CommitDiff
    session: int | None = None
    events: tuple[int, ...] = ()
    """For each line, the event that is the evidence."""
    evidence: str = ""
    """The strongest key of `LINE_EVIDENCE` among its lines."""
    texts: Sequence[str] = ()

    @property
    def has_edit(self) -> bool:
        return self.evidence in ("lines", "nearby")


def line_ranges(
    work: RecordedWork, top: str, path: str, start: int = 0, end: int = 0, redact: Callable[[str], str] | None = None
) -> list[LineRange]:
    """The lines of a file as it is now, by default all. Those that git does not know count as uncommitted."""
    texts = _read(top, path)
    if start > len(texts):
        raise InputError(f"{path} has {len(texts):,} lines, so there is no line {start:,}")
    end = min(end, len(texts)) if start else len(texts)
    changed = min(int(os.path.getmtime(os.path.join(top, path))), now := int(time.time()))
    uncommitted = CommitDiff("", changed, now)
    if (blamed := blame_lines(top, path, start, end)) is None:
        blamed = [BlamedLine(number, "", path, number, path) for number in range(start or 1, end + 1)]
    if any(not line.commit for line in blamed):
        uncommitted.hunks = uncommitted_hunks(top, path) or [Hunk(path, path, 1, texts)]
    hashes = list(dict.fromkeys(line.commit for line in blamed if line.commit))
    names = {name for line in blamed for name in (line.path_then, line.path_before)}
    commits = {commit.hash: commit for commit in read_commits(top, hashes, sorted(names))} | {"": uncommitted}
    authors = {
        name: _Authors(work, commits.get(name) or CommitDiff(name, 0, 0), None if name else redact)
        for name in {line.commit for line in blamed}
    }
    unlinked = islice((name for name in hashes if not authors[name].links), _WHOLE_COMMITS)
    for commit in read_commits(top, list(unlinked)):
        authors[commit.hash].links = links_of(work, commit)
    ranges: list[LineRange] = []
    for line in blamed:
        new = authors[line.commit].range_of(line)
        if ranges and (last := ranges[-1]).commit is new.commit and _is_alike(last, new):
            evidence = next((kind for kind in LINE_EVIDENCE if kind in (last.evidence, new.evidence)), "")
            ranges[-1] = replace(last, end=new.end, events=last.events + new.events, evidence=evidence)
        else:
            ranges.append(new)
    return [replace(each, texts=texts[each.start - 1 : each.end]) for each in ranges]


class _Authors:
    """Who wrote the lines that one commit added to the file."""

    def __init__(self, work: RecordedWork, commit: CommitDiff, redact: Callable[[str], str] | None) -> None:
        self._commit = commit
        matched = match_lines(work, commit, redact)
        self.links = links_of(work, commit, matched)
        self._added = {(line.hunk.path, line.number): line for line in matched if line.number}
        self._written: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        """For a file and an event, the numbers of the lines that it matches, in order."""
        for line in self._added.values():
            for event in {act.event for act in line.acts}:
                self._written[line.hunk.path, event].append(line.number)

    def range_of(self, line: BlamedLine) -> LineRange:
        if not (found := self._author(line.path_then, line.number_then)):
            return LineRange(line.number, line.number, self._commit)
        evidence, act = found
        return LineRange(line.number, line.number, self._commit, act.session, (act.event,), evidence)

    def _author(self, path: str, number: int) -> tuple[str, Act] | None:
        if act := self._edit(self._added.get((path, number))):
            return "lines", act
        for distance in range(1, _CONTEXT + 1):
            for near in (self._added.get((path, number - distance)), self._added.get((path, number + distance))):
                if near and 0 <= number - near.hunk.start < len(near.hunk.added) and (act := self._edit(near)):
                    return "nearby", act
        link = next((link for link in self.links if link.is_substantial), None)
        if link is None:
            return None
        return "committed" if link.has_committed else "same-commit", link.acts.get("lines") or link.acts[link.kind]

    def _edit(self, line: MatchedLine | None) -> Act | None:
        """Of the edits that wrote such a line, one by a main author of the commit.

        Among those it is the one that wrote most of the lines around, and then the last.
        """
        if line is None:
            return None
        linked = {link.session for link in self.links}
        main = set() if line.is_reformatted else {link.session for link in self.links if link.is_substantial}

        def context(act: Act) -> int:
            numbers = self._written[line.hunk.path, act.event]
            return bisect_right(numbers, line.number + _CONTEXT) - bisect_left(numbers, line.number - _CONTEXT)

        def is_evidence(act: Act) -> bool:
            if line.is_reformatted:  # Its edit is older than the commit, and the file may have had another name then.
                return line.is_in_file(act) or context(act) > 1
            return act.session in linked or (line.is_in_file(act) and context(act) > _CONTEXT)

        acts = filter(is_evidence, line.acts)
        return max(
            acts, key=lambda act: (line.is_in_file(act), act.session in main, context(act), act.time), default=None
        )


def _is_alike(one: LineRange, other: LineRange) -> bool:
    return one.session == other.session and one.has_edit == other.has_edit


def _read(top: str, path: str) -> list[str]:
    file = Path(top, path)
    if not file.is_file():
        raise NotFoundError(f"{path} is a folder; name a file" if file.is_dir() else f"there is no file at {file}")
    if file.stat().st_size > MAX_FILE:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE // 2**20} MB")
    if b"\0" in (data := file.read_bytes())[:8_000]:
        raise InputError(f"{path} is not a text file")
    return data.decode("utf-8-sig", errors="replace").removesuffix("\n").split("\n") if data else []
