"""From code to what is known about it, and from knowledge to the code that has changed under it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from work_memory.capture.origin import typed_file
from work_memory.errors import InputError, NotFoundError
from work_memory.knowledge.brief.markdown import cited
from work_memory.knowledge.code.worktree import Place, split_place
from work_memory.knowledge.item import KINDS, Item
from work_memory.knowledge.scope import Scope
from work_memory.model import Event, Json, Repo
from work_memory.recall.search import name_projects
from work_memory.util.patterns import lazy_pattern

if TYPE_CHECKING:
    from work_memory.blame.conversation import BlamedSession

_SCANNED = 300
_MAX_SESSIONS, _QUOTED = 3, 300
_COMMITS = lazy_pattern(r"[0-9a-f]{7,64}|HEAD(?:[~^]\d*)*|[^\s.]\S*?\.\.\.?[^\s./]\S*")


@dataclass(slots=True)
class Located:
    """An item with the places in the code that it leads to now."""

    item: Item
    places: list[Place]

    def to_json(self) -> Json:
        stale = any(place.is_stale for place in self.places)
        return self.item.to_json() | {"stale": stale, "code": [place.to_json() for place in self.places]}


@dataclass(slots=True)
class CodeContext:
    file: str
    knowledge: list[Located]
    conversations: list[Event]
    """The latest turn of each other conversation that edited or named the file. Those that edited it come first."""
    commits: list[Json]
    sessions: list[BlamedSession]
    """Those that wrote the code as it is now."""

    def to_json(self) -> Json:
        found = {"knowledge": [each.to_json() for each in self.knowledge], "commits": self.commits}
        found["sessions"] = [each.to_json(_QUOTED) for each in self.sessions]
        conversations = [*(each.event for each in self.sessions), *self.conversations]
        return {"file": self.file} | found | {"conversations": list(map(cited, conversations))}


def locate(scope: Scope, item: Item) -> Located:
    links = item.links
    return Located(item, list(map(scope.tree(item.event).follow, links)) if links else [])


def repo_file(scope: Scope, place: str) -> str:
    """The path of a place that was typed, relative to the project."""
    top = scope.tree().top or next(iter(scope.project.paths if scope.project else ()), "")
    return typed_file(split_place(place)[0], Repo("", "", top), scope.folder)


def linked_items(scope: Scope, path: str, kinds: Sequence[str], limit: int, names: Sequence[str] = ()) -> list[Item]:
    """The project's items about the file or a folder above it, under any name it has had. The written come first."""
    wanted = scope.own & scope.of_kinds(*kinds or KINDS)
    mined = scope.having("source", "git")
    tree = scope.tree()
    if not names and tree.top:
        # Git is asked for former names only if some item's file is gone, which spares a hook the process.
        files = {link.path for item in scope.newest(wanted, limit=_SCANNED) for link in item.links}
        names = [] if all(map(tree.has, files)) else tree.names_of(path)[0]
    names = names or [path]
    folders = {name.rsplit("/", depth)[0] for name in names for depth in range(1, name.count("/") + 1)}
    about = wanted & scope.having("file", *names, *folders, *_files_below(scope, path))
    items = scope.newest(about - mined, limit=limit)
    return items + scope.newest(about, mined, limit=limit - len(items))


