"""A session's steps. Each is a request, with all that the user added to it before the agent reported back."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from work_memory import tags
from work_memory.model import Event
from work_memory.sessions import prompts
from work_memory.sessions.outline import ExchangeFacts


@dataclass(eq=False, repr=False)
class TaskStep:
    facts: ExchangeFacts
    prompt: Event | None
    text: str
    """What the user really said in the prompt."""
    added: tuple["TaskStep", ...] = ()
    """The exchanges that only steered this one. Their facts are part of its own."""

    @property
    def is_plan(self) -> bool:
        return self._is_tagged(tags.PLAN)

    @property
    def is_slash_command(self) -> bool:
        return self._is_tagged(tags.SLASH_COMMAND)

    @property
    def changes_work(self) -> bool:
        """Whether it edited files or took edits back, other than on the way to a commit or two."""
        only_ships = len(self.facts.commits) <= 2 and prompts.only_ships(self.text)
        has_changed = bool(self.facts.files or self.facts.has_reverted)
        return (has_changed and not only_ships) or any(each.changes_work for each in self.added)

    @property
    def has_shipped(self) -> bool:
        return bool(self.facts.commits or self.facts.pull_requests)

    @property
    def is_answered(self) -> bool:
        return bool(self.facts.report or (self.facts.answer and not self.facts.is_waiting))

    @property
    def is_cut_off(self) -> bool:
        facts = self.facts
        return facts.is_waiting or (facts.has_worked and not facts.answer and not (facts.plan and not facts.files))

    @property
    def is_idle(self) -> bool:
        """For a farewell, and for a command such as /context that the agent's app carries out by itself."""
        is_farewell = self.text.strip("/.! ").lower() in ("exit", "quit", "clear", "bye", "thanks", "thank you")
        return (is_farewell and not self.facts.files) or (self.is_slash_command and not self.facts.has_worked)

    def steers(self, before: "TaskStep") -> bool:
        """Whether it was called out while the agent was at work, or corrects or resumes work that was cut off."""
        if not self.facts.has_worked or self.is_plan:
            return False
        resumes = bool(self.prompt) and not self.is_slash_command and prompts.agrees(self.text)
        is_about_it = before.is_cut_off and not before.is_answered and (resumes or prompts.is_interjection(self.text))
        return self._is_tagged(tags.QUEUED) or is_about_it

    def _is_tagged(self, tag: str) -> bool:
        return bool(self.prompt and tag in self.prompt.tags)


def merged_steps(exchanges: Iterable[TaskStep]) -> list[TaskStep]:
    """The record does not tell which of several prompts an answer is to, so they make one step."""
    steps: list[TaskStep] = []
    for each in exchanges:
        if steps and each.steers(last := steps[-1]):
            steps[-1] = replace(last, facts=_together(last.facts, each.facts), added=(*last.added, each))
        else:
            steps.append(each)
    return steps


def _together(first: ExchangeFacts, then: ExchangeFacts) -> ExchangeFacts:
    has_changed = bool(then.files or then.commits or then.has_reverted)
    return replace(
        then,
        prompt=first.prompt,
        replies=first.replies + then.replies,
        remark=then.remark or (0 if then.files else first.remark),
        plan=then.plan or first.plan,
        first_said=first.first_said or then.first_said,
        last_said=then.last_said or (0 if has_changed else first.last_said),
        has_run=first.has_run or then.has_run,
        has_reverted=first.has_reverted or then.has_reverted,
        is_undone=then.is_undone if then.files else first.is_undone,
        is_compacted=first.is_compacted or then.is_compacted,
        files=list(dict.fromkeys(first.files + then.files)),
        last_edit=then.last_edit or first.last_edit,
        commits=first.commits + then.commits,
        pull_requests=first.pull_requests + then.pull_requests,
        task_list=then.task_list or (0 if has_changed or then.has_run else first.task_list),
    )
