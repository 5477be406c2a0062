"""A session's digest. Each line of it is a quotation or a recorded fact, with the event that shows it.

An answer is never shown under another exchange's request. It either follows the line of its own, or opens with that
request and an arrow. What the user added before it came is named too.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from work_memory.model import Event, Json
from work_memory.times import to_timestamp

_LISTED = 12
_FEW_TASKS = 4
"""After more than these, the first result is too old to tell."""
_COMMANDS = ("/", "$ ", "❯ ")
"""How a slash command or a pasted terminal begins, which says nothing without its result."""
_SAME = 80
"""Characters. Quotations that open with as many alike are one, cut at different places."""
CITED = 8
"""So many characters of an event's id make its citation."""
GOAL, LATER, LAST_TASK, NO_REQUEST = REQUESTS = ("Goal", "Later", "Last task", "No request recorded; the agent began")
OUTCOME = "Outcome"


class DigestLine(NamedTuple):
    label: str
    """What it is to the session, such as "Goal" or "Next"."""
    text: str
    event_id: str

    def to_json(self) -> Json:
        return self._asdict()

    @property
    def as_outcome(self) -> str:
        """Its text for a place that has no labels. What is less than an outcome says so."""
        return self.text if self.label == OUTCOME else f"{self.label}: {self.text}"


@dataclass(slots=True)
class SessionTask:
    """One thing that the user asked for, with the replies such as "yes" and "commit" that followed it."""

    ended: int
    request: DigestLine | None = None
    """None if the record lacks the prompt."""
    beginning: DigestLine | None = None
    """The agent's first words, which then stand in for the request."""
    title: str = ""
    outcome: DigestLine | None = None
    changes_work: bool = False
    """Whether it edited files or took edits back."""
    is_vague: bool = False
    """Whether its request says little by itself, as "do the second one"."""
    is_questioned: bool = False
    """Whether its outcome is only an answer, which the user steered, questioned or corrected. It may not stand."""
    files: list[str] = field(default_factory=list)
    last_edit: str = ""
    """The id of the turn that has the last of the edits."""
    commits: list[DigestLine] = field(default_factory=list)
    """The text of each is a hash, and then the subject if git printed it."""
    pull_requests: list[DigestLine] = field(default_factory=list)

    def to_json(self) -> Json:
        return {
            "title": self.title,
            "request": self.request and self.request.text,
            "outcome": self.outcome and self.outcome.as_outcome,
            "event_id": self.request and self.request.event_id,
            "outcome_event_id": self.outcome and self.outcome.event_id,
            "ended_at": to_timestamp(self.ended),
            "commits": hashes(self.commits),
            "pull_requests": [each.text for each in self.pull_requests],
        }


