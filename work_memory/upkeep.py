"""The half of `MemoryService` that opens a store and looks after it: status, imports, sync, backup and forgetting."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

from work_memory.capture.privacy import settings_at
from work_memory.migrate import detect
from work_memory.model import Filters, Json, Progress, derive_id
from work_memory.paths import Paths
from work_memory.recall.semantic.switch import SemanticSearch
from work_memory.store.index import counts
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.store import Store
from work_memory.util.files import append_lines

if TYPE_CHECKING:
    from work_memory.capture.exclusions import Exclusions
    from work_memory.capture.importing.importer import Importer
    from work_memory.config import Config
    from work_memory.forget.plan import Plan
    from work_memory.knowledge.following import Follower
    from work_memory.store.sync.manager import Sync


@retried_after_repair
class Upkeep:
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
    def _exclusions(self) -> Exclusions:
        from work_memory.capture.exclusions import Exclusions

        return Exclusions(self.config)

    @property
    def importer(self) -> Importer:
        """Finds and imports histories."""
        from work_memory.capture.importing.importer import Importer

        return Importer(self.store, self.config)

    @property
    def follower(self) -> Follower:
        """Takes in the agents' own notes, and what git says."""
        from work_memory.knowledge.following import Follower

        return Follower(self.store, self.config)

    @property
    def sync(self) -> Sync:
        """Joins, leaves and reports on a sync folder. Ordinary reads and writes exchange with it by themselves."""
        from work_memory.store.sync.manager import Sync

        return Sync(self.store)

    def status(self) -> Json:
        """Where the store is, what it holds, and the health of its sources."""
        from work_memory.capture.importing.source_health import source_health
        from work_memory.recall import statistics

        paths, sync = self.paths, self.sync.status()
        with self.store.reading() as snapshot:
            return {
                "db_path": str(paths.database),
                "archive_path": str(paths.archive),
                "config_path": str(paths.config),
                "events": snapshot.totals.get("events", 0),
                "sessions": counts.sessions(snapshot),
                "repos": len(statistics.list_projects(snapshot, self._exclusions.repo)),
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

    def unfollowed_sources(self) -> list[str]:
        """The agents with a history on this machine that is not imported automatically, such as a new kind."""
        from work_memory.capture.importing.importer import agent_sources
        from work_memory.capture.importing.source_health import followed
        from work_memory.sources import SOURCES

        waiting = set(agent_sources()) - followed(self.paths).keys()
        found = {file["source"] for file in self.importer.discover()} if waiting else set()
        return sorted({SOURCES[name].part_of or name for name in found} & waiting)

    def history_files(self, limit: int) -> list[Json]:
        """As `importer.discover`, without those of excluded repositories, which a file's path often names."""
        if not (self.config.exclude_repos or self.config.exclude_paths):
            return self.importer.discover(limit)
        return list(islice(self._not_excluded(self.importer.discover()), limit))

    def files_with_problems(self) -> list[Json]:
        """Those of the `history_files` of which an import had to skip a part."""
        from work_memory.capture.importing.source_health import CURSORS

        files = self.importer.discover()
        with self.store.reading() as snapshot:
            files = [each for each in files if (snapshot.local(CURSORS, derive_id(each["path"])) or {}).get("problems")]
        return list(self._not_excluded(files))

    def _not_excluded(self, files: list[Json]) -> Iterator[Json]:
        exclusions = self._exclusions
        for file in files:
            folders = iter([file["repo_path"]]) if file["repo_path"] else _folders_in(file)
            if not (exclusions.folder(next(folders, "")) and all(map(exclusions.folder, folders))):
                yield file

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
        return self.importer.is_behind(pause=pause) or self.follower.is_behind() or self.meaning.has_work()

    def refresh(self) -> None:
        """Catch up with the followed histories, notes and repositories, and embed new events for a while."""
        self.importer.refresh()
        self.follower.catch_up()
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


def _folders_in(file: Json) -> Iterator[str]:
    """The folder of each chat in a history file, which is read only as far as they are asked for."""
    from work_memory.sources import SOURCES
    from work_memory.sources.base import Bookmark, Chat

    with suppress(Exception):  # An import reports what is wrong with the file.
        for item in SOURCES[file["source"]].read(Path(file["path"]), Bookmark()):
            if isinstance(item, Chat):
                yield item.cwd or ""
