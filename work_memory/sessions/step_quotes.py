"""Quoting a session's prompts and answers. Events are loaded only when they are quoted."""

from collections.abc import Callable, Iterable

from work_memory import tags
from work_memory.model import Event
from work_memory.sessions import prompts, quoting
from work_memory.sessions.digest import OUTCOME, DigestLine
from work_memory.sessions.outline import ExchangeFacts, Outline
from work_memory.sessions.quoting.outcomes import outcome_of, own_part
from work_memory.sessions.steps import TaskStep, merged_steps
from work_memory.sessions.tasks import OWN_SUBJECT

_RECAP = "Answer, which may cover earlier tasks"
_MOST_REMARKS = 2
LAST_WIDTH, EARLIER_WIDTH, AFTERWARDS_WIDTH, FOLLOW_UP_WIDTH = 400, 300, 200, 100
"""Characters."""


class StepQuotes:
    """`said_in` gives a prompt without its boilerplate."""

    def __init__(
        self,
        outline: Outline,
        load: Callable[[Iterable[int]], dict[int, Event]],
        said_in: Callable[[str], str],
        is_refuted: Callable[[Event], object],
    ) -> None:
        self._load, self.said_in, self.is_refuted = load, said_in, is_refuted
        self.events: dict[int, Event] = {}
        self.load([outline.opening], *([each.prompt, *each.replies] for each in outline.exchanges))
        self.steps = merged_steps(map(self._step, outline.exchanges))

    def load(self, *numbers: Iterable[int]) -> None:
        if missing := {number for some in numbers for number in some if number} - self.events.keys():
            self.events |= self._load(missing)

    def event(self, number: int) -> Event | None:
        """None if what it says has been refuted."""
        self.load([number])
        event = self.events.get(number)
        return None if event is None or self.is_refuted(event) else event

    def prompt_of(self, step: TaskStep, width: int = quoting.REQUEST_WIDTH) -> str:
        if step.prompt is None or self.is_refuted(step.prompt):
            return ""
        return (quoting.plan_of if step.is_plan else quoting.request_of)(step.text, width)

    def answer(
        self, label: str, step: TaskStep, lead: TaskStep, width: int, *, is_brief: bool = False
    ) -> DigestLine | None:
        facts = step.facts
        if (said := self.event(facts.report or facts.answer)) is None:
            return None
        part = self._own_part(said.text, step, lead) if facts.files else said.text
        label = _RECAP if part is None and label == OUTCOME else label
        text = outcome_of(part or said.text, width, has_edited=bool(facts.files), is_brief=is_brief)
        return self.reply(label, text, said, step, lead) if text else None

    def reply(self, label: str, text: str, said: Event, step: TaskStep, lead: TaskStep) -> DigestLine | None:
        """Every quotation of an answer is made here. It names what it answers, unless that is the task's request.

        The user may have changed course on the way, by refusing a step or by sending more. The record does not tell
        whether the answer is to such a remark, so that is only said to have come first.
        """
        prompt = "" if step is lead else self.prompt_of(step, FOLLOW_UP_WIDTH)
        if not (prompt or step is lead):
            return None
        if remarks := self._remarks(step, said):
            text = f"(after the user added {' and '.join(remarks)}) {text}"
        return DigestLine(label, under(prompt, text) if prompt else text, said.event_id)

    def _remarks(self, step: TaskStep, said: Event) -> list[str]:
        sent = [*(each.prompt for each in step.added), self.event(step.facts.remark)]
        remarks = {each.event_id: each for each in sent if each and each is not step.prompt}.values()
        before = (each for each in remarks if each.timestamp <= said.timestamp and not self.is_refuted(each))
        texts = (self.said_in(each.text) for each in sorted(before, key=lambda each: each.timestamp))
        told = (quoting.request_of(each, FOLLOW_UP_WIDTH) for each in texts if not _only_resumes(each))
        return [f"“{each}”" for each in told if each][-_MOST_REMARKS:]

    def _step(self, facts: ExchangeFacts) -> TaskStep:
        prompt = self.events.get(facts.prompt)
        prompt = None if prompt and prompt.text.startswith(tags.ONLY_ATTACHED) else prompt
        text = "" if prompt is None else prompt.text if tags.PLAN in prompt.tags else self.said_in(prompt.text)
        # Before the agent begins, the user may send the real request after a slash command or a greeting.
        later = (self.events[number] for number in facts.replies)
        for reply in (each for each in later if {tags.REPLY, tags.REJECTION}.isdisjoint(each.tags)):
            is_weak = len(prompts.subject_words(text)) < OWN_SUBJECT and not (text and prompts.says_nothing(reply.text))
            if is_weak or prompts.is_retyped(text, reply.text):
                prompt, text = reply, self.said_in(reply.text)
        return TaskStep(facts, prompt, text)

    def _own_part(self, answer: str, step: TaskStep, lead: TaskStep) -> str | None:
        """An answer may sum up the whole session. After "go on", the work that it goes on with is its own too."""
        first, last = self.steps.index(lead), self.steps.index(step)
        first = next((at for at in range(last, first, -1) if prompts.subject_words(self.steps[at].text)), first)
        own = {file for each in self.steps[first : last + 1] for file in each.facts.files}
        earlier = {file for each in self.steps[:first] for file in each.facts.files} - own
        asked = prompts.subject_words(self.steps[first].text)
        return own_part(answer, own, earlier, asked) if earlier else answer


def _only_resumes(text: str) -> bool:
    return len(text.split()) <= 3 and prompts.says_nothing(text) and not prompts.is_question(text)


def under(question: str, answer: str) -> str:
    return f"“{question}” → {answer}"
