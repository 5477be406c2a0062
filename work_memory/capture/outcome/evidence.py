"""What is kept of a command's output. The rest stays out, since that is where secrets are."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from work_memory.capture.outcome.command_line import steps_of
from work_memory.capture.outcome.excerpt import failure_excerpt
from work_memory.capture.outcome.judge import judge
from work_memory.capture.outcome.signs import Sign
from work_memory.model import FAILED, UNKNOWN
from work_memory.sources.base import Result
from work_memory.sources.parsing.cleaning import plain_output

_MAX_LINES, _MAX_LINE = 4, 200
_MAX_COMMITS = 20
_LAST_PARTS = 200  # Bytes at the end of an output in which to look for the last packages that passed.
_COMMITS = re.compile(r"git (?:\S+ ){0,4}?(?:commit|cherry-pick|revert|merge|rebase)(?: |$)")
_OPENS_PULL_REQUEST = re.compile(r"(?:gh pr|glab mr) (?:create|edit|new)|hub pull-request")
_HASH = re.compile(r"\b([0-9a-f]{7,40})(?:\]|$)")
_LOGGED = re.compile(r"^([0-9a-f]{7,40}) (?:\([^()\n]*\) )?(.{8,})$", re.MULTILINE)


class Evidence(NamedTuple):
    outcome: str
    text: str
    """The command, and under it the kept lines of its output."""
    commits: list[str]
    """The hashes of the commits that it made."""


def evidence_of(command: str, result: Result | None, redact: Callable[[str], str]) -> Evidence:
    """Redaction sees the command with its whole output before any line is chosen."""
    if result is None:
        return Evidence(UNKNOWN, command, [])
    steps = steps_of(command)
    is_error = bool(result.exit_code or (result.exit_code is None and result.is_error))
    if not is_error and all(step.is_quiet or (step.shows_text and step.program != "gh") for step in steps):
        return Evidence(judge(command, replace(result, output=None)), command, [])
    output = plain_output(command, result.output) if result.output else result.output
    if not output and result.output and result.output.strip():
        output = None  # It was left out, which must not pass for silence.
    outcome = judge(command, replace(result, output=output))
    is_check = any(step.is_check for step in steps)
    commits = "git" in command and any(_COMMITS.match(step.line) for step in steps)
    opens = any(_OPENS_PULL_REQUEST.match(step.line) for step in steps)
    if not output or not (is_error or outcome == FAILED or is_check or commits or opens):
        return Evidence(outcome, command, [])
    if (whole := redact(joined := f"{command}\n{output}")) != joined:
        command = redact(command)
    output = whole.removeprefix(command)
    data = output.encode()
    made = _commits_made(command, output, data) if commits else {}
    lines = [*made.values(), *(Sign.PULL_REQUEST.lines(data)[-1:] if opens else ())]
    if is_error or (outcome == FAILED and is_check):
        excerpt = failure_excerpt(output)
        lines = [*(line[:_MAX_LINE] for line in lines if line not in excerpt), excerpt]
    else:
        lines = [line[:_MAX_LINE] for line in (*_telling_lines(data, outcome, is_check), *lines)]
    return Evidence(outcome, "\n".join([command, *lines]).rstrip(), list(made))


def _telling_lines(output: bytes, outcome: str, is_check: bool) -> list[str]:
    if outcome == FAILED:
        return Sign.ERROR.lines(output)[:_MAX_LINES]
    if not is_check or outcome == UNKNOWN:
        return []
    parts = [
        line
        for line in Sign.PART_PASSED.lines(output[max(0, output.rfind(b"\n", 0, -_LAST_PARTS)) :])
        if not line.startswith("---")
    ]
    return list(dict.fromkeys([*parts[-2:], *Sign.SUCCESS.lines(output)]))[-_MAX_LINES:]


def _commits_made(command: str, output: str, data: bytes) -> dict[str, str]:
    """Each new commit's hash with its line. A quiet commit shows in a `git log` that repeats the command's subject."""
    made = {found[1]: line for line in Sign.COMMIT.lines(data)[:_MAX_COMMITS] if (found := _HASH.search(line))}
    if not made and " commit" in command and (logged := _LOGGED.search(output)) and logged[2] in command:
        return {logged[1]: logged[0]}
    return made
