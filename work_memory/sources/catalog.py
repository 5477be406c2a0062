"""Where agents keep their histories, and how their files are recognised. A reader is loaded only for a file of its own.

Each system's folders are looked for on every system, which costs a `stat` each and covers the Windows side of WSL.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path

from work_memory.model import Json
from work_memory.sources.base import Bookmark, Item, Machine, Source
from work_memory.sources.editor_folders import EXTENSION_HOSTS, user_folders
from work_memory.sources.parsing.files import dig, head_objects

_COWORK = "local-agent-mode-sessions"
_KILO_EXTENSION = "kilocode.kilo-code"


def _reader(module: str, function: str = "read") -> Callable[[Path, Bookmark], Iterator[Item]]:
    return lambda path, bookmark: getattr(import_module(f"{__package__}.agents.{module}"), function)(path, bookmark)


def _files(folders: Iterable[Path], *patterns: str) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        if os.path.isdir(folder):
            yield from (path for pattern in patterns for path in folder.glob(pattern))


def _named(machine: Machine, variable: str, *below: str) -> list[Path]:
    return [Path(machine.env[variable], *below)] if machine.env.get(variable) else []


def _data_folders(machine: Machine) -> list[Path]:
    """Where programs keep their data on Linux, macOS and Windows."""
    return [
        *machine.tool_folders(".local/share", "XDG_DATA_HOME"),
        machine.home / "Library/Application Support",
        *machine.tool_folders("AppData/Local", "LOCALAPPDATA"),
    ]


def _has_tables(path: Path, head: bytes, query: str) -> bool:
    if not head.startswith(b"SQLite format 3\0"):
        return False
    from work_memory.sources.parsing.databases import accepts_query

    return accepts_query(path, head, query)


def _opening(head: bytes) -> Iterator[Json]:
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
    """Its records are much like Claude Code's, but hold `parts`. A first line may be longer than the head."""
    if re.match(rb'\s*\{"uuid":"[^"]*","parentUuid"[^\n]*?"message":\{"role":"user","parts"', head):
        return True
    return path.absolute().match(".qwen/projects/*/chats/*.jsonl") or any(
        {"uuid", "sessionId"} <= record.keys() and (dig(record, "message", "parts") or "systemPayload" in record)
        for record in _opening(head)
    )


def _find_kilo(machine: Machine) -> Iterator[Path]:
    homes = [data / "kilo" for data in machine.tool_folders(".local/share", "XDG_DATA_HOME")]
    moved = [
        home / chosen for home in homes[:1] for chosen in _named(machine, "KILO_DB") if os.path.isfile(home / chosen)
    ]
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


def _find_antigravity(machine: Machine) -> Iterator[Path]:
    found = _files(machine.tool_folders(".gemini"), "antigravity*/brain/*/.system_generated/logs/transcript*.jsonl")
    return (path for path in found if path == _fullest_transcript(path))


def _fullest_transcript(path: Path) -> Path:
    """Antigravity's `transcript.jsonl` cuts long texts short, and most versions write the whole beside it."""
    full = path.with_name("transcript_full.jsonl")
    return full if os.path.isfile(full) else path


def _read_antigravity(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return _reader("antigravity")(_fullest_transcript(path) if path.name == "transcript.jsonl" else path, bookmark)


def _is_antigravity(path: Path, head: bytes) -> bool:
    return bool(re.match(rb'\s*\{\s*"step_index"\s*:', head)) or any(
        {"step_index", "source", "type"} <= record.keys() for record in _opening(head)
    )


def _find_junie(machine: Machine) -> Iterator[Path]:
    return _files(machine.tool_folders(".junie", "JUNIE_HOME"), "sessions/*/events.jsonl")


def _is_junie(path: Path, head: bytes) -> bool:
    kinds = ("UserPromptEvent", "SessionA2uxEvent", "TaskStartedEvent")
    return path.absolute().match(".junie/sessions/*/events.jsonl") or any(
        record.get("kind") in kinds for record in _opening(head)
    )


def _find_copilot_jetbrains(machine: Machine) -> Iterator[Path]:
    chats = _files(machine.tool_folders(".copilot", "COPILOT_HOME"), "jb/*/")
    return (last for chat in chats for last in _partitions_in(chat)[-1:])


def _partitions_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("partition-*.jsonl"), key=lambda path: (len(path.name), path.name))


def partitions(path: Path) -> list[Path]:
    """The files of one chat of Copilot in JetBrains, in order, up to this one."""
    found = _partitions_in(path.parent)
    return found[: found.index(path) + 1] if path in found else [path]


def _is_copilot_jetbrains(path: Path, head: bytes) -> bool:
    return path.absolute().match("jb/*/partition-*.jsonl") or any(
        record.get("type") == "partition.created" for record in _opening(head)
    )


def _find_windsurf(machine: Machine) -> Iterator[Path]:
    return _files(machine.tool_folders(".windsurf"), "transcripts/*.jsonl")


