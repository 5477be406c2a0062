"""The bar for a brief: how much of a task an event covers. Shares are used, since they mean the same in any store."""

from dataclasses import dataclass
from functools import cached_property
from math import log

from work_memory.knowledge.item import Item
from work_memory.knowledge.layout import Candidate
from work_memory.knowledge.wording import subject
from work_memory.recall import columns, passages
from work_memory.recall.columns import Column
from work_memory.recall.query import Word, parse_query
from work_memory.recall.ranking import Ranking
from work_memory.recall.search import Hit
from work_memory.store.terms import stem

# Words of conversation and of any programming task. They say nothing of what a task is about.
_VAGUE = """
    ok okay yes yeah yep sure thanks thank please hi hello hey sorry great good nice cool fine perfect awesome right
    sounds looks seems go ahead continue proceed resume carry keep next done finish stop wait try start left off up out
    back still already really actually maybe well like want need think know see tell say ask explain show look check
    get give take put make use add fix change update implement create write work help handle thing stuff something
    anything everything way one all every new last first much many task code project repo repository context logic
    issue problem question idea today remember recall decide discuss earlier previously
"""
VAGUE = frozenset(map(stem, _VAGUE.split()))

PASTED = 600
"""A longer task holds pasted text. What is being asked then stands at its start or its end."""
_ASKING = 200
_READ = 20_000
_UNSEEN = 200
"""Rarity is taken as if the store had so many more events, or in a small one every known word would be common."""


@dataclass(frozen=True, slots=True)
class Bar:
    item: float
    """For knowledge: the share of the task that it has, or of its own statement that the task has."""
    one_word: float
    """The same, where only one word is shared."""
    conversation: float


ASKED = Bar(item=0.25, one_word=0.25, conversation=0.5)
UNASKED = Bar(item=0.35, one_word=0.45, conversation=0.7)


def asking_parts(task: str) -> list[str]:
    if len(task) <= PASTED:
        return [task]
    first, last = task[:_ASKING].split("\n\n")[0], task[-_ASKING:].split("\n\n")[-1]
    return [first.partition("```")[0], last.rpartition("```")[2]]


def telling_words(text: str) -> list[Word]:
    return [word for word in parse_query(text, phrases=False).words if not VAGUE.issuperset(word.terms)]


class Judge:
    """Measures events against one task."""

    def __init__(self, ranking: Ranking, task: str, parts: list[str], own: Column) -> None:
        self._needles = ranking.needles.found
        self._task = task
        events = ranking.snapshot.totals.get("events", 0)
        holders = {needle.term: columns.count(needle.impacts) for needle in self._needles}
        self._own = own

        def weight(word: Word) -> float:
            fewest = min(holders.get(term, 0) for term in word.parts or word.wholes)
            return log((events + _UNSEEN) / (fewest + 1))

        self._parts = [{word: weight(word) for word in telling_words(part)} for part in parts]

    @property
    def has_words(self) -> bool:
        return any(self._parts)

    def own_share(self, number: int) -> float:
        return self._share(self._terms(number))[0]

    def item_share(self, item: Item, bar: Bar) -> tuple[float, float]:
        """The item's share, and the share that it needs."""
        share, shared = self._share(self._terms(item.number))
        stated = subject(item.event.text) - VAGUE
        common = len(stated & self._said)
        if len(self._task) > PASTED and shared == 0:
            return common / len(stated) if common > 1 else 0.0, 0.75
        return max(share, common / max(2, len(stated))), bar.item if shared > 1 else bar.one_word

    def conversation_share(self, hit: Hit) -> float:
        """The mean of what the turn and its neighbours have of the task, and what one passage of it has."""
        places = passages.places_in(hit.event.text.lower(), hit.needles)
        _, first, last = passages.best_passage(places, [each.weight for each in hit.needles], 2 * passages.WINDOW)
        close = self._share({hit.needles[index].term for at, index in places if first <= at <= last})[0]
        return (hit.coverage + close) / 2

    def unknown_words(self) -> list[str]:
        """The task's words that nothing in the project has."""
        own = int.from_bytes(columns.masked(b"\xff" * len(self._own), self._own), "little")
        known = {each.term for each in self._needles if int.from_bytes(each.impacts, "little") & own}
        return [word.spelling for word in self._parts[0] if not _has_word(word, known)]

    def _terms(self, number: int) -> set[str]:
        return {needle.term for needle in self._needles if needle.impacts[number]}

    def _share(self, terms: set[str]) -> tuple[float, int]:
        """The weighted share of the words that these terms make up, and their number, in the part that fits best."""
        best = 0.0, 0
        for weights in filter(None, self._parts):
            present = [weight for word, weight in weights.items() if _has_word(word, terms)]
            best = max(best, (sum(present) / sum(weights.values()), len(present)))
        return best

    @cached_property
    def _said(self) -> frozenset[str]:
        return frozenset().union(*map(subject, self._task[:_READ].splitlines()))


def excerpts(hits: list[Hit], judge: Judge, bar: Bar, limit: int) -> list[Candidate]:
    """The best turn of each conversation, in the ranker's order."""
    found: dict[str, Candidate] = {}
    kept = 0
    for hit in hits:
        event = hit.event
        if event.session_id in found or (event.event_type == "note" and event.channel == "import"):
            continue
        share = judge.conversation_share(hit)
        left_out = below(share, bar.conversation) or ("enough better excerpts were found" if kept == limit else "")
        kept += not left_out
        score = hit.score / (hits[0].score or 1) / 2
        why = f"covers {share:.0%} of the task"
        found[event.session_id] = Candidate(event, score, left_out=left_out, why=why, needles=hit.needles)
    return list(found.values())


def _has_word(word: Word, terms: set[str]) -> bool:
    return (bool(word.wholes) and word.wholes[-1] in terms) or (bool(word.parts) and terms.issuperset(word.parts))


def below(share: float, needed: float) -> str:
    return "" if share >= needed else f"shares {share:.0%} with the task, and the bar is {needed:.0%}"
