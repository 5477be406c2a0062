"""From ranked passages to what is quoted: no repeats, one quote for each event, and the latest statement first."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from work_memory.model import FAILED, Event
from work_memory.recall.excerpts import excerpt
from work_memory.recall.passages import Passage, moment_of
from work_memory.recall.passages.split import LONGEST
from work_memory.recall.ranking.query_terms import QueryTerms
from work_memory.recall.ranking.ranker import Ranking
from work_memory.text.terms import count_terms
from work_memory.text.vague import VAGUE
from work_memory.util.patterns import lazy_pattern

MARGIN = 4.0
"""A passage that scores this far below the best is not worth its room."""
SAME = 0.7
"""The share of a passage's terms that a better one must have for it to be a repeat."""
SAME_POINT = 0.4
"""The share of the query that two quotes must have in common to be statements on one point."""
SAME_WORDING = 0.33
"""And the share of the shorter one's terms, since a short query's words turn up in statements on many points."""
_PER_EVENT = 2
_CITATION = 35
_QUESTION = 160
_SHORT_ANSWER = 400
_HEADING = lazy_pattern(r"^#{1,6} +(.*?):? *$", re.MULTILINE)
_NOT = "not"
_NEGATION = lazy_pattern(r"\b[Nn](?:ot?|ever)\b|n['’]t\b")
_SHORT = 15
_RULE = lazy_pattern(r"^[-|:=* ]{3,}$", re.MULTILINE)
_AROUND_MESSAGE = lazy_pattern(
    r"""\A.*?(?=git commit )|(?<=git commit) .*<<-?['"]?EOF['"]?$|^[\w-]+-[Bb]y: .*|^EOF\n\)".*""", re.MULTILINE
)
"""The shell's words and the trailers around the message of a commit."""
_BLOB = lazy_pattern(r"([A-Za-z0-9+/=]{20})[A-Za-z0-9+/=]{140,}")
"""Such as encoded data, of which nobody reads more than the start."""


@dataclass(slots=True)
class EventQuote:
    passages: list[Passage]
    """Of one event, the best first."""
    terms: set[str] = field(default_factory=set)
    """Those of its best passage."""
    is_earlier: bool = False
    """Whether a quote before it is a later statement on the same point."""
    request: str = ""
    """What the user asked for, where the quote is a short answer that means little without it."""

    @property
    def event(self) -> Event:
        return self.passages[0].event

    @property
    def kind(self) -> str:
        return self.passages[0].kind

    @property
    def label(self) -> str:
        """Who said it or what it is, and whether something later was said on the point."""
        event = self.event
        if self.kind == "command":
            return "failed command" if event.outcome == FAILED or event.exit_code else "command"
        who = self.kind if self.kind.endswith(("plan", "summary")) else event.role or event.event_type
        return f"{who}, earlier" if self.is_earlier else who

    @property
    def is_statement(self) -> bool:
        """A question, a command or a retelling of older turns settles nothing."""
        if self.kind == "prompt":
            return not self.passages[0].text.endswith(("?", "？"))
        return self.kind in ("reply", "answer", "plan", "note")

    @property
    def held(self) -> int:
        held = 0
        for passage in self.passages:
            held |= passage.held
        return held

    def text(self, most: int = _PER_EVENT) -> str:
        """So many of its best passages on one line, in their order, with an ellipsis where text is left out."""
        shown = sorted(self.passages[:most], key=attrgetter("position"))
        parts = [f"(asked: {self.request})"] if self.request else []
        parts.append(_readable(shown[0], shown[0].heading))
        for before, passage in pairwise(shown):
            gap = [] if passage.position == before.position + 1 else ["…"]
            parts += [*gap, _readable(passage, "" if not gap or passage.heading == before.heading else passage.heading)]
        return re.sub("…(?: …)+", "…", " ".join(" ".join(parts).split()))


