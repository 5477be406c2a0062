"""The one ranker.

Every selected event gets a BM25 score. The best are then weighed in their conversations, and the best of those
by their text. Each step has a fixed size, so pages of one search never overlap.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from typing import Protocol
from zlib import crc32

import orjson

from work_memory.model import Json
from work_memory.recall import columns, passages
from work_memory.recall.columns import Column
from work_memory.recall.conversation import Candidate, in_conversation
from work_memory.recall.dates import mentioned_period
from work_memory.recall.needles import Needles
from work_memory.recall.query import Query, comparable
from work_memory.recall.selection import Selection, during
from work_memory.store.snapshot import Snapshot
from work_memory.store.terms import searchable_text
from work_memory.times import DAY_MS

POOL = 100
READ = 24
WEIGHTS = {
    "words": 0.5,
    "neighbours": 1.0,
    "coverage": 0.3,
    "session": 0.5,
    "title": 0.2,
    "date": 0.3,
    "passage": 0.3,
    "order": 0.2,
    "note": 0.1,
    "command": -0.05,
    "repeat": -0.5,
}
_TOLD_WITHIN = 7 * DAY_MS
"""People speak of a day's work for some days after it."""
_CHUNK = 200


class Near(Protocol):
    """A query's nearness in meaning to the events."""

    def nearest(self, selection: Selection, count: int) -> list[int]: ...

    def similarities(self, numbers: Iterable[int]) -> dict[int, float]: ...


@dataclass(slots=True)
class Ranking:
    """One query against one selection."""

    selection: Selection
    query: Query
    needles: Needles
    records: dict[int, Json] = field(default_factory=dict)
    """The events that were read on the way."""

    @property
    def snapshot(self) -> Snapshot:
        return self.selection.snapshot

    def by_relevance(self, near: Near | None = None) -> Iterator[Candidate]:
        if not self.needles.found:
            yield from () if self.query.words else self.by_time()
            return
        scores = self._matches(self.needles.scores(self.snapshot.size))
        rest = self._with_phrases(columns.descending(scores))
        best = list(islice(rest, POOL))
        if not best:
            return
        dated = self._dated(scores)
        best += [] if dated is None else islice(self._with_phrases(columns.descending(dated)), POOL // 2)
        candidates = in_conversation(self.snapshot, self.needles, list(dict.fromkeys(best)), scores)
        if self.query.phrases:
            kept = set(self._with_phrases(each.number for each in candidates))
            candidates = [each for each in candidates if each.number in kept]
        for candidate in candidates if dated else ():
            candidate.signals["date"] = bool(dated and dated[candidate.number])
        _sort(candidates)
        self._read(candidates[:READ])
        _sort(candidates)
        yield from candidates
        seen, floor = {each.number for each in candidates}, max(0.0, candidates[-1].score)
        yield from (self._plain(number, floor * scores[number] / 255) for number in rest if number not in seen)

    def by_time(self) -> Iterator[Candidate]:
        """Newest first: the events with every word or, if there are none, those with any."""
        selection = self.selection
        if self.query.words:
            impacts = (needle.impacts for needle in self.needles.found)
            matches = self.complete()
            if not columns.count(matches):
                matches = self._matches(columns.either(impacts, self.snapshot.size))
            selection = selection.narrowed(matches)
        return (self._plain(number, 0.0) for number in self._with_phrases(selection.newest_first()))

    def complete(self) -> Column:
        """A mask of the selected events that have every word."""
        size = self.snapshot.size
        impacts = {needle.term: needle.impacts for needle in self.needles.found}
        masks = []
        for word in self.needles.words:
            forms = [terms for terms in (word.wholes[-1:], word.parts) if terms and impacts.keys() >= set(terms)]
            masks.append(columns.either((columns.masked(*map(impacts.__getitem__, terms)) for terms in forms), size))
        return self._matches(columns.masked(*masks)) if masks else bytes(size)

    def _matches(self, column: Column) -> Column:
        impacts = {needle.term: needle.impacts for needle in self.needles.found}
        required = [impacts.get(term) or self.snapshot.postings.column([term]) for term in self.query.required]
        return self.selection.keep(columns.masked(column, *required) if required else column)

    def _dated(self, scores: Column) -> Column | None:
        period = mentioned_period(self.query.text, date.today())
        return period and columns.masked(scores, during(self.snapshot, period[0], period[1] + _TOLD_WITHIN))

    def _with_phrases(self, numbers: Iterable[int]) -> Iterator[int]:
        numbers = iter(numbers)
        if not self.query.phrases:
            yield from numbers
        while chunk := list(islice(numbers, _CHUNK)):
            records = {number: orjson.loads(line) for number, line in self.snapshot.lines(chunk).items()}
            titles = self.snapshot.titles(record.get("session_id", "") for record in records.values())
            for number in chunk:
                record = records[number]
                text = comparable(f"{searchable_text(record)}\n{titles.get(record.get('session_id', ''), '')}")
                if all(phrase.search(text) for phrase in self.query.phrases):
                    yield number

    def _read(self, candidates: list[Candidate]) -> None:
        """Add the signals that need the text. They come in order, so of equal texts the best stays in place."""
        lines = self.snapshot.lines(each.number for each in candidates)
        weights = [needle.weight for needle in self.needles.found]
        total, seen = sum(weights), set()
        for candidate in candidates:
            record = self.records[candidate.number] = orjson.loads(lines[candidate.number])
            text = searchable_text(record).lower()
            places = passages.places_in(text, self.needles.found)
            likeness = record.get("repo_key"), crc32(text.encode())
            candidate.signals |= {
                "passage": passages.best_passage(places, weights, passages.WINDOW)[0] / total,
                "order": passages.adjacency(places, weights) / total,
                "note": record["event_type"] == "note" and "channel" in record,
                "command": record["event_type"] == "command",
                "repeat": likeness in seen,
            }
            seen.add(likeness)

    def _plain(self, number: int, score: float) -> Candidate:
        terms = {needle.term for needle in self.needles.found if needle.impacts[number]}
        return Candidate(number, 0, terms=terms, nearby=terms, score=score)


def _sort(candidates: list[Candidate]) -> None:
    for candidate in candidates:
        candidate.score = sum([WEIGHTS[name] * value for name, value in candidate.signals.items()])
    candidates.sort(key=lambda each: (-each.score, -each.number))
