"""Redaction and exclusions see each text whole, and each turn with its own folder."""

import base64
import random

import pytest
from histories import START, claude, codex_turn, copilot, rollout, tool_result, tool_use, write

from work_memory.model import MAX_TEXT

BODY = [base64.b64encode(random.Random(seed).randbytes(48)).decode() for seed in range(40)]
KEY = ["-----BEGIN RSA " + "PRIVATE KEY-----", *BODY, "-----END RSA PRIVATE KEY-----"]
OPEN, CLOSED = "/code", "/code/payroll"


def archive(service):
    return (service.paths.data / "raw_events.jsonl").read_text()


def test_a_failure_is_redacted_before_it_is_cut(service, home):
    write(service.paths.config, "[redact]\npatterns = ['(?s)OPENS.*CLOSES']")
    output = "\n".join(["Exit code 1", "OPENS", *["hidden error"] * 500, "CLOSES", *KEY, "Error: bad permissions"])
    log = [
        claude(1, "assistant", [tool_use("a", "Bash", command="deploy")]),
        claude(2, "user", [tool_result("a", output, True)]),
    ]
    service.importer.import_path(write(home / "s1.jsonl", log))
    assert "bad permissions" in archive(service)
    assert not any(line in archive(service) for line in ["hidden", *BODY])


def test_a_long_text_and_its_labels_are_redacted_before_they_are_cut(service, home):
    write(service.paths.config, "[redact]\npatterns = ['(?s)OPENS.*CLOSES']")
    text = "OPENS" + " hidden" * (MAX_TEXT // 6) + "CLOSES"
    log = [claude(1, "user", text), {"type": "custom-title", "customTitle": text}, {"type": text}]
    report = service.importer.import_path(write(home / "s1.jsonl", log))
    assert "hidden" not in archive(service) + str(report.unknown)


@pytest.mark.parametrize("first_read", [1, 10, 100])
def test_a_key_over_many_entries_of_a_shell_history_is_left_out(service, home, first_read):
    lines = [f"{line}\n" for line in ["ls", "cat > key <<EOF", *KEY, "EOF", "make"]]
    for count in (first_read, len(lines)):
        service.importer.import_path(write(home / ".bash_history", "".join(lines[:count])), resume=True)
    assert not any(line in archive(service) for line in BODY)
    assert {"ls", "make"} <= {event.text for event in service.events()}


MOVES = {
    "claude-code": [
        claude(1, "user", "kept", cwd=OPEN),
        claude(2, "assistant", [tool_use("a", "Bash", command="cd payroll && make")], cwd=OPEN),
        claude(3, "user", [tool_result("a", "Exit code 1\nCANARY", True)], cwd=CLOSED),
        claude(4, "user", "CANARY", cwd=CLOSED),
        claude(5, "assistant", "CANARY", cwd=CLOSED),
        claude(6, "user", "back", cwd=OPEN),
        claude(7, "user", "Summary of CANARY", cwd=OPEN, isCompactSummary=True),
        {"type": "ai-title", "aiTitle": "CANARY"},
    ],
    "codex": [
        rollout(0, "session_meta", id="t", cwd=OPEN),
        *codex_turn(1, "kept", "yes"),
        rollout(2, "turn_context", cwd=CLOSED),
        *codex_turn(3, "CANARY", "CANARY"),
        rollout(4, "turn_context", cwd=OPEN),
        rollout(
            5,
            "response_item",
            type="function_call",
            name="shell",
            call_id="a",
            arguments={"command": "cat CANARY", "workdir": "payroll"},
        ),
        *codex_turn(6, "back", "yes"),
        rollout(7, "event_msg", type="thread_name_updated", thread_name="CANARY"),
    ],
    "copilot-cli": [
        copilot(0, "session.start", sessionId="c", context={"cwd": OPEN}),
        copilot(1, "user.message", content="kept"),
        copilot(2, "session.context_changed", cwd=CLOSED),
        copilot(3, "user.message", content="CANARY"),
        copilot(4, "assistant.message", content="CANARY"),
        copilot(5, "session.resume", context={"cwd": OPEN}),
        copilot(6, "user.message", content="back"),
        copilot(7, "session.title_changed", title="CANARY"),
    ],
    "jsonl": [{"text": "kept", "cwd": OPEN}, {"text": "CANARY", "cwd": CLOSED}, {"text": "back"}],
}


@pytest.mark.parametrize("line_by_line", [False, True])
@pytest.mark.parametrize("source", MOVES)
def test_a_turn_is_excluded_by_its_own_folder(service, home, source, line_by_line):
    write(service.paths.config, f"[exclude]\npaths = ['{CLOSED}']")
    log = MOVES[source]
    for count in range(1 if line_by_line else len(log), len(log) + 1):
        service.importer.import_path(write(home / "log.jsonl", log[:count]), format=source, resume=True)
    assert {"kept", "back"} <= {event.text for event in service.events()}
    assert "CANARY" not in archive(service)


def test_a_prompt_takes_the_folder_that_its_answer_states(service, home):
    write(service.paths.config, f"[exclude]\npaths = ['{CLOSED}']")
    said = [
        ("user", "kept", None),
        ("assistant", "yes", OPEN),
        ("user", "CANARY", None),
        ("assistant", "CANARY", CLOSED),
    ]
    messages = [
        {
            "info": {"role": role, "time": {"created": START + number}, "path": {"cwd": cwd}},
            "parts": [{"type": "text", "text": text}],
        }
        for number, (role, text, cwd) in enumerate(said)
    ]
    export = {"info": {"id": "ses_1", "directory": OPEN, "title": "CANARY"}, "messages": messages}
    assert service.importer.import_path(write(home / "a.json", export), format="opencode").imported == 2
    assert "CANARY" not in archive(service)


def test_a_title_waits_for_the_folder_of_its_chat(service, home):
    write(service.paths.config, f"[exclude]\npaths = ['{CLOSED}']")
    service.store_note("something else")
    log = [{"type": "custom-title", "customTitle": "CANARY"}, claude(1, "user", "CANARY", cwd=CLOSED)]
    for count in (1, 2):
        service.importer.import_path(write(home / "s1.jsonl", log[:count]), format="claude-code", resume=True)
    assert "CANARY" not in archive(service)
