"""Score blame on a checkout whose commits have known sessions. Prints one JSON object.

HOME is a scratch home with the chat histories, and the checkout at HOME/code/project. LABELS is a JSON object that
gives each commit's hash its list of session ids. A quarter of the sessions is withheld for the figures on commits.

right, wrong   of the commits whose sessions are stored, those whose first session is one of them, or another
silent         of the commits whose sessions are withheld, those for which none is named
lines          of so many random lines of the checkout that labelled commits wrote, with every session stored
seconds        the median time of `blame FILE:LINE`, and of `git blame` plus a search, as commands
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from zlib import crc32

from work_memory import MemoryService
from work_memory.blame.blamer import Blamer
from work_memory.git.commits import blame_lines, read_commits
from work_memory.knowledge.scope import scope_of
from work_memory.model import Origin
from work_memory.recall.mask import Mask
from work_memory.store.index import order

Labels = dict[str, list[str]]
Line = tuple[str, int, str]


def is_withheld(session_id: str) -> bool:
    return crc32(session_id.encode()) % 4 == 0


def score_commits(service: MemoryService, checkout: Path, labels: Labels) -> Counter[str]:
    counts: Counter[str] = Counter()
    with service.store.reading() as snapshot:
        scope = scope_of(snapshot, Origin(folder=str(checkout)))
        ids = order.session_ids(snapshot, order.latest_sessions(snapshot)).values()
        visible = scope.own - Mask.of(snapshot, order.in_sessions(snapshot, *filter(is_withheld, ids)))
        blamer = Blamer(snapshot, str(checkout), scope.project.places if scope.project else (), visible)
        for commit, own in labels.items():
            named = [each.event.session_id for each in blamer.sessions_behind(commit, 1)]
            if all(map(is_withheld, own)):
                counts.update(withheld=1, silent=not named)
            elif not any(map(is_withheld, own)):
                counts.update(known=1, right=any(map(own.__contains__, named)), wrong=bool(set(named) - set(own)))
    return counts


def draw_lines(checkout: Path, labels: Labels, count: int, seed: int) -> list[Line]:
    """Lines that are not blank, each as likely as any other."""
    paths = {hunk.path for commit in read_commits(str(checkout), list(labels)) for hunk in commit.hunks}
    lines = []
    for path in sorted(path for path in paths if (checkout / path).is_file()):
        texts = (checkout / path).read_bytes().split(b"\n")
        blamed = blame_lines(str(checkout), path) or []
        lines += [(path, each.number, each.commit) for each in blamed if texts[each.number - 1].strip()]
    labelled = [line for line in lines if line[2] in labels]
    return random.Random(seed).sample(labelled, min(count, len(labelled)))


def score_lines(service: MemoryService, checkout: Path, labels: Labels, lines: list[Line]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path, number, commit in lines:
        found = service.blame(f"{path}:{number}", Origin(folder=str(checkout))).sessions
        counts["none" if not found else "right" if found[0].event.session_id in labels[commit] else "other"] += 1
    return counts


def score_deja(program: Path, labels: Labels, lines: list[Line]) -> Counter[str]:
    environment = os.environ | {"DEJA_OFFLINE": "1", "DEJA_EMBED": "off"}
    subprocess.run([program, "index", "--quiet"], env=environment, capture_output=True, check=True)
    counts: Counter[str] = Counter()
    for path, number, commit in lines:
        command = [str(program), "blame", f"{path}:{number}", "--attribution", "--json"]
        printed = subprocess.run(command, env=environment, capture_output=True, check=False).stdout
        named = (json.loads(printed or "{}").get("session") or {}).get("id")
        counts["none" if not named else "right" if named in labels[commit] else "other"] += 1
    return counts


def seconds(checkout: Path, *commands: list[str]) -> float:
    started = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=checkout, capture_output=True, check=True)
    return time.perf_counter() - started


def time_lines(checkout: Path, lines: list[Line]) -> dict[str, float]:
    program = [sys.executable, "-m", "work_memory"]
    ours, plain = [], []
    for path, number, _ in lines:
        ours.append(seconds(checkout, [*program, "blame", f"{path}:{number}"]))
        plain.append(seconds(checkout, ["git", "blame", f"-L{number},{number}", path], [*program, "search", "tests"]))
    return {"blame": round(statistics.median(ours), 3), "git blame and search": round(statistics.median(plain), 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--lines", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--deja", type=Path, help="the absolute path of deja-vu, to score it on the same lines")
    args = parser.parse_args()
    labels, home, path = json.loads(args.labels.read_bytes()), args.home.resolve(), os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=path)
    os.chdir(checkout := home / "code/project")
    with MemoryService() as service:
        service.importer.run()
        commits = score_commits(service, checkout, labels)
        lines = draw_lines(checkout, labels, args.lines, args.seed)
        found = score_lines(service, checkout, labels, lines)
    peer = {"deja-vu": score_deja(args.deja, labels, lines)} if args.deja else {}
    print(json.dumps({"commits": commits, "lines": found, **peer, "seconds": time_lines(checkout, lines[:10])}))


if __name__ == "__main__":
    main()
