"""Which places are one project: first by what git said, then by the user's merges and splits.

In doubt they stay apart, since a merge mends a split and nothing mends a leak.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from work_memory.model import Repo
from work_memory.util.path_spelling import enclosing, normalise

REDACTED = "[REDACTED:"
"""Different paths and remotes can read alike once they hold this, so such a one joins nothing."""


class Grouping:
    def __init__(self, repos: list[Repo]) -> None:
        self._with_own_remote = {repo.place for repo in repos if repo.remote and not repo.is_remote_borrowed}
        self.remotes = dict.fromkeys([repo.place for repo in repos], frozenset[str]())
        self.remotes |= _remotes_by_place(list(filter(self.counts_remote, repos)))
        self.by_git = _group_by_remote(self.remotes)
        """For each place, a label that it shares with those that git joins it to."""
        self.checkout_of: dict[str, str] = {}
        """For a folder that was seen without git, the checkout at or above its path."""
        self._join_by_key(repos)
        self._join_by_path(repos)
        self.group = dict(self.by_git)
        """The labels after the user's changes."""
        self.absorbed: set[str] = set()
        """The places that were merged into others."""
        self._repos = repos
        self._names: dict[str, tuple[int, str]] = {}
        self._changes = 0

    def counts_remote(self, repo: Repo) -> bool:
        return bool(repo.remote) and not (repo.is_remote_borrowed and repo.place in self._with_own_remote)

    def merge(self, place: str, into: str) -> None:
        if self.group[place] != self.group[into]:
            members = self._members(place)
            self.absorbed |= members
            self.group |= dict.fromkeys(members, self.group[into])

    def rename(self, place: str, name: str) -> None:
        self._changes += 1
        if place in self.absorbed:  # Another machine renamed it before it learned of the merge.
            named = {each for each in self._members(place) if self.by_git[each] == self.by_git[place]}
        else:
            named = self._members(place) - self.absorbed
        self._names |= dict.fromkeys(named, (self._changes, name))

    def chosen_name(self, places: Iterable[str]) -> str:
        return max((self._names[place] for place in places if place in self._names), default=(0, ""))[1]

    def split(self, apart: set[str], rest: set[str]) -> None:
        """Separate the places from the rest. One that neither side lists was seen later, and follows its like."""
        self._changes += 1
        for label in {self.group[place] for place in apart} & {self.group[place] for place in rest}:
            members = {place for place, own in self.group.items() if own == label}
            sides = members & apart, members & rest - apart
            leaving = sides[0] | {place for place in members - apart - rest if self._follows(place, *sides)}
            staying = members - leaving
            self.group |= dict.fromkeys(leaving, f"{label} split {self._changes}")
            for side in (leaving, staying):
                if side <= self.absorbed:
                    self.absorbed -= side
            kept = {self._names.get(place) for place in staying}
            self._names = {
                place: name for place, name in self._names.items() if place not in leaving or name not in kept
            }

    @cached_property
    def _paths(self) -> dict[str, str]:
        return {repo.place: normalise(repo.path) for repo in self._repos}

    def _members(self, place: str) -> set[str]:
        label = self.group[place]
        return {each for each, own in self.group.items() if own == label}

    def _follows(self, place: str, apart: set[str], rest: set[str]) -> bool:
        def likeness(other: str) -> tuple[bool, bool, int, bool]:
            own, others = self.remotes[place], self.remotes[other]
            top = self._paths[other]
            is_inside = top in enclosing(self._paths[place])
            return self.by_git[place] == self.by_git[other], bool(own & others), is_inside * len(top), own == others

        return max(map(likeness, apart)) > max(map(likeness, rest), default=())

    def _join_by_key(self, repos: list[Repo]) -> None:
        """Clones without a remote are one, and belong to their repository's project if there is only one."""
        published = defaultdict(set)
        for repo in repos:
            if self.remotes[repo.place]:
                published[repo.key].add(self.by_git[repo.place])
        for repo in repos:
            if not self.remotes[repo.place]:
                labels = published[repo.key]
                self.by_git[repo.place] = min(labels) if len(labels) == 1 else repo.key

    def _join_by_path(self, repos: list[Repo]) -> None:
        in_git = {repo.key for repo in repos if repo.is_git}
        located = [repo for repo in repos if repo.path and REDACTED not in repo.path]
        folders = [repo for repo in located if repo.key not in in_git]
        checkouts = defaultdict(list)
        for repo in located if folders else ():
            if repo.key in in_git:
                checkouts[normalise(repo.path)].append(repo.place)
        for folder in folders:
            nearest = next((checkouts[top] for top in enclosing(normalise(folder.path)) if top in checkouts), [])
            if len({self.by_git[place] for place in nearest}) == 1:
                self.checkout_of[folder.place] = min(nearest)
                self.by_git[folder.place] = self.by_git[nearest[0]]


def _remotes_by_place(repos: list[Repo]) -> dict[str, frozenset[str]]:
    seen: dict[str, set[str]] = {repo.place: set() for repo in repos}
    for repo in repos:
        if REDACTED in repo.remote:  # Without a first commit, the key was derived from the whole remote.
            seen[repo.place].add(f"{repo.remote} {repo.place if repo.root_commit else repo.key}")
        else:
            seen[repo.place].add(repo.remote)
    for repo in repos:
        if REDACTED in repo.path and len(seen[repo.place]) > 1:  # These may have been several checkouts.
            seen[repo.place] = {f"{REDACTED} {repo.place}"}
    return {place: frozenset(remotes) for place, remotes in seen.items()}


def _group_by_remote(remotes: dict[str, frozenset[str]]) -> dict[str, str]:
    """A place joins the checkout that was seen with all of its remotes and more, if there is only one such history.

    So a changed remote keeps a project together. But where two checkouts went from one remote to different ones,
    that remote was a template or the origin of two forks, and joins neither.
    """
    histories = set(filter(None, remotes.values()))
    holding = defaultdict(list)
    for history in histories:
        for remote in history:
            holding[remote].append(history)
    longest = {history for history in histories if not any(history < other for other in holding[min(history)])}
    labels = {}
    for history in histories:
        around = [other for other in holding[min(history)] if other in longest and history <= other]
        labels[history] = "\n".join(sorted(around[0] if len(around) == 1 else history))
    return {place: labels[history] for place, history in remotes.items() if history}
