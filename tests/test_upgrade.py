"""Stores and sync folders of release 1.1.0, which runs here from its commit."""

import io
import json
import os
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from agent_histories import HISTORIES, placed
from coding_sessions import CodingSession, code
from histories import claude, codex_turn, rollout, tool_result, tool_use, write
from stores import traces
from support import cli, make_repo, run

RELEASE = "bf93bab"
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def day_of_work(day, word):
    """What 1.1.0 left out holds `word`."""
    said = [
        ("user", f"<system_instruction>wrapper</system_instruction>Prompt {day}"),
        ("assistant", [tool_use(f"a{day}", "Bash", command="make drop")]),
        ("user", [tool_result(f"a{day}", f"{REFUSED}{word} reason", True)]),
        ("assistant", f"Answer {day}"),
        ("assistant", [tool_use(f"b{day}", "ExitPlanMode", plan=f"{word} plan")]),
        ("user", [tool_result(f"b{day}", "Approved")]),
        ("assistant", [tool_use(f"c{day}", "Bash", command="pytest | tail")]),
        ("user", [tool_result(f"c{day}", "9 passed in 1s")]),
        ("user", "<teammate-message>injected</teammate-message>"),
        ("assistant", f"Done {day}"),
    ]
    return [
        claude(100 * day + number, role, content, timestamp=f"2026-03-0{day}T12:00:0{number}Z")
        for number, (role, content) in enumerate(said)
    ]


@pytest.fixture(scope="module")
def released_code(tmp_path_factory):
    command = ["git", "archive", "--format=zip", RELEASE, "work_memory"]
    try:
        done = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("the commit of release 1.1.0 is not here")
    folder = tmp_path_factory.mktemp("release")
    zipfile.ZipFile(io.BytesIO(done.stdout)).extractall(folder)
    return folder


@pytest.fixture
def old(released_code):
    return lambda *args: run(*args, env=os.environ | {"PYTHONPATH": str(released_code)})


@pytest.fixture
def transcript(home):
    summary = claude(900, "user", "Summary of Prompt 1", isCompactSummary=True, timestamp="2026-03-02T13:00:00Z")
    log = [*day_of_work(1, "walrus"), *day_of_work(2, "marmot"), summary]
    return write(home / ".claude/projects/shop/s1.jsonl", log)


def exported(program, *options):
    return {each["event_id"]: each for each in map(json.loads, program(*options, "export").stdout.splitlines())}


def texts(events):
    return sorted(each["text"] for each in events.values())


def id_of(events, text):
    return next(event_id for event_id, each in events.items() if each["text"].endswith(text))


def test_old_history_is_read_again(old, transcript, home):
    gone = write(transcript.with_name("s2.jsonl"), [claude(1, "user", "Only in the store", sessionId="s2")])
    old("--root", "a", "import")
    before = exported(old, "--root", "a")
    gone.unlink()
    assert not any("walrus" in text for text in texts(before))
    run("--root", "a", "import")
    run("--root", "fresh", "import")
    after = exported(run, "--root", "a")
    assert {before[each]["text"] for each in before.keys() - after.keys()} == {
        "<teammate-message>injected</teammate-message>"
    }
    assert after.pop(id_of(after, "Only in the store"))
    assert after == exported(run, "--root", "fresh")
    assert {"Prompt 1", "walrus reason", "walrus plan", "pytest | tail\n9 passed in 1s"} <= set(texts(after))
    assert next((home / "a").rglob("raw_events.jsonl")).read_text().count("Answer 1") == 1
    assert cli("--root", "a", "import")["imported"] == 0


def test_newly_supported_agents_are_named_and_wait_for_an_import(old, transcript, home, service):
    old("import")
    placed(home, "pi", HISTORIES["pi"].records)
    service.importer.refresh(every=0)
    assert cli("search", "--source", "pi") == []
    assert cli("status")["unfollowed_sources"] == ["pi"]
    checks = json.loads(run("doctor", check=False).stdout)["checks"]
    assert [each["remedy"] for each in checks if each["name"] == "source pi"] == [
        "Run `work-memory import --source pi`."
    ]
    cli("import")
    assert cli("search", "--source", "pi") and cli("status")["unfollowed_sources"] == []


