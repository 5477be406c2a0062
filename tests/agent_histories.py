"""One short session in the format of each agent of the catalog: a prompt, a failing command, an edit and an answer."""

import json
from typing import NamedTuple

import zstandard
from histories import START, at, claude, claude_id, copilot, tool_result, tool_use, write
from other_databases import execute

SHOP, FILE = "/code/shop", "/code/shop/total.py"
PROMPT, ANSWER, OUTPUT = "Why the drift?", "It was floats.", "make: *** No rule to make target 'test'"
OLD, NEW = "total = sum(floats)", "total = sum(whole_cents)"


def text(words):
    return {"type": "text", "text": words}


def pi(number, role, content, parent=None, **extra):
    parent = f"e{number - 1 if parent is None else parent}" if number > 1 else None
    message = {"role": role, "content": content} | extra
    return {"type": "message", "id": f"e{number}", "parentId": parent, "timestamp": at(number), "message": message}


def pi_call(number, name, arguments, output="", **result):
    return [
        pi(number, "assistant", [{"type": "toolCall", "id": "c", "name": name, "arguments": arguments}]),
        pi(number + 1, "toolResult", [text(output)], toolCallId="c", toolName=name, **result),
    ]


PI_HEADER = {"type": "session", "version": 3, "id": "s1", "timestamp": at(0), "cwd": SHOP}
PI = [
    PI_HEADER,
    pi(1, "user", PROMPT),
    *pi_call(2, "bash", {"command": "make test"}, f"{OUTPUT}\n\nCommand exited with code 2", isError=True),
    *pi_call(4, "edit", {"path": "total.py", "edits": [{"oldText": OLD, "newText": NEW}]}),
    pi(6, "assistant", [{"type": "thinking", "thinking": "Hmm"}, text(ANSWER)]),
]


def qwen(number, kind, *parts, **extra):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    head = {"uuid": claude_id(number), "parentUuid": claude_id(number - 1), "sessionId": "s1", "timestamp": at(number)}
    message = {"role": "model" if kind == "assistant" else "user", "parts": parts}
    return head | {"type": kind, "cwd": SHOP, "message": message} | extra


def qwen_call(number, name, arguments, response, **details):
    result = {"functionResponse": {"id": "c", "name": name, "response": response}}
    return [
        qwen(number, "assistant", {"functionCall": {"id": "c", "name": name, "args": arguments}}),
        qwen(number + 1, "tool_result", result, toolCallResult=details),
    ]


QWEN = [
    qwen(1, "user", PROMPT),
    *qwen_call(
        2,
        "run_shell_command",
        {"command": "make test"},
        {"error": f"Directory: (root)\nOutput: {OUTPUT}\nError: (none)\nExit Code: 2\nSignal: (none)"},
    ),
    *qwen_call(4, "edit", {"file_path": FILE, "old_string": OLD, "new_string": NEW}, {"output": "Updated."}),
    qwen(6, "assistant", {"text": "Hmm", "thought": True}, ANSWER),
]


def continue_item(role, content, **extra):
    return {"message": {"role": role, "content": content}, "contextItems": []} | extra


def continue_call(name, arguments, output="", state="done", **shown):
    call = {"id": f"call {name} {arguments}", "function": {"name": name, "arguments": json.dumps(arguments)}}
    ended = {"toolCall": call, "status": state, "output": [{"content": output} | shown]}
    return {"message": {"role": "assistant", "content": "", "toolCalls": [call]}, "toolCallStates": [ended]}


def continue_session(history):
    return {"sessionId": "s1", "title": "Drift", "workspaceDirectory": f"file://{SHOP}", "history": history}


CONTINUE = [
    continue_item("user", PROMPT),
    continue_call("run_terminal_command", {"command": "make test"}, OUTPUT, status="Command failed with exit code 2"),
    continue_call("Edit", {"file_path": FILE, "old_string": OLD, "new_string": NEW}),
    continue_item("assistant", ANSWER),
]


def droid(number, role, *content, **extra):
    message = {"role": role, "content": [text(each) if isinstance(each, str) else each for each in content]} | extra
    return {"type": "message", "id": claude_id(number), "timestamp": at(number), "message": message}


def droid_call(number, name, arguments, output, is_error=False):
    return [
        droid(number, "assistant", tool_use("c", name, **arguments)),
        droid(number + 1, "user", tool_result("c", output, is_error)),
    ]


