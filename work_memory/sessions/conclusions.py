"""The view behind the prompt hook: each exchange that came to a conclusion, with the terms that say what it was on."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import hypot, log

import orjson

from work_memory import tags
from work_memory.recall.exchanges import split_exchanges
from work_memory.sessions.outline import report_before
from work_memory.sessions.prompts import is_chore
from work_memory.store.index import order, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import count_terms
from work_memory.text.vague import VAGUE
from work_memory.util.path_spelling import is_absolute

Weights = dict[str, float]
"""A weight for each term. Their squares add up to one, so that the product of two such is a cosine."""

_SHORTEST = 100
"""Bytes, since a Chinese character says more than a letter. A shorter answer only says that something is done."""
_READ, _FILES = 4_000, 20
_FOLDERS = re.compile(r"(?<![\w.:/\\@~-])(?:\w{1,12}:)?[/\\~@]*(?:[\w.@-]+[/\\]+){2,}(?=[\w.])")


@dataclass(slots=True)
class Conclusion:
    number: int
    """That of the closing answer. A plan is none, since it tells how things were before the work."""
    prompt: int
    """Zero if the record lacks it."""
    files: list[str]
    """Those that were edited in the exchange."""
    weights: Weights


@dataclass(slots=True)
class SessionConclusions:
    weights: Weights
    """Those of the whole session."""
    conclusions: list[Conclusion]


def conclusions_of(snapshot: Snapshot, sessions: Iterable[int]) -> dict[int, SessionConclusions]:
    """A session that a program ran has none, and neither has one of notes or shell commands alone."""
    found = {}
    for session, rows in views.rows(snapshot, CONCLUSIONS, sessions).items():
        for _, value in rows:
            fields = orjson.loads(value)
            found[session] = SessionConclusions(fields["weights"], [Conclusion(**e) for e in fields["conclusions"]])
    return found


def subject_terms(text: str) -> Counter[str]:
    """Only the end of an address or a long path counts, since its start is the same throughout a project."""
    counts = count_terms(_FOLDERS.sub(" ", text))
    return Counter({term: count for term, count in counts.items() if term not in VAGUE})


def weights_of(counts: Mapping[str, int], rarities: Mapping[str, float] | None = None) -> Weights:
    weights = {term: (1 + log(count)) * (rarities[term] if rarities else 1) for term, count in counts.items()}
    length = hypot(*weights.values()) or 1
    return {term: round(weight / length, 4) for term, weight in weights.items()}


def _derive(snapshot: Snapshot, session: int) -> Iterator[views.Row]:
    """Rarity depends on other sessions, so it is left to the side of the prompt."""
    numbered = snapshot.events(order.events_of(snapshot, [session])[session])
    numbers = {event.event_id: number for number, event in numbered.items()}
    events = [each for each in numbered.values() if each.event_type != "note"]
    if all(tags.SUBAGENT in each.tags for each in events if each.event_type == "turn"):
        return
    whole: Counter[str] = Counter()
    conclusions = []
    for exchange in split_exchanges(events):
        main = [each for each in exchange.events if tags.SUBAGENT not in each.tags]
        closing = report_before(main, exchange.answer) or exchange.answer
        asked, said = exchange.prompt.text if exchange.prompt else "", closing.text if closing else ""
        files = list(dict.fromkeys(file for each in exchange.events for file in each.edited if not is_absolute(file)))
        counts = subject_terms("\n".join([asked[:_READ], said[:_READ], *files[:_FILES]]))
        whole += counts
        if closing and len(said.encode()) >= _SHORTEST and (files or not is_chore(asked)):
            prompt = numbers[exchange.prompt.event_id] if exchange.prompt else 0
            conclusions.append(Conclusion(numbers[closing.event_id], prompt, files[:_FILES], weights_of(counts)))
    yield None, orjson.dumps(SessionConclusions(weights_of(whole), conclusions))


CONCLUSIONS = views.View("conclusions", "3", "session", _derive)
