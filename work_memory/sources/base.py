"""What a history format provides. A source finds files and yields what they hold; it never writes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from work_memory.model import Json


@dataclass(frozen=True, slots=True)
class Result:
    """How a command ended, as its source states it. Whether it passed is judged in capture."""

    exit_code: int | None = None
    output: str | None = None
    """All that it printed, since redaction needs the whole. None if that is not recorded, which is not silence."""
    is_error: bool | None = None
    """The tool's own verdict, for when there is no exit code. False stands for an exit code of zero."""
    is_cut_short: bool = False
    """It was interrupted, timed out or left running."""
    is_partial: bool = False
    """The end of the output may be missing."""


class Edit(NamedTuple):
    """A change of a file, with the stretch of text before and after it where the source has that."""

    path: str
    before: str = ""
    after: str = ""


@dataclass(slots=True)
class Message:
    """One turn, command or note, as its source states it: not yet redacted."""

    native_id: str
    """Unique among all messages of the source's family on any machine. Never made from a path or a label."""
    text: str
    """Empty for a command, unless a generic record states one."""
    role: str | None = None
    """Set on turns only."""
    time: int | None = None
    """Epoch milliseconds. Without it, the message takes the time of the one before, the chat or the file."""
    position: int = 0
    """Grows through the chat, and stays the same however often and from wherever the file is read."""
    command: str | None = None
    result: Result | None = None
    cwd: str | None = None
    """The folder that it was said or run in, if the source records that. It may be relative to the chat's."""
    moved_to: str | None = None
    """The folder that a command left its shell in. Exclusions hold for this one too."""
    title: str | None = None
    branch: str | None = None
    edits: Sequence[Edit] = ()
    tags: Sequence[str] = ()
    finished: bool = True
    """False while an answer is being written or a command has no result yet."""
    updated: int = 0
    """When the source last changed this message, if it says so."""
    withdrawn: bool = False
    """The user undid it, or never said it. Only `native_id` is read."""
    ref: str | None = None
    """The source's own id for `external_ref`, where `native_id` is not just that."""
    stated: Json | None = None
    """Event fields that a generic record states for itself, such as `repo_name`, `topics` or `event_id`."""
    beside: Sequence[str] | None = field(default=None, compare=False)
    """For a kind of message that the first readers did not keep: the native ids of older kinds next to it."""
    earlier_text: str | None = field(default=None, compare=False)
    """The text that the first readers gave it, if that was another. A copy may have been forgotten by that text."""


@dataclass(slots=True)
class Chat:
    """Messages of one session. A long session may come as several chats, to keep memory flat."""

    session_id: str
    messages: list[Message]
    cwd: str | None = None
    """The folder the session began in, spelled as on the machine that wrote it."""
    remote: str | None = None
    branch: str | None = None
    title: str | None = None
    """An empty one withdraws the title that is stored, which the reader knows to be another chat's."""
    started: int | None = None
    updated: int | None = None
    """The latest time in the session that the source states."""
    whole: bool = False
    """These are all its messages, so one that an earlier read held and this one lacks was undone."""
    is_copy: bool = False
    """A second rendering of a session that its agent also stores. It shows only while the original is missing."""
    parent: str | None = None
    """For an automatic session, such as a review: the session that its messages are filed under."""
    split_from: str = ""
    """The text that its commands were split from, where one secret may run over several of them."""
    other_folders: Sequence[str] = ()
    """Where it is not known which folder a turn is about: all that it may be. Excluding one excludes the chat."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that could not be read. The rest of the file still goes in."""

    place: str
    """Within the file, such as `line 12`; empty for the file as a whole."""
    reason: str
    is_temporary: bool = False
    """The next import tries the file again, even if it has not changed."""


@dataclass(frozen=True, slots=True)
class Listing:
    """For a history that is not read as whole chats. A message that drops out of its listing was deleted."""

    name: str
    native_ids: Sequence[str]
    session_id: str | None = None
    """If given, messages that are stored under another session are left alone, since forks share them."""
    updated: int = 0
    is_addition: bool = False
    """These come on top of those listed before."""


@dataclass(frozen=True, slots=True)
class Unknown:
    """A record of a kind that the source does not know: a sign that the format changed."""

    kind: str


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A session that is passed over on purpose, which the user should hear of."""

    reason: str
    """Follows "Left out 2 sessions"."""


@dataclass(frozen=True, slots=True)
class Bookmark:
    """Everything before `offset` has been yielded. The next read may start here, with `state` as it was left."""

    offset: int = 0
    state: Json = field(default_factory=dict)
    """Small, and free of message text: it is stored without redaction."""


Item = Chat | Listing | Problem | Unknown | LeftOut | Bookmark


@dataclass(frozen=True, slots=True)
class Machine:
    """Where to look for histories and editor settings."""

    home: Path
    env: Mapping[str, str]
    platform: str
    """As `sys.platform`."""
    repos: Sequence[Path] = ()
    """Known checkouts on this machine, for tools that keep their history inside them."""
    windows_homes: Sequence[Path] = ()
    """Under WSL, the user's profile folder on the Windows side."""

    def tool_folders(self, name: str, variable: str = "") -> list[Path]:
        """Where a tool keeps its files: what `variable` names, and `name` in each of the user's homes."""
        chosen = [Path(self.env[variable])] if self.env.get(variable) else []
        return list(dict.fromkeys([*chosen, *(home / name for home in (self.home, *self.windows_homes))]))


@dataclass(frozen=True, slots=True)
class Source:
    """One history format."""

    name: str
    """The `source` of its events, and its name in `--format` and in the config."""
    family: str
    """Scopes native ids. Formats that share message ids share a family."""
    find: Callable[[Machine], Iterable[Path]]
    recognises: Callable[[Path, bytes], bool]
    """Whether a file is in this format, given its path and its first 64 KiB without a BOM."""
    read: Callable[[Path, Bookmark], Iterator[Item]]
    """Reads from a bookmark that an earlier read yielded, or from `Bookmark()`."""
    locate: Callable[[Path], str | None] | None = None
    """The folder that a file's chats belong to, where that is known without reading them."""
    _: KW_ONLY
    label: str
    """Its name as people write it."""
    resume: str = ""
    """The command that takes a session up again, with `{}` for the session's id."""
    kind: Literal["agent", "shell", "tool results", "generic"] = "agent"
    """A plain `import` takes the agents. Generic files name no project, so they take that of the working folder."""
    part_of: str = ""
    """The source that its events are stored under and imported with, if this is one more format of the same tool."""
    describe: Callable[[Path], Mapping[str, str]] = lambda path: {}
    """What `discover-sources` says of a file, where that differs from the usual."""
    version: int = 1
    """Raise it when the reader, or what capture makes of its messages, changes. Its files are then read again."""
