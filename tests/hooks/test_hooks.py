import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from histories import claude, codex_turn, copilot, rollout, write
from hypothesis import given
from hypothesis import strategies as st
from support import make_repo, run

from work_memory import Event, Origin
from work_memory.clients import CLIENTS
from work_memory.doctor.hook_errors import KEPT, log_error, log_path, recent_errors
from work_memory.hooks.events import answer, understand
from work_memory.hooks.payload import in_usual_spelling, is_idle
from work_memory.hooks.respond import respond
from work_memory.knowledge.statement import Statement
from work_memory.paths import Paths
from work_memory.store.shown import already_shown

ERROR = "ModuleNotFoundError: No module named 'invoice_totals'"
COPILOT = ERROR + "\n<shellId: 0 completed with exit code {}>"
QWEN = (
    f"Directory: (root)\nOutput (stdout and stderr combined): {ERROR}\nExecution Error: (none)\nExit Code: 1\n"
    "Signal: (none)\nProcess Group PGID: (none)"
)
PATCH = "*** Begin Patch\n*** Update File: a.py\n+x\n*** End Patch"


@pytest.fixture
def repo(service, home):
    folder = make_repo(home / "billing")
    (folder / "tax.py").write_text("RATE = 19\n")
    for statement in (
        Statement("Store invoice totals as integer cents", "decision"),
        Statement("The tax office audits this rate", "warning", files=["tax.py"]),
    ):
        service.knowledge.remember(statement, Origin(folder=str(folder)))
    return folder


def event(name, folder="", session="s", **fields):
    return {"hook_event_name": name, "session_id": session, "cwd": str(folder)} | fields


def context(*args, client="claude-code", **fields):
    given, hook_event = [], understand(client, event(*args, **fields))
    if hook_event.moment:
        respond(hook_event, Paths.resolve(), given.append)
    return "".join(given)


def test_each_moment_gives_its_context_once_per_session(repo):
    prompt = {"prompt": "How do we store invoice totals?"}
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(repo / "tax.py")}}
    assert context("UserPromptSubmit", repo, prompt="Translate the onboarding emails") == ""
    given = context("UserPromptSubmit", repo, **prompt)
    assert given.startswith("<work-memory>") and given.endswith("</work-memory>")
    assert "integer cents" in given and "tax office" not in given
    assert "tax office" in context("PreToolUse", repo, **edit)
    assert context("UserPromptSubmit", repo, **prompt) == context("PreToolUse", repo, **edit) == ""
    assert context("SessionStart", repo) == ""
    standing = context("SessionStart", repo, "next")
    assert "integer cents" in standing and "tax office" in standing


def test_context_comes_only_from_the_current_repository(repo, home):
    other = make_repo(home / "web")
    assert context("SessionStart", other) == context("UserPromptSubmit", other, prompt="invoice totals cents") == ""
    assert "cents" in context("sessionStart", client="cursor", workspace_roots=[str(other), str(repo)])


def test_a_failed_command_brings_the_earlier_fix(service, repo):
    origin, command = Origin(folder=str(repo), session_id="earlier"), "python report.py"
    service.writer.write(
        Event(event_type="command", text=f"{command}\n{ERROR}", command_text=command, exit_code=1), origin
    )
    service.store_command("pip install -e plugins/totals", origin, exit_code=0)
    service.store_command(command, origin, exit_code=0)
    failed = {"tool_name": "Bash", "tool_input": {"command": command}}
    assert context("PostToolUseFailure", repo, **failed, error="Exit code 1\nPermission denied") == ""
    assert "pip install -e" in context("PostToolUseFailure", repo, **failed, error=f"Exit code 1\n{ERROR}")
    assert context("PostToolUseFailure", repo, **failed, error=f"Exit code 1\n{ERROR}") == ""


def test_stop_captures_the_chat_without_what_was_injected(service, repo, home):
    said = f"Why do refunds drift? {context('SessionStart', repo, 's1')}"
    transcript = write(home / "s1.jsonl", [claude(1, "user", said, cwd=str(repo))])
    assert context("Stop", repo, "s1", transcript_path=str(transcript)) == ""
    assert [hit.event.text for hit in service.search("refunds").hits] == ["Why do refunds drift?"]
    assert context("UserPromptSubmit", repo, "s1", prompt="Why do refunds drift?") == ""


