"""A chat of the demo as the lines of its agent's own history file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import orjson

from work_memory.demo.story import DemoChat, DemoStep
from work_memory.model import Json

_T = TypeVar("_T")


def _in_order(step: DemoStep, said: _T, edits: list[_T]) -> list[_T]:
    return [*edits, said] if step.is_closing else [said, *edits]


def _claude_code(chat: DemoChat, checkout: Path) -> Iterator[Json]:
    common = {"isSidechain": False, "cwd": str(checkout), "sessionId": chat.session_id, "gitBranch": "main"}
    parent = None
    for step in chat.steps:
        messages = [("user", step.user)] if step.user else _claude_messages(step, checkout)
        for number, (role, content) in enumerate(messages):
            own = {"type": role, "uuid": f"{step.id[:-1]}{number}", "timestamp": step.time.isoformat()}
            yield {"parentUuid": parent} | common | own | {"message": {"role": role, "content": content}}
            parent = own["uuid"]
    yield {"type": "ai-title", "aiTitle": chat.title, "sessionId": chat.session_id}


def _claude_messages(step: DemoStep, checkout: Path) -> list[tuple[str, object]]:
    if step.agent:
        edit = {"type": "tool_use", "name": "Edit"}
        edits = [edit | {"id": path, "input": _edit_input(checkout / path)} for path in step.edits]
        done = [{"type": "tool_result", "tool_use_id": path, "content": "Updated."} for path in step.edits]
        said = "assistant", [{"type": "text", "text": step.agent}]
        return _in_order(step, said, [("assistant", edits), ("user", done)] if edits else [])
    call = {"type": "tool_use", "id": step.id, "name": "Bash", "input": {"command": step.run}}
    output = f"Exit code {step.exit}\n{step.output}" if step.exit else step.output
    result = {"type": "tool_result", "tool_use_id": step.id, "is_error": bool(step.exit), "content": output}
    return [("assistant", [call]), ("user", [result])]


def _edit_input(file: Path) -> Json:
    """The edit wrote all that the checkout has of the file."""
    return {"file_path": str(file), "new_string": file.read_text(encoding="utf-8") if file.exists() else ""}


def _codex(chat: DemoChat, checkout: Path) -> Iterator[Json]:
    started = chat.steps[0].time.isoformat()
    header = {"id": chat.session_id, "timestamp": started, "cwd": str(checkout), "git": {"branch": "main"}}
    yield {"timestamp": started, "type": "session_meta", "payload": header}
    for step in chat.steps:
        for kind, payload in _codex_payloads(step):
            yield {"timestamp": step.time.isoformat(), "type": kind, "payload": payload}
    named = {"type": "thread_name_updated", "thread_name": chat.title}
    yield {"timestamp": chat.steps[-1].time.isoformat(), "type": "event_msg", "payload": named}


def _codex_payloads(step: DemoStep) -> Iterator[tuple[str, Json]]:
    call = {"call_id": step.id}
    if step.user:
        yield "event_msg", {"type": "user_message", "message": step.user}
    elif step.run:
        arguments = orjson.dumps({"command": step.run}).decode()
        yield "response_item", call | {"type": "function_call", "name": "shell_command", "arguments": arguments}
        output = f"Exit code: {step.exit}\nOutput:\n{step.output}"
        yield "response_item", call | {"type": "function_call_output", "output": output}
    else:
        content = [{"type": "output_text", "text": step.agent}]
        said: Json = {"type": "message", "role": "assistant", "content": content}
        edits: list[Json] = []
        for path in step.edits:
            patch = f"*** Begin Patch\n*** Update File: {path}\n*** End Patch"
            edits.append(call | {"type": "custom_tool_call", "name": "apply_patch", "input": patch})
            edits.append(call | {"type": "custom_tool_call_output", "output": "Success."})
        yield from (("response_item", each) for each in _in_order(step, said, edits))


def _vscode(chat: DemoChat, checkout: Path) -> Iterator[Json]:
    requests: list[Json] = []
    for step in chat.steps:
        if step.user:
            asked = {"requestId": f"request_{step.id}", "timestamp": int(step.time.timestamp() * 1000)}
            requests.append(asked | {"message": {"text": step.user}, "response": [], "modelState": {"value": 1}})
        elif step.run:
            ran = {"commandLine": {"original": step.run}, "terminalCommandState": {"exitCode": step.exit}}
            terminal = {"kind": "terminal", "terminalCommandOutput": {"text": step.output}} | ran
            requests[-1]["response"].append({"kind": "toolInvocationSerialized", "toolSpecificData": terminal})
        else:
            edits = [{"kind": "textEditGroup", "uri": (checkout / path).as_uri()} for path in step.edits]
            requests[-1]["response"] += _in_order(step, {"value": step.agent}, edits)
    session = {"version": 3, "sessionId": chat.session_id, "creationDate": requests[0]["timestamp"], "requests": []}
    place = {"workingDirectory": checkout.as_uri(), "repoData": {"localBranch": "main"}}
    yield {"kind": 0, "v": session | place | {"customTitle": chat.title}}
    yield {"kind": 2, "k": ["requests"], "v": requests}


FORMATS: dict[str, Callable[[DemoChat, Path], Iterator[Json]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "vscode": _vscode,
}
