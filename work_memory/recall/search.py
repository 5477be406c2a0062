"""A search from end to end, and its results."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress, islice

from work_memory.errors import InputError
from work_memory.model import Event, Json
from work_memory.recall import excerpts
from work_memory.recall.query import parse_query
from work_memory.recall.ranking.context import Candidate
from work_memory.recall.ranking.query_terms import QueryTerm, find_query_terms
from work_memory.recall.ranking.ranker import WEIGHTS, Near, Ranking
from work_memory.recall.selection import Selection
from work_memory.store.index.snapshot import Snapshot

SORTS = ("relevance", "recent")
_ALL = 2**62


@dataclass(slots=True)
class Hit:
    """An event that a search found."""

    event: Event
    score: float = 0.0
    """Comparable within one search."""
    coverage: float = 1.0
    """The share of the query's words, weighted by rarity, that the event or an adjacent one has."""
    missing: list[str] = field(default_factory=list)
    """The query's words that the event lacks."""
    signals: dict[str, float] = field(default_factory=dict)
    """What each ranking signal added to the score."""
    session_title: str | None = None
    number: int = 0
    query_terms: list[QueryTerm] = field(default_factory=list, repr=False)
    is_held: bool = False
    """Whether it is an item from an outside file that the user has not accepted. No agent is shown one."""

    def excerpt(self, width: int = 240) -> str:
        return excerpts.excerpt(self.event.text, self.query_terms, width)

    def highlights(self, text: str) -> list[tuple[int, int]]:
        """The spans of the query's words in some text, such as the excerpt."""
        return excerpts.highlights(text, self.query_terms) if self.query_terms else []

    def to_json(self, *, explain: bool = False) -> Json:
        found = {"score": round(self.score, 4), "partial": bool(self.missing), "missing_words": self.missing}
        found |= {"held_for_review": True} if self.is_held else {}
        why = {"explain": {name: round(value, 4) for name, value in self.signals.items()}} if explain else {}
        return self.event.to_json() | {"session_title": self.session_title} | found | why


@dataclass(slots=True)
class Results:
    """One page of hits."""

    hits: list[Hit]
    more: bool = False
    """Whether there is a next page."""
    notes: list[str] = field(default_factory=list)
    """What the reader should know, such as a corrected word or what to try when there are no hits."""


def search(
    selection: Selection,
    text: str = "",
    *,
    limit: int = 20,
    offset: int = 0,
    sort: str = "relevance",
    phrases: bool = True,
    near: Near | None = None,
    depth: int = 0,
) -> Results:
    """Without `phrases`, quotes in the text are ignored, as suits a prompt or a pasted error."""
    if sort not in SORTS:
        raise InputError(f"sort by {' or '.join(SORTS)}, not {sort!r}")
    if limit < 0 or offset < 0:
        raise InputError("the limit and the offset cannot be negative")
    ranking = rank(selection, text, phrases=phrases)
    ordered = ranking.by_relevance(near, depth) if sort == "relevance" else ranking.by_time()
    page = list(islice(ordered, min(offset, _ALL), min(offset + limit + 1, _ALL)))
    return Results(hits_of(ranking, page[:limit]), len(page) > limit, corrections(ranking))


def corrections(ranking: Ranking) -> list[str]:
    return [f"Nothing has {typed!r}; searched for {fixed!r}." for typed, fixed in ranking.query_terms.corrected.items()]


def rank(selection: Selection, text: str, *, phrases: bool = True) -> Ranking:
    query = parse_query(text, phrases=phrases)
    return Ranking(selection, query, find_query_terms(selection, query))


def hits_of(ranking: Ranking, candidates: list[Candidate]) -> list[Hit]:
    snapshot, query_terms = ranking.snapshot, ranking.query_terms
    events = ranking.events(each.number for each in candidates)
    shown = [events[each.number] for each in candidates]
    name_projects(snapshot, shown)
    titles = snapshot.titles(event.session_id for event in shown)
    total = sum(query_terms.word_weights)

    def coverage(candidate: Candidate) -> float:
        nearby = candidate.held | ranking.held(candidate.previous) | ranking.held(candidate.following)
        return sum(compress(query_terms.word_weights, query_terms.words_in(nearby))) / total if total else 1.0

    return [
        Hit(
            event,
            candidate.score,
            coverage(candidate),
            [
                word
                for word, has in zip(query_terms.words, query_terms.words_in(candidate.held), strict=True)
                if not has
            ],
            {name: WEIGHTS[name] * value for name, value in candidate.signals.items() if value},
            titles.get(event.session_id),
            candidate.number,
            [query_term for index, query_term in enumerate(query_terms.found) if candidate.held >> index & 1],
        )
        for candidate, event in zip(candidates, shown, strict=True)
    ]


def name_projects(snapshot: Snapshot, events: Iterable[Event]) -> None:
    """Give events the name that the user has since chosen for their project, by renaming or merging it."""
    for event in events if snapshot.records("rename", "merge", "join") else ():
        project = snapshot.projects.of(event.place)
        if project and project.is_named_by_user:
            event.repo_name = project.name
