"""Which mentions say the same thing, and whether that is said often enough to be a rule."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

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
_Rank = tuple[float, int, Mention]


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
    def rank(self) -> _Rank:
        return _ranks([self.wording], self.mentions)[0]


class _Sayings:
    """The mentions, grouped by what they say. Most are said often, so each group is compared only once."""

    def __init__(self, mentions: Sequence[Mention]) -> None:
        groups = defaultdict(list)
        for each in mentions:
            groups[each.directive.force, each.directive.wanted, each.directive.unwanted].append(each)
        self.groups: list[list[Mention]] = list(groups.values())
        self._by_term = defaultdict(list)
        for at, group in enumerate(self.groups):
            for term in group[0].directive.terms:
                self._by_term[term].append(at)

    def near(self, rule: Directive) -> list[list[Mention]]:
        """The groups that share a term with the rule. If it has a telling term, they share one of those."""
        return [
            self.groups[at] for at in {at for term in rule.terms - ROUTINE or rule.terms for at in self._by_term[term]}
        ]

    def repeated(self) -> Iterator[RepeatedRule]:
        """Of a project's mentions that say exactly the same, the latest is the wording."""
        for group in (each for each in self.groups if each[0].directive.force > Force.REQUEST):
            said = group[0].directive
            alike = [each for each in self.near(said) if _repeats(each[0].directive, said, is_same_project=True)]
            mentions = [
                (each, is_anywhere)
                for own in alike
                for is_anywhere in [_repeats(own[0].directive, said, is_same_project=False)]
                for each in own
            ]
            mentions.sort()
            for project, wording in {each.project: each for each in group}.items() if len(mentions) > 1 else ():
                own = [each for each, is_anywhere in mentions if is_anywhere or each.project == project]
                if (rule := RepeatedRule(wording, _at_home(wording, own))).is_repeated:
                    yield rule

    def changes_of_mind(self, rule: Directive) -> dict[str, str]:
        """By project, when the rule was last overruled."""
        against = (each for group in self.near(rule) if _overrules(group[0].directive, rule) for each in group)
        return {each.project: each.timestamp for each in sorted(against)}


def repeated_rules(
    mentions: Sequence[Mention], without_pasted: Callable[[list[Mention]], list[Mention]]
) -> Iterator[RepeatedRule]:
    """The rules that are not settled or overruled, the best supported first. A mention counts for one rule only."""
    (sayings, candidates), taken = _compared(tuple(mentions)), set[Mention]()
    for rule in candidates:
        if rule.wording in taken:
            continue
        is_settled = any(each.is_settled for each in rule.mentions)
        free = [each for each in rule.mentions if each not in taken]
        taken.update(free)
        if not is_settled:
            # What was said before a change of mind no longer counts, in the project where the mind was changed.
            changed = sayings.changes_of_mind(rule.wording.directive)
            kept = without_pasted([each for each in free if each.timestamp > changed.get(each.project, "")])
            ranks = _ranks([each for each in kept if each.directive.force >= rule.wording.directive.force], kept)
            if ranks and (best := RepeatedRule(max(ranks)[-1], kept)).is_repeated:
                yield best


@lru_cache(maxsize=1)
def _compared(mentions: tuple[Mention, ...]) -> tuple[_Sayings, list[RepeatedRule]]:
    """Most changes to a store leave its mentions as they were."""
    sayings = _Sayings(mentions)
    return sayings, sorted(sayings.repeated(), key=lambda each: each.rank, reverse=True)


def _ranks(wordings: list[Mention], mentions: list[Mention]) -> list[_Rank]:
    """By how well a wording stands for what each session said, then the shorter wording, then the later."""
    said = [(each.session, each.directive.terms) for each in mentions]
    agreements, ranks = dict[frozenset[str], float](), []
    for wording in wordings:
        own = wording.directive
        if own.terms not in agreements:
            likeness = {terms: len(own.terms & terms) / len(own.terms | terms) for terms in {each for _, each in said}}
            best = dict(sorted(((session, likeness[terms]) for session, terms in said), key=itemgetter(1)))
            agreements[own.terms] = sum(best.values())
        agreement = agreements[own.terms] * (_STANDING_BONUS if own.force is Force.STANDING else 1)
        ranks.append((round(agreement, 6), own.start - own.end, wording))
    return ranks


def _at_home(wording: Mention, mentions: list[Mention]) -> list[Mention]:
    """All of them for a global rule, else those of the wording's project."""
    sessions = Counter(project for project, _ in {(each.project, each.session) for each in mentions})
    if max(sessions.values()) <= _HOME_SHARE * sessions.total():
        return mentions
    return [each for each in mentions if each.project == wording.project]


def _repeats(said: Directive, rule: Directive, *, is_same_project: bool) -> bool:
    """What repeats a rule from another project does so within its project too."""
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
