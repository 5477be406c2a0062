"""Codex's memories: one handbook, `memories/MEMORY.md`, in which each group of tasks names its working folder.

The summary beside it mixes all projects, and the other files are its raw material, so they are not read.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from work_memory.knowledge.agent_notes.note import Note, NoteFormat
from work_memory.knowledge.ingest.documents import MAX_SECTION
from work_memory.sources.parsing.cleaning import strip_own

_KINDS = {
    "user preferences": "convention",
    "reusable knowledge": "fact",
    "failures and how to do differently": "warning",
}
_FOLDER = re.compile(r"\bcwd=[`\"']?((?:~?/|[A-Za-z]:[\\/]|\\\\)[^;,`\"'\n]*)")
_APPLIES_TO = re.compile(r"(?m)^applies_to:.*")
_TASK_MARKS = re.compile(r"(?:\s*\[Task \d+\])+")


def _read(file: Path, text: str) -> Iterator[Note]:
    for group in re.split(r"(?m)^(?=#\s)", strip_own(text)):
        # The header may describe its folders in prose, while each task's line names exactly one.
        named = _FOLDER.findall(_APPLIES_TO.sub("", group)) or _FOLDER.findall(group)
        folders = sorted({os.path.expanduser(each.rstrip(") ")) for each in named})
        for section in re.split(r"(?m)^##\s", group)[1:]:
            heading, _, body = section.partition("\n")
            if kind := _KINDS.get(" ".join(heading.lower().split())):
                for bullet in re.split(r"(?m)^[-*]\s", body)[1:]:
                    if said := _TASK_MARKS.sub("", " ".join(bullet.split())):
                        yield Note(said[:MAX_SECTION], kind, folders=folders)


FORMAT = NoteFormat(lambda machine: machine.tool_folders(".codex", "CODEX_HOME"), "memories/MEMORY.md", _read)
