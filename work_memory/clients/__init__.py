"""The editors and agents that Work Memory registers with and answers hooks from.

A new one is an entry in `CLIENTS`, and a module of its name whose `files` says where it keeps its servers and hooks.
The entry has all that a hook needs, so that a hook loads none of those modules.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

NESTED, FLAT = "hookSpecificOutput", "additionalContext"
PROBE_EVENT = "WorkMemoryProbe"
"""The event that `doctor` sends to a hook, which prints it back."""


class Client(NamedTuple):
    source: str
    """The source that holds its chats."""
    program: str
    """The command that shows it to be installed."""
    start: str
    """The command that opens a chat with the prompt that follows it."""
    context_keys: Sequence[str] = (NESTED,)
    """Where it reads a hook's context. Codex refuses keys that it does not know, so each client gets only its own."""
    moments: Mapping[str, str] = {}
    """Its hook events that Claude Code does not have, in lower case, with the moments that each can be."""
    marker: str = ""
    """A key that only its events have. Clients read each other's hook settings, so this has the last word."""
    prompt_answer: Mapping[str, object] = {}
    """What else an answer to a prompt must have."""
    keeps_context: bool = False
    """Whether what a hook gave it outlasts compaction."""


CLIENTS = {
    # VS Code and Copilot CLI share one settings file, and each reads one of the two keys.
    "vscode": Client("vscode-chat-session", "", "code chat", (NESTED, FLAT)),
    "claude-code": Client("claude-code", "claude", "claude"),
    "codex": Client("codex", "codex", "codex"),
    "cursor": Client(
        "cursor",
        "cursor",
        "cursor-agent",
        ["additional_context"],
        {"beforesubmitprompt": "prompt"},
        "cursor_version",
        {"continue": True},
    ),
    "gemini": Client(
        "gemini",
        "gemini",
        "gemini -i",
        moments={
            "beforeagent": "prompt",
            "aftertool": "edit failure",
            "afteragent": "capture",
            "precompress": "capture",
        },
    ),
    "copilot": Client("copilot-cli", "copilot", "copilot -i", (NESTED, FLAT)),
    "opencode": Client("opencode", "opencode", "opencode --prompt", [FLAT], keeps_context=True),
}