DROID_HEADER = {"type": "session_start", "id": "s1", "title": "Drift", "cwd": SHOP}
DROID = [
    DROID_HEADER,
    droid(1, "user", PROMPT),
    *droid_call(2, "Execute", {"command": "make test"}, f"Error: Command failed (exit code: 2)\n{OUTPUT}", True),
    *droid_call(4, "Edit", {"file_path": FILE, "old_str": OLD, "new_str": NEW}, '{"success": true}'),
    droid(6, "assistant", ANSWER),
]


def step(index, kind, content="", **extra):
    source = {"USER_INPUT": "USER_EXPLICIT", "SYSTEM_MESSAGE": "SYSTEM", "CHECKPOINT": "SYSTEM"}.get(kind, "MODEL")
    head = {"step_index": index, "source": source, "type": kind, "status": "DONE", "created_at": at(index)}
    return head | {"content": content} | extra


def asked(index, words, lead="", **extra):
    content = (
        f"{lead}<USER_REQUEST>\n{words}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\nIt is noon.\n</ADDITIONAL_METADATA>"
    )
    return step(index, "USER_INPUT", content, **extra)


def steps(index, name, arguments, kind, content="", **extra):
    call = step(index, "PLANNER_RESPONSE", tool_calls=[{"name": name, "args": arguments}])
    return [call, step(index + 1, kind, content, **extra)]


ANTIGRAVITY = [
    asked(0, PROMPT),
    *steps(
        1,
        "run_command",
        {"CommandLine": "make test", "Cwd": SHOP},
        "RUN_COMMAND",
        f"Created At: noon\n\n\t\t\t\tThe command exited with code 2.\n\t\t\t\tOutput:\n\t\t\t\t{OUTPUT}",
    ),
    *steps(
        3, "replace_file_content", {"TargetFile": FILE, "TargetContent": OLD, "ReplacementContent": NEW}, "CODE_ACTION"
    ),
    step(5, "PLANNER_RESPONSE", ANSWER),
]


def junie(second, kind, state="IN_PROGRESS", **fields):
    event = {"state": state, "agentEvent": {"kind": kind, **fields}}
    return {"kind": "SessionA2uxEvent", "event": event, "timestampMs": START + second * 1000}


_CHANGE = {"afterRelativePath": "total.py", "beforeContent": {"text": OLD}, "afterContent": {"text": NEW}}
JUNIE = [
    {"kind": "UserPromptEvent", "prompt": PROMPT, "timestampMs": START},
    junie(1, "CurrentDirectoryUpdatedEvent", currentDirectory=SHOP),
    junie(2, "TerminalBlockUpdatedEvent", stepId="t", status="IN_PROGRESS", command="make test"),
    junie(3, "TerminalBlockUpdatedEvent", stepId="t", status="FAILED", output=OUTPUT, exitCode=2),
    junie(4, "FileChangesBlockUpdatedEvent", stepId="f", status="COMPLETED", changes=[_CHANGE]),
    junie(5, "ResultBlockUpdatedEvent", stepId="r", result="It was"),
    junie(6, "ResultBlockUpdatedEvent", stepId="r", result=ANSWER),
]

_EDIT = {"filePath": FILE, "oldString": OLD, "newString": NEW}
_PRINTED = {"result": [{"type": "text", "value": f"{OUTPUT}\n<exited with exit code 2>"}]}
COPILOT_JETBRAINS = [
    copilot(0, "partition.created", conversationId="s1"),
    copilot(1, "user.message", content=PROMPT),
    copilot(2, "user.message_rendered", renderedMessage=f"<context>Open files</context>{PROMPT}"),
    copilot(3, "tool.execution_start", toolCallId="a", toolName="run_in_terminal", arguments={"command": "make test"}),
    copilot(4, "tool.execution_complete", toolCallId="a", success=True, result=_PRINTED),
    copilot(5, "tool.execution_start", toolCallId="b", toolName="replace_string_in_file", arguments=_EDIT),
    copilot(6, "tool.execution_complete", toolCallId="b", success=True),
    copilot(7, "assistant.message", text=ANSWER),
]


def windsurf(kind, status="done", **fields):
    return {"status": status, "type": kind, kind: fields}


WINDSURF = [
    windsurf("user_input", user_response=PROMPT),
    windsurf("run_command", command="make test", cwd=SHOP, exit_code=2, output=OUTPUT),
    windsurf("code_action", path=f"file://{FILE}", original_content=OLD, new_content=NEW),
    windsurf("planner_response", response=ANSWER),
]


