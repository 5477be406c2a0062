"""Choosing the candidates for a brief: the few things that an agent should know, or nothing."""

from dataclasses import replace

from work_memory.knowledge.agent_notes.loaded import loaded_by
from work_memory.knowledge.brief import Brief, BriefRequest
from work_memory.knowledge.brief.assemble import assemble
from work_memory.knowledge.brief.markdown import BriefEntry
from work_memory.knowledge.coverage import (
    ASKED,
    UNASKED,
    Coverage,
    Thresholds,
    asking_parts,
    below,
    telling_words,
    with_meaning,
)
from work_memory.knowledge.item import DOCUMENT_SOURCES, EXPORT_SOURCE, HAND_OFF, SHARED_SOURCE, Item
from work_memory.knowledge.scope import Scope
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.mask import Mask
from work_memory.recall.ranking.ranker import Near, Ranking
from work_memory.recall.search import rank
from work_memory.times import DAY_MS, from_timestamp, is_future, now_ms

_KIND_WEIGHTS = {"warning": 1.0, "goal": 1.0, "decision": 0.9, "convention": 0.9, "procedure": 0.7, "fact": 0.7}
_PAST_WEIGHT = 0.5
"""For bugs and outcomes, which tell what happened and not what holds."""
_ITEMS, _NEAREST_ITEMS, _STANDING, _LATEST = 24, 5, 400, 3
_HAND_OFF_DAYS = 14


def make_brief(scope: Scope, request: BriefRequest, near: Near | None, *, explain: bool) -> Brief:
    """With `explain`, outdated and unaccepted items are among the candidates too, to show why they are out."""
    typed = without_boilerplate(scope.snapshot, request.task)
    task = (typed if request.unasked else typed or request.task).strip()
    is_standing = request.is_standing
    eligible = scope.knowledge if explain else _without_unaccepted(scope)
    if loaded := loaded_by(scope.snapshot, request.agent):
        eligible -= Mask.of(scope.snapshot, scope.snapshot.listed_numbers(loaded))
    if is_standing and not (request.files or request.symbols):
        reason = "nothing is recorded for this project; `work-memory remember` adds to it"
        return assemble(scope, request, _standing(scope, eligible, explain), reason)
    found = _linked(scope, request)
    parts = [*asking_parts("" if is_standing else task), *request.symbols]
    words = list(map(telling_words, parts))
    reason = "nothing is recorded about these files" if request.files else "the task does not say what it is about"
    unknown: list[str] = []
    if any(words):  # The start of a session has no task, and so does not wait for this code to load.
        from work_memory.knowledge.brief.history import history, quoted_history

        thresholds = UNASKED if request.unasked else ASKED
        ranking = rank(
            scope.selection(history(scope, request.skip_session)),
            "\n".join(parts),
            phrases=False,
        )
        coverage = Coverage(ranking, words, task)
        unknown, doubt = coverage.unknown(scope.own, scope.knowledge)
        items = replace(ranking, selection=scope.selection(eligible, outdated=explain))
        found += _matching_items(scope, items, coverage, thresholds, near)
        if not request.unasked:
            found += quoted_history(scope, ranking, coverage, near, doubt, request.tokens)
            if any("span" in cited for each in found if each.item for cited in each.item.evidence):
                from work_memory.knowledge.brief.distilled import with_distilled_placed

                found = with_distilled_placed(scope, ranking, coverage, doubt, found)
        elif request.with_conversations:
            from work_memory.knowledge.brief.prompt_excerpts import prompt_excerpts

            found += prompt_excerpts(scope, request, task)
        reason = "nothing recorded covers enough of the task"
        reason += f"; nothing in this project mentions {', '.join(unknown[:5])}" if unknown else ""
    if not request.unasked:
        found += _recent_hand_off(scope, is_wanted=not any(words) or any(not each.left_out for each in found))
    return assemble(scope, request, found, reason, unknown)


def file_warnings(scope: Scope, request: BriefRequest) -> Brief:
    return assemble(scope, request, _linked(scope, request, "warning"), "the file has no warnings")


