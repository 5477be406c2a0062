"""The steps of a recursive recall, in the shape that work-memory-mcp 0.1.0 gave its trajectory."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import orjson

from work_memory.model import Filters, Json
from work_memory.recall.ranking.ranker import Near
from work_memory.recall.recursive import Step, explore
from work_memory.recall.search import Hit
from work_memory.recall.selection import Selection
from work_memory.times import now_ms, to_timestamp
from work_memory.util.files import make_private_folder, write_atomically

_SAMPLES = 5
_EXCERPTS = 3
_EXCERPT = 96


@dataclass(frozen=True, slots=True)
class RecallRequest:
    query: str
    filters: Filters
    limit: int
    max_depth: int
    branch_limit: int


def recall(selection: Selection, request: RecallRequest, near: Near | None) -> Json:
    root, hits = explore(selection, request.query, request.limit, request.max_depth, request.branch_limit, near)
    return _recall(root, hits, request)


def write_log(found: Json, folder: Path, redact: Callable[[Json], Json]) -> None:
    """Write the trajectory to a new file in the folder, and stamp `found` as the file is stamped."""
    metadata, timestamp = found["metadata"], to_timestamp(now_ms())
    del metadata["run_metadata"]["depth"]
    metadata["run_metadata"]["root_query"] = found["prompt"]["text"]
    metadata["iterations"][0] |= {"type": "iteration", "iteration": 1, "timestamp": timestamp}
    lines = [{"type": "metadata", "timestamp": timestamp} | metadata["run_metadata"], metadata["iterations"][0]]
    make_private_folder(folder)
    name = f"recursive-recall_{datetime.now(UTC):%Y-%m-%d_%H-%M-%S}_{os.urandom(4).hex()}.jsonl"
    write_atomically(folder / name, b"".join(orjson.dumps(redact(line)) + b"\n" for line in lines))


def _recall(step: Step, hits: list[Hit], request: RecallRequest) -> Json:
    filters = {"text": step.query or None} | asdict(request.filters) | {"limit": request.limit}
    prompt = {"depth": step.depth} | filters
    subcalls = [_recall(each, each.hits[: min(_SAMPLES, request.limit)], request) for each in step.steps]
    leads = [each.lead for each in step.steps if each.lead]
    lines = [f"{len(hits)} results"]
    lines += [f"- {lead.kind} {lead.value}: {len(sub['results'])}" for lead, sub in zip(leads, subcalls, strict=True)]
    lines += [] if leads else [f"- [{hit.event.repo_name}] {hit.excerpt(_EXCERPT)}" for hit in hits[:_EXCERPTS]]
    response = "\n".join(lines)
    iteration = {
        "prompt": prompt,
        "response": response,
        "reason": (step.lead.reason if step.lead else "the question as it was asked"),
        "filters": filters,
        "result_count": len(hits),
        "sample_event_ids": [hit.event.event_id for hit in hits[:_SAMPLES]],
        "branch_kind": "+".join(dict.fromkeys(lead.kind for lead in leads)) or None,
        "branch_values": [lead.value for lead in leads],
        "subcalls": subcalls,
        "final_answer": response,
        "iteration_time": step.seconds,
    }
    bounds = {"depth": step.depth, "max_depth": request.max_depth, "branch_limit": request.branch_limit}
    return {
        "prompt": prompt,
        "response": response,
        "results": [hit.to_json() | {"excerpt": hit.excerpt()} for hit in hits],
        "execution_time": step.seconds + sum(subcall["execution_time"] for subcall in subcalls),
        "metadata": {"run_metadata": {"strategy": "recursive-memory-recall"} | bounds, "iterations": [iteration]},
    }