def zed_call(name, arguments, content, **result):
    use = {"id": f"call {name} {arguments}", "name": name, "input": arguments}
    return {"Agent": {"content": [{"ToolUse": use}], "tool_results": {use["id"]: {"content": content} | result}}}


def write_zed(path, messages, thread="s1", parent=None):
    columns = "id PRIMARY KEY, summary, updated_at, data_type, data, parent_id, folder_paths, created_at"
    execute(path, f"CREATE TABLE IF NOT EXISTS threads ({columns})")
    data = zstandard.compress(json.dumps({"version": "0.3.0", "messages": messages}).encode())
    row = (thread, "Drift", at(len(messages)), "zstd", data, parent, SHOP, at(0))
    execute(path, "INSERT OR REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
    return path


ZED = [
    {"User": {"id": "u", "content": [{"Text": PROMPT}]}},
    zed_call(
        "terminal",
        {"command": "make test", "cd": "shop"},
        {"Text": f'Command "make test" failed with exit code 2.\n\n```\n{OUTPUT}\n```'},
    ),
    zed_call("edit_file", {"path": "shop/total.py"}, [{"Text": "Edited"}], output={"old_text": OLD, "new_text": NEW}),
    {"Agent": {"content": [{"Thinking": {"text": "Hmm"}}, {"Text": ANSWER}], "tool_results": {}}},
]


def goose(second, role, *content, **metadata):
    blocks = [text(each) if isinstance(each, str) else each for each in content]
    return {"role": role, "created": START // 1000 + second, "content": blocks, "metadata": metadata}


def goose_call(second, name, arguments, output="", **result):
    call = {"status": "success", "value": {"name": name, "arguments": arguments}}
    response = {"status": "success", "value": {"content": [text(output)]} | result}
    return [
        goose(second, "assistant", {"type": "toolRequest", "id": "c", "toolCall": call}),
        goose(second + 1, "user", {"type": "toolResponse", "id": "c", "toolResult": response}),
    ]


def write_goose(path, messages, session="20260306_1", kind="user", parent=None):
    columns = "id PRIMARY KEY, name, working_dir, created_at, session_type, parent_session_id"
    execute(path, f"CREATE TABLE IF NOT EXISTS sessions ({columns})")
    columns = "id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content_json, created_timestamp, metadata_json"
    execute(path, f"CREATE TABLE IF NOT EXISTS messages ({columns})")
    execute(path, "INSERT OR REPLACE INTO sessions VALUES (?, 'Drift', ?, ?, ?, ?)", session, SHOP, at(0), kind, parent)
    execute(path, "DELETE FROM messages WHERE session_id = ?", session)
    for each in messages:
        row = (str(each["role"]), json.dumps(each["content"]), str(each["created"]), json.dumps(each["metadata"]))
        execute(path, "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", session, *row)
    return path


GOOSE = [
    goose(1, "user", PROMPT),
    *goose_call(2, "shell", {"command": "make test"}, f"{OUTPUT}\n\nCommand exited with code 2", isError=True),
    *goose_call(4, "edit", {"path": "total.py", "before": OLD, "after": NEW}),
    goose(6, "assistant", ANSWER),
]


def kiro(number, kind, **payload):
    return {"id": f"m{number}", "timestamp": at(number), "payload": {"type": kind, **payload}}


def write_kiro(path, records):
    write(path.with_name("session.json"), {"id": "sess_1", "title": "Drift", "workspacePaths": [SHOP]})
    return write(path, records)


KIRO = [
    kiro(1, "user", content=PROMPT),
    kiro(2, "tool_call", toolCallId="a", toolName="execute_bash", args={"command": "make test"}),
    kiro(3, "tool_result", toolCallId="a", content=f"Output:\n{OUTPUT}\n\nExit Code: 2", success=True),
    kiro(4, "tool_call", toolCallId="b", toolName="str_replace", args={"path": FILE, "oldStr": OLD, "newStr": NEW}),
    kiro(5, "tool_result", toolCallId="b", success=True),
    kiro(6, "assistant", operationType="Reasoning", content="Hmm"),
    kiro(7, "assistant", operationType="Say", content=ANSWER),
]


def kiro_line(number, kind, form, data):
    body = {"message_id": claude_id(number), "content": [{"kind": form, "data": data}]}
    return {"version": "v1", "kind": kind, "data": body | {"meta": {"timestamp": START // 1000 + number}}}


def kiro_lines(number, name, arguments, value):
    result = {"toolUseId": "c", "status": "success", "content": [{"kind": "json", "data": value}]}
    return [
        kiro_line(number, "AssistantMessage", "toolUse", {"toolUseId": "c", "name": name, "input": arguments}),
        kiro_line(number + 1, "ToolResults", "toolResult", result),
    ]


def write_kiro_log(path, records):
    write(path.with_suffix(".json"), {"session_id": "s1", "cwd": SHOP})
    return write(path, records)


KIRO_LOG = [
    kiro_line(1, "Prompt", "text", PROMPT),
    *kiro_lines(2, "shell", {"command": "make test"}, {"exit_status": "exit status: 2", "stderr": OUTPUT}),
    *kiro_lines(4, "write", {"command": "strReplace", "path": "total.py", "oldStr": OLD, "newStr": NEW}, {}),
    kiro_line(6, "AssistantMessage", "text", ANSWER),
]


def kiro_entry(number, sent, answer="", call=None):
    uses = [{"id": "c", "name": call[0], "args": call[1]}] if call else []
    said = {"ToolUse" if call else "Response": {"message_id": f"m{number}", "content": answer, "tool_uses": uses}}
    return {"user": {"content": sent, "timestamp": at(number)}, "assistant": said}


def kiro_results(block, status="Success"):
    return {"tool_use_results": [{"tool_use_id": "c", "content": [block], "status": status}]}


def write_kiro_database(path, history, **state):
    execute(path, "CREATE TABLE IF NOT EXISTS conversations_v2 (key PRIMARY KEY, value, updated_at)")
    value = json.dumps({"conversation_id": "s1", "history": history} | state)
    execute(path, "INSERT OR REPLACE INTO conversations_v2 VALUES (?, ?, ?)", SHOP, value, len(value))
    return path


KIRO_DATABASE = [
    kiro_entry(1, {"Prompt": {"prompt": PROMPT}}, call=("execute_bash", {"command": "make test"})),
    kiro_entry(
        2,
        {"ToolUseResults": kiro_results({"Json": {"exit_status": "2", "stderr": OUTPUT}})},
        call=("fs_write", {"command": "str_replace", "path": FILE, "old_str": OLD, "new_str": NEW}),
    ),
    kiro_entry(3, {"ToolUseResults": kiro_results({"Text": ""})}, ANSWER),
]


def write_openclaw(path, entries, session="s1", channel=None, spawned_by=None):
    columns = "session_id, seq, event_json, created_at, event_zstd, PRIMARY KEY (session_id, seq)"
    execute(path, f"CREATE TABLE IF NOT EXISTS transcript_events ({columns})")
    columns = "session_id PRIMARY KEY, session_key, created_at, channel, spawned_by"
    execute(path, f"CREATE TABLE IF NOT EXISTS session_windows ({columns})")
    execute(path, "REPLACE INTO session_windows VALUES (?, ?, 0, ?, ?)", session, f"key {session}", channel, spawned_by)
    for seq, entry in enumerate(map(json.dumps, entries)):
        plain, packed = (entry, None) if seq % 2 else (None, zstandard.compress(entry.encode()))
        execute(path, "REPLACE INTO transcript_events VALUES (?, ?, ?, 0, ?)", session, seq, plain, packed)
    return path


def write_kilo(path, messages):
    execute(path, "CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, directory)")
    execute(path, "CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data)")
    execute(path, "CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, data)")
    execute(path, "CREATE TABLE IF NOT EXISTS session_message (id PRIMARY KEY, session_id, type, time_created, data)")
    execute(path, "REPLACE INTO session VALUES ('s1', ?)", SHOP)
    for number, each in enumerate(messages):  # The ids sort the other way round.
        data = json.dumps(each | {"time": {"created": START + number, "completed": START + number}})
        execute(
            path, "REPLACE INTO session_message VALUES (?, 's1', ?, ?, ?)", -number, str(each["type"]), number, data
        )
    return path


def _kilo_call(name, arguments, **state):
    state |= {"status": "completed", "input": arguments}
    return {"type": "assistant", "content": [{"type": "tool", "name": name, "state": state}]}


KILO = [
    {"type": "user", "text": PROMPT},
    _kilo_call("bash", {"command": "make test"}, output=OUTPUT, metadata={"exit": 2}),
    _kilo_call("edit", _EDIT),
    {"type": "assistant", "text": ANSWER},
]


def write_cowork(path, records):
    write(path.parents[3].with_suffix(".json"), {"title": "Drift", "userSelectedFolders": [SHOP]})
    return write(path, records)


_MOUNTED = {"file_path": "/sessions/calm-owl/mnt/shop/total.py", "old_string": OLD, "new_string": NEW}
COWORK = [
    claude(number, kind, content, cwd="/sessions/calm-owl")
    for number, (kind, content) in enumerate(
        [
            ("user", f"<uploaded_files>\n<file>bill.pdf</file>\n</uploaded_files>\n\n{PROMPT}"),
            ("assistant", [tool_use("a", "mcp__workspace__bash", command="make test")]),
            ("user", [tool_result("a", f"Exit code 2\n{OUTPUT}", True)]),
            (
                "assistant",
                [tool_use("b", "Edit", **_MOUNTED), tool_use("c", "Write", file_path="/sessions/calm-owl/x")],
            ),
            ("user", [tool_result("b", "Updated."), tool_result("c", "Written.")]),
            ("assistant", [text(ANSWER)]),
        ],
        1,
    )
]


class History(NamedTuple):
    source: str
    places: list[str]
    """Where it lies in a home, on each system."""
    records: list
    write: object = write


_DATA = (".local/share", "Library/Application Support", "AppData/Local")
_COWORK_FOLDERS = (
    ".config",
    _DATA[1],
    "AppData/Roaming",
    "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming",
)
_COWORK_FILE = "Claude/local-agent-mode-sessions/org/user/local_1/.claude/projects/-sessions-calm-owl/s1.jsonl"
_GOOSE_FOLDERS = (".local/share/goose", "AppData/Roaming/Block/goose/data")
HISTORIES = {
    "pi": History("pi", [f"{home}/agent/sessions/--code-shop--/s1.jsonl" for home in (".pi", ".omp")], PI),
    "openclaw log": History("openclaw", [".openclaw/agents/main/sessions/s1.jsonl"], PI),
    "openclaw": History("openclaw", [".openclaw/agents/main/agent/openclaw-agent.sqlite"], PI, write_openclaw),
    "qwen": History("qwen-code", [".qwen/projects/-code-shop/chats/s1.jsonl"], QWEN),
    "kilo": History("kilo-code", [".local/share/kilo/kilo.db"], KILO, write_kilo),
    "continue": History(
        "continue", [".continue/sessions/s1.json"], CONTINUE, lambda path, items: write(path, continue_session(items))
    ),
    "droid": History("factory-droid", [".factory/sessions/-code-shop/s1.jsonl"], DROID),
    "antigravity": History(
        "antigravity",
        [
            f".gemini/antigravity{app}/brain/s1/.system_generated/logs/transcript_full.jsonl"
            for app in ("", "-cli", "-ide")
        ],
        ANTIGRAVITY,
    ),
    "junie": History("junie", [".junie/sessions/s1/events.jsonl"], JUNIE),
    "copilot": History("copilot-jetbrains", [".copilot/jb/s1/partition-1.jsonl"], COPILOT_JETBRAINS),
    "windsurf": History("windsurf", [".windsurf/transcripts/s1.jsonl"], WINDSURF),
    "zed": History(
        "zed", [f"{data}/{'zed' if '.' in data else 'Zed'}/threads/threads.db" for data in _DATA], ZED, write_zed
    ),
    "goose": History("goose", [f"{data}/sessions/sessions.db" for data in _GOOSE_FOLDERS], GOOSE, write_goose),
    "goose log": History(
        "goose", [".local/share/goose/sessions/20260306_1.jsonl"], [{"working_dir": SHOP, "message_count": 6}, *GOOSE]
    ),
    "kiro": History("kiro", [".kiro/sessions/0a1b/sess_1/messages.jsonl"], KIRO, write_kiro),
    "kiro log": History("kiro", [".kiro/sessions/cli/s1.jsonl"], KIRO_LOG, write_kiro_log),
    "kiro database": History(
        "kiro", [f"{data}/kiro-cli/data.sqlite3" for data in _DATA], KIRO_DATABASE, write_kiro_database
    ),
    "cowork": History("claude-cowork", [f"{app}/{_COWORK_FILE}" for app in _COWORK_FOLDERS], COWORK, write_cowork),
}


def placed(home, name, records, **options):
    """Write these records where the agent would."""
    history = HISTORIES[name]
    return history.write(home / history.places[0], records, **options)
