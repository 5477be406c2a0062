"""Keeping what the index shows in step with what may be shown.

The archive can hold what must not be recalled: forgotten records that have not been erased yet, events that this
machine has since excluded, and secrets that an older release missed. The index hides such a record, or shows it in a
redacted form, and keeps the archive's line in the table `originals`. So no reader has to know of any of this, and
a reader never uses an index that is not up to date in this respect.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Protocol

from work_memory.model import Json
from work_memory.store import records
from work_memory.store.erasure.tombstones import SESSION_SCOPES, TombstoneFilter, session_mark
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.store.index.transaction import Hidden, Transaction, Unchecked
from work_memory.store.records import Entry, record_id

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


def is_current(snapshot: Snapshot, privacy: PrivacyRules) -> bool:
    return not snapshot.totals.get("unchecked") and snapshot.totals.get("privacy") == privacy.key


def checks_everything(snapshot: Snapshot, privacy: PrivacyRules) -> bool:
    """Whether `update` has to read every record."""
    return snapshot.totals.get("unchecked", 0) > Unchecked.LISTED or snapshot.totals.get("privacy") != privacy.key


def admitted(transaction: Transaction, privacy: PrivacyRules, entries: Sequence[Entry]) -> list[Entry]:
    """What this machine stores of records that another one made."""
    shown = transaction.shown(record_id(entry.record) for entry in entries)
    new = [entry for entry in entries if shown.get(record_id(entry.record)) != entry.line]
    known = [entry for entry in entries if shown.get(record_id(entry.record)) == entry.line]
    excluded = _excluded(transaction, privacy, new)
    return known + [_redacted(privacy, entry) for entry in new if record_id(entry.record) not in excluded]


def update(transaction: Transaction, privacy: PrivacyRules) -> None:
    """Decide again what the index shows of each record that may have to change."""
    db, is_whole = transaction.db, checks_everything(transaction, privacy)
    if transaction.totals.get("privacy") != privacy.key:
        db.execute("DELETE FROM excluded")
    tombstone_filter = TombstoneFilter(transaction, is_unswept_only=True)
    for ids in _every_id(transaction) if is_whole else _unchecked_ids(transaction):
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
    mark_checked(transaction, privacy)


def mark_checked(transaction: Transaction, privacy: PrivacyRules) -> None:
    """Note that every record has been held against these rules."""
    if transaction.totals.get("privacy") != privacy.key:
        transaction.db.execute("UPDATE segments SET is_stale = 1")  # what was left out of them may be wanted now
    transaction.db.execute("DELETE FROM unchecked")
    transaction.set_total("unchecked", Unchecked.NONE)
    transaction.set_total("privacy", privacy.key)


def _redacted(privacy: PrivacyRules, entry: Entry) -> Entry:
    """A redacted form ranks just below its original, so that it never replaces that on another machine."""
    record = privacy.redacted(entry.record)
    if record is entry.record:
        return entry
    return records.entry_of(record | {"length": records.length_of(entry.record) - 1})


def _excluded(transaction: Transaction, privacy: PrivacyRules, entries: Sequence[Entry]) -> set[str]:
    """The ids of the excluded events, of changes to them, and of titles that may be drawn from them."""
    events = privacy.excluded(transaction, entries)
    ids = {each["event_id"] for each in events}
    prompts = (each for each in events if each.get("role") == "user" or each.get("event_type") == "note")
    subjects = ids | {each.get("session_id", "") for each in prompts}
    transaction.db.executemany("REPLACE INTO excluded VALUES (?)", [(each,) for each in subjects])
    about = [entry.record for entry in entries if entry.record["record"] in ("title", "change")]
    rows = transaction.db.execute(
        f"SELECT id FROM excluded WHERE id {IN_LIST}", [as_list(each["target"] for each in about)]
    )
    targets = {each for (each,) in rows}
    return ids | {each["id"] for each in about if each["target"] in targets}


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
