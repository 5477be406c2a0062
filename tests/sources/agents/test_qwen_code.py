from agent_histories import QWEN, placed, qwen, qwen_call
from histories import claude_id, read, tagged, write


def notice(number, subtype, **payload):
    return qwen(number, "system", subtype=subtype, systemPayload=payload)


def test_what_nobody_typed_is_left_out(home):
    log = [
        qwen(1, "user", "Fix it", "<qwen:user-prompt-submit-context>\nRules\n</qwen:user-prompt-submit-context>"),
        qwen(2, "user", "See a.py", "\n--- Content from referenced files ---", "secret = 1"),
        qwen(3, "user", "Expanded", systemPayload={"displayText": "As typed"}),
        qwen(4, "user", "Tick", subtype="cron"),
        qwen(5, "user", "From a mod", provenance="mod_prompt"),
        qwen(6, "system", "<system-reminder>yolo</system-reminder>", subtype="permission_context_snapshot"),
    ]
    assert [text for _, text in read(placed(home, "qwen", log)).said] == ["Fix it", "See a.py", "As typed"]


def test_plans_replies_tasks_summaries_and_titles(home):
    refused = {"error": "[Operation Cancelled] Reason: User did not allow tool call"}
    questions = {"questions": [{"header": "Unit", "question": "Which unit?"}]}
    history = [{"role": "user", "parts": [{"text": "So far\n\nResume the prior task using the summary above."}]}]
    log = [
        *qwen_call(1, "exit_plan_mode", {"plan": "Floats"}, refused),
        *qwen_call(3, "exit_plan_mode", {"plan": "Cents"}, {"output": "User approved. You can now start coding."}),
        *qwen_call(5, "ask_user_question", questions, {"output": "User has provided:\n\n**Unit**: Cents"}),
        *qwen_call(7, "todo_write", {"todos": [{"content": "Convert", "status": "pending"}]}, {"output": "Done"}),
        *qwen_call(9, "run_shell_command", {"command": "rm -r ."}, refused),
        notice(11, "chat_compression", compressedHistory=history),
        notice(12, "custom_title", customTitle="Cents"),
    ]
    found = read(placed(home, "qwen", log))
    assert tagged(found) == [
        ("Floats", "plan", "plan-rejected"),
        ("Cents", "plan", "plan-approved"),
        ("> Which unit?\n\nCents", "reply"),
        ("- [ ] Convert", "task-list"),
        ("So far", "summary", "compaction-summary"),
    ]
    assert (found.commands, found.chats[0].title) == ([], "Cents")


def test_a_background_command_ends_in_a_notification(home):
    log = qwen_call(
        1, "run_shell_command", {"command": "make"}, {"output": "Background shell started.\nid: bg_0123abcd"}
    )
    ended = "<task-notification><task-id>bg_0123abcd</task-id><exit-code>2</exit-code></task-notification>"
    found = read(placed(home, "qwen", [*log, qwen(3, "user", ended, subtype="notification")]))
    assert (found.commands, found.said) == ([("make", 2, "")], [])


def test_a_rewind_undoes_and_a_subagent_joins_its_parent(home, service):
    path = placed(home, "qwen", log := [*QWEN, qwen(7, "user", "Use floats")])
    helper = qwen(30, "user", "Look around", isSidechain=True, agentId="explore")
    write(path.parent.parent / "subagents/s1/agent-explore.jsonl", [helper])
    service.importer.run()
    placed(home, "qwen", [*log, notice(8, "rewind") | {"parentUuid": claude_id(6)}, qwen(9, "user", "Use cents")])
    service.importer.run()
    later = [(each.session_id, each.role, each.text) for each in service.events()][3:]
    assert later == [("s1", "user", "Use cents"), ("s1", "system", "Look around")]
