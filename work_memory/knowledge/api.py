"""`MemoryService.knowledge`: what the command line, the MCP server, the hooks and the page call."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from work_memory.config import load_config
from work_memory.errors import NotFoundError
from work_memory.knowledge.brief import Brief, BriefRequest
from work_memory.knowledge.brief.candidates import file_warnings, make_brief
from work_memory.knowledge.catch_up import caught_up
from work_memory.knowledge.held import held_numbers
from work_memory.knowledge.item import HAND_OFF, KINDS, Item, find_item, kind_of
from work_memory.knowledge.scope import Scope, scope_of, unhelpful_ids
from work_memory.model import Json, Origin, Progress
from work_memory.recall.selection import during
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.store import Store
from work_memory.times import from_timestamp, parse_time
from work_memory.util.path_spelling import working_folder

if TYPE_CHECKING:
    from work_memory.capture.writer import Writer
    from work_memory.knowledge.code.for_code import CodeContext, Located
    from work_memory.knowledge.discussion import Discussion
    from work_memory.knowledge.edits import Correction
    from work_memory.knowledge.find_error.search import Failure
    from work_memory.knowledge.queries import About, Explanation, RejectedRule, Review
    from work_memory.knowledge.rules.suggestions import SuggestedRule
    from work_memory.knowledge.statement import Remembered, Statement
    from work_memory.recall.semantic.switch import SemanticSearch

_MEANT = 2_000


@dataclass(slots=True)
class Changed:
    item: Item
    """As it is after the change."""
    action: str
    applied: bool
    """False if it was an agent's change to what the user stands behind, which waits for review."""

    def to_json(self) -> Json:
        return self.item.to_json() | {"action": self.action, "applied": self.applied}


