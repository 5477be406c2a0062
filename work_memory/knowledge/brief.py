"""Briefs: choosing the few things that an agent should know, or nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from work_memory.errors import InputError
from work_memory.knowledge import relevance
from work_memory.knowledge.item import DOCUMENT_SOURCES, EXPORT_SOURCE, HAND_OFF, Item, items_of
from work_memory.knowledge.layout import Candidate, Page
from work_memory.knowledge.links import linked_items, repo_file
from work_memory.knowledge.scope import Scope, without
from work_memory.knowledge.wording import conflicts, may_conflict, subject, wording
from work_memory.model import Json
from work_memory.recall import columns, passages
from work_memory.recall.columns import Column
from work_memory.recall.ranking import Ranking
from work_memory.recall.search import hits_of, rank
from work_memory.times import DAY_MS, from_timestamp, now_ms

DEFAULT_TOKENS = 1200
MAX_TOKENS = 100_000

_KIND_WEIGHTS = {"warning": 1.0, "goal": 1.0, "decision": 0.9, "convention": 0.9, "procedure": 0.7, "fact": 0.7}
_EVENT_WEIGHT = 0.5
_STANDING_TASKS = ("", "project context", "context")
_ITEMS, _TURNS, _STANDING, _STANDING_MINED = 24, 30, 400, 3
_EXCERPTS, _UNASKED_EXCERPTS, _UNASKED_ITEMS = 5, 2, 5
_MAX_RIVALS = 3
_HAND_OFF_DAYS = 14


@dataclass(frozen=True, slots=True)
class BriefRequest:
    task: str = ""
    """Empty, or "project context", asks for the standing knowledge and the last hand-off."""
    files: Sequence[str] = ()
    symbols: Sequence[str] = ()
    tokens: int = DEFAULT_TOKENS
    as_of: str | None = None
    unasked: bool = False
    """For a hook: the bar is higher, there are fewer items, and a prompt never brings the standing brief."""
    skip_ids: Collection[str] = ()
    """Events that the agent was given before."""
    skip_session: str | None = None
    """The conversation that the agent is in."""

    def __post_init__(self) -> None:
        if not 0 < self.tokens <= MAX_TOKENS:
            raise InputError(f"the budget must be from 1 to {MAX_TOKENS:,} tokens, not {self.tokens}")


@dataclass(slots=True)
class Brief:
    markdown: str = ""
    """Inside `<work-memory>` tags. Empty if it abstained."""
    reason: str = ""
    """Why it abstained."""
    tokens: int = 0
    items: list[Candidate] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    """Everything that was considered, in or out."""
    unknowns: list[str] = field(default_factory=list)

    @property
    def abstained(self) -> bool:
        return not self.items

    @property
    def event_ids(self) -> list[str]:
        return [each.event.event_id for each in self.items]

    def to_json(self) -> Json:
        groups = [[each.event.event_id for each in (lead, *lead.rivals)] for lead in self.items if lead.rivals]
        head = {"abstained": self.abstained, "reason": self.reason or None, "tokens": self.tokens}
        items = [each.to_json() for each in self.items]
        return head | {"items": items, "conflicts": groups, "unknowns": self.unknowns, "markdown": self.markdown}

    def preview(self) -> Json:
        rows = [
            each.to_json() | {"included": not each.left_out, "reason": each.left_out or each.why}
            for each in sorted(self.candidates, key=lambda each: (bool(each.left_out), -each.score))
        ]
        return self.to_json() | {"candidates": rows}


def make_brief(scope: Scope, request: BriefRequest, *, explain: bool = False) -> Brief:
    """With `explain`, outdated and unaccepted items are among the candidates too, to show why they are out."""
    task = request.task.strip()
    is_standing = " ".join(task.lower().split()).strip(".?!\"'") in _STANDING_TASKS and not (task and request.unasked)
    eligible = scope.knowledge if explain else without(scope.knowledge, _unaccepted(scope))
    if is_standing and not (request.files or request.symbols):
        found = _standing(scope, eligible, explain)
        return assemble(
            scope, request, found, "nothing is recorded for this project; `work-memory remember` adds to it"
        )
    found = _linked(scope, request)
    parts = relevance.asking_parts("" if is_standing else task)
    if request.symbols:
        parts.append(" ".join(request.symbols))
    reason = "the task has no words that say what it is about"
    unknown: list[str] = []
    if any(map(relevance.telling_words, parts)):
        matched, unknown = _matching(scope, request, parts, eligible, explain)
        found += matched
        reason = "nothing recorded covers enough of the task"
        reason += f"; nothing in this project mentions {', '.join(unknown[:5])}" if unknown else ""
    elif request.files:
        reason = "nothing is recorded about these files"
    if not request.unasked:
        found += _recent_hand_off(scope, is_wanted=any(not each.left_out for each in found))
    return assemble(scope, request, found, reason, unknown)


def file_warnings(scope: Scope, request: BriefRequest) -> Brief:
    return assemble(scope, request, _linked(scope, request, "warning"), "the file has no warnings")


def assemble(
    scope: Scope, request: BriefRequest, found: list[Candidate], reason: str, unknown: Sequence[str] = ()
) -> Brief:
    """Lay out those of the candidates that cleared the bar. `reason` is given if none did."""
    best = sorted(found, key=lambda each: (not each.left_out, each.section == "hand-off", each.score))
    candidates = list({each.event.event_id: each for each in best}.values())
    candidates.sort(key=lambda each: (each.section != "hand-off", -each.score))
    _rule_out(request, candidates)
    knowledge = _with_rivals(scope, candidates)
    excerpts = [each for each in candidates if not each.item and not each.left_out]
    page = _fill(scope, request, knowledge, excerpts)
    shown = {each.event.event_id for each in page.shown}
    unfitted = [each for each in candidates if not each.left_out and each.event.event_id not in shown]
    for each in unfitted:
        each.left_out = "does not fit the budget"
    if not page.shown:
        if unfitted:
            reason = f"nothing fits in {request.tokens} tokens; allow more"
        elif not scope.project:
            reason = "nothing is stored for this repository; `work-memory repos` lists those that are known"
        return Brief(reason=reason, candidates=candidates)
    unknowns = [f"Nothing recorded mentions: {', '.join(unknown[:5])}"] if unknown else []
    unknowns += [f"{len(unfitted)} more did not fit."] if unfitted else []
    for sentence in () if request.unasked else unknowns:
        page.note(sentence)
    return Brief(page.markdown(), "", page.tokens, page.shown, candidates, unknowns)


def _standing(scope: Scope, eligible: Column, explain: bool) -> list[Candidate]:
    """Mined items are many and say what was done, so only the latest few stand beside what was written down."""
    mined = scope.having("source", "git")
    written = without(eligible, columns.either([mined, scope.having("tag", HAND_OFF)], scope.snapshot.size))
    lasting = scope.of_kinds(*_KIND_WEIGHTS)
    items = scope.newest(written, lasting, limit=_STANDING, outdated=explain)
    items += scope.newest(without(written, lasting), limit=_STANDING_MINED)
    found = [_candidate(scope, item, 1.0, "standing knowledge") for item in items]
    for kind in ("warning", "decision"):
        latest = scope.newest(mined, scope.of_kinds(kind), limit=_STANDING_MINED)
        found += [_candidate(scope, item, 0.5, "lately mined from git") for item in latest]
    return found + _hand_off(scope)


def _hand_off(scope: Scope) -> list[Candidate]:
    latest = scope.newest(scope.own, scope.having("tag", HAND_OFF), limit=1)
    return [replace(_candidate(scope, item, 1.0, "the last hand-off"), section="hand-off") for item in latest]


def _recent_hand_off(scope: Scope, *, is_wanted: bool) -> list[Candidate]:
    """It goes with any brief for some days, and is a brief by itself until something else happens in the project."""
    for candidate in _hand_off(scope):
        age = (scope.as_of or now_ms()) - from_timestamp(candidate.event.timestamp)
        latest = next(scope.selection(scope.own).newest_first(), None)
        if (is_wanted and age < _HAND_OFF_DAYS * DAY_MS) or (candidate.item and candidate.item.number == latest):
            return [candidate]
    return []


def _linked(scope: Scope, request: BriefRequest, *kinds: str) -> list[Candidate]:
    paths = [repo_file(scope, file) for file in request.files]
    items = [(path, item) for path in paths for item in linked_items(scope, path, kinds, _ITEMS)]
    return [_candidate(scope, item, 1.0, f"linked to {path}") for path, item in items]


def _matching(
    scope: Scope, request: BriefRequest, parts: list[str], eligible: Column, explain: bool
) -> tuple[list[Candidate], list[str]]:
    """The items and turns that the ranker finds, each judged by the bar, and the words that the project lacks."""
    bar = relevance.UNASKED if request.unasked else relevance.ASKED
    turns = without(columns.masked(scope.own, scope.having("type", "turn", "note")), scope.every_item)
    ranking = rank(scope.selection(_outside_session(scope, turns, request)), "\n".join(parts), phrases=False)
    judge = relevance.Judge(ranking, request.task, parts, scope.own)
    found = []
    for item in _ranked_items(
        scope, replace(ranking, selection=scope.selection(eligible, outdated=explain), records={})
    ):
        share, needed = judge.item_share(item, bar)
        found.append(_candidate(scope, item, share, f"shares {share:.0%} with the task"))
        found[-1].left_out = relevance.below(share, needed)
    hits = hits_of(ranking, list(islice(ranking.by_relevance(), _TURNS)))
    found += relevance.excerpts(hits, judge, bar, _UNASKED_EXCERPTS if request.unasked else _EXCERPTS)
    return found, judge.unknown_words()


def _ranked_items(scope: Scope, ranking: Ranking) -> list[Item]:
    if not columns.count(ranking.selection.mask or b""):
        return []
    hits = hits_of(ranking, list(islice(ranking.by_relevance(), _ITEMS)))
    return items_of(scope.snapshot, {hit.number: hit.event for hit in hits}, scope.as_of)


def _outside_session(scope: Scope, mask: Column, request: BriefRequest) -> Column:
    if not request.skip_session:
        return mask
    sql = "SELECT number FROM events WHERE session = (SELECT number FROM sessions WHERE id = ?)"
    return without(mask, columns.mask_of(scope.snapshot.numbers(sql, request.skip_session), scope.snapshot.size))


def _unaccepted(scope: Scope) -> Column:
    """Most of what waits for review, so that it does not crowd out the rest. `Item.barred` has the last word."""
    sql = "SELECT number FROM records JOIN events ON events.id = target WHERE kind IN ('accept', 'confirm')"
    accepted = columns.mask_of(scope.snapshot.numbers(sql), scope.snapshot.size)
    return without(scope.having("source", *DOCUMENT_SOURCES, EXPORT_SOURCE), accepted)


def _candidate(scope: Scope, item: Item, share: float, why: str) -> Candidate:
    trust = item.trust(scope.as_of)
    score = share * trust * _KIND_WEIGHTS.get(item.kind, _EVENT_WEIGHT) * (0.9 + 0.1 * item.priority)
    return Candidate(item.event, score, item, item.kind, why=f"{why}; trust {trust:.2f}")


def _rule_out(request: BriefRequest, candidates: list[Candidate]) -> None:
    said: set[tuple[frozenset[str], str]] = set()
    kept = 0
    for each in candidates:
        event = each.event
        if each.item and each.item.barred:
            each.left_out = each.item.barred
        elif event.event_id in request.skip_ids or event.session_id == request.skip_session:
            each.left_out = "the agent has it already"
        elif each.item and not each.left_out:
            likeness = subject(event.text)
            if any(likeness == terms and wording(event.text) == wording(text) for terms, text in said):
                each.left_out = "says the same as another item"
            elif request.unasked and request.task and (kept := kept + 1) > _UNASKED_ITEMS:
                each.left_out = "enough better items were found"
            said.add((likeness, event.text))


def _with_rivals(scope: Scope, candidates: list[Candidate]) -> list[Candidate]:
    """The items to show. Those that may conflict go together, even if the task matches only one of them."""
    by_id = {each.event.event_id: each for each in candidates}
    chosen = [each.item for each in candidates if each.item and not each.left_out]
    pairs = list(conflicts(chosen))
    noted = {other for item in chosen for other in item.others("conflict", "propose")} - {item.id for item in chosen}
    others = [item for item in scope.items(scope.numbers(noted)) if not item.barred and scope.sees(item)]
    pairs += [
        (item, other)
        for other in others
        for item in chosen
        if other.id in item.others("conflict", "propose") and may_conflict(item, other)
    ]
    rivals: dict[str, list[Item]] = {}
    for one, other in pairs:
        rivals.setdefault(one.id, []).append(other)
        rivals.setdefault(other.id, []).append(one)
    leads, placed = [], set()
    for item in chosen:
        if item.id in placed:
            continue
        free = sorted((each for each in rivals.get(item.id, ()) if each.id not in placed), key=lambda each: each.order)
        group = []
        for member in sorted([item, *free[-_MAX_RIVALS:]], key=lambda each: each.order, reverse=True):
            if member.id not in by_id:
                candidates.append(by_id.setdefault(member.id, _candidate(scope, member, 0.0, "may conflict")))
            by_id[member.id].left_out = ""
            group.append(by_id[member.id])
            placed.add(member.id)
        group[0].rivals = group[1:]
        leads.append(group[0])
    return leads


def _fill(scope: Scope, request: BriefRequest, knowledge: list[Candidate], excerpts: list[Candidate]) -> Page:
    """Bare statements first, then excerpts, which keep a share of the budget, then dates and reasons."""
    budget = request.tokens
    page = Page(scope.snapshot, budget)
    width = max(160, min(600, budget * 2 // 5))
    waiting = []
    for lead in knowledge:
        if page.room > 10:
            for each in (lead, *lead.rivals):
                each.marks = _marks(scope, each.item) if each.item else []
        if not page.add(
            lead, width * (3 if lead.section == "hand-off" else 1), reserve=budget * 2 // 5 if excerpts else 0
        ):
            waiting.append(lead)
    for each in [*excerpts, *waiting[:_ITEMS] * bool(excerpts)]:
        page.add(each, width)
    for each in page.shown:
        if each.item:
            page.elaborate(each, _details(each.item, width))
    return page


def _marks(scope: Scope, item: Item) -> list[str]:
    marks = ["an agent disputes this"] if item.proposal else []
    if scope.as_of is None and (links := item.links):
        for place in map(scope.tree(item.event).follow, links[:5]):
            if place.is_stale:
                state = "changed since" if place.state == "changed" else "is gone"
                marks.append(f"stale: {place.link.symbol or place.link.path} {state}")
            elif item.kind == "warning" and place.link.path not in item.event.text:
                marks.append(str(place))
    return marks


def _details(item: Item, width: int) -> str:
    told = {
        "Why": item.rationale,
        "Rejected": "; ".join(item.listed("alternatives")),
        "Constraints": "; ".join(item.listed("constraints")),
    }
    return " ".join(f"| {label}: {passages.excerpt(text, (), width)}" for label, text in told.items() if text)
