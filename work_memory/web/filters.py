"""The filters in an address, and what their fields offer."""

from typing import Any

from starlette.requests import Request

from work_memory.errors import InputError
from work_memory.knowledge.item import KINDS
from work_memory.model import FILTER_OPTIONS, Filters
from work_memory.times import parse_time, to_timestamp
from work_memory.web.requests import service_of
from work_memory.web.templating import agent_name, local_day

_FIELDS = {"agent": "source", "from": "date_from", "to": "date_to", "repo": "repo_names"}
"""The parameters that have a field in the form, with their filters. `kind` is the page's own."""
_OTHERS = {
    option.spellings.split()[-1]: name
    for name, option in FILTER_OPTIONS.items()
    if name not in (*_FIELDS.values(), "kinds")
}
"""The remaining filters, which an address may have. Each shows as a box that can be unticked."""
_KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "user": ("Prompts", {"roles": ["user"]}),
    "assistant": ("Answers", {"roles": ["assistant"]}),
    "command": ("Commands", {"types": ["command"]}),
    "note": ("Notes", {"types": ["note"]}),
    "knowledge": ("All knowledge", {"kinds": KINDS}),
    **{kind: (f"{kind.title()}s", {"kinds": [kind]}) for kind in KINDS},
    "retired": ("Retired knowledge too", {"kinds": KINDS, "include_outdated": True}),
}


def filters_in(request: Request) -> Filters:
    asked = {name: value.strip() for name, value in request.query_params.items()}
    asked |= {"repo": key} if (key := request.path_params.get("key")) else {}
    kind = asked.get("kind", "").lower()
    if kind and kind not in _KINDS:
        raise InputError(f"the kind must be one of {', '.join(_KINDS)}")
    given: dict[str, Any] = {}
    for parameter, name in (_FIELDS | _OTHERS).items():
        if value := asked.get(parameter):
            given[name] = [value] if FILTER_OPTIONS[name].default == () else value
    return Filters(**given | (_KINDS[kind][1] if kind else {}))


def filter_fields(request: Request) -> dict[str, Any]:
    """What `parts/filters.html` needs."""
    asked = request.query_params
    repos, sources = service_of(request).filter_choices(asked.get("repo", ""))
    return {
        "repos": repos,
        "agents": {source: agent_name(source) for source in sources},
        "kinds": {kind: label for kind, (label, _) in _KINDS.items()},
        "days": {name: _day(asked.get(name, ""), end=name == "to") for name in ("from", "to")},
        "other_filters": _OTHERS,
    }


def _day(typed: str, *, end: bool) -> str:
    """What a date field shows for a time in any spelling, such as `7d`: its local day."""
    try:
        return str(local_day(to_timestamp(parse_time(typed, end=end))))
    except InputError:
        return ""
