"""The commands that are known to work in a project."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from work_memory.model import Json
from work_memory.recall.mask import Mask
from work_memory.recall.selection import Selection
from work_memory.recall.sessions import latest_sessions
from work_memory.sessions.outline import Outline, outlines
from work_memory.sessions.reader import DigestReader
from work_memory.text.english import STOP_WORDS
from work_memory.text.terms import stem
from work_memory.times import to_timestamp

_ORDER = ("build", "test", "lint", "typecheck", "format", "check", "other", "deploy")
_ALSO_CALLED = {"typecheck": "type types", "format": "fmt formatter", "lint": "linter", "build": "compile"}
_ASKING = {"run", "command", "project", "repo", "work", "use", "code", "suit"}
_OF_EACH_KIND = _FEW = 3


@dataclass(slots=True)
class WorkingCommand:
    command: str
    kind: str
    passes: int = 0
    sessions: int = 0
    """In how many it passed as it stands here, and not only on some files."""
    last_passed: int = 0
    last_failed: int = 0
    event_id: str = ""
    """Of the run that passed last."""

    @property
    def has_failed_since(self) -> bool:
        return self.last_failed > self.last_passed

    @property
    def is_narrow(self) -> bool:
        """Whether it is aimed at one folder or package."""
        return bool(re.search(r"^cd |--filter| (?!\./\.\.\.)\S*/", self.command))

    @property
    def family(self) -> str:
        """The command without flags and paths, which its variants share."""
        folder, _, command = self.command.rpartition(" && ")
        program, *rest = (word for word in command.split() if "=" not in word or word.startswith("-"))
        flag = next((at for at, word in enumerate(rest) if word.startswith("-") and word != "-m"), None)
        return " ".join([folder, program, *(word for word in rest[:flag] if "/" not in word or self.kind == "other")])

    def to_json(self) -> Json:
        return {
            "command": self.command,
            "kind": self.kind,
            "passes": self.passes,
            "sessions": self.sessions,
            "last_passed": to_timestamp(self.last_passed),
            "failed_since": self.has_failed_since,
            "event_id": self.event_id,
        }


def working_commands(reader: DigestReader, words: str = "") -> list[WorkingCommand]:
    """Those that have all the words, or else the best few of each kind. One that deploys must be asked for by name."""
    # What a new session is told comes first, and a command for the whole project before those for one corner of it.
    told = {each.command for each in usual_checks(reader)}
    known = _counted(_with_commands(reader.selection))
    known.sort(key=lambda each: (each.command not in told, each.is_narrow and each.kind != "other"))
    if wanted := _terms(words) - _ASKING:
        matching = [each for each in known if wanted <= _terms(f"{each.command} {_names(each.kind)}")]
        # "test" asks for the tests, and not for every script that has the word in its path.
        matching = [each for each in matching if wanted <= _terms(_names(each.kind))] or matching
        asks_to_deploy = not wanted.isdisjoint(_terms("deploy publish release push upload apply ship rollout"))
        return _one_of_each_family(each for each in matching if asks_to_deploy or each.kind != "deploy")
    commands = {each.command for each in known}
    usual = _one_of_each_family(
        each
        for each in known
        if (each.kind != "other" or each.passes > 1) and each.command.partition(" && ")[2] not in commands
    )
    return [each for kind in _ORDER[:-1] for each in [one for one in usual if one.kind == kind][:_OF_EACH_KIND]]


def usual_checks(reader: DigestReader) -> list[WorkingCommand]:
    """For context that nobody asked for: the one usual way to build, test and lint, and nothing else."""
    known = _counted(reader.latest_outlines.values()) or _counted(_with_commands(reader.selection, _FEW))
    # A command for one corner of the project must be common, or it would pass for the way to check all of it.
    needed = max((each.sessions for each in known), default=0) // 2
    usual = [each for each in known if not each.is_narrow and each.sessions]
    usual += [each for each in known if each.sessions >= needed or not each.is_narrow]
    best = (next((each for each in usual if each.kind == kind), None) for kind in _ORDER[:-2])
    return list(filter(None, best))


def with_all_runs(reader: DigestReader, commands: list[WorkingCommand]) -> list[WorkingCommand]:
    """Counted as in `working_commands`. The usual checks are chosen from the latest sessions alone."""
    known = {each.command: each for each in _counted(_with_commands(reader.selection))}
    return [known[each.command] for each in commands]


def _with_commands(selection: Selection, most: int | None = None) -> Iterable[Outline]:
    """The latest sessions that ran any, in an agent or in the user's shell."""
    ran = selection.narrowed(Mask.having(selection.snapshot, "type", "command"))
    return outlines(selection, list(islice(latest_sessions(ran), most))).values()


def _counted(sessions: Iterable[Outline]) -> list[WorkingCommand]:
    """The most usual first. Sessions count before runs, since one session may repeat an odd command many times."""
    found: dict[str, WorkingCommand] = {}
    for outline in sessions:
        passed = set()
        for command, kind, has_passed, is_whole, time, event_id in outline.commands:
            known = found.get(command) or found.setdefault(command, WorkingCommand(command, kind))
            if has_passed:
                known.passes += 1
                if is_whole and command not in passed:
                    known.sessions += 1
                    passed.add(command)
                if time >= known.last_passed:
                    known.last_passed, known.event_id = time, event_id
            elif is_whole:
                known.last_failed = max(known.last_failed, time)
    working = (each for each in found.values() if each.passes)
    return sorted(working, key=lambda each: (-each.sessions, -each.passes, len(each.command), each.command))


def _one_of_each_family(commands: Iterable[WorkingCommand]) -> list[WorkingCommand]:
    families: dict[str, WorkingCommand] = {}
    for each in commands:
        families.setdefault(each.family, each)
    return list(families.values())


def _names(kind: str) -> str:
    return f"{kind} {_ALSO_CALLED.get(kind, '')}"


def _terms(text: str) -> set[str]:
    return {stem(word) for word in re.findall(r"[^\W_]+", text.lower()) if word not in STOP_WORDS}
