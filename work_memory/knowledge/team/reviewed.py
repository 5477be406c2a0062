"""Which of the checkout's shared files the user stands behind. A checkout can hold anybody's branch."""

from pathlib import Path

from work_memory.knowledge.scope import Scope
from work_memory.knowledge.team.file_format import name_hash
from work_memory.knowledge.team.items import SharedItems
from work_memory.knowledge.team.trunk import Trunk
from work_memory.model import derive_id


class ReviewedFiles:
    """Those that `share` wrote here, and those that are as the user accepted them from the trunk."""

    def __init__(self, scope: Scope, top: Path) -> None:
        items = SharedItems(scope)
        self._digests = {
            (change.data.get("file_digest"), change.data.get("digest"))
            for item in (*items.originals.values(), *items.copies.values())
            for change in item.changes
            if change.action == "share" and change.channel == "user" and not item.barred
        }
        if trunk := Trunk.of(str(top)):
            accepted = {key: item.shared.get("digest") for key, item in items.copies.items() if not item.barred}
            blobs = {name: blob for name, blob in trunk.blobs().items() if accepted.get(name_hash(name)) == blob.hash}
            self._digests.update(map(_digests, blobs, trunk.contents(list(blobs.values()))))

    def has(self, name: str, content: bytes) -> bool:
        return _digests(name, content) in self._digests


def _digests(name: str, content: bytes) -> tuple[str, str]:
    """Git may have converted the line ends."""
    return name_hash(name), derive_id(content.decode(errors="replace").replace("\r\n", "\n"))
