"""What a caller is looking at: one project and the global knowledge, at one time."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import islice
from typing import TYPE_CHECKING

from work_memory.capture.origin import NOWHERE, absolute, projects_at
from work_memory.errors import InputError
from work_memory.git.identity import checkout_around, is_present
from work_memory.knowledge import held
from work_memory.knowledge.item import HAND_OFF, KINDS, UNHELPFUL, Item, find_item, items_of
from work_memory.model import Event, Filters, Origin
from work_memory.projects import Project
from work_memory.recall.mask import Mask
from work_memory.recall.selection import Selection, select
from work_memory.recall.shown_projects import shown_project_named
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import spaced_words
from work_memory.times import parse_time, to_timestamp
from work_memory.util.path_spelling import working_folder

if TYPE_CHECKING:
    from work_memory.blame.rewritten import RewrittenCode
    from work_memory.knowledge.code.worktree import Tree

_SHORTEST_REPEAT = 12
"""A statement of fewer characters than this turns up in other sentences by chance."""


@dataclass
class Scope:
    snapshot: Snapshot
    project: Project | None
    """None if the store has nothing of the caller's repository."""
    folder: str
    everywhere: bool = False
    as_of: int | None = None
    withheld: frozenset[int] = frozenset()
    """The numbers of the items that the caller may not read."""
    unhelpful: Collection[str] = ()
    """For a brief: the ids of the events, and of the sessions whose digests, the user does not want given."""

    @cached_property
    def own(self) -> Mask:
        """The project's events."""
        if self.everywhere:
            return Mask.everything(self.snapshot)
        return self.having("repo", *(self.project.places if self.project else ()))

    @cached_property
    def every_item(self) -> Mask:
        return self.having("scope", "project", "global")

    @cached_property
    def knowledge(self) -> Mask:
        """The project's items and the global ones, outdated or not."""
        return self.every_item if self.everywhere else self.every_item & self.own | self.having("scope", "global")

    def having(self, name: str, *values: str) -> Mask:
        return Mask.having(self.snapshot, name, *values)

    def selection(self, *masks: Mask, outdated: bool = False) -> Selection:
        """The events that are in every mask and existed at the scope's time."""
        return reduce(Selection.narrowed, masks, self._all if outdated else self._current)

    def newest(self, *masks: Mask, limit: int | None = None, outdated: bool = False) -> list[Item]:
        """The scope's items that are in every mask, newest first."""
        selection = self.selection(self.knowledge, *masks, outdated=outdated)
        if limit is None:  # else finding the last of many items would take a walk through all events
            return self.items(order.sorted_newest_first(self.snapshot, selection.numbers()))
        return self.items(islice(selection.newest_first(), limit))

    def of_kinds(self, *kinds: str) -> Mask:
        return self.knowledge if set(kinds) >= set(KINDS) else self.having("kind", *kinds)

    def items(self, numbers: Iterable[int]) -> list[Item]:
        events = self.snapshot.events(number for number in numbers if number not in self.withheld)
        return items_of(self.snapshot, events, self.as_of, self.project)

    def find(self, event_id: str) -> Item:
        item = find_item(self.snapshot, event_id, self.as_of, self.project)
        if item.number in self.withheld:
            raise held.refusal(item.event)
        return item

    def retraction(self, event: Event) -> Item | None:
        """The refuted or superseded item that this event is, was the evidence for, or repeats word for word."""
        by_event, by_words = self._retracted
        if event.event_id in by_event or (event.knowledge and HAND_OFF not in event.tags) or not by_words:
            return by_event.get(event.event_id)
        said = spaced_words(event.text)
        return next((item for words, item in by_words.items() if words in said), None)

    @cached_property
    def _retracted(self) -> tuple[dict[str, Item], dict[str, Item]]:
        outdated = [number for number in self._outdated if number in self.knowledge]
        items = [item for item in self.items(outdated) if item.status != "closed"]
        # An item that gave way to its own shared file still holds as long as that does.
        endings = self.snapshot.statuses(self.as_of).endings
        items = [
            each for each in items if not (each.ending and each.ending.data.get("shared")) or each.successor in endings
        ]
        by_event = {each: item for item in items for each in (item.id, *(shown["ref"] for shown in item.evidence))}
        by_words = {spaced_words(item.event.text): item for item in items}
        # A successor with the same words changed only the details, so the words still hold.
        for successor in self.with_ids(item.successor for item in items if item.successor):
            if not successor.ending:
                by_words.pop(spaced_words(successor.event.text), None)
        return by_event, {words: item for words, item in by_words.items() if len(words) > _SHORTEST_REPEAT}

    @cached_property
    def _outdated(self) -> list[int]:
        return self.snapshot.outdated(self.as_of, self.project.places if self.project else None)

    def sees(self, item: Item) -> bool:
        """Whether the item is in the scope and existed at its time."""
        return item.number in self.knowledge and item.number in self._all

    def with_ids(self, event_ids: Iterable[str]) -> list[Item]:
        return self.items(self.snapshot.listed_numbers(event_ids))

    def tree(self, event: Event | None = None) -> Tree:
        """The checkout on this machine of the event's project, or else of the scope's."""
        from work_memory.knowledge.code.worktree import Tree

        project = self.snapshot.projects.of(event.place) if event else self.project
        key = project.key if project else ""
        if key not in self._trees:
            self._trees[key] = Tree(top_of(self.snapshot, project, self.folder))
        return self._trees[key]

    @cached_property
    def rewritten_code(self) -> RewrittenCode:
        from work_memory.blame.rewritten import RewrittenCode

        return RewrittenCode(self.snapshot, top_of(self.snapshot, self.project, self.folder) if self.project else "")

    @cached_property
    def _trees(self) -> dict[str, Tree]:
        return {}

    @cached_property
    def _current(self) -> Selection:
        if not self._outdated:
            return self._all
        return self._all.narrowed(Mask.everything(self.snapshot) - Mask.of(self.snapshot, self._outdated))

    @cached_property
    def _all(self) -> Selection:
        filters = Filters(as_of=_spelled(self.as_of) if self.as_of else None, include_outdated=True)
        return held.without(select(self.snapshot, filters), self.withheld)


