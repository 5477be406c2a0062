"""Claude Code's auto memory: for each project a folder with an index, `MEMORY.md`, and one file for each note."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from work_memory.knowledge.agent_notes.note import Note, NoteFormat
from work_memory.knowledge.ingest import documents
from work_memory.sources.base import Machine
from work_memory.sources.parsing.cleaning import strip_own
from work_memory.sources.parsing.files import JsonLines, dig, string
from work_memory.util import mounts

_KINDS = {"feedback": "convention", "user": "convention"}
_FIELD = re.compile(r"(?m)^[ \t]*(type|description):[ \t]*(.*)")
_POINTER = re.compile(r"(?m)^[ \t]*[-*] +\[[^\]\n]*\]\((?!\w+://)[^)\n]*\.md\).*")
_LINES_TO_A_FOLDER = 30


def _homes(machine: Machine) -> list[Path]:
    homes = *machine.tool_folders(".claude", "CLAUDE_CONFIG_DIR"), machine.home / ".config/claude"
    return [home / "projects" for home in homes]


def _read(file: Path, text: str) -> Iterator[Note]:
    """A file with front matter is one note. One without it, as older releases wrote them, has one in each section."""
    folders = _project_folders(file.parent.parent)
    front = documents.FRONT_MATTER.match(text)
    fields = {name: value.strip("\"' ") for name, value in _FIELD.findall(front[1])} if front else {}
    kind = _KINDS.get(fields.get("type", ""), "fact")
    body = strip_own(text[front.end() :]).strip() or fields.get("description", "") if front else ""
    if 0 < len(body) <= documents.MAX_SECTION:
        yield Note(body, kind, file.name, folders)
        return
    headings = Counter[str]()
    for section in documents.instructions(_POINTER.sub("", text)):
        headings[heading := section.partition(": ")[0]] += 1
        yield Note(section[: documents.MAX_SECTION], kind, f"{heading} {headings[heading]}", folders)


def _project_folders(transcripts: Path) -> list[str]:
    """The folder's name is the project's path with a dash for every sign, so it cannot be read back by itself."""
    for transcript in transcripts.glob("*.jsonl"):
        with suppress(OSError), transcript.open("rb") as stream:
            for record in islice(JsonLines(stream), _LINES_TO_A_FOLDER):
                if (folder := string(dig(record, "cwd"))) and _dashed(folder) == transcripts.name:
                    return [folder]
    # Transcripts are deleted after a month, and the notes are not.
    drive = re.match(r"([A-Za-z])--", transcripts.name)
    return list(_folders_named(transcripts.name, f"{drive[1]}:\\" if drive else "/"))


def _folders_named(name: str, parent: str) -> Iterator[str]:
    with suppress(OSError, mounts.NotAnsweringError):
        for child in os.listdir(parent) if os.path.isabs(parent) else ():
            path = os.path.join(parent, child)
            if f"{name}-".startswith(f"{_dashed(path)}-") and mounts.is_folder(path):
                yield from [path] if _dashed(path) == name else _folders_named(name, path)


def _dashed(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


FORMAT = NoteFormat(_homes, "*/memory/*.md", _read)
