"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field

from work_memory.model import Json

_MAX_PROBLEMS = 200


@dataclass
class ImportReport:
    imported: int = 0
    """Events that were added or revised."""
    skipped: int = 0
    """Files that added nothing."""
    sources: int = 0
    """Files that added something."""
    by_source: dict[str, int] = field(default_factory=dict)
    by_repo: dict[str, int] = field(default_factory=dict)
    unknown: dict[str, Counter[str]] = field(default_factory=dict)
    """By source, the kinds of record that it does not know."""
    left_out: Counter[str] = field(default_factory=Counter)
    """By reason, the sessions that their source passes over on purpose."""
    problems: list[Json] = field(default_factory=list)
    """The first of what could not be read, each with `path`, `place` and `reason`."""
    dry_run: bool = False

    def add_problem(self, path: object, place: str, reason: str) -> None:
        if len(self.problems) < _MAX_PROBLEMS:
            self.problems.append({"path": printable(path), "place": place, "reason": reason})


def printable(path: object) -> str:
    return str(path).encode(errors="backslashreplace").decode()