def test_capture_honours_exclusions_and_takes_no_other_file(service, home):
    write(service.paths.config, "[exclude]\nsources = ['claude-code']\n")
    for transcript in (write(home / "s1.jsonl", [claude(1, "user", "hi")]), write(home / "a.txt", "hi"), home / "gone"):
        context("PreCompact", home, transcript_path=str(transcript))
    assert service.status()["events"] == 0


@pytest.mark.parametrize(("exclude", "stored"), [("", ["billing"]), ("repos = ['billing']", [])])
def test_a_transcript_that_names_no_folder_belongs_to_the_hooks(service, repo, home, exclude, stored):
    write(service.paths.config, f"[exclude]\n{exclude}\n")
    start = copilot(0, "session.start", sessionId="v1", vscodeVersion="1.151.0")
    path = home / ".vscode-server/data/User/workspaceStorage/id/GitHub.copilot-chat/transcripts/v1.jsonl"
    write(path, [start, copilot(1, "user.message", content="Why do refunds drift?")])
    context("Stop", repo, "v1", client="vscode", transcript_path=str(path))
    assert [hit.event.repo_name for hit in service.search("refunds").hits] == stored


def test_without_a_transcript_path_the_clients_source_is_read(service, home):
    chat = [rollout(0, "session_meta", id="c1", cwd=str(home)), *codex_turn(1, "Why?", "Because.")]
    write(home / ".codex/sessions/2026/03/06/rollout-2026-03-06T10-00-00-c1.jsonl", chat)
    context("Stop", home, client="codex", transcript_path=None)
    assert service.status()["events"] == 2


@pytest.mark.parametrize(
    ("name", "tool", "result", "has_failed"),
    [
        ("PostToolUseFailure", "Bash", {"error": f"Exit code 1\n{ERROR}"}, True),
        ("PostToolUseFailure", "Bash", {"error": ERROR, "is_interrupt": True}, False),
        ("PostToolUse", "Bash", {"tool_response": f"{ERROR}\n"}, True),
        ("PostToolUse", "Bash", {"tool_response": "12 passed\n"}, False),
        ("PostToolUse", "Read", {"tool_response": ERROR}, False),
        ("PostToolUse", "run_in_terminal", {"tool_response": ERROR}, True),
        ("PostToolUse", "Bash", {"tool_result": {"text_result_for_llm": COPILOT.format(1)}}, True),
        ("PostToolUse", "Bash", {"tool_result": {"text_result_for_llm": COPILOT.format(0)}}, False),
        ("AfterTool", "run_shell_command", {"tool_response": {"llmContent": f"Output: {ERROR}\nExit Code: 1"}}, True),
        ("AfterTool", "run_shell_command", {"tool_response": {"llmContent": f"Output: {ERROR}"}}, False),
        ("PostToolUseFailure", "run_shell_command", {"error": QWEN}, True),
        ("PostToolUseFailure", "bash", {"error": f"{ERROR}\n\n\nCommand exited with code 1"}, True),
        ("postToolUse", "Shell", {"tool_output": json.dumps({"exitCode": 2, "stderr": ERROR})}, True),
        ("postToolUse", "Shell", {"tool_output": json.dumps({"exitCode": 0, "stdout": ERROR})}, False),
    ],
)
def test_each_clients_way_of_reporting_a_failure(name, tool, result, has_failed):
    hook_event = understand("codex", event(name, tool_name=tool, tool_input={"command": "make"}, **result))
    assert not (has_failed and is_idle(event(name, tool_name=tool, **result)))
    assert (hook_event.moment, hook_event.text) == (("failure", ERROR) if has_failed else (None, ""))


