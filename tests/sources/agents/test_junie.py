from agent_histories import JUNIE, junie, placed
from histories import read, tagged, write


def response(words):
    return {"kind": "UserResponseEvent", "prompt": words}


def test_responses_plans_and_subagents(home):
    def command(name, *later):
        waits = junie(
            1, "TerminalBlockUpdatedEvent", "INPUT_REQUIRED", stepId=name, command=name, approvalRequest={"id": 1}
        )
        return [waits, response(later[0]), junie(2, "TerminalBlockUpdatedEvent", stepId=name, status=later[1])]

    log = [
        JUNIE[0],
        *command("ls", 'Always allow ("ls")', "COMPLETED"),
        *command("rm", "Keep the migrations", "REJECTED"),
        {"kind": "UserAsyncResponseEvent", "entries": [{"question": "Which?", "answer": "Cents"}]},
        junie(3, "SuggestPlanEvent", sections=[{"name": "Aim", "content": "Cents"}]),
        junie(4, "AgentPlanUpdatedEvent", items=[{"description": "Convert", "status": "DONE"}]),
        junie(5, "MarkdownBlockUpdatedEvent", stepId="m", text="Looked", agent={"kind": "SubAgent"}),
        junie(6, "EnvironmentVariablesUpdatedEvent", env=[{"key": "TOKEN"}]),
        junie(7, "HologramEvent"),
    ]
    path = placed(home, "junie", log)
    write(path.parent.with_name("index.jsonl"), [{"sessionId": "s1", "projectDir": "/code/till", "taskName": "Cents"}])
    found = read(path)
    assert tagged(found) == [
        ("Keep the migrations", "rejection"),
        ("> Which?\n\nCents", "reply"),
        ("## Aim\n\nCents", "plan"),
        ("- [x] Convert", "task-list"),
        ("Looked", "subagent"),
    ]
    assert (found.commands, found.unknown) == ([("ls", None, "")], ["HologramEvent"])
    assert (found.chats[0].cwd, found.chats[0].title) == ("/code/till", "Cents")
