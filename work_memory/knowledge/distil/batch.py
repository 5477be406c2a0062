"""One batch of sessions to distil, within a budget of tokens."""

from dataclasses import dataclass, field
from typing import NamedTuple

from work_memory.errors import InputError
from work_memory.knowledge.brief.markdown import CLOSING, OPENING, quoted
from work_memory.knowledge.brief.tokens import count_tokens
from work_memory.knowledge.distil.instructions import Wording
from work_memory.knowledge.distil.reading import Said, undistilled
from work_memory.knowledge.item import HAND_OFF
from work_memory.knowledge.scope import Scope
from work_memory.model import Json
from work_memory.recall.excerpts import excerpt
from work_memory.recall.sessions import latest_sessions
from work_memory.sessions.digest import CITED

DISTILLED = "distilled"
"""The action of a change which says that a session has been read up to its target."""
MIN_TOKENS, MAX_TOKENS = 3_000, 100_000
MAX_SESSIONS = 40
_KNOWN_SHARE, _KNOWN_WIDTH, _MOST_KNOWN = 0.12, 110, 100
_TOKENS_FOR_AN_ID = 10


class SessionPart(NamedTuple):
    session_id: str
    last_event_id: str
    """Marking this event as distilled says that the part has been read."""
    started: str
    text: str


@dataclass(slots=True)
class DistilBatch:
    prompt: str = ""
    """The instructions and the sessions, or the sentence that says there are none."""
    parts: list[SessionPart] = field(default_factory=list)
    has_more: bool = False

    def to_json(self) -> Json:
        sessions = [{"session_id": each.session_id, "last_event_id": each.last_event_id} for each in self.parts]
        return {"sessions": sessions, "more": self.has_more, "tokens": count_tokens(self.prompt), "prompt": self.prompt}


def next_batch(scope: Scope, wording: Wording, tokens: int, limit: int) -> DistilBatch:
    """The latest sessions are chosen first, since they matter most. They are shown in the order of their time."""
    if not MIN_TOKENS <= tokens <= MAX_TOKENS:
        raise InputError(f"the budget must be from {MIN_TOKENS:,} to {MAX_TOKENS:,} tokens, not {tokens:,}")
    if not 0 < limit <= MAX_SESSIONS:
        raise InputError(f"a batch has from 1 to {MAX_SESSIONS} sessions, not {limit}")
    known = _known(scope, int(tokens * _KNOWN_SHARE))
    room = tokens - count_tokens(wording.prompt(OPENING + known + CLOSING, [], tokens, has_more=True))
    batch = _filled(scope, room, limit)
    if not batch.parts:
        return DistilBatch("No session of this repository is left to distil.")
    batch.parts.sort(key=lambda part: part.started)
    records = "".join([OPENING, known, *(part.text for part in batch.parts), CLOSING])
    last_ids = [_short_id(scope, part.last_event_id) for part in batch.parts]
    batch.prompt = wording.prompt(records, last_ids, tokens, has_more=batch.has_more)
    return batch


def _filled(scope: Scope, room: int, limit: int) -> DistilBatch:
    """A session is cut between exchanges only if it is too long for a batch of its own."""
    batch, marked = DistilBatch(), set(scope.snapshot.changed_by(DISTILLED))
    turns = scope.selection(scope.own, scope.having("type", "turn"), outdated=True)
    for session in latest_sessions(turns):
        lines: list[Said] = []
        for exchange in undistilled(scope, turns, session, marked):
            cost = sum(count_tokens(each.line) for each in exchange)
            cost += 0 if lines else count_tokens(_heading(exchange[0])) + _TOKENS_FOR_AN_ID
            if cost > room or len(batch.parts) == limit:
                batch.has_more = True
                if not batch.parts:
                    batch.parts.append(_part(lines or _leading(exchange, room)))
                return batch
            room -= cost
            lines += exchange
        if lines:
            batch.parts.append(_part(lines))
    return batch


def _leading(exchange: list[Said], room: int) -> list[Said]:
    """The lines that fit of one long exchange. The first always goes, or no batch would get past it."""
    room -= count_tokens(_heading(exchange[0])) + _TOKENS_FOR_AN_ID
    lines = [each for each in exchange if (room := room - count_tokens(each.line)) >= 0]
    return lines or exchange[:1]


def _part(lines: list[Said]) -> SessionPart:
    first = lines[0].event
    text = _heading(lines[0]) + "".join(each.line for each in lines)
    return SessionPart(first.session_id, lines[-1].event.event_id, first.timestamp, text)


def _heading(first: Said) -> str:
    return f"## Session of {first.event.timestamp[:10]}\n"


def _known(scope: Scope, room: int) -> str:
    """The latest of what was written down, so that the agent need not record it again."""
    written = scope.knowledge - scope.having("source", "git") - scope.having("tag", HAND_OFF)
    lines = [
        f"> [{item.id[:CITED]} {item.event.timestamp[:10]}] {quoted(excerpt(item.event.text, (), _KNOWN_WIDTH))}\n"
        for item in scope.newest(written, limit=_MOST_KNOWN)
        if not item.barred
    ]
    lines = [line for line in lines if (room := room - count_tokens(line)) >= 0]
    return "".join(["## Already recorded\n", *lines]) if lines else ""


def _short_id(scope: Scope, event_id: str) -> str:
    return event_id[:CITED] if len(scope.snapshot.numbers_starting(event_id[:CITED], 2)) < 2 else event_id
