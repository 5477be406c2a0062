"""Every outside sample against what its collection says it holds: as read, as imported, and as discovered."""

import json
import re
import shutil

import pytest
from histories import read
from support import make_repo

from work_memory import MemoryService
from work_memory.sources import SOURCES, recognise

VSCODE = ".vscode-server/data/User"
LAYOUTS = {
    "aider": "repo/.aider.chat.history.md",
    "antigravity": ".gemini/antigravity-cli/brain/s/.system_generated/logs/transcript.jsonl",
    "claude-code": ".claude/projects/-code/session.jsonl",
    "cline": ".cline/data/sessions/s/s.messages.json",
    "codex": ".codex/sessions/2026/01/02/rollout-2026-01-02T10-00-00-t.jsonl",
    "continue": ".continue/sessions/s.json",
    "copilot-cli": ".copilot/session-state/s/events.jsonl",
    "cursor/agent-transcript.jsonl": ".cursor/projects/code/agent-transcripts/s/s.jsonl",
    "cursor/state.vscdb": ".cursor-server/data/User/globalStorage/state.vscdb",
    "factory-droid": ".factory/sessions/-code/s.jsonl",
    "gemini": ".gemini/tmp/project/chats/{name}",
    "kiro": ".kiro/sessions/cli/s.jsonl",
    "opencode/opencode.db": ".local/share/opencode/opencode.db",
    "pi/": ".pi/agent/sessions/--code--/s.jsonl",
    "shell/bash": ".bash_history",
    "shell/fish": ".local/share/fish/fish_history",
    "shell/zsh": ".zsh_history",
    "specstory": "repo/.specstory/history/{name}",
    "vscode/": VSCODE + "/workspaceStorage/id/chatSessions/{name}",
    "vscode-transcripts": VSCODE + "/workspaceStorage/id/GitHub.copilot-chat/transcripts/s.jsonl",
    "windsurf": ".windsurf/transcripts/s.jsonl",
}
"""Where a tool would keep a sample, by the start of the sample's name. Downloaded exports have no such place."""


@pytest.fixture
def samples(shared):
    lines = (shared / "histories/expected.jsonl").read_bytes().splitlines()
    return [(shared / "histories" / expected["file"], expected) for expected in map(json.loads, lines)]


def check(expected, said, commands):
    # A reply, which quotes its question, is not among the prompts that the collection counts.
    prompts = [text[:60] for role, text in said if role == "user" and not re.match(r"(> .*\n)+\n", text)]
    assert len(prompts) == expected["prompts"]
    if prompts:
        assert (prompts[0], prompts[-1]) == (expected["first_prompt"], expected["last_prompt"])
    if phrase := expected["assistant_phrase"]:
        assert any(phrase in text for role, text in said if role == "assistant")
    if expected["command"]:
        codes = [code for command, code, *_ in commands if command == expected["command"]]
        assert expected["exit_code"] in codes or (codes and expected["exit_code"] is None)
    if "commands" in expected:
        assert (len(commands), commands[-1][0]) == (expected["commands"], expected["last_command"])
    assert not any(word in text for word in expected.get("absent", ()) for _, text in said)


def check_store(expected, service, run):
    assert (run().problems, run().imported) == ([], 0)
    events = list(service.events())
    commands = [(event.command_text, event.exit_code) for event in events if event.command_text]
    check(expected, [(event.role, event.text) for event in events], commands)
    if expected["cwd"]:
        assert expected["cwd"].casefold() in {event.repo_path.casefold() for event in events}


def test_as_read(samples, subtests):
    for path, expected in samples:
        with subtests.test(expected["file"]):
            assert recognise(path).family != "generic"
            found = read(path)
            assert (found.problems, found.unknown) == ([], [])
            check(expected, found.said, found.commands)
            for key in ("cwd", "title"):
                assert not expected.get(key) or expected[key] in [getattr(chat, key) for chat in found.chats]


def test_as_imported_by_path(samples, subtests, tmp_path):
    for number, (path, expected) in enumerate(samples):
        with subtests.test(expected["file"]), MemoryService(tmp_path / str(number)) as service:
            check_store(expected, service, lambda path=path: service.importer.import_path(path))


def test_as_discovered(samples, subtests, tmp_path, home, monkeypatch):
    monkeypatch.chdir(make_repo(home / "repo"))
    for number, (path, expected) in enumerate(samples):
        for layout in (layout for start, layout in LAYOUTS.items() if expected["file"].startswith(start)):
            placed = home / layout.format(name=path.name)
            placed.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, placed)
            with subtests.test(expected["file"]), MemoryService(tmp_path / str(number)) as service:
                check_store(expected, service, lambda: service.importer.run(list(SOURCES)))
            placed.unlink()
