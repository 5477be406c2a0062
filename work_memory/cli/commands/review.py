"""The command that settles what waits for the user: suggested rules, imports, proposals and conflicts."""

import sys
from typing import Any

import click

from work_memory.cli.commands.knowledge import scope_options
from work_memory.cli.commands.remember import change, ids_argument, stored_lines
from work_memory.cli.console import emit, group, plain, service, tell, wants_json
from work_memory.cli.options import limit_option, project_options
from work_memory.cli.render import counted
from work_memory.cli.render_knowledge import delivery_lines, item_lines, piece_lines, proposal_lines, section
from work_memory.cli.review_cards import go_through, suggestion_lines
from work_memory.knowledge.item import Item
from work_memory.knowledge.queries import Review
from work_memory.knowledge.rules.suggestions import SuggestedRule, find_suggestion
from work_memory.model import Origin


@group(
    "review",
    "review list",
    'review accept 3f2a9c --text "Open pull requests as drafts"',
    "review accept --all",
    "review keep 3f2a9c 81d0be",
    "review given",
    "review unhelpful 3f2a9c",
    invoke_without_command=True,
)
@scope_options
def review(origin: Origin | None) -> None:
    """Settle suggested rules, imports and conflicts.

    In a terminal it shows one card at a time, and one key settles it. Elsewhere it lists them.
    """
    if click.get_current_context().invoked_subcommand:
        return
    if sys.stdin.isatty() and not wants_json():
        go_through(service(), origin)
    else:
        _list_waiting(origin)


@review.command("list")
@scope_options
def list_(origin: Origin | None) -> None:
    """List what waits for you."""
    _list_waiting(origin)


@review.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--all",
    "all_held",
    is_flag=True,
    help="Every item from this repository's files, and its team's later ones. No suggested rule.",
)
@click.option("--text", help="For a suggested rule: record it in these words.")
@click.option("--global/--no-global", "is_global", default=None, help="For a suggested rule: where it holds.")
@project_options
def accept(ids: tuple[str, ...], all_held: bool, origin: Origin, **edits: Any) -> None:
    """Record suggested rules, let outside items into briefs, or do what an agent proposed."""
    if bool(ids) == all_held:
        raise click.UsageError("Give the ids to accept, or --all.")
    knowledge, rules = service().knowledge, _suggestions_among(ids)
    if (edits["text"] is not None and len(rules) != 1) or (edits["is_global"] is not None and not rules):
        raise click.UsageError("--text takes the id of one suggested rule, and --global those of any.")
    if rules:
        stored = [knowledge.accept_rule(rule.id, origin, **edits) for rule in rules]
        listed = [each.to_json() for each in stored]
        emit(listed if len(ids) > 1 else listed[0], lambda: (line for each in stored for line in stored_lines(each)))
        return
    held = knowledge.review(origin).held if all_held else []
    # A global item reaches every brief, so it is accepted only by its id.
    change("accept", *ids, *(item.id for item in held if not item.is_global), as_list=all_held)
    if all_held:
        _finish_accepting_all(held, origin)


def _finish_accepting_all(held: list[Item], origin: Origin) -> None:
    """Instruction files give conventions too, so it says where they came from and that no suggestion is among them."""
    accepted = sum(not item.is_global for item in held)
    tell(f"Accepted {counted(accepted, 'item')} from this repository's files.")
    if service().team.trust(origin):
        tell("The knowledge that this repository's trunk shares now follows by itself. `share --distrust` ends that.")
    if rules := service().knowledge.suggested_rules(origin):
        tell(f"Left {counted(len(rules), 'suggested rule')} for you to pick from in `work-memory review`.")


@review.command()
@ids_argument
def reject(ids: tuple[str, ...]) -> None:
    """Drop suggested rules for good, refute outside items, or turn down what an agent proposed."""
    rules = [service().knowledge.reject_rule(rule.id) for rule in _suggestions_among(ids)]
    if rules:
        listed = [rule.to_json() | {"action": "reject"} for rule in rules]
        emit(listed if len(ids) > 1 else listed[0], lambda: (plain(f"Rejected: {rule.text}") for rule in rules))
    else:
        change("reject", *ids)


@review.command()
@click.argument("one")
@click.argument("other")
def keep(one: str, other: str) -> None:
    """Say that two items do not conflict."""
    change("keep", one, by=other)


@review.command()
@click.option("--session", "session_id", metavar="ID", help="Only what this session was given.")
@limit_option(10)
@scope_options
def given(origin: Origin | None, **options: Any) -> None:
    """List what agents were given lately on this machine, newest first."""
    found = service().given.lately(origin, **options)
    advice = "`work-memory review unhelpful ID` keeps a piece from being given again."
    lines = [
        *(line for each in found for line in delivery_lines(each)),
        advice if found else "Nothing was given lately.",
    ]
    emit([each.to_json() for each in found], lambda: lines)


@review.command()
@click.argument("piece_id", required=False, metavar="[ID]")
@click.option("--undo", is_flag=True, help="Let it be given again.")
@limit_option(50)
@scope_options
def unhelpful(piece_id: str | None, undo: bool, origin: Origin | None, limit: int) -> None:
    """Keep an item, a turn, a command or a session's digest out of hooks and briefs. Searches still find it.

    Without an id, it lists what is kept out.
    """
    if piece_id:
        piece = service().given.mark(piece_id, unhelpful=not undo)
        told = "It may be given again." if undo else "It will not be given again. --undo takes that back."
        emit(piece.to_json(), lambda: [*piece_lines([piece]), told])
    elif undo:
        raise click.UsageError("--undo needs the id of what was marked.")
    else:
        marked = service().given.unhelpful(origin, limit=limit)
        emit([each.to_json() for each in marked], lambda: piece_lines(marked) if marked else ["Nothing is marked."])


def _suggestions_among(ids: tuple[str, ...]) -> list[SuggestedRule]:
    """The suggested rules with these ids, or none if the ids are those of items."""
    suggested = service().knowledge.suggested_rules(None) if ids else []
    found = {each: find_suggestion(suggested, each) for each in ids}
    rules = {rule.id: rule for rule in found.values() if rule}
    if rules and (others := [each for each in ids if not found[each]]):
        raise click.UsageError(f"{plain(others[0])} is no suggested rule. Settle rules and items in separate commands.")
    return list(rules.values())


def _list_waiting(origin: Origin | None) -> None:
    knowledge = service().knowledge
    waiting, rules = knowledge.review(origin), knowledge.suggested_rules(origin)
    listed = {"suggested_rules": [rule.to_json() for rule in rules]} | waiting.to_json()
    emit(listed, lambda: _review_lines(waiting, rules))


def _review_lines(waiting: Review, rules: list[SuggestedRule]) -> list[str]:
    suggested = (line for rule in rules for line in suggestion_lines(rule))
    proposed = (line for item in waiting.proposals for line in proposal_lines(item, waiting.replacements.get(item.id)))
    lines = section("Rules that you repeat (review accept or reject)", suggested)
    lines += section("From outside files (review accept or reject)", item_lines(waiting.held, whole=True))
    lines += section("Proposed by an agent (review accept or reject)", proposed)
    for pair in waiting.conflicts:
        lines += section("Possible conflict, newer first (supersede, or review keep)", item_lines(pair))
    return lines[1:] or ["Nothing waits for review."]
