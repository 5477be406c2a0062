"""Finding sessions and reading their digests, in one view of the store."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from work_memory import tags
from work_memory.errors import InputError, NotFoundError
from work_memory.model import Event, Json
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.mask import Mask
from work_memory.recall.search import name_projects
from work_memory.recall.selection import Selection
from work_memory.recall.sessions import MIN_PREFIX, find_number, latest_sessions, whole_session_id
from work_memory.sessions.compose import Composer
from work_memory.sessions.digest import Digest
from work_memory.sessions.outline import Outline, edges_of, outlines
from work_memory.store.index import order
from work_memory.times import is_future

_FEW, _SUSPECT = 10, 3
"""So many sessions can be derived while one starts, and so many of them with prompts alike suggest a template."""
_MOST_LOOKED_AT = 60
"""So many of the latest sessions are tried in looking for one that is not minor."""


class DigestReader:
    """`selection` has the events of the project or projects that are meant.

    A reader that `is_quick` is for the start of a session. Its digests are headlines, until one is `completed`.
    """

    def __init__(self, selection: Selection, is_refuted: Callable[[Event], object], *, is_quick: bool = False) -> None:
        self.snapshot, self.selection = selection.snapshot, selection
        self._turns = selection.narrowed(Mask.having(self.snapshot, "type", "turn"))
        self._is_refuted, self._is_quick = is_refuted, is_quick
        self._read: dict[int, Digest | None] = {}
        self._composers: dict[str, Composer] = {}

    @cached_property
    def sessions(self) -> list[int]:
        """The numbers of the latest that have turns, the latest first."""
        return list(islice(latest_sessions(self._turns), _FEW))

    @cached_property
    def latest_outlines(self) -> dict[int, Outline]:
        return outlines(self.selection, self.sessions)

    def digest(self, session: int) -> Digest | None:
        """None if the session has no turns."""
        if session not in self._read:
            self._read[session] = None
            if composer := self._composer(session):
                digest = self._read[session] = composer.headline()
                if self._is_quick:
                    self._composers[digest.session_id] = composer
                else:
                    composer.complete(digest)
                name_projects(self.snapshot, [digest.opening])
        return self._read[session]

    def completed(self, headline: Digest, between: int) -> Digest:
        return self._composers[headline.session_id].complete(headline, between)

    def with_id(self, session_id: str) -> Digest | None:
        return next(map(self.digest, order.session_numbers(self.snapshot, [session_id]).values()), None)

    def summary(self, session_id: str) -> Json | None:
        """What a list shows of a session, which spares quoting its earlier tasks and its corrections."""
        composer = next(map(self._composer, order.session_numbers(self.snapshot, [session_id]).values()), None)
        return composer.add_left(composer.headline()).summary() if composer else None

    def latest(self, *, branch: str = "", but: str | None = None) -> Iterator[Digest]:
        """Those that are not minor. One from a clock that runs ahead comes last, or it would stay first."""
        ahead = []
        for digest in map(self.digest, islice(self._numbers(branch), _MOST_LOOKED_AT)):
            if digest and not digest.is_minor and digest.session_id != but:
                if is_future(digest.ended):
                    ahead.append(digest)
                else:
                    yield digest
        yield from ahead

    def find(self, reference: str) -> Digest:
        """The session with this id, with an id that starts so, or with such an event or subagent."""
        wanted = reference.strip().encode(errors="replace").decode()
        digest = self.with_id(whole_session_id(self.snapshot, wanted))
        if digest is None:
            with suppress(NotFoundError):
                number = find_number(self.snapshot, wanted)
                digest = self.digest(order.sessions_of(self.snapshot, [number])[number])
        if digest is None and len(wanted) >= MIN_PREFIX:
            digest = self.with_id(self._parent_of(wanted))
        if digest is None:
            raise NotFoundError(f"no conversation has the id {wanted!r}; take an id from the list of sessions")
        return digest

    def _composer(self, session: int) -> Composer | None:
        known = self.latest_outlines if self._is_quick else {}
        outline = known.get(session) or outlines(self.selection, [session]).get(session)
        if not (outline and outline.exchanges):
            return None
        return Composer(outline, self.snapshot.events, self._said_in, self._is_refuted)

    def _parent_of(self, thread: str) -> str:
        """Codex gives each subagent a thread id. Its events are stored in the session that began it."""
        turns = self._turns.narrowed(Mask.having(self.snapshot, "tag", tags.SUBAGENT))
        turns = turns.narrowed(Mask.having(self.snapshot, "source", "codex"))
        records = self.snapshot.each_record(list(turns.newest_first()))
        found = {each["session_id"] for each in records if each.get("external_ref", "").startswith(f"codex:{thread}")}
        if len(found) > 1:
            raise InputError(f"several subagents have an id that starts with {thread}; give more of it")
        return next(iter(found), "")

    def _numbers(self, branch: str) -> Iterator[int]:
        if branch:  # The index lacks a branch that only a session's commands show.
            ended_here = {session for session, outline in self.latest_outlines.items() if outline.branch == branch}
            yield from (session for session in self.sessions if session in ended_here)
            yield from latest_sessions(self._turns.narrowed(Mask.having(self.snapshot, "branch", branch)))
        else:
            yield from self.sessions
            yield from islice(latest_sessions(self._turns), _FEW, None)

    def _said_in(self, prompt: str) -> str:
        """Finding boilerplate first reads a thousand sessions, so a quick reader needs a reason to suspect some."""
        if self._is_quick and all(self._edges[edge] < _SUSPECT for edge in edges_of(prompt)):
            return prompt
        return without_boilerplate(self.snapshot, prompt)

    @cached_property
    def _edges(self) -> Counter[int]:
        return Counter(edge for outline in self.latest_outlines.values() for edge in outline.prompt_edges)
