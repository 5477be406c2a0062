"""The part of a conversation that explains some code: what was asked, and what the agent concluded."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from work_memory.model import Event, Json
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.excerpts import excerpt
from work_memory.recall.exchanges import Exchange, split_exchanges
from work_memory.recall.search import name_projects
from work_memory.sessions.resume import resume_command
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot

_SHORT_PROMPT = 60
"""A shorter one, such as "yes, do that", needs what came before it."""
_LOOKED_BACK = 3
_QUOTED = 500
_OPENING = 110
_NAME = re.compile(r"\b[A-Za-z][a-z0-9]*(?:(?:[A-Z]|[_.-][A-Za-z])[A-Za-z0-9]*)+")
"""Such as `parseFlags`, `max_age` or `tax.py`. A plain word would match by chance."""


@dataclass(slots=True)
class BlamedSession:
    """A session with the exchange in which it wrote the code."""

    kind: str
    evidence: str
    """The kind of evidence, in words."""
    event: Event
    """The edit or the command that is the evidence."""
    title: str | None
    quotes: dict[str, tuple[Event, str]]
    """Those of `earlier`, `asked`, `said` and `concluded` that the record has, each with its words."""

    @property
    def resume(self) -> str | None:
        return resume_command(self.event)

    def to_json(self, width: int = _QUOTED) -> Json:
        event = self.event
        return {
            "session_id": event.session_id,
            "evidence": self.evidence,
            "evidence_kind": self.kind,
            "title": self.title,
            "source": event.source,
            "timestamp": event.timestamp,
            "event_id": event.event_id,
            **{
                name: {"event_id": each.event_id, "text": excerpt(words, (), width)}
                for name, (each, words) in self.quotes.items()
            },
            "resume": self.resume,
        }


class ExchangeReader:
    """Reads each session once. `visible` are the events that the caller may see."""

    def __init__(self, snapshot: Snapshot, visible: Container[int]) -> None:
        self._snapshot, self._visible = snapshot, visible
        self._read: dict[int, tuple[dict[int, Event], list[Exchange], dict[int, int]]] = {}

    def explain(self, session: int, evidence: Counter[int], kind: str, words: str, code: str = "") -> BlamedSession:
        """By the exchange that holds most of the evidence, which counts lines by event.

        Long quotations go to where they name something in `code`.
        """
        events, exchanges, exchange_of = self._session(session)
        weights: Counter[int] = Counter()
        for number, count in evidence.items():
            weights[exchange_of[number]] += count
        index = weights.most_common(1)[0][0]
        event = events[max(evidence, key=lambda number: (exchange_of[number] == index, evidence[number]))]
        exchange, quotes = exchanges[index], {}
        asked = self._asked(exchange)
        if not asked or len(asked[1]) < _SHORT_PROMPT:
            earlier = filter(None, map(self._asked, reversed(exchanges[max(0, index - _LOOKED_BACK) : index])))
            if longer := next((each for each in earlier if len(each[1]) >= _SHORT_PROMPT), None):
                quotes["earlier"] = longer
        if asked:
            quotes["asked"] = asked
        if event.event_type == "turn" and event.role == "assistant" and event is not exchange.conclusion:
            quotes["said"] = event, event.text
        if exchange.conclusion:
            quotes["concluded"] = exchange.conclusion, exchange.conclusion.text
        names = set(_NAME.findall(code))
        quotes = {label: (each, _about(text, names)) for label, (each, text) in quotes.items()}
        name_projects(self._snapshot, [event])
        title = self._snapshot.titles([event.session_id]).get(event.session_id)
        return BlamedSession(kind, words, event, title, quotes)

    def events_around(self, session: int, evidence: Container[int]) -> list[int]:
        """The events of the exchanges that hold any of the evidence."""
        exchange_of = self._session(session)[2]
        wanted = {index for number, index in exchange_of.items() if number in evidence}
        return [number for number, index in exchange_of.items() if index in wanted]

    def _asked(self, exchange: Exchange) -> tuple[Event, str] | None:
        for event in filter(None, [exchange.prompt, *exchange.replies]):
            if words := without_boilerplate(self._snapshot, event.text):
                return event, words
        return None

    def _session(self, session: int) -> tuple[dict[int, Event], list[Exchange], dict[int, int]]:
        """Its events by number, its exchanges, and the index of each event's exchange."""
        if session not in self._read:
            numbers = order.events_of(self._snapshot, [session])[session]
            events = self._snapshot.events(number for number in numbers if number in self._visible)
            exchanges = split_exchanges(list(events.values()))
            indexes = (index for index, exchange in enumerate(exchanges) for _ in exchange.events)
            self._read[session] = events, exchanges, dict(zip(events, indexes, strict=True))
        return self._read[session]


def _about(text: str, names: set[str]) -> str:
    """The text's opening, and then from the line that has most of the names. A summary often lists many changes."""
    lines = [line.replace("**", "").lstrip("#") for line in text.split("\n", 400)[:400] if line.strip("-|:= ")]
    shared = [len(names.intersection(_NAME.findall(line[:1_000]))) for line in lines]
    best = shared.index(max(shared)) if lines else 0
    opening = " ".join(lines[:best])
    if len(opening) <= _OPENING:
        return " ".join(lines)
    return " ".join([excerpt(opening, (), _OPENING), *lines[best:]])
