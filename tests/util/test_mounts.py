import errno
import os
import threading

import pytest

from work_memory.util import mounts


def test_present_missing_and_impossible_paths_answer(home):
    assert all(map(mounts.answers, (home, home / "no/such/folder", "/a\0b", "")))


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_hanging_folder_is_waited_for_once_and_comes_back(home, monkeypatch):
    nas, reconnected, asked, lstat = home.resolve() / "nas", threading.Event(), [], os.lstat
    nas.mkdir()
    (home / "link").symlink_to(nas / "project")

    def hanging(path, **options):
        if f"{path}/".startswith(f"{nas}/"):
            asked.append(threading.current_thread())
            reconnected.wait()
        return lstat(path, **options)

    monkeypatch.setattr(os, "lstat", hanging)
    monkeypatch.setattr(mounts, "_mount_of", str)
    try:
        paths = [home / "link", *(nas / f"project-{number}" for number in range(50)), home / "link/lib"]
        assert {mounts.silent_folder(path) for path in paths} == {str(nas)}
        assert len(asked) == 1
        assert mounts.answers(home / "nas-two")
    finally:
        reconnected.set()
    asked[0].join()
    assert mounts.is_folder(nas)


def test_a_mount_that_lost_its_server_is_not_a_missing_folder(home, monkeypatch):
    def disconnected(path):
        raise OSError(errno.ENOTCONN, "Transport endpoint is not connected")

    with monkeypatch.context() as patched, pytest.raises(mounts.NotAnsweringError):
        patched.setattr(os, "lstat", disconnected)
        mounts.require_answer(home / "nas")
