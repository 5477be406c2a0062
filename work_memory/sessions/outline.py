"""The view behind digests and working commands: which events matter in a session, and what its commands showed.

It holds facts and the numbers of events. Quotations are made when it is read, because what counts as boilerplate or
as refuted depends on more than the one session.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from zlib import crc32

import orjson

from work_memory import tags
from work_memory.model import FAILED, PASSED, Event
from work_memory.recall.boilerplate import SHORTEST
from work_memory.recall.exchanges import Exchange, is_answer, split_exchanges
from work_memory.recall.selection import Selection
from work_memory.sessions import git_facts
from work_memory.sessions.prompts import subject_words
from work_memory.sessions.quoting.open_ends import awaits_others, is_waiting
from work_memory.store.index import order, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.times import from_timestamp
from work_memory.util.path_spelling import is_absolute

_AFTERWORD, _EDGE = 300, 40
"""Characters."""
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
    passed_check: int
    """Only where it has no closing answer, as is `unconfirmed_commit`. See `_passed_check`."""
    unconfirmed_commit: tuple[str, str] | None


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

    exchanges, divided, commits = [], split_exchanges(events), git_facts.live_commits(events)
    undone = git_facts.undone_exchanges(divided) if len(divided) > 1 else set()
    for at, exchange in enumerate(divided):
        main = [event for event in exchange.events if tags.SUBAGENT not in event.tags] or exchange.events
        # A summary is written while the user is away, so its time is not when the work ended.
        active = [event for event in exchange.events if tags.AWAY not in event.tags] or exchange.events
        before_answer = main[: next((n for n, each in enumerate(main) if each is exchange.answer), 0)]
        waits = bool(exchange.answer and is_waiting(exchange.answer.text))
        unreported = main if waits or not exchange.answer else []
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
                has_reverted=any(map(git_facts.takes_changes_back, main)),
                is_undone=at in undone,
                is_compacted=any(tags.COMPACTION in each.tags for each in before_answer),
                is_waiting=waits,
                files=list(dict.fromkeys(file for each in active for file in each.edited if not is_absolute(file))),
                last_edit=next((each.event_id for each in reversed(active) if each.edited), ""),
                commits=[(commit, each.event_id) for each in active for commit in commits.get(each.event_id, ())],
                pull_requests=[(url, each.event_id) for each in active for url in git_facts.pull_requests_of(each)],
                task_list=number(_current_task_list(exchange)),
                away_summary=number(main[-1] if tags.AWAY in main[-1].tags else None),
                passed_check=number(_passed_check(active if unreported else [])),
                unconfirmed_commit=git_facts.unconfirmed_commit(unreported),
            )
        )
    return Outline(
        opening=number(next((turn for turn in turns if tags.SUBAGENT not in turn.tags), turns[0])),
        title=_own_title(snapshot, divided),
        branch=git_facts.last_branch(own or events),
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


def _last_remark(exchange: Exchange) -> Event | None:
    remark = next((each for each in reversed(exchange.replies) if tags.REPLY not in each.tags), None)
    since_edit = takewhile(lambda each: not each.edited, reversed(exchange.events))
    return remark if remark and any(each is remark for each in since_edit) else None


def _current_task_list(exchange: Exchange) -> Event | None:
    """Agents forget their lists. One is out of date after a commit, or after edits that were brought to an end."""
    for event in reversed(exchange.events):
        if tags.TASK_LIST in event.tags and tags.SUBAGENT not in event.tags:
            return event
        if (event.edited and exchange.answer) or git_facts.makes_commits(event):
            break
    return None


def _failed_check(events: Sequence[Event]) -> Event | None:
    """The last command that did more than look around, if it had only checks and failed, and no edit followed.

    Anything else that ran later may have been the same check in another form, or may have mended it.
    """
    since = list(takewhile(lambda each: not (each.edited or git_facts.changes_checkout(each)), reversed(events)))
    if not any(event.outcome == FAILED for event in since):
        return None
    from work_memory.capture.outcome.command_line import steps_of
    from work_memory.sessions.command_forms import is_general

    for event in since:
        if steps := [step for step in steps_of(event.command_text or "") if not is_general(step)]:
            return event if event.outcome == FAILED and all(step.is_check for step in steps) else None
    return None


def _passed_check(events: Sequence[Event]) -> Event | None:
    """The last run of tests, if it passed, and no edit, failure or change of the checkout but a commit followed it."""
    for event in takewhile(lambda each: not each.edited, reversed(events)):
        if command := event.command_text:
            from work_memory.capture.outcome.command_line import steps_of

            steps = steps_of(command)
            if any(step.runs_tests for step in steps):
                return event if event.outcome == PASSED else None
            is_moved = git_facts.changes_checkout(event) and "git commit" not in command
            if is_moved or (event.outcome == FAILED and any(step.is_check for step in steps)):
                break
    return None


def _runs(events: Sequence[Event]) -> Iterator[tuple[str, str, bool, bool, int, str]]:
    for event in events:
        if event.command_text:
            from work_memory.sessions.command_forms import runs_in

            yield from ((*run, from_timestamp(event.timestamp), event.event_id) for run in runs_in(event))


OUTLINES = views.View("outlines", "16", "session", _derive)
