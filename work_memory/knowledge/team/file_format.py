"""One shared item as a Markdown file that people read, review and edit by hand."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from work_memory.errors import InputError
from work_memory.knowledge.item import kind_of
from work_memory.knowledge.statement import Statement
from work_memory.model import derive_id
from work_memory.sources.parsing.files import as_utf8

MAX_FILE_BYTES = 100_000
MAX_FILES = 1_000

_HEADINGS = {
    "rationale": "Why",
    "alternatives": "Rejected",
    "constraints": "Constraints",
    "files": "Files",
    "symbols": "Symbols",
    "replaces": "Replaces",
}
_FIELDS = {heading.lower(): name for name, heading in _HEADINGS.items()}
_FIELDS |= {"rationale": "rationale", "reason": "rationale", "alternatives": "alternatives", "supersedes": "replaces"}
_NAMES = ("files", "symbols", "replaces")
_HEADING = rf"#{{1,6}}[ \t\xa0]*({'|'.join(_FIELDS)}):?[ \t\xa0#]*$"
_SECTION = re.compile(rf"^ {{0,3}}{_HEADING}", re.IGNORECASE | re.MULTILINE)
_FRONT_MATTER = re.compile(r"---+ *\n(.*?)^ *(?:---+|\.\.\.) *$", re.DOTALL | re.MULTILINE)
_CONFLICT = re.compile(r"^<{7} .*^>{7} ", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])(?:\s+|$)")
# Outside code, a tag or an image would be rendered and not shown. A backslash goes before each, and comes off again.
_CODE = re.compile(r"(`[^`\n]*`|^```.*?^```)", re.DOTALL | re.MULTILINE)
_MARKUP = r"(?<!\\)(\\*+(?:<(?=[A-Za-z/!?])|(?<=!)\[)|(?<=!)\\++\[)"
_LINE_START = rf"(\\*(?:{_HEADING}|<{{7}} ))"
_STEM_LENGTH = 48


@dataclass(frozen=True, slots=True)
class SharedFile:
    statement: Statement
    replaces: Sequence[str] = ()
    """The names of the files whose items it supersedes."""


def is_item_name(name: str) -> bool:
    return name.lower().endswith(".md") and name.lower() != "readme.md" and not name.startswith(".")


def name_for(text: str, item_id: str) -> str:
    """A name that is valid on every system, and that no other item has."""
    words = "-".join(re.findall(r"[a-z0-9]+", text.lower()))
    stem = words if len(words) <= _STEM_LENGTH else words[: _STEM_LENGTH + 1].rpartition("-")[0]
    return f"{stem or 'item'}-{item_id[:8] if item_id[:8].isalnum() else derive_id(item_id)[:8]}.md"


def name_hash(name: str) -> str:
    """Stands for a file in the archive. Its name has an item's words in a form that `forget --text` would miss."""
    return derive_id("shared file", name)


def render(file: SharedFile) -> str:
    statement = file.statement
    priority = [] if statement.priority is None else [f"priority: {statement.priority}"]
    parts = ["\n".join(["---", f"kind: {statement.kind}", *priority, "---"]), escaped(statement.text)]
    for name, heading in _HEADINGS.items():
        if value := getattr(file if name == "replaces" else statement, name):
            if name == "rationale":
                body = escaped(value)
            else:
                entries = (f"`{each}`" if name in _NAMES else escaped(each) for each in value)
                body = "\n".join("- " + each.replace("\n", "\n  ") for each in entries)
            parts += [f"## {heading}", body]
    return "\n\n".join(parts) + "\n"


def parse(data: bytes, redact: Callable[[str], str] = str) -> SharedFile:
    """Only the text is needed: a file without front matter is a fact. Raises `InputError`.

    It is redacted before it is split, because a secret can be known by what stands on the line before.
    """
    text = redact(_decoded(data))
    if _CONFLICT.search(text):
        raise InputError("it has the markers of a merge conflict")
    front = _FRONT_MATTER.match(text)
    if not front and text.startswith("---"):
        raise InputError("its front matter has no closing `---` line")
    settings = _settings(front[1]) if front else {}
    statement, *sections = _SECTION.split(text[front.end() :] if front else text)
    bodies = dict.fromkeys(_HEADINGS, "")
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        bodies[_FIELDS[heading.lower()]] += body
    lists = {name: _entries(body, are_names=name in _NAMES) for name, body in bodies.items() if name != "rationale"}
    if not re.fullmatch(r"\d{0,2}", priority := settings.get("priority", "")):
        raise InputError(f"the priority must be a whole number from 0 to 10, not {priority[:40]!r}")
    stated = Statement(
        _unescaped(statement.strip()),
        kind_of(settings.get("kind", "")[:40] or "fact"),
        _unescaped(bodies["rationale"].strip()) or None,
        alternatives=lists["alternatives"],
        constraints=lists["constraints"],
        files=[each.replace("\\", "/").removeprefix("./") for each in lists["files"]],
        symbols=lists["symbols"],
        priority=int(priority) if priority else None,
    )
    stated.check()
    return SharedFile(stated, [each.rpartition("/")[2] for each in lists["replaces"]])


def escaped(text: str) -> str:
    """So that no part of it is taken for one of the file's headings, or hidden where Markdown is rendered."""
    text = re.sub(rf"(?im)^( {{0,3}}){_LINE_START}", r"\1\\\2", re.sub("\r\n?", "\n", text))
    return _outside_code(text, _MARKUP, r"\\\1")


def _unescaped(text: str) -> str:
    text = _outside_code(text, r"\\(?=<[A-Za-z/!?])|(?<=!)\\(?=\\*+\[)", "")
    return re.sub(rf"(?im)^( {{0,3}})\\{_LINE_START}", r"\1\2", text)


def _outside_code(text: str, pattern: str, replacement: str) -> str:
    parts = _CODE.split(text)
    parts[::2] = [re.sub(pattern, replacement, part) for part in parts[::2]]
    return "".join(parts)


def _decoded(data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        text = as_utf8(data).decode()
    except UnicodeError:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise InputError("it has a NUL character, as a binary file does; save it as plain UTF-8 text")
    return re.sub("\r\n?", "\n", text).strip()


def _settings(front_matter: str) -> dict[str, str]:
    """Only `kind` and `priority` are read. Who wrote a file, and whether it is trusted, never comes from the file."""
    pairs = (line.partition(" #")[0].partition(":") for line in front_matter.split("\n"))
    return {key.strip().strip("\"'").lower(): value.strip().strip("\"'") for key, _, value in pairs}


def _entries(body: str, *, are_names: bool) -> list[str]:
    """The items of a list. An indented line continues the one before, unless the list is of names."""
    entries: list[str] = []
    lines = body.strip("\n").split("\n")
    indent = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    for line in (each.removeprefix(indent) for each in lines):
        if entries and not are_names and not line[:1].strip():
            entries[-1] += "\n" + line.removeprefix("  ")
        else:
            bullet = _BULLET.match(line := line.lstrip())
            entries.append(line[bullet.end() :] if bullet else line)
    cleaned = (each.strip().strip("`") if are_names else _unescaped(each.strip()) for each in entries)
    return list(filter(None, cleaned))
