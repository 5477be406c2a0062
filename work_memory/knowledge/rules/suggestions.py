"""Suggested rules: derived whenever they are asked for, until the user accepts or rejects them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial

from work_memory.errors import InputError
from work_memory.knowledge.rules.directives import Force, sentences_of
from work_memory.knowledge.rules.mentions import Mention, all_mentions
from work_memory.knowledge.rules.repetition import RepeatedRule, repeated_rules
from work_memory.knowledge.rules.vocabulary import CONDITION, OCCASIONS, ROUTINE
from work_memory.knowledge.rules.written import written_rules
from work_memory.knowledge.scope import Scope
from work_memory.model import Event, Json
from work_memory.recall.boilerplate import SHORTEST
from work_memory.recall.search import name_projects
from work_memory.store.index.snapshot import Snapshot

MAX_SUGGESTIONS = 10
"""For each project."""
_SHORTEST_ID = 6
_SAME_COMPANY = 60
"""A sentence that comes with so many characters of the same other sentences twice was pasted with them."""
_WRITTEN_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class RuleEvidence:
    event: Event
    mention: Mention

    @property
    def words(self) -> str:
        return self.event.text[self.mention.directive.start : self.mention.directive.end]

    @property
    def sentence(self) -> str:
        start = self.mention.directive.start
        return next((text for at, text in sentences_of(self.event.text) if at <= start < at + len(text)), self.words)

    def to_json(self) -> Json:
        cited = {name: getattr(self.event, name) for name in ("event_id", "repo_name", "session_id", "timestamp")}
        return cited | {"text": self.sentence}


@dataclass(frozen=True, slots=True)
class SuggestedRule:
    wording: RuleEvidence
    evidence: list[RuleEvidence]
    """The plainest statements first, and of those the newest."""
    sessions: int
    is_global: bool

    @property
    def id(self) -> str:
        return self.wording.mention.id

    @property
    def text(self) -> str:
        """The user's own words, with a capital if they open with a plain word."""
        directive = self.wording.mention.directive
        words = re.sub("^not to ", "do not ", self.wording.words)  # what is left of "I told you not to"
        occasion = next((name for terms, name in OCCASIONS.items() if terms <= directive.terms), "")
        if directive.force is Force.HABIT and occasion:
            # As a bare order, "open a draft PR" would tell every agent to open one.
            verb, _, rest = words.partition(" ")
            return f"When you {occasion}, {verb.lower()} {rest}"
        return re.sub(r"^[a-z](?=[a-z']*,? )", lambda first: first[0].upper(), words)

    @property
    def repo_names(self) -> list[str]:
        return sorted({each.event.repo_name for each in self.evidence})

    def to_json(self) -> Json:
        where = {"global": self.is_global, "repo_names": self.repo_names, "sessions": self.sessions}
        return {"id": self.id, "text": self.text} | where | {"evidence": [each.to_json() for each in self.evidence]}


def suggested_rules(scope: Scope) -> list[SuggestedRule]:
    """Those that were said in the scope's project, the best supported first."""
    snapshot, found = scope.snapshot, []
    written, offered = cache(partial(written_rules, scope)), Counter[str]()
    rules = snapshot.kept(
        "rules", lambda: list(repeated_rules(all_mentions(snapshot), partial(_without_pasted, snapshot)))
    )
    for rule in rules if scope.everywhere else _bearing_on(scope.project.key, rules) if scope.project else ():
        projects = {each.project for each in rule.mentions}
        if all(_is_written(rule, written(project)) for project in projects):
            continue
        if all(offered[project] < MAX_SUGGESTIONS for project in projects):
            offered.update(projects)
            if scope.everywhere or (scope.project and scope.project.key in projects):
                found.append(_suggestion(snapshot, rule))
    return found


