from histories import assert_prefixes_change_nothing, copilot, edited, read, write
from hypothesis import given
from hypothesis import strategies as st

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
    copilot(8, "assistant.message", content="Two uses.", parentToolCallId="c"),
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
