"""The tools that describe the store, add to it and erase from it."""

from typing import Any

from work_memory.mcp_server.budget import BUDGET, leading, without_empty
from work_memory.mcp_server.importing import apart
from work_memory.mcp_server.toolkit import NEEDED_TEXT, OFFSET, REPOSITORY, TEXT, TEXTS, Call, Parameter, tool
from work_memory.model import Json
from work_memory.service import MemoryService

_FILES = Parameter("integer", "New or changed files to read", 200)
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


@tool("List history files", "reads", limit=Parameter("integer", default=50), offset=OFFSET)
def discover_memory_sources(call: Call, limit: int, offset: int) -> Json:
    """List the chat history files on this machine, without importing them."""
    found = call.service.importer.discover(offset + min(limit, _MOST_SOURCES) + 1)[offset:]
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


TOOLS = (
    store_memory_note,
    memory_status,
    discover_memory_sources,
    import_vscode_sessions,
    import_vscode_copilot_resources,
)


def _import(call: Call, source: str, limit: int) -> Json:
    report = apart(call.service.paths, "import", call.progress, names=[source], limit=limit)
    return {key: value for key, value in report.items() if value or key in ("imported", "skipped", "sources")}