@pytest.mark.parametrize(
    ("name", "tool", "arguments", "files"),
    [
        ("PreToolUse", "Write", {"path": "a.py"}, ["a.py"]),
        ("PreToolUse", "apply_patch", {"command": PATCH}, ["a.py"]),
        ("PreToolUse", "multi_replace_string_in_file", {"replacements": [{"filePath": "a.py"}] * 2}, ["a.py"]),
        ("AfterTool", "replace", {"file_path": "a.py"}, ["a.py"]),
        ("BeforeTool", "replace", {"file_path": "a.py"}, []),
        ("PreToolUse", "read_file", {"filePath": "a.py"}, []),
    ],
)
def test_each_clients_way_of_editing(name, tool, arguments, files):
    assert understand("vscode", event(name, tool_name=tool, tool_input=arguments)).files == files


def test_each_client_is_answered_in_its_own_form():
    def form(client, **fields):
        return answer(understand(client, event("SessionStart", **fields)), "x")

    nested = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "x"}}
    assert form("claude-code") == form("codex") == form("gemini") == nested
    assert form("copilot") == form("vscode") == nested | form("opencode") == nested | {"additionalContext": "x"}
    assert form("cursor") == form("claude-code", cursor_version="3.20") == {"additional_context": "x"}
    assert understand("gemini", event("BeforeAgent", prompt="<hook_context>x</hook_context>\nWhy?")).text == "Why?"


@pytest.mark.parametrize(
    ("fields", "understood"),
    [
        ({"source": "new", "initialPrompt": "Why?"}, ("start", "")),
        ({"prompt": "Why?"}, ("prompt", "Why?")),
        ({"toolName": "edit", "toolArgs": {"path": "a.py"}}, ("edit", "a.py")),
        ({"toolName": "create", "toolArgs": '{"path": "a.py"}'}, ("edit", "a.py")),
        ({"toolName": "apply_patch", "toolArgs": PATCH}, ("edit", "a.py")),
        ({"toolName": "edit", "toolArgs": {"path": "a.py"}, "toolResult": {}}, (None, "")),
        ({"toolName": "powershell", "toolResult": {"textResultForLlm": COPILOT.format(1)}}, ("failure", ERROR)),
        ({"toolName": "bash", "toolResult": {"textResultForLlm": COPILOT.format(0)}}, (None, "")),
        ({"toolName": "bash", "error": ERROR}, ("failure", ERROR)),
        ({"transcriptPath": "/log", "stopReason": "end_turn"}, ("capture", "/log")),
        ({"transcriptPath": "/log", "trigger": "auto"}, ("capture", "/log")),
        ({"reason": "complete"}, ("capture", "")),
    ],
)
def test_copilots_renamed_events_are_known_by_their_keys(fields, understood):
    usual = in_usual_spelling({"sessionId": "s", "timestamp": 1, "cwd": "/a"} | fields)
    found = understand("vscode", usual)
    assert (found.moment, found.text + found.transcript + "".join(found.files)) == understood
    assert (found.session_id, found.loses_context, is_idle(usual)) == ("s", "trigger" in fields, not found.moment)


@pytest.mark.parametrize("source", ["startup", "compact", "clear"])
def test_a_client_that_also_loads_anothers_hooks_gets_one_brief(service, repo, source):
    for number in range(40):  # more than one brief holds
        text = f"Ledger {number} keeps account group {number * 37} apart until audit round {number * 11} has closed"
        service.knowledge.remember(Statement(text, "decision"), Origin(folder=str(repo)))
    fields = {"cursor_version": "3.20", "source": source}
    assert context("sessionStart", repo, client="cursor", **fields)
    assert context("sessionStart", repo, client="claude-code", **fields) == ""
    assert context("sessionStart", repo, client="cursor", **fields)


def sent(client, fields):
    return run("hook", client, stdin=json.dumps(fields)).stdout


