"""From a file or a commit to its sessions."""

import re
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from work_memory.model import Filters
from work_memory.web.pages.sessions import by_day_and_repo
from work_memory.web.requests import own_origin, service_of
from work_memory.web.templating import render

_LISTED = 10
_HASH = re.compile(r"[0-9a-f]{7,64}")


def code(request: Request) -> Response:
    service, origin, place = service_of(request), own_origin(request), request.query_params.get("at", "").strip()
    if not place:
        return render(request, "code", found=None)
    found = service.knowledge.for_code(place, origin, limit=_LISTED)
    own = Filters(repo_names=[request.path_params["key"]], include_outdated=True)
    behind = [each.event.session_id for each in found.sessions]
    titles = {each: service.browse.title_of(each) for each in behind}
    if _HASH.fullmatch(place):  # One that the checkout lacks, as after a squash, is still named where it was made.
        naming, others = {"commit": place}, None if behind else replace(own, commit_refs=[place])
    else:
        naming, others = {"file": found.file}, replace(own, files=[found.file])
    latest = service.browse.sessions(others, limit=_LISTED) if others else []
    listed = by_day_and_repo([each for each in latest if each.opening.session_id not in behind])
    return render(request, "code", found=found, titles=titles, listed=listed, naming=naming)


ROUTES = [Route("/repos/{key}/code", code)]
