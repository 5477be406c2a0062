"""What the failure hook says: how the same error was got past in this repository, or why it occurs.

A fault that an edit fixed stays fixed, so the same words today are a new fault and bring nothing. What comes back is
trouble with the machine, the setup or the way in which a command is called.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from work_memory.knowledge.brief import Brief, BriefRequest
from work_memory.knowledge.brief.markdown import BriefEntry, Page
from work_memory.knowledge.find_error.aftermath import Aftermath, after_command, has_failed, output_of
from work_memory.knowledge.find_error.commands import bare, is_risky, only_looks, runs_tests
from work_memory.knowledge.find_error.error_lines import ErrorLine, error_lines
from work_memory.knowledge.find_error.matching import with_words_of
from work_memory.knowledge.scope import Scope
from work_memory.model import Event

_MOST_LINES, _MOST_FOLLOWED = 6, 10
_MOST_COMMANDS = 2
"""With more changes than this before a pass, the record does not show which one was the fix."""
_COMMAND_WIDTH, _ERROR_WIDTH, _WIDTH = 160, 160, 420


class _Precedent(NamedTuple):
    number: int
    event: Event
    shared: list[ErrorLine]
    is_whole: bool
    """Whether the two failures have most of their lines in common, and not only one among others."""


def earlier_fix(scope: Scope, request: BriefRequest) -> Brief:
    """`request.task` is the failed command's output."""
    precedents = _precedents(scope, error_lines(request.task), request.skip_session)
    if any(each.event.event_id in request.skip_ids for each in precedents):
        return Brief(reason="this session was told of the error before")
    for told in sorted(_accounts(scope, precedents), key=lambda pair: pair[0], reverse=True):
        page = Page(scope.snapshot, request.tokens)
        entries = [BriefEntry(each, 1.0, section="failure") for each in told[1]]
        # A command that was cut to fit would be another command.
        if all(page.add(entry, _WIDTH) and not entry.text.endswith("…") for entry in entries):
            return Brief(page.markdown(), "", page.tokens, page.shown)
    return Brief(reason="no failure like it was fixed or explained in this repository")


def _precedents(scope: Scope, lines: list[ErrorLine], skip_session: str | None) -> list[_Precedent]:
    """The failed commands that have one of the lines, newest first."""
    commands = scope.own & scope.having("type", "command")
    candidates: dict[int, Event] = {}
    for line in sorted(lines, key=lambda line: line.is_of_code)[:_MOST_LINES]:
        candidates |= with_words_of(scope, line, commands)
    found = []
    for number, event in candidates.items():
        if event.session_id != skip_session and has_failed(event) and not only_looks(event.command_text or ""):
            keys = {line.key for line in error_lines(output_of(event))}
            if shared := [line for line in lines if line.key in keys]:
                found.append(_Precedent(number, event, shared, 2 * len(shared) > max(len(lines), len(keys))))
    return sorted(found, key=lambda each: (each.event.timestamp, each.event.position), reverse=True)


def _accounts(scope: Scope, precedents: list[_Precedent]) -> Iterator[tuple[tuple[int, ...], list[Event]]]:
    """For each precedent with something to tell: its worth, and the events reworded as they are to be shown."""
    for each in sorted(precedents, key=lambda each: not each.is_whole)[:_MOST_FOLLOWED]:
        lines = [line for line in each.shared if not line.is_of_code]
        if not lines and runs_tests(each.event.command_text or ""):
            continue  # The same test can fail for any number of reasons.
        came = after_command(scope, each.number, each.event, lines or each.shared)
        cause = came.cause if lines and came.cause and came.cause.carries_over and not came.edited else None
        said = [replace(cause.event, text=cause.sentence)] if cause and not is_risky(cause.sentence) else []
        fix = _fix(came) if each.is_whole or said else []
        if fix or said:
            command = _shortened(bare(each.event), _COMMAND_WIDTH // 2)
            error = _shortened((lines or each.shared)[0].text, _ERROR_WIDTH)
            named = "A command" if is_risky(each.event.command_text or "") else f"`{command}`"
            failed = replace(each.event, text=f"{named} failed with: {error}")
            # A fix of few steps shows best what mattered, and a longer sentence tends to say more.
            yield (bool(fix), -len(fix), sum(len(one.text) for one in said)), [failed, *said, *fix]


def _fix(came: Aftermath) -> list[Event]:
    """The commands that led to the pass, and the pass. Nothing if there were edits, or if one is not safe to repeat."""
    if not came.passed or not came.is_fixed or came.edited or len(came.commands) > _MOST_COMMANDS:
        return []
    steps = [*came.commands, came.passed]
    texts = [bare(each) for each in steps]
    if any(is_risky(each.command_text or "") for each in steps) or max(map(len, texts)) > _COMMAND_WIDTH:
        return []
    if any("\n" in (each.command_text or "").strip() for each in steps):
        return []  # A script does not mean the same on one line.
    told = [*(f"Then `{text}` was run." for text in texts[:-1]), f"Then `{texts[-1]}` passed."]
    return [replace(step, text=text) for step, text in zip(steps, told, strict=True)]


def _shortened(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[:width]} (cut)"
