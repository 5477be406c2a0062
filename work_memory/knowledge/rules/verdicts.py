"""Accepting and rejecting a suggested rule."""

from dataclasses import replace

from work_memory.capture.writer import Writer
from work_memory.errors import InputError, NotFoundError
from work_memory.knowledge.remember import remember
from work_memory.knowledge.rules.mentions import SETTLE
from work_memory.knowledge.rules.suggestions import SuggestedRule, find_suggestion, suggested_rules
from work_memory.knowledge.scope import scope_of
from work_memory.knowledge.statement import Remembered, Statement
from work_memory.model import Origin
from work_memory.store.store import Store

_CITED = 10


def accept_rule(
    store: Store, writer: Writer, rule_id: str, origin: Origin, text: str | None, is_global: bool | None
) -> Remembered:
    """A rule of several projects is filed under the caller's, if that is one of them, and cites its prompts."""
    rule, project = _find(store, rule_id, origin)
    if all(each.mention.project != project for each in rule.evidence):
        project = rule.wording.mention.project
    cited = list(dict.fromkeys(each.event.event_id for each in rule.evidence if each.mention.project == project))
    statement = Statement(
        rule.text if text is None else text,
        "convention",
        evidence=cited[:_CITED],
        is_global=rule.is_global if is_global is None else is_global,
    )
    remembered = remember(store, writer, statement, Origin(repo_name=project))
    _settle(store, writer, rule, "accept")
    return remembered


def reject_rule(store: Store, writer: Writer, rule_id: str, origin: Origin) -> SuggestedRule:
    rule, _ = _find(store, rule_id, origin)
    _settle(store, writer, rule, "reject")
    return rule


def _find(store: Store, rule_id: str, origin: Origin) -> tuple[SuggestedRule, str]:
    """The suggestion, in whichever project it is, and the key of the caller's project."""
    if origin.channel != "user":
        raise InputError("only the user can accept or reject a suggested rule, with `work-memory review`")
    with store.reading() as snapshot:
        scope = scope_of(snapshot, origin)
        rule = find_suggestion(suggested_rules(replace(scope, everywhere=True)), rule_id)
    if rule is None:
        raise NotFoundError(f"no suggested rule has the id {rule_id}; `work-memory review list` shows those that wait")
    return rule, scope.project.key if scope.project else ""


def _settle(store: Store, writer: Writer, rule: SuggestedRule, verdict: str) -> None:
    """The verdict is a change to each prompt, and names only a span. So it holds no text, and is erased with them."""
    spans = [
        (each.event.event_id, [each.mention.directive.start, each.mention.directive.end], each is rule.wording)
        for each in rule.evidence
    ]
    store.write(
        lambda transaction: [
            writer.change(transaction, SETTLE, event_id, "user", verdict=verdict, span=span, wording=is_wording)
            for event_id, span, is_wording in spans
        ]
    )
