"""A search for a reader who wants the answer: the quotes that a brief would choose, and then the other hits."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice

from work_memory.recall import excerpts
from work_memory.recall.passages.gather import MATCHES
from work_memory.recall.passages.quotes import EventQuote, choose_quotes
from work_memory.recall.passages.rank import best_passages
from work_memory.recall.ranking.ranker import Near
from work_memory.recall.search import Hit, Results, corrections, hits_of, name_projects, rank
from work_memory.recall.selection import Selection

_EXCHANGES = 12
_CHARACTERS = 6_000
"""About one page of results. It is fixed, so that every page is cut from the same list."""


@dataclass(slots=True)
class QuotedHit(Hit):
    quote: EventQuote = field(kw_only=True)

    def excerpt(self, width: int = 240) -> str:
        both, best = f"…{self.quote.text()}…", f"…{self.quote.text(1)}…"
        return both if len(both) <= width else excerpts.excerpt(best, self.query_terms, width)


def quoted_search(selection: Selection, text: str, *, limit: int, offset: int, near: Near | None) -> Results:
    ranking = rank(selection, text)
    terms, passages = ranking.query_terms, best_passages(ranking, near, _EXCHANGES)
    held: defaultdict[int, int] = defaultdict(int)
    for passage in passages:
        held[passage.exchange] |= passage.held
    quoted: list[Hit] = []
    for quote in choose_quotes(passages, ranking, _CHARACTERS):
        best = quote.passages[0]
        coverage = terms.share_of(held[best.exchange])
        quoted.append(
            QuotedHit(best.event, best.score, coverage, number=best.number, query_terms=terms.found, quote=quote)
        )
    name_projects(ranking.snapshot, (each.event for each in quoted))
    numbers = {each.number for each in quoted}
    # At the depth that the passages were gathered from, a ranking by words has already weighed its matches.
    others = (each for each in ranking.by_relevance(near, _EXCHANGES * MATCHES) if each.number not in numbers)
    end = offset + limit + 1
    rest = list(islice(others, max(0, offset - len(quoted)), max(0, end - len(quoted))))
    page = [*quoted[offset:end], *hits_of(ranking, rest)]
    return Results(page[:limit], len(page) > limit, corrections(ranking))
