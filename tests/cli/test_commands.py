"""The command line as scripts and people use it."""

import json
import os
import subprocess
import sys

import pytest
from support import cli, git, make_repo, run

from work_memory import Origin
from work_memory.cli import COMMANDS

EVENT_KEYS = {
    *("event_id", "event_type", "repo_name", "repo_path", "branch", "session_id", "source", "timestamp", "role"),
    *("title", "text", "command_text", "cwd", "exit_code", "external_ref", "tags", "entities", "topics", "files"),
    "commit_refs",
}
PLACE = [
    "--repo-name",
    "api",
    "--repo-path",
    "C:/code/api",
    "--branch",
    "main",
    "--session-id",
    "s1",
    "--source",
    "cli",
]


def test_the_commands_of_the_old_tool_keep_their_flags_and_keys(home):
    def old(*args):
        return cli("--root", home / "kept", *args)

    assert old("init").items() >= {"status": "initialized", "db_path": str(home / "kept/data/work_memory.db")}.items()
    labels = ["--tag", "ops", "--entity", "Vault", "--topic", "keys", "--file", "a.py", "--commit-ref", "abc1234"]
    stored = [
        old(
            "store-turn", *PLACE, "--role", "user", "--text", "Rotate the JWT key ✓", "--timestamp", "2026-03-06T09:00Z"
        ),
        old("store-note", *PLACE, "--title", "Keys", "--text", "Rotate monthly", *labels),
        old("store-command", *PLACE, "--command", "vault rotate", "--cwd", "C:/code/api", "--exit-code", "0"),
    ]
    assert [each["type"] for each in stored] == ["turn", "note", "command"]
    for command in ("search", "recall-project", "recall-cross-project"):
        found = old(command, "--query", "rotate", "--repo-name", "api", "--repo-path", "c:\\code\\api")
        assert {event["event_id"] for event in found} == {each["stored"] for each in stored}
        assert all(event.keys() >= EVENT_KEYS for event in found)
    [turn] = old("search", "--date-to", "2026-03-06")
    assert (turn["timestamp"], turn["text"], turn["topics"]) == (
        "2026-03-06T09:00:00+00:00",
        "Rotate the JWT key ✓",
        ["auth"],
    )
    assert run("--root", home / "kept", "search", "JWT").stdout.isascii()
    assert old("search", "--type", "command")[0].items() >= {"text": "vault rotate", "exit_code": 0}.items()
    assert old("summarize-topic", "--topic", "keys").keys() == {"topic", "count", "repos", "sessions", "highlights"}
    assert old("recursive-recall", "--query", "rotate").keys() == {
        "prompt",
        "response",
        "results",
        "execution_time",
        "metadata",
    }
    assert old("discover-sources", "--limit", "5") == []
    for command in ("import-vscode-sessions", "import-vscode-copilot"):
        assert old(command, "--limit", "5").items() >= {"imported": 0, "skipped": 0, "sources": 0}.items()


def test_a_write_takes_its_place_from_the_working_directory(home):
    repo = make_repo(home / "shop")
    git(repo, "checkout", "-q", "-b", "fix/totals")
    (repo / "src").mkdir()
    stored = cli("store-note", cwd=repo / "src", stdin="\ufeffTotals are in cents\nalways\n")["stored"]
    shown = cli("show", stored[:8])
    assert shown.items() >= {"repo_name": "shop", "branch": "fix/totals", "text": "Totals are in cents\nalways"}.items()
    assert [each["session_id"] for each in cli("sessions", "--limit", 10**30)] == [shown["session_id"]]
    assert len(cli("recall-project", cwd=repo)) == cli("rebuild")["events"] == 1
    assert cli("repos", "rename", "shop", "store")["name"] == cli("search", "cents")[0]["repo_name"] == "store"


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["search", "--date-from", "03/04/2026"], 2, "cannot read the date"),
        (["store-note", "--text", " "], 2, "no text"),
        (["store-note", "--text", "x", "--timestamp", "soon"], 2, "cannot read the date"),
        (["show", "0123456789"], 1, "no event has the id"),
        (["import-path", "missing.json"], 1, "no file or folder"),
        (["serach"], 2, "Did you mean 'search'"),
    ],
)
def test_bad_input_gets_one_clear_line(args, status, words):
    done = run(*args, check=False)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr


