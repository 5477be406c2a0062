import json
import shutil

import pytest
from histories import claude, write
from hypothesis import given
from hypothesis import strategies as st
from stores import contents, forget, imported, merge, note, stored_earlier, texts, traces
from support import cli, run

from work_memory import MemoryService
from work_memory.errors import InputError, NotFoundError
from work_memory.knowledge.statement import Statement
from work_memory.model import Filters, Origin
from work_memory.store import records
from work_memory.store.erasure import sweep
from work_memory.store.erasure.forgotten_text import MARK, ForgottenText, ForgottenTexts, spelling
from work_memory.util import files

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


@pytest.mark.parametrize("step", [(sweep, "_copy_clean"), (files, "move"), (sweep, "_advance"), (files, "sync_folder")])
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
    monkeypatch.setattr(sweep, "_READERS_SECONDS", 0)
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


def test_one_of_equal_messages_goes_alone(service):
    twins = [imported(f"twin-{each}", "yes, go ahead", is_copy=True, source="specstory") for each in range(3)]
    merge(service, *twins[:2], imported("only-1", SECRET, is_copy=True, source="specstory"))
    assert forget(service, "twin-0", "only-1")["forgotten"] == 2
    merge(service, twins[2], imported("only-2", SECRET, is_copy=True, source="specstory"))
    assert texts(service) == ["yes, go ahead", "yes, go ahead", SECRET]


def test_the_preview_names_items_and_titles_and_erases_items_only_if_asked(service, home):
    said = f"We keep the ledger in {SECRET} cents because floats drift"
    turn = service.store_turn(said, "user", Origin(session_id="chat")).event_id
    service.store_turn("kept", "user", Origin(session_id="chat"))
    merge(service, records.title_record("chat", f"Ledger cents {SECRET}", 1))
    cites = service.knowledge.remember(Statement("Money is integral", evidence=[turn])).item.id
    repeats = service.knowledge.remember(Statement(f"Note: we keep the ledger in {SECRET} cents.")).item.id
    service.knowledge.remember(Statement("The ledger has tabs"))
    preview = service.preview_forget([turn]).to_json()
    assert {each["event_id"]: each["why"] for each in preview["items"]} == {cites: "cites", repeats: "repeats"}
    assert (preview["events"], preview["titles"]) == (1, [f"Ledger cents {SECRET}"])
    assert forget(service, turn, with_items=True)["forgotten"] == 3
    assert (texts(service), traces(SECRET, home)) == (["The ledger has tabs", "kept"], [])


def test_the_title_does_not_return_with_a_fork(service, home):
    def chat(session, *numbers):
        turns = [claude(each, "user", f"turn {each}", sessionId=session) for each in numbers]
        return write(home.parent / f"{session}.jsonl", [*turns, {"type": "ai-title", "aiTitle": f"Plan {SECRET}"}])

    for session in ("s1", "s2"):
        service.importer.import_path(chat(session, 1))
    forget(service, session_ids=[service.sessions()[0]["session_id"]])
    service.importer.import_path(chat("s3", 1, 2))
    assert (texts(service), traces(SECRET, home)) == (["turn 2"], [])


def test_a_title_that_is_cut_inside_the_text_goes(service, home):
    merge(service, imported("e1", f"code {SECRET}-and-more"), records.title_record("chat", f"code {SECRET}…", 1))
    assert forget(service, text=f"{SECRET}-and-more")["titles"] == [f"code {MARK}"]
    assert traces(SECRET, home) == []


def test_the_preview_names_the_other_stores_of_this_machine(service, home):
    note(service, "here")
    with MemoryService(home=home / "cloud") as synced:
        preview = synced.preview_forget([note(synced, "there")])
    assert any(f"in {service.paths.data};" in each for each in preview.out_of_reach)


def test_a_text_changes_no_id_cursor_or_writer(machine, folder, home, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "laptop-4821")
    service, session = machine("one", folder), "0b6f3c52-4821-4d90-9c55-2f8e1d4a6b70"
    path = write(home / "in-4821/s.jsonl", [claude(1, "user", "hello", sessionId=session)])
    service.importer.import_path(path, resume=True)
    note(service, "my PIN 4821")
    assert forget(service, text="4821")["events"] == 1
    for _ in range(3):
        note(service, "more")
    assert texts(service, session_ids=[session]) == ["hello"]
    assert len(list(folder.glob("segments/*"))) <= 2
    monkeypatch.setattr("work_memory.capture.importing.read._read", None)
    assert service.importer.import_path(path, resume=True).skipped == 1


def test_a_name_is_not_left_in_the_session_of_notes(service, home):
    service.store_note("hello", origin=Origin(repo_name=SECRET))
    forget(service, text=SECRET)
    assert traces(SECRET, home) == []


@pytest.mark.parametrize("size", [0, 150_000])
@given(data=st.data())
def test_every_forgotten_text_is_found_with_and_without_its_anchor(size, data):
    forgotten = data.draw(st.lists(st.text('abé"\\', min_size=4, max_size=9), min_size=1, max_size=5))
    line = spelling(" " * size + "".join(data.draw(st.lists(st.sampled_from([*forgotten, "a", "B"])))))
    stated = [ForgottenText.of(text).data for text in forgotten]
    released = [{name: value for name, value in each.items() if name != "anchor"} for each in stated]
    expected = sorted({spelling(text) for text in forgotten if spelling(text) in line})
    assert ForgottenTexts(stated).spellings_in(line) == expected
    assert size or ForgottenTexts(released).spellings_in(line) == expected


def test_an_unfinished_erasure_is_a_failure_of_the_command(service, home):
    target = note(service, SECRET)
    service.sync.exchange(home / "cloud")
    shutil.rmtree(home / "cloud")
    done = run("forget", target, "--yes", check=False)
    assert (done.returncode, json.loads(done.stdout)["complete"], texts(service)) == (1, False, [])


@pytest.mark.parametrize("selector", [{"text": SECRET}, {"session_ids": ["chat"]}])
def test_a_line_that_is_put_back_into_the_archive_is_erased_again(service, home, selector):
    merge(service, imported("event-1", SECRET))
    forget(service, **selector)
    stored_earlier(service, imported("event-1", SECRET, updated=1))
    assert SECRET not in texts(service)
    assert traces(SECRET, home) == []


def test_a_forgotten_named_session_is_not_joined_again(service):
    opened = service.knowledge.start_session("layoffs")["session_id"]
    service.store_note("kept", origin=Origin(session_id="other"))
    forget(service, session_ids=[opened])
    assert service.store_note("later").session_id != opened
