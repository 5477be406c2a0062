"""The sessions of Cline since it was rebuilt on its SDK: `<id>.messages.json`, beside a manifest `<id>.json`."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json
from work_memory.sources.base import Chat, Item, Message, Problem, Result
from work_memory.sources.parsing.content_blocks import block_text, blocks_of
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import dig, json_object, load_side_file, string, to_ms
from work_memory.sources.parsing.whole_chat import Conversation, numbered

_WRAPPER = re.compile(r"</?user_(?:input|command)(?: [^<>]{0,200})?>|<mode_notice>[^<]*</mode_notice>")
_EXIT_CODE = re.compile(r"exited with code (-?\d{1,10})")


def recognises(path: Path, head: bytes) -> bool:
    marks = (rb'"version"\s*:\s*1\b', rb'"sessionId"\s*:')
    is_named = path.name.endswith(".messages.json") or re.search(rb'"agent"\s*:\s*"(lead|subagent|teammate)"', head)
    return bool(is_named) and all(re.search(mark, head) for mark in marks)


def read_session(path: Path, document: Json) -> Iterator[Item]:
    messages, session_id = document.get("messages"), string(document.get("sessionId"))
    if not session_id or not isinstance(messages, list):
        yield Problem("", "not a Cline session: it lacks `sessionId` or `messages`")
        return
    manifest = load_side_file(path.with_name(f"{Path(session_id).name}.json"))
    # Not whole: compaction drops messages too, and a subagent's file carries its lead's session id.
    chat = Chat(session_id, [], cwd=string(manifest.get("cwd")), updated=to_ms(document.get("updated_at")))
    chat.title = string(dig(manifest, "metadata", "title"))
    chat.branch = string(dig(manifest, "metadata", "git", "branch"))
    chat.started = to_ms(manifest.get("started_at"))
    chat.started = chat.started or next(filter(None, (to_ms(dig(message, "ts")) for message in messages)), None)
    results = {
        string(result.get("tool_use_id")): result
        for message in messages
        for result in blocks_of(dig(message, "content"), "tool_result")
    }
    conversation = Conversation(chat, subagent=document.get("agent", "lead") != "lead")
    conversation.take_each(numbered("message", messages), partial(_take, results))
    yield from conversation.items()


def _take(results: dict[str | None, Json], conversation: Conversation, message: Json) -> None:
    content = message["content"]
    native_id = f"{conversation.chat.session_id}:{message.get('id') or conversation.count}"
    conversation.enter(Message(native_id, "", time=to_ms(message.get("ts"))), string(dig(message, "modelInfo", "id")))
    if message["role"] == "user" and dig(message, "metadata", "kind") == "compaction_summary":
        conversation.injected()
        conversation.summary(block_text(content), tags.COMPACTION)
    elif message["role"] == "user":
        conversation.prompt(_WRAPPER.sub("", block_text(content)))
    elif message["role"] == "assistant":
        conversation.answer(block_text(content))
        for number, call in enumerate(blocks_of(content, "tool_use")):
            result = results.get(call.get("id"))
            if call["name"] == "run_commands":
                _take_commands(conversation, number, call["input"], result)
            elif call["name"] == "submit_and_exit":
                conversation.final_answer(number, string(dig(call, "input", "summary")) or "")
            elif not result or result.get("is_error") or json_object(result.get("content")).get("success") is False:
                continue
            elif call["name"] in ("editor", "apply_patch"):
                conversation.edited(edits_in(call["input"]))
            elif call["name"] in ("ask_question", "ask_followup_question"):
                conversation.reply(
                    number, block_text(result.get("content")), block_text(dig(call, "input", "question"))
                )
            else:
                conversation.other_tool(call["name"], call.get("input"))
    else:
        conversation.unknown(message["role"])


def _take_commands(conversation: Conversation, number: int, arguments: Any, result: Json | None) -> None:
    """One call runs several commands, each a line or a program with arguments, and has an outcome for each."""
    commands = dig(arguments, "commands") or arguments
    outcomes = dig(result, "content")
    for index, command in enumerate(commands if isinstance(commands, list) else [commands]):
        line = command if isinstance(command, str) else " ".join([command["command"], *command.get("args", ())])
        outcome = outcomes[index] if isinstance(outcomes, list) and index < len(outcomes) else None
        ended, output = None, block_text([dig(outcome, "result"), dig(outcome, "error")])
        if dig(outcome, "success"):
            ended = Result(0, output)
        elif dig(outcome, "success") is False:
            ended = Result(int(stated[1]) if (stated := _EXIT_CODE.search(output)) else None, output, is_error=True)
        conversation.command(f"{number}.{index}", line, ended, finished=result is not None)
