"""What the archive holds and recall must not show: old secrets, newly excluded events, and unfinished erasures."""

import json
import shutil

import pytest
from histories import claude, write
from stores import configure, contents, forget, imported, merge, note, stored_earlier, texts, traces
from support import cli, git, make_repo, run

from work_memory.errors import InputError, NotFoundError, StoreError
from work_memory.model import Filters, Origin
from work_memory.store import archive, records, write_path
from work_memory.store.erasure import sweep
from work_memory.store.erasure.forgotten_text import MARK
from work_memory.store.index import visibility

SECRET = "zq7xk2vw9"
PAYROLL = '[exclude]\nrepos = ["payroll"]\n'
BADGES = "[redact]\npatterns = ['ACME-[0-9]{6}']\n"


def terms_like(service, start):
    with service.store.reading() as snapshot:
        return snapshot.postings.starting_with(start)


def test_an_old_secret_is_shown_redacted_counted_and_erased(service, home):
    stored_earlier(
        service,
        imported("event-1", f"half DB_PASSWORD={SECRET}", finished=False),
        imported("event-1", f"deploy with DB_PASSWORD={SECRET} today", entities=[SECRET]),
        records.title_record("chat", f"DB_PASSWORD={SECRET}", 1),
        imported("event-2", "kept"),
    )
    redacted = "deploy with DB_PASSWORD=[REDACTED:password] today"
    assert texts(service, "deploy") == [redacted]
    assert texts(service, SECRET) == terms_like(service, SECRET[:4]) == []
    assert SECRET not in json.dumps([service.sessions(), [each.to_json() for each in service.events()]])
    assert service.verify()["ok"]
    assert service.rebuild()["records_with_secrets"] == 2
    assert "forget --secrets" in run("doctor", check=False).stdout
    preview = cli("forget", "--secrets", "--dry-run")
    assert (preview["events"], preview["hidden"], preview["examples"][0]["excerpt"]) == (1, 1, redacted)
    assert traces(SECRET, home)
    assert cli("forget", "--secrets", "--yes")["complete"]
    assert traces(SECRET, home) == []
    assert service.show("event-1").event.text == redacted
    assert (service.status()["records_with_secrets"], service.verify()["ok"]) == (0, True)
    with pytest.raises(NotFoundError):
        forget(service, secrets=True)


def test_erasing_secrets_reaches_the_folder_other_machines_and_old_backups(machine, folder, home):
    one, other = machine("one", folder), machine("other", folder)
    note(one, "badge ACME-123456")
    backup = one.backup(home.parent / "backups")
    assert texts(other) == ["badge ACME-123456"]
    configure(one, BADGES)
    assert (texts(one), texts(other)) == (["badge [REDACTED:custom]"], ["badge ACME-123456"])
    forget(one, secrets=True)
    other.restore(backup)
    assert texts(one) == texts(other) == ["badge [REDACTED:custom]"]
    assert traces("ACME-123456", home) == []


def test_a_new_exclusion_hides_at_once_and_gives_back_when_removed(service, home):
    target = note(service, f"salary {SECRET}", repo_name="payroll", session_id="pay")
    merge(service, records.title_record("pay", f"{SECRET} review", 1))
    note(service, "kept")
    told = run("config", "add", "exclude.repos", "payroll").stderr
    assert "2 stored records are excluded" in told and "forget --excluded" in told
    for _ in range(2):
        assert (texts(service), texts(service, SECRET), terms_like(service, SECRET[:4])) == (["kept"], [], [])
        assert [each["name"] for each in service.projects()] == ["shop"]
        with pytest.raises(NotFoundError):
            service.show(target)
        assert service.verify()["ok"]
        service.rebuild()
    configure(service, "")
    assert texts(service, "review") == [f"salary {SECRET}"]
    configure(service, PAYROLL)
    result = forget(service, excluded=True)
    assert (result["repos"], SECRET in json.dumps(result)) == ({"payroll": 1}, False)
    assert (traces(SECRET, home), texts(service)) == ([], ["kept"])


def test_a_hidden_event_is_written_back_to_a_lost_archive(service):
    note(service, "salary", repo_name="payroll")
    configure(service, PAYROLL)
    assert texts(service) == []
    service.paths.archive.unlink()
    assert texts(service) == []
    configure(service, "")
    assert texts(service) == ["salary"]


def test_a_mention_of_an_excluded_file_hides_nothing(service):
    service.store_note("copy conf/prod.env first")
    service.store_note("rotated it", files=["conf/prod.env"])
    configure(service, '[exclude]\npaths = ["*.env"]\n')
    assert texts(service) == ["copy conf/prod.env first"]


@pytest.mark.parametrize("way", ["sync", "restore"])
def test_what_arrives_is_excluded_and_redacted_here_and_stays_whole_elsewhere(machine, folder, home, way):
    one, strict = machine("one"), machine("strict")
    target = note(one, f"salary {SECRET}", repo_name="payroll", session_id="pay")
    merge(one, records.title_record("pay", SECRET, 1))
    merge(one, records.change_record("c1", "confirm", target, 1, "user", {"reason": SECRET}))
    note(one, "badge ACME-123456")
    configure(strict, PAYROLL + BADGES)
    one.sync.exchange(folder)
    before = contents(folder)
    strict.sync.exchange(folder) if way == "sync" else strict.restore(one.backup(home.parent / "backups"))
    assert texts(strict) == ["badge [REDACTED:custom]"]
    assert traces(SECRET, strict.paths.data) == traces("123456", strict.paths.data) == []
    assert contents(folder) == before
    shutil.rmtree(folder)
    strict.sync.exchange(folder)
    one.sync.exchange(folder)
    whole = ["badge ACME-123456", f"salary {SECRET}"]
    assert texts(one) == texts(machine("new", folder)) == whole
    configure(strict, "")
    strict.sync.exchange()
    assert texts(strict) == whole


