"""Recursive recall: a search, then more that the question and its hits suggest, merged into one ranking."""

import time
from collections import deque
from dataclasses import dataclass, field, replace

from work_memory.errors import InputError
from work_memory.recall.leads import Lead, leads_from, parts_of, term_of
from work_memory.recall.mask import Mask
from work_memory.recall.passages.rank import best_passages
from work_memory.recall.query import parse_query
from work_memory.recall.ranking.context import Candidate
from work_memory.recall.ranking.ranker import Near
from work_memory.recall.search import Hit, hits_of, rank, search
from work_memory.recall.selection import Selection

MAX_STEPS = 12
LEAD_SHARE = 0.8
_PER_PART = 10
_PER_LEAD = 3
_SAMPLE = 20
_CONCLUSIONS, _CONCLUSION_SHARE = 6, 0.99


@dataclass(slots=True)
class Step:
    query: str
    lead: Lead | None
    """None for the first step."""
    depth: int
    weight: float
    """What its best hit is worth beside the question's best."""
    hits: list[Hit] = field(default_factory=list)
    steps: list["Step"] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def reason(self) -> str:
        return self.lead.reason if self.lead else "the question as it was asked"


def explore(
    selection: Selection, question: str, limit: int, max_depth: int, branch_limit: int, near: Near | None = None
) -> tuple[Step, list[Hit]]:
    """The tree of steps, and the best `limit` hits of them all. No step looks outside the selection."""
    if limit < 0:
        raise InputError("the limit cannot be negative")
    started, root = time.perf_counter(), Step(question, None, 0, 1.0)
    root.hits = search(selection, question, limit=max(limit, _SAMPLE), near=near).hits
    if not (question.strip() and max_depth and branch_limit):
        return root, root.hits[:limit]
    root.seconds = time.perf_counter() - started
    has_phrase = bool(parse_query(question).phrases)  # A phrase must match at every step.
    parts = [] if has_phrase else parts_of(question)
    ready = [] if has_phrase or parts else _conclusions(selection, root, limit, near)
    steps, waiting, followed = [root], deque([root]), set()
    while waiting and (step := waiting.popleft()).depth < max_depth:
        leads = (parts if step is root else []) + leads_from(selection.snapshot, step.hits)
        fresh = [lead for lead in leads if lead.value.casefold() not in followed]
        step.steps += ready if step is root else []
        for lead in fresh[: min(branch_limit, MAX_STEPS - len(steps)) - len(step.steps)]:
            followed.add(lead.value.casefold())
            step.steps.append(_follow(selection, step, lead, question))
        steps += step.steps
        waiting += step.steps
    return root, _merge(steps)[:limit]


def _conclusions(selection: Selection, root: Step, limit: int, near: Near | None) -> list[Step]:
    """A step to the events with the best passages, if the search missed any: an answer may lack the query's words."""
    started, ranking = time.perf_counter(), rank(selection, root.query)
    best: dict[int, Candidate] = {}
    for passage in best_passages(ranking, near):
        best.setdefault(
            passage.number, Candidate(passage.number, score=passage.score, held=ranking.held(passage.number))
        )
    found = list(best.values())[:_CONCLUSIONS]
    if {each.number for each in found} <= {hit.number for hit in root.hits[:limit]}:
        return []
    lead = Lead("exchange", "conclusions", "what was said and concluded in the exchanges of the best hits")
    hits = hits_of(ranking, found)
    return [Step(root.query, lead, 1, _CONCLUSION_SHARE, hits, seconds=time.perf_counter() - started)]


def _follow(selection: Selection, parent: Step, lead: Lead, question: str) -> Step:
    started = time.perf_counter()
    if lead.kind == "part":
        step = Step(lead.value, lead, parent.depth + 1, parent.weight * lead.strength)
        step.hits = search(selection, step.query, limit=_PER_PART).hits
    else:
        step = Step(f"{question} {lead.value}", lead, parent.depth + 1, parent.weight * LEAD_SHARE * lead.strength)
        snapshot, leading = selection.snapshot, (hit.number for hit in parent.hits[:_PER_LEAD])
        if holders := Mask.with_terms(snapshot, term_of(lead.kind, lead.value)) - Mask.of(snapshot, leading):
            step.hits = search(selection.narrowed(holders), step.query, limit=_PER_LEAD).hits
    step.seconds = time.perf_counter() - started
    return step


def _merge(steps: list[Step]) -> list[Hit]:
    """Each event at the best that any step makes of it."""
    best: dict[int, Hit] = {}
    for step in steps:
        top = max([0.01, *(hit.score for hit in step.hits)])
        for place, hit in enumerate(step.hits):
            score = step.weight * hit.score / top - place * 1e-9  # among equals, each step's first comes first
            if hit.number not in best or score > best[hit.number].score:
                best[hit.number] = replace(best.get(hit.number, hit), score=score)
    return sorted(best.values(), key=lambda hit: -hit.score)
