"""Commands about the store itself."""

from collections.abc import Iterator

import click

from work_memory.cli.commands.sync import summary
from work_memory.cli.console import command, emit, examples, plain, progress_bar, service, tell
from work_memory.cli.render import counted, local_time, table
from work_memory.errors import ExcludedError
from work_memory.model import Json
from work_memory.util.path_spelling import working_folder


@command("status")
def status() -> None:
    """Show where the store is, what it holds and its health."""
    state = service().status() | {"unfollowed_sources": service().unfollowed_sources()}
    emit(state, lambda: _status_lines(state))


@command("init", "--root . init")
@click.option("--no-mine", is_flag=True, help="Do not read this repository's history and files.")
def init(no_mine: bool) -> None:
    """Create the store now and, in a git repository, mine it."""
    from work_memory.cli.commands.remember import report_lines
    from work_memory.git.identity import checkout_around

    mined = None
    if not no_mine and checkout_around(working_folder()):
        try:
            with progress_bar("Mining") as progress:
                mined = service().knowledge.mine(progress=progress)
        except ExcludedError as error:
            tell(str(error))
    state = service().status()
    printed = {"status": "initialized"} | state | ({"mined": mined} if mined else {})
    emit(printed, lambda: [*_status_lines(state), *(report_lines(mined) if mined else ())])


@command("rebuild")
def rebuild() -> None:
    """Rebuild the search index from the archive."""
    with progress_bar("Rebuilding") as progress:
        state = service().rebuild(progress)
    emit({"status": "rebuilt"} | state, lambda: _status_lines(state))


@click.command(
    epilog=examples("completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/work-memory.fish")
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script for tab completion."""
    from click.shell_completion import shell_complete

    shell_complete(ctx.find_root().command, {}, "work-memory", "_WORK_MEMORY_COMPLETE", f"{shell}_source")


def _status_lines(state: Json) -> Iterator[str]:
    held = f"{counted(state['events'], 'event')} in {counted(state['sessions'], 'session')}"
    yield f"{held} of {counted(state['repos'], 'project')}, {state['bytes'] / 1e6:,.1f} MB"
    for label, key in (("Index", "db_path"), ("Archive", "archive_path"), ("Settings", "config_path")):
        yield plain(f"{label:<9}{state[key]}")
    if state["sync"]:
        yield f"Sync     {summary(state['sync'])}"
    for old in state["legacy"]:
        yield plain(f"0.1.0    {old['path']} (taken in; these old files are unredacted)")
    if state["damaged_records"]:
        yield f"{counted(state['damaged_records'], 'damaged line')} in the archive: skipped and kept."
    if state["newer_records"]:
        yield f"{counted(state['newer_records'], 'record')} from a newer Work Memory: upgrade to read them."
    if state["sources"]:
        yield ""
        yield from table(
            ("Source", "Files", "Last read", "Unreadable", "Unknown kinds"), map(_source_row, state["sources"])
        )
    if names := state.get("unfollowed_sources"):
        yield f"\nFound, but not imported automatically: {', '.join(names)}."
        yield "`work-memory import` follows them all from now on, and `import --source NAME` follows one."


def _source_row(source: Json) -> tuple[object, ...]:
    unknown = ", ".join(f"{kind} ({count})" for kind, count in source["unknown"].items())
    last = local_time(source["last_success"]) if source["last_success"] else "only by import-path"
    return source["source"], source["files"], last, source["problems"], unknown
