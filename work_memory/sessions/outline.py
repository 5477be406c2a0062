"""The view behind digests and working commands: which events matter in a session, and what its commands showed.

It holds facts and the numbers of events. Quotations are made when it is read, because what counts as boilerplate or
as refuted depends on more than the one session.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from zlib import crc32

import orjson

from work_memory import tags
from work_memory.model import FAILED, NO_BRANCH, Event
from work_memory.recall.boilerplate import SHORTEST
from work_memory.recall.exchanges import Exchange, is_answer, split_exchanges
from work_memory.recall.selection import Selection
from work_memory.sessions.prompts import subject_words
from work_memory.sessions.quoting import awaits_others, is_waiting
from work_memory.store.index import order, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.times import from_timestamp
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
_AFTERWORD, _EDGE = 300, 40
"""Characters."""
_FEW_LINES = 8
_LONG_TITLE = 5
"""Words. A name that the user gave is mostly shorter."""


@dataclass(eq=False, repr=False)
class ExchangeFacts:
    """Events are given by their numbers, and zero stands for none."""

    ended: int
    prompt: int
    replies: list[int]
    remark: int
    """The last thing that the user put in, if no edit followed. The answer may then be to that alone."""
    answer: int
    report: int
    """An earlier answer that tells of the work, if the closing one is only an afterword."""
    plan: int
    first_said: int
    last_said: int
    """The agent's last words, whether they closed the exchange or not, unless the work went past them."""
    has_worked: bool
    """Whether the agent said or did anything."""
    has_run: bool
    """Whether it ran a command."""
    has_reverted: bool
    """Whether it had git take changes back."""
    is_undone: bool
    """Whether later exchanges took back most of what it wrote."""
    is_compacted: bool
    """Whether the agent lost its context on the way, and went on from a summary of the whole session."""
    is_waiting: bool
    """Whether its answer says that the work goes on, as while it waits for subagents."""
    files: list[str]
    last_edit: str
    """The id of the turn that has the last of the edits."""
    commits: list[tuple[str, str]]
    """Each with the id of its command, as the pull requests are."""
    pull_requests: list[tuple[str, str]]
    task_list: int
    """Unless it was out of date when the exchange ended."""
    away_summary: int
    """One that nothing followed."""


@dataclass(eq=False, repr=False)
class Outline:
    opening: int
    """The first turn. A session of shell commands alone has only this, for its first command, and `commands`."""
    title: str = ""
    """The one that the agent or the user gave it, if any."""
    branch: str = ""
    started: int = 0
    is_automatic: bool = False
    compaction_summary: int = 0
    """The first one."""
    failed_check: int = 0
    """See `_failed_check`."""
    exchanges: list[ExchangeFacts] = field(default_factory=list)
    prompt_edges: list[int] = field(default_factory=list)
    """See `edges_of`."""
    commands: list[tuple[str, str, bool, bool, int, str]] = field(default_factory=list)
    """Each `CommandRun`, with its time and the id of its event."""


def outlines(selection: Selection, sessions: Sequence[int]) -> dict[int, Outline]:
    """Of a session that has events in several repositories, the last part that is in the selection."""
    found = {}
    for session, rows in views.rows(selection.snapshot, OUTLINES, sessions).items():
        for fields in (orjson.loads(value) for _, value in rows):
            if fields["opening"] in selection:
                exchanges = [ExchangeFacts(**each) for each in fields["exchanges"]]
                found[session] = Outline(**fields | {"exchanges": exchanges})
    return found


def _derive(snapshot: Snapshot, session: int) -> Iterator[views.Row]:
    """A session id that a user typed can recur in another repository, whose work must not show in this one."""
    parts: dict[str, list[Event]] = {}
    numbers = {}
    for number, event in snapshot.events(order.events_of(snapshot, [session])[session]).items():
        if event.event_type != "note":
            numbers[event.event_id] = number
            parts.setdefault(event.repo_key, []).append(event)
    for events in sorted(parts.values(), key=lambda part: part[-1].timestamp):
        yield None, orjson.dumps(_outline(snapshot, events, numbers))


