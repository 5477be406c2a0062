"""Checking every checksum, and that the archive and the index hold the same records."""

from collections.abc import Iterator

from work_memory.model import Json, Progress
from work_memory.store import archive
from work_memory.store.records import record_id
from work_memory.store.snapshot import IN_LIST, Snapshot, as_list
from work_memory.store.store import Store
from work_memory.store.transaction import Transaction

_LISTED = 10


def verify(store: Store, progress: Progress | None = None) -> Json:
    """`ok`, the figures behind it, and `problems` that each name their remedy. Writers go on meanwhile."""
    with store.frozen() as (snapshot, lines):
        findings = [each for (each,) in snapshot.db.execute("PRAGMA integrity_check(3)") if each != "ok"]
        report = _compare(snapshot, lines, progress)
        is_erasing = snapshot.totals.get("erasing")
    damaged = report["damaged_lines"]
    rebuild = "`work-memory rebuild` mends that"
    problems = {
        f"the index is damaged ({' '.join(' '.join(findings).split())}); {rebuild}": findings,
        f"the index lacks {report['missing_from_index']:,} of the archive's records; {rebuild}": report[
            "missing_from_index"
        ],
        f"the archive lacks {report['missing_from_archive']:,} of the index's records; {rebuild}": report[
            "missing_from_archive"
        ],
        f"line {', '.join(map(str, damaged[:_LISTED]))} of {store.paths.archive} is damaged, and the archive has no"
        " other copy; run `work-memory rebuild`, restore a backup or delete the line": damaged,
        "an erasure is not finished; the next command that finds the store idle finishes it": is_erasing,
    }
    found = [problem for problem, is_present in problems.items() if is_present]
    return {"ok": not found, **report, "problems": found}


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
        for each in snapshot.numbers(f"SELECT number FROM events WHERE id {IN_LIST}", as_list(same)):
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
