"""Writing knowledge: a new item, one from a turn, an edit, a successor, sharing, and a change of status."""

import re
from collections.abc import Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.errors import ExcludedError, InputError, NotFoundError
from work_memory.knowledge.edits import Correction, fields_of
from work_memory.knowledge.item import KINDS, Item
from work_memory.knowledge.statement import Remembered, Statement
from work_memory.recall.excerpts import excerpt
from work_memory.web.markdown import without_markdown
from work_memory.web.posting import Form, back_or, done, posted, require_as_seen
from work_memory.web.requests import comma_list, event_in, item_in, project_origin, service_of
from work_memory.web.templating import address, render
from work_memory.web.turns import is_markdown

_DRAFT, _DRAFT_FILES = 600, 5
_CLOSED_PARAGRAPH = re.compile(r"(?<=[.?。])\n\n")
"""A draft ends there, since a heading, a cheer or a lead-in says nothing alone."""
ShowForm = Callable[..., Response]
"""Given the request, and then what was typed and what is wrong with it."""


def new_form(request: Request, typed: Form | None = None, problem: str = "") -> Response:
    typed = typed or {"repo": request.query_params.get("repo", "")}
    repos, _ = service_of(request).filter_choices(typed.get("repo", ""))
    return _form(request, "new", typed, problem, repos=repos)


def new(request: Request, form: Form) -> Response:
    if not (form.get("repo") or form.get("global")):
        raise InputError("choose a repository, or say that it holds in every one")
    place = service_of(request).project(form["repo"]).key if form.get("repo") else "global"
    return _store(request, form, place, "remember", is_global=bool(form.get("global")))


def remember_form(request: Request, typed: Form | None = None, problem: str = "") -> Response:
    event = event_in(request)
    opening = _CLOSED_PARAGRAPH.split(event.text[: 2 * _DRAFT].strip())[0]
    draft = excerpt(without_markdown(opening) if is_markdown(event) else opening, (), _DRAFT)
    prefilled = {"text": draft, "files": ", ".join(event.files[:_DRAFT_FILES])}
    return _form(request, "remember", typed or prefilled, problem, event=event)


def remember(request: Request, form: Form) -> Response:
    """An event becomes the evidence of a new item of its project."""
    event = event_in(request)
    return _store(request, form, event.place, "remember", evidence=[event.event_id], is_global=bool(form.get("global")))


def edit_form(request: Request, typed: Form | None = None, problem: str = "") -> Response:
    item = item_in(request)
    return _form(request, "edit", typed or _prefilled(item), problem, item=item)


def edit(request: Request, form: Form) -> Response:
    item = item_in(request)
    require_as_seen(form, item)
    # An item keeps a file that is gone, or that has a comma in its name, unless the field was touched.
    files = None if form.get("files", "") == _prefilled(item)["files"] else comma_list(form.get("files", ""))
    correction = Correction(form.get("text", ""), form.get("kind"), form.get("rationale", ""), files)
    service_of(request).knowledge.edit(item.id, correction, origin=project_origin(request, item.event.place))
    return done(request, address(f"/items/{item.id}"), "edit")


def replace_form(request: Request, typed: Form | None = None, problem: str = "") -> Response:
    item = item_in(request)
    return _form(request, "replace", typed or _prefilled(item) | {"text": "", "rationale": ""}, problem, item=item)


def replace(request: Request, form: Form) -> Response:
    """New words supersede an item, and take over its reach and its code."""
    old = item_in(request)
    require_as_seen(form, old)
    kept = {"symbols": old.listed("symbols"), "is_global": old.is_global, "supersedes": [old.id]}
    return _store(request, {"kind": old.kind} | form, old.event.place, "supersede", **kept)


def share(request: Request, form: Form) -> Response:
    item = item_in(request)
    require_as_seen(form, item)
    files = service_of(request).team.share([item.id], origin=project_origin(request, item.event.place))["files"]
    remarks = [f"{each['state'].capitalize()}: `{each['file']}`" for each in files]
    return done(request, address(f"/items/{item.id}"), "share", remarks)


def change(request: Request, form: Form) -> Response:
    action, item = request.path_params["action"], item_in(request)
    require_as_seen(form, item)
    service_of(request).knowledge.change(action, item.id, by=form.get("by"), reason=form.get("reason", ""))
    return done(request, back_or(form, address(f"/items/{item.id}")), action)


def show_stored(request: Request, stored: Remembered, what: str, back: str = "") -> Response:
    what = "conflict" if stored.conflicts else "reinforce" if stored.reinforced else what
    return done(request, back or address(f"/items/{stored.item.id}"), what, stored.notes)


def _prefilled(item: Item) -> Form:
    fields = fields_of(item)
    return fields | {"files": ", ".join(fields["files"])}


def _form(request: Request, job: str, typed: Form, problem: str, **context: object) -> Response:
    return render(
        request, "item_form", 400 if problem else 200, job=job, typed=typed, problem=problem, kinds=KINDS, **context
    )


def _store(request: Request, form: Form, place: str, what: str, **details: Any) -> Response:
    files = comma_list(form.get("files", ""))
    statement = Statement(form.get("text", ""), form.get("kind", "fact"), form.get("rationale"), files=files, **details)
    return show_stored(request, service_of(request).knowledge.remember(statement, project_origin(request, place)), what)


def _form_routes(path: str, show: ShowForm, action: Callable[[Request, Form], Response]) -> list[Route]:
    """A form that is refused comes back with what was typed."""

    def attempt(request: Request, form: Form) -> Response:
        try:
            return action(request, form)
        except (InputError, ExcludedError, NotFoundError) as error:
            return show(request, form, str(error))

    return [Route(path, show), posted(path, attempt)]


ROUTES = [
    *_form_routes("/knowledge/new", new_form, new),
    *_form_routes("/events/{id}/remember", remember_form, remember),
    *_form_routes("/items/{id}/edit", edit_form, edit),
    *_form_routes("/items/{id}/replace", replace_form, replace),
    posted("/items/{id}/share", share),
    posted("/items/{id}/{action}", change),
]
