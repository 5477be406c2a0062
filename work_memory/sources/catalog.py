"""Where agents keep their histories, and how their files are recognised. A reader is loaded only for a file of its own.

Each system's folders are looked for on every system, which costs a `stat` each and covers the Windows side of WSL.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path

from work_memory.sources.base import Bookmark, Item, Machine, Source
from work_memory.sources.editor_folders import EXTENSION_HOSTS, user_folders
from work_memory.sources.parsing.files import head_objects

_KILO_EXTENSION = "kilocode.kilo-code"


def _reader(module: str, function: str = "read") -> Callable[[Path, Bookmark], Iterator[Item]]:
    return lambda path, bookmark: getattr(import_module(f"{__package__}.agents.{module}"), function)(path, bookmark)


def _files(folders: Iterable[Path], *patterns: str) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        if folder.is_dir():
            yield from (path for pattern in patterns for path in folder.glob(pattern))


def _named(machine: Machine, variable: str, *below: str) -> list[Path]:
    return [Path(machine.env[variable], *below)] if machine.env.get(variable) else []


def _has_tables(path: Path, head: bytes, query: str) -> bool:
    if not head.startswith(b"SQLite format 3\0"):
        return False
    from work_memory.sources.parsing.databases import accepts_query

    return accepts_query(path, head, query)


def _opening(head: bytes) -> Iterator[dict[str, object]]:
    """The objects in the first lines. Every file is asked about by many formats, so few lines are parsed."""
    return head_objects(b"\n".join(head.lstrip().split(b"\n", 3)[:3]))


def _find_pi(machine: Machine) -> Iterator[Path]:
    homes = [*machine.tool_folders(".pi/agent", "PI_CODING_AGENT_DIR"), *machine.tool_folders(".omp/agent")]
    folders = [*_named(machine, "PI_CODING_AGENT_SESSION_DIR"), *(home / "sessions" for home in homes)]
    return _files(folders, "*.jsonl", "*/*.jsonl")


def _is_pi(path: Path, head: bytes) -> bool:
    return any(
        record.get("type") == "session" and {"id", "timestamp"} <= record.keys() and record.keys() & {"cwd", "version"}
        for record in _opening(head)
    )


def _find_openclaw(machine: Machine) -> Iterator[Path]:
    homes = machine.tool_folders(".openclaw", "OPENCLAW_STATE_DIR")
    found = _files(homes, "agents/*/agent/openclaw-agent.sqlite", "agents/*/sessions/*.jsonl")
    return (path for path in found if "." not in path.stem)  # Checkpoints and traces have a second suffix.


def _is_openclaw(path: Path, head: bytes) -> bool:
    is_in_place = path.absolute().match("agents/*/sessions/*") or b'"__openclaw"' in head
    return (is_in_place and _is_pi(path, head)) or _has_tables(path, head, "SELECT event_json FROM transcript_events")


def _find_qwen(machine: Machine) -> Iterator[Path]:
    homes = [*_named(machine, "QWEN_RUNTIME_DIR"), *machine.tool_folders(".qwen", "QWEN_HOME")]
    chats = ("chats/*.jsonl", "chats/archive/*.jsonl", "subagents/*/agent-*.jsonl")
    return (path for path in _files(homes, *(f"projects/*/{each}" for each in chats)) if "." not in path.stem)


def _is_qwen(path: Path, head: bytes) -> bool:
    """Its records are Claude Code's in other words, but they open with their own id and hold `parts`."""
    opens_alike = re.match(rb'\s*\{"uuid": ?"[^"]*", ?"parentUuid"', head)
    holds_parts = re.search(rb'"message": ?\{"role": ?"(?:user|model)", ?"parts"', head)
    return bool(holds_parts and b'"sessionId"' in head and (opens_alike or any(_opening(head)))) or bool(
        opens_alike and b'"systemPayload"' in head
    )


def _find_kilo(machine: Machine) -> Iterator[Path]:
    homes = [data / "kilo" for data in machine.tool_folders(".local/share", "XDG_DATA_HOME")]
    moved = [home / chosen for home in homes[:1] for chosen in _named(machine, "KILO_DB") if (home / chosen).is_file()]
    yield from dict.fromkeys([*moved, *_files(homes, "kilo*.db")])
    storage = (user / "globalStorage" / _KILO_EXTENSION for user in user_folders(machine, EXTENSION_HOSTS))
    older_cli = machine.tool_folders(".kilocode/cli/global")
    yield from _files([*storage, *older_cli], "tasks/*/ui_messages.json")


def _is_kilo(path: Path, head: bytes) -> bool:
    if path.name == "ui_messages.json":
        return not {_KILO_EXTENSION, ".kilocode"}.isdisjoint(path.absolute().parts)
    return path.name.startswith("kilo") and _has_tables(path, head, "SELECT message_id FROM part, session")


def _read_kilo(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    """It began as a fork of Roo Code, and was rebuilt on OpenCode."""
    return _reader("cline" if path.name == "ui_messages.json" else "opencode")(path, bookmark)


def _find_continue(machine: Machine) -> Iterator[Path]:
    found = _files(machine.tool_folders(".continue", "CONTINUE_GLOBAL_DIR"), "sessions/*.json")
    return (path for path in found if path.name != "sessions.json")


def _is_continue(path: Path, head: bytes) -> bool:
    keys = (rb'"sessionId"\s*:', rb'"workspaceDirectory"\s*:', rb'"history"\s*:\s*\[')
    return bool(re.match(rb"\s*\{", head)) and all(re.search(key, head) for key in keys)


def _find_droid(machine: Machine) -> Iterator[Path]:
    homes = [*_named(machine, "FACTORY_HOME_OVERRIDE", ".factory"), *machine.tool_folders(".factory")]
    return _files(homes, "sessions/*.jsonl", "sessions/*/*.jsonl")


def _is_droid(path: Path, head: bytes) -> bool:
    return any(record.get("type") == "session_start" and {"id", "title"} <= record.keys() for record in _opening(head))


PI = Source("pi", "pi", _find_pi, _is_pi, _reader("pi"), label="pi", resume="pi --session {}")
OPENCLAW = Source("openclaw", "pi", _find_openclaw, _is_openclaw, _reader("openclaw"), label="OpenClaw")
OPENCLAW_ALL = Source(
    "openclaw-all",
    "pi",
    lambda machine: (),
    lambda path, head: False,
    _reader("openclaw", "read_all"),
    label="OpenClaw",
    part_of="openclaw",
)
QWEN_CODE = Source(
    "qwen-code", "qwen-code", _find_qwen, _is_qwen, _reader("qwen_code"), label="Qwen Code", resume="qwen --resume {}"
)
KILO_CODE = Source(
    "kilo-code", "kilo-code", _find_kilo, _is_kilo, _read_kilo, label="Kilo Code", resume="kilo --session {}"
)
CONTINUE = Source(
    "continue",
    "continue",
    _find_continue,
    _is_continue,
    _reader("continue_dev"),
    label="Continue",
    resume="cn --fork {}",
)
FACTORY_DROID = Source(
    "factory-droid",
    "factory-droid",
    _find_droid,
    _is_droid,
    _reader("factory_droid"),
    label="Factory Droid",
    resume="droid --resume {}",
)
