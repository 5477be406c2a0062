"""Forgetting a turn, an item or a session, after a preview."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.errors import InputError
from work_memory.forget.plan import Plan
from work_memory.model import Filters
from work_memory.web.posting import Form, posted
from work_memory.web.requests import event_in, service_of
from work_memory.web.templating import render


def preview(request: Request) -> Response:
    plan = _plan(request)
    return render(request, "forget", plan=plan.to_json(), digest=plan.digest, event=event_in(request))


def forget(request: Request, form: Form) -> Response:
    plan = _plan(request)
    if form.get("events") != str(len(plan.event_ids)) or form.get("digest", plan.digest) != plan.digest:
        raise InputError("this is no longer what the preview showed, so nothing was erased; go back and reload it")
    plan = _plan(request, with_items=True) if form.get("items") else plan
    return render(request, "forgotten", outcome=service_of(request).forget(plan))


def _plan(request: Request, *, with_items: bool = False) -> Plan:
    service, event = service_of(request), event_in(request)
    if request.query_params.get("whole"):
        return service.preview_forget(filters=Filters(session_ids=[event.session_id]), with_items=with_items)
    return service.preview_forget([event.event_id], with_items=with_items)


ROUTES = [Route("/events/{id}/forget", preview), posted("/events/{id}/forget", forget)]
