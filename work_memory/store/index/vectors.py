"""Embeddings, as a derived view of events. A row's key is the sign bits of an event's chunks, its value their codes."""

from collections.abc import Iterable

from work_memory.store.index import views
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.store.index.views import View

NAME = "vectors"


def view_of(model: str) -> View:
    """Another model is another version. The index lets a server read all signs without the much larger codes."""
    return View(NAME, model, "event", index="sequence, subject, key")


def model_of(snapshot: Snapshot) -> str | None:
    return views.version_of(snapshot, NAME)


def carry_over(new: Snapshot, old: Snapshot) -> None:
    """Give a rebuilt index the old one's vectors."""
    if "vector model" in old.totals:  # as release 1.1.0 kept them
        model = old.totals.get("vector model", b"").decode()
        sql = "SELECT number, id, signs, codes FROM vectors JOIN events USING (number)"
    else:
        model, sql = model_of(old), "SELECT number, id, key, value FROM view_vectors JOIN events ON number = subject"
    if model:
        views.carry_over(new, old, view_of(model), sql)


def signs_after(snapshot: Snapshot, sequence: int, limit: int) -> list[tuple[int, int, bytes]]:
    """A `sequence` is never used twice, so a server can read only what is new."""
    sql = """SELECT sequence, subject, key FROM view_vectors INDEXED BY view_vectors_keys
             WHERE sequence > ? ORDER BY 1 LIMIT ?"""
    return snapshot.db.execute(sql, [sequence, limit]).fetchall()


def codes_of(snapshot: Snapshot, numbers: Iterable[int]) -> list[tuple[int, bytes]]:
    sql = f"SELECT subject, value FROM view_vectors WHERE subject {IN_LIST}"
    return snapshot.db.execute(sql, [as_list(numbers)]).fetchall()
