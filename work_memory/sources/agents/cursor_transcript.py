"""Cursor's agent transcripts, as JSONL or in the older text form. They have no ids or tool results."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from work_memory.model import Json, derive_id
from work_memory.sources.agents.cursor_tools import take_other_call
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Problem, Source
from work_memory.sources.parsing.content_blocks import block_text, blocks_of
from work_memory.sources.parsing.edits import edited_files, edits_in
from work_memory.sources.parsing.files import JsonLines, Unreadable, dig, json_object, load_side_file, open_utf8, string
from work_memory.sources.parsing.spelled_times import read_time
from work_memory.sources.parsing.whole_chat import UUID, Conversation, folders_named, load_text
from work_memory.util import mounts

_FOLDER = "agent-transcripts"
_SHELLS = ("Shell", "run_terminal_cmd")
_EDITORS = ("Write", "StrReplace", "Edit", "MultiEdit", "ApplyPatch", "Delete", "EditNotebook")
_ROLE = re.compile(r"^(user|assistant|A):[ \t]*$", re.MULTILINE)
_ASIDE = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?(.*)((?:\n[ \t].*)*)", re.MULTILINE)
_TIMESTAMP = re.compile(r"<timestamp>(?:\w+, )?([^<>()]{1,60}?) \((?:UTC|GMT)(?:([+-])(\d\d?):?(\d\d)?)?\)</timestamp>")
_ARGUMENT = re.compile(r"^  (\w+): (.*)", re.MULTILINE)


def _text_records(text: str) -> Iterator[tuple[str, Json]]:
    """The turns of the text form, in the shape of the JSONL form."""
    pieces = _ROLE.split(text)
    for number, (role, body) in enumerate(zip(pieces[1::2], pieces[2::2], strict=True), 1):
        content: list[Json] = [{"type": "text", "text": body if role == "user" else _ASIDE.sub("", body)}]
        for kind, name, details in _ASIDE.findall(body):
            if kind == "Tool call":
                content.append({"type": "tool_use", "name": name.strip(), "input": dict(_ARGUMENT.findall(details))})
        yield f"turn {number}", {"role": "user" if role == "user" else "assistant", "message": {"content": content}}


def _load(path: Path) -> tuple[list[tuple[str, Json | Problem]], bool]:
    """The records with their places, and whether the writer is in the middle of a line."""
    if path.suffix == ".txt":
        text = load_text(path)
        return ([("", text)] if isinstance(text, Problem) else [*_text_records(text)]), False
    with open_utf8(path) as stream:
        lines = JsonLines(stream)
        return [(lines.place, record) for record in lines], lines.torn


def _take(conversation: Conversation, record: Json | Problem) -> None:
    if isinstance(record, Problem):
        conversation.report(record)
        return
    role = record.get("role")
    if role not in ("user", "assistant"):
        if record.get("type") != "turn_ended":
            conversation.unknown(role or record.get("type"))
        return
    content = record["message"]["content"]
    text = block_text(content)
    # The text is part of the id, so that a turn written in the place of an undone one is another event.
    native_id = derive_id(conversation.chat.session_id, conversation.count, text)
    if role == "user":
        context, wrapped, query = text.partition("<user_query>")
        conversation.enter(Message(native_id, "", time=_time_in(context)))
        conversation.prompt(
            (query.rpartition("</user_query>")[0] or query) if wrapped else _TIMESTAMP.sub("", text) or text
        )
        return
    conversation.enter(Message(native_id, ""))
    conversation.answer(text.replace("[REDACTED]", ""))
    for number, call in enumerate(blocks_of(content, "tool_use")):
        if call["name"] in _SHELLS:
            cwd = string(dig(call, "input", "working_directory"))
            conversation.command(number, string(dig(call, "input", "command")) or "", cwd=cwd)
        elif call["name"] in _EDITORS:
            conversation.edited(edits_in(call.get("input")))
        else:
            take_other_call(conversation, number, call["name"], json_object(call.get("input")))


def _time_in(context: str) -> int | None:
    """Cursor tells the model the time before each prompt, as `Monday, Jun 1, 2026, 2:15 PM (UTC+2)`."""
    if stated := _TIMESTAMP.search(context):
        spelled, sign, hours, minutes = stated.groups("")
        with suppress(Unreadable):
            return read_time(f"{spelled} {sign or '+'}{hours:0>2}:{minutes:0>2}")
    return None


def _encode(folder: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")


def _decode(folder: Path, rest: str) -> Path | None:
    """The existing folder under `folder` whose path encodes to `rest`."""
    if not rest:
        return folder
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return None
    for name in names:
        step = f"{_encode(name)}-"
        if (
            rest.startswith(step)
            and mounts.is_folder(folder / name)
            and (found := _decode(folder / name, rest[len(step) :]))
        ):
            return found
    return None


def _project(path: Path) -> Path | None:
    return next((folder.parent for folder in path.absolute().parents[:3] if folder.name == _FOLDER), None)


def _locate(path: Path) -> str | None:
    if not (project := _project(path)):
        return None
    if stated := string(load_side_file(project / ".workspace-trusted").get("workspacePath")):
        return stated
    rest = f"{_encode(project.name)}-"
    drive, _, below = rest.partition("-")
    found = _decode(Path(f"{drive}:/"), below) if os.name == "nt" else _decode(Path("/"), rest)
    return str(found) if found else None


def _folder_from_tools(path: Path, records: list[tuple[str, Json | Problem]]) -> str | None:
    """A folder that is gone, or on another system, is still spelled out in the paths that tools were given."""
    if not (project := _project(path)):
        return None
    calls = chain.from_iterable(blocks_of(dig(record, "message", "content"), "tool_use") for _, record in records)
    paths = (file for call in calls for file in edited_files(call.get("input")))
    return next((each for each in folders_named(paths) if _encode(each) == _encode(project.name)), None)


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    records, torn = _load(path)
    if not records:
        return
    # The file's name is the conversation's id, unless it was renamed.
    session_id = path.stem if UUID.fullmatch(path.stem) or _project(path) else derive_id(records[0][1])
    chat = Chat(session_id, [], cwd=_locate(path) or _folder_from_tools(path, records), whole=not torn, is_copy=True)
    chat.parent = path.absolute().parent.parent.name if path.parent.name == "subagents" else None
    conversation = Conversation(chat, subagent=bool(chat.parent))
    conversation.take_each(records, _take)
    chat.started = next((message.time for message in chat.messages if message.time), None)
    yield from conversation.items()


def _find(machine: Machine) -> Iterator[Path]:
    for folder in machine.tool_folders(".cursor", "CURSOR_DATA_DIR"):
        for path in folder.glob(f"projects/*/{_FOLDER}/**/*"):
            if path.suffix == ".jsonl" or (path.suffix == ".txt" and not path.with_suffix(".jsonl").exists()):
                yield path


def _recognises(path: Path, head: bytes) -> bool:
    is_text = path.suffix == ".txt" and re.match(rb"\s*user:\s*\n", head)
    is_log = re.match(rb'\s*\{("role": ?"\w+", ?)?"message": ?\{"content"', head)
    return bool(is_text or is_log) and (b"<user_query>" in head or _project(path) is not None)


SOURCE = Source("cursor-transcript", "cursor-transcript", _find, _recognises, _read, _locate, label="Cursor", version=2)
