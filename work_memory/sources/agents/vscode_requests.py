"""One request of a VS Code chat, which is a prompt together with its answer, as messages."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.base import Edit, Message, Result
from work_memory.sources.editor_folders import uri_to_path
from work_memory.sources.parsing.cleaning import strip_own
from work_memory.sources.parsing.files import dig, integer, string, to_ms
from work_memory.sources.parsing.task_list import listed_tasks
from work_memory.sources.parsing.whole_chat import Conversation

_TAGS = ("import", "vscode-chat", "chat-history")
_UNFINISHED = (0, 4)
_NOT_RUN = (0, 5)
_NOT_TYPED = ("confirmation", "isSystemInitiated", "hiddenFromTranscript", "requestHiddenFromTranscript")
_TOOL_CALL = "toolInvocationSerialized"
_MARKDOWN = (None, "markdown", "markdownContent", "markdownVuln")
_EDITS = ("textEditGroup", "notebookEditGroup", "workspaceEdit", "externalEdit")
_INTERFACE = {
    *("thinking", "codeblockUri", "prepareToolInvocation", "mcpServersStarting", "undoStop", "command", "warning"),
    *("progressMessage", "progressTask", "progressTaskSerialized", "confirmation", "elicitationSerialized", "hook"),
    *("elicitation", "questionCarousel", "treeData", "multiDiffData", "pullRequest", "extensions", "info"),
    *("disabledClaudeHooks", "autoModeResolution", "planReview", "systemNotification", "clearToPreviousToolInvocation"),
}
_KNOWN = {*_MARKDOWN, *_EDITS, *_INTERFACE, _TOOL_CALL, "inlineReference"}
# An edit is drawn inside a code fence of its own. While the text is put together, a NUL stands for the edit.
_EDIT_FENCE = re.compile(r"\n?(?<!`)`{3,}+[\w-]*+\s*+\0[\0\s]*+`{3,}+\n?")


def native_id(request_id: str, seconds: int | None, prompt: str, role: str) -> str:
    """The id of a request's `user` or `assistant` message.

    A fork copies requests under new ids but keeps their times and prompts, so those identify a request that has a time.
    """
    return f"{request_id if seconds is None else derive_id(seconds, prompt.strip())}:{role}"


class ChatRequest:
    """Raises any of `MALFORMED` if the request has an unexpected shape."""

    def __init__(self, data: Json) -> None:
        self._data = data
        message = data["message"]
        self._prompt: str = (message if isinstance(message, str) else message["text"]).strip()
        self.time = to_ms(data.get("timestamp"))
        self.ended = to_ms(dig(data, "modelState", "completedAt"))
        self.id = string(data.get("requestId")) or ""
        self.seconds = self.time and self.time // 1000
        self.is_undone = bool(data.get("isHidden") or data.get("shouldBeRemovedOnSend"))
        response = data.get("response") or []
        parts = response if isinstance(response, list) else [response]
        self._parts: list[Json] = [{"value": part} if isinstance(part, str) else part for part in parts if part]

    def native_id(self, role: str) -> str:
        return native_id(self.id, self.seconds, self._prompt, role)

    def unknown_kinds(self) -> list[str]:
        return [str(part["kind"]) for part in self._parts if part.get("kind") not in _KNOWN]

    def messages(self, conversation: Conversation) -> list[Message]:
        """Add the prompt, what tools did, and the answer to a conversation, and return them."""
        start, metadata = len(conversation.chat.messages), dig(self._data, "result", "metadata")
        model = string(dig(metadata, "resolvedModel")) or string(self._data.get("modelId"))
        labels = [model.rpartition("/")[2]] if model else []
        edits, answer = list(self._edits()), self._answer()
        self._enter(conversation, "user", *labels).finished = True
        if is_typed := not any(map(self._data.get, _NOT_TYPED)):
            conversation.prompt(self._prompt)
        for number, variable in enumerate(dig(self._data, "variableData", "variables") or ()):
            if dig(variable, "kind") == "paste":
                conversation.attachment(variable.get("id", number), string(variable.get("code")) or "")
        # Edits belong to the turn before them: an answer that has any is taken for narration, and concludes nothing.
        if not answer or (is_typed and self._prompt and self._has_text_after_edits()):
            conversation.edited(edits)
            edits = []
        self._take_parts(conversation)
        self._enter(conversation, "assistant", *labels)
        summaries = dig(metadata, "summaries") or [dig(metadata, "summary")]
        conversation.summary(string(dig(summaries[-1], "text")) or "", tags.COMPACTION)
        if answer:
            conversation.answer(answer)
            conversation.edited(edits)
        return conversation.chat.messages[start:]

    def _enter(self, conversation: Conversation, name: str, *labels: str, subagent: bool = False) -> Message:
        record = Message(self.native_id(name), "", time=self.time, tags=(*_TAGS, *labels), ref=f"{self.id}:{name}")
        record.finished = dig(self._data, "modelState", "value") not in _UNFINISHED
        record.updated = self.ended or self.time or 0
        conversation.enter(record)
        conversation.subagent = subagent
        return record

    def _answer(self) -> str:
        pieces = [""]
        after_tool = False
        for part in self._parts:
            after_tool |= part.get("kind") == _TOOL_CALL
            if piece := _text_of(part):
                if after_tool and pieces[-1].endswith((".", "!", "?", ":")) and not piece[0].isspace():
                    pieces.append("\n\n")
                pieces.append(piece)
                after_tool = False
        return strip_own(_EDIT_FENCE.sub("\n", "".join(pieces)).replace("\0", ""))

    def _has_text_after_edits(self) -> bool:
        """The fence that closes an edit does not count."""
        last_parts = takewhile(lambda part: not _is_edit(part), reversed(self._parts))
        return any((_text_of(part) or "").strip("` \n") for part in last_parts)

    def _edits(self) -> Iterator[Edit]:
        """An edit that failed leaves its heading, and a group without changes. The old text is not recorded."""
        for part in self._parts:
            if part.get("kind") not in _EDITS:
                continue
            uris, groups = [part.get("originalUri"), part.get("uri")], part.get("edits") or ()
            if part["kind"] == "workspaceEdit":
                uris = [edit.get(side) for edit in groups for side in ("oldResource", "newResource")]
            elif groups and not any(groups):
                continue
            changes = (change for group in groups if isinstance(group, list) for change in group)
            after = "\n".join(string(dig(change, "text")) or "" for change in changes)
            yield from (Edit(path, "", after) for path in map(uri_to_path, uris) if path)

    def _take_parts(self, conversation: Conversation) -> None:
        numbers: Counter[str] = Counter()
        for part in self._parts:
            kind = part.get("kind", "")
            number, numbers[kind] = numbers[kind], numbers[kind] + 1
            if kind == _TOOL_CALL:
                self._take_call(conversation, number, part)
            elif kind == "questionCarousel" and not part.get("autoReply") and not part.get("terminalId"):
                self._enter(conversation, f"questions-{number}")
                for index, question in enumerate(part.get("questions") or ()):
                    asked = _markdown(question.get("message")) or _markdown(question.get("title"))
                    conversation.reply(index, _chosen(dig(part, "data", question["id"])), asked)
            elif kind == "planReview":
                self._enter(conversation, f"review-{number}")
                rejected, feedback = dig(part, "data", "rejected"), string(dig(part, "data", "feedback")) or ""
                conversation.plan("review", _markdown(part.get("content")), 0)
                # Feedback without an action asks for another plan.
                is_refused = bool(rejected or (feedback and not dig(part, "data", "action")))
                conversation.decide("review", approved=None if rejected is None else not is_refused)
                (conversation.rejection if is_refused else conversation.reply)(0, feedback)

    def _take_call(self, conversation: Conversation, number: int, call: Json) -> None:
        data, confirmed = call.get("toolSpecificData"), call.get("isConfirmed")
        kind, subagent = dig(data, "kind"), bool(call.get("subAgentInvocationId") or call.get("fromSubAgent"))
        if confirmed is False or dig(confirmed, "type") in _NOT_RUN:
            return
        if kind == "terminal":
            record = self._enter(conversation, f"command-{number}", subagent=subagent)
            lines = (dig(data, "commandLine", "userEdited"), dig(data, "commandLine", "original"), dig(data, "command"))
            exit_code = integer(dig(data, "terminalCommandState", "exitCode"))
            output = string(dig(data, "terminalCommandOutput", "text"))
            record.updated += exit_code is not None  # A background command ends after its request.
            is_running = exit_code is None and bool(dig(data, "isBackground"))
            result = None if exit_code is None and not output else Result(exit_code, output, is_cut_short=is_running)
            line, cwd = next(filter(string, lines), ""), uri_to_path(dig(data, "cwd"))
            conversation.command(None, line, result, cwd=cwd, finished=record.finished)
        elif kind == "subagent":
            self._enter(conversation, f"prompt-{number}", subagent=True)
            conversation.prompt(string(dig(data, "prompt")) or "")
            self._enter(conversation, f"result-{number}", subagent=True)
            conversation.answer(string(dig(data, "result")) or "")
        elif kind == "todoList" and not subagent:
            self._enter(conversation, f"list-{number}")
            conversation.tasks(listed_tasks(dig(data, "todoList") or (), "title"), is_whole=True)
        else:
            conversation.other_tool(call.get("toolId"), dig(data, "rawInput") or data)


def _markdown(value: Any) -> str:
    return string(value) or string(dig(value, "value")) or ""


def _chosen(answer: Any) -> str:
    picked = [
        answer,
        dig(answer, "selectedValue"),
        *(dig(answer, "selectedValues") or ()),
        dig(answer, "freeformValue"),
    ]
    return "\n".join(filter(None, map(string, picked)))


def _is_edit(part: Json) -> bool:
    return part.get("kind") in _EDITS or (part.get("kind") == "codeblockUri" and bool(part.get("isEdit")))


def _text_of(part: Json) -> str | None:
    if part.get("kind") in _MARKDOWN:
        return string(part.get("value")) or string(dig(part, "content", "value"))
    if part["kind"] == "inlineReference":
        return string(part.get("name")) or _reference_name(part.get("inlineReference"))
    return "\0" if _is_edit(part) else None


def _reference_name(target: Any) -> str:
    path = string(dig(target, "path")) or string(dig(target, "uri", "path")) or ""
    return string(dig(target, "name")) or path.rstrip("/").rpartition("/")[2]
