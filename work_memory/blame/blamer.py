"""The questions that blame answers about one checkout: who wrote these lines, and who is behind these commits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass

from work_memory.blame.conversation import BlamedSession, ExchangeReader
from work_memory.blame.lines import LINE_EVIDENCE, LineRange, line_ranges
from work_memory.blame.links import SessionLink, links_of
from work_memory.blame.recorded_work import RecordedWork
from work_memory.errors import InputError, NotFoundError
from work_memory.git.commits import CommitDiff, read_commits, resolve
from work_memory.git.run import refusal, run_git
from work_memory.model import Json
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot
from work_memory.times import to_timestamp

MAX_COMMITS = 500
"""In a range."""
_NAMED_LINES = 30
"""The names in so many lines choose what is quoted."""


@dataclass(slots=True)
class BlamedRange:
    start: int
    end: int
    commit: Json | None
    """Its `commit`, `timestamp` and `subject`. None if the lines are not committed."""
    session_id: str | None
    evidence_kind: str | None

    def to_json(self) -> Json:
        lines = {"start_line": self.start, "end_line": self.end, "commit": self.commit and self.commit["commit"]}
        return lines | {"session_id": self.session_id, "evidence_kind": self.evidence_kind}


@dataclass(slots=True)
class Blame:
    sessions: list[BlamedSession]
    """The best first."""
    commits: list[Json]
    """Each has its `commit`, `timestamp` and `subject`, and the `session_ids` behind it. The oldest comes first."""
    file: str | None = None
    ranges: list[BlamedRange] | None = None

    def to_json(self) -> Json:
        found: Json = {"sessions": [each.to_json() for each in self.sessions], "commits": self.commits}
        if self.ranges is not None:
            found |= {"file": self.file, "ranges": [each.to_json() for each in self.ranges]}
        return found


class Blamer:
    """For the checkout at `top`, whose project has these `places`. `visible` are its events that may be shown."""

    def __init__(self, snapshot: Snapshot, top: str, places: Iterable[str], visible: Container[int]) -> None:
        self._snapshot, self._top = snapshot, top
        self._work = RecordedWork(snapshot, order.sessions_at(snapshot, places), visible)
        self._conversations = ExchangeReader(snapshot, visible)

    def lines(
        self,
        path: str,
        start: int = 0,
        end: int = 0,
        *,
        limit: int | None = None,
        redact: Callable[[str], str] | None = None,
    ) -> Blame:
        """The sessions that wrote some lines of a file, by default all. The one that wrote most comes first."""
        ranges = line_ranges(self._work, self._top, path, start, end, redact)
        by_session: defaultdict[int, list[LineRange]] = defaultdict(list)
        by_commit: defaultdict[str, list[LineRange]] = defaultdict(list)
        for each in ranges:
            by_commit[each.commit.hash].append(each)
            if each.session is not None:
                by_session[each.session].append(each)
        ids: dict[int | None, str] = dict(order.session_ids(self._snapshot, by_session).items())
        sessions = []
        for session, own in sorted(by_session.items(), key=lambda pair: -sum(len(e.events) for e in pair[1]))[:limit]:
            kind = next(kind for kind in LINE_EVIDENCE if any(each.evidence == kind for each in own))
            edited = [each for each in own if each.has_edit] or own
            events = Counter(event for each in edited for event in each.events)
            others = sum(len(each.events) for each in own) - events.total()
            words = LINE_EVIDENCE[kind] + (f", but for {others:,} of the lines no edit is on record" if others else "")
            code = "\n".join([path, *(text[:200] for each in own for text in each.texts)][:_NAMED_LINES])
            sessions.append(self._conversations.explain(session, events, kind, words, code))
        commits = {
            name: _described(own[0].commit, filter(None, (ids.get(each.session) for each in own)))
            for name, own in sorted(by_commit.items(), key=lambda pair: pair[1][0].commit.authored)
            if name
        }
        listed = [
            BlamedRange(
                each.start, each.end, commits.get(each.commit.hash), ids.get(each.session), each.evidence or None
            )
            for each in ranges
        ]
        return Blame(sessions, list(commits.values()), path, listed)

    def commits(self, revisions: str, *, limit: int | None = None) -> Blame:
        """The sessions behind a commit, or behind a range such as `main..HEAD`."""
        commits = []
        by_session: defaultdict[int, list[SessionLink]] = defaultdict(list)
        for commit in read_commits(self._top, hashes := self._hashes(revisions)):
            links = links_of(self._work, commit)
            ids = order.session_ids(self._snapshot, (link.session for link in links))
            commits.append(_described(commit, (ids[link.session] for link in links)))
            for link in links:
                by_session[link.session].append(link)
        sessions = []
        for own in sorted(by_session.values(), key=lambda own: -sum(link.weight[0] for link in own))[:limit]:
            best = max(own, key=lambda link: (link.lines, link.weight))
            words = best.words
            if len(hashes) > 1:
                made, lines = sum(link.has_committed for link in own), sum(link.lines for link in own)
                words = f"is behind {len(own):,} of the commits: made {made:,}, and wrote {lines:,} changed lines"
            events = sum((link.edits for link in own), Counter[int]()) or Counter([best.acts[best.kind].event])
            sessions.append(self._conversations.explain(best.session, events, best.kind, words))
        return Blame(sessions, commits)

    def sessions_behind(self, revision: str, limit: int) -> list[BlamedSession]:
        """As `commits`, for one commit that the checkout may lack."""
        commit = resolve(self._top, revision)
        return self.commits(commit, limit=limit).sessions if commit else []

    def events_behind(self, revision: str) -> list[int]:
        """The events of the exchanges that wrote or made a commit. There are none if the checkout lacks it."""
        found = []
        for commit in read_commits(self._top, resolve(self._top, revision).split()):
            for link in links_of(self._work, commit):
                evidence = {*link.edits, *(act.event for act in link.acts.values())}
                found += self._conversations.events_around(link.session, evidence)
        return found

    def _hashes(self, revisions: str) -> list[str]:
        revisions = revisions.strip()
        if single := resolve(self._top, revisions):
            return [single]
        options = "--no-merges", "--topo-order", f"--max-count={MAX_COMMITS + 1}", "--end-of-options"
        listed = run_git(self._top, "rev-list", *options, revisions, "--") if ".." in revisions else None
        if listed is None:
            raise NotFoundError(refusal(self._top) or f"git finds no commit or range {revisions!r} in {self._top}")
        if len(hashes := listed.split()) > MAX_COMMITS:
            raise InputError(f"{revisions} has more than {MAX_COMMITS} commits; give a shorter range")
        return hashes[::-1]


def _described(commit: CommitDiff, session_ids: Iterable[str]) -> Json:
    described = {"commit": commit.hash, "timestamp": to_timestamp(commit.authored * 1000), "subject": commit.subject}
    return described | {"session_ids": list(dict.fromkeys(session_ids))}
