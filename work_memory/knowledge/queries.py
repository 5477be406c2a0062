"""Questions about knowledge: why, since when, what about, and what waits for the user."""

import re
from dataclasses import dataclass, replace
from itertools import islice

from work_memory.errors import InputError, NotFoundError
from work_memory.knowledge.brief.markdown import cited
from work_memory.knowledge.code.for_code import Located, locate
from work_memory.knowledge.conflicts import conflicts
from work_memory.knowledge.coverage import covering, telling_words
from work_memory.knowledge.item import Item, items_of
from work_memory.knowledge.scope import Scope
from work_memory.model import Event, Json
from work_memory.recall.mask import Mask
from work_memory.recall.search import name_projects, rank, search
from work_memory.store.index.statuses import time_of
from work_memory.text.terms import fold, stem
from work_memory.times import to_timestamp

_ID = re.compile(r"\[?[0-9a-f]{6,8}(?:-[0-9a-f-]*)?\]?", re.IGNORECASE)
MAX_CONFLICTS = 200
_ON_TOPIC = 0.45
_SEARCHED = 500
_COMMITS_BLAMED, _SESSIONS_SHOWN = 3, 2


@dataclass(slots=True)
class Explanation:
    """All that is known about one item."""

    located: Located
    evidence: list[Json]
    """As `Item.evidence`, with the `text` of each event that is still stored."""
    successor: Item | None
    predecessors: list[Item]
    trust: float

    @property
    def item(self) -> Item:
        return self.located.item

    def to_json(self) -> Json:
        item = self.item
        reasons = {"rationale": item.rationale or None, "alternatives": item.listed("alternatives")}
        line = {
            "successor": self.successor and self.successor.to_json(),
            "supersedes": [each.id for each in self.predecessors],
        }
        trust = {
            "source": item.event.source,
            "trust": round(self.trust, 3),
            "injectable": not item.barred,
            "barred": item.barred,
        }
        changes = {"changes": [each.to_json() for each in item.changes]}
        return self.located.to_json() | reasons | {"evidence": self.evidence} | line | trust | changes


@dataclass(slots=True)
class About:
    entity: str
    knowledge: list[Item]
    conversations: list[Event]

    def to_json(self) -> Json:
        found = {"knowledge": [each.to_json() for each in self.knowledge]}
        return {"entity": self.entity} | found | {"conversations": [cited(each) for each in self.conversations]}


@dataclass(slots=True)
class Review:
    held: list[Item]
    """From outside files."""
    proposals: list[Item]
    """Each has a `proposal` by an agent."""
    conflicts: list[tuple[Item, Item]]
    """The latest `MAX_CONFLICTS`, each with the newer item first."""
    replacements: dict[str, Item]
    """By the id of an item in `proposals`, the item that is proposed in its place."""

    def to_json(self) -> Json:
        pairs = [{"newer": newer.to_json(), "older": older.to_json()} for newer, older in self.conflicts]
        return {name: [each.to_json() for each in getattr(self, name)] for name in ("held", "proposals")} | {
            "conflicts": pairs
        }


@dataclass(frozen=True, slots=True)
class RejectedRule:
    text: str
    event: Event
    """The prompt that said it."""
    timestamp: str
    """When it was rejected."""

    def to_json(self) -> Json:
        return cited(self.event) | {"text": self.text, "rejected_at": self.timestamp}


def explanation(scope: Scope, item: Item) -> Explanation:
    evidence = []
    commits = [each for each in item.evidence if each["type"] == "commit"][:_COMMITS_BLAMED]
    for each in item.evidence:
        event = scope.snapshot.event(each["ref"]) if each["type"] not in ("commit", "file") else None
        if event and event.knowledge and scope.snapshot.number_of(event.event_id) in scope.withheld:
            event = None
        is_own = event and scope.snapshot.projects.of(event.place) is scope.snapshot.projects.of(item.event.place)
        if event and "span" in each:
            event = replace(event, text=event.text[slice(*each["span"])])
        evidence.append(each | cited(event) if event and is_own else each)
        if each in commits:
            evidence[-1] = each | _behind(scope, item, each)
    successor = next(iter(scope.with_ids([item.successor or ""])), None)
    return Explanation(locate(scope, item), evidence, successor, _predecessors(scope, [item]), item.trust(scope.as_of))


def _behind(scope: Scope, item: Item, evidence: Json) -> Json:
    """For a commit, the `sessions` that wrote it."""
    from work_memory.knowledge.code.blame import blamer_of

    blamer = blamer_of(scope, item.event)
    sessions = blamer.sessions_behind(evidence["ref"], _SESSIONS_SHOWN) if blamer else []
    return {"sessions": [each.to_json(240) for each in sessions]} if sessions else {}


def is_id(reference: str) -> bool:
    return bool(_ID.fullmatch(reference.strip())) and not reference.isalpha()


def why(scope: Scope, reference: str) -> Explanation:
    """The item with that id or, failing that, the decision that fits the words best. A current one wins a tie."""
    try:
        return explanation(scope, scope.find(reference))
    except NotFoundError:
        if is_id(reference):
            raise
    found = _on_topic(scope, reference, scope.knowledge)
    if not found:
        raise NotFoundError(f"nothing recorded answers {reference!r}; a search also finds partial matches")
    best = max(found, key=lambda pair: (round(pair[1], 1), pair[0].kind == "decision", not pair[0].ending))
    return explanation(scope, best[0])


