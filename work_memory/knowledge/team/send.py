"""Writing items into the checkout's shared folder. Committing and pushing them is left to the user."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from work_memory.errors import InputError
from work_memory.git.run import run_git
from work_memory.knowledge.changes import Editor
from work_memory.knowledge.item import Item, find_item
from work_memory.knowledge.team import file_format
from work_memory.knowledge.team.file_format import MAX_FILES, SharedFile, name_hash
from work_memory.knowledge.team.items import SharedItems, file_of, statement_of
from work_memory.knowledge.team.trunk import FOLDER
from work_memory.model import Json, derive_id
from work_memory.util.files import write_atomically


class Sender:
    """Plans every file first, so that one item which cannot be shared leaves the checkout as it was."""

    def __init__(self, editor: Editor, top: Path) -> None:
        self._editor, self._top, self._folder = editor, top, top / FOLDER
        self._names = {name_hash(path.name): path.name for path in item_files(top)}
        self._items = SharedItems(editor.scope)
        self._planned: dict[str, tuple[Item, str | None]] = {}
        """By the name of each file, its item and its new content. None removes it."""

    def plan(self, ids: Sequence[str]) -> None:
        for item in map(self._find, ids):
            name = self._name_of(item)
            if not item.ending:
                name = name or file_format.name_for(item.event.text, item.id)
                self._planned[name] = item, self._content(item, name)
            elif name and not item.successor:
                self._planned[name] = item, None
            else:
                advice = f"share {item.successor[:8]} instead" if item.successor else "it has no file here to remove"
                raise InputError(f"{item.id[:8]} is {item.status}; {advice}")
        for name, (item, content) in self._planned.items():
            self._refuse_to_lose_changes(name, item, content)
        removed = {name for name, (_, content) in self._planned.items() if content is None}
        if len({*self._names.values(), *self._planned} - removed) > max(MAX_FILES, len(self._names)):
            raise InputError(f"{FOLDER} can hold {MAX_FILES:,} items; remove some first")

    def records(self) -> Iterator[Json]:
        for name, (item, content) in self._planned.items():
            if content is not None and _last_written(item) != derive_id(content):
                yield self._editor.record("share", item, file_digest=name_hash(name), digest=derive_id(content))

    def write(self) -> list[Json]:
        done = []
        for name, (item, content) in self._planned.items():
            path = self._folder / name
            if _text_of(path) == content:
                state = "unchanged"
            elif content is None:
                state = "removed"
                path.unlink()
            else:
                state = "written"
                self._folder.mkdir(exist_ok=True)
                write_atomically(path, content.encode(), 0o644)
            if content is not None or state == "removed":
                done.append({"event_id": item.id, "file": f"{FOLDER}/{name}", "state": state})
        return done

    def _find(self, item_id: str) -> Item:
        snapshot = self._editor.transaction
        item = find_item(snapshot, item_id)
        if item.ending and item.ending.data.get("shared") and item.successor:
            item = find_item(snapshot, item.successor)
        if item.is_global:
            raise InputError(
                f"{item.id[:8]} is global, so it is yours alone; remember it in this repository to share it"
            )
        if item.number not in self._editor.scope.own:
            raise InputError(f"{item.id[:8]} belongs to {item.event.repo_name}; share it from that repository")
        if item.is_held and not item.ending:
            raise InputError(f"{item.id[:8]} waits for review; `work-memory review accept {item.id[:8]}` comes first")
        return item

    def _name_of(self, item: Item) -> str:
        """That of the file which it came from or was written to, or ""."""
        name = str(item.shared.get("name", ""))
        # The name comes from a record, which must not be able to lead out of the folder.
        is_safe = file_format.is_item_name(name) and not set(name) & set("/\\:\0")
        return self._names.get(file_of(item), name if is_safe else "")

    def _content(self, item: Item, name: str) -> str:
        """The files of the items that it replaced go, and it names them."""
        replaces: list[str] = []
        with suppress(InputError, OSError):
            replaces += file_format.parse((self._folder / name).read_bytes()).replaces
        statuses = self._editor.transaction.statuses()
        for old in (*self._items.copies.values(), *self._items.originals.values()):
            old_name = self._name_of(old)
            is_replaced = old.ending and statuses.current_of(old.id) == item.id
            if is_replaced and old_name != name and name_hash(old_name) in self._names:
                self._planned.setdefault(old_name, (old, None))
                replaces.append(old_name)
        statement = statement_of(item)
        if not item.links:
            statement = replace(statement, files=[each for each in statement.files if (self._top / each).exists()])
        return file_format.render(SharedFile(statement, list(dict.fromkeys(replaces))))

    def _refuse_to_lose_changes(self, name: str, item: Item, content: str | None) -> None:
        present = _text_of(self._folder / name)
        if present is None or present == content or derive_id(present) == _last_written(item):
            return
        if run_git(self._top, "status", "--porcelain", "--ignored", "--", f":(literal){FOLDER}/{name}") != "":
            raise InputError(f"{FOLDER}/{name} has changes that are not committed; commit or discard them first")


def item_files(top: Path) -> list[Path]:
    """The shared files in the checkout. No link is followed."""
    folder = top / FOLDER
    if folder.is_symlink() or folder.is_file():
        raise InputError(f"{folder} is not a plain folder; remove it to share knowledge here")
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in paths if file_format.is_item_name(path.name) and path.is_file() and not path.is_symlink()]


def _last_written(item: Item) -> object:
    return next((each.data.get("digest") for each in reversed(item.changes) if each.action == "share"), None)


def _text_of(path: Path) -> str | None:
    """With the line ends that git may have converted turned back. None if there is no such file."""
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None
