"""What the config keeps out of the store. Matching ignores letter case, so a doubt falls on the side of excluding."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from work_memory.capture.excluded_checkouts import ExcludedCheckouts, Facts
from work_memory.config import Config
from work_memory.git.checkout import Checkout
from work_memory.git.identity import checkout_around, identify, is_missing
from work_memory.model import Event, Json, Repo
from work_memory.times import from_timestamp
from work_memory.util import mounts
from work_memory.util.path_spelling import base_name, enclosing, is_absolute, normalise, normalise_remote, tidy

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_ENTERED = re.compile(r"""(?:\b(?:cd|pushd|Set-Location)|\b(?:git|make) -C) +(?:"([^"]+)"|'([^']+)'|([^\s;&|)]+))""")
_HOMES = ("/root", "/home/*", "/Users/*", "c:/users/*")
_NEVER, _ALWAYS = -math.inf, math.inf


class Exclusions:
    def __init__(self, config: Config) -> None:
        repos = config.exclude_repos
        self._entries = [*repos, *config.exclude_paths]
        self._sources = _any_of(_glob(_label(name)) + "(?:-.*)?" for name in config.exclude_sources)
        self._names = _any_of(_glob(name.rstrip("/\\")) for name in repos)
        self._remotes = _any_of(_at_any_depth(normalise_remote(name) or name.removesuffix(".git")) for name in repos)
        self._folders = _any_of(form for name in repos if re.search(r"[/\\]", name) for form in _path_forms(name))
        self._paths = _any_of(form for pattern in config.exclude_paths for form in _path_forms(pattern))
        self._checkouts = ExcludedCheckouts(config.excluded_checkouts)
        self._until = lru_cache(maxsize=4096)(self._excluded_until)
        self.repo = lru_cache(maxsize=4096)(self._repo)
        self._is_foreign_clone = lru_cache(maxsize=4096)(self._foreign_clone)

    def source(self, name: str) -> bool:
        """Whether a source is excluded. `vscode` also covers `vscode-copilot`."""
        return bool(self._sources and self._sources.fullmatch(_label(name)))

    def folder(self, path: str) -> bool:
        """Whether a working directory is excluded: itself, a folder above it, or a past or present checkout."""
        return self._until(path) == _ALWAYS

    def event(self, event: Event, repo: Repo) -> bool:
        """Whether an event of an allowed repository is excluded by its source, a folder that it works in, or a file."""
        if self.source(event.source):
            return True
        if not self._entries:
            return False
        until = max(self._until(event.cwd or ""), self._until(repo.path))
        is_in_folder = until != _NEVER and from_timestamp(event.timestamp) / 1000 <= until
        if is_in_folder or any(self.path(file, repo.path) for file in event.files):
            return True
        entered = ["".join(found) for found in _ENTERED.findall(event.command_text or "")]
        folders = [_within(event.cwd or repo.path, folder) for folder in entered]
        return any(map(self.folder, folders + [os.path.dirname(_within(repo.path, file)) for file in event.edited]))

    def record(self, record: Json, sightings: Sequence[Repo]) -> bool:
        """Whether a stored event is excluded, given what was seen of its repository at its path.

        Its list of files also has those that it only mentions, which do not exclude it.
        """
        event = Event.from_json(record)
        repo = Repo(event.repo_key, event.repo_name, event.repo_path)
        if self._paths:
            said = f"{event.title}\n{event.text}".casefold()
            event.files = [
                file for file in event.files if file in event.edited or base_name(file).casefold() not in said
            ]
            event.files += record.get("touched", ())
        if any(is_absolute(normalise(each)) and self.folder(each) for each in record.get("touched", ())):
            return True
        is_clone = any(map(self._is_foreign_clone, sightings))
        return any(map(self.repo, [*sightings, repo])) or is_clone or self.event(event, repo)

    def look_for_checkouts(self) -> None:
        """Remember the checkouts in the excluded folders and up to two levels down, while they are there."""
        for folder in filter(os.path.isabs, map(_expanded, self._entries)):
            if mounts.is_folder(folder):
                with suppress(OSError):
                    for depth in (".git", "*/.git", "*/*/.git"):
                        for found in Path(folder).glob(depth):
                            self.repo(identify(str(found.parent)))

    def _repo(self, repo: Repo) -> bool:
        """Whether a repository is excluded by name, remote or folder. A worktree goes with its main checkout."""
        if not self._entries:
            return False
        checkout = checkout_around(repo.path)
        is_present = bool(
            checkout and (str(checkout.top), checkout.remote()) == (os.path.realpath(repo.path), repo.remote)
        )
        folders = [repo.path, str(checkout.main)] if checkout and is_present else [repo.path]
        facts = Facts(repo.name, repo.remote, repo.root_commit, folders)
        if not self._covers(facts):
            return self.folder(repo.path)
        if repo.is_git and repo.path:
            self._checkouts.remember(facts, is_present=is_present)
        return True

    def _excluded_until(self, path: str) -> float:
        """Up to what time, in epoch seconds, what happens in the folder is excluded."""
        if not (self._entries and path):
            return _NEVER
        checkouts = list(_checkouts_around(path))
        is_inside = bool(checkouts) and not is_missing(path)
        # In a checkout, the name of a mere subfolder is not that of a repository.
        if self._holds(path, by_name=not is_inside) or any(self._covers_checkout(each, path) for each in checkouts):
            return _ALWAYS
        until, tops = _NEVER, {normalise(str(each.top)) for each in checkouts}
        for folder in enclosing(normalise(path)):
            if (known := self._checkouts.at(folder)) and self._covers(known[0]):
                is_replaced = bool(tops) and normalise(os.path.realpath(folder)) in tops
                until = max(until, known[1] if is_replaced else _ALWAYS)
        return until

    def _covers_checkout(self, checkout: Checkout, reached_as: str) -> bool:
        remote, main = checkout.remote(), str(checkout.main)
        facts = Facts(checkout.main.name.removesuffix(".git"), remote, "", [str(checkout.top), main])
        if not self._covers(facts):
            return False
        links = [each for each in enclosing(reached_as) if os.path.realpath(each) == str(checkout.top)]
        for folder in {str(each) for each in (checkout.top, checkout.main, *checkout.worktrees(), *links)}:
            if self._covers(own := facts._replace(folders=[folder, main])):
                self._checkouts.remember(own, is_present=True)
        return True

    def _covers(self, facts: Facts) -> bool:
        return (
            _matches(self._names, [facts.name])
            or _matches(self._remotes, [facts.remote])
            or any(self._holds(folder, by_name=True) for folder in facts.folders)
        )

    def _holds(self, path: str, *, by_name: bool) -> bool:
        """Whether an entry names the folder or one above it."""
        spelled = normalise(path)
        is_named = by_name and _matches(self._names, map(base_name, enclosing(spelled)))
        return is_named or _matches(self._folders, [spelled]) or self.path(path)

    def _foreign_clone(self, repo: Repo) -> bool:
        """Whether this is another machine's clone of a checkout that is excluded here. Its path says nothing."""
        if not repo.is_git:
            return False
        is_same = any(
            facts.remote == repo.remote if facts.remote and repo.remote else facts.root_commit == repo.root_commit != ""
            for facts in self._covered
        )
        return is_same and is_missing(repo.path)

    @cached_property
    def _covered(self) -> list[Facts]:
        return [facts for facts in self._checkouts if self._covers(facts)]

    def path(self, path: str, base: str = "") -> bool:
        """Whether a file or folder, or a folder above it, is excluded. A relative path starts at `base`."""
        if not self._paths or not path:
            return False
        spelled = normalise(os.path.expanduser(path))
        if base and not is_absolute(spelled):
            spelled = normalise(f"{base}/{spelled}")
        return bool(self._paths.fullmatch(spelled))


