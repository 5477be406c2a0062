"""The events whose passages are ranked: the best matches, and what opened and concluded their exchanges.

An answer often has none of the question's words, since the prompt before it had them.
"""

from dataclasses import dataclass
from itertools import islice

from work_memory import tags
from work_memory.model import Event
from work_memory.recall.exchanges import is_answer, split_exchanges
from work_memory.recall.mask import Mask
from work_memory.recall.ranking.context import Candidate
from work_memory.recall.ranking.conversations import Conversations
from work_memory.recall.ranking.ranker import Near, Ranking
from work_memory.text.terms import facet

MATCHES = 3
"""For each exchange that is asked for, so many of the best matches are looked at."""
_ENDING = 3
"""The closing answer is among an exchange's last events, since only a summary or a task list follows it."""
_MOST_REPLIES = 8


@dataclass(slots=True)
class GatheredEvent:
    event: Event
    number: int
    kind: str
    exchange: int
    exchange_score: float
    """The score of the exchange's best match, as a share of the best of all."""
    session_score: float


def gather(ranking: Ranking, near: Near | None, count: int) -> list[GatheredEvent]:
    """The sources in the best `count` exchanges by words, and in some by meaning. All are in the selection."""
    lists = [(list(islice(ranking.by_relevance(None, count * MATCHES), count * MATCHES)), count)]
    if near:
        # Meaning finds every mention of a subject alike, old or new, so it only adds to what the words find.
        more = count // 2 if lists[0][0] else count
        lists.append((list(islice(ranking.by_relevance(near, more * MATCHES), more * MATCHES)), more))
    if not (lists := [each for each in lists if each[0]]):
        return []
    snapshot, conversations = ranking.snapshot, ranking.conversations
    numbers = [each.number for matches, _ in lists for each in matches]
    if conversations is None or any(number not in conversations.place for number in numbers):
        conversations = Conversations(snapshot, numbers)
    sources: dict[int, GatheredEvent] = {}
    for matches, most in lists:
        sources |= {
            number: source
            for number, source in _in_exchanges(ranking, conversations, matches, most).items()
            if number not in sources
        }
    return [source for source in sources.values() if source.number in ranking.selection]


def _in_exchanges(
    ranking: Ranking, conversations: Conversations, matches: list[Candidate], count: int
) -> dict[int, GatheredEvent]:
    exchanges: dict[tuple[int, int], list[Candidate]] = {}
    for match in matches:
        exchanges.setdefault(conversations.exchange_of(match.number), []).append(match)
    telling = Mask.with_terms(ranking.snapshot, facet("role", "user"), facet("tag", tags.PLAN))
    wanted = {}
    for (start, end), found in islice(exchanges.items(), count):
        members = conversations.order[start:end]
        told = [number for number in members if number in telling]
        chosen = {*told[:1], *told[-_MOST_REPLIES:], *members[-_ENDING:]}
        wanted[start, end] = sorted(chosen | {each.number for each in found}, key=conversations.place.__getitem__)
    # The prompt after an exchange is where the user corrects it.
    events = ranking.events(number for (_, end), own in wanted.items() for number in (*own, conversations.order[end]))
    top, last = max(matches[0].score, 0.01), matches[-1].score
    sessions: dict[int, float] = {}
    sources: dict[int, GatheredEvent] = {}
    for (start, end), numbers in wanted.items():
        best, matched = exchanges[start, end][0], {each.number for each in exchanges[start, end]}
        session_score = sessions.setdefault(best.session, best.score / top)
        split = split_exchanges([events[number] for number in numbers])
        answers = [each.answer for each in split if each.answer]
        if not any(each.conclusion for each in split):  # It was cut off, so what it said last has to do.
            matched.update([number for number in numbers if is_answer(events[number])][-1:])
        for number in numbers:
            kind = kind_of(events[number], is_answer=any(events[number] is each for each in answers))
            if number in matched or kind in ("prompt", "reply", "answer", "plan"):
                sources[number] = GatheredEvent(events[number], number, kind, start, best.score / top, session_score)
        if (after := conversations.order[end]) and after not in sources and events[after].role == "user":
            sources[after] = GatheredEvent(events[after], after, "prompt", end, last / top, session_score)
    return sources


def kind_of(event: Event, *, is_answer: bool) -> str:
    if event.event_type != "turn":
        return event.event_type
    if tags.PLAN in event.tags:
        return "rejected plan" if tags.REJECTED in event.tags else "plan"
    if tags.SUMMARY in event.tags or tags.TASK_LIST in event.tags:
        return "summary"
    if event.role == "user":
        return "reply" if tags.REPLY in event.tags or tags.REJECTION in event.tags else "prompt"
    return "answer" if is_answer else "narration"