def test_a_review_moves_under_its_parent_unless_it_was_forgotten(old, home):
    def review(thread, *more):
        header = rollout(0, "session_meta", id=thread, cwd="/code", source={"subagent": "review"}, parent_thread_id="t")
        write(home / f".codex/sessions/rollout-{thread}.jsonl", [header, *codex_turn(1, "Review", thread), *more])

    review("kept")
    review("walrus")
    old("import")
    old("forget", "--session-id", "walrus", "--yes")
    review("walrus", *codex_turn(2, "More", "walrus again"))
    run("import")
    assert [(each["session_id"], each["text"]) for each in exported(run).values()] == [("t", "Review"), ("t", "kept")]


@pytest.mark.parametrize(
    ("selector", "staying"),
    [
        (["--session-id", "s1"], []),
        (["--repo-name", "shop"], []),
        (["--date-to", "2026-03-01"], ["marmot plan", "marmot reason"]),
        (["Answer 1"], ["marmot plan", "marmot reason"]),
    ],
)
@pytest.mark.parametrize("is_read_first", [False, True])
def test_what_the_release_forgot_does_not_come_back(old, transcript, home, selector, staying, is_read_first):
    """Its tombstones hold before the new reader has read, and also when they arrive by sync after it."""
    old("--root", "a", "import")
    chosen = selector if len(selector) > 1 else [id_of(exported(old, "--root", "a"), selector[0])]
    old("--root", "a", "forget", *chosen, "--yes")
    root = "b" if is_read_first else "a"
    run("--root", root, "import")
    if is_read_first:
        old("--root", "a", "sync", "--folder", home / "folder")
        run("--root", "b", "sync", "--folder", home / "folder")
    found = texts(exported(run, "--root", root))
    assert [text for text in found if text.startswith(("walrus", "marmot", "Summary"))] == staying
    assert not traces("walrus", home / root)


def test_forgetting_a_message_spares_the_stored_ones_beside_it(transcript):
    run("import")
    before = exported(run)
    run("forget", id_of(before, "Answer 1"), "--yes")
    transcript.write_bytes(transcript.read_bytes())
    run("import")
    assert before.keys() - exported(run).keys() == {id_of(before, "Answer 1")}


@pytest.mark.parametrize("selector", ["Answer 1", "--session-id"])
def test_forgetting_spares_the_replies_and_plans_of_a_fork(transcript, selector):
    shared = [each | {"sessionId": "fork", "forkedFrom": {"sessionId": "s1"}} for each in day_of_work(1, "walrus")[:4]]
    own = [
        claude(500, "assistant", [tool_use("p", "ExitPlanMode", plan="Forked plan")], sessionId="fork"),
        claude(501, "user", [tool_result("p", f"{REFUSED}Forked reason", True)], sessionId="fork"),
    ]
    write(transcript.with_name("fork.jsonl"), shared + own)
    run("import")
    before = exported(run)
    chosen = [selector, "s1"] if selector.startswith("--") else [id_of(before, selector)]
    previewed = cli("forget", *chosen, "--dry-run")["events"]
    run("forget", *chosen, "--yes")
    after = exported(run)
    assert {"Forked plan", "Forked reason"} <= set(texts(after))
    assert len(before) - len(after) == previewed