def timeline(scope: Scope, topic: str, wanted: Mask, limit: int, *, outdated: bool) -> list[Item]:
    """The items on a topic with those that they replaced or were replaced by, oldest first."""
    if not topic.strip():
        found = {item.id: item for item in scope.newest(wanted, limit=limit, outdated=outdated)}
    elif _ID.fullmatch(topic.strip()) and scope.snapshot.numbers_starting(topic.strip(), 1):
        found = {item.id: item for item in [scope.find(topic)]}
    else:
        found = {item.id: item for item, _ in _on_topic(scope, topic, scope.knowledge & wanted)[:limit]}
    fresh = list(found.values())
    while fresh:
        near = scope.with_ids(filter(None, (each.successor for each in fresh))) + _predecessors(scope, fresh)
        fresh = [item for item in near if item.id not in found and scope.sees(item)]
        found |= {item.id: item for item in fresh}
    return sorted((item for item in found.values() if outdated or not item.ending), key=lambda item: item.order)


def about(scope: Scope, entity: str, limit: int) -> About:
    """`AuthService`, `auth_service` and `auth service` are one entity, as are a technology's usual names."""
    from work_memory.capture.labels.vocabulary import ALIASES

    snapshot, postings = scope.snapshot, scope.snapshot.postings
    wanted = _bare(ALIASES.get(entity.strip().lower(), entity))
    if not wanted:
        raise InputError("give the name of an entity")
    names = {wanted, _bare(entity), *(_bare(alias) for alias, name in ALIASES.items() if _bare(name) == wanted)}
    labelled = [term for term in postings.starting_with("entity:") if _bare(term.removeprefix("entity:")) in names]
    naming = Mask.with_terms(snapshot, *labelled, *map(stem, names))
    if len(parts := re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", entity)) > 1:
        spelled_out = search(scope.selection(scope.own | scope.knowledge), f'"{" ".join(parts)}"', limit=_SEARCHED)
        naming |= Mask.of(snapshot, (hit.number for hit in spelled_out.hits))
    events = snapshot.events(islice(scope.selection(scope.own, naming - scope.every_item).newest_first(), _SEARCHED))
    latest = {event.session_id: event for event in reversed(events.values()) if not scope.retraction(event)}
    return About(
        entity,
        scope.newest(naming, limit=limit),
        sorted(latest.values(), key=lambda each: each.timestamp)[::-1][:limit],
    )


def review(scope: Scope) -> Review:
    return review_of(scope, scope.newest(outdated=True))


def review_of(scope: Scope, items: list[Item]) -> Review:
    """`items` are all of the scope's, newest first."""
    held = [item for item in items if item.is_held and not item.ending]
    pairs = conflicts([item for item in items if not item.barred])
    asked = {item.id: item.proposal for item in items if item.proposal}
    proposed = {item_id: each.data.get("by", "") for item_id, each in asked.items() if each.action == "supersede"}
    offered = {item.id: item for item in scope.with_ids(proposed.values())}
    replacements = {item_id: offered[by] for item_id, by in proposed.items() if by in offered}
    return Review(held, [item for item in items if item.proposal], list(islice(pairs, MAX_CONFLICTS)), replacements)


def retired(scope: Scope, wanted: Mask, limit: int, offset: int) -> list[Item]:
    """Only one page of them is read, since the changes alone give their order."""
    snapshot, statuses = scope.snapshot, scope.snapshot.statuses()
    here = scope.project.key if scope.project else ""
    endings = {each: ending for each in statuses.overrides if (ending := snapshot.overrides(each).get(here))}
    endings |= statuses.endings
    numbers = snapshot.numbers_of(endings)
    latest = sorted(numbers, key=lambda each: (endings[each]["clock"], each), reverse=True)
    selected = scope.selection(scope.knowledge, wanted, outdated=True)
    return scope.items([numbers[each] for each in latest if numbers[each] in selected][offset : offset + limit])


def rejected_rules(scope: Scope) -> list[RejectedRule]:
    """Each in the words that were suggested, the latest first."""
    from work_memory.knowledge.rules.mentions import SETTLE

    found = []
    for change in reversed(scope.snapshot.records(SETTLE)):
        match change["data"]:
            case {"verdict": "reject", "wording": True, "span": [int(start), int(end)]}:
                prompts = scope.snapshot.events(scope.snapshot.listed_numbers([change["target"]]))
                name_projects(scope.snapshot, prompts.values())
                own = (event for number, event in prompts.items() if number in scope.own)
                found += [RejectedRule(each.text[start:end], each, to_timestamp(time_of(change))) for each in own]
    return found


def _on_topic(scope: Scope, topic: str, mask: Mask) -> list[tuple[Item, float]]:
    found = covering(rank(scope.selection(mask, outdated=True), topic), telling_words(topic), _ON_TOPIC, _SEARCHED)
    shares = {hit.number: share for hit, share in found}
    items = items_of(scope.snapshot, {hit.number: hit.event for hit, _ in found}, scope.as_of, scope.project)
    return [(item, shares[item.number]) for item in items]


def _predecessors(scope: Scope, items: list[Item]) -> list[Item]:
    ids = {item.id for item in items}
    changes = scope.snapshot.records("supersede", "override")
    targets = {change["target"] for change in changes if change["data"].get("by") in ids}
    return [each for each in scope.with_ids(targets) if each.successor in ids]


def _bare(name: str) -> str:
    return re.sub(r"[\s_.-]+", "", fold(name.encode(errors="replace").decode()).casefold())
