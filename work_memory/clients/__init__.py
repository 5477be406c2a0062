"""The editors and agents that Work Memory registers with and answers hooks from.

A new one is an entry in `CLIENTS`, and one in `places.PLACES` that says where it keeps its servers and hooks.
The entry here has all that a hook needs, so that a hook loads nothing else of this package.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

NESTED, FLAT, STEPS = "hookSpecificOutput", "additionalContext", "injectSteps"
PROBE_EVENT = "WorkMemoryProbe"
"""The event that `doctor` sends to a hook, which prints it back."""


class Client(NamedTuple):
    source: str
    """The source that holds its chats."""
    program: str = ""
    """The command that shows it to be installed. Empty if another program has that name too, as with `zed`."""
    start: str = ""
    """The command that opens a chat with the prompt that follows it, if it has one."""
    context_keys: Sequence[str] = (NESTED,)
    """Where it reads a hook's context. Codex refuses keys that it does not know, so each client gets only its own.

    With none, it takes plain text.
    """
    moments: Mapping[str, str] = {}
    """Its hook events, in lower case, that Claude Code lacks or uses otherwise, with the moments that each can be."""
    marker: str = ""
    """A key that only its events have. Clients read each other's hook settings, so this has the last word."""
    prompt_answer: Mapping[str, object] = {}
    """What else an answer to a prompt must have."""
    keeps_context: bool = False
    """Whether what a hook gave it outlasts compaction."""
    starts_with_prompt: bool = False
    """It discards context at a session's start, so that comes with the first prompt."""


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
    "antigravity": Client("antigravity", "agy", "agy -i", [STEPS], {"preinvocation": "prompt"}),
    "claude-desktop": Client("claude-cowork"),
    "continue": Client("continue", "", "cn"),
    "copilot-jetbrains": Client("copilot-jetbrains"),
    "factory-droid": Client("factory-droid", "droid", "droid", moments={"posttooluse": "edit"}),
    "goose": Client("goose", "", "goose run --interactive --text"),
    "junie": Client("junie", "junie", "junie --prompt", [FLAT], starts_with_prompt=True),
    "kilo-code": Client("kilo-code", "kilocode", "kilo --prompt", [FLAT], keeps_context=True),
    "kiro": Client("kiro", "kiro-cli", "kiro-cli chat", (), {"agentspawn": "start"}),
    "openclaw": Client("openclaw", "openclaw"),
    "pi": Client("pi", "", "pi", [FLAT]),
    "qwen-code": Client("qwen-code", "qwen", "qwen -i"),
    "windsurf": Client("windsurf", "windsurf", moments={"post_cascade_response_with_transcript": "capture"}),
    "zed": Client("zed"),
}
