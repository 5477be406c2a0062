"""The search page: its filters, their options and the links to its hits."""

from collections.abc import Sequence
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from work_memory.errors import InputError
from work_memory.knowledge.item import KINDS
from work_memory.model import FILTER_OPTIONS, Event, Filters
from work_memory.recall.search import Results
from work_memory.service import MemoryService
from work_memory.times import parse_time, to_local, to_timestamp
from work_memory.web.conversation import MARKED_WORDS
from work_memory.web.requests import number_in, service_of
from work_memory.web.templating import address, agent_name, render

HITS = 20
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
}


def search(request: Request) -> Response:
    """While the user types, the script asks for the results alone."""
    service, asked = service_of(request), request.query_params
    context: dict[str, Any] = {"problem": None, "page_size": HITS, "hit_address": _hit_address, "days": {}}
    try:
        offset, sort = number_in(request, "offset"), asked.get("sort") or "relevance"
        results = _results(service, asked.get("q", ""), _filters(request), offset=offset, sort=sort)
        days = {name: _day(asked[name], end=name == "to") for name in ("from", "to") if asked.get(name, "").strip()}
        context |= {"results": results, "offset": offset, "days": days}
    except InputError as error:
        context["problem"] = str(error)
    status = 400 if context["problem"] else 200
    if request.headers.get("x-part") == "results":
        return render(request, "results", status, **context)
    return render(request, "search", status, **context, **_options(service, asked.get("repo", "")))


def _results(service: MemoryService, query: str, filters: Filters, **paging: Any) -> Results:
    half_typed, query = service.complete_query(query) or ("", query)
    results = service.search(query, filters, limit=HITS, **paging)
    if half_typed:
        results.notes.insert(0, f"Nothing has {half_typed!r}; searched for a word that starts so.")
    return results


def _filters(request: Request) -> Filters:
    asked = {name: value.strip() for name, value in request.query_params.items()}
    kind = asked.get("kind", "").lower()
    if kind and kind not in _KINDS:
        raise InputError(f"the kind must be one of {', '.join(_KINDS)}")
    given: dict[str, Any] = {}
    for parameter, name in (_FIELDS | _OTHERS).items():
        if value := asked.get(parameter):
            given[name] = [value] if FILTER_OPTIONS[name].default == () else value
    return Filters(**given | (_KINDS[kind][1] if kind else {}))


def _day(typed: str, *, end: bool) -> str:
    """What a date field shows for a time in any spelling, such as `7d`."""
    return typed[:10] if "T" in typed[10:] else str(to_local(to_timestamp(parse_time(typed, end=end))).date())


def _options(service: MemoryService, chosen_repo: str) -> dict[str, Any]:
    repos, sources = service.filter_choices(chosen_repo)
    kinds = {kind: label for kind, (label, _) in _KINDS.items()}
    agents = {source: agent_name(source) for source in sources}
    return {"repos": repos, "agents": agents, "kinds": kinds, "other_filters": _OTHERS}


def _hit_address(event: Event, excerpt: str, spans: Sequence[tuple[int, int]]) -> str:
    """It carries the words that matched, so that the reader can find and mark them without searching again."""
    if event.knowledge:
        return address(f"/items/{event.event_id}")
    words = list(dict.fromkeys(excerpt[start:end] for start, end in spans))
    return address(f"/events/{event.event_id}", mark=words[:MARKED_WORDS]) + "#hit"
