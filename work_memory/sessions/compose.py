"""From a session's outline to its digest."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from work_memory import tags
from work_memory.model import Event
from work_memory.sessions import prompts, quoting
from work_memory.sessions.digest import Digest, DigestLine, SessionTask
from work_memory.sessions.outline import ExchangeFacts, Outline, printed_by
from work_memory.sessions.tasks import OWN_SUBJECT, TaskStep, by_task, has_substance, is_aside, is_farewell

_OPEN_TASK = re.compile(r"^- \[([ ~])\] (.+)", re.MULTILINE)
_INTENT = re.compile(r"Primary Request and Intent\W*(.+?)(?:\n\s*(?:\d\.|#)|\Z)", re.DOTALL)
_FAILURE = re.compile(r"fail|error|exception|panic", re.IGNORECASE)
_PASS = re.compile(r"\(pass\)|[✓✔]|\bPASS|^ok\b|\b0 (?:fail|error)")
_RETRY = re.compile(r"\b(?:re-?try|re-?run|again)\b", re.IGNORECASE)
_MOST_CORRECTIONS = 12


@dataclass(slots=True)
class Composer:
    outline: Outline
    load: Callable[[Iterable[int]], dict[int, Event]]
    said_in: Callable[[str], str]
    """A prompt without its boilerplate."""
    is_refuted: Callable[[Event], object]
    events: dict[int, Event] = field(default_factory=dict)

    def digest(self, last_quoted: int | None = None) -> Digest:
        """With `last_quoted`, the tasks between the first and so many last ones have their facts but no quotations."""
        outline = self.outline
        self._load([outline.opening], *([each.prompt, *each.replies] for each in outline.exchanges))
        asked = [self._asked(each) for each in outline.exchanges]
        groups = by_task(asked)
        kept = list(filter(has_substance, groups))  # A greeting before the first real request is no task.
        groups = kept or groups
        quoted = groups if last_quoted is None else groups[:1] + groups[1:][-last_quoted:]
        told = [each for group in quoted for each in group]
        self._load([outline.compaction_summary, *outline.failing], *map(_conclusions, [*told, *asked[-3:]]))
        self._load(each.facts.task_list for each in asked)
        tasks = [self._facts_of(group) for group in groups]
        for task, group in zip(tasks, groups, strict=True):
            if any(group is each for each in quoted):
                task.request = self._request(group[0], task is tasks[0])
                task.outcome = self._outcome(group, task is tasks[-1])
                task.title = self._title(task, group[0])
        given = "" if self.is_refuted(Event(text=outline.title)) else " ".join(outline.title.split())
        title = quoting.shortened(given, 100) or ("" if tasks[0].request else _named_by_git(tasks, outline.branch))
        title = title or next((task.title for task in tasks if task.title), "Untitled session")
        opening, ended = self.events[outline.opening], outline.exchanges[-1].ended
        digest = Digest(opening, title, outline.branch, outline.started, ended, tasks)
        digest.ending = list(self._ending(groups[-1], tasks[-1]))
        digest.left = list(self._left(asked, groups[-1], digest.outcome))
        tasks[-1].outcome = digest.outcome and _up_to(digest.outcome, digest.left)
        corrections = {each.text: each for each in self._corrections(told if last_quoted else asked)}
        digest.corrections = list(corrections.values())[-_MOST_CORRECTIONS:]
        digest.is_minor = outline.is_automatic or not kept or self._is_run_by_program(asked)
        return digest

    def _load(self, *numbers: Iterable[int]) -> None:
        if missing := {number for some in numbers for number in some if number} - self.events.keys():
            self.events |= self.load(missing)

    def _event(self, number: int) -> Event | None:
        event = self.events.get(number)
        return None if event is None or self.is_refuted(event) else event

    def _asked(self, facts: ExchangeFacts) -> TaskStep:
        prompt = self.events.get(facts.prompt)
        text = "" if prompt is None else prompt.text if tags.PLAN in prompt.tags else self.said_in(prompt.text)
        # Before the agent begins, the user may send the real request after a slash command or a greeting.
        later = (self.events[number] for number in facts.replies)
        for reply in (each for each in later if {tags.REPLY, tags.REJECTION}.isdisjoint(each.tags)):
            if len(prompts.subject_words(text)) < OWN_SUBJECT or prompts.is_retyped(text, reply.text):
                prompt, text = reply, self.said_in(reply.text)
        return TaskStep(facts, prompt, text)

    def _facts_of(self, group: list[TaskStep]) -> SessionTask:
        task = SessionTask(group[-1].facts.ended)
        for facts in (each.facts for each in group):
            task.files += [file for file in facts.files if file not in task.files]
            task.last_edit = facts.last_edit if facts.files else task.last_edit
            task.commits += [DigestLine("Commit", *each) for each in facts.commits]
            task.pull_requests += [DigestLine("Pull request", *each) for each in facts.pull_requests]
        task.commits = [each for each in task.commits if not self.is_refuted(Event(text=each.text))]
        return task

    def _request(self, lead: TaskStep, is_first: bool) -> DigestLine | None:
        """Where the record lacks the request, or has only "continue", a compaction summary may retell it."""
        summary = self._event(self.outline.compaction_summary) if is_first else None
        names_work = prompts.subject_words(lead.text) or prompts.is_chore(lead.text)
        if summary and not names_work and (intent := _INTENT.search(summary.text)):
            return DigestLine("Goal", quoting.request_of(intent[1]), summary.event_id)
        if lead.prompt and not self.is_refuted(lead.prompt):
            text = quoting.plan_of(lead.text) if lead.is_plan else quoting.request_of(lead.text)
            return DigestLine("Goal", text, lead.prompt.event_id) if text else None
        return None

    def _title(self, task: SessionTask, lead: TaskStep) -> str:
        """A plan's heading or the prompt. If those name no work, as "continue" does, a commit or the outcome must."""
        plan = self._event(lead.facts.plan)
        if plan and plan.text.startswith("#") and not lead.is_plan:
            return quoting.title_of(plan.text)
        is_typed = lead.prompt and task.request and task.request.event_id == lead.prompt.event_id
        asked = lead.text if is_typed else task.request.text if task.request else ""
        title = "" if prompts.resume_question(asked) else quoting.title_of(asked)
        subject = next(filter(None, (each.text.partition(" ")[2] for each in task.commits)), "")
        if subject and len(prompts.subject_words(title)) < 2:
            return quoting.shortened(subject, quoting.TITLE_WIDTH)
        return title or (quoting.title_of(told.text) if (told := task.outcome or task.request) else "")

    def _outcome(self, group: list[TaskStep], is_last: bool) -> DigestLine | None:
        """The answer that reports the work, and not the "Committed." that followed it."""
        work = [each.facts for each in group if each is group[0] or _is_work(each, group[0])]
        edited = [at for at, each in enumerate(work) if each.files]
        acted = [each.facts for each in group if each.facts.has_run and not prompts.is_question(each.text)]
        if undone := _undoing(group):
            chosen = [undone]
        elif not is_last and work[0].files and work[0].answer and not work[0].is_waiting:
            chosen = work[:1]
        elif edited:  # Any answer from before the last edit is out of date.
            since = [each.facts for each in group if each.facts in work[edited[-1] :] and not is_aside(each)]
            answered = [each for each in since if each.answer and not each.is_waiting]
            # The agent may have stopped to ask, and have done the rest with commands alone.
            has_asked = bool(answered) and self.events[answered[0].answer].text.endswith("?")
            chosen = [each for each in answered[1:] if has_asked and each in acted and not each.commits][:1]
            chosen = chosen or answered[:1]
        else:
            chosen = [each for each in work if each.answer or each.plan]
            done = [each for each in chosen if not each.is_waiting]
            # What was carried out after the first answer, such as a second try, makes that answer out of date.
            chosen = [each for each in done if each.plan or each.commits or each in acted][-1:] or done[:1]
        if not chosen:
            later = [each.facts for each in group if each.facts.answer and each.facts not in work]
            later = [each for each in later if not each.is_waiting]
            chosen = later[:1] or [work[edited[-1] if edited else 0]]
        for facts in chosen:
            if answer := self._event(facts.report or facts.answer):
                text = quoting.outcome_of(answer.text)
                label = "Last said" if facts.is_waiting and not facts.report else "Outcome"
                return DigestLine(label, text, answer.event_id) if text else None
            if facts.answer:
                break
            if (said := self._event(facts.last_said)) and facts.files and not quoting.is_narration(said.text):
                return DigestLine("Last said", quoting.outcome_of(said.text), said.event_id)
            if plan := self._event(facts.plan):
                return DigestLine("Planned", quoting.plan_of(plan.text), plan.event_id)
        return None

    def _ending(self, group: list[TaskStep], task: SessionTask) -> Iterator[DigestLine]:
        for last in [each for each in group if each.facts.has_worked and not is_farewell(each)][-1:]:
            answer = self._event(last.facts.answer)
            if answer and not (task.outcome and task.outcome.event_id == answer.event_id):
                is_question = (
                    last is not group[0] and prompts.is_question(last.text) and not prompts.is_chore(last.text)
                )
                if is_question and last.prompt and not self.is_refuted(last.prompt):
                    yield DigestLine("Last question", quoting.request_of(last.text, 120), last.prompt.event_id)
                if len(text := quoting.outcome_of(answer.text, 180)) > len("Done."):
                    yield DigestLine("Last answer", text, answer.event_id)

    def _left(self, asked: list[TaskStep], group: list[TaskStep], outcome: DigestLine | None) -> Iterator[DigestLine]:
        last = next((each for each in reversed(asked) if not is_farewell(each)), asked[-1])
        facts = last.facts
        answer = self._event(facts.answer)
        if not facts.answer and (facts.files or not facts.plan):
            if not facts.has_worked and last.prompt and last is not group[0] and not self.is_refuted(last.prompt):
                yield DigestLine("No answer recorded", quoting.request_of(last.text, 160), last.prompt.event_id)
            elif (said := self._event(facts.last_said)) and not (outcome and outcome.event_id == said.event_id):
                yield DigestLine(
                    "No closing answer recorded; last said", quoting.outcome_of(said.text, 200), said.event_id
                )
        yield from self._open_tasks(asked)
        for event in filter(None, map(self._event, self.outline.failing[-2:])):
            # A failure that many exchanges followed may have been mended in ways that the record does not show.
            if event.timestamp >= min((each.prompt.timestamp for each in asked[-3:] if each.prompt), default=""):
                yield DigestLine("Failed when last run", _failure(event), event.event_id)
        for source in filter(None, (self._event(facts.away_summary), answer)):
            if found := quoting.left_in(source.text):
                yield from (
                    DigestLine(label, re.sub(r"^Next\b[\w ]{0,8}: ", "", text), source.event_id)
                    for label, text in found
                )
                break

    def _open_tasks(self, asked: list[TaskStep]) -> Iterator[DigestLine]:
        """Agents forget their lists, so one counts only if no later exchange did any work."""
        for facts in (each.facts for each in reversed(asked)):
            if listed := self._event(facts.task_list):
                tasks = _OPEN_TASK.findall(listed.text)
                if any(box == " " or not facts.answer for box, _ in tasks):
                    text = quoting.shortened("; ".join(task for _, task in tasks), 260)
                    yield DigestLine("Open in its task list", text, listed.event_id)
            if facts.task_list or facts.files or facts.commits:
                return

    def _corrections(self, asked: list[TaskStep]) -> Iterator[DigestLine]:
        for each in asked:
            said = [each.prompt] if each.prompt and not each.is_plan else []
            for event in (*said, *filter(None, map(self.events.get, each.facts.replies))):
                if self.is_refuted(event):
                    continue
                if tags.REPLY in event.tags or tags.REJECTION in event.tags:
                    question, _, reply = event.text.rpartition("\n\n") if event.text[0] == ">" else ("", "", event.text)
                    text = " → ".join(quoting.request_of(part, 160) for part in (question, reply) if part)
                    yield DigestLine("Chose" if question else "Said", text, event.event_id)
                elif rules := prompts.rules_in(each.text if event is each.prompt else self.said_in(event.text)):
                    yield DigestLine("Said", quoting.shortened(" … ".join(rules), 300), event.event_id)

    def _is_run_by_program(self, asked: list[TaskStep]) -> bool:
        """One prompt that changed nothing, and that was a template or was answered in JSON."""
        only = asked[0]
        if len(asked) > 1 or only.facts.files or only.facts.commits:
            return False
        answer = self.events.get(only.facts.answer)
        return bool(only.prompt and not only.text) or bool(answer and re.match(r'\{\s*"', answer.text))


def _is_work(asked: TaskStep, lead: TaskStep) -> bool:
    """A chore is none, unless it tries the task again or its edits are the task's first."""
    if prompts.only_ships(asked.text):
        return False
    is_retry = not lead.facts.files and bool(_RETRY.search(asked.text)) and not prompts.is_shipping(asked.text)
    return is_retry or not prompts.is_chore(asked.text) or bool(asked.facts.files and not lead.facts.files)


def _undoing(group: list[TaskStep]) -> ExchangeFacts | None:
    """The exchange in which the user had the task's work taken back, if no edits followed it."""
    for each in reversed(group[1:]):
        if prompts.asks_to_undo(each.text) and each.facts.answer and (each.facts.has_run or each.facts.files):
            return each.facts
        if each.facts.files:
            break
    return None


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
        if is_there and not after and (stop := before.rfind(". ")) > 0:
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
