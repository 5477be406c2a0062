"""From a session's outline to its digest."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, takewhile

from work_memory import tags
from work_memory.model import Event
from work_memory.sessions import prompts, quoting
from work_memory.sessions.digest import GOAL, NO_REQUEST, OUTCOME, Digest, DigestLine, SessionTask, shown_tasks
from work_memory.sessions.outline import ExchangeFacts, Outline, printed_by
from work_memory.sessions.tasks import OWN_SUBJECT, TaskStep, by_task, concluding, has_substance, is_idle, steers
from work_memory.util.patterns import lazy_pattern

_OPEN_TASK = lazy_pattern(r"^- \[([ ~])\] (.+)", re.MULTILINE)
_INTENT = lazy_pattern(r"Primary Request and Intent\W*(.+?)(?:\n\s*(?:\d\.|#)|\Z)", re.DOTALL)
_FAILURE = lazy_pattern(r"fail|error|exception|panic", re.IGNORECASE)
_PASS = lazy_pattern(r"\(pass\)|[✓✔]|\bPASS|^ok\b|\b0 (?:fail|error)")
_CUT_OFF = "No closing answer recorded"
_RECAP = "Answer, which may cover earlier tasks"
_MOST_CORRECTIONS, _MOST_AFTERWARDS = 12, 2
_OUTCOME, _ON_THE_WAY, _AFTERWARDS, _FOLLOW_UP = 400, 300, 200, 100
"""Characters."""


class Composer:
    """`said_in` gives a prompt without its boilerplate."""

    def __init__(
        self,
        outline: Outline,
        load: Callable[[Iterable[int]], dict[int, Event]],
        said_in: Callable[[str], str],
        is_refuted: Callable[[Event], object],
    ) -> None:
        self.outline, self.load, self.said_in, self.is_refuted = outline, load, said_in, is_refuted
        self.events: dict[int, Event] = {}
        self._load([outline.opening], *([each.prompt, *each.replies] for each in outline.exchanges))
        self.steps = [self._asked(each) for each in outline.exchanges]
        self.groups = by_task(self.steps)

    def headline(self) -> Digest:
        """Enough for a line in a list: the title, every task's facts, and the last one's request and outcome."""
        outline = self.outline
        tasks = [self._facts_of(group) for group in self.groups]
        self._quote(tasks, len(tasks) - 1)
        given = "" if self.is_refuted(Event(text=outline.title)) else " ".join(outline.title.split())
        if len(tasks) > 1:
            self._quote(tasks, 0, with_outcome=False)
        is_worded = tasks[0].request and not tasks[0].request.text.startswith(tags.ONLY_ATTACHED)
        title = quoting.shortened(given, 100) or ("" if is_worded else _named_by_git(tasks, outline.branch))
        title = title or next((task.title for task in tasks if task.title), "Untitled session")
        opening, ended = self.events[outline.opening], outline.exchanges[-1].ended
        is_minor = outline.is_automatic or not has_substance(self.groups[0]) or self._is_run_by_program(self.steps)
        return Digest(opening, title, outline.branch, outline.started, ended, tasks, is_minor=is_minor)

    def complete(self, digest: Digest, between: int | None = None) -> Digest:
        """Add the rest to the headline. With `between`, only the tasks that `Digest.lines` then shows are quoted."""
        tasks, last = digest.tasks, self.groups[-1]
        quoted = range(len(tasks)) if between is None else shown_tasks(tasks, between)
        for at in quoted[:-1]:
            self._quote(tasks, at)
        concluded = concluding(last)
        since = self.steps[self.steps.index(concluded or last[0]) :]
        since = [each for each in since if each is since[0] or not is_idle(each)]
        digest.ending = list(self._ending(since[1:] if concluded else since, last[0]))
        digest.left = list(self._left(since, last[0]))
        tasks[-1].outcome = digest.outcome and _up_to(digest.outcome, digest.left)
        said = self._corrections(self.steps if between is None else [each for at in quoted for each in self.groups[at]])
        digest.corrections = list({each.text: each for each in said}.values())[-_MOST_CORRECTIONS:]
        return digest

    def _quote(self, tasks: list[SessionTask], at: int, *, with_outcome: bool = True) -> None:
        task, group = tasks[at], self.groups[at]
        self._load([0 if at else self.outline.compaction_summary], (each.facts.plan for each in group))
        task.request = self._request(group[0], self.steps[self.steps.index(group[0]) - 1] if at else None)
        task.beginning = None if task.request else self._beginning(group[0])
        if with_outcome or not task.request:
            task.outcome = self._outcome(group, is_first=not at, is_last=task is tasks[-1])
        task.title = self._title(task, group[0])
        if (step := concluding(group)) and not step.changes_work and task is not tasks[-1]:
            reaction = self.steps[self.steps.index(step) + 1].text
            task.is_questioned = prompts.is_question(reaction) or prompts.is_interjection(reaction)

    def _load(self, *numbers: Iterable[int]) -> None:
        if missing := {number for some in numbers for number in some if number} - self.events.keys():
            self.events |= self.load(missing)

    def _event(self, number: int) -> Event | None:
        event = self.events.get(number)
        return None if event is None or self.is_refuted(event) else event

    def _asked(self, facts: ExchangeFacts) -> TaskStep:
        prompt = self.events.get(facts.prompt)
        prompt = None if prompt and prompt.text.startswith(tags.ONLY_ATTACHED) else prompt
        text = "" if prompt is None else prompt.text if tags.PLAN in prompt.tags else self.said_in(prompt.text)
        # Before the agent begins, the user may send the real request after a slash command or a greeting.
        later = (self.events[number] for number in facts.replies)
        for reply in (each for each in later if {tags.REPLY, tags.REJECTION}.isdisjoint(each.tags)):
            if len(prompts.subject_words(text)) < OWN_SUBJECT or prompts.is_retyped(text, reply.text):
                prompt, text = reply, self.said_in(reply.text)
        return TaskStep(facts, prompt, text)

    def _facts_of(self, group: list[TaskStep]) -> SessionTask:
        task = SessionTask(group[-1].facts.ended, changes_work=any(each.changes_work for each in group))
        for facts in (each.facts for each in group):
            task.files += [file for file in facts.files if file not in task.files]
            task.last_edit = facts.last_edit if facts.files else task.last_edit
            task.commits += [DigestLine("Committed", *each) for each in facts.commits]
            task.pull_requests += [DigestLine("Pull request", *each) for each in facts.pull_requests]
        task.commits = [each for each in task.commits if not self.is_refuted(Event(text=each.text))]
        return task

    def _request(self, lead: TaskStep, before: TaskStep | None) -> DigestLine | None:
        """Where the record lacks the request, or has only "continue", a compaction summary or a plan may retell it."""
        summary = None if before else self._event(self.outline.compaction_summary)
        names_work = prompts.subject_words(lead.text) or prompts.is_chore(lead.text)
        if summary and not names_work and (intent := _INTENT.search(summary.text)):
            return DigestLine(GOAL, quoting.request_of(intent[1]), summary.event_id)
        if lead.prompt and (text := self._prompt_of(lead)):
            if before and not names_work and (question := self._question_of(before)):
                text = _under(question, text)
            return DigestLine(GOAL, text, lead.prompt.event_id)
        if plan := self._event(lead.facts.plan):
            return DigestLine(GOAL, quoting.plan_of(plan.text), plan.event_id)
        sent = self._event(lead.facts.prompt)
        if sent and sent.text.startswith(tags.ONLY_ATTACHED):
            return DigestLine(GOAL, quoting.shortened(sent.text, quoting.REQUEST_WIDTH), sent.event_id)
        return None

    def _prompt_of(self, step: TaskStep, width: int = quoting.REQUEST_WIDTH) -> str:
        if step.prompt is None or self.is_refuted(step.prompt):
            return ""
        return (quoting.plan_of if step.is_plan else quoting.request_of)(step.text, width)

    def _question_of(self, step: TaskStep) -> str:
        """The one that its answer ends on, without which "yes" says nothing."""
        self._load([step.facts.answer])
        answer = self._event(step.facts.answer)
        return quoting.offer_in(answer.text, _FOLLOW_UP + 40) if answer else ""

    def _beginning(self, lead: TaskStep) -> DigestLine | None:
        self._load([lead.facts.first_said])
        said = self._event(lead.facts.first_said)
        return DigestLine(NO_REQUEST, quoting.request_of(said.text, _AFTERWARDS), said.event_id) if said else None

    def _title(self, task: SessionTask, lead: TaskStep) -> str:
        """A plan's heading or the prompt. If those name no work, as "continue" does, a commit or the outcome must."""
        plan = self._event(lead.facts.plan)
        if plan and plan.text.startswith("#") and not lead.is_plan:
            return quoting.title_of(plan.text)
        is_typed = lead.prompt and task.request and task.request.event_id == lead.prompt.event_id
        asked = lead.text if is_typed else task.request.text if task.request else ""
        says_nothing = prompts.resume_question(asked) or not (prompts.subject_words(asked) or prompts.is_chore(asked))
        title = "" if says_nothing else quoting.title_of(asked)
        subject = next(filter(None, (each.text.partition(" ")[2] for each in task.commits)), "")
        if subject and len(prompts.subject_words(title)) < 2:
            return quoting.shortened(subject, quoting.TITLE_WIDTH)
        return title or (quoting.title_of(told.text) if (told := task.request or task.outcome) else "")

    def _outcome(self, group: list[TaskStep], *, is_first: bool, is_last: bool) -> DigestLine | None:
        changed = [each.facts for each in group if each.changes_work]
        if (step := concluding(group)) is None or (changed and changed[-1].is_undone and not is_last):
            return None
        if not step.is_answered:
            plan = self._event(step.facts.plan)
            return self._reply("Planned", quoting.plan_of(plan.text), plan, step, group[0]) if plan else None
        is_retold = step.facts.is_compacted and not is_first
        label = "Answer after compaction, which may cover earlier tasks" if is_retold else OUTCOME
        return self._answer(label, step, group[0], _OUTCOME if is_last else _ON_THE_WAY)

    def _answer(self, label: str, step: TaskStep, lead: TaskStep, width: int) -> DigestLine | None:
        facts = step.facts
        self._load(_conclusions(step))
        said = self._event(facts.report or facts.answer)
        if said is None:
            return None
        part = self._own_part(said.text, step, lead) if facts.files else said.text
        label = _RECAP if part is None and label == OUTCOME else label
        text = quoting.outcome_of(part or said.text, width, has_edited=bool(facts.files))
        return self._reply(label, text, said, step, lead) if text else None

    def _own_part(self, answer: str, step: TaskStep, lead: TaskStep) -> str | None:
        """An answer may sum up the whole session. After "go on", the work that it goes on with is its own too."""
        first, last = self.steps.index(lead), self.steps.index(step)
        first = next((at for at in range(last, first, -1) if prompts.subject_words(self.steps[at].text)), first)
        own = {file for each in self.steps[first : last + 1] for file in each.facts.files}
        earlier = {file for each in self.steps[:first] for file in each.facts.files} - own
        asked = prompts.subject_words(self.steps[first].text)
        return quoting.own_part(answer, own, earlier, asked) if earlier else answer

    def _reply(self, label: str, text: str, said: Event, step: TaskStep, lead: TaskStep) -> DigestLine | None:
        """Every quotation of an answer is made here. It names what it answers, unless that is the task's request.

        The user may have changed course within the exchange, by refusing a step or by sending more. The record does not
        tell whether the answer is to that remark, so it is only said to have come first.
        """
        prompt = "" if step is lead else self._prompt_of(step, _FOLLOW_UP)
        if not (prompt or step is lead):
            return None
        remark = self._event(step.facts.remark)
        if remark and remark is not step.prompt and remark.timestamp <= said.timestamp:
            added = quoting.request_of(self.said_in(remark.text), _FOLLOW_UP)
            text = f"(after the user added “{added}”) {text}" if added else text
        return DigestLine(label, _under(prompt, text) if prompt else text, said.event_id)

    def _ending(self, steps: list[TaskStep], lead: TaskStep) -> Iterator[DigestLine]:
        """One that changed files is never passed over, since it dates the outcome."""
        answered = [each for each in steps if each.is_answered]
        for each in steps:
            has_changed = bool(each.facts.files or each.facts.has_reverted)
            if each in answered[-_MOST_AFTERWARDS:] or (has_changed and each in answered):
                label = "Then, with more changes" if has_changed else "Then"
                yield from filter(None, [self._answer(label, each, lead, _AFTERWARDS)])

    def _left(self, since: list[TaskStep], lead: TaskStep) -> Iterator[DigestLine]:
        """Only the last exchange in which the agent did anything can say what is left."""
        last = since[-1]
        worked = next((each for each in reversed(since) if each.facts.has_worked), last)
        facts = worked.facts
        # Talk alone leaves a task list as true as it was.
        done = (each.facts for each in reversed(self.steps))
        task_list = next((each.task_list for each in done if each.task_list or each.files or each.has_run), 0)
        self._load(_conclusions(worked), [task_list, self.outline.failed_check])
        if facts.has_worked and not worked.is_answered and (facts.files or not facts.plan):
            yield from filter(None, self._cut_off(since[: since.index(worked) + 1], lead))
        if listed := self._event(task_list):
            tasks = _OPEN_TASK.findall(listed.text)
            if any(box == " " or not facts.answer for box, _ in tasks):
                text = quoting.shortened("; ".join(task for _, task in tasks), 260)
                yield DigestLine("Open in its task list", text, listed.event_id)
        failed = self._event(self.outline.failed_check)
        # The user may have mended it between two prompts.
        if failed and not (worked.prompt and failed.timestamp < worked.prompt.timestamp):
            yield DigestLine("Failed when last run", _failure(failed), failed.event_id)
        if not last.facts.has_worked:
            yield from filter(None, [self._unanswered("No answer recorded", last)])
            return
        for source in filter(None, map(self._event, (facts.away_summary, facts.answer))):
            if found := quoting.left_in(source.text):
                yield from (DigestLine(label, text, source.event_id) for label, text in found)
                break

    def _cut_off(self, steps: list[TaskStep], lead: TaskStep) -> Iterator[DigestLine | None]:
        """The last words, unless a later exchange changed things, and the request that was being worked on."""
        unfinished = list(takewhile(lambda each: not each.is_answered, reversed(steps)))
        spoke = next(
            (each for each in unfinished if each.facts.last_said or each.facts.files or each.facts.commits), steps[-1]
        )
        yield (said := self._last_said(spoke, lead))
        if not (said and spoke is steps[-1]):
            asked = (each for each, before in pairwise(unfinished) if not steers(each, before))
            yield self._unanswered(_CUT_OFF, next(asked, unfinished[-1]))

    def _last_said(self, step: TaskStep, lead: TaskStep) -> DigestLine | None:
        """From its start, since "Let me run the tests" is then no filler."""
        self._load([step.facts.last_said])
        if (said := self._event(step.facts.last_said)) is None:
            return None
        label = "Last said" if step.facts.answer else f"{_CUT_OFF}; last said"
        label += ", before its last edits" if said.edited else ""
        return self._reply(label, quoting.request_of(said.text, _ON_THE_WAY), said, step, lead)

    def _unanswered(self, label: str, step: TaskStep) -> DigestLine | None:
        text = self._prompt_of(step, 160)
        return DigestLine(label, f"“{text}”", step.prompt.event_id) if step.prompt and text else None

    def _corrections(self, asked: list[TaskStep]) -> Iterator[DigestLine]:
        for each in asked:
            said = [each.prompt] if each.prompt and not each.is_plan else []
            for event in (*said, *filter(None, map(self.events.get, each.facts.replies))):
                if self.is_refuted(event):
                    continue
                if tags.REPLY in event.tags or tags.REJECTION in event.tags:
                    question, _, reply = event.text.rpartition("\n\n") if event.text[0] == ">" else ("", "", event.text)
                    text = " → ".join(quoting.request_of(part, 160) for part in (question, reply) if part)
                    yield DigestLine("User chose" if question else "User said earlier", text, event.event_id)
                elif rules := prompts.rules_in(each.text if event is each.prompt else self.said_in(event.text)):
                    yield DigestLine("User said earlier", quoting.shortened(" … ".join(rules), 300), event.event_id)

    def _is_run_by_program(self, asked: list[TaskStep]) -> bool:
        """One prompt that changed nothing, and that was a template or was answered in JSON."""
        only = asked[0]
        if len(asked) > 1 or only.facts.files or only.facts.commits:
            return False
        self._load([only.facts.answer])
        answer = self.events.get(only.facts.answer)
        return bool(only.prompt and not only.text) or bool(answer and answer.text.startswith("{"))