def test_an_export_imports_back_with_every_field(service, home):
    service.store_note("Ünïcode\u2028note on src/a.py", "Title", tags=["t"], commit_refs=["abc1234"])
    service.store_command("make ```test```", cwd="/work/x", exit_code=2)
    cli("decision", "Use cents", "Floats drift", "--alt", "Decimal")
    exported = run("export").stdout
    (home / "out.jsonl").write_text(exported, encoding="utf-8")
    assert cli("import-path", "out.jsonl")["imported"] == 0
    assert cli("--root", "other", "import-path", "out.jsonl")["imported"] == 3
    events = [json.loads(line) for line in exported.split("\n")[:-1]]
    again = [json.loads(line) for line in run("--root", "other", "export").stdout.split("\n")[:-1]]
    assert again == [event | {"channel": "import"} for event in events]
    markdown = run("export", "--session-id", events[0]["session_id"], "--format", "markdown").stdout
    assert "``````\nmake ```test```\n``````" in markdown


def test_help_lists_every_command_and_completion_works():
    short, listing = run("--help").stdout, run("--help-all").stdout
    shown = [name for section in COMMANDS.values() for name in section if f"\n  {name} " in short]
    assert shown == list(COMMANDS["Everyday"])
    assert "`work-memory --help-all` lists all" in short
    assert all(f"\n  {name} " in listing for section in COMMANDS.values() for name in section)
    asking = {"_WORK_MEMORY_COMPLETE": "bash_complete", "COMP_WORDS": "work-memory recu", "COMP_CWORD": "1"}
    assert run(env=os.environ | asking).stdout.split() == ["plain,recursive-recall"]
    assert "_WORK_MEMORY_COMPLETE" in run("completion", "zsh").stdout


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_highlighted_text_and_no_stored_control_codes(service):
    service.store_note("the \x1b]0;title\x07 flaky \x1b[2Jtest")
    reader, writer = os.openpty()
    subprocess.run([sys.executable, "-m", "work_memory", "search", "flaky"], stdout=writer, check=True)
    shown = os.read(reader, 10_000).decode()
    os.close(reader)
    os.close(writer)
    assert "\x1b[1mflaky\x1b[0m" in shown
    assert not any(code in shown for code in ("\x1b]", "\x07", "\x1b[2J"))


def test_a_search_loads_nothing_heavy(service):
    service.store_note("light")
    command = [sys.executable, "-X", "importtime", "-m", "work_memory", "search", "light"]
    loaded = {
        line.rpartition("|")[2].strip() for line in subprocess.getoutput(subprocess.list2cmdline(command)).split("\n")
    }
    assert "click" in loaded
    assert loaded.isdisjoint({"mcp", "filelock", "numpy", "cryptography", "re2", "work_memory.sources"})
    assert loaded.isdisjoint({"glob", "string", "textwrap", "work_memory.knowledge", "work_memory.recall.sessions"})
    assert sys.platform != "linux" or loaded.isdisjoint({"platformdirs", "shutil", "tempfile"})


def test_a_session_filter_takes_the_start_of_an_id_but_forget_does_not(service):
    for session in ("0b6f2c1e-aaaa", "0b6f2c1f-bbbb", "review", "review-2"):
        service.store_note(f"in {session}", None, Origin(session_id=session))

    def exported(session):
        return [json.loads(line)["text"] for line in run("export", "--session", session).stdout.splitlines()]

    assert exported("0b6f2c1e") == ["in 0b6f2c1e-aaaa"]
    assert exported("review") == ["in review"]
    assert exported("revie") == []
    assert "several sessions" in run("search", "--session", "0b6f2c1", check=False).stderr
    refused = run("forget", "--session", "0b6f2c1e", "--yes", check=False).stderr
    assert "whole id, so nothing was forgotten" in refused
    assert service.status()["events"] == 4


def test_a_preference_is_found_by_that_kind():
    run("remember", "Indent with tabs", "--kind", "preference")
    assert [hit["text"] for hit in json.loads(run("search", "--kind", "preference").stdout)] == ["Indent with tabs"]


@pytest.mark.parametrize("command", [["audit"], ["review", "list"], ["how"], ["timeline"]])
def test_a_mistyped_repository_is_named(service, command):
    service.store_note("light", origin=Origin(repo_name="shop"))
    assert "No repository is named 'shpo'" in run(*command, "--repo", "shpo").stderr
    assert "No repository is named" not in run(*command, "--repo", "shop").stderr
