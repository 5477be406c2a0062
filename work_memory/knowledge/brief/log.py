"""Logging a brief that an agent was given. The log has ids and offsets, and the words are read from the store."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import orjson

from work_memory.knowledge.brief import Brief
from work_memory.knowledge.brief.markdown import DIGEST_SECTION, BriefEntry
from work_memory.model import Event, session_mark
from work_memory.paths import Paths
from work_memory.recall.passages.structured import json_as_sentences, without_layout
from work_memory.store.shown import LogRow, add_to_log
from work_memory.times import now_ms

PieceKind = Literal["item", "passage", "digest", "command", "failure"]


class Citation(NamedTuple):
    event_id: str
    spans: Sequence[tuple[int, int]] = ()
    """The start and end of each sentence that was quoted from the event's `quotable_text`."""
    label: str = ""
    """That of a digest's line."""


_READ = 20_000
_QUOTED_SHARE = 0.7
"""A brief shortens sentences and drops their markup, so one counts as quoted if it has this share of its words."""


def log_brief(paths: Paths, brief: Brief, agent: str, via: str, session_id: str) -> None:
    pieces: dict[tuple[PieceKind, str], list[Citation]] = {}
    for entry in brief.items:
        kind, key = _piece_of(entry)
        spans = _spans(entry) if kind in ("passage", "digest") else []
        pieces.setdefault((kind, key), []).append(Citation(entry.event.event_id, spans, entry.label))
    if pieces:
        logged = orjson.dumps([(kind, citations) for (kind, _), citations in pieces.items()], default=tuple)
        add_to_log(paths, LogRow(now_ms(), agent, via, session_id and receiver_mark(session_id), brief.project, logged))


def quotable_text(event: Event) -> str:
    return without_layout(json_as_sentences(event.text))


def receiver_mark(session_id: str) -> str:
    """It stands for the session in the log. A tombstone names the same id once the session is forgotten."""
    return session_mark("imports", session_id)


def _piece_of(entry: BriefEntry) -> tuple[PieceKind, str]:
    if entry.digest_of:
        return "digest", entry.digest_of
    if entry.section == "failure":
        return "failure", ""
    return "item" if entry.item else "command" if entry.section == DIGEST_SECTION else "passage", entry.event.event_id


def _spans(entry: BriefEntry) -> list[tuple[int, int]]:
    quoted, spans = set(re.findall(r"\w+", entry.text)), []
    for sentence in re.finditer(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", quotable_text(entry.event)[:_READ], re.MULTILINE):
        words = set(re.findall(r"\w+", sentence[0]))
        if len(words) > 2 and len(words & quoted) >= _QUOTED_SHARE * len(words):
            spans.append(sentence.span())
    return spans
