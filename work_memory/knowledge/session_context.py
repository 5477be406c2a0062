"""Sessions as an agent is told of them: at its start, after compaction, and when asked "where was I?"."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from work_memory.git.identity import checkout_around, current_branch
from work_memory.knowledge.brief import Brief, BriefRequest
from work_memory.knowledge.brief.markdown import CLOSING, DIGEST_SECTION, OPENING, BriefEntry, quoted
from work_memory.knowledge.brief.tokens import count_tokens
from work_memory.knowledge.scope import Scope
from work_memory.sessions.agent_names import AGENT_NAMES
from work_memory.sessions.digest import CITED, GOAL, LAST_TASK, LATER, REQUESTS, Digest, DigestLine
from work_memory.sessions.last_session import RECENT_MS, asked_about, last_here
from work_memory.sessions.outline import OUTLINES
from work_memory.sessions.prompts import ResumeQuestion, resume_question
from work_memory.sessions.quoting import shortened
from work_memory.sessions.reader import DigestReader
from work_memory.sessions.working_commands import usual_checks
from work_memory.times import now_ms, to_local, to_timestamp

_OTHERS, _FILES, _COMMITS = 4, 4, 2
_ACTIVE_MS = 15 * 60_000
_NEEDED, _USEFUL, _EXTRA = range(3)
_CHECKS = "Commands that have passed here"
_OTHER_SESSIONS, _IN_SHORT = "Other recent sessions", "In short"
_NARROWEST, _ON_THE_WAY = 90, 180
"""Characters of any line at least, and at most of one that is neither the goal nor the end."""
_tokens = lru_cache(maxsize=64)(count_tokens)
"""A line is counted several times while it is fitted."""


class _Line(NamedTuple):
    heading: str
    quote: DigestLine
    rank: int
    """Lines get room in this order."""
    needs_previous: bool = False
    """An answer is left out with its request."""


def reader_of(scope: Scope, *, is_quick: bool = False) -> DigestReader:
    return DigestReader(scope.selection(scope.own, outdated=True), scope.retraction, is_quick=is_quick)


def session_here(scope: Scope, reader: DigestReader, but: str | None = None) -> Digest | None:
    checkout = checkout_around(scope.folder)
    return last_here(reader, current_branch(scope.folder), str(checkout.top) if checkout else scope.folder, but)


def brief_with_sessions(scope: Scope, request: BriefRequest, make: Callable[[BriefRequest], Brief]) -> Brief:
    """Digests open the standing brief, and answer "where was I?". Any other brief is as `make` gives it."""
    if request.as_of or request.files or request.symbols or scope.project is None:
        return make(request)
    if request.is_standing:
        return _with_recent_work(scope, request, make)
    question = resume_question(request.task)
    return (question and _resume_brief(scope, request, question, make)) or make(request)


def _with_recent_work(scope: Scope, request: BriefRequest, standing: Callable[[BriefRequest], Brief]) -> Brief:
    """The standing brief, after where work stood. A session that is resumed knows that already."""
    reader = reader_of(scope, is_quick=True)
    own = reader.with_id(request.skip_session) if request.skip_session else None
    here = None if own and not own.is_minor else session_here(scope, reader, request.skip_session)
    lines = _told(reader.completed(here, between=1), _heading(scope, here)) if here else []
    if here:
        lines += _others(reader, here, request.skip_session)
    brief = _together(scope, request, [*lines, *_checks(reader)], standing)
    if request.unasked:
        # Saving what was derived costs as much as deriving it. The hook at the end of the first turn does both.
        scope.snapshot.unsaved.pop(OUTLINES, None)
    return brief


def after_compaction(
    scope: Scope, request: BriefRequest, session_id: str, standing: Callable[[BriefRequest], Brief]
) -> Brief:
    """The standing brief, after what a summary tends to lose of the agent's own session."""
    reader, lines = reader_of(scope), []
    if own := reader.with_id(session_id) if session_id else None:
        heading = "This session before compaction"
        asked = [each for each in own.lines(between=0) if each.label in (GOAL, LAST_TASK)]
        # Compaction may come in the middle of an exchange, which then only seems to lack its answer.
        left = [each for each in own.left if not each.label.startswith("No ")]
        lines += [_Line(heading, each, _NEEDED) for each in (*asked, *left)]
        said = own.corrections_beside(asked)
        lines += [_Line("The user in this session, newest first", each, _NEEDED) for each in reversed(said)]
        lines += [_Line(heading, each, _EXTRA) for each in own.facts(_FILES, _COMMITS)]
    return _together(scope, request, [*lines, *_checks(reader)], standing)


