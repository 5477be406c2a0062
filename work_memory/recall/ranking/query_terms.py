"""A query's terms, looked up in the index and weighed."""

from collections.abc import Iterator
from functools import cache, lru_cache
from math import ceil, log
from typing import NamedTuple

from work_memory.recall import columns
from work_memory.recall.columns import Column
from work_memory.recall.mask import Mask
from work_memory.recall.query import Query, Word, finished_words
from work_memory.recall.selection import Selection
from work_memory.store.index import order
from work_memory.store.index.postings import impact_of, read_impact
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import stem
from work_memory.text.vague import VAGUE

MAX_TERMS = 32
"""Of a longer query, the rarest terms are used."""
SATURATION = 1.6
LENGTH_EFFECT = 0.6
PART_SHARE = 0.5
CORRECTED_SHARE = 0.7
VAGUE_SHARE = 0.3
"""A word such as "decide" is rare in a history, yet a question that has it is not about deciding."""
_TYPO_LENGTHS = range(5, 21)
_MAX_TYPOS = 3
_MAX_TITLES = 200


class QueryTerm(NamedTuple):
    term: str
    weight: float
    impacts: Column
    titled: dict[int, int]
    """The sessions with the term in their title, each with its first event."""
    spelling: str
    """What to look for in a text: the start that the term's inflections share."""


class QueryTerms(NamedTuple):
    """What one search looks for. A set of query terms is an integer with one bit for each."""

    found: list[QueryTerm]
    shares: list[float]
    """Each query term's part of their total weight."""
    words: list[str]
    """The query's words, with typing errors corrected and without those too common to be looked for."""
    forms: list[tuple[int, int]]
    """For each word, the sets of query terms that spell it: as a whole, and in parts. One that none can is -1."""
    word_weights: list[float]
    corrected: dict[str, str]
    strengths: bytes
    """For each impact, how strongly it matches, from 0 to 255."""

    def scores(self, size: int) -> bytes:
        """BM25 for every event, on a scale of one byte. A match never rounds down to zero."""
        room = 255 - len(self.found)

        def scaled(query_term: QueryTerm, share: float) -> Column:
            return query_term.impacts.translate(self.strengths.translate(_scaling(int(room * share) + 1)))

        return columns.added(map(scaled, self.found, self.shares), size)

    def words_in(self, held: int) -> list[bool]:
        """For each word, whether an event with these query terms has it."""
        return [held & whole == whole or held & parts == parts for whole, parts in self.forms]

    def of_event(self, number: int) -> set[str]:
        """The terms that an event has."""
        return {each.term for each in self.found if each.impacts[number]}

    def of_any(self, events: Mask) -> set[str]:
        """The terms that any of the events has."""
        wanted = int.from_bytes(columns.masked(b"\xff" * len(events.column), events.column))
        return {each.term for each in self.found if int.from_bytes(each.impacts) & wanted}

    def share_of(self, held: int) -> float:
        return sum([share for index, share in enumerate(self.shares) if held >> index & 1])


def find_query_terms(selection: Selection, query: Query) -> QueryTerms:
    snapshot = selection.snapshot
    events = snapshot.totals.get("events", 0)
    frequencies = _frequencies(snapshot, [term for word in query.words for term in word.terms])
    unknown = [word for word in query.words if not any(term in frequencies for term in word.terms)]
    corrections = {word: fix for word in unknown[:_MAX_TYPOS] if (fix := _correction(snapshot, word))}
    frequencies |= _frequencies(snapshot, [word.parts[0] for word in corrections.values()]) if corrections else {}

    def rarity(term: str) -> float:
        holders = min(frequencies.get(term, 0), events)
        return log(1 + (events - holders + 0.5) / (holders + 0.5))

    weights: dict[str, float] = {}
    spellings: dict[str, str] = {}
    words = [corrections.get(word, word) for word in query.words]
    for typed, word in zip(query.words, words, strict=True):
        share = CORRECTED_SHARE if typed in corrections else 1.0
        share *= VAGUE_SHARE if VAGUE.issuperset(word.terms) else 1.0
        part_share = PART_SHARE if any(term in frequencies for term in word.wholes) else share
        for term in word.terms:
            if term in frequencies:
                weight = rarity(term) * (share if term in word.wholes else part_share)
                weights[term] = max(weights.get(term, 0), weight)
                spellings[term] = _spelling(term, word)
    chosen = _rarest(selection, weights)
    found = [_query_term(snapshot, term, weights[term], spellings[term]) for term in weights if term in chosen]
    words = [word for word in words if all(term in chosen or term not in weights for term in word.terms)]
    bits = {query_term.term: 1 << index for index, query_term in enumerate(found)}
    total, average = sum(weights[term] for term in bits), round(snapshot.totals.get("terms", 0) / max(events, 1))
    return QueryTerms(
        found,
        [query_term.weight / total for query_term in found],
        [word.spelling for word in words],
        [_forms(word, bits) for word in words],
        [max(map(rarity, word.parts or word.wholes)) for word in words],
        {typed.spelling: word.spelling for typed, word in corrections.items()},
        _strengths(average or 1),
    )


