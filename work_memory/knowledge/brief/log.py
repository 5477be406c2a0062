"""Logging a brief that an agent was given. The log has ids and offsets, and the words are read from the store."""

import re
from typing import Literal

import orjson

from work_memory.knowledge.brief import Brief
from work_memory.knowledge.brief.markdown import DIGEST_SECTION, BriefEntry
from work_memory.model import session_mark
from work_memory.paths import Paths
from work_memory.store.shown import LogRow, add_to_log
from work_memory.times import now_ms

PieceKind = Literal["item", "passage", "digest", "command", "failure"]
Citation = tuple[str, list[tuple[int, int]]]
"""An event's id, and the start and end of each sentence that was quoted from it."""
_READ = 20_000
_QUOTED_SHARE = 0.7
"""A brief shortens sentences and drops their markup, so one counts as quoted if it has this share of its words."""


def log_brief(paths: Paths, brief: Brief, agent: str, via: str, session_id: str) -> None:
    pieces: dict[tuple[PieceKind, str], list[Citation]] = {}
    for entry in brief.items:
        kind, key = _piece_of(entry)
        spans = _spans(entry) if kind in ("passage", "digest") else []
        pieces.setdefault((kind, key), []).append((entry.event.event_id, spans))
    if pieces:
        logged = orjson.dumps([(kind, citations) for (kind, _), citations in pieces.items()])
        add_to_log(paths, LogRow(now_ms(), agent, via, session_id and receiver_mark(session_id), brief.project, logged))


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
    for sentence in re.finditer(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", entry.event.text[:_READ], re.MULTILINE):
        words = set(re.findall(r"\w+", sentence[0]))
        if len(words) > 2 and len(words & quoted) >= _QUOTED_SHARE * len(words):
            spans.append(sentence.span())
    return spans
