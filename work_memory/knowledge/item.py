"""An item of knowledge: a note with a kind, read together with the changes made to it."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from work_memory.errors import InputError
from work_memory.model import KIND_SYNONYMS, Event, Json, derive_id
from work_memory.projects import Project
from work_memory.recall.mask import Mask
from work_memory.recall.search import name_projects
from work_memory.recall.sessions import find_number
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.statuses import ACTIONS, OUTDATING, time_of
from work_memory.times import DAY_MS, from_timestamp, is_future, now_ms, to_timestamp

KINDS = ("decision", "fact", "convention", "procedure", "warning", "bug", "outcome", "goal")
HAND_OFF = "hand-off"
"""The tag of the outcome that ends a named session."""
DOCUMENT_SOURCES = ("instructions", "decision-records")
EXPORT_SOURCE = "import-knowledge"
SHARED_SOURCE = "shared"
UNHELPFUL = "unhelpful"
"""The action by which the user keeps something out of briefs, until another with `lifted`."""

TRUST = {"user": 1.0, "git": 0.8, "agent": 0.7, "import": 0.4}
HALF_LIFE_DAYS = 180
MAX_PRIORITY = 10

_STATUS_ACTIONS = (*OUTDATING, "reinstate")
_ACTIONS = (*ACTIONS, "confirm", "accept", "conflict", "edit", "share", UNHELPFUL)
_STATUSES = {"supersede": "superseded", "override": "superseded", "refute": "refuted", "close": "closed"}
_SPEAKERS = {"user": "You", "agent": "An agent", "git": "A commit"}
_PROPOSED = {
    "supersede": "replace it with another item",
    "refute": "mark it as wrong",
    "close": "close it",
    "reinstate": "bring it back",
    "edit": "edit it",
}
_DONE = {
    "supersede": "replaced it with another item",
    "override": "replaced it in one repository",
    "override lifted": "brought it back in one repository",
    "refute": "marked it as wrong",
    "refute reject": "rejected it",
    "close": "closed it",
    "reinstate": "brought it back",
    "confirm": "confirmed it",
    "accept": "accepted it",
    "dismiss": "turned down an agent's proposal",
    "dismiss accept": "accepted an agent's proposal",
    "keep": "kept it beside another item",
    "edit": "edited it",
    "share": "shared it with the team",
    UNHELPFUL: "marked it as unhelpful",
    f"{UNHELPFUL} lifted": "let agents have it again",
    "": "changed it",
}


def kind_of(name: str) -> str:
    kind = KIND_SYNONYMS.get(typed := name.strip().lower(), typed)
    if kind not in KINDS:
        raise InputError(f"the kind must be one of {', '.join(KINDS)} or preference, not {name!r}")
    return kind


@dataclass(frozen=True, slots=True)
class Link:
    """A place in the code as it was when an item was written or last confirmed."""

    path: str
    symbol: str = ""
    start: int = 0
    end: int = 0
    """Lines count from 1. Zero means the whole file."""
    digest: str = ""
    """Of the symbol or the lines."""
    file_digest: str = ""

    def to_json(self) -> Json:
        return {name: value for name, value in asdict(self).items() if value}


class Change(NamedTuple):
    action: str
    channel: str
    time: int
    data: Json

    @classmethod
    def of(cls, record: Json) -> "Change":
        return cls(record["action"], record.get("channel", "import"), time_of(record), record["data"])

    @property
    def in_words(self) -> str:
        """Who did what to the item. It names neither the other item, which is `data["by"]`, nor the reason."""
        data, who = self.data, _SPEAKERS.get(self.channel, "An import")
        if self.action == "conflict":
            return "It may conflict with another item"
        if self.action == "propose" or "proposed" in data:
            return f"{who} proposed to {_PROPOSED.get(str(data.get('proposed')), 'change it')}"
        variants = (f"{self.action} {each}" for each in (data.get("verdict"), data.get("lifted") and "lifted"))
        return f"{who} {next(_DONE[each] for each in (*variants, self.action, '') if each in _DONE)}"

    def to_json(self) -> Json:
        told = {name: value for name, value in self.data.items() if name not in ("links", "digest")}
        head = {"action": self.action, "channel": self.channel, "timestamp": to_timestamp(self.time)}
        return head | told | {"summary": self.in_words}


@dataclass(slots=True)
class Item:
    """The event's `knowledge` may come from an outside file in any shape, so it is read only through this class."""

    event: Event
    number: int = 0
    changes: list[Change] = field(default_factory=list)
    """Oldest first."""
    project: str = ""
    """The key of its project."""
    ending: Change | None = None
    """The change that made it outdated, everywhere or in the project from which it is seen."""
    overrides: dict[str, Change] = field(default_factory=dict)
    """For a global item: the key of each project that has a rule of its own in its place, with the change."""
    rivals: Set[str] = frozenset()
    """The current items that were said to replace it, to be replaced by it, or to replace the same item."""
    proposal: Change | None = None
    """What an agent wants done to it, as long as the user has not answered and it can still be done."""

    @property
    def id(self) -> str:
        return self.event.event_id

    @property
    def kind(self) -> str:
        kind = self._stated("kind", str, "")
        return str(kind) if kind in KINDS else "fact"

    @property
    def rationale(self) -> str:
        return str(self._stated("rationale", str, ""))

    def listed(self, name: str) -> list[str]:
        """Its `alternatives`, `constraints` or `symbols`."""
        return [each for each in self._stated(name, list, []) if isinstance(each, str)]

    @property
    def is_global(self) -> bool:
        return bool(self._stated("global", bool, False))

    @property
    def shared(self) -> Json:
        """If it came from the repository's shared folder: its file's `name`, and its `author` according to git."""
        return dict(self._stated("shared", dict, {})) if self.event.source == SHARED_SOURCE else {}

    @property
    def confidence(self) -> float:
        return min(1.0, max(0.0, float(self._stated("confidence", int | float, 1.0))))

    @property
    def priority(self) -> int:
        return min(MAX_PRIORITY, max(0, int(self._stated("priority", int, 1))))

    @property
    def links(self) -> list[Link]:
        anchored = [each.data["links"] for each in self.changes if "links" in each.data]
        stated = anchored[-1] if anchored else self._stated("links", list, [])
        shapes = {name: type(value) for name, value in asdict(Link("")).items()} if stated else {}
        return [
            Link(**each)
            for each in stated
            if isinstance(each, dict) and "path" in each and all(type(each[key]) is shapes.get(key) for key in each)
        ]

    @property
    def evidence(self) -> list[Json]:
        """Each has a `type`, such as turn or commit, and a `ref`. None quotes text, so `forget` stays whole."""
        stated = [
            {name: each[name] for name in ("type", "ref", "digest") if isinstance(each.get(name), str)} | _span_in(each)
            for each in self._stated("evidence", list, [])
            if isinstance(each, dict) and isinstance(each.get("type"), str) and isinstance(each.get("ref"), str)
        ]
        added = [each for change in self.changes for each in change.data.get("evidence", ())]
        return (stated or [{"type": "statement", "ref": self.id}]) + added

    @property
    def status(self) -> str:
        return _STATUSES[ending.action] if (ending := self.ending) else "current"

    @property
    def successor(self) -> str | None:
        return ending.data.get("by") if (ending := self.ending) else None

    @property
    def digest(self) -> str:
        """Acceptance is of this content, so that a file imported later cannot put other words under it."""
        return derive_id(self.id, self.event.text, self.event.files, self.event.knowledge)[:18]

    @property
    def is_held(self) -> bool:
        """Whether it came from an outside file and the user has not accepted it."""
        if self.event.channel != "import":
            return False
        return self.digest not in {each.data.get("digest") for each in self.changes if each.channel == "user"}

    @property
    def is_unhelpful(self) -> bool:
        return next((not each.data.get("lifted") for each in self.changes[::-1] if each.action == UNHELPFUL), False)

    @property
    def barred(self) -> str | None:
        """Why no brief may have it, or None."""
        if self.ending:
            return self.status
        if self.is_unhelpful:
            return "marked as unhelpful"
        return "from an outside file, and not yet accepted in review" if self.is_held else None

    @property
    def is_protected(self) -> bool:
        """Whether the user wrote it or has ruled on it. An agent can then only propose a change."""
        return self.event.channel == "user" or self._by_user(*_STATUS_ACTIONS, "override", "confirm", "accept", "edit")

    def shares_project(self, other: "Item") -> bool:
        """Whether there is a project that has both."""
        return self.project == other.project or self.is_global or other.is_global

    def last_request(self) -> Change | None:
        """The last thing that an agent asked for, unless the user has answered it.

        That includes what an agent did on another machine before it learned that the user stands behind the item.
        """
        answered = set()
        for change in reversed(self.changes):
            if change.action in ("keep", "override"):
                answered.add(change.data.get("by"))
            elif change.action in (*_STATUS_ACTIONS, "propose", "dismiss"):
                waits = self.is_protected or change.data.get("proposed") == "edit"
                is_open = change.channel == "agent" and waits and change.data.get("by") not in answered
                return change if is_open else None
        return None

    def others(self, *actions: str) -> set[str]:
        """The items that changes of these kinds relate it to."""
        return {each.data["by"] for each in self.changes if each.action in actions and each.data.get("by")}

    @property
    def other_wordings(self) -> list[str]:
        """The texts and rationales in its history: those that it had, and those that were proposed for it."""
        fields = (change.data.get(side) for change in self.changes for side in ("was", "to"))
        said = (each.get(name) for each in fields if isinstance(each, dict) for name in ("text", "rationale"))
        return [each for each in said if isinstance(each, str)]

    @property
    def confirmations(self) -> int:
        return sum(each.action == "confirm" for each in self.changes)

    @property
    def order(self) -> tuple[str, int]:
        """Sorts items from old to new."""
        return self.event.timestamp, self.event.position

    def trust(self, now: int | None = None) -> float:
        """At most 1. From the channel, lowered by low confidence and by age since the last confirmation."""
        endorsed = not self.is_held and self._by_user("confirm", "accept", "reinstate", "edit")
        base = TRUST["user"] if endorsed else TRUST.get(self.event.channel, TRUST["import"])
        now = now or now_ms()
        renewals = [each.time for each in self.changes if each.action in ("confirm", "accept", "reinstate")]
        # A renewal from a clock that runs ahead would keep the item fresh until that date.
        age = now - max([from_timestamp(self.event.timestamp), *(at for at in renewals if not is_future(at, now))])
        freshness: float = 0.5 ** (max(0, age) / DAY_MS / HALF_LIFE_DAYS)
        return min(1.0, base + 0.05 * min(3, self.confirmations)) * (1 + freshness) / 2 * (1 + self.confidence) / 2

    def to_json(self) -> Json:
        """Keys with nothing to say are left out."""
        event, proposal = self.event, self.proposal
        always = {name: getattr(event, name) for name in ("text", "repo_name", "session_id", "timestamp", "channel")}
        optional = {
            "rationale": self.rationale,
            **{name: self.listed(name) for name in ("alternatives", "constraints", "symbols")},
            "files": event.files,
            "entities": event.entities,
            "global": self.is_global,
            "shared_file": self.shared.get("name"),
            "author": self.shared.get("author"),
            "confirmations": self.confirmations,
            "superseded_by": self.successor,
            "overridden_by": [each.data["by"] for each in self.overrides.values()],
            "conflicts_with": sorted(self.rivals),
            "held_for_review": self.is_held,
            "unhelpful": self.is_unhelpful,
            "proposal": proposal and proposal.to_json(),
        }
        stated = {name: getattr(self, name) for name in ("confidence", "priority") if name in (event.knowledge or ())}
        head = {"event_id": self.id, "kind": self.kind, "status": self.status}
        return head | always | stated | {name: value for name, value in optional.items() if value}

    def _stated(self, name: str, shape: Any, default: object) -> Any:
        value = (self.event.knowledge or {}).get(name)
        return value if isinstance(value, shape) else default

    def _by_user(self, *actions: str) -> bool:
        return any(each.channel == "user" and each.action in actions for each in self.changes)


