"""What waits for the user's judgement, found without comparing every item with the others."""

from dataclasses import dataclass, replace
from itertools import islice

from work_memory.knowledge.code.for_code import Located, stale
from work_memory.knowledge.queries import Review, review
from work_memory.knowledge.rules.suggestions import SuggestedRule, suggested_rules
from work_memory.knowledge.scope import Scope
from work_memory.store.index.statuses import ACTIONS

COMPARED = 300
"""So many of the latest items are compared anew. A conflict that was seen when an item was written is on record."""


@dataclass(slots=True)
class Waiting:
    rules: list[SuggestedRule]
    review: Review
    stale: list[Located]
    problems: list[str]
    """Why some of the repository's shared files could not be read."""


def waiting_in(scope: Scope, problems: list[str]) -> Waiting:
    snapshot, numbers = scope.snapshot, scope.knowledge.numbers()
    records = dict(zip(numbers, snapshot.each_record(numbers), strict=True))
    changes = snapshot.records(*ACTIONS, "conflict", "edit")
    changed = snapshot.listed_numbers({each for one in changes for each in (one["target"], one["data"].get("by", ""))})
    latest = islice(scope.selection(scope.knowledge).newest_first(), COMPARED)
    outside = (number for number, record in records.items() if record.get("channel", "import") == "import")
    linked = (number for number, record in records.items() if record.get("files"))

    def only(*wanted: int) -> Scope:
        return replace(scope, withheld=frozenset(numbers).difference(wanted))

    return Waiting(suggested_rules(scope), review(only(*latest, *changed, *outside)), stale(only(*linked)), problems)
