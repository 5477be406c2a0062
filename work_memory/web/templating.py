"""The templates, with the words and addresses that they share."""

import re
from datetime import date
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from work_memory.model import NO_BRANCH
from work_memory.recall.excerpts import excerpt
from work_memory.sources import label_of
from work_memory.times import to_local, to_timestamp
from work_memory.web.markdown import marked, with_code

_CHANNELS = {"cli": "Command line", "mcp": "Agent, through MCP", "import-file": "Imported file", "page": "This page"}


def render(request: Request, template: str, status: int = 200, **context: object) -> HTMLResponse:
    shared = {"asked": request.query_params, "path": request.url.path, "form_key": request.app.state.keys.form}
    here = address(request.url.path, **{name: value for name, value in request.query_params.items() if name != "done"})
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(shared | context, here=here), status)


def address(path: str, /, **parameters: object) -> str:
    """Parameters without a value are left out."""
    query = urlencode({name: value for name, value in parameters.items() if value}, doseq=True)
    return quote(path) + (query and f"?{query}")


def agent_name(source: str) -> str:
    return _CHANNELS.get(source) or label_of(source)


def _moment(timestamp: str, form: str) -> str:
    try:
        return to_local(timestamp).strftime(form).lstrip("0")
    except (OverflowError, OSError, ValueError):  # a time near the ends of the calendar has no local form
        return timestamp[:10]


def _day(timestamp: str) -> str:
    day = _moment(timestamp, "%Y-%m-%d")
    near = {
        str(date.fromordinal(date.today().toordinal() - back)): word for back, word in enumerate(("today", "yesterday"))
    }
    return near.get(day) or _moment(timestamp, "%d %b" if day[:4] == str(date.today().year) else "%d %b %Y")


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"address": address, "marked": marked, "NO_BRANCH": NO_BRANCH}
_TEMPLATES.filters |= {
    "agent": agent_name,
    "counted": lambda number, one, many=None: f"{number:,} {one if number == 1 else many or one + 's'}",
    "day": _day,
    "moment": _moment,
    "short": lambda text, width: excerpt(text, (), width),
    "timestamp": to_timestamp,
    "unfenced": lambda line: re.sub(r" ?```\w*", "", line),
    "with_code": with_code,
}
