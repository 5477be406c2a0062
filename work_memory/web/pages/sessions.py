"""The list of sessions, and one conversation."""

from dataclasses import replace
from datetime import date

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from work_memory.browse.session_list import ListedSession
from work_memory.web.filters import filter_fields, filters_in
from work_memory.web.requests import event_in, number_in, service_of
from work_memory.web.templating import local_day, render
from work_memory.web.turns import runs, turn_texts

SESSIONS = 25


def sessions(request: Request) -> Response:
    offset, filters = number_in(request, "offset"), replace(filters_in(request), include_outdated=True)
    found = service_of(request).browse.sessions(filters, limit=SESSIONS + 1, offset=offset)
    paging = {"offset": offset, "page_size": SESSIONS, "has_more": len(found) > SESSIONS}
    return render(request, "sessions", listed=by_day_and_repo(found[:SESSIONS]), **paging, **filter_fields(request))


def by_day_and_repo(found: list[ListedSession]) -> dict[date, dict[str, list[ListedSession]]]:
    days: dict[date, dict[str, list[ListedSession]]] = {}
    for each in sorted(found, key=lambda each: each.last_active, reverse=True):
        days.setdefault(local_day(each.last_active), {}).setdefault(each.project, []).append(each)
    return days


def conversation(request: Request) -> Response:
    page = service_of(request).browse.conversation(request.path_params["id"])
    texts = turn_texts(page, number_in(request, "part"), number_in(request, "at"))
    return render(request, "conversation", page=page, texts=texts, runs=runs)


def whole_text(request: Request) -> Response:
    return PlainTextResponse(event_in(request).text)


ROUTES = [
    Route("/sessions", sessions),
    Route("/repos/{key}/sessions", sessions),
    Route("/events/{id}", conversation),
    Route("/events/{id}/text", whole_text),
]
