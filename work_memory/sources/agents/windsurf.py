"""The transcripts that Windsurf writes for a hook: one step a line, with no ids, times or project."""

from collections.abc import Iterator
from pathlib import Path

from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Edit, Item, Message, Result
from work_memory.sources.editor_folders import uri_to_path
from work_memory.sources.parsing.files import integer, string
from work_memory.sources.parsing.inferred_folder import infer_folder
from work_memory.sources.parsing.whole_chat import UUID, Conversation, time_as_first_seen

_LOOKING = {
    *("find", "grep_search", "list_resources", "read_resource", "command_status"),
    *("search_web", "read_url_content", "view_content_chunk", "mcp_tool", "memory", "error_message", "checkpoint"),
}


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    # A copy may have the name of another chat, whose turns it must not undo.
    is_named_by_id = path.absolute().parent.name == "transcripts" or bool(UUID.fullmatch(path.stem))
    conversation = Conversation(Chat(path.stem, [], whole=is_named_by_id))
    conversation.take_each(conversation.lines(path), _take)
    infer_folder(conversation)
    bookmark = time_as_first_seen(conversation.chat, path, bookmark)
    yield from conversation.items()
    yield bookmark


def _take(conversation: Conversation, record: Json) -> None:
    kind, is_done = record["type"], record.get("status") in ("done", None)
    step = record.get(kind) or {}
    said = step.get("user_response") or step.get("response") or step.get("command") or ""
    # After a revert, other steps take the same places.
    conversation.enter(Message(derive_id(conversation.chat.session_id, conversation.count, kind, said), ""))
    path = uri_to_path(step.get("path")) or string(step.get("path")) or ""
    if kind == "user_input":
        conversation.prompt(said)
    elif kind == "planner_response":
        conversation.answer(said)
    elif kind == "run_command":
        if not step.get("user_rejected"):
            result = Result(integer(step.get("exit_code")), string(step.get("output")), is_cut_short=not is_done)
            conversation.command(0, said, result, cwd=string(step.get("cwd")))
    elif kind == "code_action":
        if is_done and "REJECT" not in step.get("acknowledgement_type", ""):
            conversation.edited([Edit(path, step.get("original_content") or "", step.get("new_content") or "")])
    elif kind == "view_file":
        conversation.looked_at.append(path)
    elif kind == "list_directory":
        conversation.looked_at.append(path and f"{path}/")
    elif kind not in _LOOKING:
        conversation.unknown(kind)
