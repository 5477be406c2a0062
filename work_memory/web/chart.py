"""The overview's chart: a bar for each local day, stacked by project."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

_COLOURS = 5


@dataclass(slots=True)
class Series:
    key: str
    """Empty for the projects that have no colour of their own."""
    name: str


@dataclass(slots=True)
class Chart:
    series: list[Series]
    """The busiest first."""
    days: dict[date, list[int]]
    """For every day in order, the sessions of each series."""

    @property
    def peak(self) -> int:
        return max(map(sum, self.days.values()))


def chart_of(days: dict[date, Counter[tuple[str, str]]]) -> Chart | None:
    """`days` are those of `Browse.days`."""
    projects = [project for project, _ in sum(days.values(), Counter()).most_common()]
    groups = [[project] for project in projects[:_COLOURS]]
    series = [Series(*project) for project in projects[:_COLOURS]]
    if others := projects[_COLOURS:]:
        groups.append(others)
        series.append(Series("", f"{len(others):,} more"))
    stacks = {day: [sum(counts[each] for each in group) for group in groups] for day, counts in days.items()}
    return Chart(series, stacks) if projects else None
