"""The templates, with the words and addresses that they share."""

import secrets
from datetime import date
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from work_memory.model import NO_BRANCH, is_day_of_notes
from work_memory.recall.excerpts import excerpt
from work_memory.sessions.digest import CITED
from work_memory.sources import label_of
from work_memory.times import to_local, to_timestamp
from work_memory.web.markdown import marked, with_code, without_markdown
from work_memory.web.posting import version_of
from work_memory.web.requests import project_in

_CHANNELS = {"cli": "Command line", "mcp": "Agent, through MCP", "import-file": "Imported file", "page": "This page"}
_NEAR_DAYS = {0: "today", 1: "yesterday"}


def render(request: Request, template: str, status: int = 200, /, **context: object) -> HTMLResponse:
    """Below `/repos/KEY`, a page has that `project`'s heading and tabs."""
    asked, state, remarks = request.query_params, request.app.state, ()
    if "done" in asked:
        remarks, state.submissions.remarks = state.submissions.remarks, ()
    kept = {name: asked.getlist(name) for name in asked if name != "done"}
    shared = {
        "asked": asked,
        "kept": kept,
        "path": request.url.path,
        "here": address(request.url.path, **kept),
        "project": project_in(request) if "key" in request.path_params and template != "problem" else None,
        "form_key": state.keys.form,
        "shown": secrets.token_hex(8),
        "remarks": remarks,
    }
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(shared | context), status)


def address(path: str, /, **parameters: object) -> str:
    """Parameters without a value are left out."""
    query = urlencode({name: value for name, value in parameters.items() if value}, doseq=True)
    return quote(path) + (query and f"?{query}")


def anchor(event_id: str) -> str:
    return "t-" + quote(event_id[:CITED], safe="")


def turn_address(event_id: str, **parameters: object) -> str:
    """Its conversation, scrolled to it."""
    return f"{address(f'/events/{event_id}', **parameters)}#{anchor(event_id)}"


def agent_name(source: str) -> str:
    return _CHANNELS.get(source) or label_of(source)


def local_day(timestamp: str) -> date:
    return to_local(timestamp).date()


def _day_name(day: date, *, in_full: bool = False) -> str:
    today = date.today()
    name = f"{day:%A} {day.day} {day:%B}" if in_full else f"{day.day} {day:%b}"
    return _NEAR_DAYS.get((today - day).days) or (name if day.year == today.year else f"{name} {day.year}")


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"address": address, "turn_address": turn_address, "marked": marked, "NO_BRANCH": NO_BRANCH}
_TEMPLATES.globals["version_of"] = version_of
_TEMPLATES.tests["day_of_notes"] = is_day_of_notes
_TEMPLATES.filters |= {
    "agent": agent_name,
    "anchor": anchor,
    "clock": lambda timestamp: f"{to_local(timestamp):%H:%M}",
    "counted": lambda number, one, many=None: f"{number:,} {one if number == 1 else many or one + 's'}",
    "day_name": _day_name,
    "gist": lambda text, width: excerpt(without_markdown(text[: 4 * width]), (), width),
    "local_day": local_day,
    "short": lambda text, width: excerpt(text, (), width),
    "timestamp": to_timestamp,
    "with_code": with_code,
}
