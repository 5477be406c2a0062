"""Which mentions say the same thing, and whether that is said often enough to be a rule."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from work_memory.knowledge.rules.directives import Directive, Force
from work_memory.knowledge.rules.mentions import Mention
from work_memory.knowledge.rules.vocabulary import ROUTINE

STATED_SESSIONS = 2
"""A rule that the user spelled out in so many sessions is repeated."""
ASKED_SESSIONS, ASKED_DAYS = 3, 2
"""Plain requests must recur more often, and on several days, since one task can fill a day's parallel sessions."""
_HOME_SHARE = 2 / 3
"""A rule is global unless one project has more than this share of its sessions."""
_STANDING_BONUS = 1.25


@dataclass(slots=True)
class RepeatedRule:
    wording: Mention
    """The mention whose words are offered."""
    mentions: list[Mention]
    """Oldest first."""

    @property
    def sessions(self) -> int:
        return len({each.session for each in self.mentions})

    @property
    def is_global(self) -> bool:
        return len({each.project for each in self.mentions}) > 1

    @property
    def is_repeated(self) -> bool:
        stated = {each.session for each in self.mentions if each.directive.force >= Force.CORRECTION}
        days = {each.timestamp[:10] for each in self.mentions}
        is_asked = self.wording.directive.force is not Force.CORRECTION and len(days) >= ASKED_DAYS
        return len(stated) >= STATED_SESSIONS or (is_asked and self.sessions >= ASKED_SESSIONS)

    @property
    def rank(self) -> tuple[float, int, Mention]:
        """By how well the wording stands for what each session said, then the shorter wording, then the later."""
        own, best = self.wording.directive, defaultdict[int, float](float)
        for each in self.mentions:
            likeness = len(own.terms & each.directive.terms) / len(own.terms | each.directive.terms)
            best[each.session] = max(best[each.session], likeness)
        agreement = sum(best.values()) * (_STANDING_BONUS if own.force is Force.STANDING else 1)
        return round(agreement, 6), own.start - own.end, self.wording


def repeated_rules(
    mentions: Sequence[Mention], without_pasted: Callable[[list[Mention]], list[Mention]]
) -> Iterator[RepeatedRule]:
    """The rules that are not settled or overruled, the best supported first. A mention counts for one rule only."""
    by_term = defaultdict(list)
    for mention in mentions:
        for term in mention.directive.terms:
            by_term[term].append(mention)
    # Of mentions that say exactly the same, the latest stands for all.
    wordings = {
        (each.project, each.directive.force, each.directive.wanted, each.directive.unwanted): each for each in mentions
    }
    candidates = []
    for wording in (each for each in wordings.values() if each.directive.force > Force.REQUEST):
        terms = wording.directive.terms
        near = sorted({each for term in terms - ROUTINE or terms for each in by_term[term]})
        rule = RepeatedRule(wording, _at_home(wording, [each for each in near if _repeats(each, wording)]))
        if rule.is_repeated:
            candidates.append((rule, [each for each in near if _overrules(each.directive, wording.directive)]))
    taken: set[Mention] = set()
    for rule, against in sorted(candidates, key=lambda each: each[0].rank, reverse=True):
        if rule.wording in taken:
            continue
        is_settled = any(each.is_settled for each in rule.mentions)
        free = [each for each in rule.mentions if each not in taken]
        taken.update(free)
        if not is_settled:
            # What was said before a change of mind no longer counts, in the project where the mind was changed.
            changed = {each.project: each.timestamp for each in against}
            kept = without_pasted([each for each in free if each.timestamp > changed.get(each.project, "")])
            worded = [RepeatedRule(each, kept) for each in kept if each.directive.force >= rule.wording.directive.force]
            if worded and (best := max(worded, key=lambda each: each.rank)).is_repeated:
                yield best


def _at_home(wording: Mention, mentions: list[Mention]) -> list[Mention]:
    """All of them for a global rule, else those of the wording's project."""
    sessions = Counter(project for project, _ in {(each.project, each.session) for each in mentions})
    if max(sessions.values()) <= _HOME_SHARE * sessions.total():
        return mentions
    return [each for each in mentions if each.project == wording.project]


def _repeats(mention: Mention, wording: Mention) -> bool:
    said, rule = mention.directive, wording.directive
    is_same_project = mention.project == wording.project
    if said.wanted & rule.unwanted or said.unwanted & rule.wanted:
        return False
    if rule.force is Force.HABIT:
        is_alike = rule.wanted <= said.wanted and len(said.terms) < 2 * len(rule.terms)
        return is_alike and (said.force > Force.REQUEST or is_same_project)
    if said.force < Force.CORRECTION:
        telling = rule.wanted - ROUTINE
        return is_same_project and said.wanted <= rule.wanted and 2 * len(said.wanted & telling) >= len(telling)
    shared = said.terms & rule.terms
    fewer, more = sorted((len(said.terms), len(rule.terms)))
    if shared <= ROUTINE:
        return len(shared) == more or (len(shared) == fewer > 1 and more == fewer + 1)
    # Two sentences that both claim to be rules of one project need less in common to be the same rule.
    if is_same_project and said.force is rule.force is Force.STANDING:
        return 2 * len(shared) >= fewer and 4 * len(shared) >= more
    return 3 * len(shared) >= 2 * fewer and 2 * len(shared) >= more


def _overrules(said: Directive, rule: Directive) -> bool:
    """Whether it forbids what the rule asks for, or asks for what the rule forbids."""
    return _is_about(said.unwanted, rule.wanted) or _is_about(said.wanted, rule.unwanted)


def _is_about(said: frozenset[str], subject: frozenset[str]) -> bool:
    shared = said & subject
    is_telling = bool(shared - ROUTINE) or (bool(shared) and shared == subject)
    return is_telling and 2 * len(shared) >= len(said)
