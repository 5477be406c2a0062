"""The search page, and the passages that it shows."""

from typing import Any, NamedTuple

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.browse.matches import SessionResults, place_in_text
from work_memory.errors import InputError
from work_memory.recall.excerpts import excerpt
from work_memory.recall.search import Hit
from work_memory.web.filters import filter_fields, filters_in
from work_memory.web.markdown import marked, without_markdown
from work_memory.web.requests import number_in, service_of
from work_memory.web.templating import address, render, turn_address
from work_memory.web.turns import is_markdown

GROUPS = 12
_WIDTH, _AROUND, _MARKED_WORDS = 280, 1_500, 8


class ShownHit(NamedTuple):
    passage: Markup
    address: str


def search(request: Request) -> Response:
    """While the user types, the script asks for the results alone."""
    context: dict[str, Any] = {"problem": None, "page_size": GROUPS, "shown_hit": _shown}
    try:
        offset = number_in(request, "offset")
        context |= {"results": _results(request, offset), "offset": offset}
    except InputError as error:
        context["problem"] = str(error)
    status = 400 if context["problem"] else 200
    if request.headers.get("x-part") == "results":
        return render(request, "results", status, **context)
    return render(request, "search", status, **context, **filter_fields(request))


def _results(request: Request, offset: int) -> SessionResults:
    service, typed = service_of(request), request.query_params.get("q", "")
    half_typed, query = service.complete_query(typed) or ("", typed)
    sort = request.query_params.get("sort") or "relevance"
    results = service.browse.search(query, filters_in(request), limit=GROUPS, offset=offset, sort=sort)
    if half_typed:
        results.notes.insert(0, f"Nothing has {half_typed!r}; searched for a word that starts so.")
    return results


def _shown(hit: Hit) -> ShownHit:
    """The address has the place and the words that matched, so that the conversation opens on them."""
    event, at = hit.event, place_in_text(hit)
    start = max(0, at - _AROUND)
    near = event.text[start : at + _AROUND]
    passage = excerpt(without_markdown(near) if is_markdown(event) else near, hit.query_terms, _WIDTH)
    spans = hit.highlights(passage)
    words = list(dict.fromkeys(passage[first:last] for first, last in spans))[:_MARKED_WORDS]
    place = (
        address(f"/items/{event.event_id}") if event.knowledge else turn_address(event.event_id, at=at + 1, mark=words)
    )
    return ShownHit(marked(passage, spans), place)


ROUTES = [Route("/search", search)]
