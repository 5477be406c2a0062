import json
from hashlib import sha256

from histories import assert_prefixes_change_nothing, at, edited, jsonl, read, tagged, write
from hypothesis import given
from hypothesis import strategies as st

from work_memory.sources import this_machine
from work_memory.sources.agents.gemini import SOURCE

HEADER = {"sessionId": "g1", "projectHash": sha256(b"/code/shop").hexdigest(), "startTime": at(0)}


def said(number, kind, content, **extra):
    return {"id": f"m{number}", "timestamp": at(number), "type": kind, "content": content} | extra


def shell(command, status, output=None):
    result = [{"functionResponse": {"response": {"output": output}}}] if output else None
    return {"name": "run_shell_command", "args": {"command": command}, "status": status, "result": result}


FAILED = (
    "<untrusted_context>\nOutput: No module named totals\nExit Code: 1\nProcess Group PGID: 7\n</untrusted_context>"
)
EDIT = {"name": "write_file", "args": {"file_path": "/code/shop/src/totals.py"}, "status": "success"}
LOG = [
    HEADER,
    said(1, "user", [{"text": "<session_context>\nToday is Friday\n</session_context>"}]),
    said(2, "user", [{"text": "Fix the import"}, {"text": "<work-memory>recalled</work-memory>"}]),
    said(3, "gemini", "Trying it", model="flash", toolCalls=[shell("python app.py", "scheduled")]),
    said(3, "gemini", "Trying it", model="flash", toolCalls=[shell("python app.py", "success", FAILED), EDIT]),
    said(4, "user", "Use walruses"),
    said(5, "gemini", "Walruses it is", toolCalls=[shell("rm -r walrus", "success", "Output: (empty)")]),
    {"$rewindTo": "m4"},
    said(6, "gemini", "", toolCalls=[shell("pytest", "success", "Output: ok"), shell("git push", "cancelled")]),
    {"$patch": {"removeIds": ["m2"]}},
    {"$set": {"summary": "Import fix", "lastUpdated": at(9)}},
]


def test_a_log_is_replayed(home):
    found = read(write(home / "session.jsonl", LOG))
    assert found.said == [("user", "Fix the import"), ("assistant", "Trying it")]
    assert found.commands == [("python app.py", 1, "No module named totals"), ("pytest", 0, "")]
    assert (found.messages[1].tags, edited(found.messages[1])) == (("flash",), ["/code/shop/src/totals.py"])
    assert sum(message.withdrawn for message in found.by_id.values()) == 3
    (chat,) = found.chats
    assert (chat.session_id, chat.title, chat.cwd, chat.whole) == ("g1", "Import fix", "/code/shop", True)
    assert (found.problems, found.unknown) == ([], [])


@given(st.lists(st.floats(0, 1), max_size=4))
def test_prefixes_change_nothing(home, cuts):
    assert_prefixes_change_nothing(home / "session.jsonl", LOG, cuts, SOURCE)


def test_a_document_and_the_log_that_resumed_it_share_ids(home):
    document = HEADER | {"messages": [LOG[1], LOG[2], LOG[4]]}
    expected = read(write(home / "a.jsonl", LOG[:5])).by_id
    assert read(write(home / "indented.json", document)).by_id == expected
    assert read(write(home / "compact.json", json.dumps(document))).by_id == expected


def test_replacing_the_messages_undoes_them_unless_they_were_summarised(home):
    start = [HEADER, said(1, "user", "old")]
    replaced = [*start, {"$set": {"messages": [said(2, "user", "new")]}}]
    summarised = [*start, {"$set": {"messages": [said(2, "user", "<state_snapshot>so far</state_snapshot>")]}}]
    assert read(write(home / "a.jsonl", replaced)).said == [("user", "new")]
    assert read(write(home / "b.jsonl", summarised)).said == [("user", "old"), ("assistant", "so far")]


def test_only_typed_words_are_prompts(home):
    texts = [
        "/help",
        "System: Please continue.",
        "?",
        "/etc/hosts is wrong",
        "see @a.py\n--- Content from referenced files ---\nx = 1",
    ]
    log = [HEADER, *(said(number, "user", text) for number, text in enumerate(texts))]
    log.append(said(9, "user", "expanded", displayContent=[{"text": "typed"}]))
    assert [text for _, text in read(write(home / "a.jsonl", log)).said] == [
        "/etc/hosts is wrong",
        "see @a.py",
        "typed",
    ]


def test_a_subagent_never_speaks_as_the_user(home):
    (message,) = read(write(home / "a.jsonl", [HEADER | {"kind": "subagent"}, said(1, "user", "Look")])).messages
    assert (message.role, message.tags) == ("system", ("subagent",))


def test_damage_is_located_and_the_rest_goes_in(home):
    odd = [said(1, "gemini", "", toolCalls=[7]), said(2, "hologram", ""), {"$future": 1}, said(3, "user", "Hello")]
    found = read(write(home / "a.jsonl", jsonl([HEADER]) + b"{oops\n" + jsonl(odd)))
    assert [problem.place for problem in found.problems] == ["line 2", "line 3"]
    assert (sorted(found.unknown), found.said) == (["$future", "hologram"], [("user", "Hello")])
    assert not found.chats[0].whole


def test_discovery_prefers_the_log_and_finds_the_folder(home):
    top = home / ".gemini"
    write(top / "tmp/shop/chats/session-1.json", HEADER)
    write(top / "tmp/shop/.project_root", "/code/shop\n")
    write(top / "projects.json", {"projects": {"/code/blog": "blog"}})
    files = ["blog/chats/session-2.json", "shop/chats/g1/helper.jsonl", "shop/chats/session-1.jsonl"]
    paths = [write(top / "tmp" / file, [HEADER]) for file in files]
    assert sorted(SOURCE.find(this_machine())) == paths
    assert [SOURCE.locate(path) for path in paths] == ["/code/blog", "/code/shop", "/code/shop"]


def test_replies_plans_tasks_and_what_the_user_ran(home):
    def used(name, output="", **arguments):
        return shell("", "success", output) | {"name": name, "args": arguments}

    calls = [
        used("ask_user", '{"answers": {"0": "SQLite"}}', questions=[{"question": "Which store?"}]),
        used("write_file", file_path="/plans/total.md", content="Use floats"),
        used(
            "exit_plan_mode", "Plan rejected. User feedback: No\n\nThe plan is stored at: x", plan_filename="total.md"
        ),
        used("replace", file_path="/plans/total.md", old_string="floats", new_string="cents"),
        used("exit_plan_mode", "Plan approved. Switching mode.", plan_filename="total.md"),
        used("write_todos", todos=[{"description": "Convert", "status": "completed"}]),
    ]
    ran = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n```\na.py\n```"
    log = [HEADER, said(1, "user", "/review totals"), said(2, "gemini", "", toolCalls=calls), said(3, "user", ran)]
    found = read(write(home / "a.jsonl", log))
    assert tagged(found) == [
        ("/review totals", "slash-command"),
        ("> Which store?\n\nSQLite", "reply"),
        ("Use floats", "plan", "plan-rejected"),
        ("No", "rejection"),
        ("Use cents", "plan", "plan-approved"),
        ("- [x] Convert", "task-list"),
    ]
    assert (len(found.said), found.commands) == (6, [("ls", None, "")])
    # An older reader stored the command as a prompt, and forgetting that prompt has to reach it.
    assert found.messages[-1].native_id.removesuffix(":0") in found.messages[-1].beside
