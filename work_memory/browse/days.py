"""How many sessions each local day had."""

from collections import Counter
from datetime import date, timedelta
from itertools import islice

from work_memory.recall.mask import Mask
from work_memory.recall.selection import Selection
from work_memory.recall.statistics import project_name
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot
from work_memory.times import parse_time, to_local


def sessions_by_day(snapshot: Snapshot, count: int, until: str) -> dict[date, Counter[tuple[str, str]]]:
    """Oldest first. A session counts on every day on which it has an event, as it does for a filter by date."""
    items, newest = (
        Mask.having(snapshot, "scope", "project", "global"),
        Selection(snapshot, until=parse_time(until, end=True)),
    )
    latest = snapshot.events(islice((number for number in newest.newest_first() if number not in items), 1))
    if not latest:
        return {}
    last = to_local(latest.popitem()[1].timestamp).date()
    days = [last - timedelta(days=back) for back in reversed(range(min(count, last.toordinal())))]
    spans = [(parse_time(str(day)), parse_time(str(day), end=True)) for day in days]
    found = {day: Counter[tuple[str, str]]() for day in days}
    for day, span in zip(days, spans, strict=True):
        for place, sessions in Counter(
            at for number, at in order.openers(snapshot, *span) if number not in items
        ).items():
            found[day][snapshot.project_key(place), project_name(snapshot, place)] += sessions
    return found
