"""What sessions wrote and committed, as a derived view in which a line or a commit can be looked up."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from struct import Struct
from typing import NamedTuple
from zlib import crc32

from work_memory.capture.commit_commands import commits_made_by
from work_memory.capture.fingerprints import fingerprints_of, stored_fingerprints
from work_memory.model import FAILED, Json
from work_memory.store.index import order, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.times import from_timestamp

Key = int | str
_VALUE = Struct("<IqI")
_REMOVED = 1 << 32
_HEREDOC = re.compile(r"""\b(?:cat|tee)\b([^\n]*?)<<-?[ \t]*['"]?(\w+)['"]?([^\n]*)\n(.*?)^\2$""", re.S | re.M)
_TARGET = re.compile(r"""(?:>|^ (?:-a )?(?=[\w./'"~]))\s*['"]?([^\s'"<>|;&]+)""")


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
    for path, added, removed in edits_of(record):
        file = file_key(path)
        yield from ((line_key(each), file) for each in added)
        yield from ((line_key(each, removed=True), file) for each in removed)
    if "command_text" in record:
        made = commits_made_by(record)
        yield from ((hash_key(each), 0) for each in made.hashes)
        yield from ((subject_key(each), 0) for each in made.subjects)
        yield from ((pull_request_key(each), 0) for each in made.pull_requests)


def edits_of(record: Json) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each file that an event wrote, with a tool or a here-document, and the fingerprints that it added and removed."""
    yield from stored_fingerprints(record)
    command = record.get("command_text", "")
    if "<<" in command and len(command) < 100_000 and record.get("outcome") != FAILED:
        for before, _, after, body in _HEREDOC.findall(command)[:50]:
            if target := _TARGET.search(before) or _TARGET.search(after):
                yield target[1], fingerprints_of(body.split("\n")), []


WORK = views.View("recorded_work", "1", "session", _derive)
