"""Importing histories: finding the files, and telling which of them need reading."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from sys import intern

from work_memory.capture.deleted_worktrees import join_deleted_worktrees
from work_memory.capture.exclusions import Exclusions
from work_memory.capture.importing import source_health
from work_memory.capture.importing.cursors import next_read
from work_memory.capture.importing.read import FileToRead, ImportRequest
from work_memory.capture.importing.report import ImportReport, printable
from work_memory.capture.importing.write import import_files
from work_memory.capture.origin import absolute, repo_of, with_new_remotes
from work_memory.capture.prepare import NO_REPO, Preparer
from work_memory.config import Config
from work_memory.errors import InputError, NotFoundError
from work_memory.git.identity import checkout_around, identify, silent_mount
from work_memory.model import Json, Origin, Progress, derive_id
from work_memory.sources import SOURCES, recognise, this_machine
from work_memory.sources.base import Source
from work_memory.store import records
from work_memory.store.store import Store
from work_memory.util import mounts
from work_memory.util.files import Lock, LockedError
from work_memory.util.path_spelling import working_folder

REFRESH_SECONDS = 20

Found = tuple[Source, Path]


class Importer:
    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        self._config = config
        self._exclusions = Exclusions(config)
        self._lock = Lock(store.paths.data / "import.lock")

    def discover(self, limit: int | None = None) -> list[Json]:
        """The history files on this machine, without reading them."""
        return [_describe(*found) for found in islice(self._find(self._allowed(SOURCES), self._checkouts()), limit)]

    def run(
        self,
        names: Sequence[str] | None = None,
        *,
        limit: int | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> ImportReport:
        """Import the named sources, by default every agent's, and follow them from now on.

        `limit` caps the number of files that are read; the next run goes on with the rest.
        """
        names = agent_sources() if names is None else names
        sources = self._allowed(names)
        report, checkouts = ImportReport(dry_run=dry_run), self._checkouts()
        for mount in self.silent_mounts():
            report.add_problem(mount, "", "it is not answering, so histories inside its projects were not looked for")
        with self._lock.held():
            self._import(self._jobs(self._find(sources, checkouts), report)[:limit], Origin(), report, progress)
            if limit is None and (revealed := self._checkouts() - checkouts):
                seen = {str(path) for _, path in self._find(sources, checkouts)}  # some tools write into a repository
                inside = [each for each in self._find(sources, revealed) if str(each[1]) not in seen]
                self._import(self._jobs(inside, report), Origin(), report, progress)
            if not dry_run:
                self._note_new_remotes(checkouts)
                join_deleted_worktrees(self._store, self._config, self._checkouts())
                source_health.follow(self._store.paths, names)
        return report

    def refresh(self, *, every: float = REFRESH_SECONDS) -> ImportReport | None:
        """Catch up with the followed sources, unless some process is doing so or did within `every` seconds."""
        if names := self._due(every):
            with suppress(LockedError), self._lock.held(wait=0):
                return self.run(names)
        return None

    def is_behind(self, *, every: float = REFRESH_SECONDS, pause: Callable[[], None] = lambda: None) -> bool:
        """Whether `refresh` has work to do. It reads no history, and finding none counts as having caught up."""
        if names := self._due(every):
            with suppress(LockedError), self._lock.held(wait=0):
                for job in self._unread(self._find(self._allowed(names), self._checkouts()), ImportReport()):
                    if job:
                        return True
                    pause()
                source_health.follow(self._store.paths, names)
        return False

    def _due(self, every: float) -> list[str]:
        names = [name for name in source_health.followed(self._store.paths) if name in SOURCES]
        return names if names and not 0 <= time.time() - source_health.last_import(self._store.paths) < every else []

    def _allowed(self, names: Iterable[str]) -> list[Source]:
        named = [source_named(name).name for name in names]
        parts = [name for name, source in SOURCES.items() if source.part_of in named]
        return [SOURCES[name] for name in dict.fromkeys(named + parts) if self._is_allowed(SOURCES[name])]

    def _is_allowed(self, source: Source) -> bool:
        return not any(map(self._exclusions.source, filter(None, (source.name, source.part_of))))

    def import_path(
        self,
        path: str | Path,
        *,
        format: str = "auto",
        labels: Origin = Origin(),
        resume: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> ImportReport:
        """Import a file or every file in a folder. With `resume`, only what they gained since they were last read."""
        top = Path(os.path.abspath(os.path.expanduser(path)))
        mounts.require_answer(top)
        if not top.exists():
            raise NotFoundError(f"there is no file or folder at {top}")
        source = None if format == "auto" else source_named(format)
        report, found = ImportReport(dry_run=dry_run), []
        for file in self._walk(top):
            try:
                found.append((source or recognise(file), file))
            except OSError as error:
                report.add_problem(file, "", error.strerror or str(error))
        found = [each for each in found if self._is_allowed(each[0])]
        self._import(self._jobs(found, report, resume=resume), self._resolved(labels), report, progress)
        if report.imported and not dry_run:
            join_deleted_worktrees(self._store, self._config, self._checkouts())
        return report

    def _resolved(self, labels: Origin) -> Origin:
        folder = labels.folder or working_folder()
        if labels.repo_name and not labels.repo_path:
            with self._store.reading() as snapshot:
                labels = replace(labels, repo_path=repo_of(snapshot, labels).path)
        return replace(labels, folder=folder, repo_path=labels.repo_path and absolute(labels.repo_path, folder))

    def recorded_folders(self) -> list[str]:
        """The folders of known projects that could be on this machine. Any of them may be on a mount that hangs."""
        with self._store.reading() as snapshot:
            return sorted({path for project in snapshot.projects for path in project.paths if os.path.isabs(path)})

    def silent_mounts(self) -> list[str]:
        """The mounts with known projects that are not answering."""
        return sorted(set(map(silent_mount, self.recorded_folders())) - {""})

    def _checkouts(self) -> set[Path]:
        here = checkout_around(working_folder())
        return {Path(path) for path in self.recorded_folders() if mounts.is_folder(path)} | (
            {here.top} if here else set()
        )

    def _note_new_remotes(self, checkouts: set[Path]) -> None:
        """A clone of a template leaves the template's project when it is re-pointed, even if it is not used again."""
        with self._store.reading() as snapshot:
            changed = list(with_new_remotes(snapshot, map(str, checkouts)))
        if allowed := [repo for repo in changed if not self._exclusions.repo(repo)]:
            preparer = Preparer(self._config)
            self._store.write(lambda _: [records.repo_record(preparer.repo(repo)) for repo in allowed])

    def _find(self, sources: Iterable[Source], checkouts: set[Path]) -> Iterator[Found]:
        machine = this_machine(sorted(checkouts))
        return ((source, path) for source in sources for path in source.find(machine))

    def _walk(self, top: Path) -> Iterator[Path]:
        """Regular files, outside version control's own folders and this store: its output is not history."""
        if top.is_file():
            yield top
        for folder, folders, names in os.walk(top):
            ours = Path(folder) == self._store.paths.data
            folders[:] = [] if ours else sorted(set(folders) - {".git", "node_modules"})
            yield from () if ours else filter(Path.is_file, (Path(folder, name) for name in sorted(names)))

    def _import(self, jobs: list[FileToRead], labels: Origin, report: ImportReport, progress: Progress | None) -> None:
        import_files(self._store, ImportRequest(jobs, self._config, labels), report, progress)

    def _jobs(self, found: Iterable[Found], report: ImportReport, *, resume: bool = True) -> list[FileToRead]:
        """The files that changed, oldest first, so that an original chat goes in before its forks."""
        return sorted(filter(None, self._unread(found, report, resume=resume)), key=lambda job: job.cursor.modified)

    def _unread(
        self, found: Iterable[Found], report: ImportReport, *, resume: bool = True
    ) -> Iterator[FileToRead | None]:
        """For each file, what is left to read of it."""
        config = self._config
        exclusions = derive_id(config.exclude_sources, config.exclude_repos, config.exclude_paths)[:8]
        with self._store.reading() as snapshot:
            for source, file in found:
                path, setting = str(file), intern(f"{source.name} {source.version} {exclusions}")
                saved = snapshot.local(source_health.CURSORS, derive_id(printable(path))) if resume else None
                try:
                    cursor = None if self._exclusions.path(path) else next_read(path, setting, saved)
                except OSError as error:
                    report.add_problem(path, "", error.strerror or str(error))
                    cursor = None
                report.skipped += not cursor
                yield FileToRead(path, source.name, cursor) if cursor else None


def agent_sources() -> list[str]:
    return [name for name, source in SOURCES.items() if source.kind == "agent"]


def source_named(name: str) -> Source:
    if name not in SOURCES:
        raise InputError(f"there is no source {name!r}; choose from {', '.join(SOURCES)}")
    return SOURCES[name]


def _describe(source: Source, path: Path) -> Json:
    folder = source.locate(path) if source.locate else None
    repo = identify(folder) if folder else NO_REPO
    described = {
        "kind": source.name,
        "path": str(path),
        "repo_name": repo.name,
        "repo_path": repo.path,
        "session_id": path.stem,
        "source": source.name,
        **source.describe(path),
    }
    return {key: printable(value) for key, value in described.items()}
