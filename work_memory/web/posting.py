"""Taking a posted form: it must be the page's own, it is carried out once, and a page follows that says so."""

import re
import threading
from collections.abc import Callable, Sequence
from hashlib import sha256
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import URL
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from work_memory.access import is_token
from work_memory.errors import InputError
from work_memory.knowledge.item import Item
from work_memory.model import derive_id

MAX_FORM = 500_000
"""Bytes in a posted form."""
_KEPT = 20
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")

Form = dict[str, str]


class Submissions:
    """The latest forms that were carried out, so that a double click gets the first click's answer."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: dict[bytes, Response] = {}
        self.remarks: Sequence[str] = ()
        """What the last one has to add to the page that follows it."""

    def once(self, identity: bytes, action: Callable[[], Response]) -> Response:
        with self._lock:
            if identity not in self._answers:
                self._answers = dict([*self._answers.items(), (identity, action())][-_KEPT:])
            return self._answers[identity]


def posted(path: str, action: Callable[[Request, Form], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_FORM:
                raise HTTPException(413, f"the form is over the limit of {MAX_FORM:,} bytes; go back and shorten it")
        form = {name: value.replace("\r\n", "\n") for name, value in parse_qsl(body.decode(errors="replace"))}
        keys = request.app.state.keys
        if not (keys.is_bearer(request) or is_token(form.get("key", ""), keys.form)):
            raise HTTPException(403, "the form is not from this run of the page; go back, reload and try again")
        if "shown" not in form:  # each showing of a form has its own value there, and a script sends none
            return await run_in_threadpool(action, request, form)
        identity = sha256(str(request.url).encode() + body).digest()
        submissions: Submissions = request.app.state.submissions
        return await run_in_threadpool(submissions.once, identity, lambda: action(request, form))

    return Route(path, endpoint, methods=["POST"])


def version_of(*items: Item) -> str:
    """Of what a form shows of them. It is posted as `seen`."""
    return derive_id(*((item.digest, item.proposal and item.proposal.time) for item in items))


def require_as_seen(form: Form, *items: Item) -> None:
    """Another tab, an agent or a sync may have changed them, and a verdict is on what the user read."""
    if "seen" in form and form["seen"] != version_of(*items):
        raise InputError("an item has changed since this page was opened; read it again first")


def done(request: Request, place: str, what: str, remarks: Sequence[str] = ()) -> Response:
    """The page that follows has a fixed sentence for each `what`, so no link can put words on it."""
    request.app.state.submissions.remarks = remarks
    return RedirectResponse(URL(place).include_query_params(done=what), 303)


def back_or(form: Form, place: str) -> str:
    """The page that the form was on, if it says so."""
    return back if _OWN_ADDRESS.fullmatch(back := form.get("back", "")) else place
