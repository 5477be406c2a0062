"""Many items taken in at once, from git or from files. Their ids are derived, so a second run adds nothing."""

from collections import Counter
from collections.abc import Sequence

from work_memory.capture.origin import project_of, session_key
from work_memory.capture.prepare import MAX_LABELS
from work_memory.capture.writer import Writer
from work_memory.errors import ExcludedError
from work_memory.knowledge.item import items_of
from work_memory.knowledge.scope import Scope
from work_memory.model import Event, Json, Repo, derive_id
from work_memory.store import records
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.transaction import Transaction
from work_memory.store.store import Store
from work_memory.times import now_ms

_BATCH = 1000
_MAX_PROBLEMS = 20


class ItemBatch:
    def __init__(self, store: Store, writer: Writer, repo: Repo) -> None:
        if writer.preparer.exclusions.repo(repo):
            raise ExcludedError(f"not read: {store.paths.config} excludes this repository")
        self.store = store
        self.writer = writer
        self.repo = repo
        with store.reading() as snapshot:
            self.session_key = session_key(snapshot, repo)
            self._project = project_of(snapshot, repo)
            self._may_share_ids = self.session_key != repo.key or bool(snapshot.totals.get("tombstones"))
        self.skipped: Counter[str] = Counter()
        self.problems: list[str] = []
        self._added: Counter[str] = Counter()
        self._held = 0
        self._pending: list[Json] = []
        self._repos: dict[Repo, Repo] = {}
        self._endings: list[tuple[str, str, str, int, Json]] = []

    def event_id(self, kind: str, *parts: object, repo: Repo | None = None) -> str:
        """The id of an item of this repository. Forks share a key, so the second to hold an item adds its remote."""
        first = derive_id(kind, (repo or self.repo).key, *parts)
        if not self._may_share_ids or repo not in (None, self.repo):
            return first
        places, remotes = (self._project.places, self._project.remotes) if self._project else (frozenset(), [])
        own = [derive_id(first, each) for each in (self.repo.remote or self.repo.place, *remotes)]
        with self.store.reading() as snapshot:
            if taken := snapshot.numbers_of(own).keys() | snapshot.forgotten(own):
                return min(taken)
            holder = next(iter(snapshot.places_of(snapshot.numbers_of([first]).values())), None)
        return first if holder in (None, self.repo.place) or holder in places else own[0]

    def add(self, event: Event, repo: Repo | None = None, *, updated: int = 0, touched: Sequence[str] = ()) -> None:
        """Redact and queue an event, unless the settings exclude it.

        `touched` are files that it is about without being linked to them, which a later exclusion has to find.
        """
        preparer, repo = self.writer.preparer, repo or self.repo
        if preparer.exclusions.event(event, repo) or (repo is not self.repo and preparer.exclusions.repo(repo)):
            self.skipped["excluded"] += 1
            return
        if repo not in self._repos:
            self._repos[repo] = preparer.repo(repo)
            self._pending.append(records.repo_record(self._repos[repo]))
        event.branch = event.branch or "unknown"
        key = self.session_key if repo is self.repo else repo.key
        event.session_id = event.session_id or f"{event.source}-{key[:8]}"
        record = records.event_record(preparer.prepare(event, self._repos[repo]), updated=updated)
        unlinked = [preparer.label(file) for file in touched[:MAX_LABELS] if file not in event.files]
        self._pending.append(record | {"touched": unlinked} if unlinked else record)
        if len(self._pending) >= _BATCH:
            self._store_events()

    def outdate(
        self, event_id: str, action: str, channel: str, clock: int, by: str | None = None, reason: str = ""
    ) -> None:
        """Queue what the source says became of an item. It never overrules the user."""
        data = {name: value for name, value in {"by": by, "reason": reason}.items() if value}
        self._endings.append((event_id, action, channel, min(clock, now_ms()), data))

    def scope(self, snapshot: Snapshot) -> Scope:
        return Scope(snapshot, project_of(snapshot, self.repo), self.repo.path)

    def flush(self) -> None:
        self._store_events()
        if self._endings:
            self.store.write(self._changes)
            self._endings.clear()

    def report(self) -> Json:
        counts = {"added": self._added.total(), "kinds": dict(self._added), "held_for_review": self._held}
        problems = [self.writer.preparer.label(each) for each in self.problems[:_MAX_PROBLEMS]]
        return {"repo_name": self.repo.name} | counts | {"skipped": dict(+self.skipped), "problems": problems}

    def _store_events(self) -> None:
        offered = sum(record["record"] == "event" for record in self._pending)
        stored = self.store.write(lambda _: self._pending) if offered else []
        events = [record for record in stored if record["record"] == "event"]
        for record in events:
            knowledge = record.get("knowledge")
            self._added[knowledge["kind"] if knowledge else "failure" if record["exit_code"] else "passing test"] += 1
            self._held += bool(knowledge) and "channel" not in record
        self.skipped["already known"] += offered - len(events)
        self._pending.clear()

    def _changes(self, transaction: Transaction) -> list[Json]:
        numbers = filter(None, (transaction.number_of(each[0]) for each in self._endings))
        open_to_change = {
            item.id for item in items_of(transaction, transaction.events(numbers)) if not item.is_protected
        }
        return [
            records.change_record(derive_id(action, target), action, target, clock, channel, data)
            for target, action, channel, clock, data in self._endings
            if target in open_to_change
        ]
