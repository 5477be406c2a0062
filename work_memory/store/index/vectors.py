"""Embeddings, in the same database as their events.

Triggers drop an event's vectors when it changes or goes, and queue it again, so no writer has to know of them.
"""

from collections.abc import Iterable

from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.store.index.transaction import Transaction

_AT_ONCE = 500
_CHANGED = "DELETE FROM vectors WHERE number = {0}.number; DELETE FROM unembedded WHERE number = {0}.number;"
_TRIGGERS = {
    "queue_new": f"INSERT ON bodies BEGIN {_CHANGED.format('new')} INSERT INTO unembedded VALUES (new.number); END",
    "queue_changed": f"UPDATE ON bodies BEGIN {_CHANGED.format('new')} INSERT INTO unembedded VALUES (new.number); END",
    "drop_erased": f"DELETE ON bodies BEGIN {_CHANGED.format('old')} END",
}


def model_of(snapshot: Snapshot) -> str | None:
    name: bytes | None = snapshot.totals.get("vector model")
    return name.decode() if name else None


def start_over(transaction: Transaction, model: str | None) -> None:
    """Drop all vectors and, given a model, queue every event for it."""
    db = transaction.db
    db.execute("DELETE FROM vectors")
    db.execute("DELETE FROM unembedded")
    for name, definition in _TRIGGERS.items():
        db.execute(
            f"CREATE TRIGGER IF NOT EXISTS {name} AFTER {definition}" if model else f"DROP TRIGGER IF EXISTS {name}"
        )
    if model:
        db.execute("INSERT INTO unembedded SELECT number FROM events WHERE time NOT NULL")
    transaction.set_total("vector model", (model or "").encode())


def carry_over(transaction: Transaction, old: Snapshot) -> None:
    """Give a rebuilt index the old one's vectors, for the events that are as they were."""
    if not (model := model_of(old)):
        return
    start_over(transaction, model)
    rows = old.db.execute("SELECT number, id, signs, codes FROM vectors JOIN events USING (number)")
    while some := rows.fetchmany(_AT_ONCE):
        before, now = old.lines(row[0] for row in some), transaction.stored(row[1] for row in some)
        same = {row[1]: (row[2], row[3]) for row in some if before.get(row[0], b"") == now.get(row[1])}
        save(transaction, [(number, *same[event_id]) for event_id, number in transaction.numbers_of(same).items()])


def waiting(snapshot: Snapshot, most: int = -1) -> int:
    return int(snapshot.value("SELECT count(*) FROM (SELECT 1 FROM unembedded LIMIT ?)", most))


def save(transaction: Transaction, rows: Iterable[tuple[int, bytes, bytes]]) -> None:
    """Each row is an event's number, then the sign bits and the int8 codes of its chunks; both empty if it has none."""
    for number, signs, codes in rows:
        if transaction.db.execute("DELETE FROM unembedded WHERE number = ?", [number]).rowcount and codes:
            transaction.db.execute(
                "INSERT INTO vectors (number, signs, codes) VALUES (?, ?, ?)", [number, signs, codes]
            )


def signs_after(snapshot: Snapshot, sequence: int, limit: int) -> list[tuple[int, int, bytes]]:
    sql = "SELECT sequence, number, signs FROM vectors INDEXED BY vector_signs WHERE sequence > ? ORDER BY 1 LIMIT ?"
    return snapshot.db.execute(sql, [sequence, limit]).fetchall()


def codes_of(snapshot: Snapshot, numbers: Iterable[int]) -> list[tuple[int, bytes]]:
    sql = f"SELECT number, codes FROM vectors JOIN events USING (number) WHERE number {IN_LIST} AND time NOT NULL"
    return snapshot.db.execute(sql, [as_list(numbers)]).fetchall()
