"""Time Work Memory, beside its peers where they are given, and print one JSON object for each part.

It runs on Linux, in a scratch home and a network namespace with only loopback. Times are milliseconds unless named
otherwise; compare only figures of one run. docs/benchmarks.md describes the inputs.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import everyday, pages, peers, upkeep
from benchmarks.harness import Bench
from clients.sandbox import Sandbox, rerun_isolated

PARTS = {
    "import": peers.importing,
    "cli": peers.cli_search,
    "mcp": peers.mcp_search,
    "start": peers.session_start,
    "keywords": peers.keyword_search,
    "operations": everyday.operations,
    "server": everyday.server,
    "copies": upkeep.copies,
    "briefs": everyday.briefs,
    "pages": pages.pages,
    "large": upkeep.large_files,
    "meaning": upkeep.meaning,
}


def full_path(text):
    return str(Path(text).resolve())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all); import always runs")
    parser.add_argument("--make-history", type=full_path, required=True, help="the program that writes the history")
    parser.add_argument("--questions", type=Path, required=True, help="JSONL with `query`, `type` and `repo`")
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--queries", type=int, default=60, help="how many of the questions to ask")
    parser.add_argument("--deja", type=full_path, help="deja-vu's program")
    parser.add_argument("--agentsview", type=full_path, help="agentsview's program")
    parser.add_argument("--model", type=full_path, help="a folder with an embedding model")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if not options.isolated:
        return rerun_isolated(__file__, *sys.argv[1:])
    questions = [json.loads(line) for line in options.questions.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        box = Sandbox(Path(scratch), Path(scratch))
        box.run(sys.executable, options.make_history, box.home, f"--turns={options.turns}", f"--seed={options.seed}")
        bench = Bench(box, options, [each for each in questions if each["type"] != "unanswerable"])
        for name, part in PARTS.items():
            if name in ("import", *(options.parts or PARTS)) and (found := part(bench)):
                print(json.dumps({"turns": options.turns, name: found}), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
