"""A scratch home with a cleared environment, in which the product and the clients run."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path


class Sandbox:
    def __init__(self, folder: Path, tools: Path):
        self.home = folder / "home"
        self.modules = tools / "node_modules"
        self.tools = tools
        temporary = folder / "tmp"
        for made in (self.home, temporary):
            made.mkdir(parents=True)
        path = os.pathsep.join([str(tools / "node/bin"), os.environ["PATH"]])
        self.env = {"HOME": str(self.home), "TMPDIR": str(temporary), "PATH": path, "LANG": "C.UTF-8", "TERM": "dumb"}
        self.env["NODE_PATH"] = str(self.modules)

    def write(self, name, content):
        """Write text, or anything else as JSON, to a file under the home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2), encoding="utf-8")

    def repo(self, name):
        folder = self.home / "src" / name
        self.write(folder / "README.md", f"# {name}\n")
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for args in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", f"Start {name}"]):
            self.run(*git, *args, cwd=folder)
        return folder

    @contextlib.contextmanager
    def started(self, *command, cwd=None, env=None, **streams):
        """A running process. It and whatever it started end with the block."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | streams
        cwd = cwd or self.home
        env = self.env | {"PWD": str(cwd)} | (env or {})
        with subprocess.Popen(
            command, cwd=cwd, env=env, encoding="utf-8", start_new_session=True, **streams
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, *command, **options):
        """What a command prints. It must succeed."""
        with self.started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
            out, err = process.communicate(timeout=400)
        expect(process.returncode == 0, f"{' '.join(map(str, command))} exited {process.returncode}:\n{out}\n{err}")
        return out

    def product(self, *args, **options):
        return json.loads(self.run(sys.executable, "-m", "work_memory", *args, **options))

    @contextlib.contextmanager
    def serving(self, port, *command, **options):
        """Like `started`, once the process listens on the port."""
        with self.started(*command, **options) as process:
            deadline = time.monotonic() + 120
            while not listens(port):
                expect(process.poll() is None and time.monotonic() < deadline, f"{command} did not start")
                time.sleep(0.2)
            yield process


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class CheckError(Exception):
    pass


def expect(condition, failure):
    if not condition:
        raise CheckError(failure)


def rerun_isolated(script, *args):
    """Run a script again with `--isolated`, in a network namespace that has only loopback. Returns its status."""
    unshare = ["unshare", "-n"] if os.geteuid() == 0 else ["unshare", "-r", "-n"]
    loopback = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"]
    command = [sys.executable, script, "--isolated", *args]
    return subprocess.run([*unshare, *loopback, *command], env={"PATH": os.environ["PATH"]}).returncode
