"""A real quotation can stand under a false statement, so its names, numbers and code are looked up as well."""

import re
from collections.abc import Iterator
from contextlib import suppress

from work_memory.errors import InputError, NotFoundError
from work_memory.knowledge.statement import Statement
from work_memory.recall.sessions import find_number
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import stem

_CODE = re.compile(r"`([^`]+)`")
_TOKEN = re.compile(r"[\w@/.:=-]+", re.ASCII)
_PIECE = re.compile(r"[a-z]+|\d+")
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")
_EXACT = re.compile(r"\d|\w[A-Z]|\w_\w|\w\w\.\w|^--\w|\w/\w+/")
"""A number, or a word that is spelled as only code is."""
_IN_SENTENCE = re.compile(r"[a-z,] ")
_EVERYDAY = frozenset(map(stem, ["i", "pr", "prs", "ci", "cd", "cli", "api", "ui", "url", "id", "db", "e2e"]))
"""Short forms that an agent may use for words that were spelled out."""
_NAMED = 8


def require_grounding(snapshot: Snapshot, statement: Statement) -> None:
    """Raises `InputError` for a name, number or word of code that none of the cited events has."""
    statement.check()
    numbers = []
    for reference in statement.evidence:
        with suppress(NotFoundError):  # A file or a commit.
            numbers.append(find_number(snapshot, reference))
    events = [each for each in snapshot.events(numbers).values() if not each.knowledge]
    cited = "".join(_spelled(part) for each in events for part in (each.text, each.repo_name, *each.files))
    stated = (statement.text, statement.rationale or "", *statement.alternatives, *statement.constraints)
    missing = list(dict.fromkeys(word for text in stated for word in _exact_words(text) if _spelled(word) not in cited))
    if events and missing:
        raise InputError(
            f"not stored: the cited events do not have {', '.join(missing[:_NAMED])}. Write names, numbers and code "
            "as the lines do, add the id of the line that has them as evidence, or leave them out"
        )


def _exact_words(text: str) -> Iterator[str]:
    for code in _CODE.findall(text):
        yield from (word for word in _TOKEN.findall(code) if _PIECE.search(word.lower()))
    prose = _THOUSANDS.sub("", _CODE.sub("code", text))
    for found in _TOKEN.finditer(prose):
        is_name = found[0][0].isupper() and _IN_SENTENCE.match(prose, max(0, found.start() - 2), found.start())
        # The joint of "Postgres-only" or "CI/CD" is the writer's own.
        for word in [found[0]] if found[0].startswith("--") else re.split(r"-|/(?=[A-Z])", found[0]):
            is_exact = _EXACT.search(word) or (is_name and word[:1].isupper())
            if is_exact and stem(word.strip(".:").lower()) not in _EVERYDAY:
                yield word.rstrip(".:")


def _spelled(text: str) -> str:
    """Its letters and digits in their order, so that "250ms" is in "250 ms" and "25" is not."""
    return f" {' '.join(map(stem, _PIECE.findall(_THOUSANDS.sub('', text.lower()))))} "
