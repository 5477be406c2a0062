"""Compare recursive recall with flat search, and flat search with scoring every match in full.

The set is a folder with turns.jsonl.gz (id, repo, session, time, role, text) and questions.jsonl (query, type, repo,
gold). Prints, for each type of question, the gold turns that each search found among its results.
"""

import argparse
import gzip
import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from work_memory import Filters, MemoryService
from work_memory.recall.search import search

TOP = 10


def fill(memory, turns, folder):
    names = {"repo": "repo_name", "session": "session_id", "time": "timestamp", "role": "role", "text": "text"}
    records = ({new: turn[old] for old, new in names.items()} | {"tags": [f"turn={turn['id']}"]} for turn in turns)
    (folder / "turns.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    memory.importer.import_path(folder / "turns.jsonl")


def score(memory, question, limit):
    query, gold = question["query"], {f"turn={turn}" for turn in question["gold"]}
    flat = [hit.event.tags for hit in memory.search(query, limit=limit).hits]
    recursive = [event["tags"] for event in memory.recursive_recall(query, limit=limit)["results"]]
    with memory.selecting(Filters()) as selection:
        quick, full = (search(selection, query, limit=TOP, depth=depth).hits for depth in (0, selection.snapshot.size))
    return Counter(
        gold=len(gold),
        flat=sum(not gold.isdisjoint(tags) for tags in flat),
        recursive=sum(not gold.isdisjoint(tags) for tags in recursive),
        top=len(full),
        top_kept=sum(any(hit.number == each.number or hit.score == each.score for hit in quick) for each in full),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--per-repo", action="store_true", help="one store for each repository")
    parser.add_argument("--limit", type=int, default=10)
    options = parser.parse_args()
    with gzip.open(options.set / "turns.jsonl.gz") as lines:
        turns = list(map(json.loads, lines))
    questions = list(map(json.loads, (options.set / "questions.jsonl").read_bytes().splitlines()))
    totals = defaultdict(Counter)
    for repo in {turn["repo"] for turn in turns} if options.per_repo else [None]:
        with tempfile.TemporaryDirectory() as scratch, MemoryService(scratch) as memory:
            fill(memory, [turn for turn in turns if repo in (None, turn["repo"])], Path(scratch))
            for question in questions:
                if question["gold"] and repo in (None, question["repo"]):
                    scored = score(memory, question, options.limit)
                    totals[question["type"]] += scored
                    totals["all"] += scored
    print(json.dumps(totals, indent=2, sort_keys=True))


if __name__ == "__main__":
    main()
