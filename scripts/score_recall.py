"""Compare recursive recall with flat search, and flat search with scoring every match in full.

The set is described in benchmarks/recall_set.py. Prints, for each type of question, the gold turns that each search
found among 10 and among 20 results.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks import recall_set

from work_memory import Filters
from work_memory.recall.search import search

TOP = 10
LIMITS = (10, 20)


def score(memory, question):
    query, gold = question["query"], set(question["gold"])
    with memory.selecting(Filters()) as selection:
        quick, full = (search(selection, query, limit=TOP, depth=depth).hits for depth in (0, selection.snapshot.size))
    kept = sum(any(hit.number == each.number or hit.score == each.score for hit in quick) for each in full)
    found = Counter(gold=len(gold), top=len(full), top_kept=kept)
    for limit in LIMITS:
        flat, recursive = memory.search(query, limit=limit).hits, memory.recursive_recall(query, limit=limit)["results"]
        found[f"flat@{limit}"] = sum(hit.event.event_id in gold for hit in flat)
        found[f"recursive@{limit}"] = sum(event["event_id"] in gold for event in recursive)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--per-repo", action="store_true", help="one store for each repository")
    options = parser.parse_args()
    turns, questions = recall_set.read(options.set)
    totals = defaultdict(Counter)
    for repo in {turn["repo"] for turn in turns} if options.per_repo else [None]:
        with recall_set.stored([turn for turn in turns if repo in (None, turn["repo"])]) as memory:
            for question in questions:
                if question["gold"] and repo in (None, question["repo"]):
                    scored = score(memory, question)
                    totals[question["type"]] += scored
                    totals["all"] += scored
    for kind, counts in sorted(totals.items()):
        print(json.dumps({kind: counts}, sort_keys=True))


if __name__ == "__main__":
    main()
