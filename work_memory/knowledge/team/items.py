"""Which of a project's items go with which shared files."""

from work_memory.knowledge.edits import fields_of
from work_memory.knowledge.item import SHARED_SOURCE, Item
from work_memory.knowledge.scope import Scope
from work_memory.knowledge.statement import Statement
from work_memory.util.path_spelling import is_absolute


class SharedItems:
    def __init__(self, scope: Scope) -> None:
        arrived = scope.newest(scope.own, scope.having("source", SHARED_SOURCE), outdated=True)
        arrived.sort(key=lambda item: (bool(item.ending and item.ending.channel == "user"), item.id))
        self.copies = {file_of(item): item for item in arrived}
        """The items that came from the trunk, by the hash of their file's name. The name may have been redacted."""
        self.twins = [item for item in arrived if item is not self.copies[file_of(item)]]
        """Second items of one file. A machine that first met the file after a rename gave it another id."""
        written = [item for item in scope.items(scope.snapshot.changed_by("share")) if item.number in scope.own]
        self.originals = {file_of(item): item for item in written if not item.shared}
        """The items from which the user wrote a file, by the hash of its name."""


def file_of(item: Item) -> str:
    """The hash of the name of the file that the item came from or was last written to, or ""."""
    if item.shared:
        return str(item.shared.get("file_digest", ""))
    shares = [each for each in item.changes if each.action == "share" and each.channel == "user"]
    return str(shares[-1].data.get("file_digest", "")) if shares else ""


def statement_of(item: Item) -> Statement:
    """What is shared of an item. Its evidence, its history and paths outside the repository stay on this machine."""
    return Statement(
        item.event.text,
        item.kind,
        item.rationale or None,
        alternatives=item.listed("alternatives"),
        constraints=item.listed("constraints"),
        files=[each for each in fields_of(item)["files"] if not is_absolute(each) and not each.startswith(("..", "~"))],
        symbols=item.listed("symbols"),
        priority=None if item.priority == 1 else item.priority,
    )
