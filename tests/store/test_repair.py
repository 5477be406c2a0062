import errno
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing

import pytest
from stores import forget, imported, merge, note, texts
from support import cli, run

from work_memory import MemoryService
from work_memory.errors import StoreError
from work_memory.store import records, write_path
from work_memory.store.index import schema
from work_memory.text import terms
from work_memory.util import files

posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes, and keeps open files from deletion")
NOTES = [f"note {number:02}" for number in range(12)]


@pytest.fixture
def filled(service):
    for text in NOTES:
        note(service, text)
    return service


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


INDEX_FAULTS = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "garbage": lambda path: path.write_bytes(b"not a database" * 1000),
    "cut": lambda path: os.truncate(path, 30_000),
    "middle": lambda path: overwrite(path, 8192, b"\xee" * 8 * 8192),
    "rest": lambda path: overwrite(path, 8192, b"\0" * (path.stat().st_size - 8192)),
}


@pytest.mark.parametrize("fault", INDEX_FAULTS)
@pytest.mark.parametrize("first", ["read", "write", "rebuild"])
def test_a_damaged_index_is_rebuilt_unasked(filled, fault, first):
    filled.close()
    INDEX_FAULTS[fault](filled.paths.database)
    {"read": lambda: texts(filled, "note"), "write": lambda: note(filled, "later"), "rebuild": filled.rebuild}[first]()
    assert texts(filled) == ["later"] * (first == "write") + NOTES
    assert filled.verify()["ok"]


def test_damage_to_any_one_page_is_mended(filled):
    filled.close()
    whole = filled.paths.database.read_bytes()
    for at in range(0, len(whole), 8192):
        filled.paths.database.write_bytes(whole[:at] + b"\xee" * 8192 + whole[at + 8192 :])
        assert texts(filled, "note") == NOTES
        assert filled.verify()["ok"]
        filled.close()


@pytest.mark.parametrize("fault", [pytest.param("deleted", marks=posix), "middle"])
def test_a_running_server_carries_on_when_another_process_repairs(filled, fault):
    with filled.store.connection() as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    damage = "import sys; f = open(sys.argv[1], 'r+b'); f.seek(8192); f.write(b'x' * 99999)"
    if fault == "deleted":
        filled.paths.database.unlink()
    else:
        subprocess.run([sys.executable, "-c", damage, filled.paths.database], check=True)
    cli("store-note", "--text", "from outside")
    note(filled, "from inside")
    assert texts(filled) == ["from inside", "from outside", *NOTES]
    assert len(cli("search")) == 14


@posix
def test_a_running_server_survives_the_loss_of_the_whole_folder(filled):
    shutil.rmtree(filled.paths.data)
    note(filled, "anew")
    assert texts(filled) == ["anew"]


ARCHIVE_FAULTS = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "reordered": lambda path: path.write_bytes(b"".join(path.read_bytes().splitlines(True)[::-1])),
    "crlf": lambda path: path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n")),
}


@pytest.mark.parametrize("fault", ARCHIVE_FAULTS)
@pytest.mark.parametrize("first", ["status", "rebuild"])
def test_a_lost_archive_is_recovered_from_the_index(filled, fault, first):
    forget(filled, note(filled, "forgotten"))
    ARCHIVE_FAULTS[fault](filled.paths.archive)
    assert getattr(filled, first)()["events"] == len(NOTES)
    assert filled.verify()["ok"]
    filled.close()
    filled.paths.database.unlink()
    assert texts(filled) == NOTES
    assert b"tombstone" in filled.paths.archive.read_bytes()


def test_an_archive_from_elsewhere_is_united_with_the_index(filled, machine):
    other = machine("other")
    note(other, "elsewhere " * 1000)
    shutil.copy(other.paths.archive, filled.paths.archive)
    assert texts(filled)[1:] == NOTES
    assert filled.status()["events"] == 13
    assert "written back" in filled.store.notices[0]


def test_verify_finds_a_changed_byte_and_rebuild_mends_it(filled):
    path = filled.paths.archive
    overwrite(path, path.read_bytes().index(b"note 03"), b"N")
    report = filled.verify()
    assert (report["ok"], report["damaged_lines"], report["missing_from_archive"]) == (False, [5], 1)
    assert run("verify", check=False).returncode == 1
    filled.rebuild()
    assert texts(filled) == NOTES
    assert cli("verify")["ok"]


def test_verify_finds_what_the_index_lacks(filled):
    with filled.store.transaction() as transaction:
        transaction.db.execute("DELETE FROM records")
    assert filled.verify()["missing_from_index"] == 1


def test_a_crash_before_the_commit_is_caught_up_and_a_torn_line_closed(filled):
    line = records.encode(imported("e1", "unacknowledged"))
    with filled.paths.archive.open("ab") as file:
        file.write(line + line[:40])
    note(filled, "after")
    assert texts(filled) == ["after", *NOTES, "unacknowledged"]
    assert filled.rebuild()["events"] == 14
    report = filled.verify()
    assert (report["ok"], report["torn_lines"]) == (True, 1)


def test_a_reader_sees_everything_during_a_rebuild(filled, machine):
    seen = []
    with MemoryService() as reader:
        filled.rebuild(lambda done, total: seen.append(texts(reader, "note")))
    assert seen == [NOTES]


