"""What Visp Memory and NervaPack export, read as statements. Trust that a file claims for itself is ignored."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from work_memory.knowledge.item import KINDS, MAX_PRIORITY
from work_memory.knowledge.statement import Statement
from work_memory.model import Json
from work_memory.sources.parsing.files import Unreadable, dig, integer, parse_json, string, to_ms

_KINDS = {kind: kind for kind in KINDS} | {
    "preference": "convention",
    "action": "outcome",
    "negative": "warning",
    "prohibition": "warning",
    "architecture_decision": "decision",
    "bug_fixed": "bug",
    "bug_found": "bug",
}
_VISP_LABEL = re.compile(r"(?:Decision|Bug|WARNING \[[^\n]*?\]): ")
_VISP_REASON = re.compile(r"\nReasoning: (.*?)(?:\nAlternatives considered: .*)?$| \(Rationale: (.*)\)$", re.DOTALL)
_ENDED = ("superseded", "archived", "deleted", "completed", "closed", "cancelled", "rejected", "retracted", "merged")


@dataclass(slots=True)
class Exported:
    statement: Statement
    native_id: str
    project: str
    """Its namespace or scope there."""
    time: int | None
    ended: int | None = None
    """When it stopped holding. Zero if that is not known."""
    successor: str = ""
    """A `native_id`."""


def read_export(data: Any, redact: Callable[[str], str]) -> Iterator[Exported | str]:
    """Each item, or why an entry is skipped. Raises `Unreadable` if the data is from neither tool.

    A text that is split into a statement and its reason goes through `redact` first.
    """
    if isinstance(dig(data, "memories"), dict):
        return _visp(data, redact)
    nodes = data if isinstance(data, list) else dig(data, "nodes")
    if not isinstance(nodes, list):
        raise Unreadable("not an export of Visp Memory or NervaPack; `work-memory import-path` reads histories")
    return _nervapack(nodes, _objects(dig(data, "edges")))


def _nervapack(nodes: list[Any], edges: list[Json]) -> Iterator[Exported | str]:
    names = {string(node.get("id")): string(node.get("content")) for node in _objects(nodes)}
    leaving: defaultdict[tuple[str | None, str | None], list[Json]] = defaultdict(list)
    for edge in edges:
        leaving[string(edge.get("src")), string(edge.get("kind"))].append(edge)
    successors = _successors(edges, "kind", "src", "dst")
    for node in nodes:
        kind, text = (string(dig(node, "kind")) or "fact").lower(), string(dig(node, "content"))
        if kind in ("session", "entity") or not text or dig(node, "tombstoned"):
            yield "sessions and entities" if kind in ("session", "entity") else "deleted or empty"
            continue
        native_id, details = string(node.get("id")) or "", _details(node) | node
        about = [names.get(string(edge.get("dst"))) for edge in leaving[native_id, "ABOUT"]]
        touched = [_details(edge).get("file_path") for edge in leaving[native_id, "TOUCHES"]]
        statement = Statement(
            text,
            _KINDS.get(kind, "fact"),
            string(details.get("rationale")),
            _strings(details.get("alternatives_rejected")),
            files=_strings(touched) + _strings(details.get("touches")),
            entities=_strings(about) + _strings(node.get("entities")),
            confidence=_doubtful(node.get("confidence")),
        )
        time = _time(node.get("valid_from")) or _time(node.get("recorded_at"))
        ended = _time(node.get("valid_until")) or (0 if native_id in successors else None)
        yield Exported(
            statement, native_id, string(node.get("namespace")) or "", time, ended, successors.get(native_id, "")
        )


def _visp(data: Json, redact: Callable[[str], str]) -> Iterator[Exported | str]:
    successors = _successors(_objects(data.get("relationships")), "relationship", "source_id", "target_id")
    layers = [*data["memories"].items(), ("intent", data.get("intents"))]
    for layer, memory in ((layer, each) for layer, listed in layers for each in _objects(listed)):
        text, status = string(memory.get("content")) or string(memory.get("description")), memory.get("status")
        if not text or status == "deleted":
            yield "deleted or empty"
            continue
        usual = {"intent": "goal", "semantic": "fact"}.get(layer, "outcome")
        kind = usual if layer == "intent" else _KINDS.get(string(memory.get("category")) or "", usual)
        text = redact(text)
        text = text[label.end() :] if (label := _VISP_LABEL.match(text)) else text
        reason, priority = _VISP_REASON.search(text[:30_000]), integer(memory.get("priority"))
        statement = Statement(
            text[: reason.start()] if reason else text,
            kind,
            reason[1] or reason[2] if reason else None,
            _strings(dig(memory, "metadata", "alternatives")),
            _strings(dig(memory, "context", "constraints")),
            _strings(dig(memory, "metadata", "applies_to")) + _strings(dig(memory, "metadata", "files")),
            tags=[tag for tag in _strings(memory.get("tags")) if not tag.startswith("provenance:")],
            priority=priority and min(max(priority, 0), MAX_PRIORITY),
        )
        native_id = string(memory.get("id")) or ""
        ended = _time(memory.get("archived_at")) or 0 if status in _ENDED or native_id in successors else None
        project, time = string(memory.get("repo_id")) or "", _time(memory.get("created_at"))
        yield Exported(statement, native_id, project, time, ended, successors.get(native_id, ""))


def _successors(edges: list[Json], kind: str, new: str, old: str) -> dict[str, str]:
    replacing = [edge for edge in edges if str(edge.get(kind)).lower() == "supersedes"]
    return {str(edge.get(old)): str(edge.get(new)) for edge in replacing}


def _details(entry: Json) -> Json:
    """NervaPack keeps further fields as JSON inside a string."""
    details = entry.get("data")
    try:
        details = parse_json(details) if isinstance(details, str) else details
    except Unreadable:
        return {}
    return details if isinstance(details, dict) else {}


def _doubtful(confidence: object) -> float | None:
    """A confidence below the default of 1."""
    return float(str(confidence)) if re.fullmatch(r"0(?:\.\d+)?", str(confidence).strip()) else None


def _time(value: object) -> int | None:
    """Both tools mean UTC where they give no zone."""
    return (to_ms(f"{value}+00:00") if isinstance(value, str) and ":" in value else None) or to_ms(value)


def _objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each.strip()]
