"""Tool results that were too large for a Copilot chat, which VS Code keeps as files for a few hours."""

from collections.abc import Iterator
from pathlib import Path

from work_memory.model import derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Source
from work_memory.sources.editor_folders import user_folders, workspace_folder
from work_memory.sources.parsing.cleaning import is_own_output, strip_own
from work_memory.sources.parsing.files import Unreadable, read_text

_FOLDER = "chat-session-resources"


def _session_folder(path: Path) -> Path | None:
    return next((folder for folder in path.absolute().parents if folder.parent.name == _FOLDER), None)


def _find(machine: Machine) -> Iterator[Path]:
    for user in user_folders(machine):
        yield from user.glob(f"workspaceStorage/*/[Gg]it[Hh]ub.copilot-chat/{_FOLDER}/*/**/content.txt")


def _recognises(path: Path, head: bytes) -> bool:
    return path.name == "content.txt" and _session_folder(path) is not None


def _locate(path: Path) -> str | None:
    session = _session_folder(path)
    return workspace_folder(session.parent.parent.parent) if session else None


def _describe(path: Path) -> dict[str, str]:
    return {"kind": "vscode-copilot-content", "session_id": path.parent.parent.name}


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    try:
        text = strip_own(read_text(path))
    except Unreadable as error:
        yield error.problem
        return
    if text and not is_own_output(text):
        session, call = (_session_folder(path) or path.parent).name, path.parent.name
        tags = ("import", "copilot-chat", "chat-history")
        note = Message(derive_id(session, call, text), text, title=f"imported:{call}", tags=tags)
        note.ref = f"{session}:{call}:{note.native_id}"
        yield Chat(session, [note], cwd=_locate(path))


SOURCE = Source(
    "vscode-copilot-chat",
    "vscode-copilot-chat",
    _find,
    _recognises,
    _read,
    _locate,
    label="VS Code tool result",
    kind="tool results",
    describe=_describe,
)
