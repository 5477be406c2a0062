"""The real command, and a real browser."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support import run

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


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


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
def test_search_read_and_curate_by_keyboard_in_a_narrow_dark_window(tmp_path, monkeypatch):
    api = pytest.importorskip("playwright.sync_api")
    complaints, requested = [], []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        monkeypatch.setenv("TMPDIR", str(tmp_path))
        with serving("demo", "--ui") as link:
            page = browser.new_page(viewport={"width": 360, "height": 640}, color_scheme="dark")
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", complaints.append)
            page.on("request", lambda request: requested.append(urlsplit(request.url).netloc))
            page.goto(link)
            assert "token" not in page.url

            page.keyboard.press("/")
            page.keyboard.type("provider rounds")
            page.wait_for_url("**/search?q=provider+rounds")
            page.get_by_label("Kind").select_option("assistant")
            page.wait_for_url("**/search?q=provider+rounds&kind=assistant")
            page.reload()
            for key in ("/", "ArrowDown", "Enter"):
                page.keyboard.press(key)
            api.expect(page.locator("#hit mark").first).to_be_in_viewport()
            api.expect(page.locator("#hit")).to_be_focused()
            assert page.evaluate("document.documentElement.scrollWidth") <= 360

            for key in ("Tab", "Tab", "Enter"):
                page.keyboard.press(key)
            api.expect(page.get_by_label("In a sentence")).to_be_focused()
            page.get_by_label("In a sentence").fill("The payment provider is the reference for amounts.")
            page.get_by_label("Why").press("Enter")
            api.expect(page.get_by_role("status")).to_have_text("Remembered, with its evidence.")
    assert complaints == []
    assert set(requested) == {urlsplit(link).netloc}
    assert os.name == "nt" or not list(tmp_path.glob("work-memory-demo-*"))
