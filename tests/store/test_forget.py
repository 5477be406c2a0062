import json

import pytest
from histories import claude, write
from stores import contents, forget, imported, merge, note, texts, traces
from support import cli, run

from work_memory.errors import InputError, NotFoundError
from work_memory.model import Filters
from work_memory.store import erasure, files, records
from work_memory.store.strikes import MARK

SECRET = "zq7xk2vw9"


def test_an_id_leaves_no_trace_in_any_revision(service, home):
    note(service, "kept about totals")
    merge(service, imported("event-1", f"half {SECRET}a", finished=False))
    merge(service, imported("event-1", f"whole {SECRET}b totals", tags=[f"{SECRET}c"]))
    merge(service, records.change_record("c1", "refute", "event-1", 1, "user", {"reason": f"{SECRET}d"}))
    assert len(traces(SECRET, home)) >= 2
    result = forget(service, "event-1")
    assert (result["forgotten"], result["hidden"], result["complete"]) == (1, 1, True)
    assert traces(SECRET, home) == []
    assert texts(service) == texts(service, "totals") == ["kept about totals"]
    assert not merge(service, imported("event-1", "a longer revision of it", updated=9))
    assert service.verify()["ok"]
    assert service.rebuild()["events"] == 1


def test_a_preview_or_a_selector_that_matches_nothing_changes_nothing(service):
    kept = note(service, "kept")
    before = service.paths.archive.read_bytes()
    assert service.preview_forget([kept[:8]]).event_ids == [kept]
    for ids, selector in [([kept, "missing"], {}), ([], {"text": "absent"}), ([], {"source": "nope"})]:
        with pytest.raises(NotFoundError):
            forget(service, *ids, **selector)
    for selector in [{"repo_names": ["shop", "typo"]}, {"session_ids": ["day", "typo"]}, {"date_to": "2001"}]:
        with pytest.raises((NotFoundError, InputError)):
            forget(service, **selector)
    for selector in [{}, {"source": ""}, {"date_to": "", "source": "cli"}, {"text": ""}, {"as_of": "today"}]:
        with pytest.raises(InputError):
            forget(service, **selector)
    with pytest.raises(InputError):
        forget(service, repo_paths=[""])
    assert service.paths.archive.read_bytes() == before


def test_a_session_takes_what_is_hidden_and_stays_closed(service, home):
    merge(service, imported("e1", f"{SECRET}a"), imported("e2", f"{SECRET}b"), imported("other", "kept", "s2"))
    merge(service, records.withdrawal_record("e2"), imported("e3", f"{SECRET}c", is_copy=True))
    merge(service, records.title_record("chat", f"{SECRET}d", 1))
    result = forget(service, session_ids=["chat"])
    assert (result["events"], result["hidden"], result["closed_sessions"]) == (1, 3, ["chat"])
    assert not merge(service, imported("e4", f"later {SECRET}"), records.title_record("chat", SECRET, 2))
    assert (traces(SECRET, home), texts(service)) == ([], ["kept"])


def test_a_session_of_notes_can_be_used_again(service):
    note(service, "first")
    forget(service, session_ids=["day"])
    note(service, "second")
    assert texts(service, repo_names=["shop"]) == ["second"]


def test_a_date_takes_a_withdrawn_message_of_that_day(service, home):
    merge(service, imported("e1", SECRET), imported("e2", "kept", timestamp="2026-04-01T10:00:00+00:00"))
    merge(service, records.withdrawal_record("e1"))
    forget(service, date_to="2026-03")
    assert (traces(SECRET, home), texts(service)) == ([], ["kept"])


def test_a_withdrawn_message_is_forgotten_by_its_id(service, home):
    merge(service, imported("e1", SECRET))
    merge(service, records.withdrawal_record("e1"))
    assert forget(service, "e1")["hidden"] == 1
    assert traces(SECRET, home) == []


@pytest.mark.parametrize("copy_first", [True, False])
def test_a_copy_or_an_original_does_not_stand_in_for_the_forgotten(service, home, copy_first):
    first, late = imported("first", SECRET, is_copy=copy_first), imported("late", SECRET, is_copy=not copy_first)
    merge(service, first)
    forget(service, "first")
    merge(service, late)
    assert traces(SECRET, home) == []