def _under(question: str, answer: str) -> str:
    return f"“{question}” → {answer}"


def _named_by_git(tasks: list[SessionTask], branch: str) -> str:
    """A commit's subject or the branch, for a session whose request is not recorded, as one in an attached file."""
    subjects = (commit.text.partition(" ")[2] for task in tasks for commit in task.commits)
    is_telling = len(prompts.subject_words(branch)) >= 2
    return quoting.shortened(next(filter(None, subjects), branch if is_telling else ""), quoting.TITLE_WIDTH)


def _conclusions(asked: TaskStep) -> list[int]:
    facts = asked.facts
    return [facts.answer or facts.last_said, facts.report, facts.plan, facts.away_summary]


def _up_to(outcome: DigestLine, left: list[DigestLine]) -> DigestLine:
    """The outcome without its last sentence, if that is given again as what is left."""
    for each in left:
        before, is_there, after = outcome.text.partition(each.text)
        if is_there and not after and (stop := before.rfind(". ")) > max(0, before.find("” → ")):
            return outcome._replace(text=before[: stop + 1])
    return outcome


def _failure(event: Event) -> str:
    from work_memory.capture.outcome.command_line import steps_of

    checks = " && ".join(
        step.line.removesuffix(" 2>&1") for step in steps_of(event.command_text or "") if step.is_check
    )
    lines = [" ".join(line.split()) for line in printed_by(event).splitlines() if line.strip()]
    telling = next((line for line in lines if _FAILURE.search(line) and not _PASS.search(line)), "")
    return " → ".join(filter(None, [f"`{quoting.shortened(checks, 90)}`", quoting.shortened(telling, 130)]))
