"""Figures over many events: a topic's summary, and the projects."""

from collections import Counter
from collections.abc import Callable
from itertools import islice

from work_memory.errors import InputError
from work_memory.model import Json, Repo
from work_memory.recall.mask import Mask
from work_memory.recall.search import Hit, hits_of, rank
from work_memory.recall.selection import Selection
from work_memory.recall.shown_projects import without_excluded
from work_memory.store.index import counts, order
from work_memory.store.index.snapshot import Snapshot
from work_memory.times import DAY_MS, to_timestamp

_HIGHLIGHT = 120


def summarize_topic(selection: Selection, topic: str, limit: int) -> Json:
    """The events that have the topic or, if none does, those that have all its words."""
    if not topic.strip():
        raise InputError("name a topic, such as auth or deployment")
    snapshot = selection.snapshot
    about = selection.narrowed(Mask.having(snapshot, "topic", topic.strip()))
    if not (numbers := about.numbers()):
        about = selection.narrowed(rank(selection, topic, phrases=False).complete())
        numbers = about.numbers()
    return {
        "topic": topic,
        "count": len(numbers),
        "repos": sorted({project_name(snapshot, place) for place in snapshot.places_of(numbers)}),
        "sessions": sorted(order.session_ids(snapshot, set(order.sessions_of(snapshot, numbers).values())).values()),
        "highlights": [
            f"[{hit.event.repo_name}] {hit.event.timestamp} {hit.excerpt(_HIGHLIGHT)}"
            for hit in _telling(about, topic, min(limit, len(numbers)))
        ],
    }


def _telling(about: Selection, topic: str, limit: int) -> list[Hit]:
    """The best matches for the topic's name, each session's best first; then the newest of the others."""
    ranking = rank(about, topic, phrases=False)
    best = list(islice(ranking.by_relevance(), 4 * limit))
    taken: Counter[int] = Counter()
    turns = {}
    for candidate in best:
        turns[candidate.number] = taken[candidate.session]
        taken[candidate.session] += 1
    best.sort(key=lambda candidate: turns[candidate.number])
    others = (each for each in rank(about, "").by_time() if each.number not in turns)
    return hits_of(ranking, best[:limit] + list(islice(others, max(0, limit - len(best)))))


def list_projects(snapshot: Snapshot, is_excluded: Callable[[Repo], bool]) -> list[Json]:
    """Every project that has events, the most recently active first. `likely_forks` share its first commit."""
    rows: dict[str, Json] = {}
    for key, (events, day) in counts.by_place(snapshot).items():
        if project := snapshot.projects.of(key):
            if project.key not in rows:
                shown = without_excluded(snapshot, project, is_excluded)
                listed = {"name": shown.name, "key": shown.key, "paths": shown.paths, "remotes": shown.remotes}
                rows[project.key] = listed | {"events": 0, "last_active": _date(day)}
            rows[project.key]["events"] += events
    for key, row in rows.items():
        forks = snapshot.projects.forks(project) if (project := snapshot.projects.of(key)) else []
        row["likely_forks"] = [{"name": fork.name, "key": fork.key} for fork in forks if fork.key in rows]
    return list(rows.values())


def project_name(snapshot: Snapshot, key: str) -> str:
    project = snapshot.projects.of(key)
    return project.name if project else key


def _date(day: int) -> str:
    return to_timestamp(day * DAY_MS)[:10]