@pytest.mark.parametrize("is_forgotten_by_release", [True, False])
def test_a_message_forgotten_as_a_copy_stays_out_under_another_text(old, home, is_forgotten_by_release):
    prompt = "<system_instruction>wrapper</system_instruction>Feed the walrus"
    plan = "Implement the following plan:\nWash the walrus\nIf you need specific details from before exiting, read on"
    tool = '<tool-use data-tool-type="shell" data-tool-name="Bash">\n`pytest walrus`\n</tool-use>'
    turns = [("User", prompt), ("User", plan), ("Agent", f"Staying\n\n{tool}")]
    header = "<!-- Generated by SpecStory -->\n\n<!-- Claude Code Session s1 (2026-03-06 10:00:00Z) -->\n\n"
    program = old if is_forgotten_by_release else run
    program("import-path", write(home / "a.md", header + "".join(f"_**{who}**_\n\n{text}\n\n" for who, text in turns)))
    chosen = [event_id for event_id, each in exported(program).items() if "walrus" in each["text"]]
    assert len(chosen) == 3
    program("forget", *chosen, "--yes")
    log = [
        claude(1, "user", prompt),
        claude(2, "user", plan),
        claude(3, "assistant", [{"type": "text", "text": "Staying"}, tool_use("a", "Bash", command="pytest walrus")]),
        claude(4, "user", [tool_result("a", "9 passed in 1s")]),
        claude(5, "user", "We spoke of the walrus", isCompactSummary=True),
    ]
    write(home / ".claude/projects/shop/s1.jsonl", log)
    run("import")
    assert texts(exported(run)) == ["Staying"]


def test_the_release_syncs_both_ways_and_keeps_the_richer_revisions(old, transcript, home):
    old("--root", "a", "import")
    old("--root", "a", "store-note", "from the old machine")
    old("--root", "a", "sync", "--folder", home / "folder")
    run("--root", "b", "import")
    run("--root", "b", "sync", "--folder", home / "folder")
    old("--root", "a", "sync")
    old("--root", "a", "import-path", transcript)
    old("--root", "a", "sync")
    run("--root", "b", "sync")
    theirs, ours = texts(exported(old, "--root", "a")), texts(exported(run, "--root", "b"))
    assert theirs == ours
    assert {"from the old machine", "Prompt 1", "walrus plan"} <= set(ours)
    assert not any("injected" in text for text in ours)
    old("--root", "a", "verify")


def test_an_upgrade_erases_the_secrets_that_were_forgotten_elsewhere(old, home):
    old("--root", "old", "store-note", "badge ACME-123456")
    old("--root", "old", "sync", "--folder", home / "cloud")
    run("--root", "new", "sync", "--folder", home / "cloud")
    run("--root", "new", "config", "add", "redact.patterns", "ACME-[0-9]+")
    run("--root", "new", "forget", "--secrets", "--yes")
    old("--root", "old", "sync")
    assert texts(exported(old, "--root", "old")) == ["badge [REDACTED:custom]"]
    run("--root", "old", "status")
    assert traces("123456", home) == []


def test_an_upgrade_keeps_the_cursors_and_the_writer(old, home):
    def cursors():
        with closing(sqlite3.connect(home / "a/data/work_memory.db")) as db:
            return db.execute("SELECT key FROM local WHERE area = 'cursor'").fetchall()

    write(home / ".claude/projects/walrus/s1.jsonl", [claude(1, "user", "Hello")])
    old("--root", "a", "import")
    old("--root", "a", "sync", "--folder", home / "cloud")
    run("--root", "a", "store-note", "More")
    upgraded = cursors()
    run("--root", "a", "import")
    assert cursors() == upgraded and "walrus" not in str(upgraded)
    assert len(list(home.glob("cloud/segments/*"))) == 1


def test_the_release_passes_over_a_joined_worktree(old, home):
    shop = make_repo(home / "shop")
    CodingSession(home, "tax", shop, recorded="/old/one").ask("Add tax").edit("tax.py", code("tax")).commit("Add tax")
    run("--root", home / "new", "import", cwd=shop)
    run("--root", "new", "sync", "--folder", home / "cloud")
    old("--root", "old", "sync", "--folder", home / "cloud")
    assert [each["paths"] for each in json.loads(old("--root", "old", "repos").stdout) if each["events"]] == [
        ["/old/one"]
    ]
    assert json.loads(old("--root", "old", "status").stdout)["damaged_records"] == 0
    run("--root", "old", "sync")
    assert [sorted(each["paths"]) for each in cli("--root", "old", "repos")] == [sorted(["/old/one", str(shop)])]
