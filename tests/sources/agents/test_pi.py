import pytest
from agent_histories import PI, PI_HEADER, pi, pi_call, placed, text
from histories import at, read, tagged, write


def texts(service):
    service.importer.run(["pi"])
    return [event.text for event in service.events()]


def test_only_the_current_branch_is_recalled_and_going_back_restores_the_other(home, service):
    log = [PI_HEADER, pi(1, "user", "Round how?"), pi(2, "assistant", "Up."), pi(3, "user", "Use floats")]
    placed(home, "pi", log)
    assert texts(service) == ["Round how?", "Up.", "Use floats"]
    placed(home, "pi", log := [*log, pi(4, "user", "Use cents", parent=2)])
    assert texts(service) == ["Round how?", "Up.", "Use cents"]
    placed(home, "pi", [*log, pi(5, "assistant", "Floats it is.", parent=3)])
    assert texts(service) == ["Round how?", "Up.", "Use floats", "Floats it is."]


def test_a_fork_leaves_the_original_its_turns(home, service):
    path = placed(home, "pi", PI[:2])
    write(path.with_name("s2.jsonl"), [PI_HEADER | {"id": "s2", "timestamp": at(8)}, PI[1], pi(9, "user", "And?", 1)])
    service.importer.run(["pi"])
    assert [event.session_id for event in service.events()] == ["s1", "s2"]


def test_a_lost_line_does_not_cut_off_what_came_before(home):
    assert len(read(placed(home, "pi", [*PI[:2], *PI[4:]])).said) == 2


def test_what_was_added_summarised_or_run_by_the_user(home):
    entries = [
        pi(1, "user", '<file name="/code/a.py">\nsecret = 1\n</file>\nExplain it'),
        pi(2, "user", [text('<skill name="ship" location="/s/SKILL.md">\nSteps\n</skill>\n\nto staging')]),
        pi(3, "custom", "From an extension"),
        pi(4, "bashExecution", None, command="ls nowhere", output="No such file", exitCode=2),
        {"type": "compaction", "id": "e5", "parentId": "e4", "summary": "So far"},
        {"type": "session_info", "id": "e6", "parentId": "e5", "name": "Shipping"},
        {"type": "hologram", "id": "e7", "parentId": "e6"},
        *pi_call(8, "tmux", {"command": "make"}),
        *pi_call(10, "write", {"path": "a.py", "content": "x"}, isError=True),
    ]
    found = read(placed(home, "pi", [PI_HEADER, *entries]))
    assert (found.said[0], found.commands) == (("user", "Explain it"), [("ls nowhere", 2, "No such file")])
    assert tagged(found) == [("/skill:ship to staging", "slash-command"), ("So far", "summary", "compaction-summary")]
    assert (found.chats[0].title, found.unknown) == ("Shipping", ["hologram", "tool tmux"])
    assert not any(message.edits for message in found.messages)


@pytest.mark.parametrize(
    ("output", "result", "outcome"),
    [
        ("(no output)", {}, "passed"),
        ("Command exited with code 3", {}, "passed"),  # which is only what it printed
        ("half\n\nCommand timed out after 5 seconds", {"isError": True}, "unknown"),
        ("Command still running (session a)", {"details": {"status": "running"}}, "unknown"),
        ("no\n\n(Command exited with code 1)", {"details": {"status": "completed", "exitCode": 1}}, "failed"),
    ],
)
def test_outcomes(home, service, output, result, outcome):
    service.importer.import_path(
        placed(home, "pi", [*PI[:2], *pi_call(2, "bash", {"command": "./go"}, output, **result)])
    )
    assert [event.outcome for event in service.events() if event.command_text] == [outcome]


def test_calls_that_a_script_made(home):
    calls = [
        {"name": "bash", "arguments": {"command": "make"}, "status": "ok"},
        {"name": "write", "arguments": {"path": "a.py", "content": "x"}, "status": "ok"},
    ]
    found = read(placed(home, "pi", [*PI[:2], *pi_call(2, "codemode", {}, nestedCalls={"calls": calls})]))
    assert (found.commands, found.messages[0].edits) == ([("make", None, "")], [("/code/shop/a.py", "", "x")])
