import os
import shutil
import socket
import threading

import pytest
from stores import contents, digest, forget, imported, merge, note, texts, traces
from support import cli, run

from work_memory import MemoryService
from work_memory.errors import InputError, StoreError
from work_memory.store import records
from work_memory.store.sync import background, exchange
from work_memory.util import mounts

SECRET = "zq7xk2vw9"


def segments(folder):
    return sorted((folder / "segments").iterdir())


def test_a_note_of_one_command_is_found_by_the_next_on_another_machine(home, folder):
    def on(name):
        own = str(home / name)
        return os.environ | {"HOME": own, "LOCALAPPDATA": own, "WORK_MEMORY_HOME": str(folder)}

    stored = cli("store-note", "--text", "made on the laptop", env=on("laptop"))["stored"]
    assert [event["event_id"] for event in cli("search", "laptop", env=on("desktop"))] == [stored]
    states = [cli("sync", "--status", env=on(name)) for name in ("laptop", "desktop")]
    assert states[0]["digest"] == states[1]["digest"]
    assert [writer["last_record"]["id"] for writer in states[1]["writers"]] == [stored]
    assert list(contents(folder)) == segments(folder)
    assert "unset WORK_MEMORY_HOME" in run("sync", "--off", env=on("laptop"), check=False).stderr


def test_stores_join_exchange_and_leave(machine, folder):
    one, other = machine("one"), machine("other")
    note(one, "a")
    note(other, "b")
    with pytest.raises(InputError, match="--folder"):
        one.sync.exchange()
    with pytest.raises(InputError, match="own database"):
        one.sync.exchange(one.paths.root)
    assert one.sync.exchange(folder)["published"] == 2
    assert other.sync.exchange(folder) | {"folder": ""} == {
        "folder": "", "encrypted": False, "merged": 1, "published": 1, "problems": []
    }  # fmt: skip
    assert texts(one) == ["a", "b"]
    one.sync.leave()
    note(one, "c")
    assert (texts(other), one.status()["sync"]) == (["a", "b"], None)


def test_nothing_new_changes_nothing_and_a_note_touches_one_small_file(machine, folder, monkeypatch):
    monkeypatch.setattr(exchange, "SEGMENT_BYTES", 2000)
    one, other = machine("one", folder), machine("other", folder)
    merge(one, *(imported(f"e{number}", "hello " * 20) for number in range(40)))
    note(one, "first")
    before = contents(folder)
    assert len(texts(other)) == 41
    assert other.sync.exchange()["published"] == 0
    assert contents(folder) == before
    note(one, "second")
    assert len(contents(folder).items() - before.items()) == 1 < len(before)
    assert len(one.status()["sync"]["writers"]) == 1


def test_a_half_delivered_line_waits_and_temporary_files_are_skipped(machine, folder):
    service = machine("one", folder)
    lines = [records.encode(imported(name, name)) for name in ("first", "second", "temporary", "conflict")]
    path = folder / "segments/abc-000001.jsonl"
    path.write_bytes(lines[0] + lines[1][:30])
    path.with_name(f".syncthing.{path.name}.tmp").write_bytes(lines[2])
    assert texts(service) == ["first"]
    path.write_bytes(lines[0] + lines[1])
    path.with_name("abc-000001 (Laptop's conflicted copy).jsonl").write_bytes(lines[0] + lines[3])
    assert texts(service) == ["conflict", "first", "second"]
    assert service.status()["sync"]["writers"][0]["damaged"] == 0


def test_what_the_folder_loses_is_published_again_even_for_a_writer_that_is_gone(machine, folder):
    gone, stays = machine("gone", folder), machine("stays", folder)
    note(gone, "a")
    early = contents(folder)
    note(gone, "b")
    assert texts(stays) == ["a", "b"]
    for path, data in early.items():
        path.write_bytes(data)
    assert texts(stays) == texts(machine("new", folder)) == ["a", "b"]


def test_a_missing_folder_blocks_nothing_and_is_made_again_only_on_request(machine, folder):
    service = machine("one", folder)
    note(service, "a")
    shutil.rmtree(folder)
    note(service, "b")
    assert (texts(service), folder.exists()) == (["a", "b"], False)
    assert "is missing" in service.status()["sync"]["problems"][0]
    assert not forget(service, note(service, "c"))["complete"]
    service.sync.exchange()
    assert texts(machine("new", folder)) == ["a", "b"]


def test_a_hanging_folder_holds_up_neither_a_write_nor_a_search(folder, monkeypatch):
    released, listdir = threading.Event(), os.listdir
    monkeypatch.setattr(background, "STALL_SECONDS", 0.01)
    monkeypatch.setattr(os, "listdir", lambda path: (path != folder or released.wait()) and listdir(path))
    with MemoryService(home=folder) as service:
        note(service, "a")
        assert (texts(service), service.status()["sync"]["unpublished"]) == (["a"], 2)
    released.set()


def test_a_clone_or_a_renamed_machine_takes_a_new_writer_id(machine, folder, home, monkeypatch):
    original = machine("original", folder)
    note(original, "a")
    original.close()
    shutil.copytree(home / "original", home / "clone")
    clone = machine("clone")
    note(original, "b")
    note(clone, "c")
    assert len(segments(folder)) == 2
    monkeypatch.setattr(socket, "gethostname", lambda: "renamed")
    note(original, "d")
    assert (len(segments(folder)), texts(clone), digest(clone)) == (3, list("abcd"), digest(original))


def test_a_change_follows_those_it_saw_whatever_the_clocks_say(machine, folder, monkeypatch):
    ahead, behind = machine("ahead", folder), machine("behind", folder)
    note(ahead, "a")
    for service, now, name in ((ahead, 4 * 10**12, "early"), (behind, 10**9, "late")):
        monkeypatch.setattr("work_memory.store.index.transaction.now_ms", lambda now=now: now)
        service.rename_project("shop", name)
    assert ahead.projects()[0]["name"] == "late"


