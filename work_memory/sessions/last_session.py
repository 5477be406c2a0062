"""Which session a new one carries on from."""

from itertools import islice

from work_memory.git.identity import TRUNK_NAMES
from work_memory.sessions.digest import Digest
from work_memory.sessions.prompts import ResumeQuestion, subject_words
from work_memory.sessions.reader import DigestReader
from work_memory.times import DAY_MS, parse_time
from work_memory.util.path_spelling import normalise

RECENT_MS = 14 * DAY_MS
"""It counts back from the project's last session and not from today, so a holiday changes nothing."""
_SEARCHED = 20


def last_here(reader: DigestReader, branch: str, top: str, but: str | None = None) -> Digest | None:
    """The last session on this branch, or else in this worktree, or else in the project."""
    latest = next(reader.latest(but=but), None)
    if latest is None:
        return None
    if branch:
        own = next((each for each in reader.latest(branch=branch, but=but) if each.branch == branch), None)
        # A feature branch waits for its work to go on. What was last done on the trunk soon stops mattering.
        if own and (branch not in TRUNK_NAMES or latest.ended - own.ended < RECENT_MS):
            return own
    project = reader.snapshot.projects.of(latest.opening.place)
    if project and len(project.paths) > 1 and normalise(top) in map(normalise, project.paths):
        recent = (each for each in islice(reader.latest(but=but), _SEARCHED) if latest.ended - each.ended < RECENT_MS)
        return next((each for each in recent if normalise(each.opening.repo_path) == normalise(top)), latest)
    return latest


def asked_about(reader: DigestReader, question: ResumeQuestion, here: Digest, but: str | None) -> Digest | None:
    """The session that a question such as "where was I?" means. None if it names work that no recent one did."""
    if not (question.subject or question.is_yesterday):
        return here
    found = [here, *islice(reader.latest(but=but), _SEARCHED)]
    if question.subject:
        found = [each for each in found if 3 * len(question.subject & _words(each)) >= 2 * len(question.subject)]
    if question.is_yesterday:
        start, end = parse_time("yesterday"), parse_time("today")
        before = [each for each in found if each.started < end]
        found = [each for each in before if each.ended >= start] or before or found
    return found[0] if found else None


def _words(digest: Digest) -> set[str]:
    texts = [digest.title, digest.branch, digest.opening.source]
    texts += [task.request.text for task in digest.tasks if task.request]
    return set().union(*map(subject_words, texts))
