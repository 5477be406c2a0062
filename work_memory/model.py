"""The shapes that every layer shares: events, repositories and filters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self, get_args
from zlib import crc32

from work_memory.util.path_spelling import normalise

Json = dict[str, Any]
Texts = Sequence[str]
Progress = Callable[[int, int], None]
"""Told how much of some long work is done, and its total."""

EVENT_TYPES = ("turn", "note", "command")
ROLES = ("user", "assistant", "system")
LABEL_LISTS = ("tags", "entities", "topics", "files", "commit_refs")
OUTCOMES = PASSED, FAILED, UNKNOWN = ("passed", "failed", "unknown")
NO_BRANCH = ("", "unknown", "import")
"""What an event has in place of a branch that is not known."""
KIND_SYNONYMS = {"preference": "convention"}
MAX_TEXT = 1_000_000
"""Characters kept of one text. An imported message is cut there and tagged `cut`; a longer write is refused."""


def derive_id(*parts: object) -> str:
    """An id in UUID form that every machine derives alike from the same parts."""
    import hashlib  # OpenSSL is slow to load, and a search derives no id

    digits = hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:32]}"


@lru_cache(maxsize=4096)
def session_mark(scope: str, session_id: str) -> str:
    """An id that stands for part of a session: all `imports`, its `copies`, or imports with a forgotten `text`."""
    return derive_id("forgotten", scope, session_id)


@lru_cache(maxsize=16384)
def place_id(repo_key: str, repo_path: str) -> str:
    """Names one repository at one path, however that is spelled. A project is a set of places."""
    return repo_key and f"{repo_key}-{crc32(normalise(repo_path).encode(errors='replace')):08x}"


def is_day_of_notes(session_id: str) -> bool:
    """Whether it is the session that a repository's writes of one day join when they name none."""
    return session_id.startswith("notes-") and [len(part) for part in session_id.split("-")[2:]] == [4, 2, 2]


def place_of(record: Json) -> str:
    """The place of an event's record."""
    return place_id(record.get("repo_key", ""), record.get("repo_path", ""))


@dataclass(slots=True, kw_only=True)
class Event:
    """A turn, a note or a command."""

    event_id: str = ""
    event_type: str = "note"
    repo_name: str = ""
    repo_path: str = ""
    branch: str = ""
    session_id: str = ""
    source: str = ""
    timestamp: str = ""
    role: str | None = None
    title: str | None = None
    text: str = ""
    command_text: str | None = None
    cwd: str | None = None
    exit_code: int | None = None
    external_ref: str | None = None
    tags: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    commit_refs: list[str] = field(default_factory=list)
    repo_key: str = ""
    """The `Repo.key` of its repository, or empty if it has none."""
    channel: str = "import"
    """What wrote it, which sets its trust: `user`, `agent` (through MCP), `git` or `import`."""
    position: int = 0
    """Orders the events of one session that share a timestamp."""
    knowledge: Json | None = None
    """Present on a note that is knowledge: its `kind` and what goes with it."""
    outcome: str | None = None
    """Of an imported command: one of `OUTCOMES`, judged by its exit code and its output."""
    edited: list[str] = field(default_factory=list)
    """Those of `files` that the agent changed after this turn."""
    fingerprints: list[Json] = field(default_factory=list)
    """For each edited `file`, short hashes of the lines `added` and `removed`. They are for matching, not for show."""

    @property
    def place(self) -> str:
        """What `Projects.of` finds its project by. A `repo_key` will not do, since forks share theirs."""
        return place_id(self.repo_key, self.repo_path)

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(**{name: data[name] for name in EVENT_KEYS if name in data})

    def to_json(self) -> Json:
        """The event as results show it, which is without its fingerprints."""
        return {name: getattr(self, name) for name in EVENT_KEYS if name != "fingerprints"}


EVENT_KEYS = tuple(each.name for each in fields(Event))


