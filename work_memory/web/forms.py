"""The forms that change memory, and what they do when posted."""

import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import URL
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from work_memory.access import is_token
from work_memory.errors import InputError
from work_memory.forget.plan import Plan
from work_memory.knowledge.item import KINDS
from work_memory.knowledge.statement import Statement
from work_memory.model import Filters
from work_memory.web.requests import comma_list, event_in, project_origin, service_of
from work_memory.web.templating import address, render

MAX_FORM = 500_000
"""Bytes in a posted form."""
_DRAFT = 600
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")

Form = dict[str, str]


def posted(action: Callable[[Request, Form], Response]) -> Callable[[Request], Awaitable[Response]]:
    """An endpoint that runs the action in a worker thread, if the form is one of this run's own."""

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM:
                raise HTTPException(413, f"the form is over the limit of {MAX_FORM:,} bytes; go back and shorten it")
        form = {name: value.replace("\r\n", "\n") for name, value in parse_qsl(body.decode(errors="replace"))}
        keys = request.app.state.keys
        if not (keys.is_bearer(request) or is_token(form.get("key", ""), keys.form)):
            raise HTTPException(403, "the form is not from this run of the page; go back, reload and try again")
        return await run_in_threadpool(action, request, form)

    return endpoint


def change(request: Request, form: Form) -> Response:
    action, event_id = request.path_params["action"], request.path_params["id"]
    service_of(request).knowledge.change(action, event_id, by=form.get("by"), reason=form.get("reason", ""))
    back = form.get("back", "")
    return _done(back if _OWN_ADDRESS.fullmatch(back) else address(f"/items/{event_id}"), action)


def remember_form(request: Request) -> Response:
    return render(request, "remember", event=event_in(request), kinds=KINDS, draft=_DRAFT)


def remember(request: Request, form: Form) -> Response:
    """An event becomes the evidence of a new item of its project."""
    event = event_in(request)
    files = comma_list(form.get("files", ""))
    details = {"kind": form.get("kind", "fact"), "files": files, "evidence": [event.event_id]}
    return _store(request, form, event.place, "remember", **details)


def replace(request: Request, form: Form) -> Response:
    """New words supersede an item, and take over its kind, its reach and its code."""
    service, event = service_of(request), event_in(request)
    old = service.knowledge.why(event.event_id, project_origin(service, event.place)).item
    kept = {"kind": old.kind, "files": old.event.files, "symbols": old.listed("symbols"), "is_global": old.is_global}
    return _store(request, form, old.event.place, "supersede", supersedes=[old.id], **kept)


def forget_form(request: Request) -> Response:
    plan = _plan(request)
    return render(request, "forget", plan=plan.to_json(), digest=plan.digest)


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


def _store(request: Request, form: Form, project: str, done: str, **details: Any) -> Response:
    service = service_of(request)
    statement = Statement(form.get("text", ""), rationale=form.get("rationale"), **details)
    stored = service.knowledge.remember(statement, project_origin(service, project))
    done = "conflict" if stored.conflicts else "reinforce" if stored.reinforced else done
    return _done(address(f"/items/{stored.item.id}"), done)


def _done(place: str, what: str) -> Response:
    """The page that follows has a fixed sentence for each `what`, so no link can put words on it."""
    return RedirectResponse(URL(place).include_query_params(done=what), 303)
