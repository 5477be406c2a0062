"""Projects: the places where repositories were seen, joined where they are one.

A place is one repository at one path. Events are indexed by place, so two clones of one template can be told apart
although they share a `Repo.key`. The order of the sightings never matters, and changes apply in that of their clocks.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from work_memory.errors import InputError
from work_memory.model import Json, Repo
from work_memory.projects.grouping import REDACTED, Grouping
from work_memory.projects.names import likeliest_name, most_telling, words_in
from work_memory.util.path_spelling import enclosing, normalise, normalise_remote

CHANGES = ("merge", "split", "rename", "join")


@dataclass(slots=True)
class Project:
    """The places that are one repository."""

    key: str
    """Its repository's `Repo.key` or, if another project has that too, one of its places."""
    name: str
    places: frozenset[str]
    paths: list[str]
    remotes: list[str]
    is_named_by_user: bool = False
    """By a rename or a merge, or it has taken in a folder that was called something else."""


class Projects:
    """Made from the archive's `repo` records, and its changes to projects with the oldest first."""

    def __init__(self, sightings: Iterable[Json], changes: Sequence[Json] = ()) -> None:
        self._records, self._changes = list(sightings), changes
        self._sightings = {record["id"]: Repo.from_record(record) for record in self._records}
        self._repos = list(self._sightings.values())
        self._grouping = grouping = Grouping(self._repos)
        self._former_names: list[tuple[str, str]] = []
        self._anchors: dict[str, str] = {}
        self._joined = self._joins()
        for place, into in self._joined.items():
            grouping.merge(place, into.place)
        for change in changes:
            if change["action"] != "join":
                self._apply(change)
        members = defaultdict(list)
        for repo in self._repos:
            members[grouping.group[repo.place]].append(repo)
        sharers = Counter(key for seen in members.values() for key in {repo.key for repo in seen})
        self._projects = [self._project(seen, sharers) for seen in members.values()]
        self._repos_by_project = {each.key: seen for each, seen in zip(self._projects, members.values(), strict=True)}
        self._by_id = {place: project for project in self._projects for place in project.places}
        self._by_id |= {repo.key: self._by_id[repo.place] for repo in self._repos if sharers[repo.key] == 1}

    def __iter__(self) -> Iterator[Project]:
        return iter(sorted(self._projects, key=lambda project: (project.name.casefold(), project.key)))

    def of(self, place: str) -> Project | None:
        """The project of a place, or the one with this key."""
        return self._by_id.get(place)

    def label(self, project: Project) -> str:
        """Its name, with its remote or path if another project has that name too. `named` takes it."""
        if self._namesakes[project.name.casefold()] < 2:
            return project.name
        return f"{project.name} ({next(iter(project.remotes or project.paths), project.key)})"

    @cached_property
    def _namesakes(self) -> Counter[str]:
        return Counter(each.name.casefold() for each in self._projects)

    def named(self, name: str, among: Callable[[Project], bool] | None = None) -> Project | None:
        """The project with this key, name, label, remote, `owner/name` or former name, tried in that order.

        `among` picks those that the caller may be told of. Without it, an error describes none of them.
        """
        wanted = name.strip().casefold()
        if project := self._by_id.get(wanted):
            return project if not among or among(project) else None
        searches: tuple[Callable[[], Iterable[str]], ...] = (
            lambda: (repo.place for repo in self._repos if wanted and repo.key == wanted),
            lambda: (project.key for project in self._projects if project.name.casefold() == wanted),
            lambda: (each.key for each in self._projects if "(" in wanted and self.label(each).casefold() == wanted),
            lambda: self._by_remote(name),
            lambda: (place for place, former in self._former_names if former.casefold() == wanted),
            lambda: (repo.place for repo in self._repos if repo.name.casefold() == wanted),
        )
        for search in searches:
            found = list(filter(among, self._distinct(search())))
            if len(found) > 1:
                raise _ambiguous(name, found, is_described=bool(among))
            if found:
                return found[0]
        return None

    def at(self, path: str, *, below: bool = False) -> list[Project]:
        """The projects seen at the path: several if they took turns there.

        With `below`, a path that was never seen belongs to the checkout above it. A plain folder claims nothing.
        """
        return self._distinct(repo.place for repo in self.seen_at(path, below=below))

    def seen_at(self, path: str, *, below: bool = False) -> list[Repo]:
        """The sightings that `at` goes by."""
        folder = normalise(path)
        if folder in self._by_path or not below:
            return self._by_path.get(folder, [])
        checkouts = ([each for each in self._by_path.get(above, ()) if each.is_git] for above in enclosing(folder))
        return next(filter(None, checkouts), [])

    def sightings(self, project: Project) -> dict[str, Repo]:
        """By the id of their record."""
        return {identity: repo for identity, repo in self._sightings.items() if repo.place in project.places}

    def anchor(self, project: Project) -> tuple[str, Repo]:
        """The sighting by which a change names the project, with its id."""
        leading = self._anchors[project.key]
        identity = min(identity for identity, repo in self._sightings.items() if repo.place == leading)
        return identity, self._sightings[identity]

    def record_ids(self, project: Project) -> list[str]:
        """The records that are about this project alone, and go when it is forgotten.

        A split holds only ids, and stays because it may keep other projects apart.
        """
        changes = (change for change in self._changes if change["action"] != "split")
        about = (each["id"] for each in changes if self._meant(each) in project.places)
        return [*self.sightings(project), *about]

    def loose_folders(self) -> dict[str, Repo]:
        """By the id of their record, the folders that neither git, a join nor the user has put into a project."""
        changed = {self._meant(change) for change in self._changes if change["action"] == "join"} | self._chosen
        return {
            identity: repo
            for identity, repo in self._sightings.items()
            if repo.path and REDACTED not in repo.path and repo.place not in changed
            if not any(each.is_git for each in self._repos_by_project[self._by_id[repo.place].key])
            if repo.place not in self._split_off
        }

    def joined_to(self, place: str) -> Repo | None:
        """The checkout whose deleted worktree the place is taken for, unless the user has split them."""
        into = self._joined.get(place)
        return into if into and self._by_id[place] is self._by_id[into.place] else None

    def forks(self, project: Project) -> list[Project]:
        """The other projects that have the same first commit."""
        roots = {repo.root_commit for repo in self._repos_by_project[project.key] if repo.root_commit}
        others = self._distinct(place for root in roots for place in self._places_by_root[root])
        return [other for other in others if other is not project]

    def as_stored(self, repo: Repo) -> Repo:
        """The sighting of a checkout as the store has it, which differs if part of its path or remote was redacted."""
        for stored in self._redacted:
            if stored.key == repo.key and _fits(stored.path, repo.path) and _fits(stored.remote, repo.remote):
                return stored
        return repo

    def including(self, *repos: Repo) -> "Projects":
        """The projects as they will be once these sightings are stored."""
        unstored = [
            {"id": f"unstored {repo.place} {repo.remote}"} | repo.record_fields()
            for repo in repos
            if not self.knows(repo)
        ]
        return Projects([*self._records, *unstored], self._changes) if unstored else self

    def is_uniform(self, project: Project) -> bool:
        """Whether all of its checkouts were seen with the same single remote, or all without one."""
        checkouts = project.places - self._grouping.checkout_of.keys()
        return len(project.remotes) < 2 and len({self._grouping.remotes[place] for place in checkouts}) < 2

    def knows(self, repo: Repo) -> bool:
        """Whether the place was seen, and with this remote if it has one."""
        remotes = self._remotes_seen.get(repo.place)
        return remotes is not None and (not repo.remote or repo.remote in remotes)

    def part_at(self, project: Project, paths: Iterable[str]) -> set[str]:
        """The places that leave the project with the checkouts at these paths."""
        folders = set(map(normalise, paths))
        return self._part(project, {r.place for r in self.sightings(project).values() if normalise(r.path) in folders})

    def part_named(self, project: Project, name: str) -> set[str]:
        """The places that leave the project with a remote, or with a key or name that one of its parts had."""
        wanted = name.strip().casefold()
        places = set(self._by_remote(name)) & project.places
        if places == project.places:  # Every checkout has had this remote, so those that have had no other are meant.
            places = {place for place in places if len(self._grouping.remotes[place]) == 1}
        if not places:
            places = {repo.place for repo in self._repos if wanted in (repo.key, repo.place, repo.name.casefold())}
            places |= {place for place, former in self._former_names if former.casefold() == wanted}
        return self._part(project, places & project.places)

    def _part(self, project: Project, places: set[str]) -> set[str]:
        """A merge is undone whole. Otherwise the places take along only their vanished folders and worktrees."""
        grouping = self._grouping
        joined = {place: into.place for place in project.places if (into := self.joined_to(place))}
        origins = {grouping.by_git[place] for place in places}
        merged = places | {place for place in project.places if grouping.by_git[joined.get(place, place)] in origins}
        if merged != project.places:
            return merged
        checkout_of = grouping.checkout_of | joined
        return places | {place for place in project.places if checkout_of.get(place) in places}

    def _joins(self) -> dict[str, Repo]:
        """The checkout that each folder joins. A join gives way to git, to the user, and to a join that disagrees."""
        joins = [change for change in self._changes if change["action"] == "join"]
        by_git, claims = self._grouping.by_git, defaultdict(list)
        in_git = {by_git[repo.place] for repo in self._repos if repo.is_git} if joins else set()
        for join in joins:
            folder, into = (self._sightings.get(str(join["data"].get(key))) for key in ("sighting", "into_sighting"))
            if folder and into and into.is_git and by_git[folder.place] not in in_git:
                claims[folder.place].append(into)
        return {
            place: min(own, key=lambda repo: repo.place)
            for place, own in claims.items()
            if place not in self._chosen and len({by_git[repo.place] for repo in own}) == 1
        }

    @cached_property
    def _chosen(self) -> set[str]:
        """The places by which the user has renamed or merged a project."""
        changes = [change for change in self._changes if change["action"] in ("rename", "merge")]
        merges = (change for change in changes if change["action"] == "merge")
        return {*map(self._meant, changes), *(self._meant(change, into=True) for change in merges)}

    @cached_property
    def _split_off(self) -> set[str]:
        splits = (change["data"] for change in self._changes if change["action"] == "split")
        return {place for data in splits for place in self._listed(data.get("apart"))}

    def _apply(self, change: Json) -> None:
        data, grouping = change["data"], self._grouping
        if change["action"] == "split":
            grouping.split(self._listed(data.get("apart")), self._listed(data.get("rest")))
        elif not (place := self._meant(change)):
            return
        elif change["action"] == "rename":
            self._former_names.append((place, data["name"]))
            grouping.rename(place, data["name"])
        elif into := self._meant(change, into=True):
            grouping.merge(place, into)

    def _listed(self, identities: object) -> set[str]:
        listed = map(str, identities) if isinstance(identities, list) else ()
        return {self._sightings[each].place for each in listed if each in self._sightings}

    def _meant(self, change: Json, *, into: bool = False) -> str:
        """The place that a change is about, or that it merges `into`. Empty if that is not known here.

        Release 1.1.0 named only a key. Of the checkouts that it saw with that key, the one is taken that is called
        most like the new name or the other side of the merge, or else the one whose name it showed.
        """
        data = change["data"]
        if identity := data.get("into_sighting" if into else "sighting"):
            return repo.place if (repo := self._sightings.get(str(identity))) else ""
        key, other = (data["into"], change["target"]) if into else (change["target"], data.get("into"))
        others = (record["repo"]["name"] for record in self._records_by_key.get(str(other), ()))
        hint = words_in(" ".join([str(data.get("name", "")), *others]))
        records = self._records_by_key.get(key, [])
        older = [record for record in records if not record.get("by_place")] or records
        repos = [self._sightings[record["id"]] for record in older]
        likeness = {repo: (len(hint & words_in(f"{repo.name} {repo.remote}")), bool(repo.remote)) for repo in repos}
        best = max(likeness.values(), default=None)
        return most_telling([repo for repo in repos if likeness[repo] == best]).place if repos else ""

    def _project(self, seen: list[Repo], sharers: Counter[str]) -> Project:
        # What the others were merged into gives the project its key and name.
        leading = [repo for repo in seen if repo.place not in self._grouping.absorbed] or seen
        best = min(leading, key=lambda repo: (not repo.root_commit, not repo.remote, repo.key, repo.path))
        key = best.key if sharers[best.key] == 1 else best.place
        self._anchors[key] = best.place
        chosen = self._grouping.chosen_name(repo.place for repo in leading)
        paths = sorted({repo.path for repo in seen if repo.path})
        remotes = sorted({repo.remote for repo in seen if self._grouping.counts_remote(repo)})
        places, name = frozenset([repo.place for repo in seen]), chosen or likeliest_name(leading)
        return Project(key, name, places, paths, remotes, bool(chosen) or len(leading) < len(seen))

    def _by_remote(self, name: str) -> list[str]:
        """The places seen with a remote. One that a checkout merely passed through counts only if no other has it."""
        wanted = name.strip().casefold()
        endings = (f"/{normalise_remote(name) or wanted}", f"/{wanted}")
        found = [repo for repo in self._repos if "/" in wanted and f"/{repo.remote}".endswith(endings)]
        found = list(filter(self._grouping.counts_remote, found))
        if len({repo.remote for repo in found}) == 1:
            owners = {self._by_id[repo.place].key for repo in found if len(self._by_id[repo.place].remotes) == 1}
            found = [repo for repo in found if self._by_id[repo.place].key in owners] or found
        return [repo.place for repo in found]

    @cached_property
    def _records_by_key(self) -> dict[str, list[Json]]:
        records = defaultdict(list)
        for record in self._records:
            records[record["repo"]["key"]].append(record)
        return records

    @cached_property
    def _remotes_seen(self) -> dict[str, set[str]]:
        remotes = defaultdict(set)
        for repo in self._repos:
            remotes[repo.place].add(repo.remote)
        return remotes

    @cached_property
    def _by_path(self) -> dict[str, list[Repo]]:
        repos: dict[str, list[Repo]] = {}
        for repo in self._repos:
            if repo.path:
                repos.setdefault(normalise(repo.path), []).append(repo)
        return repos

    @cached_property
    def _places_by_root(self) -> dict[str, set[str]]:
        places = defaultdict(set)
        for repo in self._repos:
            places[repo.root_commit].add(repo.place)
        return places

    @cached_property
    def _redacted(self) -> list[Repo]:
        redacted = (repo for repo in self._repos if REDACTED in repo.path or REDACTED in repo.remote)
        return sorted(redacted, key=lambda repo: (repo.place, repo.remote))

    def _distinct(self, places: Iterable[str]) -> list[Project]:
        keys = {self._by_id[place].key for place in places if place in self._by_id}
        return [self._by_id[key] for key in sorted(keys)]


def _fits(redacted: str, whole: str) -> bool:
    pieces = re.split(rf"{re.escape(REDACTED)}[^\]]*\]", redacted)
    return bool(re.fullmatch(".+".join(map(re.escape, pieces)), whole))


def _ambiguous(name: str, candidates: list[Project], *, is_described: bool) -> InputError:
    lines = [f"  {each.key}  {each.name}  {', '.join(each.paths + each.remotes)}" for each in candidates]
    lines = lines if is_described else [f"  {', '.join(each.key for each in candidates)} (see `work-memory repos`)"]
    advice = "Give its key, path or remote, or rename one with `work-memory repos rename`."
    return InputError("\n".join([f"{len(candidates)} projects answer to {name!r}:", *lines, advice]))
