"""The last step of ranking: which few sentences of the best exchanges answer the question."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import log
from operator import attrgetter

from work_memory import tags
from work_memory.model import FAILED, Event
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.passages import Passage, moment_of
from work_memory.recall.passages.gather import GatheredEvent, gather
from work_memory.recall.passages.split import SHORTEST, split_passages, split_reply
from work_memory.recall.passages.structured import json_as_sentences, without_layout
from work_memory.recall.query import comparable
from work_memory.recall.ranking.ranker import Near, Ranking
from work_memory.text.terms import count_terms
from work_memory.text.vague import VAGUE
from work_memory.util.patterns import lazy_pattern

EXCHANGES = 8

# What each signal stands for is in docs/architecture.md.
WEIGHTS = {
    "words": 2.0,
    "words before": 1.0,
    "exchange": 2.0,
    "session": 3.5,
    "depth": -1.1,
    "recent": 1.7,
    "reason": 1.0,
    "log": -1.5,
    "look": -3.0,
    "announcement": -1.5,
    "echo": -1.5,
    "own words": 3.5,
    "conclusion": 1.6,
    "correction": 2.0,
    "prompt": 0.9,
    "command": 0.6,
}
_KIND_SIGNALS = {
    "answer": "conclusion",
    "plan": "conclusion",
    "note": "conclusion",
    "reply": "correction",
    "prompt": "prompt",
    "command": "command",
}
_READ_CLOSELY = 40
_LONGEST_TEXT = 40_000
_REASON = lazy_pattern(r"\b(?:because|since|so that|due to|instead|rather than|avoid\w*|problem|reason)\b|因为|ため")
_ANNOUNCEMENT = lazy_pattern(r"\b(?:[Ll]et me|I['’](?:ll|m \w+ing))\b")
_LOOK = lazy_pattern(
    r"(?:cd \S+ *(?:&&|;) *)?(?:grep|rg|sed -n|cat(?!.*>)|head|tail|nl|ls|find|git (?:diff|show|log)) "
)
"""A command that only reads. It names what was looked for, and its output is not kept."""
_NOT_SIGNS = lazy_pattern(r"[^\d{}\[\]<>=;/\\\"]+")


def best_passages(ranking: Ranking, near: Near | None = None, exchanges: int = EXCHANGES) -> list[Passage]:
    """Every passage of the best `exchanges`, the best first. Repeats are still among them, and there is no bar."""
    sources = gather(ranking, near, exchanges)
    times = sorted(moment_of(source.event) for source in sources)
    asks_for_user = ranking.query.asks_what_the_user_said
    asks_why = ranking.query.asks_why
    passages: list[Passage] = []
    for source in sources:
        signals = {
            "exchange": source.exchange_score,
            "session": source.session_score,
            "recent": times.index(moment_of(source.event)) / len(times),
            "own words": asks_for_user and source.event.role == "user",
        }
        if source.kind in _KIND_SIGNALS:
            signals[_KIND_SIGNALS[source.kind]] = 1.0
        passages += passages_of(ranking, source, signals)
    # The words count against the most that any passage has, since a long question is never matched in full.
    most = max([0.01, *(each.share for each in passages)])
    for passage in passages:
        passage.signals["words"] /= most
        passage.signals["words before"] /= most
        passage.score = sum([WEIGHTS[name] * value for name, value in passage.signals.items()])
    passages.sort(key=attrgetter("score"), reverse=True)
    asked = {each.term for each in ranking.query_terms.found}
    for passage in islice(passages, _READ_CLOSELY):
        closer = _faults(passage, asked) | {"reason": asks_why and bool(_REASON.search(passage.text.lower()))}
        passage.signals |= closer
        passage.score += sum([WEIGHTS[name] * value for name, value in closer.items()])
    return sorted(passages, key=attrgetter("score"), reverse=True)


def passages_of(ranking: Ranking, source: GatheredEvent, signals: dict[str, float]) -> Iterator[Passage]:
    event, query_terms = source.event, ranking.query_terms
    text, held = _said(ranking, event), ranking.held(source.number)
    spellings = [(1 << index, each.spelling) for index, each in enumerate(query_terms.found) if held >> index & 1]
    asked, before = [spelling for _, spelling in spellings], 0
    for position, span in enumerate(split_reply(text) if tags.REPLY in event.tags else split_passages(text)):
        if not (own := text[span.start : span.end].strip()):
            continue
        lowered = comparable(f"{span.heading} {own}") if spellings else ""
        here = sum([bit for bit, spelling in spellings if spelling in lowered and _has_word(lowered, spelling)])
        share = query_terms.share_of(here)
        more = {"words": share, "words before": query_terms.share_of(before & ~here), "depth": log(1 + position)}
        before = here
        unfold = partial(without_layout, text, span.start, span.end, asked=asked)
        place = event, source.number, source.kind, source.exchange, position
        yield Passage(*place, own, span.heading, here, share, signals | more, unfold)


def _said(ranking: Ranking, event: Event) -> str:
    text = without_boilerplate(ranking.snapshot, event.text) if event.role == "user" else event.text
    text = json_as_sentences(text)
    if len(text) <= _LONGEST_TEXT:
        return text
    # Of a huge paste, the stretch around the rarest word that it has is enough.
    lowered = text.lower()
    places = (lowered.find(each.spelling) for each in sorted(ranking.query_terms.found, key=lambda each: -each.weight))
    at = next((at for at in places if at >= 0), 0)
    start = text.rfind("\n", max(0, at - _LONGEST_TEXT // 4), at) + 1 or max(0, at - _LONGEST_TEXT // 4)
    return text[start : start + _LONGEST_TEXT]


def _has_word(lowered: str, spelling: str) -> bool:
    """A short spelling turns up inside other words, so it must start one."""
    return len(spelling) > 3 or not spelling.isascii() or bool(re.search(f"(?<![a-z]){re.escape(spelling)}", lowered))


def _faults(passage: Passage, asked: set[str]) -> dict[str, float]:
    """The ways in which a passage can have the right words and still tell nothing."""
    text, kind = passage.text, passage.kind
    return {
        # Pasted output and code are dense with digits, brackets and slashes.
        "log": 8 * len(_NOT_SIGNS.sub("", text)) > len(text) > 100,
        "look": kind == "command" and passage.event.outcome != FAILED and bool(_LOOK.match(passage.event.text)),
        "announcement": kind == "narration" and (text.endswith(":") or bool(_ANNOUNCEMENT.search(text, 0, 40))),
        "echo": kind == "prompt" and not passage.signals["own words"] and _only_asks(text, asked),
    }


def _only_asks(prompt: str, asked: set[str]) -> bool:
    """Whether it is a question, or says nothing that the query does not."""
    return prompt.endswith(("?", "？")) or (len(prompt) < SHORTEST and count_terms(prompt).keys() - VAGUE <= asked)
