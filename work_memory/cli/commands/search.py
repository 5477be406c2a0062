"""Commands that search."""

from collections.abc import Iterator
from typing import Any

import click

from work_memory.cli.console import command, emit, examples, plain, service, tell, text_or_stdin, wants_json
from work_memory.cli.options import filter_options, filter_options_but_topic, limit_option, offset_option, stacked
from work_memory.cli.render import counted, heading, hit_lines
from work_memory.model import Event, Filters, Json
from work_memory.recall.search import SORTS, Results

_query_options = stacked(
    click.argument("words", nargs=-1, metavar="[QUERY]"),
    click.option("--query", "-q", help="The query, if it starts with a dash. `-` reads it from standard input."),
    filter_options,
    limit_option(20),
)
_search_options = stacked(
    _query_options,
    offset_option,
    click.option("--sort", type=click.Choice(SORTS), default=SORTS[0], show_default=True, help="The order."),
    click.option("--explain", is_flag=True, help="Show what each ranking signal added to a hit's score."),
)


@command(
    "search why did we drop the redis cache",
    """search '"connection refused"' --type command --date-from 7d""",
    "search --query=--no-verify --repo-name billing",
)
@_search_options
def search(words: tuple[str, ...], query: str | None, filters: Filters, explain: bool, **paging: Any) -> None:
    """Search every repository.

    Any words will do; a "quoted phrase" must match. Without a query, the newest events are listed.
    """
    _show(service().search(_query(words, query), filters, **paging), explain, paging["offset"])


recall_cross_project = click.Command(
    "recall-cross-project",
    callback=search.callback,
    params=search.params,
    help="Another name for `search`.",
    epilog=examples("recall-cross-project retry policy --repo-name billing --repo-name storefront"),
)


@command("recall-project", "recall-project flaky test --repo-name billing")
@_search_options
def recall_project(words: tuple[str, ...], query: str | None, filters: Filters, explain: bool, **paging: Any) -> None:
    """Search the current repository, or a named one."""
    _show(service().recall_project(_query(words, query), filters, **paging), explain, paging["offset"])


@command("recursive-recall why do invoices round wrongly, and what fixed it --log-dir logs")
@_query_options
@click.option(
    "--max-depth", type=click.IntRange(min=0), default=2, show_default=True, help="Steps away from the query."
)
@click.option("--branch-limit", type=click.IntRange(min=0), default=3, show_default=True, help="Leads for each step.")
@click.option("--log-dir", metavar="DIR", help="Also write the steps to a JSONL file there.")
def recursive_recall(words: tuple[str, ...], query: str | None, filters: Filters, **bounds: Any) -> None:
    """Split a question and follow leads from its hits."""
    recall = service().recursive_recall(_query(words, query), filters, **bounds)

    def readable() -> Iterator[str]:
        yield from _steps(recall)
        yield from (f"\n{heading(Event.from_json(hit))}\n  {plain(hit['excerpt'])}" for hit in recall["results"])

    emit(recall, readable)
    if not recall["results"]:
        tell("Nothing matches. Try other words or fewer filters.")


@command("summarize-topic --topic auth", "summarize-topic deployment --date-from 30d")
@click.argument("words", nargs=-1, metavar="[TOPIC]")
@click.option("--topic", help="The topic, or any words.")
@filter_options_but_topic
@limit_option(10, "At most this many excerpts.")
def summarize_topic(words: tuple[str, ...], topic: str | None, filters: Filters, limit: int) -> None:
    """Count a topic's events and quote the most telling."""
    summary = service().summarize_topic(_query(words, topic), filters, limit=limit)
    places = f"{counted(len(summary['sessions']), 'session')}: {', '.join(summary['repos'])}"
    emit(summary, lambda: map(plain, [f"{counted(summary['count'], 'event')} in {places}", *summary["highlights"]]))
    if not summary["count"]:
        tell("Nothing is about that. Try `work-memory search` with other words.")


def _query(words: tuple[str, ...], query: str | None) -> str:
    return " ".join(text_or_stdin(each) for each in (query, *words) if each)


def _show(results: Results, explain: bool, offset: int) -> None:
    emit([hit.to_json(explain=explain) for hit in results.hits], lambda: hit_lines(results.hits, explain=explain))
    for note in results.notes:
        tell(note)
    if results.hits and not wants_json():
        more = f" More: --offset {offset + len(results.hits)}" if results.more else ""
        click.secho(f"Read one with `work-memory show ID`.{more}", dim=True)


def _steps(recall: Json) -> Iterator[str]:
    step = recall["metadata"]["iterations"][0]
    found = f"{step['filters']['text'] or 'the newest events'}: {counted(step['result_count'], 'hit')}"
    yield "  " * recall["prompt"]["depth"] + plain(found) + click.style(plain(f"  {step['reason']}"), dim=True)
    for subcall in step["subcalls"]:
        yield from _steps(subcall)
