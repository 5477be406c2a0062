import json
import re
from uuid import UUID

import pytest
from histories import START, assert_prefixes_change_nothing, at, edited, read, tagged, tool_use, write
from hypothesis import given
from hypothesis import strategies as st
from other_databases import execute

from work_memory.sources import this_machine
from work_memory.sources.agents import cursor, cursor_transcript

SESSION = str(UUID(int=7))


def put(path, key, value, table="cursorDiskKV"):
    execute(path, f"CREATE TABLE IF NOT EXISTS {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)")
    execute(path, f"INSERT INTO {table} VALUES (?, ?)", key, json.dumps(value) if isinstance(value, dict) else value)


def store(path, composer_id, *bubbles, **details):
    headers = [{"bubbleId": f"b{number}", "type": bubble["type"]} for number, bubble in enumerate(bubbles)]
    put(path, f"composerData:{composer_id}", {"createdAt": START, "fullConversationHeadersOnly": headers} | details)
    for number, bubble in enumerate(bubbles):
        put(path, f"bubbleId:{composer_id}:b{number}", bubble | {"createdAt": at(number)})
    return path


def tool(name, params, result=None):
    call = {"name": name, "status": "completed", "params": json.dumps(params), "result": json.dumps(result)}
    return {"type": 2, "text": "", "toolFormerData": call}


@pytest.fixture
def database(home):
    return home / ".cursor-server/data/User/globalStorage/state.vscdb"


def test_bubbles_give_turns_commands_and_edits(database):
    store(
        database,
        "c1",
        {"type": 1, "text": "Fix the build"},
        {"type": 2, "text": "Building"},
        tool("run_terminal_cmd", {"command": "make"}, {"output": "no rule", "exitCodeV2": 2}),
        tool("run_terminal_cmd", {"command": "rm -r ."}, {"rejected": True}),
        tool("edit_file", {"relativeWorkspacePath": "Makefile"}),
        name="Build",
        modelConfig={"modelName": "gpt-5"},
        workspaceIdentifier={"uri": {"fsPath": "c:\\code\\shop"}},
    )
    put(database, "composerData:empty", None)
    assert list(cursor.SOURCE.find(this_machine())) == [database]
    found = read(database)
    assert found.said == [("user", "Fix the build"), ("assistant", "Building")]
    assert found.commands == [("make", 2, "no rule")]
    assert (edited(found.messages[1]), found.messages[1].tags) == (["Makefile"], ("gpt-5",))
    assert [(chat.title, chat.cwd, chat.whole) for chat in found.chats] == [("Build", "c:\\code\\shop", True)]


def test_an_old_conversation_is_inline_and_its_workspace_lists_it(database):
    put(database, "composerData:c1", json.dumps({"conversation": [{"type": 1, "text": "Hello"}]}).encode())
    workspace = database.parent.parent / "workspaceStorage/abc"
    write(workspace / "workspace.json", {"folder": "file:///code/my%20shop"})
    put(workspace / "state.vscdb", "composer.composerData", {"allComposers": [{"composerId": "c1"}]}, "ItemTable")
    found = read(database)
    assert (found.said, found.chats[0].cwd) == ([("user", "Hello")], "/code/my shop")


def test_only_changed_conversations_are_read_again(database):
    for name in ("c1", "c2"):
        store(database, name, {"type": 1, "text": name}, {"type": 2, "text": "Half"})
    found = read(database)
    assert len(found.read(database).chats) == 2
    execute(database, "UPDATE cursorDiskKV SET value = replace(value, 'Half', 'Whole') WHERE key = 'bubbleId:c2:b1'")
    put(database, "bubbleId:c1:b0", {"type": 1, "text": "edited"})
    assert [text for _, text in found.read(database).said] == ["edited", "Half", "c2", "Whole"]


def test_damage_is_located_and_subagents_are_marked(database):
    bubbles = [{"type": 1, "text": ["odd"]}, {"type": 9}, {"type": 1, "text": "Look"}]
    store(database, "c1", *bubbles, subagentInfo={"parentComposerId": "c0"})
    put(database, "composerData:c2", "{oops")
    found = read(database)
    assert [problem.place for problem in found.problems] == ["conversation c1, bubble 1", "conversation c2"]
    assert (found.unknown, found.said, found.messages[0].tags) == (
        ["bubble type 9"],
        [("system", "Look")],
        ("subagent",),
    )


def turn(role, text, *calls):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *calls]}}


TRANSCRIPT = [
    turn("user", "<attached_files>a.py</attached_files>\n<user_query>\nFix the build\n</user_query>"),
    turn("assistant", "Building\n\n[REDACTED]", tool_use("", "Shell", command="make")),
    turn("assistant", "[REDACTED]", tool_use("", "Write", path="/gone/my_shop/Makefile")),
    {"type": "turn_ended"},
]


