"""The one ranker.

Every selected event gets a BM25 score. The best are then weighed in their conversations, and the best of those
by their text. Each step has a fixed size, so pages of one search never overlap.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import compress, islice
from operator import attrgetter, mul
from typing import Protocol

import orjson

from work_memory import tags
from work_memory.model import Event, Json
from work_memory.recall import columns, excerpts
from work_memory.recall.boilerplate import may_have_boilerplate, without_boilerplate
from work_memory.recall.columns import Column
from work_memory.recall.dates import mentioned_period
from work_memory.recall.mask import Mask
from work_memory.recall.query import Query, comparable
from work_memory.recall.ranking.context import Candidate, in_conversation
from work_memory.recall.ranking.conversations import Conversations
from work_memory.recall.ranking.query_terms import QueryTerms
from work_memory.recall.selection import Selection, during
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import labels_of, said_in
from work_memory.times import DAY_MS

POOL = 80
READ = 32
STRONG = 0.6
WEAK_POOL, WEAK_READ = 300, 64
"""When even the best match has less than `STRONG` of a full score, many are nearly as good, so more are looked at."""
FEW = 8
"""So many matches of one session keep their scores."""
NEAREST = 40
RELATED = 0.25
"""The cosine below which an event that has none of the words is not a hit."""

# What each signal stands for is in docs/architecture.md.
WEIGHTS = {
    "words": 0.4,
    "exchange": 0.6,
    "every word": 0.15,
    "session": 0.5,
    "session's best": 0.9,
    "opening": 0.15,
    "title": 0.3,
    "date": 0.8,
    "passage": 0.5,
    "order": 0.5,
    "answer": 0.3,
    "announcement": -0.25,
    "crowding": -1.0,
    "note": 0.2,
    "own words": 0.4,
    "repeat": -1.0,
    "meaning": 1.1,
    "meaning before": 0.6,
    "session's meaning": 1.2,
}
_TOLD_WITHIN = 7 * DAY_MS
"""People speak of a day's work for some days after it."""
_RETELLINGS = frozenset((tags.SUMMARY, tags.TASK_LIST))
_CHUNK = 64
_ENDING, _ANNOUNCING = 100, 300


class Near(Protocol):
    """A query's nearness in meaning to the events."""

    def nearest(self, selection: Selection, count: int) -> list[int]: ...

    def similarities(self, numbers: Iterable[int]) -> dict[int, float]: ...


