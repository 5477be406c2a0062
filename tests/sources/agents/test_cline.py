import json

from histories import START, edited, read, tagged, tool_result, tool_use, write

from work_memory.sources import recognise, this_machine
from work_memory.sources.agents.cline import CLINE, ROO

STORAGE = ".vscode-server/data/User/globalStorage"


def task(path, *entries):
    rows = [
        {"ts": START + number, "type": way, way: kind, "text": text if isinstance(text, str) else json.dumps(text)}
        for number, (way, kind, text) in enumerate(entries)
    ]
    return write(path / "ui_messages.json", json.dumps(rows))


def test_a_cline_task(home):
    path = task(
        home / STORAGE / "saoudrizwan.claude-dev/tasks/17",
        ("say", "text", "Fix the build"),
        ("say", "api_req_started", {"request": "# Current Working Directory (c:\\code\\shop (old)) Files\nMakefile"}),
        ("say", "text", "Building"),
        ("ask", "command", "makeREQ_APP"),
        ("say", "command_output", "no rule"),
        ("ask", "tool", {"tool": "editedExistingFile", "path": "Makefile"}),
        ("say", "tool", {"tool": "readFile", "path": "README.md"}),
        ("ask", "followup", {"question": "Commit it?", "options": ["yes"]}),
        ("say", "user_feedback", "Not yet"),
        ("say", "completion_result", "DoneHAS_CHANGES"),
        ("ask", "completion_result", ""),
    )
    assert (list(CLINE.find(this_machine())), recognise(path)) == ([path], CLINE)
    found = read(path)
    assert [text for _, text in found.said] == ["Fix the build", "Building", "Commit it?", "Not yet", "Done"]
    assert [role for role, _ in found.said] == ["user", "assistant", "assistant", "user", "assistant"]
    assert (found.commands, edited(found.messages[1]), found.unknown) == (
        [("make", None, "")],
        [r"c:\code\shop (old)\Makefile"],
        [],
    )
    assert [(chat.session_id, chat.cwd) for chat in found.chats] == [("17", "c:\\code\\shop (old)")]
    assert read(write(home / "renamed.json", path.read_bytes())).by_id == found.by_id


def test_a_roo_subtask_with_damage(home):
    folder = home / STORAGE / "rooveterinaryinc.roo-cline/tasks/t2"
    path = task(
        folder, ("say", "text", "Look"), ("say", "tool", "{oops"), ("say", "hologram", ""), ("say", "text", "Seen")
    )
    write(folder / "history_item.json", {"workspace": "/code/shop", "parentTaskId": "t1"})
    assert (list(ROO.find(this_machine())), recognise(path)) == ([path], ROO)
    found = read(path)
    assert (found.said, found.chats[0].cwd) == ([("system", "Look"), ("assistant", "Seen")], "/code/shop")
    assert ([problem.place for problem in found.problems], found.unknown) == (["message 2"], ["hologram"])


def test_a_session_of_the_sdk(home):
    outcomes = [{"result": "ok", "success": True}, {"error": "Command exited with code 2", "success": False}]
    run = tool_use("a", "run_commands", commands=["ls", {"command": "make", "args": ["all"]}])
    contents = [
        ("user", [{"type": "text", "text": '<user_input mode="act">Fix the build</user_input>'}]),
        ("assistant", [{"type": "text", "text": "Building"}, run, tool_use("b", "editor", path="Makefile")]),
        ("user", [tool_result("a", outcomes), tool_result("b", "written")]),
    ]
    messages = [{"id": f"m{n}", "role": role, "content": content} for n, (role, content) in enumerate(contents)]
    path = write(
        home / ".cline/data/sessions/s1/s1.messages.json", {"version": 1, "sessionId": "s1", "messages": messages}
    )
    write(path.with_name("s1.json"), {"cwd": "/code/shop", "metadata": {"title": "Build"}})
    assert list(CLINE.find(this_machine())) == [path]
    found = read(path)
    assert (found.said, edited(found.messages[1])) == (
        [("user", "Fix the build"), ("assistant", "Building")],
        ["Makefile"],
    )
    assert found.commands == [("ls", 0, ""), ("make all", 2, "Command exited with code 2")]
    assert (found.chats[0].cwd, found.chats[0].title) == ("/code/shop", "Build")


def test_a_call_is_judged_by_the_entries_after_it(home):
    def edit(way, path):
        blocks = "------- SEARCH\nold\n=======\nnew\n+++++++ REPLACE"
        return way, "tool", {"tool": "editedExistingFile", "path": path, "content": blocks}

    def told(result):
        return "say", "api_req_started", {"request": f"[tool] Result:\n\n{result}"}

    entries = [
        ("say", "task", "Why?"),
        *(edit("ask", "denied.py"), told("The user denied this operation.")),
        *(edit("say", "missed.py"), ("say", "diff_error", "missed.py"), told("No match")),
        *(edit("ask", "total.py"), told("Saved")),
        *(("ask", "command", "git push"), told("The user denied this operation.")),
        *(("ask", "command", "make"), ("say", "command_output", "no rule"), told("Command failed with exit code 2.")),
        ("say", "task_progress", "- [x] Convert"),
        edit("ask", "waiting.py"),
        ("ask", "resume_task", ""),
        ("ask", "followup", {"question": "Which?", "selected": "SQLite"}),
    ]
    found = read(task(home / "tasks/1", *entries))
    assert found.messages[0].edits == [("total.py", "old\n", "\nnew\n")]
    assert found.commands == [("make", 2, "no rule")]
    assert tagged(found) == [("- [x] Convert", "task-list"), ("> Which?\n\nSQLite", "reply")]


def test_roos_successor_and_a_moved_session_folder(home, monkeypatch):
    path = task(home / STORAGE / "zoocodeorganization.zoo-code/tasks/1", ("say", "text", "Why?"))
    monkeypatch.setenv("CLINE_SESSION_DATA_DIR", str(home / "moved"))
    session = write(home / "moved/s/s.messages.json", {})
    assert (list(ROO.find(this_machine())), list(CLINE.find(this_machine()))) == ([path], [session])


def test_the_tasks_of_kilo_codes_older_extension(home, service):
    task = home / ".vscode-server/data/User/globalStorage/kilocode.kilo-code/tasks/t1/ui_messages.json"
    write(task, '[{"ts": 1772791200000, "type": "say", "say": "text", "text": "Fix it"}]')
    assert (service.importer.run().by_source, service.importer.import_path(task).imported) == ({"kilo-code": 1}, 0)
