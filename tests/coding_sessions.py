"""Agents' sessions that edit and commit in a real repository, on a clock that the test moves."""

import os
from itertools import count
from unittest.mock import patch

from histories import START, claude, tool_result, tool_use, write
from support import git

from work_memory.times import to_timestamp

HOUR, DAY = 3_600, 86_400
_numbers = count(1)


def code(name, lines=12):
    """Lines that no other name's code has."""
    return "".join(f"{name}_value_{number} = compute_{name}({number})\n" for number in range(lines))


def dated_git(folder, second, *args):
    """Run git so many seconds after `START`."""
    date = f"{START // 1000 + second} +0000"
    with patch.dict(os.environ, GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date):
        return git(folder, *args)


def commit_by_hand(folder, second, message, files=None):
    for path, text in (files or {}).items():
        write(folder / path, text)
    git(folder, "add", "-A")
    dated_git(folder, second, "commit", "-m", message)
    return git(folder, "rev-parse", "HEAD")


class CodingSession:
    """Writes a Claude Code transcript into the home. `recorded` is the folder that it says it worked in."""

    def __init__(self, home, session_id, folder, second=0, recorded=None):
        self.path = home / f".claude/projects/p/{session_id}.jsonl"
        self.id, self.folder, self.second, self.recorded = session_id, folder, second, recorded or folder
        self.records = []

    def ask(self, text):
        return self._add("user", text)

    def say(self, text):
        return self._add("assistant", [{"type": "text", "text": text}])

    def edit(self, path, new, old=None):
        """Replace `old`, or else append."""
        file = self.folder / path
        before = file.read_text("utf-8") if file.exists() else ""
        write(file, before.replace(old, new) if old else before + new)
        whole = f"{self.recorded}/{path}"
        return self._call("Edit", "The file has been updated.", file_path=whole, old_string=old or "", new_string=new)

    def run(self, command, output=""):
        return self._call("Bash", output, command=command)

    def commit(self, message, *, quiet=False):
        git(self.folder, "add", "-A")
        output = dated_git(self.folder, self.second + 2, "commit", "-m", message)
        self.run(f'git add -A && git commit {"-q " * quiet}-m "{message}"', "" if quiet else output)
        return git(self.folder, "rev-parse", "HEAD")

    def _call(self, tool, output, **arguments):
        call = f"call-{next(_numbers)}"
        return self._add("assistant", [tool_use(call, tool, **arguments)])._add("user", [tool_result(call, output)])

    def _add(self, kind, content):
        self.second += 1
        time = to_timestamp(START + self.second * 1000)
        self.records.append(
            claude(next(_numbers), kind, content, sessionId=self.id, cwd=str(self.recorded), timestamp=time)
        )
        write(self.path, self.records)
        return self
