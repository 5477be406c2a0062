import json
from uuid import UUID

import pytest
import zstandard
from histories import Reading, assert_prefixes_change_nothing, at, codex_turn, edited, jsonl, read, rollout, write
from hypothesis import given
from hypothesis import strategies as st

from work_memory.sources import this_machine
from work_memory.sources.agents.codex import SOURCE
from work_memory.sources.base import Bookmark


def header(second=0, thread="t1", **extra):
    return rollout(second, "session_meta", id=thread, cwd="/code/shop", git={"branch": "main"}, **extra)


def call(call_id, name, **arguments):
    return rollout(
        2, "response_item", type="function_call", name=name, call_id=call_id, arguments=json.dumps(arguments)
    )


def output(call_id, text):
    return rollout(3, "response_item", type="function_call_output", call_id=call_id, output=text)


def completed(kind, **item):
    return rollout(1, "event_msg", type="item_completed", item={"type": kind, **item})


def home_file(home, thread):
    return home / f".codex/sessions/2026/03/06/rollout-2026-03-06T10-00-00-{thread}.jsonl"


PATCH = "*** Begin Patch\n*** Update File: total.py\n*** End Patch"
LOG = [
    header(),
    rollout(0, "turn_context", model="gpt-5", cwd="/code/shop"),
    *codex_turn(1, "# Open tabs\n## My request for Codex:\nWhy the drift?", "Floats."),
    call("a", "exec_command", cmd="pytest"),
    output("a", "Process running with session ID 7\nOutput:\n"),
    call("b", "shell", command=["zsh", "-lc", "ls src"]),
    output("b", json.dumps({"output": "no src", "metadata": {"exit_code": 2}})),
    rollout(3, "turn_context", model="gpt-6", cwd="/code/other"),
    rollout(3, "response_item", type="custom_tool_call", name="apply_patch", call_id="c", input=PATCH),
    output("c", "Success. Updated the following files:"),
    call("d", "write_stdin", session_id=7),
    output("d", "Process exited with code 1\nOutput:\n1 failed"),
    *codex_turn(4, "Use narwhals", "No."),
    rollout(5, "event_msg", type="thread_rolled_back", num_turns=1),
    *codex_turn(6, "Use cents", "Done."),
]


def test_a_rollout(home):
    write(home / ".codex/session_index.jsonl", [{"id": "t1", "thread_name": name} for name in ("Old", "Rounding")])
    found = read(write(home_file(home, "t1"), LOG))
    assert [text for _, text in found.said] == ["Why the drift?", "Floats.", "Use cents", "Done."]
    assert found.commands == [("pytest", 1, "1 failed"), ("ls src", 2, "no src")]
    assert (edited(found.messages[1]), found.messages[1].tags) == (["/code/other/total.py"], ("gpt-5",))
    assert (found.chats[0].title, found.chats[0].branch, found.problems, found.unknown) == ("Rounding", "main", [], [])


@given(cuts=st.lists(st.floats(0, 1), max_size=8))
def test_any_prefixes_then_the_whole(home, cuts):
    assert_prefixes_change_nothing(home / "r.jsonl", LOG, cuts, SOURCE)


def test_a_compressed_rollout_is_the_same_rollout(home):
    plain = read(write(home / "r.jsonl", LOG))
    path = write(home / ".codex/archived_sessions/rollout-t1.jsonl.zst", zstandard.compress(jsonl(LOG)))
    assert list(SOURCE.find(this_machine())) == [path]
    assert read(path).messages == plain.messages
    assert "damaged" in read(write(path, b"not compressed")).problems[0].reason


def test_the_paginated_form_keeps_the_ids(home):
    log = [
        header(history_mode="paginated"),
        completed("UserMessage", content=[{"type": "text", "text": "Why?"}]),
        call("a", "exec_command", cmd="make"),
        completed("CommandExecution", id="a", command=["sh", "-c", "make"], exit_code=2, aggregated_output="boom"),
        output("a", "Process exited with code 2\nOutput:\nboom"),
        completed("CommandExecution", id="b", command=["ls", "my dir"], cwd="file:///code", exit_code=0),
        completed("FileChange", changes={"/code/shop/a.py": {}}),
        completed("AgentMessage", content=[{"type": "Text", "text": "Floats."}]),
        codex_turn(1, "", "Floats.")[-1],
    ]
    found = read(write(home / "a.jsonl", log))
    assert found.said == [("user", "Why?"), ("assistant", "Floats.")]
    assert found.commands == [("make", 2, "boom"), ("ls 'my dir'", 0, "")]
    assert (edited(found.messages[0]), found.messages[2].cwd) == (["/code/shop/a.py"], "/code")
    assert (
        read(write(home / "b.jsonl", [header(), *codex_turn(1, "Why?", "Floats.")])).by_id.keys() < found.by_id.keys()
    )


