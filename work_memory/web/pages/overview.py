"""The first page: recent work, and the health of the store."""

from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.model import Filters
from work_memory.web.chart import chart_of
from work_memory.web.pages.sessions import by_day_and_repo
from work_memory.web.requests import service_of
from work_memory.web.templating import render

_DAYS, _SESSIONS = 28, 15


def overview(request: Request) -> Response:
    """What a wrong clock has dated ahead is left out, or it would stay on top."""
    service, until = service_of(request), request.query_params.get("to") or "today"
    chart = chart_of(service.browse.days(_DAYS, until))
    sessions = service.browse.sessions(Filters(date_to=until, include_outdated=True), limit=_SESSIONS)
    before = first - timedelta(days=1) if chart and (first := min(chart.days)).year > 1 else None
    earlier = before if before and service.browse.days(1, str(before)) else None
    listed = by_day_and_repo(sessions)
    return render(request, "overview", state=service.status(), chart=chart, listed=listed, earlier=earlier)


ROUTES = [Route("/", overview)]
