"""MemoryService: the Python API, which the command line, the MCP server, the hooks and the page all call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from work_memory.capture.privacy import settings_at
from work_memory.migrate import detect
from work_memory.model import Event, Filters, Json, Origin, Progress
from work_memory.paths import Paths
from work_memory.projects import Project
from work_memory.recall import sessions, statistics
from work_memory.recall.search import Results, name_projects, search
from work_memory.recall.selection import Selection, select
from work_memory.recall.semantic.switch import SemanticSearch
from work_memory.store.index import counts
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.util.files import append_lines
from work_memory.util.path_spelling import working_folder

if TYPE_CHECKING:
    from work_memory.capture.importing.importer import Importer
    from work_memory.capture.writer import Writer
    from work_memory.config import Config
    from work_memory.forget.plan import Plan
    from work_memory.knowledge.api import Knowledge
    from work_memory.recall.trajectory import Trajectory
    from work_memory.store.sync.manager import Sync

_EXPORT_CHUNK = 500


@retried_after_repair
class MemoryService:
    """One store. It is created on first use, and one service may be shared between threads.

    `root` keeps a separate store in `root/data`; `home` stands in for `WORK_MEMORY_HOME`.
    Where a method takes a `folder`, that is the caller's working directory, by default this process's.
    """

    def __init__(self, root: str | Path | Paths | None = None, *, home: str | Path | None = None) -> None:
        self.paths = root if isinstance(root, Paths) else Paths.resolve(root, home)
        self.store = Store(
            self.paths, lambda: settings_at(self.paths.config), on_first_use=lambda: detect.take_in(self.store)
        )
        self.meaning = SemanticSearch(self.store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    @property
    def notices(self) -> list[str]:
        """What the store has to tell the user, such as that it repaired itself."""
        return self.store.notices

    def limit_waits(self, seconds: float) -> None:
        """For a caller with a deadline: wait no longer for the lock or the sync folder, and leave upkeep to others."""
        self.store.limit_waits(seconds)

    # The parts that searching does not need are loaded on use, with the settings as they are then.

    @property
    def config(self) -> Config:
        from work_memory.config import load_config

        return load_config(self.paths.config)

    @property
    def writer(self) -> Writer:
        from work_memory.capture.writer import Writer

        return Writer(self.store, self.config)

    @property
    def importer(self) -> Importer:
        """Finds and imports histories."""
        from work_memory.capture.importing.importer import Importer

        return Importer(self.store, self.config)

    @property
    def knowledge(self) -> Knowledge:
        """Decisions, facts and goals, and the briefs made of them."""
        from work_memory.knowledge.api import Knowledge

        return Knowledge(self.store, lambda: self.writer, self.meaning)

    @property
    def sync(self) -> Sync:
        """Joins, leaves and reports on a sync folder. Ordinary reads and writes exchange with it by themselves."""
        from work_memory.store.sync.manager import Sync

        return Sync(self.store)

    # Writing

    def store_turn(self, text: str, role: str, origin: Origin = Origin(), **fields: Any) -> Event:
        """`fields` are others of `Event`, such as `tags`, `files` or `timestamp`."""
        return self.writer.write(Event(event_type="turn", text=text, role=role, **fields), origin)

    def store_note(self, text: str, title: str | None = None, origin: Origin = Origin(), **fields: Any) -> Event:
        return self.writer.write(Event(event_type="note", text=text, title=title, **fields), origin)

    def store_command(self, command: str, origin: Origin = Origin(), **fields: Any) -> Event:
        return self.writer.write(Event(event_type="command", text=command, command_text=command, **fields), origin)

    # Recall

    def search(
        self,
        query: str = "",
        filters: Filters = Filters(),
        *,
        limit: int = 20,
        offset: int = 0,
        sort: str = "relevance",
        folder: str | None = None,
    ) -> Results:
        """The best matches on the whole machine or, without a query, the newest events."""
        notes: list[str] = []
        nearness = self.meaning.lookup(query if sort == "relevance" else "", notes)
        with self.selecting(filters, folder) as selection:
            results = search(selection, query, limit=limit, offset=offset, sort=sort, near=nearness(selection.snapshot))
            results.notes += notes
            if not results.hits and limit:
                results.notes.append(_advice(selection.snapshot, filters, offset))
            return results

    def recall_project(
        self, query: str = "", filters: Filters = Filters(), *, folder: str | None = None, **paging: Any
    ) -> Results:
        """As `search`, in the repository at `folder` unless the filters name one. It says if others have hits."""
        named = filters.repo_names or filters.repo_paths
        own = filters if named else replace(filters, repo_paths=[folder or working_folder()])
        results = self.search(query, own, folder=folder, **paging)
        if query.strip() and not results.more and not paging.get("offset"):
            found = {hit.event.event_id for hit in results.hits}
            wide = self.search(query, replace(filters, repo_names=(), repo_paths=()), folder=folder).hits
            if names := list(dict.fromkeys(hit.event.repo_name for hit in wide if hit.event.event_id not in found)):
                results.notes.append(f"Other repositories have hits: {', '.join(names[:5])}. Search all to see them.")
        return results

    def follow_leads(
        self,
        query: str = "",
        filters: Filters = Filters(),
        *,
        limit: int = 20,
        max_depth: int = 2,
        branch_limit: int = 3,
        folder: str | None = None,
    ) -> Trajectory:
        """Split the question and follow leads from its hits. Returns the hits with the steps that found them."""
        from work_memory.recall.recursive import explore
        from work_memory.recall.trajectory import Trajectory

        nearness = self.meaning.lookup(query, [])
        with self.selecting(filters, folder) as selection:
            root, hits = explore(selection, query, limit, max_depth, branch_limit, nearness(selection.snapshot))
        return Trajectory(root, hits, filters, limit, max_depth, branch_limit)

    def recursive_recall(
        self, query: str = "", filters: Filters = Filters(), *, log_dir: str | Path | None = None, **bounds: Any
    ) -> Json:
        """The JSON of `follow_leads`, which is also written to a file in `log_dir`."""
        if not log_dir:
            return self.follow_leads(query, filters, **bounds).to_json()
        preparer = self.writer.preparer
        # The steps take a query apart, after which a secret in it could no longer be recognised.
        trajectory = self.follow_leads(preparer.text(query), filters, **bounds)
        return trajectory.write_log(Path(log_dir).expanduser(), preparer.value)

    def complete_query(self, query: str) -> tuple[str, str] | None:
        """If nothing has the query's last word: that word, and the query with the commonest word that starts so."""
        from work_memory.recall.suggestions import completion

        with self.store.reading() as snapshot:
            return completion(snapshot, query)

    def filter_choices(self, chosen_repo: str = "") -> tuple[dict[str, str], list[str]]:
        """What there is to filter by: the repositories' labels by value, and the sources."""
        from work_memory.recall.suggestions import repo_options, source_options

        with self.store.reading() as snapshot:
            return repo_options(snapshot, chosen_repo), source_options(snapshot)

    def already_shown(self, session_id: str) -> AbstractContextManager[set[str]]:
        """The ids of what an agent's session has been given, to be added to. Its other callers wait meanwhile."""
        from work_memory.store.shown import already_shown

        return already_shown(self.paths, session_id)

    def summarize_topic(self, topic: str, filters: Filters = Filters(), *, limit: int = 10) -> Json:
        with self.selecting(filters) as selection:
            return statistics.summarize_topic(selection, topic, limit)

    def show(self, event_id: str, *, before: int = 0, after: int = 0) -> sessions.Surroundings:
        """An event, by its id or the start of it, with up to so many events on each side."""
        with self.store.reading() as snapshot:
            return sessions.surroundings(snapshot, event_id, before, after)

    def sessions(self, filters: Filters = Filters(), *, limit: int = 20, offset: int = 0) -> list[Json]:
        with self.selecting(filters) as selection:
            return sessions.list_sessions(selection, limit, offset)

    def events(self, filters: Filters = Filters()) -> Iterator[Event]:
        """Every event that the filters let through, oldest first, read a few at a time."""
        with self.selecting(filters) as selection:
            numbers = list(selection.newest_first())[::-1]
            for start in range(0, len(numbers), _EXPORT_CHUNK):
                events = selection.snapshot.events(numbers[start : start + _EXPORT_CHUNK]).values()
                name_projects(selection.snapshot, events)
                yield from events

    @contextmanager
    def selecting(self, filters: Filters, folder: str | None = None) -> Iterator[Selection]:
        """The events that the filters let through, in one consistent view of the store."""
        with self.store.reading() as snapshot:
            if typed := filters.session_ids:
                filters = replace(filters, session_ids=[sessions.whole_session_id(snapshot, each) for each in typed])
            if filters.as_of:
                from work_memory.knowledge.scope import with_time_of_commit

                filters = with_time_of_commit(snapshot, filters, folder or working_folder())
            if filters.repo_paths:
                from work_memory.capture.origin import with_project_keys

                filters = with_project_keys(snapshot, filters, folder or working_folder())
            yield select(snapshot, filters, folder)

    # Projects

    def projects(self) -> list[Json]:
        with self.store.reading() as snapshot:
            return statistics.list_projects(snapshot)

    def activity(self, days: int = 90) -> list[Json]:
        with self.store.reading() as snapshot:
            return statistics.activity(snapshot, days)

    def project(self, name: str) -> Project:
        """The project with this name, key, remote or path."""
        from work_memory.capture.project_changes import find_project

        with self.store.reading() as snapshot:
            return find_project(snapshot, name)

    def rename_project(self, project: str, name: str) -> Project:
        from work_memory.capture import project_changes

        return project_changes.rename(self.store, self.writer, project, name)

    def merge_projects(self, project: str, into: str) -> Project:
        from work_memory.capture import project_changes

        return project_changes.merge(self.store, self.writer, project, into)

    def split_project(self, part: str) -> Project:
        """Make a checkout's path, a remote or a project that was merged away a project of its own, and return it."""
        from work_memory.capture import project_changes

        return project_changes.split(self.store, self.writer, part)

    # The store

    def status(self) -> Json:
        """Where the store is, what it holds, and the health of its sources."""
        from work_memory.capture.importing.source_health import source_health

        paths, sync = self.paths, self.sync.status()
        with self.store.reading() as snapshot:
            return {
                "db_path": str(paths.database),
                "archive_path": str(paths.archive),
                "config_path": str(paths.config),
                "events": snapshot.totals.get("events", 0),
                "sessions": counts.sessions(snapshot),
                "repos": len(statistics.list_projects(snapshot)),
                "bytes": sum(path.stat().st_size for path in (paths.database, paths.archive) if path.exists()),
                "damaged_records": snapshot.totals.get("damaged", 0),
                "newer_records": snapshot.totals.get("newer", 0),
                "excluded_records": snapshot.hidden().get("excluded", 0),
                "records_with_secrets": snapshot.hidden().get("secret", 0),
                "sources": source_health(paths, snapshot),
                "embedding": self.meaning.status(),
                "sync": sync,
                "legacy": detect.taken(paths),
            }

    def check_writing(self, wait: float) -> bool:
        """Commit a value under the lock and read it back. The value is no event, so recall never shows it."""
        proof = os.urandom(8).hex()
        with self.store.lock.held(wait=wait):
            append_lines(self.paths.archive, b"")
            with self.store.writing() as transaction:
                transaction.set_local("doctor", "proof", proof)
            with self.store.reading() as snapshot:
                return bool(snapshot.local("doctor", "proof") == proof)

    @contextmanager
    def editing_config(self) -> Iterator[Path]:
        """The settings file, under the store's lock. It is the file itself, so that a link to it stays a link."""
        with self.store.locked():
            yield self.paths.config.resolve()

    def is_behind(self, pause: Callable[[], None] = lambda: None) -> bool:
        """Whether `refresh` has work to do. It costs a look at each history file, and calls `pause` between them."""
        return self.importer.is_behind(pause=pause) or self.meaning.has_work()

    def refresh(self) -> None:
        """Catch up with the followed histories, and embed new events for a while."""
        self.importer.refresh()
        self.meaning.follow(seconds=15)

    def rebuild(self, progress: Progress | None = None) -> Json:
        """Derive the index again from the archive, and return the status."""
        self.store.rebuild(progress)
        return self.status()

    def verify(self, progress: Progress | None = None) -> Json:
        """Check every checksum, and that the archive and the index agree."""
        from work_memory.store.index.verify import verify

        return verify(self.store, progress)

    def backup(self, folder: str | Path, *, passphrase: str | None = None, keep: int | None = None) -> Path:
        """Write a verified zip into the folder. `keep` then deletes all but so many of this store's backups there."""
        from work_memory.store import backup

        return backup.create(self.store, Path(folder).expanduser().absolute(), passphrase=passphrase, keep=keep)

    def restore(
        self, path: str | Path, *, passphrase: Callable[[], str | None] = lambda: None, progress: Progress | None = None
    ) -> Json:
        """Check a backup, of this version or of 0.1.0, and merge it. `passphrase` is called if it is encrypted."""
        from work_memory.migrate.convert import Migration
        from work_memory.store import backup

        with backup.opened(Path(path).expanduser()) as opened:
            if opened.is_legacy:
                return Migration(self.store, self.config).take_backup(opened.zip)
            if opened.is_encrypted:
                opened.unlock(passphrase())
            return backup.restore(self.store, opened, progress)

    def preview_forget(
        self,
        ids: Sequence[str] = (),
        filters: Filters = Filters(),
        text: str | None = None,
        folder: str | None = None,
        *,
        secrets: bool = False,
        excluded: bool = False,
        with_items: bool = False,
    ) -> Plan:
        """What forgetting would erase. Raises `NotFoundError` if that is nothing.

        Select by ids, by filters, by a text, the stored `secrets`, or what is `excluded`.
        `with_items` also takes the knowledge that cites or repeats the events.
        """
        from work_memory import forget

        return forget.preview(
            self.store, ids, filters, text, folder, secrets=secrets, excluded=excluded, with_items=with_items
        )

    def forget(self, plan: Plan) -> Json:
        """Erase what `preview_forget` found: here, in the sync folder and, once they sync, on other machines."""
        from work_memory import forget

        return forget.carry_out(self.store, plan)


def _advice(snapshot: Snapshot, filters: Filters, offset: int) -> str:
    unknown = [name for name in filters.repo_names if not snapshot.projects.named(name)]
    if not snapshot.totals.get("events"):
        return "The store is empty. `work-memory import` brings in this machine's chat histories."
    if unknown:
        return f"No repository is named {unknown[0]!r}. `work-memory repos` lists them."
    if offset:
        return "There are no more results. Try a smaller offset."
    if filters != Filters():
        return "Nothing matches. Try fewer filters, or other words."
    return "Nothing matches. Try other or fewer words, without quotes."