def test_antigravitys_events_are_known_by_their_keys(repo, home):
    common = {"conversationId": "c", "workspacePaths": [str(repo)], "cwd": str(home), "transcriptPath": "/log"}
    [step] = json.loads(sent("antigravity", common))["injectSteps"]
    assert "integer cents" in step["systemMessage"]["systemMessage"]
    asked = common | {"lastUserInput": "<USER_REQUEST>\nWhy?\n</USER_REQUEST>", "initialNumSteps": 4}
    assert understand("antigravity", in_usual_spelling(asked)).text == "Why?"
    assert [is_idle(in_usual_spelling(asked | {"invocationNum": number})) for number in (0, 1)] == [False, True]
    stop = understand("antigravity", in_usual_spelling(common | {"terminationReason": "model_stop"}))
    assert (stop.moment, stop.transcript) == ("capture", "/log")


def test_windsurfs_hook_captures_its_transcript(service, home):
    said = {"type": "user_input", "status": "done", "user_input": {"user_response": "Why do refunds drift?"}}
    details = {"transcript_path": str(write(home / ".windsurf/transcripts/t1.jsonl", [said]))}
    fields = {"agent_action_name": "post_cascade_response_with_transcript", "trajectory_id": "t1", "tool_info": details}
    assert sent("windsurf", fields) == ""
    [hit] = service.search("refunds").hits
    assert (hit.event.source, hit.event.session_id) == ("windsurf", "t1")


def test_goose_captures_kiro_takes_plain_text_and_droid_is_warned_after_an_edit(repo):
    assert understand("goose", in_usual_spelling({"event": "Stop", "session_id": "s"})).moment == "capture"
    assert sent("kiro", event("SessionStart", repo)).startswith("<work-memory>\n")
    assert understand("kiro", event("agentSpawn")).moment == "start"
    edit = event("PostToolUse", repo, "d", tool_name="Edit", tool_input={"file_path": str(repo / "tax.py")})
    assert "tax office" in sent("factory-droid", edit)


def test_junie_gets_the_opening_brief_with_its_first_prompt_only(repo):
    assert context("UserPromptSubmit", repo, "", client="junie", prompt="Hello") == ""
    assert "tax office" in context("UserPromptSubmit", repo, client="junie", prompt="Hello")
    assert context("UserPromptSubmit", repo, client="junie", prompt="Go on") == ""


def loaded(*arguments, sent=None):
    """The modules that a Python with these arguments imports."""
    command = [sys.executable, "-X", "importtime", *arguments]
    report = subprocess.run(command, input=json.dumps(sent), capture_output=True, text=True).stderr
    return {line.split("|")[-1].strip() for line in report.splitlines()}


@pytest.mark.parametrize(("name", "tool"), [("PreToolUse", "run_in_terminal"), ("PostToolUse", "read_file")])
def test_a_hook_with_nothing_to_do_loads_next_to_nothing(name, tool):
    added = loaded("-m", "work_memory", "hook", "vscode", sent=event(name, tool_name=tool))
    added -= loaded("-c", "import runpy, contextlib, threading")
    own = {f"work_memory{part}" for part in ("", ".cli", ".errors", ".hooks", ".hooks.command", ".hooks.payload")}
    assert own <= added <= own | {"__future__", "_json", "gc"}


@pytest.mark.parametrize(
    ("name", "fields", "needless"),
    [
        ("SessionStart", {}, {"knowledge.brief.prompt_excerpts"}),
        ("UserPromptSubmit", {"prompt": "Store invoice totals"}, {"sessions.reader", "recall.passages.rank"}),
        ("PreToolUse", {"tool_name": "Edit", "tool_input": {"path": "tax.py"}}, {"sessions"}),
    ],
)
def test_a_hook_loads_only_what_its_moment_needs(repo, name, fields, needless):
    modules = loaded("-m", "work_memory", "hook", "codex", sent=event(name, repo, **fields))
    assert "work_memory.knowledge.api" in modules
    assert not modules & {f"work_memory.{each}" for each in {*needless, "knowledge.edits", "capture.writer"}}


