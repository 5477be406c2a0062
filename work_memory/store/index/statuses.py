"""Which items are outdated, worked out from their changes.

Two machines can make changes that contradict each other. Every store replays them in the same order and by the same
rules, so all agree once they have the same records.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import permutations

from work_memory.model import Json

OUTDATING = ("supersede", "refute", "close")
"""Changes that take an event out of default recall, until a later `reinstate`."""
ACTIONS = (*OUTDATING, "reinstate", "override", "propose", "dismiss", "keep")
_MAX_RIVALS = 20


def time_of(change: Json) -> int:
    """When a change was made. Older records have only `clock`, which another machine's clock may have raised."""
    time = change.get("time")
    return time if isinstance(time, int) else int(change["clock"])


class Statuses:
    """`changes` have the `ACTIONS`, and come in the order of their clocks."""

    def __init__(self, changes: Iterable[Json]) -> None:
        self.endings: dict[str, Json] = {}
        """The change that made each outdated item so."""
        self.overrides: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        """For a global item, the changes that replaced it in one repository, by the id of the replacement."""
        self._offered: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._kept: dict[tuple[str, str], int] = {}
        self._proposed: dict[str, str] = {}
        self._current: dict[str, str | None] = {}
        for change in changes:
            self._apply(change)

    def current_of(self, item_id: str) -> str | None:
        """The item itself if it is current, else the current one at the end of its successors, if there is one."""
        passed = []
        while item_id in self.endings and item_id not in self._current:
            passed.append(item_id)
            ending = self.endings[item_id]
            item_id = _named(ending, "by") if ending["action"] == "supersede" else ""
        current = self._current.get(item_id, item_id or None)
        self._current |= dict.fromkeys(passed, current)  # so that a long line of successors is walked only once
        return current

    @cached_property
    def rivals(self) -> dict[str, set[str]]:
        """For a current item, the current ones that were said to replace it, or to replace the same item as it."""
        found = defaultdict(set)
        for item_id, offered in self._offered.items():
            claims = {} if item_id in self.endings else {item_id: 0}
            for other, clock in list(offered.items())[-_MAX_RIVALS:]:
                if current := self.current_of(other):
                    claims[current] = max(clock, claims.get(current, 0))
            for one, other in permutations(claims, 2):
                if self._kept.get((one, other), -1) < max(claims[one], claims[other]):
                    found[one].add(other)
        return found

    def _apply(self, change: Json) -> None:
        action, target, by = change["action"], change["target"], _named(change, "by")
        if action == "keep":
            self._kept[target, by] = self._kept[by, target] = change["clock"]
            self._offered[target].pop(by, None)
            return
        if by:
            self._offered[target][by] = change["clock"]
        if action == "propose":
            self._proposed[target] = by
        elif action == "dismiss":
            self._offered[target].pop(self._proposed.pop(target, ""), None)
        elif action == "override":
            self._override(change, self.overrides[target], by)
        elif _may_replace(change, self.endings.get(target)):
            self._set_status(change)

    def _override(self, change: Json, overrides: dict[str, Json], by: str) -> None:
        if _may_replace(change, overrides.get(by)):
            overrides.pop(by, None)  # so that the latest is always the last
            if not change["data"].get("lifted"):
                overrides[by] = change

    def _set_status(self, change: Json) -> None:
        target, winner = change["target"], _winner(change)
        if change["action"] == "reinstate":
            self.endings.pop(target, None)
            return
        if winner and target in self._line_from(winner):
            # Each item gave way to the other, which would leave neither. The later choice holds.
            if winner == target or not _may_replace(change, self.endings[winner]):
                return
            del self.endings[winner]
        self.endings[target] = change

    def _line_from(self, item_id: str) -> Iterator[str]:
        """The item, the one that it gave way to, and so on. `_set_status` never lets this become a circle."""
        while item_id:
            yield item_id
            item_id = _winner(self.endings[item_id]) if item_id in self.endings else ""


def _may_replace(change: Json, earlier: Json | None) -> bool:
    """An agent on another machine may not have known what the user ruled, and cannot overrule it."""
    return change.get("channel") == "user" or not earlier or earlier.get("channel") != "user"


def _winner(ending: Json) -> str:
    """The item that another gave way to: its successor, or the one that it was proposed to replace."""
    return _named(ending, "by") or _named(ending, "kept")


def _named(change: Json, key: str) -> str:
    item_id = change["data"].get(key)
    return item_id if isinstance(item_id, str) else ""