def _is_windsurf(path: Path, head: bytes) -> bool:
    return path.absolute().match(".windsurf/transcripts/*.jsonl") or any(
        record.get("type") in ("user_input", "planner_response") and isinstance(record.get(record["type"]), dict)
        for record in _opening(head)
    )


def _find_zed(machine: Machine) -> Iterator[Path]:
    folders = [*_data_folders(machine), machine.home / ".var/app/dev.zed.Zed/data"]
    return _files(folders, "[Zz]ed/threads/threads.db")


def _is_zed(path: Path, head: bytes) -> bool:
    return _has_tables(path, head, "SELECT summary, data_type, data FROM threads")


def _find_goose(machine: Machine) -> Iterator[Path]:
    folders = _named(machine, "GOOSE_PATH_ROOT", "data/sessions")
    folders += [data / "goose/sessions" for data in machine.tool_folders(".local/share", "XDG_DATA_HOME")]
    folders += [data / "Block/goose/data/sessions" for data in machine.tool_folders("AppData/Roaming", "APPDATA")]
    for folder in dict.fromkeys(folders):  # The files stay after they were moved into the database.
        yield from [*_files([folder], "sessions.db")] or _files([folder], "*.jsonl")


def _is_goose(path: Path, head: bytes) -> bool:
    return any({"working_dir", "message_count"} <= record.keys() for record in _opening(head)) or _has_tables(
        path, head, "SELECT working_dir, content_json FROM sessions, messages"
    )


def _find_kiro(machine: Machine) -> Iterator[Path]:
    sessions = ("cli/*.jsonl", "*/*/messages.jsonl", "*/*/sub-executions/*.jsonl")
    yield from _files((home / "sessions" for home in machine.tool_folders(".kiro", "KIRO_HOME")), *sessions)
    yield from _files((data / "kiro-cli" for data in _data_folders(machine)), "data.sqlite3")
    storage = (user / "globalStorage/kiro.kiroagent" for user in user_folders(machine, ["Kiro"]))
    yield from (path for path in _files(storage, "workspace-sessions/*/*.json") if path.name != "sessions.json")


def _is_kiro(path: Path, head: bytes) -> bool:
    if path.name == "messages.jsonl" or path.parent.name == "sub-executions":
        return bool(re.match(rb'\s*\{[^{]*"payload"\s*:\s*\{', head))
    if path.absolute().match("workspace-sessions/*/*.json"):
        return b'"history"' in head
    is_log = any(record.get("version") == "v1" and {"kind", "data"} <= record.keys() for record in _opening(head))
    return is_log or any(
        _has_tables(path, head, f"SELECT key, value FROM {table}") for table in ("conversations_v2", "conversations")
    )


def _find_cowork(machine: Machine) -> Iterator[Path]:
    apps = [*machine.tool_folders(".config", "XDG_CONFIG_HOME"), *machine.tool_folders("AppData/Roaming", "APPDATA")]
    apps.append(machine.home / "Library/Application Support")
    apps += [data / "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming" for data in _data_folders(machine)]
    projects = "*/*/local_*/.claude/projects/*"
    folders = (app / "Claude" / _COWORK for app in apps)
    return _files(folders, f"{projects}/*.jsonl", f"{projects}/*/subagents/**/agent-*.jsonl")


def _is_cowork(path: Path, head: bytes) -> bool:
    return path.suffix == ".jsonl" and {_COWORK, ".claude", "projects"} <= set(path.absolute().parts)


ANTIGRAVITY = Source(
    "antigravity",
    "antigravity",
    _find_antigravity,
    _is_antigravity,
    _read_antigravity,
    label="Antigravity",
    resume="agy --conversation {}",
)
JUNIE = Source(
    "junie", "junie", _find_junie, _is_junie, _reader("junie"), label="Junie", resume="junie --resume --session-id={}"
)
COPILOT_JETBRAINS = Source(
    "copilot-jetbrains",
    "copilot-jetbrains",
    _find_copilot_jetbrains,
    _is_copilot_jetbrains,
    _reader("copilot_jetbrains"),
    label="Copilot in JetBrains",
)
WINDSURF = Source("windsurf", "windsurf", _find_windsurf, _is_windsurf, _reader("windsurf"), label="Windsurf")
ZED = Source("zed", "zed", _find_zed, _is_zed, _reader("zed"), label="Zed")
GOOSE = Source(
    "goose",
    "goose",
    _find_goose,
    _is_goose,
    _reader("goose"),
    label="Goose",
    resume="goose session --resume --session-id {}",
)
KIRO = Source("kiro", "kiro", _find_kiro, _is_kiro, _reader("kiro"), label="Kiro")
CLAUDE_COWORK = Source(
    "claude-cowork", "claude-code", _find_cowork, _is_cowork, _reader("claude_cowork"), label="Claude Cowork"
)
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
