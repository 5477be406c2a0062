"""Putting the demo into a store: its repositories, its agents' history files and its knowledge."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from work_memory.demo.formats import FORMATS
from work_memory.demo.story import Story, read_story
from work_memory.knowledge.statement import Statement
from work_memory.model import Event, Filters, Json, Origin, derive_id
from work_memory.service import MemoryService


@dataclass(frozen=True, slots=True)
class _Backdated(Statement):
    timestamp: str = ""

    def to_event(self, evidence: Sequence[Json] = (), links: Sequence[Json] = ()) -> Event:
        return replace(Statement.to_event(self, evidence, links), timestamp=self.timestamp)


@contextmanager
def demo_service(*, with_knowledge: bool = True) -> Iterator[MemoryService]:
    """A filled store in a temporary folder, which goes when the block ends. It has its own settings."""
    with TemporaryDirectory(prefix="work-memory-demo-") as name, MemoryService(root=name) as service:
        story, folder = read_story(), Path(name).resolve()
        make_checkouts(story, folder)
        write_histories(story, folder)
        if with_knowledge:
            _write_lines(folder / "histories" / "team-notes.jsonl", [_outside_event(story, folder).to_json()])
        service.importer.import_path(folder / "histories", labels=Origin(folder=str(folder)))
        if with_knowledge:
            add_knowledge(service, story, folder)
        yield service


def write_histories(story: Story, folder: Path) -> None:
    """Each chat goes into `histories/`, in its agent's own format."""
    for chat in story.chats.values():
        lines = FORMATS[chat.agent](chat, folder / chat.repo)
        _write_lines(folder / "histories" / chat.agent / f"{chat.session_id}.jsonl", lines)


def make_checkouts(story: Story, folder: Path) -> None:
    """Each has just enough of `.git` to be a repository of its own, wherever the folder is and without git."""
    for repo in story.files:
        for inner in ("objects", "refs"):
            (folder / repo / ".git" / inner).mkdir(parents=True, exist_ok=True)
    _write_files(folder, {repo: {".git/HEAD": "ref: refs/heads/main\n"} | files for repo, files in story.files.items()})


def add_knowledge(service: MemoryService, story: Story, folder: Path) -> None:
    """The story's chats must be stored already, since they are the evidence."""
    stored: dict[str, str] = {}
    for told in map(dict, story.knowledge):
        name, replaced, channel = told.pop("chat"), told.pop("replaces", None), told.pop("channel", "user")
        chat = story.chats[name]
        answers = service.events(Filters(session_ids=[chat.session_id], roles=["assistant"]))
        statement = _Backdated(
            **told,
            evidence=[max(answers, key=lambda answer: len(answer.text)).event_id],
            supersedes=[stored[replaced]] if replaced else [],
            timestamp=chat.steps[-1].time.isoformat(),
        )
        origin = Origin(folder=str(folder / chat.repo), session_id=chat.session_id, channel=channel)
        stored[name] = service.knowledge.remember(statement, origin).item.id
    _write_files(folder, story.later)


def _outside_event(story: Story, folder: Path) -> Event:
    told = story.outside
    return Event(
        event_id=derive_id("demo", "outside"),
        repo_name=told["repo"],
        repo_path=str(folder / told["repo"]),
        session_id="team-notes",
        source="import-file",
        timestamp=max(chat.steps[0].time for chat in story.chats.values()).isoformat(),
        text=told["text"],
        knowledge={"kind": told["kind"]},
    )


def _write_files(folder: Path, repos: dict[str, dict[str, str]]) -> None:
    for repo, files in repos.items():
        for path, text in files.items():
            _write(folder / repo / path, text.encode())


def _write_lines(path: Path, lines: Iterable[Json]) -> None:
    _write(path, b"".join(orjson.dumps(line) + b"\n" for line in lines))


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
