"""Choosing what `forget` takes, with all that belongs to it and is hidden, and having it erased."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

import orjson

from work_memory.capture import moving
from work_memory.capture.places import with_project_keys
from work_memory.errors import InputError, NotFoundError, WorkMemoryError
from work_memory.locations import working_folder
from work_memory.model import Filters, Json, place_of
from work_memory.recall.selection import Selection, repo_places, select
from work_memory.recall.sessions import find_number
from work_memory.store import archive, erasure, records, strikes
from work_memory.store.lists import IN_LIST, as_list
from work_memory.store.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.store.sync import settings
from work_memory.store.sync.control import Sync
from work_memory.store.tombstones import session_mark, text_mark
from work_memory.times import from_timestamp

MIN_STRIKE, MAX_STRIKE = 4, 10_000
_IDS_PER_TOMBSTONE = 5_000
_CHUNK = 1_000
_ID_BYTES = 300  # an event's id is this near the start of its line
_EVERYTHING = Filters(include_outdated=True)
_EXAMPLES, _EXCERPT = 5, 100
_LABELLED = ("json:", "jsonl:", "text:")  # imports whose session is a label that the user may give again


@dataclass
class Plan:
    """What would be forgotten. Making one changes nothing."""

    event_ids: list[str] = field(default_factory=list)
    """The visible events that go or, for a text, that hold it."""
    hidden: int = 0
    """Withdrawn messages, copies, titles, changes and repositories that go, or lose the text, too."""
    channels: set[str] = field(default_factory=set)
    repos: Counter[str] = field(default_factory=Counter)
    sessions: set[str] = field(default_factory=set)
    closed_sessions: set[str] = field(default_factory=set)
    """Chats of which nothing will be imported again, even if they grow."""
    examples: list[Json] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=list)
    ids: dict[str, None] = field(default_factory=dict)
    strike: Json | None = None

    def to_json(self) -> Json:
        return {
            "events": len(self.event_ids),
            "hidden": self.hidden,
            "sessions": len(self.sessions),
            "closed_sessions": sorted(self.closed_sessions),
            "repos": dict(self.repos.most_common()),
            "examples": self.examples,
            "out_of_reach": self.out_of_reach,
        }

    def show(self, record: Json, at: int = 0) -> None:
        """Count a visible event. `at` is the place in its text that matters."""
        self.event_ids.append(record["event_id"])
        self.channels.add(record.get("channel", "import"))
        self.repos[record.get("repo_name", "")] += 1
        self.sessions.add(record.get("session_id", ""))
        if len(self.examples) < _EXAMPLES:
            excerpt = record.get("text", "")[max(0, at - _EXCERPT // 3) :][:_EXCERPT]
            shown = {name: record.get(name, "") for name in ("event_id", "repo_name", "timestamp")}
            self.examples.append(shown | {"excerpt": " ".join(excerpt.split())})


def preview(store: Store, ids: Sequence[str], filters: Filters, text: str | None, folder: str | None) -> Plan:
    """Exactly one of the three selectors must be given."""
    given = {name: value for name, value in asdict(filters).items() if value not in (None, (), [], False)}
    if filters.as_of is not None:
        raise InputError("--as-of selects nothing to forget; use --date-to")
    typed = (value if isinstance(value, list | tuple) else [value] for value in given.values())
    if any(not str(each).strip() for values in typed for each in values):
        raise InputError("a selector is empty, so nothing was forgotten")  # such as a shell variable that is not set
    filters = replace(Filters(**given), include_outdated=True)
    if bool(ids) + (filters != _EVERYTHING) + (text is not None) != 1:
        raise InputError("say what to forget in one way: by ids, by filters such as --session or --repo, or by --text")
    if text is not None:
        return _plan_text(store, text)
    return _plan_ids(store, ids) if ids else _plan_filters(store, filters, folder)


def _plan_ids(store: Store, ids: Sequence[str]) -> Plan:
    with store.frozen() as (snapshot, lines):
        typed = [each.encode(errors="replace").decode() for each in ids]
        withdrawn = {each for each in typed if snapshot.number_of(each) and not snapshot.event(each)}
        numbers = list(dict.fromkeys(find_number(snapshot, each) for each in typed if each not in withdrawn))
        return _finished(store, _Planner(snapshot, lines).plan(numbers, lambda record: record["event_id"] in withdrawn))


def _plan_filters(store: Store, filters: Filters, folder: str | None) -> Plan:
    with store.frozen() as (snapshot, lines):
        filters = with_project_keys(snapshot, filters, folder or working_folder())
        selection = select(snapshot, filters, folder)
        for name in filters.repo_names:
            if not snapshot.projects.named(name):
                raise NotFoundError(f"no repository is named {name!r}, so nothing was forgotten")
        is_whole = replace(filters, session_ids=()) == _EVERYTHING
        planner = _Planner(snapshot, lines, filters.session_ids if is_whole else ())
        return _finished(store, planner.plan(sorted(selection.numbers()), _hidden_test(selection, filters)))


def _plan_text(store: Store, text: str) -> Plan:
    text = text.strip().encode(errors="replace").decode()
    if not MIN_STRIKE <= len(text) <= MAX_STRIKE:
        raise InputError(f"the text to strike must have between {MIN_STRIKE} and {MAX_STRIKE:,} characters")
    plan, spelled, found = Plan(strike=strikes.Strike.of(text).data), strikes.spelling(text), dict[str, None]()
    with store.frozen() as (snapshot, lines):
        for line in lines:
            if spelled in line.lower():
                batch = archive.parse([line])
                plan.hidden += not batch.entries
                for record, _ in batch.entries:
                    if strikes.struck(record, [spelled]) is not record:
                        found[records.record_id(record)] = None
        visible = snapshot.numbers(f"SELECT number FROM events WHERE id {IN_LIST} AND +time NOT NULL", as_list(found))
        for record in _records(snapshot, visible):
            struck = strikes.struck(record, [spelled])
            plan.show(struck, struck.get("text", "").find(strikes.MARK))
    plan.hidden += len(found) - len(visible)
    return _finished(store, plan)


def carry_out(store: Store, plan: Plan) -> Json:
    """Write the tombstones, then erase on this machine and in the sync folder."""
    ids = list(plan.ids)
    tombstones = [
        records.tombstone_record(ids[at : at + _IDS_PER_TOMBSTONE]) for at in range(0, len(ids), _IDS_PER_TOMBSTONE)
    ]
    tombstones += [records.tombstone_record(strike=plan.strike)] if plan.strike else []
    problems = []
    with store.locked():
        store.write(lambda _: tombstones)
        try:
            if not erasure.finish(store):
                problems.append("another process is still reading old pages of the index; the next command clears them")
        except WorkMemoryError as error:
            problems.append(f"the erasure is recorded, and the next command tries again: {error}")
    if settings.load(store.paths):
        try:
            problems += Sync(store).exchange(create=False)["problems"]
        except WorkMemoryError as error:
            problems.append(f"the sync folder will be cleaned when it can be reached: {error}")
    return {"forgotten": len(plan.event_ids), "complete": not problems, "problems": problems} | plan.to_json()


class _Planner:
    def __init__(self, snapshot: Snapshot, lines: Iterator[bytes], whole_sessions: Sequence[str] = ()) -> None:
        self._snapshot = snapshot
        self._lines = lines
        self._whole_sessions = set(whole_sessions)
        self._plan = Plan()
        self._sessions: set[str] = set()
        self._keys: Counter[str] = Counter()
        self._taken: Counter[str] = Counter()

    def plan(self, numbers: list[int], matches: Callable[[Json], bool]) -> Plan:
        """`matches` says whether the selector takes an event that recall cannot see."""
        plan, snapshot = self._plan, self._snapshot
        hidden = set(snapshot.numbers("SELECT number FROM events WHERE time IS NULL AND id NOT NULL"))
        for number, record in zip(numbers, _records(snapshot, numbers), strict=True):
            plan.show(record)
            self._take(record)
            self._keys[place_of(record)] += number not in hidden
            self._taken[record.get("session_id", "")] += number not in hidden
        emptied = self._emptied_sessions()
        for record in self._hidden_revisions(hidden):
            if record["event_id"] not in plan.ids and (record.get("session_id") in emptied or matches(record)):
                plan.hidden += 1
                self._take(record)
        belonging = [*self._titles(numbers, emptied), *self._about([*plan.ids, *emptied]), *self._emptied_repos()]
        if absent := self._whole_sessions - self._sessions:
            raise NotFoundError(f"no session has the id {min(absent)!r}, so nothing was forgotten")
        plan.hidden += len(set(belonging))
        plan.ids |= dict.fromkeys(belonging)
        return plan

    def _take(self, record: Json) -> None:
        session = record.get("session_id", "")
        self._sessions.add(session)
        ids = [record["event_id"], *record.get("same_as", ())]
        if "copy" in record:
            ids += [session_mark("text", session), text_mark(record)]
        elif "channel" not in record:  # a copy that this message shadows must not surface in its place
            ids.append(session_mark("copies", session))
        is_chat = record["event_type"] == "turn" and not record.get("external_ref", _LABELLED[0]).startswith(_LABELLED)
        if session in self._whole_sessions and is_chat and "channel" not in record:
            self._plan.closed_sessions.add(session)
            ids.append(session_mark("imports", session))
        self._plan.ids |= dict.fromkeys(ids)

    def _hidden_revisions(self, hidden: set[int]) -> Iterator[Json]:
        """A withdrawal says nothing of its event, so the revisions before it are taken from the archive."""
        rows = self._snapshot.db.execute(f"SELECT id FROM events WHERE number {IN_LIST}", [as_list(hidden)])
        ids = {each for (each,) in rows}
        for line in self._lines if ids else ():
            if not ids.isdisjoint(archive.ids_in(line[:_ID_BYTES])):
                yield from (record for record, _ in archive.parse([line]).entries if "timestamp" in record)

    def _emptied_sessions(self) -> set[str]:
        sql = f"""SELECT sessions.id, count(*) FROM sessions JOIN events ON session = sessions.number
                  WHERE sessions.id {IN_LIST} GROUP BY 1"""
        sizes = self._snapshot.db.execute(sql, [as_list(self._taken)])
        return {session for session, size in sizes if size <= self._taken[session]} | self._whole_sessions

    def _emptied_repos(self) -> Iterator[str]:
        sizes = dict(self._snapshot.db.execute("SELECT repo, sum(events) FROM activity GROUP BY repo"))
        for key in self._keys:
            project = self._snapshot.projects.of(key)
            if project and all(sizes.get(each, 0) <= self._keys[each] for each in project.places):
                yield from self._snapshot.projects.record_ids(project)

    def _titles(self, numbers: list[int], emptied: set[str]) -> Iterator[str]:
        """A title that repeats the start of a message goes with that message."""
        titles = self._snapshot.titles(self._plan.sessions - emptied)
        for record in _records(self._snapshot, numbers) if titles else ():
            title = " ".join(titles.get(record.get("session_id", ""), "").rstrip(".… ").lower().split())
            if title and title in " ".join(record.get("text", "").lower().split()):
                yield records.title_id(record["session_id"])

    def _about(self, targets: list[str]) -> list[str]:
        rows = self._snapshot.db.execute(f"SELECT id FROM records WHERE target {IN_LIST}", [as_list(targets)])
        return [each for (each,) in rows]


def _hidden_test(selection: Selection, filters: Filters) -> Callable[[Json], bool]:
    """Hidden events are not in the index's postings, so the selectors that `forget` is meant for are tested here."""
    keys = repo_places(selection.snapshot, filters)
    plain = ("repo_names", "repo_paths", "session_ids", "source", "branch", "date_from", "date_to", "include_outdated")
    is_plain = filters == Filters(**{name: getattr(filters, name) for name in plain})
    return lambda record: (
        is_plain
        and (keys is None or place_of(record) in keys)
        and (not filters.session_ids or record.get("session_id") in filters.session_ids)
        and filters.source in (None, record.get("source"))
        and filters.branch in (None, record.get("branch"))
        and selection.since <= from_timestamp(record["timestamp"]) <= selection.until
    )


def _records(snapshot: Snapshot, numbers: list[int]) -> Iterator[Json]:
    for start in range(0, len(numbers), _CHUNK):
        lines = snapshot.lines(chunk := numbers[start : start + _CHUNK])
        yield from (orjson.loads(lines[number]) for number in chunk)


def _finished(store: Store, plan: Plan) -> Plan:
    if not plan.event_ids and not plan.hidden:
        raise NotFoundError("nothing matches, so nothing was forgotten")
    if plan.hidden or plan.channels & {"import", "git"}:
        plan.out_of_reach.append("the source chat, history or commit that it was imported from")
    plan.out_of_reach.append("old backups and exports; restoring one here does not bring it back")
    plan.out_of_reach += [f"the unredacted 0.1.0 files in {each['path']}" for each in moving.taken(store.paths)]
    if settings.load(store.paths):
        plan.out_of_reach.append("the sync provider's versions and trash, and other machines until they sync")
    return plan
