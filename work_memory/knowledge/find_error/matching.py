"""The stored events that have an error's line, or most of its words."""

from collections.abc import Iterator
from itertools import islice
from math import log

from work_memory.knowledge.find_error.error_lines import ErrorLine, telling_terms
from work_memory.knowledge.scope import Scope
from work_memory.model import Event
from work_memory.recall.mask import Mask

_RAREST = 3
_CANDIDATES = 60
_MOST_TERMS = 40
_LINE_WIDTH, _READ = 600, 100_000


def with_words_of(scope: Scope, line: ErrorLine, among: Mask) -> dict[int, Event]:
    """The newest events that have the line's rarest words. The caller checks them for the line itself."""
    # A compound such as a path is one more term, and that differs with the folder.
    terms = [term for term in line.terms if term.isalnum()] or list(line.terms)
    holders = scope.snapshot.postings.frequencies(terms)
    rarest = sorted(terms, key=lambda term: (holders.get(term, 0), term))[:_RAREST]
    if not rarest or not holders.get(rarest[0]):
        return {}
    selection = scope.selection(among, *(Mask.with_terms(scope.snapshot, term) for term in rarest))
    return scope.snapshot.events(islice(selection.newest_first(), _CANDIDATES))


class Likeness:
    """Measures how much of an error's words, weighted by rarity, one line of a text has."""

    def __init__(self, scope: Scope, lines: list[ErrorLine]) -> None:
        self._scope, self._lines = scope, lines
        terms = sorted({term for line in lines for term in line.terms})
        holders, size = scope.snapshot.postings.frequencies(terms), scope.snapshot.size + 100
        self._weights = {term: log(size / (holders.get(term, 0) + 1)) for term in terms}

    def candidates(self, among: Mask) -> dict[int, Event]:
        snapshot, selection = self._scope.snapshot, self._scope.selection()
        terms = sorted(self._weights, key=self._weights.__getitem__)[-_MOST_TERMS:]
        found = snapshot.events(each for each in among.with_most(snapshot, terms, _CANDIDATES) if each in selection)
        for line in self._lines:
            found |= with_words_of(self._scope, line, among)
        return found

    def best_line(self, text: str) -> tuple[float, str]:
        """The highest share, with the line that has it."""
        return max(self._shares(text), key=lambda pair: pair[0], default=(0.0, ""))

    def _shares(self, text: str) -> Iterator[tuple[float, str]]:
        weight = self._weights.__getitem__
        for whole in text[:_READ].splitlines():
            for start in range(0, max(1, len(whole) - _LINE_WIDTH // 2), _LINE_WIDTH // 2):
                part = whole[start : start + _LINE_WIDTH]
                said = telling_terms(part)
                for line in self._lines:
                    if shared := said & line.terms:
                        yield sum(map(weight, shared)) / sum(map(weight, line.terms)), part.strip()