KEYS = st.sampled_from(["cwd", "prompt", "tool_input", "tool_response", "workspace_roots", "files", "exitCode", "path"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)


@given(
    st.sampled_from(["PreToolUse", "PostToolUse", "BeforeAgent"]),
    st.sampled_from(["Edit", "Bash"]),
    st.dictionaries(KEYS, VALUES),
)
def test_fields_of_any_shape_are_understood(name, tool, fields):
    hook_event = understand("cursor", event(name, tool_name=tool) | fields)
    assert all(isinstance(each, str) for each in [*hook_event.files, *hook_event.folders, hook_event.text])


def test_hooks_at_the_same_time_show_an_item_once(repo):
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(bool, pool.map(lambda _: context("SessionStart", repo), range(4)))) == 1


def test_old_sessions_are_pruned_and_a_damaged_one_starts_afresh(service, repo):
    context("SessionStart", repo, "old")
    (old,) = (service.paths.data / "hook-sessions").glob("*-*.db")
    assert b"cents" not in old.read_bytes()
    os.utime(old, (0, 0))
    context("SessionStart", repo, "new")
    (new,) = old.parent.glob("*-*.db")
    new.write_bytes(b"damaged" * 100)
    with pytest.raises(Exception, match="not a database"), already_shown(service.paths, "new"):
        pass
    assert "cents" in context("SessionStart", repo, "new")


def test_the_error_log_is_redacted_and_bounded(service):
    for number in range(KEPT + 3):
        log_error(service.paths, "codex", "Stop", f"{number} DB_PASSWORD={'hunter2' * 3} " + "x" * 9000)
    errors = recent_errors(service.paths)
    assert [each["error"].split()[0] for each in errors] == [str(number) for number in range(3, KEPT + 3)]
    logged = log_path(service.paths).read_text()
    assert "hunter2" not in logged and len(logged) < 30_000


def test_the_command_answers_without_click_even_if_stdin_stays_open(service, home):
    root = home / "own"
    run("--root", root, "decision", "Use naïve UTC everywhere", "simple", cwd=(repo := make_repo(home / "api")))
    command = [sys.executable, "-X", "importtime", "-m", "work_memory", "--root", root, "hook", "codex"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as hook:
        hook.stdin.write(b"\xef\xbb\xbf" + json.dumps(event("SessionStart", repo)).encode() + b"\r\n")
        hook.stdin.flush()
        imported = {line.split("|")[-1].strip() for line in hook.stderr.read().decode().splitlines()}
        assert "naïve UTC" in json.loads(hook.stdout.read())["hookSpecificOutput"]["additionalContext"]
    assert hook.returncode == 0
    assert "work_memory.service" in imported and not imported & {"click", "mcp", "filelock", "numpy"}


def test_whatever_happens_the_status_is_0_and_the_cause_is_logged(service, home):
    start = json.dumps(event("SessionStart", home))
    cases = [
        (["hook"], start, "expected `hook CLIENT`"),
        (["hook", "emacs"], start, "emacs"),
        (["--bad", "hook", "codex"], start, "--bad"),
        (["hook", "codex"], "[1", "JSON"),
        (["hook", "codex"], "{}", "hook_event_name"),
    ]
    for arguments, stdin, cause in cases:
        done = run(*arguments, stdin=stdin)
        assert (done.stdout, done.stderr) == ("", "")
        assert cause in recent_errors(service.paths)[-1]["error"]
    assert run("--root", write(home / "file", "x"), "hook", "codex", stdin=start).stdout == ""


def test_the_deadline_ends_a_hook_and_its_children(service):
    script = """
import subprocess, sys
from work_memory.hooks import command
command.DEADLINE_SECONDS = 0.5
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"], stdin=subprocess.DEVNULL)
command.main(["hook", "codex"])
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(hook.stdout.read).result(60) == b""  # ends only once the child is gone too
        assert hook.wait() == 0
    assert "no answer within" in recent_errors(service.paths)[0]["error"]


def test_help_describes_the_command_and_every_clients_source_exists():
    from work_memory.sources import SOURCES

    assert "claude-code" in run("hook", "--help").stdout
    assert {client.source for client in CLIENTS.values()} <= SOURCES.keys()


def test_a_locked_store_is_still_read(service, repo):
    with service.store.writing():
        assert "cents" in run("hook", "gemini", stdin=json.dumps(event("SessionStart", repo))).stdout
