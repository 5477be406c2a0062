"""Taking in what work-memory-mcp 0.1.0 stored: the union of its database and its archive, redacted, with ids kept."""

import sqlite3
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache
from itertools import chain
from json import loads
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from work_memory.capture.origin import named_repo
from work_memory.capture.prepare import NO_REPO, Preparer
from work_memory.config import Config
from work_memory.errors import InputError
from work_memory.git.identity import identify
from work_memory.model import EVENT_TYPES, LABEL_LISTS, ROLES, Event, Json, Repo, derive_id
from work_memory.sources.agents.vscode_requests import native_id
from work_memory.sources.parsing.cleaning import strip_own
from work_memory.store import archive, old_files, records
from work_memory.store.index import schema
from work_memory.store.old_files import ARCHIVE, DATABASE
from work_memory.store.store import Store
from work_memory.times import from_timestamp, parse_time, to_timestamp

MAX_DATABASE = 2**30
"""That of a backup, which is opened in memory so that nothing unredacted is written."""
_TEXTS = ("branch", "session_id", "source", "title", "text", "command_text", "cwd", "external_ref")
_LAST = 10**9


class Migration:
    def __init__(self, store: Store, config: Config) -> None:
        self.events = 0
        """How many were read and not excluded."""
        self.added = 0
        self.skipped = 0
        self.problems: list[str] = []
        self._store = store
        self._preparer = Preparer(config)
        self._repo = cache(self._find_repo)
        self._prompts: dict[str, str] = {}
        self._time = 0

    def take_folder(self, folder: Path) -> None:
        """What cannot be read is reported, and the rest goes in."""
        with ExitStack() as stack:
            found = [self._readable_rows(folder / DATABASE)] if (folder / DATABASE).exists() else []
            if old_files.is_archive(folder / ARCHIVE):
                found.append(self._lines(stack.enter_context((folder / ARCHIVE).open("rb"))))
            self._take(chain(*found))

    def take_backup(self, zipped: zipfile.ZipFile) -> Json:
        """Raises `BadZipFile`, before anything is stored, if a part of it is damaged."""
        if damaged := zipped.testzip():
            raise zipfile.BadZipFile(f"{damaged} is damaged")
        with ExitStack() as stack:
            found = []
            if DATABASE in zipped.namelist():
                found.append(_rows(stack.enter_context(closing(_load_database(zipped)))))
            if ARCHIVE in zipped.namelist():
                with zipped.open(ARCHIVE) as file:
                    if zipped.getinfo(ARCHIVE).file_size and not any(map(_parsed, archive.lines_of(file))):
                        raise zipfile.BadZipFile(f"{ARCHIVE} holds no events")
                found.append(self._lines(stack.enter_context(zipped.open(ARCHIVE))))
            self._take(chain(*found))
        self._store.tell(f"{zipped.filename} is from 0.1.0 and unredacted; what was taken from it has been redacted.")
        return {"restored": self.added, "skipped": self.skipped}

    def _take(self, found: Iterable[Json]) -> None:
        for lines in archive.batched(self._encoded(found)):
            with self._store.writing() as transaction:
                added = self._store.append(transaction, archive.parse(lines).entries)
            self.added += sum(record["record"] == "event" for record in added)

    def _encoded(self, found: Iterable[Json]) -> Iterator[bytes]:
        seen: set[str] = set()
        for position, old in enumerate(found, 1):
            if old["event_id"] in seen:
                continue
            seen.add(old["event_id"])
            event = self._event(old, position)
            repo = self._repo(_text(old.get("repo_path")), _text(old.get("repo_name")))
            if not repo or self._preparer.exclusions.event(event, repo):
                continue
            same_as = self._imported_ids(event)
            record = records.event_record(self._preparer.prepare(event, repo))
            self.events += 1
            yield records.encode(record | {"same_as": same_as} if same_as else record)
            yield records.encode(records.repo_record(repo))

    def _event(self, old: Json, position: int) -> Event:
        lost = self._read_time(_text(old.get("timestamp")))
        event = Event(
            event_id=self._preparer.label(old["event_id"]), timestamp=to_timestamp(self._time), position=position
        )
        event.event_type = old["event_type"] if old.get("event_type") in EVENT_TYPES else "note"
        event.role = old["role"] if old.get("role") in ROLES else None
        if isinstance(code := old.get("exit_code"), int) and abs(code) < 2**63:
            event.exit_code = code
        for name in _TEXTS:
            if text := _text(old.get(name)):
                setattr(event, name, text)
        for name in LABEL_LISTS:
            setattr(event, name, list(filter(None, map(_text, old[name]))) if isinstance(old.get(name), list) else [])
        event.tags += lost
        return event

    def _read_time(self, stamp: str) -> list[str]:
        """0.1.0 took any text for a time. Such an event keeps it as a tag, and gets the time of the one before it."""
        with suppress(InputError):
            if stamp.strip()[:4].isdigit():  # not `yesterday`, which meant another day
                self._time = parse_time(stamp)
                return []
        return [f"timestamp:{stamp}"] if stamp else []

    def _imported_ids(self, event: Event) -> list[str]:
        """The ids that our importer gives the same VS Code message."""
        request, _, role = (event.external_ref or "").rpartition(":")
        if "vscode-chat" in event.tags and role in ("user", "assistant"):
            prompt = event.text if role == "user" else self._prompts.pop(request, "")
            self._prompts |= {request: prompt} if role == "user" else {}
            event.position = 0 if role == "user" else _LAST  # the request's commands, once imported, lie between
            times = (from_timestamp(event.timestamp) // 1000, None)  # 0.1.0 made up a time where there was none
            return [derive_id("vscode", native_id(request.rpartition(":")[2], each, prompt, role)) for each in times]
        if "copilot-chat" in event.tags and (path := PureWindowsPath(role)).name == "content.txt":
            note = derive_id(event.session_id, path.parent.name, strip_own(event.text))
            return [derive_id("vscode-copilot-chat", note)]
        return []

    def _find_repo(self, path: str, name: str) -> Repo | None:
        repo = identify(path, name=name or None) if path else named_repo(name) if name else NO_REPO
        return None if self._preparer.exclusions.repo(repo) else self._preparer.repo(repo)

    def _readable_rows(self, path: Path) -> Iterator[Json]:
        try:
            with closing(old_files.open_read_only(path)) as db:
                yield from () if schema.is_ours(db) else _rows(db)
        except sqlite3.DatabaseError as error:
            self.problems.append(f"{path} cannot be read to its end ({error})")

    def _lines(self, file: IO[bytes]) -> Iterator[Json]:
        for line in archive.lines_of(file):
            if event := _parsed(line):
                yield event
            else:
                self.skipped += bool(line.strip())
        if self.skipped:
            self.problems.append(f"{self.skipped:,} of the lines in {ARCHIVE} are not events")


def _load_database(zipped: zipfile.ZipFile) -> sqlite3.Connection:
    if zipped.getinfo(DATABASE).file_size > MAX_DATABASE:
        raise zipfile.BadZipFile(f"{DATABASE} is past the limit of {MAX_DATABASE:,} bytes")
    db = sqlite3.connect(":memory:")
    try:
        db.deserialize(zipped.read(DATABASE) or b"\0")
        for _ in _rows(db):
            pass
    except sqlite3.DatabaseError as error:
        db.close()
        raise zipfile.BadZipFile(f"{DATABASE} is damaged ({error})") from None
    return db


def _rows(db: sqlite3.Connection) -> Iterator[Json]:
    db.row_factory = sqlite3.Row
    db.text_factory = lambda data: data.decode(errors="replace")
    for row in map(dict, db.execute("SELECT * FROM events WHERE typeof(event_id) = 'text' ORDER BY id")):
        for name in LABEL_LISTS:
            with suppress(ValueError, TypeError):
                row[name] = loads(row.get(f"{name}_json", ""))
        yield row


def _parsed(line: bytes) -> Json | None:
    with suppress(ValueError, RecursionError):
        event = loads(line.decode("utf-8-sig", "replace"))  # unlike orjson, this takes lone surrogates
        return event if isinstance(event, dict) and _text(event.get("event_id")) else None
    return None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
