"""The pages that only read. Each runs in a worker thread."""

from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from work_memory.knowledge.brief import DEFAULT_TOKENS, BriefRequest
from work_memory.knowledge.item import KINDS
from work_memory.knowledge.statement import MAX_STATEMENT
from work_memory.model import Filters, Origin
from work_memory.projects import Project
from work_memory.service import MemoryService
from work_memory.sessions.resume import resume_command
from work_memory.web.chart import MAX_DAYS, chart_of
from work_memory.web.conversation import MARKED_WORDS, open_window
from work_memory.web.requests import comma_list, event_in, number_in, project_origin, service_of
from work_memory.web.templating import render

REPOS = 100
ITEMS = 30
"""Of each section of a page."""
_SESSIONS = 8
_AT_ONCE = 200
_SECTIONS = {"Warnings": ["warning"], "Decisions": ["decision"], "Goals": ["goal"]}
_SECTIONS["Also known"] = [kind for kind in KINDS if [kind] not in _SECTIONS.values()]


def overview(request: Request) -> Response:
    service = service_of(request)
    chart, sessions = chart_of(service.activity(MAX_DAYS)), service.sessions(limit=_SESSIONS)
    return render(request, "overview", state=service.status(), chart=chart, sessions=sessions)


def conversation(request: Request) -> Response:
    asked = request.query_params
    words = asked.getlist("mark")[:MARKED_WORDS]
    event_id, part = request.path_params["id"], number_in(request, "part")
    window = open_window(service_of(request), event_id, asked.get("side", ""), part, words)
    spoken = next((turn.event for turn in window.turns if turn.event.role), window.event)
    return render(request, "conversation", window=window, resume=resume_command(spoken))


def whole_text(request: Request) -> Response:
    return PlainTextResponse(event_in(request).text)


def repos(request: Request) -> Response:
    name, offset = request.query_params.get("name", "").strip().casefold(), number_in(request, "offset")
    found = [each for each in service_of(request).projects() if name in each["name"].casefold()]
    return render(request, "repos", projects=found, offset=offset, page_size=REPOS)


def repo(request: Request) -> Response:
    service, (project, origin) = service_of(request), _project(request)
    knowledge = service.knowledge
    latest = knowledge.items(origin, limit=_AT_ONCE)
    sections = {title: [item for item in latest if item.kind in kinds] for title, kinds in _SECTIONS.items()}
    for title, kinds in _SECTIONS.items():
        if len(latest) == _AT_ONCE and len(sections[title]) <= ITEMS:  # older ones may belong here
            sections[title] = knowledge.items(origin, kinds=kinds, limit=ITEMS + 1)
        del sections[title][ITEMS + 1 :]
    # Finding what needs attention reads every item, so a project with many has it on the review page alone.
    is_small = all(len(items) <= ITEMS for items in sections.values())
    attention = _attention(service, origin) if is_small else {"review": None, "page_size": ITEMS}
    sessions = service.sessions(Filters(repo_names=[project.key]), limit=_SESSIONS)
    return render(request, "repo", project=project, sections=sections, sessions=sessions, **attention)


def review(request: Request) -> Response:
    project, origin = _project(request) if "key" in request.path_params else (None, None)
    return render(request, "review", project=project, **_attention(service_of(request), origin))


def timeline(request: Request) -> Response:
    project, origin = _project(request)
    items = service_of(request).knowledge.timeline("", origin, kinds=["decision"], limit=2 * ITEMS)
    return render(request, "timeline", project=project, items=items, is_cut=len(items) >= 2 * ITEMS)


def brief(request: Request) -> Response:
    asked, (project, origin) = request.query_params, _project(request)
    files = comma_list(asked.get("files", ""))
    tokens = number_in(request, "tokens", DEFAULT_TOKENS)
    wanted = BriefRequest(asked.get("task", ""), files, tokens=tokens, unasked=bool(asked.get("hook")))
    preview = service_of(request).knowledge.brief(wanted, origin, explain=True).preview()
    return render(request, "brief", project=project, brief=preview, tokens=tokens, page_size=2 * ITEMS)


def item(request: Request) -> Response:
    service = service_of(request)
    event = event_in(request)
    origin = project_origin(service, event.place)
    explanation, line = (
        service.knowledge.why(event.event_id, origin),
        service.knowledge.timeline(event.event_id, origin),
    )
    return render(request, "item", explanation=explanation, line=line, longest=MAX_STATEMENT)


def _project(request: Request) -> tuple[Project, Origin]:
    service = service_of(request)
    project = service.project(request.path_params["key"])
    return project, project_origin(service, project.key)


def _attention(service: MemoryService, origin: Origin | None) -> dict[str, Any]:
    knowledge = service.knowledge
    return {"review": knowledge.review(origin), "stale": knowledge.stale(origin), "page_size": ITEMS}
