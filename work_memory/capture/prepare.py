"""What happens to every event before it is stored: cleaning, redaction and metadata."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from work_memory.capture.exclusions import Exclusions
from work_memory.capture.labels.extract import Extracted, Extractor
from work_memory.capture.redaction.redactor import Redactor
from work_memory.config import Config
from work_memory.model import MAX_TEXT, Event, Repo, derive_id
from work_memory.util.path_spelling import relative_to_repo

NO_REPO = Repo(derive_id("no repository")[:13], "no-repository", "")
"""Holds what belongs to no folder, such as a chat in a browser."""

MAX_LABEL = 2_000
MAX_LABELS = 500


class Preparer:
    def __init__(self, config: Config) -> None:
        self.exclusions = Exclusions(config)
        self.text = Redactor(config.redact_patterns)
        self.extract = Extractor(config.topics)
        self.label = lru_cache(maxsize=4096)(self._label)
        self._relative = lru_cache(maxsize=4096)(relative_to_repo)

    def value(self, value: Any) -> Any:
        """A JSON value with every string treated as `text`."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(key): self.value(each) for key, each in value.items()}
        return [self.value(each) for each in value] if isinstance(value, list | tuple) else value

    def repo(self, repo: Repo) -> Repo:
        return replace(repo, name=self.label(repo.name), path=self.label(repo.path), remote=self.label(repo.remote))

    def inside_secrets(self, whole: str, parts: Iterable[str]) -> set[str]:
        """Those parts of a text in which redaction finds less when it sees them alone, such as the lines of a key."""
        if (redacted := self.text(whole)) == whole:
            return set()
        lines = set(redacted.split("\n"))
        return {part for part in parts if not lines.issuperset(self.text(part).split("\n"))}

    def prepare(self, event: Event, repo: Repo) -> Event:
        """Make the event fit to store, in place. `repo` has been through `Preparer.repo`."""
        return self.annotate(event, self.extract(self.clean(event, repo)))

    def clean(self, event: Event, repo: Repo) -> str:
        """The first half of `prepare`. It returns the text to extract from."""
        label = self.label
        event.repo_key, event.repo_name, event.repo_path = repo.key, repo.name, repo.path
        event.session_id, event.branch, event.source = label(event.session_id), label(event.branch), label(event.source)
        event.external_ref = event.external_ref and self._label(event.external_ref)
        event.cwd = event.cwd and label(event.cwd)
        event.title = event.title and self._label(event.title)
        is_bare_command = event.text == event.command_text
        event.text = self._cut(event.text, event)
        if event.command_text:
            event.command_text = event.text if is_bare_command else self._cut(event.command_text, event)
        event.knowledge = event.knowledge and self.value(event.knowledge)
        return f"{event.title}\n{event.text}" if event.title else event.text

    def annotate(self, event: Event, found: Extracted) -> Event:
        """The second half."""
        files = self._labels(event.files) + found.files if event.files else found.files
        event.files = files and _distinct(self._relative(file, event.repo_path) for file in files)
        if event.edited or event.fingerprints:
            event.edited = _distinct(self._relative(file, event.repo_path) for file in self._labels(event.edited))
            event.fingerprints = [
                each | {"file": self._relative(self.label(each["file"]), event.repo_path)}
                for each in event.fingerprints[:MAX_LABELS]
            ]
        event.tags = event.tags and _distinct(self._labels(event.tags))
        event.commit_refs = self._joined(event.commit_refs, found.commit_refs)
        event.entities = self._joined(event.entities, found.entities)
        event.topics = self._joined(event.topics, found.topics)
        return event

    def _cut(self, text: str, event: Event) -> str:
        if len(text) <= MAX_TEXT:
            return self.text(text)
        event.tags = [*event.tags, "cut"]
        mark = f"\n[cut: the original had {len(text):,} characters]"
        return self.text(text)[: MAX_TEXT - len(mark)] + mark

    def _label(self, label: str) -> str:
        return self.text(label)[:MAX_LABEL].strip()

    def _labels(self, labels: list[str]) -> list[str]:
        return [self.label(each) for each in labels[:MAX_LABELS]]

    def _joined(self, given: list[str], found: list[str]) -> list[str]:
        return _distinct(self._labels(given) + found) if given else found


def _distinct(labels: Iterable[str]) -> list[str]:
    """The first spelling of each, whatever its letter case."""
    seen: dict[str, str] = {}
    for label in filter(None, labels):
        seen.setdefault(label.casefold(), label)
    return list(seen.values())
