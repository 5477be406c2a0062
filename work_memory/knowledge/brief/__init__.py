"""What a caller asks of a brief, and what it gets."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from work_memory.errors import InputError
from work_memory.knowledge.brief.markdown import BriefEntry
from work_memory.model import Json

DEFAULT_TOKENS = 1200
MAX_TOKENS = 100_000


@dataclass(frozen=True, slots=True)
class BriefRequest:
    task: str = ""
    """Empty, or "project context", asks for where work stood, and for the standing knowledge."""
    files: Sequence[str] = ()
    symbols: Sequence[str] = ()
    tokens: int = DEFAULT_TOKENS
    as_of: str | None = None
    unasked: bool = False
    """For a hook: the bar is higher, there are fewer items, and a prompt never brings the standing brief."""
    skip_ids: Collection[str] = ()
    """Events that the agent was given before."""
    skip_session: str | None = None
    """The conversation that the agent is in."""
    agent: str = ""
    """The source of the agent that asks, such as `codex`. The notes that it loads by itself are left out."""
    is_follow_up: bool = False
    """For a hook: the user has said something in this conversation before."""
    with_conversations: bool = False
    """For a hook: quote related work too. The setting `hooks.prompt` turns this on for every request."""

    def __post_init__(self) -> None:
        if not 0 < self.tokens <= MAX_TOKENS:
            raise InputError(f"the budget must be from 1 to {MAX_TOKENS:,} tokens, not {self.tokens}")

    @property
    def is_standing(self) -> bool:
        """Whether it asks for what holds in the project, and not about a task."""
        task = " ".join(self.task[:100].lower().split())
        return task.strip(".?!\"'") in ("", "project context", "context") and not (task and self.unasked)


def opening_mark(event_id: str) -> str:
    """Among `skip_ids`, it says that the agent was given how this turn begins, and not the rest."""
    return f"opening of {event_id}"


@dataclass(slots=True)
class Brief:
    markdown: str = ""
    """Inside `<work-memory>` tags. Empty if it abstained."""
    reason: str = ""
    """Why it abstained."""
    tokens: int = 0
    items: list[BriefEntry] = field(default_factory=list)
    candidates: list[BriefEntry] = field(default_factory=list)
    """Everything that was considered, in or out."""
    unknowns: list[str] = field(default_factory=list)
    project: str = ""
    """The key of the project that it was made for."""

    @property
    def abstained(self) -> bool:
        return not self.items

    @property
    def event_ids(self) -> list[str]:
        return [each.event.event_id for each in self.items]

    def to_json(self) -> Json:
        groups = [[each.event.event_id for each in (lead, *lead.rivals)] for lead in self.items if lead.rivals]
        head = {"abstained": self.abstained, "reason": self.reason or None, "tokens": self.tokens}
        items = [each.to_json() for each in self.items]
        return head | {"items": items, "conflicts": groups, "unknowns": self.unknowns, "markdown": self.markdown}

    def preview(self) -> Json:
        rows = [
            each.to_json() | {"included": not each.left_out, "reason": each.left_out or each.why}
            for each in sorted(self.candidates, key=lambda each: (bool(each.left_out), -each.score))
        ]
        return self.to_json() | {"candidates": rows}
