"""The list of repositories, one repository's first page, and the preview of its briefs."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.knowledge.brief import DEFAULT_TOKENS, BriefRequest
from work_memory.knowledge.item import KINDS
from work_memory.model import Filters
from work_memory.web.pages.sessions import by_day_and_repo
from work_memory.web.requests import comma_list, number_in, own_origin, service_of
from work_memory.web.templating import render

REPOS = 100
_SESSIONS, _ITEMS, _CANDIDATES = 10, 4, 60
_SECTIONS = {"Warnings": ["warning"], "Decisions": ["decision"], "Goals": ["goal"]}
_SECTIONS["Also known"] = ["convention", "procedure", "fact", "bug"]


def repos(request: Request) -> Response:
    name, offset = request.query_params.get("name", "").strip().casefold(), number_in(request, "offset")
    found = [each for each in service_of(request).projects() if name in each["name"].casefold()]
    return render(request, "repos", projects=found, offset=offset, page_size=REPOS)


def repo(request: Request) -> Response:
    service, origin = service_of(request), own_origin(request)
    known = {title: service.browse.items(origin, kinds, limit=_ITEMS) for title, kinds in _SECTIONS.items()}
    own = Filters(repo_names=[request.path_params["key"]], include_outdated=True)
    listed = by_day_and_repo(service.browse.sessions(own, limit=_SESSIONS))
    return render(request, "repo", known=known, listed=listed)


def brief(request: Request) -> Response:
    asked, tokens = request.query_params, number_in(request, "tokens", DEFAULT_TOKENS)
    files = comma_list(asked.get("files", ""))
    wanted = BriefRequest(asked.get("task", ""), files, tokens=tokens, unasked=bool(asked.get("hook")))
    preview = service_of(request).knowledge.brief(wanted, own_origin(request), explain=True).preview()
    return render(request, "brief", brief=preview, tokens=tokens, kinds=KINDS, page_size=_CANDIDATES)


ROUTES = [Route("/repos", repos), Route("/repos/{key}", repo), Route("/repos/{key}/brief", brief)]
