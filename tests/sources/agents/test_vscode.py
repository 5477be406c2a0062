import pytest
from histories import START, edited, read, request, vscode_session, write

from work_memory.recall.exchanges import split_exchanges
from work_memory.sources import SOURCES, this_machine
from work_memory.sources.agents.vscode import SOURCE
from work_memory.sources.agents.vscode_requests import native_id
from work_memory.sources.base import Machine


def uri(path):
    return {"$mid": 1, "scheme": "file", "path": path}


def terminal(command, confirmed=1, **data):
    specific = {"kind": "terminal", "commandLine": {"original": command}} | data
    return {"kind": "toolInvocationSerialized", "isConfirmed": {"type": confirmed}, "toolSpecificData": specific}


def test_a_log_is_replayed_with_its_cuts(home):
    log = [
        {"kind": 0, "v": vscode_session()},
        {"kind": 2, "k": ["requests"], "v": [request(1, "Why?", "Because fl"), request(2, "Use narwhals", "No.")]},
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": [{"value": "Because floats."}]},
        {"kind": 2, "k": ["requests"], "i": 1, "v": [request(3, "Use cents", response=None)]},
        {"kind": 2, "k": ["requests", 1, "response"], "v": [{"value": "Done."}]},
        {"kind": 1, "k": ["customTitle"], "v": "Rounding"},
        {"kind": 3, "k": ["inputState", "inputText"]},
    ]
    found = read(write(home / "a.jsonl", log))
    assert [text for _, text in found.said] == ["Why?", "Because floats.", "Use cents", "Done."]
    assert sum(message.withdrawn for message in found.by_id.values()) == 2
    assert (found.chats[0].title, found.chats[0].whole, found.problems) == ("Rounding", True, [])


def test_a_damaged_log_is_partial(home):
    path = write(home / "a.jsonl", [{"kind": 0, "v": vscode_session(request(1, "Why?"))}])
    write(path, path.read_bytes() + b'{"kind":2,"k":["requ\n{"kind":1,"k":["requests",1,"result"],"v":{}}\n')
    found = read(path)
    assert [problem.place for problem in found.problems] == ["line 2", "line 3"]
    assert (found.said, found.chats[0].whole) == ([("user", "Why?")], False)


def test_the_parts_of_an_answer(home):
    failed = {"terminalCommandState": {"exitCode": 2}, "terminalCommandOutput": {"text": "boom\r\n"}}
    subagent = {"kind": "toolInvocationSerialized", "toolSpecificData": {"kind": "subagent", "result": "Two uses."}}
    edit = ["\n```\n", {"kind": "undoStop"}, {"kind": "textEditGroup", "uri": uri("/a/tax.py")}, "\n```\n"]
    parts = [
        {"kind": "thinking", "value": "hmm"},
        "See ",
        {"kind": "inlineReference", "inlineReference": uri("/a/tax.py")},
    ]
    parts += [".", terminal("make", **failed), terminal("rm -r /a", 0), terminal("ls"), subagent, "Fixed.", *edit]
    found = read(write(home / "a.json", vscode_session(request(1, "Fix", *parts, {"kind": "hologram"}))))
    assert found.said[1:] == [("assistant", "Two uses."), ("assistant", "See tax.py.\n\nFixed.")]
    assert found.commands == [("make", 2, "boom"), ("ls", None, "")]
    assert (edited(found.messages[-1]), found.messages[-1].tags[-1]) == (["/a/tax.py"], "gpt-5")
    assert (found.messages[-2].tags[-1], found.unknown) == ("subagent", ["hologram"])


def test_an_answer_that_follows_the_edits_is_the_sessions_outcome(service, home):
    edit = ["\n```\n", {"kind": "textEditGroup", "uri": uri("/a/tax.py")}, "\n```\n"]
    path = write(home / "a.json", vscode_session(request(1, "Fix the rate", *edit, "The rate is now 19 percent.")))
    assert [edited(message) for message in read(path).messages] == [["/a/tax.py"], []]
    service.importer.import_path(path)
    events = sorted((hit.event for hit in service.search("rate").hits), key=lambda event: event.position)
    assert [each.answer.text for each in split_exchanges(events)] == ["The rate is now 19 percent."]


def test_buttons_undone_turns_and_odd_requests(home):
    requests = [request(1, "@agent Try Again", "Again.", confirmation="Try"), request(2, "Oops", isHidden=True), 7]
    found = read(write(home / "a.json", vscode_session(*requests, {"message": "old", "response": ["a", "b"]})))
    assert found.said == [("assistant", "Again."), ("user", "old"), ("assistant", "ab")]
    assert [problem.place for problem in found.problems] == ["request 3"]


