"""The tools for what holds now: briefs, and recording, changing and questioning knowledge."""

from dataclasses import replace
from typing import Any

from work_memory.auto_import import run_in_child
from work_memory.capture.origin import NOWHERE
from work_memory.errors import InputError
from work_memory.knowledge.brief import DEFAULT_TOKENS, BriefRequest
from work_memory.knowledge.distil.batch import DISTILLED
from work_memory.knowledge.edits import Correction
from work_memory.knowledge.item import KINDS
from work_memory.knowledge.statement import Statement
from work_memory.mcp_server.advice import with_users_resume
from work_memory.mcp_server.result_size import BUDGET, leading, size, trimmed, without_empty
from work_memory.mcp_server.tools.definition import NEEDED_TEXT, OFFSET, REPOSITORY, TEXT, TEXTS, Call, Parameter, tool
from work_memory.mcp_server.workspace import NO_FOLDER, UnknownWindowError
from work_memory.model import Json, Origin

_AS_OF = Parameter("string", "A date or commit")
_PAGE = 40
"""More items than a result can hold."""
_LISTS = ("current", "timeline", "about", "stale", "review")


@tool(
    "Prepare a task",
    "reads",
    task=Parameter("string", "The task in the user's words. Empty gives the standing knowledge and last hand-off"),
    files=Parameter("array", "Files it will touch"),
    symbols=TEXTS,
    tokens=Parameter("integer", default=DEFAULT_TOKENS),
    as_of=_AS_OF,
    preview=Parameter("boolean", "List every candidate, with why it is in or out"),
    **REPOSITORY,
)
def prepare_task(call: Call, preview: bool = False, **arguments: Any) -> Json:
    """Call this first, before starting any task. Returns a short cited brief of the decisions, warnings,
    conventions, goals and past conversations that bear on it, or abstains if there are none.
    """
    origin, notes = _reader(call, arguments, arguments.get("files", ()), "only global knowledge was used")
    request = BriefRequest(**arguments, agent=call.agent)
    while True:
        brief = call.service.knowledge.brief(
            request, origin or Origin(folder=NO_FOLDER, repo_path=NOWHERE), explain=preview
        )
        told = {"reason": brief.reason, "notes": notes}
        result = {"abstained": brief.abstained, "tokens": brief.tokens} | without_empty(told)
        if preview:
            return result | {"candidates": brief.preview()["candidates"]}
        items = [{"event_id": each.event.event_id, "kind": each.kind} for each in brief.items]
        result |= {"markdown": brief.markdown, "items": items}
        if size(result) <= BUDGET or brief.abstained:
            call.service.knowledge.log_given(brief, call.agent, "mcp")
            return result
        request = replace(request, tokens=brief.tokens * BUDGET // size(result) * 19 // 20)


@tool(
    "Remember",
    "adds",
    text=Parameter("string", "One statement that stands on its own", required=True),
    kind=Parameter("string", default="fact", choices=(*KINDS, "preference")),
    rationale=Parameter("string", "Why"),
    alternatives=Parameter("array", "Rejected options"),
    constraints=TEXTS,
    files=Parameter("array", "path, or path:first-last"),
    symbols=TEXTS,
    entities=TEXTS,
    confidence=Parameter("number", "0 to 1"),
    priority=Parameter("integer", "0 to 10"),
    evidence=Parameter("array", "Event ids, commits or files"),
    quote=Parameter("string", "When distilling: exact words of that event"),
    supersedes=Parameter("array", "Ids of the items it replaces"),
    is_global=Parameter("boolean", "Holds in every repository"),
    **REPOSITORY,
)
def remember(call: Call, **arguments: Any) -> Json:
    """Call this when something is decided, agreed or learned that a later session should know. Saying it again
    reinforces it. If the result lists conflicts and yours replaces one, supersede it with update_knowledge.
    """
    origin = call.window.origin(**_repository(arguments), files=arguments.get("files", ()))
    return call.service.knowledge.remember(Statement(**arguments), origin).to_json()


@tool(
    "Update knowledge",
    "adds",
    action=Parameter(
        "string", choices=("confirm", "refute", "supersede", "close", "reinstate", "edit", DISTILLED), required=True
    ),
    event_ids=Parameter("array", required=True),
    by=Parameter("string", "For supersede: the successor's id"),
    reason=TEXT,
    text=Parameter("string", "For edit, as are kind, rationale and files"),
    kind=TEXT,
    rationale=TEXT,
    files=TEXTS,
)
def update_knowledge(call: Call, action: str, event_ids: list[str], **arguments: Any) -> Json:
    """Call this when an item proved true or wrong, was replaced, needs correcting (edit), or is a goal that is
    done (close). Nothing is erased. A change to what the user wrote waits for their review.
    """
    if not 0 < len(event_ids) <= _PAGE:
        raise InputError(f"give from 1 to {_PAGE} event_ids")
    if action == DISTILLED:
        return call.service.distiller.mark(event_ids)
    origin = Origin(folder=call.window.folder() or NO_FOLDER, channel="agent")
    fields: Json = {name: arguments.pop(name) for name in ("text", "kind", "rationale", "files") if name in arguments}
    if action == "edit":
        if len(event_ids) > 1 or arguments.pop("by", None):
            raise InputError("edit takes one id, and no `by`")
        changed = [call.service.knowledge.edit(event_ids[0], Correction(**fields), origin=origin, **arguments)]
    elif given := without_empty(fields):
        raise InputError(f"only edit takes {', '.join(given)}")
    else:
        changed = call.service.knowledge.change(action, *event_ids, origin=origin, **arguments)
    items = [
        {"event_id": each.item.id, "status": each.item.status, "applied": each.applied}
        | without_empty({name: each.item.to_json().get(name) for name in ("overridden_by", "conflicts_with")})
        for each in changed
    ]
    waiting = ["What was not applied waits until the user accepts it with `work-memory review`."]
    return {"items": items} | ({} if all(each.applied for each in changed) else {"notes": waiting})


@tool(
    "Explain knowledge",
    "reads",
    reference=Parameter("string", "An item's id, or words", required=True),
    as_of=_AS_OF,
    **REPOSITORY,
)
def explain_knowledge(call: Call, reference: str, as_of: str | None = None, **arguments: Any) -> Json:
    """Call this for "why did we…", or before undoing a decision: its rationale, rejected alternatives,
    evidence, code, successor, trust and changes. Without an item, what conversations said.
    """
    origin, notes = _reader(call, arguments)
    found = call.service.knowledge.why_or_discussion(reference, origin, as_of=as_of)
    return found.to_json() | without_empty({"notes": notes})


@tool(
    "List knowledge",
    "reads",
    view=Parameter("string", default=_LISTS[0], choices=_LISTS),
    topic=Parameter("string", "For timeline and about"),
    kinds=Parameter("array", choices=KINDS),
    as_of=_AS_OF,
    offset=OFFSET,
    **REPOSITORY,
)
def list_knowledge(call: Call, view: str, offset: int, topic: str = "", **arguments: Any) -> Json:
    """current: what holds now, such as open goals. timeline: how a topic changed, outdated items too.
    about: all on one entity. stale: items whose code has changed. review: what waits for the user.
    """
    origin, notes = _reader(call, arguments)
    takes = {"current": ("kinds", "as_of"), "timeline": ("topic", "as_of"), "about": ("topic", "as_of")}.get(view, ())
    for name in without_empty(arguments | {"topic": topic}).keys() - takes:
        raise InputError(f"the view {view} takes no {name}")
    if view == "review":
        notes.append("Items from outside files are shown only to the user, by `work-memory review`.")
    rows = _rows(call, view, origin, topic, offset + _PAGE, **arguments)[offset:]
    shown = leading(trimmed(rows, 500, _PAGE), BUDGET - size(notes) - 100)
    more = {"next_offset": offset + len(shown) if len(shown) < len(rows) else None, "notes": notes}
    return {"count": len(shown), "items": shown} | without_empty(more)


@tool(
    "Recall for code",
    "reads",
    path=Parameter("string", "A file, folder, path:line or commit", required=True),
    as_of=_AS_OF,
    limit=Parameter("integer", default=8),
    **REPOSITORY,
)
def recall_for_code(call: Call, path: str, limit: int, as_of: str | None = None, **arguments: Any) -> Json:
    """Call this before changing unfamiliar code: the chats that wrote it and why, its knowledge and commits."""
    origin = call.window.origin(**arguments, files=[path])
    found = call.service.knowledge.for_code(path, origin, as_of=as_of, limit=min(limit, _PAGE)).to_json()
    return found | {"sessions": [with_users_resume(each) for each in found["sessions"]]}


@tool("Find an error", "reads", text=NEEDED_TEXT, limit=Parameter("integer", default=3))
def find_error(call: Call, text: str, limit: int) -> Json:
    """Call this with an error's text before debugging it: earlier failures like it in any repository,
    each with its cause and the edits or commands after which it passed.
    """
    found = call.service.knowledge.find_error(text, limit=min(limit, _PAGE))
    return {"count": len(found), "results": [each.to_json() for each in found]}


@tool(
    "Start or end a session",
    "adds",
    action=Parameter("string", choices=("start", "end"), required=True),
    text=Parameter("string", "start: a name. end: what was done and what is left", required=True),
    **REPOSITORY,
)
def manage_session(call: Call, action: str, text: str, **arguments: Any) -> Json:
    """Call end when work stops unfinished: the next brief in this repository offers the text as the hand-off.
    start is optional, and groups what is stored until then.
    """
    origin, knowledge = call.window.origin(**arguments), call.service.knowledge
    return knowledge.start_session(text, origin) if action == "start" else knowledge.end_session(text, origin).to_json()


@tool("Mine a repository", "adds", **REPOSITORY)
def mine_repository(call: Call, **arguments: Any) -> Json:
    """Call this in a repository that has no knowledge yet: learns from its git history and decision records."""
    return run_in_child(call.service.paths, "knowledge.mine", call.progress, origin=call.window.origin(**arguments))


def _repository(arguments: Json) -> Json:
    """Takes the arguments that name a repository out of the others."""
    return {name: arguments.pop(name) for name in REPOSITORY if name in arguments}


def _reader(
    call: Call, arguments: Json, files: Any = (), instead: str = "all repositories were read"
) -> tuple[Origin | None, list[str]]:
    """The repository that a question is about, or None and a note that says so."""
    repository = _repository(arguments)
    try:
        return call.window.origin(**repository, files=files), []
    except UnknownWindowError as error:
        return None, [f"{error} This time, {instead}."]


def _rows(
    call: Call, view: str, origin: Origin | None, topic: str, limit: int, as_of: str | None = None, kinds: Any = ()
) -> list[Json]:
    """Newest first, so that what a page leaves for later is the oldest."""
    knowledge = call.service.knowledge
    if view == "current":
        return [each.to_json() for each in knowledge.items(origin, kinds=kinds, as_of=as_of, limit=limit)]
    if view == "timeline":
        rows = [each.to_json() for each in knowledge.timeline(topic, origin, as_of=as_of, limit=limit)]
        return (rows or knowledge.discussion(topic, origin, as_of=as_of, limit=limit).rows())[::-1]
    if view == "about":
        about = knowledge.about(topic, origin, as_of=as_of, limit=limit).to_json()
        return [*about["knowledge"], *about["conversations"]]
    if view == "stale":
        return [each.to_json() for each in knowledge.stale(origin)]
    review = knowledge.review(origin).to_json()
    return [*review["proposals"], *review["conflicts"]]
