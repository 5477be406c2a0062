"""The second half of an import: from batches of archive lines into the store, with each file's cursor."""

import pickle
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice

import orjson

from work_memory.capture.importing import source_health
from work_memory.capture.importing.read import FilePart, FileToRead, ImportBatch, ImportRequest, batches
from work_memory.capture.importing.read_ahead import read_ahead
from work_memory.capture.importing.report import ImportReport, printable
from work_memory.capture.importing.revisions import (
    follow_moves,
    follow_renames,
    follow_undo,
    with_exclusion_causes,
    without_forgotten_titles,
    without_idle_withdrawals,
    without_unchanged,
)
from work_memory.capture.privacy import privacy_key
from work_memory.errors import InputError
from work_memory.model import Progress, derive_id
from work_memory.store import records
from work_memory.store.archive import BULK_BYTES
from work_memory.store.index.compression import compress, decompress
from work_memory.store.index.transaction import Entry, Transaction
from work_memory.store.store import Store

_MAX_BATCHES = 100  # in one transaction
_ORDER_FILES = 10_000  # so that the second process needs no more memory for a long list


def import_files(store: Store, order: ImportRequest, report: ImportReport, progress: Progress | None) -> None:
    """Read and store what the jobs name. This empties their list."""
    total, done = sum(job.unread for job in order.jobs), 0
    with store.reading() as snapshot:
        was_empty = not snapshot.totals.get("events")
    for some in _in_turn(order.jobs):
        is_bulk, fruitful = total - done > BULK_BYTES, set[int]()
        with closing((read_ahead if is_bulk else batches)(order._replace(jobs=some))) as coming:
            for first in filter(None, coming):
                with store.writing() as transaction:
                    if store.privacy().key != privacy_key(order.config):
                        raise InputError("the exclusions or redaction patterns changed meanwhile; import again")
                    transaction.is_bulk = is_bulk
                    for batch in chain([first], islice(_while_worthwhile(store, transaction, coming), _MAX_BATCHES)):
                        fruitful |= _store_batch(store, transaction, batch, some, report, was_empty=was_empty)
                        done += sum(some[part.job].unread for part in batch if part.is_last)
                if progress:
                    progress(done, total)
        report.sources += len(fruitful)
        report.skipped += len(some) - len(fruitful)


def _while_worthwhile(
    store: Store, transaction: Transaction, coming: Iterator[ImportBatch | None]
) -> Iterator[ImportBatch]:
    """More batches for a transaction: until its postings are written, someone waits for the lock, or none comes."""
    while not (transaction.is_flushed or store.lock.is_wanted) and (batch := next(coming, None)):
        yield batch


def _store_batch(
    store: Store,
    transaction: Transaction,
    batch: ImportBatch,
    jobs: list[FileToRead],
    report: ImportReport,
    *,
    was_empty: bool,
) -> set[int]:
    """Store the parts with their cursors, and return the jobs that added something."""
    entries: list[Entry] = []
    job_of: dict[str, int] = {}
    for part in batch:
        own = follow_moves(transaction, part.contents, list(map(records.entry_from, part.lines)))
        own = without_idle_withdrawals(transaction, without_forgotten_titles(transaction, own))
        own = own if report.dry_run else _follow(transaction, part, jobs[part.job], own)
        entries += own
        job_of |= {entry.record.get("event_id", ""): part.job for entry in own}
        _report_part(report, part, jobs[part.job])
    if not was_empty:
        entries = without_unchanged(transaction, entries)
    if report.dry_run:
        added = [entry.record for entry in transaction.winners(entries, merging=False)]
    else:
        added = store.append(transaction, entries)
        # Only now, since another file of this batch may have given the same events without a cause.
        causes = {event_id: cause for part in batch for event_id, cause in part.exclusion_causes.items()}
        if revised := with_exclusion_causes(transaction, causes):
            store.append(transaction, revised)
    events = [record for record in added if record["record"] == "event" and not records.is_withdrawn(record)]
    counts = Counter([(job_of[record["event_id"]], record["repo_name"]) for record in events])
    for (job, repo), count in counts.items():
        report.imported += count
        report.by_source[jobs[job].source] = report.by_source.get(jobs[job].source, 0) + count
        report.by_repo[repo] = report.by_repo.get(repo, 0) + count
    return {job for job, _ in counts}


def _in_turn(jobs: list[FileToRead]) -> Iterator[list[FileToRead]]:
    """Take the jobs from the list in groups. Those that wait are compressed, so that memory stays flat."""
    starts = range(_ORDER_FILES, len(jobs), _ORDER_FILES)
    later = [compress(pickle.dumps(jobs[start : start + _ORDER_FILES])) for start in starts]
    del jobs[_ORDER_FILES:]
    while jobs:
        yield jobs
        jobs[:] = pickle.loads(decompress(later.pop(0))) if later else []


def _follow(transaction: Transaction, part: FilePart, job: FileToRead, entries: list[Entry]) -> list[Entry]:
    """Compare a part with the last read of its file, and save its cursor."""
    path = derive_id(printable(job.path))
    if before := transaction.local(source_health.CURSORS, path):
        entries = list(follow_renames(transaction, entries))
    for content in part.contents:
        entries = follow_undo(transaction, content, path, entries)
    if part.cursor:
        with suppress(orjson.JSONEncodeError):  # a bookmark that cannot be saved only costs reading the file again
            transaction.set_local(source_health.CURSORS, path, part.cursor)
            source_health.note_health(transaction, job.source, before, part.cursor)
    return entries


def _report_part(report: ImportReport, part: FilePart, job: FileToRead) -> None:
    report.left_out.update(part.left_out)
    for problem in part.problems:
        report.add_problem(job.path, problem.place, problem.reason)
    if part.is_last and part.cursor and (new := Counter(part.cursor.unknown) - Counter(job.cursor.unknown)):
        report.unknown.setdefault(job.source, Counter()).update(new)
