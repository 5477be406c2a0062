"""Distilled items in a brief that also quotes conversations.

Such an item retells a passage in an agent's words. So it has no claim to come first: it is measured as a passage is,
with the words of its source, and it brings that source along, which has the exact words.
"""

from collections.abc import Iterator
from typing import NamedTuple

from work_memory.knowledge.brief.history import BAR, WEIGHT, is_quotable
from work_memory.knowledge.brief.markdown import RELATED_SECTION, BriefEntry
from work_memory.knowledge.coverage import Coverage, below
from work_memory.knowledge.item import Item
from work_memory.knowledge.scope import Scope
from work_memory.recall.passages import Passage
from work_memory.recall.passages.gather import GatheredEvent, kind_of
from work_memory.recall.passages.quotes import EventQuote
from work_memory.recall.passages.rank import passages_of
from work_memory.recall.ranking.ranker import Ranking

_LEADING, _RELATED = 2, 3
"""At most so many items stand before the conversations, and so many after them."""
_TO_LEAD, _TO_FOLLOW = 0.8, 0.6
"""For that, an item must cover so much of what the best quote or item covers."""


class _Source(NamedTuple):
    quotation: str
    passage: Passage


def with_distilled_placed(
    scope: Scope, ranking: Ranking, coverage: Coverage, doubt: float, found: list[BriefEntry]
) -> list[BriefEntry]:
    """`found` has the matching items and the quotes. Returned with the sources of the items that lead."""
    quotes = {each.event.event_id: each.quote for each in found if each.quote and not each.left_out}
    matches = [
        (coverage.share_of(ranking.held(each.item.number) | source.passage.held), each, source)
        for each in found
        if each.item
        for source in _source_of(scope, ranking, each.item)
    ]
    matches.sort(key=lambda match: (-match[0], -match[1].score))
    shares = [coverage.share_of(each.passages[0].held) for each in quotes.values()]
    best = max([0.0, *shares, *(share for share, _, _ in matches)])
    leading, related = 0, 0
    for share, entry, (quotation, passage) in matches:
        quote = quotes.get(passage.event.event_id)
        weakness = below(share * (1 - doubt), BAR) or below(share, _TO_FOLLOW * best)
        # A rule or a warning bears on many tasks that it shares few words with, so it keeps the bar of any item.
        if not weakness or entry.section not in ("convention", "warning"):
            entry.left_out, entry.why = weakness, f"with its source, it shares {share:.0%} with the task"
        if not (weakness or share < _TO_LEAD * best or leading == _LEADING or (quote and quote.is_earlier)):
            leading += 1
            quote = quote or EventQuote([])
            if passage.position not in {each.position for each in quote.passages}:
                quote.passages = [*quote.passages[:1], passage]
            # Just after the best quote, which may be a later word on the same point.
            why = f"the source of {entry.event.event_id[:8]}"
            found.append(BriefEntry(passage.event, WEIGHT - leading / 1000, why=why, quote=quote))
        elif not entry.left_out:
            related += 1
            entry.section, entry.quotation = RELATED_SECTION, "" if quote else quotation
            entry.left_out = "enough better ones were found" if related > _RELATED else ""
    return found


def _source_of(scope: Scope, ranking: Ranking, item: Item) -> Iterator[_Source]:
    """None if it was not distilled, if the user has made it their own, or if its source may not be quoted."""
    cited = next((each for each in item.evidence if "span" in each), None)
    number = cited and not (item.is_protected or item.barred) and scope.snapshot.number_of(cited["ref"])
    if not (cited and number and number in ranking.selection):
        return
    event = ranking.events([number])[number]
    quotation = event.text[slice(*cited["span"])]
    words = set(quotation.split())
    gathered = GatheredEvent(event, number, kind_of(event, is_answer=True), -number, 0.0, 0.0)
    may_quote = words and is_quotable(event) and not scope.retraction(event)
    if may_quote and (passages := list(passages_of(ranking, gathered, {}))):
        passage = max(passages, key=lambda each: (quotation in each.text, len(words.intersection(each.text.split()))))
        yield _Source(quotation, passage)
