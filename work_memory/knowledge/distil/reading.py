"""What an agent is given of a session: what the user said, what was found on the way, and how each exchange ended."""

import re
from collections.abc import Iterable, Iterator, Set
from itertools import chain, pairwise
from typing import NamedTuple

from work_memory import tags
from work_memory.knowledge.brief.markdown import quoted
from work_memory.knowledge.distil.instructions import OPENING_LINE
from work_memory.knowledge.scope import Scope
from work_memory.model import Event
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.exchanges import is_answer
from work_memory.recall.selection import Selection
from work_memory.sessions import prompts, quoting
from work_memory.sessions.digest import CITED
from work_memory.sessions.outline import ExchangeFacts, outlines
from work_memory.sessions.quoting.open_ends import is_narration
from work_memory.sessions.quoting.outcomes import outcome_of
from work_memory.store.index import order
from work_memory.text.terms import count_terms

_PROMPT, _PLAN, _ANSWER = 700, 900, 1_200
"""Characters that are shown of how each begins."""
_FINDINGS, _FINDINGS_ON_THE_WAY = 600, 900
"""Characters for the findings in the rest of one turn, and for those between a prompt and its answer."""
_FINDING = re.compile(
    r"\b(?:because|caus(?:e[ds]?|ing)|due to|turns? out|that['’]s why|the reason|instead of|rather than|decided|chose"
    r"|(?:problem|issue|bug|fix|culprit) (?:is|was)|workaround|trade-?off|defaults? (?:to|is)|by default|requires"
    r"|(?:does|do|can)(?: ?not|n?['’]t) (?:support|work|allow|accept|resolve)|only works|limit(?:ed)? (?:is|of|to))\b"
    r"|\b(?:error|fatal|panic|decision): \S|因为|原因|ため",
    re.IGNORECASE,
)
"""A sentence that gives a cause, a choice, a limit or an error's words."""
_SHORT_CODE = re.compile(r":\s*```\w*\n([^`]{1,160})\n *```")
"""A short block that the text announces is an exact command, value or message."""
_SHORT_FINDING, _LONGEST_FINDING = 60, 400
_NEW_SHARE = 0.3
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
            between = numbers[min(map(places.__getitem__, wanted)) : max(map(places.__getitem__, wanted))]
            on_the_way = {number for number in between if number in places and number in turns} - wanted
            wanted |= on_the_way
            events = snapshot.events([facts.prompt, *sorted(wanted, key=places.__getitem__)])
            prompt = events.get(facts.prompt)
            if prompt and _asks_to_distil(prompt):
                continue
            fresh = {number: each for number, each in events.items() if number in wanted and not scope.retraction(each)}
            ends = [event for number, event in fresh.items() if number not in on_the_way]
            if lines := _lines(scope, facts, before, prompt, ends):
                lines += _found_on_the_way([event for number, event in fresh.items() if number in on_the_way], lines)
                yield sorted(lines, key=lambda said: list(fresh.values()).index(said.event))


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
            is_empty = is_retold or is_report or len(event.text) < _SHORTEST_ANSWER or is_narration(event.text)
            speaker, text = "agent", "" if is_empty else outcome_of(event.text, _ANSWER)
        if text:
            whole = event.text if event.role == "assistant" else _typed(scope, event)
            more = _findings(whole, text, _FINDINGS)
            lines.append(_said(event, speaker, text.removesuffix(" …") if more else text, *more))
            has_news = has_news or event is not prompt or not is_routine or bool(prompts.rules_in(asked))
    return lines if has_news else []


def _found_on_the_way(events: list[Event], lines: Iterable[Said]) -> Iterator[Said]:
    """A cause is often told when it is found, and the answer then only says that it works. The last come first."""
    shown, room = "".join(each.line for each in lines), _FINDINGS_ON_THE_WAY
    for event in reversed(events):
        if is_answer(event) and tags.SUBAGENT not in event.tags and (found := _findings(event.text, shown, room)):
            said = _said(event, "agent, at work", *found)
            shown, room = shown + said.line, room - len(said.line)
            yield said


def _findings(text: str, shown: str, room: int) -> list[str]:
    """Those that say more than what is shown already."""
    known, found = set(count_terms(shown)), []
    for words in chain(_sentences_with_findings(text), (f"`{code.strip()}`" for code in _SHORT_CODE.findall(text))):
        terms = count_terms(words).keys()
        if len(words) <= min(room, _LONGEST_FINDING) and len(terms - known) > _NEW_SHARE * len(terms):
            found.append(words)
            known.update(terms)
            room -= len(words)
    return found


def _sentences_with_findings(text: str) -> Iterator[str]:
    """A short one is mostly explained by the next."""
    for sentence, following in pairwise([*quoting.sentences_of(text), ""]):
        if _FINDING.search(sentence) and not sentence.endswith("?"):
            words = f"{sentence} {following}".strip() if len(sentence) < _SHORT_FINDING else sentence
            if not is_narration(words):
                yield words


def _said(event: Event, speaker: str, *parts: str) -> Said:
    return Said(event, f"> [{event.event_id[:CITED]} {speaker}] {quoted(' … '.join(parts))}\n")


def _typed(scope: Scope, event: Event) -> str:
    return event.text if tags.PLAN in event.tags else without_boilerplate(scope.snapshot, event.text)
