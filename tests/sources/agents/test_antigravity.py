import json

from agent_histories import ANTIGRAVITY, FILE, asked, placed, step, steps
from histories import at, claude_id, read, tagged, write

BRAIN = "C:\\Users\\ann\\.gemini\\antigravity\\brain\\s1"


def document(index, name, content):
    return steps(index, "write_to_file", {"TargetFile": f"{BRAIN}\\{name}", "CodeContent": content}, "CODE_ACTION")


def test_its_own_documents_are_plans_tasks_and_summaries_and_no_edits(home):
    approval = "Comments on artifact URI: file:///c%3A/brain/s1/implementation_plan.md\n"
    approval += "\nThe user has approved this document.\n"
    done = {"TargetFile": f"{BRAIN}\\task.md", "TargetContent": "[/]", "ReplacementContent": "[x]"}
    log = [
        asked(0, "Fix it"),
        *document(1, "implementation_plan.md", "Draft"),
        *document(3, "implementation_plan.md", "Use cents"),
        asked(5, "", lead=approval),
        *document(6, "task.md", "- [/] Convert"),
        *steps(8, "replace_file_content", done, "CODE_ACTION"),
        *steps(10, "ask_question", {"questions": [{"question": "Which?"}]}, "ASK_QUESTION", "At: noon\nA1: Cents"),
        step(
            12, "CHECKPOINT", "# USER Objective:\nCents\n\n# Previous Session Summary:\nSo far\n# Conversation Logs\nx"
        ),
        *document(13, "walkthrough.md", "All in cents"),
    ]
    found = read(placed(home, "antigravity", log))
    assert tagged(found) == [
        ("Use cents", "plan", "plan-approved"),
        ("- [x] Convert", "task-list"),
        ("> Which?\n\nCents", "reply"),
        ("So far", "summary", "compaction-summary"),
    ]
    assert (found.said[-1], found.chats[0].title) == (("assistant", "All in cents"), "Cents")
    assert not any(message.edits for message in found.messages)


def test_results_go_by_number_and_a_background_command_ends_in_a_message(home):
    calls = [{"name": "run_command", "args": {"CommandLine": line}} for line in ("make", "ls")]
    ended = 'content=Task id "s1/task-2" finished with result:\n\n\t\t\t\tThe command failed with exit code: 2\n'
    log = [
        step(3, "RUN_COMMAND", "The command completed successfully."),
        step(1, "PLANNER_RESPONSE", tool_calls=calls),
        step(2, "RUN_COMMAND", "Tool is running as a background task with task id: s1/task-2\n", status="RUNNING"),
        step(4, "SYSTEM_MESSAGE", f"{ended}\t\t\t\tOutput:\n\t\t\t\tno rule\n\nLog: file:///x\n</SYSTEM_MESSAGE>"),
        *steps(5, "write_to_file", {"TargetFile": FILE}, "CODE_ACTION", status="ERROR"),
    ]
    assert read(placed(home, "antigravity", log)).commands == [("make", 2, "no rule"), ("ls", 0, "")]


def test_a_prompt_with_an_earlier_number_undoes(home, service):
    placed(home, "antigravity", log := [*ANTIGRAVITY, asked(6, "Use floats"), step(7, "PLANNER_RESPONSE", "Floats.")])
    service.importer.run()
    placed(home, "antigravity", [*log, asked(6, "Use cents", created_at=at(30))])
    service.importer.run()
    assert [event.text for event in service.events()][3:] == ["Use cents"]


def test_the_short_transcript_is_read_only_without_the_full_one(home):
    full = placed(home, "antigravity", ANTIGRAVITY)
    short = json.loads(json.dumps(ANTIGRAVITY))
    for call in (call for each in short for call in each.get("tool_calls", ())):
        call["args"] = {key: json.dumps(value) for key, value in call["args"].items()}
    expected, path = read(full).by_id, write(full.with_name("transcript.jsonl"), short[:-1])
    assert read(path).by_id == expected
    full.unlink()
    assert read(write(path, short)).by_id == expected


def test_the_project_is_the_stated_one_and_a_subagent_joins_its_parent(home, service):
    child = claude_id(5)
    started = steps(1, "invoke_subagent", {}, "INVOKE_SUBAGENT", f'{{"conversationId":  "{child}"}}')
    path = placed(home, "antigravity", [asked(0, "Fix it"), *started])
    write(path.parents[3] / child / ".system_generated/logs" / path.name, [asked(9, "Look around")])
    write(path.parents[4] / "history.jsonl", [{"workspace": "/code/till", "conversationId": "s1"}])
    service.importer.run()
    assert [(each.session_id, each.role, each.repo_path) for each in service.events()] == [
        ("s1", "user", "/code/till"),
        ("s1", "system", "/code/till"),
    ]
