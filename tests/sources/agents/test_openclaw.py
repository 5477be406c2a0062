import pytest
from agent_histories import PI, PI_HEADER, pi, pi_call, placed
from histories import read, tagged, write
from other_databases import execute
from support import run


@pytest.mark.parametrize(
    "folder", [None, "/", "/home/ann", "C:\\Users\\ann", "/home/ann/.openclaw/workspace", "/home/ann/clawd"]
)
def test_a_session_outside_a_project_is_read_only_when_all_are_asked_for(home, service, folder):
    path = placed(home, "openclaw", [PI_HEADER | {"cwd": folder}, *PI[1:]])
    assert (service.importer.run().imported, service.importer.import_path(path).imported) == (0, 0)
    service.importer.import_path(path, format="openclaw-all")
    assert [event.source for event in service.events()] == ["openclaw"] * 3


def test_a_workspace_elsewhere_is_no_project(home):
    soul = write(home / "assistant/SOUL.md", "Be kind.")
    assert read(placed(home, "openclaw", [PI_HEADER | {"cwd": str(soul.parent)}, *PI[1:]])).messages == []


def test_a_session_that_a_messenger_took_part_in_is_left_out_with_its_subagents(home):
    placed(home, "openclaw", PI, channel="whatsapp")
    assert read(placed(home, "openclaw", PI, session="s2", spawned_by="key s1")).messages == []
    assert read(placed(home, "openclaw log", [*PI, pi(7, "user", "[Telegram Ann 10:00] Dinner?")])).messages == []
    path = placed(home, "openclaw log", PI)
    write(path.with_name("sessions.json"), {"agent:main:main": {"sessionId": "s1", "lastChannel": "signal"}})
    assert read(path).messages == []


def test_a_subagent_is_stored_under_its_parent(home, service):
    placed(home, "openclaw", PI[:2])
    placed(home, "openclaw", [PI_HEADER | {"id": "s2"}, pi(9, "user", "Look")], session="s2", spawned_by="key s1")
    service.importer.run()
    assert [(each.session_id, each.role) for each in service.events()] == [("s1", "user"), ("s1", "system")]


def test_additions_questions_plans_and_going_back(home):
    answers = {"answers": {"answers": {"unit": ["Cents"]}}}
    entries = [
        pi(1, "user", '[Fri 2026-03-06 10:00 UTC] Sender (untrusted metadata):\n```json\n{"id": 1}\n```\n\nFix it'),
        pi(2, "user", "[OpenClaw heartbeat poll]"),
        pi(3, "user", "From another session", provenance={"kind": "inter_session"}),
        *pi_call(4, "ask_user", {"questions": [{"id": "unit", "question": "Which unit?"}]}, details=answers),
        *pi_call(6, "update_plan", {"plan": [{"step": "Convert", "status": "completed"}]}),
        pi(8, "user", "Never mind"),
        {"type": "leaf", "id": "e9", "parentId": "e8", "targetId": "e7"},
    ]
    found = read(placed(home, "openclaw", [PI_HEADER, *entries]))
    assert (found.said[0], len(found.said), found.unknown) == (("user", "Fix it"), 3, [])
    assert tagged(found) == [("> Which unit?\n\nCents", "reply"), ("- [x] Convert", "task-list")]


def test_a_damaged_event_is_located(home):
    path = placed(home, "openclaw", PI)
    execute(path, "UPDATE transcript_events SET event_zstd = x'00112233445566' WHERE seq = 2")
    found = read(path)
    assert ([each.place for each in found.problems], len(found.said)) == (["session s1, event 2"], 2)


def test_only_an_exit_code_shows_that_a_command_passed(home, service):
    runs = [
        *pi_call(2, "exec", {"command": "./a"}, "no\n\n(Command exited with code 1)", isError=False),
        *pi_call(4, "exec", {"command": "./b"}, "Command still running (session calm-owl, pid 3).", isError=False),
        *pi_call(6, "exec", {"command": "./c"}, "Command exited with code 1", details={"exitCode": 0}),
    ]
    placed(home, "openclaw", [*PI[:2], *runs])
    service.importer.run()
    assert [each.outcome for each in service.events()][1:] == ["failed", "unknown", "passed"]


def test_an_import_says_what_it_left_out(home, service):
    for session in ("s1", "s2"):
        placed(home, "openclaw", PI, session=session, channel="whatsapp")
    said = run("import").stderr
    assert "Left out 2 sessions of OpenClaw" in said
    assert "--format openclaw-all" in said
