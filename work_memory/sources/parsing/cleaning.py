"""Telling what was said from what a harness added, and what a command printed."""

import re

from work_memory.tags import ONLY_ATTACHED

_INJECTED = re.compile(
    r"<(work-memory|system[-_]reminder|ide_opened_file|ide_selection|ide_diagnostics|task-notification"
    r"|local-command-(?:stdout|stderr|caveat)|bash-(?:stdout|stderr)|user-prompt-submit-hook|session-start-hook"
    r"|environment_details|environment_context|current_datetime|hook_context)(?: [^<>]{0,500})?>"
)
# Codex's ids count the prompts that the list above leaves something of, so further elements go in the lists below.
_WRAPPERS = re.compile(
    r"<(system[-_](?:instructions?|notification|notice)|reminder|turn_aborted|user_instructions|hook_prompt"
    r"|ide_[a-z_]{1,30}|in-app-browser-context|recommended_plugins)(?: [^<>]{0,500})?>"
)
_ATTACHED = re.compile(r"<system_instruction>\s*The user has attached these files\..*\n((?:- .+\n)+)")
_SENDERS = r"(?:teammate|agent|cross-session|peer)[-_]message|(?:task|bash|shell|agent|subagent)[-_]notification"
_FROM_OTHERS = re.compile(
    r"\s*(?P<announcement>(?:Another \w+ session sent a message|\[SYSTEM NOTIFICATION)[^<]{0,1000})?"
    rf"<(?P<name>{_SENDERS}|[a-z]{{1,20}}[-_]notification|user_action|heartbeat)[ >]"
)
_RELAYED = re.compile(rf"<({_SENDERS})(?: [^<>]{{0,500}})?>")
_AFTERWORD = re.compile(
    r"Read the output|Full transcript|IMPORTANT: This is NOT|This (?:came|is an automated)|.*\.output$"
)
_REMINDERS = re.compile(r"<(system[-_](?:reminder|instructions?)|work-memory)(?: [^<>]{0,500})?>")
_OWN = re.compile(r"<(work-memory)(?: [^<>]{0,500})?>")
_OWN_COMMAND = re.compile(
    r"""(?:^|[;&|(`\n]|\b(?:run|uvx|exec|sudo|time|env|-l?c)\s)[ \t"']*+(?:\w{1,80}+=\S{0,300}+\s++){0,20}"""
    r"""(?:[^\s;&|(`]{0,300}[/\\])?work-memory(?:-[a-z-]+)?(?:\.exe)?["']?(?:\s|$)|-m\s+work_memory\b"""
)
_OWN_ID = re.compile(r'"event_id":\s*"[0-9a-f]{8}[0-9a-f-]{0,28}"')
_OWN_TYPE = re.compile(r'"event_type":\s*"(?:turn|note|command)"')
_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])|[\x00-\x08\x0b-\x1f\x7f]")
_CONTROLS = bytes([*range(0x09), *range(0x0B, 0x20), 0x7F])
TELLING = re.compile(
    r"error|exception|fail|fatal|panic|denied|refused|not found|no such|cannot|unable|undefined|assert|^E  ",
    re.IGNORECASE,
)


def strip_injected(text: str) -> str:
    """A prompt without the elements that harnesses and our own hooks put into it, trimmed."""
    return _strip(text, _INJECTED) if "<" in text else text.strip()


def typed_text(text: str) -> str:
    """What the user typed of a prompt: nothing of a notification or another agent's message, and no app's wrapper."""
    if "<" not in text:
        return text.strip()
    bare = _strip(text, _REMINDERS)
    if (sender := _FROM_OTHERS.match(bare)) and (closing := f"</{sender['name']}>") in bare:
        after = bare.rpartition(closing)[2]
        if sender["announcement"] or not after:
            return ""
        if _RELAYED.match(bare):
            text = _without_afterword(after, is_notification=sender["name"].endswith("notification"))
            text = _strip(text, _RELAYED)
    return _strip(_strip(text, _INJECTED), _WRAPPERS) or _attached_in(text)


def _attached_in(wrapper: str) -> str:
    """A user who only attaches files has still made a request, and what follows is the answer to that one."""
    listed = _ATTACHED.search(wrapper)
    return ONLY_ATTACHED + ", ".join(re.findall(r"[^/\\\n]+$", listed[1], re.MULTILINE)) if listed else ""


def _without_afterword(after: str, *, is_notification: bool) -> str:
    """What follows a relayed element, without the harness's own words. Those touch a notification, and ask nothing."""
    paragraphs = after.replace("\r\n", "\n").split("\n\n")
    if is_notification and "?" not in paragraphs[0] and not paragraphs[0].lstrip().startswith("<"):
        del paragraphs[0]
    return "\n\n".join(each for each in paragraphs if not _AFTERWORD.match(each.strip()))


def opens_with(text: str, *names: str) -> bool:
    """Whether a text begins with a whole element of one of these names. A lone tag is what a person is asking about."""
    return any(text.startswith(f"<{name}>") and f"</{name}>" in text for name in names)


def strip_own(text: str) -> str:
    """An answer without our own element, trimmed. Other elements in an answer are its subject, and stay."""
    return _strip(text, _OWN) if "<work-memory" in text else text.strip()


def _strip(text: str, opening: re.Pattern[str]) -> str:
    kept = []
    at = 0
    unclosed = set()
    for found in opening.finditer(text):
        if found.start() < at or found[1] in unclosed:
            continue
        closing = f"</{found[1]}>"
        end = text.find(closing, found.end())
        if end < 0:
            unclosed.add(found[1])
            continue
        kept.append(text[at : found.start()])
        at = end + len(closing)
    return "".join([*kept, text[at:]]).strip()


def is_own_output(text: str) -> bool:
    """Whether a tool's result is a list of our events, as the commands and the MCP tools give them."""
    return '"event_id"' in text and '"repo_name"' in text and bool(_OWN_ID.search(text) and _OWN_TYPE.search(text))


def plain_output(command: str, output: str) -> str:
    """A command's whole output as a terminal would show it. Empty for our own commands, which print recalled text."""
    if ("memory" in command and _OWN_COMMAND.search(command)) or is_own_output(output):
        return ""
    output = strip_injected(output)
    if "\r" in output:  # A carriage return redraws its line, as progress bars do.
        output = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
    data = output.encode(errors="replace")
    is_plain = len(data.translate(None, _CONTROLS)) == len(data)  # which is much faster to tell than by the pattern
    return (output if is_plain else _ANSI.sub("", output)).strip()