@pytest.mark.parametrize("by_text", [False, True])
def test_forgetting_reaches_every_machine_and_a_late_copy(machine, folder, home, by_text):
    one, other = machine("one", folder), machine("other", folder)
    target = note(one, f"see {SECRET}")
    late = segments(folder)[0].read_bytes()
    assert texts(other, SECRET)
    assert (forget(other, text=SECRET) if by_text else forget(other, target))["complete"]
    assert traces(SECRET, folder, other.paths.data) == []
    assert len(texts(one)) == by_text
    assert traces(SECRET, home) == []
    for name, data in {"a-000001 (1).jsonl": late, "b-000001.jsonl": late[:-20], ".c.jsonl.tmp": late}.items():
        (folder / "segments" / name).write_bytes(data)
    assert len(texts(machine("new", folder))) == by_text
    assert traces(SECRET, home) == []
    assert digest(one) == digest(other)


def test_a_note_written_offline_keeps_its_forgotten_repository(machine, folder):
    one, other = machine("one", folder), machine("other", folder)
    note(one, "old")
    assert texts(other) == ["old"]
    other.sync.leave()
    note(other, "offline")
    forget(one, repo_names=["shop"])
    other.sync.exchange(folder)
    assert texts(one, repo_names=["shop"]) == ["offline"]


def test_an_encrypted_folder_shows_nothing_and_syncs(machine, folder, home):
    one, other = machine("one", folder, "pass wörd"), machine("other", folder, "pass wo\u0308rd")
    target = note(one, SECRET)
    assert texts(other) == [SECRET]
    assert traces(SECRET, folder) == traces("shop", folder) == traces("pass w", home) == []
    forget(other, target)
    assert texts(one) == texts(machine("new", folder, "pass wörd")) == traces(SECRET, home) == []


def test_a_wrong_or_missing_passphrase_writes_nothing(machine, folder):
    machine("one", folder, "right")
    before, other = contents(folder), machine("other")
    note(other, SECRET)
    for passphrase, message in (("wrong", "not the passphrase"), (None, "needs a passphrase"), ("", "empty")):
        with pytest.raises(InputError, match=message):
            other.sync.exchange(folder, passphrase=lambda is_new, given=passphrase: given)
    assert other.status()["sync"] is None
    with MemoryService(home=folder) as keyless:
        note(keyless, SECRET)
        assert "sync --encrypt" in keyless.store.notices[0]
        assert contents(folder) == before
        shutil.rmtree(folder / "segments")
        note(keyless, SECRET)
        with pytest.raises((InputError, StoreError)):
            keyless.sync.exchange(passphrase=lambda is_new: "guess")
    assert contents(folder) == {}


def test_encrypting_a_folder_in_use_removes_its_plaintext(machine, folder):
    one, other = machine("one", folder), machine("other", folder)
    note(one, f"{SECRET} a")
    note(other, f"{SECRET} b")
    assert one.sync.exchange(encrypt=True, passphrase=lambda is_new: "right")["problems"] == []
    note(other, f"{SECRET} c")
    assert (traces(SECRET, folder), len(texts(one))) == ([], 2)
    other.sync.exchange(passphrase=lambda is_new: "right")
    assert (traces(SECRET, folder), len(texts(one))) == ([], 3)


def test_the_provider_can_neither_add_to_nor_alter_an_encrypted_folder(machine, folder):
    one = machine("one", folder, "right")
    note(one, "a")
    path = segments(folder)[0]
    data = path.read_bytes()
    path.write_bytes(data[:-30] + data[-30:].swapcase())
    (folder / "segments/x-000001.jsonl").write_bytes(records.encode(imported("e1", "planted")))
    assert texts(one) == ["a"]
    assert "plaintext" in one.status()["sync"]["problems"][0]


def test_machines_that_turned_encryption_on_apart_come_together(machine, home, folder):
    one, other = machine("one", folder, "right"), machine("other", home / "replica", "right")
    note(other, "a")
    shutil.copytree(home / "replica", folder, dirs_exist_ok=True)
    assert "no key here" in one.status()["sync"]["problems"][0]
    one.sync.exchange(passphrase=lambda is_new: "right")
    assert texts(one) == ["a"]


def test_the_command_takes_a_passphrase_from_a_pipe_or_the_environment(folder):
    assert cli("--root", "one", "sync", "--folder", folder, "--encrypt", stdin="right\r\n")["encrypted"]
    env = os.environ | {"WORK_MEMORY_PASSPHRASE": "right"}
    assert cli("--root", "other", "sync", "--folder", folder, env=env)["encrypted"]


def test_a_folder_that_hangs_is_reported_and_can_be_left(machine, folder, home, monkeypatch):
    def hanging(call):
        return lambda path, **options: (str(path).startswith(str(folder)) and back.wait(), call(path, **options))[1]

    service, back = machine("one", folder), threading.Event()
    target = note(service, "first")
    monkeypatch.setattr(mounts, "PATIENCE_SECONDS", 0.2)
    monkeypatch.setattr(mounts, "_mount_of", str)
    monkeypatch.setattr(mounts, "_answered", {})
    for name in ("listdir", "stat", "lstat"):
        monkeypatch.setattr(os, name, hanging(getattr(os, name)))
    try:
        assert "not answering" in forget(service, target)["problems"][0]
        note(service, "second")
        assert "not answering" in service.status()["sync"]["problems"][0]
        monkeypatch.setattr(mounts, "PATIENCE_SECONDS", 60)
        assert service.sync.exchange(home / "another")["published"]
    finally:
        back.set()
