"""The other way round: from a session to the commits in which its work ended up."""

from collections.abc import Container

from work_memory.blame.links import DAY, links_of
from work_memory.blame.recorded_work import RecordedWork
from work_memory.git.commits import commits_changing, read_commits
from work_memory.sessions.digest import Digest, DigestLine, hashes
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot

_MAX_FILES, _MAX_COMMITS, _DAYS = 20, 15, 30
_CERTAIN = ("subject", "squashed", "pull-request")
"""Shared lines are not among them: later work and reverts have those too."""


def landed_commits(snapshot: Snapshot, top: str, digest: Digest, visible: Container[int]) -> list[DigestLine]:
    """The commits that repeat the subject of one of the session's own, or name its pull request."""
    if not (top and digest.files):
        return []
    own = order.session_numbers(snapshot, [digest.session_id])[digest.session_id]
    project = snapshot.projects.of(digest.opening.place)
    sessions = [own, *order.sessions_at(snapshot, project.places if project else ())]
    work, made = RecordedWork(snapshot, sessions, visible), tuple(hashes(digest.commits))
    period = digest.started // 1000, digest.ended // 1000 + _DAYS * DAY
    names = commits_changing(top, digest.files[:_MAX_FILES], *period, _MAX_COMMITS + len(made))
    found = []
    for commit in read_commits(top, [name for name in names if not name.startswith(made)][:_MAX_COMMITS]):
        for link in (each for each in links_of(work, commit, []) if each.session == own and each.kind in _CERTAIN):
            [event] = snapshot.events([link.acts[link.kind].event]).values()
            found.append(DigestLine("Landed in", f"{commit.hash[:8]} {commit.subject}", event.event_id))
    return found