def find_suggestion(suggestions: list[SuggestedRule], typed: str) -> SuggestedRule | None:
    """By the id of any of its mentions, since a newer mention may have become the wording since the id was shown."""
    start = typed.strip("[] ").lower()
    found = [rule for rule in suggestions if any(each.mention.id.startswith(start) for each in rule.evidence)]
    if len(start) < _SHORTEST_ID:
        return None
    if len(found) > 1:
        raise InputError(f"several suggestions have an id that starts with {start}; give more of it")
    return found[0] if found else None


def _bearing_on(project: str, rules: list[RepeatedRule]) -> list[RepeatedRule]:
    """The project's rules, and the better ones that may use up the suggestions of a project that shares one."""
    projects, found = {project}, []
    for rule in reversed(rules):
        if not projects.isdisjoint(own := {each.project for each in rule.mentions}):
            projects |= own
            found.append(rule)
    return found[::-1]


def _suggestion(snapshot: Snapshot, rule: RepeatedRule) -> SuggestedRule:
    evidence = list(_evidence(snapshot, rule.mentions[::-1]))
    name_projects(snapshot, [each.event for each in evidence])
    wording = _clearest(next(each for each in evidence if each.mention == rule.wording), evidence)
    evidence.sort(key=lambda each: each.mention.directive.force < wording.mention.directive.force)
    return SuggestedRule(wording, evidence, rule.sessions, rule.is_global)


def _clearest(typical: RuleEvidence, evidence: list[RuleEvidence]) -> RuleEvidence:
    """The typical wording has what all have in common, and that is often too little to be understood alone.

    So a stated rule takes the latest wording that says when it holds. One with two conditions is mostly two rules run
    together. A habit takes the phrase that the user types most.
    """
    own = typical.mention.directive
    alike = [each for each in evidence if each.mention.directive.force is own.force]
    if own.force is not Force.HABIT:
        return next((each for each in alike if len(CONDITION.findall(each.words)) == 1), typical)
    alike = [each for each in alike if each.mention.directive.terms == own.terms]
    counts = Counter(each.words.lower() for each in alike)
    return max(alike, key=lambda each: counts[each.words.lower()])


def _evidence(snapshot: Snapshot, mentions: list[Mention]) -> Iterator[RuleEvidence]:
    numbers = snapshot.numbers_of(each.event_id for each in mentions)
    events = snapshot.events(numbers.values())
    return (RuleEvidence(events[numbers[each.event_id]], each) for each in mentions)


def _without_pasted(snapshot: Snapshot, mentions: list[Mention]) -> list[Mention]:
    """Without those that are part of a template, or of one prompt that was given to several sessions."""
    evidence = list(_evidence(snapshot, mentions))
    sentences = {each.event.event_id: {text for _, text in sentences_of(each.event.text)} for each in evidence}
    holders = Counter(
        text
        for _, text in {(each.mention.session, text) for each in evidence for text in sentences[each.event.event_id]}
    )

    def is_pasted(each: RuleEvidence) -> bool:
        recurring = sum(len(text) for text in sentences[each.event.event_id] if holders[text] > 1)
        return holders[each.sentence] > 1 and recurring >= min(SHORTEST, len(each.sentence) + _SAME_COMPANY)

    return [each.mention for each in evidence if not is_pasted(each)]


def _is_written(rule: RepeatedRule, written: list[frozenset[str]]) -> bool:
    """Whether one written statement has most of the wording's terms, or the gist of the rule."""
    own = rule.wording.directive
    common = own.terms.intersection(
        *(each.directive.terms for each in rule.mentions if each.directive.force >= own.force)
    )
    # One term is too little to go by, except for a choice: "we use pnpm" says all of "use pnpm, not npm".
    gists = [common] if len(common) > 1 else []
    gists += [own.wanted] if own.unwanted and own.wanted - ROUTINE else []
    return any(
        len(own.terms & terms) >= _WRITTEN_SHARE * len(own.terms) or any(gist <= terms for gist in gists)
        for terms in written
    )
