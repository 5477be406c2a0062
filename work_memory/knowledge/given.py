"""`MemoryService.given`: what agents were given lately, and the pieces of it that the user has marked as unhelpful.

A mark is a change to an event or, for a digest, to its session. So it syncs, and is erased or hidden with them.
"""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import orjson

from work_memory.capture.writer import Writer
from work_memory.errors import NotFoundError
from work_memory.knowledge.brief.log import Citation, PieceKind, quotable_text, receiver_mark
from work_memory.knowledge.brief.markdown import cited
from work_memory.knowledge.find_error.aftermath import has_failed
from work_memory.knowledge.item import UNHELPFUL
from work_memory.knowledge.scope import Scope, scope_of, unhelpful_ids
from work_memory.knowledge.session_context import reader_of, tellable_lines
from work_memory.model import Event, Json, Origin
from work_memory.recall.excerpts import excerpt
from work_memory.recall.search import name_projects
from work_memory.recall.sessions import find_number, whole_session_id
from work_memory.recall.shown_projects import is_shown
from work_memory.sessions.command_forms import runs_in
from work_memory.sessions.digest import CITED, DigestLine
from work_memory.sessions.reader import DigestReader
from work_memory.store.index import order
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.records import entry_of
from work_memory.store.shown import LogRow, read_log
from work_memory.store.store import Store
from work_memory.times import to_timestamp

OCCASIONS = {
    "start": "at the start of a session",
    "prompt": "with a prompt",
    "edit": "before an edit",
    "failure": "after a command failed",
    "mcp": "when it asked for a brief",
    "cli": "by the brief command",
}
_WIDTH = 400
_SESSIONS = 5_000
"""The session that was given something is looked for among so many of the latest."""


@dataclass(frozen=True, slots=True)
class Piece:
    kind: PieceKind
    event: Event
    """The first that it cites."""
    text: str
    is_unhelpful: bool

    @property
    def id(self) -> str:
        return self.event.session_id if self.kind == "digest" else self.event.event_id

    @property
    def short_id(self) -> str:
        """The ids of some agents' sessions start with the time, so a digest's is not cut."""
        return self.id if self.kind == "digest" else self.id[:CITED]

    def to_json(self) -> Json:
        own = {"id": self.id, "kind": self.kind, "unhelpful": self.is_unhelpful}
        return own | cited(self.event) | {"text": self.text}


@dataclass(frozen=True, slots=True)
class Delivery:
    """One brief, or one answer of a hook."""

    timestamp: str
    agent: str
    via: str
    """A key of `OCCASIONS`."""
    session_id: str
    """Empty if the agent named none, and until the session is imported."""
    repo_name: str
    pieces: list[Piece]

    @property
    def occasion(self) -> str:
        return OCCASIONS.get(self.via, self.via)

    def to_json(self) -> Json:
        head = {name: getattr(self, name) for name in ("timestamp", "agent", "via", "session_id", "repo_name")}
        return head | {"pieces": [each.to_json() for each in self.pieces]}


@retried_after_repair
class Given:
    """`origin` says which project is meant, by `folder`, `repo_path` or `repo_name`. None means every project."""

    def __init__(self, store: Store, writer: Callable[[], Writer]) -> None:
        self._store = store
        self._writer = writer

    def lately(
        self, origin: Origin | None = None, *, session_id: str | None = None, limit: int = 20, offset: int = 0
    ) -> list[Delivery]:
        """On this machine, newest first. What has been forgotten or excluded since is left out."""
        rows = read_log(self._store.paths)
        with self._store.reading() as snapshot:
            if session_id:
                wanted = receiver_mark(whole_session_id(snapshot, session_id))
                rows = [row for row in rows if row.session == wanted]
            return list(islice(_deliveries(scope_of(snapshot, origin), rows), offset, offset + limit))

    def unhelpful(self, origin: Origin | None = None, *, limit: int = 20, offset: int = 0) -> list[Piece]:
        """What is marked, the latest mark first."""
        with self._store.reading() as snapshot:
            scope, marked = scope_of(snapshot, origin), unhelpful_ids(snapshot)
            here, pieces = scope.own | scope.knowledge, (_piece(snapshot, each, marked) for each in reversed(marked))
            own = (each for each in pieces if each and (snapshot.number_of(each.event.event_id) or 0) in here)
            return list(islice(own, offset, offset + limit))

    def mark(self, piece_id: str, *, unhelpful: bool = True) -> Piece:
        """Keep an event, or a session's digest, out of hooks and briefs, or let it in again. Searches still find it."""
        writer = self._writer()
        with self._store.writing() as transaction:
            piece = _found(transaction, piece_id)
            if piece.is_unhelpful != unhelpful:
                change = writer.change(transaction, UNHELPFUL, piece.id, "user", lifted=not unhelpful)
                self._store.append(transaction, [entry_of(change)])
        return replace(piece, is_unhelpful=unhelpful)


