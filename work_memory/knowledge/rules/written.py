"""What agents are told already: by the instruction files of a project and of the user, and by recorded knowledge."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from work_memory.knowledge.ingest import documents
from work_memory.knowledge.item import state_of_items
from work_memory.knowledge.rules.vocabulary import terms_of
from work_memory.knowledge.scope import Scope, top_of
from work_memory.sources import this_machine
from work_memory.sources.parsing.files import Unreadable, read_text

_USER_FILES = (
    (".claude", "CLAUDE_CONFIG_DIR", ("CLAUDE.md", "rules/**/*.md")),
    (".codex", "CODEX_HOME", ("AGENTS.md",)),
    (".gemini", "", ("GEMINI.md",)),
)
_ITEMS = 1_000
_STATEMENT_END = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*#|]|\d+\.))|(?<=[.!?])\s")


def written_rules(scope: Scope, project_key: str) -> list[frozenset[str]]:
    """The terms of each sentence that is written down for this project."""
    project = scope.snapshot.projects.named(project_key)
    own = Scope(scope.snapshot, project, scope.folder)
    recorded = scope.snapshot.kept(
        f"rules recorded for {project_key}", lambda: _recorded(own), state_of_items(scope.snapshot)
    )
    files = _instruction_files(top_of(scope.snapshot, project, scope.folder) if project else "")
    return recorded + _statements(_texts_of(files))


def _recorded(scope: Scope) -> list[frozenset[str]]:
    items = scope.newest(scope.of_kinds("convention", "procedure", "warning", "decision"), limit=_ITEMS)
    return _statements(item.event.text for item in items if item.event.channel in ("user", "agent"))


def _statements(texts: Iterable[str]) -> list[frozenset[str]]:
    return [terms_of(sentence) for text in texts for sentence in _STATEMENT_END.split(text)]


def _instruction_files(top: str) -> Iterator[Path]:
    if top:
        yield from (file for path, file in documents.files_in(top) if documents.INSTRUCTIONS.fullmatch(path))
    for name, variable, patterns in _USER_FILES:
        for folder in this_machine().tool_folders(name, variable):
            yield from (file for pattern in patterns for file in folder.glob(pattern))


def _texts_of(files: Iterator[Path]) -> Iterator[str]:
    for file in files:
        with suppress(Unreadable, OSError):
            if file.is_file() and file.stat().st_size <= documents.MAX_DOCUMENT:
                yield read_text(file)
