"""The product's hooks in a client's settings, or in a plugin for a client that has no such settings."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import resources

from work_memory.clients.config_files.entries import Part, list_in, object_in
from work_memory.clients.config_files.launch import Launch
from work_memory.errors import InputError
from work_memory.model import Json
from work_memory.sources.parsing.files import dig
from work_memory.util.shell_quoting import Shell, command_line

_HOOK_COMMAND = re.compile(r"\bwork[_-]memory(?:\.exe)?['\"]? (?:.* )?hook '?[a-z-]+'?(?: \|\| true|; exit 0)?$")
_PLUGIN_COMMAND = re.compile(r"(?<=^const \[program, \.\.\.args\] = )\[.*\]", re.MULTILINE)
_PLUGIN_MARK = "Written by `work-memory install`"
_NO_CHAIN = re.compile(r"""(?:'[^']*'|"[^"]*"|(?!&&)[^;|\n])*+(?:\|\| true|; exit 0)?""")
_OFF = {"enabled": False}


@dataclass(frozen=True)
class Hooks(Part):
    """A client's `hooks` object. The fields are its dialect."""

    client: str
    events: Mapping[str, str | None]
    """Each event, with the tools it is limited to."""
    shell: Shell
    keys: Json = field(default_factory=lambda: {"type": "command", "timeout": 15})
    key: str = "hooks"
    """The object's key. Empty if it is the whole file."""
    grouped: bool = True
    """Commands sit in groups, each with a `hooks` list."""
    version: int | str | None = None
    """What the file must state as its `version`."""
    fails_closed: bool = False
    """The client refuses the prompt or the edit when a hook cannot start."""
    approval: str = ""
    """How the user approves new hooks, for a client that does not run them before."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The other name of each event, to which the client offers to change it. A file that was changed stays so."""

    def by_event(self, data: Json) -> Json:
        return object_in(data.get(self.key)) if self.key else data

    def commands(self, data: Json) -> list[str]:
        """The product's hook commands in the file."""
        return list(dict.fromkeys(_places(self.by_event(data)).values()))

    def lacking(self, data: Json) -> list[str]:
        """The events for which the file has no hook of the product's, or one that misses some of the tools."""

        def is_served(event: str, tools: str | None) -> bool:
            matchers = [item.get("matcher") for item in _our_items(self.by_event(data), event)]
            wanted = set(tools.split("|") if tools else ())
            return any(each in (None, "", "*") or wanted <= set(str(each).split("|")) for each in matchers)

        return [event for event, tools in self._events_in(data).items() if not is_served(event, tools)]

    def switched_off(self, data: Json) -> list[str]:
        """The events whose hook the user has marked as not enabled. It stays so."""
        return [
            event
            for event in self.by_event(data)
            for item in _our_items(self.by_event(data), event)
            if any(_is_ours(hook) and hook.get("enabled") is False for hook in list_in(item.get("hooks")) or [item])
        ]

    def approved(self, data: Json, config: Json) -> bool:
        """Whether Codex's `hooks.state` names each of the product's hooks, as `file:event:group:index`."""
        approvals = object_in(object_in(config.get("hooks")).get("state"))
        files = (self.path, self.path.resolve())
        return all(any(f"{file}:{place}" in approvals for file in files) for place in _places(self.by_event(data)))

    def program(self, command: str) -> str:
        """The interpreter in one of `commands`."""
        try:
            words = shlex.split(command.replace("''", "'\"'\"'") if command.startswith("& ") else command)
        except ValueError as error:
            raise InputError(f"{self.path} has a hook that no shell can run ({error}): {command}") from None
        program = next(word for word in words if word not in ("&", "env") and not re.match(r"\w+=", word))
        return os.path.expanduser(program)

    def notes(self, text: str | None, launch: Launch) -> Iterator[str]:
        if self.approval and self.put(text, launch) != text:
            yield self.approval

    def _events_in(self, data: Json) -> dict[str, str | None]:
        """`events`, as the file spells them."""
        names = {event: other for event, other in self.renamed.items() if _our_items(self.by_event(data), other)}
        return {names.get(event, event): tools for event, tools in self.events.items()}

    def _command(self, launch: Launch) -> str:
        command = command_line(launch.with_env(launch.hook(self.client)), self.shell)
        if self.fails_closed:
            command += " || true" if self.shell == "posix" else "; exit 0"
        return command

    def _add(self, data: Json, launch: Launch) -> None:
        if self.version:
            data.setdefault("version", self.version)
        wanted, off = {}, self.switched_off(data)
        for event, tools in self._events_in(data).items():
            hook = self.keys | {"command": self._command(launch)} | (_OFF if event in off else {})
            wanted[event] = ({"matcher": tools} if tools else {}) | ({"hooks": [hook]} if self.grouped else hook)
        hooks = self._member(data, self.key) if self.key and wanted else self.by_event(data)
        for event in {**hooks, **wanted}:
            if event in wanted:
                self._member(hooks, event, list)
            _replace_ours(hooks, event, wanted.get(event))

    def _remove(self, data: Json, name: str) -> None:
        hooks = self.by_event(data)
        for event in list(hooks):
            _replace_ours(hooks, event, None)


