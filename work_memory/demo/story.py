"""The demo's chats and knowledge, read from story.toml and dated back from today."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.resources import files

from work_memory.model import Json, derive_id

_STEP = timedelta(seconds=50)


@dataclass(frozen=True, slots=True, kw_only=True)
class DemoStep:
    """A prompt, an answer or a command: one of `user`, `agent` and `run` is set."""

    id: str
    time: datetime
    user: str = ""
    agent: str = ""
    edits: Sequence[str] = ()
    run: str = ""
    exit: int = 0
    output: str = ""
    is_closing: bool = False
    """A closing answer comes after its edits, and any other before them."""


@dataclass(frozen=True, slots=True)
class DemoChat:
    session_id: str
    repo: str
    agent: str
    title: str
    steps: list[DemoStep]


@dataclass(frozen=True, slots=True)
class Story:
    chats: dict[str, DemoChat]
    knowledge: list[Json]
    outside: Json
    files: dict[str, dict[str, str]]
    """By repository and path."""
    later: dict[str, dict[str, str]]


def read_story() -> Story:
    told = tomllib.loads(files(__package__).joinpath("story.toml").read_text(encoding="utf-8"))
    chats = {
        each["name"]: DemoChat(
            derive_id("demo", each["name"]), each["repo"], each["agent"], each["title"], [*_steps(each)]
        )
        for each in told.pop("chats")
    }
    return Story(chats, **told)


def _steps(chat: Json) -> Iterator[DemoStep]:
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=chat["days_ago"], hours=1)
    for number, step in enumerate(chat["steps"]):
        step["is_closing"] = all("user" in following for following in chat["steps"][number + 1 : number + 2])
        yield DemoStep(id=derive_id("demo", chat["name"], number), time=start + number * _STEP, **step)
