"""Reading an event, and telling whether it can need an answer at all.

VS Code's Local chat starts a hook before and after every tool call, and most calls need nothing. This module is all
that those load, so it does without `re`, `typing` and `json`, each of which adds half of Python's own start.
"""

from __future__ import annotations

import os

from work_memory.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from work_memory.model import Json

MAX_INPUT = 32_000_000
_EDITORS = ("edit", "write", "replace", "patch", "create")
_DROID_EDITORS = ("Create", "Edit", "ApplyPatch")
"""Factory Droid takes a file's warnings only after the edit."""
_SHELLS = ("bash", "shell", "terminal")
_USUAL_KEYS = {
    "hookEventName": "hook_event_name",
    "sessionId": "session_id",
    "agentId": "agent_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "toolResult": "tool_result",
    "conversationId": "session_id",  # Antigravity
    "workspacePaths": "workspace_roots",
    "lastUserInput": "prompt",
    "agent_action_name": "hook_event_name",  # Windsurf
    "trajectory_id": "session_id",
    "event": "hook_event_name",  # Goose
}
_TELLING_KEYS = {
    "PostToolUse": {"toolResult"},
    "PostToolUseFailure": {"toolName", "error"},
    "PreToolUse": {"toolName"},
    "UserPromptSubmit": {"prompt"},
    "Stop": {"stopReason"},
    "PreCompact": {"trigger"},
    "SessionEnd": {"reason"},
    "SessionStart": {"source"},
}
"""Under their camel-case names, Copilot's events do not say which they are. The first whose keys are there is meant."""


def read_event() -> Json:
    """The event on standard input. Reading stops at the end of the JSON, since not every client closes the pipe."""
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if len(data) > MAX_INPUT:
            raise InputError(f"the event is larger than {MAX_INPUT:,} bytes")
        if chunk.rstrip().endswith(b"}") and (event := parse_object(data.decode(errors="replace"))) is not None:
            return event
    raise InputError("standard input did not hold a JSON object")


def parse_object(text: str) -> Json | None:
    """Unlike orjson, this takes half a surrogate pair, which a client leaves when it cuts a text."""
    text = text.lstrip("\ufeff").strip()
    try:
        from _json import make_scanner

        settings: Any = _ScannerSettings
        value, _ = make_scanner(settings)(text, 0)
    except Exception:  # the scanner is private to `json`, which therefore has the last word
        import json

        try:
            value = json.loads(text)
        except ValueError:
            return None
    return value if isinstance(value, dict) else None


class _ScannerSettings:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


def in_usual_spelling(event: Json) -> Json:
    """The event with a name, and with Claude Code's keys in place of the other clients'."""
    usual = {_USUAL_KEYS[key]: value for key, value in event.items() if key in _USUAL_KEYS} | event
    if "sessionId" in event and not usual.get("hook_event_name"):
        usual["hook_event_name"] = next((name for name, keys in _TELLING_KEYS.items() if keys <= event.keys()), "")
    if "conversationId" in event:
        usual["hook_event_name"] = usual.get("hook_event_name") or _antigravity_event(event)
        if isinstance(prompt := usual.get("prompt"), str):
            usual["prompt"] = prompt.split("<USER_REQUEST>", 1)[-1].partition("</USER_REQUEST>")[0]
        usual["cwd"] = ""  # it runs a hook in the folder of the hook's file
    if isinstance(details := event.get("tool_info"), dict):  # Windsurf
        usual["transcript_path"] = details.get("transcript_path")
    if isinstance(arguments := event.get("toolArgs"), str):
        usual["tool_input"] = parse_object(arguments) or arguments
    return usual


def _antigravity_event(event: Json) -> str:
    if event.keys() & {"executionNum", "terminationReason"}:
        return "Stop"
    return "PreInvocation" if event.keys() & {"invocationNum", "initialNumSteps"} else "SessionStart"


def is_idle(event: Json) -> bool:
    """Whether an event in the usual spelling is plainly about a step that is no prompt, edit or failure."""
    name, tool = str(event.get("hook_event_name")).lower(), str(event.get("tool_name"))
    if name == "preinvocation":  # before each call of the model, of which only the first follows a prompt
        return bool(event.get("invocationNum"))
    if name == "pretooluse":
        return not is_editor(tool)
    if name != "posttooluse" or tool in _DROID_EDITORS:
        return False
    return not is_shell(tool) or _ends_in_success(event.get("tool_result"))


def is_editor(tool: str) -> bool:
    return any(word in tool.lower() for word in _EDITORS)


def is_shell(tool: str) -> bool:
    return any(word in tool.lower() for word in _SHELLS)


def _ends_in_success(result: object) -> bool:
    """Copilot ends a command's output with its exit code."""
    texts = result.values() if isinstance(result, dict) else ()
    return any(isinstance(text, str) and text.endswith(" with exit code 0>") for text in texts)
