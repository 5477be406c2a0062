"""Reading commits, and telling which of them a developer would want to be reminded of."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

from work_memory.capture.git import stream_git
from work_memory.recall.passages import excerpt

MAX_RATIONALE = 800
_MAX_MESSAGE_LINES = 200

_CONVENTIONAL = re.compile(r"(?:\[[^\]]{0,40}\] ?)?(\w+)(?:\(([^)]{0,80})\))?!?: *")
_CHORE_TYPES = frozenset(["chore", "doc", "docs", "style", "test", "tests", "ci", "build", "release", "wip", "deps"])
_TRIVIAL = re.compile(
    r"^(?:wip\b|fixup!|squash!|amend!|bump\b|release\b|prepare (?:for )?(?:the )?(?:release|v?\d)"
    r"|initial commit|merge\b)"
    r"|^(?:\S+ )?v?\d+\.\d+\S*$|\b(?:typos?|spelling|grammar|white ?space|indentation|formatting|reformat"
    r"|lint(?:er|ing)?|changelog|readme|copyright|translations?|comments?|docstrings?|documentation"
    r"|man ?pages?|gitignore)\b"
    r"|-W[a-z]|\b(?:compiler|build|gcc|clang|clippy|mypy|flake8)\b.{0,30}\bwarnings?\b",
    re.IGNORECASE,
)
_FIX = re.compile(r"(?:^|[:\]] *)(?:(?:bug|hot)?fix(?:e[sd])?|repair|resolve[sd]?|correct)\b", re.IGNORECASE)
_UPKEEP_FIX = re.compile(
    r"\bfix\w* (?:the |a |some |failing |broken )*(?:tests?|ci|build|docs?|warnings?)\b", re.IGNORECASE
)
_CHOICE = r"because|rather than|instead of|in favou?r of|trade-?off|decided|\b(?:why|reason|rationale|motivation):"
_STRONG_REASON = re.compile(_CHOICE, re.IGNORECASE)
_REASON = re.compile(
    _CHOICE
    + r"|\b(?:so that|in order to|to (?:avoid|prevent|ensure)|otherwise|due to|the reason|since(?! v?\d| commit)"
    r"|this (?:avoids|prevents|ensures|way))\b|, so\b",
    re.IGNORECASE,
)
_TRAILER = re.compile(
    r"(?i)\s*(?:[\w-]+-(?:by|id|to|on|of)|cc|link|closes|refs?|see-also):|\W*generated with|\(cherry.picked"
)
_REVERT = re.compile(r"(?i)revert(?:s|ed)?(?:\([^)]*\))?:? +\"?(.+?)\"?(?: \(#\d+\))?$")
_REVERTED = re.compile(r"This reverts (?:commit )?([0-9a-f]{40,64})[.,]?")
_NOT_CODE = re.compile(
    r"(?i)(?:^|/)(?:tests?|docs?|spec|__tests__|\.github)/|(?:^|/)test_|[._](?:test|spec)\.\w+$"
    r"|\.(?:md|rst|txt|lock|po|snap|sum)$|-lock\.|(?:^|/)(?:package\.json|changelog|news)$"
)


@dataclass(slots=True)
class Commit:
    hash: str
    time: int
    is_merge: bool
    author: str
    lines: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)

    @property
    def subject(self) -> str:
        return excerpt(self.lines[0], (), 300) if self.lines else ""

    @property
    def body(self) -> str:
        """On one line, without trailers."""
        return _REVERTED.sub("", " ".join(line for line in self.lines[1:] if not _TRAILER.match(line))).strip()

    @property
    def reverted(self) -> list[str]:
        return _REVERTED.findall(" ".join(self.lines))


def read_commits(top: str, revisions: list[str], *, renames: bool) -> Iterator[Commit]:
    """Newest first. A random mark frames each message, since a message can hold any line."""
    mark = uuid.uuid4().hex
    options = ["--name-status", "--no-notes", "-M" if renames else "--no-renames", "-l500", "--no-follow"]
    commit, in_message = None, False
    for line in stream_git(
        top, "log", *options, f"--format={mark}%H%x09%ct%x09%P%x09%an%n%B%n{mark}", *revisions, "--"
    ):
        if line.startswith(mark):
            if in_message := line != mark:
                yield from [commit] if commit else ()
                name, seconds, parents, author = line.removeprefix(mark).split("\t", 3)
                commit = Commit(name, int(seconds or 0) * 1000, " " in parents, author)
        elif commit and in_message:
            if line.strip() and len(commit.lines) < _MAX_MESSAGE_LINES:
                commit.lines.append(line.strip()[:2000])
        elif commit and line:
            status, *paths = line.split("\t")
            commit.files += paths[-1:]
            if status.startswith("R"):
                commit.renames[paths[0]] = paths[1]
    yield from [commit] if commit else ()


def classify(commit: Commit) -> tuple[str, str]:
    """The kind and text of the item that a commit makes, or no kind and the reason why it is skipped."""
    subject, body = commit.subject, commit.body
    if commit.is_merge:
        return "", "merges"
    if revert := _REVERT.match(subject):
        is_undone = _REVERT.match(revert[1]) or _TRIVIAL.search(revert[1])
        return ("", "chores") if is_undone else ("warning", f"Tried and reverted: {revert[1]}")
    prefix = _CONVENTIONAL.match(subject)
    kind = prefix[1].lower() if prefix else ""
    rest = subject[prefix.end() :] if prefix else subject
    if commit.author.endswith("[bot]") and re.search("depend|renovate|actions", commit.author):
        return "", "chores"
    message = f"{subject}. {body}"
    if _TRIVIAL.search(rest) or kind in _CHORE_TYPES or _UPKEEP_FIX.search(subject):
        is_choice = (
            kind in ("chore", "build", "deps", "ci") and not _TRIVIAL.search(rest) and _STRONG_REASON.search(message)
        )
        return ("decision", subject) if is_choice else ("", "chores")
    if _FIX.search(subject):
        return ("bug", subject) if len(f"{subject} {body}".split()) > 2 else ("", "without a reason")
    # "Use A instead of B" names a choice, and gives no reason for it.
    is_reasoned = _REASON.search(body) or _REASON.search(re.sub("instead of|rather than", "", subject))
    is_reasoned = is_reasoned or (_STRONG_REASON.search(subject) if body else None)
    return ("decision", subject) if is_reasoned else ("", "without a reason")


def rationale(commit: Commit) -> str:
    """A long body is cut to start at the sentence before its reason."""
    body = commit.body
    found = _REASON.search(body) if len(body) > MAX_RATIONALE else None
    start = body.rfind(". ", 0, max(0, found.start() - MAX_RATIONALE // 3)) + 1 if found else 0
    return body[start:].strip()


def is_code(path: str) -> bool:
    return not _NOT_CODE.search(path)
