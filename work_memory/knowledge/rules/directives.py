"""Reading a prompt for directives: the sentences and clauses in which the user says how work is to be done."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from work_memory.knowledge.rules import vocabulary
from work_memory.knowledge.rules.vocabulary import ROUTINE, STEPS, terms_of

MAX_PROMPT = 2_000
"""Characters. A longer prompt is a pasted log, review or specification, and the words in it may be anyone's."""
_MAX_SENTENCE, _MAX_TERMS, _MAX_REQUEST_TERMS = 260, 10, 4
_NOT_TYPED = re.compile(r"```.*?(?:```|\Z)|^(?:>|\t| {2,})[^\n]*", re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"\S.*?(?:[.?!]+(?=\s)|$)", re.MULTILINE)
_CLAUSE_END = re.compile(r"[,;] +(?:and |then )*| (?:and then|and|then|but|-|\+) ", re.IGNORECASE)
_FOR_THIS = re.compile(r"(?i) for (?:it|this|that|these)\b.*| please\b.*")
_SUBJECT = re.compile(r"(?i) (?:(?:for|about)(?! each| every| all)|with (?:this|that)|to \w+ (?:this|that|the|it))\b.*")
"""What a step is about this time, as in "file an issue to track the leak". A habit is the rest."""
_LONG_LEAD = 40


class Force(IntEnum):
    """How plainly a directive says that it is a rule."""

    REQUEST = 0
    """As in "run the seed script". It is no rule by itself, but it can repeat one."""
    HABIT = 1
    """A request that names a way of working, as in "open a draft PR" or "use pnpm"."""
    CORRECTION = 2
    """As in "don't use npm". It may be meant for this task only."""
    STANDING = 3
    """As in "always use pnpm"."""


class Directive(NamedTuple):
    force: Force
    start: int
    end: int
    """Where its words stand in the prompt."""
    wanted: frozenset[str]
    unwanted: frozenset[str]
    """The terms of what it asks for, and of what it forbids."""

    @property
    def terms(self) -> frozenset[str]:
        return self.wanted | self.unwanted if self.unwanted else self.wanted


def directives_in(prompt: str) -> Iterator[Directive]:
    for start, sentence in sentences_of(prompt) if len(prompt) <= MAX_PROMPT else ():
        if len(sentence) <= _MAX_SENTENCE:
            rule = _rule(sentence)
            for each in [rule] if rule else _requests(sentence):
                yield each._replace(start=start + each.start, end=start + each.end)


def sentences_of(prompt: str) -> Iterator[tuple[int, str]]:
    """Each with its offset. Quotations, code and indented lines are left out."""
    typed = _NOT_TYPED.sub(lambda found: "\n" * len(found[0]), prompt)
    return ((found.start(), found[0].rstrip("\r\\ ")) for found in _SENTENCE.finditer(typed))


def _rule(sentence: str) -> Directive | None:
    if vocabulary.ONE_OFF.search(sentence):
        return None
    start = _length_of(vocabulary.LEAD_IN, sentence)
    if reminder := vocabulary.REMINDER.search(sentence):
        force, start = Force.STANDING, reminder.start("rule")
    elif sentence.endswith("?"):
        return None
    elif cue := vocabulary.STANDING.search(sentence[start:]):
        force, start = Force.STANDING, start + _own_start(sentence[start:], cue.start())
    elif cue := vocabulary.CORRECTION.search(sentence[start:]):
        force, start = Force.CORRECTION, start + _own_start(sentence[start:], cue.start())
    else:
        return None
    words = _without_echo(sentence[start:].rstrip("?!. "))
    if vocabulary.POINTS_BACK.match(words):
        return None
    unwanted = terms_of(" ".join(vocabulary.NEGATION.findall(words)))
    wanted = terms_of(vocabulary.NEGATION.sub("", words))
    rule = Directive(force, start, start + len(words), wanted, unwanted - wanted)
    # "Don't commit" is about the moment, and "never commit to main" is not.
    fewest = 2 if force is Force.CORRECTION and rule.terms <= ROUTINE else 1
    return rule if fewest <= len(rule.terms) <= _MAX_TERMS else None


def _without_echo(words: str) -> str:
    """A long sentence often ends by saying again the condition that it opened with."""
    *_, last = 0, *(found.start() for found in vocabulary.CONDITION.finditer(words))
    return words[:last].rstrip(", ") if last and words.lower().startswith(words[last:].lower()) else words


def _own_start(sentence: str, cue: int) -> int:
    """After a long run-up, the rule starts at its cue, or at the condition just before that."""
    if cue <= _LONG_LEAD:
        return 0
    condition = vocabulary.CONDITION.search(sentence, cue - _LONG_LEAD, cue)
    return condition.start() if condition else cue


def _requests(sentence: str) -> Iterator[Directive]:
    """A habit is a step with a manner ("make small commits"), or a choice of tool."""
    for start, clause in _clauses(sentence):
        skipped = _length_of(vocabulary.POLITENESS, clause)
        words = _FOR_THIS.sub("", clause[skipped:]).rstrip("?!. ")
        if not vocabulary.ASKING.match(words) or vocabulary.NEGATION.search(words):
            continue
        is_making = vocabulary.MAKING.match(words)
        words = _SUBJECT.sub("", words) if is_making else words
        terms = terms_of(words)
        request = Directive(Force.REQUEST, start + skipped, start + skipped + len(words), terms, frozenset())
        if terms - ROUTINE and len(terms) <= _MAX_REQUEST_TERMS:
            is_habit = (terms & STEPS and is_making) or words.lower().startswith("use ")
            yield request._replace(force=Force.HABIT) if is_habit else request


def _clauses(sentence: str) -> Iterator[tuple[int, str]]:
    start = 0
    for end in _CLAUSE_END.finditer(sentence):
        yield start, sentence[start : end.start()]
        start = end.end()
    yield start, sentence[start:]


def _length_of(opening: re.Pattern[str], text: str) -> int:
    return found.end() if (found := opening.match(text)) else 0
