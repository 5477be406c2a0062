"""What came of a failure, as far as the stretch of work after it shows."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from work_memory import tags
from work_memory.capture.outcome.judge import outcome_of
from work_memory.knowledge.find_error import commands
from work_memory.knowledge.find_error.cause import Cause, find_cause
from work_memory.knowledge.find_error.error_lines import ErrorLine, error_lines, key_of
from work_memory.knowledge.scope import Scope
from work_memory.model import FAILED, PASSED, Event
from work_memory.recall.exchanges import is_answer, split_exchanges
from work_memory.store.index import order
from work_memory.times import from_timestamp

_STRETCH = 60
_PAUSE_MS = 3_600_000
_NEXT_TRIES = 4
"""A different command is a way round only if it is among this many after the failure."""


@dataclass(slots=True)
class Aftermath:
    cause: Cause | None = None
    changes: list[Event] = field(default_factory=list)
    """The commands that changed something, and the turns with edits, between the last such failure and the pass."""
    passed: Event | None = None
    is_way_round: bool = False
    """Whether what passed was the command in another form."""
    answer: Event | None = None
    """For an error that the user pasted: the agent's closing answer."""

    @property
    def edited(self) -> list[str]:
        return list(dict.fromkeys(file for each in self.changes for file in each.edited))

    @property
    def commands(self) -> list[Event]:
        return [each for each in self.changes if each.event_type == "command"]

    @property
    def is_fixed(self) -> bool:
        return bool(self.passed and (self.changes or self.is_way_round))


def output_of(event: Event) -> str:
    return event.text.removeprefix(event.command_text or "").strip()


def has_failed(event: Event) -> bool:
    """A command that was stored without an outcome has output only if it failed."""
    if event.event_type != "command":
        return False
    return outcome_of(event) == FAILED or (not event.outcome and event.exit_code != 0 and bool(output_of(event)))


def after_command(scope: Scope, number: int, failed: Event, lines: list[ErrorLine]) -> Aftermath:
    """`lines` are those of its error that are asked about."""
    command, output = failed.command_text or "", output_of(failed)
    # Where tests ran and failed, other options may pass only because they run fewer.
    may_vary = not any(line.is_of_code for line in error_lines(output))
    found, tries = Aftermath(), 0
    seen: list[Event] = []
    for event in _stretch(scope, number, failed):
        seen.append(event)
        if found.passed:  # The turn straight after a pass often says what the matter was.
            break
        if event.event_type != "command":
            found.changes += [event] if event.edited else []
            continue
        later, tries = event.command_text or "", tries + 1
        is_next_try = tries <= _NEXT_TRIES and not found.changes
        is_variant = may_vary and is_next_try and commands.varies(later, command, output)
        if not is_variant and not commands.repeats(later, command):
            found.changes += [event] if commands.changes_something(later) and not has_failed(event) else []
        elif outcome_of(event) == PASSED:
            found.passed = event
            found.is_way_round = not found.edited and commands.bare(event) != commands.bare(failed)
        elif any(line.key in key_of(output_of(event)) for line in lines):
            found.changes, tries = [], 0
    if not found.passed:
        found.changes = []
    found.cause = _cause(scope, seen, lines)
    if found.cause and _led_astray(found.cause, seen, lines):
        found.cause = found.cause._replace(carries_over=False)
    return found


def _led_astray(cause: Cause, seen: list[Event], lines: list[ErrorLine]) -> bool:
    """Whether acting on an explanation took a risky command, or one that failed in another way."""
    acted = next(iter(seen[seen.index(cause.event) + 1 :]), cause.event)
    is_new_failure = has_failed(acted) and not any(line.key in key_of(output_of(acted)) for line in lines)
    return is_new_failure or commands.is_risky(acted.command_text or "")


def after_turn(scope: Scope, number: int, turn: Event, lines: list[ErrorLine]) -> Aftermath:
    """What the agent said and edited in answer to a pasted error. No check is known, so nothing counts as a pass."""
    exchange = split_exchanges([turn, *_stretch(scope, number, turn)])[0]
    cause = _cause(scope, exchange.events, lines)
    answer = exchange.conclusion if exchange.conclusion is not turn else None
    edits = [each for each in exchange.events if each.edited]
    return Aftermath(cause, edits, answer=answer if answer and not scope.retraction(answer) else None)


def _cause(scope: Scope, events: list[Event], lines: list[ErrorLine]) -> Cause | None:
    return find_cause((each for each in events if is_answer(each) and not scope.retraction(each)), lines)


def _stretch(scope: Scope, number: int, start: Event) -> Iterator[Event]:
    """The session's next events, up to a long pause or the user's second prompt. The first may be "fix it"."""
    selection = scope.selection()
    numbers = [each for each in order.beside(scope.snapshot, number, _STRETCH, after=True) if each in selection]
    last, prompts = from_timestamp(start.timestamp), 0
    for event in scope.snapshot.events(numbers).values():
        if (tags.SUBAGENT in event.tags) != (tags.SUBAGENT in start.tags) or event.event_type == "note":
            continue
        time = from_timestamp(event.timestamp)
        prompts += event.role == "user"
        # A test report is a record of its own, so the time until the next one says nothing.
        if prompts > 1 or (time - last > _PAUSE_MS and event.source != "junit"):
            return
        last = time
        if event.event_type != "command" or not scope.retraction(event):
            yield event
