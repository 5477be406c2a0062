"""What an agent is given of a session: what the user said, and how each exchange was concluded."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from work_memory import tags
from work_memory.knowledge.brief.markdown import quoted
from work_memory.knowledge.distil.instructions import OPENING_LINE
from work_memory.knowledge.scope import Scope
from work_memory.model import Event
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.selection import Selection
from work_memory.sessions import prompts, quoting
from work_memory.sessions.digest import CITED
from work_memory.sessions.outline import ExchangeFacts, outlines
from work_memory.store.index import order

_PROMPT, _PLAN, _ANSWER = 700, 1_400, 1_500
"""Characters that are shown of each."""
_SHORTEST_ANSWER = 120
_LONGEST_CHORE_REPORT = 600


class Said(NamedTuple):
    event: Event
    line: str


def undistilled(scope: Scope, turns: Selection, session: int, marked: Set[int]) -> Iterator[list[Said]]:
    """Each exchange's lines, for what came after the last of the `marked` events. Routine exchanges are left out."""
    snapshot = scope.snapshot
    outline = outlines(turns, [session]).get(session)
    if outline is None or outline.is_automatic:
        return
    numbers = order.events_of(snapshot, [session])[session]
    start = max((at + 1 for at, number in enumerate(numbers) if number in marked), default=0)
    places = {number: at for at, number in enumerate(numbers) if at >= start and number in scope.own}
    for before, facts in zip([None, *outline.exchanges], outline.exchanges, strict=False):
        wanted = {facts.prompt, *facts.replies, facts.plan, _conclusion(facts)} & places.keys()
        if wanted:
            events = snapshot.events([facts.prompt, *sorted(wanted, key=places.__getitem__)])
            prompt = events.get(facts.prompt)
            fresh = [event for number, event in events.items() if number in wanted and not scope.retraction(event)]
            if not (prompt and _asks_to_distil(prompt)) and (lines := _lines(scope, facts, before, prompt, fresh)):
                yield lines


def _conclusion(facts: ExchangeFacts) -> int:
    return facts.report or facts.answer or (facts.last_said if facts.files else 0)


def _asks_to_distil(prompt: Event) -> bool:
    """Otherwise every run would leave an exchange for the next one to read."""
    return OPENING_LINE in prompt.text or (len(prompt.text) < 80 and "distil" in prompt.text.lower())


def _lines(
    scope: Scope, facts: ExchangeFacts, before: ExchangeFacts | None, prompt: Event | None, events: list[Event]
) -> list[Said]:
    asked = _typed(scope, prompt) if prompt else ""
    is_routine = bool(prompt) and (prompts.is_chore(asked) or not prompts.subject_words(asked))
    # The answer to "open a pull request" tells again what the answer before it told.
    is_retold = is_routine and bool(facts.pull_requests and before and before.answer)
    lines, has_news = [], False
    for event in events:
        if tags.PLAN in event.tags:
            speaker, text = "plan", quoting.plan_of(event.text, _PLAN)
        elif tags.REPLY in event.tags:
            parts = (quoting.request_of(part, _PROMPT) for part in event.text.rpartition("\n\n")[::2] if part)
            speaker, text = "user", " → ".join(parts)
        elif event.role != "assistant":
            speaker, text = "user", quoting.request_of(_typed(scope, event), _PROMPT)
        else:
            is_report = is_routine and not facts.files and len(event.text) < _LONGEST_CHORE_REPORT
            is_empty = is_retold or is_report or len(event.text) < _SHORTEST_ANSWER or quoting.is_narration(event.text)
            speaker, text = "agent", "" if is_empty else quoting.outcome_of(event.text, _ANSWER)
        if text:
            lines.append(Said(event, f"> [{event.event_id[:CITED]} {speaker}] {quoted(text)}\n"))
            has_news = has_news or event is not prompt or not is_routine or bool(prompts.rules_in(asked))
    return lines if has_news else []


def _typed(scope: Scope, event: Event) -> str:
    return event.text if tags.PLAN in event.tags else without_boilerplate(scope.snapshot, event.text)
