"""Recording one statement: its evidence and links, and what it repeats, contradicts or replaces."""

import re
from dataclasses import replace

from work_memory.capture.origin import project_of, typed_file
from work_memory.capture.writer import Writer
from work_memory.errors import InputError, NotFoundError
from work_memory.git.run import run_git
from work_memory.knowledge.changes import Editor, is_done
from work_memory.knowledge.code import symbols
from work_memory.knowledge.code.worktree import Tree, split_place
from work_memory.knowledge.conflicts import key_terms, may_conflict, wording
from work_memory.knowledge.distil.quotation import quoted_event
from work_memory.knowledge.item import HAND_OFF, Item, Link, find_item
from work_memory.knowledge.scope import Scope
from work_memory.knowledge.statement import Remembered, Statement
from work_memory.model import Event, Json, Origin, Repo
from work_memory.recall.sessions import find_number
from work_memory.store import records
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.util import mounts
from work_memory.util.path_spelling import is_absolute, working_folder

MAX_CONFLICTS = 5
_COMPARED = 200
_COMPARED_TERMS = 40
_RESOLVED = 10
"""So many of the files that a text names are looked for, since each may take a search of git's history."""


def remember(store: Store, writer: Writer, statement: Statement, origin: Origin) -> Remembered:
    if statement.quote is not None:
        origin = replace(origin, channel="agent")
    places = [split_place(each, is_typed=True) for each in statement.files]
    event, repo = writer.prepare(replace(statement.to_event(), files=[path for path, _, _ in places]), origin)
    folder = origin.repo_path or origin.folder or working_folder()
    tree = Tree(repo.path if mounts.is_folder(repo.path) else "")
    result = Remembered(Item(event))
    given = [(writer.preparer.label(typed_file(path, repo, folder)), start, end) for path, start, end in places]
    names = [path for path, _, _ in given] or [each for each in event.files if not is_absolute(each)][:_RESOLVED]
    meant = {name: _file_meant(writer, tree, name, result) for name in dict.fromkeys(names)}
    event.files = list(dict.fromkeys(meant.get(name, name) for name in event.files))
    links = _links(tree, [tree.link(meant[path], start, end) for path, start, end in dict.fromkeys(given)], result)
    links = [link for link in links if not writer.preparer.exclusions.path(link.path, repo.path)]
    event.files = list(dict.fromkeys([*event.files, *(link.path for link in links)]))
    with store.reading() as snapshot:
        evidence = [_evidence(snapshot, tree, repo, folder, each) for each in statement.evidence]
        if statement.quote is not None:
            source, span = quoted_event(snapshot, statement.quote, evidence)
            evidence = [each | {"span": span} if each["ref"] == source.event_id else each for each in evidence]
            # Sessions are not distilled in order, and of two statements the one that was made later must come first.
            event.timestamp = min(event.timestamp, source.timestamp)
    stated = {"evidence": [{"type": "statement", "ref": event.event_id}, *evidence]}
    stated |= {"links": [link.to_json() for link in links]} if links else {}
    event.knowledge = (event.knowledge or {}) | writer.preparer.value(stated)
    event.commit_refs += [each["ref"] for each in evidence if each["type"] == "commit"]
    with store.writing() as transaction:
        scope = Scope(transaction, project_of(transaction, repo), folder)
        editor = Editor(writer, transaction, scope, origin.channel)
        editor.commit(store, [records.repo_record(repo), *_records(editor, result, statement)])
        result.item = find_item(transaction, result.item.id)
    return result


def _records(editor: Editor, result: Remembered, statement: Statement) -> list[Json]:
    new = result.item
    new.project = editor.transaction.project_key(new.event.place)
    replaced = [find_item(editor.transaction, each) for each in statement.supersedes]
    near = [] if HAND_OFF in new.event.tags else _near(editor.scope, new)
    said = wording(new.event.text)
    is_bare_global = new.is_global and not new.event.files and not statement.evidence
    twins = [each for each in near if each.kind == new.kind and (each.number in editor.scope.own or is_bare_global)]
    twins = [each for each in twins if each.id not in {old.id for old in replaced} and not each.is_held]
    twins = [each for each in twins if wording(each.event.text) == said]
    current = next((each for each in twins if not each.ending), None)
    ruled_out = next((each for each in twins if each.ending and editor.must_propose(each)), None)
    if current:
        made = _reinforce(editor, result, current)
    elif ruled_out and new.kind != "goal":
        result.item, result.proposed = ruled_out, [ruled_out.id]
        result.notes.append(f"The user has {ruled_out.status} this. Bringing it back waits for their review.")
        return editor.change("reinstate", find_item(editor.transaction, ruled_out.id))
    else:
        made = [records.event_record(new.event)]
    for old in replaced:
        made += editor.change("supersede", old, result.item)
        waits = editor.must_propose(old) and not is_done("supersede", old, result.item.id)
        (result.proposed if waits else result.superseded).append(old.id)
        if old.is_global and not (waits or result.item.is_global):
            result.notes.append(f"{old.id[:8]} is global, and still holds in every other repository.")
    if result.proposed:
        result.notes.append("What the user wrote stays until they accept this with `work-memory review`.")
    rivals = [each for each in near if not each.barred and each.id not in result.superseded]
    result.conflicts = [each for each in rivals if may_conflict(result.item, each)][:MAX_CONFLICTS]
    restated = [] if current else _successors(editor.scope, twins, result)
    for rival in restated:
        made += editor.both_ways("conflict", result.item, rival, restated=True)
    related = {each.id: each for each in [*result.conflicts, *replaced] if each.id not in result.superseded}
    for rival in related.values():
        if rival.id not in result.item.others("conflict") and rival not in restated:
            made += editor.both_ways("conflict", result.item, rival)
    result.conflicts += [each for each in restated if each not in result.conflicts]
    return made


