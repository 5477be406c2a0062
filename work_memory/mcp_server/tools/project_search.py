"""The core set's one search: this window's project first, in results that are mostly text."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from work_memory.mcp_server import result_events
from work_memory.mcp_server.result_size import BUDGET, size, trimmed, without_empty
from work_memory.mcp_server.tools.definition import OFFSET, REPOSITORY, TEXT, Call, Parameter, tool
from work_memory.mcp_server.workspace import NO_FOLDER, UNKNOWN
from work_memory.model import ROLES, Filters, Json
from work_memory.recall.search import SORTS, Hit, Results

_MOST_HITS = 16
"""With more, the citations would take more room than the text."""
_MOST_ELSEWHERE = 3
_ENVELOPE = 100
_UUID = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4})(?:-[0-9a-f]{4}){2}-[0-9a-f]{12}")
_KEYS = ("event_id", "timestamp", "role", "title", "exit_code", "session_id")


@tool(
    "Search memory",
    "reads",
    query=Parameter("string", 'The question, its key words or a "phrase". Empty lists the newest'),
    everywhere=Parameter("boolean", "Rank all repositories alike"),
    role=Parameter("string", choices=ROLES),
    file=TEXT,
    branch=TEXT,
    session_id=TEXT,
    date_from=Parameter("string", "ISO, yesterday or 7d"),
    date_to=TEXT,
    sort=Parameter("string", choices=SORTS),
    limit=Parameter("integer", default=12),
    offset=OFFSET,
    **REPOSITORY,
)
def search_memory(
    call: Call, limit: int, offset: int, query: str = "", everywhere: bool = False, sort: str = SORTS[0], **given: str
) -> Json:
    """Call this for any question about earlier work: what was decided and why, what broke, what the user asked for.
    Quotes past chats, commands and notes of this project, and under `elsewhere` better hits of other projects.
    It matches words, so if the answer is missing, search again with the words that an answer would have: for
    "where is it hosted", try "deploy hosting" and likely names.
    """
    filters, notes = _filters(call, without_empty(given)), []
    is_open = not (everywhere or filters.repo_names or filters.repo_paths or filters.session_ids)
    own = replace(filters, repo_paths=call.window.folders) if is_open else filters
    if is_open and not own.repo_paths:
        notes.append(f"{UNKNOWN}, so all were searched. Pass repo_path or repo_name to choose one.")
    paging: Any = {"limit": min(limit, _MOST_HITS), "folder": NO_FOLDER}
    # A phrase asks for the very turns that have it, and not for what was said around them.
    is_question = query.strip() and '"' not in query and sort == "relevance"
    search: Any = call.service.search_quotes if is_question else partial(call.service.search, sort=sort)
    results = search(query, own, offset=offset, **paging)
    others: list[Hit] = []
    if own != filters and query.strip() and not offset and not _is_enough(results):
        others = _better(call, results, call.service.search(query, filters, **paging))
    if others and not results.hits:
        results.notes = ["Nothing matches in this project. The hits under elsewhere are from other projects."]
    notes += trimmed(results.notes, 200, 3)
    room = BUDGET - size(notes) - _ENVELOPE
    elsewhere = _listed(call, others, room // 4 if results.hits else room, with_repository=True)
    is_one = len(own.repo_names) + len(own.repo_paths) == 1
    shown = _listed(call, results.hits, room - size(elsewhere), with_repository=not is_one)
    has_more = results.more or len(shown) < len(results.hits)
    rest = {"elsewhere": elsewhere, "next_offset": offset + len(shown) if has_more else None, "notes": notes}
    return {"count": len(shown), "results": shown} | without_empty(rest)


def _filters(call: Call, given: Json) -> Filters:
    if "repo_path" in given:
        given["repo_path"] = call.window.whole_path(given["repo_path"])
    listed = ("repo_name", "repo_path", "session_id", "role", "file")
    lists: Json = {f"{name}s": [given.pop(name)] for name in listed if name in given}
    return Filters(**lists, **given)


def _is_enough(own: Results) -> bool:
    """No other project can do better than a full page with a hit that has every word."""
    return own.more and any(hit.coverage >= 1 for hit in own.hits)


def _better(call: Call, own: Results, wide: Results) -> list[Hit]:
    """The hits of other projects that have more of the query than any here, or as much if there is room for them."""
    best = max((hit.coverage for hit in own.hits), default=0.0)
    if own.more:
        # A name will not do, since two projects may have the same one.
        places = call.service.project_places([hit.event for hit in own.hits])
        found = [hit for hit in wide.hits if hit.coverage > best and hit.event.place not in places]
    else:
        ids = {hit.event.event_id for hit in own.hits}
        found = [hit for hit in wide.hits if hit.coverage >= best and hit.event.event_id not in ids]
    return found[:_MOST_ELSEWHERE] if own.hits else found


def _listed(call: Call, hits: list[Hit], room: int, *, with_repository: bool) -> list[Json]:
    keys = ("repo_name", *_KEYS) if with_repository else _KEYS
    found = [result_events.Found(_cited(hit), hit.excerpt) for hit in hits]
    if with_repository and hits:
        for each, label in zip(found, call.service.project_labels([hit.event for hit in hits]), strict=True):
            each.record["repo_name"] = label
    return result_events.listed(found, room, [keys])


def _cited(hit: Hit) -> Json:
    """Every tool takes the start of an id, and 48 bits of a UUID tell it from the others."""
    record = hit.to_json()
    ids = {key: start[1] for key in ("event_id", "session_id") if (start := _UUID.fullmatch(record[key]))}
    return record | ids | {"timestamp": record["timestamp"][: len("2026-03-06T09:30")]}
