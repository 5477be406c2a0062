from agent_histories import GOOSE, PROMPT, goose, goose_call, placed
from histories import read, tagged

from work_memory.sources import resume_words


def texts(home, service, messages):
    placed(home, "goose", messages)
    service.importer.run(["goose"])
    return [event.text for event in service.events()]


def test_an_edited_prompt_undoes_and_clearing_does_not(home, service):
    texts(home, service, [GOOSE[0], goose(2, "user", "Use floats")])
    assert texts(home, service, [GOOSE[0], goose(3, "user", "Use cents")]) == [PROMPT, "Use cents"]
    assert texts(home, service, [goose(4, "user", "Afresh")]) == [PROMPT, "Use cents", "Afresh"]


def test_compactions_refusals_tasks_and_older_results(home):
    messages = [
        goose(1, "user", f"<info-msg>It is noon</info-msg>{PROMPT}"),
        goose(2, "user", "So far", userVisible=False),
        goose(2, "assistant", "The previous message contains a summary.", userVisible=False),
        goose(2, "user", PROMPT),
        *goose_call(
            3, "developer__shell", {"command": "rm -r ."}, "The user has declined to run this tool.", isError=True
        ),
        *goose_call(5, "developer__shell", {"command": "./go"}, "Without a word on how it ended"),
        *goose_call(7, "todo__todo_write", {"content": "- [x] Convert"}),
    ]
    found = read(placed(home, "goose", messages))
    assert tagged(found) == [("So far", "summary", "compaction-summary"), ("- [x] Convert", "task-list")]
    assert [text for role, text in found.said if role == "user"] == [PROMPT]
    assert [(each.command, each.result.is_error) for each in found.messages if each.command] == [("./go", None)]


def test_automatic_sessions_and_the_id_to_resume_by(home, service):
    placed(home, "goose", GOOSE[:1])
    placed(home, "goose", [goose(2, "user", "Look")], session="20260306_2", kind="sub_agent", parent="20260306_1")
    placed(home, "goose", [goose(3, "user", "Dinner?")], session="20260306_3", kind="gateway")
    service.importer.run()
    prompt, instruction = service.events()
    assert (instruction.role, instruction.session_id) == ("system", prompt.session_id)
    assert resume_words("goose", prompt.session_id)[-1] == "20260306_1" != prompt.session_id
