"""What tombstones keep out, wherever a record comes from."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property

import orjson

from work_memory.model import Json, Repo, derive_id, place_of, session_mark
from work_memory.store import archive, records
from work_memory.store.erasure.forgotten_text import ForgottenTexts, without_texts
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.store.records import Entry

SESSION_SCOPES = ("imports", "copies", "text")


class Stage(IntEnum):
    """What an erasure has to do next. It is kept as the total `erasing`, so any process can carry on."""

    DONE = 0
    CHECKPOINT = 1
    VACUUM = 2
    SWEEP = 3


def text_mark(record: Json) -> str:
    """An id that stands for a message in its session, under whichever id another source gives it."""
    return derive_id("forgotten", record.get("session_id", ""), record.get("text", ""))


def known_forms(record: Json) -> list[Json]:
    """A message as other sources may give it. What is kept under a command without an error differs among them."""
    command = record.get("command_text")
    is_bare_elsewhere = command and command != record.get("text") and not record.get("exit_code")
    return [record, record | {"text": command}] if is_bare_elsewhere else [record]


def own_ids_mark(record: Json) -> str:
    """An id that lifts a `text_mark` for the copy in which it was forgotten. There, ids tell equal texts apart."""
    return derive_id("forgotten", "by id", record.get("source", ""), text_mark(record))


def title_mark(title: str) -> str:
    """An id that keeps a forgotten title from being imported again with a fork of its chat."""
    return derive_id("forgotten", "title", title)


def spared_mark(event_id: str) -> str:
    """An id that lifts an event's `forgotten_with`: the one who forgot its neighbour saw it, and left it."""
    return derive_id("spared", event_id)


def floor_of(record: Json) -> list[int]:
    """The part of a revision that a tombstone's `below` is compared with."""
    return list(records.revision(record)[:5])


def lowest_revisions(snapshot: Snapshot, ids: Iterable[str]) -> dict[str, list[int]]:
    if not snapshot.value("SELECT 1 FROM lowest_revisions"):
        return {}
    rows = snapshot.db.execute(f"SELECT id, revision FROM lowest_revisions WHERE id {IN_LIST}", [as_list(ids)])
    return {each: orjson.loads(floor) for each, floor in rows}


class TombstoneFilter:
    """Holds records against the tombstones of one snapshot.

    What is already stored has lost the texts that were swept, so `is_unswept_only` spares looking for those.
    """

    def __init__(self, snapshot: Snapshot, *, is_unswept_only: bool = False) -> None:
        self._snapshot = snapshot
        self._is_unswept_only = is_unswept_only
        self.hits = 0
        """How many lines so far held something forgotten."""

    def verdicts(self, entries: Sequence[Entry]) -> list[Entry | None]:
        """For each entry: itself, its form without forgotten texts, or None if it is forgotten."""
        if not self._snapshot.totals.get("tombstones"):
            return list(entries)
        names = [list(_names(entry.record)) for entry in entries]
        sessions = {entry.record.get("session_id", "") for entry in entries}
        marks = {session_mark("text", each): each for each in sessions}
        watched = {marks[mark] for mark in self._snapshot.forgotten(marks)}
        for own, (record, _) in zip(names, entries, strict=True) if watched else ():
            if record.get("session_id") in watched and "channel" not in record:
                for form in known_forms(record):
                    is_lifted = "copy" in record and self._snapshot.forgotten([own_ids_mark(form)])
                    own += [] if is_lifted else [text_mark(form)]
        bound = [(own, record) for own, (record, _) in zip(names, entries, strict=True) if "forgotten_with" in record]
        spared = self._snapshot.forgotten(spared_mark(record["event_id"]) for _, record in bound) if bound else set()
        for own, record in bound:
            own += [] if spared_mark(record["event_id"]) in spared else record["forgotten_with"]
        forgotten = self._snapshot.forgotten({name for own in names for name in own})
        floors = lowest_revisions(self._snapshot, (records.record_id(entry.record) for entry in entries))
        spellings = self._strikes.spellings_in(b"".join(entry.line for entry in entries)) if self._strikes else []
        verdicts = [
            _without(entry, spellings) if forgotten.isdisjoint(own) and not _is_below(entry.record, floors) else None
            for entry, own in zip(entries, names, strict=True)
        ]
        self.hits += sum(verdict is not entry for verdict, entry in zip(verdicts, entries, strict=True))
        return verdicts

    def admit(self, entries: Sequence[Entry]) -> list[Entry]:
        """What may be stored of the entries.

        A forgotten repository that is worked in again needs its sighting back, which then gets a new id.
        """
        verdicts = self.verdicts(entries)
        admitted = [entry for entry in verdicts if entry]
        for (record, _), verdict in zip(entries, verdicts, strict=True):
            if (
                not verdict
                and record["record"] == "repo"
                and self._has_events(Repo.from_record(record).place, admitted)
            ):
                admitted += self._reissued(record)
        return admitted

    def passes(self, unreadable: bytes) -> bool:
        """Whether a damaged or newer line shows no sign of anything forgotten."""
        is_clean = not self._snapshot.forgotten(archive.ids_in(unreadable)) and not self._strikes.spellings_in(
            unreadable
        )
        self.hits += not is_clean
        return is_clean

    def cleaned(self, batch: archive.ParsedLines) -> list[bytes]:
        """The batch's lines without what was forgotten."""
        kept = [entry.line for entry in self.verdicts(batch.entries) if entry]
        return kept + list(filter(self.passes, batch.damaged + batch.newer))

    @cached_property
    def _strikes(self) -> ForgottenTexts:
        only = " AND id IN unswept" if self._is_unswept_only else ""
        lines = self._snapshot.values(f"SELECT line FROM records WHERE kind = 'strike'{only}")
        return ForgottenTexts(orjson.loads(line)["strike"] for line in lines)

    def _reissued(self, sighting: Json) -> list[Entry]:
        while self._snapshot.forgotten([sighting["id"]]):
            sighting = sighting | {"id": derive_id("again", sighting["id"])}
        return [entry for entry in self.verdicts([records.entry_of(sighting)]) if entry]

    def _has_events(self, place: str, arriving: list[Entry]) -> bool:
        if any(place_of(entry.record) == place for entry in arriving):
            return True
        is_swept = self._snapshot.totals.get("erasing") != Stage.SWEEP  # until then, forgotten events still count
        return is_swept and bool(self._snapshot.value("SELECT sum(events) FROM activity WHERE repo = ?", place))


def _names(record: Json) -> Iterator[str]:
    """The ids by which a tombstone can take this record."""
    kind = record["record"]
    if kind == "event":
        yield record["event_id"]
        yield from record.get("same_as", ())
        if "channel" not in record and "session_id" in record:
            yield session_mark("imports", record["session_id"])
        if "copy" in record:
            yield session_mark("copies", record.get("session_id", ""))
    elif kind != "tombstone":
        yield record["id"]
        yield session_mark("imports", record["target"]) if kind == "title" else record["target"]


def _is_below(record: Json, floors: dict[str, list[int]]) -> bool:
    return bool(floors) and floor_of(record) < floors.get(records.record_id(record), [])


def _without(entry: Entry, spellings: list[bytes]) -> Entry:
    present = spellings and [each for each in spellings if each in entry.line.lower()]
    record = without_texts(entry.record, present) if present else entry.record
    return entry if record is entry.record else records.entry_of(record)
