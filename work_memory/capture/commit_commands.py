"""The commits that a stored command made and the pull requests that it opened, by its text and its kept output."""

import re
from typing import NamedTuple

from work_memory.model import FAILED, Json

_COMMIT = re.compile(r"(?:^|[\s;&(])git (?:-[cC] \S+ |--\S+ )*commit\b([^\n]*)(?=(?:\n\s*([^\n]*))?)")
_MESSAGE = re.compile(r"""\s(?:-[a-z]*m|--message)[ =]*(?:"(?!\$\()((?:[^"\\]|\\.)+)|'([^']+)|([^\s"';&|]+))""")
_PRINTED = re.compile(r"^(?:\[[^\]\n]+ ([0-9a-f]{7,40})\] (.*)|(?:ok ✓ )?([0-9a-f]{7,40})(?: .*)?)$", re.MULTILINE)
_OPENS = re.compile(r"(?:gh pr|glab mr) (?:create|new)|hub pull-request")
_PULL_REQUEST = re.compile(r"^https://\S+/(?:pull|merge_requests|pull-requests)/(\d+)$", re.MULTILINE)


class Made(NamedTuple):
    hashes: list[str]
    subjects: list[str]
    """They outlast a hash when a commit is amended, rebased or squashed."""
    pull_requests: list[str]
    """Their numbers."""


def commits_made_by(record: Json) -> Made:
    """`commit_refs` alone will not do, since it also has the hashes that a command only names."""
    command = record.get("command_text", "")
    output = record.get("text", "").removeprefix(command)
    made = Made([], [], _PULL_REQUEST.findall(output) if "://" in output and _OPENS.search(command) else [])
    if "git" not in command:
        return made
    for bracketed, subject, bare in _PRINTED.findall(output):
        if bracketed or (bare in record.get("commit_refs", ()) and "commit" in command):
            made.hashes.append(bracketed or bare)
            made.subjects.extend([subject] if subject else [])
    if made.hashes or record.get("outcome") != FAILED:
        for options, next_line in _COMMIT.findall(command):
            if typed := _MESSAGE.search(options):
                made.subjects.append(re.sub(r'\\(["`$\\])', r"\1", typed[1] or "") or typed[2] or typed[3])
            elif "<<" in options and next_line:
                made.subjects.append(next_line)
    return made
