"""The `backup`, `restore` and `verify` commands, and the two scripts that 0.1.0 had for the first two."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from work_memory.cli.commands.sync import PASSPHRASE_VARIABLE, ask_passphrase
from work_memory.cli.console import (
    asked_for_json,
    cleaning_up_when_stopped,
    command,
    emit,
    emit_text,
    plain,
    print_json,
    progress_bar,
    run,
    service,
    tell,
    use_service,
)
from work_memory.cli.render import counted
from work_memory.errors import InputError
from work_memory.model import Json
from work_memory.paths import Paths
from work_memory.service import MemoryService


@command("backup --destination ~/Backups --keep 10", "backup --destination E:\\ --encrypt")
@click.option("--destination", required=True, metavar="DIR", help="The folder for the zip.")
@click.option("--source-home", metavar="DIR", help="Back up the store in this folder, not the usual one.")
@click.option("--keep", type=click.IntRange(min=1), metavar="N", help="Then delete all but this store's newest N.")
@click.option("--encrypt", is_flag=True, help=f"With a passphrase, which is asked for or is {PASSPHRASE_VARIABLE}.")
def backup(destination: str, source_home: str | None, keep: int | None, encrypt: bool) -> None:
    """Write a verified zip of the archive, and print its path."""
    if source_home and not Path(source_home).expanduser().is_dir():
        raise InputError(f"there is no store at {source_home}")
    passphrase = ask_passphrase(True) if encrypt else None
    if encrypt and not passphrase:
        raise InputError(f"--encrypt needs a passphrase; type it at a terminal, or set {PASSPHRASE_VARIABLE}")
    with cleaning_up_when_stopped():
        path = _service_at(source_home).backup(destination, passphrase=passphrase, keep=keep)
    emit_text({"backup": str(path)}, path)


@command("restore --backup ~/Backups/work-memory-backup-20260306-090000.zip")
@click.option("--backup", "path", required=True, metavar="ZIP", help="A backup of this version or of 0.1.0.")
@click.option("--destination-home", metavar="DIR", help="Restore into the store in this folder, not the usual one.")
@click.option("--force", is_flag=True, expose_value=False, help="Accepted and not needed: nothing is overwritten.")
def restore(path: str, destination_home: str | None) -> None:
    """Check a backup and merge it into the store, and print the store's folder."""
    memory = _service_at(destination_home)
    with progress_bar("Restoring") as progress:
        result = memory.restore(path, passphrase=lambda: ask_passphrase(False), progress=progress)
    folder = memory.paths.home or memory.paths.data
    if asked_for_json():
        return print_json(result | {"store": str(folder)})
    click.echo(folder)
    if sys.stderr.isatty():
        click.echo(f"Restored {counted(result['restored'], 'record')} that the store lacked.", err=True)
    if result["skipped"]:
        tell(f"Skipped {counted(result['skipped'], 'line')}: damaged before the backup, or from a newer Work Memory.")


@command("verify")
def verify() -> None:
    """Check every checksum, and that the archive and the index agree."""
    with progress_bar("Verifying") as progress:
        report = service().verify(progress)
    emit(report, lambda: _verdict_lines(report))
    if not report["ok"]:
        sys.exit(1)


def backup_main() -> None:
    run(backup, "work-memory-backup")


def restore_main() -> None:
    run(restore, "work-memory-restore")


def _service_at(folder: str | None) -> MemoryService:
    return use_service(MemoryService(Paths.of_store(folder))) if folder else service()


def _verdict_lines(report: Json) -> Iterator[str]:
    if report["ok"]:
        yield f"{counted(report['records'], 'record')} checked. The archive and the index agree."
    yield from (plain(f"Problem: {problem}") for problem in report["problems"])
    if report["torn_lines"]:
        yield f"{counted(report['torn_lines'], 'unfinished line')} from an interrupted write: harmless."
    if report["newer_records"]:
        yield f"{counted(report['newer_records'], 'record')} from a newer Work Memory: upgrade to read them."