@dataclass(slots=True)
class Digest:
    opening: Event
    """The session's first turn, which has its id, its agent and its folder."""
    title: str
    branch: str
    """The one that it ended on."""
    started: int
    ended: int
    tasks: list[SessionTask]
    ending: list[DigestLine] = field(default_factory=list)
    """The last exchanges after that of the outcome."""
    left: list[DigestLine] = field(default_factory=list)
    """What was open or failing in the last exchange."""
    corrections: list[DigestLine] = field(default_factory=list)
    """The rules, corrections and choices that the user gave, the oldest first."""
    is_minor: bool = False
    """A program ran it, or nothing was asked or done in it."""
    landed: list[DigestLine] = field(default_factory=list)
    """Its commits as they were rebased or squashed. Finding them takes git, so only a hand-off has them."""

    @property
    def session_id(self) -> str:
        return self.opening.session_id

    @property
    def goal(self) -> DigestLine | None:
        return self.tasks[0].request if self.tasks else None

    @property
    def outcome(self) -> DigestLine | None:
        """That of the last task."""
        return self.tasks[-1].outcome if self.tasks else None

    @property
    def files(self) -> list[str]:
        """Those of the last task come first."""
        return list(dict.fromkeys(file for task in reversed(self.tasks) for file in task.files))

    @property
    def commits(self) -> list[DigestLine]:
        return [*(commit for task in self.tasks for commit in task.commits), *self.landed]

    @property
    def pull_requests(self) -> list[DigestLine]:
        return list({each.text: each for task in self.tasks for each in task.pull_requests}.values())

    def lines(self, between: int = 3) -> list[DigestLine]:
        """The story in order, with so many of the tasks between the first and the last."""
        told: list[DigestLine] = []
        # If the last task came to nothing, the one before it says where things stood.
        last = len(self.tasks) - 1
        with_result = {last if self.outcome else last - 1, *_changing(self.tasks)}
        if len(self.tasks) <= _FEW_TASKS:
            with_result.add(0)
        for at in shown_tasks(self.tasks, between):
            task, later = self.tasks[at], self.tasks[at + 1 :]
            asked = GOAL if not at else LATER if later else LAST_TASK
            if opening := task.request._replace(label=asked) if task.request else task.beginning:
                result = task.outcome if at in with_result and not task.is_questioned else None
                if result:
                    told += opening, _as_earlier(result, later) if later else result
                elif asked != LATER or not (task.is_vague or opening.text.startswith(_COMMANDS)):
                    told.append(opening)
        return [*told, *self.ending, *self.left]

    def corrections_beside(self, told: list[DigestLine]) -> list[DigestLine]:
        """Those that the lines do not quote already."""
        return [each for each in self.corrections if not any(each.text[:_SAME] in one.text for one in told)]

    def facts(self, files: int, commits: int) -> list[DigestLine]:
        """Up to so many of the edited files, and so many of the last commits and pull requests."""
        edited = self.files
        listed = ", ".join(edited[:files]) + (f" and {len(edited) - files} more" if len(edited) > files else "")
        last_edits = [task.last_edit for task in self.tasks if task.files]
        # A commit that was rebased is told once, by the hash that it has now.
        rebased = {subject_of(each) for each in self.landed}
        told = [each for each in self.commits if each in self.landed or subject_of(each) not in rebased]
        shipped = [*told[-commits:], *self.pull_requests[-commits:]]
        return [DigestLine("Edited", listed, last_edits[-1]), *shipped] if edited else shipped

    def summary(self) -> Json:
        """What a list of sessions shows of it."""
        return {
            "title": self.title,
            "branch": self.branch,
            "goal": self.goal and self.goal.text,
            "last_task": self.tasks[-1].title if len(self.tasks) > 1 else None,
            "outcome": self.outcome and self.outcome.as_outcome,
        }

    def to_json(self) -> Json:
        from work_memory.sessions.resume import folder_of, resume_command

        opening = self.opening
        return {
            "session_id": self.session_id,
            **self.summary(),
            "next": [f"{each.label}: {each.text}" for each in self.left],
            "files": self.files,
            "commits": hashes(self.commits),
            "pull_requests": [each.text for each in self.pull_requests],
            "resume": resume_command(opening),
            "source": opening.source,
            "repo_name": opening.repo_name,
            "folder": folder_of(opening),
            "started_at": to_timestamp(self.started),
            "ended_at": to_timestamp(self.ended),
            "lines": [each.to_json() for each in (*self.lines(), *self.facts(_LISTED, _LISTED))],
            "corrections": [each.to_json() for each in self.corrections],
            "tasks": [task.to_json() for task in self.tasks],
        }


def shown_tasks(tasks: list[SessionTask], between: int) -> list[int]:
    """The places of the first and the last, and of those between them that matter most.

    In a long session, talk that changed nothing is left out, but for that which the last request may refer to.
    """
    inner = range(len(tasks) - 2, 0, -1)
    changing = [at for at in inner if tasks[at].changes_work]
    others = [*inner[:1], *changing] if changing and len(tasks) > _FEW_TASKS else inner
    wanted = dict.fromkeys(at for at in (*_changing(tasks), *others) if at in inner)
    return sorted({0, len(tasks) - 1, *list(wanted)[:between]}) if tasks else []


def _changing(tasks: list[SessionTask]) -> list[int]:
    """The places of the main piece of work and of the last change. Going over the same files again counts little."""
    sizes, edited = {}, set[str]()
    for at, task in enumerate(tasks):
        if task.files:
            sizes[at] = len(set(task.files) - edited) + len(task.commits)
            edited.update(task.files)
    main = sorted(sizes, key=lambda at: -sizes[at])[:1]
    return main + [at for at, task in enumerate(tasks) if task.changes_work][-1:]


def _as_earlier(outcome: DigestLine, later: list[SessionTask]) -> DigestLine:
    label = "Result" if outcome.label == OUTCOME else outcome.label
    return outcome._replace(label=f"{label}, before later changes" if any(t.changes_work for t in later) else label)


def hashes(commits: list[DigestLine]) -> list[str]:
    return [commit.text.partition(" ")[0] for commit in commits]


def subject_of(commit: DigestLine) -> str:
    return commit.text.partition(" ")[2]
