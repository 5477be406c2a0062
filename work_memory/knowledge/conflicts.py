"""Comparing statements: which say the same, and which are close enough to disagree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from work_memory.knowledge.item import Item
from work_memory.tags import AGENT_NOTE
from work_memory.text.terms import fold, is_unspaced, stem, tokenize, words_of
from work_memory.util.patterns import lazy_pattern

_SIGNS = lazy_pattern(r"-?\d+(?:[.,]\d+)*|\w+|[^\w\s.,;:'\"`!。，]|!(?=[=\w])")
_ARTICLES = frozenset(["a", "an", "the", "we"])
_LIGHT = frozenset(map(stem, ["use", "prefer", "always", "never", "instead", "decided", "chose", "please", "all"]))
_COMPARED = 1000
"""Characters of a statement that are compared for a conflict."""
_MAX_COMPARISONS = 50
_SHARE_OF_SHORTER, _SHARE_OF_LONGER = 0.6, 0.35

# Outcomes and bugs tell what happened, so two of them can be alike and both true.
_RIVAL_KINDS = dict.fromkeys(["decision", "fact", "convention", "procedure", "warning"], "claim") | {"goal": "goal"}


def wording(text: str) -> tuple[str, ...]:
    """Equal for statements that differ only in letter case, articles, inflection and punctuation."""
    return tuple(stem(sign) for sign in _SIGNS.findall(fold(text).casefold()) if sign not in _ARTICLES)


@lru_cache(maxsize=16384)
def key_terms(text: str) -> frozenset[str]:
    """One term for each word that carries meaning. In a script without spaces, one for each pair of characters."""
    terms: set[str] = set()
    for token in tokenize(text[:_COMPARED]):
        terms.update(_token_terms(token))
    return frozenset(terms - _LIGHT)


@lru_cache(maxsize=16384)
def _token_terms(token: bytes) -> list[str]:
    return [
        term
        for spelling, wholes, parts in words_of(token)
        for term in (wholes if wholes and not spelling.isascii() and is_unspaced(spelling[0]) else wholes[-1:] or parts)
    ]


def may_conflict(one: Item, other: Item) -> bool:
    """Whether two items of one project speak of the same thing in different words, or one was to replace the other."""
    if one.id == other.id or not one.shares_project(other):
        return False
    if any(a.project in b.overrides and not a.is_global for a, b in ((one, other), (other, one))):
        return False
    if other.id in one.rivals:
        return True
    if other.id in one.others("keep") or one.id in other.others("keep"):
        return False
    if any(each.data.get("restated") and each.data.get("by") == other.id for each in one.changes):
        return True
    if not _can_have_rivals(one) or _RIVAL_KINDS[one.kind] != _RIVAL_KINDS.get(other.kind):
        return False
    if one.event.channel == other.event.channel == "git":
        return False
    if AGENT_NOTE in one.event.tags and AGENT_NOTE in other.event.tags:  # their authors keep them in order
        return False
    files, other_files = one.event.files, other.event.files
    if files and other_files and set(files).isdisjoint(other_files):
        return False
    return _are_close(key_terms(one.event.text), key_terms(other.event.text)) and (
        wording(one.event.text) != wording(other.event.text)
    )


def conflicts(items: Sequence[Item]) -> Iterator[tuple[Item, Item]]:
    """The pairs that may conflict, the newer first. Each item is compared with a bounded number of others."""
    by_id = {item.id: item for item in items}
    holders: defaultdict[str, list[str]] = defaultdict(list)
    claims = [item for item in items if _can_have_rivals(item)]
    is_any_written = any(item.event.channel != "git" for item in claims)
    terms = {item.id: key_terms(item.event.text) for item in claims} if is_any_written else {}
    for item_id, own in terms.items():
        for term in own:
            holders[term].append(item_id)
    seen = set()
    for item in items:
        near = sorted(item.others("conflict") | item.rivals)
        if item.event.channel != "git" and (item.changes or item.rivals):
            near += _sharing_rare_terms(key_terms(item.event.text), holders)
        elif item.event.channel != "git" and (own := terms.get(item.id, frozenset())):
            least = 1 if len(own) <= 2 else _SHARE_OF_LONGER * len(own)
            near += [each for each in _sharing_rare_terms(own, holders) if len(own & terms[each]) >= least]
        for other in (by_id[each] for each in near if each in by_id and each != item.id):
            pair = frozenset([item.id, other.id])
            if pair not in seen and _is_candidate(item, other) and may_conflict(item, other):
                seen.add(pair)
                yield (item, other) if item.order > other.order else (other, item)


def _sharing_rare_terms(terms: frozenset[str], holders: defaultdict[str, list[str]]) -> list[str]:
    found: dict[str, None] = {}
    for ids in sorted(map(holders.__getitem__, sorted(terms)), key=len):
        found |= dict.fromkeys(ids[:_MAX_COMPARISONS])
        if len(found) >= _MAX_COMPARISONS:
            break
    return list(found)[:_MAX_COMPARISONS]


def _is_candidate(one: Item, other: Item) -> bool:
    return bool(one.changes or one.rivals) or _are_close(key_terms(one.event.text), key_terms(other.event.text))


def _can_have_rivals(item: Item) -> bool:
    return item.kind in _RIVAL_KINDS


def _are_close(one: frozenset[str], other: frozenset[str]) -> bool:
    shared, shorter, longer = len(one & other), min(len(one), len(other)), max(len(one), len(other))
    if longer <= 2:
        return shared > 0
    return shared >= 2 and shared >= _SHARE_OF_SHORTER * shorter and shared >= _SHARE_OF_LONGER * longer
