"""The sentence in which the agent said why something failed."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from work_memory.knowledge.find_error.error_lines import ErrorLine, telling_terms
from work_memory.model import Event

_READ, _SHORTEST, _LONGEST = 6000, 20, 400
_SOON, _NEW_WORDS = 2, 4
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SHORT_CODE = re.compile(r":\s*```[^\n`]*\n([^`]{1,200})```")
_BREAK = re.compile(r"\n+|(?<=[.!?])\s+(?=[A-Z`*])|(?<=[。！？])")
_INTENTION = re.compile(
    r"(?:^|[,;:—–-] +)(?:(?:so|now|and|but|first|next),? )*"
    r"(?:let me|let['’]s|I['’]ll|I will|I['’]m (?:going to|\w+ing)|I (?:need|want) to|I should)\b.*",
    re.IGNORECASE,
)
_GUESS = re.compile(r"\?$|\b(?:might|maybe|perhaps|whether|may|could be)\b|^If ", re.IGNORECASE)
_TROUBLE = re.compile(r"fail|error|issue|problem|\bbug|block|broke|\bcause", re.IGNORECASE)
_EXPLAINS = re.compile(
    r"\b(?:because|cause[ds]?|due to|since|(?:issue|problem|reason|fix)(?: here)?(?: is| was|:)|requir\w+|needs?"
    r"|missing|block(?:ed|s)|stale|flaky|pre-?existing|instead of|no longer"
    r"|(?:is|are|was|were|does|do|did)(?:n['’]t| not))\b",
    re.IGNORECASE,
)
_OF_THAT_RUN = re.compile(r"\bonly (?:\w+ )?fail|pre-?existing|(?:un|not )related to\b", re.IGNORECASE)
"""A verdict on one run. Told of another, it would invite the agent to ignore a failure of its own making."""


class Cause(NamedTuple):
    event: Event
    sentence: str
    carries_over: bool
    """Whether it holds for the same error in another session: it came soon, has the error's words and adds to them."""


def find_cause(turns: Iterable[Event], lines: list[ErrorLine]) -> Cause | None:
    """Of the sentences that explain, the one with most of one error line's words.

    The further a turn is from the failure, the more words it needs. Of equals the later wins,
    since a first explanation is often corrected.
    """
    best: tuple[int, Cause] | None = None
    for index, turn in enumerate(turns):
        for sentence in filter(_EXPLAINS.search, statements(turn.text)):
            said = telling_terms(sentence)
            shared = max((len(said & line.terms) for line in lines), default=0)
            adds = len(said.difference(*(line.terms for line in lines))) >= _NEW_WORDS
            is_about_it = shared >= min(index, 2) and (shared or _TROUBLE.search(sentence))
            if is_about_it and (best is None or (shared, turn is not best[1].event) > (best[0], False)):
                carries_over = shared > 1 and adds and index < _SOON and not _OF_THAT_RUN.search(sentence)
                best = shared, Cause(turn, sentence, carries_over)
    return best[1] if best else None


def statements(text: str) -> Iterator[str]:
    """A turn's sentences, without guesses and without what the agent only means to do next.

    A short block of code that a sentence leads up to is part of that sentence.
    """
    text = _SHORT_CODE.sub(lambda code: f": `{' ⏎ '.join(filter(None, code[1].splitlines()))}`\n", text[:_READ])
    for part in _BREAK.split(_CODE_BLOCK.sub("\n", text)):
        sentence = _INTENTION.sub("", part.replace("**", "").strip().lstrip("-*# ")).strip()
        if _SHORTEST <= len(sentence) <= _LONGEST and sentence[0] != "|" and not _GUESS.search(sentence):
            yield sentence
