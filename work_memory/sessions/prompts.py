"""What a prompt does: set a task, keep one going, lay down a rule, or ask where work stood."""

import re
from functools import lru_cache
from typing import NamedTuple

from work_memory.sessions.quoting import sentences_of
from work_memory.text.english import STOP_WORDS
from work_memory.util.patterns import lazy_pattern

_AGREEING = """
    yes yeah yep yup ok okay sure please thanks thank go ahead continue proceed resume lets good great nice cool perfect
    sorry
    fine sounds looks works done right all everything both them thing things try retry keep going still really status
    finished ready hi hello hey exit quit clear compact option next left stop wait one first second well s t m ll re ve
"""
_DOING = "create make changes change update run rerun fix"
_CHORES = """
    commit commits committed push pushed pr prs pull request draft open rebase merge main master branch ship
    changelog changeset test tests lint linting ci build verify failing fails failed
    failure logs git origin message description new md mark meaningful
"""
_AGREEING_WORDS = frozenset((*_AGREEING.split(), "let", "do"))
_SAYS_NOTHING = STOP_WORDS | frozenset(_AGREEING.split())
_NAMES_CHORE = frozenset(_CHORES.split())
_CHORE_WORDS = _NAMES_CHORE.union(_DOING.split())
_WORD = lazy_pattern(r"[\u3040-\u9fff]{1,2}|[^\W\d_]+")
_ASCII_WORD = lazy_pattern("[a-z]+")
_SHIPS = lazy_pattern(r"\b(?:commits?|push|(?:open|create|make) (?:\w+ ){0,2}(?:pr|pull request))\b", re.IGNORECASE)
_REFERS_BACK = lazy_pattern(
    r"(?:\S+\s+){0,3}?(?:that|this|it|those|these|you sure)\b(?! (?:new|other|next)\b)", re.IGNORECASE
)
_INTERJECTION = lazy_pattern(
    r"(?:wait|sorry|oh|oops|but|not|just|use|skip|i meant?|you can|it'?s|btw)\b", re.IGNORECASE
)
_QUESTION = lazy_pattern(
    r"(?:(?:ok(?:ay)?|so|and|but)\W+)*(?:does|did|is|are|was|why|how|what|where|which)\b(?! about\b)", re.IGNORECASE
)
_TAKES_BACK = lazy_pattern(r"\b(?:ignore|disregard) (?:the|my) (?:last|previous) (?:message|prompt)", re.IGNORECASE)
_SHORT_PROMPT = 600
_PASTED = lazy_pattern(r"^[\w.]+ :?= |^(?:error|fatal|warning): ")
_AGENT_SCREEN = lazy_pattern("[⏺⎿]")
"""Marks that an agent's terminal prints. What follows the first was pasted from there."""
_RULE_OPENING = lazy_pattern(
    r"(?:(?:please|and|but|also|ok|oh)\W+)*(?:no(?:[,.!] | (?=i\b|we\b|need|don|use|remove))|nope\b"
    r"|don'?t\b|do not\b|never\b|always\b"
    r"|stop \w+ing|avoid\b|only\b|make sure\b|remember\b|actually\b|from now on\b|rule:|important:"
    r"|that'?s (?:not|wrong))",
    re.IGNORECASE,
)
_RULE_WITHIN = lazy_pattern(
    r"\b(?:instead|rather than|(?:we|you) (?:never|always|only|must|should never|should always)|must (?:not|never|stay)"
    r"|should(?:n'?t| not)|(?:i|we) (?:don'?t|do not) want|i prefer|(?:but|and|,) (?:don'?t|do not|never))\b",
    re.IGNORECASE,
)
_WHEN = r"yesterday|last (?:time|night|week|session|chat)|(?:previous|earlier|other) (?:session|chat|conversation)"
_RESUMING = lazy_pattern(
    r"\bwhere (?:was i|were we|(?:did|had|have) (?:i|we|you|\w+) (?:leave|left|stop\w*|get to|got to|end\w*))\b"
    r"|\bwhere (?:\w+ ){1,2}(?:left off|stopped)\b|\bcatch me up\b"
    r"|\bwhat (?:was i|were we|(?:have|had) (?:i|we) been|i was|we were) (?:last )?(?:doing|working on|up to)\b"
    r"|\bwhat did (?:i|we) (?:do|work on) last\b"
    rf"|\b(?:continue|resume|pick up|carry on|finish|what did (?:i|we) (?:do|work on))\b.{{0,80}}?\b(?:{_WHEN})\b",
    re.IGNORECASE,
)
_RESUMING_CUES = frozenset(
    ("where", "catch", "doing", "working", "up", "yesterday", "last", "previous", "earlier", "other")
)
"""Each of those questions has one of these words, so most prompts need not compile the pattern."""
_RESUMING_WORDS = """
    leave off stopped get got end ended catch up working work worked last pick carry finish yesterday time night week
    session chat conversation previous earlier remind tell started start task project repo morning today back
"""


