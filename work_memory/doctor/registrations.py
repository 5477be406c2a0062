"""Runs every check, and those of the registrations: each registered command is started for a real MCP call."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from work_memory.clients import vscode
from work_memory.clients.config_files import settings_file
from work_memory.clients.config_files.entries import ServerEntry, Servers
from work_memory.clients.known import ClientFiles
from work_memory.doctor import health
from work_memory.doctor.health import Check
from work_memory.doctor.hook_checks import check_hooks
from work_memory.doctor.probe import served_database
from work_memory.errors import WorkMemoryError
from work_memory.install import runtime
from work_memory.install.register import registered_names, remembered_clients
from work_memory.install.user_service import user_service
from work_memory.paths import Paths
from work_memory.service import MemoryService
from work_memory.sources.base import Machine

_STORE_REMEDY = "Check the folder's permissions and free space. `work-memory rebuild` replaces a damaged index."
_FILE_REMEDY = "Correct what it names, and run `work-memory doctor` again."


def examine(service: MemoryService, machine: Machine) -> Iterator[Check]:
    """Every check, as it finishes. One that cannot be made is a failure, and the rest go on."""
    store = list(_guarded("store", _STORE_REMEDY, partial(health.check_store, service)))
    yield from store
    if store[0].status == "ok":
        yield from _guarded("sources", _FILE_REMEDY, partial(health.check_sources, service))
        yield from _guarded("projects", _FILE_REMEDY, partial(health.check_projects, service))
        yield from _guarded("sync", _FILE_REMEDY, partial(health.check_sync, service))
    yield from _guarded("hook errors", _FILE_REMEDY, partial(health.check_hook_errors, service))
    registrations = _Registrations(service.paths, machine)
    clients = remembered_clients(machine)
    found = any(client.found for client in clients.values())
    for name, client in clients.items():
        for check in _guarded(name, _FILE_REMEDY, partial(registrations.check, name, client)):
            found = True
            yield check
    if not found:
        yield Check("clients", "warn", "no editor or agent was found", "Run `work-memory install --client NAME`.")


def _guarded(name: str, remedy: str, run: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    try:
        yield from run()
    except (WorkMemoryError, OSError) as error:
        yield Check(name, "fail", str(error), remedy)


class _Registrations:
    def __init__(self, paths: Paths, machine: Machine) -> None:
        self._paths = paths
        self._machine = machine
        self._calls: dict[str, Check] = {}

    def check(self, name: str, client: ClientFiles) -> Iterator[Check]:
        reinstall = f"Run `work-memory install --client {name}`."
        registered = False
        for servers in client.servers:
            if client.serves_others and not settings_file.mentions(servers.path, *registered_names()):
                continue
            entries = _own_entries(servers)
            registered |= bool(entries)
            if not entries and client.is_default:
                yield Check(name, "warn", f"not registered in {servers.path}", reinstall)
            for entry in entries:
                place = f"{entry.name!r} in {servers.path}"
                if isinstance(servers, vscode.VSCodeServers) and vscode.is_foreign(entry):
                    detail = f"{place} runs {entry.command[0]}, which is gone or came by Settings Sync"
                    has_own = not all(map(vscode.is_foreign, entries))
                    remedy = "This machine has its own entry: disable that one here." if has_own else reinstall
                    yield Check(name, "warn" if has_own else "fail", detail, remedy)
                elif entry.is_off:
                    yield Check(
                        name, "warn", f"{place} is switched off", "Switch it on in the client, or in that file."
                    )
                elif entry.url and servers.http is None:
                    detail = f"{place} uses the shared server, with which this client may lose its project or its tools"
                    yield Check(name, "warn", detail, reinstall)
                else:
                    call = self._call(entry)
                    remedy = call.remedy or reinstall * (call.status != "ok")
                    yield Check(name, call.status, f"{place} {call.detail}", remedy)
        if registered:
            yield from check_hooks(name, client, reinstall)

    def _call(self, entry: ServerEntry) -> Check:
        """Clients that have the same entry share one call."""
        key = repr(replace(entry, name=""))
        if key not in self._calls:
            self._calls[key] = self._make_call(entry)
        return self._calls[key]

    def _make_call(self, entry: ServerEntry) -> Check:
        try:
            database = served_database(entry)
        except WorkMemoryError as error:
            if not entry.url:
                return Check("", "fail", f"does not start: {error}")
            remedy = (
                f"Start the shared server: {user_service(self._machine, entry.name).enable}. If it is running, or "
                "another program has the port, run `work-memory install --transport http --port PORT` again."
            )
            return Check("", "fail", f"gets no MCP answer from {entry.url}: {error}", remedy)
        if database.resolve() != self._paths.database.resolve():
            return Check("", "warn", f"answers, but from another store: {database}")
        if entry.command and runtime.is_outdated(Path(entry.command[0])):
            return Check("", "warn", "answers, but runs a copy of another version than this one")
        return Check("", "ok", "answers")


def _own_entries(servers: Servers) -> list[ServerEntry]:
    names = registered_names()
    entries = servers.entries(settings_file.read_data(servers.path))
    return [entry for entry in entries if entry.runs_product or (entry.name in names and (entry.url or entry.command))]
