"""Starting full: what a repository's history and files already say."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from work_memory.capture.origin import repo_of
from work_memory.capture.writer import Writer
from work_memory.errors import InputError
from work_memory.git.checkout import Checkout
from work_memory.git.identity import checkout_around, silent_mount, trunk_tips
from work_memory.git.run import refusal, run_git
from work_memory.knowledge.code.worktree import Tree
from work_memory.knowledge.ingest import commits, documents
from work_memory.knowledge.ingest.batch import ItemBatch
from work_memory.knowledge.ingest.changed_back import changed_back
from work_memory.knowledge.ingest.commits import Commit
from work_memory.knowledge.item import DOCUMENT_SOURCES
from work_memory.knowledge.statement import Statement
from work_memory.model import Event, Json, Origin, Progress
from work_memory.recall.excerpts import excerpt
from work_memory.sources.parsing.files import Unreadable, read_text, to_ms
from work_memory.store.index.transaction import Transaction
from work_memory.store.store import Store
from work_memory.times import from_timestamp, now_ms, to_timestamp
from work_memory.util import mounts

OFTEN = 3
"""Fixes, among the latest `_RECENT_FIXES`, after which a file gets a warning."""
_RECENT_FIXES, _OFTEN_FIXED_FILES = 300, 10
_SWEEPING = 12
"""A commit that touches more files is about none of them."""
_MINED = "mined"
"""The local area that holds, for each repository, the commits whose history has been read."""
_TIPS = 20
_RULES_VERSION = 2
"""Raise it when more commits count, so that the history is read again."""
UNASKED_COMMITS = 2_000
_DECISIONS = 300
"""So many of the latest decisions are checked for having been changed back."""
_HASH = re.compile("[0-9a-f]{40,64}")


class _Fix(NamedTuple):
    time: int
    hash: str
    files: list[str]


def mine(store: Store, writer: Writer, origin: Origin, progress: Progress | None, *, unasked: bool = False) -> Json:
    """Unasked, it reads only the latest commits of the trunk, since the branch that is checked out may be anyone's."""
    with store.reading() as snapshot:
        repo = repo_of(snapshot, origin)
    if mount := silent_mount(repo.path):
        raise mounts.NotAnsweringError(mount)
    if not mounts.is_folder(repo.path):
        raise InputError(f"{repo.name} has no folder on this machine; run `work-memory mine` in its checkout")
    batch = ItemBatch(store, writer, repo)
    read = _mine_history(batch, progress, unasked)
    _mine_documents(batch)
    return {"commits": read} | batch.report()


def _mine_history(batch: ItemBatch, progress: Progress | None, unasked: bool) -> int:
    top, key = batch.repo.path, f"{batch.session_key} {_RULES_VERSION}{' unasked' if unasked else ''}"
    checkout = checkout_around(top)
    head = checkout and run_git(top, "rev-parse", "-q", "--verify", "HEAD")
    if not (checkout and head):
        batch.problems.append((checkout and refusal(top)) or "There is no git history here, or git cannot read it.")
        return 0
    with batch.store.reading() as snapshot:
        tips = snapshot.local(_MINED, key) or []
    trunk = _trunk_tip(checkout) or head
    head, limit = (trunk, [f"--max-count={UNASKED_COMMITS}"]) if unasked else (head, [])
    revisions = ["--ignore-missing", *limit, head, *(f"^{tip}" for tip in tips)]
    total = int(run_git(top, "rev-list", "--count", *revisions, "--") or 0)
    # A partial clone lacks the contents that finding renames would read.
    is_partial = run_git(top, "config", "--get-regexp", r"^remote\..*\.promisor$")
    names, has, read = dict[str, str](), cache(Tree(top).has), 0
    bare_fixes: list[_Fix] = []
    touched: set[str] = set()
    history = commits.read_commits(top, revisions, batch.writer.preparer.text, renames=not is_partial)
    for read, commit in enumerate(history, 1):
        present = [path for file in commit.files[: _SWEEPING + 1] if has(path := names.get(file, file))]
        files = present if len(commit.files) <= _SWEEPING else []
        if _add_commit(batch, commit, files) == commits.BARE_FIXES and len(bare_fixes) < _RECENT_FIXES:
            bare_fixes.append(_Fix(commit.time, commit.hash, files))
        touched.update(commit.files)
        names |= {old: names.get(new, new) for old, new in commit.renames.items()}
        if progress and not read % 200:
            progress(read, total)
    batch.flush()
    if read:
        _warn_of_often_fixed(batch, bare_fixes)
    if read and not is_partial:
        _refute_changed_back(batch, trunk, touched)
    if read < total:
        batch.problems.append(f"git stopped after {read:,} of {total:,} commits; `git fsck` may tell why.")
    elif read:
        with batch.store.writing() as transaction:
            # A shallow clone may be deepened later, and its older commits must then be read.
            transaction.set_local(_MINED, key, None if checkout.is_shallow and not unasked else [head, *tips][:_TIPS])
    return read


