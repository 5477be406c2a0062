import os

import pytest
from histories import claude, tool_result, write

from work_memory.capture.importing import read_ahead
from work_memory.capture.importing import write as import_write


@pytest.mark.parametrize(("output", "readers"), [(20_000, 2), (0, 1)])
def test_any_number_of_readers_writes_the_same_archive(machine, home, monkeypatch, output, readers):
    for session in range(1, 8):
        said = [f"turn {session} in src/app.py", [tool_result("a", "x" * output)]]
        log = [claude(10 * session + at, "user", each, sessionId=f"s{session}") for at, each in enumerate(said)]
        write(home / f"chats/s{session}.jsonl", log)
    plain, ahead, started, start = machine("plain"), machine("ahead"), [], read_ahead.from_worker
    plain.importer.import_path(home / "chats")
    monkeypatch.setattr(import_write, "BULK_BYTES", 0)
    monkeypatch.setattr(read_ahead, "STRETCH_BYTES", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(read_ahead, "from_worker", lambda make: started.append(make) or start(make))
    assert ahead.importer.import_path(home / "chats").imported == 7
    assert len(started) == readers
    assert [each.to_json() for each in ahead.events()] == [each.to_json() for each in plain.events()]
    assert sorted(ahead.paths.archive.read_bytes().split()) == sorted(plain.paths.archive.read_bytes().split())