def _span_in(evidence: Json) -> Json:
    """Where a distilled item's quotation starts and ends in the event's text."""
    span = evidence.get("span")
    return {"span": span} if isinstance(span, list) and list(map(type, span)) == [int, int] else {}


def items_of(
    snapshot: Snapshot, events: dict[int, Event], as_of: int | None = None, seen_from: Project | None = None
) -> list[Item]:
    """Those of the events that are knowledge, with the changes made by then."""
    known = {number: event for number, event in events.items() if event.knowledge}
    if not known:
        return []
    changes: defaultdict[str, list[Change]] = defaultdict(list)
    for record in snapshot.records(*_ACTIONS, targets=[event.event_id for event in known.values()]):
        if as_of is None or time_of(record) <= as_of:
            changes[record["target"]].append(Change.of(record))
    name_projects(snapshot, known.values())
    items = [Item(event, number, changes[event.event_id]) for number, event in known.items()]
    statuses = snapshot.statuses(as_of)
    for item in items:
        item.project = snapshot.project_key(item.event.place)
        item.rivals = _rivals(snapshot, item, as_of, seen_from) if item.id in statuses.rivals else frozenset()
        if not item.changes:
            continue
        if item.id in statuses.endings:
            item.ending = Change.of(statuses.endings[item.id])
        item.overrides = {key: Change.of(change) for key, change in snapshot.overrides(item.id, as_of).items()}
        item.proposal = _open_proposal(snapshot, item, as_of)
        if seen_from and not item.ending:
            item.ending = item.overrides.get(seen_from.key)
    return items


