"""Claude Desktop's Cowork: Claude Code's transcripts, written in a sandbox that has the user's folders mounted."""

import ntpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from work_memory.sources.agents.claude_code import SOURCE as CLAUDE_CODE
from work_memory.sources.base import Bookmark, Chat, Item
from work_memory.sources.parsing.files import folder_within, load_side_file, string

_MOUNTED = re.compile(r"/sessions/[^/]+/mnt/([^/]+)/?(.*)")
_SANDBOX = re.compile(r"^/sessions/|local-agent-mode-sessions")
_UPLOADS = re.compile(r"\s*<uploaded_files>.*?</uploaded_files>\s*", re.DOTALL)


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    home = next((folder.parent for folder in path.absolute().parents if folder.name == ".claude"), None)
    about = load_side_file(Path(f"{home}.json")) if home else {}
    chosen = list(filter(None, map(string, about.get("userSelectedFolders") or ())))
    by_name = {ntpath.basename(folder.rstrip("/\\")): folder for folder in chosen}

    def outside(inner: str | None) -> str | None:
        """A path as the user knows it. None for what exists only in the sandbox."""
        if (mounted := _MOUNTED.fullmatch(inner or "")) and mounted[1] in by_name:
            return folder_within(by_name[mounted[1]], mounted[2])
        return None if _SANDBOX.search(inner or "") else inner

    for item in CLAUDE_CODE.read(path, bookmark):
        if not isinstance(item, Chat):
            yield item
            continue
        messages = [
            replace(
                message,
                text=_UPLOADS.sub("", message.text) or message.text if message.role == "user" else message.text,
                # That its shell tool reports no error is not known to mean an exit code of zero.
                result=message.result and replace(message.result, is_error=message.result.is_error or None),
                cwd=outside(message.cwd),
                moved_to=outside(message.moved_to),
                edits=[edit._replace(path=known) for edit in message.edits if (known := outside(edit.path))],
            )
            for message in item.messages
        ]
        cwd = next(iter(chosen), None) or outside(item.cwd)
        title = string(about.get("title")) or item.title
        yield replace(item, messages=messages, cwd=cwd, title=title, other_folders=chosen[1:])
