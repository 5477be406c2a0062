"""Dividing a session's exchanges into tasks. Most prompts only keep the task before them going."""

from dataclasses import dataclass

from work_memory import tags
from work_memory.model import Event
from work_memory.sessions import prompts
from work_memory.sessions.outline import ExchangeFacts

OWN_SUBJECT = 3
"""A prompt with fewer words of its own than this only keeps a task going, unless it leads to edits."""


@dataclass(slots=True)
class TaskStep:
    """An exchange, with what the user really said in its prompt."""

    facts: ExchangeFacts
    prompt: Event | None
    text: str

    @property
    def is_plan(self) -> bool:
        return bool(self.prompt and tags.PLAN in self.prompt.tags)


def by_task(asked: list[TaskStep]) -> list[list[TaskStep]]:
    groups: list[list[TaskStep]] = []
    for each in asked:
        subject = prompts.subject_words(each.text)
        needed = OWN_SUBJECT - 1 if each.facts.files or each.facts.plan else OWN_SUBJECT
        is_own = len(subject) >= needed and not prompts.is_chore(each.text) and not prompts.resume_question(each.text)
        # A prompt that was cut off and sent again, perhaps with more, is the same task.
        is_repeat = bool(groups) and not groups[-1][-1].facts.answer and groups[-1][0].text[:60] == each.text[:60]
        # What the user calls out while the agent is at work steers that work.
        is_steering = bool(groups) and _is_cut_off(groups[-1][-1]) and prompts.is_interjection(each.text)
        is_first = bool(groups) and not has_substance(groups[-1])
        if not groups or is_first or (is_own and not (is_repeat or is_steering or is_aside(each))):
            groups.append([])
        groups[-1].append(each)
    return groups


def has_substance(group: list[TaskStep]) -> bool:
    if any(each.facts.files or each.facts.commits or each.facts.pull_requests or each.facts.plan for each in group):
        return True
    lead = group[0]
    says_enough = len(prompts.subject_words(lead.text)) >= (2 if lead.facts.has_worked else OWN_SUBJECT)
    was_begun = _is_cut_off(lead) and len(lead.text.split()) > 2  # as when a quota runs out on "fix the tests"
    return (says_enough or was_begun) and not prompts.resume_question(lead.text)


def _is_cut_off(asked: TaskStep) -> bool:
    return asked.facts.has_worked and not asked.facts.answer and not (asked.facts.plan and not asked.facts.files)


def is_aside(asked: TaskStep) -> bool:
    return not (asked.facts.files or asked.facts.plan or asked.facts.commits) and prompts.refers_back(asked.text)


def is_farewell(asked: TaskStep) -> bool:
    return asked.text.strip("/.! ").lower() in ("exit", "quit", "clear", "bye", "thanks", "thank you")
