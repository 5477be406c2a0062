"""Changing items. Who asks decides what is recorded: an agent's change to what the user stands behind is a proposal."""

from dataclasses import dataclass

from work_memory.capture.writer import Writer
from work_memory.errors import InputError
from work_memory.knowledge.item import Item
from work_memory.knowledge.scope import Scope
from work_memory.model import Json
from work_memory.store.records import entry_of
from work_memory.store.store import Store
from work_memory.store.transaction import Transaction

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
        """`other` is the successor for `supersede`, and the item that also holds for `keep`."""
        if action not in ACTIONS:
            raise InputError(f"the action must be one of {', '.join(ACTIONS)}, not {action!r}")
        if action in _USER_ONLY and self.channel != "user":
            raise InputError(f"only the user can {action} an item, with `work-memory review`")
        if len(reason) > MAX_REASON:
            raise InputError(f"the reason has {len(reason):,} characters; the limit is {MAX_REASON:,}")
        if action in ("supersede", "keep") and (other is None or other.id == item.id):
            raise InputError(f"to {action} an item takes the id of another one")
        if action == "confirm":
            return [self.confirmation(item, reason=reason)]
        if action == "keep" and other:
            return self.both_ways("keep", item, other)
        if action in ("accept", "reject"):
            return self._verdict(item, action == "accept", reason)
        return self._new_status(action, item, other if action == "supersede" else None, reason)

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

    def both_ways(self, action: str, one: Item, other: Item) -> list[Json]:
        return [self.record(action, one, by=other.id), self.record(action, other, by=one.id)]

    def record(self, action: str, item: Item, **data: object) -> Json:
        given = {name: value for name, value in data.items() if value or name == "links"}
        return self.writer.change(self.transaction, action, item.id, self.channel, **given)

    def commit(self, store: Store, made: list[Json]) -> None:
        store.append(self.transaction, [entry_of(each) for each in made])

    def must_propose(self, item: Item) -> bool:
        return self.channel != "user" and item.is_protected

    def _new_status(self, action: str, item: Item, successor: Item | None, reason: str) -> list[Json]:
        if action == "close" and item.kind != "goal":
            raise InputError(f"only a goal can be closed, and {item.id[:8]} is a {item.kind}; refute or supersede it")
        if successor:
            self._check_succession(item, successor)
        by = successor and successor.id
        done = item.ending.action if item.ending else "reinstate"
        if (done, item.successor) == (action, by) and not (item.proposal and self.channel == "user"):
            return []
        if not self.must_propose(item):
            return [self.record(action, item, by=by, reason=reason)]
        if (pending := item.proposal) and (pending.action, pending.data.get("by")) == (action, by):
            return []
        return [self.record("propose", item, proposed=action, by=by, reason=reason)]

    def _check_succession(self, item: Item, successor: Item) -> None:
        if successor.ending:
            raise InputError(f"{successor.id[:8]} is itself {successor.status}, so it cannot replace another item")
        project_of = self.transaction.projects.of
        is_same = item.event.repo_key == successor.event.repo_key
        is_same = is_same or project_of(item.event.repo_key) is project_of(successor.event.repo_key)
        if not (is_same or item.is_global or successor.is_global):
            raise InputError(f"{item.id[:8]} belongs to {item.event.repo_name}; supersede it from that repository")

    def _verdict(self, item: Item, is_accepted: bool, reason: str) -> list[Json]:
        if proposal := item.proposal:
            if is_accepted:
                return [self.record(proposal.action, item, by=proposal.data.get("by"), reason=reason)]
            was_done = item.ending and item.ending.channel == "agent"
            verdicts = [self.record("reinstate" if was_done else "dismiss", item, reason=reason)]
            # The replacement that the agent wrote goes with its proposal, or the two would stay in conflict.
            offered = self.scope.items(self.scope.numbers([proposal.data.get("by", "")]))
            unwanted = [each for each in offered if each.event.channel == "agent" and not each.is_protected]
            return verdicts + [self.record("refute", each, reason=reason) for each in unwanted if not each.ending]
        if not item.is_held or item.ending:
            raise InputError(f"nothing about {item.id[:8]} waits for review; `work-memory review` lists what does")
        return [
            self.record("accept", item, digest=item.digest)
            if is_accepted
            else self.record("refute", item, reason=reason)
        ]
