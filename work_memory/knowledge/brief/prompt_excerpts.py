"""What the prompt hook gives from past conversations: the files that earlier work on the prompt's subject edited.

An agent that gets a short request first searches for its place in the code. That a file was edited stays true, while
an account of the edit may not, so the agent's words are quoted only where the checkout still bears them out.
"""

import os
import re
from collections.abc import Iterable
from itertools import islice
from math import sqrt

from work_memory.git.identity import TRUNK_NAMES, current_branch
from work_memory.knowledge.brief import BriefRequest, opening_mark
from work_memory.knowledge.brief.history import WEIGHT, history
from work_memory.knowledge.brief.markdown import BriefEntry
from work_memory.knowledge.scope import Scope, top_of
from work_memory.model import Event
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.passages import Passage
from work_memory.recall.passages.quotes import EventQuote
from work_memory.sessions import prompts, quoting
from work_memory.sessions.conclusions import Conclusion, Weights, conclusions_of, subject_terms, weights_of
from work_memory.sessions.quoting.titles import title_of
from work_memory.sessions.related import RelatedFile, rarities_of, related_files, related_work
from work_memory.store.index import order
from work_memory.util.path_spelling import base_name

BAR = 1.0
"""The score that the likeliest file needs. Below it, a file is off the subject more often than it is needed."""
LIKENESS_BAR = 0.15
"""How alike the prompt and an exchange that edited the file must be."""
_RIVAL = 0.6
"""Another file is given only if it has this share of the best one's score."""
_NEARLY = 0.85
_FILES = 3
_FEWEST_WORDS, _FEWEST_SHARED, _FEWEST_NEW = 3, 2, 2
_ASKED_BAR, _SAID_BAR = 0.06, 0.15
_ASKED_WIDTH, _SAID_WIDTH = 130, 220
_READ, _MAX_BYTES = 6_000, 500_000
_PLAN_HEADINGS = 3
_TESTS = frozenset(("test", "spec"))
_NOT_CODE = (".md", ".json", ".txt")
_CODE = re.compile(r"`([^`]+)`")
_ABSENCE = re.compile(r"\b(?:remov|delet|dropp|renam|replac|revert|instead of|not?\b)", re.IGNORECASE)


def prompt_excerpts(scope: Scope, request: BriefRequest, task: str) -> list[BriefEntry]:
    """An entry for each exchange that is cited. `task` is the prompt without its boilerplate."""
    task = task[:_READ]
    if not _is_open_request(task) or _is_at_work(scope, request):
        return []
    snapshot, branch = scope.snapshot, current_branch(scope.folder)
    if not (top := top_of(snapshot, scope.project, scope.folder)):
        return []
    counts = subject_terms(task)
    weights = weights_of(counts, rarities_of(snapshot, counts))
    turns = history(scope, request.skip_session) & scope.having("type", "turn")
    work = related_work(snapshot, turns, weights, "" if branch in TRUNK_NAMES else branch)
    files = _lacking(related_files(work, weights), task, weights, top)
    cited: dict[int, tuple[Conclusion, list[RelatedFile]]] = {}
    for file in files:
        # Of exchanges that are nearly as alike, the latest has the last word.
        conclusion = _latest(scope, file, _NEARLY * file.work[0].likeness)
        cited.setdefault(conclusion.number, (conclusion, []))[1].append(file)
    found, has_reason = [], False
    for conclusion, own in cited.values():
        events = snapshot.events(filter(None, [conclusion.number, conclusion.prompt]))
        if any(map(scope.retraction, events.values())):
            continue
        event, best = events[conclusion.number], own[0]
        text = bare = f"Edited {', '.join(each.path for each in own)}"
        if conclusion.prompt and (asked := _asked(scope, events[conclusion.prompt], weights)):
            text += f" (asked: {asked})"
        is_last_word = conclusion is _latest(scope, best) and opening_mark(event.event_id) not in request.skip_ids
        if is_last_word and (said := _still_true(scope, event, top, best.path, weights)):
            text += f". Said then: {said}"
        quote = EventQuote([Passage(event, conclusion.number, "answer", 0, 0, text, "", 0, 0.0, {})])
        why = f"its work shares {best.work[0].likeness:.0%} with the task"
        found.append(BriefEntry(event, WEIGHT * best.score / files[0].score, why=why, quote=quote, is_checked=True))
        has_reason = has_reason or text != bare
    # Where nothing that was asked or said bears on the prompt, the files mostly match by chance.
    return found if has_reason else []


