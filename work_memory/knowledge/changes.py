"""Changing items. Who asks decides what is recorded: an agent's change to what the user stands behind is a proposal."""

from dataclasses import dataclass, replace

from work_memory.capture.writer import Writer
from work_memory.errors import InputError
from work_memory.knowledge import edits
from work_memory.knowledge.item import Change, Item, items_of
from work_memory.knowledge.scope import Scope
from work_memory.model import Json
from work_memory.store.index.transaction import Transaction
from work_memory.store.records import entry_of
from work_memory.store.store import Store

ACTIONS = ("confirm", "refute", "supersede", "close", "reinstate", "accept", "reject", "keep")
MAX_REASON = 2_000
_USER_ONLY = ("accept", "reject", "keep")


@dataclass(slots=True)
class Editor:
    """Makes the records of changes for one channel, inside one transaction."""

    writer: Writer
    transaction: Transaction
    scope: Scope
    channel: str

    def change(self, action: str, item: Item, other: Item | None = None, reason: str = "") -> list[Json]:
        """`other` is the successor for `supersede`, and the item that also holds for `keep`.

        For `reinstate` it may name the rule that replaced a global item in one project. What is already so gives no
        records, so doing something twice does it once.
        """
        if action not in ACTIONS:
            raise InputError(f"the action must be one of {', '.join(ACTIONS)}, not {action!r}")
        if action in _USER_ONLY and self.channel != "user":
            raise InputError(f"only the user can {action} an item, with `work-memory review`")
        _check_reason(reason)
        if action in ("supersede", "keep") and (other is None or other.id == item.id):
            raise InputError(f"to {action} an item takes the id of another one")
        if action == "confirm":
            return [self.confirmation(item, reason=reason)]
        if action == "keep" and other:
            is_kept = other.id in item.others("keep") and other.id not in item.rivals
            return [] if is_kept else self.both_ways("keep", item, other)
        if action in ("accept", "reject"):
            return self._verdict(item, action, reason)
        if action == "reinstate" and item.overrides and not (item.ending and self.must_propose(item)):
            revival = self._new_status(action, item, None, reason) if item.ending else []
            return revival + self._lift(item, other.id if other else None, reason)
        return self._new_status(action, item, other if action == "supersede" else None, reason)

    def edit(self, item: Item, correction: edits.Correction, reason: str = "") -> list[Json]:
        """An agent edits only what an agent wrote, since its words would else have the trust of another channel."""
        _check_reason(reason)
        if item.ending:
            advice = f"edit {item.successor[:8]} instead" if item.successor else "reinstate it first"
            raise InputError(f"{item.id[:8]} is {item.status}; {advice}")
        fields = edits.changed_fields(self.writer.preparer, self.scope, item, correction)
        if not fields:
            return []
        if self.channel == "user" or (item.event.channel == self.channel and not item.is_protected):
            return self._edited(item, fields, reason)
        is_pending = item.proposal and item.proposal.data.get("to") == fields
        return [] if is_pending else [self.record("propose", item, proposed="edit", to=fields, reason=reason)]

    def _edited(self, item: Item, fields: Json, reason: str) -> list[Json]:
        now = edits.fields_of(item)
        data: Json = {"was": {name: now[name] for name in fields}, "to": fields, "reason": reason}
        if "files" in fields:
            data["links"] = [link.to_json() for link in edits.links_to(self.scope, item, fields["files"])]
        change = self.record("edit", item, **data)
        # The item's own event has its project's present name, which is not what was stored.
        stored = self.transaction.events([item.number])[item.number]
        history = [*self.transaction.records("edit", targets=[item.id]), change]
        event = edits.revised(self.writer.preparer, stored, history)
        if item.event.channel == "import" and not item.is_held:
            change["data"]["digest"] = replace(item, event=event).digest
        return [change, edits.revision_record(self.transaction, event, change["clock"])]

    def confirmation(self, item: Item, **data: object) -> Json:
        """It also takes the code as it is now, so the item is no longer stale, unless an agent confirms the user's."""
        if item.ending:
            raise InputError(f"{item.id} was {item.status}; `work-memory reinstate {item.id[:8]}` brings it back")
        if self.channel == "user" and item.event.channel == "import":
            data["digest"] = item.digest
        if item.links and "links" not in data and not self.must_propose(item):
            tree = self.scope.tree(item.event)
            places = [tree.follow(link) for link in item.links]
            data["links"] = [place.link.to_json() for place in places if place.state != "missing"]
        return self.record("confirm", item, **data)

    def both_ways(self, action: str, one: Item, other: Item, **data: object) -> list[Json]:
        return [self.record(action, one, by=other.id, **data), self.record(action, other, by=one.id, **data)]

    def record(self, action: str, item: Item, **data: object) -> Json:
        given = {name: value for name, value in data.items() if value or name == "links"}
        return self.writer.change(self.transaction, action, item.id, self.channel, **given)

    def commit(self, store: Store, made: list[Json]) -> None:
        store.append(self.transaction, [entry_of(each) for each in made])

    def must_propose(self, item: Item) -> bool:
        return self.channel != "user" and item.is_protected

    def _new_status(self, action: str, item: Item, successor: Item | None, reason: str, **data: object) -> list[Json]:
        if action == "close" and item.kind != "goal":
            raise InputError(f"only a goal can be closed, and {item.id[:8]} is a {item.kind}; refute or supersede it")
        by = successor.id if successor else None
        # The global item stays current, because it still holds in every other project.
        is_override = bool(successor and item.is_global and not successor.is_global)
        is_answer = self.channel == "user" and item.proposal and (not is_override or item.proposal.data.get("by") == by)
        if is_done(action, item, by) and not is_answer:
            return []
        if successor:
            self._check_succession(item, successor)
        if successor and item.ending and (is_override or self.must_propose(item)):
            advice = f"supersede {item.successor[:8]} instead" if item.successor else "nothing needs to replace it"
            raise InputError(f"{item.id[:8]} is already {item.status}; {advice}")
        if self.must_propose(item):
            return self._propose(action, item, by, reason)
        made = [self.record("override" if is_override else action, item, by=by, reason=reason, **data)]
        if self.channel == "user" and successor and successor.proposal and successor.proposal.data.get("by") == item.id:
            made.append(self.record("dismiss", successor, reason=reason))
        return made

    def _propose(self, action: str, item: Item, by: str | None, reason: str) -> list[Json]:
        if item.ending and action != "reinstate":
            return []
        if (pending := item.proposal) and (pending.action, pending.data.get("by")) == (action, by):
            return []
        return [self.record("propose", item, proposed=action, by=by, reason=reason)]

    def _lift(self, item: Item, rule: str | None, reason: str, **data: object) -> list[Json]:
        """Bring a global item back: where this rule replaced it, else in the caller's project, else everywhere."""
        here = self.scope.project
        rules = [
            override.data["by"]
            for project, override in item.overrides.items()
            if (override.data["by"] == rule if rule else here is None or here.key == project)
        ]
        if rules and self.must_propose(item):
            return self._propose("reinstate", item, rules[0], reason)
        statuses = self.transaction.statuses()
        projects = {each.project for each in self.scope.with_ids(rules)}
        return [
            self.record("override", item, by=first, lifted=True, reason=reason, **data)
            for first in statuses.overrides[item.id]
            if (current := self._item(statuses.current_of(first))) and current.project in projects
        ]

    def _check_succession(self, item: Item, successor: Item) -> None:
        if successor.ending:
            raise InputError(f"{successor.id[:8]} is itself {successor.status}, so it cannot replace another item")
        override = None if item.is_global else successor.overrides.get(item.project)
        if override and override.data["by"] != item.id:
            raise InputError(f"{successor.id[:8]} is itself superseded in {item.event.repo_name}; reinstate it first")
        if successor.is_held:
            raise InputError(f"{successor.id[:8]} waits for review, so it cannot replace another item yet")
        if not item.shares_project(successor):
            raise InputError(f"{item.id[:8]} belongs to {item.event.repo_name}; supersede it from that repository")

    def _verdict(self, item: Item, verdict: str, reason: str) -> list[Json]:
        if item.proposal:
            answer = self._accept if verdict == "accept" else self._reject
            return answer(item, item.proposal, reason)
        if item.is_held and not item.ending:
            if verdict == "accept":
                return [self.record("accept", item, digest=item.digest, verdict=verdict)]
            return [self.record("refute", item, reason=reason, verdict=verdict)]
        if item.changes and item.changes[-1].data.get("verdict") == verdict:
            return []
        if item.last_request():
            raise InputError(f"the proposal about {item.id[:8]} has lapsed: it or its replacement has changed since")
        raise InputError(f"nothing about {item.id[:8]} waits for review; `work-memory review` lists what does")

    def _accept(self, item: Item, proposal: Change, reason: str) -> list[Json]:
        by = proposal.data.get("by")
        if proposal.action == "edit":
            fields = edits.valid_fields(proposal.data.get("to"))
            edited = self._edited(item, fields, reason or proposal.data.get("reason", ""))
            return [*edited, self.record("dismiss", item, verdict="accept")]
        if proposal.action == "reinstate" and not item.ending:
            lifted = self._lift(item, by, reason, verdict="accept")
            return lifted or [self.record("dismiss", item, reason=reason, verdict="accept")]
        successor = self._item(by) if proposal.action == "supersede" else None
        return self._new_status(proposal.action, item, successor, reason, verdict="accept")

    def _reject(self, item: Item, proposal: Change, reason: str) -> list[Json]:
        was_done = proposal == item.ending
        made = [self.record("reinstate" if was_done else "dismiss", item, reason=reason, verdict="reject")]
        # The replacement that the agent wrote goes with its proposal, or the two would stay in conflict.
        offered = self._item(proposal.data.get("by")) if proposal.action == "supersede" else None
        if offered and offered.event.channel == "agent" and not (offered.is_protected or offered.ending):
            made.append(self.record("refute", offered, kept=item.id, reason=reason))
        return made

    def _item(self, item_id: str | None) -> Item | None:
        """As every project sees it, if it is stored."""
        return next(
            iter(items_of(self.transaction, self.transaction.events(self.transaction.listed_numbers([item_id or ""])))),
            None,
        )


def _check_reason(reason: str) -> None:
    if len(reason) > MAX_REASON:
        raise InputError(f"the reason has {len(reason):,} characters; the limit is {MAX_REASON:,}")


def is_done(action: str, item: Item, by: str | None) -> bool:
    """Whether the item already has the status that the action gives."""
    if action == "supersede" and any(each.data["by"] == by for each in item.overrides.values()):
        return True
    return (item.ending.action if item.ending else "reinstate", item.successor) == (action, by)