def _trunk_tip(checkout: Checkout) -> str:
    """The local trunk, unless the fetched one is ahead of it, as it is for someone who works only in worktrees."""
    tips = trunk_tips(checkout) or [""]
    is_behind = len(set(tips)) > 1 and run_git(checkout.top, "merge-base", "--is-ancestor", *tips) is not None
    return tips[-1 if is_behind else 0]


def _refute_changed_back(batch: ItemBatch, trunk: str, touched: set[str]) -> None:
    with batch.store.reading() as snapshot:
        scope = batch.scope(snapshot)
        mined = scope.newest(scope.own, scope.having("source", "git"), scope.of_kinds("decision"), limit=_DECISIONS)
    items = {item.evidence[0]["ref"]: item for item in mined if not touched.isdisjoint(item.event.files)}
    for commit in changed_back(batch.repo.path, trunk, [each for each in items if _HASH.fullmatch(each)]):
        batch.outdate(
            items[commit].id, "refute", "git", now_ms(), reason=f"its code was changed back, as of {trunk[:8]}"
        )
    batch.flush()


def _add_commit(batch: ItemBatch, commit: Commit, files: list[str]) -> str:
    """Returns why it was skipped, if it was."""
    time = commit.time
    for reverted in commit.reverted:
        batch.outdate(batch.event_id("commit", reverted), "refute", "git", time)
    kind, text = commits.classify(commit)
    excludes = batch.writer.preparer.exclusions.path
    if any(excludes(file, batch.repo.path) for file in commit.files):
        kind, text = "", "excluded"
    if not kind:
        batch.skipped[text] += 1
        return text
    # Joining the lines can bring a secret and its name together, so they are redacted again before the cut.
    rationale = excerpt(batch.writer.preparer.text(commits.rationale(commit)), (), commits.MAX_RATIONALE)
    event = _from_git(batch, Statement(text, kind, rationale), files, [commit.hash, *commit.reverted[:5]], time)
    event.event_id = batch.event_id("commit", commit.hash)
    batch.add(event, touched=commit.files)
    return ""


def _from_git(batch: ItemBatch, statement: Statement, files: list[str], hashes: list[str], time: int) -> Event:
    event = statement.to_event([{"type": "commit", "ref": each} for each in hashes], [{"path": each} for each in files])
    event.channel = event.source = "git"
    event.timestamp, event.files, event.commit_refs = to_timestamp(time), files, hashes
    event.session_id = f"git-{batch.session_key[:8]}-{event.timestamp[:7]}"
    return event


