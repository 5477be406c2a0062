"""Helpers for tests of the store."""

import re
from contextlib import suppress

import zstandard

from work_memory.model import Event, Filters, Origin
from work_memory.store import records

ZSTD = b"\x28\xb5\x2f\xfd"


def note(service, text, **origin):
    """Store a note and return its id."""
    return service.store_note(text, origin=Origin(**{"repo_name": "shop", "session_id": "day"} | origin)).event_id


def imported(event_id, text, session_id="chat", *, is_copy=False, updated=0, finished=True, **fields):
    """The record of an imported turn."""
    fields = {"timestamp": "2026-03-06T10:00:00+00:00", "external_ref": f"claude-code:{event_id}"} | fields
    event = Event(event_id=event_id, event_type="turn", role="user", text=text, session_id=session_id, **fields)
    return records.event_record(event, is_copy=is_copy, updated=updated, finished=finished)


def merge(service, *given):
    with service.store.writing() as transaction:
        return service.store.append(transaction, map(records.entry_of, given), merging=True)


def stored_earlier(service, *given):
    """Put records into the archive as a release with other redaction rules would have."""
    service.status()
    with service.paths.archive.open("ab") as archive:
        archive.writelines(map(records.encode, given))


def texts(service, query="", **filters):
    return sorted(hit.event.text for hit in service.search(query, Filters(**filters), limit=10_000).hits)


def forget(service, *ids, text=None, secrets=False, excluded=False, with_items=False, **filters):
    choices = {"secrets": secrets, "excluded": excluded, "with_items": with_items}
    return service.forget(service.preview_forget(ids, Filters(**filters), text, **choices))


def configure(service, text):
    """Write the store's config file, as a user's editor would."""
    service.paths.config.parent.mkdir(parents=True, exist_ok=True)
    service.paths.config.write_text(text)


def digest(service):
    return service.sync.status(digest=True)["digest"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and not _is_lock(path)}


def traces(word, *folders):
    """The files that hold the word in any case, as it is or compressed, in a live row or a freed page."""
    wanted = word.lower().encode()
    return [
        path
        for folder in folders
        for path, data in contents(folder).items()
        if any(wanted in each.lower() for each in (data, *_unpacked(data)))
    ]


def _unpacked(data):
    for frame in re.finditer(re.escape(ZSTD), data):
        with suppress(zstandard.ZstdError):
            yield zstandard.ZstdDecompressor().decompressobj().decompress(data[frame.start() : frame.start() + 8192])


def _is_lock(path):
    return path.name.endswith((".lock", "-shm"))
