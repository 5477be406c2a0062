"""Bringing the store in step with the shared files on the trunk.

Each file becomes an item from an outside file. If the user trusts the repository, that item is accepted in their name.
The item from which the user once wrote the file then gives way to it, so that the whole team has the same one.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from work_memory.capture.origin import project_of, repo_at
from work_memory.capture.writer import Writer
from work_memory.errors import InputError
from work_memory.knowledge.code.worktree import split_place
from work_memory.knowledge.edits import valid_fields
from work_memory.knowledge.ingest.batch import ItemBatch
from work_memory.knowledge.item import SHARED_SOURCE, Item, Link
from work_memory.knowledge.scope import Scope
from work_memory.knowledge.team import file_format
from work_memory.knowledge.team.file_format import MAX_FILE_BYTES, MAX_FILES, SharedFile, name_hash
from work_memory.knowledge.team.following import APPLIED, READ_UP_TO, Following
from work_memory.knowledge.team.items import SharedItems, file_of, statement_of
from work_memory.knowledge.team.trunk import FOLDER, Authorship, Blob, Trunk
from work_memory.model import Event, Json, derive_id
from work_memory.store import records
from work_memory.store.index.transaction import Transaction
from work_memory.store.store import Store
from work_memory.times import DAY_MS, now_ms, to_timestamp


class Receiver:
    """One reading of one checkout's trunk."""

    def __init__(self, store: Store, writer: Writer, trunk: Trunk) -> None:
        self._store, self._writer, self._trunk = store, writer, trunk
        with store.reading() as snapshot:
            self._repo = repo_at(snapshot, trunk.top)
        self._blobs = {name: blob for name, blob in sorted(trunk.blobs().items()) if file_format.is_item_name(name)}
        self._has_added = False
        self._digests: set[str] = set()
        """Of what was just read. Nothing else is accepted, since an imported file could pass for a shared item."""
        self.problems: list[str] = []

    @property
    def has_files(self) -> bool:
        return bool(self._blobs)

    def rule(self, action: str) -> None:
        """Record the user's `trust` or `distrust`."""
        repo = self._writer.preparer.repo(self._repo)
        data = {"digest": derive_id(self._trunk.remote)} if self._trunk.remote else {}
        self._store.write(
            lambda now: [records.repo_record(repo), self._writer.change(now, action, repo.place, "user", **data)]
        )

    def run(self) -> None:
        with self._store.reading() as snapshot:
            if not (self._blobs or Following.of(snapshot, project_of(snapshot, self._repo)).changes):
                return
        batch = ItemBatch(self._store, self._writer, self._repo)
        with self._store.locked():
            with self._store.reading() as snapshot:
                scope = batch.scope(snapshot)
                following, items = Following.of(snapshot, scope.project), SharedItems(scope)
                applied = snapshot.local(APPLIED, checkout := derive_id(self._trunk.top)) or ("", 0)
            if committed := self._rank_after(*following.newest, *applied):
                self._add_changed_files(batch, items, following.trusts(self._trunk.remote))
                self._store.write(lambda now: list(self._changes(now, batch.scope(now), following, committed)))
            with self._store.writing() as transaction:
                following = Following.of(transaction, batch.scope(transaction).project)
                transaction.set_local(READ_UP_TO, checkout, following.stamp(transaction, self._trunk.commit))
                if committed:
                    transaction.set_local(APPLIED, checkout, [self._trunk.commit, following.newest[0]])

    def _rank_after(self, time: int, commit: str, applied: str, applied_time: int) -> int:
        """The trunk's time, or zero if this checkout is behind another of the user's, whose news it must not undo."""
        if commit == self._trunk.commit:
            return time
        if (own := self._trunk.time()) > time:
            return own
        # If this checkout had the latest news, then any move is newer still, even a forced push back in time.
        if applied_time == time:
            return time + 1
        return time + 1 if applied != self._trunk.commit and self._trunk.includes(commit) else 0

    def _add_changed_files(self, batch: ItemBatch, items: SharedItems, is_trusted: bool) -> None:
        names = list(self._blobs)
        if len(names) > MAX_FILES:
            self.problems.append(
                f"{FOLDER} has {len(names):,} files. New ones past the first {MAX_FILES:,} are not read."
            )
        copies = {name: item for name in names if (item := items.copies.get(name_hash(name)))}
        current = {name for name, item in copies.items() if item.shared.get("digest") == self._blobs[name].hash}
        settled = {name for name in current if not (is_trusted and copies[name].is_held)}
        wanted = {*names[:MAX_FILES], *copies} - settled
        files = dict(self._parsed(sorted(wanted)))
        for name, file in list(files.items()):
            # Until the repository is trusted, the user is not asked to review what they shared themselves.
            own = items.originals.get(name_hash(name))
            if own and not (is_trusted or name in copies) and statement_of(own) == file.statement:
                del files[name]
        copies |= self._renamed({name: file for name, file in files.items() if name not in copies}, items)
        authors, taken, ids = self._trunk.authors(files), {item.id for item in items.copies.values()}, []
        with self._store.writing() as transaction:
            clock = transaction.next_clock()
        for name, file in files.items():
            known = copies.get(name)
            file = self._with_own_edits(file, known) if known else file
            event = _event(name, file, self._blobs[name], authors.get(name, Authorship("", now_ms())))
            if edits := known and (known.event.knowledge or {}).get("edits"):
                # The edits that were made here are settled, and must not be merged into it again.
                event.knowledge = (event.knowledge or {}) | {"edits": edits}
            event.event_id = known.id if known else batch.event_id(SHARED_SOURCE, name)
            while not known and event.event_id in taken:  # The file that had this name first was renamed.
                event.event_id = derive_id(event.event_id)
            batch.add(event, updated=clock)
            ids.append(event.event_id)
        batch.flush()
        self._has_added = bool(batch.report()["added"])
        with self._store.reading() as snapshot:
            # They are read back, because storing takes forgotten texts out of them.
            stored = (each for each in snapshot.listed(ids) if each.get("updated") == clock)
            self._digests = {Item(Event.from_json(each)).digest for each in stored}

    def _renamed(self, new: dict[str, SharedFile], items: SharedItems) -> dict[str, Item]:
        """For each new file that has the statement of one that is gone, the item of that one."""
        present, found = set(map(name_hash, self._blobs)), {}
        gone = {key: item for key, item in items.copies.items() if key not in present}
        by_content = {
            content: key for key, item in gone.items() for content in (item.event.text, item.shared.get("digest"))
        }
        for name, file in new.items():
            key = by_content.get(self._blobs[name].hash) or by_content.get(file.statement.text, "")
            is_successor = name_hash(name) in items.originals or key in map(name_hash, file.replaces)
            if key in gone and not is_successor:
                found[name] = gone.pop(key)
        return found

    def _with_own_edits(self, file: SharedFile, known: Item) -> SharedFile:
        """An edit that the user has not shared yet stays, unless the trunk has changed the same field."""
        edits = (each for each in known.changes if each.action == "edit" and each.channel == "user")
        edited = {name for each in edits for name in valid_fields(each.data.get("to"))}
        if edited and (earlier := self._trunk.earlier_content(str(known.shared.get("digest")))):
            with suppress(InputError):
                before, own = file_format.parse(earlier, self._writer.preparer.text).statement, statement_of(known)
                kept = [name for name in edited if getattr(file.statement, name) == getattr(before, name)]
                return replace(file, statement=replace(file.statement, **{name: getattr(own, name) for name in kept}))
        return file

    def _parsed(self, names: list[str]) -> Iterator[tuple[str, SharedFile]]:
        """A file that cannot be read is reported, and its item stays as it was."""
        small = [name for name in names if self._blobs[name].size <= MAX_FILE_BYTES]
        for name in sorted(set(names) - set(small)):
            self.problems.append(f"{FOLDER}/{name} was not read: it is over the limit of {MAX_FILE_BYTES:,} bytes.")
        for name, data in zip(small, self._trunk.contents([self._blobs[name] for name in small]), strict=True):
            try:
                yield name, file_format.parse(data, self._writer.preparer.text)
            except InputError as error:
                self.problems.append(f"{FOLDER}/{name} was not read: {error}.")

    def _changes(self, transaction: Transaction, scope: Scope, following: Following, committed: int) -> Iterator[Json]:
        due = list(self._due(SharedItems(scope), following.trusts(self._trunk.remote)))
        for action, item, channel, data in due:
            yield self._writer.change(transaction, action, item.id, channel, **data)
        if due or self._has_added or not following.changes:
            repo, data = self._writer.preparer.repo(self._repo), {"digest": self._trunk.commit, "committed": committed}
            yield records.repo_record(repo)
            yield self._writer.change(transaction, "follow", repo.place, "import", **data)

    def _due(self, items: SharedItems, is_trusted: bool) -> Iterator[tuple[str, Item, str, Json]]:
        """Each change that the trunk calls for, with its item, channel and data. It never overrules the user."""
        present = set(map(name_hash, self._blobs))
        on_trunk = {key: item for key, item in items.copies.items() if key in present}
        admitted = {key for key, item in on_trunk.items() if is_trusted and item.digest in self._digests}
        accepted = {key: item for key, item in on_trunk.items() if not item.is_held or key in admitted}
        replaced = ((old, key) for key, item in sorted(accepted.items()) for old in item.shared.get("replaces", ()))
        successors = {old: accepted[key].id for old, key in replaced if old != key}
        for key, item in items.copies.items():
            if key in successors or key not in present:
                yield from _retirement(item, successors.get(key))
            elif item.ending and item.ending.channel == "import":
                yield "reinstate", item, "import", {}
            if item.is_held and key in admitted:
                links = {"links": (item.event.knowledge or {}).get("links", [])}
                yield "accept", item, "user", {"digest": item.digest, "trusted": True} | links
        for item in items.twins:
            yield from _retirement(item, items.copies[file_of(item)].id)
        waiting = {key: item for key, item in items.originals.items() if not item.ending}
        deleted = self._deleted({key: waiting[key] for key in waiting.keys() - present}) if is_trusted else set()
        for key, item in waiting.items():
            if key in accepted and key not in successors:
                yield from _retirement(item, accepted[key].id, shared=True)
            elif key in successors or key in deleted:
                yield from _retirement(item, successors.get(key))

    def _deleted(self, absent: dict[str, Item]) -> set[str]:
        """Those of the user's files that came and went while this store was not looking. Others await a merge."""
        if not absent:
            return set()
        since = min(each.time for item in absent.values() for each in item.changes) - DAY_MS
        return absent.keys() & map(name_hash, self._trunk.deleted(since))


def _retirement(item: Item, by: str | None, **data: object) -> Iterator[tuple[str, Item, str, Json]]:
    was_reinstated = any(each.action == "reinstate" and each.channel == "user" for each in item.changes)
    if not (item.ending or was_reinstated):
        if by:
            yield "supersede", item, "import", {"by": by} | data
        else:
            yield "refute", item, "import", {"reason": "its file was deleted from the trunk"}


def _event(name: str, file: SharedFile, blob: Blob, authorship: Authorship) -> Event:
    links = [Link(path, start=start, end=end) for path, start, end in map(split_place, file.statement.files)]
    evidence = [{"type": "file", "ref": f"{FOLDER}/{name}"}]
    event = file.statement.to_event(evidence, [link.to_json() for link in links])
    shared: Json = {"name": name, "file_digest": name_hash(name), "author": authorship.author, "digest": blob.hash}
    shared |= {"replaces": list(map(name_hash, file.replaces))} if file.replaces else {}
    return replace(
        event,
        source=SHARED_SOURCE,
        files=list(dict.fromkeys(link.path for link in links)),
        timestamp=to_timestamp(min(authorship.time, now_ms())),
        knowledge=(event.knowledge or {}) | {"shared": shared},
    )
