"""What a session's commands show of git: its branch, commits and pull requests, and the work that it took back."""

import re
from collections import Counter
from collections.abc import Sequence

from work_memory.model import FAILED, NO_BRANCH, Event
from work_memory.recall.exchanges import Exchange
from work_memory.util.path_spelling import is_absolute
from work_memory.util.patterns import lazy_pattern

_COMMIT = lazy_pattern(r"^(?:\[[^\]\n]* |ok ✓ )?([0-9a-f]{7,40})\b\]? ?(?:\([^()\n]*\) )?(.*)$", re.MULTILINE)
_COMMITS = lazy_pattern(r"\bgit (?:\S+ ){0,4}?(?:commit|cherry-pick|revert|merge|rebase)\b")
_REVERTS = lazy_pattern(r"\bgit (?:revert|reset --hard|restore (?!--staged)|checkout (?:\S+ )?(?:--|\.)(?!\S))")
_REWRITES = lazy_pattern(
    r"\bgit (?:\S+ ){0,4}?(?:(commit\b[^\n;&|]*--amend)|reset (?:-\S+ )*HEAD[~^](\d*)"
    r"|rebase(?! --abort)|pull [^\n;&|]*--rebase|reset --(?:hard|soft|mixed) (?!HEAD\b)\w)"
)
_BRANCH = lazy_pattern(
    r"\bgit (?:switch(?: -[cC])?|checkout -[bB]) (\w[\w./-]*)|\bgit checkout (\w[\w./-]*) *(?:$|[;&|]|2>)"
    r"|^\[(\S+) (?:\(root-commit\) )?[0-9a-f]{7,40}\] ",
    re.MULTILINE,
)
_ELSEWHERE = lazy_pattern(r"\b(?:cd|pushd|git -C) ")
_OPENS_PULL_REQUEST = lazy_pattern(r"\b(?:gh pr|glab mr) (?:create|new|edit)|hub pull-request")
_PULL_REQUEST = lazy_pattern(r"^https://[\w.:-]+/[\w./-]+/(?:pull|merge_requests|pull-requests)/\d+$", re.MULTILINE)
_FEW_LINES = 8


def printed_by(event: Event) -> str:
    """What was kept of a command's output."""
    return event.text.removeprefix(event.command_text or "") if event.command_text else ""


def last_branch(events: Sequence[Event]) -> str:
    """Claude Code records it with each event. Others may give only the first, so commits and switches count too."""
    known: list[str] = []
    recorded = ""
    for event in events:
        if event.branch not in NO_BRANCH and (event.branch != recorded or event.source == "claude-code"):
            known.append(recorded := event.branch)
        if "git " in (command := event.command_text or "") and not _ELSEWHERE.search(command):
            for switched, checked_out, committed in _BRANCH.findall(event.text):
                # What `git checkout` is given may be a file.
                if committed or (event.outcome != FAILED and (switched or checked_out in known)):
                    known.append(committed or switched or checked_out)
    return known[-1] if known else ""


def undone_exchanges(exchanges: Sequence[Exchange]) -> set[int]:
    """The places of those that lost three in four of their lines. A few lines that were only reworded are not lost."""
    from work_memory.capture.fingerprints import stored_fingerprints

    live: dict[tuple[str, str], int] = {}  # For a file's line, how many commits came before it.
    writers: dict[str, int] = {}
    sizes, lost, commits, removed, undone = Counter[int](), Counter[int](), 0, set[str](), set[int]()
    for at, exchange in enumerate(exchanges):
        for event in exchange.events:
            for file, added, dropped in stored_fingerprints({"fingerprints": event.fingerprints}):
                if not is_absolute(file):
                    for line in dropped:
                        live.pop((file, line), None)
                    removed.update(dropped)
                    live |= {(file, line): commits for line in added}
            if takes_changes_back(event):
                live = {key: then for key, then in live.items() if not _reverts(event, key[0], commits - then)}
            commits += makes_commits(event)
        if any(each.fingerprints or _runs_git(each, _REVERTS) for each in exchange.events):
            lines = {line for _, line in live}  # One that moved to another file is not lost.
            written, losing = lines - writers.keys(), [writers.pop(line) for line in writers.keys() - lines]
            writers |= dict.fromkeys(written, at)
            sizes[at] = len(written)
            lost.update(losing)
            fewest = 1 if written <= removed else _FEW_LINES
            undone |= {each for each in losing if sizes[each] >= fewest and 4 * lost[each] >= 3 * sizes[each]}
    return undone


