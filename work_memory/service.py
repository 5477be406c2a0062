"""MemoryService: the Python API, which the command line, the MCP server, the hooks and the page all call.

Writing, recall and projects are here. What concerns the store as a whole is in `upkeep`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from work_memory.errors import InputError, NotFoundError
from work_memory.model import Event, Filters, Json, Origin
from work_memory.projects import Project
from work_memory.recall.search import Results, name_projects, search
from work_memory.recall.selection import Selection, select
from work_memory.recall.shown_projects import is_shown, shown_project_named, without_excluded
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.index.snapshot import Snapshot
from work_memory.upkeep import Upkeep
from work_memory.util.path_spelling import working_folder

if TYPE_CHECKING:
    from work_memory.blame.blamer import Blame
    from work_memory.browse import Browse
    from work_memory.capture.writer import Writer
    from work_memory.knowledge.api import Knowledge
    from work_memory.knowledge.digests import Digests
    from work_memory.knowledge.distil.api import Distiller
    from work_memory.knowledge.given import Given
    from work_memory.knowledge.team.api import Team
    from work_memory.recall.sessions import Surroundings
    from work_memory.recall.trajectory import Trajectory

_EXPORT_CHUNK = 500


@retried_after_repair
class MemoryService(Upkeep):
    """One store. It is created on first use, and one service may be shared between threads.

    `root` keeps a separate store in `root/data`; `home` stands in for `WORK_MEMORY_HOME`.
    Where a method takes a `folder`, that is the caller's working directory, by default this process's.
    """

    _is_for_agent = False

    def for_agent(self) -> Self:
        """The same store, read without the items from outside files that the user has not accepted."""
        view = copy(self)
        view._is_for_agent = True
        return view

    @property
    def writer(self) -> Writer:
        from work_memory.capture.writer import Writer

        return Writer(self.store, self.config)

    @property
    def knowledge(self) -> Knowledge:
        """Decisions, facts and goals, and the briefs made of them."""
        from work_memory.knowledge.api import Knowledge

        return Knowledge(self.store, lambda: self.writer, self.meaning, for_agent=self._is_for_agent)

    @property
    def digests(self) -> Digests:
        """Where each session ended, what was done lately, and which commands work."""
        from work_memory.knowledge.digests import Digests

        return Digests(self.store)

    @property
    def given(self) -> Given:
        """What agents were given lately, and what the user does not want them given again."""
        from work_memory.knowledge.given import Given

        return Given(self.store, lambda: self.writer)

    @property
    def browse(self) -> Browse:
        """History as a person reads it, by sessions and local days."""
        from work_memory.browse import Browse

        return Browse(self)

    @property
    def distiller(self) -> Distiller:
        """The sessions that the user's agent has yet to distil."""
        from work_memory.knowledge.distil.api import Distiller

        return Distiller(self.store, lambda: self.writer)

    @property
    def team(self) -> Team:
        """Knowledge that is shared as files in the repository."""
        from work_memory.knowledge.team.api import Team

        return Team(self.store, lambda: self.writer)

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
            if outside := [hit for hit in results.hits if hit.event.knowledge and hit.event.channel == "import"]:
                from work_memory.knowledge.held import mark_held

                mark_held(selection.snapshot, outside)
            results.notes += notes
            if not results.hits and limit:
                results.notes.append(_advice(selection.snapshot, filters, offset))
            return results

    def search_quotes(
        self, query: str, filters: Filters = Filters(), *, limit: int = 10, offset: int = 0, folder: str | None = None
    ) -> Results:
        """As `search`, led by the passages that best answer the query, which may follow the turn that has its words."""
        from work_memory.recall.passages.hits import quoted_search

        notes: list[str] = []
        nearness = self.meaning.lookup(query, notes)
        with self.selecting(filters, folder) as selection:
            results = quoted_search(selection, query, limit=limit, offset=offset, near=nearness(selection.snapshot))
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
            if others := [hit.event for hit in wide if hit.event.event_id not in found]:
                names = list(dict.fromkeys(self.project_labels(others)))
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

    def blame(self, place: str, origin: Origin = Origin()) -> Blame:
        """The sessions that wrote a file, `path:line` or `path:first-last`."""
        from work_memory.knowledge.code.blame import blame_place
        from work_memory.knowledge.scope import scope_of

        redact = cache(lambda: self.writer.preparer.text)  # It is slow to load, and only uncommitted lines need it.
        with self.store.reading() as snapshot:
            return blame_place(scope_of(snapshot, origin), place, lambda text: redact()(text))

    def blame_commits(self, revisions: str, origin: Origin = Origin()) -> Blame:
        """The sessions behind a commit, or behind a range such as `main..HEAD`."""
        from work_memory.knowledge.code.blame import blame_commits
        from work_memory.knowledge.scope import scope_of

        with self.store.reading() as snapshot:
            return blame_commits(scope_of(snapshot, origin), revisions)

    def summarize_topic(self, topic: str, filters: Filters = Filters(), *, limit: int = 10) -> Json:
        from work_memory.recall import statistics

        with self.selecting(filters) as selection:
            return statistics.summarize_topic(selection, topic, limit)

    def show(self, event_id: str, *, before: int = 0, after: int = 0) -> Surroundings:
        """An event, by its id or the start of it, with up to so many events on each side."""
        from work_memory.recall import sessions

        with self.store.reading() as snapshot:
            found = sessions.surroundings(snapshot, event_id, before, after)
            if self._is_for_agent:
                from work_memory.knowledge.held import surroundings_without_held

                return surroundings_without_held(snapshot, found)
            return found

    def sessions(self, filters: Filters = Filters(), *, limit: int = 20, offset: int = 0) -> list[Json]:
        from work_memory.knowledge.digests import described_sessions

        with self.selecting(filters) as selection:
            return described_sessions(selection, limit, offset)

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
        with self._caught_up(filters, folder) as snapshot:
            if typed := filters.session_ids:
                from work_memory.recall.sessions import whole_session_id

                filters = replace(filters, session_ids=[whole_session_id(snapshot, each) for each in typed])
            if filters.as_of:
                from work_memory.knowledge.scope import with_time_of_commit

                filters = with_time_of_commit(snapshot, filters, folder or working_folder())
            if filters.repo_paths:
                from work_memory.capture.origin import with_project_keys

                filters = with_project_keys(snapshot, filters, folder or working_folder())
            behind = None
            if filters.commit_refs:
                from work_memory.knowledge.code.blame import events_behind

                behind = events_behind(snapshot, filters, folder or working_folder())
            selection = select(snapshot, filters, folder, behind)
            if self._is_for_agent:
                from work_memory.knowledge.held import held_numbers, without

                selection = without(selection, held_numbers(snapshot))
            yield selection

    @contextmanager
    def _caught_up(self, filters: Filters, folder: str | None) -> Iterator[Snapshot]:
        """A search finds the same wordings as a brief. Without edits and shared files, it loads no code for that."""
        with self.store.reading() as snapshot:
            if not snapshot.has_records("edit", "follow"):
                yield snapshot
                return
        from work_memory.knowledge.catch_up import caught_up

        origin = Origin(folder=folder, repo_path=next(iter(filters.repo_paths), None))
        with caught_up(self.store, lambda: self.writer, origin, None) as scope:
            yield scope.snapshot

    # Projects

    def project_places(self, events: list[Event]) -> set[str]:
        """Each `Event.place` that belongs to the project of one of these events."""
        with self.store.reading() as snapshot:
            projects = filter(None, (snapshot.projects.of(event.place) for event in events))
            return {place for project in projects for place in project.places}

    def project_labels(self, events: list[Event]) -> list[str]:
        """The name of each one's project, with its remote or path if another project has that name too."""
        with self.store.reading() as snapshot:
            projects = snapshot.projects
            return [projects.label(own) if (own := projects.of(each.place)) else each.repo_name for each in events]

    def projects(self) -> list[Json]:
        from work_memory.recall import statistics

        with self.store.reading() as snapshot:
            return statistics.list_projects(snapshot, self._exclusions.repo)

    def project(self, name: str) -> Project:
        """The project with this name, key, remote or path. One that is excluded is not found."""
        from work_memory.capture.project_changes import find_project

        with self.store.reading() as snapshot:
            project = shown_project_named(snapshot, name) or find_project(snapshot, name)
            if not is_shown(snapshot, project):
                raise NotFoundError(
                    f"no one project answers to {name!r}; `work-memory repos` lists them with their keys"
                )
            return without_excluded(snapshot, project, self._exclusions.repo)

    def rename_project(self, project: str, name: str) -> Project:
        from work_memory.capture import project_changes

        return self.project(project_changes.rename(self.store, self.writer, self.project(project).key, name).key)

    def merge_projects(self, project: str, into: str) -> Project:
        from work_memory.capture import project_changes

        keys = self.project(project).key, self.project(into).key
        if keys[0] == keys[1]:
            raise InputError(f"{project!r} and {into!r} are one project already")
        return self.project(project_changes.merge(self.store, self.writer, *keys).key)

    def split_project(self, part: str) -> Project:
        """Make a checkout's path, a remote or a project that was merged away a project of its own, and return it."""
        from work_memory.capture import project_changes

        with suppress(InputError):  # An ambiguous name may be meant as a folder.
            self.project(part)  # An excluded project is not found, and so not described.
        return project_changes.split(self.store, self.writer, part)


def _advice(snapshot: Snapshot, filters: Filters, offset: int) -> str:
    unknown = [name for name in filters.repo_names if not shown_project_named(snapshot, name)]
    if not snapshot.totals.get("events") and snapshot.hidden().get("excluded"):
        return "Your settings exclude all that is stored. `work-memory config` shows them."
    if not snapshot.totals.get("events"):
        return "The store is empty. `work-memory import` brings in this machine's chat histories."
    if unknown:
        return f"No repository is named {unknown[0]!r}. `work-memory repos` lists them."
    if offset:
        return "There are no more results. Try a smaller offset."
    if filters != Filters():
        return "Nothing matches. Try fewer filters, or other words."
    return "Nothing matches. Try other or fewer words, without quotes."
