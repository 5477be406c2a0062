"""The answer to `find-error`: failed commands, recorded bugs and pasted errors, the exact ones first."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from work_memory import tags
from work_memory.errors import InputError
from work_memory.knowledge.brief.markdown import cited
from work_memory.knowledge.find_error.aftermath import Aftermath, after_command, after_turn, has_failed, output_of
from work_memory.knowledge.find_error.cause import statements
from work_memory.knowledge.find_error.commands import bare, is_risky
from work_memory.knowledge.find_error.error_lines import ErrorLine, as_error_line, error_lines, key_of
from work_memory.knowledge.find_error.matching import Likeness
from work_memory.knowledge.item import Item
from work_memory.knowledge.scope import Scope
from work_memory.model import Event, Json
from work_memory.recall.excerpts import excerpt

_ALIKE, _ALIKE_IN_TALK = 0.6, 0.8
"""The share of an error's words, by rarity, that an earlier one must have."""
_MOST_LINES, _MOST_STEPS, _MOST_FILES = 6, 4, 10
_FOLLOWED = 12
"""The aftermath is read of this many more matches than were asked for, since some lead nowhere."""
_WIDTH = 400


@dataclass(slots=True)
class Failure:
    event: Event
    """A failed command, a recorded bug or warning, or a turn that reports the error."""
    number: int
    likeness: float
    excerpt: str
    is_exact: bool
    aftermath: Aftermath = field(default_factory=Aftermath)
    item: Item | None = None

    @property
    def passed(self) -> Event | None:
        return self.aftermath.passed

    @property
    def steps(self) -> list[Event]:
        """The last commands that changed something before the pass, or the answer to a pasted error."""
        answer = self.aftermath.answer
        return [answer] if answer else self.aftermath.commands[-_MOST_STEPS:]

    def to_json(self) -> Json:
        cause = self.aftermath.cause
        known = {
            "command": self.event.command_text,
            "kind": self.item and self.item.kind,
            "rationale": self.item and self.item.rationale,
            "cause": cause and {"event_id": cause.event.event_id, "text": cause.sentence},
            "edited": self.aftermath.edited[:_MOST_FILES],
            "way_round": self.aftermath.is_way_round,
        }
        found = cited(self.event) | {"text": self.excerpt, "score": round(self.likeness, 3), "exact": self.is_exact}
        fix = {"steps": list(map(_cited_step, self.steps)), "passed": self.passed and _cited_step(self.passed)}
        return found | {name: value for name, value in known.items() if value} | fix


def step_text(step: Event) -> str:
    """A command without its output, or an answer without its narration."""
    text = bare(step) if step.command_text else " ".join(statements(step.text)) or step.text
    return excerpt(text, (), _WIDTH)


def find_error(scope: Scope, text: str, limit: int) -> list[Failure]:
    """Of matches that are equally alike, those that lead to a fix or a cause come first, and then the newest."""
    if not text.strip():
        raise InputError("give the error's text")
    lines = _asked_lines(text)
    matches = sorted(_matches(scope, lines), key=lambda each: each.event.timestamp, reverse=True)
    matches.sort(key=lambda each: (not each.is_exact, -round(each.likeness, 1), each.event.role == "assistant"))
    distinct: dict[str, Failure] = {}
    for each in matches:
        distinct.setdefault(each.event.event_id if each.item else f"{each.event.place} {each.event.session_id}", each)
    found = list(distinct.values())[: limit + _FOLLOWED]
    for each in found:
        if not each.item:
            follow = after_command if each.event.event_type == "command" else after_turn
            each.aftermath = follow(scope, each.number, each.event, [as_error_line(each.excerpt), *lines])
    return sorted(found, key=lambda each: (not each.is_exact, -round(each.likeness, 1), -_worth(each)))[:limit]


def _asked_lines(text: str) -> list[ErrorLine]:
    """The lines that name the error, or else the last ones."""
    last = [as_error_line(line.strip()[:_WIDTH]) for line in text.strip().splitlines()[-3:]]
    named = sorted(error_lines(text), key=lambda line: line.is_of_code)
    return named[:_MOST_LINES] or [line for line in last if line.terms]


def _matches(scope: Scope, lines: list[ErrorLine]) -> Iterator[Failure]:
    if not lines:
        return
    likeness = Likeness(scope, lines)
    turns = scope.having("type", "turn") - scope.every_item - scope.having("tag", tags.SUMMARY, tags.SUBAGENT)
    noted = scope.knowledge & scope.of_kinds("bug", "warning")
    for among in (scope.own & scope.having("type", "command"), noted, scope.own & turns):
        for number, event in likeness.candidates(among).items():
            is_command = event.event_type == "command"
            if (is_command and not has_failed(event)) or scope.retraction(event):
                continue
            text = output_of(event) if is_command else event.text
            key = key_of(text)
            exact = [line for line in lines if line.key in key]
            if event.role == "assistant" and not exact:
                continue
            share, line = likeness.best_line(text)
            if exact and is_command:  # The source code that raises the error has the same words.
                line = next((each.text for each in error_lines(text) if exact[0].key in each.key), line)
            if exact or share >= (_ALIKE_IN_TALK if event.event_type == "turn" else _ALIKE):
                item = scope.items([number])[0] if among is noted else None
                score = 0.5 + 0.5 * len(exact) / len(lines) if exact else share
                yield Failure(event, number, score, excerpt(text if item else line, (), _WIDTH), bool(exact), item=item)


def _worth(failure: Failure) -> int:
    """What somebody chose to record ranks with a fix and its cause."""
    came = failure.aftermath
    return 3 if failure.item else 2 * came.is_fixed + bool(came.cause or came.answer)


def _cited_step(step: Event) -> Json:
    return cited(step) | {"text": step_text(step)} | ({"risky": True} if is_risky(step.command_text or "") else {})
