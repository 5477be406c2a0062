import os

from agent_histories import CONTINUE, continue_call, continue_item, continue_session, placed
from histories import START, read, tagged, write
from support import run


def imported(service, home, history, second):
    os.utime(placed(home, "continue", history), (START / 1000 + second,) * 2)
    service.importer.run(["continue"])
    return [(event.timestamp[17:19], event.text) for event in service.events()]


def test_a_turn_keeps_the_time_when_it_was_first_seen_and_an_edited_prompt_replaces_it(home, service):
    write(home / ".continue/sessions/sessions.json", f'[{{"sessionId": "s1", "dateCreated": "{START}"}}]')
    first, second, third = (
        continue_item("assistant", "One"),
        continue_item("user", "Two"),
        continue_item("user", "Three"),
    )
    assert imported(service, home, [first], 5) == [("00", "One")]
    assert imported(service, home, [first, second], 10) == [("00", "One"), ("10", "Two")]
    assert imported(service, home, [first, third], 20) == [("00", "One"), ("20", "Three")]


def test_what_a_compaction_drops_stays(home, service):
    again = continue_item("user", "Go on")
    imported(service, home, [again, continue_item("assistant", "")], 1)
    summary = continue_item("assistant", "So far", conversationSummary="So far")
    assert imported(service, home, [summary, again], 2) == [("01", "Go on"), ("02", "So far"), ("02", "Go on")]


def test_the_tools_of_the_cli(home, service):
    history = [
        CONTINUE[0],
        continue_call("Bash", {"command": "./a"}, "Error executing tool Bash: Error (exit code 3): no", "errored"),
        continue_call("Bash", {"command": "./b"}, "It may have failed without a word on standard error"),
        continue_call("Bash", {"command": "./c"}, "Permission denied by user", "canceled"),
        continue_call("Write", {"filepath": "a.py", "content": "x"}, "Error", "errored"),
        continue_call("AskQuestion", {"question": "Which?"}, 'User selected option 2: "Cents"'),
        continue_call("Checklist", {"checklist": "- [x] Convert"}),
    ]
    found = read(path := placed(home, "continue", history))
    assert tagged(found) == [("> Which?\n\nCents", "reply"), ("- [x] Convert", "task-list")]
    service.importer.import_path(path)
    assert [each.outcome for each in service.events() if each.command_text] == ["failed", "unknown"]
    assert not found.messages[0].edits


def test_a_fork_repeats_nothing_and_a_session_that_opens_alike_is_whole(home, service):
    imported(service, home, CONTINUE, 1)
    run("forget", list(service.events())[-1].event_id, "--yes")
    others = {
        "fork": [*CONTINUE, continue_item("user", "And?")],
        "alike": [CONTINUE[0], continue_item("assistant", "No")],
    }
    for name, history in others.items():
        write(home / f".continue/sessions/{name}.json", continue_session(history) | {"sessionId": name})
    service.importer.run(["continue"])
    assert sorted((each.session_id, each.text[:4]) for each in service.events()) == [
        *(("alike", "No"), ("alike", "Why "), ("fork", "And?"), ("s1", "Why "), ("s1", "make"))
    ]