def scope_of(snapshot: Snapshot, origin: Origin | None, as_of: str | None = None) -> Scope:
    """Without an origin, every project. At `NOWHERE`, only the global knowledge."""
    folder = (origin and origin.folder) or working_folder()
    project = None
    if origin and origin.repo_name and not origin.repo_path:
        project = shown_project_named(snapshot, origin.repo_name)
    elif origin and origin.repo_path != NOWHERE:
        path = absolute(origin.repo_path, folder) if origin.repo_path else folder
        project, folder = next(iter(projects_at(snapshot, path, is_typed=path != folder)), None), path
    scope = Scope(snapshot, project, folder, origin is None)
    return replace(scope, as_of=_moment(as_of, lambda: [top_of(snapshot, project, folder)])) if as_of else scope


def unhelpful_ids(snapshot: Snapshot) -> dict[str, None]:
    """The events and sessions that are marked, the latest mark last."""
    marked: dict[str, None] = {}
    for change in snapshot.records(UNHELPFUL):
        marked.pop(change["target"], None)
        if not change["data"].get("lifted"):
            marked[change["target"]] = None
    return marked


def top_of(snapshot: Snapshot, project: Project | None, folder: str) -> str:
    """The project's checkout: the one that the folder is in, else any on this machine, else ""."""
    checkout = checkout_around(folder)
    if checkout and (project is None or project.key in {each.key for each in projects_at(snapshot, folder)}):
        return str(checkout.top)
    present = [path for path in project.paths if is_present(path)] if project else []
    return min(present, key=lambda path: (not folder.startswith(path), len(path)), default="")


def with_time_of_commit(snapshot: Snapshot, filters: Filters, folder: str) -> Filters:
    """The filters with `as_of` as a time. A commit is looked for in their repositories, then around the folder."""

    def checkouts() -> list[str]:
        return [
            *(top_of(snapshot, shown_project_named(snapshot, name), folder) for name in filters.repo_names),
            *(absolute(path, folder) for path in filters.repo_paths),
            folder,
        ]

    return replace(filters, as_of=_spelled(_moment(filters.as_of or "", checkouts)))


def _moment(as_of: str, checkouts: Callable[[], list[str]]) -> int:
    """The last millisecond of the second meant, since events have whole seconds and changes do not."""
    try:
        return parse_time(as_of, end=True) // 1000 * 1000 + 999
    except InputError as error:
        from work_memory.git.run import run_git

        for top in filter(None, checkouts()):
            seconds = run_git(top, "log", "-1", "--format=%ct", "--end-of-options", f"{as_of.strip()}^{{commit}}", "--")
            if seconds and seconds.isdigit():
                return int(seconds) * 1000 + 999
        raise InputError(f"{error}; or a commit, tag or branch of the repository") from None


def _spelled(moment: int) -> str:
    return to_timestamp(moment).replace("+", ".999+")
