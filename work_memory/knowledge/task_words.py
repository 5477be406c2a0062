"""The words that a task is measured by, also in scripts that put no spaces between them."""

from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from work_memory.recall.query import Word
from work_memory.text.terms import is_unspaced

_GRAMMAR = frozenset("的了是在我你他她它们这那个一和与或吗呢吧啊把被给让就都也还很请帮怎么什为何哪")
"""Chinese characters that do the work of English stop words. In Japanese, hiragana does it."""


class TaskWord(NamedTuple):
    spelling: str
    forms: tuple[tuple[str, ...], ...]
    """A text has the word if it has all terms of any one form."""
    size: float = 1.0
    """The part of a word that it is: less than one for a character of a script without spaces."""

    def is_in(self, terms: Set[str]) -> bool:
        return any(all(term in terms for term in form) for form in self.forms)


def task_words(words: Iterable[Word]) -> Iterator[TaskWord]:
    for word in words:
        if len(word.spelling) > 1 and not word.spelling.isascii() and is_unspaced(word.spelling[0]):
            yield from _characters(word)
        else:
            yield TaskWord(word.spelling, tuple(filter(None, (word.wholes[-1:], word.parts))))


def _characters(run: Word) -> Iterator[TaskWord]:
    """Where a word ends is not written, so a character counts as found if either of the pairs that it is in is."""
    for at, character in enumerate(run.spelling):
        if character not in _GRAMMAR and not "\u3040" <= character <= "\u309f":
            # A word has about two Chinese or Korean characters, and about four in katakana or Thai.
            size = 0.5 if character >= "\u3400" else 0.25
            yield TaskWord(character, tuple((pair,) for pair in run.parts[max(0, at - 1) : at + 1]), size)
