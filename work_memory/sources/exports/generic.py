"""Files of no particular tool: JSON, JSONL and plain text."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Problem, Source, Unknown
from work_memory.sources.exports.generic_records import Record, folded
from work_memory.sources.parsing.cleaning import strip_own, typed_text
from work_memory.sources.parsing.files import (
    MALFORMED,
    JsonLines,
    Unreadable,
    head_objects,
    malformed,
    open_utf8,
    read_text,
    string,
)
from work_memory.sources.parsing.json_stream import JsonStream
from work_memory.sources.parsing.spelled_times import read_time

_LIST_KEYS = ("messages", "turns", "items", "events", "conversation", "conversations")
_BATCH_MESSAGES = 500
_BATCH_CHARACTERS = 2 * 2**20
_OPENING = 16
"""Characters by which a dated answer is known while it grows."""

Entries = Iterable[tuple[str, Any]]
"""Values, each after its place in the file."""


class _Conversation:
    """Turns a list of records into chats.

    An id comes from how the conversation opens and from what the message says. So it survives a move, an append
    and a repaired line, and a message never replaces one that says something else.
    """

    def __init__(self, header: Json) -> None:
        record = Record(header)
        self._labels = record.labels()
        self._chat = Chat("", [], title=string(record.fields.get("title")), cwd=string(record.fields.get("cwd")))
        self._started = record.stated_time()
        self._opening = derive_id(record.fields.get("id"), self._labels.get("session_id"))
        self._is_open = False
        self._seen: dict[int, int] = {}
        self._count = 0
        self._size = 0

    def read(self, entries: Entries, place: str = "") -> Iterator[Item]:
        try:
            self._chat.started = None if self._started is None else read_time(self._started)
        except Unreadable as error:
            yield malformed(place, error)
        for at, value in entries:
            try:
                yield from self._take(value, at)
            except MALFORMED as error:
                yield malformed(at, error)
            if len(self._chat.messages) >= _BATCH_MESSAGES or self._size >= _BATCH_CHARACTERS:
                yield from self._flush()
        yield from self._flush()

    def _take(self, value: Any, place: str) -> Iterator[Item]:
        if isinstance(value, Problem):
            yield value
        elif not isinstance(value, dict | str):
            yield Problem(place, "not a JSON object")
        elif isinstance(value, str):
            yield from self._take_record(Record({"text": value}), place)
        elif nested := _nested(value):
            header, records = nested
            yield from _Conversation(self._labels | header).read(_numbered(records, f"{place}, "), place)
        else:
            yield from self._take_record(Record(value), place)

    def _take_record(self, record: Record, place: str) -> Iterator[Item]:
        if record.is_event:
            self._add(record.event())
            return
        labels = self._labels | record.labels()
        labels["tags"] = ["import", *labels.get("tags", ())]
        messages = list(record.messages())
        if not messages:
            yield Unknown("record without text")
            return
        try:
            time = None if record.stated_time() is None else read_time(record.stated_time())
        except Unreadable as error:
            time = None
            yield malformed(place, error)
        for message in messages:
            message.time, message.position, message.stated = time, self._count, labels
            message.cwd = string(record.fields.get("cwd"))
            self._identify(message, record.fields.get("id"), labels)
            if message.role == "user" and (typed := typed_text(message.text)) != message.text:
                message.text, message.withdrawn, message.updated = typed, not typed, 1
            self._add(message)

    def _identify(self, message: Message, own_id: object, labels: Json) -> None:
        may_grow = message.role == "assistant" and message.time is not None and self._is_open
        said = (message.text[:_OPENING] if may_grow else message.text).replace("\r\n", "\n")
        where = (labels.get("session_id"), labels.get("repo_path") or labels.get("repo_name"))
        identity = derive_id(self._opening, own_id, *where, message.role, message.time, message.command, said)
        if not self._is_open:
            # Many conversations begin with the same system prompt.
            self._opening, self._is_open = identity, message.role != "system"
        short = int.from_bytes(blake2b(identity.encode(), digest_size=7).digest())
        earlier = self._seen[short] = self._seen.get(short, -1) + 1
        message.native_id = f"{identity}:{earlier}" if earlier else identity
        if isinstance(own_id, str | int):
            message.ref = f"{own_id}:{message.native_id}"

    def _add(self, message: Message) -> None:
        self._chat.messages.append(message)
        self._count += 1
        self._size += len(message.text)

    def _flush(self) -> Iterator[Chat]:
        if self._chat.messages:
            yield replace(self._chat, session_id=self._labels.get("session_id") or self._opening)
            self._chat.messages, self._size = [], 0


def _nested(value: Json) -> tuple[Json, list[Any]] | None:
    """If an object is a whole conversation: what it says about it, and its records."""
    for key, inner in value.items():
        if folded(key) not in _LIST_KEYS:
            continue
        if isinstance(inner, list) and any(isinstance(each, dict) for each in inner):
            return value, inner
        if isinstance(inner, dict) and (deeper := _nested(inner)):
            return value | deeper[0], deeper[1]
    return None


def _numbered(values: Iterable[Any], within: str = "") -> Entries:
    try:
        for number, value in enumerate(values, 1):
            yield f"{within}item {number}", value
    except Unreadable as error:
        yield "", error.problem


def _read_jsonl(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    with open_utf8(path) as stream:
        if b"\0" in stream.read(2):
            yield Problem("", "not UTF-8 text: save it as UTF-8")
            return
        stream.seek(0)
        lines = JsonLines(stream)
        yield from _Conversation({}).read((lines.place, record) for record in lines)
        if lines.torn:
            yield Problem(lines.place, "the last line is not a whole JSON object")


def _read_json(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    try:
        header, key = _outline(path)
        conversation = _Conversation(header)
    except Unreadable as error:
        yield error.problem
        return
    with open_utf8(path) as stream:
        yield from conversation.read(_numbered(_json_values(JsonStream(stream), key)))


def _outline(path: Path) -> tuple[Json, str | None]:
    """If the file is an object around a list of records: its other members, and the key of that list."""
    header: Json = {}
    found = None
    with open_utf8(path) as stream:
        document = JsonStream(stream)
        try:
            for key in document.keys() if document.peek() == "{" else ():
                if found is None and folded(key) in _LIST_KEYS and document.peek() == "[":
                    for value in document.items():
                        found = key if isinstance(value, dict) else found
                else:
                    header[key] = document.value()
        except Unreadable:
            pass  # the second pass reports it, after the records before the damage
    return (header, found) if found else ({}, None)


def _json_values(document: JsonStream, list_key: str | None) -> Iterator[Any]:
    if list_key:
        for key in document.keys():  # noqa: SIM118
            if key == list_key:
                yield from document.items()
            else:
                document.value()
    yield from document.records()


def _read_text(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    """One note, known by its whole text. Its session stays the same as the file grows, so the new text replaces it."""
    try:
        text = strip_own(read_text(path))
    except Unreadable as error:
        yield error.problem
        return
    if not text:
        return
    note = Message(derive_id(text), text, title=f"imported:{path.name}", tags=("import", "text"))
    yield Chat(derive_id(path.name, text.partition("\n")[0]), [note], whole=True)


def _nowhere(machine: Machine) -> Iterable[Path]:
    return ()


def _is_jsonl(path: Path, head: bytes) -> bool:
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return not head.lstrip().startswith((b"[", b"{\n", b"{\r")) and b"}\r{" not in head
    first, _, rest = head.lstrip().partition(b"\n")
    return any(head_objects(first)) and (path.suffix.lower() != ".json" or any(head_objects(rest)))


def _is_json(path: Path, head: bytes) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson")


JSONL = Source("jsonl", "generic", _nowhere, _is_jsonl, _read_jsonl, label="JSONL", kind="generic")
JSON = Source("json", "generic", _nowhere, _is_json, _read_json, label="JSON", kind="generic")
TEXT = Source("text", "generic", _nowhere, lambda path, head: True, _read_text, label="Text", kind="generic")
