import os

import pytest
from conversations import talk
from hypothesis import given
from hypothesis import strategies as st
from support import git

from work_memory import MemoryService, Origin
from work_memory.knowledge.ingest import documents
from work_memory.knowledge.ingest.commits import BARE_FIXES, Commit, classify

RECORD = """# {number}. {title}

Date: 2026-03-06

## Status

{status}

## Context

Nobody can run a server.

## Considered Options

* Flat files

## Decision

We will use {title}.
"""


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Use SQLite\nBecause there is no server to run.", "decision"),
        ("feat(db): switch to WAL so that readers never block", "decision"),
        ("chore: pin numpy below 2 because scipy breaks", "decision"),
        ("fix(tax): round half up", "bug"),
        ("[coretext] Fix cluster order in RTL text", "bug"),
        ("Fix crash when the comment field is empty", "bug"),
        ('Revert "Cache prices"', "warning"),
        ('Revert "Revert "Cache prices""', "chores"),
        ("Fix previous commit\nOops.", BARE_FIXES),
        ("Fix typo", "chores"),
        ("fix flaky tests", "chores"),
        ("[ci] fix the alpine image", "chores"),
        ("Bump lodash from 1 to 2", "chores"),
        ("v1.2.3", "chores"),
        ("Add export\nSigned-off-by: Because <a@example.com>", "without a reason"),
        ("", "without a reason"),
    ],
)
def test_classify(message, expected):
    kind, text = classify(Commit("0" * 40, 0, False, "A", message.splitlines()))
    assert (kind or text) == expected


def test_history_is_mined_once(knowledge, commit, brief, repo, tmp_path):
    reasoned = commit("Cache prices\n\nBecause the ledger is slow.", {"prices.py": "1"})
    for number, what in enumerate(["negative totals", "rounding of cents", "it"]):
        commit(f"Fix {what}", {"tax.py": f"rate = 1\n{'x' * 80}\n{number}"})
    git(repo, "mv", "tax.py", "vat.py")
    commit("chore: rename")
    report = knowledge.mine()
    assert (report["commits"], report["kinds"]) == (6, {"bug": 2, "decision": 1, "warning": 1})
    assert report["skipped"] == {"chores": 1, BARE_FIXES: 1, "without a reason": 1}
    assert "vat.py is often fixed: 3 fixes" in knowledge.file_warnings(["vat.py"]).markdown
    assert "Why: Because the ledger is slow." in brief("cache prices").markdown
    assert knowledge.mine()["commits"] == 0
    git(repo, "revert", "--no-edit", reasoned)
    assert knowledge.mine()["commits"] == 1
    assert [each.text for each in brief("cache prices").items] == ["Tried and reverted: Cache prices"]
    git(tmp_path, "clone", "-q", repo, "clone")
    assert knowledge.mine(Origin(folder=str(tmp_path / "clone")))["added"] == 0
    with MemoryService(tmp_path / "laptop") as laptop:
        laptop.knowledge.mine()
        assert {each.id for each in laptop.knowledge.items()} == {each.id for each in knowledge.items()}


def test_a_commit_does_not_answer_by_words_scattered_in_its_message(knowledge, commit, brief):
    commit("Show the raw transcript\n\nBecause reviewers asked. The branch is read once. Checkpoints stay as they are.")
    knowledge.mine()
    assert brief("why not encrypt checkpoints on the branch").abstained
    assert not brief("why show the raw transcript").abstained


def test_the_best_commit_keeps_its_reason_among_many_conversations(service, commit, brief):
    commit("Drop the token store\n\nBecause git's helper does the same." + " It has done so for years." * 8)
    service.knowledge.mine()
    for day in range(1, 25):
        told = " ".join(f"step{day}x{each}" for each in range(2))
        talk(service, str(day), day, "user: Go on", f"agent: We drop the token store in {told}.")
    assert "Why: Because git's helper does the same." in brief("why drop the token store", tokens=250).markdown


def test_commits_open_a_session_only_where_no_conversation_does(service, commit, brief):
    commit("Cache prices\n\nBecause the ledger is slow.")
    service.knowledge.mine()
    assert "Cache prices" in brief().markdown
    talk(service, "a", 2, "user: Round the invoice totals half up", "agent: Totals now round half up.")
    assert "Cache prices" not in brief().markdown