def _rarest(selection: Selection, weights: dict[str, float]) -> set[str]:
    """As many terms as a search can use. If no selected event has one of them, the next rarest take their place."""
    terms = sorted(weights, key=lambda term: (-weights[term], term))
    while len(terms) > MAX_TERMS and selection.mask is not None:
        if columns.count(selection.keep(selection.snapshot.postings.column(terms[:MAX_TERMS]))):
            break
        del terms[:MAX_TERMS]
    return set(terms[:MAX_TERMS])


def _forms(word: Word, bits: dict[str, int]) -> tuple[int, int]:
    def query_terms(terms: set[str]) -> int:
        return sum(map(bits.__getitem__, terms)) if terms and terms <= bits.keys() else -1

    return query_terms(set(word.wholes[-1:])), query_terms(set(word.parts))


def _frequencies(snapshot: Snapshot, terms: list[str]) -> dict[str, int]:
    found = snapshot.postings.frequencies(terms)
    unknown = [term for term in terms if term not in found]
    return found | dict.fromkeys(snapshot.postings.in_titles(unknown) if unknown else (), 1)


def _query_term(snapshot: Snapshot, term: str, weight: float, spelling: str) -> QueryTerm:
    """A session's title counts as part of its first event."""
    impacts = snapshot.postings.column([term])
    titles = order.titled_with(snapshot, term, _MAX_TITLES)
    for first in titles.values():
        impacts[first] = impacts[first] or impact_of(1, 60)
    return QueryTerm(term, weight, impacts, titles, spelling)


@lru_cache(maxsize=8)
def _strengths(average_length: int) -> bytes:
    table = [0]
    for count, length in map(read_impact, range(1, 256)):
        norm = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length / average_length)
        table.append(ceil(255 * count / (count + norm)))
    return bytes(table)


@cache
def _scaling(most: int) -> bytes:
    return bytes(ceil(strength * most / 255) for strength in range(256))


def _spelling(term: str, word: Word) -> str:
    if word.wholes and term == word.wholes[-1]:
        return word.spelling.lower()
    return term[:-1] if len(term) > 3 and term[-1] in "ie" else term


def _correction(snapshot: Snapshot, word: Word) -> Word | None:
    """The commonest word of the store that is one slip of the fingers away, or lacks only a part of its ending."""
    typed = word.spelling.lower()
    if word.wholes or len(typed) not in _TYPO_LENGTHS or not (typed.isascii() and typed.isalpha()):
        return None
    spellings = {stem(each): each for each in [*sorted(_slips(typed), reverse=True), *reversed(finished_words(typed))]}
    frequencies = snapshot.postings.frequencies(spellings)
    best = max(sorted(frequencies), key=frequencies.__getitem__, default=None)
    return word._replace(spelling=spellings[best], parts=(best,)) if best else None


def _slips(word: str) -> Iterator[str]:
    """Spellings with one letter after the first dropped, added or swapped; in a long word, also replaced."""
    from string import ascii_lowercase

    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        yield from (head + letter + tail for letter in ascii_lowercase)
        if tail:
            yield head + tail[1:]
            yield head + tail[1:2] + tail[0] + tail[2:]
        if len(tail) > 1 and len(word) > 6:
            yield from (head + letter + tail[1:] for letter in ascii_lowercase)
