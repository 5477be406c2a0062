"""The first half of an import: from history files to archive lines. It never touches the store."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from work_memory.capture.importing.cursors import Cursor
from work_memory.capture.importing.messages import VERSION_STEP, add_work, event_of, forgotten_with, is_excluded
from work_memory.capture.importing.titles import Titles
from work_memory.capture.importing.worktrees import removed_worktree
from work_memory.capture.origin import named_repo
from work_memory.capture.prepare import NO_REPO, Preparer
from work_memory.config import Config
from work_memory.errors import WorkMemoryError
from work_memory.git.identity import identify, silent_mount
from work_memory.model import Event, Json, Origin, Repo, derive_id
from work_memory.sources import SOURCES
from work_memory.sources.base import Bookmark, Chat, Item, LeftOut, Listing, Message, Problem, Source, Unknown
from work_memory.store import records
from work_memory.store.archive import CHUNK_BYTES
from work_memory.tags import retells
from work_memory.util.path_spelling import normalise

MAX_PROBLEMS = 20
"""Listed for one file. More are only counted."""
_OVERHEAD = 600  # about the bytes of a record without its text


class FileToRead(NamedTuple):
    path: str
    source: str
    cursor: Cursor
    """The file as it is now, and where to start in it."""

    @property
    def unread(self) -> int:
        return self.cursor.size - self.cursor.bookmark.offset


class ImportRequest(NamedTuple):
    jobs: list[FileToRead]
    config: Config
    labels: Origin
    """What the user said about these files, which outranks what their format implies."""


class ChatContents(NamedTuple):
    """Every message that a whole chat or a `Listing` holds."""

    chat: str
    session_id: str | None
    updated: int
    event_ids: list[str]
    is_addition: bool = False


@dataclass
class FilePart:
    """What one stretch of one file gave."""

    job: int
    lines: list[bytes] = field(default_factory=list)
    contents: list[ChatContents] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    exclusion_causes: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """By event, the files or folders for which it was left out. An earlier read may have stored it without them."""
    cursor: Cursor | None = None
    """To be saved with these lines."""
    is_last: bool = False


ImportBatch = list[FilePart]


class _Draft(NamedTuple):
    """An event that awaits extraction, with the place that is kept for its line."""

    event: Event
    text: str
    native_id: str
    revision: Json
    """The keys of its record that are not the event's. The message itself may be revised before it is encoded."""
    part: FilePart
    place: int


def batches(order: ImportRequest, *, is_bulk: bool = False) -> Generator[ImportBatch, None, None]:
    """Parts in file order, in groups of about `CHUNK_BYTES`."""
    return _batches(_Encoder(order, is_bulk), order.jobs, range(len(order.jobs)))


def batches_by_stretch(order: ImportRequest, stretches: list[range]) -> Iterator[ImportBatch]:
    """The same for some stretches of the files. An empty batch ends each."""
    encoder = _Encoder(order, False)
    for stretch in stretches:
        yield from _batches(encoder, order.jobs, stretch)
        yield []


def kept_bytes(job: FileToRead) -> int:
    """About how many bytes of records the file will give. It spares the time that redaction needs to start."""
    chats = (item for item in _read(SOURCES[job.source], job) if isinstance(item, Chat))
    return sum(_OVERHEAD + len(each.command or "") + len(each.text) for chat in chats for each in chat.messages)


def _batches(encoder: "_Encoder", jobs: list[FileToRead], numbers: range) -> Generator[ImportBatch, None, None]:
    batch: ImportBatch = []
    for number in numbers:
        for part in encoder.parts(number, jobs[number]):
            batch.append(part)
            if encoder.size + _OVERHEAD * len(batch) >= CHUNK_BYTES:
                yield encoder.finish(batch)
                batch = []
    if batch:
        yield encoder.finish(batch)


