"""Blame as a person reads it on a terminal."""

import shutil
import textwrap
from collections.abc import Iterator

import click

from work_memory.blame.blamer import Blame, BlamedRange
from work_memory.blame.conversation import BlamedSession
from work_memory.cli.console import plain
from work_memory.cli.render import SHORT_ID, counted, local_time, table
from work_memory.model import Json
from work_memory.recall.excerpts import excerpt
from work_memory.sources import label_of

_IN_FULL = 3
"""With more sessions than this, each gets a line for each quotation."""
_LISTED_RANGES = 12


def blame_lines(found: Blame) -> Iterator[str]:
    ranges = found.ranges or []
    if len(ranges) == 1:
        commit = _commit_line(ranges[0].commit) if ranges[0].commit else "not committed"
        yield f"{plain(found.file or '')}:{_span(ranges[0].start, ranges[0].end)}  {commit}"
    elif ranges:
        known = sum(each.end - each.start + 1 for each in ranges if each.session_id)
        lines = counted(ranges[-1].end - ranges[0].start + 1, "line")
        yield f"{plain(found.file or '')}: {known:,} of {lines} lead to {counted(len(found.sessions), 'session')}"
    elif len(found.commits) == 1:
        yield _commit_line(found.commits[0])
    elif found.commits:
        rows = (
            (each["commit"][:SHORT_ID], each["timestamp"][:10], _sessions(each), each["subject"])
            for each in found.commits
        )
        yield from table(("Commit", "Date", "Session", "Subject"), rows)
    is_story = found.ranges is None and len(found.commits) > 1
    for session in sorted(found.sessions, key=lambda each: each.event.timestamp) if is_story else found.sessions:
        own = [each for each in ranges if each.session_id == session.event.session_id] if len(ranges) > 1 else []
        yield ""
        yield from session_lines(session, own, in_full=len(found.sessions) <= _IN_FULL)
    if found.sessions and (unknown := [each for each in ranges if not each.session_id]):
        yield f"\nNo session is known for: {_spans(unknown)}"


def session_lines(session: BlamedSession, ranges: list[BlamedRange], *, in_full: bool) -> Iterator[str]:
    event = session.event
    identity = click.style(plain(event.session_id[:SHORT_ID]), fg="yellow")
    facts = click.style(plain(f"{local_time(event.timestamp)}  {label_of(event.source)}"), dim=True)
    yield f"{identity}  {facts}  {click.style(plain(excerpt(session.title or '', (), 70)), bold=True)}".rstrip()
    if ranges:
        commits = dict.fromkeys(each.commit["commit"][:SHORT_ID] if each.commit else "not committed" for each in ranges)
        yield from _field("Lines", f"{_spans(ranges)} ({', '.join(commits)})", 3)
    yield from _field("Evidence", session.evidence, 2)
    for name, (quoted, words) in session.quotes.items():
        if in_full or name != "said" or "concluded" not in session.quotes:
            rows = (6 if name == "concluded" else 3) if in_full else 1
            yield from _field(name.capitalize(), f"[{quoted.event_id[:SHORT_ID]}] {words}", rows)
    if session.resume:
        yield f"  {click.style('Resume    ', dim=True)} {plain(session.resume)}"


def _field(name: str, text: str, rows: int) -> Iterator[str]:
    width = max(30, min(shutil.get_terminal_size().columns, 120) - 13)
    wrapped = textwrap.wrap(plain(excerpt(text, (), rows * width)), width, max_lines=rows, placeholder="…")
    for number, line in enumerate(wrapped):
        yield f"  {click.style(('' if number else name).ljust(10), dim=True)} {line}"


def _commit_line(commit: Json) -> str:
    identity = click.style(commit["commit"][:SHORT_ID], fg="cyan")
    return f"{identity}  {local_time(commit['timestamp'])}  {plain(commit['subject'])}"


def _sessions(commit: Json) -> str:
    first, *others = commit["session_ids"] or ["-"]
    return str(first[:SHORT_ID]) + (f" +{len(others)}" if others else "")


def _spans(ranges: list[BlamedRange]) -> str:
    spans: list[tuple[int, int]] = []
    for each in ranges:
        spans.append((spans.pop()[0] if spans and spans[-1][1] == each.start - 1 else each.start, each.end))
    more = f" and {len(spans) - _LISTED_RANGES:,} more" if len(spans) > _LISTED_RANGES else ""
    return ", ".join(_span(*each) for each in spans[:_LISTED_RANGES]) + more


def _span(start: int, end: int) -> str:
    return f"{start}-{end}" if end > start else str(start)
