"""What a forget will erase, as its preview shows it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from work_memory.model import Json, derive_id
from work_memory.store import records

_IDS_PER_TOMBSTONE = 5_000
_EXAMPLES, _EXCERPT = 5, 100


@dataclass
class Plan:
    """Making one changes nothing."""

    event_ids: list[str] = field(default_factory=list)
    """The events that go or, for a text or secrets, that lose them."""
    hidden: int = 0
    """Withdrawn messages, copies, titles, changes and repositories that go, or lose the text, too."""
    channels: set[str] = field(default_factory=set)
    repos: Counter[str] = field(default_factory=Counter)
    sessions: set[str] = field(default_factory=set)
    closed_sessions: set[str] = field(default_factory=set)
    """Chats of which nothing will be imported again, even if they grow."""
    titles: list[str] = field(default_factory=list)
    """The titles that go, or lose the text."""
    items: list[Json] = field(default_factory=list)
    """Knowledge that cites or repeats what goes. Each says whether it is `erased` too."""
    examples: list[Json] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=list)
    ids: dict[str, None] = field(default_factory=dict)
    """What the tombstones name."""
    strike: Json | None = None
    below: dict[str, list[int]] = field(default_factory=dict)
    """By id, the revision below which a record held a secret."""
    redacted: list[Json] = field(default_factory=list)
    """The revisions that take their place."""

    def to_json(self) -> Json:
        return {
            "events": len(self.event_ids),
            "hidden": self.hidden,
            "sessions": len(self.sessions),
            "closed_sessions": sorted(self.closed_sessions),
            "repos": dict(self.repos.most_common()),
            "examples": self.examples,
            "titles": self.titles,
            "items": self.items,
            "out_of_reach": self.out_of_reach,
        }

    @property
    def digest(self) -> str:
        """The same for two plans that erase the same."""
        return derive_id(*sorted([*self.ids, *self.event_ids, *(each["event_id"] for each in self.items)]))

    def count(self, record: Json, at: int = 0) -> None:
        """Count an event. `at` is the place in its text that matters."""
        self.event_ids.append(record["event_id"])
        self.channels.add(record.get("channel", "import"))
        self.repos[record.get("repo_name", "")] += 1
        self.sessions.add(record.get("session_id", ""))
        if len(self.examples) < _EXAMPLES:
            self.examples.append(example_of(record, at))

    def records(self) -> Iterator[Json]:
        """What has to be written to carry it out."""
        ids, below = list(self.ids), list(self.below.items())
        for at in range(0, len(ids), _IDS_PER_TOMBSTONE):
            yield records.tombstone_record(ids=ids[at : at + _IDS_PER_TOMBSTONE])
        for at in range(0, len(below), _IDS_PER_TOMBSTONE):
            yield records.tombstone_record(below=dict(below[at : at + _IDS_PER_TOMBSTONE]))
        if self.strike:
            yield records.tombstone_record(strike=self.strike)
        yield from self.redacted


def example_of(record: Json, at: int = 0) -> Json:
    excerpt = record.get("text", "")[max(0, at - _EXCERPT // 3) :][:_EXCERPT]
    shown = {name: record.get(name, "") for name in ("event_id", "repo_name", "timestamp")}
    return shown | {"excerpt": " ".join(excerpt.split())}
