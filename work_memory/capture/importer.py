"""Importing histories: which files need reading, and storing what they gave."""

import os
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from sys import intern

import orjson

from work_memory.capture import ledger
from work_memory.capture.cursors import next_read
from work_memory.capture.exclusions import Exclusions
from work_memory.capture.identity import identify
from work_memory.capture.intake import NO_REPO
from work_memory.capture.parcels import GENERIC, Job, Order, Parcel, Piece, parcels
from work_memory.capture.places import absolute, repo_of
from work_memory.capture.revisions import follow_moves, follow_renames, follow_undo
from work_memory.config import Config
from work_memory.errors import InputError, NotFoundError
from work_memory.locations import working_folder
from work_memory.model import Json, Origin, Progress, derive_id
from work_memory.sources import SOURCES, recognise, this_machine
from work_memory.sources.base import Source
from work_memory.store import records
from work_memory.store.archive import BULK_BYTES
from work_memory.store.compression import compress, decompress
from work_memory.store.files import Lock, LockedError
from work_memory.store.store import Store
from work_memory.store.transaction import Entry, Transaction
from work_memory.store.worker import from_worker

REFRESH_SECONDS = 20
_ORDER_FILES = 10_000  # so that the second process needs no more memory for a long list
_MAX_PROBLEMS = 200

Found = tuple[Source, Path]


