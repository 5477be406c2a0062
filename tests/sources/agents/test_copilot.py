import sqlite3
from contextlib import closing

from histories import assert_prefixes_change_nothing, copilot, edited, read, tagged, write
from hypothesis import given
from hypothesis import strategies as st

from work_memory.model import derive_id
from work_memory.sources import this_machine
from work_memory.sources.agents.copilot import CLI, TRANSCRIPT

CONTEXT = {"cwd": "/code/shop", "branch": "main", "repository": "acme/shop", "hostType": "github"}
LOG = [
    copilot(0, "session.start", sessionId="c1", selectedModel="gpt-5", context=CONTEXT),
    copilot(1, "user.message", content="Why?", transformedContent="<current_datetime/>Why?"),
    copilot(2, "user.message", content="A skill's text", source="skill-pdf"),
    copilot(3, "assistant.message", content="Floats."),
    copilot(4, "session.model_change", newModel="gpt-6"),
    copilot(5, "tool.execution_start", toolCallId="a", toolName="bash", arguments={"command": "make"}),
    copilot(6, "tool.execution_start", toolCallId="b", toolName="edit", arguments='{"path": "/code/shop/a.py"}'),
    copilot(7, "tool.execution_complete", toolCallId="a", result={"content": "boom\n<exited with exit code 2>"}),
    copilot(10, "tool.execution_complete", toolCallId="b", success=True),
    copilot(8, "assistant.message", content="Two uses.", parentToolCallId="c"),
    copilot(11, "instruction.update", content="<system_reminder>No sandbox.</system_reminder>"),
    copilot(9, "hologram.shown"),
]


def test_a_session(home):
    path = write(home / ".copilot/session-state/c1/events.jsonl", LOG)
    write(path.with_name("workspace.yaml"), "id: c1\r\nname: 'Totals: rounding'\r\n")
    found = read(*CLI.find(this_machine()))
    assert [(message.text, *message.tags, *edited(message)) for message in found.messages if message.role] == [
        ("Why?",),
        ("Floats.", "gpt-5", "/code/shop/a.py"),
        ("Two uses.", "gpt-6", "subagent"),
    ]
    assert (found.commands, found.unknown) == ([("make", 2, "boom")], ["hologram.shown"])
    (chat,) = found.chats
    assert (chat.title, chat.remote, chat.is_copy) == ("Totals: rounding", "https://github.com/acme/shop", False)


@given(cuts=st.lists(st.floats(0, 1), max_size=6))
def test_any_prefixes_then_the_whole(home, cuts):
    assert_prefixes_change_nothing(home / "events.jsonl", LOG, cuts, CLI)


def test_a_vscode_transcript_is_a_copy_in_its_workspace(home):
    storage = home / ".vscode-server/data/User/workspaceStorage/id"
    write(storage / "workspace.json", {"folder": "file:///code/api"})
    start = copilot(0, "session.start", sessionId="v1", vscodeVersion="1.119.0")
    write(storage / "GitHub.copilot-chat/transcripts/v1.jsonl", [start, LOG[1]])
    (chat,) = read(*TRANSCRIPT.find(this_machine())).chats
    assert (chat.session_id, chat.cwd, chat.is_copy) == ("v1", "/code/api", True)


def test_on_a_remote_machine_any_indexed_chat_of_the_workspace_tells_its_folder(home):
    user = home / ".vscode-server/data/User"
    for workspace, session in (("a", "old"), ("a", "new"), ("b", "elsewhere")):
        start = copilot(0, "session.start", sessionId=session, vscodeVersion="1.151.0")
        write(user / f"workspaceStorage/{workspace}/GitHub.copilot-chat/transcripts/{session}.jsonl", [start, LOG[1]])

    def folders():
        return {chat.session_id: chat.cwd for path in TRANSCRIPT.find(this_machine()) for chat in read(path).chats}

    index = write(user / "globalStorage/github.copilot-chat/session-store.db", "damaged")
    assert folders() == {"old": None, "new": None, "elsewhere": None}
    index.unlink()
    with closing(sqlite3.connect(index)) as database:
        database.execute("CREATE TABLE sessions AS SELECT 'old' AS id, '/code/api' AS cwd UNION SELECT 'new', NULL")
    assert folders() == {"old": "/code/api", "new": "/code/api", "elsewhere": None}


def call(number, name, arguments, content=None, **ending):
    ending |= {"result": {"content": content}} if content else {}
    return [
        copilot(number, "tool.execution_start", toolCallId=number, toolName=name, arguments=arguments),
        copilot(number + 1, "tool.execution_complete", toolCallId=number, **ending),
    ]


