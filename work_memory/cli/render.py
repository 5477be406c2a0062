"""Events as a person reads them on a terminal."""

from collections.abc import Iterable, Iterator, Sequence

import click

from work_memory.cli.console import plain
from work_memory.model import Event
from work_memory.recall.search import Hit
from work_memory.times import to_local

SHORT_ID = 8


def local_time(timestamp: str) -> str:
    return to_local(timestamp).strftime("%Y-%m-%d %H:%M")


def heading(event: Event) -> str:
    """One line: the id, the repository, the time and who or what it is."""
    what = str(event.knowledge.get("kind")) if event.knowledge else event.role or event.event_type
    if event.exit_code is not None:
        what += f", exit {event.exit_code}"
    if "subagent" in event.tags:
        what += ", subagent"
    identity = click.style(plain(event.event_id[:SHORT_ID]), fg="yellow")
    repo = click.style(plain(event.repo_name), fg="cyan", bold=True)
    return f"{identity}  {repo}  " + click.style(
        plain(f"{local_time(event.timestamp)}  {event.source}  {what}"), dim=True
    )


def hit_lines(hits: Iterable[Hit], *, explain: bool = False) -> Iterator[str]:
    import shutil
    import textwrap

    width = min(shutil.get_terminal_size().columns, 120) - 4
    for hit in hits:
        yield heading(hit.event) + (click.style("  not accepted in review", fg="red") if hit.is_held else "")
        if title := hit.event.title or hit.session_title:
            yield "  " + click.style(textwrap.shorten(plain(title), width, placeholder="…"), bold=True)
        for line in textwrap.wrap(plain(hit.excerpt(5 * width // 2)), width, break_on_hyphens=False):
            yield "  " + _highlighted(line, hit.highlights(line))
        if hit.missing:
            yield click.style(plain(f"  partial match, without: {' '.join(hit.missing[:8])}"), dim=True)
        if explain:
            signals = "  ".join(f"{name} {value:+.2f}" for name, value in hit.signals.items())
            yield click.style(f"  score {hit.score:.2f}  {signals}", fg="green")
        yield ""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Aligned columns. The last one is cut to the terminal's width."""
    import shutil

    cells = [list(header), *([" ".join(plain(str(cell)).split()) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header) - 1)]
    room = max(20, shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths))
    for number, (*leading, last) in enumerate(cells):
        line = "  ".join([*map(str.ljust, leading, widths), last if len(last) <= room else last[: room - 1] + "…"])
        yield line if number else click.style(line, bold=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _highlighted(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + click.style(text[start:end], fg="red", bold=True) + text[end:]
    return text
