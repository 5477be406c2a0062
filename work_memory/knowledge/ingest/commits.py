"""Reading commits, and telling which of them a developer would want to be reminded of."""

import re
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from work_memory.git.run import stream_git
from work_memory.knowledge.conflicts import key_terms
from work_memory.text.vague import VAGUE
from work_memory.times import now_ms

MAX_RATIONALE = 800
_MAX_MESSAGE_LINES = 200

BARE_FIXES = "fixes that say too little"
_TELLING_WORDS = 2

_PREFIX = re.compile(r"(?:[^\w\[]{1,6} )?(?:\[[^\]]{0,40}\] ?)?(?:\w+(?:\([^)]{0,80}\))?!?: *)?")
_SETUP_AREAS = frozenset(["chore", "build", "deps", "ci"])
_CHORE_AREAS = _SETUP_AREAS | {"doc", "docs", "style", "test", "tests", "release", "wip", "lint"}
_SAYS_NOTHING = key_terms("bug bugs previous commit oops minor small another few build bots hopefully part mistake")
_LINK = re.compile(r"https?://\S+|#\d+")
_ASIDE = re.compile(r"(?i)(?:^|/)(?:tests?|docs?|__tests__|\.github)/|(?:^|/)test[-_]|[._](?:test|spec)\.\w+$")
_TRIVIAL = re.compile(
    r"^(?:wip\b|fixup!|squash!|amend!|bump\b|initial commit|merge (?:branch|pull|remote|tag)\b)"
    r"|^(?:prepare (?:for )?)?(?:\S+ )?v?\d+\.\d+\S*(?: release)?$"
    r"|\b(?:typos?|misspell\w*|readme|changelog|gitignore)\b"
    r"|-W[a-z]|\b(?:compiler|build|gcc|clang|clippy|mypy|flake8)\b.{0,30}\bwarnings?\b",
    re.IGNORECASE,
)
# These can also be what a program is about, so they make a chore only of a subject that says little else.
_HOUSEKEEPING = key_terms(
    "spelling grammar whitespace indentation formatting reformat lint linter errors style copyright year translations "
    "comments docstrings documentation release"
)
_FIX = re.compile(r"(?:^\W*|[:\]] *)(?:(?:bug|hot)?fix(?:e[sd])?|repair|resolve[sd]?|correct)\b", re.IGNORECASE)
_UPKEEP_FIX = re.compile(
    r"(?i)\bfix\w* (?:\S+ ){0,3}(?:tests?|testing|ci|build|bots?|docs?|warnings?)(?: issues?| errors?)?\W*$"
)
_CHOICE = r"because|rather than|instead of|in favou?r of|trade-?off|decided|\b(?:why|reason|rationale|motivation):"
_STRONG_REASON = re.compile(_CHOICE, re.IGNORECASE)
_REASON = re.compile(
    _CHOICE + r"|\b(?:so that|in order to|to (?:avoid|prevent|ensure)|otherwise|due to|the reason"
    r"|since(?! v?\d| commit| version)|this (?:avoids|prevents|ensures|way))\b|, so\b",
    re.IGNORECASE,
)
_EXPLANATION = re.compile(
    r"\b(?:previously|used to|until now|the problem|(?:was|were) (?:not |never |being |still )?\w+ing|caus(?:ed|es|ing)"
    r"|crash(?:ed|es)|broke|failed|(?:could|did|would|was|were)(?:n't| not)|can(?:not|'t)|has a (?:known )?bug"
    r"|too (?:slow|large|big|many|much|long|low|high|short)|no longer (?:works?|needed|maintained|supported)"
    r"|(?:this|which) (?:also )?(?:breaks|eliminates|avoids|prevents|ensures|reduces|keeps|saves|lets|speeds)"
    r"|avoiding|preventing|eliminating"
    r"|so (?:\S+ ){1,6}?(?:can|could|would|won't|doesn't|don't|no longer|never|works?))\b",
    re.IGNORECASE,
)
"""A body that tells what was wrong before, or what the change spares, explains it without naming a reason."""
_CHOSEN = re.compile(
    r"(?i)(?:switch|migrate|pin|replace|prefer|default|downgrade|disable|raise|lower"
    r"|(?:change|move) .{0,40}\bfrom .* to)\b"
)
_EXPLAINING_WORDS = 5
"""A subject that names a choice counts if its body has so many words beyond it."""
_TRAILER = re.compile(
    r"(?i)\s*(?:[\w-]+-(?:by|id|to|on|of)|cc|link|closes|refs?|see-also):|\W*generated with|\(cherry.picked"
    r"|\s*[a-z]+(?:-[a-z]+)+: \S+$|\s*https?://\S+$"
)
_REVERT = re.compile(r"(?i)revert(?:s|ed)?(?:\([^)]*\))?:? +\"?(.+?)\"?(?: \(#\d+\))?$")
_REVERTED = re.compile(r"This reverts (?:commit )?([0-9a-f]{40,64})[.,]?")
_NOT_CODE = re.compile(r"(?i)\.(?:md|rst|txt|lock|po|snap|sum)$|-lock\.|(?:^|/)(?:package\.json|changelog|news)$")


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
        return " ".join(self.lines[: self._subject_lines])

    @property
    def _subject_lines(self) -> int:
        """Two if its sentence was wrapped."""
        return 2 if len(self.lines) > 1 and self.lines[1][:1].islower() and not self.lines[0].endswith(".") else 1

    @property
    def body(self) -> str:
        """On one line, without trailers."""
        return _REVERTED.sub(
            "", " ".join(line for line in self.lines[self._subject_lines :] if line and not _TRAILER.match(line))
        ).strip()

    @property
    def reverted(self) -> list[str]:
        return _REVERTED.findall(" ".join(self.lines))


