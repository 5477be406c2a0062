"""What a caller gives to record knowledge, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from work_memory.errors import InputError
from work_memory.knowledge.item import MAX_PRIORITY, Item, kind_of
from work_memory.model import Event, Json

MAX_STATEMENT = 20_000
"""Characters in an item's text, rationale, alternatives and constraints together."""
MAX_LISTED = 100


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    kind: str = "fact"
    rationale: str | None = None
    alternatives: Sequence[str] = ()
    constraints: Sequence[str] = ()
    files: Sequence[str] = ()
    """Each a file or folder, `path:line` or `path:first-last`."""
    symbols: Sequence[str] = ()
    entities: Sequence[str] = ()
    tags: Sequence[str] = ()
    confidence: float | None = None
    """From 0 to 1."""
    priority: int | None = None
    """From 0 to 10. Higher comes first, and the default is 1."""
    evidence: Sequence[str] = ()
    """Each an event's id, a commit or a file of the same project."""
    supersedes: Sequence[str] = ()
    is_global: bool = False
    quote: str | None = None
    """Words of an event in `evidence`. The item is then distilled: it has that event's date, and an agent's trust."""

    def to_event(self, evidence: Sequence[Json] = (), links: Sequence[Json] = ()) -> Event:
        """The note that says this. The caller resolves `files`, `evidence` and `supersedes`. Raises `InputError`."""
        self.check()
        lists = {name: _filled(getattr(self, name)) for name in ("alternatives", "constraints", "symbols")}
        given: Json = {"rationale": (self.rationale or "").strip(), "global": self.is_global, **lists}
        given |= {"evidence": list(evidence), "links": list(links)}
        numbers = {"confidence": self.confidence, "priority": self.priority}
        knowledge: Json = {"kind": kind_of(self.kind)} | {name: value for name, value in given.items() if value}
        knowledge |= {name: value for name, value in numbers.items() if value is not None}
        return Event(
            text=self.text.strip(), entities=_filled(self.entities), tags=_filled(self.tags), knowledge=knowledge
        )

    def check(self) -> None:
        if not self.text.strip():
            raise InputError("there is no text to store")
        size = sum(map(len, [self.text, self.rationale or "", *self.alternatives, *self.constraints, *self.symbols]))
        if size > MAX_STATEMENT:
            raise InputError(f"the item has {size:,} characters; the limit is {MAX_STATEMENT:,}, so store it as a note")
        for name in ("alternatives", "constraints", "files", "symbols", "evidence", "supersedes"):
            if len(getattr(self, name)) > MAX_LISTED:
                raise InputError(f"an item can have at most {MAX_LISTED} {name}")
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise InputError(f"the confidence must be from 0 to 1, not {self.confidence}")
        if self.priority is not None and not 0 <= self.priority <= MAX_PRIORITY:
            raise InputError(f"the priority must be from 0 to {MAX_PRIORITY}, not {self.priority}")


@dataclass(slots=True)
class Remembered:
    item: Item
    reinforced: bool = False
    """Whether it was known already, so that `item` is the earlier one."""
    conflicts: list[Item] = field(default_factory=list)
    """Current items that say something close but different."""
    superseded: list[str] = field(default_factory=list)
    proposed: list[str] = field(default_factory=list)
    """Items of the user that an agent asked to change. They stay as they are until review."""
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> Json:
        item = self.item
        always = {
            "stored": item.id,
            "kind": item.kind,
            "repo_name": item.event.repo_name,
            "reinforced": self.reinforced,
        }
        optional = {"superseded": self.superseded, "proposed": self.proposed, "notes": self.notes}
        conflicts = {"conflicts": [each.to_json() for each in self.conflicts]}
        return always | conflicts | {name: value for name, value in optional.items() if value}


def _filled(values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, values))))
