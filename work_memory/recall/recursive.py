"""Recursive recall: a deeper search, then more that the question and its hits suggest, merged into one ranking."""

import time
from collections import deque
from dataclasses import dataclass, field, replace

from work_memory.recall import columns
from work_memory.recall.feedback import common_ground
from work_memory.recall.leads import Lead, leads_from, parts_of, term_of
from work_memory.recall.query import parse_query
from work_memory.recall.ranking import Near
from work_memory.recall.search import Hit, search
from work_memory.recall.selection import Selection

MAX_STEPS = 12
DEEP = 150
"""So many hits of the question are read in full."""
FEEDBACK = 0.15
"""What the hit that is most like the best ones gains, as a share of the best score."""
LEAD_SHARE = 0.8
_PER_PART = 10
_PER_LEAD = 3
_SHOWN_TERMS = 6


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
    shared: list[str] = field(default_factory=list)
    """Words that its best hits have in common, which lifted other hits that have them."""


def explore(
    selection: Selection, question: str, limit: int, max_depth: int, branch_limit: int, near: Near | None = None
) -> tuple[Step, list[Hit]]:
    """The tree of steps, and the best `limit` hits of them all. No step looks outside the selection."""
    started, root = time.perf_counter(), Step(question, None, 0, 1.0)
    goes_on = bool(question.strip() and max_depth and branch_limit)
    root.hits = search(selection, question, limit=max(limit, DEEP * goes_on), near=near, depth=DEEP * goes_on).hits
    if not goes_on:
        return root, root.hits
    root.shared = _feed_back(selection, root)
    root.seconds = time.perf_counter() - started
    parts = [] if parse_query(question).phrases else parts_of(question)  # a phrase must match at every step
    steps, waiting, followed = [root], deque([root]), set()
    while waiting and (step := waiting.popleft()).depth < max_depth:
        leads = (parts if step is root else []) + leads_from(selection.snapshot, step.hits)
        fresh = [lead for lead in leads if lead.value.casefold() not in followed]
        for lead in fresh[: min(branch_limit, MAX_STEPS - len(steps))]:
            followed.add(lead.value.casefold())
            step.steps.append(_follow(selection, step, lead, question))
        steps += step.steps
        waiting += step.steps
    return root, _merge(steps)[:limit]


def _follow(selection: Selection, parent: Step, lead: Lead, question: str) -> Step:
    started = time.perf_counter()
    if lead.kind == "part":
        step = Step(lead.value, lead, parent.depth + 1, parent.weight * lead.strength)
        step.hits = search(selection, step.query, limit=_PER_PART).hits
    else:
        step = Step(f"{question} {lead.value}", lead, parent.depth + 1, parent.weight * LEAD_SHARE * lead.strength)
        holders = selection.snapshot.postings.column([term_of(lead.kind, lead.value)])
        for hit in parent.hits[:_PER_LEAD]:
            holders[hit.number] = 0
        if columns.count(holders):
            step.hits = search(selection.narrowed(holders), step.query, limit=_PER_LEAD).hits
    step.seconds = time.perf_counter() - started
    return step


def _feed_back(selection: Selection, step: Step) -> list[str]:
    """Lift the hits that resemble the best ones, and return the words that did most for that."""
    terms, likeness = common_ground(selection.snapshot, step.query, step.hits[:DEEP])
    if not any(likeness):
        return []
    gain = FEEDBACK * step.hits[0].score / max(likeness)
    for hit, like in zip(step.hits, likeness, strict=False):
        hit.score += gain * like
    step.hits.sort(key=lambda hit: -hit.score)
    return terms[:_SHOWN_TERMS]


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
