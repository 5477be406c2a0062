"""The turns of a conversation's page, made ready to read."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from work_memory import tags
from work_memory.browse.conversation import ConversationPage, ConversationTurn
from work_memory.model import Event
from work_memory.web.markdown import Prose

PART = 12_000
"""Characters shown at once of the turn that the reader opened."""
_CLIPS = {"step": 700, "plan": 1_200}
_CLIP = 3_000
"""Characters shown of the others."""
_QUESTION = re.compile(r"(?:>.*\n)+")
_FENCE = re.compile(r"^ {0,3}(```.{0,40})", re.MULTILINE)


@dataclass(slots=True)
class TurnText:
    html: Markup
    """Empty for a command, which is never Markdown."""
    text: str
    part: int
    """Zero if it is only the opening."""
    parts: int
    """Above 1 if there is more text than is shown."""


def turn_texts(page: ConversationPage, part: int, at: int) -> dict[str, TurnText]:
    """By event id. The opened turn shows its `part`, or else that with the character `at`. Both count from 1."""
    prose, opened, texts = Prose(), page.event, {}
    turns = [turn for entry in page.outline for turn in entry.turns]
    # A session's own address is that of its first turn, which is then not what the reader came for.
    if part or at or opened.event_id != page.session.opening.event_id:
        bounds = _bounds(opened.text, PART)
        texts[opened.event_id] = _text(
            prose, opened, bounds, min(part or bisect_right(bounds, max(0, at - 1)), len(bounds) - 1)
        )
    for turn in sorted(turns, key=lambda each: each.kind == "step"):
        if (event := turn.event).event_id not in texts:
            clip = _CLIPS.get(turn.kind, _CLIP)
            # A few more lines are not worth a press.
            bounds = _bounds(event.text[: 2 * clip], clip) if len(event.text) > clip * 5 // 4 else [0, len(event.text)]
            texts[event.event_id] = _text(prose, event, bounds, 0)
    return texts


def runs(turns: list[ConversationTurn]) -> list[tuple[bool, list[ConversationTurn]]]:
    """The turns in a row that are steps, which fold away together, and those that are not."""
    return [(is_step, list(run)) for is_step, run in groupby(turns, key=lambda each: each.kind == "step")]


def is_markdown(event: Event) -> bool:
    """Agents write it. What people type and paste has its signs for other reasons."""
    return event.role == "assistant" or tags.PLAN in event.tags or tags.SUMMARY in event.tags


def _text(prose: Prose, event: Event, bounds: list[int], part: int) -> TurnText:
    start, end = bounds[max(part, 1) - 1], bounds[max(part, 1)]
    text, html = event.text[start:end], Markup()
    if event.event_type != "command":
        fences = _FENCE.findall(event.text, 0, start)
        reopened = f"{fences[-1]}\n" if len(fences) % 2 else ""
        html = (prose.render if is_markdown(event) else prose.as_typed)(reopened + text)
        if tags.REPLY in event.tags and (asked := _QUESTION.match(text)):
            html = prose.render(asked[0]) + prose.as_typed(text[asked.end() :])
    return TurnText(html, text, part, len(bounds) - 1)


def _bounds(text: str, size: int) -> list[int]:
    """Where each part starts, after a line or a word if there is one near, and then the end."""
    bounds = [0]
    while (end := bounds[-1] + size) < len(text):
        bounds.append(text.rfind("\n", end - size // 4, end) + 1 or text.rfind(" ", end - size // 4, end) + 1 or end)
    return [*bounds, len(text)]
