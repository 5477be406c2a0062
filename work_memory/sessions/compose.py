"""From a session's outline to its digest."""

import re
from collections.abc import Callable, Iterable, Iterator

from work_memory import tags
from work_memory.model import Event
from work_memory.sessions import prompts, quoting
from work_memory.sessions.digest import GOAL, NO_REQUEST, OUTCOME, Digest, DigestLine, SessionTask, shown_tasks
from work_memory.sessions.ending import Ending
from work_memory.sessions.outline import Outline
from work_memory.sessions.quoting.open_ends import offer_in
from work_memory.sessions.quoting.titles import TITLE_WIDTH, title_of
from work_memory.sessions.step_quotes import AFTERWARDS_WIDTH, EARLIER_WIDTH, LAST_WIDTH, StepQuotes, under
from work_memory.sessions.steps import TaskStep
from work_memory.sessions.tasks import OWN_SUBJECT, by_task, concluding, has_substance
from work_memory.util.patterns import lazy_pattern

_INTENT = lazy_pattern(r"Primary Request and Intent\W*(.+?)(?:\n\s*(?:\d\.|#)|\Z)", re.DOTALL)
_MOST_CORRECTIONS = 12
_OFFER_WIDTH = 140
_ANSWERS_IN_SIGHT = 4


class Composer:
    """`said_in` gives a prompt without its boilerplate."""

    def __init__(
        self,
        outline: Outline,
        load: Callable[[Iterable[int]], dict[int, Event]],
        said_in: Callable[[str], str],
        is_refuted: Callable[[Event], object],
    ) -> None:
        self.outline, self.is_refuted = outline, is_refuted
        self.quotes = StepQuotes(outline, load, said_in, is_refuted)
        self.steps = self.quotes.steps
        self.groups = by_task(self.steps)
        self.ending = Ending(self.quotes, self.groups[-1])

    def headline(self) -> Digest:
        """Enough for a line in a list: the title, every task's facts, and the last one's request and outcome."""
        outline = self.outline
        tasks = [self._facts_of(group) for group in self.groups]
        self._quote(tasks, len(tasks) - 1)
        tasks[-1].outcome = tasks[-1].outcome or self.ending.commit()
        given = "" if self.is_refuted(Event(text=outline.title)) else " ".join(outline.title.split())
        if len(tasks) > 1:
            self._quote(tasks, 0, with_outcome=False)
        is_worded = tasks[0].request and not tasks[0].request.text.startswith(tags.ONLY_ATTACHED)
        title = quoting.shortened(given, 100) or ("" if is_worded else _named_by_git(tasks, outline.branch))
        title = title or next((task.title for task in tasks if task.title), "Untitled session")
        opening, ended = self.quotes.events[outline.opening], outline.exchanges[-1].ended
        is_minor = outline.is_automatic or not has_substance(self.groups[0]) or self._is_run_by_program()
        return Digest(opening, title, outline.branch, outline.started, ended, tasks, is_minor=is_minor)

    def complete(self, digest: Digest, between: int | None = None) -> Digest:
        """Add the rest to the headline. With `between`, only the tasks that `Digest.lines` then shows are quoted."""
        tasks = digest.tasks
        quoted = range(len(tasks)) if between is None else shown_tasks(tasks, between)
        for at in quoted[:-1]:
            self._quote(tasks, at)
        digest.ending = list(self.ending.afterwards())
        if (commit := self.ending.commit()) and commit != digest.outcome:
            digest.ending.append(commit)
        self.add_left(digest)
        said = self._corrections(self.steps if between is None else [each for at in quoted for each in self.groups[at]])
        digest.corrections = list({each.text: each for each in said}.values())[-_MOST_CORRECTIONS:]
        return digest

    def add_left(self, digest: Digest) -> Digest:
        """Add what is open or failing, and cut the outcome where it goes on to say the same."""
        digest.left = list(self.ending.left(self.outline.failed_check))
        digest.tasks[-1].outcome = digest.outcome and _up_to(digest.outcome, digest.left)
        return digest

    def _quote(self, tasks: list[SessionTask], at: int, *, with_outcome: bool = True) -> None:
        task, group = tasks[at], self.groups[at]
        task.request = self._request(group[0], self.steps[self.steps.index(group[0]) - 1] if at else None)
        task.beginning = None if task.request else self._beginning(group[0])
        if with_outcome or not task.request:
            task.outcome = self._outcome(group, is_first=not at, is_last=task is tasks[-1])
        task.title = self._title(task, group[0])
        if (step := concluding(group)) and not step.changes_work and task is not tasks[-1]:
            reaction = self.steps[self.steps.index(step) + 1].text
            task.is_questioned = bool(
                step.added or step.facts.remark or prompts.is_question(reaction) or prompts.is_interjection(reaction)
            )

    def _facts_of(self, group: list[TaskStep]) -> SessionTask:
        task = SessionTask(group[-1].facts.ended, changes_work=any(each.changes_work for each in group))
        task.is_vague = len(prompts.subject_words(group[0].text)) < OWN_SUBJECT
        for facts in (each.facts for each in group):
            task.files += [file for file in facts.files if file not in task.files]
            task.last_edit = facts.last_edit if facts.files else task.last_edit
            task.commits += [DigestLine("Committed", *each) for each in facts.commits]
            task.pull_requests += [DigestLine("Pull request", *each) for each in facts.pull_requests]
        task.commits = [each for each in task.commits if not self.is_refuted(Event(text=each.text))]
        return task

    def _request(self, lead: TaskStep, before: TaskStep | None) -> DigestLine | None:
        """Where the record lacks the request, or has only "continue", a compaction summary or a plan may retell it."""
        quotes = self.quotes
        summary = (
            None if before or not prompts.says_nothing(lead.text) else quotes.event(self.outline.compaction_summary)
        )
        if summary and (intent := _INTENT.search(summary.text)):
            return DigestLine(GOAL, quoting.request_of(intent[1]), summary.event_id)
        if lead.prompt and (text := quotes.prompt_of(lead)):
            # "Yes" says nothing without the question that the answer before it ends on.
            answer = quotes.event(before.facts.answer) if before and prompts.agrees(lead.text) else None
            question = offer_in(answer.text, _OFFER_WIDTH) if answer and not lead.is_slash_command else ""
            return DigestLine(GOAL, under(question, text) if question else text, lead.prompt.event_id)
        if plan := quotes.event(lead.facts.plan):
            return DigestLine(GOAL, quoting.plan_of(plan.text), plan.event_id)
        sent = quotes.event(lead.facts.prompt)
        if sent and sent.text.startswith(tags.ONLY_ATTACHED):
            return DigestLine(GOAL, quoting.shortened(sent.text, quoting.REQUEST_WIDTH), sent.event_id)
        return None

    def _beginning(self, lead: TaskStep) -> DigestLine | None:
        said = self.quotes.event(lead.facts.first_said)
        return DigestLine(NO_REQUEST, quoting.request_of(said.text, AFTERWARDS_WIDTH), said.event_id) if said else None

    def _title(self, task: SessionTask, lead: TaskStep) -> str:
        """A plan's heading or the prompt. If those name no work, as "continue" does, a commit or the outcome must."""
        plan = self.quotes.event(lead.facts.plan)
        if plan and plan.text.startswith("#") and not lead.is_plan:
            return title_of(plan.text)
        is_typed = lead.prompt and task.request and task.request.event_id == lead.prompt.event_id
        asked = lead.text if is_typed else task.request.text if task.request else ""
        title = "" if prompts.resume_question(asked) or prompts.says_nothing(asked) else title_of(asked)
        subject = next(filter(None, (each.text.partition(" ")[2] for each in task.commits)), "")
        if subject and not lead.is_slash_command and len(prompts.subject_words(title)) < 2:
            return quoting.shortened(subject, TITLE_WIDTH)
        return title or (title_of(told.text) if (told := task.request or task.outcome) else "")

    def _outcome(self, group: list[TaskStep], *, is_first: bool, is_last: bool) -> DigestLine | None:
        changed = [each.facts for each in group if each.changes_work]
        if (step := concluding(group)) is None or (changed and changed[-1].is_undone and not is_last):
            return None
        if not step.is_answered:
            plan = self.quotes.event(step.facts.plan)
            return self.quotes.reply("Planned", quoting.plan_of(plan.text), plan, step, group[0]) if plan else None
        is_retold = step.facts.is_compacted and not is_first
        label = "Answer after compaction, which may cover earlier tasks" if is_retold else OUTCOME
        return self.quotes.answer(label, step, group[0], LAST_WIDTH if is_last else EARLIER_WIDTH)

    def _corrections(self, steps: list[TaskStep]) -> Iterator[DigestLine]:
        for step in steps:
            typed = {id(each.prompt): each.text for each in (step, *step.added) if not each.is_plan}
            sent = [each.prompt for each in (step, *step.added) if not each.is_plan]
            said = filter(None, [*sent, *map(self.quotes.events.get, step.facts.replies)])
            for event in sorted(said, key=lambda each: each.timestamp):
                if self.is_refuted(event):
                    continue
                if tags.REPLY in event.tags or tags.REJECTION in event.tags:
                    question, _, reply = event.text.rpartition("\n\n") if event.text[0] == ">" else ("", "", event.text)
                    text = " → ".join(quoting.request_of(part, 160) for part in (question, reply) if part)
                    yield DigestLine("User chose" if question else "User said earlier", text, event.event_id)
                elif rules := self._own_rules(typed.get(id(event)) or self.quotes.said_in(event.text), step):
                    yield DigestLine("User said earlier", quoting.shortened(" … ".join(rules), 300), event.event_id)

    def _own_rules(self, prompt: str, step: TaskStep) -> list[str]:
        """Without those that the user pasted from the agent's last answers, as people do to ask about them."""
        if not (rules := prompts.rules_in(prompt)):
            return []
        before = self.steps[: self.steps.index(step)][-_ANSWERS_IN_SIGHT:]
        numbers = [number for each in before for number in (each.facts.report, each.facts.answer)]
        self.quotes.load(numbers)
        answers = [each.text for each in map(self.quotes.events.get, numbers) if each]
        return [rule for rule in rules if not prompts.is_copied(rule, answers)]

    def _is_run_by_program(self) -> bool:
        """One prompt that changed nothing, and that was a template or was answered in JSON."""
        only = self.steps[0]
        if len(self.outline.exchanges) > 1 or only.facts.files or only.facts.commits:
            return False
        self.quotes.load([only.facts.answer])
        answer = self.quotes.events.get(only.facts.answer)
        return bool(only.prompt and not only.text) or bool(answer and answer.text.startswith("{"))


def _named_by_git(tasks: list[SessionTask], branch: str) -> str:
    """A commit's subject or the branch, for a session whose request is not recorded, as one in an attached file."""
    subjects = (commit.text.partition(" ")[2] for task in tasks for commit in task.commits)
    is_telling = len(prompts.subject_words(branch)) >= 2
    return quoting.shortened(next(filter(None, subjects), branch if is_telling else ""), TITLE_WIDTH)


def _up_to(outcome: DigestLine, left: list[DigestLine]) -> DigestLine:
    """The outcome without its last sentence, if that is given again as what is left."""
    for each in left:
        before, is_there, after = outcome.text.partition(each.text)
        if is_there and not after and (stop := before.rfind(". ")) > max(0, before.find("” → ")):
            return outcome._replace(text=before[: stop + 1])
    return outcome
