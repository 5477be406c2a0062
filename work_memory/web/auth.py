"""Who gets a page: the token and its cookie, the checks against other sites, and the headers of every response."""

import secrets
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from work_memory.access import Refusal, foreign, is_bearer, is_token

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # under `no-referrer`, a browser posts the page's own forms with a null Origin
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
}
_NO_TOKEN = Refusal(401, "This page needs its token. Open the link that `work-memory ui` printed.")
_OTHER_PAGE = Refusal(403, "Requests from pages of another origin are refused.")


class Keys:
    """What one run of the server accepts."""

    def __init__(self, token: str) -> None:
        self.token = token
        # A browser sends a cookie to every port of the host, so it is not the token, and it ends with this run.
        self.cookie = secrets.token_urlsafe(32)
        # Other ports also count as the same site, so a change needs this, which only the page's own forms hold.
        self.form = secrets.token_urlsafe(32)
        self._ticket: str | None = None

    def ticket(self) -> str:
        """Stands in for the token once, in a link that other users could read from a browser's command line."""
        self._ticket = secrets.token_urlsafe(32)
        return self._ticket

    def redeem(self, given: str) -> bool:
        if self._ticket and is_token(given, self._ticket):
            self._ticket = None
            return True
        return is_token(given, self.token)

    def is_bearer(self, request: Request) -> bool:
        return is_bearer(request.headers.get("authorization", ""), self.token)


def gated(app: ASGIApp, keys: Keys) -> ASGIApp:
    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (_answer_at_gate(Request(scope), keys) or app)(scope, receive, send_with_headers)

    return gate


def _answer_at_gate(request: Request, keys: Keys) -> Response | None:
    """A refusal, or the trade of the token for a cookie. None lets the request in."""
    host = request.headers.get("host", "")
    if refusal := foreign(host, request.headers.get("origin")):
        return refusal.response()
    port = host.rpartition(":")[2]
    cookie = f"work-memory-{port if port.isdigit() else 80}"  # two stores can be open at once
    given = request.query_params.get("token") if request.method == "GET" else None
    is_known = keys.is_bearer(request) or is_token(request.cookies.get(cookie, ""), keys.cookie)
    if not ((given and keys.redeem(given)) or is_known):
        return _NO_TOKEN.response()
    if _is_from_other_page(request, f"http://{host}"):
        return _OTHER_PAGE.response()
    if given is None:
        return None
    query = request.url.remove_query_params("token").query
    place = quote("/" + request.scope["path"].lstrip("/")) + (query and f"?{query}")
    # A browser keeps a strict cookie back from a redirect that began on another site, but not from a refresh.
    is_from_elsewhere = request.headers.get("sec-fetch-site") == "cross-site"
    response = (
        HTMLResponse("", headers={"refresh": f"0; url={place}"}) if is_from_elsewhere else RedirectResponse(place, 303)
    )
    response.set_cookie(cookie, keys.cookie, httponly=True, samesite="strict")
    return response


def _is_from_other_page(request: Request, own_origin: str) -> bool:
    """Another page may link here and nothing more: even the time that a search takes would tell it something."""
    headers = request.headers
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_other = headers.get("sec-fetch-site") in ("same-site", "cross-site")
    return headers.get("origin", own_origin) != own_origin or (is_other and not is_link)
