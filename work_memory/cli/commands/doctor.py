"""The command that checks the store, capture and every registration."""

import sys
from collections.abc import Iterator, Sequence

import click

from work_memory.cli.console import command, emit, plain, service
from work_memory.doctor.health import Check
from work_memory.model import Json
from work_memory.sources import this_machine

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@command("doctor", "doctor --json")
def doctor() -> None:
    """Check that the store, capture and each registration work.

    The exit status is 1 if a check fails. A warning leaves it 0.
    """
    findings = examine()
    emit(findings, lambda: check_lines(findings["checks"]))
    sys.exit(not findings["ok"])


def examine() -> Json:
    from work_memory.doctor import registrations

    checks = list(registrations.examine(service(), this_machine()))
    return {"ok": all(check.status != "fail" for check in checks), "checks": checks}


def check_lines(checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        status = click.style(f"{check.status:<4}", fg=_COLOURS[check.status])
        yield f"{status}  {check.name}: {plain(check.detail)}"
        if check.remedy:
            yield f"      {plain(check.remedy)}"
