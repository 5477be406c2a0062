"""Applying records to the index. The visible result is the same in any order and however often it is done."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import Any

import orjson

from work_memory.model import Json, place_of
from work_memory.projects import CHANGES
from work_memory.store import archive
from work_memory.store.erasure.tombstones import Stage, TombstoneFilter, lowest_revisions
from work_memory.store.index import order, postings_writer, ties, views
from work_memory.store.index.compression import compress
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list, insert_rows
from work_memory.store.records import Entry as Entry
from work_memory.store.records import is_withdrawn, record_id, revision
from work_memory.text import terms
from work_memory.times import DAY_MS, from_timestamp, now_ms

_PROJECT_KINDS = ("repo", *CHANGES)


class Hidden(StrEnum):
    """Why the index does not show a record as the archive has it."""

    FORGOTTEN = "forgotten"
    EXCLUDED = "excluded"
    SECRET = "secret"


class Unchecked(IntEnum):
    """Which records `visibility.update` has to look at. It is kept as the total `unchecked`."""

    NONE = 0
    LISTED = 1
    UNTIL_SWEPT = 2
    """All of them, since any may hold a text that has been forgotten. After the sweep, only the listed ones."""
    ALL = 3


class Transaction(Snapshot):
    """The one writer's view of the index."""

    def __init__(self, db: sqlite3.Connection, cache: dict[str, Any]) -> None:
        super().__init__(db, cache)
        self._postings_writer = postings_writer.PostingsWriter(db, cache)
        self._counts: Counter[str] = Counter()
        self._activity: Counter[tuple[str, int]] = Counter()
        self._tombstone_filter: TombstoneFilter | None = None
        self.memo: dict[str, Any] = {}
        """For what a caller wants to keep as long as the transaction lasts."""
        self.is_bulk = False
        """For megabytes of events. It is faster, but their postings cannot be read until they are flushed."""
        self.is_flushed = True
        self.bodies: dict[bytes, bytes] = {}
        """Those of lines that the caller has compressed already."""
        self.forgotten_seen = 0
        """How many of the entries that were offered held something forgotten."""
        self.is_swept = False
        """Whether the entries come from an archive in which every tombstone is known to have been carried out."""
        self.archive_size: int | None = None
        """The archive's size before this transaction added to it, if it did."""

    def take(self, entries: Iterable[Entry], *, merging: bool, is_checked: bool = False) -> list[Entry]:
        """Index the winners among the entries and return them. Tombstones go first, and hold for the rest.

        `is_checked` says that they have passed this machine's exclusions and redaction as these are now.
        """
        tombstones: list[Entry] = []
        others: list[Entry] = []
        for entry in entries:
            (tombstones if entry.record["record"] == "tombstone" else others).append(entry)
        taken: list[Entry] = []
        for group in filter(None, (tombstones, others)):
            if winners := self.winners(group, merging=merging):
                self.apply(winners)
                taken += winners
        if not is_checked:
            self.recheck(record_id(entry.record) for entry in taken)
        return taken

    def take_archived(self, entries: list[Entry]) -> None:
        """Index lines that the archive has already. It keeps those that lose, so a forget has to know of them."""
        won = {entry.line for entry in self.take(entries, merging=True)}
        lost = (record for record, line in entries if line not in won and record["record"] == "event")
        ties.add(self, lost, are_listed=False)

    def recheck(self, ids: Iterable[str] | None = None) -> None:
        """Have the visibility of these records, by default of all, decided again before anyone reads."""
        if ids is None:
            self._raise_unchecked(Unchecked.ALL)
        elif self.totals.get("unchecked") != Unchecked.ALL and (rows := [(each,) for each in ids]):
            self.db.executemany("REPLACE INTO unchecked VALUES (?)", rows)
            self._raise_unchecked(Unchecked.LISTED)

    def _raise_unchecked(self, level: Unchecked) -> None:
        self.set_total("unchecked", max(level, self.totals.get("unchecked", Unchecked.NONE)))

    def winners(self, entries: Iterable[Entry], *, merging: bool) -> list[Entry]:
        """The entries that are new or beat the stored revision, without what was forgotten.

        Equal revisions can differ in their labels, as when two machines import one chat. When `merging`,
        the tie is broken so that all stores agree; otherwise what is stored stays.
        """
        offered: dict[str, Entry] = {}
        for entry in self.unforgotten(list(entries)):
            identity = record_id(entry.record)
            if identity not in offered or _beats(entry, offered[identity], merging):
                offered[identity] = entry
        for identity, line in self.stored(offered).items():
            entry = offered[identity]
            if entry.line == line or not _beats(entry, Entry(orjson.loads(line), line), merging):
                del offered[identity]
        return list(offered.values())

    def unforgotten(self, entries: list[Entry]) -> list[Entry]:
        """What the tombstones leave of the entries."""
        if self.is_swept or not self.totals.get("tombstones"):
            return entries
        self._tombstone_filter = self._tombstone_filter or TombstoneFilter(self)
        before = self._tombstone_filter.hits
        entries = self._tombstone_filter.admit(entries)
        self.forgotten_seen += self._tombstone_filter.hits - before
        return entries

    def apply(self, winners: Sequence[Entry]) -> None:
        """Index what `winners` returned."""
        if self.value("SELECT 1 FROM originals"):
            ids = as_list(record_id(entry.record) for entry in winners)
            self.db.execute(f"DELETE FROM originals WHERE id {IN_LIST}", [ids])
        for record, line in winners:
            if record["record"] != "event":
                self._apply_other(record, line)
        self._apply_events([entry for entry in winners if entry.record["record"] == "event"])
        self.flush(with_postings=not self.is_bulk or self._postings_writer.is_due)

    def unlist(self, numbers: Iterable[int]) -> None:
        """Take events out of recall. Their rows stay."""
        sql = f"SELECT number, session FROM events WHERE number {IN_LIST} AND session IS NOT NULL"
        listed = dict(self.db.execute(sql, [as_list(numbers)]))
        revisions = {number: orjson.loads(line) for number, line in self.lines(listed).items()}
        ties.add(self, revisions.values(), are_listed=False)
        for number, record in revisions.items():
            self._counts.subtract({"events": 1, "terms": self._postings_writer.remove(number, record)})
            self._activity[place_of(record), from_timestamp(record["timestamp"]) // DAY_MS] -= 1
        self.db.execute(f"UPDATE events SET session = NULL, time = NULL WHERE number {IN_LIST}", [as_list(listed)])
        views.invalidate(self.db, "event", listed)
        self._update_sessions(listed.values())

    def show(self, changes: Sequence[tuple[Entry, Entry | None, Hidden]], before: Mapping[str, bytes]) -> None:
        """Show each stored entry in the form beside it or, with None, hide it. `before` is what was shown so far."""
        forms = {record_id(stored.record): form for stored, form, _ in changes}
        changed = {each: form for each, form in forms.items() if (form and form.line) != before.get(each)}
        self._remove([each for each, form in changed.items() if not form])
        self.apply([form for form in changed.values() if form])
        self.db.execute(f"DELETE FROM originals WHERE id {IN_LIST}", [as_list(forms)])
        rows = [(record_id(stored.record), why, stored.line) for stored, form, why in changes if form is not stored]
        self.db.executemany("INSERT INTO originals VALUES (?, ?, ?)", rows)

    def erase(self, ids: Iterable[str]) -> None:
        """Remove records for good. The file still needs a VACUUM."""
        listed = as_list(ids := list(ids))
        self._remove(ids)
        for table in ("aliases", "originals", "excluded"):
            self.db.execute(f"DELETE FROM {table} WHERE id {IN_LIST}", [listed])
        self.db.execute(f"DELETE FROM ties WHERE number IN (SELECT number FROM events WHERE id {IN_LIST})", [listed])
        self.db.execute(f"UPDATE events SET id = NULL WHERE id {IN_LIST}", [listed])
        self.db.execute("DELETE FROM sessions WHERE ended IS NULL")

    def _remove(self, ids: list[str]) -> None:
        """Take records out of the index. An event keeps its id and its number."""
        listed, numbers = as_list(ids), list(self.numbers_of(ids).values())
        self.unlist(numbers)
        titled = f"SELECT target FROM records WHERE kind = 'title' AND id {IN_LIST}"
        self._retitled(self.values(titled, listed))
        self.db.execute(f"DELETE FROM title_terms WHERE session_id IN ({titled})", [listed])
        if self.db.execute(f"DELETE FROM records WHERE id {IN_LIST}", [listed]).rowcount:
            self.set_total("projects", os.urandom(8))
        self.db.execute(f"DELETE FROM bodies WHERE number {IN_LIST}", [as_list(numbers)])
        self.db.execute(f"UPDATE events SET repo = NULL, segment = 0 WHERE number {IN_LIST}", [as_list(numbers)])
        if numbers:
            self.flush()
            self.db.execute("DELETE FROM activity WHERE events = 0")
            self.set_total("generation", os.urandom(8))

    def flush(self, *, with_postings: bool = True) -> None:
        """Write the postings and totals gathered so far."""
        if with_postings:
            self._postings_writer.flush()
        self.is_flushed = with_postings
        sql = "INSERT INTO totals VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value"
        self.db.executemany(sql, self._counts.items())
        self._counts.clear()
        sql = "INSERT INTO activity VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET events = events + excluded.events"
        self.db.executemany(sql, [(*key, more) for key, more in self._activity.items()])
        self._activity.clear()
        for cached in ("size", "postings", "totals", "projects"):
            vars(self).pop(cached, None)

    def count(self, name: str, more: int) -> None:
        self._counts[name] += more

    def set_total(self, name: str, value: int | bytes) -> None:
        self.db.execute("REPLACE INTO totals VALUES (?, ?)", [name, value])
        vars(self).pop("totals", None)

    def mark_read(self, path: Path) -> None:
        """Note that the archive has been read to its end."""
        for name, value in archive.stamp(path).items():
            self.set_total(name, value)

    def set_local(self, area: str, key: str, value: object) -> None:
        """Keep something that only this machine needs. It must hold no text, path or name. None removes it."""
        if value is None:
            self.db.execute("DELETE FROM local WHERE area = ? AND key = ?", [area, key])
        else:
            self.db.execute("REPLACE INTO local VALUES (?, ?, ?)", [area, key, orjson.dumps(value)])

    def next_clock(self) -> int:
        return max(now_ms(), (self.value("SELECT max(clock) FROM records") or 0) + 1)

    def _apply_other(self, record: Json, line: bytes) -> None:
        kind, target = record.get("action", record["record"]), record.get("target")
        if kind == "title":
            old = terms.count_terms(self.titles([record["target"]]).get(record["target"], ""))
            self.db.executemany("DELETE FROM title_terms WHERE term = ? AND session_id = ?", [(t, target) for t in old])
            new = terms.count_terms(record["text"])
            self.db.executemany("REPLACE INTO title_terms VALUES (?, ?)", [(term, target) for term in new])
            self._retitled([record["target"]])
        elif kind in _PROJECT_KINDS:
            self.set_total("projects", os.urandom(8))  # tells every process that its cached projects are stale
        elif kind == "tombstone":
            kind = "strike" if "strike" in record else kind
            self._apply_tombstone(record)
        row = record["id"], kind, target, record.get("clock"), line
        self.db.execute("REPLACE INTO records VALUES (?, ?, ?, ?, ?, NULL)", row)

    def _apply_tombstone(self, record: Json) -> None:
        named, below = record.get("ids", []), record.get("below", {})
        self.db.executemany("REPLACE INTO forgotten VALUES (?)", [(each,) for each in named])
        known = lowest_revisions(self, below)
        floors = [(each, orjson.dumps(max(floor, known.get(each, floor)))) for each, floor in below.items()]
        self.db.executemany("REPLACE INTO lowest_revisions VALUES (?, ?)", floors)
        self.count("tombstones", 1)
        self._tombstone_filter = None
        if not self.is_swept:
            self.db.execute("REPLACE INTO unswept VALUES (?)", [record["id"]])
            self.set_total("erasing", Stage.SWEEP)
            self.recheck([*named, *below])
            self._raise_unchecked(Unchecked.UNTIL_SWEPT if "strike" in record else Unchecked.NONE)

    def _apply_events(self, entries: Sequence[Entry]) -> None:
        known = self.numbers_of([record["event_id"] for record, _ in entries])
        self.unlist(known.values())
        sessions = self._open_sessions([record for record, _ in entries if not is_withdrawn(record)])
        aliased = self._open_aliases([record for record, _ in entries])
        last = self.size - 1
        rows, bodies, listed, unlisted = [], [], {}, []
        for record, line in entries:
            number = known.get(record["event_id"]) or (last := last + 1)
            session = time = None
            if not is_withdrawn(record):
                session, has_original = sessions[record.get("session_id", "")]
                if (has_original and "copy" in record) or record["event_id"] in aliased:
                    session = None
                else:
                    time = from_timestamp(record["timestamp"])
                    listed[number] = record
                    self._activity[place_of(record), time // DAY_MS] += 1
            if time is None:
                unlisted.append(record)
            rows.append((number, record["event_id"], session, time, record.get("position", 0), place_of(record)))
            bodies.append((number, self.bodies.get(line) or compress(line)))
        is_bulk = self.is_bulk or sum([len(line) for _, line in entries]) > archive.BULK_BYTES
        self._counts.update(events=len(listed), terms=self._postings_writer.add(listed, is_bulk=is_bulk))
        insert_rows(self.db, "REPLACE INTO events VALUES {}", "(?, ?, ?, ?, ?, ?, NULL)", rows)
        self.db.executemany("REPLACE INTO bodies VALUES (?, ?)", bodies)
        ties.add(self, [each for each in listed.values() if "forgotten_with" in each], are_listed=True)
        ties.add(self, unlisted, are_listed=False)
        views.invalidate(self.db, "event", listed)
        self._update_sessions(session for session, _ in sessions.values())

    def _open_sessions(self, records: list[Json]) -> dict[str, tuple[int, bool]]:
        """Each session's number and whether it has original events. The first of those displaces its copies."""
        sessions = {}
        for session_id, is_copy in dict.fromkeys((each.get("session_id", ""), "copy" in each) for each in records):
            number, has_original, has_copy = self.db.execute(
                """INSERT INTO sessions (id, has_original, has_copy) VALUES (?1, NOT ?2, ?2) ON CONFLICT DO UPDATE
                   SET has_original = has_original OR NOT ?2, has_copy = has_copy OR ?2
                   RETURNING number, has_original, has_copy""",
                [session_id, is_copy],
            ).fetchone()
            if has_original and has_copy:
                lines = self.lines(self.numbers("SELECT number FROM events WHERE session = ?", number))
                self.unlist(each for each, line in lines.items() if "copy" in orjson.loads(line))
                self.db.execute("UPDATE sessions SET has_copy = 0 WHERE number = ?", [number])
            sessions[session_id] = number, has_original
        return sessions

    def _open_aliases(self, records: list[Json]) -> dict[str, str]:
        """The events that one from 0.1.0 stands for. Such an event displaces them, whichever came first."""
        if rows := [(alias, each["event_id"]) for each in records if "same_as" in each for alias in each["same_as"]]:
            self.db.executemany("REPLACE INTO aliases VALUES (?, ?)", rows)
            self.unlist(self.numbers_of(alias for alias, _ in rows).values())
        return self.aliases(each["event_id"] for each in records)

    def _update_sessions(self, numbers: Iterable[int]) -> None:
        changed, latest = set(numbers), "SELECT max(time) FROM events WHERE session = sessions.number"
        self.db.execute(f"UPDATE sessions SET ended = ({latest}) WHERE number {IN_LIST}", [as_list(changed)])
        views.invalidate(self.db, "session", changed)

    def _retitled(self, session_ids: Iterable[str]) -> None:
        views.invalidate(self.db, "session", order.session_numbers(self, session_ids).values())


def _beats(new: Entry, old: Entry, merging: bool) -> bool:
    ours, theirs = revision(new.record), revision(old.record)
    if ours == theirs and merging:
        return (new.record.get("session_id", ""), new.line) > (old.record.get("session_id", ""), old.line)
    return ours > theirs
