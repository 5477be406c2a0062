"""Small histories in each tool's format, and helpers that read them through a source."""

import json
import uuid
from dataclasses import dataclass, field

from work_memory.capture.outcome.evidence import evidence_of
from work_memory.sources import recognise
from work_memory.sources.base import Bookmark, Chat, Problem, Unknown

START = 1_772_791_200_000
"""2026-03-06T10:00:00Z"""


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def write(path, content):
    """Write bytes, text, records as JSONL, or an object as JSON."""
    if isinstance(content, dict):
        content = json.dumps(content, indent=1)
    content = jsonl(content) if isinstance(content, list) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@dataclass
class Reading:
    """What a source has yielded so far. Reading again resumes from its last bookmark."""

    by_id: dict = field(default_factory=dict)
    chats: list = field(default_factory=list)
    problems: list = field(default_factory=list)
    unknown: list = field(default_factory=list)
    bookmark: Bookmark = field(default_factory=Bookmark)

    def read(self, path, source=None):
        for item in (source or recognise(path)).read(path, self.bookmark):
            if isinstance(item, Chat):
                self.chats.append(item)
                self.by_id |= {message.native_id: message for message in item.messages}
            elif isinstance(item, Problem):
                self.problems.append(item)
            elif isinstance(item, Unknown):
                self.unknown.append(item.kind)
            elif isinstance(item, Bookmark):
                self.bookmark = Bookmark(item.offset, json.loads(json.dumps(item.state)))
        return self

    @property
    def messages(self):
        return [message for message in self.by_id.values() if not message.withdrawn]

    @property
    def said(self):
        return [(message.role, message.text) for message in self.messages if message.command is None]

    @property
    def commands(self):
        """Each command with its exit code and what capture keeps of its output."""
        return [
            (each.command, each.result and each.result.exit_code, each.text or kept_output(each))
            for each in self.messages
            if each.command
        ]


def kept_output(message):
    return evidence_of(message.command, message.result, str).text.removeprefix(message.command).strip()


def tagged(found):
    """The turns that have tags, each as its text and then its tags."""
    return [(message.text, *message.tags) for message in found.messages if message.role and message.tags]


def edited(message):
    return list(dict.fromkeys(edit.path for edit in message.edits))


def read(path, source=None):
    return Reading().read(path, source)


def assert_prefixes_change_nothing(path, records, cuts, source):
    """Reading the log at each cut, then whole, ends as reading it once does."""
    whole = jsonl(records)
    stepwise = Reading()
    for cut in [*sorted(round(fraction * len(whole)) for fraction in cuts), len(whole)]:
        stepwise.read(write(path, whole[:cut]), source)
    once = read(path, source)
    assert once.messages
    assert {m.native_id: m for m in stepwise.messages} == {m.native_id: m for m in once.messages}
    assert (stepwise.problems, stepwise.chats[-1].title) == (once.problems, once.chats[-1].title)


def at(second):
    return f"2026-03-06T10:{second // 60:02}:{second % 60:02}.000Z"


def claude_id(number):
    return str(uuid.UUID(int=number))


def claude(number, kind, content, parent=None, **extra):
    parent = number - 1 if parent is None else parent
    message = {"role": kind, "content": content} | ({"model": "opus"} if kind == "assistant" else {})
    return {
        "parentUuid": claude_id(parent),
        "isSidechain": False,
        "type": kind,
        "uuid": claude_id(number),
        "sessionId": "s1",
        "cwd": "/code/shop",
        "gitBranch": "main",
        "timestamp": at(number % 3600),
        "message": message,
    } | extra


def tool_use(call, name, **arguments):
    return {"type": "tool_use", "id": call, "name": name, "input": arguments}


def tool_result(call, output, is_error=False):
    return {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": is_error}


def request(number, prompt, *response, **extra):
    parts = [{"value": part} if isinstance(part, str) else part for part in response]
    time = START + number * 60_000
    return {
        "requestId": f"request_{number}",
        "timestamp": time,
        "modelId": "copilot/gpt-5",
        "modelState": {"value": 1, "completedAt": time + 5000},
        "message": {"text": prompt},
        "response": parts,
    } | extra


def vscode_session(*requests, **extra):
    return {"version": 3, "sessionId": "v1", "creationDate": START, "requests": list(requests)} | extra


def rollout(second, kind, **payload):
    return {"timestamp": at(second), "type": kind, "payload": payload}


def codex_turn(second, prompt, answer):
    return [
        rollout(second, "response_item", type="message", role="user", content=[{"type": "input_text", "text": prompt}]),
        rollout(second, "event_msg", type="user_message", message=prompt),
        rollout(second, "event_msg", type="agent_message", message=answer),
        rollout(second, "response_item", type="message", role="assistant", content=[{"text": answer}]),
    ]


def copilot(number, kind, **data):
    return {"type": kind, "data": data, "id": f"event-{number}", "timestamp": at(number)}


_QUEUED = {"type": "queued_command", "prompt": "and the docs", "commandMode": "prompt"}
CLAUDE_LOG = [
    {"type": "custom-title", "customTitle": "Rounding"},
    claude(1, "user", "<system-reminder>rules</system-reminder>Why the drift?"),
    claude(2, "assistant", [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "Floats, naïvely."}]),
    claude(3, "assistant", [tool_use("a", "Bash", command="npm test"), tool_use("b", "Bash", command="ls")]),
    claude(4, "user", [tool_result("b", "src")]),
    claude(5, "assistant", [tool_use("c", "Edit", file_path="/code/shop/total.ts")]),
    claude(15, "user", [tool_result("c", "The file has been updated.")]),
    claude(6, "user", [tool_result("a", "Exit code 1\n\x1b[31mexpected 2000\x1b[0m", True)]),
    claude(7, "assistant", [tool_use("d", "Write", file_path="/code/shop/cents.ts")]),
    claude(16, "user", [tool_result("d", "File created.")]),
    claude(8, "user", "Use decimals"),
    claude(9, "assistant", [{"type": "text", "text": "Switching."}, tool_use("e", "Bash", command="npm i big")]),
    claude(10, "user", "Use cents", parent=7),
    claude(11, "assistant", [tool_use("f", "Bash", command="rm -r dist")]),
    claude(12, "user", [tool_result("f", "The user doesn't want to proceed with this tool use.", True)]),
    claude(13, "user", "<bash-input>git status</bash-input>"),
    claude(14, "attachment", "", attachment=_QUEUED),
    {"type": "ai-title", "aiTitle": "A generated title"},
]
