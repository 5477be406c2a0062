"""What repeats the events that are forgotten: items of knowledge, and titles."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from work_memory.knowledge.item import Item, items_of, state_of_items
from work_memory.model import Json
from work_memory.recall.mask import Mask
from work_memory.store.index.snapshot import Snapshot
from work_memory.text import terms

_RUN = 6
"""So many words in a row are a repeat."""
_LEAST = 3
"""A shorter text repeats another only as a whole, and with at least so many words."""
_WORDS_AT_ONCE = 300_000
_Run = tuple[str, ...]
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


class _Said(NamedTuple):
    item: Item
    words: list[str]
    """Of all its texts."""
    short: list[_Run]
    cited: set[str]


def related_items(snapshot: Snapshot, ids: Collection[str], forgotten: Iterable[Json]) -> list[tuple[Item, str]]:
    """The other items that cite one of the events or repeat its words, each with `cites` or `repeats`."""
    said = snapshot.kept("said in items", lambda: _said_in_items(snapshot), state_of_items(snapshot))
    others = [each for each in said if each.item.id not in ids]
    repeating: set[str] = set()
    for texts in _batches(forgotten) if others else ():
        repeating.update(_repeating(others, texts))
    return [
        (item, "repeats" if item.id in repeating else "cites")
        for item, _, _, cited in others
        if item.id in repeating or any(each in ids for each in cited)
    ]


def is_drawn_from(title: str, text: str) -> bool:
    """Whether a title is a part of the text, or has most of its words from it."""
    start = " ".join(title.rstrip(".… ").lower().split())
    own = terms.count_terms(title).keys()
    is_part = bool(start) and start in " ".join(text.lower().split())
    return is_part or 2 * len(own & terms.count_terms(text).keys()) > len(own) > 0


def _said_in_items(snapshot: Snapshot) -> list[_Said]:
    found = []
    for item in items_of(
        snapshot, snapshot.events(Mask.having(snapshot, "scope", "global", "project").numbers()[::-1])
    ):
        text, wordings = _words(item.event.text), [_words(each) for each in item.other_wordings]
        short = [tuple(words) for words in (text, *wordings) if _is_short(words)]
        found.append(
            _Said(
                item,
                [*text, *_words(item.rationale), *chain(*wordings)],
                short,
                {each["ref"] for each in item.evidence},
            )
        )
    return found


def _batches(records: Iterable[Json]) -> Iterator[list[list[str]]]:
    """The words of each text, for as many texts at a time as fit in little memory."""
    batch, size = list[list[str]](), 0
    for record in records:
        batch.append(_words(record.get("text", "")))
        size += len(batch[-1])
        if size >= _WORDS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _repeating(items: list[_Said], texts: list[list[str]]) -> Iterator[str]:
    """Every repeat has the shortest run in common with a text, which rules out most items in one pass."""
    shortest = {run for words in texts for run in _runs(words, _LEAST)}
    near = [each for each in items if not shortest.isdisjoint(_runs(each.words, _LEAST))]
    own = {run for each in near for run in chain(_runs(each.words, _RUN), each.short)}
    shared = {run for size in set(map(len, own)) for words in texts for run in own.intersection(_runs(words, size))}
    short = {tuple(words) for words in texts if _is_short(words)}
    for item, words, own_short, _ in near:
        holds_one = any(not short.isdisjoint(_runs(words, size)) for size in range(_LEAST, _RUN) if short)
        if holds_one or not shared.isdisjoint(chain(_runs(words, _RUN), own_short)):
            yield item.id


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(words: list[str], size: int) -> Iterator[_Run]:
    return zip(*[words[at:] for at in range(size)], strict=False)


def _is_short(words: list[str]) -> bool:
    return _LEAST <= len(words) < _RUN
