"""Sessions that a user or an agent opens by name, so that what is written meanwhile stays together."""

import uuid

from work_memory.capture.origin import project_of
from work_memory.capture.writer import OPEN_SESSIONS, Writer
from work_memory.errors import InputError
from work_memory.model import Event, Json, Origin
from work_memory.projects import Project
from work_memory.store import records
from work_memory.store.index.transaction import Transaction
from work_memory.store.store import Store
from work_memory.times import now_ms


def start(store: Store, writer: Writer, name: str, origin: Origin) -> Json:
    if not name.strip():
        raise InputError("give the session a name")
    session_id, title = str(uuid.uuid4()), writer.preparer.label(name)
    opening, repo = writer.prepare(Event(text=f"Session started: {title}"), origin)
    opening.session_id = session_id

    def open_session(transaction: Transaction) -> list[Json]:
        _close(transaction, project_of(transaction, repo))
        transaction.set_local(OPEN_SESSIONS, repo.place, session_id)
        return [
            records.repo_record(repo),
            records.title_record(session_id, title, now_ms()),
            records.event_record(opening),
        ]

    store.write(open_session)
    return {"session_id": session_id, "name": title, "repo_name": repo.name}


def close(store: Store, place: str) -> None:
    with store.writing() as transaction:
        _close(transaction, transaction.projects.of(place))


def _close(transaction: Transaction, project: Project | None) -> None:
    for place in project.places if project else ():
        transaction.set_local(OPEN_SESSIONS, place, None)
