"""Commits with the lines that they changed, and the commit that last changed each line of a file."""

import codecs
import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from work_memory.git.run import run_git, stream_git

MAX_CHANGED_LINES = 50_000
"""Read of one commit. Only generated or vendored code comes in greater amounts."""
_MAX_LINE = 2_000
_AT_ONCE = 200
"""Hashes in one command line, which Windows limits to 32,000 characters."""
_PATCH = ("-p", "-U0", "-M", "--inter-hunk-context=0", "--src-prefix=a/", "--dst-prefix=b/", "--no-color")
_HEADER = ("--format=%x00%H %at %ct%n%B%n%x00", "--no-notes", "--root")
_HUNK = re.compile(r"@@ -[\d,]+ \+(\d+)")
_BLAMED = re.compile(r"([0-9a-f]{40,64}) (\d+) (\d+)")


@dataclass(slots=True)
class Hunk:
    """Lines that were changed side by side."""

    path: str
    old_path: str
    start: int
    """The number of the first added line."""
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


@dataclass(slots=True)
class CommitDiff:
    hash: str
    """Empty for changes that are not committed."""
    authored: int
    """In epoch seconds. Amending and rebasing keep it."""
    committed: int
    message: str = ""
    hunks: list[Hunk] = field(default_factory=list)

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()


class BlamedLine(NamedTuple):
    number: int
    commit: str
    """Empty if the line is not committed."""
    path_then: str
    number_then: int
    path_before: str
    """What the file was called before that commit."""


def resolve(top: str, revision: str) -> str:
    """The hash of the commit that a name stands for, or ""."""
    return run_git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}") or ""


def read_commits(top: str, hashes: Sequence[str], paths: Iterable[str] = ()) -> Iterator[CommitDiff]:
    """The commits with their changes, or those to some paths. A merge has all that it brought to its first parent."""
    literal = [f":(literal){path}" for path in paths]
    for start in range(0, len(hashes), _AT_ONCE):
        some = hashes[start : start + _AT_ONCE]
        yield from _parsed(stream_git(top, "show", *_HEADER, *_PATCH, "-m", "--first-parent", *some, "--", *literal))


def commit_times(top: str, hashes: Sequence[str]) -> dict[str, int]:
    """When those of the commits that the repository has were committed, by their whole hashes."""
    times: dict[str, int] = {}
    for start in range(0, len(hashes), _AT_ONCE):
        some = [f"{name}^{{commit}}" for name in hashes[start : start + _AT_ONCE]]
        listed = run_git(top, "rev-list", "--no-walk", "--ignore-missing", "--timestamp", *some, "--") or ""
        times |= {name: int(time) for time, name in map(str.split, listed.splitlines())}
    return times


def commits_changing(top: str, paths: Iterable[str], since: int, until: int, limit: int) -> list[str]:
    """The first commits of a period that change the paths, on any local or remote branch."""
    period = f"--since=@{since}", f"--until=@{until}"
    literal = (f":(literal){path}" for path in paths)
    listed = run_git(top, "rev-list", "--no-merges", *period, "HEAD", "--branches", "--remotes", "--", *literal)
    return (listed or "").split()[::-1][:limit]


def uncommitted_hunks(top: str, path: str) -> list[Hunk]:
    """How a file differs from the last commit."""
    lines = stream_git(top, "diff", *_PATCH, "HEAD", "--", f":(literal){path}")
    return next(_parsed(lines, CommitDiff("", 0, 0))).hunks


def blame_lines(top: str, path: str, start: int = 0, end: int = 0) -> list[BlamedLine] | None:
    """As `git blame`, passing over white space and the commits in `.git-blame-ignore-revs`. None if git cannot tell."""
    options = ["--porcelain", "-w", *([f"-L{start},{end}"] if start else [])]
    output = None
    if os.path.isfile(os.path.join(top, ".git-blame-ignore-revs")):
        output = run_git(top, "blame", *options, "--ignore-revs-file=.git-blame-ignore-revs", "--", path)
    if (output := output or run_git(top, "blame", *options, "--", path)) is None:
        return None
    lines, commit, then, now = [], "", 0, 0
    names: dict[str, str] = {}
    former_names: dict[str, str] = {}
    for line in output.split("\n"):
        if line.startswith("\t"):
            name = names.get(commit, path)
            lines.append(
                BlamedLine(now, commit if commit.strip("0") else "", name, then, former_names.get(commit, name))
            )
        elif found := _BLAMED.match(line):
            commit, then, now = found[1], int(found[2]), int(found[3])
        elif line.startswith("filename "):
            names[commit] = _unquoted(line.partition(" ")[2])
        elif line.startswith("previous "):
            former_names[commit] = _unquoted(line.split(" ", 2)[2])
    return lines


def _parsed(lines: Generator[str, None, None], commit: CommitDiff | None = None) -> Iterator[CommitDiff]:
    """Git allows no NUL in a message, and every line of a patch starts with a sign, so a NUL marks a header."""
    hunk, old, new, room = None, "", "", MAX_CHANGED_LINES
    with closing(lines):
        for line in lines:
            sign = line[:1]
            if sign == "\0":
                if commit:
                    yield commit
                name, *times = line[1:].split(" ")
                authored, committed = (int(each) if each.isdigit() else 0 for each in times)
                message = "\n".join(iter(lambda: next(lines, "\0"), "\0"))
                commit, hunk, room = CommitDiff(name, authored, committed, message), None, MAX_CHANGED_LINES
            elif hunk and sign in ("+", "-"):
                if (room := room - 1) >= 0:
                    (hunk.added if sign == "+" else hunk.removed).append(line[1:] if len(line) < _MAX_LINE else "")
            elif line.startswith("diff "):
                hunk = None
            elif line.startswith("--- "):
                old = _path(line)
            elif line.startswith("+++ "):
                new = _path(line)
            elif commit and room > 0 and (found := _HUNK.match(line)):
                commit.hunks.append(hunk := Hunk(new or old, old or new, int(found[1])))
    if commit:
        yield commit


def _path(header: str) -> str:
    name = _unquoted(header[4:].removesuffix("\t"))
    return "" if name == "/dev/null" else name[2:]


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
