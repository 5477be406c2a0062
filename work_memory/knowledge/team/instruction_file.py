"""A short marked section in a file such as AGENTS.md, for agents that do not have Work Memory."""

import os
import re
from pathlib import Path

from work_memory.capture.prepare import Preparer
from work_memory.errors import InputError
from work_memory.knowledge.brief.markdown import quoted
from work_memory.knowledge.code.worktree import split_place
from work_memory.knowledge.ingest.documents import SECTION_END, SECTION_START
from work_memory.knowledge.statement import Statement
from work_memory.knowledge.team import file_format
from work_memory.knowledge.team.reviewed import ReviewedFiles
from work_memory.knowledge.team.send import item_files
from work_memory.knowledge.team.trunk import FOLDER
from work_memory.model import Json
from work_memory.recall.excerpts import excerpt
from work_memory.util.files import write_atomically

MAX_SECTION = 4_000
"""Characters. Agents load the file in every session."""
_WIDTH = 300
_SUFFIXES = ("", ".md", ".mdc", ".markdown", ".txt")
_CODE_OR_IMPORT = re.compile(r"(`[^`]+`)|(?<![\w`])(@[^\s`]+)")
_ORDER = ("warning", "convention", "decision", "procedure", "fact", "goal", "bug", "outcome")


class InstructionFile:
    """It is read and checked when it is opened, so that a file which cannot take the section stops `share` early."""

    def __init__(self, top: Path, path: Path) -> None:
        self._top, self._path = top, Path(os.path.realpath(path))
        inside = self._path.relative_to(top.resolve()).parts if self._path.is_relative_to(top.resolve()) else ()
        if not inside or inside[0] in (".git", FOLDER) or self._path.is_dir():
            raise InputError(f"{path} must be a file of this repository, outside {FOLDER}, such as AGENTS.md")
        if self._path.suffix.lower() not in _SUFFIXES:
            raise InputError(f"{path} is not a Markdown or text file; give an instruction file, such as AGENTS.md")
        self._name = "/".join(inside)
        try:
            self._text = self._path.read_bytes().decode() if self._path.exists() else ""
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
        self._before, start, rest = self._text.partition(SECTION_START)
        _, end, self._after = rest.partition(SECTION_END)
        if not self._text.count(SECTION_START) == self._text.count(SECTION_END) == bool(start and end):
            raise InputError(f"{path} must have `{SECTION_START}` and then `{SECTION_END}` once, or neither")

    def update(self, preparer: Preparer, reviewed: ReviewedFiles) -> Json:
        """Write the section from the checkout's reviewed shared files. All else in the file stays as it is."""
        statements, problems = _statements(self._top, preparer, reviewed)
        if problems and not statements:
            raise InputError(f"{self._name} is unchanged, as no shared file can go into it. {problems[0].rstrip('.')}")
        lines = _lines(statements)
        more = [f"- {len(statements) - len(lines):,} more are in `{FOLDER}/`."] * (len(lines) < len(statements))
        note = f"From the files in `{FOLDER}/`, which give the reasons. Edit those, and not this section."
        newline = "\r\n" if "\r\n" in self._text else "\n"
        section = newline.join([SECTION_START, "## Team knowledge", "", note, "", *lines, *more, SECTION_END])
        if SECTION_START in self._text:
            text = self._before + section + self._after
        elif statements:
            gap = "" if not self._text else newline if self._text.endswith("\n") else 2 * newline
            text = self._text + gap + section + newline
        else:
            raise InputError(f"{FOLDER} has no items yet; `work-memory share ID` adds one")
        if text != self._text:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, text.encode(), self._path.stat().st_mode & 0o777 if self._text else 0o644)
        state = "unchanged" if text == self._text else "written"
        return {"file": self._name, "state": state, "items": len(lines), "problems": problems}


def _statements(top: Path, preparer: Preparer, reviewed: ReviewedFiles) -> tuple[list[Statement], list[str]]:
    files, problems = {}, []
    for path in item_files(top):
        with path.open("rb") as opened:
            content = opened.read(file_format.MAX_FILE_BYTES + 1)
        if not reviewed.has(path.name, content):
            problems.append(
                f"{FOLDER}/{path.name} is left out: you have not shared or accepted it as it is now. "
                "`work-memory review` offers what is new on the trunk."
            )
            continue
        try:
            files[path.name] = file_format.parse(content, preparer.text)
        except InputError as error:
            problems.append(f"{FOLDER}/{path.name} was not read: {error}.")
    replaced = {old for name, file in files.items() for old in file.replaces if old != name}
    current = [file.statement for name, file in files.items() if name not in replaced]
    current = [
        each for each in current if not any(preparer.exclusions.path(split_place(at)[0], str(top)) for at in each.files)
    ]
    current.sort(key=lambda each: (-1 if each.priority is None else -each.priority, _ORDER.index(each.kind)))
    return current, problems


def _lines(statements: list[Statement]) -> list[str]:
    lines, size = [], 0
    for statement in statements:
        files = f" ({', '.join(statement.files[:3])})" if statement.files else ""
        said = file_format.escaped(quoted(excerpt(statement.text, (), _WIDTH) + files))
        # Agents load the file that `@path` names, unless that stands in code.
        said = _CODE_OR_IMPORT.sub(lambda found: found[1] or f"`{found[2]}`", said)
        if (size := size + len(line := f"- {statement.kind.capitalize()}: {said}") + 1) > MAX_SECTION:
            break
        lines.append(line)
    return lines