@dataclass(frozen=True, slots=True)
class Repo:
    """A folder as it was seen once, with what git said about it."""

    key: str
    """Derived from the root commit, else the remote, else the path."""
    name: str
    path: str
    """The top of the checkout, spelled as on the machine that saw it."""
    remote: str = ""
    """`host/owner/name`, never with credentials."""
    root_commit: str = ""
    is_remote_borrowed: bool = False
    """The remote is that of the local folder which it was cloned from, and counts only until it has its own."""

    @classmethod
    def from_record(cls, record: Json) -> Self:
        return cls(**record["repo"], is_remote_borrowed=record.get("borrowed") is True)

    def record_fields(self) -> Json:
        """Its part of a `repo` record. Release 1.1.0 rejects any further key inside `repo`."""
        seen = {name: getattr(self, name) for name in ("key", "name", "path", "remote", "root_commit")}
        return {"repo": seen, "by_place": True} | ({"borrowed": True} if self.is_remote_borrowed else {})

    @property
    def place(self) -> str:
        return place_id(self.key, self.path)

    @property
    def is_git(self) -> bool:
        return bool(self.root_commit or self.remote)


@dataclass(frozen=True, slots=True, kw_only=True)
class Origin:
    """Where a write comes from. What is left out follows from `folder`."""

    folder: str | None = None
    """The caller's working directory. None means that of this process."""
    repo_name: str | None = None
    repo_path: str | None = None
    branch: str | None = None
    session_id: str | None = None
    source: str | None = None
    channel: str = "user"


class Option(NamedTuple):
    """How the interfaces offer a filter."""

    spellings: str
    meaning: str
    placeholder: str | None = None
    choices: Texts = ()
    default: object = None
    """The field's: an empty tuple makes it a list, and False a switch."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    """Which events a call may see.

    An event needs any one of the listed repositories, sessions, types, roles and kinds,
    and every listed tag, entity, topic, file and commit.
    """

    repo_names: Annotated[Texts, Option("repo-name repo", "In this repository.", "NAME")] = ()
    repo_paths: Annotated[Texts, Option("repo-path", "In the repository at this path.", "PATH")] = ()
    session_ids: Annotated[Texts, Option("session-id session", "In this session.", "ID")] = ()
    branch: Annotated[str | None, Option("branch", "On this branch.")] = None
    source: Annotated[str | None, Option("source", "From this source, such as claude-code.")] = None
    types: Annotated[Texts, Option("type", "Of this type.", choices=EVENT_TYPES)] = ()
    roles: Annotated[Texts, Option("role", "Said by this role.", choices=ROLES)] = ()
    kinds: Annotated[Texts, Option("kind", "Knowledge of this kind, such as decision.")] = ()
    tags: Annotated[Texts, Option("tag", "With this tag.")] = ()
    entities: Annotated[Texts, Option("entity", "That names this entity.")] = ()
    topics: Annotated[Texts, Option("topic", "About this topic.")] = ()
    files: Annotated[Texts, Option("file", "That names or edited this file.", "PATH")] = ()
    commit_refs: Annotated[Texts, Option("commit-ref commit", "That names this commit.", "HASH")] = ()
    date_from: Annotated[str | None, Option("date-from", "From this time: 2026-03-06, yesterday, 7d.", "DATE")] = None
    date_to: Annotated[str | None, Option("date-to", "Up to this time. A day is included.", "DATE")] = None
    as_of: Annotated[str | None, Option("as-of", "As the store stood then.", "DATE|COMMIT")] = None
    """Later events are left out, and knowledge outdated since is back."""
    include_outdated: Annotated[
        bool, Option("include-outdated", "Keep knowledge that was superseded, refuted or closed.")
    ] = False


FILTER_OPTIONS: dict[str, Option] = {
    each.name: get_args(each.type)[1]._replace(default=each.default) for each in fields(Filters)
}
"""By field. The command line's options, the tools' parameters and the page's address are all made from these."""