def _outline(snapshot: Snapshot, events: list[Event], numbers: dict[str, int]) -> Outline:
    turns = [event for event in events if event.event_type == "turn"]
    if not turns:
        return Outline(numbers[events[0].event_id], commands=list(_runs(events)))
    own = [event for event in events if tags.SUBAGENT not in event.tags]

    def number(event: Event | None) -> int:
        return numbers[event.event_id] if event else 0

    exchanges, divided, commits = [], split_exchanges(events), _commits(events)
    undone = _undone(divided) if len(divided) > 1 else set()
    for at, exchange in enumerate(divided):
        main = [event for event in exchange.events if tags.SUBAGENT not in event.tags] or exchange.events
        # A summary is written while the user is away, so its time is not when the work ended.
        active = [event for event in exchange.events if tags.AWAY not in event.tags] or exchange.events
        before_answer = main[: next((n for n, each in enumerate(main) if each is exchange.answer), 0)]
        exchanges.append(
            ExchangeFacts(
                ended=from_timestamp(active[-1].timestamp),
                prompt=number(exchange.prompt),
                replies=[number(reply) for reply in exchange.replies],
                remark=number(_last_remark(exchange)),
                answer=number(exchange.answer),
                report=number(report_before(main, exchange.answer)),
                plan=number(exchange.plan),
                first_said=number(next(filter(is_answer, main), None)),
                last_said=number(_last_words(main)),
                has_worked=any(each.role in (None, "assistant") for each in main if each is not exchange.prompt),
                has_run=any(each.command_text for each in main),
                has_reverted=any(each.outcome != FAILED and _runs_git(each, _REVERTS) for each in main),
                is_undone=at in undone,
                is_compacted=any(tags.COMPACTION in each.tags for each in before_answer),
                is_waiting=bool(exchange.answer and is_waiting(exchange.answer.text)),
                files=list(dict.fromkeys(file for each in active for file in each.edited if not is_absolute(file))),
                last_edit=next((each.event_id for each in reversed(active) if each.edited), ""),
                commits=[(commit, each.event_id) for each in active for commit in commits.get(each.event_id, ())],
                pull_requests=[(url, each.event_id) for each in active for url in _pull_requests(each)],
                task_list=number(_current_task_list(exchange)),
                away_summary=number(main[-1] if tags.AWAY in main[-1].tags else None),
            )
        )
    return Outline(
        opening=number(next((turn for turn in turns if tags.SUBAGENT not in turn.tags), turns[0])),
        title=_own_title(snapshot, divided),
        branch=last_branch(own or events),
        started=from_timestamp(events[0].timestamp),
        is_automatic=all(tags.SUBAGENT in turn.tags for turn in turns),
        compaction_summary=number(next((turn for turn in turns if tags.COMPACTION in turn.tags), None)),
        failed_check=number(_failed_check(events)),
        exchanges=exchanges,
        prompt_edges=sorted({edge for turn in turns if turn.role == "user" for edge in edges_of(turn.text)}),
        commands=list(_runs(events)),
    )


def edges_of(prompt: str) -> list[int]:
    """Hashes of how a long prompt begins and ends, which is where a template would recur."""
    edges = (prompt[:_EDGE], prompt[-_EDGE:]) if len(prompt) >= SHORTEST else ()
    return [crc32(edge.encode(errors="replace")) for edge in edges]


def printed_by(event: Event) -> str:
    """What was kept of a command's output."""
    return event.text.removeprefix(event.command_text or "") if event.command_text else ""