@pytest.mark.parametrize("extra", [{}, {"forked_from_id": "t1"}])
def test_a_fork_drops_its_copy_of_the_parent(home, extra):
    parent = write(home_file(home, "t1"), [header(), *codex_turn(1, "Why?", "Floats."), *codex_turn(2, "Go", "Gone.")])
    log = [
        header(100, "t2", **extra),
        header(100),
        *codex_turn(100, "Why?", "Floats."),
        *codex_turn(300, "Go", "Went."),
    ]
    fork = home_file(home, "t2")
    assert_prefixes_change_nothing(fork, log, [step / 30 for step in range(30)], SOURCE)
    assert read(fork).said == [("user", "Go"), ("assistant", "Went.")]
    parent.unlink()
    assert len(read(fork).said) == 4


def test_each_revert_starts_a_rollout_and_withdraws_what_it_left_behind(home):
    found = Reading()

    def revert(number, base, kept, *prompts):
        name = f"t1_{UUID(int=number)}" if number else "t1"
        history = base and {"thread_id": str(base), "end_ordinal_exclusive": kept}
        log = [header(timestamp=at(number), history_mode="paginated", history_base=history)]
        log += [completed("UserMessage", content=prompt) for prompt in prompts]
        found.bookmark = Bookmark()
        found.read(write(home_file(home, name), [line | {"ordinal": kept + n} for n, line in enumerate(log)]))
        return [text for _, text in found.said]

    assert revert(0, None, 0, "a", "b", "c") == ["a", "b", "c"]
    assert revert(1, "t1", 3, "d", "e") == ["a", "b", "d", "e"]
    assert revert(2, UUID(int=1), 5, "f") == ["a", "b", "d", "f"]
    assert revert(3, "t1", 2, "g") == ["a", "g"]
    assert revert(4, None, 0, "h") == ["h"]


def test_a_subagent_has_no_user(home):
    found = read(write(home / "a.jsonl", [header(source={"subagent": "review"}), *codex_turn(1, "Review", "Fine.")]))
    assert [(message.role, *message.tags) for message in found.messages] == [
        ("system", "subagent"),
        ("assistant", "subagent"),
    ]


def test_the_earliest_rollouts(home):
    context = codex_turn(0, "<environment_context>x</environment_context>", "")[0]
    items = [line["payload"] for line in (context, *codex_turn(1, "Why?", "Floats.")) if line["type"] != "event_msg"]
    found = read(write(home / "a.jsonl", [{"id": "t1", "timestamp": at(0)}, {"record_type": "state"}, *items]))
    assert (found.said, found.unknown) == ([("user", "Why?"), ("assistant", "Floats.")], [])


def script(call_id, source):
    return rollout(2, "response_item", type="custom_tool_call", name="exec", call_id=call_id, input=source)


def printed(call_id, *results, state="completed"):
    texts = [f"Script {state}\nWall time 1.0 seconds\nOutput:\n", *map(json.dumps, results)]
    return output(call_id, [{"type": "input_text", "text": text} for text in texts])


