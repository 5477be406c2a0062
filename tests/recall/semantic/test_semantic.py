"""Search by meaning, through a loopback endpoint and, where one is at hand, the real model."""

import json
import os
import sqlite3
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from work_memory import Filters, Origin, WorkMemoryError
from work_memory.knowledge.brief import BriefRequest
from work_memory.recall.semantic import models
from work_memory.recall.semantic.endpoint import _is_this_machine

MODEL = os.environ.get("WORK_MEMORY_TEST_MODEL")
SENSES = [("car", "automobile"), ("dog", "puppy"), ("rain", "storm")]


class Embeddings(BaseHTTPRequestHandler):
    """A model that knows three senses, in Ollama's or OpenAI's shape."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.headers.get("Authorization"), request["input"]))
        rows = [[sum(word in text for word in sense) for sense in SENSES] + [0.01] for text in request["input"]]
        answer = {"embeddings": rows} if self.path == "/api/embed" else {"data": [{"embedding": row} for row in rows]}
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(service):
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.seen, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for repo, text in (("a", "The car would not start"), ("b", "Our dog ate the cable")):
            service.store_note(text, origin=Origin(repo_name=repo))
        configure(service, model="toy", endpoint=server.url)
        yield server
        server.shutdown()


def configure(service, **settings):
    lines = ["[embedding]", *(f"{name} = '{value}'" for name, value in settings.items())]
    service.paths.config.write_text("\n".join(lines), encoding="utf-8")


def texts(service, query, **filters):
    return [hit.event.text for hit in service.search(query, Filters(**filters)).hits]


def vector_count(service):
    with closing(sqlite3.connect(service.paths.database)) as db:
        return db.execute("SELECT count(*) FROM view_vectors").fetchone()[0]


@pytest.mark.parametrize("path", ["", "/v1", "/api/embed"])
def test_nothing_is_sent_until_it_is_turned_on(service, endpoint, monkeypatch, path):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-us")
    configure(service, model="toy", endpoint=endpoint.url + path)
    assert (texts(service, "automobile"), endpoint.seen) == ([], [])
    assert service.meaning.turn_on()["embedded"] == 2
    assert texts(service, "automobile") == ["The car would not start"]
    assert {key for key, _ in endpoint.seen} == {None}


def test_the_key_is_the_one_that_the_settings_name(service, endpoint, monkeypatch):
    monkeypatch.setenv("MY_KEY", "opensesame")
    configure(service, model="toy", endpoint=endpoint.url, api_key_env="MY_KEY")
    service.meaning.turn_on()
    assert {key for key, _ in endpoint.seen} == {"Bearer opensesame"}


def test_vectors_follow_writes_filters_and_forgetting(service, endpoint):
    service.meaning.turn_on()
    note = service.store_note("Heavy rain cut the power", origin=Origin(repo_name="a"))
    assert texts(service, "storm") == [note.text]
    assert texts(service, "storm", repo_names=["b"]) == texts(service, '"a storm"') == []
    service.forget(service.preview_forget([note.event_id]))
    assert (texts(service, "storm"), vector_count(service)) == ([], 2)


def test_a_rebuild_and_an_upgrade_keep_them(service, endpoint):
    service.meaning.turn_on()
    service.forget(service.preview_forget([service.search("car").hits[0].event.event_id]))  # so that numbers shift
    endpoint.seen.clear()
    service.rebuild()
    with closing(sqlite3.connect(service.paths.database)) as db:
        db.execute("PRAGMA user_version = 3")
    assert texts(service, "puppy") == ["Our dog ate the cable"]
    assert [sent for _, sent in endpoint.seen] == [["puppy"]]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LOCALHOST", "127.1"])
def test_a_loopback_endpoint_is_never_reached_through_a_proxy(service, endpoint, monkeypatch, host):
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as proxy:
        proxy.seen, proxy.status = [], 200
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        for name in ("http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        configure(service, model="toy", endpoint=f"http://{host}:{endpoint.server_port}")
        service.meaning.turn_on()
        proxy.shutdown()
    assert endpoint.seen and not proxy.seen


def test_which_hosts_are_this_machine():
    assert all(map(_is_this_machine, ["::1", "::ffff:127.0.0.1", "127.8.9.1", "ollama.localhost", "0.0.0.0"]))
    assert not any(map(_is_this_machine, ["", "10.0.0.1", "127.0.0.1.example.com", "localhost.example.com"]))


def test_a_failed_download_leaves_no_files(monkeypatch, home):
    def download(_, file, local_dir):
        (local_dir / file).parent.mkdir(parents=True, exist_ok=True)
        (local_dir / file).write_text("part")
        if file in failing:
            raise OSError("No space left on device")

    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(hf_hub_download=download))
    failing, folder = ["tokenizer.json"], home / "models/toy"
    with pytest.raises(WorkMemoryError, match="No space"):
        models._download("toy", folder)
    assert [path for path in folder.parent.iterdir() if path.suffix != ".lock"] == []
    failing.clear()
    models._download("toy", folder)
    assert models._weights_in(folder)


def test_a_new_model_refills_them(service, endpoint):
    service.meaning.turn_on()
    configure(service, model="toy2", endpoint=endpoint.url)
    assert "words alone" in service.search("puppy cable").notes[0]
    service.refresh()
    assert texts(service, "puppy") == ["Our dog ate the cable"]
    assert service.meaning.turn_off()["on"] is False
    assert (texts(service, "puppy"), vector_count(service)) == ([], 0)


def test_an_interrupted_run_resumes_and_notes_go_first(service, endpoint, home):
    turns = [{"role": "user", "text": f"A later turn number {number}"} for number in range(300)]
    (home / "turns.json").write_text(json.dumps(turns))
    service.importer.import_path(home / "turns.json")

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        service.meaning.turn_on(interrupt)
    assert set(endpoint.seen[1][1][:2]) == {"Our dog ate the cable", "The car would not start"}
    waiting = service.meaning.status()["waiting"]
    assert 0 < waiting < 300
    assert service.meaning.turn_on()["embedded"] == waiting


def test_word_search_carries_on_without_the_model(service, endpoint, monkeypatch):
    service.meaning.turn_on()
    endpoint.status = 500
    results = service.search("cable")
    assert (len(results.hits), "words alone" in results.notes[0]) == (1, True)
    configure(service, model="other")
    monkeypatch.setitem(sys.modules, "work_memory.recall.semantic.embedder", None)
    assert "`semantic` extra" in service.search("cable").notes[0]
    with pytest.raises(WorkMemoryError, match="`semantic` extra"):
        service.meaning.turn_on()


@pytest.mark.skipif(not MODEL, reason="WORK_MEMORY_TEST_MODEL does not name a model folder")
def test_the_real_model_finds_a_paraphrase(service):
    for text in ("Customers get signed out after each release", "The invoice total is off by a cent", "Buy oat milk"):
        service.store_note(text, origin=Origin(session_id=text))
    configure(service, model=MODEL)
    assert texts(service, "billing amount slightly wrong") == []
    service.meaning.turn_on()
    assert texts(service, "billing amount slightly wrong") == ["The invoice total is off by a cent"]


def test_meaning_adds_to_the_exchanges_that_words_find_and_displaces_none(service, endpoint):
    def quoted():
        brief = service.knowledge.brief(BriefRequest("automobile tariff"), Origin(repo_name="c"))
        return {each.text for each in brief.items}

    worded = "The automobile tariff is now due before the dog show, come rain or storm"
    for text in [worded, *(f"The tariff of bay {number} is paid for each automobile" for number in range(20, 32))]:
        service.store_turn(text, "assistant", Origin(repo_name="c", session_id=text))
    assert worded in quoted()
    service.meaning.turn_on()
    assert worded in quoted()
