"""The user's settings: a TOML file that limits capture and extends redaction and topics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Config:
    exclude_sources: Sequence[str] = ()
    exclude_repos: Sequence[str] = ()
    exclude_paths: Sequence[str] = ()
    redact_patterns: Sequence[str] = ()
    topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    embedding: Mapping[str, str] = field(default_factory=dict)


def load_config(path: Path) -> Config:
    return Config()
