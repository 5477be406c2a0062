import json

import pytest
from histories import CLAUDE_LOG, assert_prefixes_change_nothing, claude, claude_id, edited, read, write
from hypothesis import given
from hypothesis import strategies as st

from work_memory.sources import this_machine
from work_memory.sources.agents.claude_code import SOURCE
from work_memory.sources.base import Bookmark, Chat


def test_a_session(home):
    found = read(write(home / "s.jsonl", CLAUDE_LOG))
    prompt, answer, *_ = found.messages
    both_branches = ["Use decimals", "Switching.", "Use cents"]
    assert [text for _, text in found.said] == ["Why the drift?", "Floats, naïvely.", *both_branches, "and the docs"]
    assert found.commands == [
        ("npm test", 1, "expected 2000"),
        *((each, None, "") for each in ("ls", "npm i big", "git status")),
    ]
    assert (prompt.native_id, prompt.branch, answer.tags) == (claude_id(1), "main", ("opus",))
    assert edited(answer) == ["/code/shop/total.ts", "/code/shop/cents.ts"]
    assert [(chat.session_id, chat.cwd, chat.title) for chat in found.chats] == [("s1", "/code/shop", "Rounding")]


@given(cuts=st.lists(st.floats(0, 1), max_size=6))
def test_any_prefixes_then_the_whole(home, cuts):
    assert_prefixes_change_nothing(home / "s.jsonl", CLAUDE_LOG, cuts, SOURCE)


def test_a_bookmark_after_every_line(home):
    assert_prefixes_change_nothing(home / "s.jsonl", CLAUDE_LOG, [step / 80 for step in range(80)], SOURCE)


def test_a_bookmark_holds_no_text(home):
    state = json.dumps(read(write(home / "s.jsonl", CLAUDE_LOG[:6])).bookmark.state)
    assert not any(word in state for word in ("Rounding", "drift", "npm", "shop"))


@pytest.mark.parametrize(
    ("text", "extra"),
    [
        ("Base directory for this skill", {"isMeta": True}),
        ("Done", {"origin": {"kind": "task-notification"}}),
        ("<command-name>/clear</command-name><command-args></command-args>", {}),
        ("<local-command-stdout>ok</local-command-stdout>", {}),
        ("[Request interrupted by user]", {}),
        ("<work-memory>an old answer</work-memory>", {}),
    ],
)
def test_what_the_harness_wrote_is_left_out(home, text, extra):
    assert read(write(home / "s.jsonl", [claude(1, "user", text, **extra)])).messages == []


def test_subagents_and_slash_commands_are_not_prompts(home):
    slash = "<command-message>fix</command-message><command-name>/fix</command-name><command-args>tax</command-args>"
    found = read(write(home / "s.jsonl", [claude(1, "user", slash), claude(2, "user", "Look", isSidechain=True)]))
    assert found.said == [("system", "/fix tax"), ("system", "Look")]
    assert [message.tags for message in found.messages] == [("slash-command",), ("subagent",)]


def test_a_line_written_twice_is_one_message(home):
    assert len(read(write(home / "s.jsonl", CLAUDE_LOG[:3] + CLAUDE_LOG[1:2])).messages) == 2


def test_odd_records_are_located_and_the_rest_goes_in(home):
    odd = [claude(1, "user", 7), claude(2, "user", "x", message=None), {"type": []}, {"type": "hologram"}]
    found = read(write(home / "s.jsonl", [*odd, claude(3, "user", "still here", cwd=5, timestamp={})]))
    assert [problem.place for problem in found.problems] == ["line 1", "line 2", "line 3"]
    assert (found.unknown, found.said) == (["hologram"], [("user", "still here")])


def test_a_long_session_comes_in_batches(home):
    path = write(home / "s.jsonl", [claude(number, "user", f"turn {number}") for number in range(1, 1201)])
    items = list(SOURCE.read(path, Bookmark()))
    assert [type(item) for item in items] == [Chat, Bookmark] * 3
    resumed = [item for item in SOURCE.read(path, items[1]) if isinstance(item, Chat)]
    assert resumed == items[2::2]


def test_discovery(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "other"))
    wanted = ["other/projects/-a/s.jsonl", ".claude/projects/-a/s/subagents/x/agent-1.jsonl"]
    for name in (*wanted, ".claude/history.jsonl", ".claude/projects/-a/s/tool-results/rows.jsonl"):
        write(home / name, "")
    assert list(SOURCE.find(this_machine())) == [home / name for name in wanted]


def test_a_typed_command_gets_its_output(home):
    log = [
        claude(1, "user", "<bash-input>pytest</bash-input>"),
        claude(2, "user", "<bash-stdout>=== 3 passed in 0.1s ===</bash-stdout><bash-stderr></bash-stderr>"),
    ]
    assert read(write(home / "a.jsonl", log)).commands == [("pytest", None, "=== 3 passed in 0.1s ===")]


@pytest.mark.parametrize(
    ("version", "operation", "kept"),
    [("2.1.37", "remove", ["is that right?"]), ("2.1.37", "popAll", []), ("2.1.101", "remove", [])],
)
def test_a_message_that_only_the_queue_recorded_is_kept(home, version, operation, kept):
    queue = {"type": "queue-operation", "sessionId": "s1", "timestamp": "2026-02-09T07:25:19Z"}
    sent = ("<task-notification>done</task-notification>", '{"task_id":"b9"}', "/model", "is that right?")
    log = [
        claude(1, "user", "Fix the tax", version=version),
        *(queue | {"operation": "enqueue", "content": each} for each in sent),
        *[queue | {"operation": operation}] * len(sent),
        claude(2, "user", "Thanks", version=version),
    ]
    assert [text for _, text in read(write(home / "s.jsonl", log)).said] == ["Fix the tax", *kept, "Thanks"]
    assert_prefixes_change_nothing(home / "t.jsonl", log, [step / 20 for step in range(20)], SOURCE)
