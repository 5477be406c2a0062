"""Which sessions are behind a commit, and on what evidence. Time only ever narrows other evidence."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from work_memory.blame import recorded_work as keys
from work_memory.blame.recorded_work import Act, Key, RecordedWork
from work_memory.capture.fingerprints import before_formatting, fingerprint
from work_memory.git.commits import CommitDiff, Hunk

MINUTE, HOUR, DAY = 60, 3_600, 86_400
RECENT = DAY
"""An edit so shortly before a commit was probably still uncommitted, so a single line of it is evidence."""
_AMENDED = HOUR
"""The same before a commit was amended. It is shorter, since a rebase looks alike and takes in no edits."""
OLD_SHARE = 0.3
"""Of a commit's lines, for edits that are not recent. A few common lines recur in unrelated work."""
ELSEWHERE_SHARE = 0.15
"""The same for recent edits of a file with another name, as when it was renamed or the code was drafted in a plan."""
_FORMATTED_LINES = 3_000
"""So many lines of a commit are also looked for as they may have been before formatting."""
_SQUASHED = re.compile(r"^(?:\* | {4})(.{12,})$", re.MULTILINE)
_PULL_REQUEST = re.compile(r"\s*\([#!](\d+)\)$|^Merge pull request #(\d+) .*")

EVIDENCE = {
    "commit": "made this commit",
    "subject": "made this commit before it was amended or rebased",
    "squashed": "made a commit that was squashed into this one",
    "pull-request": "opened its pull request",
    "lines": "",
    "files": "edited its files minutes before, in lines too short to compare",
}
"""The kinds of evidence, the strongest first, with their words."""


@dataclass(slots=True)
class SessionLink:
    """What ties one session to one commit."""

    session: int
    total: int
    """How many of the commit's changed lines are long enough to compare."""
    acts: dict[str, Act] = field(default_factory=dict)
    """By kind of evidence."""
    lines: int = 0
    """How many of those the session's edits added or removed."""
    edits: Counter[int] = field(default_factory=Counter)
    """How many each of its events did."""

    @property
    def kind(self) -> str:
        return next(kind for kind in EVIDENCE if kind in self.acts)

    @property
    def has_committed(self) -> bool:
        return self.kind in ("commit", "subject")

    @property
    def is_substantial(self) -> bool:
        """Whether it rests on more than a few stray lines."""
        return self.kind != "lines" or 5 * self.lines >= self.total

    @property
    def weight(self) -> tuple[float, bool, int]:
        """To have made the commit counts as much as half of its lines, so who wrote nearly all comes first."""
        share = self.lines / max(1, self.total)
        return share + self.has_committed / 2, "squashed" in self.acts, self.acts[self.kind].time

    @property
    def words(self) -> str:
        written = f"wrote {self.lines:,} of the {self.total:,} changed lines that were compared" if self.lines else ""
        return " and ".join(filter(None, [EVIDENCE[self.kind], written]))


class MatchedLine(NamedTuple):
    """A changed line that is long enough to compare, with the earlier edits that made the same change."""

    hunk: Hunk
    number: int
    """Zero for a removed line."""
    key: int
    acts: list[Act]
    is_reformatted: bool
    """The commit changed only its form, so it is older than the commit."""

    def is_in_file(self, act: Act) -> bool:
        return act.file in (keys.file_key(self.hunk.path), keys.file_key(self.hunk.old_path))


def match_lines(
    work: RecordedWork, commit: CommitDiff, redact: Callable[[str], str] | None = None
) -> list[MatchedLine]:
    """`redact` lets a line with a secret match too, since that is how its edit was stored."""
    lines: list[tuple[Hunk, int, list[int], bool]] = []
    for hunk in commit.hunks:
        removed = set(filter(None, map(fingerprint, hunk.removed)))
        reformatted = set()
        replaced = _replacements(hunk) if len(lines) < _FORMATTED_LINES else {}
        for at, text in enumerate(hunk.added):
            forms = [own] if (own := fingerprint(text)) else []
            if len(lines) < _FORMATTED_LINES:
                forms += before_formatting(hunk.added, at)
                forms += filter(None, [fingerprint(redact(text))] if redact else [])
            reformatted |= (former := removed.intersection(forms))
            if own or former:
                wanted = [*map(keys.line_key, dict.fromkeys(forms)), *replaced.get(own, ())]
                lines.append((hunk, hunk.start + at, wanted, bool(former)))
        for each in sorted(removed - reformatted):
            lines.append((hunk, 0, [keys.line_key(each, removed=True), *replaced.get(each, ())], False))
    found = work.find(key for _, _, forms, _ in lines for key in forms)
    latest = commit.committed + MINUTE
    return [
        MatchedLine(hunk, number, forms[0], [act for key in forms for act in found[key] if act.time <= latest], is_old)
        for hunk, number, forms, is_old in lines
    ]


