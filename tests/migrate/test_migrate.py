import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from histories import request, vscode_session, write
from stores import contents, forget, note, texts, traces
from support import run

from work_memory import MemoryService
from work_memory.errors import InputError

LISTS = ("tags", "entities", "topics", "files", "commit_refs")
PASSWORD = "zq7" + "Xk2vw9!"


def event(number, text, **fields):
    return {
        "event_id": f"{number:08}-0000-4000-8000-000000000000", "event_type": "note", "repo_name": "shop",
        "repo_path": "C:/code/shop", "branch": "main", "session_id": "v1", "source": "cli", "role": None,
        "timestamp": "2026-03-06T10:01:00+00:00", "title": None, "text": text, "external_ref": None,
    } | {name: [] for name in LISTS} | fields  # fmt: skip


def turn(number, role, text):
    ref = f"vscode-chat-session:C:\\Code\\chatSessions\\v1.jsonl:request_1:{role}"
    return event(number, text, event_type="turn", role=role, external_ref=ref, tags=["import", "vscode-chat"])


EVENTS = [event(1, "only in the database"), event(2, f"DB_PASSWORD={PASSWORD}", timestamp="last week")]
EVENTS += [turn(3, "user", "Why?"), turn(4, "assistant", "Floats"), event(5, "only in the archive \ud800")]
TEXTS = ["DB_PASSWORD=[REDACTED:password]", "Floats", "Why?", "only in the archive ?", "only in the database"]


def old_store(folder):
    folder.mkdir(parents=True)
    rows = [
        {f"{k}_json" if k in LISTS else k: json.dumps(v) if k in LISTS else v for k, v in e.items()} for e in EVENTS
    ]
    with closing(sqlite3.connect(folder / "work_memory.db")) as db, db:
        db.execute(f"CREATE TABLE events (id INTEGER PRIMARY KEY, {', '.join(rows[0])})")
        db.executemany(f"INSERT INTO events VALUES (NULL, :{', :'.join(rows[0])})", rows[:-1])
    write(folder / "raw_events.jsonl", "".join(json.dumps(each) + "\r\n" for each in EVENTS[1:]))
    return {path.name: data for path, data in contents(folder).items()}


def chat(home, *requests):
    return write(home / "v1.json", vscode_session(*requests))


@pytest.mark.parametrize("setting", ["default", "root", "home", "LOCALAPPDATA"])
def test_the_store_that_0_1_0_would_open_is_taken_in_untouched(home, monkeypatch, setting):
    if setting == "LOCALAPPDATA" or os.name == "nt":
        monkeypatch.setenv("LOCALAPPDATA", str(home / "local"))
    usual = home / "local/work-memory" if "LOCALAPPDATA" in os.environ else home / ".work-memory"
    old = old_store({"root": home / "r/data", "home": home / "h"}.get(setting, usual))
    with MemoryService(**{"root": {"root": home / "r"}, "home": {"home": home / "h"}}.get(setting, {})) as service:
        assert [text.split("[")[0] for text in texts(service)] == [text.split("[")[0] for text in TEXTS]
        assert sorted(each.event_id for each in service.events()) == [each["event_id"] for each in EVENTS]
        assert len(texts(service, tags=["timestamp:last week"], date_from="2026-03-06", date_to="2026-03-07")) == 1
        assert "unredacted" in service.store.notices[0]
        note(service, "new")
        (kept,) = service.status()["legacy"]
        assert {name: (home / kept["path"] / name).read_bytes() for name in old} == old
        assert {str(path.parent) for path in traces(PASSWORD, home)} == {kept["path"]}
    with MemoryService(service.paths) as again:
        assert (len(texts(again)), again.store.notices) == (6, [])


def test_no_other_store_is_taken_in(home, machine):
    old_store(MemoryService().paths.legacy)
    assert texts(machine("elsewhere")) == []
    assert "Took in" not in run("demo").stderr
    assert "Took in 5 events" in run("search").stderr


def test_a_damaged_database_leaves_its_archive_and_later_writes_are_noticed(home, machine):
    old_store(home / "r/data")
    (home / "r/data/work_memory.db").write_bytes(b"damaged" * 100)
    assert len(texts(machine("r"))) == 4
    with (home / "r/data/work-memory-0.1/raw_events.jsonl").open("a") as file:
        file.write(json.dumps(event(6, "later")) + "\n")
    assert len(texts(machine("r"))) == 5
    assert (home / "r/data/work-memory-0.1/work_memory.db").read_bytes() == b"damaged" * 100


def test_importing_the_same_chat_adds_no_duplicate_and_follows_it(home, machine):
    old_store(home / "r/data")
    service = machine("r")
    assert service.importer.import_path(chat(home, request(1, "Why?", "Floats"))).imported == 0
    assert service.importer.import_path(chat(home, request(1, "Why?", "Floats lose cents."))).imported == 1
    assert service.show(EVENTS[3]["event_id"]).event.text == "Floats lose cents."
    assert len(texts(service)) == 5
    service.importer.import_path(chat(home, request(2, "Other")))
    assert texts(service, types=["turn"]) == ["Other"]


@pytest.mark.parametrize("forgetter", [None, "moved", "importing"])
def test_a_synced_machine_that_imported_the_chat_adds_no_duplicate(home, machine, folder, forgetter):
    old_store(home / "moved/data")
    machines = {name: machine(name) for name in ("moved", "importing")}
    machines["importing"].importer.import_path(chat(home, request(1, "Why?", "Floats")))
    if forgetter:
        forget(machines[forgetter], machines[forgetter].search("floats").hits[0].event.event_id)
    for service in machines.values():
        service.sync.exchange(folder)
    for service in machines.values():
        assert service.importer.import_path(home / "v1.json").imported == 0
        assert texts(service, types=["turn"]) == ["Floats", "Why?"][bool(forgetter) :]


def test_a_backup_of_0_1_0_restores_unless_it_is_damaged(home, service):
    def zipped(members):
        with zipfile.ZipFile(home / "old.zip", "w") as file:
            file.writestr("backup_manifest.json", json.dumps({"files": dict.fromkeys(members, True)}))
            for name, data in members.items():
                file.writestr(name, data)
        return home / "old.zip"

    members = old_store(home / "old")
    for name in members:
        with pytest.raises(InputError, match=name):
            service.restore(zipped(members | {name: b"junk"}))
    assert texts(service) == []
    assert service.restore(zipped(members))["restored"] == 5
    assert traces(PASSWORD, service.paths.data) == []


def test_the_sample_store_and_its_backup(shared, home, machine):
    sample = shared / "work-memory-0.1-store"
    shutil.copytree(sample, home / "r/data")
    moved, restored = machine("r"), machine("restored")
    restored.restore(next(sample.glob("*.zip")))
    old = [json.loads(line) for line in (sample / "raw_events.jsonl").read_bytes().splitlines()]
    for service in (moved, restored):
        assert {each.event_id for each in service.events()} == {each["event_id"] for each in old}
        assert (service.status()["events"], service.status()["repos"]) == (31, 3)


def test_a_copilot_resource_is_not_imported_twice(home, machine):
    path = write(home / "GitHub.copilot-chat/chat-session-resources/v1/call_1/content.txt", "0 charts failed\r\n")
    old = event(1, "0 charts failed", external_ref=f"vscode-copilot-chat:{path}", tags=["copilot-chat"])
    write(home / "r/data/raw_events.jsonl", [old])
    service = machine("r")
    assert service.importer.import_path(path).imported == 0
    assert texts(service) == ["0 charts failed"]
