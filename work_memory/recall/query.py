"""From what somebody typed to what is looked for. Any text is a valid query."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from work_memory.errors import InputError
from work_memory.text.english import STOP_WORDS
from work_memory.text.terms import MAX_TERM, fold, is_unspaced, stem, terms_of, tokenize, words_of
from work_memory.util.patterns import lazy_pattern

MAX_QUERY = 100_000
_PASTED = 300
"""Quotes in a longer query came with pasted text, and do not mark phrases."""
_QUOTED = lazy_pattern(r'(?<!\w)["“„]([^"“”]+)["”“](?!\w)')
_WHY = lazy_pattern(r"\b(?:why|reason)\b|为什么|なぜ", re.IGNORECASE)
_ABOUT_THE_USER = lazy_pattern(
    r"\b(?:did|have|had) (?:I|the user)\b|\b(?:I|the user) (?:said|asked|told|wanted)\b", re.IGNORECASE
)
_ENDINGS = "ing ed ment ation ion ization isation ize ise ate ity ability ibility able ible ance ive ally"
_ROOT = 3
_NOT_ASCII = lazy_pattern(r"[^\x00-\x7f]+")
_PHRASE_PIECE = lazy_pattern(r"[^\W_]+(?:\+\+|#(?!\w))?")


class Word(NamedTuple):
    spelling: str
    wholes: tuple[str, ...]
    parts: tuple[str, ...]

    @property
    def terms(self) -> tuple[str, ...]:
        return self.wholes + self.parts


class Query(NamedTuple):
    text: str
    words: tuple[Word, ...]
    """Distinct, in order, without those that the index leaves out."""
    phrases: tuple[re.Pattern[str], ...]
    """Each must be found in an event's `comparable` text."""
    required: tuple[tuple[str, ...], ...]
    """An event with every phrase has a term of each of these groups."""

    @property
    def asks_why(self) -> bool:
        return bool(_WHY.search(self.text, 0, _PASTED))

    @property
    def asks_what_the_user_said(self) -> bool:
        return bool(_ABOUT_THE_USER.search(self.text, 0, _PASTED))


def parse_query(text: str, *, phrases: bool = True) -> Query:
    if len(text) > MAX_QUERY:
        raise InputError(f"the query has {len(text):,} characters; the limit is {MAX_QUERY:,}")
    text = text.strip()
    words = _words(text)
    quoted = [each for each in _QUOTED.findall(text) if each.strip()] if phrases and len(text) <= _PASTED else []
    if text and not words and not quoted:
        quoted = [text.strip('"') or text]  # only stop words or symbols: there is nothing to rank by, so match it whole
    required = (term for phrase in quoted for word in _words(phrase) for term in _sure_terms(word))
    return Query(text, words, tuple(map(_pattern, quoted)), tuple(dict.fromkeys(required)))


def finished_words(start: str) -> list[str]:
    """What a word may be that was typed up to the middle of its ending. The index has only stems, which are shorter."""
    cuts = ((ending[:size], ending[size:]) for ending in _ENDINGS.split() for size in range(1, len(ending)))
    return [start + rest for typed, rest in cuts if start[_ROOT:].endswith(typed)] + [f"{start}ing"]


def comparable(text: str) -> str:
    return (text if text.isascii() else _NOT_ASCII.sub(lambda run: fold(run[0]), text)).lower()


def _words(text: str) -> tuple[Word, ...]:
    words: dict[tuple[str, ...], Word] = {}
    for token in dict.fromkeys(tokenize(text.lower() if text.isupper() and text.count(" ") > 2 else text)):
        for spelling, wholes, parts in words_of(token):
            word = Word(spelling, tuple(wholes), tuple(parts))
            if wholes and is_unspaced(spelling[0]):
                word = Word(spelling, (), word.wholes)  # each pair counts, and single characters are noise
            if word.terms:
                words.setdefault(word.terms, word)
    return tuple(words.values())


def _sure_terms(word: Word) -> Iterator[tuple[str, ...]]:
    """A phrase ignores letter case, which decides whether the index splits a name and keeps a stop word."""
    if is_unspaced(word.spelling[0]):
        yield from ((term,) for term in word.parts)
        return
    for piece in re.split(r"[._-]", word.spelling):
        if 0 < len(piece) <= MAX_TERM and piece.lower() not in STOP_WORDS:
            yield tuple(dict.fromkeys([stem(piece), *terms_of(piece.encode())[:2]]))


def _pattern(phrase: str) -> re.Pattern[str]:
    """The phrase's words in order, with only spaces or punctuation between them."""
    pieces = _PHRASE_PIECE.findall(comparable(phrase))
    if not pieces:
        return re.compile(re.escape(comparable(phrase).strip()))
    start = "" if is_unspaced(pieces[0][0]) else rf"(?<![a-z0-9]{re.escape(pieces[0])})"
    end = "" if is_unspaced(pieces[-1][-1]) else "(?![a-z0-9])"
    rest = "".join(rf"[\W_]+{re.escape(piece)}" for piece in pieces[1:])
    return re.compile(re.escape(pieces[0]) + start + rest + end)
