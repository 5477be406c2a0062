"""`install` and `uninstall`: which parts go into which files, and a report of what happened to each."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from work_memory.clients.config_files import settings_file
from work_memory.clients.config_files.entries import Part, ServerEntry, Servers, object_in, snippet
from work_memory.clients.config_files.hook_entries import Hooks
from work_memory.clients.config_files.launch import NAME, Launch
from work_memory.clients.config_files.settings_file import Rewrite
from work_memory.clients.known import ClientFiles, known_clients
from work_memory.clients.vscode import VSCodeServers
from work_memory.errors import InputError
from work_memory.install.skill_files import SkillFile, shared_folder, skills_folder, skills_in
from work_memory.install.user_service import user_service
from work_memory.model import Json
from work_memory.sources.base import Machine

BY_HAND = ("aider", "other")

_AIDER = """\
# Aider has no MCP client. In a repository, start it with the project's brief:
{command} brief > .aider.work-memory.md
aider --read .aider.work-memory.md
# and search from inside the chat:
/run {command} search "your question\""""


@dataclass(slots=True)
class InstallReport:
    dry_run: bool
    clients: list[str] = field(default_factory=list)
    files: list[Json] = field(default_factory=list)
    """Each has `client`, `path` and `action`, and where they apply `backup`, `diff` and `error`."""
    notes: list[str] = field(default_factory=list)
    snippets: list[str] = field(default_factory=list)
    service: Json | None = None

    @property
    def failed(self) -> bool:
        return any("error" in file for file in self.files)


def install(
    machine: Machine,
    launch: Launch,
    names: Sequence[str] = (),
    *,
    user_folders: Sequence[Path] = (),
    hooks: bool | None = True,
    skills: bool | None = None,
    dry_run: bool = False,
) -> InstallReport:
    """Register with the named clients, or with all that are found. A file that fails does not stop the others.

    With `hooks` false, hooks from an earlier run are taken out. With None, files of hooks are not looked at.
    The same goes for `skills`.
    """
    known = known_clients(machine, user_folders)
    chosen = {name: client for name, client in known.items() if (name in names if names else client.is_default)}
    report = InstallReport(dry_run, list(chosen))
    run = _Installation(report, launch.name)
    for label, path, parts in _by_file(chosen):
        wanted = [part for part in parts if hooks or isinstance(part, Servers)]
        if wanted:
            run.put(label, path, parts, wanted, launch)
        elif hooks is False and not _hooks_in_use(path, known, chosen, launch.name):
            run.drop(label, path, parts)
    for skill in [] if skills is None else skills_for(machine, chosen, every_agent=not names):
        if skill.is_users_own():
            report.notes += [f"{skill.path} is your own, and stays. Move it away to get this version's skill."] * bool(
                skills
            )
        elif skills:
            run.put("skill", skill.path, [skill], [skill], launch)
        else:
            run.drop("skill", skill.path, [skill])
    report.notes += [client.advice for client in chosen.values() if client.advice]
    report.notes += [
        f"{name} was left out, since other people can give it tasks. To let it search your chats all the same, "
        f"run `work-memory install --client {name}`."
        for name, client in known.items()
        if client.found and not names and name not in chosen
    ]
    if launch.shared:
        service = user_service(machine, launch.name)
        with suppress(InputError):  # `put` reports it
            launch = launch.after(settings_file.read_text(service.file.path) or "")
        run.put("service", service.file.path, [service.file], [service.file], launch)
        definition = service.file.render(launch)
        report.service = {"path": str(service.file.path), "definition": definition, "enable": service.enable}
    is_none_found = not names and not any(client.found for client in known.values())
    if is_none_found:
        report.notes.append("No client was found. Name one with --client, or add this entry to yours by hand.")
    report.snippets += [_AIDER.format(command=shlex.join([NAME, *launch.paths.options]))] if "aider" in names else []
    report.snippets += [snippet(launch)] if "other" in names or is_none_found else []
    report.notes = list(dict.fromkeys(report.notes))
    return report