def state_of_items(snapshot: Snapshot) -> object:
    """For `Snapshot.kept`: what is made from the items alone outlasts the arrival of new turns."""
    return snapshot.kept(
        "state of items", lambda: snapshot.state_of(Mask.having(snapshot, "scope", "global", "project").numbers())
    )


def _rivals(snapshot: Snapshot, item: Item, as_of: int | None, seen_from: Project | None) -> set[str]:
    """Of the items that the changes set against this one, those that hold beside it in some project."""
    found = set()
    for event in snapshot.events(snapshot.numbers_of(snapshot.statuses(as_of).rivals[item.id]).values()).values():
        other = Item(event, project=snapshot.project_key(event.place))
        projects = {each.project for each in (item, other) if not each.is_global}
        overridden = {key for each in (item, other) for key in snapshot.overrides(each.id, as_of)}
        if seen_from and item.is_global:
            projects.add(seen_from.key)
        if len(projects) <= 1 and projects.isdisjoint(overridden):
            found.add(other.id)
    return found


def _open_proposal(snapshot: Snapshot, item: Item, as_of: int | None) -> Change | None:
    """A proposal lapses when its item or its replacement is retired, since accepting it could then leave neither."""
    request = item.last_request()
    if request is None or request.action != "propose":
        return request if request == item.ending else None
    action, by = request.data.get("proposed", ""), request.data.get("by")
    if action == "reinstate":
        is_possible = bool(item.ending or item.overrides)
    else:
        is_gone = by and (by in snapshot.statuses(as_of).endings or snapshot.number_of(by) is None)
        override = snapshot.overrides(by, as_of).get(item.project) if by and not item.is_global else None
        is_replaced = override and override["data"]["by"] != item.id
        is_possible = not (item.ending or is_gone or is_replaced)
    return request._replace(action=action) if is_possible else None


def find_item(snapshot: Snapshot, event_id: str, as_of: int | None = None, seen_from: Project | None = None) -> Item:
    """The item with this id, or with an id that starts so."""
    found = items_of(snapshot, snapshot.events([find_number(snapshot, event_id.strip("[] "))]), as_of, seen_from)
    if not found:
        raise InputError(f"{event_id} is not knowledge; `work-memory remember TEXT --evidence {event_id}` makes it so")
    return found[0]
