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

    @property
    def is_slash_command(self) -> bool:
        return bool(self.prompt and tags.SLASH_COMMAND in self.prompt.tags)


def by_task(asked: list[TaskStep]) -> list[list[TaskStep]]:
    groups: list[list[TaskStep]] = []
    for each in _meant(asked):
        subject = prompts.subject_words(each.text)
        needed = OWN_SUBJECT - 1 if each.facts.files or each.facts.plan else OWN_SUBJECT
        is_own = len(subject) >= needed and not prompts.is_chore(each.text) and not prompts.resume_question(each.text)
        is_own = is_own or (bool(groups) and _is_other_work(each, groups[-1]))
        # A prompt that was cut off and sent again, perhaps with more, is the same task.
        is_repeat = bool(groups) and not groups[-1][-1].facts.answer and groups[-1][0].text[:60] == each.text[:60]
        # What the user calls out while the agent is at work steers that work.
        is_steering = bool(groups) and _is_cut_off(groups[-1][-1]) and prompts.is_interjection(each.text)
        is_first = bool(groups) and not has_substance(groups[-1]) and not _takes_up(each, groups[-1][0])
        if not groups or is_first or (is_own and not (is_repeat or is_steering or is_aside(each))):
            groups.append([])
        groups[-1].append(each)
    return groups


def _meant(asked: list[TaskStep]) -> list[TaskStep]:
    """Without a prompt that the user took back before it changed anything."""
    return [
        each
        for each, following in zip(asked, [*asked[1:], None], strict=True)
        if each.facts.files or each.facts.commits or not (following and prompts.takes_back(following.text))
    ]


def _is_other_work(asked: TaskStep, group: list[TaskStep]) -> bool:
    """Whether a prompt of few words led to edits that would be mistaken for the result of the task before it."""
    if not asked.facts.files:
        return False
    if asked.is_slash_command:
        return not prompts.is_shipping(asked.text)
    work = (each for each in group if not prompts.only_ships(each.text))
    is_unrelated = not any(each.facts.files or prompts.names_broken_check(each.text) for each in work)
    return is_unrelated and prompts.names_broken_check(asked.text) and bool(group[-1].facts.answer)


def _takes_up(asked: TaskStep, lead: TaskStep) -> bool:
    """Whether it only agrees to what came of a short request, as "do both" does after a review."""
    return lead.facts.has_run and bool(lead.text) and not prompts.subject_words(asked.text)


def has_substance(group: list[TaskStep]) -> bool:
    if any(each.facts.files or each.facts.commits or each.facts.pull_requests or each.facts.plan for each in group):
        return True
    lead = group[0]
    says_enough = len(prompts.subject_words(lead.text)) >= (2 if lead.facts.has_worked else OWN_SUBJECT)
    # A quota may run out on "fix the tests".
    was_begun = _is_cut_off(lead) and (lead.is_slash_command or len(lead.text.split()) > 2)
    is_skill = lead.is_slash_command and lead.facts.has_run and not prompts.is_chore(lead.text)
    return (says_enough or was_begun or is_skill) and not prompts.resume_question(lead.text)


def _is_cut_off(asked: TaskStep) -> bool:
    facts = asked.facts
    return facts.is_waiting or (facts.has_worked and not facts.answer and not (facts.plan and not facts.files))


def is_aside(asked: TaskStep) -> bool:
    return not (asked.facts.files or asked.facts.plan or asked.facts.commits) and prompts.refers_back(asked.text)


def is_farewell(asked: TaskStep) -> bool:
    return asked.text.strip("/.! ").lower() in ("exit", "quit", "clear", "bye", "thanks", "thank you")
