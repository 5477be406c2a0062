"""What `doctor` checks about the store, the sources, the projects, sync and the hooks' log."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from work_memory.capture.importing.importer import agent_sources
from work_memory.clients.known import shell_of
from work_memory.doctor.hook_errors import log_path, recent_errors
from work_memory.git.identity import silent_mount
from work_memory.git.run import refusal
from work_memory.model import Json
from work_memory.service import MemoryService
from work_memory.sources import this_machine
from work_memory.times import now_ms, to_timestamp
from work_memory.util import mounts
from work_memory.util.shell_quoting import command_line

_LOCK_WAIT_SECONDS = 10
_ERRORS_SHOWN = 3
_RECENT = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    remedy: str = ""


def check_store(service: MemoryService) -> Iterator[Check]:
    status, is_written = service.status(), service.check_writing(_LOCK_WAIT_SECONDS)
    service.search(limit=1)
    if is_written:
        yield Check("store", "ok", f"wrote to and read from {status['db_path']} (events: {status['events']:,})")
    else:
        yield Check("store", "fail", "a committed value was not read back", "Run `work-memory rebuild`.")
    if secret := status["records_with_secrets"]:
        remedy = "They are shown redacted. Run `work-memory forget --secrets` to erase the secrets."
        yield Check("secrets", "warn", f"stored records with a secret: {secret:,}", remedy)
    if excluded := status["excluded_records"]:
        detail = f"stored records that are excluded, and out of recall: {excluded:,}"
        yield Check("exclusions", "ok", f"{detail}; `work-memory forget --excluded` erases them")
    if damaged := status["damaged_records"]:
        remedy = "They are kept and skipped. Restore a backup to get their content back."
        yield Check("archive", "warn", f"damaged lines in {status['archive_path']}: {damaged:,}", remedy)
    if newer := status["newer_records"]:
        remedy = "Upgrade work-memory, then run `work-memory rebuild`."
        yield Check("archive", "warn", f"records from a newer version: {newer:,}", remedy)


def check_sources(service: MemoryService) -> Iterator[Check]:
    health = {source["source"]: source for source in service.status()["sources"]}
    changed: dict[str, float] = defaultdict(float)
    for file in service.importer.discover():
        with suppress(OSError):
            changed[file["source"]] = max(changed[file["source"]], os.stat(file["path"]).st_mtime)
    troubled = service.files_with_problems() if any(each["problems"] for each in health.values()) else []
    for name in sorted(health.keys() | (changed.keys() & agent_sources())):
        files = [file["path"] for file in troubled if file["source"] == name]
        yield _check_source(name, health.get(name), datetime.fromtimestamp(changed[name], UTC), files)


def _check_source(name: str, health: Json | None, changed: datetime, troubled: list[str]) -> Check:
    label, run_import = f"source {name}", f"Run `work-memory import --source {name}`."
    if not health:
        return Check(label, "warn", "its history has not been imported", run_import)
    last = health["last_success"]
    detail = f"last captured {last}" if last else "imported with import-path; new chats are not picked up automatically"
    if last and changed - datetime.fromisoformat(last) > _RECENT:
        return Check(label, "fail", f"{detail}, but its history changed on {changed:%Y-%m-%d}", run_import)
    if health["problems"]:
        remedy = "They are in files that were imported by name, or are gone. The rest of those files is stored."
        if troubled:
            command = command_line(["work-memory", "import-path", troubled[0], "--dry-run"], shell_of(this_machine()))
            remedy = f"`{command}` names the places in that file."
            remedy += f" Files with such places: {len(troubled):,}." if len(troubled) > 1 else ""
        return Check(label, "warn", f"{detail}; places skipped: {health['problems']:,}", remedy)
    if health["unknown"]:
        remedy = "Its format may have changed: upgrade work-memory."
        return Check(label, "warn", f"{detail}; unknown kinds of record: {', '.join(health['unknown'])}", remedy)
    return Check(label, "ok", detail)


def check_projects(service: MemoryService) -> Iterator[Check]:
    """The folders of known projects that cannot be read. One that is simply gone is no fault."""
    folders = sorted({path for each in service.projects() for path in each["paths"] if os.path.isabs(path)})
    for mount in sorted(set(map(silent_mount, folders)) - {""}):
        remedy = "Reconnect or unmount it. Until then, new chats of its projects wait and their code is not checked."
        yield Check("projects", "warn", f"{mount} is not answering", remedy)
    for folder in folders:
        if mounts.is_folder(folder) and _may_be_foreign(folder) and (reason := refusal(folder)):
            remedy = "Until then its history is not mined, and commits and renamed files are not found."
            yield Check("projects", "warn", reason, remedy)


def _may_be_foreign(folder: str) -> bool:
    """Whether a checkout may belong to another user. This spares starting git for every project."""
    try:
        owners = {os.lstat(path).st_uid for path in (folder, os.path.join(folder, ".git"))}
    except OSError:
        return False
    return not hasattr(os, "geteuid") or owners != {os.geteuid()}


def check_sync(service: MemoryService) -> Iterator[Check]:
    sync = service.status()["sync"]
    if not sync:
        return
    remedy = f"Check that {sync['folder']} is there and writable, then run `work-memory sync`."
    yield from (Check("sync", "fail", problem, remedy) for problem in sync["problems"])
    if sync["unpublished"]:
        yield Check("sync", "warn", f"some records are not yet in {sync['folder']}", remedy)
    elif not sync["problems"]:
        yield Check("sync", "ok", f"everything is published to {sync['folder']}")


def check_hook_errors(service: MemoryService) -> Iterator[Check]:
    """A hook stays silent and exits 0, so this is where its errors show."""
    since = to_timestamp(now_ms() - _RECENT // timedelta(milliseconds=1))
    errors = [error for error in recent_errors(service.paths) if error["time"] >= since]
    remedy = f"If it recurs, run `work-memory install` again. Delete {log_path(service.paths)} to clear this."
    for error in errors[-_ERRORS_SHOWN:]:
        yield Check("hook errors", "warn", "{time} {client} {event}: {error}".format_map(error), remedy)
    if not errors:
        yield Check("hook errors", "ok", f"none in the last {_RECENT.days} days")
