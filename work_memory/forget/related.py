"""What repeats the events that are forgotten: items of knowledge, and titles."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from work_memory.knowledge.item import Item, items_of
from work_memory.model import Json
from work_memory.recall.mask import Mask
from work_memory.store.index.snapshot import Snapshot
from work_memory.text import terms

_RUN = 6
"""So many words in a row are a repeat."""
_LEAST = 3
"""A shorter text repeats another only as a whole, and with at least so many words."""
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def related_items(snapshot: Snapshot, ids: Collection[str], forgotten: Iterable[Json]) -> list[tuple[Item, str]]:
    """The other items that cite one of the events or repeat its words, each with `cites` or `repeats`."""
    numbers = Mask.having(snapshot, "scope", "global", "project").numbers()[::-1]
    items = [item for item in items_of(snapshot, snapshot.events(numbers)) if item.id not in ids]
    runs: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    said = {item.id: _words("\n".join([item.event.text, item.rationale, *item.other_wordings])) for item in items}
    for item in items:
        short_texts = (run for text in (item.event.text, *item.other_wordings) for run in _whole(_words(text)))
        for run in [*_runs(said[item.id], _RUN), *short_texts]:
            runs[run].add(item.id)
    sizes, repeating, short = set(map(len, runs)), set[str](), set[tuple[str, ...]]()
    for record in forgotten if items else ():
        words = _words(record.get("text", ""))
        short.update(_whole(words))
        repeating.update(each for size in sizes for run in runs.keys() & _runs(words, size) for each in runs[run])
    related = []
    for item in items:
        holds_one = any(not short.isdisjoint(_runs(said[item.id], size)) for size in range(_LEAST, _RUN) if short)
        if item.id in repeating or holds_one:
            related.append((item, "repeats"))
        elif any(each["ref"] in ids for each in item.evidence):
            related.append((item, "cites"))
    return related


def is_drawn_from(title: str, text: str) -> bool:
    """Whether a title is a part of the text, or has most of its words from it."""
    start = " ".join(title.rstrip(".… ").lower().split())
    own = terms.count_terms(title).keys()
    is_part = bool(start) and start in " ".join(text.lower().split())
    return is_part or 2 * len(own & terms.count_terms(text).keys()) > len(own) > 0


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(words: list[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[at:] for at in range(size)), strict=False)


def _whole(words: list[str]) -> list[tuple[str, ...]]:
    return [tuple(words)] if _LEAST <= len(words) < _RUN else []
