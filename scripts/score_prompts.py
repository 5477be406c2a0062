"""Score what the prompt hook gives from history, on stores of real transcripts, with a row for each store.

Each session's first three prompts are asked against the sessions that had ended before it began. Two sessions are
related if both edited a file that few sessions edit. That is a proxy, so read the contexts too.
Files are looked for in the checkout as it is now.

spoke      of all prompts, those that got context
edited     of the prompts that got context in a session with edits, those where it names a file that the session edited
on topic   of the same prompts, those where it cites a related session
found      of the sessions that have a related one, those where a context cites it
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.ratio_table import print_ratios

from work_memory import MemoryService, tags
from work_memory.knowledge.brief import BriefRequest, opening_mark
from work_memory.knowledge.brief.candidates import make_brief
from work_memory.knowledge.scope import Scope
from work_memory.knowledge.session_context import brief_with_sessions
from work_memory.recall.mask import Mask
from work_memory.store.index import order

RATIOS = {"spoke": "prompts", "edited": "spoke with edits", "on topic": "spoke with edits", "found": "related"}
NOT_TYPED = {tags.SUBAGENT, tags.REPLY, tags.REJECTION, tags.ATTACHMENT}
FEW, EARLIEST, PROMPTS = 0.1, 10, 3


def read_sessions(snapshot):
    for numbers in order.events_of(snapshot, list(order.latest_sessions(snapshot))).values():
        events = list(snapshot.events(numbers).values())
        typed = [each for each in events if each.role == "user" and NOT_TYPED.isdisjoint(each.tags)]
        # A session that carries out a plan gets that plan as its first prompt.
        typed[:0] = [each for each in events[:1] if tags.APPROVED in each.tags]
        yield {
            "id": events[0].session_id,
            "numbers": numbers,
            "start": events[0].timestamp,
            "end": events[-1].timestamp,
            "prompts": [each.text for each in typed[:PROMPTS]],
            "edited": {file for each in events for file in each.edited},
            "project": snapshot.projects.of(events[0].place),
        }


def contexts(scope, session):
    """The brief for each prompt, given as a hook gives it after the session's start."""

    def brief(request):
        return brief_with_sessions(scope, request, lambda each: make_brief(scope, each, None, explain=False))

    shown = set(map(opening_mark, brief(BriefRequest(tokens=800, unasked=True)).event_ids))
    for at, prompt in enumerate(session["prompts"]):
        made = brief(
            BriefRequest(prompt, tokens=500, unasked=True, skip_ids=shown, is_follow_up=at > 0, with_conversations=True)
        )
        shown.update(made.event_ids)
        yield prompt, made


def score(snapshot, log):
    sessions = list(read_sessions(snapshot))
    editors = Counter(file for session in sessions for file in session["edited"])
    rare = {file for file, count in editors.items() if count <= max(3, FEW * len(sessions))}
    counts = Counter()
    for session in sessions:
        past = [each for each in sessions if each["end"] < session["start"]]
        if len(past) < EARLIEST or not session["prompts"]:
            continue
        scope = Scope(snapshot, session["project"], "/")
        scope.own = Mask.of(snapshot, (number for each in past for number in each["numbers"]))
        related = {each["id"] for each in past if each["edited"] & session["edited"] & rare}
        given = []
        for prompt, brief in contexts(scope, session):
            given.append({each.event.session_id for each in brief.items})
            counts.update(edited=any(file in brief.markdown for file in session["edited"]))
            log.append({"session": session["id"], "text": prompt, "context": brief.markdown})
        spoke, on_topic = sum(map(bool, given)), sum(bool(each & related) for each in given)
        counts.update(prompts=len(given), spoke=spoke, related=int(bool(related)), found=int(bool(on_topic)))
        counts.update({"spoke with edits": spoke if session["edited"] else 0, "on topic": on_topic})
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("roots", type=Path, nargs="+", help="stores, each with one repository's transcripts imported")
    parser.add_argument("--log", type=Path, help="write each store's prompts and their contexts, as JSON")
    options = parser.parse_args()
    rows, logs = {}, {}
    for root in options.roots:
        with MemoryService(root) as memory, memory.store.reading() as snapshot:
            rows[root.name] = score(snapshot, logs.setdefault(root.name, []))
    if options.log:
        options.log.write_text(json.dumps(logs), encoding="utf-8")
    print_ratios(rows, RATIOS)


if __name__ == "__main__":
    main()
