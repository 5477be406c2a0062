"""What waits for the user's judgement."""

from dataclasses import dataclass, replace

from work_memory.knowledge.code.for_code import Located, stale
from work_memory.knowledge.item import state_of_items
from work_memory.knowledge.queries import Review, review_of
from work_memory.knowledge.rules.suggestions import SuggestedRule, suggested_rules
from work_memory.knowledge.scope import Scope


@dataclass(slots=True)
class Waiting:
    rules: list[SuggestedRule]
    review: Review
    stale: list[Located]
    problems: list[str]
    """Why some of the repository's shared files could not be read."""


def waiting_in(scope: Scope, problems: list[str]) -> Waiting:
    def read_items() -> tuple[Review, frozenset[int]]:
        items = scope.newest(outdated=True)
        return review_of(scope, items), frozenset(item.number for item in items if not item.event.files)

    seen_from = "everywhere" if scope.everywhere else scope.project and scope.project.key
    review, unlinked = scope.snapshot.kept(f"review of {seen_from}", read_items, state_of_items(scope.snapshot))
    return Waiting(suggested_rules(scope), review, stale(replace(scope, withheld=unlinked)), problems)