def _warn_of_often_fixed(batch: ItemBatch, bare_fixes: list[_Fix]) -> None:
    with batch.store.reading() as snapshot:
        scope = batch.scope(snapshot)
        bugs = scope.newest(scope.own, scope.having("source", "git"), scope.of_kinds("bug"), limit=_RECENT_FIXES)
    stored = [
        _Fix(from_timestamp(bug.event.timestamp), bug.evidence[0]["ref"], [link.path for link in bug.links])
        for bug in bugs
    ]
    by_file: defaultdict[str, list[_Fix]] = defaultdict(list)
    for fix in sorted(stored + bare_fixes, reverse=True)[:_RECENT_FIXES]:
        for path in filter(commits.is_code, fix.files):
            by_file[path].append(fix)
    tree = Tree(batch.repo.path)
    often = [path for path, fixes in by_file.items() if len(fixes) >= OFTEN and tree.has(path)]
    for path in sorted(often, key=lambda path: (-len(by_file[path]), path))[:_OFTEN_FIXED_FILES]:
        fixes = by_file[path]
        text = f"{path} is often fixed: {len(fixes)} fixes since {to_timestamp(fixes[-1].time)[:10]}"
        event = _from_git(batch, Statement(text, "warning"), [path], [fix.hash for fix in fixes[:5]], fixes[0].time)
        event.event_id = batch.event_id("often fixed", path)
        batch.add(event, updated=fixes[0].time + len(fixes))
    batch.flush()


def _mine_documents(batch: ItemBatch) -> None:
    """What a file no longer says is superseded, and comes back if the file says it again."""
    said: dict[str, tuple[str, str | None]] = {}
    by_number: dict[int, str] = {}
    statuses: dict[str, str] = {}
    problems = len(batch.problems)
    for path, text in _documents(batch):
        if documents.INSTRUCTIONS.fullmatch(path):
            for section in documents.instructions(text):
                statuses[_add_document(batch, Statement(section[:10_000], "convention"), "instructions", path)] = ""
        elif (record := documents.decision_record(text)) and not record.status.startswith(("propos", "draft")):
            details = record.rationale[: documents.MAX_SECTION], [each[:300] for each in record.alternatives]
            statement = Statement(record.text[: documents.MAX_SECTION], "decision", *details)
            event_id = _add_document(batch, statement, "decision-records", path, to_ms(record.date))
            statuses[event_id] = record.status
            by_number[_number_in(path.rpartition("/")[2])] = event_id
    for event_id, status in statuses.items():
        if replaced := re.search(r"super[sc]eded(?!\w)(.*)", status):
            said[event_id] = "supersede", by_number.get(_number_in(replaced[1]) or -1)
        else:
            said[event_id] = (
                "refute" if status.startswith(("deprecated", "rejected", "obsolete")) else "reinstate",
                None,
            )
    batch.flush()
    batch.store.write(lambda transaction: _follow_documents(batch, transaction, said, len(batch.problems) == problems))


def _follow_documents(
    batch: ItemBatch, transaction: Transaction, said: dict[str, tuple[str, str | None]], all_were_read: bool
) -> Iterator[Json]:
    scope = batch.scope(transaction)
    for item in scope.newest(scope.own, scope.having("source", *DOCUMENT_SOURCES), outdated=True):
        action, by = said.get(item.id, ("supersede", None))
        is_due = bool(item.ending and item.ending.channel == "import") if action == "reinstate" else not item.ending
        was_reinstated = any(each.action == "reinstate" and each.channel == "user" for each in item.changes)
        if is_due and not was_reinstated and (all_were_read or item.id in said):
            yield batch.writer.change(transaction, action, item.id, "import", **({"by": by} if by else {}))


def _add_document(batch: ItemBatch, statement: Statement, source: str, path: str, time: int | None = None) -> str:
    event = statement.to_event([{"type": "file", "ref": path}])
    event.event_id = batch.event_id(source, statement.text, statement.rationale)
    event.source, event.files, event.timestamp = source, [path], to_timestamp(min(time or now_ms(), now_ms()))
    batch.add(event)
    return event.event_id


def _documents(batch: ItemBatch) -> Iterator[tuple[str, str]]:
    """Each file's path and redacted text."""
    for path, file in documents.files_in(batch.repo.path):
        try:
            if batch.writer.preparer.exclusions.path(str(file)) or not file.is_file():
                continue
            if file.stat().st_size > documents.MAX_DOCUMENT:
                raise Unreadable("larger than the limit of 1 MiB")
            yield path, batch.writer.preparer.text(read_text(file))
        except (Unreadable, OSError) as error:
            batch.problems.append(f"{path}: {error}")


def _number_in(text: str) -> int:
    return int(found[0]) if (found := re.search(r"\d{1,6}", text)) else 0