def _successors(scope: Scope, twins: list[Item], result: Remembered) -> list[Item]:
    """What holds in place of the superseded items that a new one says again. It conflicts, whatever its words."""
    statuses = scope.snapshot.statuses()
    ids = {statuses.current_of(each.successor) for each in twins if each.successor} - {None, *result.superseded}
    return [each for each in scope.with_ids(filter(None, ids)) if not each.barred and scope.sees(each)]


def _near(scope: Scope, item: Item) -> list[Item]:
    """The items that share most words with this one, outdated ones too."""
    terms = sorted(key_terms(item.event.text))[:_COMPARED_TERMS]
    if not terms:
        return scope.newest(scope.of_kinds(item.kind), limit=_COMPARED, outdated=True)
    return scope.items(scope.knowledge.with_most(scope.snapshot, terms, _COMPARED))


def _reinforce(editor: Editor, result: Remembered, known: Item) -> list[Json]:
    """Confirm the known item, and add the details that it lacks if the speaker may alter it."""
    new, result.item, result.reinforced = result.item, known, True
    fuller = _merged(known, new)
    evidence = [{"type": "statement", "ref": new.event.session_id}, *new.evidence[1:]]
    if fuller == known.event:
        return [editor.confirmation(known, evidence=evidence)]
    is_own = editor.channel == known.event.channel and not editor.must_propose(known)
    if known.event.channel == "import" or not (is_own or editor.channel == "user"):
        result.notes.append("The new details were not added to an item that another wrote. Supersede it to add them.")
        return [editor.confirmation(known, evidence=evidence)]
    links = {(link.path, link.symbol): link.to_json() for link in [*known.links, *new.links]}
    revision = records.event_record(fuller, updated=editor.transaction.next_clock())
    return [revision, editor.confirmation(known, evidence=evidence, links=list(links.values()))]


def _merged(known: Item, new: Item) -> Event:
    details = dict(known.event.knowledge or {})
    for name, value in (new.event.knowledge or {}).items():
        if name == "rationale" and known.rationale:
            details[name] = known.rationale if value in known.rationale else f"{known.rationale}\n{value}"
        elif name not in ("evidence", "links"):
            details[name] = list(dict.fromkeys(known.listed(name) + value)) if isinstance(value, list) else value
    files = list(dict.fromkeys(known.event.files + new.event.files))
    spelled = {each.casefold() for each in known.event.entities}
    entities = known.event.entities + [each for each in new.event.entities if each.casefold() not in spelled]
    return replace(known.event, knowledge=details, files=files, entities=entities)


def _file_meant(writer: Writer, tree: Tree, name: str, result: Remembered) -> str:
    """The path of the one file that the name can mean, or else the name. The speaker is told unless it was exact."""
    if not tree.top or tree.has(name):
        return name
    found = [path for path in tree.meant_by(name) if not writer.preparer.exclusions.path(path, tree.top)]
    found = list(map(writer.preparer.label, found))
    if len(found) == 1:
        result.notes.append(f"{name} is taken for {found[0]}.")
        return found[0]
    if found:
        result.notes.append(
            f"{name} is not linked, since {len(found)} files have that name. Give a path such as {found[0]}."
        )
    else:
        result.notes.append(f"{name} does not exist in {result.item.event.repo_name}.")
    return name


def _links(tree: Tree, typed: list[Link], result: Remembered) -> list[Link]:
    """A symbol stands for its file. Files that the text names count if none was given."""
    item = result.item
    paths = [link.path for link in typed]
    found = []
    for name in item.listed("symbols"):
        if link := tree.link_symbol(name, paths) or (paths and tree.link_symbol(name)):
            found.append(link)
        elif not any(map(symbols.can_parse, paths)) and (
            files := typed or list(filter(None, [tree.file_defining(name)]))
        ):
            found += [link for link in files if link not in found + typed]
            result.notes.append(
                f"{name} is followed by its file: its language needs the `code` extra, or has no grammar."
            )
        else:
            result.notes.append(f"No definition of {name} was found. Give its file, and install the `code` extra.")
    files = typed or [tree.link(path) for path in item.event.files if tree.has(path)]
    return found + [link for link in files if link.start or link.path not in {each.path for each in found}]


def _evidence(snapshot: Snapshot, tree: Tree, repo: Repo, folder: str, reference: str) -> Json:
    try:
        number = find_number(snapshot, reference)
    except NotFoundError:
        path = typed_file(split_place(reference)[0], repo, folder)
        if tree.has(path):
            return {"type": "file", "ref": path, "digest": tree.link(path).file_digest}
        is_name = tree.top and re.fullmatch(r"\w[\w./~^-]*", reference)
        if is_name and (commit := run_git(tree.top, "rev-parse", "-q", "--verify", f"{reference}^{{commit}}")):
            return {"type": "commit", "ref": commit}
        raise NotFoundError(f"the evidence {reference!r} is no event, commit or file of {repo.name}") from None
    event = snapshot.events([number])[number]
    project = project_of(snapshot, repo)
    if not (project and event.place in project.places):
        raise InputError(
            f"evidence must come from the same project: {reference} is from {event.repo_name}, not {repo.name}"
        )
    return {"type": event.event_type, "ref": event.event_id}
