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
    event = event_in(request)
    title = service_of(request).browse.title_of(event.session_id) if request.query_params.get("whole") else ""
    return render(request, "forget", plan=plan.to_json(), digest=plan.digest, event=event, session_title=title)


def forget(request: Request, form: Form) -> Response:
    plan = _plan(request)
    if form.get("events") != str(len(plan.event_ids)) or form.get("digest", plan.digest) != plan.digest:
        raise InputError("this is no longer what the preview showed, so nothing was erased; go back and reload it")
    plan = _plan(request, with_items=True) if form.get("items") else plan
    service = service_of(request)
    near = service.show(request.path_params["id"], before=1, after=1)
    left = (
        []
        if near.event.knowledge
        else [each for each in near.before + near.after if each.event_id not in plan.event_ids]
    )
    return render(request, "forgotten", outcome=service.forget(plan), neighbours=left)


def _plan(request: Request, *, with_items: bool = False) -> Plan:
    service, event = service_of(request), event_in(request)
    if request.query_params.get("whole"):
        return service.preview_forget(filters=Filters(session_ids=[event.session_id]), with_items=with_items)
    return service.preview_forget([event.event_id], with_items=with_items)


ROUTES = [Route("/events/{id}/forget", preview), posted("/events/{id}/forget", forget)]
