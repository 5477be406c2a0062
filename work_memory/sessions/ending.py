"""How a session ended: what followed the outcome of its last task, and what was left open."""

import re
from collections.abc import Iterator
from itertools import takewhile

from work_memory.model import Event
from work_memory.sessions import prompts, quoting
from work_memory.sessions.digest import DigestLine
from work_memory.sessions.git_facts import printed_by
from work_memory.sessions.quoting.open_ends import left_in
from work_memory.sessions.step_quotes import AFTERWARDS_WIDTH, EARLIER_WIDTH, StepQuotes
from work_memory.sessions.steps import TaskStep
from work_memory.sessions.tasks import concluding
from work_memory.util.patterns import lazy_pattern

_OPEN_TASK = lazy_pattern(r"^- \[([ ~])\] (.+)", re.MULTILINE)
_FAILURE = lazy_pattern(r"fail|error|exception|panic", re.IGNORECASE)
_PASS = lazy_pattern(r"\(pass\)|[✓✔]|\bPASS|^ok\b|\b0 (?:fail|error)")
_CUT_OFF = "No closing answer recorded"
_MOST_AFTERWARDS = 2


class Ending:
    """`task` has the steps of the last task."""

    def __init__(self, quotes: StepQuotes, task: list[TaskStep]) -> None:
        self._quotes, self._lead, self._concluded = quotes, task[0], concluding(task)
        first, *rest = quotes.steps[quotes.steps.index(self._concluded or self._lead) :]
        self._steps = [first, *(each for each in rest if not each.is_idle)]
        self._worked = worked = next((each for each in reversed(self._steps) if each.facts.has_worked), self._steps[-1])
        facts = worked.facts
        self._is_cut_off = facts.has_worked and not worked.is_answered and bool(facts.files or not facts.plan)

    def commit(self) -> DigestLine | None:
        """Where no answer tells of the last work, the subject of its commit may."""
        facts, line = self._worked.facts, None
        if self._is_cut_off and facts.unconfirmed_commit:
            line = DigestLine("Ran git commit, with no hash recorded", *facts.unconfirmed_commit)
        elif self._is_cut_off and facts.commits:
            line = DigestLine("Committed, with no closing answer", *facts.commits[-1])
        return None if line is None or self._quotes.is_refuted(Event(text=line.text)) else line

    def afterwards(self) -> Iterator[DigestLine]:
        """A step that changed files is never passed over, since it dates the outcome."""
        answered = [each for each in self._steps if each.is_answered and each is not self._concluded]
        for each in answered:
            has_changed = bool(each.facts.files or each.facts.has_reverted)
            if has_changed or each in answered[-_MOST_AFTERWARDS:]:
                label = "Then, with more changes" if has_changed else "Then"
                is_brief = prompts.only_ships(each.text) and not has_changed
                yield from filter(
                    None, [self._quotes.answer(label, each, self._lead, AFTERWARDS_WIDTH, is_brief=is_brief)]
                )
        if self._is_cut_off and (passed := self._quotes.event(self._worked.facts.passed_check)):
            yield DigestLine("Passed when last run", _checks_in(passed), passed.event_id)

    def left(self, failed_check: int) -> Iterator[DigestLine]:
        """Only the last step in which the agent did anything can say what is left."""
        quotes, last, worked = self._quotes, self._steps[-1], self._worked
        if self._is_cut_off:
            yield from filter(None, self._last_words())
        yield from self._open_tasks()
        failed = quotes.event(failed_check)
        latest = (worked, *worked.added)[-1].prompt
        # The user may have mended it between two prompts.
        if failed and not (latest and failed.timestamp < latest.timestamp):
            yield DigestLine("Failed when last run", _failure(failed), failed.event_id)
        if not last.facts.has_worked:
            yield from filter(None, [self._unanswered("No answer recorded", last)])
            return
        for source in filter(None, map(quotes.event, (worked.facts.away_summary, worked.facts.answer))):
            if found := left_in(source.text):
                yield from (DigestLine(label, text, source.event_id) for label, text in found)
                break

    def _open_tasks(self) -> Iterator[DigestLine]:
        """Talk alone leaves a task list as true as it was."""
        done = (each.facts for each in reversed(self._quotes.steps))
        number = next((each.task_list for each in done if each.task_list or each.files or each.has_run), 0)
        if listed := self._quotes.event(number):
            tasks = _OPEN_TASK.findall(listed.text)
            if any(box == " " or not self._worked.facts.answer for box, _ in tasks):
                text = quoting.shortened("; ".join(task for _, task in tasks), 260)
                yield DigestLine("Open in its task list", text, listed.event_id)

    def _last_words(self) -> Iterator[DigestLine | None]:
        """Unless a later step changed things. If they are not of the last step, its request follows."""
        steps = self._steps[: self._steps.index(self._worked) + 1]
        unfinished = takewhile(lambda each: not each.is_answered, reversed(steps))
        spoke = next(
            (each for each in unfinished if each.facts.last_said or each.facts.files or each.facts.commits), steps[-1]
        )
        yield (said := self._last_said(spoke))
        if not (said and spoke is self._worked):
            yield self._unanswered(_CUT_OFF, self._worked)

    def _last_said(self, step: TaskStep) -> DigestLine | None:
        """From its start, since "Let me run the tests" is then no filler."""
        if (said := self._quotes.event(step.facts.last_said)) is None:
            return None
        label = "Last said" if step.facts.answer else f"{_CUT_OFF}; last said"
        label += ", before its last edits" if said.edited else ""
        return self._quotes.reply(label, quoting.request_of(said.text, EARLIER_WIDTH), said, step, self._lead)

    def _unanswered(self, label: str, step: TaskStep) -> DigestLine | None:
        text = self._quotes.prompt_of(step, 160)
        return DigestLine(label, f"“{text}”", step.prompt.event_id) if step.prompt and text else None


def _checks_in(event: Event) -> str:
    from work_memory.capture.outcome.command_line import steps_of

    checks = (step.line.removesuffix(" 2>&1") for step in steps_of(event.command_text or "") if step.is_check)
    return f"`{quoting.shortened(' && '.join(checks), 90)}`"


def _failure(event: Event) -> str:
    lines = [" ".join(line.split()) for line in printed_by(event).splitlines() if line.strip()]
    telling = next((line for line in lines if _FAILURE.search(line) and not _PASS.search(line)), "")
    return " → ".join(filter(None, [_checks_in(event), quoting.shortened(telling, 130)]))