def _resume_brief(
    scope: Scope, request: BriefRequest, question: ResumeQuestion, make: Callable[[BriefRequest], Brief]
) -> Brief | None:
    """None if no earlier session answers it. In the middle of a session, "where were we?" is about that one."""
    reader, but = reader_of(scope), request.skip_session
    own = reader.with_id(but) if but else None
    here = None if own and not own.is_minor and not question.names_a_time else session_here(scope, reader, but)
    meant = here and asked_about(reader, question, here, but)
    if not meant:
        return None
    lines = _told(meant, f"Where work stood ({_about(meant)})", between=3) + _others(reader, meant, but)
    if request.unasked:  # The start of the session has given the knowledge.
        return _laid_out(scope, lines, request.tokens, Brief())
    return _together(scope, replace(request, task=""), lines, make)


def hand_over(scope: Scope, digest: Digest, tokens: int) -> str:
    """The digest for the first prompt of another agent."""
    lines = _told(digest, f"Where work stood ({_about(digest)})", between=3)
    return _laid_out(scope, lines, tokens, Brief()).markdown


def _heading(scope: Scope, digest: Digest) -> str:
    is_same = digest.branch and digest.branch == current_branch(scope.folder)
    return f"Last session{' on this branch' if is_same else ''} ({_about(digest, branch=not is_same)})"


def _about(digest: Digest, *, branch: bool = True) -> str:
    minutes = (age := now_ms() - digest.ended) // 60_000
    day = to_local(to_timestamp(digest.ended)).date().isoformat()
    when = f"active {minutes} min ago" if 0 <= age < _ACTIVE_MS else day
    place = f", on {digest.branch}" if branch and digest.branch else ""
    source = digest.opening.source
    return f"{AGENT_NAMES.get(source, source)}, {when}{place}"


def _told(digest: Digest, heading: str, between: int = 1) -> list[_Line]:
    story, lines = digest.lines(between), list[_Line]()
    last = max((at for at, each in enumerate(story) if each.label in REQUESTS), default=0)
    for at, each in enumerate(story):
        is_on_the_way = 0 < at < last or each in digest.ending
        is_answer = bool(at) and story[at - 1].label in REQUESTS and each.label not in REQUESTS
        rank = _NEEDED if not is_on_the_way else _EXTRA if LATER in (each.label, story[at - 1].label) else _USEFUL
        lines.append(_Line(heading, _cut(each, _ON_THE_WAY) if is_on_the_way else each, rank, is_answer))
    said = digest.corrections_beside([each.quote for each in lines])[-between:]
    lines += [_Line(heading, each, _EXTRA if between == 1 else _USEFUL) for each in said]
    return lines + [_Line(heading, each, _USEFUL) for each in digest.facts(_FILES, _COMMITS)]


def _others(reader: DigestReader, here: Digest, but: str | None) -> list[_Line]:
    """A line for each."""
    latest = list(islice(reader.latest(but=but), _OTHERS + 1))
    others = [each for each in latest if each is not here and latest[0].ended - each.ended < RECENT_MS]
    lines = []
    for at, digest in enumerate(others[:_OTHERS]):
        quote = _in_short(digest)._replace(label=_about(digest, branch=digest.branch != here.branch))
        lines.append(_Line(_OTHER_SESSIONS, quote, _NEEDED if at < 2 else _EXTRA))
    return lines


def _in_short(digest: Digest) -> DigestLine:
    """Only the last task has its outcome, since a later one may have undone any other."""
    first, last = digest.tasks[0], digest.tasks[-1]
    text = digest.title if last is first else f"{digest.title} | Last task: {last.title}"
    text += f" → {shortened(last.outcome.as_outcome, 130)}" if last.outcome else ""
    text += "".join(f" (PR {each.text.rpartition('/')[2]})" for each in digest.pull_requests[-1:])
    return DigestLine(_IN_SHORT, text, (last.outcome or first.request or digest.opening).event_id)


def tellable_lines(digest: Digest) -> list[DigestLine]:
    """All that an agent may be told of the session, before it is cut to a budget."""
    story = [*digest.lines(between=3), *digest.corrections, *digest.facts(_FILES, _COMMITS)]
    return [*story, _in_short(digest)] if digest.tasks else story