def test_what_is_excluded_is_not_published(machine, folder):
    one = machine("one")
    note(one, SECRET, repo_name="payroll")
    configure(one, PAYROLL)
    one.sync.exchange(folder)
    assert traces(SECRET, folder) == []
    assert one.status()["sync"]["unpublished"] == 0


def test_a_remote_excludes_events_that_arrived_before_their_repository(machine, home):
    one, strict = machine("one"), machine("strict")
    clone = make_repo(home / "site", "git@github.com:client/site.git")
    one.store_note("under contract", origin=Origin(folder=str(clone)))
    shutil.rmtree(clone)
    configure(strict, '[exclude]\nrepos = ["github.com/client"]\n')
    with one.store.reading() as snapshot:
        sighting, event = map(records.entry_from, snapshot.every_line())
    for entry in (event, sighting):
        with strict.store.writing() as transaction:
            strict.store.merge(transaction, [entry])
    assert texts(strict) == []


def test_another_machines_clone_of_an_excluded_folder_is_excluded(machine, folder, home):
    one, strict = machine("one", folder), machine("strict")
    theirs = make_repo(home / "elsewhere/site")
    git(home, "clone", "-q", theirs, "private/web")
    one.store_note("under contract", origin=Origin(folder=str(theirs)))
    shutil.rmtree(theirs)
    configure(strict, '[exclude]\nrepos = ["~/private"]\n')
    strict.sync.exchange(folder)
    assert texts(strict) == []


def test_an_import_stops_when_the_exclusions_change_under_it(service, home):
    importer = service.importer
    configure(service, PAYROLL)
    with pytest.raises(InputError, match="import again"):
        importer.import_path(write(home / "s.jsonl", [claude(1, "user", SECRET, cwd="/code/payroll")]))
    assert traces(SECRET, service.paths.data) == []


def test_broken_settings_keep_the_last_ones_and_say_so(service):
    note(service, "salary", repo_name="payroll")
    note(service, "kept")
    configure(service, PAYROLL)
    assert texts(service) == ["kept"]
    configure(service, "[exclude\n")
    assert texts(service) == ["kept"]
    assert "not valid TOML" in service.store.notices[0]


@pytest.mark.parametrize("can_write", [True, False])
@pytest.mark.parametrize("selector", [{"text": SECRET}, {"session_ids": ["chat"]}])
def test_nothing_forgotten_is_recalled_while_it_cannot_be_erased(service, monkeypatch, selector, can_write):
    def full(*_):
        raise StoreError("the disk is full")

    merge(service, imported("event-1", f"the code is {SECRET}"), records.title_record("chat", SECRET, 1))
    note(service, "kept")
    plan = service.preview_forget(
        filters=Filters(session_ids=selector.get("session_ids", ())), text=selector.get("text")
    )
    with monkeypatch.context() as patch:
        patch.setattr(sweep, "_sweep", full)
        if not can_write:
            patch.setattr(write_path.WritePath, "update_visibility", full)
        assert not service.forget(plan)["complete"]
        assert texts(service) == ["kept", *([f"the code is {MARK}"] if "text" in selector else [])]
        assert texts(service, SECRET) == terms_like(service, SECRET[:4]) == []
        assert SECRET not in json.dumps(service.sessions())
    assert sweep.finish(service.store)
    assert traces(SECRET, service.paths.data) == []
    assert service.verify()["ok"]


def test_a_hook_hides_what_a_tombstone_from_another_machine_names(machine, folder):
    one, other = machine("one", folder), machine("other", folder)
    merge(one, imported("event-1", "first"))
    assert texts(other) == ["first"]
    other.sync.leave()
    merge(other, imported("event-2", "only here"))
    other.sync.exchange(folder)
    other.store.limit_waits(60)
    plan = one.preview_forget(filters=Filters(session_ids=["chat"]))
    merge(other, imported("event-3", "said after the preview"))
    one.forget(plan)
    assert texts(other) == []
    assert traces("only here", other.paths.data)


@pytest.mark.parametrize("bulk_bytes", [0, archive.BULK_BYTES])
def test_a_rebuild_finds_old_secrets_as_it_reads(service, monkeypatch, bulk_bytes):
    secret = f"DB_PASSWORD={SECRET}"
    stored_earlier(service, imported("event-1", secret), records.title_record("chat", secret, 1), imported("2", "kept"))
    monkeypatch.setattr(archive, "BULK_BYTES", bulk_bytes)
    monkeypatch.setattr(visibility, "_every_id", None)
    assert service.rebuild()["records_with_secrets"] == 2
    assert sorted(texts(service)) == ["DB_PASSWORD=[REDACTED:password]", "kept"]
    assert service.verify()["ok"]
