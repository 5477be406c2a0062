"""Plans that take whole events, with all that belongs to them and that recall does not show."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from work_memory.capture.origin import with_project_keys
from work_memory.errors import InputError, NotFoundError
from work_memory.forget.plan import Plan, example_of
from work_memory.forget.related import is_drawn_from, related_items
from work_memory.model import Filters, Json, is_day_of_notes, place_of, session_mark
from work_memory.recall.selection import Selection, repo_places, select
from work_memory.recall.sessions import find_number
from work_memory.store import archive, records
from work_memory.store.erasure.tombstones import (
    known_forms,
    own_ids_mark,
    spared_mark,
    text_mark,
    title_mark,
)
from work_memory.store.index import counts, order, ties
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.transaction import Hidden
from work_memory.times import from_timestamp
from work_memory.util.path_spelling import working_folder

EVERYTHING = Filters(include_outdated=True)
_ID_BYTES = 300  # an event's id is this near the start of its line
_LABELLED = ("json:", "jsonl:", "text:")  # imports whose session is a label that the user may give again


class Planner:
    """Makes one plan. `lines` are the archive's, since the index does not show what a hidden event held."""

    def __init__(self, snapshot: Snapshot, lines: Iterator[bytes], *, with_items: bool) -> None:
        self._snapshot = snapshot
        self._lines = lines
        self._with_items = with_items
        self._plan = Plan()
        self._unlisted = snapshot.unlisted()
        self._places: Counter[str] = Counter()
        self._sessions: Counter[str] = Counter()
        """For each session that loses an event, how many of those recall shows."""
        self._excluded_places: set[str] = set()
        self._chats: set[str] = set()
        self._copied: dict[str, list[Json]] = {}
        self._takes_imports = False

    def by_ids(self, ids: Sequence[str]) -> Plan:
        snapshot, typed = self._snapshot, [each.encode(errors="replace").decode() for each in ids]
        hidden = {each for each in typed if snapshot.number_of(each) and not snapshot.event(each)}
        numbers = list(dict.fromkeys(find_number(snapshot, each) for each in typed if each not in hidden))
        return self._planned(numbers, (lambda record: record["event_id"] in hidden) if hidden else None)

    def by_filters(self, filters: Filters, folder: str | None) -> Plan:
        filters = with_project_keys(self._snapshot, filters, folder or working_folder())
        selection = select(self._snapshot, filters, folder)
        for name in filters.repo_names:
            if not self._snapshot.projects.named(name):
                raise NotFoundError(f"no repository is named {name!r}, so nothing was forgotten")
        is_alone = replace(filters, session_ids=()) == EVERYTHING
        is_whole = replace(filters, session_ids=(), repo_names=(), repo_paths=()) == EVERYTHING
        named = filters.session_ids if is_whole else ()
        may_match = not filters.session_ids or ties.may_hide(self._snapshot, filters.session_ids)
        plan = self._planned(
            sorted(selection.numbers()), _hidden_test(selection, filters) if may_match else None, named
        )
        for day in () if self._with_items else filter(is_day_of_notes, named):
            if any("knowledge" in each for each in self._snapshot.each_record(order.in_sessions(self._snapshot, day))):
                raise InputError(
                    f"{day} is no conversation: it holds the knowledge that was recorded on that day. "
                    "Forget an item by its id, or add --with-items to erase them all."
                )
        if is_alone and (absent := set(filters.session_ids) - self._sessions.keys()):
            raise NotFoundError(
                f"no session has {min(absent)!r} as its whole id, so nothing was forgotten; "
                "`work-memory sessions` lists the ids"
            )
        return plan

    def excluded(self) -> Plan:
        """The preview counts them, and quotes none."""
        ids = set(self._snapshot.hidden_ids(Hidden.EXCLUDED))
        for line in self._snapshot.stored(ids).values():
            if "event_id" in (record := records.entry_from(line).record):
                self._plan.count(record | {"text": ""})
                self._take(record)
            else:
                self._plan.hidden += 1
                self._plan.ids[record["id"]] = None
        return self._planned([], None)

    def _planned(self, numbers: list[int], matches: Callable[[Json], bool] | None, named: Sequence[str] = ()) -> Plan:
        """`matches` says whether the selector takes an event that recall does not show. None if it takes none.

        A session that is `named` and loses all its events is closed.
        """
        plan, snapshot = self._plan, self._snapshot
        self._take_shown(numbers)
        for item, why in related_items(snapshot, plan.ids, snapshot.each_record(numbers)):
            plan.items.append(example_of(item.event.to_json()) | {"why": why, "erased": self._with_items})
            self._take_shown([item.number] if self._with_items else [])
        emptied = self._emptied(list(self._sessions))
        for record in self._hidden_revisions() if matches or self._may_reach_hidden(emptied) else ():
            session = record.get("session_id", "")
            is_copy = "copy" in record and session_mark("copies", session) in plan.ids
            is_withdrawn = (
                session in emptied and self._sessions[session] and not snapshot.is_excluded(record["event_id"])
            )
            if record["event_id"] not in plan.ids and (is_copy or is_withdrawn or (matches and matches(record))):
                plan.hidden += 1
                self._take(record)
            elif record["event_id"] not in plan.ids and snapshot.is_excluded(record["event_id"]):
                self._excluded_places.add(place_of(record))
        emptied = self._emptied(list(self._sessions))
        plan.closed_sessions = self._chats & emptied & set(named)
        plan.ids |= dict.fromkeys(session_mark("imports", each) for each in plan.closed_sessions)
        self._mark_texts()
        titles = self._titles(numbers, emptied)
        belonging = {*titles, *snapshot.ids_about([*plan.ids, *emptied]), *self._emptied_projects()} - plan.ids.keys()
        plan.hidden += len(belonging)
        plan.titles = sorted(set(titles.values()))
        plan.ids |= dict.fromkeys([*sorted(belonging), *map(title_mark, plan.titles)])
        self._spare_neighbours()
        return plan

    def _take_shown(self, numbers: list[int]) -> None:
        for record in self._snapshot.each_record(numbers):
            self._plan.count(record)
            self._take(record)
            if record["event_id"] not in self._unlisted:
                self._places[place_of(record)] += 1
                self._sessions[record.get("session_id", "")] += 1

    def _take(self, record: Json) -> None:
        session = record.get("session_id", "")
        self._sessions[session] += 0
        self._places[place_of(record)] += 0
        ids = [record["event_id"], *record.get("same_as", ())]
        self._takes_imports |= "channel" not in record
        if "copy" in record:
            self._copied.setdefault(session, []).append(record)
        elif "channel" not in record:  # a copy that this message shadows must not surface in its place
            ids.append(session_mark("copies", session))
        is_labelled = record.get("external_ref", _LABELLED[0]).startswith(_LABELLED)
        if record["event_type"] == "turn" and not is_labelled and "channel" not in record:
            self._chats.add(session)
        self._plan.ids |= dict.fromkeys(ids)

    def _mark_texts(self) -> None:
        """The original of a forgotten copy has another id, and is known by its text. Unless that text is to stay."""
        plan, snapshot = self._plan, self._snapshot
        for session, copies in self._copied.items():
            shown = snapshot.each_record(order.in_sessions(snapshot, session))
            staying = {
                text_mark(form) for each in shown if each["event_id"] not in plan.ids for form in known_forms(each)
            }
            for record in chain.from_iterable(map(known_forms, copies)):
                if text_mark(record) not in staying:
                    plan.ids |= dict.fromkeys([session_mark("text", session), text_mark(record), own_ids_mark(record)])

    def _spare_neighbours(self) -> None:
        """A stored event that would go with a forgotten neighbour stays, since the preview does not show it.

        It may lie in any session: a fork's replies and plans follow turns that are stored under the original.
        """
        ids = self._plan.ids
        bound = ties.going_with(self._snapshot, ids) if self._unlisted or self._takes_imports else ()
        ids |= dict.fromkeys([spared_mark(each) for each in bound if each not in ids])

    def _may_reach_hidden(self, emptied: set[str]) -> bool:
        """Whether a hidden event may go with the shown ones, or keep their project from going."""
        snapshot = self._snapshot
        return (
            ties.may_hide(snapshot, emptied)
            or ties.may_hide(snapshot, self._sessions, only_copies=True)
            or (Hidden.EXCLUDED in snapshot.hidden() and any(self._emptied_projects()))
        )

    def _hidden_revisions(self) -> Iterator[Json]:
        """All of them, since a withdrawal says nothing of its event. This reads the whole archive."""
        for line in self._lines if self._unlisted else ():
            if not self._unlisted.isdisjoint(archive.ids_in(line[:_ID_BYTES])):
                yield from (record for record, _ in archive.parse([line]).entries if "timestamp" in record)

    def _emptied(self, sessions: list[str]) -> set[str]:
        sizes = counts.by_session(self._snapshot, sessions)
        return {each for each in sessions if sizes.get(each, 0) <= self._sessions[each]}

    def _emptied_projects(self) -> Iterator[str]:
        """The ids of the sightings and changes of each project that is left without events."""
        sizes, projects = counts.by_place(self._snapshot), self._snapshot.projects
        for place in self._places:
            project = projects.of(place)
            if (
                project
                and project.places.isdisjoint(self._excluded_places)
                and all(sizes.get(each, (0, 0))[0] <= self._places[each] for each in project.places)
            ):
                yield from projects.record_ids(project)

    def _titles(self, numbers: list[int], emptied: set[str]) -> dict[str, str]:
        """By id, the titles of emptied sessions, those drawn from a message, and the same ones left by empty forks."""
        snapshot = self._snapshot
        titles = snapshot.titles(self._sessions)
        going = {session: title for session, title in titles.items() if session in emptied}
        for record in snapshot.each_record(numbers) if len(going) < len(titles) else ():
            session = record.get("session_id", "")
            if session in titles and session not in going and is_drawn_from(titles[session], record.get("text", "")):
                going[session] = titles[session]
        texts = set(going.values())
        twins = {each["target"]: each["text"] for each in snapshot.records("title") if each["text"] in texts}
        going |= {session: twins[session] for session in self._emptied(list(twins))}
        return {records.title_id(session): title for session, title in going.items()}


def _hidden_test(selection: Selection, filters: Filters) -> Callable[[Json], bool]:
    """Hidden events are not in the index's postings, so the selectors that `forget` is meant for are tested here."""
    places = repo_places(selection.snapshot, filters)
    plain = ("repo_names", "repo_paths", "session_ids", "source", "branch", "date_from", "date_to", "include_outdated")
    is_plain = filters == Filters(**{name: getattr(filters, name) for name in plain})
    return lambda record: (
        is_plain
        and (places is None or place_of(record) in places)
        and (not filters.session_ids or record.get("session_id") in filters.session_ids)
        and filters.source in (None, record.get("source"))
        and filters.branch in (None, record.get("branch"))
        and selection.since <= from_timestamp(record["timestamp"]) <= selection.until
    )
