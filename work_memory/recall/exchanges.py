"""A session's exchanges. Each is a prompt with all that the agent did until it handed back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from work_memory import tags
from work_memory.model import Event

_ADDITIONS = frozenset((tags.REPLY, tags.REJECTION, tags.ATTACHMENT))
_NOT_ANSWERS = frozenset((tags.SUMMARY, tags.TASK_LIST, tags.PLAN))
_GOES_ON = re.compile(r"(?:^|[.!:]\s+|\n)(?:Now,? l|L)et me (?!know)[^\n]{0,160}[.:]\Z|\w:\Z")


@dataclass(slots=True)
class Exchange:
    prompt: Event | None = None
    """A typed prompt, a slash command, or an approved plan that was sent as one. None if the record lacks it."""
    replies: list[Event] = field(default_factory=list)
    """What the user added: answers to questions, reasons for refusing, and prompts sent before the agent began."""
    events: list[Event] = field(default_factory=list)
    """All of it in order, with the prompt, commands, summaries, task lists and the turns of subagents."""
    answer: Event | None = None
    """The closing answer. None if the agent was still at work when the exchange ended."""
    plan: Event | None = None
    """The last plan that the agent proposed here, unless the user rejected it."""

    @property
    def conclusion(self) -> Event | None:
        """The closing answer, or else the plan."""
        return self.answer or self.plan


def split_exchanges(events: Sequence[Event]) -> list[Exchange]:
    """Divide one session's events, given in order. Every event is in exactly one exchange.

    A subagent's turn neither opens nor concludes an exchange, unless the whole session is automatic.
    """
    is_automatic = all(tags.SUBAGENT in event.tags for event in events if event.event_type == "turn")
    exchanges: list[Exchange] = []
    has_begun = False
    for event in events:
        is_main = is_automatic or tags.SUBAGENT not in event.tags
        opens = is_main and (_is_prompt(event) or (tags.APPROVED in event.tags and _is_plan_sent(exchanges)))
        if not exchanges or (opens and (has_begun or exchanges[-1].prompt is None)):
            if exchanges and tags.QUEUED in event.tags:  # The agent had not handed back.
                exchanges[-1].answer = None
            exchanges.append(Exchange(event if opens else None))
            has_begun = False
        current = exchanges[-1]
        current.events.append(event)
        if event is not current.prompt:
            if is_main:
                _take(current, event)
            has_begun = has_begun or not (opens or event.role == "user" or event.event_type == "note")
        has_begun = has_begun or bool(event.edited)
    return exchanges


def is_answer(event: Event) -> bool:
    """Whether it is the agent's own prose, and not a plan, a summary or a task list."""
    return event.event_type == "turn" and event.role == "assistant" and _NOT_ANSWERS.isdisjoint(event.tags)


def _is_prompt(event: Event) -> bool:
    if event.event_type != "turn":
        return False
    if event.role == "system":
        return tags.SLASH_COMMAND in event.tags or tags.SUBAGENT in event.tags
    return event.role == "user" and _ADDITIONS.isdisjoint(event.tags)


def _is_plan_sent(before: Sequence[Exchange]) -> bool:
    """An approved plan came as a prompt if it opens the session, or if the agent had stopped at one with no verdict."""
    return not before or bool(before[-1].plan and tags.APPROVED not in before[-1].plan.tags)


def _announces_more(text: str) -> bool:
    """The history keeps no calls that only read, so the words alone may show that the agent was cut off."""
    found = _GOES_ON.search(text[-200:]) if len(text) < 600 else None
    return bool(found) and not re.search(r"[.!?] [A-Z]", found[0][3:] if found else "")


def _take(exchange: Exchange, event: Event) -> None:
    """An answer that commands, edits, a plan or a question follow was narration on the way, so it closes nothing."""
    if event.event_type == "command":
        exchange.answer = None
    elif is_answer(event):
        exchange.answer = None if event.edited or _announces_more(event.text) else event
    elif tags.PLAN in event.tags:
        exchange.answer, exchange.plan = None, None if tags.REJECTED in event.tags else event
    elif _is_prompt(event) or tags.REPLY in event.tags or tags.REJECTION in event.tags:
        exchange.answer = None
        exchange.replies.append(event)
