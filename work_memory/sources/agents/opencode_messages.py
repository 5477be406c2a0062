"""The messages of an OpenCode session, which are the same objects wherever they are stored."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.base import Chat, Item, Message, Problem, Result
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import dig, integer, string, to_ms
from work_memory.sources.parsing.task_list import listed_tasks
from work_memory.sources.parsing.whole_chat import Conversation, numbered

_SHELLS = ("bash", "shell")
_EDITORS = ("edit", "write", "multiedit", "patch", "apply_patch")
_QUIET_PARTS = (
    *("text", "reasoning", "file", "agent", "subtask", "compaction", "retry"),
    *("step-start", "step-finish", "snapshot", "patch"),
)
_QUIET_MESSAGES = ("synthetic", "system", "skill", "agent-switched", "model-switched")
_REFUSALS = ("The user rejected permission", "The user has specified a rule")


class _Messages:
    """Takes one session's messages in order.

    A fork copies messages under new ids but keeps their times. So a message is known by its time, within
    the conversation that began with the same words at the same moment.
    """

    def __init__(self) -> None:
        self._opening = ""
        self._times: Counter[object] = Counter()

    def take(self, conversation: Conversation, message: Json) -> None:
        info, role, parts = _taken_apart(message)
        if role not in ("user", "assistant", "shell"):
            if role == "location-switched":
                conversation.move(string(dig(info, "location", "directory")))
            elif role == "compaction":
                time = to_ms(dig(info, "time", "created"))
                conversation.enter(Message(f"{self._opening}:{time}", "", time=time))
                conversation.summary(string(info.get("summary")) or "", tags.COMPACTION)
            elif role not in _QUIET_MESSAGES:
                conversation.unknown(role)
            return
        text = block_text([part for part in parts if not (part.get("synthetic") or part.get("ignored"))])
        model = string(info.get("modelID")) or string(dig(info, "model", "id"))
        conversation.enter(self._record(conversation.chat, info, role, text), model)
        conversation.move(string(dig(info, "path", "cwd")), since_prompt=True)
        if role == "user":
            conversation.prompt(text)
        elif role == "shell":
            exit_code, output = integer(info.get("exit")), string(dig(info, "output", "output"))
            finished = dig(info, "time", "completed") is not None
            conversation.command(0, info["command"], Result(exit_code, output), finished=finished)
        elif info.get("summary") is True:
            conversation.summary(text, tags.COMPACTION)
        else:
            conversation.answer(text)
        for number, part in enumerate(parts):
            if part["type"] == "tool":
                _take_tool(conversation, number, part)
            elif part["type"] not in _QUIET_PARTS:
                conversation.unknown(f"part {part['type']}")

    def _record(self, chat: Chat, info: Json, role: str, text: str) -> Message:
        time = to_ms(dig(info, "time", "created"))
        self._opening = self._opening or derive_id(time or chat.session_id, text)
        self._times[time] += 1
        record = Message(f"{self._opening}:{time}:{self._times[time]}", "", time=time, ref=string(info.get("id")))
        record.finished = role == "user" or bool(dig(info, "time", "completed") or info.get("error"))
        # A copy is older than its session, and must not take the message away from the one it was said in.
        if time and time >= (chat.started or 0):
            record.updated = time
        return record


def _taken_apart(message: Json) -> tuple[Json, str, list[Json]]:
    """The details, role and parts of a message, in the form with parts or in the newer flat one."""
    if "info" in message:
        return message["info"], message["info"]["role"], message["parts"]
    return message, message["type"], message.get("content") or [{"type": "text", "text": message.get("text")}]


def _take_tool(conversation: Conversation, number: int, part: Json) -> None:
    name, state = part.get("tool") or part["name"], part["state"]
    status, arguments = state.get("status"), state.get("input")
    error = string(state.get("error")) or string(dig(state, "error", "message")) or ""
    if any(refusal in error for refusal in _REFUSALS):
        conversation.rejection(number, error.partition("with the following feedback:")[2])
    elif name in _SHELLS:
        exit_code = integer(dig(state, "metadata", "exit"))
        result = Result(
            exit_code, block_text(state.get("output") or state.get("content")) or error or None, bool(error) or None
        )
        command = string(dig(arguments, "command")) or ""
        cwd = string(dig(arguments, "workdir"))
        conversation.command(number, command, result, cwd=cwd, finished=status in ("completed", "error"))
    elif status != "completed":
        return
    elif name in _EDITORS:
        conversation.edited(edits_in(arguments))
    elif name == "todowrite":
        conversation.tasks(listed_tasks(dig(arguments, "todos") or (), "content"), is_whole=True)
    elif name == "question":
        answers = dig(state, "metadata", "answers") or dig(state, "structured", "answers") or ()
        for index, (question, chosen) in enumerate(zip(dig(arguments, "questions") or (), answers, strict=False)):
            conversation.reply(f"{number}:{index}", ", ".join(chosen or ()), string(dig(question, "question")) or "")
    elif name != "task":  # whose `command` names the slash command that started it
        conversation.other_tool(name, arguments)


def read_session(info: Json, messages: list[Any], problems: list[Problem]) -> Iterator[Item]:
    """One session, given as in an export, with the problems met in gathering it."""
    session_id = str(info["id"])
    chat = Chat(session_id, [], title=string(info.get("title")), whole=True)
    chat.cwd = string(info.get("directory")) or string(dig(info, "location", "directory"))
    chat.started, chat.updated = to_ms(dig(info, "time", "created")), to_ms(dig(info, "time", "updated"))
    chat.parent = string(info.get("parentID"))
    conversation = Conversation(chat, subagent=bool(chat.parent))
    for problem in problems:
        conversation.report(problem)
    # After `/undo` the messages stay until the next prompt, in case of a `/redo`.
    ids = [dig(message, "info", "id") or dig(message, "id") for message in messages]
    reverted = dig(info, "revert", "messageID")
    kept = ids.index(reverted) if reverted and reverted in ids else len(ids)
    records, taker = [*numbered(f"session {session_id}, message", messages)], _Messages()
    conversation.take_each(records[:kept], taker.take)
    conversation.withdraw_each(records[kept:], taker.take)
    yield from conversation.items()
