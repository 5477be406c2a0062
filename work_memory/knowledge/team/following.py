"""What a store knows of a project's shared knowledge: whether the user trusts it, and how far it has been read."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from work_memory.knowledge.scope import Scope
from work_memory.model import Json, derive_id
from work_memory.projects import Project
from work_memory.store.index.snapshot import Snapshot

READ_UP_TO = "shared knowledge"
"""The local area that holds, for each checkout, the `Following.stamp` with which its trunk was last read."""
APPLIED = "shared knowledge applied"
"""The local area that holds, for each checkout, the commit that it last applied, and the newest time known then."""


@dataclass(frozen=True, slots=True)
class Following:
    changes: list[Json]
    """The project's `follow`, `trust` and `distrust` changes, oldest first. They name places, as forks share keys."""

    @classmethod
    def of(cls, snapshot: Snapshot, project: Project | None) -> Self:
        return cls(snapshot.records("follow", "trust", "distrust", targets=project.places) if project else [])

    def trusts(self, remote: str) -> bool:
        """Trust is in the remote that it was given for, since a checkout can be pointed at a stranger's fork."""
        rulings = [each for each in self.changes if each["action"] != "follow" and each.get("channel") == "user"]
        standing = takewhile(lambda each: each["action"] == "trust", reversed(rulings))
        return any(each["data"].get("digest") in (None, derive_id(remote)) for each in standing)

    @property
    def newest(self) -> tuple[int, str]:
        """The time and the hash of the newest commit that any of the user's checkouts has been read at."""
        read = (each["data"] for each in self.changes if each["action"] == "follow")
        return max(((int(each.get("committed", 0)), str(each.get("digest", ""))) for each in read), default=(0, ""))

    def stamp(self, snapshot: Snapshot, commit: str) -> str:
        """Forgetting counts, because an item that lost some words has to be accepted in its new form."""
        return derive_id(commit, len(self.changes), snapshot.totals.get("tombstones", 0))


def moved_trunk(scope: Scope) -> str:
    """The top of the caller's checkout if the project is followed and there may be news, else "".

    Every hook asks this. It costs one query in a project that shares nothing, and a few small files in one that does.
    """
    following = Following.of(scope.snapshot, scope.project)
    if not following.changes:
        return ""
    from work_memory.knowledge.team.trunk import Trunk

    trunk = Trunk.of(scope.tree().top)
    snapshot = scope.snapshot
    is_read = not trunk or snapshot.local(READ_UP_TO, derive_id(trunk.top)) == following.stamp(snapshot, trunk.commit)
    return "" if is_read else scope.tree().top