def _own_title(snapshot: Snapshot, exchanges: Sequence[Exchange]) -> str:
    """A long title must fit the prompt. One of another session stays stored if its file is gone before a new import."""
    first = exchanges[0].events[0]
    title = snapshot.titles([first.session_id]).get(first.session_id, "")
    if first.source != "claude-code" or len(title.split()) < _LONG_TITLE:
        return title
    # A slash command is too short to go by.
    opening = exchanges[: 2 if tags.SLASH_COMMAND in first.tags else 1]
    said = " ".join(each.prompt.text[:3_000] for each in opening if each.prompt).lower()
    words = subject_words(title)
    return title if not said or 2 * sum(word[:4] in said for word in words) >= len(words) else ""


def report_before(events: Sequence[Event], answer: Event | None) -> Event | None:
    """A notification that comes after the report makes the agent speak once more."""
    if answer is None or len(answer.text) > _AFTERWORD:
        return None
    points_back = bool(re.search(r"\b(?:above|already|earlier|stale)\b", answer.text))
    since_work = takewhile(
        lambda each: not (each.edited or each.role == "user" or (each.command_text and not points_back)), events[::-1]
    )
    return next((each for each in since_work if is_answer(each) and len(each.text) > 2 * _AFTERWORD), None)


def _last_words(events: Sequence[Event]) -> Event | None:
    said = next(filter(is_answer, reversed(events)), None)
    since = list(takewhile(lambda each: each is not said, reversed(events)))
    is_over = said and any(each.command_text for each in since) and awaits_others(said.text)
    return None if is_over or any(each.edited for each in since) else said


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


def _undone(exchanges: Sequence[Exchange]) -> set[int]:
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
            if event.outcome != FAILED and _runs_git(event, _REVERTS):
                live = {key: then for key, then in live.items() if not _reverts(event, key[0], commits - then)}
            commits += _runs_git(event, _COMMITS)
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


def _commits(events: Sequence[Event]) -> dict[str, list[str]]:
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


def _pull_requests(event: Event) -> list[str]:
    opens = event.command_text and _OPENS_PULL_REQUEST.search(event.command_text)
    return _PULL_REQUEST.findall(printed_by(event))[-1:] if opens else []


def _last_remark(exchange: Exchange) -> Event | None:
    remark = next((each for each in reversed(exchange.replies) if tags.REPLY not in each.tags), None)
    since_edit = takewhile(lambda each: not each.edited, reversed(exchange.events))
    return remark if remark and any(each is remark for each in since_edit) else None


def _current_task_list(exchange: Exchange) -> Event | None:
    """Agents forget their lists. One is out of date after a commit, or after edits that were brought to an end."""
    for event in reversed(exchange.events):
        if tags.TASK_LIST in event.tags and tags.SUBAGENT not in event.tags:
            return event
        if (event.edited and exchange.answer) or _runs_git(event, _COMMITS):
            break
    return None


def _failed_check(events: Sequence[Event]) -> Event | None:
    """The last command that did more than look around, if it had only checks and failed, and no edit followed.

    Anything else that ran later may have been the same check in another form, or may have mended it.
    """
    since = list(takewhile(lambda each: not (each.edited or _changes_checkout(each)), reversed(events)))
    if not any(event.outcome == FAILED for event in since):
        return None
    from work_memory.capture.outcome.command_line import steps_of
    from work_memory.sessions.command_forms import is_general

    for event in since:
        if steps := [step for step in steps_of(event.command_text or "") if not is_general(step)]:
            return event if event.outcome == FAILED and all(step.is_check for step in steps) else None
    return None


def _changes_checkout(event: Event) -> bool:
    return _runs_git(event, _COMMITS) or _runs_git(event, _REVERTS) or "git stash" in (event.command_text or "")


def _runs_git(event: Event, pattern: re.Pattern[str]) -> bool:
    return "git " in (command := event.command_text or "") and bool(pattern.search(command))


def _runs(events: Sequence[Event]) -> Iterator[tuple[str, str, bool, bool, int, str]]:
    for event in events:
        if event.command_text:
            from work_memory.sessions.command_forms import runs_in

            yield from ((*run, from_timestamp(event.timestamp), event.event_id) for run in runs_in(event))


OUTLINES = views.View("outlines", "15", "session", _derive)
