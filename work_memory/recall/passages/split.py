"""Cutting a text into passages: a few whole sentences or lines that belong together."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from work_memory.util.patterns import lazy_pattern

SHORTEST, LONGEST = 140, 360
_HEADING = lazy_pattern(r"\n(?:#{1,6} +(.{1,100})|\*\*([^*\n]{1,80})\*\*:?) *$", re.MULTILINE)
_NEXT_QUESTION = lazy_pattern(r"^[^>\n].*\n+(?=> )", re.MULTILINE)
_BREAKS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r".*[^:\n]\n(?=\n(?! *```))",  # A paragraph, unless it announces what follows.
        r".*[^:\n]\n(?=\S)(?!```)",
        r".*(?:[^\s\d][.!?][*`)\"]{0,2}\s(?=[^a-z])|[。！？])",
        r".*\n",
    )
]
_OPENING_FENCE = lazy_pattern(r"```\w+\n\Z")
_SENTENCE_END = lazy_pattern(r"[.!?]\s|[。！？\n]|\Z")


class Span(NamedTuple):
    start: int
    end: int
    heading: str
    """The heading that it stands under, if it does not start with that."""


def split_passages(text: str) -> Iterator[Span]:
    """Every part of the text is in exactly one passage."""
    start = 0
    for end, heading in _sections(text):
        first = start
        while start < end:
            cut = _cut(text, start, end)
            yield Span(start, cut, heading if start > first else "")
            start = cut


def split_reply(text: str) -> Iterator[Span]:
    """The user's replies to the agent's questions. Neither means anything alone, so each pair is one passage."""
    cuts = [0, *(found.end() for found in _NEXT_QUESTION.finditer(text)), len(text)]
    return (Span(start, end, "") for start, end in pairwise(cuts))


def _sections(text: str) -> Iterator[tuple[int, str]]:
    """The end of each section, and its heading. One that is short, or only announces, is joined to the next."""
    start, heading = 0, ""
    for found in _HEADING.finditer(f"\n{text}") if len(text) > LONGEST else ():
        if text.count("```", 0, found.start()) % 2 == 0:  # In a fenced block it is a comment.
            before = text[max(start, found.start() - SHORTEST) : found.start()].rstrip()
            if len(before) >= SHORTEST // 2 and not before.endswith(":"):
                yield (start := found.start()), heading
            heading = found[1] or found[2]
    yield len(text), heading


def _cut(text: str, start: int, end: int) -> int:
    if end - start <= LONGEST + SHORTEST // 2:
        return end
    for kind in _BREAKS:
        found = kind.match(text, start + SHORTEST, start + LONGEST)
        if found and (fence := _OPENING_FENCE.search(text, found.end() - 20, found.end())):
            found = kind.match(text, start + SHORTEST, fence.start())
        if found:
            return found.end()
    found = _SENTENCE_END.search(text, start + LONGEST, min(end, start + 2 * LONGEST))
    if found and (found[0] or found.end() == end):
        return found.end()
    return text.rfind(" ", start + SHORTEST, start + LONGEST) + 1 or start + LONGEST
