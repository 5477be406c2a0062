"""Score briefs and searches on stores of real transcripts, and print a table with a row for each store.

A question is a line of JSON with `query` and `sessions`, those that hold its answer. `key` is a pattern for the
answer, and is missing if history has none. `stale` is a pattern for an outdated answer. `repo` groups the questions:
a store gets those of the repository whose sessions it has.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from benchmarks.ratio_table import print_ratios

from work_memory import MemoryService, Origin
from work_memory.knowledge.brief import BriefRequest

READ = 2_400
"""Characters of a brief in which the answer must be."""
RATIOS = {
    "answered": "answerable",
    "outdated": "changed",
    "silent": "unanswerable",
    "hit@5": "answerable",
    "search answers": "answerable",
    "recursive answers": "answerable",
    "only recursive": "answerable",
}


def score(memory, questions, show):
    known = {each["session_id"] for each in memory.sessions(limit=10**9)}
    repos = {each["repo"] for each in questions if known.intersection(each["sessions"])}
    origin = Origin(repo_name=max(memory.projects(), key=lambda project: project["events"])["name"])
    counts = Counter()
    for question in (each for each in questions if each["repo"] in repos):
        query, key = question["query"], re.compile(question.get("key", "(?!)"), re.IGNORECASE)
        brief = memory.knowledge.brief(BriefRequest(query), origin).markdown
        answered = bool(key.search(brief[:READ]))
        if show:
            print(f"{query} ({question.get('type')}, {'answered' if answered else 'not answered'})\n{brief}")
        if "key" not in question:
            counts.update(unanswerable=1, silent=int(not brief))
            continue
        hits = memory.search(query, limit=50).hits
        first = list(dict.fromkeys(hit.event.session_id for hit in hits))[:5]
        flat = any(key.search(hit.event.text) for hit in hits[:10])
        recursive = any(key.search(each["text"]) for each in memory.recursive_recall(query, limit=10)["results"])
        found = {"hit@5": not set(first).isdisjoint(question["sessions"]), "search answers": flat}
        found |= {"answered": answered, "recursive answers": recursive, "only recursive": recursive and not flat}
        if "stale" in question:
            is_stale = bool(re.search(question["stale"], brief[:READ], re.IGNORECASE))
            found |= {"changed": True, "outdated": is_stale and not answered}
        counts.update(["answerable", *(name for name, holds in found.items() if holds)])
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("questions", type=Path)
    parser.add_argument("roots", type=Path, nargs="+", help="stores, each with one repository's transcripts imported")
    parser.add_argument("--show", action="store_true", help="print every brief")
    options = parser.parse_args()
    questions = list(map(json.loads, options.questions.read_bytes().splitlines()))
    rows = {}
    for root in options.roots:
        with MemoryService(root) as memory:
            rows[root.name] = score(memory, questions, options.show)
    print_ratios(rows, RATIOS)


if __name__ == "__main__":
    main()
