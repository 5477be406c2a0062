"""What only a comparison with the last read shows: messages undone or redone, and chats renamed."""

from collections.abc import Iterator
from itertools import chain

import orjson

from work_memory.capture.importing.messages import VERSION_STEP
from work_memory.capture.importing.read import ChatContents
from work_memory.model import Json
from work_memory.store import records
from work_memory.store.erasure.tombstones import title_mark
from work_memory.store.index.transaction import Entry, Transaction

_CHAT_CONTENTS = "roster"
_VERSION_STEPS = range(VERSION_STEP, 100 * VERSION_STEP, VERSION_STEP)


def follow_undo(transaction: Transaction, content: ChatContents, path: str, entries: list[Entry]) -> list[Entry]:
    """The entries, with withdrawals for messages that left the chat and new revisions for those that came back.

    Only the file that was read last time, or a provably newer one, may do either: a stale copy changes nothing.
    """
    before = transaction.local(_CHAT_CONTENTS, content.chat)
    if before and before["path"] != path and content.updated <= before["updated"]:
        return entries
    listed = before["ids"] if before else []
    ids = list(dict.fromkeys([*listed, *content.event_ids])) if content.is_addition else content.event_ids
    transaction.set_local(_CHAT_CONTENTS, content.chat, {"path": path, "updated": content.updated, "ids": ids})
    if not before:
        return entries
    gone = set(listed).difference(ids)
    at_hand = {*listed, *ids}.intersection(entry.record.get("event_id") for entry in entries)
    stored = _stored(transaction, gone | at_hand)
    revised = []
    for entry in entries:
        old = stored.get(entry.record.get("event_id", ""), {})
        if undo := old.get("undo", 0):
            undo += records.is_withdrawn(old) != records.is_withdrawn(entry.record)
            entry = records.entry_of(entry.record | {"undo": undo})
        revised.append(entry)
    for event_id, old in stored.items():
        if event_id in gone and "session_id" in old and content.session_id in (None, old["session_id"]):
            aliases = {"same_as": old["same_as"]} if "same_as" in old else {}
            revised.append(records.entry_of(records.withdrawal_record(event_id, old.get("undo", 0) + 1) | aliases))
    return revised


def follow_moves(transaction: Transaction, contents: list[ChatContents], entries: list[Entry]) -> list[Entry]:
    """A message that came from 0.1.0 keeps the id that it had there, in the entries and in the chats' contents."""
    listed = (event_id for content in contents for event_id in content.event_ids)
    moved = transaction.aliases(chain((entry.record.get("event_id", "") for entry in entries), listed))
    if not moved:
        return entries
    for content in contents:
        content.event_ids[:] = [moved.get(event_id, event_id) for event_id in content.event_ids]
    stored, revised = _stored(transaction, set(moved.values())), []
    for entry in entries:
        old = stored.get(moved.get(entry.record.get("event_id", ""), ""))
        if not old:
            revised.append(entry)
        elif old.get("text") != entry.record.get("text"):
            revised.append(records.entry_of(entry.record | {"event_id": old["event_id"], "same_as": old["same_as"]}))
    return revised


def follow_renames(transaction: Transaction, entries: list[Entry]) -> Iterator[Entry]:
    """For a file that changed: a new title wins even if no message is newer, and an unchanged one is not repeated."""
    for entry in entries:
        record = entry.record
        if record["record"] == "title" and record["updated"]:
            for old in transaction.records("title", targets=[record["target"]]):
                updated = (
                    old["updated"] if old["text"] == record["text"] else max(record["updated"], old["updated"] + 1)
                )
                entry = records.entry_of(record | {"updated": updated})
        yield entry


def without_idle_withdrawals(transaction: Transaction, entries: list[Entry]) -> list[Entry]:
    """An empty title is only stored to take the place of another."""
    empty = {record["target"] for record, _ in entries if record["record"] == "title" and not record["text"]}
    if not empty:
        return entries
    idle = empty - transaction.titles(empty).keys()
    return [
        each
        for each in entries
        if each.record["record"] != "title" or each.record["text"] or each.record["target"] not in idle
    ]


def with_exclusion_causes(transaction: Transaction, causes: dict[str, dict[str, list[str]]]) -> list[Entry]:
    """New revisions of stored events that turned out to touch an excluded place, by which the index hides them."""
    stored = _stored(transaction, set(causes)) if causes else {}
    transaction.recheck(stored)
    revised = (
        {name: value for name, value in old.items() if name != "crc"}
        | {name: list(dict.fromkeys([*old.get(name, ()), *paths])) for name, paths in causes[event_id].items()}
        | {"updated": old.get("updated", 0) + 1}
        for event_id, old in stored.items()
        if not records.is_withdrawn(old)
    )
    return list(map(records.entry_of, revised))


def without_forgotten_titles(transaction: Transaction, entries: list[Entry]) -> list[Entry]:
    """A fork of a chat has its title too, under another session's id."""
    if not transaction.totals.get("tombstones"):
        return entries
    gone = transaction.forgotten(title_mark(record["text"]) for record, _ in entries if record["record"] == "title")
    return [each for each in entries if each.record["record"] != "title" or title_mark(each.record["text"]) not in gone]


def _stored(transaction: Transaction, event_ids: set[str]) -> dict[str, Json]:
    numbers = transaction.numbers_of(event_ids).values()
    return {record["event_id"]: record for record in map(orjson.loads, transaction.lines(numbers).values())}


def without_unchanged(transaction: Transaction, entries: list[Entry]) -> list[Entry]:
    """Leave out the events that a newer reader gives as they are stored, so that the archive does not double."""
    stored = _stored(transaction, {entry.record["event_id"] for entry in entries if entry.record["record"] == "event"})

    def is_unchanged(record: Json) -> bool:
        old = stored.get(record.get("event_id", ""))
        if not old or (record.get("updated", 0) - old.get("updated", 0)) not in _VERSION_STEPS:
            return False
        return old | {"updated": 0, "crc": ""} == record | {"updated": 0, "crc": ""}

    return [entry for entry in entries if not is_unchanged(entry.record)] if stored else entries