TOOLS_LOG = [
    header(),
    *codex_turn(1, "# Files mentioned\n## My request:\nFix it", "<proposed_plan>\nRound\n</proposed_plan>"),
    *codex_turn(1, "Implement the plan.", "On it"),
    call("p", "update_plan", plan=[{"step": "Round", "status": "pending"}]),
    call("q", "request_user_input", questions=[{"id": "how", "question": "Round how?"}]),
    output("q", json.dumps({"answers": {"how": {"answers": ["To even"]}}})),
    script("a", "text(await Promise.all([tools.exec_command({cmd: 'ls'}), tools.exec_command({cmd: 'pytest'})]))"),
    printed("a", [{"exit_code": 0, "output": "a.py"}, {"session_id": 7, "output": "KeyError\n"}]),
    script("b", "text(await tools.write_stdin({session_id: 7}))"),
    printed("b", state="running with cell ID 3"),
    call("c", "wait", cell_id="3"),
    printed("c", {"exit_code": 1, "output": "1 failed"}),
    script("d", f"await tools.apply_patch({json.dumps(PATCH)})"),
    printed("d"),
    script("e", f"await tools.apply_patch({json.dumps(PATCH.replace('total', 'refused'))})"),
    printed("e", state="failed"),
    script("f", "await tools.exec_command({cmd: 'make'}); for (const cmd of all) tools.exec_command({cmd})"),
    rollout(3, "event_msg", type="exec_command_end", call_id="inner", command=["sh", "-c", "make"], exit_code=0),
    call("g", "remote_shell", cmd="make"),
    call("p2", "update_plan", plan=[{"step": "Round", "status": "completed"}]),
    rollout(4, "compacted", message="Another language model started to solve this.\nWe round."),
]


def test_scripts_plans_questions_and_tasks(home):
    found = read(write(home / "r.jsonl", TOOLS_LOG))
    assert [(each.text, *each.tags) for each in found.messages if each.role] == [
        ("Fix it",),
        ("Round", "plan", "plan-approved"),
        ("Implement the plan.",),
        ("On it",),
        ("- [x] Round", "task-list"),
        ("> Round how?\n\nTo even", "reply"),
        ("We round.", "summary", "compaction-summary"),
    ]
    assert found.commands == [("ls", 0, ""), ("pytest", 1, "KeyError\n1 failed"), ("make", 0, "")]
    assert edited(found.messages[3]) == ["/code/shop/total.py"]
    assert (found.problems, found.unknown) == ([], ["command that a script computes", "tool remote_shell"])


@pytest.mark.parametrize("step", [1, 2, 3, 5])
def test_reading_tools_line_by_line_equals_reading_whole(home, step):
    stepwise = Reading()
    for count in [*range(1, len(TOOLS_LOG), step), len(TOOLS_LOG)]:
        stepwise.read(write(home / "r.jsonl", TOOLS_LOG[:count]), SOURCE)
    assert stepwise.by_id == read(home / "r.jsonl").by_id


def test_a_rollback_takes_extras_too(home):
    log = [*TOOLS_LOG, rollout(5, "event_msg", type="thread_rolled_back", num_turns=1)]
    assert [each.text for each in read(write(home / "r.jsonl", log)).messages] == ["Fix it", "Round"]


@pytest.mark.parametrize("source", [{"subagent": {"other": "guardian"}}, {"internal": "guardian"}])
def test_an_approval_review_is_left_out(home, source):
    log = [header(source=source), *TOOLS_LOG[1:]]
    assert read(write(home / "r.jsonl", log)).messages == []


def test_automatic_sessions_go_under_the_thread_that_the_user_began(home, service):
    for thread, parent in (("t2", "t1"), ("t3", "t2")):
        opening = header(thread=thread, source={"subagent": "review"}, parent_thread_id=parent)
        write(home_file(home, thread), [opening, *codex_turn(1, "Review", "Fine.")])
    assert service.importer.run().imported == 4
    assert {event.session_id for event in service.events()} == {"t1"}


def test_a_patch_after_cd_is_an_edit_and_a_refused_script_ran_nothing(home):
    patch = "cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.py\n+cents\n*** End Patch\nEOF"
    applied = "Exit code: 0\nOutput:\nSuccess. Updated the following files:\nA a.py"
    refused = [{"text": "Script failed\nOutput:\n"}, {"text": 'Script error:\nRejected("rejected by user")'}]
    script = "await tools.exec_command({cmd: 'git push'})"
    log = [
        rollout(0, "session_meta", id="t1", cwd="/code/shop"),
        *codex_turn(1, "Why?", "Patching."),
        rollout(
            2, "response_item", type="function_call", name="shell_command", call_id="a", arguments={"command": patch}
        ),
        rollout(3, "response_item", type="function_call_output", call_id="a", output=applied),
        rollout(4, "response_item", type="custom_tool_call", name="exec", call_id="b", input=script),
        rollout(5, "response_item", type="custom_tool_call_output", call_id="b", output=refused),
    ]
    found = read(write(home / "rollout.jsonl", log))
    assert found.messages[1].edits == [("/code/shop/src/a.py", "", "cents")]
    assert [command for command, *_ in found.commands] == [patch]