@dataclass
class Report:
    imported: int = 0
    """Events that were added or revised."""
    skipped: int = 0
    """Files that added nothing."""
    sources: int = 0
    """Files that added something."""
    by_source: dict[str, int] = field(default_factory=dict)
    by_repo: dict[str, int] = field(default_factory=dict)
    unknown: dict[str, Counter[str]] = field(default_factory=dict)
    """By source, the kinds of record that it does not know."""
    problems: list[Json] = field(default_factory=list)
    """The first of what could not be read, each with `path`, `place` and `reason`."""
    dry_run: bool = False

    def add_problem(self, path: object, place: str, reason: str) -> None:
        if len(self.problems) < _MAX_PROBLEMS:
            self.problems.append({"path": _printable(path), "place": place, "reason": reason})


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
    ) -> Report:
        """Import the named sources, by default every agent's, and follow them from now on.

        `limit` caps the number of files that are read; the next run goes on with the rest.
        """
        names = agent_sources() if names is None else names
        sources = self._allowed(names)
        report, checkouts = Report(dry_run=dry_run), self._checkouts()
        with self._lock.held():
            self._import(self._jobs(self._find(sources, checkouts), report)[:limit], Origin(), report, progress)
            if limit is None and (revealed := self._checkouts() - checkouts):
                seen = {str(path) for _, path in self._find(sources, checkouts)}  # some tools write into a repository
                inside = [each for each in self._find(sources, revealed) if str(each[1]) not in seen]
                self._import(self._jobs(inside, report), Origin(), report, progress)
            if not dry_run:
                ledger.follow(self._store.paths, names)
        return report

    def refresh(self, *, every: float = REFRESH_SECONDS) -> Report | None:
        """Catch up with the followed sources, unless some process is doing so or did within `every` seconds."""
        if names := self._due(every):
            with suppress(LockedError), self._lock.held(wait=0):
                return self.run(names)
        return None

    def is_behind(self, *, every: float = REFRESH_SECONDS, pause: Callable[[], None] = lambda: None) -> bool:
        """Whether `refresh` has work to do. It reads no history, and finding none counts as having caught up."""
        if names := self._due(every):
            with suppress(LockedError), self._lock.held(wait=0):
                for job in self._unread(self._find(self._allowed(names), self._checkouts()), Report()):
                    if job:
                        return True
                    pause()
                ledger.follow(self._store.paths, names)
        return False

    def _due(self, every: float) -> list[str]:
        names = [name for name in ledger.followed(self._store.paths) if name in SOURCES]
        return names if names and not 0 <= time.time() - ledger.last_import(self._store.paths) < every else []

    def _allowed(self, names: Iterable[str]) -> list[Source]:
        return [source_named(name) for name in names if not self._exclusions.source(name)]

    def import_path(
        self,
        path: str | Path,
        *,
        format: str = "auto",
        labels: Origin = Origin(),
        resume: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Report:
        """Import a file or every file in a folder. With `resume`, only what they gained since they were last read."""
        top = Path(os.path.abspath(os.path.expanduser(path)))
        if not top.exists():
            raise NotFoundError(f"there is no file or folder at {top}")
        source = None if format == "auto" else source_named(format)
        report, found = Report(dry_run=dry_run), []
        for file in self._walk(top):
            try:
                found.append((source or recognise(file), file))
            except OSError as error:
                report.add_problem(file, "", error.strerror or str(error))
        found = [each for each in found if not self._exclusions.source(each[0].name)]
        self._import(self._jobs(found, report, resume=resume), self._resolved(labels), report, progress)
        return report

    def _resolved(self, labels: Origin) -> Origin:
        folder = labels.folder or working_folder()
        if labels.repo_name and not labels.repo_path:
            with self._store.reading() as snapshot:
                labels = replace(labels, repo_path=repo_of(snapshot, labels).path)
        return replace(labels, folder=folder, repo_path=labels.repo_path and absolute(labels.repo_path, folder))

    def _checkouts(self) -> set[Path]:
        with self._store.reading() as snapshot:
            paths = {path for project in snapshot.projects for path in project.paths}
        start = Path(working_folder())
        here = next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)
        return {Path(path) for path in paths if os.path.isabs(path) and os.path.isdir(path)} | (
            {here} if here else set()
        )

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

    def _jobs(self, found: Iterable[Found], report: Report, *, resume: bool = True) -> list[Job]:
        """The files that changed, oldest first, so that an original chat goes in before its forks."""
        return sorted(filter(None, self._unread(found, report, resume=resume)), key=lambda job: job.cursor.modified)

    def _unread(self, found: Iterable[Found], report: Report, *, resume: bool = True) -> Iterator[Job | None]:
        """For each file, what is left to read of it."""
        config = self._config
        exclusions = derive_id(config.exclude_sources, config.exclude_repos, config.exclude_paths)[:8]
        with self._store.reading() as snapshot:
            for source, file in found:
                path, setting = str(file), intern(f"{source.name} {exclusions}")
                saved = snapshot.local(ledger.CURSORS, _printable(path)) if resume else None
                try:
                    cursor = None if self._exclusions.path(path) else next_read(path, setting, saved)
                except OSError as error:
                    report.add_problem(path, "", error.strerror or str(error))
                    cursor = None
                report.skipped += not cursor
                yield Job(path, source.name, cursor) if cursor else None

    def _import(self, jobs: list[Job], labels: Origin, report: Report, progress: Progress | None) -> None:
        total, done = sum(job.unread for job in jobs), 0
        for some in _in_turn(jobs):
            is_bulk, fruitful = total - done > BULK_BYTES, set[int]()
            make = partial(parcels, Order(some, self._config, labels), is_bulk=is_bulk)
            with closing(from_worker(make) if is_bulk else make()) as coming:
                for first in filter(None, coming):
                    with self._store.writing() as transaction:
                        transaction.is_bulk = is_bulk
                        for parcel in chain([first], self._while_worthwhile(transaction, coming)):
                            fruitful |= self._store_parcel(transaction, parcel, some, report)
                            done += sum(some[piece.job].unread for piece in parcel if piece.is_last)
                    if progress:
                        progress(done, total)
            report.sources += len(fruitful)
            report.skipped += len(some) - len(fruitful)

    def _while_worthwhile(self, transaction: Transaction, coming: Iterator[Parcel | None]) -> Iterator[Parcel]:
        """More parcels for a transaction: until its postings are written, someone waits for the lock, or none comes."""
        while not (transaction.is_flushed or self._store.lock.is_wanted) and (parcel := next(coming, None)):
            yield parcel

    def _store_parcel(self, transaction: Transaction, parcel: Parcel, jobs: list[Job], report: Report) -> set[int]:
        """Store the pieces with their cursors, and return the jobs that added something."""
        entries: list[Entry] = []
        job_of: dict[str, int] = {}
        transaction.bodies = dict(chain.from_iterable(piece.bodies.items() for piece in parcel))
        for piece in parcel:
            own = follow_moves(transaction, piece.rosters, list(map(records.entry_from, piece.lines)))
            own = own if report.dry_run else _follow(transaction, piece, jobs[piece.job], own)
            entries += own
            job_of |= {entry.record.get("event_id", ""): piece.job for entry in own}
            _report_piece(report, piece, jobs[piece.job])
        if report.dry_run:
            added = [entry.record for entry in transaction.winners(entries, merging=False)]
        else:
            added = self._store.append(transaction, entries)
        events = [record for record in added if record["record"] == "event" and not records.is_withdrawn(record)]
        counts = Counter([(job_of[record["event_id"]], record["repo_name"]) for record in events])
        for (job, repo), count in counts.items():
            report.imported += count
            report.by_source[jobs[job].source] = report.by_source.get(jobs[job].source, 0) + count
            report.by_repo[repo] = report.by_repo.get(repo, 0) + count
        return {job for job, _ in counts}


