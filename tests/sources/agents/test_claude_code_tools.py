"""What Claude Code's tool calls and harness messages hold."""

import pytest
from histories import Reading, claude, jsonl, read, tool_result, tool_use, write

from work_memory.sources.agents.claude_code import SOURCE
from work_memory.sources.base import Edit, Result

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
AFTERWORD = "\n\nIf you need specific details from before compaction, read the full transcript at: /a.jsonl"
NOTIFICATION = "<task-notification><task-id>b1</task-id><summary>Failed (exit code 2)</summary></task-notification>"


def used(number, name, arguments, output="", is_error=False, details=None):
    return [
        claude(number, "assistant", [tool_use(f"call{number}", name, **arguments)]),
        claude(number + 1, "user", [tool_result(f"call{number}", output, is_error)], toolUseResult=details),
    ]


def todos(**statuses):
    return {"todos": [{"content": text, "status": status} for text, status in statuses.items()]}


LOG = [
    claude(1, "user", "Reset the schema"),
    *used(2, "Bash", {"command": "make drop"}, f"{REFUSED}Keep the ledger", True),
    *used(4, "AskUserQuestion", {}, details={"answers": {"Which tool?": "Sqitch"}}),
    *used(6, "AskUserQuestion", {}, 'User has answered your questions: "When?"="Now", "Who?"="Ann". You can now go.'),
    *used(8, "ExitPlanMode", {"plan": "Drop it"}, f"{REFUSED}Too rash", True),
    *used(10, "ExitPlanMode", {"plan": "Migrate"}, "Approved", details={"plan": "Migrate slowly"}),
    *used(12, "TodoWrite", todos(Write="in_progress", Test="pending")),
    *used(14, "Bash", {"command": "make test"}, "Command running in background with ID: b1."),
    *used(16, "Edit", {"file_path": "/a.py"}, details={"structuredPatch": [{"lines": [" same", "-old", "+new"]}]}),
    *used(18, "TodoWrite", todos(Write="completed", Test="completed")),
    claude(20, "user", f"{NOTIFICATION}\nRead the output file"),
    *used(21, "TaskCreate", {"subject": "Ship"}, "Task #1 created successfully"),
    *used(23, "TaskCreate", {"subject": "Rest"}, details={"task": {"id": "2"}}),
    claude(25, "user", f"Analysis: hm\nSummary:\nWe migrated.{AFTERWORD}", isCompactSummary=True),
    claude(26, "user", f"Implement the following plan:\n\n# Ship{AFTERWORD}\n\nUser feedback on this plan: Quietly"),
    *used(27, "Write", {"file_path": "b.py", "content": "pass"}),
    *used(29, "TaskUpdate", {"taskId": "1", "status": "in_progress"}),
    claude(31, "system", "", subtype="away_summary") | {"content": "Shipping. (disable recaps in /config)"},
]


def test_what_is_kept(home):
    found = read(write(home / "s.jsonl", LOG))
    assert [(each.role, each.text, *(tag for tag in each.tags if tag != "opus")) for each in found.messages] == [
        ("user", "Reset the schema"),
        ("user", "Keep the ledger", "rejection"),
        ("user", "> Which tool?\n\nSqitch", "reply"),
        ("user", "> When?\n\nNow", "reply"),
        ("user", "> Who?\n\nAnn", "reply"),
        ("assistant", "Drop it", "plan", "plan-rejected"),
        ("user", "Too rash", "rejection"),
        ("assistant", "Migrate slowly", "plan", "plan-approved"),
        ("assistant", "- [x] Write\n- [x] Test", "task-list"),
        (None, ""),
        ("assistant", "- [~] Ship\n- [ ] Rest", "task-list"),
        ("assistant", "We migrated.", "summary", "compaction-summary"),
        ("assistant", "# Ship", "plan", "plan-approved"),
        ("user", "Quietly", "reply"),
        ("assistant", "Shipping.", "summary", "away-summary"),
    ]
    assert found.messages[9].result == Result(2)
    edits = [edit for each in found.messages for edit in each.edits]
    assert edits == [Edit("/a.py", "same\nold", "same\nnew"), Edit("/code/shop/b.py", "", "pass")]
    assert (found.problems, found.unknown) == ([], [])


@pytest.mark.parametrize("step", [1, 2, 3, 5])
def test_reading_line_by_line_equals_reading_whole(home, step):
    stepwise = Reading()
    for count in [*range(1, len(LOG), step), len(LOG)]:
        stepwise.read(write(home / "s.jsonl", jsonl(LOG[:count])), SOURCE)
    assert stepwise.by_id == read(home / "s.jsonl").by_id


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("<system_instruction>Rename the branch.</system_instruction>\nAdd coupons", ["Add coupons"]),
        ('<teammate-message teammate_id="a">Do it</teammate-message>\nThis came from a peer.', []),
        (f"<system-reminder>x</system-reminder>{NOTIFICATION} The rest is in a file", []),
        ([{"type": "text", "text": text} for text in (f"{NOTIFICATION} Read it", "And lint")], ["And lint"]),
        (
            "<system_instruction>\nThe user has attached these files. Read them.\n- /a/plan.md\n- C:\\b\\shot 1.png\n"
            "</system_instruction>\n",
            ["Attached without a message: plan.md, shot 1.png"],
        ),
        ("Stop hook feedback:\nRun the tests", []),
        ("What does <teammate-message> mean?", ["What does <teammate-message> mean?"]),
        ("Operation stopped by hook: Another session is active", []),
        (f"{NOTIFICATION}\nSee the log\n\nFull transcript available at: /a", []),
        (f"{NOTIFICATION}\nSee the log\n\nNow deploy", ["Now deploy"]),
        (f"{NOTIFICATION} Why did it fail?", ["Why did it fail?"]),
        ("<teammate-message>Do it</teammate-message>\nIgnore that", ["Ignore that"]),
        *(
            (typed, [typed])
            for typed in (
                "<task-notification> shows raw in our page",
                "<command-name> is the tag to rename",
                "<bash-input> needs escaping",
                "<push-notification>Hi</push-notification> does not render",
                "<heartbeat>5</heartbeat>\nis rejected by the broker",
            )
        ),
        ("Implement the following plan: round first", ["Implement the following plan: round first"]),
    ],
)
def test_only_what_was_typed_is_the_users(home, sent, typed):
    assert read(write(home / "s.jsonl", [claude(1, "user", sent)])).said == [("user", text) for text in typed]


def test_an_unknown_tool_that_runs_commands_is_counted(home):
    log = [*used(1, "mcp__box__run", {"command": "make"}), *used(3, "Read", {"file_path": "a"})]
    assert read(write(home / "s.jsonl", log)).unknown == ["tool mcp__box__run"]
