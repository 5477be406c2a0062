"""What the search page offers from the index's vocabulary: the end of a half-typed word, and the filters' options."""

import re
from collections import Counter

from work_memory.recall.query import finished_words
from work_memory.recall.shown_projects import is_shown
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.english import STOP_WORDS
from work_memory.text.terms import stem

_LAST_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,30}\Z")
_ENDINGS = 20


def completion(snapshot: Snapshot, query: str) -> tuple[str, str] | None:
    """If nothing has the query's last word: that word, and the query with the commonest word that starts so."""
    last = _LAST_WORD.search(query)
    if not last or query.count('"') % 2:
        return None
    typed, postings = last[0].lower(), snapshot.postings
    if typed in STOP_WORDS or postings.frequencies([stem(typed)]) or postings.in_titles([stem(typed)]):
        return None
    terms = [term for term in postings.starting_with(typed) if term.isalpha()]
    words = {term: term for term in sorted(terms, key=len)[:_ENDINGS] if stem(term) == term}
    words |= {stem(word): word for word in reversed(finished_words(typed))}
    commonest = Counter(postings.frequencies(words)).most_common(1)
    return (last[0], query[: last.start()] + words[commonest[0][0]]) if commonest else None


def repo_options(snapshot: Snapshot, chosen: str) -> dict[str, str]:
    """Labels by value. The value is the name, unless two projects have it or the address already has the key."""
    projects = [each for each in snapshot.projects if is_shown(snapshot, each)]
    options = {}
    for project in projects:
        if (label := snapshot.projects.label(project)) != project.name:
            options[project.key] = label
        else:
            options[chosen if snapshot.projects.of(chosen) is project else project.name] = project.name
    return options


def source_options(snapshot: Snapshot) -> list[str]:
    return [term.removeprefix("source:") for term in snapshot.postings.starting_with("source:")]
