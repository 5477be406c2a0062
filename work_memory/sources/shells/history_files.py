"""The history files of bash, zsh, fish and PowerShell, which are appended to, trimmed and rewritten.

A command is known by its time, its text and how often both came before, so trimming a file never duplicates one.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from zlib import crc32

from work_memory.model import derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Source
from work_memory.sources.parsing.files import Unreadable, read_whole, to_ms
from work_memory.sources.parsing.whole_chat import decode
from work_memory.times import to_timestamp

_Entry = tuple[str, str]
"""The epoch second as written, or nothing, and the command."""
_Parser = Callable[[str], Iterable[_Entry]]

_BATCH = 1000
_MAX_COMMAND_LINES = 200
_DOCUMENTS = (".json", ".jsonl", ".md", ".zip", ".db")
_BASH_TIME = re.compile(r"^#(\d{9,11}) *$", re.MULTILINE)
_ZSH_TIME = re.compile(r": *(\d+):\d+;")
_ZSH_META = re.compile(rb"\x83(.)", re.DOTALL)
_FISH_ENTRY = re.compile(r"^- cmd: (.*)(?:\n +when: *(\d+))?", re.MULTILINE)
_FISH_ESCAPE = re.compile(r"\\([\\n])")


def _bash(text: str) -> Iterator[_Entry]:
    written, _, last = text.rpartition("\n")
    untimed, *pieces = _BASH_TIME.split(f"{written}\n" if re.fullmatch(r"#\d*", last) else text)
    yield from (("", line) for line in untimed.split("\n"))
    for time, command in zip(pieces[::2], pieces[1::2], strict=True):
        lines = command.strip().split("\n")
        if len(lines) <= _MAX_COMMAND_LINES:
            yield time, command
        else:  # timestamps were turned off here
            yield time, lines[0]
            yield from (("", line) for line in lines[1:])


def _continued(text: str, mark: str) -> Iterator[str]:
    """The entries of a file in which `mark` before a newline continues a command."""
    return (entry.replace(f"{mark}\n", "\n") for entry in re.split(rf"(?<!{re.escape(mark)})\n", text))


def _zsh(text: str) -> Iterator[_Entry]:
    for entry in _continued(text, "\\"):
        yield (timed[1], entry[timed.end() :]) if (timed := _ZSH_TIME.match(entry)) else ("", entry)


def _fish(text: str) -> Iterator[_Entry]:
    for command, time in _FISH_ENTRY.findall(text):
        yield time, _FISH_ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else "\\", command)


def _powershell(text: str) -> Iterator[_Entry]:
    return (("", entry) for entry in _continued(text, "`"))


def _unmetafied(data: bytes) -> bytes:
    """zsh writes some bytes as 0x83 and the byte with one bit flipped."""
    return _ZSH_META.sub(lambda escape: bytes([escape[1][0] ^ 0x20]), data)


def _messages(entries: list[_Entry], start: int) -> list[Message]:
    seen = Counter(entries[:start])
    messages = []
    for position, entry in enumerate(entries[start:], start):
        seen[entry] += 1
        native_id = derive_id(*entry, seen[entry])
        messages.append(Message(native_id, "", time=to_ms(entry[0]), position=position, command=entry[1]))
    return messages


def _chats(shell: str, messages: list[Message], entries: list[_Entry]) -> Iterator[Chat]:
    """The files do not tell one terminal from another, so a session is a day."""
    for day, group in groupby(messages, lambda message: to_timestamp(message.time)[:10] if message.time else "history"):
        commands = list(group)
        for start in range(0, len(commands), _BATCH):
            batch = commands[start : start + _BATCH]
            yield Chat(f"{shell}-{day}", batch, split_from=_text_around(batch, entries))


def _text_around(messages: list[Message], entries: list[_Entry]) -> str:
    """Without timestamps, each line of a pasted key or a here-document is an entry of its own."""
    positions = [message.position for message in messages if message.command]
    if not positions or (messages[0].time and messages[-1].time):
        return ""
    around = entries[max(0, positions[0] - _MAX_COMMAND_LINES) : positions[-1] + _MAX_COMMAND_LINES]
    return "\n".join(command for _, command in around)


def _read(shell: str, parse: _Parser, path: Path, bookmark: Bookmark) -> Iterator[Item]:
    try:
        data = read_whole(path)
        text = decode(_unmetafied(data) if shell == "zsh" else data)
    except Unreadable as error:
        yield error.problem
        return
    entries = [(time, command) for time, line in parse(text) if (command := line.strip())]
    state = bookmark.state
    if not state or crc32(data[: state["size"]]) != state["checksum"]:
        state = {"settled": 0, "last": None}
    messages = _messages(entries, state["settled"])
    if messages and text.rstrip(" \t\r").endswith(entries[-1][1].rpartition("\n")[2]):
        messages[-1].native_id += ":open"  # so that withdrawing half of `ls -l` does not hide a later `ls`
    last = messages[-1].native_id if messages else None
    # The last entry may have been caught half written. It is taken again, and withdrawn if it turned out otherwise.
    if messages and messages[0].native_id == state["last"]:
        del messages[0]
    elif state["last"]:
        messages.insert(0, Message(state["last"], "", withdrawn=True))
    yield from _chats(shell, messages, entries)
    settled = len(entries) - bool(last)
    yield Bookmark(0, {"size": len(data), "checksum": crc32(data), "settled": settled, "last": last})


def _existing(paths: Iterable[Path]) -> Iterator[Path]:
    return filter(os.path.isfile, dict.fromkeys(paths))


def _chosen_file(shell: str, machine: Machine) -> list[Path]:
    """`HISTFILE`, in the rare case that it is exported, belongs to the login shell."""
    chosen = machine.env.get("HISTFILE")
    return [Path(chosen)] if chosen and Path(machine.env.get("SHELL", "bash")).stem == shell else []


def _find_bash(machine: Machine) -> Iterator[Path]:
    return _existing([*_chosen_file("bash", machine), *machine.tool_folders(".bash_history")])


def _find_zsh(machine: Machine) -> Iterator[Path]:
    names = (".zsh_history", ".zhistory", ".histfile")
    files = (folder / name for folder in machine.tool_folders("", "ZDOTDIR") for name in names)
    return _existing([*_chosen_file("zsh", machine), *files])


def _find_fish(machine: Machine) -> Iterator[Path]:
    for data in machine.tool_folders(".local/share", "XDG_DATA_HOME"):
        yield from data.glob("fish/*_history")


def _find_powershell(machine: Machine) -> Iterator[Path]:
    for data in machine.tool_folders("AppData/Roaming", "APPDATA"):
        yield from data.glob("Microsoft/Windows/PowerShell/PSReadLine/*_history.txt")
    for data in machine.tool_folders(".local/share", "XDG_DATA_HOME"):
        yield from data.glob("powershell/PSReadLine/*_history.txt")


def _source(label: str, parse: _Parser, find: Callable[[Machine], Iterator[Path]], name: str, opening: bytes) -> Source:
    """`name` is searched for in a file's folder and name, and `opening` matched at its start."""

    def recognises(path: Path, head: bytes) -> bool:
        is_named = re.search(name, f"{path.parent.name}/{path.name}", re.IGNORECASE)
        return path.suffix not in _DOCUMENTS and bool(is_named or (opening and re.match(opening, head.lstrip())))

    shell = label.lower()
    return Source(shell, shell, find, recognises, partial(_read, shell, parse), label=label, kind="shell")


BASH = _source("bash", _bash, _find_bash, r"bash_history[^/]*$", rb"#\d{9,11}\r?\n")
ZSH = _source("zsh", _zsh, _find_zsh, r"(zsh_history|zhistory|\.histfile)[^/]*$", rb": \d{9,11}:\d+;")
FISH = _source("fish", _fish, _find_fish, r"fish_history[^/]*$", rb"- cmd: .*\n +when: ")
POWERSHELL = _source(
    "PowerShell", _powershell, _find_powershell, r"(^PSReadLine/.*|Host|powershell)_history\.txt$", b""
)
