"""Aider's `.aider.chat.history.md`: every run in one folder, as Markdown."""

import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from work_memory.model import derive_id
from work_memory.sources.base import Bookmark, Chat, Edit, Item, Machine, Message, Problem, Source
from work_memory.sources.parsing.edits import replacement_blocks
from work_memory.sources.parsing.files import to_ms
from work_memory.sources.parsing.whole_chat import Conversation, load_text

_NAME = ".aider.chat.history.md"
_START = re.compile(r"^# aider chat started at (.*)\n", re.MULTILINE)
_MODEL = re.compile(r"(?:Main model|Models?): (\S+)")
_MODE = re.compile(r"/(?:ask|code|architect|context)\s+")
_SHELL = re.compile(r"!|/(?:run|test)\s+|/(?=git\s)")
_CONFIRMATION = re.compile(r"\? \(Y\)es/\(N\)o.{0,80}\]:")
_REPORT_END = re.compile(r"  \n(?=\n|> )")
_INPUT, _OUTPUT, _ANSWER = "####", ">", ""


def _blocks(run: str, ending: str) -> Iterator[tuple[str, str]]:
    """Consecutive lines of one kind, without their marks. The model's own headings and quotes lack the ending."""

    def kind_of(line: str) -> str:
        mark = line.partition(" ")[0]
        return mark if mark in (_INPUT, _OUTPUT) and line.endswith(ending) else _ANSWER

    for kind, lines in groupby(run.split("\n"), kind_of):
        bare = (line[len(kind) + 1 :].removesuffix(ending) if kind else line for line in lines)
        if (text := "\n".join(bare)).strip():
            yield kind, _without_reports(text) if ending and kind == _ANSWER else text.strip()


def _without_reports(text: str) -> str:
    """Aider marks only the start and the end of a report of several lines. An answer stands between empty lines."""
    while text.startswith("> "):
        text = text[end.end() :] if (end := _REPORT_END.search(text)) else ""
    if text.endswith("  ") and "\n\n> " in text:
        text = text.rpartition("\n\n> ")[0]
    return text.strip()


def _read_run(started: str, blocks: list[tuple[str, str]], cwd: str | None) -> Iterator[Item]:
    first_input = next((text for kind, text in blocks if kind == _INPUT), None)
    if first_input is None:
        return
    session_id = derive_id("aider", started, first_input.partition("\n")[0].strip())
    conversation = Conversation(Chat(session_id, [], cwd=cwd, started=to_ms(started)))
    model = echo = None
    answer = ""
    for number, (kind, text) in enumerate(blocks):
        conversation.enter(Message(f"{session_id}:{number}", "", time=conversation.chat.started), model)
        if kind == _OUTPUT:
            model = _take_output(conversation, text, answer) or model
        elif not text:
            if number + 1 < len(blocks):  # The last block may yet gain an answer, under the same id.
                conversation.injected()
        elif kind == _ANSWER:
            conversation.answer(answer := text)
            echo = None
        elif mode := _MODE.match(text):
            echo = text[mode.end() :]  # which Aider logs again as the input of that mode
            conversation.prompt(echo)
        elif shell := _SHELL.match(text):
            conversation.command(0, text[shell.end() :])
        elif not (text.startswith("/") or text in (echo, "<blank>") or _CONFIRMATION.search(text.partition("\n")[0])):
            conversation.prompt(text)
    yield from conversation.items()


def _take_output(conversation: Conversation, text: str, answer: str) -> str | None:
    """Take the commands and edits that Aider reports. Returns the model, if it names one."""
    model = None
    for number, line in enumerate(text.split("\n")):
        if line.startswith("Running "):
            conversation.command(number, line.removeprefix("Running "))
        elif line.startswith("Applied edit to "):
            conversation.edited(_edits(line.removeprefix("Applied edit to ").strip(), answer))
        elif named := _MODEL.match(line):
            model = named[1]
    return model


def _edits(path: str, answer: str) -> list[Edit]:
    """An answer names a file just above each of its blocks."""
    blocks = replacement_blocks(answer)
    named = ((lead.split("\n")[-4:], before, after) for lead, before, after in blocks)
    edits = [
        Edit(path, before, after) for lines, before, after in named if path in (line.strip("`*#: ") for line in lines)
    ]
    return edits or [Edit(path)]


def _locate(path: Path) -> str | None:
    return str(path.absolute().parent) if path.name == _NAME else None


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    if isinstance(text := load_text(path), Problem):
        yield text
        return
    # What a marked line is shows only at its end, so one that is still being written waits.
    written, _, last = text.rpartition("\n")
    if last.startswith(("#", ">")) and not last.endswith("  "):
        text = f"{written}\n"
    before, *pieces = _START.split(text)
    if before.strip():
        yield Problem("line 1", "text before the first `# aider chat started at` line belongs to no run")
    for started, run in zip(pieces[::2], pieces[1::2], strict=True):
        # An editor or a commit hook may have trimmed the two spaces that end Aider's own lines.
        ending = "  " if "  \n" in run or run.endswith("  ") else ""
        yield from _read_run(started.strip(), [*_blocks(run, ending)], _locate(path))


def _find(machine: Machine) -> Iterator[Path]:
    return filter(os.path.isfile, (folder / _NAME for folder in dict.fromkeys((*machine.repos, machine.home))))


def _recognises(path: Path, head: bytes) -> bool:
    return path.name.endswith(_NAME) or head.lstrip().startswith(b"# aider chat started at ")


SOURCE = Source("aider", "aider", _find, _recognises, _read, _locate, label="Aider", version=2)
