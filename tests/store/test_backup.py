import json
import re
import threading
import zipfile

import pytest
from stores import contents, forget, note, texts, traces
from support import cli, run

from work_memory.errors import InputError, StoreError
from work_memory.store import backup

SECRET = "zq7xk2vw9"


def rezipped(path, **changes):
    with zipfile.ZipFile(path) as zipped:
        members = {name: zipped.read(name) for name in zipped.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, data in members.items():
            if (data := changes.get(name.split(".")[0], bytes)(data)) is not None:
                zipped.writestr(name, data)


def test_a_backup_holds_the_archive_and_a_manifest_alone(machine, folder, home):
    service = machine("one", folder, "passphrase")
    note(service, "a")
    path = service.backup(home / "new/backups")
    assert re.fullmatch(r"work-memory-backup-\d{8}-\d{6}\.zip", path.name)
    assert list(contents(home / "new")) == [path]
    with zipfile.ZipFile(path) as zipped:
        assert sorted(zipped.namelist()) == ["backup_manifest.json", "raw_events.jsonl"]
        assert zipped.read("raw_events.jsonl") == service.paths.archive.read_bytes()


def test_restore_merges_and_revives_nothing(service, machine, home):
    note(service, "old")
    target = note(service, SECRET)
    path = service.backup(home / "backups")
    note(service, "newer")
    forget(service, target)
    assert service.restore(path)["restored"] == 0
    assert (texts(service), traces(SECRET, service.paths.data)) == (["newer", "old"], [])
    other = machine("other")
    assert other.restore(path)["restored"] == 3
    other.restore(service.backup(home / "backups"))
    assert traces(SECRET, other.paths.data) == []
    assert texts(other) == ["newer", "old"]


def test_an_empty_store_is_backed_up_and_restored(service, machine, home):
    assert machine("other").restore(service.backup(home)) == {"restored": 0, "skipped": 0}


def test_a_backup_during_writes_has_all_that_was_acknowledged(service, machine, home):
    written = [note(service, "first")]
    writer = threading.Thread(target=lambda: [written.append(note(service, "more")) for _ in range(30)])
    writer.start()
    before = set(written)
    path = service.backup(home)
    writer.join()
    other = machine("other")
    assert other.restore(path)["skipped"] == 0
    assert before <= {event.event_id for event in other.events()}


def test_a_backup_mends_a_damaged_archive_first(service, machine, home):
    for text in ("a", "b"):
        note(service, text)
    service.paths.archive.write_bytes(service.paths.archive.read_bytes().replace(b'"text":"a"', b'"text":"x"'))
    other = machine("other")
    other.restore(service.backup(home))
    assert texts(other) == ["a", "b"]


FAULTS = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "flipped": lambda path: path.write_bytes(path.read_bytes()[:150] + b"xx" + path.read_bytes()[152:]),
    "no zip": lambda path: path.write_text("hello"),
    "missing": lambda path: path.unlink(),
    "edited": lambda path: rezipped(path, raw_events=lambda data: data + data),
    "no archive": lambda path: rezipped(path, raw_events=lambda data: None),
    "no manifest": lambda path: rezipped(path, backup_manifest=lambda data: None),
    "odd manifest": lambda path: rezipped(path, backup_manifest=lambda data: b"[1]"),
    "newer": lambda path: rezipped(path, backup_manifest=lambda data: data.replace(b'"format": 1', b'"format": 2')),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_damaged_backup_changes_nothing(service, machine, home, fault):
    note(service, "a")
    FAULTS[fault](path := service.backup(home))
    other = machine("other")
    with pytest.raises(InputError, match="backup"):
        other.restore(path)
    assert not other.paths.data.exists()


def test_a_backup_past_the_limit_is_refused(service, home, monkeypatch):
    note(service, "a")
    path = service.backup(home)
    monkeypatch.setattr(backup, "MAX_BYTES", 500)
    with pytest.raises(InputError, match="past the limit"):
        service.restore(path)


def test_a_failed_backup_leaves_nothing(service, home, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    service.status()
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(StoreError, match="No space"):
        service.backup(home / "backups")
    assert contents(home / "backups") == {}


def test_keep_prunes_only_this_stores_own(service, machine, home):
    folder = home / "backups"
    others = [machine("other").backup(folder), folder / "work-memory-backup-20200101-000000.zip"]
    others[1].write_text("not ours")
    own = [service.backup(folder, keep=2) for _ in range(5)]
    assert len(set(own)) == 5
    assert sorted(contents(folder)) == sorted(others + own[-2:])


def test_an_encrypted_backup(service, machine, home):
    note(service, SECRET)
    path, other = service.backup(home / "backups", passphrase="right"), machine("other")
    with zipfile.ZipFile(path) as zipped:
        zipped.extractall(home / "unpacked")
    assert traces(SECRET, home / "unpacked") == []
    for passphrase in (None, "wrong"):
        with pytest.raises(InputError, match="passphrase"):
            other.restore(path, passphrase=lambda given=passphrase: given)
    other.restore(path, passphrase=lambda: "right")
    assert texts(other) == [SECRET]


def test_the_commands_name_stores_as_0_1_0_did(machine, home):
    note(machine("one"), "a")
    path = run("backup", "--destination", "backups", "--source-home", home / "one/data").stdout.strip()
    assert run("restore", "--backup", path, "--destination-home", home / "new", "--force").stdout.strip() == str(
        home / "new"
    )
    assert len(cli("--home", home / "new", "search")) == 1
    assert json.loads(run("restore", "--backup", path, "--json").stdout)["restored"] == 2
    assert run("backup", "--destination", "backups", "--source-home", "typo", check=False).returncode == 2
