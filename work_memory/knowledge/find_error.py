"""Earlier failures like a given one, and what was done before the same command next passed."""

import re
from dataclasses import dataclass, field, replace

from work_memory.capture.outcome.judge import outcome_of
from work_memory.errors import InputError
from work_memory.knowledge.brief import Brief, BriefRequest
from work_memory.knowledge.brief.markdown import BriefEntry, Page, cited
from work_memory.knowledge.coverage import covering
from work_memory.knowledge.item import Item, items_of
from work_memory.knowledge.scope import Scope
from work_memory.model import FAILED, PASSED, Event, Json
from work_memory.recall.mask import Mask
from work_memory.recall.search import Hit, rank
from work_memory.recall.sessions import surroundings
from work_memory.sources.parsing.cleaning import TELLING
from work_memory.store.index import order
from work_memory.text.terms import count_terms
from work_memory.times import from_timestamp

ALIKE, ALIKE_UNASKED = 0.5, 0.8
"""The share of an error's words, by rarity, that an earlier one must have."""
MAX_STEPS = 6
_CANDIDATES = 200
_LATER_RUNS = 200
_LINES, _LINE_WIDTH = 3, 300
# What differs from one run to the next: folders, addresses, times and line numbers.
_VOLATILE = re.compile(
    r"(?<![\w.@-])(?:[A-Za-z]:)?(?:[/\\][\w.@-]+)+[/\\]|\b0x[0-9a-f]+|\b\d[\d.:-]*m?s?\b", re.IGNORECASE
)
_PLUMBING = re.compile(r"^cd \S+ && | 2>&1| \| (?:head|tail)\b.*$")


@dataclass(slots=True)
class Failure:
    event: Event
    """A failed command, a recorded bug or warning, or a turn that reports the error."""
    likeness: float
    excerpt: str
    steps: list[Event] = field(default_factory=list)
    """What came between it and `passed`, or the answer to a turn."""
    passed: Event | None = None
    item: Item | None = None

    def to_json(self) -> Json:
        known = {
            "command": self.event.command_text,
            "kind": self.item and self.item.kind,
            "rationale": self.item and self.item.rationale,
        }
        found = cited(self.event) | {name: value for name, value in known.items() if value}
        steps = [cited(step) | ({"files": step.files[:10]} if step.files else {}) for step in self.steps]
        fix = {"steps": steps, "passed": self.passed and cited(self.passed)}
        return found | {"text": self.excerpt, "score": round(self.likeness, 3)} | fix


def find_error(scope: Scope, text: str, limit: int) -> list[Failure]:
    """Failed commands come first, and of those that are equally alike, the ones with a fix."""
    if not text.strip():
        raise InputError("give the error's text")
    found = _failed_commands(scope, text, ALIKE, limit)
    noted = _alike(scope, text, scope.knowledge & scope.of_kinds("bug", "warning"), ALIKE)[:limit]
    items = items_of(scope.snapshot, {hit.number: hit.event for hit, _ in noted})
    found += [
        Failure(hit.event, share, hit.excerpt(), item=item) for (hit, share), item in zip(noted, items, strict=True)
    ]
    if len(found) < limit:
        turns = scope.having("type", "turn") - scope.every_item
        told = {
            hit.event.session_id: (hit, share)
            for hit, share in reversed(_alike(scope, text, turns, ALIKE_UNASKED)[:20])
        }
        for hit, share in sorted(told.values(), key=lambda pair: -pair[0].score):
            if all(hit.event.session_id != each.event.session_id for each in found) and not scope.retraction(hit.event):
                answer = surroundings(scope.snapshot, hit.event.event_id, 0, 1).after
                steps = [each for each in answer if not scope.retraction(each)]
                found.append(Failure(hit.event, share, hit.excerpt(), steps))
    return found[:limit]


