"""Reading knowledge: the lists of current and of retired items, the timeline, and one item."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.knowledge.item import KINDS
from work_memory.knowledge.statement import MAX_STATEMENT
from work_memory.web.filters import filter_fields
from work_memory.web.requests import event_in, number_in, origin_in, own_origin, project_origin, service_of
from work_memory.web.templating import render

ITEMS = 40


def knowledge(request: Request) -> Response:
    service, asked, origin = service_of(request), request.query_params, origin_in(request)
    kinds, offset = [kind] if (kind := asked.get("kind")) else [], number_in(request, "offset")
    paging = {"limit": ITEMS + 1, "offset": offset}
    rules = service.knowledge.rejected_rules(origin, **paging) if asked.get("show") == "rejected" else []
    if asked.get("show") == "retired":
        found = service.knowledge.retired(origin, kinds=kinds, **paging)
    else:
        found = [] if asked.get("show") == "rejected" else service.browse.items(origin, kinds, **paging)
    fields = filter_fields(request) | {"kinds": {kind: f"{kind.title()}s" for kind in KINDS}}
    return render(request, "knowledge", found=found, rules=rules, offset=offset, page_size=ITEMS, **fields)


def timeline(request: Request) -> Response:
    found = service_of(request).knowledge.timeline("", own_origin(request), kinds=["decision"], limit=ITEMS)
    return render(request, "timeline", found=found, is_cut=len(found) >= ITEMS)


def item(request: Request) -> Response:
    knowledge, event = service_of(request).knowledge, event_in(request)
    origin = project_origin(request, event.place)
    explanation, line = knowledge.why(event.event_id, origin), knowledge.timeline(event.event_id, origin)
    return render(request, "item", explanation=explanation, line=line, longest=MAX_STATEMENT)


ROUTES = [
    Route("/knowledge", knowledge),
    Route("/repos/{key}/knowledge", knowledge),
    Route("/repos/{key}/timeline", timeline),
    Route("/items/{id}", item),
]