def test_forks_and_exports_share_ids_and_lose_to_the_original(home):
    turn = request(1, "Why? ", "Because.")
    fork = vscode_session(turn | {"requestId": "new"}, sessionId="v2", creationDate=START + 10**6)
    original = read(write(home / "a.json", vscode_session(turn))).messages[0]
    assert (original.native_id, original.ref) == (
        native_id("any", START // 1000 + 60, "Why?", "user"),
        "request_1:user",
    )
    for copy in (fork, {"responderUsername": "Copilot", "requests": [turn]}):
        assert read(write(home / "b.json", copy)).by_id[original.native_id].updated < original.updated


def test_the_same_words_twice_in_a_second_are_two_prompts(home):
    twice = vscode_session(request(1, "go"), request(1, "go", requestId="other"))
    assert read(write(home / "a.json", twice)).said == [("user", "go")] * 2


@pytest.mark.parametrize(("file", "folder"), [("/code/web/a.ts", "/code/web"), ("/code/website/a.ts", "/code/api")])
def test_a_multi_root_chat_belongs_where_it_edited(home, file, folder):
    write(home / "id/workspace.json", {"folders": ["file:///code/api", "file:///code/web"]})
    session = vscode_session(request(1, "Fix", {"kind": "textEditGroup", "uri": uri(file)}))
    found = read(write(home / "id/chatSessions/v1.json", session))
    assert (found.chats[0].cwd, edited(found.messages[0])) == (folder, [file])


def test_discovery_prefers_the_log(home):
    user = home / ".config/Code/User"
    wanted = [user / "workspaceStorage/id/chatSessions/a.jsonl", user / "globalStorage/emptyWindowChatSessions/b.json"]
    for path in (*wanted, wanted[0].with_suffix(".json"), user / "globalStorage/transferredChatSessions/c.json"):
        write(path, vscode_session(request(1, "Why?")))
    assert list(SOURCE.find(Machine(home, {}, "linux"))) == wanted
    assert read(wanted[0].with_suffix(".json")).messages == []


def test_large_tool_results_are_notes_unless_they_are_our_own(home):
    storage = home / ".vscode-server/data/User/workspaceStorage/id"
    write(storage / "workspace.json", {"folder": "file:///code/api"})
    path = write(storage / "GitHub.copilot-chat/chat-session-resources/v1/call_1/content.txt", "build log")
    assert list(SOURCES["vscode-copilot-chat"].find(this_machine())) == [path]
    (chat,) = read(path).chats
    assert (chat.session_id, chat.cwd, chat.messages[0].title) == ("v1", "/code/api", "imported:call_1")
    assert (
        read(write(path, {"results": [{"event_id": "0b6f2c1e", "event_type": "turn", "repo_name": "api"}]})).messages
        == []
    )


def test_replies_plans_tasks_pastes_summaries_and_edits(home):
    def todos(status):
        listed = {"kind": "todoList", "todoList": [{"title": "Convert", "status": status}]}
        return {"kind": "toolInvocationSerialized", "toolSpecificData": listed}

    asked = {"kind": "questionCarousel", "questions": [{"id": "q", "title": "Which store?"}]}
    first = request(
        1,
        "Why?",
        asked | {"data": {"q": {"selectedValue": "SQLite"}}},
        asked | {"data": {"q": "Predicted"}, "autoReply": True},
        {"kind": "planReview", "content": "Use floats", "data": {"rejected": True, "feedback": "No floats"}},
        todos("not-started"),
        {"kind": "systemNotification"},
        variableData={"variables": [{"kind": "paste", "code": "KeyError: vat"}, {"kind": "file", "code": "other"}]},
    )
    second = request(
        2,
        "Go on",
        todos("in-progress"),
        {"kind": "textEditGroup", "uri": uri("/code/missed.py"), "edits": [[], []]},
        {"kind": "textEditGroup", "uri": uri("/code/total.py"), "edits": [[], [{"text": "cents = 1"}]]},
        {"kind": "externalEdit", "uri": uri("/code/tax.py")},
        "Done.",
        result={"metadata": {"summary": {"text": "So far, cents."}}},
    )
    found = read(write(home / "v1.jsonl", [{"kind": 0, "v": vscode_session(first, second)}]))
    assert [(each.text, each.tags[-1]) for each in found.messages if each.beside is not None] == [
        ("KeyError: vat", "attachment"),
        ("> Which store?\n\nSQLite", "reply"),
        ("Use floats", "plan-rejected"),
        ("No floats", "rejection"),
        ("- [~] Convert", "task-list"),
        ("So far, cents.", "compaction-summary"),
    ]
    (prompt,) = (each for each in found.messages if each.edits)
    assert (prompt.text, found.messages[-1].text) == ("Go on", "Done.")
    assert prompt.edits == [("/code/total.py", "", "cents = 1"), ("/code/tax.py", "", "")]
    assert found.unknown == []
