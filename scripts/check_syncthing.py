"""Check sync and forget through two real Syncthing instances.

    python scripts/check_syncthing.py

This needs `syncthing`, `unshare` and `ip`. Both instances run in scratch homes, in a network namespace that has only
loopback, with discovery, relays, NAT traversal, upgrades and reporting off.
"""

import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clients.sandbox import CheckError, Sandbox, expect, rerun_isolated

SECRETS = ("zq7xk2vw9", "leaked-4kq8zt")
CONFIG = """<configuration version="36">
  <folder id="memory" path="{folder}" rescanIntervalS="1" fsWatcherEnabled="false">
    {members}<maxConflicts>10</maxConflicts>
  </folder>
  {devices}
  <gui enabled="false"/>
  <options>
    <listenAddress>tcp://127.0.0.1:{port}</listenAddress>
    <globalAnnounceEnabled>false</globalAnnounceEnabled><localAnnounceEnabled>false</localAnnounceEnabled>
    <relaysEnabled>false</relaysEnabled><natEnabled>false</natEnabled><stunKeepaliveStartS>0</stunKeepaliveStartS>
    <autoUpgradeIntervalH>0</autoUpgradeIntervalH><urAccepted>-1</urAccepted>
    <crashReportingEnabled>false</crashReportingEnabled><startBrowser>false</startBrowser>
    <reconnectionIntervalS>5</reconnectionIntervalS>
  </options>
</configuration>"""


class Machine(Sandbox):
    def __init__(self, folder, port):
        super().__init__(folder, folder)
        self.port, self.folder, self.config = port, self.home / "Sync", self.home / "syncthing"
        (self.folder / ".stfolder").mkdir(parents=True)
        self.env["WORK_MEMORY_HOME"] = str(self.folder)
        self.run("syncthing", "generate", "--home", self.config, "--no-default-folder", "--skip-port-probing")
        self.device = self.run("syncthing", "serve", "--home", self.config, "--device-id").strip()

    def introduce(self, machines):
        members = "".join(f'<device id="{each.device}"/>' for each in machines)
        device = '<device id="{0.device}"><address>tcp://127.0.0.1:{0.port}</address></device>'
        devices = "".join(map(device.format, machines))
        self.write(self.config / "config.xml", CONFIG.format(**vars(self), members=members, devices=devices))

    def note(self, text):
        return self.product("store-note", "--repo-name", "shop", "--text", text)["stored"]

    def texts(self):
        return sorted(event["text"] for event in self.product("search"))

    def holding(self, text):
        """The files of the store and the folder that hold the text."""
        try:
            paths = [path for top in (self.folder, self.home / ".local") for path in top.rglob("*") if path.is_file()]
            return [path for path in paths if text.encode() in path.read_bytes()]
        except FileNotFoundError:  # Syncthing is at work
            return self.holding(text)


@contextmanager
def connected(machines):
    with ExitStack() as stack:
        for each in machines:
            stack.enter_context(each.serving(each.port, "syncthing", "serve", "--home", each.config, "--no-restart"))
        yield


def wait_for(what, condition):
    deadline = time.monotonic() + 120
    while not condition():
        expect(time.monotonic() < deadline, f"timed out: {what}")
        time.sleep(0.5)
    print(f"ok    {what}", flush=True)


def check(laptop, desktop):
    both = laptop, desktop

    def agree(count, without=""):
        is_clean = not without or not any(each.holding(without) for each in both)
        digests = {each.product("sync", "--status")["digest"] for each in both}
        return len(digests) == 1 and len(laptop.texts()) == count and is_clean

    doomed = laptop.note(f"the plan is {SECRETS[0]}")
    desktop.note(f"staging takes {SECRETS[1]}")
    with connected(both):
        wait_for("notes written apart reach both machines", lambda: agree(2))
        desktop.product("forget", doomed, "--yes")
        wait_for("a forgotten note leaves both stores and both folders", lambda: agree(1, SECRETS[0]))
    laptop.product("forget", "--text", SECRETS[1], "--yes")
    desktop.note(f"offline, and again {SECRETS[1]}")  # to the segment that the laptop has just rewritten
    with connected(both):
        wait_for(
            "a string struck offline leaves both, and a note written meanwhile stays", lambda: agree(2, SECRETS[1])
        )
        print(f"      conflict copies: {len(list(laptop.folder.rglob('*sync-conflict*')))}")
        for each in both:
            each.env["WORK_MEMORY_PASSPHRASE"] = "correct horse"
        laptop.product("sync", "--encrypt")
        wait_for("encryption arrives", lambda: any(desktop.folder.rglob("*.sealed")))
        desktop.note("written before the passphrase was given")
        desktop.product("sync", "--encrypt")
        wait_for(
            "both folders are encrypted, and the machines agree",
            lambda: agree(3) and not any(any(each.folder.rglob("*.jsonl")) for each in both),
        )
    expect(all(each.product("verify")["ok"] for each in both), "verify failed")


def main():
    if sys.argv[1:] != ["--isolated"]:
        return __doc__ if sys.argv[1:] else rerun_isolated(__file__)
    with tempfile.TemporaryDirectory() as top:
        machines = [Machine(Path(top, name), port) for name, port in (("laptop", 22001), ("desktop", 22002))]
        for each in machines:
            each.introduce(machines)
        try:
            check(*machines)
        except CheckError as error:
            return f"FAIL  {error}"
    return 0


if __name__ == "__main__":
    sys.exit(main())
