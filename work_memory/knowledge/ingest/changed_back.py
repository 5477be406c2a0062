"""Finding the commits whose change was later undone without a `git revert`.

Code is compared by runs of three words, so that it is recognised after it was reformatted or moved within its file.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from work_memory.git.run import run_git, stream_git
from work_memory.knowledge.ingest.commits import is_code

_Run = tuple[str, str, str]
_WORD = re.compile(r"\w+(?:\.\d+)*")
"""A version number is one word."""
_LEFT_OF_NEW = 0.1
"""At most this share of what the commit brought is still there."""
_BACK_OF_OLD, _FEWEST_BACK = 0.25, 2
"""At least this share of what it took away is there again, and so many runs."""
_MAX_CHANGED_LINES = 400


def changed_back(top: str, tip: str, commits: Sequence[str]) -> Iterator[str]:
    """Those of the commits whose new code is gone at `tip` while their old code is back. Gone alone is a rewrite."""
    runs_in = cache(partial(_runs_in_file, top))
    for commit, (paths, removed, added) in _changes(top, commits).items():
        old, new = _runs(removed) - _runs(added), _runs(added) - _runs(removed)
        now = [runs_in(tip, path) for path in paths] if len(old) >= _FEWEST_BACK else []
        if not (now and all(now)) or sum(any(run in each for each in now) for run in new) > _LEFT_OF_NEW * len(new):
            continue
        taken_away = old.difference(*(runs_in(commit, path) for path in paths))
        back = sum(any(run in each for each in now) for run in taken_away)
        # Where nothing was brought, the old code is the only evidence, so more of it has to be back.
        is_back = back >= max(_FEWEST_BACK, (_BACK_OF_OLD if new else 1 - _BACK_OF_OLD) * len(taken_away))
        # The commit of a branch that was never merged would look the same.
        if is_back and run_git(top, "merge-base", "--is-ancestor", commit, tip) is not None:
            yield commit


def _changes(top: str, commits: Sequence[str]) -> dict[str, tuple[list[str], list[str], list[str]]]:
    """For each small commit: the code files that it changed, and the lines that it removed and added there."""
    found: dict[str, tuple[list[str], list[str], list[str]]] = {}
    options = "--no-walk", "--ignore-missing", "--format=commit %H", "-p", "-U0", "--no-renames", "--no-prefix"
    commit, path, in_header = "", "", False
    for line in stream_git(top, "log", *options, *commits, "--") if commits else ():
        if line.startswith("commit "):
            found[commit := line.split()[1]] = [], [], []
        elif line.startswith("diff --git "):
            both = line.removeprefix("diff --git ")
            path, in_header = both[: len(both) // 2], True
            found[commit][0].extend([path] if is_code(path) else [])
        elif line.startswith("@@"):
            in_header = False
        elif line.startswith(("-", "+")) and not in_header and is_code(path):
            lines = found[commit][2 if line[0] == "+" else 1]
            lines.extend([line[1:]] if len(lines) <= _MAX_CHANGED_LINES else [])
    return {name: each for name, each in found.items() if len(each[1]) + len(each[2]) <= _MAX_CHANGED_LINES}


def _runs_in_file(top: str, commit: str, path: str) -> set[_Run]:
    return _runs([run_git(top, "cat-file", "blob", f"{commit}:{path}") or ""])


def _runs(texts: Iterable[str]) -> set[_Run]:
    """No run reaches from one text into the next."""
    return {run for words in map(_WORD.findall, texts) for run in zip(words, words[1:], words[2:], strict=False)}
