"""Recursive recall: more searches, suggested by the question and by its hits, merged into one ranking."""

import time
from collections import deque
from dataclasses import dataclass, field, replace

from work_memory.recall import columns
from work_memory.recall.leads import Lead, leads_from, parts_of, term_of
from work_memory.recall.search import Hit, search
from work_memory.recall.selection import Selection

MAX_STEPS = 12
LEAD_SHARE = 0.8
_DEPTH = 40
"""Hits taken from each search."""
_PER_LEAD = 3


@dataclass(slots=True)
class Step:
    query: str
    lead: Lead | None
    """None for the first step."""
    depth: int
    weight: float
    hits: list[Hit] = field(default_factory=list)
    steps: list["Step"] = field(default_factory=list)
    seconds: float = 0.0


def explore(
    selection: Selection, question: str, limit: int, max_depth: int, branch_limit: int
) -> tuple[Step, list[Hit]]:
    """The tree of steps, and the best `limit` hits of them all. No step looks outside the selection."""
    root = _take(selection, Step(question, None, 0, 1.0), max(limit, _DEPTH))
    steps, waiting, followed = [root], deque([root]), set()
    while waiting and question.strip() and (step := waiting.popleft()).depth < max_depth:
        leads = (parts_of(question) if step is root else []) + leads_from(selection.snapshot, step.hits)
        fresh = [lead for lead in leads if lead.value.casefold() not in followed]
        for lead in fresh[: min(branch_limit, MAX_STEPS - len(steps))]:
            followed.add(lead.value.casefold())
            step.steps.append(_follow(selection, step, lead, question))
        steps += step.steps
        waiting += step.steps
    return root, _merge(steps)[:limit] if question.strip() else root.hits[:limit]


def _follow(selection: Selection, parent: Step, lead: Lead, question: str) -> Step:
    if lead.kind == "part":
        return _take(selection, Step(lead.value, lead, parent.depth + 1, parent.weight), _DEPTH)
    snapshot = selection.snapshot
    holders = snapshot.postings.column([term_of(lead.kind, lead.value)])
    for hit in parent.hits[:_PER_LEAD]:
        holders[hit.number] = 0
    step = Step(f"{question} {lead.value}", lead, parent.depth + 1, parent.weight * LEAD_SHARE * lead.strength)
    return _take(selection.narrowed(holders), step, _PER_LEAD) if columns.count(holders) else step


def _take(selection: Selection, step: Step, limit: int) -> Step:
    started = time.perf_counter()
    step.hits = search(selection, step.query, limit=limit, phrases=step.lead is None).hits
    step.seconds = time.perf_counter() - started
    return step


def _merge(steps: list[Step]) -> list[Hit]:
    best: dict[int, Hit] = {}
    for step in steps:
        top = max((hit.score for hit in step.hits), default=0) or 1
        for hit in step.hits:
            score = step.weight * hit.score / top
            if hit.number not in best or score > best[hit.number].score:
                best[hit.number] = replace(best.get(hit.number, hit), score=score)
    return sorted(best.values(), key=lambda hit: -hit.score)
