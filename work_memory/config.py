"""The user's settings: a TOML file that limits capture and extends redaction and topics."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from work_memory.errors import InputError

LIST_KEYS = ("exclude.sources", "exclude.repos", "exclude.paths", "redact.patterns")
TEXT_KEYS = ("embedding.model", "embedding.endpoint", "embedding.api_key_env", "hooks.prompt")
PROMPT_CHOICES = ("knowledge", "conversations")
_SECTIONS = ("exclude", "redact", "topics", "embedding", "hooks")
_QUOTING = "Put Windows paths and patterns in 'single quotes', where a backslash stays as it is."


@dataclass(frozen=True, slots=True)
class Config:
    """The settings, as checked."""

    exclude_sources: Sequence[str] = ()
    exclude_repos: Sequence[str] = ()
    exclude_paths: Sequence[str] = ()
    redact_patterns: Sequence[str] = ()
    topics: Mapping[str, Sequence[str]] = field(default_factory=dict)
    embedding: Mapping[str, str] = field(default_factory=dict)
    prompt_hook: str = PROMPT_CHOICES[0]
    """With `conversations`, a prompt is given the files of related work as well as knowledge."""
    excluded_checkouts: Path | None = field(default=None, compare=False)
    """The folder in which the checkouts that were found to be excluded are remembered."""


def load_config(path: Path) -> Config:
    """The settings in the file, or the defaults if there is none.

    Anything not understood is an `InputError`: going on would capture what the user meant to exclude.
    """
    text = read_config(path)
    return Config() if text is None else parse_config(text, path)


def read_config(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it again in that encoding.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def parse_config(text: str, path: Path) -> Config:
    import tomllib

    lists: dict[str, tuple[str, ...]] = {}
    topics: dict[str, tuple[str, ...]] = {}
    embedding: dict[str, str] = {}
    prompt_hook = PROMPT_CHOICES[0]
    try:
        for key, value in _settings(tomllib.loads(text)):
            section, _, name = key.partition(".")
            if section == "hooks":
                if (prompt_hook := str(value).strip().lower()) not in PROMPT_CHOICES:
                    raise InputError(f'{key} must be "knowledge" or "conversations", not {value!r}.')
            elif section == "embedding":
                if not isinstance(value, str):
                    raise InputError(f'{key} must be text in quotes, as in {name} = "...".')
                embedding[name] = value.strip()
            else:
                target, slot = (topics, name) if section == "topics" else (lists, f"{section}_{name}")
                target[slot] = target.get(slot, ()) + _entries(key, value)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        is_escape = "\\" in text and re.search("hex value|[Ee]scape", str(error))
        advice = _QUOTING if is_escape else "Correct it with `work-memory config edit`."
        raise InputError(f"{path} is not valid TOML: {error}. {advice}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    excluded = path.with_name("excluded")
    return Config(**lists, topics=topics, embedding=embedding, prompt_hook=prompt_hook, excluded_checkouts=excluded)


def setting_key(written: str) -> str:
    """The known `section.name` that was meant, whatever its letter case."""
    section, _, name = (part.strip() for part in written.lower().partition("."))
    key = f"{section}.{name if section == 'topics' else name.replace('-', '_')}"
    if key in LIST_KEYS + TEXT_KEYS or (section == "topics" and name):
        return key
    raise _unknown(written, (*LIST_KEYS, *TEXT_KEYS, "topics.NAME"))


def _settings(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for section, table in document.items():
        if not isinstance(table, dict):
            raise InputError(f"{section} must be a [section] or stand under one of: {', '.join(_SECTIONS)}.")
        if section.lower() not in _SECTIONS:
            raise _unknown(section, _SECTIONS)
        for name, value in table.items():
            yield setting_key(f"{section}.{name}"), value


def _unknown(written: str, known: Iterable[str]) -> InputError:
    from difflib import get_close_matches

    guess = "".join(f"Did you mean {close}? " for close in get_close_matches(written.lower(), list(known), n=1))
    return InputError(f"{written} is not a setting. {guess}The choices are: {', '.join(known)}.")


def _entries(key: str, value: object) -> tuple[str, ...]:
    if isinstance(value, str) and "," in value and key != "redact.patterns":
        listed = ", ".join(f'"{part.strip()}"' for part in value.split(","))
        raise InputError(f"{key} has a comma in its one value. Write it as a list, such as [{listed}].")
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        raise InputError(f'{key} must be a list of text in quotes, such as ["one", "two"].')
    for entry in entries:
        if any(character < " " for character in entry):
            raise InputError(f"{key} has a control character in {entry!r}. {_QUOTING}")
        if key == "redact.patterns":
            _check_pattern(entry)
        elif key == "exclude.paths" and entry.startswith("!"):
            raise InputError(f"{key} cannot make an exception such as {entry!r}. List only what is excluded.")
    return tuple(entry if key == "redact.patterns" else entry.strip() for entry in entries if entry.strip())


def _check_pattern(pattern: str) -> None:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(pattern, options)
    except re2.error as error:
        raise InputError(
            f"redact.patterns has a bad regular expression, '{pattern}': {error.args[0].decode(errors='replace')}. "
            "Use RE2 syntax; in place of a look-around, put the part to redact in (?P<secret>...)."
        ) from None
