"""A stand-up: what was done, by local day and repository."""

from collections.abc import Iterable, Iterator

from work_memory.model import Json
from work_memory.sessions import prompts
from work_memory.sessions.digest import OUTCOME, Digest, DigestLine, SessionTask, hashes, subject_of
from work_memory.sessions.quoting import sentences_of, shortened
from work_memory.times import to_local, to_timestamp

_RESULT, _ENOUGH = 200, 60
"""Characters: the most that a result has, and from how many it needs no further sentence."""
_SUBJECTS = 3

Work = list[SessionTask]
"""A task, with the questions and touches that followed it."""


def recap(digests: Iterable[Digest], since: int, until: int) -> list[Json]:
    """The days, the latest first. Each has its repositories by name, and each of those its tasks in order."""
    days: dict[str, dict[str, list[Json]]] = {}
    for digest in (each for each in digests if not each.is_minor):
        opening = digest.opening
        about = {"session_id": digest.session_id, "source": opening.source, "branch": digest.branch}
        for work in _pieces_of_work([each for each in digest.tasks if since <= each.ended <= until]):
            title = digest.title if work[0] is digest.tasks[0] else work[0].title
            days.setdefault(_day(work[0]), {}).setdefault(opening.repo_name, []).append(_entry(title, work) | about)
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


def _pieces_of_work(tasks: list[SessionTask]) -> Iterator[Work]:
    work: Work = []
    for task in tasks:
        if work and not _goes_on_with(work, task):
            yield work
            work = []
        work.append(task)
    yield from [work] if work else []


def _goes_on_with(work: Work, task: SessionTask) -> bool:
    """A question on the way does. So does a touch to the pull request or to files that are not committed yet, and
    work that has nothing to be named by."""
    if _day(work[0]) != _day(task):
        return False
    opened = {each.text for one in work for each in one.pull_requests}
    if not task.files or opened.intersection(each.text for each in task.pull_requests):
        return True
    if _is_poor(task.title) and not (task.commits or task.pull_requests):
        return True
    is_shipped = bool(opened) or any(each.commits for each in work)
    return not is_shipped and any(not set(task.files).isdisjoint(each.files) for each in work)


def _entry(title: str, work: Work) -> Json:
    """Commits tell the result best, since their subjects were written to stand alone."""
    commits = [each for task in work for each in task.commits]
    subjects = [each for each in commits if subject_of(each)]
    if subjects and _is_poor(title):
        title = subject_of(subjects[0])
    result = _committed(subjects, title) or _answered(work)
    return work[0].to_json() | {
        "title": title,
        "outcome": result and result.text,
        "outcome_event_id": result and result.event_id,
        "commits": hashes(commits),
        "pull_requests": list(dict.fromkeys(each.text for task in work for each in task.pull_requests)),
    }


def _is_poor(title: str) -> bool:
    """Whether it was cut, is a question or a pasted command, or names no subject."""
    return title.endswith(("…", "?")) or not title[:1].isalnum() or len(prompts.subject_words(title)) < 2


def _committed(commits: list[DigestLine], title: str) -> DigestLine | None:
    if not commits:
        return None
    subjects = list(dict.fromkeys(map(subject_of, commits)))
    others = [each for each in subjects if each != title]
    more = f"; and {len(others) - _SUBJECTS} more" if len(others) > _SUBJECTS else ""
    listed = f"{'; '.join(others[:_SUBJECTS])}{more}"
    text = f"Committed: {listed}" if others == subjects else f"Committed, with: {listed}" if others else "Committed."
    return commits[0]._replace(text=text)


def _answered(work: Work) -> DigestLine | None:
    """The opening of the task's outcome or, where later ones changed its files or took edits back, of the last's."""
    first = work[0]
    touches = [
        each for each in work[1:] if each.changes_work and (not each.files or set(each.files) & set(first.files))
    ]
    task = touches[-1] if touches else first
    if task.outcome is None or task.is_questioned or (touches and task.outcome.label != OUTCOME):
        return None
    told = ""
    for sentence in sentences_of(task.outcome.as_outcome):
        if len(told) < _ENOUGH or told.endswith(":"):
            told = f"{told} {sentence}"
    told = shortened(told.strip().removesuffix(" …"), _RESULT)
    return task.outcome._replace(text=f"Last change: {told}" if touches else told)


def _day(task: SessionTask) -> str:
    return to_local(to_timestamp(task.ended)).date().isoformat()
