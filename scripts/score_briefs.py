"""Score briefs on a recall set: a folder with turns.jsonl.gz and questions.jsonl.

A turn has `id`, `repo`, `session`, `time`, `role` and `text`. A question has `query`, `repo`, `type` and `gold`,
the ids of the turns that answer it: none if nothing does. The turns go into a temporary store, and each question
is one brief in its repository. Each answerable question is also put to another repository, which should abstain.
"""

import argparse
import gzip
import json
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from work_memory import MemoryService, Origin
from work_memory.knowledge.brief import BriefRequest
from work_memory.model import Event, Json, Repo, derive_id
from work_memory.store import records

BATCH = 2_000


def load(memory: MemoryService, turns: list[Json]) -> None:
    intake = memory.writer.intake
    repos = {name: Repo(derive_id(name)[:13], name, f"/code/{name}") for name in {turn["repo"] for turn in turns}}
    made = [records.repo_record(repo) for repo in repos.values()]
    for position, turn in enumerate(turns):
        event = Event(event_id=derive_id(turn["id"]), event_type="turn", role=turn["role"], text=turn["text"])
        event.session_id, event.timestamp, event.position = turn["session"], turn["time"], position
        made.append(records.event_record(intake.prepare(event, repos[turn["repo"]])))
    for start in range(0, len(made), BATCH):
        memory.store.write(lambda _, start=start: made[start : start + BATCH])


def score(memory: MemoryService, turns: list[Json], questions: list[Json], tokens: int, unasked: bool) -> Json:
    session_of = {turn["id"]: turn["session"] for turn in turns}
    repos = sorted({turn["repo"] for turn in turns})
    results: defaultdict[str, list[float]] = defaultdict(list)
    for number, question in enumerate(questions):
        request = BriefRequest(question["query"], tokens=tokens, unasked=unasked)
        brief = memory.knowledge.brief(request, Origin(repo_name=question["repo"]))
        if not question["gold"]:
            results["abstains on unanswerable"].append(brief.abstained)
            continue
        gold = {session_of[turn] for turn in question["gold"]}
        is_cited = any(each.event.session_id in gold for each in brief.items)
        results["cites gold"].append(is_cited)
        results[f"cites gold, {question['type']}"].append(is_cited)
        results["abstains on answerable"].append(brief.abstained)
        results["tokens"].append(brief.tokens)
        if others := [repo for repo in repos if repo != question["repo"]]:
            elsewhere = memory.knowledge.brief(request, Origin(repo_name=others[number % len(others)]))
            results["abstains in another repository"].append(elsewhere.abstained)
    return {
        name: {"mean": round(statistics.fmean(values), 3), "n": len(values)} for name, values in sorted(results.items())
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokens", type=int, default=600)
    parser.add_argument("--embed", action="store_true", help="turn search by meaning on first")
    args = parser.parse_args()
    turns = [json.loads(line) for line in gzip.decompress((args.folder / "turns.jsonl.gz").read_bytes()).splitlines()]
    questions = [json.loads(line) for line in (args.folder / "questions.jsonl").read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as root, MemoryService(root) as memory:
        load(memory, turns)
        if args.embed:
            memory.meaning.turn_on()
        for name, unasked in (("brief", False), ("prompt hook", True)):
            print(json.dumps({name: score(memory, turns, questions, args.tokens, unasked)}))


if __name__ == "__main__":
    main()
