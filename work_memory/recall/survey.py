"""A second look at many short hits together.

A short turn has few words to be found by, and whatever stands near a match scores nearly as well as what it was
about. Side by side, the hits show which words go with the question, and which turns told something.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from math import log

import numpy as np
from numpy.typing import NDArray

from work_memory.model import Event
from work_memory.recall.ranking.context import neighbours_of
from work_memory.recall.search import Hit
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import count_terms

# What each stands for is in docs/recall.md. `subject` is search's own signal, counted again.
WEIGHTS = {"theme": 1.6, "news": 1.0, "names": 0.5, "when": 0.4, "subject": 3.0, "place": 0.15}
_READ = 600
_THEMES = 6
_SHOWN_TERMS = 6
_NAME = re.compile(r'(?<=[a-z,] )[A-Z]\w+|"[^"]+"|`[^`]+`')
_WHEN = re.compile(
    r"\b(?:yesterday|ago|recently|tomorrow|tonight|(?:last|next|this) (?:night|week|weekend|month|year|\w+day))\b",
    re.IGNORECASE,
)

Matrix = NDArray[np.float32]


def survey(snapshot: Snapshot, question: str, hits: list[Hit]) -> tuple[list[Hit], list[str]]:
    """The hits in a new order, and the words that they tie most closely to the question."""
    around = neighbours_of(snapshot, [hit.number for hit in hits])
    events = {hit.number: hit.event for hit in hits}
    events |= snapshot.events({number for beside in around.values() for number in beside} - events.keys())
    told = {number: events[number].text[:_READ] for number in sorted(events, key=lambda each: _moment(events, each))}
    terms = {number: set(count_terms(text)) for number, text in told.items()}
    news = _first_mentions(terms)
    names = _first_mentions({number: set(_NAME.findall(text)) for number, text in told.items()})
    themes, words = _themes(terms, around, set(count_terms(question)))
    surveyed = []
    for place, (hit, theme) in enumerate(zip(hits, themes, strict=True), 1):
        signals = {
            "theme": theme,
            "news": news[hit.number] / (news[hit.number] + 3),
            "names": names[hit.number] / (names[hit.number] + 1),
            "when": bool(_WHEN.search(told[hit.number])),
            "subject": hit.signals.get("subject", 0),
            "place": log(len(hits) / place),
        }
        surveyed.append(replace(hit, score=hit.score + sum(WEIGHTS[name] * each for name, each in signals.items())))
    return sorted(surveyed, key=lambda hit: -hit.score), words


def _moment(events: Mapping[int, Event], number: int) -> tuple[str, int, int]:
    return events[number].timestamp, events[number].position, number


def _first_mentions(mentions: Mapping[int, set[str]]) -> dict[int, int]:
    """How many things each event mentions that none before it did."""
    seen: set[str] = set()
    counts = {}
    for number, own in mentions.items():
        counts[number] = len(own - seen)
        seen |= own
    return counts


def _themes(
    terms: Mapping[int, set[str]], around: Mapping[int, list[int]], asked: set[str]
) -> tuple[list[float], list[str]]:
    """Latent semantic analysis of the hits, each with its neighbours: how near each hit lies to the question."""
    holders = Counter(term for own in terms.values() for term in own)
    columns = {term: column for column, term in enumerate(sorted(holders))}
    rarity = np.log((len(terms) + 1) / np.array([holders[term] for term in columns], np.float32))

    def vectors(texts: list[set[str]]) -> Matrix:
        matrix = np.zeros((len(texts), len(columns)), np.float32)
        for row, own in zip(matrix, texts, strict=True):
            row[[columns[term] for term in own]] = 1
        return _unit(matrix * rarity)

    alone = vectors([terms[number] for number in around])
    exchanges = alone.copy()
    for side in (0, 1):
        exchanges += vectors([terms.get(beside[side], set()) for beside in around.values()])
    exchanges = _unit(exchanges)
    strengths, axes = np.linalg.eigh(exchanges @ exchanges.T)
    strengths = strengths.clip(1e-6)
    # The strongest themes count alike, or the one that all hits share would drown the others. Weak ones fade.
    axes *= np.minimum(strengths, strengths[-_THEMES:][0]) ** 2 / np.sqrt(strengths)
    by_term = exchanges.T @ axes
    question = _unit(vectors([asked & columns.keys()]) @ by_term)[0]
    ties = dict(zip(columns, (by_term @ question).tolist(), strict=True))
    shown = {term for number in around for term in terms[number] if holders[term] > 1} - asked
    words = sorted(shown, key=lambda term: (-ties[term], term))[:_SHOWN_TERMS]
    return (_unit(alone @ by_term) @ question).tolist(), words


def _unit(rows: Matrix) -> Matrix:
    scaled: Matrix = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-9))
    return scaled
