import sqlite3
from hashlib import sha256

from agent_histories import (
    KIRO,
    KIRO_DATABASE,
    KIRO_LOG,
    PROMPT,
    continue_item,
    continue_session,
    kiro,
    kiro_entry,
    kiro_lines,
    kiro_results,
    placed,
)
from histories import read, tagged, write
from other_databases import execute

from work_memory.sources import SOURCES, this_machine


def test_questions_summaries_checkpoints_and_subagents(home, service):
    log = [
        KIRO[0],
        kiro(2, "user", content="Steering", _meta={"kiro": {"syntheticUserMessageReason": "steering"}}),
        kiro(3, "pending_interaction", interactionType="user_input", toolCallId="q", question="Which?"),
        kiro(4, "interaction_resolved", toolCallId="q", selectedOption="Cents"),
        kiro(5, "tombstone")
        | {"payload": {"type": "tombstone", "kind": "summarization", "effectiveFromMessageId": "m1"}},
        kiro(6, "assistant", operationType="Summary", content="So far"),
        kiro(7, "user", content="Use floats"),
        {"payload": {"type": "tombstone", "kind": "checkpoint_revert", "effectiveFromMessageId": "m7"}},
    ]
    write(placed(home, "kiro", log).parent / "sub-executions/a.jsonl", [kiro(9, "assistant", content="Looked")])
    assert service.importer.run().unknown == {}
    assert [(each.session_id, each.text) for each in service.events()] == [
        ("sess_1", words) for words in (PROMPT, "> Which?\n\nCents", "So far", "Looked")
    ]


def test_the_task_list_of_the_older_cli(home):
    tasks = {"tasks": [{"task_description": "Convert", "completed": True}]}
    log = [KIRO_LOG[0], *kiro_lines(2, "todo_list", {"command": "complete"}, tasks)]
    assert tagged(read(placed(home, "kiro log", log))) == [("- [x] Convert", "task-list")]


def test_the_database_gives_reasons_and_summaries_and_never_the_sign_in(home, monkeypatch):
    cancelled = kiro_results({"Text": "Tool use was cancelled by the user"}, "Error") | {"prompt": "Not on main"}
    history = [KIRO_DATABASE[0], kiro_entry(2, {"CancelledToolUses": cancelled})]
    path = placed(home, "kiro database", history, latest_summary=["So far", {}])
    execute(path, "CREATE TABLE auth_kv (key, value)")
    tables, connect = set(), sqlite3.connect

    def watched(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_authorizer(lambda action, table, *_: tables.add(table) or sqlite3.SQLITE_OK)
        return database

    monkeypatch.setattr(sqlite3, "connect", watched)
    found = read(path)
    assert tagged(found) == [("So far", "summary", "compaction-summary"), ("Not on main", "rejection")]
    assert (found.commands, tables - {None}) == ([], {"sqlite_master", "conversations_v2"})


def test_the_older_ide_keeps_each_answer_in_a_log_of_its_own(home):
    storage = home / ".kiro-server/data/User/globalStorage/kiro.kiroagent"
    history = [
        continue_item("user", PROMPT),
        *(continue_item("assistant", "On it.", executionId=name) for name in "ab"),
    ]
    path = write(storage / "workspace-sessions/L2NvZGU_/s1.json", continue_session(history))
    actions = [
        {"actionType": "say", "output": {"message": "Floats."}},
        {"actionType": "runCommand", "input": {"command": "make"}, "output": {"output": "no", "exitCode": 2}},
        {"actionType": "runCommand", "actionState": "Rejected", "input": {"command": "rm -r ."}},
        {"actionType": "replace", "actionState": "Accepted", "input": {"file": "a.py", "modifiedContent": "x"}},
    ]
    write(storage / "0a1b/414d1636299d2b9e4ce7e17fb11f63e9" / sha256(b"a").hexdigest()[:32], {"actions": actions})
    assert list(SOURCES["kiro"].find(this_machine())) == [path]
    found = read(path)
    assert (found.said, found.commands) == ([("user", PROMPT), ("assistant", "Floats.")], [("make", 2, "no")])
    assert found.messages[1].edits == [("/code/shop/a.py", "", "x")]
