"""The items from outside files that the user has not accepted. An agent is shown none of them."""

from dataclasses import replace

from work_memory.errors import InputError
from work_memory.knowledge.item import items_of
from work_memory.model import Event
from work_memory.recall.mask import Mask
from work_memory.recall.search import Hit
from work_memory.recall.selection import Selection
from work_memory.recall.sessions import Surroundings
from work_memory.store.index.snapshot import Snapshot


def held_numbers(snapshot: Snapshot) -> frozenset[int]:
    """Rejected ones are among them. The answer is kept until the store changes, as it takes reading every item."""
    state = snapshot.size, snapshot.totals
    kept: tuple[object, frozenset[int]] | None = snapshot.cache.get("held")
    if kept is None or kept[0] != state:
        # An outside file can claim any source, so only the channel tells.
        events = snapshot.events(Mask.having(snapshot, "scope", "project", "global").numbers())
        outside = {number: event for number, event in events.items() if event.channel == "import"}
        held = frozenset(item.number for item in items_of(snapshot, outside) if item.is_held)
        kept = snapshot.cache["held"] = state, held
    return kept[1]


def mark_held(snapshot: Snapshot, hits: list[Hit]) -> None:
    held = {item.id for item in items_of(snapshot, {hit.number: hit.event for hit in hits}) if item.is_held}
    for hit in hits:
        hit.is_held = hit.event.event_id in held


def without(selection: Selection, numbers: frozenset[int]) -> Selection:
    snapshot = selection.snapshot
    return selection.narrowed(Mask.everything(snapshot) - Mask.of(snapshot, numbers)) if numbers else selection


def surroundings_without_held(snapshot: Snapshot, found: Surroundings) -> Surroundings:
    def is_held(event: Event) -> bool:
        return bool(event.knowledge) and snapshot.number_of(event.event_id) in held_numbers(snapshot)

    if is_held(found.event):
        raise refusal(found.event)
    before, after = ([each for each in side if not is_held(each)] for side in (found.before, found.after))
    return replace(found, before=before, after=after)


def refusal(event: Event) -> InputError:
    return InputError(f"{event.event_id[:8]} is from an outside file, and the user has not accepted it in review")
