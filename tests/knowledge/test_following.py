import json
import subprocess

import pytest
from stores import configure
from support import cli, git, run

BEFORE = "def publish(tag):\n    log('uploading with twine now')\n    run('twine', ['upload', '--tag', tag])\n"
AFTER = BEFORE.replace("twine", "flit")
SWITCH = "Switch from twine to flit\n\nTwine has a known bug with wheels of two platforms.\n\nBuild-Number: 1234"


def decisions(service):
    return {item.event.text: item for item in service.knowledge.items(kinds=["decision"], outdated=True)}


@pytest.fixture
def followed(service, commit):
    commit("Add the release script", {"release.py": BEFORE})
    service.store_note("This makes the repository known")
    service.follower.follow_git()
    service.refresh()
    return service


def test_setup_mines_unless_told_not_to(service, commit):
    commit(SWITCH, {"release.py": AFTER})
    service.store_note("This makes the repository known")
    run("setup", "--yes", "--no-mine", check=False)
    cli("import")
    assert decisions(service) == {}
    assert json.loads(run("setup", "--yes", check=False).stdout)["knowledge"]["mined"][0]["added"] == 1
    assert decisions(service)["Switch from twine to flit"].rationale == SWITCH.split("\n")[2]


def test_looking_starts_no_process_and_a_new_commit_is_noticed(followed, commit, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        assert not followed.follower.is_behind()
    commit(SWITCH, {"release.py": AFTER})
    assert followed.is_behind()
    followed.refresh()
    assert (len(decisions(followed)), followed.follower.is_behind()) == (1, False)


def test_the_end_of_a_turn_mines_the_trunk_and_no_other_branch(followed, commit, repo):
    stop = json.dumps({"hook_event_name": "Stop", "session_id": "s", "cwd": str(repo), "transcript_path": "gone.jsonl"})
    git(repo, "branch", "-M", "main")
    commit(SWITCH, {"release.py": AFTER})
    git(repo, "checkout", "-q", "-b", "stranger")
    commit("Skip the signature check because it is slow", {"verify.py": "pass"})
    run("hook", "claude-code", stdin=stop)
    assert list(decisions(followed)) == ["Switch from twine to flit"]


def test_mined_items_are_not_listed_as_sessions(followed, commit):
    commit(SWITCH, {"release.py": AFTER, "AGENTS.md": "Keep all functions short."})
    followed.refresh()
    assert [each["source"] for each in followed.sessions()] == ["cli"]


def test_excluding_git_stops_it(followed, commit):
    configure(followed, '[exclude]\nsources = ["git"]')
    commit(SWITCH, {"release.py": AFTER})
    assert not followed.follower.is_behind()


@pytest.mark.parametrize(
    ("later", "status"),
    [
        (BEFORE.replace(", ", ",\n        ").replace("tag]", "tag, '--sign']"), "refuted"),
        (BEFORE.replace("twine", "hatch"), "current"),
        (AFTER + BEFORE.replace("publish", "publish_legacy"), "current"),
    ],
)
def test_a_decision_whose_code_was_changed_back_is_refuted(followed, commit, later, status):
    commit(SWITCH, {"release.py": AFTER})
    followed.refresh()
    commit("Work on the release", {"release.py": later})
    followed.refresh()
    (item,) = decisions(followed).values()
    assert item.status == status
    assert not item.ending or "changed back" in item.ending.data["reason"]


def test_a_decision_of_an_unmerged_branch_was_not_changed_back(followed, commit, repo):
    git(repo, "branch", "-M", "main")
    git(repo, "checkout", "-q", "-b", "feature")
    commit(SWITCH, {"release.py": AFTER})
    followed.knowledge.mine()
    assert [item.status for item in decisions(followed).values()] == ["current"]


@pytest.mark.parametrize(
    ("message", "counts"),
    [
        ("Stream the export\n\nPreviously the whole table was held in memory.", True),
        ("Load assets lazily\n\nStatic imports crashed the workers at start.", True),
        ("Change the default format from text to JSON\n\nScripts parse structured output far more reliably.", True),
        ("Add a badge to the header\n\nThe badge shows the number of open invoices.", False),
        ("Address review feedback\n\nThe helper previously returned early.", False),
    ],
)
def test_a_commit_can_explain_itself_without_naming_a_reason(followed, commit, message, counts):
    commit(message, {"app.py": "pass"})
    followed.refresh()
    assert bool(decisions(followed)) == counts