@retried_after_repair
class Knowledge:
    """`origin` says which project is meant (by `folder`, `repo_path` or `repo_name`) and, for a write, who speaks.

    Reads see that project and the global knowledge; with `origin=None` they see every project.
    `as_of` is a date or a commit. An id may be cut to its first six characters. Results have `to_json`.
    Each method loads the code it needs, so that a hook pays only for briefs.
    """

    def __init__(
        self, store: Store, writer: Callable[[], Writer], meaning: SemanticSearch, *, for_agent: bool = False
    ) -> None:
        self._for_agent = for_agent
        self._meaning = meaning
        self._store = store
        self._writer = writer

    # Writing

    def remember(self, statement: Statement, origin: Origin = Origin()) -> Remembered:
        """Store an item, or reinforce the one that says the same. The result names those that may conflict."""
        from work_memory.knowledge.remember import remember

        if statement.quote is not None:
            from work_memory.knowledge.distil.grounding import require_grounding

            with self._store.reading() as snapshot:
                require_grounding(snapshot, statement)
        return remember(self._store, self._writer(), statement, origin)

    def change(
        self, action: str, *ids: str, by: str | None = None, reason: str = "", origin: Origin = Origin()
    ) -> list[Changed]:
        """Apply one action to each item, or to none if any fails.

        `confirm`, `refute`, `supersede` (`by` the successor), `close` (a goal) and `reinstate` are for anyone.
        For the user only: `accept` and `reject` an outside item or an agent's proposal, and `keep` (`by` the
        other item) to say that both of a possible conflict hold.

        A global item that one project's item supersedes is outdated in that project alone.
        """
        from work_memory.knowledge.changes import Editor

        writer = self._writer()
        with self._store.writing() as transaction:
            scope = Scope(transaction, None, origin.folder or working_folder())
            if action == "reinstate":  # the one action that depends on where it is asked, for a global item
                scope = scope_of(transaction, origin)
            editor = Editor(writer, transaction, scope, origin.channel)
            other = find_item(transaction, by) if by else None
            items = {item.id: item for item in (find_item(transaction, each) for each in ids)}.values()
            editor.commit(self._store, [each for item in items for each in editor.change(action, item, other, reason)])
            changed = [find_item(transaction, item.id) for item in items]
        may_wait = action != "confirm" and origin.channel != "user"
        return [Changed(item, action, not (may_wait and item.proposal)) for item in changed]

    def edit(self, item_id: str, correction: Correction, *, reason: str = "", origin: Origin = Origin()) -> Changed:
        """Change an item's text, kind, rationale or files. Its id and all else stay, and `why` has what it said."""
        from work_memory.knowledge.changes import Editor

        writer = self._writer()
        with self._scope(origin):  # which merges the edits that other machines made
            pass
        with self._store.writing() as transaction:
            scope = Scope(transaction, None, origin.folder or working_folder())
            editor, item = Editor(writer, transaction, scope, origin.channel), find_item(transaction, item_id)
            editor.commit(self._store, editor.edit(item, correction, reason))
            item = find_item(transaction, item.id)
        waits = origin.channel != "user" and item.proposal and item.proposal.action == "edit"
        return Changed(item, "edit", not waits)

    def start_session(self, name: str, origin: Origin = Origin()) -> Json:
        """Open a named session, which the project's writes join until it ends."""
        from work_memory.knowledge.named_sessions import start

        return start(self._store, self._writer(), name, origin)

    def end_session(self, summary: str, origin: Origin = Origin()) -> Remembered:
        """Store the summary as the project's hand-off, and close its named session if one is open."""
        from work_memory.knowledge.named_sessions import close
        from work_memory.knowledge.statement import Statement

        stored = self.remember(Statement(summary, "outcome", tags=[HAND_OFF]), origin)
        close(self._store, stored.item.event.place)
        return stored

    def mine(self, origin: Origin = Origin(), progress: Progress | None = None) -> Json:
        """Read what is new in the repository's git history, instruction files and decision records."""
        from work_memory.knowledge.ingest.mine import mine

        return mine(self._store, self._writer(), origin, progress)

    def import_file(self, path: str | Path, origin: Origin = Origin()) -> Json:
        """Import NervaPack's or Visp's JSON, or the failures of a JUnit XML report."""
        from work_memory.knowledge.ingest.import_file import import_file

        return import_file(self._store, self._writer(), Path(path).expanduser(), origin)

    # Briefs

    def brief(self, request: BriefRequest, origin: Origin = Origin(), *, explain: bool = False) -> Brief:
        """With `explain`, `Brief.preview()` also has the outdated and unaccepted candidates."""
        from work_memory.sessions.prompts import resume_question

        if request.unasked and request.task and load_config(self._store.paths.config).prompt_hook == "conversations":
            request = replace(request, with_conversations=True)
        # A hook has no time to load the model.
        nearness = self._meaning.lookup("" if request.unasked else request.task[:_MEANT], [])

        def make_for(scope: Scope, request: BriefRequest) -> Brief:
            make = partial(make_brief, scope, near=nearness(scope.snapshot), explain=explain)
            if not (request.is_standing or resume_question(request.task)):  # most prompts need not load the digests
                return make(request)
            from work_memory.knowledge.session_context import brief_with_sessions

            return brief_with_sessions(scope, request, make)

        return self._brief(make_for, request, origin)

    def standing(self, request: BriefRequest, origin: Origin = Origin(), *, compacted: str | None = None) -> Brief:
        """The standing knowledge without other sessions. It recalls the goal and rules of a `compacted` session."""
        from work_memory.knowledge.session_context import after_compaction

        def make_for(scope: Scope, request: BriefRequest) -> Brief:
            make = partial(make_brief, scope, near=None, explain=False)
            return make(request) if compacted is None else after_compaction(scope, request, compacted, make)

        return self._brief(make_for, request, origin)

    def file_warnings(
        self,
        files: Sequence[str],
        origin: Origin = Origin(),
        *,
        tokens: int = 300,
        skip_ids: Collection[str] = (),
        skip_session: str | None = None,
    ) -> Brief:
        request = BriefRequest(files=files, tokens=tokens, unasked=True, skip_ids=skip_ids, skip_session=skip_session)
        return self._brief(file_warnings, request, origin)

    def earlier_fix(
        self,
        output: str,
        origin: Origin = Origin(),
        *,
        tokens: int = 400,
        skip_ids: Collection[str] = (),
        skip_session: str | None = None,
    ) -> Brief:
        """For a command that failed with this output: how the same failure was fixed in this repository."""
        from work_memory.knowledge.find_error.hint import earlier_fix

        request = BriefRequest(output, tokens=tokens, skip_ids=skip_ids, skip_session=skip_session)
        return self._brief(earlier_fix, request, origin)

    def log_given(self, brief: Brief, agent: str, via: str, session_id: str = "") -> None:
        """Note that an agent got the brief, for `MemoryService.given`. `via` is a hook's moment, `mcp` or `cli`."""
        if brief.items:
            from work_memory.knowledge.brief.log import log_brief

            log_brief(self._store.paths, brief, agent, via, session_id)

    def _brief(self, make: Callable[[Scope, BriefRequest], Brief], request: BriefRequest, origin: Origin) -> Brief:
        """Every brief is made through here, so that none has what the user marked as unhelpful."""
        with self._scope(origin, request.as_of) as scope:
            if marked := unhelpful_ids(scope.snapshot):
                scope, request = (
                    replace(scope, unhelpful=marked),
                    replace(request, skip_ids={*request.skip_ids, *marked}),
                )
            brief = make(scope, request)
        if not marked.keys().isdisjoint(brief.event_ids):  # such as one step of a fix, without which it is untrue
            return Brief(reason="a part of it is marked as unhelpful")
        for each in brief.candidates:
            if each.event.event_id in marked:
                each.left_out = "marked as unhelpful"
        return replace(brief, project=scope.project.key if scope.project else "")

    # Reading

    def items(
        self,
        origin: Origin | None = Origin(),
        *,
        kinds: Sequence[str] = (),
        outdated: bool = False,
        as_of: str | None = None,
        limit: int | None = None,
    ) -> list[Item]:
        """Newest first. Items that wait for review are among them, with `is_held`."""
        with self._scope(origin, as_of) as scope:
            return scope.newest(scope.of_kinds(*map(kind_of, kinds or KINDS)), limit=limit, outdated=outdated)

    def retired(
        self, origin: Origin | None = Origin(), *, kinds: Sequence[str] = (), limit: int = 20, offset: int = 0
    ) -> list[Item]:
        """The items that were refuted, superseded, closed or rejected, the latest to be so first."""
        from work_memory.knowledge.queries import retired

        with self._scope(origin) as scope:
            return retired(scope, scope.of_kinds(*map(kind_of, kinds or KINDS)), limit, offset)

    def why(self, reference: str, origin: Origin | None = Origin(), *, as_of: str | None = None) -> Explanation:
        """An item, by its id or by words, with its reasons, evidence, code, successor, trust and every change."""
        from work_memory.knowledge.queries import why

        with self._scope(origin, as_of, or_everywhere=True) as scope:
            return why(scope, reference)

    def why_or_discussion(
        self, reference: str, origin: Origin | None = Origin(), *, as_of: str | None = None
    ) -> Explanation | Discussion:
        """As `why`. If no item matches the words, the passages of past conversations that answer them."""
        from work_memory.knowledge.discussion import reasons_given
        from work_memory.knowledge.queries import is_id

        try:
            return self.why(reference, origin, as_of=as_of)
        except NotFoundError:
            if is_id(reference):
                raise
            nearness = self._meaning.lookup(reference[:_MEANT], [])
            with self._scope(origin, as_of, or_everywhere=True) as scope:
                found = reasons_given(scope, reference, nearness(scope.snapshot))
            if not found.quotes:
                raise
            return found

    def discussion(
        self,
        topic: str,
        origin: Origin | None = Origin(),
        *,
        since: str | None = None,
        as_of: str | None = None,
        limit: int = 50,
    ) -> Discussion:
        """What conversations said on a topic, oldest first. It is the timeline of a topic that has no items."""
        from work_memory.knowledge.discussion import course_of

        nearness = self._meaning.lookup(topic[:_MEANT], [])
        with self._scope(origin, as_of, or_everywhere=True) as scope:
            return course_of(scope, topic, nearness(scope.snapshot), limit, parse_time(since) if since else None)

    def timeline(
        self,
        topic: str = "",
        origin: Origin | None = Origin(),
        *,
        kinds: Sequence[str] = (),
        outdated: bool = True,
        since: str | None = None,
        as_of: str | None = None,
        limit: int = 50,
    ) -> list[Item]:
        """Oldest first, with outdated items. The topic may be an item's id."""
        from work_memory.knowledge.queries import timeline

        with self._scope(origin, as_of, or_everywhere=True) as scope:
            wanted = scope.of_kinds(*map(kind_of, kinds or KINDS))
            wanted = wanted & during(scope.snapshot, parse_time(since)) if since else wanted
            found = timeline(scope, topic, wanted, limit, outdated=outdated)
        # The items that those replaced come along, and may be older.
        return [item for item in found if not since or from_timestamp(item.event.timestamp) >= parse_time(since)]

    def about(
        self, entity: str, origin: Origin | None = Origin(), *, as_of: str | None = None, limit: int = 20
    ) -> About:
        from work_memory.knowledge.queries import about

        with self._scope(origin, as_of, or_everywhere=True) as scope:
            return about(scope, entity, limit)

    def for_code(
        self, place: str, origin: Origin = Origin(), *, as_of: str | None = None, limit: int = 10
    ) -> CodeContext:
        """`place` is a file, a folder or `path:line`."""
        from work_memory.knowledge.code.for_code import for_code

        with self._scope(origin, as_of) as scope:
            return for_code(scope, place, limit)

    def stale(self, origin: Origin | None = Origin()) -> list[Located]:
        """The current items whose code has changed or gone. Confirming one takes the code as it is."""
        from work_memory.knowledge.code.for_code import stale

        with self._scope(origin) as scope:
            return stale(scope)

    def find_error(self, text: str, origin: Origin | None = None, *, limit: int = 5) -> list[Failure]:
        """Earlier failures like this one, by default in every project, each with its cause and its fix."""
        from work_memory.knowledge.find_error.search import find_error

        with self._scope(origin) as scope:
            return find_error(scope, text, limit)

    def review(self, origin: Origin | None = Origin()) -> Review:
        """What waits for the user: items from outside files, agents' proposals and possible conflicts."""
        from work_memory.knowledge.queries import review
        from work_memory.knowledge.team.api import Team

        # A repository's shared files enter the store only once the user has looked, never by an agent's doing.
        if origin and origin.channel == "user":
            for problem in Team(self._store, self._writer).receive(origin):
                self._store.tell(problem)
        with self._scope(origin) as scope:
            return review(scope)

    # Rules that the user repeats

    def suggested_rules(self, origin: Origin | None = Origin()) -> list[SuggestedRule]:
        """What the user has told agents in several sessions and nobody has written down, the best supported first."""
        from work_memory.knowledge.rules.suggestions import suggested_rules

        with self._scope(origin) as scope:
            return suggested_rules(scope)

    def accept_rule(
        self, rule_id: str, origin: Origin = Origin(), *, text: str | None = None, is_global: bool | None = None
    ) -> Remembered:
        """Record a suggested rule as the user's convention, in other words or with another reach if those are given."""
        from work_memory.knowledge.rules.verdicts import accept_rule

        return accept_rule(self._store, self._writer(), rule_id, origin, text, is_global)

    def reject_rule(self, rule_id: str, origin: Origin = Origin()) -> SuggestedRule:
        """It is not suggested again on any machine, however often it is said."""
        from work_memory.knowledge.rules.verdicts import reject_rule

        return reject_rule(self._store, self._writer(), rule_id, origin)

    def rejected_rules(
        self, origin: Origin | None = Origin(), *, limit: int = 20, offset: int = 0
    ) -> list[RejectedRule]:
        """The suggestions that the user rejected, the latest first. `remember` makes one a convention after all."""
        from work_memory.knowledge.queries import rejected_rules

        with self._scope(origin) as scope:
            return rejected_rules(scope)[offset : offset + limit]

    @contextmanager
    def _scope(
        self, origin: Origin | None, as_of: str | None = None, *, or_everywhere: bool = False
    ) -> Iterator[Scope]:
        """`or_everywhere` widens a question asked in a folder that is no known project."""
        with caught_up(self._store, self._writer, origin, as_of) as scope:
            if self._for_agent:
                scope = replace(scope, withheld=held_numbers(scope.snapshot))
            is_lost = origin and not (scope.project or origin.repo_name or origin.repo_path)
            yield replace(scope, everywhere=True) if or_everywhere and is_lost else scope
