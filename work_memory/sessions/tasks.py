"""Dividing a session's exchanges into tasks. Most prompts only keep the task before them going.

The wording of prompts decides here which exchanges a digest shows, and never what it claims of them.
"""

from itertools import dropwhile

from work_memory import tags
from work_memory.model import Event
from work_memory.sessions import prompts
from work_memory.sessions.outline import ExchangeFacts

OWN_SUBJECT = 3
"""A prompt with fewer words of its own than this only keeps a task going, unless it leads to edits."""


class TaskStep:
    """An exchange, with what the user really said in its prompt."""

    def __init__(self, facts: ExchangeFacts, prompt: Event | None, text: str) -> None:
        self.facts, self.prompt, self.text = facts, prompt, text

    @property
    def is_plan(self) -> bool:
        return bool(self.prompt and tags.PLAN in self.prompt.tags)

    @property
    def is_slash_command(self) -> bool:
        return bool(self.prompt and tags.SLASH_COMMAND in self.prompt.tags)

    @property
    def changes_work(self) -> bool:
        """Whether it edited files or took edits back, other than on the way to a commit or two."""
        only_ships = len(self.facts.commits) <= 2 and prompts.only_ships(self.text)
        return bool(self.facts.files or self.facts.has_reverted) and not only_ships

    @property
    def is_answered(self) -> bool:
        return bool(self.facts.report or (self.facts.answer and not self.facts.is_waiting))


def by_task(asked: list[TaskStep]) -> list[list[TaskStep]]:
    """A greeting before the first real request is no task, unless there is nothing else."""
    groups: list[list[TaskStep]] = []
    has_begun = False
    for each in _meant(asked):
        has_begun = has_begun or (bool(groups) and has_substance(groups[-1]))
        subject = prompts.subject_words(each.text)
        needed = OWN_SUBJECT - 1 if each.facts.files or each.facts.plan else OWN_SUBJECT
        is_own = len(subject) >= needed and not prompts.is_chore(each.text) and not prompts.resume_question(each.text)
        is_own = (is_own and not _is_aside(each)) or (bool(groups) and _is_other_work(each, groups[-1]))
        # A prompt that was cut off and sent again, perhaps with more, is the same task.
        is_repeat = bool(groups) and not groups[-1][-1].facts.answer and groups[-1][0].text[:60] == each.text[:60]
        # So is a plan that is sent to be carried out, where only that plan stood for the request.
        if groups and each.is_plan and not any(one.changes_work for one in groups[-1]):
            is_repeat = groups[-1][0].prompt is None or groups[-1][0].is_plan
        is_steering = bool(groups) and steers(each, groups[-1][-1])
        is_first = bool(groups) and not has_begun and not _takes_up(each, groups[-1][0])
        if not groups or is_first or (is_own and not (is_repeat or is_steering)):
            groups.append([])
        groups[-1].append(each)
    return list(dropwhile(lambda group: not has_substance(group), groups)) or groups


def steers(asked: TaskStep, before: TaskStep) -> bool:
    """What the user calls out while the agent is at work steers that work."""
    is_queued = bool(asked.prompt and tags.QUEUED in asked.prompt.tags)
    return is_queued or (_is_cut_off(before) and prompts.is_interjection(asked.text))


def _meant(asked: list[TaskStep]) -> list[TaskStep]:
    """Without a prompt that the user took back before it changed anything."""
    return [
        each
        for each, following in zip(asked, [*asked[1:], None], strict=True)
        if each.facts.files or each.facts.commits or not (following and prompts.takes_back(following.text))
    ]


def _is_other_work(asked: TaskStep, group: list[TaskStep]) -> bool:
    """However little a prompt says, work that follows a report of changes makes that report a thing of the past."""
    changed = [at for at, each in enumerate(group) if each.changes_work]
    is_reported = bool(changed) and any(each.is_answered for each in group[changed[-1] :])
    if asked.changes_work:
        return asked.prompt is None or asked.is_slash_command or is_reported
    is_routine = asked.facts.commits or asked.facts.pull_requests or prompts.is_chore(asked.text)
    return is_reported and asked.facts.has_run and asked.is_answered and _goes_on(asked) and not is_routine


def concluding(group: list[TaskStep]) -> TaskStep | None:
    """The exchange that reports a task's work, and not the "Committed." that followed it. None is before a change."""
    changed = [at for at, each in enumerate(group) if each.changes_work]
    since = group[changed[-1] :] if changed else group
    done = [each for each in since if each.is_answered or (each.facts.plan and not changed)]
    # With no edits, the work is in commands or plans, and a second try makes the first answer out of date.
    acted = [each for each in done if each.facts.plan or (each.facts.has_run and _goes_on(each))]
    return acted[-1] if acted and not changed else next(iter(done), None)


def _goes_on(asked: TaskStep) -> bool:
    return not (asked.is_slash_command or prompts.is_question(asked.text) or prompts.only_ships(asked.text))


def _takes_up(asked: TaskStep, lead: TaskStep) -> bool:
    """Whether it only agrees to what came of a short request, as "do both" does after a review."""
    return lead.facts.has_run and bool(lead.text) and not prompts.subject_words(asked.text)


def has_substance(group: list[TaskStep]) -> bool:
    done = (each.facts for each in group)
    if any(each.files or each.has_reverted or each.commits or each.pull_requests or each.plan for each in done):
        return True
    lead = group[0]
    if lead.prompt is None:  # Or a later remark would pass for the goal.
        return lead.is_answered
    says_enough = len(prompts.subject_words(lead.text)) >= (2 if lead.facts.has_worked else OWN_SUBJECT)
    # "Why is CI failing?" has no subject of its own, and a quota may run out on "fix the tests".
    was_begun = (_is_cut_off(lead) or lead.facts.has_run) and len(lead.text.split()) > 2
    was_begun = was_begun or (_is_cut_off(lead) and lead.is_slash_command)
    is_skill = lead.is_slash_command and lead.facts.has_run and not prompts.is_chore(lead.text)
    return (says_enough or was_begun or is_skill) and not prompts.resume_question(lead.text)


def _is_cut_off(asked: TaskStep) -> bool:
    facts = asked.facts
    return facts.is_waiting or (facts.has_worked and not facts.answer and not (facts.plan and not facts.files))


def _is_aside(asked: TaskStep) -> bool:
    return not (asked.facts.files or asked.facts.plan or asked.facts.commits) and prompts.refers_back(asked.text)


def is_idle(asked: TaskStep) -> bool:
    """For a farewell, and for a command such as /context that the agent's app carries out by itself."""
    is_farewell = asked.text.strip("/.! ").lower() in ("exit", "quit", "clear", "bye", "thanks", "thank you")
    return (is_farewell and not asked.facts.files) or (asked.is_slash_command and not asked.facts.has_worked)
