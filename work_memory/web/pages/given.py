"""What agents were given lately, and marking a piece of it as unhelpful."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.web.posting import Form, back_or, done, posted
from work_memory.web.requests import number_in, origin_in, service_of
from work_memory.web.templating import render

LISTED = 20


def given(request: Request) -> Response:
    log, origin, offset = service_of(request).given, origin_in(request), number_in(request, "offset")
    shows_marked = bool(request.query_params.get("unhelpful"))
    found = (log.unhelpful if shows_marked else log.lately)(origin, limit=LISTED + 1, offset=offset)
    return render(request, "given", found=found, shows_marked=shows_marked, offset=offset, page_size=LISTED)


def mark(request: Request, form: Form) -> Response:
    is_unhelpful = not form.get("undo")
    service_of(request).given.mark(form.get("piece", ""), unhelpful=is_unhelpful)
    return done(request, back_or(form, "/given"), "unhelpful" if is_unhelpful else "helpful")


ROUTES = [Route("/given", given), Route("/repos/{key}/given", given), posted("/given/mark", mark)]
