"""SpecStory's Markdown renderings of other agents' sessions, kept in a project's `.specstory/history`."""

import re
from collections.abc import Iterator
from pathlib import Path

from work_memory.model import derive_id
from work_memory.sources.agents.claude_code import HOOK_FEEDBACK, element, take_compaction
from work_memory.sources.agents.claude_code_tools import REFUSALS, rejection_reason, worded_answers
from work_memory.sources.base import Bookmark, Chat, Edit, Item, Machine, Message, Problem, Result, Source
from work_memory.sources.parsing.cleaning import opens_with
from work_memory.sources.parsing.edits import diff_edit
from work_memory.sources.parsing.files import to_ms
from work_memory.sources.parsing.task_list import checklist
from work_memory.sources.parsing.whole_chat import Conversation, load_text

_SESSION = re.compile(r"<!-- [^\n<>]{0,60}?Session (\S+)(?: \(([^()\n]*)\))? -->")
_TITLE = re.compile(r"^# (.*)", re.MULTILINE)
_TURN = re.compile(r"^_\*\*(User|Agent|Assistant)((?: [^*\n]*)?)\*\*_[ \t]*$", re.MULTILINE)
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:?\d\d)?")
_MODEL = re.compile(r"\((?:model )?([A-Za-z][^\s,()]*)")
_ASIDE = re.compile(r"^(?:<think>.*?(?:</think>|\Z)|<tool-use\b(.*?)(?:</tool-use>|\Z))", re.MULTILINE | re.DOTALL)
_CODE = re.compile(r"^```(?:bash|sh|shell|zsh|powershell)\n(.*?)(?:\n```|\Z)|^`([^`\n][^\n]*)`$", re.M | re.DOTALL)
_FENCED = re.compile(r"^```(\w*)\n(.*)```", re.MULTILINE | re.DOTALL)
_EXIT_CODE = re.compile(r"Exit code (-?\d{1,10})\n")
_REFUSED = re.compile(rf"^(?:{'|'.join(REFUSALS)}|User decision: \**rejected|Status: \**(?:error|cancelled))", re.M)
_EDITED = re.compile(r"(?:Edit|Write|Create) file: ([^<\n]+)|</summary>\s*`([^`\n]+)`")
_TAGS = ("<command-name>", "<command-message>", "<bash-input>")
_NOTICES = ("[Request interrupted by user", "Caveat: The messages below")
_EXPANSIONS = ("Base directory for this skill:", "Stop hook feedback:", *HOOK_FEEDBACK)


def _take_tool(conversation: Conversation, number: int, tool: str) -> None:
    attributes, refused = tool.partition(">")[0], _REFUSED.search(tool)
    code = _CODE.search(tool) if 'type="shell"' in attributes else None
    fenced = _FENCED.search(tool, code.end() if code else 0)
    if code and not (fenced and fenced[2].startswith(REFUSALS)):
        failed = _EXIT_CODE.match(fenced[2]) if fenced else None
        result = Result(int(failed[1]), failed.string[failed.end() :]) if failed else fenced and Result(None, fenced[2])
        conversation.command(number, code[1] or code[2] or "", result)
    elif refused:
        conversation.rejection(number, rejection_reason(tool[refused.start() :].partition("\n```")[0]))
    elif 'type="write"' in attributes and (named := _EDITED.search(tool)):
        path, (language, text) = (named[1] or named[2]).strip(), fenced.groups() if fenced else ("", "")
        text = text.replace("&#96;", "`")
        conversation.edited([diff_edit(path, text.split("\n")) if language == "diff" else Edit(path, "", text)])
    elif "todo" in attributes.lower() and (tasks := checklist(tool)):
        conversation.tasks(tasks, is_whole=True)
    elif "AskUserQuestion" in attributes:
        for index, (question, answer) in enumerate(worded_answers(tool)):
            conversation.reply(f"{number}:{index}", answer, question)


def _take_sent(conversation: Conversation, body: str, time: int | None) -> None:
    """SpecStory shows as the user's all that Claude Code sent in their name."""
    slash = conversation.resolve("slash")
    # A command that expands into a prompt opens with its message. Others, such as `/clear`, open with their name.
    is_expansion = slash and (slash[0].startswith("<command-message>") or (time and time == slash[1]))
    if opens_with(body, "command-name", "command-message"):
        conversation.expect("slash", (body, time))
        if arguments := element(body, "command-args"):
            conversation.slash_command(f"{element(body, 'command-name')} {arguments}", is_extra=True)
    elif opens_with(body, "bash-input"):
        conversation.command(0, element(body, "bash-input"), is_extra=True)
    elif body.startswith("This session is being continued from"):
        take_compaction(conversation, body)
    elif body.startswith(_NOTICES) and not is_expansion:
        return
    elif is_expansion or body.startswith(_EXPANSIONS):
        conversation.injected()
    else:
        conversation.prompt(body, is_extra=body.startswith(_TAGS))


def _take_turn(conversation: Conversation, number: int, role: str, details: str, body: str) -> None:
    time = to_ms(stated[0]) if (stated := _TIME.search(details)) else None
    # A turn in the place of an undone one has the same number, and wins by its time.
    record = Message(f"{conversation.chat.session_id}:{number}", "", time=time)
    record.updated = time or conversation.chat.updated or 0
    conversation.enter(record, model[1] if (model := _MODEL.search(details)) else None)
    conversation.subagent = "sidechain" in details
    body = body.strip().removesuffix("---")
    if role != "User":
        conversation.resolve("slash")
        conversation.answer(_ASIDE.sub("", body))
        for index, tool in enumerate(_ASIDE.findall(body)):
            _take_tool(conversation, index, tool)
    else:
        _take_sent(conversation, body, time)


def _locate(path: Path) -> str | None:
    folder = path.absolute().parent.parent
    return str(folder.parent) if folder.name == ".specstory" else None


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    if isinstance(text := load_text(path), Problem):
        yield text
        return
    header, *pieces = _TURN.split(text)
    if not pieces:
        return
    heading = found[1] if (found := _TITLE.search(header)) else ""
    session = _SESSION.search(header)
    session_id = session[1] if session else derive_id(heading, *pieces[:2], pieces[2].strip().partition("\n")[0])
    started = _TIME.search((session and session[2]) or heading)
    chat = Chat(session_id, [], cwd=_locate(path), started=to_ms(started[0]) if started else None, is_copy=True)
    chat.title = _TIME.sub("", heading).removesuffix("()").strip() or None
    chat.whole = True
    conversation = Conversation(chat)
    for number, turn in enumerate(zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)):
        _take_turn(conversation, number, *turn)
    yield from conversation.items()


def _find(machine: Machine) -> Iterator[Path]:
    for repo in machine.repos:
        yield from repo.glob(".specstory/history/*.md")


def _recognises(path: Path, head: bytes) -> bool:
    return head.lstrip().startswith(b"<!-- Generated by SpecStory") or (path.suffix == ".md" and bool(_locate(path)))


SOURCE = Source("specstory", "specstory", _find, _recognises, _read, _locate, label="SpecStory", version=2)
