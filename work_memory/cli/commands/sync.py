"""The `sync` command."""

import os
import sys
from collections.abc import Iterator

import click

from work_memory.cli.console import command, emit, plain, progress_bar, service, tell
from work_memory.cli.render import counted, local_time, table
from work_memory.model import Json

PASSPHRASE_VARIABLE = "WORK_MEMORY_PASSPHRASE"


@command("sync --folder ~/Dropbox/work-memory --encrypt", "sync", "sync --status")
@click.option("--folder", metavar="DIR", help="Sync through this folder from now on.")
@click.option(
    "--encrypt", is_flag=True, help=f"Encrypt the folder. The passphrase is asked for, or is {PASSPHRASE_VARIABLE}."
)
@click.option("--status", is_flag=True, help="Show each writer's last record, and a digest to compare machines by.")
@click.option("--off", is_flag=True, help="Stop syncing. The store and the folder keep what they have.")
def sync(folder: str | None, encrypt: bool, status: bool, off: bool) -> None:
    """Exchange records with your other machines through a synced folder."""
    if (folder is not None or encrypt) + status + off > 1:
        raise click.UsageError("--status and --off each stand alone.")
    if off:
        left = service().sync.leave()
        return emit(
            left, lambda: [plain(f"No longer syncing through {left['left']}.") if left["left"] else "Sync is off."]
        )
    if status:
        state = service().sync.status(digest=True)
        return emit(state or {"folder": None}, lambda: _status_lines(state))
    with progress_bar("Syncing") as progress:
        done = service().sync.exchange(folder, encrypt=encrypt, passphrase=ask_passphrase, progress=progress)
    moved = f"Merged {counted(done['merged'], 'record')} and published {done['published']:,}"
    emit(done, lambda: [plain(f"{moved} through {_place(done)}.")])
    for problem in done["problems"]:
        tell(problem)
    if done["problems"]:
        sys.exit(1)


def ask_passphrase(is_new: bool) -> str | None:
    """From the environment, a terminal or a pipe, and never from an argument, which other users can see."""
    if PASSPHRASE_VARIABLE in os.environ:
        return os.environ[PASSPHRASE_VARIABLE]
    if sys.stdin.isatty():
        typed: str = click.prompt("Passphrase", hide_input=True, confirmation_prompt=is_new, err=True)
        return typed
    return sys.stdin.buffer.readline(10_000).decode("utf-8-sig").rstrip("\r\n") or None


def summary(state: Json) -> str:
    """For `status`."""
    waiting = f", {counted(state['unpublished'], 'record')} to publish" if state["unpublished"] else ""
    return plain(f"{_place(state)}{waiting}")


def _place(state: Json) -> str:
    return f"{state['folder']}{' (encrypted)' if state['encrypted'] else ''}"


def _status_lines(state: Json | None) -> Iterator[str]:
    if not state:
        yield "Sync is off. `work-memory sync --folder DIR` turns it on."
        return
    yield f"Folder  {summary(state)}"
    yield f"Digest  {state['digest']}"
    yield ""
    yield from table(("Writer", "Records", "Skipped", "Last record"), map(_writer_row, state["writers"]))


def _writer_row(writer: Json) -> tuple[object, ...]:
    last = writer["last_record"]
    when = f"{last['id'][:8]}  {local_time(last['timestamp']) if last['timestamp'] else ''}" if last else ""
    name = writer["writer"] + (" (this machine)" if writer["this_machine"] else "")
    return name, f"{writer['records']:,}", writer["damaged"] + writer["newer"], when
