"""Load one shared HTTP server with clients that mix reads and writes, and print what happened as JSON.

The server runs in the given scratch home, whose store gains the notes that the clients write.
Memory is the server's resident size, taken after a fifth of the time and at the end.
"""

import argparse
import asyncio
import json
import os
import random
import re
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

WORDS = ("test", "build", "error", "cache", "login", "retry", "timeout", "migration", "commit", "config", "deploy")
KEPT = ("PATH", "SYSTEMROOT", "LANG")
WARM_UP_SHARE = 0.2


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    writes: int = 0


async def window(number: int, url: str, token: str, home: Path, until: float, tally: Tally) -> None:
    """Half of the clients use each protocol era. All tell their folder through roots."""
    chance, folder = random.Random(number), home / "windows" / f"project-{number % 8}"
    folder.mkdir(parents=True, exist_ok=True)

    async def roots(_: object) -> types.ListRootsResult:
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri())])

    mode = "legacy" if number % 2 else "auto"
    async with (
        httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode, list_roots_callback=roots) as client,
    ):
        while time.monotonic() < until:
            words = " ".join(chance.sample(WORDS, 3))
            (name,) = chance.choices(("search_memory", "recall_project_memory", "store_memory_note"), (5, 3, 2))
            is_write, started = name == "store_memory_note", time.perf_counter()
            try:
                result = await client.call_tool(name, {"text": words} if is_write else {"query": words, "limit": 10})
            except Exception as error:
                tally.errors[repr(error)] += 1
                continue
            tally.seconds.append(time.perf_counter() - started)
            if result.is_error:
                tally.errors[result.content[0].text] += 1
            elif is_write and result.structured_content["repo_name"] != folder.name:
                tally.errors["a note was filed under another window's project"] += 1
            else:
                tally.writes += is_write


def resident_mb(pid: int) -> float:
    if os.name == "nt":
        command, unit = ["powershell", "-NoProfile", "-Command", f"(Get-Process -Id {pid}).WorkingSet64"], 1
    else:
        command, unit = ["ps", "-o", "rss=", "-p", str(pid)], 1024
    return round(int(subprocess.check_output(command)) * unit / 1e6, 1)


async def load(url: str, token: str, pid: int, args: argparse.Namespace) -> dict[str, object]:
    tally, until = Tally(), time.monotonic() + args.seconds
    windows = (window(number, url, token, args.home, until, tally) for number in range(args.clients))
    running = asyncio.gather(*windows, return_exceptions=True)
    await asyncio.sleep(args.seconds * WARM_UP_SHARE)
    memory = resident_mb(pid)
    tally.errors.update(repr(error) for error in await running if error)
    percentiles = statistics.quantiles(tally.seconds, n=100)
    return {
        "clients": args.clients,
        "seconds": args.seconds,
        "calls": len(tally.seconds),
        "writes": tally.writes,
        "errors": tally.errors.total(),
        "error_kinds": dict(tally.errors.most_common(5)),
        "p50_ms": round(percentiles[49] * 1000, 1),
        "p95_ms": round(percentiles[94] * 1000, 1),
        "memory_start_mb": memory,
        "memory_end_mb": resident_mb(pid),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=lambda path: Path(path).resolve(), help="a scratch folder to use as the home")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=32)
    args = parser.parse_args()
    args.home.mkdir(parents=True, exist_ok=True)
    env = {name: os.environ[name] for name in KEPT if name in os.environ}
    env |= dict.fromkeys(("HOME", "USERPROFILE"), str(args.home))
    if os.name == "nt":
        env |= {"APPDATA": str(args.home / "AppData/Roaming"), "LOCALAPPDATA": str(args.home / "AppData/Local")}
    token = subprocess.check_output([sys.executable, "-m", "work_memory", "token"], env=env, text=True).strip()
    flags = ["--transport", "streamable-http", "--stateful-http", "--port", "0"]
    command = [sys.executable, "-m", "work_memory.mcp_server", *flags]
    with subprocess.Popen(command, env=env, cwd=args.home, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            threading.Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
            report = asyncio.run(load(url, token, server.pid, args))
        finally:
            server.terminate()
    print(json.dumps(report, indent=2))
    sys.exit(bool(report["errors"]))


if __name__ == "__main__":
    main()
