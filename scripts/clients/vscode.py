"""The check of VS Code, which runs as code-server in a headless Chromium."""

import contextlib
import shutil
import subprocess
import time

from .checks import HERE, expect_own_project, registered, two_projects
from .sandbox import expect

EDITOR_PORT = 8300


def check_vscode(box):
    repos = two_projects(box)
    user = ".local/share/code-server/User"
    box.write(f"{user}/settings.json", {"chat.disableAIFeatures": False})
    shutil.copytree(HERE / "extension", box.home / "extensions/check")
    with registered(box, "stdio"), windows(box, repos):
        ask_each_window(box, repos)
        yield "two windows each get their own project"


@contextlib.contextmanager
def windows(box, repos):
    editor = [box.tools / "code-server/bin/code-server", "--extensions-dir", box.home / "extensions", "--auth", "none"]
    editor += ["--bind-addr", f"127.0.0.1:{EDITOR_PORT}"]
    editor += ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"]
    urls = [f"http://127.0.0.1:{EDITOR_PORT}/?folder={repo}" for repo in repos]
    chromium = shutil.which("chromium")
    expect(chromium, "chromium is not on the PATH")
    opener = ["node", HERE / "windows.cjs", chromium, *urls]
    own_node = {"PATH": f"{editor[0].parent}:{box.env['PATH']}"}  # its extension host hangs on Node 24
    with box.serving(EDITOR_PORT, *editor, env=own_node), box.started(*opener, stdin=subprocess.PIPE) as browser:
        try:
            yield
        finally:
            browser.communicate(timeout=60)


def ask_each_window(box, repos):
    for repo in repos:
        box.write(f"{repo.name}.ask", "search_memory")
        deadline = time.monotonic() + 240
        while (box.home / f"{repo.name}.ask").exists():
            expect(time.monotonic() < deadline, f"the window on {repo.name} did not answer")
            time.sleep(0.2)
        expect_own_project(repo, (box.home / f"{repo.name}.answer").read_text(encoding="utf-8"))