def choose_quotes(passages: Sequence[Passage], ranking: Ranking, room: int) -> list[EventQuote]:
    """The best of the ranked passages, until they fill `room` characters."""
    quotes: dict[int, EventQuote] = {}
    said: list[set[str]] = []
    lowest = None
    for passage in passages:
        lowest = passage.score - MARGIN if lowest is None else lowest
        if room <= 0 or passage.score < lowest:
            break
        quote = quotes.get(passage.number)
        if quote and len(quote.passages) >= _PER_EVENT:
            continue
        terms = set(count_terms(passage.text)) | ({_NOT} if _NEGATION.search(passage.text) else set())
        if any(_repeats(terms, other) for other in said) or (len(terms) < 3 and not (passage.held or quote)):
            continue
        if passage.kind != "command" and not any(map(str.isalnum, passage.unfolded)):
            continue
        said.append(terms)
        quotes.setdefault(passage.number, EventQuote([], terms)).passages.append(passage)
        room -= len(passage.text) + (0 if quote else _CITATION)
    _add_requests(quotes, passages)
    # A reason is given when a thing is decided, and a later mention does not replace it.
    return (
        list(quotes.values()) if ranking.query.asks_why else _latest_first(list(quotes.values()), ranking.query_terms)
    )


def _add_requests(quotes: dict[int, EventQuote], passages: Iterable[Passage]) -> None:
    """Give each short answer its request, without which "all 82 are replaced" tells nothing.

    A request that was to be quoted further down is then left out there. One that ranks higher keeps its own place.
    """
    requests = {each.exchange: each for each in passages if each.kind == "prompt" and len(each.event.text) <= _QUESTION}
    for quote in list(quotes.values()):
        request = requests.get(quote.passages[0].exchange)
        if not request or quote.kind != "answer" or len(quote.event.text) > _SHORT_ANSWER:
            continue
        is_ahead = request.number in quotes and request.score > quote.passages[0].score
        if not is_ahead and len(count_terms(request.text).keys() - quote.terms - VAGUE) > 1:
            quote.request = request.text
            quotes.pop(request.number, None)


def _repeats(terms: set[str], other: set[str]) -> bool:
    """One word, a number or a "not" can turn a statement into another one, so a short one must add nothing."""
    new = terms - other
    if len(terms) <= _SHORT:
        return not new and (_NOT in terms) == (_NOT in other)
    return len(new) <= (1 - SAME) * len(terms) and not any(map(str.isdigit, new))


def _latest_first(quotes: list[EventQuote], query_terms: QueryTerms) -> list[EventQuote]:
    """Where quotes from several exchanges state the same point, the latest takes the place of the best."""
    ordered: list[EventQuote] = []
    while quotes:
        lead = quotes[0]
        rivals = [each for each in quotes if _is_same_point(lead, each, query_terms)]
        latest = max([lead, *rivals], key=lambda each: moment_of(each.event))
        for each in (lead, *rivals):
            if moment_of(each.event) < moment_of(latest.event) and _is_same_point(latest, each, query_terms):
                each.is_earlier = True
        placed = [lead] if latest is lead else [latest, lead]
        ordered += placed
        quotes = [each for each in quotes if not any(each is other for other in placed)]
    return ordered


def _is_same_point(one: EventQuote, other: EventQuote, query_terms: QueryTerms) -> bool:
    if one.passages[0].exchange == other.passages[0].exchange or not (one.is_statement and other.is_statement):
        return False
    if len(one.terms & other.terms) < SAME_WORDING * min(len(one.terms), len(other.terms)):
        return False
    return query_terms.share_of(one.held & other.held) >= SAME_POINT


def _readable(passage: Passage, heading: str) -> str:
    text = _BLOB.sub(r"\1…", passage.text)
    if passage.kind == "reply" and text.startswith("> "):
        lines = text.splitlines()
        asked = " ".join(line[2:] for line in lines if line.startswith(">"))
        replied = " ".join(line for line in lines if not line.startswith(">"))
        return f"(asked: {excerpt(asked, (), _QUESTION)}) {excerpt(replied, (), 2 * LONGEST)}"
    if passage.kind != "command":
        text = _RULE.sub("", _HEADING.sub(r"\1:", _BLOB.sub(r"\1…", passage.unfolded))).strip()
    elif "git commit " in (command := passage.event.text) and "<<" in command:
        text = _AROUND_MESSAGE.sub("", text).replace("git commit\n", "git commit: ")
    return f"{heading.rstrip(':')}: … {text}" if heading else text
