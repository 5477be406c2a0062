"""Telling a removed worktree by the place where tools put them."""

import re
from typing import NamedTuple

from work_memory.git.identity import is_missing

# Inside the checkout, as `shop/.claude/worktrees/NAME`, or beside it, as `shop.worktrees/NAME`.
_LAYOUT = re.compile(
    r"(.+?)(?:[/\\](?:\.(?:claude|gemini)[/\\]worktrees|\.worktrees|\.trees|\.conductor)|(?<![/\\])[.-]worktrees)"
    r"[/\\][^/\\]+"
)
_HOME = re.compile(r"(?:^/root|[/\\](?:home|Users)[/\\][^/\\]+)$")


class RemovedWorktree(NamedTuple):
    top: str
    main: str
    """The checkout that it was made from."""


def removed_worktree(folder: str) -> RemovedWorktree | None:
    """A home folder's own `.worktrees` holds those of many repositories, so it tells nothing."""
    found = _LAYOUT.match(folder)
    return RemovedWorktree(found[0], found[1]) if found and not _HOME.search(found[1]) and is_missing(folder) else None
