"""Projects: the sightings of repositories, joined where they are one. The order of the sightings never matters."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from work_memory.errors import InputError
from work_memory.locations import base_name, enclosing, normalise, normalise_remote
from work_memory.model import Repo


@dataclass(slots=True)
class Project:
    key: str
    name: str
    keys: frozenset[str]
    """Every `Repo.key` that belongs to it."""
    paths: list[str]
    remotes: list[str]


class Projects:
    """`merges` are pairs of a key and the key it goes into. `renames` are pairs of a key and a name, oldest first."""

    def __init__(
        self, repos: Iterable[Repo], merges: Iterable[tuple[str, str]] = (), renames: Iterable[tuple[str, str]] = ()
    ) -> None:
        self._repos = list(repos)
        self._renames = list(renames)
        groups = _join_by_git(self._repos)
        unmerged = {repo.key: groups.find(repo.key) for repo in self._repos}
        merges = [(groups.find(key), groups.find(into)) for key, into in merges]
        absorbed = {key for key, into in merges if key != into}
        for key, into in merges:
            groups.join(key, into)
        members = defaultdict(list)
        for repo in self._repos:
            members[groups.find(repo.key)].append(repo)
        chosen = {unmerged.get(key): name for key, name in self._renames}
        self._projects = []
        for seen in members.values():
            # What the others were merged into gives the project its key and name.
            leading = [repo for repo in seen if unmerged[repo.key] not in absorbed] if absorbed else seen
            project = _project(seen, leading or seen)
            project.name = chosen.get(unmerged[project.key], project.name)
            self._projects.append(project)
        self._by_key = {key: project for project in self._projects for key in project.keys}

    def __iter__(self) -> Iterator[Project]:
        return iter(sorted(self._projects, key=lambda project: (project.name.casefold(), project.key)))

    def of(self, key: str) -> Project | None:
        return self._by_key.get(key)

    def named(self, name: str) -> Project | None:
        """The project with this key, name, remote, `owner/name` or former name, tried in that order."""
        wanted = name.strip().casefold()
        if project := self._by_key.get(wanted):
            return project
        endings = (f"/{normalise_remote(name) or wanted}", f"/{wanted}")
        searches: tuple[Callable[[], Iterable[str]], ...] = (
            lambda: (project.key for project in self._projects if project.name.casefold() == wanted),
            lambda: (repo.key for repo in self._repos if "/" in wanted and f"/{repo.remote}".endswith(endings)),
            lambda: (key for key, former in self._renames if former.casefold() == wanted),
            lambda: (repo.key for repo in self._repos if repo.name.casefold() == wanted),
        )
        for search in searches:
            found = self._distinct(search())
            if len(found) > 1:
                raise _ambiguous(name, found)
            if found:
                return found[0]
        return None

    def at(self, path: str) -> list[Project]:
        """The projects seen at the deepest recorded folder that holds the path: several if they took turns there."""
        nearest = (self._by_path[folder] for folder in enclosing(normalise(path)) if folder in self._by_path)
        return self._distinct(next(nearest, ()))

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        return _keys_by_path(self._repos)

    def _distinct(self, keys: Iterable[str]) -> list[Project]:
        return [self._by_key[key] for key in sorted({self._by_key[key].key for key in keys if key in self._by_key})]


class _Groups:
    """Disjoint sets of keys, each known by its lowest."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def find(self, key: str) -> str:
        parents = self._parents
        while key in parents:
            parents[key] = key = parents.get(parents[key], parents[key])
        return key

    def join(self, one: str, other: str) -> None:
        if one != other and (one := self.find(one)) != (other := self.find(other)):
            self._parents[max(one, other)] = min(one, other)


def _join_by_git(repos: list[Repo]) -> _Groups:
    groups = _Groups()
    first: dict[str, str] = {}
    for repo in repos:
        for fact in (repo.root_commit, repo.remote):
            if fact:
                groups.join(repo.key, first.setdefault(fact, repo.key))
    in_git = {repo.key for repo in repos if repo.root_commit or repo.remote}
    folders = _keys_by_path(repo for repo in repos if repo.key not in in_git)
    checkouts = _keys_by_path(repo for repo in repos if repo.key in in_git) if folders else {}
    joins = []
    for folder, keys in folders.items():
        nearest = next((checkouts[above] for above in enclosing(folder) if above in checkouts), [])
        if len(set(map(groups.find, nearest))) == 1:
            joins += [(key, nearest[0]) for key in keys]
    for key, owner in joins:
        groups.join(key, owner)
    return groups


def _keys_by_path(repos: Iterable[Repo]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for repo in repos:
        if repo.path:
            keys.setdefault(normalise(repo.path), []).append(repo.key)
    return keys


def _project(seen: list[Repo], leading: list[Repo]) -> Project:
    best = leading[0]
    name = best.name
    if len(leading) > 1:
        best = min(leading, key=lambda repo: (not repo.root_commit, not repo.remote, repo.key))
        name = _likeliest_name(leading)
    paths = sorted({repo.path for repo in seen if repo.path})
    remotes = sorted({repo.remote for repo in seen if repo.remote})
    return Project(best.key, name, frozenset([repo.key for repo in seen]), paths, remotes)


def _likeliest_name(repos: list[Repo]) -> str:
    """The name that a remote confirms, else that of a checkout's folder, else the commonest and shortest."""
    if len({repo.name for repo in repos}) == 1:
        return repos[0].name
    counts = Counter(repo.name for repo in repos)
    published = {repo.remote.rpartition("/")[2] for repo in repos}

    def rank(repo: Repo) -> tuple[bool, bool, bool, int, int, str]:
        name = repo.name
        is_folder = not (repo.root_commit or repo.remote)
        return is_folder, name.lower() not in published, name != base_name(repo.path), -counts[name], len(name), name

    return min(repos, key=rank).name


def _ambiguous(name: str, candidates: list[Project]) -> InputError:
    lines = [f"  {each.key}  {each.name}  {', '.join(each.paths + each.remotes)}" for each in candidates]
    advice = "Give its key, path or remote, or rename one with `work-memory repos rename`."
    return InputError("\n".join([f"{len(candidates)} projects answer to {name!r}:", *lines, advice]))
