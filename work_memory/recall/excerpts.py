"""Where in a text the query's words are: how close they stand, and the excerpt that shows them."""

import re
from collections.abc import Sequence

from work_memory.recall.ranking.query_terms import QueryTerm
from work_memory.text.terms import terms_of, tokenize
from work_memory.util.patterns import lazy_pattern

WINDOW = 200
ADJACENT = 25
_MAX_PLACES = 30
_UP_TO_SENTENCE = lazy_pattern(r".*(?:[^\s\d][.!?]\s|[。！？\n])", re.DOTALL)
_WORD = lazy_pattern(r"[\w.'+#-]+")

Place = tuple[int, int]
"""A position in the text, and the index of the query term that is there."""


def places_in(lowered: str, query_terms: Sequence[QueryTerm], held: int = -1) -> list[Place]:
    """Where the query terms occur, near enough: a search for the start of each word costs far less than tokenizing."""
    places = []
    for index, query_term in enumerate(query_terms):
        at, spelling = -1, query_term.spelling
        for _ in range(_MAX_PLACES if held >> index & 1 else 0):
            if (at := lowered.find(spelling, at + 1)) < 0:
                break
            if len(spelling) > 3 or not (at and "a" <= lowered[at - 1] <= "z"):
                places.append((at, index))
    return sorted(places)


def best_passage(places: list[Place], weights: Sequence[float], width: int) -> tuple[float, int, int]:
    """The greatest weight of distinct query terms within `width` characters, and where they start and end."""
    best, inside, weight, first = (0.0, 0, 0), [0] * len(weights), 0.0, 0
    for at, index in places:
        inside[index] += 1
        if inside[index] == 1:
            weight += weights[index]
        while at - places[first][0] > width:
            leaving = places[first][1]
            inside[leaving] -= 1
            if not inside[leaving]:
                weight -= weights[leaving]
            first += 1
        if weight > best[0] + 1e-9:
            best = weight, places[first][0], at
    return best


def adjacency(places: list[Place], weights: Sequence[float]) -> float:
    """The weight of the query terms that closely follow the one before them in the query."""
    last = [-WINDOW] * len(weights)
    following = set()
    for at, index in places:
        if index and at - last[index - 1] <= ADJACENT:
            following.add(index)
        last[index] = at
    return sum(min(weights[index - 1], weights[index]) for index in following)


def excerpt(text: str, query_terms: Sequence[QueryTerm], width: int) -> str:
    """At most `width` characters on one line, around the best passage, with an ellipsis where text is left out.

    It starts and ends with a sentence or a line wherever one is near enough.
    """
    start = last = 0
    if len(text) > width and query_terms:
        places = places_in(text.lower(), query_terms)
        _, first, last = best_passage(places, [query_term.weight for query_term in query_terms], width * 2 // 3)
        start = _opening(text, max(0, last - width * 5 // 6), first, min(first, len(text) - width))
    shown = ("…" if start else "") + " ".join(text[start : start + 3 * width].split())
    if len(shown) <= width and start + 3 * width >= len(text):
        return shown
    if ending := _UP_TO_SENTENCE.match(shown, max(width * 3 // 5, last - start), width):
        return shown[: min(ending.end(), width - 1)] + "…"
    cut = shown.rfind(" ", width * 3 // 4, width)
    return shown[: cut if cut > 0 else width - 1] + "…"


def _opening(text: str, earliest: int, match: int, wanted: int) -> int:
    """Where an excerpt starts: at the sentence of its match, or sooner if the text would end before it is full."""
    for limit in (wanted, match):
        if sentence := _UP_TO_SENTENCE.match(text, earliest, max(0, limit)):
            return sentence.end()
        if not earliest:
            return 0
    start = max(earliest, min(wanted, (earliest + match) // 2))
    return text.find(" ", start, match) + 1 or start


def highlights(text: str, query_terms: Sequence[QueryTerm]) -> list[tuple[int, int]]:
    """The spans of the words that match."""
    wanted = {query_term.term for query_term in query_terms}
    spans = []
    for word in _WORD.finditer(text):
        if any(not wanted.isdisjoint(terms_of(token)) for token in tokenize(word[0])):
            inside = (
                [] if word[0].isascii() else [hit for term in wanted for hit in re.finditer(re.escape(term), word[0])]
            )
            if inside and inside[0][0] >= "\u0e00":  # a sentence without spaces: mark only the characters that match
                spans += [(word.start() + hit.start(), word.start() + hit.end()) for hit in inside]
            else:
                spans.append((word.start(), word.start() + len(word[0].rstrip(".'-"))))
    return _merged(spans)


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged
