"""Commands that read without searching."""

from collections.abc import Iterator

import click

from work_memory.cli.console import command, emit, plain, service
from work_memory.cli.render import heading
from work_memory.model import Event
from work_memory.recall.excerpts import excerpt


@command("show 3f9c2a71", "show 3f9c2a71 --context 5")
@click.argument("event_id", metavar="ID")
@click.option("--context", "-C", type=click.IntRange(min=0), default=2, show_default=True, help="Events on each side.")
def show(event_id: str, context: int) -> None:
    """Read one event whole, with those around it.

    The start of an id is enough.
    """
    passage = service().show(event_id, before=context, after=context)
    event = passage.event

    def readable() -> Iterator[str]:
        yield click.style(plain(f"{passage.session_title or 'Session'}  ({event.session_id})\n"), bold=True)
        yield from map(_neighbour, passage.before)
        yield heading(event)
        yield plain("\n".join(filter(None, [event.title, event.text])))
        details = {"files": event.files, "commits": event.commit_refs, "tags": event.tags}
        for name, value in (details | (event.knowledge or {})).items():
            if value and isinstance(value, str | list):
                shown = value if isinstance(value, str) else ", ".join(map(str, value))
                yield click.style(plain(f"{name}: {shown}"), dim=True)
        yield ""
        yield from map(_neighbour, passage.after)

    around = {side: [each.to_json() for each in getattr(passage, side)] for side in ("before", "after")}
    emit(event.to_json() | {"session_title": passage.session_title} | around, readable)


def _neighbour(event: Event) -> str:
    return f"{heading(event)}\n{click.style(plain(excerpt(event.text, [], 300)), dim=True)}\n"
