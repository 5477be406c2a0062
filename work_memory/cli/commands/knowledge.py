"""Commands that read and review knowledge."""

from collections.abc import Iterator
from functools import wraps
from typing import Any

import click

from work_memory.cli.commands.brief import as_of_option
from work_memory.cli.commands.remember import KIND, change, ids_argument, project_options
from work_memory.cli.console import Handler, command, emit, group, plain, service, tell, text_or_stdin
from work_memory.cli.options import limit_option, several
from work_memory.cli.render import SHORT_ID, heading
from work_memory.cli.render_knowledge import (
    change_line,
    event_lines,
    explanation_lines,
    indented,
    item_lines,
    located_lines,
    section,
)
from work_memory.knowledge.code.for_code import CodeContext
from work_memory.knowledge.find_error import Failure
from work_memory.knowledge.item import Item
from work_memory.knowledge.queries import Explanation, Review
from work_memory.model import Origin


def _scope_options(handler: Handler) -> Handler:
    """The command gets `origin`, which is None for every project."""

    @wraps(handler)
    def scoped(origin: Origin, everywhere: bool, **values: Any) -> None:
        handler(origin=None if everywhere else origin, **values)

    everywhere = click.option("--all-repos", "everywhere", is_flag=True, help="In every repository.")
    return project_options(everywhere(scoped))


@command("timeline retries", "timeline --kind goal --current")
@click.argument("words", nargs=-1, metavar="[TOPIC]")
@several("--kind", "kinds", "Only this kind.", type=KIND)
@click.option("--current", is_flag=True, help="Leave out what is outdated.")
@click.option("--since", metavar="DATE", help="From this time.")
@as_of_option
@limit_option(50)
@_scope_options
def timeline(words: tuple[str, ...], origin: Origin | None, current: bool, **options: Any) -> None:
    """List knowledge in order, outdated items too."""
    _emit_items(service().knowledge.timeline(" ".join(words), origin, outdated=not current, **options))


@command("why 3f2a9c", "why sqlite")
@click.argument("words", nargs=-1, required=True, metavar="ID|WORDS")
@as_of_option
@_scope_options
def why(words: tuple[str, ...], origin: Origin | None, as_of: str | None) -> None:
    """Give a decision's reasons and successor."""
    explanation = service().knowledge.why(" ".join(words), origin, as_of=as_of)
    emit(explanation.to_json(), lambda: explanation_lines(explanation))


@command("about AuthService", "about postgres --all-repos")
@click.argument("words", nargs=-1, required=True, metavar="ENTITY")
@as_of_option
@limit_option(20)
@_scope_options
def about(words: tuple[str, ...], origin: Origin | None, **options: Any) -> None:
    """Gather an entity across its spellings."""
    found = service().knowledge.about(" ".join(words), origin, **options)
    lines = section("Knowledge", item_lines(found.knowledge)) + section(
        "Conversations", event_lines(found.conversations)
    )
    emit(found.to_json(), lambda: lines[1:] or ["Nothing names it."])


@command("for-code src/billing/tax.py", "for-code src/billing/tax.py:120")
@click.argument("place", metavar="PATH[:LINE]")
@as_of_option
@limit_option(10, "At most this many of each.")
@project_options
def for_code(place: str, origin: Origin, **options: Any) -> None:
    """Give what is known about a file or line."""
    found = service().knowledge.for_code(place, origin, **options)
    emit(found.to_json(), lambda: _code_lines(found))


@command("stale")
@_scope_options
def stale(origin: Origin | None) -> None:
    """List the items whose code has changed or gone."""
    found = service().knowledge.stale(origin)
    advice = "\nConfirm those that still hold, and supersede or refute the rest."
    emit([each.to_json() for each in found], lambda: [*located_lines(found), advice if found else "Nothing is stale."])


@command("find-error \"No module named 'yaml'\"", "find-error < build.log")
@click.argument("words", nargs=-1, metavar="[TEXT]")
@limit_option(5)
@project_options
def find_error(words: tuple[str, ...], origin: Origin, limit: int) -> None:
    """Find failures like this one, and their fixes."""
    text = text_or_stdin(" ".join(words) or None, "error")
    found = service().knowledge.find_error(text, None if origin == Origin() else origin, limit=limit)
    emit([each.to_json() for each in found], lambda: (line for each in found for line in _failure_lines(each)))
    if not found:
        tell("No earlier failure is like it.")


