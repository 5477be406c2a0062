"""Mentions: the directives in the stored prompts, each with where and when it was said."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import orjson

from work_memory import tags
from work_memory.knowledge.rules.directives import Directive, Force, directives_in
from work_memory.model import derive_id, place_of
from work_memory.recall.boilerplate import prompts_of
from work_memory.store.index import order, views
from work_memory.store.index.snapshot import Snapshot

SETTLE = "settle"
"""The action that records, on a prompt, that the user accepted or rejected the rule in a span of it."""
_SESSIONS = 3_000
"""So many of the latest sessions are searched, which bounds the work in any store."""
_NOT_THE_USERS_WORDS = frozenset((tags.SUBAGENT, tags.ATTACHMENT, tags.SUMMARY, tags.PLAN, tags.REPLY))
"""A reply is mostly one of the options that the agent wrote."""


class Mention(NamedTuple):
    timestamp: str
    event_id: str
    session: int
    project: str
    """The project's key."""
    directive: Directive
    is_settled: bool

    @property
    def id(self) -> str:
        return derive_id("rule", self.event_id, self.directive.start)


def all_mentions(snapshot: Snapshot) -> list[Mention]:
    """Oldest first. Sessions with a verdict are searched however old they are, so that the verdict keeps holding."""
    sessions = {*islice(order.latest_sessions(snapshot), _SESSIONS)}
    sessions.update(order.sessions_of(snapshot, snapshot.changed_by(SETTLE)).values())
    settled = _settled_spans(snapshot)
    found = []
    for session, rows in views.rows(snapshot, DIRECTIVES, sessions).items():
        for _, value in rows:
            timestamp, event_id, place, force, start, end, wanted, unwanted = orjson.loads(value)
            directive = Directive(Force(force), start, end, frozenset(wanted), frozenset(unwanted))
            # An overlap is enough, since a later release may cut the sentence elsewhere.
            is_settled = any(first < end and start < last for first, last in settled.get(event_id, ()))
            found.append(Mention(timestamp, event_id, session, snapshot.project_key(place), directive, is_settled))
    return sorted(found, key=lambda each: (each.timestamp, each.event_id, each.directive.start))


def _settled_spans(snapshot: Snapshot) -> dict[str, list[tuple[int, int]]]:
    spans: dict[str, list[tuple[int, int]]] = {}
    for change in snapshot.records(SETTLE):
        match change["data"].get("span"):
            case [int(start), int(end)]:
                spans.setdefault(change["target"], []).append((start, end))
    return spans


def _directives(snapshot: Snapshot, session: int) -> Iterator[views.Row]:
    for record in snapshot.each_record(prompts_of(snapshot, session)):
        if _NOT_THE_USERS_WORDS.isdisjoint(record.get("tags", ())):
            said = record["timestamp"], record["event_id"], place_of(record)
            for force, start, end, wanted, unwanted in directives_in(record.get("text", "")):
                yield None, orjson.dumps([*said, int(force), start, end, sorted(wanted), sorted(unwanted)])


DIRECTIVES = views.View("directives", "3", "session", _directives)
