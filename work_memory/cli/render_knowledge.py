"""Knowledge as a person reads it on a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from work_memory.cli.console import plain
from work_memory.cli.render import SHORT_ID, heading, local_time
from work_memory.knowledge.code.for_code import Located
from work_memory.knowledge.discussion import Discussion
from work_memory.knowledge.find_error.commands import is_risky
from work_memory.knowledge.find_error.search import Failure, step_text
from work_memory.knowledge.item import Change, Item
from work_memory.knowledge.queries import Explanation
from work_memory.model import Event, Json
from work_memory.recall.excerpts import excerpt
from work_memory.times import to_timestamp

if TYPE_CHECKING:
    from work_memory.knowledge.given import Delivery, Piece

_WIDTH = 300
_LINE = 100


def item_lines(items: Iterable[Item], *, whole: bool = False) -> Iterator[str]:
    """`whole` is for a reader who must judge the item, and so see all that an agent would get of it."""
    for item in items:
        states = [item.status if item.ending else "", f"by {item.successor[:SHORT_ID]}" if item.successor else ""]
        states += ["global" if item.is_global else "", "waits for review" if item.is_held and not item.ending else ""]
        states += ["marked as unhelpful" if item.is_unhelpful else ""]
        yield f"{heading(item.event)}  {click.style(' '.join(filter(None, states)), fg='red')}".rstrip()
        yield from _whole_lines(item) if whole else [indented(item.event.text)]
        if item.shared:
            yield indented(f"shared by {item.shared.get('author')} in {item.shared.get('name')}")
        if not item.ending:
            for override in item.overrides.values():
                yield indented(f"replaced by {override.data['by'][:SHORT_ID]} in that item's repository only")
        if item.proposal:
            yield indented(change_line(item.proposal))
            yield from edit_lines(item.proposal)


def _whole_lines(item: Item) -> Iterator[str]:
    told = {
        "": [item.event.text],
        "file: ": item.event.files,
        "why: ": [item.rationale] if item.rationale else [],
        "rejected: ": item.listed("alternatives"),
        "constraint: ": item.listed("constraints"),
    }
    for label, texts in told.items():
        yield from ("  " + plain(line) for text in texts for line in (label + text).splitlines())


def located_lines(found: Iterable[Located]) -> Iterator[str]:
    for each in found:
        yield from item_lines([each.item], whole=each.item.is_held and not each.item.ending)
        for place in each.places:
            former = f" (was {place.renamed_from})" if place.renamed_from else ""
            yield indented(f"→ {place}{former}" + (f": {place.state}" if place.is_stale else ""))


def event_lines(events: Iterable[Event], indent: str = "") -> Iterator[str]:
    for event in events:
        yield indent + heading(event)
        yield indent + indented(event.text)


def explanation_lines(explanation: Explanation) -> Iterator[str]:
    item = explanation.item
    yield from located_lines([explanation.located])
    yield from section("Why", [indented(item.rationale, 5000)] if item.rationale else [])
    yield from section("Rejected", map(indented, item.listed("alternatives")))
    yield from section("Constraints", map(indented, item.listed("constraints")))
    yield from section("Evidence", (line for each in explanation.evidence for line in _evidence_lines(each)))
    yield from section("Replaces", item_lines(explanation.predecessors))
    yield from section("Replaced by", item_lines([explanation.successor] if explanation.successor else []))


def _evidence_lines(evidence: Json) -> Iterator[str]:
    yield indented(f"{evidence['type']} {evidence['ref']}  {evidence.get('text', '')}")
    for session in evidence.get("sessions", ()):
        said = session.get("concluded") or session.get("asked") or {"event_id": session["event_id"], "text": ""}
        cited = f"[{said['event_id'][:SHORT_ID]}] {said['text']}"
        yield "  " + indented(f"session {session['session_id'][:SHORT_ID]} {session['evidence']}: {cited}")


def failure_lines(failure: Failure) -> Iterator[str]:
    event, came = failure.event, failure.aftermath
    yield heading(event) + ("" if failure.is_exact else "  (similar)")
    told = [("command: ", step_text(event) if event.command_text else ""), ("", failure.excerpt)]
    told += [("cause: ", came.cause.sentence if came.cause else ""), ("edited: ", ", ".join(came.edited))]
    for step in failure.steps:
        label = "ran (may destroy or deploy): " if is_risky(step.command_text or "") else "ran: "
        told.append((label if step.command_text else "answer: ", step_text(step)))
    if came.passed:
        told.append(("passed instead: " if came.is_way_round else "then passed: ", step_text(came.passed)))
    elif event.command_text:
        told.append(("", "No pass is recorded in the work that followed."))
    yield from (indented(label + text, 2 * _WIDTH) for label, text in told if text)
    yield ""


def discussion_lines(discussion: Discussion) -> Iterator[str]:
    yield click.style("Nobody recorded this, but past conversations say:", bold=True)
    for quote in discussion.quotes:
        note = quote.label.removeprefix(quote.event.role or quote.event.event_type).lstrip(", ")
        yield from ("", heading(quote.event) + (click.style(f", {note}", dim=True) if note else ""))
        yield textwrap.fill(
            plain(quote.text()), _LINE, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
        )


def change_line(change: Change) -> str:
    other, reason = change.data.get("by", "")[:SHORT_ID], change.data.get("reason")
    what = change.in_words + (f" ({other})" if other else "") + (f": {reason}" if reason else "")
    return f"{local_time(to_timestamp(change.time))}  {what}"


def proposal_lines(item: Item, replacement: Item | None) -> Iterator[str]:
    yield from item_lines([item])
    if replacement:
        yield from (f"    {line}" for line in item_lines([replacement], whole=True))


def edit_lines(change: Change) -> Iterator[str]:
    """The whole of each field that an edit changed or would change."""
    for side, label in (("was", "old"), ("to", "new")):
        fields = change.data.get(side)
        for name, value in fields.items() if isinstance(fields, dict) else ():
            told = f"{label} {name}: {', '.join(value) if isinstance(value, list) else value}"
            yield from ("    " + plain(line) for line in told.splitlines())


def delivery_lines(delivery: Delivery) -> Iterator[str]:
    session = f" {delivery.session_id[:SHORT_ID]}" if delivery.session_id else ""
    told = [local_time(delivery.timestamp), delivery.repo_name, delivery.agent + session, delivery.occasion]
    yield click.style(plain("  ".join(filter(None, told))), bold=True)
    yield from (f"  {line}" for line in piece_lines(delivery.pieces))
    yield ""


def piece_lines(pieces: Iterable[Piece]) -> Iterator[str]:
    for piece in pieces:
        about = click.style(f"{piece.kind} of {local_time(piece.event.timestamp)}", dim=True)
        mark = click.style("  marked as unhelpful", fg="red") if piece.is_unhelpful else ""
        yield f"{click.style(plain(piece.short_id), fg='yellow')}  {about}{mark}"
        yield from (indented(line, 2 * _LINE) for line in piece.text.splitlines())


def section(title: str, lines: Iterable[str]) -> list[str]:
    """Nothing if there are no lines."""
    listed = list(lines)
    return ["", click.style(title, bold=True), *listed] if listed else []


def indented(text: str, width: int = _WIDTH) -> str:
    return "  " + plain(excerpt(text, (), width))
