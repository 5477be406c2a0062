"""The bar for a brief: how much of a task an event covers. Shares are used, since they mean the same in any store."""

from functools import cached_property
from itertools import islice
from math import log
from typing import NamedTuple

from work_memory.knowledge.conflicts import key_terms
from work_memory.knowledge.item import Item
from work_memory.knowledge.task_words import TaskWord, task_words
from work_memory.recall.mask import Mask
from work_memory.recall.query import Word, parse_query
from work_memory.recall.ranking.ranker import Ranking
from work_memory.recall.search import Hit, hits_of
from work_memory.text.terms import count_terms
from work_memory.text.vague import VAGUE
from work_memory.util.patterns import lazy_pattern

PASTED = 600
"""A longer task holds pasted text. What is being asked then stands at its start or its end."""
ONLY_IN_PASTE = 0.75
"""The share of an item's words that pasted text must have, if what is being asked has none."""
SAME_MEANING = 0.55
"""With search by meaning on, the cosine at which an event clears the bar of an asked brief whatever its words."""
_ASKING = 200
_QUESTION = lazy_pattern(r".*(?:\?(?=\s)|？)")
_READ = 20_000
_PRIOR = 200
"""Events that a small store is taken to have besides its own, or every known word in it would seem common."""
_RARE_EVENTS, _RARE_SHARE = 3, 0.002
_USUAL_WORDS, _FEW_WORDS, _MANY_WORDS = 5, 3, 10


class Thresholds(NamedTuple):
    item: float
    """For knowledge: the share of the task that it has, or of its own statement that the task has."""
    one_word: float
    """The same, where they share one word that is not rare."""
    mined_share: float
    """The same for what was mined from git."""
    items: int
    mined: int


ASKED = Thresholds(item=0.2, one_word=0.3, mined_share=0.45, items=24, mined=2)
UNASKED = Thresholds(item=0.3, one_word=0.5, mined_share=0.6, items=5, mined=2)


def asking_parts(task: str) -> list[str]:
    if len(task) <= PASTED:
        return [task]
    first, last = task[:_ASKING].split("\n\n")[0], task[-_ASKING:].split("\n\n")[-1]
    # A question with a subject of its own ends what is asked, even if no blank line comes before the paste.
    if (question := _QUESTION.match(first)) and len(telling_words(question[0])) >= _FEW_WORDS:
        first = question[0]
    return [first.partition("```")[0], last.rpartition("```")[2]]


def telling_words(text: str) -> list[Word]:
    words = parse_query(text, phrases=False).words
    return [word for word in words if not VAGUE.issuperset(word.terms) and any(task_words([word]))]


def with_meaning(share: float, cosine: float) -> float:
    return max(share, cosine) if cosine >= SAME_MEANING else share


def below(share: float, needed: float) -> str:
    """Why something with this share is left out, or nothing if it clears the bar."""
    return "" if share >= needed else f"shares {share:.0%} with the task, and the bar is {needed:.0%}"


def covering(ranking: Ranking, words: list[Word], least: float, among: int) -> list[tuple[Hit, float]]:
    """Of so many best matches, those that have at least a share of the words, each with its share."""
    coverage = Coverage(ranking, [words])
    shares = [(each, coverage.share(each.number)) for each in islice(ranking.by_relevance(), among)]
    kept = [(candidate, share) for candidate, share in shares if share >= least]
    return list(zip(hits_of(ranking, [each for each, _ in kept]), [share for _, share in kept], strict=True))


class Coverage:
    """Measures events against one task. Each of its `parts` is a question by itself."""

    def __init__(self, ranking: Ranking, parts: list[list[Word]], task: str = "") -> None:
        self._query_terms = ranking.query_terms
        self._task = task
        postings, events = ranking.snapshot.postings, ranking.snapshot.totals.get("events", 0)
        holders = postings.frequencies(query_term.term for query_term in self._query_terms.found)
        self._rare_weight = log((events + _PRIOR) / (max(_RARE_EVENTS, events * _RARE_SHARE) + 1))

        def weight(word: TaskWord) -> float:
            most = max(min(holders.get(term, 0) for term in form) for form in word.forms)
            return word.size * log((events + _PRIOR) / (min(events, most) + 1))

        weighed = ({word: weight(word) for word in task_words(words)} for words in parts)
        self._parts = list(filter(None, weighed))

    def share(self, number: int) -> float:
        """How much of the task the event has. All of it, if the task has no words to go by."""
        return self._best_part(self._query_terms.of_event(number))[0] if self._parts else 1.0

    def item_share(self, item: Item, thresholds: Thresholds) -> tuple[float, float]:
        """The item's share, and the share that it needs."""
        share, weights = self._best_part(self._query_terms.of_event(item.number))
        stated = key_terms(item.event.text) - VAGUE
        shared = len(stated & self._said)
        if len(self._task) > PASTED and not weights:
            return shared / len(stated) if shared > 1 else 0.0, ONLY_IN_PASTE
        are_several = sum(word.size for word in weights) > 1
        if item.event.channel == "git":  # there are thousands of these, and nobody chose to write them down
            # A long message has many words of any task, so its subject counts as much as all of it.
            share = (share + self._best_part(set(count_terms(item.event.text)))[0]) / 2
            return share, thresholds.mined_share + (0.0 if are_several else 0.15)
        share = max(share, shared / max(2, len(stated)))
        is_telling = are_several or sum(weights.values()) >= self._rare_weight
        return share, thresholds.item if is_telling else thresholds.one_word

    def share_of(self, held: int) -> float:
        """How much of the task these query terms make up. Half of a long task is more than half of a short one."""
        terms = {each.term for index, each in enumerate(self._query_terms.found) if held >> index & 1}
        return min(1.0, self._best_part(terms)[0] * self._length_effect)

    def unknown(self, own: Mask, knowledge: Mask) -> tuple[list[str], float]:
        """The task's words that none of the project's events has, and the doubt that this casts, from 0 to 1.

        The more a project has said, the more it means that it never said a word.
        """
        known, size = self._query_terms.of_any(own | knowledge), len(own)
        weights = self._parts[0]
        typed = self._query_terms.words
        words = [word for word in weights if not word.is_in(known) and (word.size < 1 or word.spelling in typed)]
        share = sum(map(weights.__getitem__, words)) / sum(weights.values())
        return [word.spelling for word in words if word.size == 1], share * size / (size + _PRIOR)

    def _best_part(self, terms: set[str]) -> tuple[float, dict[TaskWord, float]]:
        """The share of a part's words that these terms make up, and those words with their weights."""
        found = [({word: weight for word, weight in part.items() if word.is_in(terms)}, part) for part in self._parts]
        shares = [(sum(weights.values()) / sum(part.values()), weights) for weights, part in found]
        return max(shares, key=lambda each: each[0])

    @cached_property
    def _length_effect(self) -> float:
        fewest = min(sum(word.size for word in part) for part in self._parts)
        effect: float = (min(_MANY_WORDS, max(_FEW_WORDS, fewest)) / _USUAL_WORDS) ** (1 / 3)
        return effect

    @cached_property
    def _said(self) -> frozenset[str]:
        return frozenset().union(*map(key_terms, self._task[:_READ].splitlines()))