class ResumeQuestion(NamedTuple):
    subject: frozenset[str]
    """The words that say which work is meant. Most such questions have none."""
    is_yesterday: bool
    names_a_time: bool


@lru_cache(maxsize=256)
def subject_words(text: str) -> frozenset[str]:
    """The words that are neither agreement nor one of the chores that end any task."""
    return frozenset(_words(text[:600])) - _SAYS_NOTHING - _CHORE_WORDS


def _words(text: str) -> list[str]:
    """The pattern for other scripts takes a hook most of a millisecond to compile."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text.lower())


def is_chore(text: str) -> bool:
    """Whether it asks only for a commit, a pull request, a run of the checks or the like."""
    is_routine = len(subject_words(text)) <= 1 and not _CHORE_WORDS.isdisjoint(_words(text[:200]))
    return is_routine or only_ships(text)


def says_nothing(text: str) -> bool:
    """Whether it names no work at all, as "continue" and "yes, do that"."""
    return not (subject_words(text) or is_chore(text))


def agrees(text: str) -> bool:
    """Whether it is a go-ahead such as "fix it" or "yes, implement that", which names no work of its own."""
    words, subject = _words(text[:200]), subject_words(text)
    opens_so = not _AGREEING_WORDS.isdisjoint(words[:1])
    return len(subject) <= opens_so and _NAMES_CHORE.isdisjoint(words)


def mentions_shipping(text: str) -> bool:
    return len(text) < 200 and bool(_SHIPS.search(text))


def is_interjection(text: str) -> bool:
    """Whether it is short and opens as a correction does."""
    return len(text) < 200 and bool(_RULE_OPENING.match(text) or _INTERJECTION.match(text))


def is_question(text: str) -> bool:
    """Many are typed without a question mark."""
    return "?" in text or bool(_QUESTION.match(text))


def takes_back(text: str) -> bool:
    """Whether it says that the prompt before it was a mistake."""
    return not {"ignore", "disregard"}.isdisjoint(_words(text[:60])) and bool(_TAKES_BACK.search(text, 0, 60))


def only_ships(text: str) -> bool:
    """For "push" and "commit this", whose edits settle conflicts or hooks and are no work on the task."""
    return bool(_SHIPS.search(text, 0, 40)) and len(subject_words(text)) <= 3


def is_retyped(before: str, after: str) -> bool:
    """Whether the second is the first sent again, with more words or with a slip mended."""
    old, new = (set(each[:600].lower().split()) for each in (before, after))
    return after.startswith(before[:60]) or 4 * len(old & new) >= 3 * len(old)


def refers_back(text: str) -> bool:
    """Whether it is a question about what the agent has just said or done."""
    return is_question(text) and len(text) < 300 and bool(_REFERS_BACK.match(text))


def rules_in(text: str) -> list[str]:
    """The sentences that correct the agent or bind it. In a long prompt, which may be a paste, they must open so."""
    typed = _AGENT_SCREEN.split(text, 1)[0]
    sentences = (each for each in sentences_of(typed) if 12 < len(each) < 300 and not each.endswith("?"))
    sentences = (each for each in sentences if not _PASTED.search(each))
    is_short = len(text) < _SHORT_PROMPT
    return [each for each in sentences if _RULE_OPENING.match(each) or (is_short and _RULE_WITHIN.search(each))]


def is_copied(sentence: str, texts: list[str]) -> bool:
    """Whether one of the texts has the same letters in a row. Copying from a screen loses the Markdown."""
    letters = "".join(_words(sentence))
    return any(letters in "".join(_words(text)) for text in texts)


def resume_question(text: str) -> ResumeQuestion | None:
    """For "where was I?", "continue what I did yesterday" and their like."""
    if len(text) > 200 or _RESUMING_CUES.isdisjoint(_words(text)) or not _RESUMING.search(text):
        return None
    subject = subject_words(text).difference(_RESUMING_WORDS.split())
    return ResumeQuestion(subject, "yesterday" in text.lower(), bool(re.search(_WHEN, text, re.IGNORECASE)))
