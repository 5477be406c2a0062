"""`MemoryService.digests`: hand-offs, recaps and working commands. What has been refuted stays out of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from work_memory.config import load_config
from work_memory.errors import InputError, NotFoundError
from work_memory.knowledge.scope import Scope, scope_of
from work_memory.knowledge.session_context import hand_over, reader_of, session_here
from work_memory.model import Json, Origin
from work_memory.recall.selection import Selection, during
from work_memory.recall.sessions import latest_sessions, list_sessions
from work_memory.sessions.digest import Digest
from work_memory.sessions.reader import DigestReader
from work_memory.sessions.recap import recap
from work_memory.sessions.resume import start_command
from work_memory.sessions.working_commands import WorkingCommand, usual_checks, with_all_runs, working_commands
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.store import Store
from work_memory.times import DAY_MS, now_ms, parse_time

_WEEK = 7 * DAY_MS
_HAND_OVER_TOKENS = 900
_TOLD_AT_START = 5


@retried_after_repair
class Digests:
    """`origin` says which project is meant, by `folder`, `repo_path` or `repo_name`. None means every project."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def handoff(self, session: str | None = None, origin: Origin | None = Origin()) -> Digest:
        """A session's digest, by its id, the start of that, or one of its events. By default, the last one here."""
        with self._scope(None if session else origin) as scope:
            reader = reader_of(scope)
            if session:
                digest: Digest | None = reader.find(session)
            else:
                digest = session_here(scope, reader) if origin else next(reader.latest(), None)
            if digest and digest.files:
                from work_memory.blame.landed import landed_commits

                top = scope.tree(digest.opening).top
                digest.landed = landed_commits(scope.snapshot, top, digest, scope.selection(outdated=True))
        if digest is None:
            raise NotFoundError("no session with a task is stored for this repository; import the histories first")
        return digest

    def hand_over(self, digest: Digest, program: Sequence[str]) -> str:
        """The command line that starts a program in the session's folder, with the digest as its last argument."""
        with self._scope(None) as scope:
            told = hand_over(scope, digest, _HAND_OVER_TOKENS)
        prompt = f"Continue where the last session stopped, after checking the state of its files. {told}"
        return start_command(program, prompt, digest.opening)

    def recap(self, since: str | None = None, until: str | None = None, origin: Origin | None = None) -> list[Json]:
        """The tasks that ended in a period, by local day and repository.

        By default it is the last seven days or, if they have no task, the seven up to the latest one.
        """
        end = parse_time(until or "today", end=True)
        start = parse_time(since) if since else min(end, now_ms()) - _WEEK
        if start > end:
            raise InputError(f"the dates select nothing: {since} is after {until or 'today'}")
        with self._scope(origin) as scope:
            reader = reader_of(scope)
            if not (since or until) and (last := next(reader.latest(), None)) and last.ended < start:
                start = last.ended - _WEEK
            active = scope.selection(scope.own, during(scope.snapshot, start, end), outdated=True)
            return recap(filter(None, map(reader.digest, latest_sessions(active))), start, end)

    def how(self, words: str = "", origin: Origin = Origin()) -> list[WorkingCommand]:
        """The commands that have passed in the project, the most usual first."""
        with self._scope(origin) as scope:
            return working_commands(reader_of(scope), words)

    def usual_checks(self, origin: Origin = Origin()) -> list[WorkingCommand]:
        """The one usual command for each of building, testing and linting, as a new session is told them."""
        with self._scope(origin) as scope:
            reader = reader_of(scope)
            return with_all_runs(reader, usual_checks(reader))

    def prepare(self, origin: Origin = Origin()) -> None:
        """After an import: derive what the next start and prompt need, here and in the project that was used last."""
        with_conversations = load_config(self._store.paths.config).prompt_hook == "conversations"
        with self._scope(origin) as scope:
            snapshot = scope.snapshot
            last = snapshot.places_of(islice(Selection(snapshot).newest_first(), 1))
            for each in (scope, *(Scope(snapshot, snapshot.projects.of(place), scope.folder) for place in last)):
                usual_checks(reader := reader_of(each))  # which reads all the sessions that a start does
                if with_conversations:
                    from work_memory.sessions.conclusions import conclusions_of

                    conclusions_of(snapshot, reader.sessions)
                # A start looks further back for one on its branch, or if the latest sessions are minor.
                session_here(each, quick := reader_of(each, is_quick=True))
                list(islice(quick.latest(), _TOLD_AT_START))

    @contextmanager
    def _scope(self, origin: Origin | None) -> Iterator[Scope]:
        with self._store.reading() as snapshot:
            yield scope_of(snapshot, origin)


def described_sessions(selection: Selection, limit: int, offset: int) -> list[Json]:
    """Each with its title, goal and outcome from its digest, where it has one."""
    reader = DigestReader(Selection(selection.snapshot), scope_of(selection.snapshot, None).retraction)
    found = list_sessions(selection, limit, offset)
    for each in found:
        each |= reader.summary(each["session_id"]) or dict.fromkeys(("goal", "last_task", "outcome"))
    return found
