"""The real commands that serve the page."""

import os
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from support import run


@contextmanager
def serving(*command):
    arguments = [sys.executable, "-m", "work_memory", *command, "--no-browser", "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
        assert "Traceback" not in process.communicate()[1]


def test_ui_prints_its_link_and_a_second_one_on_the_port_explains_itself():
    with serving("ui") as link:
        address = urlsplit(link)
        connection = HTTPConnection(address.netloc)
        connection.request("GET", f"/?{address.query}")
        assert (address.hostname, connection.getresponse().status) == ("127.0.0.1", 303)
        connection.close()
        assert "is taken" in run("ui", "--no-browser", "--port", address.port, check=False).stderr


def test_the_demo_serves_from_a_folder_that_it_removes(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving("demo", "--ui") as link:
        address = urlsplit(link)
        connection = HTTPConnection(address.netloc)
        connection.request("GET", "/", headers={"Authorization": f"Bearer {address.query.partition('=')[2]}"})
        assert b"billing" in connection.getresponse().read()
        connection.close()
    assert os.name == "nt" or not list(tmp_path.glob("work-memory-demo-*"))
