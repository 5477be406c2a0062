"""Score briefs on a recall set, which is described in benchmarks/recall_set.py.

Each question is one brief in its repository. Each answerable question is also put to another repository, which
should abstain.
"""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks import recall_set

from work_memory import MemoryService, Origin
from work_memory.knowledge.brief import BriefRequest
from work_memory.model import Json


def score(memory: MemoryService, turns: list[Json], questions: list[Json], tokens: int) -> Json:
    session_of = {turn["id"]: turn["session"] for turn in turns}
    repos = sorted({turn["repo"] for turn in turns})
    results: defaultdict[str, list[float]] = defaultdict(list)
    for number, question in enumerate(questions):
        request = BriefRequest(question["query"], tokens=tokens)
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
    turns, questions = recall_set.read(args.folder)
    with recall_set.stored(turns, embed=args.embed) as memory:
        print(json.dumps({"brief": score(memory, turns, questions, args.tokens)}))


if __name__ == "__main__":
    main()
