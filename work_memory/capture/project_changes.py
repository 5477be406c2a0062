"""Finding a project by what the user typed, and renaming, merging and splitting it.

A change names sightings by their ids, which stay the same when a path is struck. Its target is a `Repo.key`, which is
all that release 1.1.0 reads.
"""

from work_memory.capture.origin import absolute, repo_at
from work_memory.capture.writer import Writer
from work_memory.errors import InputError, NotFoundError
from work_memory.git.identity import checkout_around, is_missing
from work_memory.projects import Project
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.util.path_spelling import normalise_remote, working_folder


def find_project(snapshot: Snapshot, name: str) -> Project:
    """The project with this name, key, remote or path."""
    if named := snapshot.projects.named(name):
        return named
    if project := _seen_at(snapshot, name)[0]:
        return project
    raise NotFoundError(f"no one project answers to {name!r}; `work-memory repos` lists them with their keys")


def rename(store: Store, writer: Writer, project: str, name: str) -> Project:
    if not name.strip():
        raise InputError("the new name is empty")
    with store.reading() as snapshot:
        sighting, repo = snapshot.projects.anchor(find_project(snapshot, project))
    return _change(
        store, writer, "rename", repo.key, repo.place, name=writer.preparer.text(name.strip()), sighting=sighting
    )


def merge(store: Store, writer: Writer, project: str, into: str) -> Project:
    with store.reading() as snapshot:
        sighting, repo = snapshot.projects.anchor(find_project(snapshot, project))
        into_sighting, other = snapshot.projects.anchor(find_project(snapshot, into))
    if sighting == into_sighting:
        raise InputError(f"{project!r} and {into!r} are one project already")
    data = {"into": other.key, "sighting": sighting, "into_sighting": into_sighting}
    return _change(store, writer, "merge", repo.key, repo.place, **data)


def split(store: Store, writer: Writer, part: str) -> Project:
    with store.reading() as snapshot:
        project, places = _part(snapshot, part)
        sightings = snapshot.projects.sightings(project)
    if not places or places == project.places:
        advice = "name one of its paths or remotes, which `work-memory repos --json` lists"
        advice = advice if len(project.places) > 1 else "it has only one part"
        raise InputError(f"{part!r} is the whole of the project {project.name}, so nothing was split; {advice}")
    apart = sorted(identity for identity, repo in sightings.items() if repo.place in places)
    repo = sightings[apart[0]]
    return _change(store, writer, "split", repo.key, repo.place, apart=apart, rest=sorted(sightings.keys() - apart))


def _part(snapshot: Snapshot, part: str) -> tuple[Project, set[str]]:
    """The project that holds the part, and the places that leave with it."""
    projects = snapshot.projects
    project, path = _seen_at(snapshot, part)
    # A name can also be a folder in the working directory, and then means the folder only if that was seen itself.
    if not (project and projects.at(absolute(part, working_folder()))) and (named := projects.named(part)):
        places = projects.part_named(named, part)
        if remote := normalise_remote(part):  # A checkout that has moved on to another remote stays.
            moved = [path for path in named.paths if _remote_now(path) in set(named.remotes) - {remote}]
            places = places - projects.part_at(named, moved) or places
        return named, places
    project = project or find_project(snapshot, part)
    repository = _repository(path)
    worktrees = [each for each in project.paths if repository and _repository(each) == repository]
    places = projects.part_at(project, [path, *worktrees])
    return project, projects.part_at(project, [path]) if places == project.places else places


def _seen_at(snapshot: Snapshot, typed: str) -> tuple[Project | None, str]:
    """The one project that was seen at a path or in the checkout around it, and the top of that checkout."""
    path, projects = absolute(typed, working_folder()), snapshot.projects
    if not typed.strip():
        return None, path
    if not is_missing(path):
        repo = projects.as_stored(repo_at(snapshot, path))
        if project := projects.of(repo.place):
            return project, repo.path
        path = repo.path
    found = projects.at(path)
    return found[0] if len(found) == 1 else None, path


def _repository(path: str) -> str:
    """The git folder that a checkout shares with its worktrees."""
    checkout = None if is_missing(path) else checkout_around(path)
    return str(checkout.common_dir) if checkout else ""


def _remote_now(path: str) -> str:
    checkout = None if is_missing(path) else checkout_around(path)
    return checkout.remote() if checkout else ""


def _change(store: Store, writer: Writer, action: str, key: str, place: str, **data: object) -> Project:
    """The data is stored as given, because a user's pattern for secrets could match an id."""
    store.write(lambda transaction: [writer.change(transaction, action, key, "user") | {"data": data}])
    with store.reading() as snapshot:
        return find_project(snapshot, place)