def test_a_title_that_repeats_the_message_goes_with_it(service, home):
    merge(service, imported("e1", f"Why is {SECRET} failing today"), imported("e2", "kept"))
    merge(service, records.title_record("chat", f"Why is {SECRET}…", 1))
    forget(service, "e1")
    assert traces(SECRET, home) == []


def test_a_repository_loses_its_name_and_can_be_worked_in_again(service, home):
    path = write(home / f"chats/-code-{SECRET}/s1.jsonl", [claude(1, "user", "hello", cwd=f"/code/{SECRET}")])
    service.importer.import_path(path)
    service.rename_project(SECRET, f"{SECRET}2")
    note(service, "kept")
    forget(service, repo_names=[f"{SECRET}2"])
    assert traces(SECRET, service.paths.data) == []
    assert service.importer.import_path(path).imported == 0
    assert [project["name"] for project in service.projects()] == ["shop"]
    note(service, "anew", repo_name=None, repo_path=f"/code/{SECRET}")
    assert service.rebuild()["repos"] == 2
    assert texts(service, repo_names=[SECRET]) == ["anew"]


def test_a_text_is_struck_wherever_it_occurs_or_arrives(service, home):
    leaked = 'Zq7xk2vw9 "pläne"\\deadbeef12'
    service.store_note(f"use {leaked} for staging", f"About {leaked}", tags=[leaked], commit_refs=["deadbeef12"])
    service.store_command(f"login {leaked.replace('Z', 'z')}")
    merge(service, records.title_record("chat", leaked, 1))
    result = forget(service, text=leaked)
    assert (result["events"], result["hidden"]) == (2, 1)
    assert SECRET not in json.dumps(result).lower()
    merge(service, imported("late", f"late{leaked}late"))
    assert texts(service) == [f"late{MARK}late", f"login {MARK}", f"use {MARK} for staging"]
    assert traces(SECRET, home) == traces("deadbeef12", home) == []
    assert texts(service, "staging") == [f"use {MARK} for staging"]
    assert service.verify()["ok"]


def test_a_struck_revision_still_beats_its_shorter_half(service):
    merge(service, imported("e1", "the answer is not yet whole"))
    merge(service, imported("e1", f"it is {SECRET * 5}"))
    forget(service, text=SECRET * 5)
    assert texts(service) == [f"it is {MARK}"]


def test_damaged_lines_and_leftovers_lose_the_text_too(service, home):
    target = note(service, SECRET)
    note(service, "kept")
    path = service.paths.archive
    path.with_name(f".{path.name}.0000.tmp").write_bytes(path.read_bytes())
    path.write_bytes(path.read_bytes().replace(b'"cli"', b'"cly"'))
    forget(service, target)
    assert (traces(SECRET, home), texts(service)) == ([], ["kept"])


@pytest.mark.parametrize(
    "step", [(erasure, "_copy_clean"), (files, "move"), (erasure, "_advance"), (files, "sync_folder")]
)
def test_an_interrupted_erasure_is_finished_by_the_next_use(service, home, monkeypatch, step):
    def crash(*_):
        raise KeyboardInterrupt

    target = note(service, SECRET)
    note(service, "kept")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, crash)
        forget(service, target)
    assert texts(service) == ["kept"]
    assert traces(SECRET, home) == []
    assert service.verify()["ok"]


def test_a_reader_delays_the_end_and_forget_says_so(service, machine, home, monkeypatch):
    monkeypatch.setattr(erasure, "_READERS_SECONDS", 0)
    target = note(service, SECRET)
    with service.store.reading() as snapshot:
        assert snapshot.event(target)
        assert not forget(service, target)["complete"]
    assert texts(service) == traces(SECRET, home) == []


def test_the_command_previews_and_asks(service, home):
    target = note(service, f"the {SECRET} plan")
    service.close()
    before = contents(service.paths.data)
    assert cli("forget", target, "--dry-run")["events"] == 1
    refused = run("forget", "--repo", "shop", check=False)
    assert (refused.returncode, "old backups" in refused.stderr, "--yes" in refused.stderr) == (1, True, True)
    assert contents(service.paths.data) == before
    assert cli("forget", "--text", "-", "--yes", stdin=f"{SECRET}\r\n")["forgotten"] == 1
    assert cli("forget", target[:8], stdin="y\n")["complete"]
    assert service.search("", Filters()).hits == traces(SECRET, home) == []
