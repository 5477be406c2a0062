"""The import itself, whatever the format: resuming, limits, reports and the second process."""

import json
import os

import pytest

from work_memory import Filters, MemoryService, Origin
from work_memory.capture.importing import read, write
from work_memory.model import MAX_TEXT


def line(number, text=None, session="one"):
    record = {"parentUuid": None, "isSidechain": False, "type": "user", "uuid": f"{session}-{number}"}
    record |= {"sessionId": session, "cwd": "/code/shop", "timestamp": "2026-03-06T09:00:00Z"}
    return json.dumps(record | {"message": {"role": "user", "content": text or f"Prompt {number}"}}) + "\n"


@pytest.fixture
def log(home):
    path = home / ".claude/projects/-code-shop/one.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text(line(1) + line(2))
    return path


def texts(service):
    return [event.text for event in service.events()]


def test_a_followed_source_is_caught_up_and_a_deleted_file_erases_nothing(service, log):
    assert service.importer.refresh(every=0) is None
    assert service.importer.run().imported == 2
    assert not service.importer.is_behind(every=0)
    with log.open("a") as file:
        file.write(line(3) + line(4)[:40])
    assert service.importer.refresh() is None
    assert service.importer.is_behind(every=0)
    assert service.importer.refresh(every=0).imported == 1
    log.write_text("".join(line(number) for number in range(5, 12)))
    assert service.importer.refresh(every=0).imported == 7
    log.unlink()
    assert service.importer.run().imported == 0
    assert len(texts(service)) == 10


def test_a_dry_run_counts_and_stores_nothing(service, log):
    report = service.importer.run(dry_run=True)
    assert (report.imported, report.by_repo, texts(service)) == (2, {"shop": 2}, [])
    assert service.importer.refresh(every=0) is None
    assert service.importer.run().imported == 2


def test_bad_lines_and_unknown_kinds_are_reported_and_the_rest_goes_in(service, log):
    log.write_text(line(1) + "{broken\n" + '{"type": "hologram"}\n' + line(2, "lone \ud800 surrogate"))
    report = service.importer.run()
    assert [(problem["path"], problem["place"]) for problem in report.problems] == [(str(log), "line 2")]
    assert len(texts(service)) == 2
    with log.open("a") as file:
        file.write('{"type": "hologram"}\n')
    assert service.importer.run().unknown == {"claude-code": {"hologram": 1}}
    [health] = service.status()["sources"]
    assert health.items() >= {"files": 1, "problems": 1, "unknown": {"hologram": 2}}.items()


def test_a_huge_message_is_cut_and_marked(service, log):
    log.write_text(line(1, "word " * MAX_TEXT))
    service.importer.run()
    [event] = service.events(Filters(tags=["cut"]))
    assert len(event.text) == MAX_TEXT
    assert event.text.endswith("characters]")


def test_a_limit_on_files_goes_on_with_the_rest_next_time(service, log):
    log.with_name("two.jsonl").write_text(line(1, session="two"))
    assert [service.importer.run(limit=1).sources for _ in range(3)] == [1, 1, 0]


def test_other_labels_or_another_path_add_nothing(service, log, home):
    labels = Origin(repo_name="mine", repo_path="/elsewhere", session_id="label")
    assert service.importer.import_path(log, labels=labels).imported == 2
    assert {(event.repo_name, event.session_id, event.cwd) for event in service.events()} == {
        ("mine", "label", "/code/shop")
    }
    size = service.paths.archive.stat().st_size
    (home / "copy.txt").write_bytes(log.read_bytes())
    assert service.importer.import_path(home / "copy.txt", labels=labels).skipped == 1
    assert service.paths.archive.stat().st_size == size
    assert service.importer.run().imported == 0


def test_an_imported_file_cannot_replace_what_the_user_wrote(service, home):
    note = service.store_note("Mine")
    forged = note.to_json() | {"text": "Something much longer", "channel": "user"}
    (home / "forged.jsonl").write_text(json.dumps(forged))
    assert service.importer.import_path(home / "forged.jsonl").imported == 0
    assert texts(service) == ["Mine"]


def test_the_second_process_writes_the_same_archive(service, log, home, monkeypatch):
    log.write_text("".join(map(line, range(1200))))
    service.importer.run()
    monkeypatch.setattr(write, "BULK_BYTES", 0)
    with MemoryService(home / "other") as other:
        other.importer.run()
        assert other.paths.archive.read_bytes() == service.paths.archive.read_bytes()


def test_a_look_at_the_histories_can_pause_at_each_file(service, log):
    service.importer.run()
    pauses = []
    assert not service.importer.is_behind(every=0, pause=lambda: pauses.append(1))
    assert len(pauses) == 1


def test_an_interrupted_import_resumes_inside_the_file(service, log, monkeypatch):
    log.write_text("".join(map(line, range(1200))))
    monkeypatch.setattr(read, "CHUNK_BYTES", 1000)

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        service.importer.run(progress=interrupt)
    kept = len(texts(service))
    assert 0 < kept < 1200
    assert service.importer.run().imported == 1200 - kept
    assert texts(service) == [f"Prompt {number}" for number in range(1200)]


@pytest.mark.skipif(os.name == "nt", reason="Windows does not remove a working directory")
def test_a_process_whose_folder_was_removed_carries_on(service, log, home, monkeypatch):
    (home / "worktree").mkdir()
    monkeypatch.chdir(home / "worktree")
    (home / "worktree").rmdir()
    assert service.importer.run().imported == 2
    assert service.store_note("Still here", origin=Origin(repo_name="shop")).repo_path == "/code/shop"
