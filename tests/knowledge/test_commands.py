import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from work_memory.cli import console
from work_memory.cli.top_level import work_memory


def invoke(*arguments):
    done = CliRunner().invoke(work_memory, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def data(*arguments):
    return json.loads(invoke(*arguments).stdout)


@pytest.fixture
def ids(commit):
    commit(
        "Fix the rounding of cents",
        {"tax.py": "def total():\n    return 1\n", "AGENTS.md": "Always run the linter first."},
    )
    assert "mined" not in data("init", "--no-mine")
    assert data("init")["mined"]["added"] == 2
    old = data("decision", "Retry three times", "The gateway is slow", "--alt", "Forever", "--symbol", "total")[
        "stored"
    ]
    new = data("remember", "Retry five times", "--kind", "preference")
    assert [each["event_id"] for each in new["conflicts"]] == [old]
    return old, new["stored"]


def test_a_working_day(ids):
    old, new = ids
    assert data("supersede", old, new)["superseded_by"] == new
    assert data("why", old[:8])["successor"]["event_id"] == new
    assert [each["action"] for each in data("audit", old)["changes"]] == ["conflict", "supersede"]
    assert data("close", data("goal", "Ship it", "--priority", "3")["stored"])["status"] == "closed"
    assert data("review", "accept", "--all")[0]["status"] == "current"
    made = data("brief", "retry", "--json")
    assert {"event_id", "session_id", "kind", "text", "score"} <= made["items"][0].keys()
    assert (made["abstained"], invoke("brief", "retry").stdout) == (False, made["markdown"])
    silent = invoke("brief", "kubernetes")
    assert (silent.stdout, "nothing in this project mentions kubernetes" in silent.stderr) == ("", True)


def test_a_terminal_gets_text_without_escapes(ids, monkeypatch, repo):
    data("warn", "tax.py", "Mind the \x1b]0;title\x07 rounding")
    (repo / "tax.py").write_text("")
    monkeypatch.setattr(console, "wants_json", lambda: False)
    expected = {
        "timeline": "Retry three times",
        "why retry three": "The gateway is slow",
        "about retry": "Retry five times",
        "for-code tax.py": "Mind the",
        "stale": "total: missing",
        "find-error rounding of cents": "Fix the rounding",
        "review": "Possible conflict",
        "audit": "kept out of briefs",
        "preview rounding": "in ",
        "mine": "nothing new",
        "session start export": "Started export",
        "session end done": "Stored outcome",
    }
    for command, text in expected.items():
        output = invoke(*command.split()).stdout
        assert text in output
        assert "\x1b]" not in output


def test_a_prompt_brief_loads_nothing_heavy(remember, repo):
    (repo / "tax.py").write_text("def total(): pass")
    remember("Totals round half up", symbols=["total"])
    program = """import sys
from work_memory import MemoryService
from work_memory.knowledge.brief import BriefRequest
assert MemoryService().knowledge.brief(BriefRequest("round totals", unasked=True)).items
print(*{"subprocess", "tree_sitter", "filelock", "re2", "click", "numpy"} & sys.modules.keys())"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.split() == []


def test_a_rule_that_waits_is_shown_whole_and_marked_as_waiting(knowledge, commit, monkeypatch):
    rule = "Always run the linter first, " + "and then check one more thing, " * 20 + "and push at last."
    commit("Add the rules", {"AGENTS.md": f"- {rule}\n"})
    knowledge.mine()
    (hit,) = data("search", "linter")
    assert hit["held_for_review"]
    monkeypatch.setattr(console, "wants_json", lambda: False)
    assert "not accepted in review" in invoke("search", "linter").stdout
    for command in (["review"], ["why", hit["event_id"]], ["review", "accept", hit["event_id"]]):
        assert f"{rule}\n  file: AGENTS.md" in invoke(*command).stdout
    assert "not accepted" not in invoke("search", "linter").stdout
