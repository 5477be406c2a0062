"""What the search page offers from the index's vocabulary: the end of a half-typed word, and the filters' options."""

import re
from collections import Counter

from work_memory.store.index import counts
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import stem

_LAST_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,30}\Z")
_ENDINGS = 20


def completion(snapshot: Snapshot, query: str) -> tuple[str, str] | None:
    """If nothing has the query's last word: that word, and the query with the commonest word that starts so."""
    last = _LAST_WORD.search(query)
    if not last or query.count('"') % 2:
        return None
    typed, postings = last[0].lower(), snapshot.postings
    if postings.frequencies([stem(typed)]):
        return None
    terms = [term for term in postings.starting_with(typed) if term.isalpha()]
    shortest = [term for term in sorted(terms, key=len)[:_ENDINGS] if stem(term) == term]
    commonest = Counter(postings.frequencies(shortest)).most_common(1)
    return (last[0], query[: last.start()] + commonest[0][0]) if commonest else None


def repo_options(snapshot: Snapshot, chosen: str) -> dict[str, str]:
    """Labels by value. The value is the name, unless two projects have it or the address already has the key."""
    places = counts.by_place(snapshot)
    projects = [each for each in snapshot.projects if not each.places.isdisjoint(places)]
    namesakes = Counter(each.name.casefold() for each in projects)
    options = {}
    for project in projects:
        if namesakes[project.name.casefold()] > 1:
            options[project.key] = f"{project.name} ({next(iter(project.remotes or project.paths), project.key)})"
        else:
            options[chosen if snapshot.projects.of(chosen) is project else project.name] = project.name
    return options


def source_options(snapshot: Snapshot) -> list[str]:
    return [term.removeprefix("source:") for term in snapshot.postings.starting_with("source:")]