def read_commits(top: str, revisions: list[str], redact: Callable[[str], str], *, renames: bool) -> Iterator[Commit]:
    """Newest first, each message redacted as a whole. A random mark frames it, since it can hold any line."""
    mark = uuid.uuid4().hex
    options = ["--name-status", "--no-notes", "-M" if renames else "--no-renames", "-l500", "--no-follow"]
    commit, in_message = None, False
    message: list[str] = []
    for line in stream_git(
        top, "log", *options, f"--format={mark}%H%x09%ct%x09%P%x09%an%n%B%n{mark}", *revisions, "--"
    ):
        if line.startswith(mark):
            if in_message := line != mark:
                yield from [commit] if commit else ()
                name, seconds, parents, author = line.removeprefix(mark).split("\t", 3)
                commit = Commit(name, min(int(seconds or 0) * 1000, now_ms()), " " in parents, author)
            elif commit:
                commit.lines, message = _first_lines(redact("\n".join(message))), []
        elif commit and in_message:
            message.append(line)
        elif commit and line:
            status, *paths = line.split("\t")
            commit.files += paths[-1:]
            if status.startswith("R"):
                commit.renames[paths[0]] = paths[1]
    yield from [commit] if commit else ()


def _first_lines(message: str) -> list[str]:
    lines = message.lstrip().split("\n", _MAX_MESSAGE_LINES)[:_MAX_MESSAGE_LINES]
    return [line.strip()[:2000] for line in lines]


def classify(commit: Commit) -> tuple[str, str]:
    """The kind and text of the item that a commit makes, or no kind and the reason why it is skipped."""
    subject, body = commit.subject, commit.body
    if commit.is_merge:
        return "", "merges"
    if revert := _REVERT.match(subject):
        is_undone = _REVERT.match(revert[1]) or _TRIVIAL.search(revert[1])
        return (
            ("", "chores")
            if is_undone or not (body or key_terms(revert[1]) - VAGUE)
            else ("warning", f"Tried and reverted: {revert[1]}")
        )
    if commit.author.endswith("[bot]") and re.search("depend|renovate|actions", commit.author):
        return "", "chores"
    prefix = _PREFIX.match(subject)
    areas = set(re.findall("[a-z]+", prefix[0].lower())) if prefix else set()
    rest = subject[prefix.end() :] if prefix else subject
    is_aside = bool(commit.files) and all(map(_ASIDE.search, commit.files))
    is_trivial = _TRIVIAL.search(rest) or (key_terms(rest) & _HOUSEKEEPING and key_terms(rest) - VAGUE <= _HOUSEKEEPING)
    if is_trivial or is_aside or areas & _CHORE_AREAS or _UPKEEP_FIX.search(subject):
        is_choice = areas & _SETUP_AREAS and not is_trivial and _STRONG_REASON.search(f"{subject}. {body}")
        return ("decision", subject) if is_choice else ("", "chores")
    if _FIX.search(subject):
        told = key_terms(_LINK.sub("", f"{rest} {body}")) - VAGUE - _SAYS_NOTHING
        return ("bug", subject) if len(told) >= _TELLING_WORDS else ("", BARE_FIXES)
    # "Use A instead of B" names a choice, and gives no reason for it.
    is_reasoned = _REASON.search(body) or _REASON.search(re.sub("instead of|rather than", "", subject))
    is_reasoned = is_reasoned or (_STRONG_REASON.search(subject) if body else None)
    return ("decision", subject) if is_reasoned or _explains_itself(rest, body) else ("", "without a reason")


def _explains_itself(subject: str, body: str) -> bool:
    """An answer to a review is a list of unrelated changes, which its subject does not name."""
    if re.search(r"(?i)\b(?:address\w*|review|feedback)\b", subject):
        return False
    is_choice = _CHOSEN.match(subject) and len(key_terms(body) - key_terms(subject) - VAGUE) >= _EXPLAINING_WORDS
    return bool(is_choice or _EXPLANATION.search(body))


def rationale(commit: Commit) -> str:
    """A long body is cut to start at the sentence before its reason."""
    body = commit.body
    found = _REASON.search(body) or _EXPLANATION.search(body) if len(body) > MAX_RATIONALE else None
    start = body.rfind(". ", 0, max(0, found.start() - MAX_RATIONALE // 3)) + 1 if found else 0
    return body[start:].strip()


def is_code(path: str) -> bool:
    return not (_ASIDE.search(path) or _NOT_CODE.search(path))