def _reverts(event: Event, file: str, commits_since: int) -> bool:
    """Whether the command takes back an edit of the file. One that takes back a commit is held to mean the last."""
    found = re.search(_REVERTS.pattern + r"[^;&|\n]*", event.command_text or "")
    command = found[0] if found else ""
    if command.startswith(("git revert", "git reset")):
        return commits_since in ((1,) if "revert" in command else (0, 1) if re.search(r"HEAD[~^]", command) else (0,))
    paths = (each.removeprefix("./").rstrip("/") for each in command.split()[2:])
    return not commits_since and any(each == "." or f"/{each}/" in f"/{file}/" for each in paths)


def live_commits(events: Sequence[Event]) -> dict[str, list[str]]:
    """By the id of the command that made them. Those that may have been amended, reset or rebased are left out."""
    live: list[tuple[str, str]] = []
    for event in events:
        made = [(event.event_id, commit) for commit in _commits_made(event)]
        command = event.command_text or ""
        rewrite = _REWRITES.search(command) if "git " in command else None
        if rewrite and (rewrite[1] or "is up to date" not in event.text):
            is_counted = rewrite[1] or rewrite[2] is not None
            if not (is_counted or _COMMITS.search(command, rewrite.end())):
                made = []  # A rebase prints the commits that it replays, which may be anybody's.
            del live[-int(rewrite[2] or 1) if is_counted else 0 :]
        live += made
    found: dict[str, list[str]] = {}
    for event_id, commit in live:
        found.setdefault(event_id, []).append(commit)
    return found


def _commits_made(event: Event) -> list[str]:
    """`commit_refs` also has the hashes that a command only mentions."""
    if not (event.commit_refs and _runs_git(event, _COMMITS)):
        return []
    lines = (found for found in _COMMIT.finditer(printed_by(event)) if found[1] in event.commit_refs)
    is_sure = event.outcome != FAILED
    return [f"{found[1]} {found[2]}".strip() for found in lines if is_sure or found[0].startswith("[")]


def pull_requests_of(event: Event) -> list[str]:
    opens = event.command_text and _OPENS_PULL_REQUEST.search(event.command_text)
    return _PULL_REQUEST.findall(printed_by(event))[-1:] if opens else []


def changes_checkout(event: Event) -> bool:
    return makes_commits(event) or _runs_git(event, _REVERTS) or "git stash" in (event.command_text or "")


def _runs_git(event: Event, pattern: re.Pattern[str]) -> bool:
    return "git " in (command := event.command_text or "") and bool(pattern.search(command))


def makes_commits(event: Event) -> bool:
    return _runs_git(event, _COMMITS)


def takes_changes_back(event: Event) -> bool:
    return event.outcome != FAILED and _runs_git(event, _REVERTS)


def unconfirmed_commit(events: Sequence[Event]) -> tuple[str, str] | None:
    """The subject and the id of a last `git commit` that neither failed nor printed a hash."""
    last = next((each for each in reversed(events) if each.edited or changes_checkout(each)), None)
    if last is None or last.outcome == FAILED or not makes_commits(last) or _commits_made(last):
        return None
    from work_memory.capture.commit_commands import commits_made_by

    subjects = commits_made_by({"command_text": last.command_text}).subjects
    return (subjects[-1].strip(), last.event_id) if subjects else None
