"""Kill processes at random points while others use the store, then check that nothing was lost or doubled.

    python scripts/stress.py [--kills 1000] [--writers 16] [--seed 1]

Everything runs in a temporary home. Writers and a live MCP server use one store throughout; it syncs with a second
one. A victim repeats a write, import, sync, forget, restore or rebuild until it is killed. Every process notes in a
ledger what the product has acknowledged to it.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

from work_memory import MemoryService
from work_memory.model import Origin

ORIGIN = Origin(repo_name="stress", session_id="stress")
PRELOADED = ["__main__", "filelock", "work_memory.capture.importing.importer", "work_memory.capture.writer"]
PRELOADED += ["work_memory.migrate.convert", "work_memory.forget", "work_memory.store.backup"]


def new_word():
    return f"w{random.getrandbits(64):020}w"


def record(kind, value):
    with open(f"ledger-{os.getpid()}", "ab", buffering=0) as ledger:
        ledger.write(f"\n{kind} {value} .".encode())


def ledger():
    entries = {kind: set() for kind in ("stored", "forgetting", "forgotten", "error")}
    for path in Path().glob("ledger-*"):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.endswith(" ."):
                kind, _, value = line[:-2].partition(" ")
                entries[kind].add(value)
    return entries


def write(memory):
    word = new_word()
    event = memory.store_note(f"{word} " + "filler " * random.randrange(300), origin=ORIGIN)
    record("stored", word)
    return word, event.event_id


def import_(memory):
    """A killed import is resumed by the next, which answers for the whole file."""
    path = Path(f"chat-{int(time.time() // 20)}.jsonl")
    turn = {"type": "user", "sessionId": path.stem, "cwd": "/code/chats", "timestamp": "2026-03-06T10:00:00Z"}
    turns = [turn | {"uuid": str(uuid.uuid4()), "message": {"role": "user", "content": new_word()}} for _ in range(5)]
    with path.open("ab", buffering=0) as file:
        file.write("".join(json.dumps(each) + "\n" for each in turns).encode())
    memory.importer.import_path(path, format="claude-code", resume=True)
    for line in path.read_bytes().splitlines():
        record("stored", json.loads(line)["message"]["content"])


def sync(memory):
    with MemoryService("second") as second:
        write(second)
        second.sync.exchange()
    memory.sync.exchange()


def forget(memory):
    word, event_id = write(memory)
    record("forgetting", word)
    memory.forget(memory.preview_forget(text=word) if random.random() < 0.2 else memory.preview_forget([event_id]))
    record("forgotten", word)


def restore(memory):
    with MemoryService("third") as third:
        word = new_word()
        third.store_note(word, origin=ORIGIN)
        memory.restore(third.backup("backups", keep=2))
    record("stored", word)
    memory.restore(memory.backup("backups", keep=2))


def rebuild(memory):
    memory.rebuild()


OPERATIONS = (write, import_, sync, forget, restore, rebuild)


def repeat(operation, started, stop, pause):
    random.seed()
    with MemoryService("first") as memory:
        started.touch()
        while not stop.exists():
            try:
                operation(memory)
            except Exception as error:
                record("error", f"{operation.__name__}: {error!r}")
            time.sleep(random.uniform(0, pause))


def serve(started, stop):
    from mcp import Client, StdioServerParameters

    async def call_until_stopped():
        arguments = ["-m", "work_memory.mcp_server", "--root", "first"]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            started.touch()
            while not stop.exists():
                word = new_word()
                stored = await client.call_tool("store_memory_note", {"text": word, "repo_name": "stress"})
                found = await client.call_tool("search_memory", {"query": word})
                if stored.is_error or found.is_error or not found.structured_content["results"]:
                    record("error", f"server: {stored.content!r} {found.content!r}")
                else:
                    record("stored", word)
                await asyncio.sleep(0.5)

    asyncio.run(call_until_stopped())


def start(context, target, *before, after=()):
    """Processes signal through files, since a killed one would leave a shared semaphore locked."""
    started = Path(f"started-{uuid.uuid4()}")
    process = context.Process(target=target, args=[*before, started, Path("stop"), *after], daemon=True)
    process.start()
    while not started.exists():
        if not process.is_alive():
            sys.exit(f"{target.__name__} did not start")
        time.sleep(0.002)
    started.unlink()
    return process


def run(kills, writers):
    context = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    multiprocessing.set_forkserver_preload(PRELOADED)
    for name in ("first", "second"):
        with MemoryService(name) as memory:
            memory.sync.exchange("folder")
    bystanders = [start(context, serve), *(start(context, repeat, write, after=[writers / 2]) for _ in range(writers))]
    for kill in range(kills):
        operation = OPERATIONS[kill % len(OPERATIONS)]
        victim = start(context, repeat, operation, after=[0])
        time.sleep(random.expovariate(1 / (0.1 if operation in (write, import_) else 0.5)))
        victim.kill()
        victim.join()
    Path("stop").touch()
    for process in bystanders:
        process.join()
        if process.exitcode:
            record("error", f"a bystander exited with {process.exitcode}")


def check():
    entries = ledger()
    faults = sorted(entries["error"])
    with MemoryService("first") as first, MemoryService("second") as second:
        for memory in (first, second) * 2:
            faults += memory.sync.exchange()["problems"]
        digests = set()
        for memory in (first, second):
            words = Counter(event.text.split()[0] for event in memory.events())
            faults += [f"lost: {word}" for word in entries["stored"] - entries["forgetting"] - words.keys()]
            faults += [f"doubled: {word}" for word, times in words.items() if times > 1 and word.startswith("w")]
            faults += memory.verify()["problems"]
            digests.add(memory.sync.status(digest=True)["digest"])
        faults += ["the stores differ"] * (len(digests) - 1)
    for path in (path for top in ("first", "second", "folder") for path in Path(top).rglob("*") if path.is_file()):
        data = path.read_bytes()
        faults += [f"{word} is still in {path}" for word in entries["forgotten"] if word.encode() in data]
    begun = len(entries["forgetting"])
    print(
        f"{len(entries['stored']):,} records acknowledged; {begun} forgets begun, {len(entries['forgotten'])} finished"
    )
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--writers", type=int, default=16)
    parser.add_argument("--seed", type=int, default=1, help="for the delays before the kills")
    options = parser.parse_args()
    random.seed(options.seed)
    began, before = time.monotonic(), os.getcwd()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "PYTHONPATH") if name in os.environ}
        os.environ.clear()
        os.environ.update(kept | dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), home))
        os.chdir(home)
        run(options.kills, options.writers)
        faults = check()
        os.chdir(before)
    print(*faults[:40], f"{options.kills} kills in {time.monotonic() - began:.0f} s: {len(faults)} faults", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
