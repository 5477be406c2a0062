"""Passages: the few sentences of a conversation that answer a question."""

from collections.abc import Callable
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
    unfold: Callable[[], str] | None = field(default=None, repr=False, compare=False)
    """Makes `unfolded` from the whole text, since a passage may start inside a block of code or a table."""
    score: float = 0.0
    """Comparable within one search."""

    @property
    def unfolded(self) -> str:
        """Its text, with code and tables in a form that needs no line breaks."""
        return self.unfold() if self.unfold else self.text


def moment_of(event: Event) -> tuple[str, int]:
    """What orders events in time. Some sources give all turns of a session one timestamp."""
    return event.timestamp, event.position
