"""What waits for the user's judgement."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.web.pages.item_forms import show_stored
from work_memory.web.posting import Form, back_or, done, posted, require_as_seen
from work_memory.web.requests import origin_in, project_origin, service_of
from work_memory.web.templating import render

ENTRIES = 50
"""Of each section."""


def review(request: Request) -> Response:
    """An item and the one that is proposed in its place also conflict, and are asked about only once."""
    waiting = service_of(request).browse.waiting(origin_in(request))
    proposed = [{old, new.id} for old, new in waiting.review.replacements.items()]
    conflicts = [pair for pair in waiting.review.conflicts if {each.id for each in pair} not in proposed]
    return render(request, "review", waiting=waiting, conflicts=conflicts, page_size=ENTRIES)


def accept_all(request: Request, form: Form) -> Response:
    """The form names the items that it showed, so that nothing is accepted unseen."""
    service, ids = service_of(request), form.get("ids", "").split()
    require_as_seen(form, *map(service.browse.item, ids))
    service.knowledge.change("accept", *ids)
    return done(request, back_or(form, "/review"), "accept")


def accept_rule(request: Request, form: Form) -> Response:
    origin, wanted = project_origin(request, form.get("repo", "")), request.path_params["id"]
    knowledge = service_of(request).knowledge
    stored = knowledge.accept_rule(wanted, origin, text=form.get("text", ""), is_global=bool(form.get("global")))
    return show_stored(request, stored, "accept", back_or(form, "/review"))


def reject_rule(request: Request, form: Form) -> Response:
    service_of(request).knowledge.reject_rule(request.path_params["id"], project_origin(request, ""))
    return done(request, back_or(form, "/review"), "reject")


ROUTES = [
    Route("/review", review),
    Route("/repos/{key}/review", review),
    posted("/review/accept", accept_all),
    posted("/rules/{id}/accept", accept_rule),
    posted("/rules/{id}/reject", reject_rule),
]