@dataclass(slots=True, eq=False, repr=False)
class Ranking:
    """One query against one selection."""

    selection: Selection
    query: Query
    query_terms: QueryTerms
    records: dict[int, Json] = field(default_factory=dict)
    """The events that were read on the way."""
    conversations: Conversations | None = None
    """Those that the best matches were weighed in."""
    _weighed: dict[tuple[Near | None, int], list[Candidate]] = field(default_factory=dict)
    """The best matches in order, by the arguments of `by_relevance`."""

    @property
    def snapshot(self) -> Snapshot:
        return self.selection.snapshot

    def by_relevance(self, near: Near | None = None, depth: int = 0) -> Iterator[Candidate]:
        """`depth` raises how many matches are weighed and read."""
        if not self.query.words:
            yield from self.by_time()
            return
        scores = self._matches(self.query_terms.scores(self.snapshot.size))
        rest = self._with_phrases(columns.descending(scores))
        best = list(islice(rest, POOL))
        is_weak = bool(best) and scores[best[0]] < 255 * STRONG
        best += islice(rest, max(0, depth - POOL, WEAK_POOL * is_weak - POOL))
        if (candidates := self._weighed.get((near, depth))) is None:
            candidates = self._weighed[near, depth] = self._candidates(best, scores, near)
            _sort(candidates, changed=candidates)
            read = candidates[: max(WEAK_READ if is_weak else READ, depth)]
            self._read(read)
            _sort(candidates, changed=read)
            _sort(candidates, changed=_crowding(candidates))
        yield from candidates
        seen, floor = {each.number for each in candidates}, max(0.0, candidates[-1].score if candidates else 0)
        yield from (self._plain(number, floor * scores[number] / 255) for number in rest if number not in seen)

    def by_words(self, limit: int) -> dict[int, float]:
        """The best events by the first step alone, each with its share of the best score."""
        scores = self.selection.keep(self.query_terms.scores(self.snapshot.size))
        best = list(islice(columns.descending(scores), limit))
        return {number: scores[number] / scores[best[0]] for number in best}

    def by_time(self) -> Iterator[Candidate]:
        """Newest first: the events with every word or, if there are none, those with any."""
        selection = self.selection
        if self.query.words:
            impacts = (query_term.impacts for query_term in self.query_terms.found)
            matches = self.complete().column
            if not columns.count(matches):
                matches = self._matches(columns.either(impacts, self.snapshot.size))
            selection = selection.narrowed(Mask(matches))
        return (self._plain(number, 0.0) for number in self._with_phrases(selection.newest_first()))

    def complete(self) -> Mask:
        """The selected events that have every word."""
        size, found = self.snapshot.size, self.query_terms.found
        masks = []
        for forms in self.query_terms.forms:
            spelled = (
                [each.impacts for index, each in enumerate(found) if form >> index & 1] for form in forms if form > 0
            )
            masks.append(columns.either((columns.masked(*impacts) for impacts in spelled), size))
        return Mask(self._matches(columns.masked(*masks)) if masks else bytes(size))

    def held(self, number: int) -> int:
        """One bit for each query term that the event has."""
        return sum([1 << index for index, each in enumerate(self.query_terms.found) if each.impacts[number]])

    def events(self, numbers: Iterable[int]) -> dict[int, Event]:
        """The events, of which those that ranking has read are not read again."""
        wanted = set(numbers)
        read = {number: Event.from_json(self.records[number]) for number in wanted & self.records.keys()}
        return read | self.snapshot.events(wanted - read.keys())

    def _candidates(self, best: list[int], scores: Column, near: Near | None) -> list[Candidate]:
        """The best by words, joined by the best of a period that the query names and by the nearest in meaning."""
        period = mentioned_period(self.query.text, date.today())
        dated = period and during(self.snapshot, period[0], period[1] + _TOLD_WITHIN).column
        pool = best + list(islice(columns.descending(columns.masked(scores, dated)), POOL // 2) if dated else ())
        if near:
            nearest = near.similarities(near.nearest(self.selection, NEAREST))
            pool += [number for number, cosine in nearest.items() if cosine >= RELATED or scores[number]]
        if not pool:
            return []
        self.conversations = Conversations(self.snapshot, pool)
        candidates = in_conversation(self.conversations, self.query_terms, list(dict.fromkeys(pool)), scores)
        if self.query.phrases:
            kept = {*best, *self._with_phrases(each.number for each in candidates if each.number not in best)}
            candidates = [each for each in candidates if each.number in kept]
        has_every_word = cache(lambda held: all(self.query_terms.words_in(held)))
        for candidate in candidates:
            candidate.signals["every word"] = has_every_word(candidate.held)
            if dated:
                candidate.signals["date"] = bool(dated[candidate.number])
        if near:
            _add_meaning(candidates, near)
        return candidates

    def _matches(self, column: Column) -> Column:
        snapshot, impacts = (
            self.snapshot,
            {query_term.term: query_term.impacts for query_term in self.query_terms.found},
        )
        required = [
            columns.either((impacts.get(term) or snapshot.postings.column([term]) for term in group), snapshot.size)
            for group in self.query.required
        ]
        return self.selection.keep(columns.masked(column, *required) if required else column)

    def _with_phrases(self, numbers: Iterable[int]) -> Iterator[int]:
        numbers = iter(numbers)
        if not self.query.phrases:
            yield from numbers
        openings = {first for query_term in self.query_terms.found for first in query_term.titled.values()}
        while chunk := list(islice(numbers, _CHUNK)):
            lines = self.snapshot.lines(chunk)
            for number in chunk:
                record = orjson.loads(lines[number])
                title = self.snapshot.titles([record["session_id"]]).values() if number in openings else ()
                texts = list(map(comparable, [*said_in(record), *labels_of(record), *title]))
                if all(any(map(phrase.search, texts)) for phrase in self.query.phrases):
                    yield number

    def _read(self, candidates: list[Candidate]) -> None:
        """Add the signals that need the text. They come in order, so of equal texts the best stays in place."""
        found, shares = self.query_terms.found, self.query_terms.shares
        led = {each.previous: self.query_terms.share_of(self.held(each.previous)) for each in candidates}
        lines = self.snapshot.lines([*(each.number for each in candidates), *filter(led.get, led)])
        self.records = {number: orjson.loads(line) for number, line in lines.items()}
        prompts = {number: each.get("text", "") for number, each in self.records.items() if each.get("role") == "user"}
        wrapped = set(compress(prompts, may_have_boilerplate(self.snapshot, list(prompts.values()))))
        seen, asks_for_user = set(), self.query.asks_what_the_user_said
        for candidate in candidates:
            record, before = self.records[candidate.number], self.records.get(candidate.previous, {})
            if candidate.number in wrapped:
                record = self._without_boilerplate(candidate, record)
            text = "\n".join(said_in(record)).lower()
            places = excerpts.places_in(text, found, candidate.held)
            if unplaced := candidate.held & ~sum({1 << index for _, index in places}):
                labelled = excerpts.places_in("\n".join(labels_of(record)).lower(), found, unplaced)
                places += [(len(text) + 1 + at, index) for at, index in labelled]
            likeness = record.get("repo_key"), text, *record.get("files", ()), *record.get("tags", ())
            candidate.signals |= {
                "passage": excerpts.best_passage(places, shares, excerpts.WINDOW)[0],
                "order": excerpts.adjacency(places, shares),
                "answer": led[candidate.previous] * ("?" in before.get("text", "")[-_ENDING:]),
                "announcement": record.get("role") == "assistant" and len(text) < _ANNOUNCING and text.endswith(":"),
                "own words": asks_for_user and record.get("role") == "user",
                "note": record["event_type"] == "note" and "channel" in record,
                "repeat": likeness in seen or not _RETELLINGS.isdisjoint(record.get("tags", ())),
            }
            seen.add(likeness)

    def _without_boilerplate(self, candidate: Candidate, record: Json) -> Json:
        """The record of a prompt as the user typed it. Words that only a wrapper has no longer count for it."""
        text = record.get("text", "")
        if (typed := without_boilerplate(self.snapshot, text)) == text:
            return record
        places = excerpts.places_in(comparable(typed), self.query_terms.found, candidate.held)
        held = sum({1 << index for _, index in places})
        if held != candidate.held:
            kept = self.query_terms.share_of(held) / self.query_terms.share_of(candidate.held)
            candidate.signals = {name: value * kept for name, value in candidate.signals.items()}
            candidate.held = held
        return record | {"text": typed}

    def _plain(self, number: int, score: float) -> Candidate:
        return Candidate(number, score=score, held=self.held(number))


def _crowding(candidates: list[Candidate]) -> list[Candidate]:
    """Mark the matches of a session beyond its first few, or one long conversation would fill every page."""
    counts: defaultdict[int, int] = defaultdict(int)
    crowded = []
    for candidate in candidates:
        counts[candidate.session] += 1
        if (beyond := counts[candidate.session] - FEW) > 0:
            candidate.signals["crowding"] = min(1.0, beyond / FEW)
            crowded.append(candidate)
    return crowded


def _add_meaning(candidates: list[Candidate], near: Near) -> None:
    """An event without vectors counts as no nearer than the farthest, so words can still carry it to the top."""
    cosines = near.similarities(number for each in candidates for number in (each.number, each.previous))
    farthest = min(cosines.values(), default=0.0)
    peaks: defaultdict[int, float] = defaultdict(lambda: farthest)
    for candidate in candidates:
        peaks[candidate.session] = max(peaks[candidate.session], cosines.get(candidate.number, farthest))
    for candidate in candidates:
        own = cosines.get(candidate.number, farthest)
        candidate.signals |= {
            "meaning": own,
            "meaning before": cosines.get(candidate.previous, own),
            "session's meaning": peaks[candidate.session],
        }


def _sort(candidates: list[Candidate], changed: list[Candidate]) -> None:
    for candidate in changed:
        candidate.score = sum(map(mul, map(WEIGHTS.__getitem__, candidate.signals), candidate.signals.values()))
    candidates.sort(key=attrgetter("score", "number"), reverse=True)
