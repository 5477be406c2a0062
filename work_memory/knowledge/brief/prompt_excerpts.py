"""What the prompt hook quotes from past conversations. Nobody asked, so a turn must match the prompt closely."""

from itertools import islice

from work_memory.knowledge.brief.history import WEIGHT, is_quotable, retracted
from work_memory.knowledge.brief.markdown import BriefEntry
from work_memory.knowledge.coverage import Coverage, below
from work_memory.knowledge.scope import Scope
from work_memory.recall.ranking.ranker import Ranking
from work_memory.recall.search import hits_of

BAR = 0.7
_TURNS, _MOST = 24, 2


def prompt_excerpts(scope: Scope, ranking: Ranking, coverage: Coverage, doubt: float) -> list[BriefEntry]:
    """Of each conversation its first turn to clear the bar, or else its first, in the ranker's order."""
    hits = [hit for hit in hits_of(ranking, list(islice(ranking.by_relevance(), _TURNS))) if is_quotable(hit.event)]
    barred = retracted(scope, (hit.event for hit in hits))
    found: dict[str, BriefEntry] = {}
    for hit in hits:
        best = found.get(hit.event.session_id)
        if hit.event.event_id not in barred and (best is None or best.left_out):
            share = coverage.excerpt_share(hit) * (1 - doubt)
            if best is None or share >= BAR:
                score = WEIGHT * max(0.0, hit.score) / max(hits[0].score, 1e-9)
                why = f"shares {share:.0%} with the task"
                entry = BriefEntry(hit.event, score, left_out=below(share, BAR), why=why, query_terms=hit.query_terms)
                found[hit.event.session_id] = entry
    for each in [each for each in found.values() if not each.left_out][_MOST:]:
        each.left_out = "enough better ones were found"
    return [*found.values(), *barred.values()]
