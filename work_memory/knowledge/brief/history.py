"""What past conversations say on a question, or nothing if they do not cover it."""

from collections import defaultdict
from collections.abc import Iterable

from work_memory.knowledge.brief.markdown import BriefEntry
from work_memory.knowledge.coverage import Coverage, below, with_meaning
from work_memory.knowledge.scope import Scope
from work_memory.model import Event
from work_memory.recall.mask import Mask
from work_memory.recall.ranking.ranker import Near, Ranking
from work_memory.store.index import order

BAR = 0.42
"""The share of the question that history must cover: the mean of its best passage's and its best exchange's."""
EXCHANGE_BAR = 0.15
"""Once that has shown that the project knows the subject, the share that each quoted exchange must have."""
WEIGHT = 0.5
"""The best quote's score beside items. It tells what was said, while an item tells what holds."""
_CHARACTERS_IN_TOKEN = 4
_TOKENS_FOR_EXCHANGE, _MOST_EXCHANGES = 150, 40


def history(scope: Scope, skip_session: str | None = None) -> Mask:
    """The project's events other than its knowledge, without those of the caller's own session."""
    found = scope.own - scope.every_item
    if skip_session:
        found -= Mask.of(scope.snapshot, order.in_sessions(scope.snapshot, skip_session))
    return found


def quoted_history(
    scope: Scope, ranking: Ranking, coverage: Coverage, near: Near | None, doubt: float, tokens: int
) -> list[BriefEntry]:
    """Quotes for so many tokens, in the order in which to read them. Those below the bar have `left_out`."""
    # A hook needs `history` alone, and does not wait for this code to load.
    from work_memory.recall.passages.changes import with_later_change
    from work_memory.recall.passages.quotes import choose_quotes
    from work_memory.recall.passages.rank import EXCHANGES, best_passages

    count = min(_MOST_EXCHANGES, max(EXCHANGES, tokens // _TOKENS_FOR_EXCHANGE))
    passages = best_passages(ranking, near, count)
    events = {each.number: each.event for each in passages if is_quotable(each.event)}
    barred = _retracted(scope, events.values())
    withdrawn = {each.exchange for each in passages if each.event.event_id in barred}
    passages = [each for each in passages if each.number in events and each.event.event_id not in barred]
    held: defaultdict[int, int] = defaultdict(int)
    nearest: defaultdict[int, float] = defaultdict(float)
    cosines = near.similarities(events) if near else {}
    for each in passages:
        held[each.exchange] |= each.held
        nearest[each.exchange] = max(nearest[each.exchange], cosines.get(each.number, 0.0))
    shares = {exchange: coverage.share_of(terms) for exchange, terms in held.items()}
    in_passage = max(map(coverage.share_of, {each.held for each in passages}), default=0.0)
    covered = (in_passage + max(shares.values(), default=0.0)) / 2
    left_out = below(with_meaning(covered, max(nearest.values(), default=0.0)) * (1 - doubt), BAR)
    shares = {exchange: with_meaning(share, nearest[exchange]) for exchange, share in shares.items()}
    on_topic = passages if left_out else [each for each in passages if shares[each.exchange] >= EXCHANGE_BAR]
    # Once its answer is withdrawn, an old question tells nothing.
    on_topic = [each for each in on_topic if not (each.exchange in withdrawn and each.signals.get("echo"))]
    quotes = choose_quotes(on_topic, ranking, tokens * _CHARACTERS_IN_TOKEN)
    if not left_out:
        quotes = with_later_change(quotes, ranking, lambda event: not scope.retraction(event))
    found = [
        BriefEntry(
            quote.event,
            WEIGHT * (1 - place / len(quotes)),
            left_out=left_out,
            why=_why(shares.get(quote.passages[0].exchange)),
            query_terms=ranking.query_terms.found,
            quote=quote,
        )
        for place, quote in enumerate(quotes)
    ]
    return [*found, *barred.values()]


def _why(share: float | None) -> str:
    return "changes what another quote names" if share is None else f"its exchange shares {share:.0%} with the task"


def is_quotable(event: Event) -> bool:
    """A note from an outside file could say anything, and nobody said it in a conversation."""
    return event.event_type != "note" or event.channel != "import"


def _retracted(scope: Scope, events: Iterable[Event]) -> dict[str, BriefEntry]:
    """By their ids, those of the events that say what has been refuted or superseded since."""
    return {
        event.event_id: BriefEntry(event, 0.0, left_out=f"says what {item.id[:8]} said, which is {item.status}")
        for event in events
        if (item := scope.retraction(event))
    }
