"""Direct writes: one event or change at a time, filed under the caller's repository."""

import uuid
from dataclasses import replace
from datetime import date
from time import time_ns

from work_memory.capture.origin import absolute, project_of, repo_of, session_key, typed_file
from work_memory.capture.prepare import Preparer
from work_memory.config import Config
from work_memory.errors import ExcludedError, InputError
from work_memory.git.identity import current_branch
from work_memory.model import EVENT_TYPES, MAX_TEXT, ROLES, Event, Json, Origin, Repo
from work_memory.store import records
from work_memory.store.index.transaction import Transaction
from work_memory.store.store import Store
from work_memory.times import now_ms, parse_time, to_timestamp
from work_memory.util.path_spelling import normalise, working_folder

OPEN_SESSIONS = "open session"
"""The local area that holds, by place, the session that writes in its project join when they name none."""


class Writer:
    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        self.preparer = Preparer(config)

    def write(self, event: Event, origin: Origin) -> Event:
        """Store a new event and return it as stored."""
        event, repo = self.prepare(event, origin)
        self._store.write(lambda _: [records.repo_record(repo), records.event_record(event)])
        return event

    def prepare(self, event: Event, origin: Origin) -> tuple[Event, Repo]:
        """A checked and redacted copy of the event with its defaults filled in, and its repository."""
        _check(event)
        with self._store.reading() as snapshot:
            repo = repo_of(snapshot, origin)
            project, opened = project_of(snapshot, repo), dict(snapshot.locals(OPEN_SESSIONS))
            open_session = next((opened[place] for place in opened if project and place in project.places), None)
            key = session_key(snapshot, repo)
        folder = absolute(origin.repo_path or ".", origin.folder or working_folder())
        is_below = normalise(folder).startswith(f"{normalise(repo.path)}/") and bool(repo.path)
        event = replace(
            event,
            event_id=event.event_id or str(uuid.uuid4()),
            branch=origin.branch or (repo.path and current_branch(repo.path)) or "unknown",
            session_id=origin.session_id or open_session or f"notes-{key[:8]}-{date.today()}",
            source=origin.source or ("mcp" if origin.channel == "agent" else "cli"),
            timestamp=to_timestamp(parse_time(event.timestamp) if event.timestamp else now_ms()),
            position=event.position or time_ns() // 1000,
            channel=origin.channel,
            cwd=event.cwd or (folder if is_below else None),
            topics=[*event.topics, *event.tags],
            files=[typed_file(file, repo, folder) for file in event.files],
        )
        exclusions = self.preparer.exclusions
        if exclusions.repo(repo) or exclusions.event(event, repo) or exclusions.folder(folder):
            raise ExcludedError(f"not stored: {self._store.paths.config} excludes this source, repository or path")
        repo = self.preparer.repo(repo)
        return self.preparer.prepare(event, repo), repo

    def change(self, transaction: Transaction, action: str, target: str, channel: str, **data: object) -> Json:
        """The record of a change, redacted and ordered after every change that this store has seen."""
        clock, redacted = transaction.next_clock(), self.preparer.value(data)
        return records.change_record(str(uuid.uuid4()), action, target, clock, channel, redacted, time=now_ms())


def _check(event: Event) -> None:
    if event.event_type not in EVENT_TYPES:
        raise InputError(f"the type must be one of {', '.join(EVENT_TYPES)}, not {event.event_type!r}")
    if event.event_type == "turn" and event.role not in ROLES:
        raise InputError(f"the role must be one of {', '.join(ROLES)}, not {event.role!r}")
    if not event.text.strip():
        raise InputError("there is no text to store")
    if len(event.text) > MAX_TEXT:
        raise InputError(f"the text has {len(event.text):,} characters; the limit is {MAX_TEXT:,}, so split it")
    if event.exit_code is not None and abs(event.exit_code) >= 2**32:
        raise InputError(f"{event.exit_code} is not an exit code")
