"""Keeping what the index shows in step with what may be shown.

The archive can hold what must not be recalled: forgotten records that have not been erased yet, events that this
machine has since excluded, and secrets that an older release missed. The index hides such a record, or shows it in a
redacted form, and keeps the archive's line in the table `originals`. So no reader has to know of any of this, and
a reader never uses an index that is not up to date in this respect.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Protocol

from work_memory.model import Json, derive_id, session_mark
from work_memory.store import records
from work_memory.store.erasure.tombstones import SESSION_SCOPES, TombstoneFilter
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.store.index.transaction import Hidden, Transaction, Unchecked
from work_memory.store.records import Entry, record_id
from work_memory.tags import retells

_CHUNK = 1_000


class PrivacyRules(Protocol):
    """This machine's exclusions and redaction rules."""

    @property
    def key(self) -> bytes:
        """Changes when they do."""

    @property
    def screen(self) -> Callable[[Json], bool] | None:
        """Says whether they affect a record, in any process. None if a record alone cannot tell."""

    def excluded(self, transaction: Transaction, entries: Sequence[Entry]) -> list[Json]:
        """The events among the entries that this machine excludes."""

    def redacted(self, record: Json) -> Json:
        """The record without its secrets, or the record itself if it has none."""


def checks_everything(snapshot: Snapshot, privacy: PrivacyRules) -> bool:
    """Whether `update` has to read every record."""
    return snapshot.totals.get("unchecked", 0) > Unchecked.LISTED or snapshot.totals.get("privacy") != privacy.key


def admitted(transaction: Transaction, privacy: PrivacyRules, entries: Sequence[Entry]) -> list[Entry]:
    """What this machine stores of records that another one made."""
    shown = transaction.shown(record_id(entry.record) for entry in entries)
    new = [entry for entry in entries if shown.get(record_id(entry.record)) != entry.line]
    known = [entry for entry in entries if shown.get(record_id(entry.record)) == entry.line]
    excluded = _excluded(transaction, privacy, new)
    transaction.recheck(_retellings(transaction, _sessions_of(new, excluded)))
    return known + [_redacted(privacy, entry) for entry in new if record_id(entry.record) not in excluded]


def update(transaction: Transaction, privacy: PrivacyRules) -> None:
    """Decide again what the index shows of each record that may have to change."""
    db, is_whole = transaction.db, checks_everything(transaction, privacy)
    if transaction.totals.get("privacy") != privacy.key:
        db.execute("DELETE FROM excluded")
    tombstone_filter = TombstoneFilter(transaction, is_unswept_only=True)
    sessions: set[str] = set()
    for ids in _every_id(transaction) if is_whole else _unchecked_ids(transaction):
        sessions |= _decide(transaction, privacy, tombstone_filter, ids)
    retellings = _retellings(transaction, sessions)  # They may have been decided before the turn that they retell.
    for ids in _in_chunks(retellings + transaction.ids_about(retellings) if retellings else []):
        _decide(transaction, privacy, tombstone_filter, ids)
    mark_checked(transaction, privacy)


def mark_checked(transaction: Transaction, privacy: PrivacyRules) -> None:
    """Note that every record has been held against these rules."""
    if transaction.totals.get("privacy") != privacy.key:
        transaction.db.execute("UPDATE segments SET is_stale = 1")  # what was left out of them may be wanted now
    transaction.db.execute("DELETE FROM unchecked")
    transaction.set_total("unchecked", Unchecked.NONE)
    transaction.set_total("privacy", privacy.key)


def _decide(
    transaction: Transaction, privacy: PrivacyRules, tombstone_filter: TombstoneFilter, ids: list[str]
) -> set[str]:
    """Show or hide these records. Returns the sessions of those that are excluded."""
    stored = list(map(records.entry_from, transaction.stored(ids).values()))
    shown, excluded = transaction.shown(ids), _excluded(transaction, privacy, stored)
    changes = []
    for entry, kept in zip(stored, tombstone_filter.verdicts(stored), strict=True):
        identity = record_id(entry.record)
        wanted = _redacted(privacy, kept) if kept and identity not in excluded else None
        if wanted is not entry or shown.get(identity) != entry.line:
            reason = Hidden.FORGOTTEN if wanted is kept else Hidden.SECRET if wanted else Hidden.EXCLUDED
            changes.append((entry, wanted, reason))
    transaction.show(changes, shown)
    return _sessions_of(stored, excluded)


