"""Telling what was said from what a harness added, and what a failed command had to say."""

import re

SUBAGENT = "subagent"
"""The tag of what a subagent was told, said or ran."""
MAX_FAILURE = 1500
"""Characters kept of a failed command's output."""

_INJECTED = re.compile(
    r"<(work-memory|system[-_]reminder|ide_opened_file|ide_selection|ide_diagnostics|task-notification"
    r"|local-command-(?:stdout|stderr|caveat)|bash-(?:stdout|stderr)|user-prompt-submit-hook|session-start-hook"
    r"|environment_details|environment_context|current_datetime|hook_context)(?: [^<>]{0,500})?>"
)
_OWN = re.compile(r"<(work-memory)(?: [^<>]{0,500})?>")
_OWN_COMMAND = re.compile(
    r"""(?:^|[;&|(`\n]|\b(?:run|uvx|exec|sudo|time|env|-l?c)\s)[ \t"']*+(?:\w{1,80}+=\S{0,300}+\s++){0,20}"""
    r"""(?:[^\s;&|(`]{0,300}[/\\])?work-memory(?:-[a-z-]+)?(?:\.exe)?["']?(?:\s|$)|-m\s+work_memory\b"""
)
_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])|[\x00-\x08\x0b-\x1f\x7f]")
TELLING = re.compile(
    r"error|exception|fail|fatal|panic|denied|refused|not found|no such|cannot|unable|undefined|assert|^E  ",
    re.IGNORECASE,
)
_MAX_LINE = 400
_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,30}PRIVATE KEY")
_LAST_WORD = re.compile(r"\s\S*+\Z")


def strip_injected(text: str) -> str:
    """A prompt without the elements that harnesses and our own hooks put into it, trimmed."""
    return _strip(text, _INJECTED) if "<" in text else text.strip()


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
    return '"event_id"' in text and '"event_type"' in text


def failure_text(command: str, output: str) -> str:
    """The telling part of a failed command's output: its end, and before that the lines that name an error.

    Empty for our own commands, whose output is recalled text.
    """
    if ("memory" in command and _OWN_COMMAND.search(command)) or is_own_output(output):
        return ""
    # A carriage return redraws its line, as progress bars do.
    drawn = (line.rstrip("\r").rpartition("\r")[2] for line in strip_injected(output).split("\n"))
    lines = [plain for line in drawn if (plain := _ANSI.sub("", line).rstrip())]
    if sum(map(len, lines)) + len(lines) <= MAX_FAILURE:
        return "\n".join(lines)
    return _excerpt([_shortened(line) for line in _without_keys(lines)])


def _without_keys(lines: list[str]) -> list[str]:
    """Redaction knows a private key by its first line, which an excerpt might leave out."""
    kept = []
    inside = False
    for line in lines:
        if edges := _KEY_EDGE.findall(line):
            inside = edges[-1] == "BEGIN"
        elif not inside or " " in line.strip():
            kept.append(line)
    return kept


def _shortened(line: str) -> str:
    """Cut between words, since redaction might not know half a secret."""
    if len(line) <= _MAX_LINE:
        return line
    last = _LAST_WORD.search(line[:_MAX_LINE])
    return f"{line[: last.start() if last else 0]} …"


def _excerpt(lines: list[str]) -> str:
    chosen: set[int] = set()
    used = 0
    backwards = range(len(lines) - 1, -1, -1)
    telling = (index for index, line in enumerate(lines) if TELLING.search(line))
    for candidates, budget in ((backwards, MAX_FAILURE // 3), (telling, MAX_FAILURE), (backwards, MAX_FAILURE)):
        for index in candidates:
            if index not in chosen:
                cost = len(lines[index]) + len("…\n\n")
                if used + cost > budget:
                    break
                chosen.add(index)
                used += cost
    return "\n".join(("" if not i or i - 1 in chosen else "…\n") + lines[i] for i in sorted(chosen))
