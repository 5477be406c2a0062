"""A file imported while it grows ends, in the store, as if it had been imported once."""

import tempfile

import pytest
from histories import CLAUDE_LOG, Reading, at, jsonl, read, rollout, tool_use, write
from hypothesis import given, settings
from hypothesis import strategies as st

from work_memory import MemoryService
from work_memory.sources import SOURCES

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


def test_two_records_on_one_line_are_both_read_also_on_resuming(tmp_path):
    glued = jsonl(CLAUDE_LOG[:2]).replace(b"}\n{", b"}{") + jsonl(CLAUDE_LOG[2:])
    path, stepwise = tmp_path / "s1.jsonl", Reading()
    for end in [*(place for place, byte in enumerate(glued) if byte in b"}\n"), len(glued)]:
        stepwise.read(write(path, glued[: end + 1]), SOURCES["claude-code"])
    assert (stepwise.problems, stepwise.messages) == ([], read(write(path, CLAUDE_LOG)).messages)


@pytest.mark.parametrize(("second", "problems"), [("task_started", 0), ("user_message", 1)])
def test_a_shared_line_is_not_read_where_that_would_shift_the_ids_after_it(tmp_path, second, problems):
    shared = jsonl([rollout(1, "event_msg", type="token_count"), rollout(2, "event_msg", type=second, message="Hi")])
    log = jsonl([rollout(0, "session_meta", id="t1")]) + shared.replace(b"}\n{", b"}{")
    assert len(read(write(tmp_path / "rollout.jsonl", log), SOURCES["codex"]).problems) == problems
