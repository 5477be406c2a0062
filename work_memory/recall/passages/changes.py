"""A second hop from the best quotes, to the latest passage that changes something which they name.

A change is seldom told in the words of the question, but it does name what it changes. Most later mentions of a name
are about something else, so only a sentence counts in which the name itself is what changed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from work_memory.model import Event
from work_memory.recall.mask import Mask
from work_memory.recall.passages import Passage, moment_of
from work_memory.recall.passages.gather import GatheredEvent, kind_of
from work_memory.recall.passages.quotes import EventQuote
from work_memory.recall.passages.rank import passages_of
from work_memory.recall.ranking.ranker import Ranking
from work_memory.text.terms import words_of
from work_memory.util.patterns import lazy_pattern

_QUOTES, _NAMES = 3, 2
"""So many of the best quotes give so many names."""
_READ = 16
"""So many of the latest events that have a name are read."""
_STATEMENTS = ("prompt", "reply", "answer", "plan")
_VERBS = "rename|replace|change|switch|convert|move|revert|bump|raise|lower|increase|decrease|reduce"
_VERB = rf"\b(?:{_VERBS})(?:e?d)?\b"
# A null character stands for the name.
_CHANGE = lazy_pattern(
    rf"{_VERB}[^,;:()\0]{{0,50}}\0[^,;:\0]{{0,30}}?(?: to | with |→)"
    rf"|\0\W{{0,4}}(?:is now |(?:was |has been )?{_VERB} (?:to|from|with|by) )",
    re.IGNORECASE,
)
_NOT_DONE = lazy_pattern(r"\b(?:not|never|if|once|would|could|might|consider|want me)\b|n['’]t\b", re.IGNORECASE)
_NAME = lazy_pattern(r"(?<![\w/.])\w+(?:[-.]\w+)*(?![-.]?\w|/)", re.ASCII)
_FILE = lazy_pattern(r"\.[a-z]{1,4}$")
_SENTENCE_END = lazy_pattern(r"\n+|(?<=[.!?])\s+(?=[A-Z`])")


def with_later_change(
    quotes: list[EventQuote], ranking: Ranking, may_quote: Callable[[Event], bool]
) -> list[EventQuote]:
    """The quotes, with the change just before the one that it makes earlier."""
    # A reason is given when a thing is decided, and a later change does not replace it.
    if ranking.query.asks_why:
        return quotes
    for place, passage in _changes(quotes[:_QUOTES], ranking):
        if not may_quote(passage.event):
            continue
        quotes[place].is_earlier = True
        at, quote = next(
            ((at, each) for at, each in enumerate(quotes) if each.passages[0].number == passage.number),
            (place, EventQuote([])),
        )
        quote.passages = [passage, *(each for each in quote.passages if each.position != passage.position)][:2]
        others = [each for each in quotes if each is not quote]
        others.insert(min(at, place), quote)
        return others
    return quotes


def _changes(quotes: list[EventQuote], ranking: Ranking) -> Iterator[tuple[int, Passage]]:
    """Each with the place of the quote whose name it changes: by name, and for one name the latest first."""
    for name, term, place in _names(quotes, ranking):
        naming = ranking.selection.narrowed(Mask.with_terms(ranking.snapshot, term)).newest_first()
        for number in islice(naming, _READ):
            event = ranking.events([number])[number]
            if moment_of(event) <= moment_of(quotes[place].event):
                break
            kind = kind_of(event, is_answer=True)
            if kind in _STATEMENTS and _tells_change(event.text, name):
                passages = passages_of(ranking, GatheredEvent(event, number, kind, -number, 0.0, 0.0), {})
                yield from ((place, each) for each in passages if _tells_change(each.text, name))


def _names(quotes: list[EventQuote], ranking: Ranking) -> list[tuple[str, str, int]]:
    """The identifiers that stand beside the query's words or hold them, with their terms and their first quotes."""
    query_terms = list(zip(ranking.query_terms.found, ranking.query_terms.shares, strict=True))
    found: dict[str, tuple[str, str, int]] = {}
    weights: defaultdict[str, float] = defaultdict(float)
    for place, quote in enumerate(quotes):
        for passage in quote.passages:
            for name in set(_NAME.findall(passage.text)):
                # A file is changed all the time, and stays what it was.
                if (name.isalpha() and name[1:].islower()) or _FILE.search(name):
                    continue
                own = sum(share for query_term, share in query_terms if query_term.spelling in name.lower())
                for _, wholes, _ in words_of(name.encode()):
                    if wholes and (passage.share or own):
                        found.setdefault(name, (name, wholes[-1], place))
                        weights[name] += (passage.share + 2 * own) / (place + 1)
    return [found[name] for name in sorted(weights, key=lambda name: (-weights[name], name))[:_NAMES]]


def _tells_change(text: str, name: str) -> bool:
    """A question, an offer, a refusal or an announcement changes nothing."""
    for line in text.splitlines():
        for sentence in _SENTENCE_END.split(line) if name in line else ():
            if name in sentence and not sentence.rstrip().endswith(("?", ":")):
                change = _CHANGE.search(_NAME.sub(lambda found: "\0" if found[0] == name else found[0], sentence))
                if change and not _NOT_DONE.search(change.string, 0, change.end()):
                    return True
    return False
