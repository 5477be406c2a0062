"""A window of a conversation, made ready to read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from work_memory.model import Event
from work_memory.service import MemoryService
from work_memory.web.markdown import Prose

PART = 12_000
"""Characters shown at once of the event that the reader opened."""
CLIP = 2_500
"""Characters shown of each event around it."""
WINDOWS = {"": (6, 14), "earlier": (20, 0), "later": (0, 20)}
"""How many events are read before and after it: on opening, and on asking for more at either end."""
MARKED_WORDS = 8
_FENCE = re.compile(r"^ {0,3}(```.{0,40})", re.MULTILINE)


@dataclass(slots=True)
class Turn:
    event: Event
    html: Markup
    """Empty for a command, which is never Markdown."""
    text: str
    part: int
    parts: int
    """Above 1 if there is more text than is shown."""


@dataclass(slots=True)
class TurnRange:
    title: str | None
    event: Event
    turns: list[Turn]
    earlier: Event | None
    """The event next to the first turn, if the conversation has one."""
    later: Event | None


def open_window(service: MemoryService, event_id: str, side: str, part: int, words: Sequence[str]) -> TurnRange:
    """`part` counts from 1. With 0, a long text opens at the part that has most of the words."""
    before, after = WINDOWS.get(side, WINDOWS[""])
    passage = service.show(event_id, before=before + 1, after=after + 1)
    prose, event, backward = Prose(), passage.event, passage.before[::-1]
    opened = _turn(prose, event, CLIP, 1) if side else _turn(prose, event, PART, part or _best_part(event.text, words))
    following = [_turn(prose, each, CLIP, 1) for each in passage.after[:after]]
    preceding = [_turn(prose, each, CLIP, 1) for each in backward[:before]]
    beyond = (next(iter(events), None) for events in (backward[before:], passage.after[after:]))
    return TurnRange(passage.session_title, event, [*preceding[::-1], opened, *following], *beyond)


def _turn(prose: Prose, event: Event, size: int, part: int) -> Turn:
    bounds = _bounds(event.text, size)
    part = min(part, len(bounds) - 1)
    start = bounds[part - 1]
    text = event.text[start : bounds[part]]
    fences = _FENCE.findall(event.text, 0, start)
    reopened = f"{fences[-1]}\n" if len(fences) % 2 else ""
    html = Markup() if event.event_type == "command" else prose.render(reopened + text)
    return Turn(event, html, text, part, len(bounds) - 1)


def _bounds(text: str, size: int) -> list[int]:
    """Where each part starts, after a line or a word if there is one near, and then the end."""
    bounds = [0]
    while (end := bounds[-1] + size) < len(text):
        bounds.append(text.rfind("\n", end - size // 4, end) + 1 or text.rfind(" ", end - size // 4, end) + 1 or end)
    return [*bounds, len(text)]


def _best_part(text: str, words: Sequence[str]) -> int:
    bounds = _bounds(text, PART)
    return max(
        range(1, len(bounds)),
        key=lambda part: sum(text.find(word, bounds[part - 1], bounds[part]) >= 0 for word in words),
    )
