"""Reading knowledge: the lists of current and of retired items, the timeline, and one item."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.knowledge.item import KINDS
from work_memory.knowledge.statement import MAX_STATEMENT
from work_memory.web.filters import filter_fields
from work_memory.web.requests import item_in, number_in, origin_in, own_origin, project_origin, service_of
from work_memory.web.templating import render

ITEMS = 40
_CONVENTIONS = 500
"""So many of the latest are looked through for a rejected rule that was accepted after all."""


def knowledge(request: Request) -> Response:
    service, asked, origin = service_of(request), request.query_params, origin_in(request)
    kinds, offset = [kind] if (kind := asked.get("kind")) else [], number_in(request, "offset")
    paging = {"limit": ITEMS + 1, "offset": offset}
    rules = service.knowledge.rejected_rules(origin, **paging) if asked.get("show") == "rejected" else []
    if asked.get("show") == "retired":
        found = service.knowledge.retired(origin, kinds=kinds, **paging)
    else:
        found = [] if asked.get("show") == "rejected" else service.browse.items(origin, kinds, **paging)
    conventions = service.browse.items(origin, ["convention"], limit=_CONVENTIONS) if rules else []
    accepted = {each["ref"]: item for item in conventions for each in item.evidence}
    fields = filter_fields(request) | {"kinds": {kind: f"{kind.title()}s" for kind in KINDS}}
    return render(
        request, "knowledge", found=found, rules=rules, accepted=accepted, offset=offset, page_size=ITEMS, **fields
    )


def timeline(request: Request) -> Response:
    found = service_of(request).knowledge.timeline("", own_origin(request), kinds=["decision"], limit=ITEMS)
    return render(request, "timeline", found=found, is_cut=len(found) >= ITEMS)


def item(request: Request) -> Response:
    """A global item is not told of as its first repository sees it, which may have a rule of its own in its place."""
    knowledge, found = service_of(request).knowledge, item_in(request)
    origin = None if found.is_global else project_origin(request, found.event.place)
    explanation, line = knowledge.why(found.id, origin), knowledge.timeline(found.id, origin)
    return render(request, "item", explanation=explanation, line=line, longest=MAX_STATEMENT)


ROUTES = [
    Route("/knowledge", knowledge),
    Route("/repos/{key}/knowledge", knowledge),
    Route("/repos/{key}/timeline", timeline),
    Route("/items/{id}", item),
]