def test_a_transcript_is_a_copy_whose_folder_is_named_by_its_tools(home):
    path = write(home / f".cursor/projects/gone-my-shop/agent-transcripts/{SESSION}/{SESSION}.jsonl", TRANSCRIPT)
    assert list(cursor_transcript.SOURCE.find(this_machine())) == [path]
    found = read(path)
    assert (found.said, found.commands) == (
        [("user", "Fix the build"), ("assistant", "Building")],
        [("make", None, "")],
    )
    assert [(chat.session_id, chat.cwd, chat.is_copy) for chat in found.chats] == [(SESSION, "/gone/my_shop", True)]
    assert found.unknown == []


def test_the_encoded_folder_is_found_on_disk(home):
    folder = home / "my.code/web-shop"
    folder.mkdir(parents=True)
    (home / "my").mkdir()
    project = home / ".cursor/projects" / re.sub(r"\W+", "-", str(folder)).strip("-")
    assert folder.samefile(cursor_transcript.SOURCE.locate(project / "agent-transcripts/a.jsonl"))


def test_the_text_form(home):
    text = (
        "user:\n<user_query>\nFix it\n</user_query>\n\nassistant:\n[Thinking] Hmm\nBuilding\n"
        "[Tool call] Shell\n  command: make\n[Tool result] Shell\n"
    )
    found = read(write(home / "chat.txt", text))
    assert (found.said, found.commands) == ([("user", "Fix it"), ("assistant", "Building")], [("make", None, "")])


@given(st.lists(st.floats(0, 1), max_size=4))
def test_prefixes_of_a_transcript_change_nothing(home, cuts):
    assert_prefixes_change_nothing(home / "renamed.jsonl", TRANSCRIPT, cuts, cursor_transcript.SOURCE)


def test_replies_plans_tasks_summaries_and_diffs(database):
    question = {"id": "q", "prompt": "Which store?", "options": [{"id": "a", "label": "SQLite"}]}
    bubbles = [
        {"type": 1, "text": "Why?"},
        tool("ask_question", {"questions": [question]}, {"answers": [{"questionId": "q", "selectedOptionIds": ["a"]}]}),
        tool("create_plan", {"plan": "Use cents"}),
        tool("todo_write", {"todos": [{"id": "1", "content": "Convert", "status": "pending"}]}),
        tool("todo_write", {"todos": [{"id": "1", "status": "completed"}], "merge": True}),
        tool("search_replace", {"relativeWorkspacePath": "a.py"}, {"diff": {"chunks": [{"diffString": "-old\n+new"}]}}),
        tool("search_replace", {"relativeWorkspacePath": "missed.py"}, {"rejected": True}),
        tool("remote_shell", {"command": "ls"}),
    ]
    found = read(store(database, "c1", *bubbles, latestConversationSummary={"summary": {"summary": "So far"}}))
    assert tagged(found) == [
        ("> Which store?\n\nSQLite", "reply"),
        ("Use cents", "plan"),
        ("- [x] Convert", "task-list"),
        ("So far", "summary", "compaction-summary"),
    ]
    assert (found.messages[0].edits, found.unknown) == ([("a.py", "old", "new")], ["tool remote_shell"])


@pytest.mark.parametrize(
    "spelled",
    [
        "Friday, Mar 6, 2026, 12:00 PM (UTC+2)",
        "Friday, March 6, 2026, 3:30 PM (UTC+5:30)",
        "Friday, Mar 6, 2026, 12:00\u202fAM (UTC-10)",
        "Friday, Mar 6, 2026, 10:00 AM (UTC)",
    ],
)
def test_a_transcript_has_the_time_of_each_prompt(home, spelled):
    text = f"<timestamp>{spelled}</timestamp>\n<user_query>Why?</user_query>"
    (message,) = read(write(home / "a.jsonl", [{"role": "user", "message": {"content": text}}])).messages
    assert (message.text, message.time) == ("Why?", START)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "user:\r<user_query>Why?</user_query>\rassistant:\rFloats.\r"),
        (
            "a.jsonl",
            '{"role":"user","message":{"content":"<user_query>Why?</user_query>"}}\r'
            '{"role":"assistant","message":{"content":"Floats."}}\r',
        ),
    ],
)
def test_cr_alone_ends_the_lines_of_a_transcript(home, name, text):
    assert read(write(home / name, text)).said == [("user", "Why?"), ("assistant", "Floats.")]


def test_september_may_have_four_letters(home):
    prompt = "<timestamp>Saturday, Sept 5, 2026, 4:00 PM (UTC)</timestamp><user_query>Why?</user_query>"
    found = read(write(home / "a.jsonl", [{"role": "user", "message": {"content": prompt}}]))
    assert found.messages[0].time == 1_788_624_000_000
