"""A command's outcome. A pipe, `;` or `|| true` hides the exit code, and then only the output can tell.

In doubt the outcome is unknown: a pass that was none would be offered as a fix.
"""

import re
from collections.abc import Sequence

from work_memory.capture.outcome.command_line import SimpleCommand, steps_of
from work_memory.capture.outcome.signs import Sign
from work_memory.model import FAILED, PASSED, UNKNOWN, Event
from work_memory.sources.base import Result

_SEARCHES = ("grep", "egrep", "rg", "diff", "cmp", "test", "[", "which", "pgrep", "lsof")
_STOPPED = (124, 130, 137, 143, -1)
_KEEPS_END = re.compile(r"(?:tail|tee|cat)\b")
_HEAD = re.compile(r"head(?: (?:-n ?|-)(\d+))?$")
_SEARCH = re.compile(r"(?:e?grep|rg)\b")
_INVERTS, _COUNTS_ONLY = re.compile(r" -[A-Za-z]*v"), re.compile(r" -[A-Za-z]*[cqlom]")
_STOPS_ON_ERROR = re.compile(r"^set -\w*e", re.MULTILINE)
_SOME_TASKS_FAILED = re.compile(r"Tasks: +(\d+) successful, (?!\1 )")
_HIDES_OUTPUT = re.compile(r"(?:^| )(?:[12&]?>>?) ?[^&\s]")
_BANNER = re.compile(r"^(?:\[[\w:.-]+\] )?(?:[$>] .*|Shell cwd was reset.*|[-=]{3}.*)?$\n?", re.MULTILINE)


def outcome_of(event: Event) -> str:
    """The outcome of a stored command, also of one that an older release or a direct write stored without any."""
    if event.outcome:
        return event.outcome
    command = event.command_text or ""
    return judge(command, Result(event.exit_code, event.text.removeprefix(command).strip() or None))


def judge(command: str, result: Result) -> str:
    """`result.output` is plain text, without terminal escapes."""
    if result.is_cut_short or result.exit_code in _STOPPED:
        return UNKNOWN
    steps = steps_of(command)
    is_error = bool(result.exit_code) if result.exit_code is not None else result.is_error
    if is_error and not _found_nothing(steps, result):
        return FAILED
    is_vouched_for = is_error is False and _exit_code_covers(steps, command)
    if result.output is None:
        return PASSED if is_vouched_for else UNKNOWN
    if any(step.is_check for step in steps):
        return _judge_check(steps, result, result.output, is_vouched_for, has_ended=is_error is not None)
    if is_vouched_for and not any(step.program == "git" and " commit" in step.line for step in steps):
        return PASSED
    if any(step.shows_text for step in steps):
        return PASSED if is_vouched_for else UNKNOWN
    output = result.output.encode(errors="replace")
    has_committed = Sign.COMMIT.is_in(output)
    if is_vouched_for:  # A wrapper may swallow the exit code of a commit that its hook refused.
        return PASSED if has_committed or not Sign.FAILURE.is_in(output) else UNKNOWN
    if Sign.ERROR.is_in(output):
        return UNKNOWN if has_committed or sum(not step.is_quiet for step in steps) > 1 else FAILED
    return UNKNOWN


def _found_nothing(steps: Sequence[SimpleCommand], result: Result) -> bool:
    """Whether exit code 1 is only a search's or a comparison's way of saying no."""
    if result.exit_code != 1 or not steps:
        return False
    last = steps[-1]
    is_search = (last.filters[-1] if last.filters else last.program).partition(" ")[0] in _SEARCHES
    return is_search and (not result.output or sum(not step.is_quiet for step in steps) == 1)


def _exit_code_covers(steps: Sequence[SimpleCommand], command: str) -> bool:
    """Whether an exit code of zero means that every step passed."""
    stops = "set -" in command and bool(_STOPS_ON_ERROR.search(command))
    joins = ("", "&&", ";") if stops else ("", "&&")
    first = next((index for index, step in enumerate(steps) if not step.is_quiet), len(steps))
    return bool(steps) and all(
        step.then in joins and step.program != "!" and (not step.filters or "pipefail" in command)
        for step in steps[first:]
    )


