"""The folder of a chat whose format names no project, from where it ran commands and which files it touched."""

import ntpath
import re
from collections.abc import Callable
from pathlib import Path

from work_memory.git.identity import checkout_around
from work_memory.sources.parsing.whole_chat import Conversation
from work_memory.util.path_spelling import is_absolute, normalise

_NO_PROJECT = re.compile(
    r"(?:[a-z]:)?(?:/root|/(?:home|users)/[^/]+|(?:/private|/var)?/tmp|.*/temp|.*/antigravity[\w-]*/scratch)?/?",
    re.IGNORECASE,
)


def infer_folder(conversation: Conversation, counts: Callable[[str], bool] = bool) -> None:
    """Give the chat the first of its best folders.

    Any is better than the home or temporary folder, one that it worked in than one that it read, and a checkout than
    none. Better evidence makes a new revision of the messages that were stored by worse.
    """
    chat = conversation.chat
    edited = [edit.path for message in chat.messages for edit in message.edits]
    read_in, edited_in = ([*map(ntpath.dirname, files)] for files in (conversation.looked_at, edited))
    ran_in = [message.cwd or "" for message in chat.messages]
    ranks: dict[str, int] = {}
    for kind, folders in enumerate([read_in, edited_in, ran_in, [chat.cwd or ""]]):
        for folder in dict.fromkeys(folders):
            if is_absolute(spelled := normalise(folder)) and counts(folder):
                top = _top(folder)
                is_specific = not _NO_PROJECT.fullmatch(spelled) and Path(folder) != Path.home()
                rank = 1 + kind + 4 * bool(top) + 8 * bool(kind) + 16 * is_specific
                place = top or folder
                if rank > ranks.get(place, 0):
                    ranks.pop(place, None)
                    ranks[place] = rank
    if ranks:
        chat.cwd, chat.other_folders = max(ranks, key=ranks.__getitem__), [*chat.other_folders, *ranks]
        for message in chat.messages:
            message.updated += ranks[chat.cwd]


def _top(folder: str) -> str | None:
    """The top of the checkout around a folder. Where that is spelled in another way, the folder stands for it."""
    checkout = checkout_around(folder)
    return (str(checkout.top) if Path(folder).is_relative_to(checkout.top) else folder) if checkout else None
