"""The overview's chart: a bar for each day, stacked by project."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from work_memory.model import Json

MAX_DAYS = 90
_MIN_DAYS = 30
_COLOURS = 5


@dataclass(slots=True)
class Series:
    key: str
    """Empty for the projects that have no colour of their own."""
    name: str
    events: int


@dataclass(slots=True)
class Chart:
    series: list[Series]
    """The busiest first."""
    days: dict[date, list[int]]
    """For every day in order, the events of each series."""

    @property
    def peak(self) -> int:
        return max(map(sum, self.days.values()))


def chart_of(activity: list[Json]) -> Chart | None:
    """`activity` is that of `MemoryService.activity`."""
    if not activity:
        return None
    series = [Series(row["key"], row["repo_name"], row["events"]) for row in activity[:_COLOURS]]
    if others := activity[_COLOURS:]:
        series.append(Series("", f"{len(others):,} more", sum(row["events"] for row in others)))
    counts: defaultdict[str, list[int]] = defaultdict(lambda: [0] * len(series))
    for rank, row in enumerate(activity):
        place = min(rank, _COLOURS)
        for day, events in row["days"].items():
            counts[day][place] += events
    first, last = date.fromisoformat(min(counts)), date.fromisoformat(max(counts))
    span = min(max(_MIN_DAYS, (last - first).days + 1), last.toordinal())
    days = (last - timedelta(days=back) for back in reversed(range(span)))
    return Chart(series, {day: counts[day.isoformat()] for day in days})
