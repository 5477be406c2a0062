"""Reading the index at one moment."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

import orjson

from work_memory.model import Event, Json
from work_memory.projects import CHANGES, Projects
from work_memory.store.index.compression import decompress
from work_memory.store.index.postings import Postings
from work_memory.store.index.sql import EACH_LISTED, IN_LIST, as_list
from work_memory.store.index.statuses import ACTIONS, Statuses, time_of
from work_memory.store.index.views import Row, View

_CHUNK = 1_000
_T = TypeVar("_T")


class Snapshot:
    """A view of the index inside one transaction. Event numbers mean nothing outside this store."""

    def __init__(self, db: sqlite3.Connection, cache: dict[str, Any]) -> None:
        self.db = db
        self.cache = cache
        """Outlives the snapshot. Whoever keeps something here checks that it is still current."""
        self.unsaved: dict[View, dict[int, list[Row]]] = {}
        """What a reader has derived for the views. The store saves it when the snapshot ends."""

    @cached_property
    def size(self) -> int:
        """One more than the highest event number."""
        return int(self.value("SELECT coalesce(max(number), 0) + 1 FROM events"))

    @cached_property
    def postings(self) -> Postings:
        return Postings(self.db, self.size)

    @cached_property
    def totals(self) -> dict[str, Any]:
        """Visible `events`, their `terms`, skipped archive lines and the position in the archive."""
        return dict(self.db.execute("SELECT name, value FROM totals"))

    def kept(self, key: str, make: Callable[[], _T], state: object = None) -> _T:
        """What `make` works out from the index alone, which must not be altered.

        A process keeps it until the store changes or, if given, the `state` of what it is made from.
        """
        generation, state = self.totals.get("generation"), state or self.totals
        kept: tuple[object, dict[str, tuple[object, _T]]] | None = self.cache.get("kept")
        if kept is None or kept[0] != generation:
            kept = self.cache["kept"] = generation, {}
        found = kept[1].get(key)
        if found is None or found[0] != state:
            found = kept[1][key] = state, make()
        return found[1]

    def state_of(self, numbers: list[int]) -> object:
        """Equal for as long as these events, all changes and the projects stay the same."""
        bodies = self.values(f"SELECT line FROM bodies WHERE number {IN_LIST}", as_list(numbers))
        changes = self.values("SELECT line FROM records WHERE clock NOT NULL")
        return numbers, bodies, changes, self.totals.get("projects")

    def is_checked_against(self, privacy_key: bytes) -> bool:
        """Whether what it shows is up to date with the tombstones, and with these exclusions and redaction rules."""
        return not self.totals.get("unchecked") and self.totals.get("privacy") == privacy_key

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        row = self.db.execute(sql, parameters).fetchone()
        return row[0] if row else None

    def values(self, sql: str, *parameters: object) -> list[Any]:
        """The only column of a query."""
        return [each for (each,) in self.db.execute(sql, parameters)]

    def numbers(self, sql: str, *parameters: object) -> list[int]:
        """The `number` column of a query, fetched several times faster than row by row."""
        joined = self.value(f"SELECT group_concat(number) FROM ({sql})", *parameters)
        numbers: list[int] = orjson.loads(f"[{joined or ''}]")
        return numbers

    def number_of(self, event_id: str) -> int | None:
        number: int | None = self.value("SELECT number FROM events WHERE id = ?", event_id)
        return number

    def numbers_of(self, ids: Iterable[str]) -> dict[str, int]:
        sql = f"SELECT value, number FROM {EACH_LISTED} events ON events.id = value"
        return dict(self.db.execute(sql, [as_list(ids)]))

    def numbers_starting(self, prefix: str, limit: int) -> list[int]:
        """The events whose id starts so."""
        return self.numbers("SELECT number FROM events WHERE id >= ?1 AND id < ?1 || '~' LIMIT ?2", prefix, limit)

    def listed_numbers(self, ids: Iterable[str]) -> list[int]:
        """The numbers of those of the events that recall shows."""
        return self.numbers(f"SELECT number FROM events WHERE id {IN_LIST} AND +time NOT NULL", as_list(ids))

    def places_of(self, numbers: Iterable[int]) -> list[str]:
        return self.values(f"SELECT DISTINCT repo FROM events WHERE number {IN_LIST}", as_list(numbers))

    def changed_by(self, *actions: str) -> list[int]:
        """The events that have a change with one of these actions."""
        sql = f"SELECT number FROM records JOIN events ON events.id = target WHERE kind {IN_LIST}"
        return self.numbers(sql, as_list(actions))

    def lines(self, numbers: Iterable[int]) -> dict[int, bytes]:
        """The line of each event's winning revision, as it may be shown. A hidden event has none."""
        rows = self.db.execute(f"SELECT number, line FROM bodies WHERE number {IN_LIST}", [as_list(numbers)])
        return {number: decompress(line) for number, line in rows}

    def events(self, numbers: Iterable[int]) -> dict[int, Event]:
        """The events as stored, in the order asked for."""
        wanted = list(numbers)
        lines = self.lines(wanted)
        return {number: Event.from_json(orjson.loads(lines[number])) for number in wanted if number in lines}

    def each_record(self, numbers: Sequence[int]) -> Iterator[Json]:
        """The records of any number of events, read a few at a time."""
        for start in range(0, len(numbers), _CHUNK):
            lines = self.lines(chunk := numbers[start : start + _CHUNK])
            yield from (orjson.loads(lines[number]) for number in chunk)

    def listed(self, ids: Iterable[str]) -> Iterator[Json]:
        """The records of those of the events that recall shows."""
        return self.each_record(self.listed_numbers(ids))

    def unlisted(self) -> set[str]:
        """The ids of the events that recall does not show: withdrawn, displaced by their originals, or hidden."""
        return set(self.values("SELECT id FROM events WHERE time IS NULL AND id NOT NULL"))

    def ids_about(self, targets: Iterable[str]) -> list[str]:
        """The ids of the titles and changes of these sessions and events."""
        return self.values(f"SELECT id FROM records WHERE target {IN_LIST}", as_list(targets))

    def event(self, event_id: str) -> Event | None:
        """The event with this id, unless it was withdrawn or is hidden."""
        number = self.number_of(event_id)
        event = None if number is None else self.events([number]).get(number)
        return event if event and event.timestamp else None

    def records(self, *kinds: str, targets: Iterable[str] | None = None) -> list[Json]:
        """Records other than events, by type or by a change's action. Changes come oldest first."""
        sql, parameters = f"SELECT line FROM records WHERE kind {IN_LIST}", [as_list(kinds)]
        if targets is not None:
            sql, parameters = f"{sql} AND target {IN_LIST}", [*parameters, as_list(targets)]
        return [orjson.loads(line) for (line,) in self.db.execute(f"{sql} ORDER BY clock, id", parameters)]

    def has_records(self, *kinds: str) -> bool:
        return bool(self.value(f"SELECT 1 FROM records WHERE kind {IN_LIST} LIMIT 1", as_list(kinds)))

    def titles(self, session_ids: Iterable[str]) -> dict[str, str]:
        found = self.records("title", targets=set(session_ids))
        return {record["target"]: record["text"] for record in found if record["text"]}

    def statuses(self, as_of: int | None = None) -> Statuses:
        """What the changes made by then say of each item."""
        key = as_of, self.db.total_changes  # a transaction sees its own writes
        if key not in self._statuses:
            changes = self._within_projects(self.records(*ACTIONS))
            self._statuses[key] = Statuses(each for each in changes if as_of is None or time_of(each) <= as_of)
        return self._statuses[key]

    def _within_projects(self, changes: list[Json]) -> list[Json]:
        """Without those by which an item superseded one that is now in another project, as after a split."""
        pairs = {
            each["id"]: (each["target"], each["data"].get("by")) for each in changes if each["action"] == "supersede"
        }
        sql = f"SELECT id, repo FROM events WHERE id {IN_LIST}"
        places = dict(self.db.execute(sql, [as_list(chain(*pairs.values()))])) if pairs else {}

        def crosses(*ids: str) -> bool:
            own = {places.get(each) for each in ids}
            if None in own or len(own) < 2 or len({id(self.projects.of(place or "")) for place in own}) < 2:
                return False
            return not any(event and (event.knowledge or {}).get("global") for event in map(self.event, ids))

        return [each for each in changes if not (each["id"] in pairs and crosses(*pairs[each["id"]]))]

    @cached_property
    def _statuses(self) -> dict[tuple[int | None, int], Statuses]:
        return {}

    def overrides(self, item_id: str, as_of: int | None = None) -> dict[str, Json]:
        """By the key of each project in which a rule of its own holds in place of this global item, the change.

        That lasts while the rule or a successor of it is current. The change names that one as `by`.
        """
        statuses, found = self.statuses(as_of), {}
        for by, change in statuses.overrides.get(item_id, {}).items():
            rule = self.event(statuses.current_of(by) or "")
            if rule and not (rule.knowledge or {}).get("global"):
                found[self.project_key(rule.place)] = change | {"data": change["data"] | {"by": rule.event_id}}
        return found

    def project_key(self, place: str) -> str:
        project = self.projects.of(place)
        return project.key if project else place

    def outdated(self, as_of: int | None = None, places: Set[str] | None = None) -> list[int]:
        """The numbers of the events that were superseded, refuted or closed by then, everywhere or in this project."""
        statuses = self.statuses(as_of)
        ids = list(statuses.endings)
        if len(projects := set(map(self.project_key, places or ()))) == 1:
            ids += [each for each in statuses.overrides if projects <= self.overrides(each, as_of).keys()]
        return list(self.numbers_of(ids).values())

    def forgotten(self, ids: Iterable[str]) -> set[str]:
        """Those of the ids that a tombstone names. No record with such an id can be stored again."""
        return {each for (each,) in self.db.execute(f"SELECT id FROM forgotten WHERE id {IN_LIST}", [as_list(ids)])}

    def aliases(self, ids: Iterable[str]) -> dict[str, str]:
        """For each of these ids whose message came from 0.1.0 under another id, that id."""
        if not self.value("SELECT 1 FROM aliases"):
            return {}
        sql = f"SELECT alias, min(id) FROM aliases WHERE alias {IN_LIST} GROUP BY alias"
        return dict(self.db.execute(sql, [as_list(ids)]))

    def shown(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The line of the winning revision of each record, of any type, as it may be shown."""
        listed = list(ids)
        numbers = self.numbers_of(listed)
        lines = self.lines(numbers.values())
        sql = f"SELECT value, line FROM {EACH_LISTED} records ON records.id = value"
        shown = {each: lines[number] for each, number in numbers.items() if number in lines}
        return shown | dict(self.db.execute(sql, [as_list(listed)]))

    def stored(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The same as the archive has them. This is for merging and erasing, never for showing."""
        listed = list(ids)
        sql = f"SELECT value, line FROM {EACH_LISTED} originals ON originals.id = value"
        return self.shown(listed) | dict(self.db.execute(sql, [as_list(listed)]))

    def every_line(self) -> Iterator[bytes]:
        """The winning revision of every record, as the archive has it."""
        others, events = "SELECT line FROM records", "SELECT line FROM bodies"
        if self.value("SELECT 1 FROM sqlite_master WHERE name = 'originals'"):  # an older index has none
            others += " WHERE id NOT IN (SELECT id FROM originals) UNION ALL SELECT line FROM originals"
            events += " WHERE number NOT IN (SELECT number FROM originals JOIN events USING (id))"
        yield from (line for (line,) in self.db.execute(others))
        yield from (decompress(line) for (line,) in self.db.execute(events))

    def hidden_ids(self, reason: str) -> list[str]:
        return self.values("SELECT id FROM originals WHERE reason = ?", reason)

    def is_excluded(self, record_id: str) -> bool:
        return bool(self.value("SELECT 1 FROM originals WHERE id = ? AND reason = 'excluded'", record_id))

    def hidden(self) -> dict[str, int]:
        """For each reason, how many records are hidden or shown in another form."""
        return dict(self.db.execute("SELECT reason, count(*) FROM originals GROUP BY reason"))

    @cached_property
    def projects(self) -> Projects:
        state = self.totals.get("projects")
        kept: tuple[object, Projects] | None = self.cache.get("projects")
        if kept is None or kept[0] != state:
            kept = self.cache["projects"] = state, Projects(self.records("repo"), self.records(*CHANGES))
        return kept[1]

    def local(self, area: str, key: str) -> Any:
        """A value that `Transaction.set_local` left, or None."""
        value = self.value("SELECT value FROM local WHERE area = ? AND key = ?", area, key)
        return None if value is None else orjson.loads(value)

    def locals(self, area: str) -> Iterator[tuple[str, Any]]:
        for key, value in self.db.execute("SELECT key, value FROM local WHERE area = ?", [area]):
            yield key, orjson.loads(value)