def test_an_index_of_another_version(filled):
    def mark(version):
        with closing(sqlite3.connect(filled.paths.database)) as db:
            db.execute(f"PRAGMA user_version = {version}")

    mark(schema.VERSION - 1)
    assert texts(filled) == NOTES
    mark(schema.VERSION + 1)
    with pytest.raises(StoreError, match="newer Work Memory"):
        filled.search()
    assert filled.rebuild()["events"] == len(NOTES)


def test_a_hook_leaves_a_long_rebuild_to_others(filled, monkeypatch):
    monkeypatch.setattr(write_path, "_QUICK_BYTES", 100)
    with closing(sqlite3.connect(filled.paths.database)) as db:
        db.execute(f"PRAGMA user_version = {schema.VERSION - 1}")
    with MemoryService() as hook:
        hook.store.limit_waits(1)
        with pytest.raises(StoreError, match="work-memory status"):
            hook.search()
        filled.status()
        assert texts(hook) == NOTES


def test_a_full_disk_leaves_no_half_record(filled, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = filled.paths.archive.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(StoreError, match="free some disk space"):
        patch.setattr(os, "fsync", full)
        note(filled, "refused")
    assert filled.paths.archive.read_bytes() == before
    assert texts(filled) == NOTES


def test_a_write_that_fails_after_its_append_does_not_turn_up_later(filled):
    with pytest.raises(StoreError, match="is full"), filled.store.writing() as transaction:
        filled.store.append(transaction, [records.entry_of(imported("e1", "refused"))])
        raise sqlite3.OperationalError("database or disk is full")
    assert filled.rebuild()["events"] == len(NOTES)


@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="needs a user whom permissions bind")
def test_a_read_only_store_is_read_and_refuses_writes(filled):
    filled.close()
    for path in (*filled.paths.data.iterdir(), filled.paths.data):
        path.chmod(0o500)
    assert texts(filled, "note") == NOTES
    with pytest.raises(StoreError, match="make the folder writable"):
        note(filled, "refused")
    filled.paths.data.chmod(0o700)


@posix
def test_every_file_is_private(machine, folder, home):
    service = machine("private", folder, "passphrase")
    forget(service, note(service, "hello"))
    service.backup(home / "backups")
    for top in (service.paths.data, folder, home / "backups"):
        for path in (top, *top.rglob("*")):
            assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_a_root_ignores_itself_even_after_a_crash(machine, home):
    (home / "repo/data").mkdir(parents=True)
    machine("repo").status()
    assert (home / "repo/data/.gitignore").read_text() == "*\n"


def test_threads_share_one_service(service):
    def write(number):
        for each in range(5):
            merge(service, imported(f"{number}-{each}", "hello"))
            service.search("hello")

    threads = [threading.Thread(target=write, args=[number]) for number in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert service.verify()["records"] == service.status()["events"] == 30


def test_a_held_lock_stops_no_reader_and_a_hook_does_not_wait(filled):
    with MemoryService() as hook, filled.store.locked():
        hook.store.limit_waits(0.05)
        assert texts(hook) == NOTES
        with pytest.raises(files.LockedError):
            note(hook, "late")


def test_a_search_loads_nothing_heavy(filled, folder):
    filled.sync.exchange(folder)
    code = "import sys; from work_memory import MemoryService; MemoryService().search('note'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"filelock", "cryptography", "socket", "re2", "zipfile"} & set(loaded)


def test_another_stemmer_rebuilds_the_index(service, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "word_rules", lambda: "an older stemmer")
        patch.setattr(terms, "count_terms", lambda text: Counter(["intern"]))
        note(service, "Internal Server Error")
    assert texts(service, '"Internal Server Error"') == ["Internal Server Error"]


@pytest.mark.parametrize("fault", ["DELETE FROM postings WHERE term = 'kangaroo'", "DELETE FROM title_terms"])
def test_verify_checks_the_words(service, fault):
    note(service, "kangaroo deploy")
    merge(service, records.title_record("day", "wombat", 1))
    with service.store.writing() as transaction:
        transaction.db.execute(fault)
    assert service.verify()["problems"] == ["the word index is wrong for 1 words; `work-memory rebuild` mends that"]
    service.rebuild()
    assert service.verify()["ok"]


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs a small file system of its own")
def test_a_full_disk_is_searched_without_what_is_excluded(home):
    script = """
        mkdir disk && mount -t tmpfs -o size=4m none disk || exit 77
        run() { "$0" -m work_memory --root disk "$@"; }
        run store-note kangaroo --repo-name payroll >&2; run store-note "kangaroo kept" --repo-name shop >&2
        echo 'exclude.repos = ["payroll"]' > disk/data/config.toml
        cat /dev/zero > disk/filler
        run store-note more || run search kangaroo"""
    done = subprocess.run(["unshare", "-m", "sh", "-c", script, sys.executable], capture_output=True, text=True)
    if done.returncode == 77 or "unshare failed" in done.stderr:
        pytest.skip("mounting is not allowed here")
    assert "free some disk space" in done.stderr
    assert "kangaroo kept" in done.stdout and "payroll" not in done.stdout