@dataclass(frozen=True)
class ListedHooks(Hooks):
    """Kiro's dialect: one list, in which each hook names its event."""

    def by_event(self, data: Json) -> Json:
        hooks: Json = {}
        for hook in map(object_in, list_in(data.get(self.key))):
            hooks.setdefault(str(hook.get("trigger")), []).append(hook | object_in(hook.get("action")))
        return hooks

    def _add(self, data: Json, launch: Launch) -> None:
        data.setdefault("version", self.version)
        off = self.switched_off(data)
        self._remove(data, launch.name)
        action = {"type": "command", "command": self._command(launch)}
        self._member(data, self.key, list).extend(
            {"name": f"work-memory-{event}", "trigger": event, "action": action, "timeout": 15}
            | (_OFF if event in off else {})
            for event in self.events
        )

    def _remove(self, data: Json, name: str) -> None:
        hooks = list_in(data.get(self.key))
        hooks[:] = [hook for hook in hooks if not _is_ours(dig(hook, "action"))]


@dataclass(frozen=True)
class Plugin(Part):
    """A script that comes with the product, and passes a client's events to the hook command."""

    client: str
    script: str

    def put(self, text: str | None, launch: Launch) -> str | None:
        if self.is_users_own(text):
            raise InputError(f"{self.path} was not written by `install`, and was left alone. Rename it and try again")
        return self.running(launch.with_env(launch.hook(self.client)))

    def drop(self, text: str | None, name: str) -> str | None:
        return text if self.is_users_own(text) else None

    def is_users_own(self, text: str | None) -> bool:
        return bool(text and text.strip() and _PLUGIN_MARK not in text and not self.command(text))

    def running(self, command: list[str]) -> str:
        source = resources.files("work_memory.clients").joinpath(self.script).read_text(encoding="utf-8")
        return _PLUGIN_COMMAND.sub(lambda _: json.dumps(command), source)

    def command(self, text: str) -> list[str]:
        """What an installed copy runs. Empty if that cannot be told."""
        try:
            return [str(word) for word in json.loads("".join(_PLUGIN_COMMAND.findall(text)))]
        except ValueError:
            return []


def _replace_ours(hooks: Json, event: str, wanted: Json | None) -> None:
    """Leave `wanted` as the product's only hook for the event. Others keep their place, by which Codex trusts them."""
    items = list_in(hooks.get(event))
    kept = []
    for item in items:
        group = list_in(object_in(item).get("hooks"))
        others = [hook for hook in group if not _is_ours(hook)]
        if _is_ours(item) or (group and not others):
            kept += [wanted] if wanted else []
            wanted = None
        else:
            kept.append(item | {"hooks": others} if group else item)
    kept += [wanted] if wanted else []
    if kept:
        hooks[event] = kept
    elif items:
        del hooks[event]


def _places(hooks: Json) -> dict[str, str]:
    return {
        f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{index}": hook["command"]
        for event, items in hooks.items()
        for group, item in enumerate(list_in(items))
        for index, hook in enumerate(list_in(object_in(item).get("hooks")) or [item])
        if _is_ours(hook)
    }


def _our_items(hooks: Json, event: str) -> list[Json]:
    """The product's hooks for an event, or the groups that hold them."""
    items = map(object_in, list_in(hooks.get(event)))
    return [item for item in items if any(map(_is_ours, list_in(item.get("hooks")) or [item]))]


def _is_ours(hook: object) -> bool:
    """A line that runs something else as well is the user's."""
    command = str(object_in(hook).get("command"))
    return bool(_HOOK_COMMAND.search(command) and _NO_CHAIN.fullmatch(command))
