"""What the config keeps out of the store. Matching ignores letter case, so a doubt falls on the side of excluding."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from work_memory import mounts
from work_memory.capture.identity import checkout_around
from work_memory.config import Config
from work_memory.locations import base_name, is_absolute, normalise, normalise_remote
from work_memory.model import Event, Repo

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Exclusions:
    def __init__(self, config: Config) -> None:
        repos = config.exclude_repos
        self._sources = _any_of(_glob(_label(name)) + "(?:-.*)?" for name in config.exclude_sources)
        self._names = _any_of(_glob(name.rstrip("/\\")) for name in repos)
        self._remotes = _any_of(_at_any_depth(normalise_remote(name) or name.removesuffix(".git")) for name in repos)
        self._folders = _any_of(form for name in repos if re.search(r"[/\\]", name) for form in _path_forms(name))
        self._paths = _any_of(form for pattern in config.exclude_paths for form in _path_forms(pattern))
        self.folder = lru_cache(maxsize=4096)(self._folder)

    def source(self, name: str) -> bool:
        """Whether a source is excluded. `vscode` also covers `vscode-copilot`."""
        return bool(self._sources and self._sources.fullmatch(_label(name)))

    def repo(self, repo: Repo) -> bool:
        """Whether a repository is excluded by name, remote or folder. A worktree goes with its main checkout."""
        if not (self._names or self._paths):
            return False
        folders = [repo.path]
        if checkout := checkout_around(repo.path):
            folders += [str(checkout.top), str(checkout.main)]
        return (
            _matches(self._names, [repo.name, *map(base_name, folders)])
            or _matches(self._remotes, [repo.remote])
            or _matches(self._folders, map(normalise, folders))
            or any(map(self.path, folders))
        )

    def event(self, event: Event, repo: Repo) -> bool:
        """Whether an event of an allowed repository is excluded by its source, its directory or a file it lists."""
        return (
            self.source(event.source)
            or bool(event.cwd and self.folder(event.cwd))
            or any(self.path(file, repo.path) for file in event.files)
        )

    def _folder(self, path: str) -> bool:
        """Whether a working directory is excluded, itself or with the checkout around it."""
        if not (self._names or self._paths):
            return False
        checkout = checkout_around(path)
        seen = Repo("", "", str(checkout.top), checkout.remote()) if checkout else Repo("", "", path)
        return self.path(path) or self.repo(seen)

    def path(self, path: str, base: str = "") -> bool:
        """Whether a file or folder, or a folder above it, is excluded. A relative path starts at `base`."""
        if not self._paths or not path:
            return False
        spelled = normalise(os.path.expanduser(path))
        if base and not is_absolute(spelled):
            spelled = normalise(f"{base}/{spelled}")
        return bool(self._paths.fullmatch(spelled))


def _label(source: str) -> str:
    return re.sub(r"[\s_]", "-", source)


def _matches(pattern: re.Pattern[str] | None, values: Iterable[str]) -> bool:
    return pattern is not None and any(map(pattern.fullmatch, filter(None, values)))


def _any_of(expressions: Iterable[str]) -> re.Pattern[str] | None:
    joined = "|".join(expressions)
    return re.compile(joined, re.IGNORECASE | re.DOTALL) if joined else None


def _path_forms(pattern: str) -> Iterator[str]:
    """Expressions for a path pattern as it is written, and as it is with symbolic links followed."""
    expanded = os.path.expanduser(os.path.expandvars(pattern).replace("\\", "/"))
    if not is_absolute(normalise(expanded)):
        yield _at_any_depth(normalise(expanded))
        return
    yield _with_contents(normalise(expanded))
    if os.path.isabs(expanded) and mounts.answers(expanded):
        yield _with_contents(normalise(os.path.realpath(expanded)))


def _at_any_depth(pattern: str) -> str:
    return "(?:.*/)?" + _with_contents(pattern.removeprefix("**/"))


def _with_contents(pattern: str) -> str:
    return _glob(re.sub(r"/\*{0,2}$", "", pattern)) + "(?:/.*)?"


def _glob(pattern: str) -> str:
    def translate(match: re.Match[str]) -> str:
        piece = match[0]
        if len(piece) > 2 and piece[0] == "[":  # a set of characters, or a folder that is really called [id]
            members = "".join(map(_member, re.findall(r".-.|.", piece[1:-1].removeprefix("!"))))
            return f"(?:{re.escape(piece)}|[{'^/' if piece[1] == '!' else ''}{members}])"
        return _WILDCARDS.get(piece) or re.escape(piece)

    return re.sub(r"\*\*/?|\[[^]/]+\]|.", translate, pattern)


def _member(piece: str) -> str:
    return "-".join(map(re.escape, sorted(piece[::2])))