class _Encoder:
    def __init__(self, order: ImportRequest, is_bulk: bool) -> None:
        self._labels = order.labels
        self._preparer = Preparer(order.config)
        self._repo_at = lru_cache(maxsize=4096)(self._other_repo)
        self._repo: Callable[..., Repo | None] = lru_cache(maxsize=4096)(self._find_repo)
        self._silent_mount = lru_cache(maxsize=4096)(silent_mount)
        self._is_bulk = is_bulk
        self._drafts: list[_Draft] = []
        self.size = 0
        """About how many bytes the parts since the last `finish` will have."""

    def finish(self, batch: ImportBatch) -> ImportBatch:
        """Fill in the lines of the parts' events."""
        preparer, texts = self._preparer, [draft.text for draft in self._drafts]
        extracted = preparer.extract.in_bulk(texts) if self._is_bulk else map(preparer.extract, texts)
        for (event, _, native_id, revision, part, place), found in zip(self._drafts, extracted, strict=True):
            record = records.event_record(preparer.annotate(event, found), **revision)
            try:
                part.lines[place] = records.encode(record)
            except TypeError as error:
                part.problems.append(Problem(f"message {preparer.label(native_id)}", str(error)))
        for part in batch:
            part.lines = list(filter(None, part.lines))
        self._drafts, self.size = [], 0
        return batch

    def parts(self, number: int, job: FileToRead) -> Iterator[FilePart]:
        source, cursor, part = SOURCES[job.source], job.cursor, FilePart(number)
        unknown, problems = Counter(cursor.unknown), cursor.problems
        is_resumable, titles, delay = False, Titles(cursor.allows_title), ""
        for item in _read(source, job):
            if isinstance(item, Chat) and (mount := self._mount_awaited(item)):
                delay = f"{mount} is not answering"
            elif isinstance(item, Chat):
                if part.lines:
                    part.cursor = part.cursor and part.cursor.reached(job.path, is_done=False)
                    yield part
                    part = FilePart(number)
                self._encode(item, source, job, part, titles)
            elif isinstance(item, Listing):
                part.contents.append(self._contents(item, source))
            elif isinstance(item, Bookmark):
                is_resumable = True
                cursor = replace(cursor, bookmark=item, unknown=dict(unknown), problems=problems)
                if item.offset:
                    cursor = replace(cursor, allows_title=titles.is_allowed)
                else:  # The file is no growing log, so the chats before the bookmark are complete.
                    part.lines += titles.take_lines()
                if part.lines and not delay:
                    part.cursor = cursor
            elif isinstance(item, Unknown):
                unknown[self._preparer.label(item.kind)[:60] if len(unknown) < 50 else "others"] += 1
            elif isinstance(item, LeftOut):
                part.left_out.append(item.reason)
            elif item.is_temporary:
                delay = item.reason
            else:
                problems += 1
                if problems - job.cursor.problems <= MAX_PROBLEMS:
                    part.problems.append(Problem(self._preparer.label(item.place), self._preparer.label(item.reason)))
        part.lines += titles.take_lines()
        if not is_resumable:
            cursor = replace(cursor, bookmark=Bookmark())
        if delay:  # The cursor stays before what had to wait.
            part.cursor = part.cursor and part.cursor.reached(job.path, is_done=False)
            part.problems.append(Problem("", f"left for the next import: {delay}"))
        else:
            part.cursor = replace(cursor, unknown=dict(unknown), problems=problems).reached(job.path, is_done=True)
        part.is_last = True
        yield part

    def _contents(self, listing: Listing, source: Source) -> ChatContents:
        session_id = listing.session_id and self._preparer.label(self._labels.session_id or listing.session_id)
        event_ids = [derive_id(source.family, native_id) for native_id in listing.native_ids]
        name = derive_id(source.family, listing.name)
        return ChatContents(name, session_id, listing.updated, event_ids, listing.is_addition)

    def _mount_awaited(self, chat: Chat) -> str:
        """A mount that hangs, and so hides which project the chat belongs to or whether it is excluded."""
        folders = {chat.cwd, self._labels.repo_path, *chat.other_folders, *(message.cwd for message in chat.messages)}
        folders |= {each.stated.get(name) for each in chat.messages if each.stated for name in ("repo_path", "cwd")}
        return next(filter(None, map(self._silent_mount, filter(None, folders))), "")

    def _encode(self, chat: Chat, source: Source, job: FileToRead, part: FilePart, titles: Titles) -> None:
        labels, preparer, is_generic = self._labels, self._preparer, source.kind == "generic"
        place = chat.cwd or (os.path.dirname(job.path) if is_generic else None)
        if folder := next(filter(preparer.exclusions.folder, chat.other_folders), None):
            cause = {"touched": [preparer.label(folder)]}
            part.exclusion_causes |= {derive_id(source.family, each.native_id): cause for each in chat.messages}
        if folder or (place and preparer.exclusions.folder(place)):
            return
        if is_labelled := bool(labels.repo_path or labels.repo_name):
            chat_repo = self._repo(labels.repo_path, labels.repo_name)
            if chat.cwd and self._repo(chat.cwd, remote=chat.remote) is None:
                return
        else:
            chat_repo = self._repo(chat.cwd or (labels.folder if is_generic else None), remote=chat.remote)
        session_id = preparer.label(labels.session_id or chat.parent or chat.session_id)
        source_name = labels.source or ("import-file" if is_generic else source.part_of or source.name)
        time = chat.started or job.cursor.modified // 1_000_000
        repos: dict[Repo, None] = {}
        event_ids = []
        excluded, raised = 0, (source.version - 1) * VERSION_STEP
        secret = preparer.inside_secrets(chat.split_from, (message.command or "" for message in chat.messages))
        for message in chat.messages:
            event_id = derive_id(source.family, message.native_id)
            if message.withdrawn:
                part.lines.append(records.encode(records.withdrawal_record(event_id)))
                continue
            time = message.time or time
            if message.command in secret:
                continue
            event = event_of(message, event_id, source, time)
            event.session_id, event.source = session_id, source_name
            event.branch = labels.branch or message.branch or chat.branch or ("import" if is_generic else "unknown")
            repo = self._restate(event, message, chat_repo) if message.stated else chat_repo
            if repo and message.cwd and message.cwd != chat.cwd and not (message.stated or is_labelled):
                repo = self._repo_at(message.cwd, repo)
            event_ids.append(event.event_id)
            if repo is None or is_excluded(event, message, repo, preparer.exclusions):
                excluded += 1
                if edited := list(map(preparer.label, event.edited)):
                    part.exclusion_causes[event_id] = {"edited": edited, "files": edited}
                continue
            if message.beside is not None and (excluded or titles.has_excluded(session_id)) and retells(message.tags):
                continue
            if not message.stated and not (message.command and event.cwd):
                folder = event.cwd or chat.cwd
                event.cwd = None if folder == repo.path else folder
            if message.command or message.edits:
                add_work(event, message, preparer)
            text = preparer.clean(event, repo)
            self.size += _OVERHEAD + len(text)
            text = "" if "event_id" in (message.stated or ()) else text  # an exported event has its labels
            revision: Json = {
                "finished": message.finished,
                "updated": message.updated + raised,
                "is_copy": chat.is_copy,
            }
            if message.beside is not None or chat.parent or message.earlier_text:
                revision["forgotten_with"] = forgotten_with(message, chat, source, session_id, preparer)
            self._drafts.append(_Draft(event, text, message.native_id, revision, part, len(part.lines)))
            part.lines.append(b"")
            repos[repo] = None
        part.lines += map(_repo_line, repos)
        titles.note_turns(session_id, kept=len(event_ids) - excluded, excluded=excluded)
        if chat.title is not None and chat_repo and not chat.parent:
            titles.offer(session_id, preparer.label(chat.title), 0 if chat.is_copy else chat.updated or time)
        if chat.whole:
            part.contents.append(
                ChatContents(derive_id(source.name, chat.session_id), session_id, chat.updated or 0, event_ids)
            )

    def _restate(self, event: Event, message: Message, chat_repo: Repo | None) -> Repo | None:
        """Apply what a generic record says about itself, and return its repository."""
        stated = dict(message.stated or {})
        name, path, key = (stated.pop(each, None) for each in ("repo_name", "repo_path", "repo_key"))
        stated.pop("channel", None)
        for name_of_field, value in stated.items():
            setattr(event, name_of_field, value)
        return self._repo(path, name, key=key) if name or path else chat_repo

    def _other_repo(self, folder: str, chat_repo: Repo) -> Repo | None:
        """A turn in another repository's checkout belongs to that one, unless it is nested in the chat's."""
        is_nested = chat_repo.is_git and f"{normalise(folder)}/".startswith(f"{normalise(chat_repo.path)}/")
        own = chat_repo if is_nested else self._repo(folder)
        is_same = own and (own.key, own.remote) == (chat_repo.key, chat_repo.remote)
        return chat_repo if own and (is_same or not own.is_git) else own

    def _find_repo(
        self, path: str | None, name: str | None = None, remote: str | None = None, key: str | None = None
    ) -> Repo | None:
        """None if the settings exclude it."""
        without_folder = named_repo(name) if name else NO_REPO
        repo = identify(path, remote=remote, name=name) if path else without_folder
        if not (repo.remote or repo.root_commit or name) and (layout := removed_worktree(repo.path)):
            main = self._repo(layout.main)
            if main is None:
                return None
            repo = replace(main, path=layout.top)
        if self._preparer.exclusions.repo(repo) or self._preparer.exclusions.path(path or ""):
            return None
        return self._preparer.repo(Repo(key, name or repo.name, path or "") if key and key != repo.key else repo)


@lru_cache(maxsize=256)
def _repo_line(repo: Repo) -> bytes:
    return records.encode(records.repo_record(repo))


def _read(source: Source, job: FileToRead) -> Iterator[Item]:
    """Whatever goes wrong in one file becomes a problem of that file, and the import goes on."""
    try:
        yield from source.read(Path(job.path), job.cursor.bookmark)
    except (OSError, WorkMemoryError) as error:
        yield Problem("", getattr(error, "strerror", None) or str(error))
    except Exception as error:
        yield Problem("", f"not readable as {source.name} ({type(error).__name__}: {error})")