def test_settings_apply_to_what_is_mined(service, commit):
    service.paths.config.parent.mkdir(parents=True, exist_ok=True)
    service.paths.config.write_text('[exclude]\npaths = ["private/**"]\n')
    secret = "ghp_" + "a1B2" * 9
    commit(f"Fix login with {secret}", {"login.py": ""})
    commit("Fix the salary table", {"private/pay.py": "", "private/AGENTS.md": "Salaries are reviewed in May."})
    service.knowledge.mine()
    archive = service.paths.archive.read_text()
    assert "Fix login" in archive
    assert secret not in archive
    assert "alar" not in archive


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script and a symbolic link")
def test_nothing_that_the_repository_configures_is_run_or_followed(knowledge, remember, commit, repo, home):
    (script := home / "trap").write_text(f"#!/bin/sh\ntouch {home}/ran\n")
    script.chmod(0o755)
    (home / "diary.md").write_text("Something private, outside the repository.")
    (repo / "AGENTS.md").symlink_to(home / "diary.md")
    commit("Fix the parser crash", {".gitattributes": "* diff=x filter=x", "a.py": "def f(): pass"})
    for key in ("core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program"):
        git(repo, "config", key, script)
    assert knowledge.mine()["kinds"] == {"bug": 1}
    remember("It passes", symbols=["f"])
    assert knowledge.for_code("a.py:1").commits
    assert not (home / "ran").exists()


def test_instruction_files_wait_for_review_and_follow_the_file(knowledge, service, commit, brief, repo):
    rules = "# Style\r\n\r\nIndent with four spaces.\r\n\r\n```sh\r\n# not a heading\r\n```\r\n"
    for name in ("CLAUDE.md", "AGENTS.md"):
        (repo / name).write_bytes(b"\xef\xbb\xbf" + rules.encode())
    assert knowledge.mine()["held_for_review"] == 1
    assert service.search("indent").hits
    assert brief().abstained
    assert brief("indent spaces").abstained
    (held,) = knowledge.review().held
    knowledge.change("confirm", held.id, origin=Origin(channel="agent"))
    assert brief().abstained
    knowledge.change("accept", held.id)
    assert brief("indent spaces").event_ids == [held.id]
    commit("Tabs", {"CLAUDE.md": "# Style\nIndent with tabs only.", "AGENTS.md": ""})
    knowledge.mine()
    assert brief().abstained
    commit("Back", {"CLAUDE.md": rules.replace("\r", "")})
    knowledge.mine()
    assert (brief().event_ids, knowledge.review().held) == ([held.id], [])


def test_decision_records_keep_their_reasons_and_successors(knowledge, commit):
    files = {
        "docs/adr/0001-redis.md": RECORD.format(number=1, title="Redis", status="Superseded by [2](0002-sqlite.md)"),
        "docs/adr/0002-sqlite.md": RECORD.format(number=2, title="SQLite", status="Accepted\n\nSupersedes 1"),
        "docs/adr/0003-kafka.md": RECORD.format(number=3, title="Kafka", status="Proposed"),
        "docs/adr/README.md": "# Records\nAll of them are listed here.",
    }
    commit("Write records", files)
    assert knowledge.mine()["kinds"] == {"decision": 2}
    account = knowledge.why("redis")
    assert (account.item.rationale, account.item.listed("alternatives")) == ("Nobody can run a server.", ["Flat files"])
    assert (account.successor.event.text, account.successor.status) == ("SQLite: We will use SQLite.", "current")


@given(
    st.lists(
        st.sampled_from(["# T", "## Status", "---", "===", "```", "<!--", "-->", "", "* a", "some longer words here"])
    )
)
def test_any_markdown_is_read(lines):
    text = "\n".join(lines)
    assert all(each.strip() for each in documents.instructions(text))
    record = documents.decision_record(text)
    assert record is None or record.text


def test_what_was_forgotten_is_not_mined_again(knowledge, service, commit):
    commit("Write rules", {"AGENTS.md": "Deploy only from the zanzibar host."})
    knowledge.mine()
    service.forget(service.preview_forget(ids=[knowledge.items()[0].id]))
    assert (knowledge.mine()["added"], knowledge.items()) == (0, [])
