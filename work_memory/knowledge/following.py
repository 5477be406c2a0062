"""`MemoryService.follower`: keeps the knowledge that fills itself fresh, from the agents' notes and from git."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from work_memory.capture.exclusions import Exclusions
from work_memory.capture.importing import source_health
from work_memory.capture.writer import Writer
from work_memory.config import Config
from work_memory.errors import ExcludedError, InputError
from work_memory.git.checkout import Checkout
from work_memory.git.identity import checkout_around, is_present, trunk_tips
from work_memory.knowledge.agent_notes.follow import ChangedFile, NoteFollower, changed_files
from work_memory.model import Json, Origin, Progress, derive_id
from work_memory.store.store import Store
from work_memory.util import mounts

GIT = "git"
"""The name under which repositories are followed, and can be excluded, like a source."""
_STAMPS = "followed checkouts"
"""The local area that holds, by a digest of a checkout's path, a digest of its state when it was last mined."""
_WATCHED = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
"""An edit of one of these is noticed at once. Other instruction files are read again with the next commit."""


@dataclass(slots=True)
class LearningReport:
    agent_notes: int = 0
    """How many were added."""
    mined: list[Json] = field(default_factory=list)
    """The report of `mine` for each repository that had changed."""
    problems: list[str] = field(default_factory=list)


class Follower:
    """It starts nothing by itself. Imports, hooks and running servers call it, and looking runs no git."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store = store
        self._config = config

    def follow_git(self) -> None:
        """From now on, mine every known repository that has a checkout on this machine."""
        source_health.follow(self._store.paths, [GIT])

    def is_behind(self) -> bool:
        return bool(self._changed_notes(self._followed()) or next(self._changed_checkouts(), None))

    def catch_up(self, progress: Progress | None = None) -> LearningReport:
        """With the notes of the followed agents, and with the repositories if those are followed."""
        return self._take(self._changed_notes(self._followed()), list(self._changed_checkouts()), progress)

    def catch_up_after_turn(self, agent: str, folders: Sequence[str]) -> LearningReport:
        """With one agent's notes and the repositories that it works in. A first mining is too slow for a hook."""
        return self._take(self._changed_notes([agent]), list(self._changed_checkouts(folders)), None)

    def _followed(self) -> list[str]:
        return list(source_health.followed(self._store.paths))

    def _changed_notes(self, agents: list[str]) -> list[ChangedFile]:
        excludes = Exclusions(self._config).source
        return changed_files(self._store, self._config, [each for each in agents if not excludes(each)])

    def _changed_checkouts(self, only: Sequence[str] | None = None) -> Iterator[tuple[Path, str]]:
        """Each with its new stamp."""
        if GIT not in self._followed() or Exclusions(self._config).source(GIT):
            return
        with self._store.reading() as snapshot:
            stamps = dict(snapshot.locals(_STAMPS))
            paths = [each.paths for each in snapshot.projects] if only is None else [[each] for each in only]
        for checkout in filter(None, map(_checkout_in_use, paths)):
            times = [_modified(checkout.top / name) for name in _WATCHED]
            stamp = derive_id(trunk_tips(checkout), times, self._config.exclude_repos, self._config.exclude_paths)
            if stamps.get(derive_id(checkout.top), None if only is None else stamp) != stamp:
                yield checkout.top, stamp

    def _take(
        self, files: list[ChangedFile], checkouts: list[tuple[Path, str]], progress: Progress | None
    ) -> LearningReport:
        if not (files or checkouts):
            return LearningReport()
        from work_memory.knowledge.ingest.mine import mine

        writer = Writer(self._store, self._config)
        notes = NoteFollower(self._store, writer)
        notes.take(files)
        report = LearningReport(notes.added, problems=notes.problems)
        for done, (top, stamp) in enumerate(checkouts):
            if progress:
                progress(done, len(checkouts))
            # The stamp is kept after a failure too, or a server would try again every half minute.
            with suppress(ExcludedError, InputError, mounts.NotAnsweringError):
                report.mined.append(mine(self._store, writer, Origin(folder=str(top)), None, unasked=True))
            with self._store.writing() as transaction:
                transaction.set_local(_STAMPS, derive_id(top), stamp)
        return report


def _checkout_in_use(paths: Sequence[str]) -> Checkout | None:
    """Of a project's clones the one that was last worked in, by its main worktree, which is the one that lasts."""
    found = list(filter(None, (checkout_around(path) for path in paths if is_present(path))))
    latest = max(found, key=lambda each: (_modified(each.git_dir / "logs/HEAD"), each.top), default=None)
    main = latest and checkout_around(str(latest.main))
    return main if latest and main and main.common_dir == latest.common_dir else latest


def _modified(path: Path) -> int:
    try:
        return path.lstat().st_mtime_ns
    except OSError:
        return 0