def _standing(scope: Scope, eligible: Mask, explain: bool) -> list[BriefEntry]:
    """Mined items are many and say what was done, so the latest few stand in only where no session tells that."""
    mined = scope.having("source", "git")
    written = eligible - mined - scope.having("tag", HAND_OFF)
    lasting = scope.of_kinds(*_KIND_WEIGHTS)
    items = scope.newest(written, lasting, limit=_STANDING, outdated=explain)
    items += scope.newest(written - lasting, limit=_LATEST)
    found = [_candidate(scope, item, 1.0, "standing knowledge") for item in items]
    for kind in () if mined and scope.own & scope.having("type", "turn") else ("warning", "decision"):
        latest = scope.newest(mined, scope.of_kinds(kind), limit=_LATEST)
        found += [_candidate(scope, item, 0.5, "lately mined from git") for item in latest]
    return found + _hand_off(scope)


def _hand_off(scope: Scope) -> list[BriefEntry]:
    tagged = scope.having("tag", HAND_OFF)
    latest = scope.newest(scope.own, tagged, limit=_ITEMS) if tagged else []
    # One from a clock that runs ahead would otherwise stay the last until that date.
    latest.sort(key=lambda item: is_future(from_timestamp(item.event.timestamp)))
    latest = [item for item in latest if not item.is_held][:1]
    latest = [item for item in latest if not scope.retraction(item.event)]
    return [replace(_candidate(scope, item, 1.0, "the last hand-off"), section="hand-off") for item in latest]


def _recent_hand_off(scope: Scope, *, is_wanted: bool) -> list[BriefEntry]:
    """It goes with any brief for some days, and is a brief by itself until something else happens in the project."""
    for candidate in _hand_off(scope):
        age = (scope.as_of or now_ms()) - from_timestamp(candidate.event.timestamp)
        latest = next(scope.selection(scope.own).newest_first(), None)
        if (is_wanted and age < _HAND_OFF_DAYS * DAY_MS) or (candidate.item and candidate.item.number == latest):
            return [candidate]
    return []


def _linked(scope: Scope, request: BriefRequest, *kinds: str) -> list[BriefEntry]:
    if not request.files:
        return []
    from work_memory.knowledge.code.for_code import linked_items, repo_file

    paths = [repo_file(scope, file) for file in request.files]
    items = [(path, item) for path in paths for item in linked_items(scope, path, kinds, _ITEMS)]
    mined = [item for _, item in items if item.event.channel == "git"]
    older = [item.id for item in mined if item.kind == "warning"][_LATEST:]
    older += [item.id for item in mined if item.kind != "warning"][_LATEST:]
    return [_candidate(scope, item, 1.0, f"linked to {path}") for path, item in items if item.id not in older]


def _matching_items(
    scope: Scope, ranking: Ranking, coverage: Coverage, thresholds: Thresholds, near: Near | None
) -> list[BriefEntry]:
    """An item stands alone, so the ranker's first step is enough: its others weigh a turn in its conversation."""
    selection = ranking.selection
    scores = ranking.by_words(_ITEMS)
    cosines = near.similarities(near.nearest(selection, _NEAREST_ITEMS)) if near else {}
    found = []
    for item in scope.items({*scores, *cosines}):
        share, needed = coverage.item_share(item, thresholds)
        share = with_meaning(share, cosines.get(item.number, 0))
        strength = max(scores.get(item.number, 0), cosines.get(item.number, 0))
        found.append(_candidate(scope, item, share * strength, f"shares {share:.0%} with the task"))
        found[-1].left_out = below(share, needed)
    found.sort(key=lambda each: (-each.score, each.event.event_id))
    _at_most(thresholds.mined, [each for each in found if each.event.channel == "git"])
    return _at_most(thresholds.items, found)


def _at_most(count: int, found: list[BriefEntry]) -> list[BriefEntry]:
    for each in [each for each in found if not (each.left_out or (each.item and each.item.barred))][count:]:
        each.left_out = "enough better ones were found"
    return found


def _without_unaccepted(scope: Scope) -> Mask:
    """Most of what waits for review goes here, or it would crowd out the rest. `Item.barred` has the last word."""
    outside = scope.having("source", *DOCUMENT_SOURCES, EXPORT_SOURCE, SHARED_SOURCE)
    if not outside:
        return scope.knowledge
    return scope.knowledge - (outside - Mask.of(scope.snapshot, scope.snapshot.changed_by("accept", "confirm")))


def _candidate(scope: Scope, item: Item, share: float, why: str) -> BriefEntry:
    trust = item.trust(scope.as_of)
    score = share * trust * _KIND_WEIGHTS.get(item.kind, _PAST_WEIGHT) * (0.9 + 0.1 * item.priority)
    return BriefEntry(item.event, score, item, item.kind, why=f"{why}; trust {trust:.2f}")
