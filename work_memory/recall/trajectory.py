"""A recursive recall's steps and hits, and their JSON in the shape that work-memory-mcp 0.1.0 gave it."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import orjson

from work_memory.model import Filters, Json
from work_memory.recall.recursive import Step
from work_memory.recall.search import Hit
from work_memory.times import now_ms, to_timestamp
from work_memory.util.files import make_private_folder, write_atomically

Detail = Literal["full", "ids", "tree", "names"]
"""Ever shorter forms: `ids` has no unset filters and only the hits' ids, `tree` only each later step's reason and
count, and `names` only those of the steps that follow the first."""

_SAMPLES = 5
_EXCERPTS = 3
_EXCERPT, _QUERY = 96, 120


@dataclass(frozen=True, slots=True)
class Trajectory:
    root: Step
    hits: list[Hit]
    filters: Filters
    limit: int
    max_depth: int
    branch_limit: int

    def to_json(self, detail: Detail = "full") -> Json:
        return self._render(self.root, detail)

    def write_log(self, folder: Path, redact: Callable[[Json], Json]) -> Json:
        """Write it to a new file in the folder, and return its JSON, stamped as the file is."""
        found, timestamp = self.to_json(), to_timestamp(now_ms())
        run, [iteration] = found["metadata"].values()
        del run["depth"]
        run["root_query"] = self.root.query or None
        iteration |= {"type": "iteration", "iteration": 1, "timestamp": timestamp}
        lines = [{"type": "metadata", "timestamp": timestamp} | run, iteration]
        make_private_folder(folder)
        name = f"recursive-recall_{datetime.now(UTC):%Y-%m-%d_%H-%M-%S}_{os.urandom(4).hex()}.jsonl"
        write_atomically(folder / name, b"".join(orjson.dumps(redact(line)) + b"\n" for line in lines))
        return found

    def hits_of(self, step: Step) -> list[Hit]:
        """The merged hits for the first step, and a sample for each other."""
        return self.hits if step is self.root else step.hits[: min(_SAMPLES, self.limit)]

    def _render(self, step: Step, detail: Detail) -> Json:
        hits, subcalls = self.hits_of(step), [self._render(each, detail) for each in step.steps]
        iteration: Json = {"reason": step.reason, "result_count": len(hits)}
        if step.depth and detail in ("tree", "names"):
            iteration |= {"subcalls": subcalls} if subcalls and detail == "tree" else {}
            return {
                "prompt": {"depth": step.depth, "text": step.query[:_QUERY]},
                "metadata": {"iterations": [iteration]},
            }
        filters = {"text": step.query or None} | asdict(self.filters) | {"limit": self.limit}
        filters = {name: value for name, value in filters.items() if value or detail == "full" or name == "limit"}
        leads = [(each.lead, len(self.hits_of(each))) for each in step.steps if each.lead]
        lines = [f"- {lead.kind} {lead.value}: {count}" for lead, count in leads]
        lines = lines or [f"- [{hit.event.repo_name}] {hit.excerpt(_EXCERPT)}" for hit in hits[:_EXCERPTS]]
        both: Json = {
            "prompt": {"depth": step.depth} | filters,
            "response": "\n".join([f"{len(hits)} results", *lines]),
        }
        iteration |= both | {
            "filters": filters,
            "sample_event_ids": [hit.event.event_id for hit in hits[:_SAMPLES]],
            "branch_kind": "+".join(dict.fromkeys(lead.kind for lead, _ in leads)) or None,
            "branch_values": [lead.value for lead, _ in leads],
            "subcalls": subcalls,
            "final_answer": both["response"],
            "iteration_time": round(step.seconds, 4),
        }
        bounds = {"depth": step.depth, "max_depth": self.max_depth, "branch_limit": self.branch_limit}
        return both | {
            "results": [
                hit.to_json() | {"excerpt": hit.excerpt()} if detail == "full" else {"event_id": hit.event.event_id}
                for hit in hits
            ],
            "execution_time": round(_seconds(step), 4),
            "metadata": {"run_metadata": {"strategy": "recursive-memory-recall"} | bounds, "iterations": [iteration]},
        }


def _seconds(step: Step) -> float:
    return step.seconds + sum(map(_seconds, step.steps))
