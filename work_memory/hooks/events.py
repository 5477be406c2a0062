"""Each client's events in one form, and the answer in the client's own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import orjson

from work_memory.clients import CLIENTS, FLAT, NESTED, STEPS
from work_memory.errors import InputError
from work_memory.hooks.payload import is_editor, is_shell
from work_memory.model import Json
from work_memory.util.patterns import lazy_pattern

Moment = Literal["start", "prompt", "edit", "failure", "capture"]

_MOMENTS = {name: moments for client in CLIENTS.values() for name, moments in client.moments.items()} | {
    "sessionstart": "start",
    "userpromptsubmit": "prompt",
    "pretooluse": "edit",
    **dict.fromkeys(("posttooluse", "posttoolusefailure"), "failure"),
    **dict.fromkeys(("stop", "sessionend", "precompact"), "capture"),
}
_EXIT_CODE = lazy_pattern(r"(?:^Exit [Cc]ode:?|(?:completed with exit|exited with) code:?) ?(-?\d+)>?", re.M)
_FRAME = lazy_pattern(
    r"(?m)^(?:</?untrusted_context>|<shellId: .*|(?:Exit [Cc]ode:?|Command exited with code) \d+|Directory: .*"
    r"|(?:Process Group PGID|Signal|(?:Execution )?Error): (?:\d+|\(none\)))$|^Output(?: \(stdout[^)]*\))?: "
)
"""What clients put around a command's output."""
_OUTPUT = 200_000
"""Characters at the end of a command's output that are looked at."""
_RESULT_KEYS = ("error", "error_message", "tool_response", "tool_result", "tool_output")
_TEXT_KEYS = ("llmContent", "text_result_for_llm", "textResultForLlm", "output", "stdout", "stderr")


@dataclass(slots=True)
class HookEvent:
    client: str
    registered_as: str
    """The client whose settings started the hook. It differs if `client` loads another's hooks too."""
    name: str
    """The event as the client spells it."""
    session_id: str
    folders: list[str]
    moment: Moment | None = None
    """None if there is nothing to do."""
    text: str = ""
    """The prompt, or a failed command's output."""
    files: list[str] = field(default_factory=list)
    transcript: str = ""
    subagent: str = ""
    """The id of the subagent whose event it is. It shares the session's id, but not its context."""
    loses_context: bool = False
    """The agent's context is about to be compacted or, at a start, has just been."""
    is_cleared: bool = False
    """The user emptied the context. Some clients keep the session's id then."""


def understand(client: str, event: Any) -> HookEvent:
    """`event` is in the usual spelling."""
    if client not in CLIENTS:
        raise InputError(f"expected `hook CLIENT`, with one of {', '.join(CLIENTS)}, not {client!r}")
    name = _text(event, "hook_event_name")
    if not name:
        raise InputError("the event has no hook_event_name")
    roots = event.get("workspace_roots")
    folders = [root for root in roots if isinstance(root, str)] if isinstance(roots, list) else []
    hook_event = HookEvent(
        next((other for other, each in CLIENTS.items() if each.marker and each.marker in event), client),
        client,
        name,
        _text(event, "session_id", "conversation_id"),
        [cwd] if (cwd := _text(event, "cwd")) else folders,
        transcript=_text(event, "transcript_path"),
        subagent=_text(event, "agent_id"),
    )
    tool = _text(event, "tool_name")
    moments = {**_MOMENTS, **CLIENTS[hook_event.client].moments}.get(name.lower(), "")
    if moments in ("start", "capture"):
        hook_event.moment = "start" if moments == "start" else "capture"
        hook_event.is_cleared = moments == "start" and event.get("source") == "clear"
        hook_event.loses_context = _loses_context(hook_event, event)
    elif moments == "prompt":
        hook_event.text = _typed(_text(event, "prompt"))
        hook_event.moment = "prompt" if hook_event.text else None
    elif "failure" in moments and is_shell(tool):
        hook_event.text = _failure(event, name.lower() == "posttoolusefailure")
        hook_event.moment = "failure" if hook_event.text else None
    elif "edit" in moments and is_editor(tool):
        hook_event.files = list(dict.fromkeys(_edited(event.get("tool_input"))))
        hook_event.moment = "edit" if hook_event.files else None
    return hook_event


def answer(hook_event: HookEvent, context: str) -> Json | str:
    client = CLIENTS[hook_event.client]
    if not client.context_keys:
        return context
    forms = {
        NESTED: {"hookEventName": hook_event.name, FLAT: context},
        STEPS: [{"systemMessage": {"systemMessage": context}}],
    }
    given = {key: forms.get(key, context) for key in client.context_keys}
    return {**given, **(client.prompt_answer if hook_event.moment == "prompt" else {})}


def _loses_context(hook_event: HookEvent, event: Json) -> bool:
    if CLIENTS[hook_event.client].keeps_context:
        return False
    name = hook_event.name.lower()
    # Gemini CLI sends its event whenever it considers compressing, so only one that the user asked for is certain.
    is_asked_for = name == "precompress" and event.get("trigger") == "manual"
    return name == "precompact" or is_asked_for or event.get("source") == "compact"


def _typed(prompt: str) -> str:
    """As an import would store it. Apps wrap a prompt in their instructions, and Gemini CLI adds our own brief."""
    if "<" not in prompt:
        return prompt.strip()
    from work_memory.sources.parsing.cleaning import typed_text

    return typed_text(prompt)


def _failure(event: Json, is_failure_event: bool) -> str:
    """The telling part of a command's output if it failed, else "". Without an exit code, its wording decides."""
    result = next((event[key] for key in _RESULT_KEYS if event.get(key)), None)
    if isinstance(result, str) and "tool_output" in event:  # Cursor's is JSON inside a string
        with suppress(orjson.JSONDecodeError):
            result = orjson.loads(result)
    fields = result if isinstance(result, dict) else {"output": result}
    output = "\n".join(_text(fields, key) for key in _TEXT_KEYS)[-_OUTPUT:]
    code = fields.get("exitCode", fields.get("exit_code", next(reversed(_EXIT_CODE.findall(output)), None)))
    if "llmContent" in fields:  # Gemini CLI states the code only if it is not zero
        code = code or 0
    if event.get("is_interrupt") or not output.strip() or (code in (0, "0") and not is_failure_event):
        return ""
    from work_memory.capture.outcome.excerpt import failure_excerpt
    from work_memory.sources.parsing.cleaning import TELLING, plain_output

    if code is None and not is_failure_event and not TELLING.search(output):
        return ""
    return failure_excerpt(plain_output(_text(event.get("tool_input"), "command"), _FRAME.sub("", output)))


def _edited(arguments: Any) -> Iterator[str]:
    from work_memory.sources.parsing.edits import edited_files

    yield from edited_files(arguments) or edited_files(_text(arguments, "command"))
    for key in ("replacements", "files"):  # VS Code's tools that edit several files
        parts = arguments.get(key) if isinstance(arguments, dict) else None
        for part in parts if isinstance(parts, list) else ():
            yield from [part] if isinstance(part, str) else edited_files(part)


def _text(fields: Any, *keys: str) -> str:
    values = (fields.get(key) for key in keys) if isinstance(fields, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "").encode(errors="replace").decode()
