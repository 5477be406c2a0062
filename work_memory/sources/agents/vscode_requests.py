"""One request of a VS Code chat, which is a prompt together with its answer, as messages."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.base import Edit, Message, Result
from work_memory.sources.editor_folders import uri_to_path
from work_memory.sources.parsing.cleaning import strip_injected, strip_own
from work_memory.sources.parsing.files import dig, integer, string, to_ms
from work_memory.tags import SUBAGENT

_TAGS = ("import", "vscode-chat", "chat-history")
_UNFINISHED = (0, 4)
_NOT_RUN = (0, 5)
_TOOL_CALL = "toolInvocationSerialized"
_MARKDOWN = (None, "markdown", "markdownContent", "markdownVuln")
_EDITS = ("textEditGroup", "notebookEditGroup", "workspaceEdit")
_INTERFACE = {
    *("thinking", "codeblockUri", "prepareToolInvocation", "mcpServersStarting", "undoStop", "command", "warning"),
    *("progressMessage", "progressTask", "progressTaskSerialized", "confirmation", "elicitationSerialized", "hook"),
    *("elicitation", "questionCarousel", "treeData", "multiDiffData", "pullRequest", "extensions", "info"),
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

    def messages(self) -> list[Message]:
        """The prompt, what tools did, and the answer."""
        model = string(dig(self._data, "result", "metadata", "resolvedModel")) or string(self._data.get("modelId"))
        tags = (*_TAGS, model.rpartition("/")[2]) if model else _TAGS
        prompt = replace(self._message("user", self._typed(), "user"), tags=tags, finished=True)
        answer = replace(self._message("assistant", self._answer(), "assistant"), tags=tags)
        (answer if answer.text else prompt).edits = list(map(Edit, dict.fromkeys(self._edited_files())))
        return [message for message in (prompt, *self._tool_messages(), answer) if message.text or message.command]

    def _message(self, name: str, text: str, role: str | None) -> Message:
        return Message(
            self.native_id(name),
            text,
            role,
            self.time,
            tags=_TAGS,
            finished=dig(self._data, "modelState", "value") not in _UNFINISHED,
            updated=self.ended or self.time or 0,
            ref=f"{self.id}:{name}",
        )

    def _typed(self) -> str:
        flags = ("confirmation", "isSystemInitiated", "hiddenFromTranscript", "requestHiddenFromTranscript")
        return "" if any(map(self._data.get, flags)) else strip_injected(self._prompt)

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

    def _edited_files(self) -> Iterator[str]:
        for part in filter(_is_edit, self._parts):
            uris = [part.get("uri")]
            if part["kind"] == "workspaceEdit":
                uris = [edit.get(side) for edit in part["edits"] for side in ("oldResource", "newResource")]
            yield from filter(None, map(uri_to_path, uris))

    def _tool_messages(self) -> Iterator[Message]:
        calls = (part for part in self._parts if part.get("kind") == _TOOL_CALL)
        for number, call in enumerate(calls):
            kind = dig(call, "toolSpecificData", "kind")
            confirmed = call.get("isConfirmed")
            if confirmed is False or dig(confirmed, "type") in _NOT_RUN:
                continue
            if kind == "terminal":
                yield self._command(call, f"command-{number}")
            elif kind == "subagent":
                for key, role in (("prompt", "system"), ("result", "assistant")):
                    text = strip_own(string(call["toolSpecificData"].get(key)) or "")
                    yield replace(self._message(f"{key}-{number}", text, role), tags=(*_TAGS, SUBAGENT))

    def _command(self, call: Json, name: str) -> Message:
        data = call["toolSpecificData"]
        lines = (dig(data, "commandLine", "userEdited"), dig(data, "commandLine", "original"), data.get("command"))
        message = self._message(name, "", None)
        message.command = next(filter(string, lines), "").strip()
        message.cwd = uri_to_path(data.get("cwd"))
        if (exit_code := integer(dig(data, "terminalCommandState", "exitCode"))) is not None:
            message.result = Result(exit_code, string(dig(data, "terminalCommandOutput", "text")))
            message.updated += 1  # a background command ends after its request
        if call.get("subAgentInvocationId") or call.get("fromSubAgent"):
            message.tags = (*_TAGS, SUBAGENT)
        return message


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