def _sessions_of(entries: Sequence[Entry], ids: set[str]) -> set[str]:
    return {record.get("session_id", "") for record, _ in entries if record.get("event_id") in ids}


def _retellings(snapshot: Snapshot, sessions: set[str]) -> list[str]:
    """The ids of the summaries and task lists that recall shows of these sessions."""
    shown = snapshot.each_record(order.in_sessions(snapshot, *sessions)) if sessions else ()
    return [record["event_id"] for record in shown if _is_retelling(record)]


def _is_retelling(record: Json) -> bool:
    return "tags" in record and "channel" not in record and retells(record["tags"])


def _retold_mark(event: Json) -> str:
    """An id that stands for the summaries and task lists of the event's session."""
    return derive_id("retold", event.get("session_id", ""))


def _redacted(privacy: PrivacyRules, entry: Entry) -> Entry:
    """A redacted form ranks just below its original, so that it never replaces that on another machine."""
    record = privacy.redacted(entry.record)
    if record is entry.record:
        return entry
    return records.entry_of(record | {"length": records.length_of(entry.record) - 1})


def _excluded(transaction: Transaction, privacy: PrivacyRules, entries: Sequence[Entry]) -> set[str]:
    """The ids of the excluded events, of changes to them, and of titles and retellings that may be drawn from them."""
    events = privacy.excluded(transaction, entries)
    ids = {each["event_id"] for each in events}
    prompts = (each for each in events if each.get("role") == "user" or each.get("event_type") == "note")
    _note_excluded(transaction, ids | {each.get("session_id", "") for each in prompts} | set(map(_retold_mark, events)))
    retellings = [entry.record for entry in entries if _is_retelling(entry.record)]
    marks = _among_excluded(transaction, map(_retold_mark, retellings))
    retelling_ids = {each["event_id"] for each in retellings if _retold_mark(each) in marks}
    _note_excluded(transaction, retelling_ids)
    about = [entry.record for entry in entries if entry.record["record"] in ("title", "change")]
    targets = _among_excluded(transaction, (each["target"] for each in about))
    return ids | retelling_ids | {each["id"] for each in about if each["target"] in targets}


def _note_excluded(transaction: Transaction, ids: set[str]) -> None:
    transaction.db.executemany("REPLACE INTO excluded VALUES (?)", [(each,) for each in ids])


def _among_excluded(snapshot: Snapshot, ids: Iterable[str]) -> set[str]:
    return set(snapshot.values(f"SELECT id FROM excluded WHERE id {IN_LIST}", as_list(ids)))


def _every_id(snapshot: Snapshot) -> Iterator[list[str]]:
    """Events come first, since titles and changes go with them."""
    for start in range(0, snapshot.size, _CHUNK):
        yield snapshot.values(
            "SELECT id FROM events WHERE number >= ?1 AND number < ?1 + ?2 AND id NOT NULL", start, _CHUNK
        )
    hidden = "SELECT id FROM originals WHERE id NOT IN (SELECT id FROM events WHERE id NOT NULL)"
    yield from _in_chunks(snapshot.values(f"SELECT id FROM records UNION {hidden}"))


def _unchecked_ids(snapshot: Snapshot) -> Iterator[list[str]]:
    """Those that are listed as unchecked, and all that a tombstone which names them can take."""
    listed = snapshot.values("SELECT id FROM unchecked")
    named = set(listed)
    sessions = [
        each
        for each in snapshot.values("SELECT id FROM sessions")
        if any(session_mark(scope, each) in named for scope in SESSION_SCOPES)
    ]
    in_sessions = f"SELECT events.id FROM sessions JOIN events ON session = sessions.number WHERE sessions.id {IN_LIST}"
    events = chain(
        snapshot.numbers_of(listed),
        snapshot.values("SELECT id FROM aliases WHERE alias IN unchecked"),
        snapshot.values(in_sessions, as_list(sessions)),
    )
    yield from _in_chunks(list(dict.fromkeys(events)))
    about = snapshot.ids_about(listed + sessions)
    yield from _in_chunks(list((named | set(about)) - snapshot.numbers_of(listed).keys()))


def _in_chunks(ids: list[str]) -> Iterator[list[str]]:
    return (ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK))
