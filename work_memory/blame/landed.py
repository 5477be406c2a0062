"""The other way round: from a session to the commits in which its work ended up."""

from collections.abc import Container
from dataclasses import replace

from work_memory.blame.links import DAY, SessionLink, links_of
from work_memory.blame.recorded_work import RecordedWork
from work_memory.git.commits import commits_changing, read_commits
from work_memory.sessions.digest import Digest, DigestLine, hashes
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot

_MAX_FILES, _MAX_COMMITS, _DAYS = 20, 15, 30
_FEWEST_LINES = 3


def landed_commits(snapshot: Snapshot, top: str, digest: Digest, visible: Container[int]) -> list[DigestLine]:
    """The commits that have the session's edits but were not made by it: by hand, by a rebase or by a squash."""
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
        links = links_of(work, commit)
        for link in (each for each in links if each.session == own and _has_landed(each, links)):
            [event] = snapshot.events([link.acts[link.kind].event]).values()
            found.append(DigestLine("Landed in", f"{commit.hash[:8]} {commit.subject}", event.event_id))
    return found


def _has_landed(link: SessionLink, links: list[SessionLink]) -> bool:
    """A line or two of a small commit may be anyone's, and so may those that the commit's main author wrote too."""
    if link.kind != "lines":
        return True
    most = max(each.lines for each in links)
    lines = link.lines if link.lines == most else min(link.lines, link.total - most)
    return replace(link, lines=lines).is_substantial and lines >= min(_FEWEST_LINES, link.total)
