"""Whether the work that was done in a folder which is gone is in a repository that is still here."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from work_memory.capture.commit_commands import commits_made_by
from work_memory.capture.fingerprints import fingerprints_of, stored_fingerprints
from work_memory.git.commits import commit_times, commits_changing, read_commits
from work_memory.model import Json
from work_memory.times import from_timestamp
from work_memory.util.path_spelling import is_absolute

MIN_LINES = 10
MIN_FILES = 3
_HOUR, _MONTH = 3_600, 30 * 86_400
_MAX_HASHES, _MAX_FILES, _MAX_COMMITS = 20, 20, 60


@dataclass
class FolderWork:
    """What the sessions in one folder did. Paths are relative to it, and times are in epoch seconds."""

    commits: dict[str, int] = field(default_factory=dict)
    lines: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The fingerprints that were added to each file."""
    edit_times: list[int] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    """Those in subfolders that were edited or named. Every project has a README.md."""

    @classmethod
    def of(cls, records: Iterable[Json]) -> Self:
        work = cls()
        for record in records:
            time = from_timestamp(record["timestamp"]) // 1000
            work.files.update(path for path in record.get("files", ()) if "/" in path and _is_inside(path))
            if "command_text" in record and len(work.commits) < _MAX_HASHES:
                work.commits |= dict.fromkeys(commits_made_by(record).hashes, time)
            for path, added, _ in stored_fingerprints(record):
                if added and _is_inside(path):
                    work.lines[path].update(added)
                    work.edit_times.append(time)
        return work

    def has_lines_in(self, top: str) -> bool:
        """Whether commits of the following month add half of the lines, each to the same file.

        Less could be the scaffolding that an agent writes alike in any project.
        """
        paths = sorted(self.lines, key=lambda path: -len(self.lines[path]))[:_MAX_FILES]
        needed = max(MIN_LINES, sum(len(self.lines[path]) for path in paths) / 2)
        if sum(len(self.lines[path]) for path in paths if os.path.exists(os.path.join(top, path))) < needed:
            return False  # This spares starting git for nearly every other repository.
        period = min(self.edit_times), max(self.edit_times) + _MONTH
        found: set[tuple[str, str]] = set()
        for commit in read_commits(top, commits_changing(top, paths, *period, _MAX_COMMITS), paths):
            for hunk in commit.hunks:
                shared = self.lines.get(hunk.path, set()).intersection(fingerprints_of(hunk.added))
                found.update((hunk.path, each) for each in shared)
            if len(found) >= needed:
                return True
        return False

    def files_in(self, top: str) -> int:
        return sum(os.path.exists(os.path.join(top, path)) for path in self.files)


def committed_in(top: str, works: Sequence[FolderWork]) -> list[bool]:
    """For each, whether the repository has a commit that it made. The time shows that a short hash is no accident."""
    times = commit_times(top, sorted({name for work in works for name in work.commits}))
    by_start = {name[:7]: time for name, time in times.items()}
    return [
        any(abs(by_start.get(name[:7], -_HOUR) - time) < _HOUR for name, time in work.commits.items()) for work in works
    ]


def _is_inside(path: str) -> bool:
    return not is_absolute(path) and ".." not in path.split("/") and path.isprintable()
