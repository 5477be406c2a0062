"""The overview's chart: a bar for each day, stacked by project."""

from collections import Counter, defaultdict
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
    totals: Counter[str] = Counter()
    for row in activity:
        totals[row["key"]] += row["events"]
    names = {row["key"]: row["repo_name"] for row in activity}
    series = [Series(key, names[key], events) for key, events in totals.most_common(_COLOURS)]
    places = {each.key: place for place, each in enumerate(series)}
    if len(totals) > len(series):
        series.append(
            Series("", f"{len(totals) - len(series):,} more", totals.total() - sum(map(totals.__getitem__, places)))
        )
    counts: defaultdict[str, list[int]] = defaultdict(lambda: [0] * len(series))
    for row in activity:
        counts[row["day"]][places.get(row["key"], _COLOURS)] += row["events"]
    first, last = date.fromisoformat(min(counts)), date.fromisoformat(max(counts))
    span = min(max(_MIN_DAYS, (last - first).days + 1), last.toordinal())
    days = (last - timedelta(days=back) for back in reversed(range(span)))
    return Chart(series, {day: counts[day.isoformat()] for day in days})
