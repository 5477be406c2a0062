"""Commands that read and review knowledge."""

from collections.abc import Iterator
from functools import wraps
from typing import Any

import click

from work_memory.cli.commands.brief import as_of_option
from work_memory.cli.commands.remember import KIND
from work_memory.cli.console import Handler, command, emit, plain, service, tell, text_or_stdin
from work_memory.cli.options import limit_option, project_options, several
from work_memory.cli.render import SHORT_ID
from work_memory.cli.render_knowledge import (
    change_line,
    discussion_lines,
    edit_lines,
    event_lines,
    explanation_lines,
    failure_lines,
    indented,
    item_lines,
    located_lines,
    section,
)
from work_memory.knowledge.code.for_code import CodeContext
from work_memory.knowledge.discussion import Discussion
from work_memory.knowledge.item import Item
from work_memory.knowledge.queries import Explanation
from work_memory.model import Origin


def scope_options(handler: Handler) -> Handler:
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
@scope_options
def timeline(
    words: tuple[str, ...], origin: Origin | None, kinds: tuple[str, ...], current: bool, **options: Any
) -> None:
    """List knowledge in order, outdated items too.

    If no item is on the topic, it lists what conversations said on it.
    """
    knowledge, topic = service().knowledge, " ".join(words)
    items = knowledge.timeline(topic, origin, kinds=kinds, outdated=not current, **options)
    if topic and not (items or kinds or current) and (said := knowledge.discussion(topic, origin, **options)).quotes:
        emit(said.rows(), lambda: discussion_lines(said))
    else:
        _emit_items(items)


@command("why 3f2a9c", "why sqlite")
@click.argument("words", nargs=-1, required=True, metavar="ID|WORDS")
@as_of_option
@scope_options
def why(words: tuple[str, ...], origin: Origin | None, as_of: str | None) -> None:
    """Give a decision's reasons and successor.

    If no item matches the words, it quotes the conversations that answer them.
    """
    found = service().knowledge.why_or_discussion(" ".join(words), origin, as_of=as_of)
    emit(
        found.to_json(), lambda: discussion_lines(found) if isinstance(found, Discussion) else explanation_lines(found)
    )


@command("about AuthService", "about postgres --all-repos")
@click.argument("words", nargs=-1, required=True, metavar="ENTITY")
@as_of_option
@limit_option(20)
@scope_options
def about(words: tuple[str, ...], origin: Origin | None, **options: Any) -> None:
    """Show what is known about a name, however it is spelled."""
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
@scope_options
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
    emit([each.to_json() for each in found], lambda: (line for each in found for line in failure_lines(each)))
    if not found:
        tell("No earlier failure is like it.")


@command("audit 3f2a9c", "audit")
@click.argument("item_id", required=False, metavar="[ID]")
@limit_option(50)
@scope_options
def audit(item_id: str | None, origin: Origin | None, limit: int) -> None:
    """Show an item's origin, changes and trust."""
    knowledge = service().knowledge
    ids = [item_id] if item_id else [item.id for item in knowledge.items(origin, outdated=True, limit=limit)]
    explanations = [knowledge.why(each, origin) for each in ids]
    listed = [each.to_json() for each in explanations]
    emit(listed[0] if item_id else listed, lambda: (line for each in explanations for line in _audit_lines(each)))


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


def _audit_lines(explanation: Explanation) -> Iterator[str]:
    item = explanation.item
    yield from located_lines([explanation.located])
    yield indented(f"written by: {item.event.channel}; trust {explanation.trust:.2f}")
    yield indented("evidence: " + ", ".join(f"{each['type']} {each['ref']}" for each in explanation.evidence))
    for each in item.changes:
        yield indented(change_line(each))
        yield from edit_lines(each)
    yield indented(f"kept out of briefs: {item.barred}" if item.barred else "may be in a brief")
    yield ""
