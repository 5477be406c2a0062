"""The one tool for sessions: where one ended, its outline, their list, a recap and the commands that work."""

from work_memory.errors import InputError
from work_memory.mcp_server.advice import with_users_resume
from work_memory.mcp_server.result_size import BUDGET, leading, size, trimmed, without_empty
from work_memory.mcp_server.tools.definition import OFFSET, TEXT, Call, Parameter, tool
from work_memory.mcp_server.workspace import UnknownWindowError
from work_memory.model import Filters, Json, Origin
from work_memory.sessions.digest import Digest

_PAGE = 30
_ADVICE = 200
_LISTED = ("session_id", "title", "repo_name", "source", "branch", "ended_at", "last_task", "outcome")
_FILES = 20


@tool(
    "Read sessions",
    "reads",
    view=Parameter("string", default="handoff", choices=("handoff", "outline", "list", "recap", "how")),
    session_id=Parameter("string", "Default: the last one here"),
    query=Parameter("string", "For how"),
    since=Parameter("string", "A date, or 7d"),
    offset=OFFSET,
    repo_name=TEXT,
    repo_path=TEXT,
)
def read_sessions(
    call: Call, view: str, offset: int, session_id: str = "", query: str = "", since: str = "", **repository: str
) -> Json:
    """Earlier sessions of any agent. handoff: one's goal, outcome and what is left, for "where was I?". outline: each
    of its tasks. list: the latest. recap: tasks by day. how: commands that build, test and run this project.
    """
    origin = None if session_id and view in ("handoff", "outline") else _origin(call, view, repository)
    digests = call.service.digests
    if view == "handoff":
        return _handoff(digests.handoff(session_id, origin))
    if view == "outline":
        digest = digests.handoff(session_id, origin)
        tasks = [without_empty(task.to_json() | {"title": None}) for task in digest.tasks]
        return _page({"session_id": digest.session_id, "title": digest.title}, "tasks", tasks[offset:], offset)
    if view == "recap":
        tasks = [
            without_empty({"day": day["day"], "repo_name": repo["repo_name"]} | _recapped(task))
            for day in digests.recap(since, origin=origin)
            for repo in day["repos"]
            for task in repo["tasks"]
        ]
        return _page({}, "tasks", tasks[offset:], offset)
    if view == "how" and origin:
        return _page({}, "commands", [each.to_json() for each in digests.how(query, origin)[offset:]], offset)
    found = call.service.sessions(_filters(origin, since), limit=_PAGE, offset=offset)
    listed = [without_empty({key: each[key] for key in _LISTED}) for each in found]
    return _page({}, "sessions", trimmed(listed, 200, _PAGE), offset, has_more=len(found) == _PAGE)


def _origin(call: Call, view: str, repository: dict[str, str]) -> Origin | None:
    """A list or a recap covers every repository if the window's is unknown. Each entry names its own."""
    try:
        return call.window.origin(repository.get("repo_name"), repository.get("repo_path"))
    except UnknownWindowError as error:
        if view in ("list", "recap"):
            return None
        raise InputError(str(error)) from None


def _filters(origin: Origin | None, since: str) -> Filters:
    if origin and origin.repo_name and not origin.repo_path:
        return Filters(repo_names=[origin.repo_name], date_from=since or None)
    return Filters(repo_paths=[origin.repo_path or origin.folder or ""] if origin else [], date_from=since or None)


def _handoff(digest: Digest) -> Json:
    """The lines carry the citations. The tasks are left to the outline."""
    whole = digest.to_json()
    keys = ("session_id", "title", "repo_name", "source", "branch", "ended_at", "goal", "outcome", "next", "resume")
    lines = [each.to_json() for each in (*digest.lines(), *digest.corrections[-3:], *digest.commits[-5:])]
    facts = {"files": digest.files[:_FILES], "pull_requests": whole["pull_requests"], "tasks": len(digest.tasks)}
    return with_users_resume(without_empty({key: whole[key] for key in keys} | facts | {"lines": lines}))


def _recapped(task: Json) -> Json:
    shown: Json = trimmed({key: task[key] for key in ("title", "outcome", "pull_requests", "session_id")}, 200, 5)
    return shown


def _page(head: Json, key: str, entries: list[Json], offset: int, *, has_more: bool = False) -> Json:
    shown = leading(entries, BUDGET - size(head) - _ADVICE)
    is_cut = has_more or len(shown) < len(entries)
    return head | {key: shown} | ({"next_offset": offset + len(shown)} if is_cut else {})
