"""From candidates to a brief: without repeats, with conflicts together, and within the budget."""

from collections.abc import Sequence

from work_memory.knowledge.brief import Brief, BriefRequest
from work_memory.knowledge.brief.markdown import SHORTEST_LINE, BriefEntry, Page, shortened
from work_memory.knowledge.conflicts import conflicts, key_terms, may_conflict, wording
from work_memory.knowledge.item import Item
from work_memory.knowledge.scope import Scope

_MAX_RIVALS = 3
_MARKED_LINKS = 5


def assemble(
    scope: Scope, request: BriefRequest, found: list[BriefEntry], reason: str, unknown: Sequence[str] = ()
) -> Brief:
    """Lay out those of the candidates that cleared the bar. `reason` is given if none did."""
    best = sorted(found, key=lambda each: (not each.left_out, each.section == "hand-off", each.score))
    candidates = list({each.event.event_id: each for each in best}.values())
    candidates.sort(key=lambda each: (each.section != "hand-off", -each.score))
    _rule_out(request, candidates)
    knowledge = _with_rivals(scope, candidates, request.tokens // SHORTEST_LINE)
    excerpts = [each for each in candidates if not each.item and not each.left_out]
    page = _fill(scope, request, knowledge, excerpts) if knowledge or excerpts else None
    shown = {each.event.event_id for each in page.shown} if page else set()
    unfitted = [each for each in candidates if not each.left_out and each.event.event_id not in shown]
    for each in unfitted:
        each.left_out = "does not fit the budget"
    if not (page and shown):
        if unfitted:
            reason = f"nothing fits in {request.tokens} tokens; allow more"
        elif not scope.project:
            reason = "nothing is stored for this repository; `work-memory repos` lists those that are known"
        return Brief(reason=reason, candidates=candidates)
    unknowns = [f"Nothing recorded mentions: {', '.join(unknown[:5])}"] if unknown else []
    unknowns += [f"Matches left out for lack of room: {len(unfitted)}"] if unfitted else []
    for sentence in () if request.unasked else unknowns:
        page.note(sentence)
    return Brief(page.markdown(), "", page.tokens, page.shown, candidates, unknowns)


def _rule_out(request: BriefRequest, candidates: list[BriefEntry]) -> None:
    said: dict[frozenset[str], str] = {}
    for each in candidates:
        event = each.event
        if each.item and each.item.barred:
            each.left_out = each.item.barred
        elif event.event_id in request.skip_ids or event.session_id == request.skip_session:
            each.left_out = "the agent has it already"
        elif each.item and not each.left_out:
            terms = key_terms(event.text)
            if terms in said and wording(said[terms]) == wording(event.text):
                each.left_out = "says the same as another item"
            said.setdefault(terms, event.text)


def _with_rivals(scope: Scope, candidates: list[BriefEntry], limit: int) -> list[BriefEntry]:
    """The items to show. Those that may conflict go together, even if the task matches only one of them."""
    by_id = {each.event.event_id: each for each in candidates}
    chosen = [each.item for each in candidates if each.item and not each.left_out][:limit]
    rivals = _rivals(scope, chosen)
    leads, placed = [], set()
    for item in chosen:
        if item.id in placed:
            continue
        free = sorted((each for each in rivals.get(item.id, ()) if each.id not in placed), key=lambda each: each.order)
        members = sorted([item, *free[-_MAX_RIVALS:]], key=lambda each: each.order, reverse=True)
        for member in members:
            if member.id not in by_id:
                by_id[member.id] = BriefEntry(member.event, 0.0, member, member.kind, why="may conflict with another")
                candidates.append(by_id[member.id])
            by_id[member.id].left_out = ""
            placed.add(member.id)
        lead, *others = (by_id[member.id] for member in members)
        lead.rivals = others
        leads.append(lead)
    return leads


def _rivals(scope: Scope, chosen: list[Item]) -> dict[str, list[Item]]:
    """Among the chosen, and those noted when either was written."""
    pairs = list(conflicts(chosen))
    ids = {item.id for item in chosen}
    noted = [(item, other) for item in chosen for other in sorted((item.others("conflict") | item.rivals) - ids)]
    if noted:
        found = scope.with_ids(other for _, other in noted)
        others = {item.id: item for item in found if not item.barred and scope.sees(item)}
        pairs += [
            (item, others[other]) for item, other in noted if other in others and may_conflict(item, others[other])
        ]
    rivals: dict[str, list[Item]] = {}
    for one, other in pairs:
        rivals.setdefault(one.id, []).append(other)
        rivals.setdefault(other.id, []).append(one)
    return rivals


def _fill(scope: Scope, request: BriefRequest, knowledge: list[BriefEntry], excerpts: list[BriefEntry]) -> Page:
    """Bare statements first, then excerpts, which keep a share of the budget, then dates and reasons."""
    page = Page(scope.snapshot, request.tokens)
    width = max(160, min(600, request.tokens * 2 // 5))
    reserve = min(request.tokens // 2, len(excerpts) * width // 3)

    def add(lead: BriefEntry, reserve: int = 0) -> bool:
        if not page.has_room(reserve):
            return False
        for each in (lead, *lead.rivals):
            each.marks = _marks(scope, each.item) if each.item else _rewritten(scope, each)
        return page.add(lead, 3 * width if lead.section == "hand-off" else width, reserve=reserve)

    waiting = [lead for at, lead in enumerate(knowledge) if not add(lead, reserve if at else 0)]
    for each in page.shown[:1] if excerpts else ():  # Excerpts would leave no room for the best item's reason.
        if each.item and each.item.rationale:
            page.elaborate(each, _details(each.item, each.quotation, width))
    for lead in excerpts + waiting if excerpts else ():
        add(lead)
    for each in page.shown:
        if each.item and page.has_room(0):
            page.elaborate(each, _details(each.item, each.quotation, width))
    return page


def _marks(scope: Scope, item: Item) -> list[str]:
    marks = ["an agent disputes this"] if item.proposal else []
    if scope.as_of is None and (links := item.links):
        for place in map(scope.tree(item.event).follow, links[:_MARKED_LINKS]):
            if place.is_stale:
                state = "changed since" if place.state == "changed" else "is gone"
                marks.append(f"stale: {place.link.symbol or place.link.path} {state}")
            elif item.kind == "warning" and place.link.path not in item.event.text:
                marks.append(str(place))
    return marks


def _rewritten(scope: Scope, entry: BriefEntry) -> list[str]:
    if scope.as_of is not None or entry.is_checked or entry.event.role != "assistant":
        return []
    quoted = entry.quote.text(len(entry.quote.passages)) if entry.quote else entry.event.text
    path = scope.rewritten_code.file_of(entry.event, quoted)
    return [f"stale: its code in {path.rpartition('/')[2]} was rewritten since"] if path else []


def _details(item: Item, quotation: str, width: int) -> str:
    told = {
        "Why": item.rationale,
        "Rejected": "; ".join(item.listed("alternatives")),
        "Constraints": "; ".join(item.listed("constraints")),
        "Said": quotation,
    }
    return " ".join(f"| {label}: {shortened(text, (), width)}" for label, text in told.items() if text)
