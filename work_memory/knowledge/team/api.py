"""`MemoryService.team`: sharing items through the repository, and trusting what others have shared."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from work_memory.capture.origin import absolute
from work_memory.capture.writer import Writer
from work_memory.errors import ExcludedError, InputError
from work_memory.git.identity import checkout_around
from work_memory.git.run import run_git
from work_memory.knowledge.catch_up import caught_up
from work_memory.knowledge.changes import Editor
from work_memory.knowledge.scope import scope_of
from work_memory.knowledge.team.instruction_file import InstructionFile
from work_memory.knowledge.team.receive import Receiver
from work_memory.knowledge.team.reviewed import ReviewedFiles
from work_memory.knowledge.team.send import Sender
from work_memory.knowledge.team.trunk import FOLDER, Trunk
from work_memory.model import Json, Origin
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.store import Store
from work_memory.util.path_spelling import working_folder


@retried_after_repair
class Team:
    """`origin` says which repository is meant. Only the user may share or trust."""

    def __init__(self, store: Store, writer: Callable[[], Writer]) -> None:
        self._store = store
        self._writer = writer

    def share(self, ids: Sequence[str], to: str | None = None, origin: Origin = Origin()) -> Json:
        """Write each item's file into the checkout, or remove that of a refuted or closed item.

        `to` names an instruction file, whose marked section is then written from the reviewed shared files.
        """
        _require_user(origin)
        top, writer = self._top(origin), self._writer()
        if not (top and checkout_around(top)):
            raise InputError("knowledge is shared through git, and this is not a git checkout; run it in one")
        section = to and InstructionFile(Path(top), Path(absolute(to, origin.folder or working_folder())))
        with self._store.writing() as transaction:
            editor = Editor(writer, transaction, scope_of(transaction, origin), origin.channel)
            sender = Sender(editor, Path(top))
            sender.plan(ids)
            files = sender.write()
            editor.commit(self._store, list(sender.records()))
        if files and run_git(top, "check-ignore", "-q", "--", files[0]["file"]) is not None:
            self._store.tell(f"git ignores {FOLDER}, so the team will not get it. Take it out of .gitignore.")
        if not section:
            return {"files": files}
        with self._store.reading() as snapshot:
            reviewed = ReviewedFiles(scope_of(snapshot, origin), Path(top))
        return {"files": files, "section": section.update(writer.preparer, reviewed)}

    def receive(self, origin: Origin = Origin()) -> list[str]:
        """Read the trunk's shared files, and from now on whenever it moves. Returns what could not be read."""
        with suppress(ExcludedError):
            try:
                if receiver := self._receiver(origin):
                    receiver.run()
                    return receiver.problems
            except InputError as error:
                return [f"The shared knowledge was not read: {error}."]
        return []

    def trust(self, origin: Origin = Origin()) -> bool:
        """Accept what the trunk shares, now and as it changes. A trunk that shares nothing is not trusted."""
        _require_user(origin)
        with suppress(InputError, ExcludedError):
            if (receiver := self._receiver(origin)) and receiver.has_files:
                receiver.rule("trust")
                receiver.run()
                return True
        return False

    def distrust(self, origin: Origin = Origin()) -> None:
        """What has been accepted stays. New and changed files wait for review again."""
        _require_user(origin)
        if not (receiver := self._receiver(origin)):
            raise InputError("this is not a git checkout with a trunk, so there is nothing to distrust")
        receiver.rule("distrust")

    def _receiver(self, origin: Origin) -> Receiver | None:
        trunk = Trunk.of(self._top(origin))
        return Receiver(self._store, self._writer(), trunk) if trunk else None

    def _top(self, origin: Origin) -> str:
        with caught_up(self._store, self._writer, origin, None) as scope:
            # A name that no project has must not stand for the checkout that the caller happens to be in.
            return "" if origin.repo_name and not (origin.repo_path or scope.project) else scope.tree().top


def _require_user(origin: Origin) -> None:
    if origin.channel != "user":
        raise InputError("only the user can share knowledge or trust a repository's")
