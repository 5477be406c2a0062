import json
import subprocess
import sys
from pathlib import Path

from support import cli

from work_memory import Filters, Origin
from work_memory.demo.build import demo_service
from work_memory.demo.story import read_story

SEED = Path(__file__).parents[2] / "scripts" / "seed_sample.py"


def test_every_step_comes_through_its_agents_importer():
    with demo_service() as service:
        for chat in read_story().chats.values():
            events = list(service.events(Filters(session_ids=[chat.session_id], types=["turn", "command"])))
            assert [each.command_text or each.text for each in events] == [
                step.user or step.agent or step.run for step in chat.steps
            ]
            for event, step in zip(events, chat.steps, strict=True):
                assert (event.repo_name, event.branch, event.exit_code or 0) == (chat.repo, "main", step.exit)
                assert event.source.startswith(chat.agent)
            edited = {file for event in events for file in event.edited}
            assert edited == {file for step in chat.steps for file in step.edits}
        assert not any(each["problems"] or each["unknown"] for each in service.status()["sources"])


def test_it_has_something_of_everything_to_curate():
    with demo_service() as service:
        knowledge = service.knowledge
        review = knowledge.review(None)
        assert (len(review.held), len(review.conflicts), len(knowledge.stale(None))) == (1, 1, 1)
        decisions = knowledge.timeline("tax rates", Origin(repo_name="billing"))
        assert [each.status for each in decisions] == ["superseded", "current"]


def test_the_command_leaves_nothing_and_ignores_the_users_store(home, tmp_path, monkeypatch):
    (scratch := tmp_path / "temporary").mkdir()
    for name in ("TMPDIR", "TEMP", "TMP"):
        monkeypatch.setenv(name, str(scratch))
    monkeypatch.setenv("WORK_MEMORY_HOME", str(home / "synced"))
    shown = cli("demo")
    assert shown["repos"] == ["billing", "infra", "storefront"]
    assert all(each["results"] for each in shown["recalls"])
    assert "Next: take the tax rate" in shown["session_start"]["markdown"]
    assert "took 11 minutes" in shown["brief"]["markdown"]
    assert shown["failures"][0]["edited"] == ["postgres/pgbouncer.ini"]
    assert [*home.iterdir(), *scratch.iterdir()] == []


def test_seeding_twice_stores_the_records_once(home):
    first, second = (
        json.loads(subprocess.run([sys.executable, SEED, "--root", "sample"], check=True, capture_output=True).stdout)
        for _ in range(2)
    )
    assert first == second
    assert first["repos"] == ["billing", "infra", "storefront"]
    assert cli("--root", "sample", "search", "sorry", "clients", "--type", "turn")[0]["repo_name"] == "infra"
    assert [each.name for each in home.iterdir()] == ["sample"]
