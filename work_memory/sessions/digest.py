"""A session's digest. Each line of it is a quotation or a recorded fact, with the event that shows it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from work_memory.model import Event, Json
from work_memory.times import to_timestamp

_LISTED = 12
CITED = 8
"""So many characters of an event's id make its citation."""


class DigestLine(NamedTuple):
    label: str
    """What it is to the session, such as "Goal" or "Still failing"."""
    text: str
    event_id: str

    def to_json(self) -> Json:
        return self._asdict()


@dataclass(slots=True)
class SessionTask:
    """One thing that the user asked for, with the replies such as "yes" and "commit" that followed it."""

    ended: int
    request: DigestLine | None = None
    """None if the record lacks the prompt."""
    title: str = ""
    outcome: DigestLine | None = None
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
            "outcome": self.outcome and self.outcome.text,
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
    """The last question and answer, if more happened after the last task's outcome."""
    left: list[DigestLine] = field(default_factory=list)
    """What is still open or failing."""
    corrections: list[DigestLine] = field(default_factory=list)
    """The rules, corrections and choices that the user gave, the oldest first."""
    is_minor: bool = False
    """A program ran it, or nothing was asked or done in it."""
    landed: list[DigestLine] = field(default_factory=list)
    """Other commits that have its edits. Finding them takes git, so only a hand-off has them."""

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
        """The story in order. Of the tasks between the first and the last, it has the latest few."""
        told: list[DigestLine | None] = []
        chosen = self.tasks[:1] + self.tasks[1:][-between - 1 :]
        for task in chosen:
            is_last = task is chosen[-1]
            asked = "Goal" if task is chosen[0] else "Last task" if is_last else "Later"
            told.append(task.request and task.request._replace(label=asked))
            if task.outcome and (is_last or task is chosen[0]):
                is_superseded = not is_last and task.outcome.label == "Outcome"
                told.append(task.outcome._replace(label="First result") if is_superseded else task.outcome)
        return [*filter(None, told), *self.ending, *self.left]

    def facts(self, files: int, commits: int) -> list[DigestLine]:
        """Up to so many of the edited files, and so many of the last commits and pull requests."""
        edited = self.files
        listed = ", ".join(edited[:files]) + (f" and {len(edited) - files} more" if len(edited) > files else "")
        last_edits = [task.last_edit for task in self.tasks if task.files]
        # A commit that was rebased is told once, by the hash that it has now.
        rebased = {_subject(each) for each in self.landed}
        told = [each for each in self.commits if each in self.landed or _subject(each) not in rebased]
        shipped = [*told[-commits:], *self.pull_requests[-commits:]]
        return [DigestLine("Edited", listed, last_edits[-1]), *shipped] if edited else shipped

    def summary(self) -> Json:
        """What a list of sessions shows of it."""
        outcome = self.outcome
        return {
            "title": self.title,
            "branch": self.branch,
            "goal": self.goal and self.goal.text,
            "last_task": self.tasks[-1].title if len(self.tasks) > 1 else None,
            "outcome": outcome and (outcome.text if outcome.label == "Outcome" else f"{outcome.label}: {outcome.text}"),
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


def hashes(commits: list[DigestLine]) -> list[str]:
    return [commit.text.partition(" ")[0] for commit in commits]


def _subject(commit: DigestLine) -> str:
    return commit.text.partition(" ")[2]
