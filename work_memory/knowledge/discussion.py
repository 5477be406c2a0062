"""`why` and `timeline` from conversations, for a subject on which nobody recorded an item."""

from dataclasses import dataclass

from work_memory.knowledge.brief.history import history, quoted_history
from work_memory.knowledge.brief.markdown import cited
from work_memory.knowledge.coverage import Coverage, telling_words
from work_memory.knowledge.scope import Scope
from work_memory.model import Json
from work_memory.recall.mask import Mask
from work_memory.recall.passages import moment_of
from work_memory.recall.passages.quotes import EventQuote
from work_memory.recall.ranking.ranker import Near
from work_memory.recall.search import name_projects, rank
from work_memory.recall.selection import during

_WHY_TOKENS, _TIMELINE_TOKENS = 600, 4_000
_FOREVER = 2**62
_ON_TOPIC = 0.6
"""The share of the topic that an entry of a timeline must have, against the entry that has most."""


@dataclass(slots=True)
class Discussion:
    """What was said on a subject."""

    subject: str
    quotes: list[EventQuote]

    def rows(self) -> list[Json]:
        return [
            cited(each.event) | {"kind": "excerpt", "label": each.label, "text": each.text()} for each in self.quotes
        ]

    def to_json(self) -> Json:
        return {"question": self.subject, "conversations": self.rows()}


def reasons_given(scope: Scope, question: str, near: Near | None) -> Discussion:
    """The best first, and of two statements on one point the later."""
    return Discussion(question, _quotes(scope, f"why {question}", near, _WHY_TOKENS))


def course_of(scope: Scope, topic: str, near: Near | None, limit: int, since: int | None) -> Discussion:
    """The best statement of each exchange on the topic, oldest first."""
    period = [] if since is None else [during(scope.snapshot, since, _FOREVER)]
    quotes = [each for each in _quotes(scope, topic, near, _TIMELINE_TOKENS, *period) if each.is_statement]
    most = max((each.passages[0].share for each in quotes), default=0.0)
    best: dict[int, EventQuote] = {}
    for quote in quotes:
        if quote.passages[0].share >= _ON_TOPIC * most:
            best.setdefault(quote.passages[0].exchange, EventQuote(quote.passages[:1]))
    shown = sorted(list(best.values())[:limit], key=lambda each: moment_of(each.event))
    return Discussion(topic, shown)


def _quotes(scope: Scope, question: str, near: Near | None, tokens: int, *masks: Mask) -> list[EventQuote]:
    if not (words := telling_words(question)):
        return []
    ranking = rank(scope.selection(history(scope), *masks), question, phrases=False)
    coverage = Coverage(ranking, [words], question)
    found = quoted_history(scope, ranking, coverage, near, coverage.unknown(scope.own, scope.knowledge)[1], tokens)
    quotes = [each.quote for each in found if each.quote and not each.left_out]
    name_projects(scope.snapshot, (each.event for each in quotes))
    return quotes
