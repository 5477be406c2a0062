"""The folders in which tools keep a repository's worktrees."""

import re
from typing import NamedTuple

from work_memory.util.path_spelling import normalise

_LAYOUTS = [
    # Codex: ~/.codex/worktrees/ID/REPO
    r"(?P<home>.*/\.codex/worktrees)/[^/]+/(?P<repo>[^/]+)",
    # Claude Code and others, inside the checkout: REPO/.claude/worktrees/NAME, REPO/.worktrees/NAME
    r"(?P<home>.*)/(?P<repo>[^/]+)/(?:\.claude/worktrees|\.worktrees|\.conductor)/[^/]+",
    # Conductor, Cursor and others: ~/conductor/workspaces/REPO/NAME, ~/.cursor/worktrees/REPO/NAME
    r"(?P<home>.*/(?:conductor/workspaces|\.?worktrees|\.[\w-]+-worktrees))/(?P<repo>[^/]+)/[^/]+",
    # VS Code and others, beside the checkout: REPO.worktrees/NAME
    r"(?P<home>.*)/(?P<repo>[^/]+?)(?:[.-]|__)worktrees/[^/]+",
]


class WorktreeFamily(NamedTuple):
    """The worktrees that one tool made for repositories of one name."""

    home: str
    repo: str


def family_of(path: str) -> WorktreeFamily | None:
    """None if the path is in no known layout."""
    found = next(filter(None, (re.fullmatch(layout, normalise(path)) for layout in _LAYOUTS)), None)
    return WorktreeFamily(found["home"], found["repo"].casefold()) if found else None
