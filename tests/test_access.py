import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from work_memory.access import foreign, listen, read_token, url_of
from work_memory.errors import InputError, WorkMemoryError
from work_memory.paths import Paths


def test_everyone_who_asks_at_once_gets_the_same_private_token(home):
    paths = Paths.resolve(home / "project")
    with ThreadPoolExecutor(8) as pool:
        (token,) = set(pool.map(read_token, [paths] * 8))
    assert len(token) == 64
    assert os.name == "nt" or paths.token.stat().st_mode & 0o777 == 0o600
    assert (paths.data / ".gitignore").read_text() == "*\n"


def test_an_emptied_token_file_is_filled_and_an_edited_one_is_read(home):
    paths = Paths.resolve()
    first = read_token(paths)
    paths.token.write_bytes(b"\r\n")
    assert read_token(paths) not in ("", first)
    paths.token.write_bytes(b"\xef\xbb\xbfmine\r\n")
    assert read_token(paths) == "mine"


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("127.0.0.1:8000", None, None),
        ("LOCALHOST:9000", "http://127.0.0.1:9000", None),
        ("[::1]:8000", "http://[::1]:8000", None),
        ("", None, 421),
        ("other.example:8000", None, 421),
        ("127.0.0.1.other.example:8000", None, 421),
        ("127.0.0.1:8000@other.example", None, 421),
        ("127.0.0.1:8000", "null", 403),
        ("127.0.0.1:8000", "http://localhost:3000", 403),
        ("127.0.0.1:8000", "http://localhost.other.example:8000", 403),
    ],
)
def test_host_and_origin(host, origin, status):
    refusal = foreign(host, origin)
    assert (refusal and refusal.status) == status


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "other.example"])
def test_only_loopback_is_bound(host):
    with pytest.raises(InputError, match="ssh -L 8000"):
        listen(host, 8000)


def test_a_taken_port_is_explained():
    with listen("localhost", 0) as first, pytest.raises(WorkMemoryError, match="already running"):
        listen("127.0.0.1", int(url_of(first).rpartition(":")[2]))
