"""The arguments of editing tools, patches and diffs, as edits."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from work_memory.model import Json
from work_memory.sources.base import Edit
from work_memory.sources.parsing.files import string

_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path", "target_file", "filepath", "TargetFile")
_BEFORE_KEYS = ("old_string", "oldString", "old_str", "old_text", "oldText", "oldStr", "before", "TargetContent")
_AFTER_KEYS = (
    *("new_string", "newString", "new_str", "new_text", "content", "contents", "file_text", "new_source"),
    *("code", "code_edit", "streamingContent", "newText", "newStr", "after", "changes"),
    *("CodeContent", "ReplacementContent"),
)
_BLOCK_START = re.compile(r"^[<-]{5,9} SEARCH>?[ \t]*\n", re.MULTILINE)
_BLOCK_MARK = re.compile(r"^(?:={5,9}|[>+]{5,9} REPLACE)[ \t]*$", re.MULTILINE)
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)


def edits_in(arguments: Any) -> list[Edit]:
    """What an editing tool was asked to do: replacements in one file, or an `apply_patch` text."""
    if isinstance(arguments, dict):
        if path := _first(arguments, _PATH_KEYS):
            listed = arguments.get("edits") or arguments.get("ReplacementChunks")
            changes = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
            return [
                Edit(path, _first(each, _BEFORE_KEYS), _first(each, _AFTER_KEYS)) for each in changes or [arguments]
            ]
        arguments = arguments.get("input") or arguments.get("patch") or arguments.get("patchText")
    if not isinstance(arguments, str):
        return []
    _, *pieces = _PATCHED.split(arguments.partition("\n*** End Patch")[0])
    return [diff_edit(path.strip(), body.split("\n")) for path, body in zip(pieces[::2], pieces[1::2], strict=True)]


def edited_files(arguments: Any) -> list[str]:
    return list(dict.fromkeys(edit.path for edit in edits_in(arguments)))


def diff_edit(path: str, lines: Iterable[str]) -> Edit:
    """An edit from the hunks of a unified diff. The unchanged lines stay on both sides, as context for redaction."""
    before, after = [], []
    for line in lines:
        sign = line[:1]
        if sign == " ":
            before.append(line[1:])
            after.append(line[1:])
        elif sign == "+" and not line.startswith("+++ "):
            after.append(line[1:])
        elif sign == "-" and not line.startswith(("--- a/", "--- /")):
            before.append(line[1:])
    return Edit(path, "\n".join(before), "\n".join(after))


def patch_edit(path: str, patch: str) -> Edit:
    """An edit from a whole unified diff. That has whole lines, where a call may name only part of one."""
    return diff_edit(path, f"\n{patch}".partition("\n@@")[2].split("\n")[1:])


def replacement_blocks(text: str) -> Iterator[tuple[str, str, str]]:
    """Each SEARCH/REPLACE block: the text that leads up to it, then its lines before and after."""
    lead, *blocks = _BLOCK_START.split(text)
    for block in blocks:
        if len(pieces := _BLOCK_MARK.split(block, maxsplit=2)) == 3:
            yield lead, pieces[0], pieces[1]
            lead = pieces[2]


def _first(arguments: Json, keys: tuple[str, ...]) -> str:
    return next(filter(None, (string(arguments.get(key)) for key in keys)), "")
