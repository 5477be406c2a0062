"""Commands that make a brief."""

from collections.abc import Iterator
from typing import Any

import click

from work_memory.cli.console import asked_for_json, command, emit, print_json, service, tell, text_or_stdin
from work_memory.cli.options import project_options, several, stacked
from work_memory.cli.render import SHORT_ID, table
from work_memory.knowledge.brief import DEFAULT_TOKENS, BriefRequest
from work_memory.model import Json, Origin

as_of_option = click.option("--as-of", metavar="DATE|COMMIT", help="As things stood then.")
_brief_options = stacked(
    click.argument("words", nargs=-1, metavar="[TASK]"),
    several("--file", "files", "A file that the task touches.", metavar="PATH"),
    several("--symbol", "symbols", "A function or type that the task touches.", metavar="NAME"),
    click.option("--tokens", type=int, default=DEFAULT_TOKENS, show_default=True, metavar="N", help="The budget."),
    as_of_option,
    project_options,
)


@command("brief", 'brief "add retries to webhook delivery" --file src/webhooks.py --tokens 600')
@_brief_options
def brief(words: tuple[str, ...], origin: Origin, **request: Any) -> None:
    """Print a cited brief for an agent's task.

    Without a task it gives the project's standing knowledge and last hand-off. When nothing is relevant
    it prints nothing, and gives the reason on standard error. A task of `-` is read from standard input.
    """
    made = service().knowledge.brief(BriefRequest(text_or_stdin(" ".join(words)), **request), origin)
    service().knowledge.log_given(made, "", "cli")
    if asked_for_json():
        print_json(made.to_json())
    elif made.abstained:
        tell(f"No brief: {made.reason}.")
    else:
        click.echo(made.markdown, nl=False)


@command('preview "add retries to webhook delivery"')
@_brief_options
@click.option("--hook", "unasked", is_flag=True, help="Use the higher bar of a prompt hook.")
def preview(words: tuple[str, ...], origin: Origin, **request: Any) -> None:
    """Show what a brief would include or leave out, and why."""
    asked = BriefRequest(text_or_stdin(" ".join(words)), **request)
    shown = service().knowledge.brief(asked, origin, explain=True).preview()
    emit(shown, lambda: _preview_lines(shown))


def _preview_lines(shown: Json) -> Iterator[str]:
    rows = [
        (
            "in" if each["included"] else "out",
            f"{each['score']:.2f}",
            each["event_id"][:SHORT_ID],
            each["kind"],
            each["reason"],
            each["text"],
        )
        for each in shown["candidates"]
    ]
    yield from table(("", "Score", "Id", "Kind", "Reason", "Text"), rows) if rows else ()
    yield (
        f"No brief: {shown['reason']}." if shown["abstained"] else f"The brief takes at most {shown['tokens']} tokens."
    )
