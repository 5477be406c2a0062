"""Passages: the few sentences of a conversation that answer a question."""

from dataclasses import dataclass, field

from work_memory.model import Event


@dataclass(slots=True)
class Passage:
    event: Event = field(repr=False)
    number: int
    kind: str
    """`prompt`, `reply`, `answer`, `plan`, `rejected plan`, `summary`, `narration`, `command` or `note`."""
    exchange: int
    """Equal for the passages of one exchange, within one search."""
    position: int
    """How many passages of its event come before it."""
    text: str
    heading: str
    """The heading that it stands under, unless it starts with that."""
    held: int
    """One bit for each query term that it has."""
    share: float
    """Those terms' part of the query, weighted by rarity."""
    signals: dict[str, float]
    score: float = 0.0
    """Comparable within one search."""


def moment_of(event: Event) -> tuple[str, int]:
    """What orders events in time. Some sources give all turns of a session one timestamp."""
    return event.timestamp, event.position
