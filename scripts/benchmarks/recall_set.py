"""A recall set: a folder with turns.jsonl.gz and questions.jsonl.

A turn has `id`, `repo`, `session`, `time`, `role` and `text`. A question has `query`, `repo`, `type` and `gold`,
the ids of the turns that answer it: none if nothing does.
"""

import gzip
import json
import tempfile
from contextlib import contextmanager

from work_memory import MemoryService
from work_memory.model import Event, Repo, derive_id
from work_memory.store import records

BATCH = 2_000


def read(folder):
    """The turns and the questions."""
    contents = gzip.decompress((folder / "turns.jsonl.gz").read_bytes()), (folder / "questions.jsonl").read_bytes()
    return [list(map(json.loads, content.splitlines())) for content in contents]


@contextmanager
def stored(turns, *, embed=False):
    """A temporary store of the turns, each under its own id."""
    with tempfile.TemporaryDirectory() as root, MemoryService(root) as memory:
        preparer = memory.writer.preparer
        repos = {name: Repo(derive_id(name)[:13], name, f"/code/{name}") for name in {turn["repo"] for turn in turns}}
        made = [records.repo_record(repo) for repo in repos.values()]
        for position, turn in enumerate(turns):
            event = Event(event_id=turn["id"], event_type="turn", role=turn["role"], text=turn["text"])
            event.session_id, event.timestamp, event.position = turn["session"], turn["time"], position
            made.append(records.event_record(preparer.prepare(event, repos[turn["repo"]])))
        for start in range(0, len(made), BATCH):
            memory.store.write(lambda _, start=start: made[start : start + BATCH])
        if embed:
            memory.meaning.turn_on()
        yield memory
