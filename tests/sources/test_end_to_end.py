"""Histories that change between imports, through the importer and the store."""

import itertools
import os
from dataclasses import replace

import pytest
from histories import CLAUDE_LOG, START, claude, copilot, jsonl, request, vscode_session, write
from hypothesis import given, settings
from hypothesis import strategies as st

from work_memory import MemoryService
from work_memory.model import Origin

STORAGE = ".vscode-server/data/User/workspaceStorage/id"
WRITING = {"modelState": {"value": 0}}
CLOCK = itertools.count(START // 1000)
VSCODE_LOG = [
    {"kind": 0, "v": vscode_session()},
    {"kind": 2, "k": ["requests"], "v": [request(1, "Why?", **WRITING)]},
    {"kind": 2, "k": ["requests", 0, "response"], "v": [{"kind": "textEditGroup", "uri": "file:///code/a.py"}]},
    {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": "Let me think about it"}]},
    {"kind": 2, "k": ["requests", 0, "response"], "i": 1, "v": [{"value": "Floats."}]},
    {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1, "completedAt": START + 70_000}},
    {"kind": 2, "k": ["requests"], "v": [request(2, "Use narwhals", "No.")]},
    {"kind": 2, "k": ["requests"], "i": 1, "v": [request(3, "Use cents", "Done.")]},
]


def save(service, path, content):
    """Write a history as its tool would, some time after the last write, and import the machine's."""
    os.utime(write(path, content), (next(CLOCK),) * 2)
    return service.importer.run()


def texts(service):
    return [event.text for event in service.events()]


def test_a_chat_that_grows_is_undone_and_is_deleted(service, home):
    path = home / STORAGE / "chatSessions/v1.json"
    save(service, path, vscode_session(request(1, "Why?", "Because fl", **WRITING)))
    first, second = request(1, "Why?", "Because floats."), request(2, "Use narwhals")
    save(service, path, vscode_session(first, second))
    assert texts(service) == ["Why?", "Because floats.", "Use narwhals"]
    save(service, path, vscode_session(first))
    path.unlink()
    service.importer.run()
    assert texts(service) == ["Why?", "Because floats."]


def test_forks_exports_and_transcripts_of_one_chat_appear_once(service, home):
    turn = request(1, "Why?", "Floats.")
    start = copilot(0, "session.start", sessionId="v1", vscodeVersion="1.119.0")
    events = [start, copilot(60, "user.message", content="Why?")]
    save(service, home / STORAGE / "GitHub.copilot-chat/transcripts/v1.jsonl", events)
    assert texts(service) == ["Why?"]
    fork = vscode_session(turn | {"requestId": "new"}, sessionId="v2", creationDate=START + 10**6)
    save(service, home / STORAGE / "chatSessions/v2.json", fork)
    save(service, home / STORAGE / "chatSessions/v1.json", vscode_session(turn))
    export = write(home / "chat.json", {"responderUsername": "Copilot", "requests": [turn]})
    assert service.importer.import_path(export).imported == 0
    assert [(event.session_id, event.text) for event in service.events()] == [("v1", "Why?"), ("v1", "Floats.")]


def test_a_claude_code_fork_leaves_the_original_its_turns(service, home):
    save(service, home / ".claude/projects/-a/s1.jsonl", [claude(1, "user", "Why?")])
    fork = [claude(1, "user", "Why?", sessionId="s2"), claude(2, "user", "And?", sessionId="s2")]
    save(service, home / ".claude/projects/-a/s2.jsonl", fork)
    assert [(event.session_id, event.text) for event in service.events()] == [("s1", "Why?"), ("s2", "And?")]


@pytest.mark.parametrize(
    ("name", "log"),
    [(".claude/projects/-a/s1.jsonl", CLAUDE_LOG), (f"{STORAGE}/chatSessions/v1.jsonl", VSCODE_LOG)],
)
@settings(max_examples=12)
@given(cuts=st.lists(st.integers(1, 99), min_size=1, max_size=8))
def test_any_prefixes_then_the_whole_show_what_the_whole_shows(home, tmp_path_factory, name, log, cuts):
    whole = jsonl(log)
    with MemoryService(tmp_path_factory.mktemp("a")) as stepwise, MemoryService(tmp_path_factory.mktemp("b")) as once:
        for percent in [*sorted(cuts), 100]:
            save(stepwise, home / name, whole[: len(whole) * percent // 100])
        once.importer.run()
        assert list(stepwise.events()) == list(once.events()) != []


def test_a_text_file_that_grew_replaces_its_note_and_no_other(service, home):
    for name, text in [
        ("a/plan.md", "# Plan\nCents."),
        ("b/plan.md", "# Plan\nTax."),
        ("a/plan.md", "# Plan\nCents.\nEven."),
    ]:
        service.importer.import_path(write(home / name, text))
    assert sorted(texts(service)) == ["# Plan\nCents.\nEven.", "# Plan\nTax."]


def test_exported_events_come_back_with_every_field(service, home, tmp_path):
    origin = Origin(repo_name="shop", repo_path="/code/shop", branch="main", session_id="s", source="me")
    service.store_note("Use cents", "Money", origin, tags=["tax"], files=["a.py"])
    service.store_command("make", origin, exit_code=2, cwd="/code/shop/src")
    save(service, home / ".claude/projects/-a/s1.jsonl", CLAUDE_LOG)
    events = list(service.events())
    with MemoryService(tmp_path / "other") as other:
        other.importer.import_path(write(home / "export.jsonl", [event.to_json() for event in events]))
        assert {e.event_id: e for e in other.events()} == {e.event_id: replace(e, channel="import") for e in events}