def uninstall(
    machine: Machine,
    server_name: str | None = None,
    names: Sequence[str] = (),
    *,
    user_folders: Sequence[Path] = (),
    dry_run: bool = False,
) -> InstallReport:
    """Take one server name, or all, out of the named clients, or out of all. The store and the runtime stay."""
    known = known_clients(machine, user_folders) if user_folders else remembered_clients(machine)
    chosen = {key: client for key, client in known.items() if key in names or not names}
    others = [client for key, client in known.items() if key not in chosen]
    report = InstallReport(dry_run)
    for name in [server_name] if server_name else registered_names():
        run = _Installation(report, name)
        for label, path, parts in _by_file(chosen):
            if not _hooks_in_use(path, known, chosen, name):
                run.drop(label, path, parts)
        in_use = {skills_folder(machine, client) for client in others if client.has_skills and _entries(client, name)}
        for skill in skills_for(machine, chosen, every_agent=not names):
            if skill.path.parent.parent not in in_use and not skill.is_users_own():
                run.drop("skill", skill.path, [skill])
        service = user_service(machine, name)
        if service.file.path.exists() and not any(entry.url for client in others for entry in _entries(client, name)):
            run.drop("service", service.file.path, [service.file])
            report.notes.append(f"If you enabled the shared server, stop it: {service.disable}")
    report.clients = list(dict.fromkeys(file["client"] for file in report.files if file["client"] in known))
    return report


def skills_for(machine: Machine, clients: Mapping[str, ClientFiles], *, every_agent: bool) -> list[SkillFile]:
    """With `every_agent`, the shared folder counts even without a known client, if some agent has made its parent."""
    folders = [skills_folder(machine, client) for client in clients.values() if client.has_skills]
    if every_agent and shared_folder(machine).parent.is_dir():
        folders.append(shared_folder(machine))
    return [skill for folder in dict.fromkeys(folders) for skill in skills_in(machine, folder)]


def registered_names() -> list[str]:
    """The server names that `install` has used, in the order in which to undo them."""
    return list(dict.fromkeys([*(receipt.name for receipt in settings_file.receipts()), NAME]))


def remembered_clients(machine: Machine) -> dict[str, ClientFiles]:
    """The known clients, VS Code's also with the folders that `--user-dir` once named."""
    known = known_clients(machine)
    editor = known["vscode"]
    written = {Path(receipt.path) for receipt in settings_file.receipts() if receipt.client == "vscode"}
    extra = sorted(written - {part.path for part in [*editor.servers, *editor.hooks]})
    return known | {"vscode": replace(editor, servers=[*editor.servers, *map(VSCodeServers, extra)])}


def _by_file(clients: Mapping[str, ClientFiles]) -> list[tuple[str, Path, list[Part]]]:
    """Each file with its client and its parts. A file that two clients share counts as the later one's."""
    files: dict[Path, tuple[str, Path, list[Part]]] = {}
    for name, client in clients.items():
        parts = [*client.servers, *client.hooks]
        files |= {part.path: (name, part.path, [p for p in parts if p.path == part.path]) for part in parts}
    return list(files.values())


def _hooks_in_use(path: Path, known: Mapping[str, ClientFiles], chosen: Mapping[str, ClientFiles], name: str) -> bool:
    """Whether a client that stays registered has its hooks in the file."""
    staying = (client for key, client in known.items() if key not in chosen)
    return any(path in [part.path for part in client.hooks] and _entries(client, name) for client in staying)


def _drop_if_empty(data: Json, original: Json, key: str, *deeper: str) -> None:
    """Take out the containers that were made for an entry which is gone."""
    if deeper:
        _drop_if_empty(object_in(data.get(key)), object_in(original.get(key)), *deeper)
    if key not in original and data.get(key) in ({}, []):
        del data[key]


def _entries(client: ClientFiles, name: str) -> list[ServerEntry]:
    found: list[ServerEntry] = []
    for servers in client.servers:
        with suppress(InputError):
            data = settings_file.read_data(servers.path)
            found += [entry for entry in servers.entries(data) if entry.name == servers.name_in(data, name)]
    return found


