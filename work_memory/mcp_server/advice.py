"""The library's advice names commands, which suits a person at a shell. This puts it in terms that an agent can use."""

import re
from collections.abc import Collection

from work_memory.model import Json

FOR_THE_USER = "Commands in backticks are for the user to run."

_COMMAND = re.compile(r"`work-memory ([a-z-]+)[^`]*`")
_TOOLS = {
    "search": ("search_memory", ""),
    "show": ("get_memory", ""),
    "remember": ("remember", ""),
    "reinstate": ("update_knowledge", " with action reinstate"),
}
"""The commands whose work a tool does, each with that tool and how to call it."""
_ADVICE_KEYS = ("notes", "reason", "problems")


def reworded(message: str, served: Collection[str]) -> str:
    """With a served tool in place of a command. Any other command stays, and is said to be the user's."""

    def tool_for(command: re.Match[str]) -> str:
        name, how = _TOOLS.get(command[1], ("", ""))
        return name + how if name in served else command[0]

    message = _COMMAND.sub(tool_for, message).replace("with --repo-path", "as repo_path")
    return f"{message.rstrip('.')}. {FOR_THE_USER}" if _COMMAND.search(message) else message


def with_reworded_advice(result: Json, served: Collection[str]) -> Json:
    """Only the result's own advice changes. Quoted history stays as it was written."""
    changed: Json = {}
    for key in _ADVICE_KEYS:
        if isinstance(advice := result.get(key), str):
            changed[key] = reworded(advice, served)
        elif advice:
            changed[key] = [reworded(each, served) if isinstance(each, str) else each for each in advice]
    return result | changed


def with_users_resume(session: Json) -> Json:
    """The command that reopens a session starts another agent, so its key says whose it is."""
    return {"resume_command_for_the_user" if key == "resume" else key: value for key, value in session.items()}
