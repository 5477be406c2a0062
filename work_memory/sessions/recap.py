"""A stand-up: what was done, by local day and repository."""

from collections.abc import Iterable
from dataclasses import replace

from work_memory.model import Json
from work_memory.sessions.digest import OUTCOME, Digest, SessionTask
from work_memory.times import to_local, to_timestamp

_DATED = "Before later changes"


def recap(digests: Iterable[Digest], since: int, until: int) -> list[Json]:
    """The days, the latest first. Each has its repositories by name, and each of those its tasks in order."""
    days: dict[str, dict[str, list[Json]]] = {}
    for digest in (each for each in digests if not each.is_minor):
        opening = digest.opening
        about = {"session_id": digest.session_id, "source": opening.source, "branch": digest.branch}
        for task in _main_tasks(digest, since, until):
            days.setdefault(_day(task), {}).setdefault(opening.repo_name, []).append(task.to_json() | about)
    return [
        {
            "day": day,
            "repos": [
                {"repo_name": name, "tasks": sorted(tasks, key=lambda each: each["ended_at"])}
                for name, tasks in sorted(repos.items())
            ],
        }
        for day, repos in sorted(days.items(), reverse=True)
    ]


def _main_tasks(digest: Digest, since: int, until: int) -> list[SessionTask]:
    """A question on the way, or a touch to work that is not committed yet, is part of the task before it.

    The outcome then says that it is not the last word.
    """
    main: list[SessionTask] = []
    for task in (each for each in digest.tasks if since <= each.ended <= until):
        last = main[-1] if main and _day(main[-1]) == _day(task) else None
        is_shipped = bool(last and (last.commits or last.pull_requests))
        if last and (not task.files or (not is_shipped and not set(task.files).isdisjoint(last.files))):
            if last.outcome and task.changes_work:
                last.outcome = last.outcome._replace(label=_DATED) if last.outcome.label == OUTCOME else last.outcome
            last.files += task.files
            last.commits += task.commits
            last.pull_requests += [each for each in task.pull_requests if each not in last.pull_requests]
        else:
            own = replace(task, files=[*task.files], commits=[*task.commits], pull_requests=[*task.pull_requests])
            own.title = digest.title if task is digest.tasks[0] else task.title
            if own.title.endswith("…") and len(task.commits) == 1:  # A commit's subject was written to be a title.
                own.title = task.commits[0].text.partition(" ")[2] or own.title
            main.append(own)
    return main


def _day(task: SessionTask) -> str:
    return to_local(to_timestamp(task.ended)).date().isoformat()
