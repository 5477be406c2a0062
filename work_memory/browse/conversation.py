"""A conversation in pages of whole exchanges, with an outline of them all. Only one page's events are read."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from work_memory import tags
from work_memory.browse.session_list import ListedSession, SessionLister
from work_memory.browse.transcripts import is_transcript_gone
from work_memory.model import Event
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.excerpts import excerpt
from work_memory.recall.mask import Mask
from work_memory.recall.search import name_projects
from work_memory.recall.selection import Selection
from work_memory.recall.sessions import find_number
from work_memory.sessions.outline import ExchangeFacts, outlines
from work_memory.sessions.prompts import rules_in
from work_memory.sessions.quoting.titles import TITLE_WIDTH, title_of
from work_memory.sessions.resume import resume_command
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot

PAGE_EVENTS, PAGE_EXCHANGES = 200, 12
_OUTLINE = 150
"""An outline of more exchanges has only the first of each other page."""


@dataclass(slots=True)
class ConversationTurn:
    event: Event
    kind: str
    """`prompt`, `correction`, `plan`, `conclusion`, `note`, or `step` for narration, commands and the like."""
    retracted_by: str | None
    """The id of the refuted or superseded item that says the same."""


@dataclass(slots=True)
class OutlineEntry:
    """An exchange or, if that is longer than a page, a part of it."""

    opening: Event
    title: str
    facts: ExchangeFacts | None
    """None for all but the last part."""
    turns: list[ConversationTurn]
    """Empty unless it is on the page."""


@dataclass(slots=True)
class ConversationPage:
    session: ListedSession
    event: Event
    """The one that was asked for."""
    outline: list[OutlineEntry]
    number: int
    """It counts from 1."""
    pages: list[Event]
    """The first event of each."""
    last: Event

    @property
    def resume(self) -> str | None:
        """The command that takes it up again in the folder where it began, if the agent still has it."""
        opening = self.session.opening
        command = resume_command(opening)
        return None if command and is_transcript_gone(opening) else command


@dataclass(slots=True)
class _Part:
    numbers: list[int]
    facts: ExchangeFacts | None
    is_first: bool
    is_last: bool


def page_with(everything: Selection, event_id: str) -> ConversationPage:
    snapshot = everything.snapshot
    wanted = find_number(snapshot, event_id)
    event, session = snapshot.events([wanted])[wanted], order.sessions_of(snapshot, [wanted])[wanted]
    project = snapshot.projects.of(event.place)
    own = everything.narrowed(Mask.having(snapshot, "repo", *project.places)) if project else everything
    lister = SessionLister(everything, own)
    numbers = [each for each in order.events_of(snapshot, [session])[session] if each in own]
    outline = outlines(own, [session]).get(session)
    pages = list(_pages(_parts(numbers, outline.exchanges if outline else [])))
    at = next(at for at, page in enumerate(pages) if any(wanted in part.numbers for part in page))
    is_whole = sum(map(len, pages)) <= _OUTLINE
    listed = [
        (part, page is pages[at]) for page in pages for part in (page if is_whole or page is pages[at] else page[:1])
    ]
    events = snapshot.events(
        [numbers[-1], *(each for part, is_here in listed for each in part.numbers[: None if is_here else 1])]
    )
    name_projects(snapshot, events.values())

    def turn(number: int, facts: ExchangeFacts | None) -> ConversationTurn:
        kind = _kind(events[number], number, facts)
        retraction = None if kind == "step" else lister.scope.retraction(events[number])
        return ConversationTurn(events[number], kind, retraction.id if retraction else None)

    entries = [
        OutlineEntry(
            events[part.numbers[0]],
            _title(snapshot, events[part.numbers[0]]) if part.is_first else "… continued",
            part.facts if part.is_last else None,
            [turn(number, part.facts) for number in part.numbers if is_here],
        )
        for part, is_here in listed
    ]
    firsts = [events[page[0].numbers[0]] for page in pages]
    return ConversationPage(
        lister.listed(session, numbers[0]), events[wanted], entries, at + 1, firsts, events[numbers[-1]]
    )


def _parts(numbers: list[int], exchanges: list[ExchangeFacts]) -> Iterator[_Part]:
    by_prompt = {each.prompt: each for each in exchanges}
    starts = [at for at, number in enumerate(numbers) if not at or number in by_prompt]
    for start, end in pairwise([*starts, len(numbers)]):
        facts = by_prompt.get(numbers[start]) or by_prompt.get(0)  # the record may lack the first prompt
        for at in range(start, end, PAGE_EVENTS):
            yield _Part(numbers[at : min(at + PAGE_EVENTS, end)], facts, at == start, at + PAGE_EVENTS >= end)


def _pages(parts: Iterator[_Part]) -> Iterator[list[_Part]]:
    """A conversation that goes on leaves its earlier pages as they are."""
    page: list[_Part] = []
    for part in parts:
        if len(page) == PAGE_EXCHANGES or sum(len(each.numbers) for each in (*page, part)) > PAGE_EVENTS:
            yield page
            page = []
        page.append(part)
    yield page


def _kind(event: Event, number: int, facts: ExchangeFacts | None) -> str:
    if facts is None or event.event_type == "note":
        return "note"
    if tags.PLAN in event.tags and tags.SUBAGENT not in event.tags:
        return "plan"
    if number == facts.prompt or number in facts.replies:
        return "correction" if tags.REJECTION in event.tags or rules_in(event.text) else "prompt"
    return "conclusion" if number in (facts.answer or facts.last_said, facts.report) else "step"


def _title(snapshot: Snapshot, opening: Event) -> str:
    if opening.event_type != "turn":
        return excerpt(opening.title or opening.command_text or opening.text, (), TITLE_WIDTH)
    return title_of(without_boilerplate(snapshot, opening.text) or opening.text)
