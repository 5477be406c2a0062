"""The server as a real process, over both transports."""

import asyncio
import os
import pickle
import subprocess
import sys
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import quote, urlsplit

import httpx2
import pytest
from histories import claude, write
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from serving import COMMAND, MODES, checked, http_server, refusal, roots_of, stdio
from support import make_repo, run

from work_memory import auto_import
from work_memory.util.files import Lock

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"accept": "application/json, text/event-stream"}


@asynccontextmanager
async def connected(url, headers, **options):
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


async def store_and_recall(client, text):
    stored = checked(await client.call_tool("store_memory_note", {"text": text}))
    found = checked(await client.call_tool("recall_project_memory", {"query": text}))["results"]
    assert [each["event_id"] for each in found] == [stored["stored"]]
    return stored["repo_name"]


@pytest.mark.parametrize("mode", MODES)
def test_stdio_serves_the_window_and_catches_up_with_histories(service, home, mode):
    billing = make_repo(home / "billing")
    service.importer.run()
    os.utime(service.paths.data / "sources.json", (0, 0))
    write(home / ".claude/projects/billing/s1.jsonl", [claude(1, "user", "Why the drift?")])

    async def use():
        async with Client(stdio(home), mode=mode, list_roots_callback=roots_of(billing)) as client:
            assert await store_and_recall(client, "naïve 東京") == "billing"
            while not checked(await client.call_tool("search_memory", {"query": "drift"}))["count"]:
                await asyncio.sleep(0.2)

    asyncio.run(asyncio.wait_for(use(), 120))


def test_one_shared_server_gives_each_window_its_project(home):
    api, web = make_repo(home / "api"), make_repo(home / "wéb")
    bearer = {"authorization": f"Bearer {run('token').stdout.strip()}"}

    async def use(url):
        for mode in MODES:
            async with (
                connected(url, bearer, mode=mode, list_roots_callback=roots_of(api)) as one,
                connected(url, bearer, mode=mode, list_roots_callback=roots_of(web)) as other,
                connected(url, bearer, mode=mode) as unknown,
            ):
                assert await asyncio.gather(store_and_recall(one, mode), store_and_recall(other, mode)) == [
                    "api",
                    "wéb",
                ]
                assert "not known" in refusal(await unknown.call_tool("store_memory_note", {"text": "x"}))
        async with connected(url, bearer | {"x-workspace": str(web).encode()}) as client:
            assert await store_and_recall(client, "header") == "wéb"
        async with connected(f"{url}?workspace={quote(str(web))}", bearer | {"x-workspace": "${PWD}"}) as client:
            assert await store_and_recall(client, "query") == "wéb"

    with http_server("--stateful-http", cwd=api) as url:
        asyncio.run(use(url))
        for headers, status in [
            ({}, 401),
            ({"authorization": "Bearer wrong"}, 401),
            (bearer | {"host": "other.example"}, 421),
            (bearer | {"origin": "http://other.example"}, 403),
        ]:
            assert httpx2.post(url, json=PING, headers=ACCEPT | headers, trust_env=False).status_code == status
        second = [*COMMAND, "--transport", "streamable-http", "--port", str(urlsplit(url).port)]
        done = subprocess.run(second, capture_output=True, text=True, timeout=120)
        assert (done.returncode, "is taken" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_the_flags_of_0_1_0(home):
    async def use(url):
        async with connected(url, {}, mode="legacy", list_roots_callback=roots_of(home / "api")) as client:
            status = checked(await client.call_tool("memory_status", {}))
            assert status["db_path"] == str((home / "own/data/work_memory.db").resolve())
            assert "not known" in refusal(await client.call_tool("store_memory_note", {"text": "x"}))

    with http_server("--root", "own", "--mount-path", "memory", "--json-response", "--no-auth") as url:
        assert url.endswith("/memory")
        assert httpx2.post(url, json=PING, headers=ACCEPT, trust_env=False).json()["result"] == {}
        asyncio.run(use(url))


def test_an_import_ends_when_its_server_is_gone(service):
    service.status()
    work = partial(auto_import._call, service.paths, "importer.run", {"names": ["codex"]}, False)
    command = [sys.executable, "-c", "from work_memory.util.child_process import serve; serve()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with Lock(service.paths.data / "import.lock").held(), subprocess.Popen(command, **pipes) as child:
        pickle.dump(work, child.stdin)
        child.stdin.flush()
        assert pickle.load(child.stdout) is None
        child.stdout.close()
        assert child.wait(60) == 1