def _replacements(hunk: Hunk) -> dict[str | None, list[int]]:
    """By a line's fingerprint, the key of a substitution that would have made its change."""
    if len(hunk.removed) != len(hunk.added):
        return {}
    pairs = islice(zip(hunk.removed, hunk.added, strict=True), _FORMATTED_LINES)
    return {fingerprint(line): [key] for pair in pairs if (key := keys.replacement_key(*pair)) for line in pair}


def links_of(work: RecordedWork, commit: CommitDiff, matched: list[MatchedLine] | None = None) -> list[SessionLink]:
    """The sessions behind a commit, the best first."""
    matched = match_lines(work, commit) if matched is None else matched
    lines = list({(each.hunk.path, each.key): each for each in matched if not each.is_reformatted}.values())
    links: dict[int, SessionLink] = {}
    for kind, act in _made(work, commit):
        links.setdefault(act.session, SessionLink(act.session, len(lines))).acts[kind] = act
    by_session: defaultdict[int, list[tuple[Act, bool]]] = defaultdict(list)
    for line in lines:
        best = sorted((line.is_in_file(act), act.time, act) for act in line.acts)
        for session, each in {act.session: (act, is_in_file) for is_in_file, _, act in best}.items():
            by_session[session].append(each)
    for session, edits in by_session.items():
        if counted := _counted(commit, edits, len(lines), is_linked=session in links):
            link = links.setdefault(session, SessionLink(session, len(lines)))
            link.acts["lines"], link.lines = max(counted, key=lambda act: act.time), len(counted)
            link.edits.update(act.event for act in counted)
    if not links and not lines:
        links = {act.session: SessionLink(act.session, 0, {"files": act}) for act in _just_edited(work, commit)}
    return sorted(links.values(), key=lambda link: link.weight, reverse=True)


def _counted(commit: CommitDiff, edits: list[tuple[Act, bool]], total: int, *, is_linked: bool) -> list[Act]:
    """Those of a session's matching edits that are evidence. Each comes with whether it was in the line's file."""
    in_file = [act for act, is_in_file in edits if is_in_file]

    def is_recent(act: Act) -> bool:
        is_amendment = commit.authored < act.time and commit.committed - act.time < _AMENDED
        return is_amendment or -MINUTE < commit.authored - act.time < RECENT

    if sum(is_recent(act) for act, _ in edits) >= max(3, ELSEWHERE_SHARE * total):
        return [act for act, is_in_file in edits if is_in_file or is_recent(act)]
    is_enough = any(map(is_recent, in_file)) or len(in_file) >= max(min(2, total), OLD_SHARE * total)
    return in_file if is_linked or is_enough else []


def _made(work: RecordedWork, commit: CommitDiff) -> Iterator[tuple[str, Act]]:
    """The commands that made the commit, an earlier form of it, or its pull request."""
    if not commit.hash:
        return
    pull_request = _PULL_REQUEST.search(commit.subject)
    subject = _PULL_REQUEST.sub("", commit.subject)
    squashed = [*_SQUASHED.findall(commit.message), *([subject] if pull_request and subject else [])]
    # Each key has the time by which its command may precede the commit. Subjects such as "Fix lint" recur.
    wanted: list[tuple[str, Key, int]] = [("subject", keys.subject_key(commit.subject), HOUR)]
    wanted += [("squashed", keys.subject_key(each), 30 * DAY) for each in squashed]
    if pull_request:
        wanted.append(("pull-request", keys.pull_request_key(pull_request[1] or pull_request[2]), 365 * DAY))
    found = work.find([keys.hash_key(commit.hash), *(key for _, key, _ in wanted)])
    yield from (("commit", act) for act in found[keys.hash_key(commit.hash)])
    files = None
    for kind, key, age in wanted:
        acts = [act for act in found[key] if commit.authored - age < act.time < commit.committed + 10 * MINUTE]
        if kind == "subject":
            acts = [act for act in acts if act.time < commit.authored + 10 * MINUTE]
            acts = sorted(acts, key=lambda act: abs(commit.authored - act.time))[:1]
        elif kind == "squashed" and acts:
            files = files or _edits_of_files(work, commit)
            acts = [act for act in acts if any(edit.session == act.session for each in files for edit in each)]
        yield from ((kind, act) for act in acts)


def _just_edited(work: RecordedWork, commit: CommitDiff) -> list[Act]:
    """The last edit of each session that edited every file of the commit in the ten minutes before it."""
    files = [
        {act.session: act for act in sorted(acts) if -MINUTE < commit.authored - act.time < 10 * MINUTE}
        for acts in _edits_of_files(work, commit)
    ]
    return [act for session, act in files[0].items() if all(session in each for each in files)] if files else []


def _edits_of_files(work: RecordedWork, commit: CommitDiff) -> list[list[Act]]:
    wanted = sorted({keys.edit_key(hunk.path) for hunk in commit.hunks})
    found = work.find(wanted)
    return [found[key] for key in wanted]