@dataclass(frozen=True, slots=True)
class _Installation:
    report: InstallReport
    name: str
    made_folders: set[str] = field(default_factory=set)
    """What `install` made for the files that were dropped in this run."""

    def put(self, label: str, path: Path, parts: Sequence[Part], wanted: Sequence[Part], launch: Launch) -> None:
        with self._reporting(label, path):
            before = after = settings_file.read_text(path)
            for part in parts:
                after = part.put(after, launch) if part in wanted else part.drop(after, self.name)
            rewrite, backup = Rewrite(path, before, after), None
            notes = [note for part in wanted for note in part.notes(before, launch)]
            if after != before and not self.report.dry_run:
                original = self._without(path, before, parts) if settings_file.read_receipt(path, self.name) else before
                backup = rewrite.register(label, self.name, original)
            self.report.notes += notes
            self._record(label, rewrite, backup)

    def drop(self, label: str, path: Path, parts: Sequence[Part]) -> None:
        with self._reporting(label, path):
            owners = {receipt.name: receipt.client for receipt in settings_file.receipts() if receipt.path == str(path)}
            label = owners.get(self.name, label)
            if owners and self.name not in owners:  # hooks have no name, and these came with another
                parts = [part for part in parts if isinstance(part, Servers)]
            was_installed = owners or any(receipt.client == label for receipt in settings_file.receipts())
            if not was_installed and not settings_file.mentions(path, self.name):
                return
            before = settings_file.read_text(path)
            rewrite = Rewrite(path, before, self._without(path, before, parts))
            if rewrite.after == before:
                return
            self._record(label, rewrite, None if self.report.dry_run else self._unregister(rewrite))
            with suppress(InputError):
                if any(part.drop(rewrite.after, self.name) != rewrite.after for part in parts):
                    self.report.notes.append(
                        f"{path} has the entry back that it had before `install`. A second `uninstall` removes that."
                    )

    def _unregister(self, rewrite: Rewrite) -> Path | None:
        receipt = settings_file.read_receipt(rewrite.path, self.name)
        backup = rewrite.unregister(self.name)
        self.made_folders.update(receipt.folders if receipt else ())
        for folder in sorted(self.made_folders, reverse=True):
            with suppress(OSError):  # a folder that holds anything else stays
                Path(folder).rmdir()
        return backup

    def _without(self, path: Path, text: str | None, parts: Sequence[Part]) -> str | None:
        """The file with the registration undone: its original if nobody has changed it since."""
        receipt = settings_file.read_receipt(path, self.name)
        if receipt and receipt.covers(text):
            return receipt.original
        for part in parts:
            text = part.drop(text, self.name)
        if not receipt or text is None or any(isinstance(part, SkillFile) for part in parts):
            return text
        original = settings_file.parse(path, receipt.original)
        needed = {key: value for part in parts if isinstance(part, Servers) for key, value in part.needs.items()}

        def drop_leftovers(data: Json) -> None:
            for key in needed.keys() - original.keys():
                if data.get(key) == needed[key]:
                    del data[key]
            for part in parts:
                if isinstance(part, Servers | Hooks):
                    _drop_if_empty(data, original, *part.key.split("."))

        return settings_file.edit(path, text, drop_leftovers)

    def _record(self, label: str, rewrite: Rewrite, backup: Path | None) -> None:
        file = {"client": label, "path": str(rewrite.path), "action": rewrite.action}
        if backup:
            file["backup"] = str(backup)
        if self.report.dry_run and rewrite.action != "unchanged":
            file["diff"] = re.sub(r"Bearer [\w.~+/=-]+", "Bearer <token>", rewrite.diff())
        self.report.files.append(file)

    @contextmanager
    def _reporting(self, label: str, path: Path) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.report.files.append({"client": label, "path": str(path), "action": "failed", "error": str(error)})
