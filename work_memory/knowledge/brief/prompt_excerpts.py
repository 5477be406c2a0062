"""What the prompt hook quotes from past conversations: what came of earlier work on the prompt's subject."""

import re
from collections.abc import Set
from functools import cache
from math import log, sqrt

from work_memory.git.identity import TRUNK_NAMES, current_branch
from work_memory.knowledge.brief import BriefRequest, opening_mark
from work_memory.knowledge.brief.history import WEIGHT, history, retracted
from work_memory.knowledge.brief.markdown import BriefEntry
from work_memory.knowledge.coverage import below
from work_memory.knowledge.scope import Scope
from work_memory.model import Event
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.passages import Passage
from work_memory.recall.passages.quotes import EventQuote
from work_memory.sessions import prompts, quoting
from work_memory.sessions.conclusions import Conclusion, Weights, conclusions_of, subject_terms, weights_of
from work_memory.sessions.related import cosine, rarities_of, related_work
from work_memory.store.index import order

BAR = 0.26
"""How alike the prompt and the earlier work must be."""
FOLLOW_UP_BAR = 0.32
"""An agent that is at work has read the code, and much of what the user says then is about that work alone."""
QUOTE_BAR = 0.15
"""How alike the prompt and the quoted sentences must be, since related work may have ended on another point."""
_RARE = log(20)
"""They must also share a term that at most one event in twenty has. The project's own name is no evidence."""
_FEWEST_WORDS, _FEWEST_IN_FOLLOW_UP = 3, 6
_FEWEST_SHARED, _FEWEST_NEW = 2, 2
"""A statement needs so many terms that the prompt has, and so many that the agent has not seen."""
_CONSIDERED = 5
_RIVAL = 0.6
"""Another session is quoted only if it has this share of the best one's likeness."""
_READ = 6_000
_WIDTHS = (520, 340)
"""Characters for the first quote and for the second."""
_FILES = 3
_RECOGNISED = 40
"""A statement is known by so many of its first characters, since a digest may have cut it short."""
_REASON = re.compile(
    r"\b(?:because|caus\w+|since|so that|instead|rather than|otherwise|must|never|only|the (?:bug|problem|fix))\b", re.I
)


def prompt_excerpts(scope: Scope, request: BriefRequest, task: str) -> list[BriefEntry]:
    """`task` is the prompt without its boilerplate. Work that is not alike enough has `left_out`."""
    if not _has_own_subject(task, request.is_follow_up):
        return []
    snapshot, branch = scope.snapshot, current_branch(scope.folder)
    counts = subject_terms(task[:_READ])
    rarities = rarities_of(snapshot, counts)
    weights = weights_of(counts, rarities)
    turns = history(scope, request.skip_session) & scope.having("type", "turn")
    # The best are chosen before those that the agent has are dropped, or each prompt would bring a worse one.
    related = related_work(snapshot, turns, weights, "" if branch in TRUNK_NAMES else branch)[:_CONSIDERED]
    if not related:
        return []
    events = snapshot.events(number for _, each in related for number in (each.number, each.prompt) if number)
    barred = retracted(scope, events.values())
    bar = max(FOLLOW_UP_BAR if request.is_follow_up else BAR, _RIVAL * related[0].likeness)
    known = set(weights) | (_said_so_far(scope, request.skip_session) if related[0].likeness >= bar else set())
    found, widths = [], list(_WIDTHS)
    for likeness, conclusion in related:
        event, prompt = events[conclusion.number], events.get(conclusion.prompt)
        entry = BriefEntry(event, WEIGHT * min(1.0, likeness), why=f"its work shares {likeness:.0%} with the task")
        entry = barred.get(event.event_id, entry)
        found.append(entry)
        entry.left_out = entry.left_out or below(likeness, bar) or ("" if widths else "enough better ones were found")
        if entry.left_out:
            continue
        given = quoting.outcome_of(event.text) if opening_mark(event.event_id) in request.skip_ids else ""
        said = _statements(event.text, weights, known, given, widths[0])
        terms = subject_terms(said)
        is_specific = any(rarities.get(term, 0) >= _RARE for term in terms)
        if is_specific and cosine(weights, weights_of(terms)) >= QUOTE_BAR:
            known |= terms.keys()
            del widths[0]
            asked = prompt if prompt and prompt.event_id not in barred else None
            entry.quote = _quote(scope, conclusion, event, asked, said, task)
        else:
            entry.left_out = "says nothing on the task that the agent lacks"
    return found


def _has_own_subject(task: str, is_follow_up: bool) -> bool:
    if prompts.is_chore(task) or prompts.refers_back(task) or (is_follow_up and prompts.is_interjection(task)):
        return False
    # A prompt that only points to a file or a page has its subject there.
    words = prompts.subject_words(" ".join(word for word in task[:_READ].split() if "/" not in word))
    return len(subject_terms(" ".join(words))) >= (_FEWEST_IN_FOLLOW_UP if is_follow_up else _FEWEST_WORDS)


def _said_so_far(scope: Scope, session_id: str | None) -> set[str]:
    """The terms of the prompts and conclusions of the agent's own session."""
    sessions = order.session_numbers(scope.snapshot, [session_id]).values() if session_id else ()
    return {term for each in conclusions_of(scope.snapshot, sessions).values() for term in each.weights}


def _statements(text: str, weights: Weights, known: Set[str], given: str, width: int) -> str:
    """Those that bear on the prompt and say something beyond it. A reason is worth more than a report of an edit."""
    terms_of = cache(lambda statement: frozenset(subject_terms(statement)))

    def is_new(statement: str) -> bool:
        return len(terms_of(statement) - known) >= _FEWEST_NEW and statement[:_RECOGNISED] not in given

    def worth(statement: str, chosen: list[str]) -> float:
        terms = terms_of(statement)
        shared = terms & weights.keys()
        if len(shared) < _FEWEST_SHARED:
            return 0.0
        covered = frozenset().union(*map(terms_of, chosen))
        bearing = sum(weights[term] * (0.3 if term in covered else 1) for term in shared)
        return bearing / sqrt(len(terms) + 10) * (1.5 if _REASON.search(statement) else 1)

    return quoting.statements_of(text, is_new, worth, width)


def _quote(
    scope: Scope, conclusion: Conclusion, event: Event, prompt: Event | None, said: str, task: str
) -> EventQuote:
    """The statements, after what was asked then, and before the edited files that the agent has not heard of."""
    asked = without_boilerplate(scope.snapshot, prompt.text) if prompt else ""
    text = f"(asked: {quoting.title_of(asked)}) {said}" if len(prompts.subject_words(asked)) > 1 else said
    files = [file for file in conclusion.files if (name := file.rpartition("/")[2]) not in said and name not in task]
    if files and len(conclusion.files) <= 2 * _FILES:
        text += f" (also edited: {', '.join(files[:_FILES])})"
    return EventQuote([Passage(event, conclusion.number, "answer", 0, 0, text, "", 0, 0.0, {})])
