import json

import pytest
from histories import START, edited, read, tagged, write
from other_databases import execute

from work_memory.sources import this_machine
from work_memory.sources.agents.opencode import SOURCE


def message(number, role, *parts, prefix="msg", **extra):
    time = {"created": START + number, "completed": START + number}
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"info": {"id": f"{prefix}_{number}", "role": role, "time": time} | extra, "parts": parts}


def tool(name, status="completed", **state):
    return {"type": "tool", "tool": name, "state": {"status": status, **state}}


def export(*messages, **info):
    details = {"id": "ses_1", "directory": "/code/shop", "title": "Build", "time": {"created": START}}
    return {"info": details | info, "messages": list(messages)}


MESSAGES = [
    message(1, "user", "Fix the build", {"type": "text", "text": "Called the Read tool", "synthetic": True}),
    message(
        2,
        "assistant",
        {"type": "reasoning", "text": "Hmm"},
        "Building",
        tool("bash", input={"command": "make"}, output="no rule", metadata={"exit": 2}),
        tool("bash", "error", input={"command": "rm -r ."}, error="The user rejected permission to use this tool."),
        tool("apply_patch", input={"patchText": "*** Update File: Makefile\n"}),
        modelID="gpt-5",
    ),
    message(3, "assistant", "The story so far", summary=True),
]


@pytest.fixture
def database(home):
    path = home / ".local/share/opencode/opencode.db"
    execute(path, "CREATE TABLE session (id, parent_id, directory, title, time_created, time_updated, revert)")
    execute(path, "CREATE TABLE message (id, session_id, time_created, time_updated, data)")
    execute(path, "CREATE TABLE part (id, message_id, session_id, time_updated, data)")
    execute(path, "CREATE TABLE session_message (id, session_id, type, seq, time_updated, data)")
    return path


def store(path, session, messages, parent=None):
    execute(path, "INSERT INTO session VALUES (?, ?, '/code/shop', 'Build', ?, 0, NULL)", session, parent, START)
    for each in messages:
        key, time = each["info"]["id"], each["info"]["time"]["created"]
        execute(path, "INSERT INTO message VALUES (?, ?, ?, 0, ?)", key, session, time, json.dumps(each["info"]))
        for number, part in enumerate(each["parts"]):
            execute(path, "INSERT INTO part VALUES (?, ?, ?, 0, ?)", f"{key}.{number}", key, session, json.dumps(part))


def test_an_export(home):
    found = read(write(home / "export.json", export(*MESSAGES)))
    assert (found.said, found.commands) == (
        [("user", "Fix the build"), ("assistant", "Building"), ("assistant", "The story so far")],
        [("make", 2, "no rule")],
    )
    assert [(each.ref, each.tags, edited(each)) for each in found.messages[1:2]] == [
        ("msg_2", ("gpt-5",), ["Makefile"])
    ]
    assert [(chat.session_id, chat.cwd, chat.title) for chat in found.chats] == [("ses_1", "/code/shop", "Build")]


def test_the_database_and_the_files_give_the_same_messages(home, database):
    store(database, "ses_1", MESSAGES)
    storage = database.parent / "storage"
    session = write(storage / "session/project/ses_1.json", export()["info"])
    for each in MESSAGES:
        write(storage / f"message/ses_1/{each['info']['id']}.json", each["info"])
        for number, part in enumerate(each["parts"]):
            write(storage / f"part/{each['info']['id']}/prt_{number}.json", part)
    assert list(SOURCE.find(this_machine())) == [database, session]
    assert read(database).by_id == read(session).by_id == read(write(home / "export.json", export(*MESSAGES))).by_id


def test_a_fork_shares_the_messages_that_it_copied(home):
    original = read(write(home / "a.json", export(message(1, "user", "Hi"))))
    copied = [message(1, "user", "Hi", prefix="copy"), message(9, "user", "Hi", prefix="copy")]
    fork = read(write(home / "b.json", export(*copied, id="ses_2", time={"created": START + 5})))
    (shared,) = original.by_id.keys() & fork.by_id.keys()
    assert len(fork.by_id) == 2
    assert original.by_id[shared].updated > fork.by_id[shared].updated


def test_a_changed_part_is_noticed_and_an_undo_withdraws(database):
    store(database, "ses_1", [message(1, "user", "Hi"), message(2, "assistant", "Half")])
    store(database, "ses_2", [message(3, "user", "Look")], parent="ses_1")
    found = read(database)
    execute(database, "UPDATE part SET data = replace(data, 'Half', 'Whole'), time_updated = 1 WHERE id = 'msg_2.0'")
    assert found.read(database).said == [("user", "Hi"), ("assistant", "Whole"), ("system", "Look")]
    assert [chat.session_id for chat in found.chats] == ["ses_1", "ses_2", "ses_1"]
    execute(database, "UPDATE session SET revert = ? WHERE id = 'ses_1'", '{"messageID": "msg_2"}')
    assert found.read(database).said == [("user", "Hi"), ("system", "Look")]


def test_the_newer_table(database):
    store(database, "ses_1", [])
    state = {"status": "completed", "input": {"command": "make"}, "metadata": {"exit": 2}, "content": [{"text": "no"}]}
    rows = [
        ("user", {"text": "Fix it"}),
        ("model-switched", {}),
        (
            "assistant",
            {"content": [{"type": "text", "text": "On it"}, {"type": "tool", "name": "bash", "state": state}]},
        ),
        ("shell", {"command": "ls", "exit": 0}),
        ("hologram", {}),
    ]
    for number, (kind, data) in enumerate(rows):
        text = json.dumps(data | {"time": {"created": START + number}})
        execute(database, "INSERT INTO session_message VALUES (?, 'ses_1', ?, ?, 0, ?)", number, kind, number, text)
    found = read(database)
    assert (found.said, found.unknown) == ([("user", "Fix it"), ("assistant", "On it")], ["hologram"])
    assert found.commands == [("make", 2, "no"), ("ls", 0, "")]


def test_damage_is_located_and_the_rest_goes_in(home, database):
    store(database, "ses_1", [message(1, "user", "Hi"), message(2, "assistant", "Lost"), message(3, "user", {})])
    execute(database, "UPDATE part SET data = '{oops' WHERE id = 'msg_2.0'")
    found = read(database)
    assert ([each.place for each in found.problems], found.said) == (["session ses_1"], [("user", "Hi")])
    assert not found.chats[0].whole
    (problem,) = read(write(home / "cut.db", database.read_bytes()[:200]), SOURCE).problems
    assert problem.reason.startswith("cannot read the database")


def test_replies_reasons_and_tasks(home):
    refusal = "The user rejected permission to use this specific tool call with the following feedback: Keep it"
    parts = [
        tool("question", input={"questions": [{"question": "Which?"}]}, metadata={"answers": [["A", "B"]]}),
        tool("edit", "error", input={"filePath": "a.py"}, error=refusal),
        tool("todowrite", input={"todos": [{"content": "Convert", "status": "pending"}]}),
    ]
    found = read(write(home / "export.json", export(MESSAGES[0], message(2, "assistant", *parts))))
    assert tagged(found) == [("> Which?\n\nA, B", "reply"), ("Keep it", "rejection"), ("- [ ] Convert", "task-list")]
    assert edited(found.messages[0]) == []


def test_a_subagent_is_stored_under_its_parent(service, database):
    store(database, "ses_1", MESSAGES[:1])
    store(database, "ses_2", [message(7, "user", "Look around")], parent="ses_1")
    service.importer.run()
    assert [(each.session_id, each.role) for each in service.events()] == [("ses_1", "user"), ("ses_1", "system")]
