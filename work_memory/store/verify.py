"""Checking every checksum, and that the archive and the index hold the same records."""

from collections.abc import Iterator

from work_memory.model import Json, Progress
from work_memory.store import archive
from work_memory.store.index import DamageError
from work_memory.store.records import record_id
from work_memory.store.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.store.transaction import Transaction

_LISTED = 10


def verify(store: Store, progress: Progress | None = None) -> Json:
    """`ok`, the figures behind it, and `problems` that each name their remedy. Writers go on meanwhile."""
    with store.frozen() as (snapshot, lines):
        if (finding := snapshot.value("PRAGMA integrity_check(1)")) != "ok":
            raise DamageError(finding)
        report = _compare(snapshot, lines, progress)
        is_erasing = snapshot.totals.get("erasing")
    problems = [
        f"the {side} lacks {count:,} of the {other}'s records; `work-memory rebuild` mends that"
        for side, other in (("index", "archive"), ("archive", "index"))
        if (count := report[f"missing_from_{side}"])
    ]
    if numbers := ", ".join(map(str, report["damaged_lines"][:_LISTED])):
        problems.append(
            f"line {numbers} of {store.paths.archive} is damaged, and the archive has no other copy;"
            " run `work-memory rebuild`, restore a backup or delete the line"
        )
    if is_erasing:
        problems.append("an erasure is not finished; the next command that finds the store idle finishes it")
    return {"ok": not problems, **report, "problems": problems}


def _compare(snapshot: Snapshot, lines: Iterator[bytes], progress: Progress | None) -> Json:
    judge = Transaction(snapshot.db, snapshot.cache)  # only to ask which entries would win
    events, others = bytearray(snapshot.size), set[str]()
    suspects: dict[int, list[str]] = {}
    report = {"records": 0, "torn_lines": 0, "newer_records": 0, "missing_from_index": 0}
    number = done = 0
    for group in archive.batched(lines):
        batch = archive.parse(group)
        stored = snapshot.stored(record_id(record) for record, _ in batch.entries)
        same = {record_id(record) for record, line in batch.entries if stored.get(record_id(record)) == line}
        for each in snapshot.numbers_of(same).values():
            events[each] = 1
        others |= same & {record["id"] for record, _ in batch.entries if "id" in record}
        rest = [entry for entry in batch.entries if stored.get(record_id(entry.record)) != entry.line]
        report["missing_from_index"] += len(judge.winners(rest, merging=True))
        report["records"] += len(batch.entries)
        report["newer_records"] += len(batch.newer)
        for at, line in enumerate(group if batch.damaged else (), number + 1):
            if archive.is_torn(line):
                report["torn_lines"] += 1
            elif archive.parse([line]).damaged:
                suspects[at] = archive.ids_in(line)[:1]
        number, done = number + len(group), done + sum(map(len, group))
        if progress:
            progress(done, snapshot.totals["offset"])
    indexed = snapshot.value("SELECT (SELECT count(*) FROM bodies) + (SELECT count(*) FROM records)")

    def is_replaced(identity: str) -> bool:
        return identity in others or bool(events[snapshot.number_of(identity) or 0])

    return report | {
        "missing_from_archive": indexed - events.count(1) - len(others),
        "damaged_lines": [at for at, ids in suspects.items() if not any(map(is_replaced, ids))],
    }