@command("audit 3f2a9c", "audit")
@click.argument("item_id", required=False, metavar="[ID]")
@limit_option(50)
@_scope_options
def audit(item_id: str | None, origin: Origin | None, limit: int) -> None:
    """Show an item's origin, changes and trust."""
    knowledge = service().knowledge
    ids = [item_id] if item_id else [item.id for item in knowledge.items(origin, outdated=True, limit=limit)]
    explanations = [knowledge.why(each, origin) for each in ids]
    listed = [each.to_json() for each in explanations]
    emit(listed[0] if item_id else listed, lambda: (line for each in explanations for line in _audit_lines(each)))


@group(
    "review", "review accept 3f2a9c", "review accept --all", "review keep 3f2a9c 81d0be", invoke_without_command=True
)
@_scope_options
def review(origin: Origin | None) -> None:
    """Settle imports, proposals and conflicts."""
    if not click.get_current_context().invoked_subcommand:
        _list_waiting(origin)


@review.command("list")
@_scope_options
def list_(origin: Origin | None) -> None:
    """List what waits for you."""
    _list_waiting(origin)


@review.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "all_held", is_flag=True, help="Every item from outside files in this repository.")
@project_options
def accept(ids: tuple[str, ...], all_held: bool, origin: Origin) -> None:
    """Let outside items into briefs, or do what an agent proposed."""
    if bool(ids) == all_held:
        raise click.UsageError("Give the ids to accept, or --all.")
    held = service().knowledge.review(origin).held if all_held else []
    # A global item reaches every brief, so it is accepted only by its id.
    change("accept", *ids, *(item.id for item in held if not item.is_global), as_list=all_held)


@review.command()
@ids_argument
def reject(ids: tuple[str, ...]) -> None:
    """Refute outside items, or turn down what an agent proposed."""
    change("reject", *ids)


@review.command()
@click.argument("one")
@click.argument("other")
def keep(one: str, other: str) -> None:
    """Say that two items do not conflict."""
    change("keep", one, by=other)


def _list_waiting(origin: Origin | None) -> None:
    waiting = service().knowledge.review(origin)
    emit(waiting.to_json(), lambda: _review_lines(waiting))


def _emit_items(items: list[Item]) -> None:
    emit([item.to_json() for item in items], lambda: item_lines(items))
    if not items:
        tell("No knowledge matches. `work-memory search` also looks in conversations.")


def _code_lines(found: CodeContext) -> list[str]:
    from work_memory.cli.render_blame import session_lines

    commits = (
        indented(f"{each['commit'][:SHORT_ID]} {each['timestamp'][:10]} {each['subject']}") for each in found.commits
    )
    writers = (line for each in found.sessions for line in session_lines(each, [], in_full=len(found.sessions) == 1))
    lines = section("Knowledge", located_lines(found.knowledge)) + section("Written in", writers)
    lines += section("Conversations", event_lines(found.conversations))
    return (lines + section("Commits", commits))[1:] or [plain(f"Nothing touches {found.file}.")]


def _failure_lines(failure: Failure) -> Iterator[str]:
    yield heading(failure.event)
    yield indented(failure.excerpt)
    yield from event_lines([*failure.steps, *filter(None, [failure.passed])], "    ")
    yield ""


def _audit_lines(explanation: Explanation) -> Iterator[str]:
    item = explanation.item
    yield from located_lines([explanation.located])
    yield indented(f"written by: {item.event.channel}; trust {explanation.trust:.2f}")
    yield indented("evidence: " + ", ".join(f"{each['type']} {each['ref']}" for each in explanation.evidence))
    yield from (indented(change_line(each)) for each in item.changes)
    yield indented(f"kept out of briefs: {item.barred}" if item.barred else "may be in a brief")
    yield ""


def _proposal_lines(waiting: Review) -> Iterator[str]:
    for item in waiting.proposals:
        yield from item_lines([item])
        if replacement := waiting.replacements.get(item.id):
            yield from (f"    {line}" for line in item_lines([replacement], whole=True))


def _review_lines(waiting: Review) -> list[str]:
    lines = section("From outside files (review accept or reject)", item_lines(waiting.held, whole=True))
    lines += section("Proposed by an agent (review accept or reject)", _proposal_lines(waiting))
    for pair in waiting.conflicts:
        lines += section("Possible conflict, newer first (supersede, or review keep)", item_lines(pair))
    return lines[1:] or ["Nothing waits for review."]
