"""The view behind the prompt hook: what each exchange was about, which files it edited, and what it said of files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import hypot, log

import orjson

from work_memory import tags
from work_memory.model import Event
from work_memory.recall.exchanges import split_exchanges
from work_memory.sessions.outline import report_before
from work_memory.sessions.prompts import is_chore, only_ships, subject_words
from work_memory.store.index import order, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import count_terms
from work_memory.text.vague import VAGUE
from work_memory.util.path_spelling import base_name, is_absolute

Weights = dict[str, float]
"""A weight for each term. Their squares add up to one, so that the product of two such is a cosine."""

_READ, _LINE, _FILES = 4_000, 500, 30
_FEWEST_WORDS = 3
_FOLDERS = re.compile(r"(?<![\w.:/\\@~-])(?:\w{1,12}:)?[/\\~@]*(?:[\w.@-]+[/\\]+){2,}(?=[\w.])")


@dataclass(slots=True)
class Conclusion:
    number: int
    """That of the closing answer, or of the last edit if the agent was cut off."""
    prompt: int
    """The latest one with a subject, which "yes, do that" lacks. Zero if there is none."""
    files: list[str]
    """Those that were edited in the exchange."""
    weights: Weights
    remarks: dict[str, list[str]]
    """By the `end_of` a file's path: the terms of the lines that name it, and of what was said before an edit."""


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
    conclusions, prompt = [], 0
    for exchange in split_exchanges(events):
        main = [each for each in exchange.events if tags.SUBAGENT not in each.tags]
        closing = report_before(main, exchange.answer) or exchange.answer
        asked, said = exchange.prompt.text if exchange.prompt else "", closing.text if closing else ""
        if exchange.prompt and len(subject_words(asked)) >= _FEWEST_WORDS and not is_chore(asked):
            prompt = numbers[exchange.prompt.event_id]
        edited = dict.fromkeys(file for each in exchange.events for file in each.edited)
        files = [file for file in edited if not is_absolute(file) and ".." not in file.split("/")][:_FILES]
        whole += (counts := subject_terms("\n".join([asked[:_READ], said[:_READ], *files])))
        last = closing or next((each for each in reversed(exchange.events) if each.edited), None)
        if last and not only_ships(asked):
            remarks = _remarks(exchange.events)
            conclusions.append(Conclusion(numbers[last.event_id], prompt, files, weights_of(counts), remarks))
    yield None, orjson.dumps(SessionConclusions(weights_of(whole), conclusions))


def _remarks(events: Iterable[Event]) -> dict[str, list[str]]:
    said: defaultdict[str, list[str]] = defaultdict(list)
    for event in events:
        for file in event.edited[:_FILES]:
            said[end_of(file)].append(event.text[-_LINE:])
        lines = event.text[: 2 * _READ].split("\n") if event.files and event.event_type == "turn" else ()
        for file in event.files[:_FILES]:
            name = base_name(file)
            said[end_of(file)] += [line[:_LINE] for line in lines if name in line]
    return {end: sorted(subject_terms("\n".join(lines))) for end, lines in said.items() if lines}


def end_of(path: str) -> str:
    """With its folder, since many files share a name, and without the rest, which people leave out."""
    return "/".join(path.split("/")[-2:])


CONCLUSIONS = views.View("conclusions", "5", "session", _derive)