def _checkouts_around(path: str) -> Iterator[Checkout]:
    """The nearest checkout, then those that it is nested in."""
    while checkout := checkout_around(path):
        yield checkout
        if checkout.top.parent in (checkout.top, Path.home().resolve()):
            return
        path = str(checkout.top.parent)


def _within(folder: str, path: str) -> str:
    spelled = tidy(os.path.expanduser(path))
    return spelled if is_absolute(spelled) or not folder else tidy(f"{folder}/{spelled}")


def _expanded(pattern: str) -> str:
    return os.path.expanduser(os.path.expandvars(pattern).replace("\\", "/"))


def _label(source: str) -> str:
    return re.sub(r"[\s_]", "-", source)


def _matches(pattern: re.Pattern[str] | None, values: Iterable[str]) -> bool:
    return pattern is not None and any(map(pattern.fullmatch, filter(None, values)))


def _any_of(expressions: Iterable[str]) -> re.Pattern[str] | None:
    joined = "|".join(expressions)
    return re.compile(joined, re.IGNORECASE | re.DOTALL) if joined else None


def _path_forms(pattern: str) -> Iterator[str]:
    """Expressions for a path pattern as it is written, and as it is with symbolic links followed."""
    expanded = _expanded(pattern)
    if not is_absolute(normalise(expanded)):
        yield _at_any_depth(normalise(expanded))
        return
    yield _with_contents(normalise(expanded))
    if pattern[:2] in ("~/", "~\\"):  # what sync brings lies in the user's home on another machine
        beside = normalise(str(Path.home().parent)).rstrip("/")
        for home in [*_HOMES, *([f"{beside}/*"] if "/" in beside else [])]:
            yield _with_contents(normalise(f"{home}/{pattern[2:]}"))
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
