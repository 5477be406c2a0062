"""Timing programs from outside, as their users meet them."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from clients.sandbox import Sandbox, expect

PROGRAM = str(Path(sys.executable).with_name("work-memory"))
SERVER = str(Path(sys.executable).with_name("work-memory-mcp"))


@dataclass
class Bench:
    box: Sandbox
    options: object
    questions: list[dict]

    def queries(self, *types, most=None):
        """The questions in a fixed spread, each asked once, so that no cache of answers could help."""
        chosen = [each["query"] for each in self.questions if not types or each["type"] in types]
        most = most or self.options.queries
        return [chosen[index * len(chosen) // most] for index in range(most)] if len(chosen) > most else chosen

    def warm(self):
        """Bring every program's store into the page cache, so that the one written last has no advantage."""
        for path in self.box.home.rglob("*"):
            if path.is_file() and path.suffix != ".jsonl":
                with path.open("rb") as file:
                    while file.read(2**24):
                        pass

    def cli(self, *args, **options):
        return self.command(PROGRAM, *args, **options)

    def command(self, *command, stdin="", env=None):
        """A function that runs the command once."""
        env = self.box.env | (env or {})
        return lambda: (
            subprocess.run(
                command, input=stdin.encode(), env=env, cwd=self.box.home, capture_output=True, check=True
            ).stdout
        )

    def long_run(self, *command, env=None):
        """The seconds that a command takes, and the peak resident megabytes of it and its children together."""
        os.sync()  # what an earlier step wrote is not this one's to flush
        peak, start = 0, time.perf_counter()
        with self.box.started(*map(str, command), env=env) as process:
            while True:
                try:
                    process.wait(0.1)
                    break
                except subprocess.TimeoutExpired:
                    peak = max(peak, sum(map(_resident, _family(process.pid))))
        expect(process.returncode == 0, f"{command} exited {process.returncode}")
        return {"seconds": round(time.perf_counter() - start, 2), "peak MB": round(peak / 1e6)}

    @contextlib.contextmanager
    def mcp(self, *command, env=None):
        with self.box.started(*command or [SERVER], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Mcp(process)


class Mcp:
    """The least that a stdio client can be, so that the time measured is the server's."""

    def __init__(self, process):
        self.process = process
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send({"method": "notifications/initialized"})
        self.request("tools/list")

    def tool(self, name, **arguments):
        """A function that calls the tool once."""
        return lambda: self.request("tools/call", name=name, arguments=arguments)

    def request(self, method, **params):
        self._send({"id": 1, "method": method, "params": params})
        while "id" not in (answer := json.loads(self.process.stdout.readline())):
            pass
        expect("result" in answer and not answer["result"].get("isError"), f"{params} failed: {answer}")
        return answer["result"]

    def _send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message) + "\n")
        self.process.stdin.flush()


def milliseconds(call):
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def spread(times):
    ordered = sorted(times)
    return {"p50": round(statistics.median(ordered), 1), "p95": round(ordered[int(0.95 * (len(ordered) - 1))], 1)}


def side_by_side(**calls):
    """For each name, the spread of its calls' milliseconds. They take turns, so that a busy moment hits all alike."""
    for own in calls.values():
        own[0]()
    rounds = [list(map(milliseconds, turn)) for turn in zip(*calls.values(), strict=True)]
    return {name: spread(times) for name, times in zip(calls, zip(*rounds, strict=True), strict=True)}


def median(call, times=5):
    return side_by_side(call=[call] * times)["call"]["p50"]


def ratio(slower, faster):
    return {key: round(slower[key] / faster[key], 2) for key in faster if faster[key]}


def cpu_seconds(pid):
    """Of the process and the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _family(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += listing.read_text().split()
    return [pid, *(each for child in children for each in _family(child))]


def _resident(pid):
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0