def for_code(scope: Scope, place: str, limit: int) -> CodeContext:
    _, start, end = split_place(place, is_typed=True)
    path, tree = repo_file(scope, place), scope.tree()
    if tree.top and not tree.has(path):
        if _COMMITS.fullmatch(place.strip()) and (found := _for_commits(scope, place.strip(), limit)):
            return found
        path = tree.renamed(path) or path
    names, commits = tree.names_of(path, limit)
    located = [
        locate(scope, item) for item in linked_items(scope, path, (), _SCANNED, names + _moved_from(scope, path))
    ]
    located = [each for each in located if _touches(each, path, names, start, end)]
    located.sort(key=lambda each: not (start and any(place.link.start for place in each.places)))
    spoken = scope.having("file", *names, *_files_below(scope, path)) - scope.every_item
    spoken -= scope.having("type", "command") - scope.having("source", "cli", "mcp")  # A `grep` explains nothing.
    numbers = islice(scope.selection(scope.own, spoken).newest_first(), _SCANNED)
    sessions = _writers(scope, path, start, end, min(limit, _MAX_SESSIONS))
    written = {each.event.session_id for each in sessions}
    latest: dict[str, Event] = {}
    for event in sorted(scope.snapshot.events(numbers).values(), key=lambda each: set(names).isdisjoint(each.edited)):
        if event.session_id not in latest and event.session_id not in written and not scope.retraction(event):
            latest[event.session_id] = event
    name_projects(scope.snapshot, latest.values())
    if start and (touching := tree.commits_at(path, start, end, limit)):
        commits = touching
    return CodeContext(path, located[:limit], list(latest.values())[: limit - len(sessions)], commits, sessions)


def _writers(scope: Scope, path: str, start: int, end: int, limit: int) -> list[BlamedSession]:
    """There are none for a folder, a file that is gone or a line that it does not have."""
    from work_memory.knowledge.code.blame import blamer_of

    blamer = blamer_of(scope) if scope.tree().has(path) else None
    try:
        return _unretracted(scope, blamer.lines(path, start, end, limit=limit).sessions) if blamer else []
    except (InputError, NotFoundError, OSError):
        return []


def _for_commits(scope: Scope, revisions: str, limit: int) -> CodeContext | None:
    from work_memory.knowledge.code.blame import blame_commits

    try:
        found = blame_commits(scope, revisions, min(limit, _MAX_SESSIONS))
    except NotFoundError:
        return None
    commits = found.commits[::-1][:limit]
    items = scope.newest(scope.own, scope.having("commit", *(each["commit"] for each in commits)), limit=limit)
    return CodeContext(
        revisions, [locate(scope, item) for item in items], [], commits, _unretracted(scope, found.sessions)
    )


def _unretracted(scope: Scope, sessions: list[BlamedSession]) -> list[BlamedSession]:
    """What was refuted since is not quoted to an agent."""
    for session in sessions:
        session.quotes = {name: quote for name, quote in session.quotes.items() if not scope.retraction(quote[0])}
    return [session for session in sessions if not scope.retraction(session.event)]


def stale(scope: Scope) -> list[Located]:
    items = scope.newest() if scope.everywhere else scope.newest(scope.own)
    located = (locate(scope, item) for item in items if any(each.file_digest for each in item.links))
    return [each for each in located if any(place.is_stale for place in each.places)]


def _files_below(scope: Scope, folder: str) -> list[str]:
    prefix = "file:" if folder == "." else f"file:{folder.casefold()}/"
    return [term.removeprefix("file:") for term in scope.snapshot.postings.starting_with(prefix)]


def _moved_from(scope: Scope, path: str) -> list[str]:
    """The files from which a linked symbol has moved into this one."""
    tree, defined = scope.tree(), scope.tree().names_defined(path)
    items = scope.newest(scope.own - scope.having("source", "git"), limit=_SCANNED) if defined else []
    links = [link for item in items for link in item.links if link.symbol in defined and link.path != path]
    return [link.path for link in links if tree.follow(link).link.path == path]


def _touches(located: Located, path: str, names: Sequence[str], start: int, end: int) -> bool:
    here = [place.link for place in located.places if place.link.path == path]
    if here:
        return not start or any(not link.start or (link.start <= end and start <= link.end) for link in here)
    # Found by a folder or a former name. If another file has that name now, the item is about that one.
    leads_to = {place.link.path for place in located.places if place.state != "missing"}
    related = [file for file in located.item.event.files if file in names or _is_nested(file, path)]
    return any(_is_nested(file, path) or file not in leads_to for file in related)


def _is_nested(one: str, other: str) -> bool:
    return other == "." or f"{one}/".casefold().startswith(f"{other}/".casefold()) or other.startswith(f"{one}/")