def _judge_check(
    steps: Sequence[SimpleCommand], result: Result, text: str, is_vouched_for: bool, *, has_ended: bool
) -> str:
    output = text.encode(errors="replace")
    checks = [step for step in steps if step.is_check]
    if Sign.FAILURE.is_in(output) or ("Tasks:" in text and _SOME_TASKS_FAILED.search(text)):
        # With an exit code of zero, or next to a printed file, the line may be a quotation or a test's own log.
        is_quoting = any(step.shows_text and not step.filters and step.then != "||" for step in steps)
        return UNKNOWN if is_vouched_for or is_quoting else FAILED
    has_summary = Sign.SUCCESS.is_in(output)
    has_passes = has_summary or Sign.PART_PASSED.is_in(output)
    is_searched = any(not (_KEEPS_END.match(each) or _HEAD.match(each)) for step in checks for each in step.filters)
    if not has_passes and Sign.ERROR.is_in(output):
        is_its_own = not is_searched and all(step.is_check or step.is_quiet for step in steps)
        return FAILED if is_its_own and not is_vouched_for else UNKNOWN
    if is_vouched_for:
        return PASSED
    if "! KeyboardInterrupt !" in text:  # pytest still sums up the tests that it got through.
        return UNKNOWN
    if (echoed := _echoed(steps, text)) is not None:
        return echoed
    lines = text.count("\n") + 1
    if result.is_partial or not all(_would_show_failure(step, lines, is_last=step is checks[-1]) for step in checks):
        return UNKNOWN
    if len(checks) > 1 and Sign.DOUBT.is_in(output.replace(b" 0 fail", b"")):
        return UNKNOWN
    if has_passes:
        return PASSED if has_summary or not Sign.ERROR.is_in(output) else UNKNOWN
    # Compilers and linters say nothing when all is well. Tests do, and silence that a search left proves nothing.
    may_be_silent = has_ended and not is_searched and not any(step.runs_tests for step in checks)
    return PASSED if may_be_silent and not _without_banners(steps, text) else UNKNOWN


def _would_show_failure(step: SimpleCommand, lines: int, *, is_last: bool) -> bool:
    """Whether a check's report of a failure gets past its filters. `lines` counts those of the whole output."""
    if step.then == "&" or _HIDES_OUTPUT.search(step.line):
        return False
    for each in step.filters:
        if head := _HEAD.match(each):
            # Blank lines at either end were trimmed. A compiler that others follow would have begun with its errors.
            if lines + 2 >= int(head[1] or 10) and (is_last or step.runs_tests):
                return False
        elif search := _SEARCH.match(each):
            names_failure = "fail" in each.lower() or ("error" in each.lower() and not step.runs_tests)
            if names_failure == bool(_INVERTS.search(each, search.end())) or _COUNTS_ONLY.search(each):
                return False
        elif not _KEEPS_END.match(each):
            return False
    return True


def _echoed(steps: Sequence[SimpleCommand], text: str) -> str | None:
    """The outcome of `CHECK; echo $?` and of `CHECK && echo ok || echo bad`, if that is all that was run."""
    working = [index for index, step in enumerate(steps) if not step.is_quiet]
    if not working or any(steps[index].then != "&&" for index in range(working[0], working[-1])):
        return None
    last, after = steps[working[-1]], steps[working[-1] + 1 :]
    if not after or after[0].program != "echo" or any(steps[index].filters for index in working):
        return None
    said, printed = _echo_text(after[0]), text.rpartition("\n")[2].strip()
    if last.then == ";" and said.count("$?") == 1:
        code = re.fullmatch(re.escape(said).replace(r"\$\?", r"(\d+)"), printed)
        return code and (PASSED if code[1] == "0" else FAILED)
    if "$" in said or not said:
        return None
    if last.then == "&&":
        return PASSED if said in text.split("\n") else FAILED
    return (FAILED if said in text.split("\n") else PASSED) if last.then == "||" else None


def _echo_text(step: SimpleCommand) -> str:
    return step.line.removeprefix("echo").replace('"', "").replace("'", "").strip()


def _without_banners(steps: Sequence[SimpleCommand], text: str) -> list[str]:
    """The lines that neither a task runner nor the command's own `echo` printed."""
    echoed = {_echo_text(step) for step in steps if step.program == "echo"}
    return [line for line in _BANNER.sub("", text).split("\n") if line.strip() and line.strip() not in echoed]
