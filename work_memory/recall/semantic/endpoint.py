"""Vectors from a server that the user configured."""

import ipaddress
import os
import socket
from collections.abc import Sequence
from http.client import HTTPException
from time import sleep
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import orjson

from work_memory.errors import InputError
from work_memory.recall.semantic.models import ModelError, Vectors

PAUSES = (1, 2, 4, 8, 16, 32)
"""Seconds before each further try. Together they outlast a rate limit that is counted by the minute."""
_LONGEST_PAUSE = 60
_LOADING_SECONDS = 120
_LARGEST_BATCH = 64
_TOO_LARGE = (400, 413, 422)
"""Servers differ in how they refuse a batch, and none tells its limit in a form that can be relied on."""
_BUSY = (408, 429, 502, 503, 504)
_EXPLANATION = 300


class _Refusal(ModelError):
    """One request's failure. `status` is None if the server did not answer."""

    def __init__(self, cause: str, status: int | None = None, retry_after: str = "") -> None:
        super().__init__(f"the embedding endpoint gave no vectors: {cause}")
        self.status = status
        self.pause = min(int(retry_after), _LONGEST_PAUSE) if retry_after.isdecimal() else None


class Endpoint:
    """Ollama's `/api/embed`, or an OpenAI-compatible `/v1/embeddings`. A bare address means the latter.

    Only a patient one waits for a model to load or tries again, since a search has to answer at once.
    """

    def __init__(self, url: str, model: str, key_variable: str | None, *, is_patient: bool) -> None:
        self._url = _request_url(url)
        self._model = model
        self._key = os.environ.get(key_variable or "")
        self._is_patient = is_patient
        self._batch = _LARGEST_BATCH
        self.name = f"{model} (endpoint)"

    def embed(self, texts: Sequence[str]) -> Vectors:
        found, batch = [], self._batch
        while texts:
            sent = texts[:batch]
            try:
                found.append(self._post_with_retries(sent))
                texts, self._batch = texts[len(sent) :], batch
            except _Refusal as refusal:
                if refusal.status not in _TOO_LARGE or len(sent) == 1:
                    raise
                batch = len(sent) // 2
        return np.concatenate(found)

    def _post_with_retries(self, texts: Sequence[str]) -> Vectors:
        for pause in PAUSES if self._is_patient else ():
            try:
                return self._post(texts)
            except _Refusal as refusal:
                if refusal.status not in _BUSY:
                    raise
                sleep(pause if refusal.pause is None else refusal.pause)
        return self._post(texts)

    def _post(self, texts: Sequence[str]) -> Vectors:
        body = orjson.dumps({"model": self._model, "input": texts})
        request = Request(self._url, body, {"Content-Type": "application/json"})
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        # A proxy would carry the texts off this machine, which a local endpoint is chosen to avoid.
        opener = build_opener(ProxyHandler({} if _is_this_machine(urlsplit(self._url).hostname or "") else None))
        try:
            try:
                response = opener.open(request, timeout=(_LOADING_SECONDS if self._is_patient else 5) + 2 * len(texts))
            except HTTPError as error:
                response = error  # its body has the server's explanation
            with response:
                answer = response.read()
        except (OSError, HTTPException, ValueError) as error:
            raise _Refusal(str(error)) from None
        if response.status < 300 and (vectors := _vectors_in(answer, len(texts))) is not None:
            return vectors
        # Ollama's older path takes no batch and answers so. Other servers have that path in OpenAI's shape.
        if b'"embedding"' in answer and b'"data"' not in answer and "/api/embeddings" in self._url:
            self._url = self._url.replace("/api/embeddings", "/api/embed")
            return self._post(texts)
        cause = f"HTTP {response.status}: {self._explanation(answer) or response.reason}"
        raise _Refusal(cause, response.status, response.headers.get("Retry-After", ""))

    def _explanation(self, answer: bytes) -> str:
        """The server's own words, on one line. Some repeat the key that they refused."""
        try:
            said = orjson.loads(answer)
        except ValueError:
            said = answer.decode(errors="replace")
        for key in ("error", "message", "detail"):
            said = said.get(key) or said if isinstance(said, dict) else said
        text = str(said).replace(self._key, "[key]") if self._key else str(said)
        return " ".join("".join(each if each.isprintable() else " " for each in text[:_EXPLANATION]).split())


def _request_url(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise InputError(f"embedding.endpoint is not an address ({error}): {url!r}") from None
    if parts.scheme not in ("http", "https"):
        raise InputError(f"embedding.endpoint must start with http:// or https://, not {url!r}")
    path = parts.path.rstrip("/")
    if not path.endswith(("/embeddings", "/api/embed")):
        path = f"{path.removesuffix('/v1')}/v1/embeddings"
    return parts._replace(path=path).geturl()


def _vectors_in(answer: bytes, count: int) -> Vectors | None:
    try:
        data = orjson.loads(answer)
        rows = data.get("embeddings")
        if not rows:
            rows = [each["embedding"] for each in sorted(data["data"], key=lambda each: each.get("index", 0))]
        return np.array(rows, dtype=np.float32).reshape(count, len(rows[0]))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _is_this_machine(host: str) -> bool:
    """Whether it is a loopback name or address in any spelling, or the `0.0.0.0` that servers print as theirs."""
    host = host.rstrip(".")
    if host in ("localhost", "localhost.localdomain", "ip6-localhost") or host.endswith(".localhost"):
        return True
    try:
        address = ipaddress.ip_address(host if ":" in host else socket.inet_aton(host))  # which reads `127.1` too
    except (OSError, ValueError):
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
