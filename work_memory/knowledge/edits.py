"""Correcting an item in place.

An edit is two records: an `edit` change with the fields before and after, and a revision of the event, which is what
search finds. Only one revision can win, so each lists the edits that it includes. If two machines edited at once, the
winner lacks the other's edit, and `merged_revisions` adds it.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from work_memory.capture.origin import typed_file
from work_memory.errors import ExcludedError, InputError
from work_memory.knowledge.code.worktree import split_place
from work_memory.knowledge.item import Item, Link, kind_of
from work_memory.knowledge.scope import Scope
from work_memory.knowledge.statement import Statement
from work_memory.model import Event, Json, Repo
from work_memory.store import records
from work_memory.store.index.snapshot import Snapshot

if TYPE_CHECKING:
    from work_memory.capture.prepare import Preparer

_SHAPES = {"text": str, "kind": str, "rationale": str, "files": list}


@dataclass(frozen=True, slots=True)
class Correction:
    """A field that is None stays as it is. An empty `rationale` or `files` removes what the item had."""

    text: str | None = None
    kind: str | None = None
    rationale: str | None = None
    files: list[str] | None = None
    """Each a file or folder, `path:line` or `path:first-last`."""


def fields_of(item: Item) -> Json:
    """What an edit can change, as it is now."""
    places = [_spelled(link.path, *((0, 0) if link.symbol else (link.start, link.end))) for link in item.links]
    files = list(dict.fromkeys(places)) or item.event.files
    return {"text": item.event.text, "kind": item.kind, "rationale": item.rationale, "files": files}


def changed_fields(preparer: Preparer, scope: Scope, item: Item, correction: Correction) -> Json:
    """The fields of the correction that differ from the item's, checked and redacted."""
    given = {name: value for name, value in asdict(correction).items() if value is not None}
    if not given:
        raise InputError("say what to change: the text, the kind, the rationale or the files")
    now = fields_of(item)
    Statement(**now | given, alternatives=item.listed("alternatives"), constraints=item.listed("constraints")).check()
    given = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    if "kind" in given:
        given["kind"] = kind_of(given["kind"])
    if "files" in given:
        given["files"] = list(dict.fromkeys(_checked_place(preparer, scope, item, each) for each in given["files"]))
    return {name: value for name, value in preparer.value(given).items() if value != now[name]}


def links_to(scope: Scope, item: Item, places: list[str]) -> list[Link]:
    """A place that the item already has keeps its link, with its symbol and the content that it is compared with."""
    links: list[Link] = []
    for place in places:
        path, start, end = split_place(place)
        known = [link for link in item.links if link.path == path]
        known = [link for link in known if (start, end) == ((0, 0) if link.symbol else (link.start, link.end))]
        links += known or [scope.tree(item.event).link(path, start, end)]
    return links


def revised(preparer: Preparer, event: Event, edits: list[Json]) -> Event:
    """The event with those of its edits that it lacks. Of each field the last edit holds, and the user's first."""
    knowledge = dict(event.knowledge or {})
    included, latest = _included(event), dict[str, Json]()
    for edit in sorted(edits, key=lambda edit: edit.get("channel") == "user"):
        latest |= dict.fromkeys(valid_fields(edit["data"].get("to")), edit)
    fields = {name: edit["data"]["to"][name] for name, edit in latest.items() if edit["id"] not in included}
    knowledge |= {name: fields[name] for name in ("kind", "rationale") if name in fields}
    knowledge["edits"] = sorted(included | {edit["id"] for edit in edits})
    event = replace(event, knowledge={name: value for name, value in knowledge.items() if value != ""})
    if "text" in fields:
        event = _reworded(preparer, event, fields["text"])
    if "files" in fields:
        paths = list(dict.fromkeys(split_place(each)[0] for each in fields["files"]))
        links = {"links": latest["files"]["data"].get("links", [])}
        event = replace(event, files=paths, knowledge=(event.knowledge or {}) | links)
    return event


def revision_record(snapshot: Snapshot, event: Event, at_least: int = 0) -> Json:
    """It outranks the stored revision, and keeps the keys of that record which are not fields of an event."""
    stored = records.entry_from(snapshot.shown([event.event_id])[event.event_id]).record
    updated = max(at_least, stored.get("updated", 0) + 1)
    return records.event_record(event, updated=updated) | {
        name: stored[name] for name in ("touched",) if name in stored
    }


def unmerged(snapshot: Snapshot) -> list[tuple[Event, list[Json]]]:
    """Each item whose winning revision lacks one of its edits, with all of those."""
    edits: defaultdict[str, list[Json]] = defaultdict(list)
    for edit in snapshot.records("edit"):
        edits[edit["target"]].append(edit)
    events = snapshot.events(snapshot.listed_numbers(edits)).values() if edits else ()
    return [
        (event, edits[event.event_id])
        for event in events
        if event.knowledge and not _included(event).issuperset(edit["id"] for edit in edits[event.event_id])
    ]


def merged_revisions(preparer: Preparer, snapshot: Snapshot) -> list[Json]:
    """Every machine that has the same records makes the same revisions, so merging starts no further round."""
    return [revision_record(snapshot, revised(preparer, event, edits)) for event, edits in unmerged(snapshot)]


def valid_fields(stated: object) -> Json:
    """The fields of a change, which another release may have written in another shape."""
    given = stated if isinstance(stated, dict) else {}
    return {name: given[name] for name, shape in _SHAPES.items() if isinstance(given.get(name), shape)}


def _included(event: Event) -> set[str]:
    listed = (event.knowledge or {}).get("edits")
    return {each for each in listed if isinstance(each, str)} if isinstance(listed, list) else set()


def _reworded(preparer: Preparer, event: Event, text: str) -> Event:
    """Labels that came from the old words go with them. Linked files, tags and cited commits stay."""
    item, old = Item(event), preparer.extract(event.text)
    kept = {*(link.path for link in item.links), *(each["ref"] for each in item.evidence), *event.tags}
    labels: Json = {
        name: [each for each in getattr(event, name) if each in kept or each not in getattr(old, name)]
        for name in ("files", "entities", "topics", "commit_refs")
    }
    return preparer.annotate(replace(event, text=text, **labels), preparer.extract(text))


def _checked_place(preparer: Preparer, scope: Scope, item: Item, place: str) -> str:
    tree = scope.tree(item.event)
    typed, start, end = split_place(place, is_typed=True)
    path = typed_file(typed, Repo("", "", tree.top or item.event.repo_path), scope.folder)
    path = meant[0] if len(meant := tree.meant_by(path)) == 1 else path
    if preparer.exclusions.path(path, tree.top):
        raise ExcludedError(f"not changed: the settings exclude {typed}")
    if tree.top and not tree.has(path) and path not in item.event.files:
        raise InputError(f"{path} does not exist in {item.event.repo_name}; give its path from the repository's top")
    link = tree.link(path, start, end)
    return _spelled(path, link.start, link.end)


def _spelled(path: str, start: int, end: int) -> str:
    return path + (f":{start}" if start else "") + (f"-{end}" if end > start else "")
