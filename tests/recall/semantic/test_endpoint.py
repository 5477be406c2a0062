import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from work_memory.recall.semantic import endpoint
from work_memory.recall.semantic.models import ModelError, open_model


class Limited(BaseHTTPRequestHandler):
    """Gives each number as its vector, in reverse order, after the answers that a test has queued."""

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.seen.append((self.path, len(texts)))
        rows = [{"index": index, "embedding": [float(text)]} for index, text in enumerate(texts)]
        status, body, headers = 200, json.dumps({"data": rows[::-1]}), {}
        if self.server.queued:
            status, body, headers = self.server.queued.pop(0)
        elif len(texts) > 10:
            status, body = self.server.too_large, '{"error": "batch size is invalid"}'
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Limited) as running:
        running.seen, running.queued, running.too_large = [], [], 400
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(endpoint, "sleep", taken.append)
    return taken


def model(server, path="", *, download=True):
    settings = {"model": "toy", "endpoint": f"http://127.0.0.1:{server.server_port}{path}", "api_key_env": "MY_KEY"}
    return open_model(settings, download=download)


@pytest.mark.parametrize("status", [400, 413, 422])
def test_batches_shrink_to_what_the_server_takes_and_stay_so(server, status):
    server.too_large, toy = status, model(server)
    assert toy.embed([str(number) for number in range(70)])[:, 0].tolist() == list(range(70))
    server.seen.clear()
    toy.embed(["1"] * 20)
    assert [count for _, count in server.seen] == [8, 8, 4]


def test_a_busy_server_is_tried_again_when_it_says(server, pauses):
    server.queued = [(429, "", {"Retry-After": "7"}), (503, "loading", {}), (429, "", {"Retry-After": "9999"})]
    assert model(server).embed(["5"]).tolist() == [[5]]
    assert pauses == [7, 2, 60]


def test_trying_again_ends(server, pauses):
    server.queued = [(429, "quota spent", {})] * 20
    with pytest.raises(ModelError, match="HTTP 429: quota spent"):
        model(server).embed(["5"])
    assert pauses == list(endpoint.PAUSES)


def test_a_search_does_not_wait(server, pauses):
    server.queued = [(429, "", {})]
    with pytest.raises(ModelError, match="HTTP 429: Too Many Requests"):
        model(server, download=False).embed(["5"])
    assert pauses == []


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (404, '{"error": "model toy not found, try pulling it first"}', "model toy not found, try pulling it first"),
        (401, '{"error": {"message": "Incorrect key: opensesame"}}', "Incorrect key: [key]"),
        (400, '{"detail": "input too long"}', "input too long"),
        (403, "Not\n\x1bfor you", "Not for you"),
        (200, '{"error": "no such model"}', "no such model"),
    ],
)
def test_the_servers_explanation_is_passed_on(server, pauses, monkeypatch, status, body, said):
    monkeypatch.setenv("MY_KEY", "opensesame")
    server.queued = [(status, body, {})]
    with pytest.raises(ModelError) as raised:
        model(server).embed(["5"])
    assert (str(raised.value).endswith(f"HTTP {status}: {said}"), pauses) == (True, [])


@pytest.mark.parametrize(
    ("given", "asked"),
    [("/v1/?api-version=2", "/v1/embeddings?api-version=2"), ("/d/embeddings?v=1", "/d/embeddings?v=1")],
)
def test_a_query_string_stays_last(server, given, asked):
    model(server, given).embed(["5"])
    assert server.seen == [(asked, 1)]


def test_ollamas_older_path_gives_way_to_the_one_that_takes_batches(server):
    server.queued = [(200, '{"embedding": []}', {})]
    assert model(server, "/api/embeddings").embed(["5"]).tolist() == [[5]]
    assert [path for path, _ in server.seen] == ["/api/embeddings", "/api/embed"]
