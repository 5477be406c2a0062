"""One record of a generic JSON or JSONL file, under the field names that people commonly use, as messages."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from work_memory.model import EVENT_KEYS, EVENT_TYPES, LABEL_LISTS, OUTCOMES, ROLES, Event, Json
from work_memory.sources.base import Message, Result
from work_memory.sources.parsing.cleaning import strip_own
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.files import Unreadable, dig, integer, string, to_ms

_TEXT_KEYS = ("text", "message", "content", "body", "value", "parts")
_ROLE_KEYS = ("role", "speaker", "author", "sender", "from", "type")
_TIME_KEYS = ("timestamp", "createdat", "time", "createtime", "date", "ts")
_ROLES = {role: role for role in ROLES} | {"human": "user", "developer": "system"}
_ROLES |= dict.fromkeys(("ai", "bot", "model", "gpt", "copilot"), "assistant")
_LABELS = ("repo_name", "repo_path", "branch", "session_id")
_NULLABLE = {"exit_code": int, "knowledge": dict}
_BLANK_EVENT = asdict(Event())
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FINGERPRINTS = re.compile(r"(?:[0-9a-f]{1,8}+ ?| |\[REDACTED:[a-z-]+\])*+")
_SEPARATORS = str.maketrans("", "", "_- ")


def folded(key: str) -> str:
    """`created_at`, `createdAt` and `Created At` are one key."""
    return key.lower().translate(_SEPARATORS)


class Record:
    """An object whose keys may be in any letter case. Raises `Unreadable` for a field that cannot be used."""

    def __init__(self, data: Json) -> None:
        self._data = data
        self.fields = {folded(key): value for key, value in data.items() if value is not None and value != ""}
        if isinstance(inner := self.fields.get("message"), dict):
            del self.fields["message"]
            self.fields |= {folded(key): value for key, value in inner.items() if value is not None}

    @property
    def is_event(self) -> bool:
        """Whether `export` wrote it."""
        return self._data.get("event_type") in EVENT_TYPES and bool(_UUID.fullmatch(str(self._data.get("event_id"))))

    def stated_time(self) -> Any:
        return next((self.fields[key] for key in _TIME_KEYS if key in self.fields), None)

    def labels(self) -> Json:
        """The event fields that it states for itself, apart from its words and time."""
        labels: Json = {
            name: _scalar(self.fields[folded(name)], name) for name in _LABELS if folded(name) in self.fields
        }
        return labels | {
            name: _texts(self.fields[folded(name)], name) for name in LABEL_LISTS if folded(name) in self.fields
        }

    def event(self) -> Message:
        """An exported event with every field but `channel`: a file cannot say how far it is trusted."""
        stated = {name: self._data[name] for name in EVENT_KEYS if name in self._data and name != "channel"}
        for name, value in stated.items():
            blank = _BLANK_EVENT[name]
            allowed = (_NULLABLE.get(name, str), type(None)) if blank is None else (type(blank),)
            if type(value) not in allowed or (type(value) is int and integer(value) is None):
                raise Unreadable(f"{name} has an unexpected type")
            if name in (*LABEL_LISTS, "edited"):
                stated[name] = _texts(value, name)
        if not all(map(_is_fingerprints, stated.get("fingerprints", ()))) or stated.get("outcome") not in (
            *OUTCOMES,
            None,
        ):
            raise Unreadable("the event's fingerprints or outcome are not valid")
        event = Event.from_json(stated)
        time = to_ms(event.timestamp)
        if time is None or event.role not in (*ROLES, None):
            raise Unreadable("the event's timestamp or role is not valid")
        return Message(event.event_id, event.text, event.role, time, event.position, event.command_text, stated=stated)

    def messages(self) -> Iterator[Message]:
        """A command, a turn, a note, or a prompt and its response. They have no ids yet."""
        fields = self.fields
        text = next(filter(None, (_text(fields.get(key)) for key in _TEXT_KEYS)), "")
        command = string(fields.get("command")) or string(fields.get("commandtext"))
        if command or (text and str(fields.get("eventtype")).lower() == "command"):
            output = text if command and text != command else ""
            yield Message("", output, command=command or text, result=Result(self._exit(), output or None))
        elif text and (role := self._role()):
            yield Message("", text, role)
        elif text:
            yield Message(
                "", text, title=string(fields.get("title")) or string(fields.get("type")) or "imported-record"
            )
        else:
            for key, role in (("prompt", "user"), ("response", "assistant")):
                if text := _text(fields.get(key)):
                    yield Message("", text, role)

    def _role(self) -> str | None:
        named = (dig(self.fields.get(key), "role") or self.fields.get(key) for key in _ROLE_KEYS)
        return next(filter(None, (_ROLES.get(name.strip().lower()) for name in named if isinstance(name, str))), None)

    def _exit(self) -> int | None:
        if "exitcode" not in self.fields:
            return None
        if not (number := re.fullmatch(r"\s*([+-]?\d{1,10})(\.0+)?\s*", str(self.fields["exitcode"]))):
            raise Unreadable("exit_code is not a whole number")
        return int(number[1])


def _text(value: Any) -> str:
    if type(value) in (int, float):
        return str(value)
    return strip_own(block_text(dig(value, "parts") or value))


def _is_fingerprints(entry: Any) -> bool:
    sides = [dig(entry, "added"), dig(entry, "removed")]
    is_hex = all(isinstance(side, str) and _FINGERPRINTS.fullmatch(side) for side in sides)
    return is_hex and bool(string(entry.get("file"))) and len(entry) == 3


def _scalar(value: object, name: str) -> str:
    if not isinstance(value, str | int | float):
        raise Unreadable(f"{name} has to be text")
    return str(value).strip()


def _texts(value: object, name: str) -> list[str]:
    return [_scalar(each, name) for each in (value if isinstance(value, list) else [value]) if each is not None]
