"""The tools that describe the store, add to it and erase from it."""

import os
from typing import Any

from work_memory.auto_import import run_in_child
from work_memory.errors import InputError
from work_memory.mcp_server.result_size import BUDGET, leading, without_empty
from work_memory.mcp_server.tools.definition import NEEDED_TEXT, OFFSET, REPOSITORY, TEXT, TEXTS, Call, Parameter, tool
from work_memory.model import Event, Json
from work_memory.paths import Paths
from work_memory.service import MemoryService
from work_memory.util.shell_quoting import command_line

_FILES = Parameter("integer", "New or changed files to read", 200)
_MOST_FORGOTTEN = 10
_MOST_SOURCES = 60
"""More than a result can hold."""


def status_of(service: MemoryService) -> Json:
    return {"server": "work-memory", "initialized": True} | service.status()


@tool("Memory status", "reads")
def memory_status(call: Call) -> Json:
    """Where the store is, how much it holds, and when each history source was last read."""
    return status_of(call.service)


@tool(
    "Store a note",
    "adds",
    text=NEEDED_TEXT,
    title=TEXT,
    **REPOSITORY,
    **dict.fromkeys(("branch", "session_id", "source", "timestamp"), TEXT),
    **dict.fromkeys(("tags", "entities", "topics", "files", "commit_refs"), TEXTS),
)
def store_memory_note(call: Call, text: str, title: str | None = None, **fields: Any) -> Json:
    """Store a free-form note for later search. For a decision, convention or warning, use remember."""
    place = {name: fields.pop(name) for name in (*REPOSITORY, "branch", "session_id", "source") if name in fields}
    event = call.service.store_note(text, title, call.window.origin(files=fields.get("files", ()), **place), **fields)
    return {"stored": event.event_id, "type": "note", "repo_name": event.repo_name}


@tool("Forget", "erases", event_ids=Parameter("array", f"Up to {_MOST_FORGOTTEN}", required=True))
def forget_memory(call: Call, event_ids: list[str]) -> Json:
    """Erase for good, on every synced machine, what was stored through these tools. Call it only when the user asks.
    For anything else it returns a command for the user. For knowledge that is just outdated, use update_knowledge.
    """
    if not 0 < len(event_ids) <= _MOST_FORGOTTEN:
        raise InputError(
            f"give from 1 to {_MOST_FORGOTTEN} event_ids; the user can erase more with `work-memory forget`"
        )
    service = call.service
    events = [service.show(each).event for each in event_ids]
    ids = list(dict.fromkeys(event.event_id for event in events))
    if all(_is_an_agents(service, event) for event in events):
        report = service.forget(service.preview_forget(ids))
        report["items"] = report["items"][:_MOST_FORGOTTEN]
        told = ("forgotten", "complete", "problems", "titles", "items", "out_of_reach")
        return without_empty({key: report[key] for key in told})
    reason = "Nothing was erased: only the user can erase what they wrote, endorsed or imported. Give them the command."
    return {"forgotten": 0, "reason": reason, "command": _forget_command(service.paths, ids)}


@tool("List history files", "reads", limit=Parameter("integer", default=50), offset=OFFSET)
def discover_memory_sources(call: Call, limit: int, offset: int) -> Json:
    """List the chat history files on this machine, without importing them."""
    found = call.service.history_files(offset + min(limit, _MOST_SOURCES) + 1)[offset:]
    shown = leading([without_empty(each) for each in found[:limit]], BUDGET - 100)
    more = {"next_offset": offset + len(shown)} if len(shown) < len(found) else {}
    return {"count": len(shown), "sources": shown} | more


@tool("Import VS Code chats", "adds", limit=_FILES)
def import_vscode_sessions(call: Call, limit: int) -> Json:
    """Import VS Code's chat history, and keep it up to date from then on. Importing again adds nothing twice."""
    return _import(call, "vscode-chat-session", limit)


@tool("Import Copilot tool results", "adds", limit=_FILES)
def import_vscode_copilot_resources(call: Call, limit: int) -> Json:
    """Import the large tool results that Copilot Chat saved to files."""
    return _import(call, "vscode-copilot-chat", limit)


def _import(call: Call, source: str, limit: int) -> Json:
    call.service.status()  # a first use happens here, where its notices reach the caller
    report = run_in_child(call.service.paths, "importer.run", call.progress, names=[source], limit=limit)
    return {key: value for key, value in report.items() if value or key in ("imported", "skipped", "sources")}


def _is_an_agents(service: MemoryService, event: Event) -> bool:
    if event.channel != "agent":
        return False
    return not event.knowledge or not service.knowledge.why(event.event_id, None).item.is_protected


def _forget_command(paths: Paths, ids: list[str]) -> str:
    """Quoted for this system's shell, since an id from an imported file can be any text."""
    plain = not any(each.startswith("-") for each in ids)
    words = ["work-memory", *paths.options, "forget", *([] if plain else ["--"]), *ids]
    return command_line(words, "powershell" if os.name == "nt" else "posix")
