"""Keeping the store in step with the agents' note files: what is added, edited and deleted there."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from work_memory import tags
from work_memory.capture.origin import project_of, repo_at
from work_memory.capture.writer import Writer
from work_memory.config import Config
from work_memory.errors import ExcludedError
from work_memory.knowledge.agent_notes import claude_code, codex
from work_memory.knowledge.agent_notes.loaded import NOTE_FILES
from work_memory.knowledge.agent_notes.note import Note
from work_memory.knowledge.ingest.batch import ItemBatch
from work_memory.knowledge.ingest.documents import MAX_DOCUMENT
from work_memory.knowledge.item import items_of
from work_memory.knowledge.statement import Statement
from work_memory.model import Json, Repo, derive_id
from work_memory.sources import this_machine
from work_memory.sources.parsing.files import Unreadable, read_text
from work_memory.store.index.transaction import Transaction
from work_memory.store.store import Store
from work_memory.times import now_ms, to_timestamp
from work_memory.util import mounts

FORMATS = {"claude-code": claude_code.FORMAT, "codex": codex.FORMAT}
"""By the name of the agent's source."""
_GONE = "the agent's notes no longer say it"


class ChangedFile(NamedTuple):
    key: str
    path: Path | None
    """None if it was deleted."""
    state: Json
    """As `NOTE_FILES` holds it, with the new stamp and the notes that it had before."""


def changed_files(store: Store, config: Config, agents: Iterable[str]) -> list[ChangedFile]:
    """An unchanged file costs one `stat`."""
    with store.reading() as snapshot:
        known = dict(snapshot.locals(NOTE_FILES))
    settings, changed = (config.exclude_sources, config.exclude_repos, config.exclude_paths), []
    for agent in (each for each in agents if each in FORMATS):
        for home in filter(mounts.is_folder, FORMATS[agent].homes(this_machine())):
            # A caller with other environment variables looks in other homes, and must not take this one for emptied.
            missing = {key for key, state in known.items() if state["home"] == derive_id(home)}
            for path in sorted(home.glob(FORMATS[agent].pattern)):
                missing.discard(key := derive_id(path))
                with suppress(OSError):
                    status = path.stat()
                    stamp = derive_id(status.st_mtime_ns, status.st_size, *settings)
                    state = known.get(key) or {"agent": agent, "home": derive_id(home), "stamp": "", "notes": {}}
                    changed += [ChangedFile(key, path, state | {"stamp": stamp})] if stamp != state["stamp"] else []
            changed += [ChangedFile(key, None, known[key]) for key in sorted(missing)]
    return changed


class NoteFollower:
    """Takes in some changed files. A note's id is derived from its text, so two machines never overwrite each other."""

    def __init__(self, store: Store, writer: Writer) -> None:
        self._store = store
        self._writer = writer
        self._batches: dict[tuple[str, ...], ItemBatch | None] = {}
        self.added = 0
        self.problems: list[str] = []

    def take(self, files: list[ChangedFile]) -> None:
        states: dict[str, Json | None] = {}
        for key, path, state in files:
            try:
                states[key] = state | {"notes": dict(self._queue(state["agent"], path))} if path else None
            except (Unreadable, OSError) as error:
                states[key] = state
                self.problems.append(self._writer.preparer.label(f"{path}: {error}"))
            except mounts.NotAnsweringError:
                continue
        for batch in filter(None, self._batches.values()):
            batch.flush()
            self.added += batch.report()["added"]
        if states:
            self._store.write(lambda transaction: self._changes(transaction, states))

    def _queue(self, agent: str, path: Path) -> Iterator[tuple[str, str]]:
        """Queue the file's new notes, and yield a digest of the name of each note with its id."""
        preparer, status = self._writer.preparer, path.stat()
        if preparer.exclusions.path(str(path)) or path.is_symlink() or not path.is_file():
            return
        if status.st_size > MAX_DOCUMENT:
            raise Unreadable("larger than the limit of 1 MiB")
        for note in FORMATS[agent].read(path, preparer.text(read_text(path))):
            if batch := self._batch_for(note):
                event = Statement(note.text, note.kind, tags=[tags.AGENT_NOTE]).to_event()
                event.event_id = batch.event_id("agent note", agent, note.text)
                event.channel, event.source, event.cwd = "agent", agent, note.folders[0]
                event.session_id = f"{agent}-notes-{batch.session_key[:8]}"
                event.timestamp = to_timestamp(min(status.st_mtime_ns // 1_000_000, now_ms()))
                with self._store.reading() as snapshot:
                    is_new = snapshot.number_of(event.event_id) is None
                if is_new:  # a known note keeps its date when its file is saved again
                    batch.add(event)
                yield derive_id(note.name or event.event_id)[:13], event.event_id

    def _batch_for(self, note: Note) -> ItemBatch | None:
        """None unless all its folders are in one project, and none is excluded. A guess could leak it to another."""
        folders = tuple(note.folders)
        if folders not in self._batches:
            repos: dict[str, Repo] = {}
            with self._store.reading() as snapshot:
                for repo in (repo_at(snapshot, folder) for folder in folders):
                    project = project_of(snapshot, repo)
                    repos.setdefault(project.key if project else repo.key, repo)
            self._batches[folders] = None
            if len(repos) == 1 and not any(map(self._writer.preparer.exclusions.folder, folders)):
                with suppress(ExcludedError):
                    self._batches[folders] = ItemBatch(self._store, self._writer, *repos.values())
        return self._batches[folders]

    def _changes(self, transaction: Transaction, states: dict[str, Json | None]) -> list[Json]:
        """A note that no file has any more is superseded, and it comes back if a file has it again."""
        known = dict(transaction.locals(NOTE_FILES))
        before, after = _ids_in(known.values()), _ids_in((known | states).values())
        successors: dict[str, str | None] = {}
        for key, state in states.items():
            transaction.set_local(NOTE_FILES, key, state)
            if state and key in known:
                successors |= {old: state["notes"].get(name) for name, old in known[key]["notes"].items()}
        items = items_of(transaction, transaction.events(transaction.listed_numbers(before ^ after)))
        made = []
        for item in sorted((each for each in items if not each.is_protected), key=lambda each: each.id in before):
            if item.id in after and item.ending and item.ending.data.get("reason") == _GONE:
                made.append(self._writer.change(transaction, "reinstate", item.id, "agent"))
            elif item.id in before and not item.ending:
                by = {"by": successor} if (successor := successors.get(item.id)) else {}
                made.append(self._writer.change(transaction, "supersede", item.id, "agent", reason=_GONE, **by))
        return made


def _ids_in(states: Iterable[Json | None]) -> set[str]:
    return {each for state in states if state for each in state["notes"].values()}
