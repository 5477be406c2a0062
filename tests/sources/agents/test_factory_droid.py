from agent_histories import DROID, DROID_HEADER, droid, droid_call, placed
from histories import read, tagged, write


def test_plans_replies_tasks_and_summaries(home):
    log = [
        DROID_HEADER,
        droid(1, "user", "Rules", visibility="llm_only"),
        droid(2, "user", "Fix @a.py", "Contents of /code/shop/a.py (lines 1-1 of 1):\nsecret = 1"),
        *droid_call(3, "ExitSpecMode", {"plan": "Floats"}, "Error: Plan not approved - remaining in Spec Mode.", True),
        *droid_call(5, "ExitSpecMode", {"plan": "Cents"}, '{"approved": true, "userComment": "Keep the API"}'),
        *droid_call(7, "AskUser", {}, "1. [question] Which?\n[answer] Cents\n\n2. [question] When?\n[answer] Now"),
        *droid_call(9, "TodoWrite", {"todos": "1. [completed] Convert\n2. [pending] Test"}, "TODO List Updated"),
        *droid_call(11, "Execute", {"command": "rm -r ."}, "Error: Tool execution cancelled by user", True),
        {"type": "compaction_state", "id": "k", "summaryText": "So far"},
    ]
    found = read(placed(home, "droid", log))
    assert (found.said[0], found.commands, found.unknown) == (("user", "Fix @a.py"), [], [])
    assert tagged(found) == [
        ("Floats", "plan", "plan-rejected"),
        ("Cents", "plan", "plan-approved"),
        ("Keep the API", "reply"),
        ("> Which?\n\nCents", "reply"),
        ("> When?\n\nNow", "reply"),
        ("- [x] Convert\n- [ ] Test", "task-list"),
        ("So far", "summary", "compaction-summary"),
    ]


def test_a_subagent_is_stored_under_its_parent(home, service):
    path = placed(home, "droid", DROID[:2])
    write(path.with_name("s2.jsonl"), [DROID_HEADER | {"id": "s2", "callingSessionId": "s1"}, droid(9, "user", "Look")])
    service.importer.run()
    assert [(each.session_id, each.role) for each in service.events()] == [("s1", "user"), ("s1", "system")]
