"""What to search next: the parts of a compound question, and what the hits point to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from work_memory.recall.search import Hit
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import count_terms, facet

MAX_HOLDERS = 200
"""A lead that more events than this have says too little."""
_SOURCES = 5
_JOINT = re.compile(
    r"[?;]\s+|,? (?:and|but|then|also) (?=(?:wh(?:at|y|en|ere|ich|o)|how|did|does|do|is|are|was|were|has|have)\b)"
    r"|, and | as well as | and also ",
    re.IGNORECASE,
)
_ERROR = re.compile(r"\b(?:[A-Z]\w{1,60}(?:Error|Exception)|E[A-Z]{4,15}|(?:TS|CS|E)\d{4})\b")
_FACETS = {"file": "files", "commit": "commit_refs", "entity": "entities"}


@dataclass(frozen=True, slots=True)
class Lead:
    kind: str
    """`part`, `exchange`, `file`, `commit`, `entity` or `error`."""
    value: str
    reason: str
    strength: float = 1.0
    """From 0 to 1: how much its hits count beside those of the step that it came from."""


def parts_of(question: str) -> list[Lead]:
    parts = [part.strip() for part in _JOINT.split(question) if count_terms(part)]
    return [Lead("part", part, "one part of the question") for part in parts] if len(parts) > 1 else []


def leads_from(snapshot: Snapshot, hits: list[Hit]) -> list[Lead]:
    """What the best hits name and other events name too, the most telling first."""
    support: defaultdict[tuple[str, str], float] = defaultdict(float)
    first: dict[tuple[str, str], Hit] = {}
    for place, hit in enumerate(hits[:_SOURCES], 1):
        names = list(_names(hit))
        for name in names:
            support[name] += 1 / place / len(names) ** 0.5
            first.setdefault(name, hit)
    terms = {name: term_of(*name) for name in support}
    holders = snapshot.postings.frequencies(terms.values())
    shared = {name: holders[term] for name, term in terms.items() if 1 < holders.get(term, 0) <= MAX_HOLDERS}
    strengths = {name: min(1.0, support[name] * (4 / (2 + count)) ** 0.5) for name, count in shared.items()}
    return [
        Lead(*name, f"hit {first[name].event.event_id[:8]} names this {name[0]}", strength)
        for name, strength in sorted(strengths.items(), key=lambda each: (-each[1], each[0]))
    ]


def term_of(kind: str, value: str) -> str:
    """The index term of the events that a lead points to."""
    return facet(kind, value) if kind in _FACETS else next(iter(count_terms(value)), "")


def _names(hit: Hit) -> Iterator[tuple[str, str]]:
    errors = dict.fromkeys(_ERROR.findall(hit.event.text))
    yield from (("error", error) for error in errors)
    for kind, field in _FACETS.items():
        yield from ((kind, value) for value in getattr(hit.event, field) if value not in errors)
