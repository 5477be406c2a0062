"""The command, and the other answers that use blame's links."""

import click
import pytest
from coding_sessions import HOUR, code, commit_by_hand
from support import cli, git, run

from work_memory.cli.render_blame import blame_lines
from work_memory.knowledge.brief import BriefRequest
from work_memory.knowledge.statement import Statement
from work_memory.model import Filters


@pytest.fixture
def commit(shop, service, session):
    """One that a session wrote and the user made."""
    tax = session("tax").say("Hello.").ask("Add the \x1b[31msales tax").edit("src/tax.py", code("tax"))
    tax.say("The tax is added last.").ask("What is the weather?").say("Fine.")
    session("reader", 60).run("grep -n tax src/tax.py")
    service.importer.run()
    return commit_by_hand(shop, HOUR, "Add the tax")


def test_the_command(shop, commit):
    before = sorted(path for path in shop.rglob("*"))
    [found] = cli("blame", "--commit", commit, "--json")["sessions"]
    assert (found["session_id"], found["evidence"]) == ("tax", "wrote 12 of the 12 changed lines that were compared")
    assert cli("blame", "--commit", "HEAD~", "--json")["sessions"] == []
    assert cli("blame", "src/tax.py:2-3")["ranges"] == [
        {"start_line": 2, "end_line": 3, "commit": commit, "session_id": "tax", "evidence_kind": "lines"}
    ]
    assert run("blame", check=False).returncode == run("blame", "a", "--commit", "b", check=False).returncode == 2
    assert (sorted(shop.rglob("*")), git(shop, "status", "--porcelain")) == (before, "")


def test_what_a_person_reads(service, commit):
    lines = list(blame_lines(service.blame("src/tax.py:2")))
    assert "\x1b[31m" not in "".join(lines)
    text = click.unstyle("\n".join(lines))
    assert text.startswith(f"src/tax.py:2  {commit[:8]}")
    assert all(each in text for each in ("Add the tax", "sales tax", "The tax is added last.", "claude --resume tax"))


def test_for_code_gives_the_writer_and_no_grep(service, commit):
    for place in ("src/tax.py", "src/tax.py:3", commit[:8], "HEAD~..HEAD"):
        found = service.knowledge.for_code(place).to_json()
        assert [each["concluded"]["text"] for each in found["sessions"]] == ["The tax is added last."]
        assert [each["session_id"] for each in found["conversations"]] == ["tax"]
    assert service.knowledge.for_code("src").sessions == service.knowledge.for_code("src/tax.py:99").sessions == []


def test_a_search_by_commit_finds_the_exchange(service, commit):
    texts = [hit.event.text for hit in service.search("", Filters(commit_refs=[commit[:8]])).hits]
    assert "The tax is added last." in texts
    assert {"Hello.", "Fine."}.isdisjoint(texts)
    assert service.search("", Filters(commit_refs=["abcdef12"])).hits == []


def test_an_item_with_a_commit_as_evidence_leads_to_its_session(service, commit):
    item = service.knowledge.remember(Statement(text="Tax comes last", evidence=[commit])).item
    [evidence] = [each for each in service.knowledge.why(item.id).evidence if each["type"] == "commit"]
    assert [each["session_id"] for each in evidence["sessions"]] == ["tax"]


def test_a_hand_off_does_not_claim_a_commit_for_its_lines_alone(service, commit):
    assert service.digests.handoff("tax").commits == []


def test_a_hand_off_has_the_squash_of_its_commit(service, shop, session):
    session("tax").edit("src/tax.py", code("tax")).commit("Add the sales tax")
    service.importer.run()
    squash = commit_by_hand(shop, HOUR, "Add the sales tax (#7)", {"src/tax.py": code("tax", 14)})
    assert [each.text for each in service.digests.handoff("tax").landed] == [f"{squash[:8]} Add the sales tax (#7)"]


@pytest.mark.parametrize(
    ("now", "branch", "is_marked"),
    [
        (code("other"), "main", True),
        (code("other") + code("tax", 2), "later", True),
        (code("other"), "without-it", False),
        (code("tax", 6), "main", False),
        (code("tax").replace("\n", ";\n"), "main", False),
        (None, "main", False),
    ],
)
def test_a_brief_marks_a_claim_whose_code_was_rewritten(shop, service, commit, now, branch, is_marked):
    git(shop, "checkout", "-B", branch)
    (shop / "src/tax.py").write_text(now) if now else git(shop, "mv", "src/tax.py", "src/duty.py")
    markdown = service.knowledge.brief(BriefRequest("is the tax added last?")).markdown
    assert "The tax is added last." in markdown
    assert ("(stale: its code in tax.py was rewritten since)" in markdown) == is_marked
