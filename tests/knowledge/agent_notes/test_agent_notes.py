import json
import re
import shutil

import pytest
from histories import jsonl, write
from mcp.types import Implementation
from serving import Caller
from stores import configure, forget, traces
from support import make_repo, run

from work_memory.knowledge.brief import BriefRequest

FEEDBACK = "---\nname: real-database\ndescription: No mocks\nmetadata:\n  type: feedback\n---\n\n{}\n"
REAL = "Integration tests use a real database.\n\n**Why:** a mock hid a broken migration."
HANDBOOK = """# Task Group: billing / webhooks
scope: delivery of webhooks
applies_to: cwd={0} and its worktrees; reuse_rule=safe in this repository

## Task 1: retries, success
### rollout_summary_files
- rollout_summaries/a.md (cwd={0}, rollout_path=/x/a.jsonl, updated_at=2026-03-02)
### keywords
- webhooks, retries

## User preferences
- when a test fails, the user asked for the cause first [Task 1]

## Failures and how to do differently
- the gateway drops a fourth retry ->
  stop at three [Task 1][Task 2]

# Task Group: two projects
applies_to: cwd=several
## Task 1: both
- a.md (cwd={0}, x=1)
- b.md (cwd={1}, x=1)
## Reusable knowledge
- the shop signs with another key
"""


@pytest.fixture
def memory(home, repo):
    return home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(repo)) / "memory"


@pytest.fixture
def follow(service):
    def current(on=service):
        on.importer.run()
        assert on.follower.catch_up().problems == []
        assert not on.follower.is_behind()
        return {item.event.text: item for item in on.knowledge.items()}

    return current


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_claude_codes_files_become_an_agents_knowledge(memory, follow, saved):
    write(memory / "feedback_database.md", saved(FEEDBACK.format(REAL)))
    write(memory / "MEMORY.md", saved("# Index\n- [Database](feedback_database.md) — no mocks in integration tests\n"))
    write(memory / "debugging.md", saved("# Debugging\n## Ports\nThe gateway mock listens on 8099.\n"))
    found = {text: (each.kind, each.event.channel, each.event.repo_name) for text, each in follow().items()}
    assert found == {
        REAL: ("convention", "agent", "billing"),
        "Ports: The gateway mock listens on 8099.": ("fact", "agent", "billing"),
    }


def test_a_transcript_tells_apart_folders_that_share_a_name(home, memory, repo, follow):
    make_repo(home.parent / "home-billing")
    write(memory / "a.md", FEEDBACK.format(REAL))
    assert follow() == {}
    write(memory.parent / "chat.jsonl", jsonl([{"type": "mode", "cwd": str(repo)}]))
    write(memory / "a.md", FEEDBACK.format(REAL) + "\n")
    assert list(follow()) == [REAL]


def test_codexs_handbook_gives_the_bullets_of_groups_with_one_project(home, repo, follow, service):
    write(home / ".codex/memories/MEMORY.md", HANDBOOK.format(repo, make_repo(home / "shop")))
    assert {text: (each.kind, each.event.source) for text, each in follow().items()} == {
        "when a test fails, the user asked for the cause first": ("convention", "codex"),
        "the gateway drops a fourth retry -> stop at three": ("warning", "codex"),
    }
    assert len(service.knowledge.items(None)) == 2


def test_edits_and_deletions_are_followed_and_synced(memory, follow, machine, folder):
    desk, laptop = machine("desk", folder), machine("laptop", folder)
    file = write(memory / "a.md", FEEDBACK.format("Deploy on Mondays"))
    (first,) = follow(desk).values()
    write(file, FEEDBACK.format("Deploy on Thursdays"))
    (second,) = follow(desk).values()
    assert desk.knowledge.why(first.id).item.successor == second.id
    write(file, FEEDBACK.format("Deploy on Mondays"))
    assert [each.id for each in follow(desk).values()] == [first.id]
    for each in (desk, laptop):
        each.sync.exchange()
    assert [each.id for each in laptop.knowledge.items()] == [first.id]
    assert laptop.knowledge.review().conflicts == []
    shutil.rmtree(memory)
    assert follow(desk) == {}


def test_the_users_rulings_and_forgetting_outlast_the_files(memory, follow, service, knowledge):
    texts = "Deploy on Mondays", "The zebra key rotates", "Money is in cents"
    for name, text in zip("abc", texts, strict=True):
        write(memory / f"{name}.md", FEEDBACK.format(text))
    refuted, forgotten, confirmed = map(follow().get, texts)
    knowledge.change("refute", refuted.id)
    knowledge.change("confirm", confirmed.id)
    forget(service, forgotten.id)
    (memory / "c.md").unlink()
    for name in "ab":
        (memory / f"{name}.md").rename(memory / f"{name}2.md")
    assert list(follow()) == ["Money is in cents"]
    assert not traces("zebra", service.paths.data)


def test_an_unreadable_file_is_reported_and_keeps_its_note(memory, follow, service):
    file = write(memory / "a.md", FEEDBACK.format(REAL))
    follow()
    file.write_bytes(b"\xff\x00\x01")
    assert len(service.follower.catch_up().problems) == 1
    assert list(follow()) == [REAL]


def test_secrets_are_redacted(memory, follow, service):
    write(memory / "a.md", FEEDBACK.format("Connect to postgres://app:zebra9Xk2pQ7@db.internal/app"))
    assert len(follow()) == 1
    assert not traces("zebra9", service.paths.data)


@pytest.mark.parametrize("excluded", ['sources = ["claude-code"]', 'repos = ["billing"]', 'paths = ["~/billing"]'])
def test_exclusions_hold_before_and_after(memory, follow, service, excluded):
    write(memory / "a.md", FEEDBACK.format("The zebra key rotates"))
    configure(service, f"[exclude]\n{excluded}")
    follow()
    assert not traces("zebra", service.paths.data)
    configure(service, "")
    assert len(follow()) == 1
    configure(service, f"[exclude]\n{excluded}")
    assert service.knowledge.items(None) == []


def test_only_the_agent_that_has_a_note_on_this_machine_is_not_told(memory, repo, service, machine, folder):
    def hook(client, name):
        event = {"hook_event_name": name, "session_id": client, "cwd": str(repo), "transcript_path": "gone.jsonl"}
        return run("hook", client, stdin=json.dumps(event)).stdout

    write(memory / "a.md", FEEDBACK.format(REAL))
    hook("claude-code", "Stop")
    assert "real database" not in hook("claude-code", "SessionStart")
    assert "real database" in hook("codex", "SessionStart")
    service.sync.exchange(folder)
    assert "real database" in machine("laptop", folder).knowledge.brief(BriefRequest(agent="claude-code")).markdown


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize(("name", "is_told"), [("claude-code", False), ("codex-mcp-client", True)])
def test_prepare_task_goes_by_the_clients_name(memory, follow, service, name, is_told, mode):
    write(memory / "a.md", FEEDBACK.format(REAL))
    follow()
    agent = Caller(service, client_info=Implementation(name=name, version="1"), mode=mode)
    assert ("real database" in agent("prepare_task", task="project context").get("markdown", "")) == is_told