REFUSAL = {"code": "denied", "message": "The user rejected this tool call. User feedback: Never push"}
WORK = [
    *LOG[:2],
    copilot(2, "user.message", content="Yes, drop it", source="autopilot", agentAuthored=True),
    copilot(3, "user.message", content="Check nightly", source="automation-7"),
    *call(10, "ask_user", {"question": "Which store?"}, "User selected: SQLite"),
    *call(12, "ask_user", {"question": "Sure?"}, "User responded: The user is not available to respond."),
    *call(14, "exit_plan_mode", {"summary": "Use floats"}, "Plan not approved. User feedback:\n\nNo floats"),
    *call(16, "exit_plan_mode", {"summary": "Use cents"}, "Plan approved! Exited plan mode."),
    *call(18, "update_todo", {"todos": "- [ ] Convert\n- [ ] Test"}),
    *call(20, "bash", {"command": "git push"}, success=False, error=REFUSAL),
    *call(22, "edit", {"path": "missed.py"}, success=False, error={"message": "No match found"}),
    *call(24, "edit", {"path": "total.py", "old_str": "float", "new_str": "int"}, success=True),
    *call(26, "bash", {"command": "make"}, "one\n<command with shellId: 4 is still running after 30 seconds.>"),
    *call(28, "bash", {"command": "tsc"}, "<command started in background with shellId: 5>"),
    *call(30, "read_bash", {"shellId": "4"}, "two\n<command with shellId: 4 is still running after 9 seconds.>"),
    *call(32, "read_bash", {"shellId": "4"}, "three\n<exited with exit code 2>"),
    copilot(34, "system.notification") | {"data": {"kind": {"type": "shell_completed", "shellId": "5", "exitCode": 0}}},
    *call(36, "update_todo", {"todos": "- [x] Convert\n- [ ] Test"}),
    *call(38, "remote_shell", {"command": "ls"}),
    copilot(40, "session.compaction_complete", summaryContent="So far, cents."),
    *call(42, "task_complete", {"summary": "Totals are cents."}),
    copilot(44, "session.task_complete", summary="Totals are cents."),
]


def test_the_work_in_tool_calls(home):
    found = read(write(home / "events.jsonl", WORK))
    assert tagged(found) == [
        ("> Which store?\n\nSQLite", "reply"),
        ("Use floats", "gpt-5", "plan", "plan-rejected"),
        ("No floats", "rejection"),
        ("Use cents", "gpt-5", "plan", "plan-approved"),
        ("- [x] Convert\n- [ ] Test", "gpt-5", "task-list"),
        ("Never push", "rejection"),
        ("So far, cents.", "gpt-5", "summary", "compaction-summary"),
        ("Totals are cents.", "gpt-5"),
    ]
    assert [(each.text, each.edits) for each in found.messages if each.role and not each.tags] == [
        ("Why?", [("/code/shop/total.py", "float", "int")])
    ]
    assert (found.commands, found.unknown) == ([("make", 2, "one\ntwo\nthree"), ("tsc", 0, "")], ["tool remote_shell"])


@given(cuts=st.lists(st.floats(0, 1), max_size=6))
def test_any_prefixes_of_the_work_then_the_whole(home, cuts):
    assert_prefixes_change_nothing(home / "events.jsonl", WORK, cuts, CLI)


def test_restoring_a_checkpoint_takes_the_cut_turns_out_of_recall(service, home):
    path = home / ".copilot/session-state/c1/events.jsonl"
    undone, other = copilot(3, "user.message", content="Use narwhals"), copilot(5, "user.message", content="Use cents")
    rewind = copilot(4, "session.snapshot_rewind", upToEventId="event-3", eventsRemoved=1)
    for log in (LOG[:2], [*LOG[:2], undone], [*LOG[:2], rewind, other]):
        write(path, log)
        service.importer.run()
    assert [event.text for event in service.events()] == ["Why?", "Use cents"]


def test_a_session_of_the_runtime_in_vscode_counts_as_vscodes_and_keeps_its_ids(service, home):
    path = write(home / ".copilot/session-state/c1/events.jsonl", LOG[:2])
    write(path.with_name("workspace.yaml"), "client_name: vscode-agent-host\n")
    assert service.importer.run(["copilot-cli"]).imported == 0
    service.importer.run(["vscode-chat-session"])
    assert [(each.source, each.event_id) for each in service.events()] == [
        ("vscode-chat-session", derive_id("copilot", "event-1"))
    ]
