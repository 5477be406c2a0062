"""Reading a large import in other processes, while this one stores it.

Of most transcripts only a small part is kept, so reading takes several times as long as storing. Two readers then take
turns, each with a stretch of the files, and their batches come in the order in which one reader would give them.
"""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import cycle, islice, takewhile

from work_memory.capture.importing.read import (
    FileToRead,
    ImportBatch,
    ImportRequest,
    batches,
    batches_by_stretch,
    kept_bytes,
)
from work_memory.util.child_process import from_worker

STRETCH_BYTES = 8_000_000
"""A reader can keep what this much gives while it waits for its turn."""
_FEWEST_STRETCHES = 4
_LARGEST_SAMPLE = 1_000_000
_KEPT_SHARE = 0.25


def read_ahead(order: ImportRequest) -> Generator[ImportBatch | None, None, None]:
    """The import's batches, with None while there is none yet."""
    stretches = list(_stretches(order.jobs))
    if len(stretches) < _FEWEST_STRETCHES or (os.cpu_count() or 1) < 2 or not _keeps_little(order):
        yield from from_worker(partial(batches, order, is_bulk=True))
        return
    # Without NumPy's tables, two readers need no more memory than one does with them.
    first, second = (from_worker(partial(batches_by_stretch, order, stretches[turn::2])) for turn in range(2))
    with closing(first), closing(second):
        for reader in islice(cycle([first, second]), len(stretches)):
            yield from takewhile(lambda batch: batch != [], reader)


def _stretches(jobs: Sequence[FileToRead]) -> Iterator[range]:
    start = size = 0
    for number, job in enumerate(jobs, 1):
        size += job.unread
        if size >= STRETCH_BYTES or number == len(jobs):
            yield range(start, number)
            start, size = number, 0


def _keeps_little(order: ImportRequest) -> bool:
    """Judged by the largest file that is quick to read."""
    small = [job for job in order.jobs if job.unread <= _LARGEST_SAMPLE]
    if not (sample := max(small, key=lambda job: job.unread, default=None)):
        return False
    return kept_bytes(sample) < _KEPT_SHARE * sample.unread