def agent_sources() -> list[str]:
    return [name for name, source in SOURCES.items() if not source.on_request and name not in GENERIC]


def source_named(name: str) -> Source:
    if name not in SOURCES:
        raise InputError(f"there is no source {name!r}; choose from {', '.join(SOURCES)}")
    return SOURCES[name]


def _in_turn(jobs: list[Job]) -> Iterator[list[Job]]:
    """Take the jobs from the list in groups. Those that wait are compressed, so that memory stays flat."""
    starts = range(_ORDER_FILES, len(jobs), _ORDER_FILES)
    later = [compress(pickle.dumps(jobs[start : start + _ORDER_FILES])) for start in starts]
    del jobs[_ORDER_FILES:]
    while jobs:
        yield jobs
        jobs[:] = pickle.loads(decompress(later.pop(0))) if later else []


def _follow(transaction: Transaction, piece: Piece, job: Job, entries: list[Entry]) -> list[Entry]:
    """Compare a piece with the last read of its file, and save its cursor."""
    path = _printable(job.path)
    if before := transaction.local(ledger.CURSORS, path):
        entries = list(follow_renames(transaction, entries))
    for roster in piece.rosters:
        entries = follow_undo(transaction, roster, path, entries)
    if piece.cursor:
        with suppress(orjson.JSONEncodeError):  # a bookmark that cannot be saved only costs reading the file again
            transaction.set_local(ledger.CURSORS, path, piece.cursor)
            ledger.note_health(transaction, job.source, before, piece.cursor)
    return entries


def _report_piece(report: Report, piece: Piece, job: Job) -> None:
    for problem in piece.problems:
        report.add_problem(job.path, problem.place, problem.reason)
    if piece.is_last and piece.cursor and (new := Counter(piece.cursor.unknown) - Counter(job.cursor.unknown)):
        report.unknown.setdefault(job.source, Counter()).update(new)


def _describe(source: Source, path: Path) -> Json:
    folder = source.locate(path) if source.locate else None
    repo = identify(folder) if folder else NO_REPO
    is_resource = source.name == "vscode-copilot-chat"
    return {
        "kind": "vscode-copilot-content" if is_resource else source.name,
        "path": _printable(path),
        "repo_name": repo.name,
        "repo_path": repo.path,
        "session_id": _printable(path.parent.parent.name if is_resource else path.stem),
        "source": source.name,
    }


def _printable(path: object) -> str:
    return str(path).encode(errors="backslashreplace").decode()
