"""From a request to what the service takes."""

from starlette.requests import Request

from work_memory.errors import InputError
from work_memory.knowledge.item import Item
from work_memory.model import Event, Origin
from work_memory.projects import Project
from work_memory.service import MemoryService


def service_of(request: Request) -> MemoryService:
    service: MemoryService = request.app.state.service
    return service


def event_in(request: Request) -> Event:
    """The one whose id is in the path."""
    return service_of(request).show(request.path_params["id"]).event


def item_in(request: Request) -> Item:
    return service_of(request).browse.item(request.path_params["id"])


def project_in(request: Request) -> Project | None:
    """The one in the path or, failing that, in the filter. None means all."""
    named = request.path_params.get("key") or request.query_params.get("repo")
    return service_of(request).project(named) if named else None


def origin_in(request: Request) -> Origin | None:
    project = project_in(request)
    return project_origin(request, project.key) if project else None


def own_origin(request: Request) -> Origin:
    """For a page below `/repos/KEY`."""
    return project_origin(request, service_of(request).project(request.path_params["key"]).key)


def project_origin(request: Request, key: str) -> Origin:
    """The folder is the store's, so that where `ui` was started has no bearing on the project."""
    return Origin(folder=str(service_of(request).paths.data), repo_name=key, source="page")


def number_in(request: Request, name: str, default: int = 0) -> int:
    given = request.query_params.get(name, "").strip()
    if given and not (given.isdecimal() and len(given) < 10):
        raise InputError(f"{name} must be a whole number of at most nine digits")
    return int(given) if given else default


def comma_list(typed: str) -> list[str]:
    return [each.strip() for each in typed.split(",") if each.strip()]
