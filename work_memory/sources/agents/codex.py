"""Codex's rollouts: appended JSONL files, which may later be compressed, and which forks and reverts tie together."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from work_memory.sources.agents.codex_home import FOLDERS, rollout_id, rollouts_of
from work_memory.sources.agents.codex_rollout import CALLS, Rollout, likeness
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Problem, Source
from work_memory.sources.parsing.files import JsonLines, dig, head_objects, integer


class _Listed(NamedTuple):
    native_id: str
    ordinal: int
    likeness: int


class _Listing(Rollout):
    """Reads a rollout only to learn what it holds, inherited and undone messages included."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, Bookmark(), lambda thread: [])
        self.listed: list[_Listed] = []
        for _ in _items(self):
            pass

    def place(self, message: Message) -> bool:
        is_own = super().place(message)
        self.listed.append(_Listed(message.native_id, self.ordinal, likeness(message)))
        return is_own


def _open(path: Path) -> IO[bytes]:
    if path.suffix != ".zst":
        return path.open("rb")
    import zstandard

    return io.BufferedReader(zstandard.open(path, "rb"))


def _has_events(path: Path) -> bool | None:
    """Whether a prompt event comes before the first reply. None while the file has neither."""
    with _open(path) as stream:
        for record in JsonLines(stream):
            if dig(record, "payload") is None and dig(record, "type") == "message":
                return False
            payload = dig(record, "payload")
            if dig(payload, "type") in ("user_message", "item_completed"):
                return True
            if dig(payload, "role") == "assistant" or dig(payload, "type") in CALLS:
                return False
    return None


def _items(rollout: Rollout) -> Iterator[Item]:
    has_events = _has_events(rollout.path)
    rollout.has_events = has_events is not False
    for item in rollout.read(_open(rollout.path)):
        if not isinstance(item, Bookmark) or (has_events is not None and rollout.path.suffix != ".zst"):
            yield item


def _reverted(rollout: Rollout) -> Iterator[Message]:
    """What the user undid in starting this rollout, which goes on from a point in an earlier one of its thread."""
    own, base = rollout_id(rollout.path), rollout.header.get("history_base")
    if not own.startswith("_"):
        return
    earlier = [path for path in rollouts_of(rollout.path, rollout.chat.session_id) if rollout_id(path) < own]
    kept = integer(dig(base, "end_ordinal_exclusive")) or 0
    for path in reversed(earlier):
        is_base = (rollout_id(path).lstrip("_") or rollout.chat.session_id) == dig(base, "thread_id")
        for each in _Listing(path).listed:
            if not is_base or each.ordinal >= kept:
                yield Message(each.native_id, "", withdrawn=True)
        if is_base:
            return


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    import zstandard

    def said_in(thread: str) -> list[int]:
        return [each.likeness for other in rollouts_of(path, thread) for each in _Listing(other).listed]

    rollout = Rollout(path, bookmark, said_in)
    try:
        yield from _items(rollout)
        if not bookmark.offset and (undone := list(_reverted(rollout))):
            yield Chat(rollout.chat.session_id, undone, rollout.chat.cwd)
    except zstandard.ZstdError:
        yield Problem("", "the compressed rollout, or one that it goes on from, is damaged")


def _find(machine: Machine) -> Iterator[Path]:
    for home in machine.tool_folders(".codex", "CODEX_HOME"):
        for folder in FOLDERS:
            yield from filter(lambda path: path.suffix in (".jsonl", ".zst"), (home / folder).rglob("rollout-*"))


def _recognises(path: Path, head: bytes) -> bool:
    if path.name.endswith(".jsonl.zst") or (path.name.startswith("rollout-") and path.suffix == ".jsonl"):
        return True
    # The header can be longer than the head.
    if re.match(rb'\s*\{[^{]*"type": ?"session_meta", ?"payload"', head):
        return True
    return any(
        ("payload" in record and record.get("type") in ("session_meta", "response_item", "event_msg"))
        or record.get("record_type") == "state"
        for record in head_objects(head)
    )


SOURCE = Source("codex", "codex", _find, _recognises, _read, version=2, label="Codex", resume="codex resume {}")