def _checks(reader: DigestReader) -> list[_Line]:
    quotes = (DigestLine(each.kind, f"`{each.command}`", each.event_id) for each in usual_checks(reader))
    return [_Line(_CHECKS, each, _NEEDED) for each in quotes]


def _together(
    scope: Scope, request: BriefRequest, lines: list[_Line], standing: Callable[[BriefRequest], Brief]
) -> Brief:
    """Knowledge may take half of the budget, or more if the lines that matter most leave it."""
    needed = sum(_tokens(_written(each.quote)) for each in lines if each.rank == _NEEDED)
    needed += sum(_tokens(_titled(heading)) for heading in {each.heading for each in lines})
    known = standing(replace(request, tokens=request.tokens - min(needed, request.tokens // 2)))
    return _laid_out(scope, lines, request.tokens, known)


def _laid_out(scope: Scope, lines: Sequence[_Line], budget: int, known: Brief) -> Brief:
    """The lines that fit, before the knowledge. Where those that matter most do not, all are cut shorter."""
    if scope.unhelpful:
        marked = [_is_unhelpful(scope, each) for each in lines]
        lines = [each for at, each in enumerate(lines) if not (marked[at] or (each.needs_previous and marked[at - 1]))]
    body = known.markdown.removeprefix(OPENING) or CLOSING
    room = budget - count_tokens(OPENING + body)
    width = 400
    chosen = _fitted(lines, room, width)
    while width > _NARROWEST and any(each.rank == _NEEDED and at not in chosen for at, each in enumerate(lines)):
        width = width * 2 // 3
        chosen = _fitted(lines, room, width)
    sections: dict[str, str] = {}
    entries = []
    for at, quote in sorted(chosen.items()):
        sections[lines[at].heading] = sections.get(lines[at].heading, "") + _written(quote)
        if event := scope.snapshot.event(quote.event_id):
            entries.append(
                BriefEntry(event, 1.0, section=DIGEST_SECTION, why="from a session's digest", text=quote.text)
            )
            if lines[at].heading != _CHECKS:
                entries[-1].digest_of = event.session_id
                entries[-1].label = _IN_SHORT if lines[at].heading == _OTHER_SESSIONS else quote.label
    if not entries:
        return known
    markdown = "".join([OPENING, *(_titled(heading) + text for heading, text in sections.items()), body])
    items, candidates = [*known.items, *entries], [*known.candidates, *entries]
    tokens = sum(map(_tokens, markdown.splitlines(keepends=True)))
    return replace(known, markdown=markdown, reason="", tokens=tokens, items=items, candidates=candidates)


def _is_unhelpful(scope: Scope, line: _Line) -> bool:
    if line.heading != _CHECKS:
        event = scope.snapshot.event(line.quote.event_id)
        return bool(event and (event.event_id in scope.unhelpful or event.session_id in scope.unhelpful))
    from work_memory.sessions.command_forms import runs_in

    # The line cites the command's latest run, and the mark is on an earlier one.
    marked = scope.snapshot.events(each for each in scope.snapshot.listed_numbers(scope.unhelpful) if each in scope.own)
    return any(line.quote.text == f"`{run.command}`" for event in marked.values() for run in runs_in(event))


def _fitted(lines: Sequence[_Line], room: int, width: int) -> dict[int, DigestLine]:
    chosen: dict[int, DigestLine] = {}
    headings = set()
    for at, (heading, quote, _, needs_previous) in sorted(enumerate(lines), key=lambda each: each[1].rank):
        if needs_previous and at - 1 not in chosen:
            continue
        # Half of a command or of an address would mislead.
        cut = quote if quote.text.startswith(("`", "https:")) and len(quote.text) < 160 else _cut(quote, width)
        cost = _tokens(_written(cut)) + (0 if heading in headings else _tokens(_titled(heading)))
        if cost <= room:
            chosen[at], room = cut, room - cost
            headings.add(heading)
    return chosen


def _cut(quote: DigestLine, width: int) -> DigestLine:
    return quote._replace(text=shortened(quote.text, width))


@lru_cache(maxsize=64)
def _written(quote: DigestLine) -> str:
    return f"> [{quoted(quote.event_id[:CITED])}] {quoted(f'{quote.label}: {quote.text}')}\n"


def _titled(heading: str) -> str:
    return f"## {quoted(heading)}\n"