def _deliveries(scope: Scope, rows: list[LogRow]) -> Iterator[Delivery]:
    snapshot = scope.snapshot
    latest = order.session_ids(snapshot, islice(order.latest_sessions(snapshot), _SESSIONS if rows else 0))
    sessions = {receiver_mark(each): each for each in latest.values()}
    forgotten, marked = snapshot.forgotten({row.session for row in rows}), unhelpful_ids(snapshot)
    reader = reader_of(replace(scope, everywhere=True))
    for row in rows:
        project = snapshot.projects.of(row.project)
        is_hidden = row.project and not (project and is_shown(snapshot, project))
        if is_hidden or row.session in forgotten or not (scope.everywhere or project is scope.project):
            continue
        logged = [(kind, [Citation(*each) for each in citations]) for kind, citations in orjson.loads(row.pieces)]
        pieces = (_logged(reader, kind, citations, marked) for kind, citations in logged)
        if left := list(filter(None, pieces)):
            receiver, name = sessions.get(row.session, ""), project.name if project else ""
            yield Delivery(to_timestamp(row.time), row.agent, row.via, receiver, name, left)


def _logged(reader: DigestReader, kind: PieceKind, citations: list[Citation], marked: Container[str]) -> Piece | None:
    snapshot = reader.snapshot
    quotes = [(event, each) for each in citations if (event := snapshot.event(each.event_id))]
    if not quotes:
        return None
    first = quotes[0][0]
    name_projects(snapshot, [first])
    digest = reader.with_id(first.session_id) if any(each.label for each in citations) else None
    told = tellable_lines(digest) if digest else []
    texts = (text for event, citation in quotes for text in _texts(event, citation, kind, told))
    is_marked = (first.session_id if kind == "digest" else first.event_id) in marked
    return Piece(kind, first, "\n".join(dict.fromkeys(excerpt(text, (), _WIDTH) for text in texts)), is_marked)


def _texts(event: Event, citation: Citation, kind: PieceKind, told: list[DigestLine]) -> list[str]:
    """A digest's line is composed again. If the session has gone on and lacks it, its sentences stand for it."""
    label, whole = citation.label, quotable_text(event)
    texts = [each.text for each in told if (each.label, each.event_id) == (label, event.event_id)]
    texts = texts or [" ".join(whole[slice(*at)] for at in citation.spans) or _unquoted(event, kind)]
    return [f"{label}: {text}" for text in texts] if label else texts


def _unquoted(event: Event, kind: PieceKind) -> str:
    """What stands for an event of which the log names no sentence."""
    if kind == "command" and (usual := [run.command for run in runs_in(event)]):
        return "; ".join(usual)
    return event.text if kind == "failure" and has_failed(event) else event.command_text or quotable_text(event)


def _found(snapshot: Snapshot, typed: str) -> Piece:
    wanted = typed.strip("[] ").encode(errors="replace").decode()
    try:
        number = find_number(snapshot, wanted)
    except NotFoundError:
        whole = whole_session_id(snapshot, wanted)
    else:
        whole = snapshot.events([number])[number].event_id
    piece = _piece(snapshot, whole, unhelpful_ids(snapshot))
    if piece is None:
        raise NotFoundError(f"no event or session has the id {wanted!r}; `work-memory review given` lists the ids")
    return piece


def _piece(snapshot: Snapshot, piece_id: str, marked: Container[str]) -> Piece | None:
    """By its whole id. A digest is shown as its session's first event."""
    kind: PieceKind = "digest"
    if event := snapshot.event(piece_id):
        ran: PieceKind = "failure" if has_failed(event) else "command"
        kind = "item" if event.knowledge else ran if event.command_text else "passage"
    else:
        event = next(iter(snapshot.events(order.in_sessions(snapshot, piece_id)[:1]).values()), None)
    return _logged(reader_of(scope_of(snapshot, None)), kind, [Citation(event.event_id)], marked) if event else None
