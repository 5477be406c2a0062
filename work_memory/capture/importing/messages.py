"""From a source's message to an event."""

from work_memory.capture.exclusions import Exclusions
from work_memory.capture.fingerprints import edit_fingerprints
from work_memory.capture.outcome.evidence import evidence_of
from work_memory.capture.prepare import Preparer
from work_memory.model import Event, Repo, derive_id, session_mark
from work_memory.sources.base import Chat, Message, Source
from work_memory.store.erasure.tombstones import text_mark
from work_memory.tags import SUMMARY
from work_memory.times import to_timestamp

VERSION_STEP = 10_000
"""What each version of a reader adds to `updated`: more than an older one adds for all the revisions of a message."""


def event_of(message: Message, event_id: str, source: Source, time: int) -> Event:
    """The event with what exclusions need to see. `add_work` completes it."""
    command = message.command
    edited = list(dict.fromkeys(edit.path for edit in message.edits)) if message.edits else []
    return Event(
        event_id=event_id,
        event_type="command" if command else "turn" if message.role else "note",
        timestamp=to_timestamp(time),
        position=message.position,
        role=message.role,
        title=message.title,
        text=f"{command}\n{message.text}".rstrip() if command else message.text,
        command_text=command,
        cwd=message.cwd,
        exit_code=message.result.exit_code if message.result else None,
        external_ref=f"{source.name}:{message.ref or message.native_id}",
        files=edited.copy(),
        edited=edited,
        tags=list(message.tags),
    )


def add_work(event: Event, message: Message, preparer: Preparer) -> None:
    """Give the event a command's outcome and evidence, or the fingerprints of a turn's edits."""
    if message.edits:
        event.fingerprints = edit_fingerprints(message.edits, preparer.text)
    elif message.command and not message.stated:
        event.outcome, event.text, event.commit_refs = evidence_of(message.command, message.result, preparer.text)
    elif message.command and "event_id" not in (
        message.stated or ()
    ):  # A generic record keeps the text that it states.
        event.outcome = evidence_of(message.command, message.result, preparer.text).outcome


def is_excluded(event: Event, message: Message, repo: Repo, exclusions: Exclusions) -> bool:
    """An edit in an excluded place takes its turn along, since the turn is likely to tell of it."""
    return exclusions.event(event, repo) or bool(message.moved_to and exclusions.folder(message.moved_to))


def forgotten_with(message: Message, chat: Chat, source: Source, session_id: str, preparer: Preparer) -> list[str]:
    """The ids in an older tombstone that stand for this message too, although that tombstone could not name it."""
    ids = [derive_id(source.family, native_id) for native_id in message.beside or ()]
    if SUMMARY in message.tags:  # It may quote any earlier turn, and forgetting any one writes one of these marks.
        ids += [session_mark("copies", session_id), session_mark("text", session_id)]
    if message.earlier_text:
        ids.append(text_mark({"session_id": session_id, "text": preparer.text(message.earlier_text)}))
    if chat.parent:  # Its thread was once stored as a session of its own.
        ids.append(session_mark("imports", chat.session_id))
    return ids