def earlier_fix(scope: Scope, request: BriefRequest) -> Brief:
    """`request.task` is the failed command's output."""
    for failure in _failed_commands(scope, request.task, ALIKE_UNASKED, 5):
        event = failure.event
        is_new = event.event_id not in request.skip_ids and event.session_id != request.skip_session
        steps = [step for step in failure.steps if not step.knowledge or step.channel != "import"]
        if is_new and failure.passed and steps:
            page = Page(scope.snapshot, request.tokens)
            told = [
                replace(event, text=f"{_command(event)[:80]} failed: {_gist(_output(event))}"),
                *map(_with_files, steps[-3:]),
            ]
            told.append(replace(failure.passed, text=f"{_command(event)[:80]} passed"))
            width = max(80, request.tokens * 2 // len(told))
            if all(page.add(BriefEntry(each, failure.likeness, section="failure"), width) for each in told[:2]):
                for each in told[2:]:
                    page.add(BriefEntry(each, failure.likeness, section="failure"), width)
                return Brief(page.markdown(), "", page.tokens, page.shown)
    return Brief(reason="no failure like it was fixed in this repository")


def _failed_commands(scope: Scope, text: str, bar: float, limit: int) -> list[Failure]:
    runs: dict[tuple[str, str, str], Failure] = {}
    for hit, share in _alike(scope, text, scope.having("type", "command"), bar):
        event = hit.event
        if _has_failed(event):
            runs.setdefault((event.place, event.session_id, _command(event)), Failure(event, share, hit.excerpt()))
    failures = sorted(runs.values(), key=lambda each: -each.likeness)[: 2 * limit]
    for failure in failures:
        failure.passed = _next_pass(scope, failure.event)
        failure.steps = _between(scope, failure.event, failure.passed) if failure.passed else []
    return sorted(failures, key=lambda each: (-round(each.likeness, 1), not each.steps))[:limit]


def _alike(scope: Scope, text: str, mask: Mask, bar: float) -> list[tuple[Hit, float]]:
    gist = _VOLATILE.sub(" ", _gist(text))
    ranking = rank(scope.selection(scope.own, mask), gist if count_terms(gist) else _gist(text), phrases=False)
    return covering(ranking, list(ranking.query.words), bar, _CANDIDATES) if ranking.query.words else []


def _gist(output: str) -> str:
    """The lines that name the error, or else the last ones."""
    lines = list(dict.fromkeys(line.strip()[:_LINE_WIDTH] for line in output[-100_000:].splitlines() if line.strip()))
    telling = [line for line in lines if TELLING.search(line)]
    return "\n".join(telling[:_LINES] if telling else lines[-_LINES:])


def _output(event: Event) -> str:
    return event.text.removeprefix(event.command_text or "").strip()


def _has_failed(event: Event) -> bool:
    """A command that was stored without an outcome has output only if it failed."""
    if event.event_type != "command":
        return False
    return outcome_of(event) == FAILED or (not event.outcome and event.exit_code != 0 and bool(_output(event)))


def _command(event: Event) -> str:
    return _PLUMBING.sub("", " ".join((event.command_text or "").split()))


def _next_pass(scope: Scope, failed: Event) -> Event | None:
    snapshot, command = scope.snapshot, _command(failed)
    project = snapshot.projects.of(failed.place)
    runs = scope.having("repo", *(project.places if project else ())) & scope.having("type", "command")
    for term in sorted(count_terms(command), key=len)[-4:]:
        runs &= Mask.with_terms(snapshot, term)
    later = snapshot.events(order.following(snapshot, runs.numbers(), _moment(failed), _LATER_RUNS)).values()
    return next((each for each in later if _command(each) == command and outcome_of(each) == PASSED), None)


def _between(scope: Scope, failed: Event, passed: Event) -> list[Event]:
    """What was last said and run before the pass: in its session if they share one, else in the project."""
    project = scope.snapshot.projects.of(passed.place)
    places = project.places if project else ()
    numbers = order.last_between(scope.snapshot, places, _moment(failed), _moment(passed), _LATER_RUNS)
    events = scope.snapshot.events(numbers).values()
    steps = [
        each for each in events if not _has_failed(each) and (each.event_type != "note" or each.channel != "import")
    ]
    steps = [each for each in steps if not scope.retraction(each)]
    own = [each for each in steps if each.session_id == passed.session_id]
    return (own or steps)[:MAX_STEPS][::-1]


def _moment(event: Event) -> tuple[int, int]:
    return from_timestamp(event.timestamp), event.position


def _with_files(step: Event) -> Event:
    unnamed = [file for file in step.files[:5] if file not in step.text]
    return replace(step, text=f"(files: {', '.join(unnamed)}) {step.text}") if unnamed else step