def _is_open_request(task: str) -> bool:
    """Whether it has a subject of its own, and is no plan: whoever wrote that has read the code."""
    if prompts.is_chore(task) or prompts.refers_back(task) or _is_plan(task):
        return False
    # A prompt that only points to a file or a page has its subject there.
    words = prompts.subject_words(" ".join(word for word in task.split() if "/" not in word))
    return len(subject_terms(" ".join(words))) >= _FEWEST_WORDS


def _is_plan(text: str) -> bool:
    return text.count("\n#") >= _PLAN_HEADINGS


def _is_at_work(scope: Scope, request: BriefRequest) -> bool:
    """Whether the agent has found its place in the code. If its earlier turns are not recorded, it may have."""
    sessions = order.session_numbers(scope.snapshot, filter(None, [request.skip_session])).values()
    own = [each for session in conclusions_of(scope.snapshot, sessions).values() for each in session.conclusions]
    return any(each.remarks for each in own) if own else request.is_follow_up


def _lacking(files: list[RelatedFile], task: str, weights: Weights, top: str) -> list[RelatedFile]:
    """The best of those that are in the checkout. None if the prompt says where to work."""
    lowered = task.lower()
    named = {each.path for each in files if _is_named(each.path, lowered)}
    if any(not path.endswith(_NOT_CODE) for path in named):
        return []
    if _TESTS.isdisjoint(weights):  # A test follows from the code that it tests.
        files = [each for each in files if _TESTS.isdisjoint(subject_terms(base_name(each.path)))]
    alike = (each for each in files if each.work[0].likeness >= LIKENESS_BAR)
    best = list(islice((each for each in alike if os.path.isfile(os.path.join(top, each.path))), _FILES))
    if not best or best[0].score < BAR or best[0].path in named:
        return []
    return [each for each in best if each.score >= _RIVAL * best[0].score and each.path not in named]


def _is_named(path: str, lowered: str) -> bool:
    """`README` and `tax_rates` name their files without an ending, but `tax` does not."""
    stem = (name := base_name(path)).rpartition(".")[0]
    telling = (stem if "_" in stem or stem.isupper() else name).lower()
    return telling in lowered and bool(re.search(rf"(?<![\w-]){re.escape(telling)}(?![\w-])", lowered, re.ASCII))


def _latest(scope: Scope, file: RelatedFile, least: float = 0.0) -> Conclusion:
    """Of the exchanges that edited the file and are at least so alike."""
    alike = {each.conclusion.number: each.conclusion for each in file.work if each.likeness >= least}
    return alike[order.sorted_newest_first(scope.snapshot, alike)[0]]


def _asked(scope: Scope, prompt: Event, weights: Weights) -> str:
    text = without_boilerplate(scope.snapshot, prompt.text)[:_READ]
    if _is_plan(text):  # Its body tells how things were before the work.
        return title_of(text)
    # A pasted address or the end of some output tells no request.
    worded = (each for each in quoting.sentences_of(text) if each.count(" ") >= _FEWEST_WORDS or not each.isascii())
    return quoting.shortened(_bearing_most(worded, weights, _ASKED_BAR), _ASKED_WIDTH)


def _still_true(scope: Scope, event: Event, top: str, path: str, weights: Weights) -> str:
    """A sentence of a closing answer that names code in the file, and only code that the file still has.

    What it says is absent may be back, and a search of the file cannot tell, so such a sentence is passed over.
    """
    if event.edited or event.role != "assistant" or not os.access(file := os.path.join(top, path), os.R_OK):
        return ""
    with open(file, "rb") as opened:
        code = opened.read(_MAX_BYTES).decode(errors="replace")

    def holds(sentence: str) -> bool:
        names = re.findall(r"[A-Za-z_]\w+", " ".join(_CODE.findall(sentence)))
        if all(name in path for name in names) or sentence.endswith((":", "?")) or _ABSENCE.search(sentence):
            return False
        is_new = len(subject_terms(sentence).keys() - weights.keys()) >= _FEWEST_NEW
        return is_new and all(name in code or name in path for name in names)

    said = _bearing_most(filter(holds, quoting.sentences_of(event.text)), weights, _SAID_BAR)
    return quoting.shortened(said, _SAID_WIDTH) if said and not scope.rewritten_code.file_of(event, path) else ""


def _bearing_most(sentences: Iterable[str], weights: Weights, bar: float) -> str:
    """The sentence that bears most on the prompt, if any does enough."""

    def bearing(sentence: str) -> float:
        terms = subject_terms(sentence[:_SAID_WIDTH])
        shared = terms.keys() & weights.keys()
        return sum(weights[term] for term in shared) / sqrt(len(terms) + 5) if len(shared) >= _FEWEST_SHARED else 0.0

    best = max(sentences, key=bearing, default="")
    return best if bearing(best) >= bar else ""
