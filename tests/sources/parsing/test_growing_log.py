"""A file imported while it grows ends, in the store, as if it had been imported once."""

import tempfile

import pytest
from histories import at, jsonl, tool_use, write
from hypothesis import given, settings
from hypothesis import strategies as st

from work_memory import MemoryService

GEMINI = [
    {"sessionId": "g1", "projectHash": "0", "startTime": at(0)},
    {"id": "a", "type": "user", "content": "Fix it"},
    {"id": "b", "type": "gemini", "content": "On it"},
    {"id": "b", "type": "gemini", "content": "On it", "toolCalls": [{"name": "replace", "args": {"file_path": "a.c"}}]},
    {"id": "c", "type": "user", "content": "Undone"},
    {"$rewindTo": "c"},
]
CURSOR = [
    {"role": "user", "message": {"content": "<user_query>Fix it</user_query>"}},
    {"role": "assistant", "message": {"content": [tool_use("", "Write", path="a.c")]}},
    {"role": "assistant", "message": {"content": "Done"}},
]
LOGS = {
    "gemini": jsonl(GEMINI),
    "cursor-transcript": jsonl(CURSOR),
    "aider": "# aider chat started at 2026-03-06 10:00:00\n"
    "#### Fix it  \n#### now  \n\nVoilà\n\n> Applied edit to a.c  \n",
    "bash": "#1772791200\nls -l\n#1772791201\nif true\nthen ls; fi\n#1772791202\nls\n",
    "powershell": "ls -l\r\necho 日本\r\nls\r\n",
}


@pytest.mark.parametrize("source", LOGS)
@settings(max_examples=10)
@given(cuts=st.lists(st.floats(0, 1), min_size=1, max_size=5))
def test_prefixes_leave_no_trace(home, source, cuts):
    path = write(home / "log.jsonl", LOGS[source])
    whole = path.read_bytes()

    def visible(lengths):
        with MemoryService(tempfile.mkdtemp(dir=home)) as service:
            for length in lengths:
                service.importer.import_path(write(path, whole[:length]), format=source, resume=True)
            return sorted((hit.event.event_id, hit.event.text, hit.event.files) for hit in service.search().hits)

    once = visible([len(whole)])
    assert len(once) > 1
    assert visible([*sorted(round(cut * len(whole)) for cut in cuts), len(whole)]) == once
