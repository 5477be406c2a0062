"""Checking every checksum, that the archive and the index hold the same records, and that their words are indexed."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

import orjson

from work_memory.model import Json, Progress
from work_memory.store import archive
from work_memory.store.index import postings, schema
from work_memory.store.index.connections import DamageError
from work_memory.store.index.postings_writer import PostingsWriter
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.transaction import Transaction
from work_memory.store.records import record_id
from work_memory.store.store import Store
from work_memory.text import terms

_LISTED = 10
_AT_ONCE = 1_000


def verify(store: Store, progress: Progress | None = None) -> Json:
    """`ok`, the figures behind it, and `problems` that each name their remedy. Writers go on meanwhile."""
    with store.frozen() as (snapshot, lines):
        if (finding := snapshot.value("PRAGMA integrity_check(1)")) != "ok":
            raise DamageError(finding)
        report = _compare(snapshot, lines, progress)
        report["wrongly_indexed_words"] = _wrong_words(snapshot)
        is_erasing = snapshot.totals.get("erasing")
    problems = [
        f"the {side} lacks {count:,} of the {other}'s records; `work-memory rebuild` mends that"
        for side, other in (("index", "archive"), ("archive", "index"))
        if (count := report[f"missing_from_{side}"])
    ]
    if wrong := report["wrongly_indexed_words"]:
        problems.append(f"the word index is wrong for {wrong:,} words; `work-memory rebuild` mends that")
    if numbers := ", ".join(map(str, report["damaged_lines"][:_LISTED])):
        problems.append(
            f"line {numbers} of {store.paths.archive} is damaged, and the archive has no other copy;"
            " run `work-memory rebuild`, restore a backup or delete the line"
        )
    if is_erasing:
        problems.append("an erasure is not finished; the next command that finds the store idle finishes it")
    return {"ok": not problems, **report, "problems": problems}


def _wrong_words(snapshot: Snapshot) -> int:
    """Index each block of events afresh in memory, and count the terms whose events differ from the index's."""
    wrong: set[str] = set()
    sql = f"SELECT term, entries, impacts FROM {postings.WITH_PACKED} WHERE block = ?"
    for block in range(snapshot.size // postings.BLOCK + 1):
        span = block * postings.BLOCK, (block + 1) * postings.BLOCK
        numbers = snapshot.numbers(
            "SELECT number FROM events WHERE number >= ? AND number < ? AND +time NOT NULL", *span
        )
        with closing(sqlite3.connect(":memory:")) as fresh:
            schema.create(fresh)
            batch = PostingsWriter(fresh, {})
            for start in range(0, len(numbers), _AT_ONCE):
                lines = snapshot.lines(numbers[start : start + _AT_ONCE])
                batch.add(
                    {number: orjson.loads(line) for number, line in lines.items()}, is_bulk=len(numbers) > _AT_ONCE
                )
            batch.flush()
            right, found = ({term: row for term, *row in db.execute(sql, [block])} for db in (fresh, snapshot.db))
        for term in right.keys() | found.keys():
            one, other = right.get(term, [b"", None]), found.get(term, [b"", None])
            if one != other and postings.impacts_of(*one) != postings.impacts_of(*other):
                wrong.add(term)
    titled = {(term, each["target"]) for each in snapshot.records("title") for term in terms.count_terms(each["text"])}
    wrong.update(term for term, _ in titled ^ set(snapshot.db.execute("SELECT term, session_id FROM title_terms")))
    return len(wrong)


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
    indexed = snapshot.value(
        """SELECT count(*) FROM (SELECT id FROM originals UNION SELECT id FROM records
                                 UNION SELECT id FROM bodies JOIN events USING (number))"""
    )

    def is_replaced(identity: str) -> bool:
        return identity in others or bool(events[snapshot.number_of(identity) or 0])

    return report | {
        "missing_from_archive": indexed - events.count(1) - len(others),
        "damaged_lines": [at for at, ids in suspects.items() if not any(map(is_replaced, ids))],
    }
