"""The kinds of thing that a registration consists of: a server entry, hooks, and a file of the product's own."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from work_memory.clients.config_files import settings_file
from work_memory.clients.config_files.launch import SERVER_MODULE, Launch
from work_memory.errors import InputError
from work_memory.model import Json
from work_memory.paths import HOME_VARIABLE
from work_memory.util.shell_quoting import Shell, command_line

_HOOK_COMMAND = re.compile(r"\bwork[_-]memory(?:\.exe)?['\"]? (?:.* )?hook '?[a-z-]+'?(?: \|\| true|; exit 0)?$")


@dataclass(frozen=True, slots=True)
class ServerEntry:
    """A registered server, in no client's dialect."""

    name: str
    command: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def runs_product(self) -> bool:
        return SERVER_MODULE in self.command or any(Path(word).stem == "work-memory-mcp" for word in self.command)

    @property
    def store(self) -> str | None:
        """The folder that the command chooses its store by, if any."""
        chosen = dict(zip(self.command, self.command[1:], strict=False))
        return chosen.get("--root") or chosen.get("--home") or self.env.get(HOME_VARIABLE)


@dataclass(frozen=True)
class Part:
    """Something put into one file. `put` and `drop` map the file's text to its new text, None being no file."""

    path: Path

    def put(self, text: str | None, launch: Launch) -> str | None:
        return settings_file.edit(self.path, text, lambda data: self._add(data, launch))

    def drop(self, text: str | None, name: str) -> str | None:
        return settings_file.edit(self.path, text, lambda data: self._remove(data, name))

    def notes(self, text: str | None, launch: Launch) -> Iterator[str]:
        """What the user should know about putting this into a file that now holds `text`."""
        return iter(())

    def _add(self, data: Json, launch: Launch) -> None:
        raise NotImplementedError

    def _remove(self, data: Json, name: str) -> None:
        raise NotImplementedError

    def _member(self, data: Json, key: str, kind: type = dict) -> Any:
        """`data[key]`, made if it is absent."""
        if data.get(key) is None:
            data[key] = kind()
        if not isinstance(data[key], kind):
            expected = "an object" if kind is dict else "a list"
            raise InputError(f"{self.path} was left alone: {key!r} is not {expected}. Correct it and try again")
        return data[key]


@dataclass(frozen=True)
class Servers(Part):
    """A client's list of MCP servers. The fields are its dialect."""

    key: str = "mcpServers"
    stdio: Json = field(default_factory=lambda: {"type": "stdio"})
    http: Json | None = field(default_factory=lambda: {"type": "http"})
    """None for a client that loses the shared server when that restarts, or does not tell it the project."""
    env_key: str = "env"
    headers_key: str = "headers"
    one_array: bool = False
    """The program and its arguments are both in `command`."""
    defaults: Json = field(default_factory=dict)
    """Keys of an entry that the user may have set otherwise."""
    needs: Json = field(default_factory=dict)
    """Top-level settings without which the client misses the server. One that the user has set stays."""

    def entries(self, data: Json) -> list[ServerEntry]:
        return [
            ServerEntry(
                name,
                [*_words(entry.get("command")), *_words(entry.get("args"))],
                _strings(entry.get(self.env_key)),
                str(entry.get("url") or entry.get("httpUrl") or ""),
                _strings(entry.get(self.headers_key)),
            )
            for name, entry in _object(data.get(self.key)).items()
            if isinstance(entry, dict)
        ]

    def name_in(self, data: Json, name: str) -> str:
        """The name that this machine's entry has in the file."""
        return name

    def entry(self, launch: Launch, earlier: Json) -> Json:
        """The entry for `launch`, keeping the keys and variables that the user added to an `earlier` one."""
        entry: Json
        if launch.shared and self.http is not None:
            headers = _object(earlier.get(self.headers_key)) | {"Authorization": f"Bearer {launch.shared.token}"}
            entry = self.http | {"url": launch.shared.url, self.headers_key: headers}
        else:
            program, *args = command = launch.stdio_server()
            entry = self.stdio | ({"command": command} if self.one_array else {"command": program, "args": args})
            replaced = (HOME_VARIABLE, "XDG_DATA_HOME")
            env = {k: v for k, v in _object(earlier.get(self.env_key)).items() if k not in replaced} | launch.env
            entry |= {self.env_key: env} if env else {}
        managed = {"type", "command", "args", "url", "httpUrl", self.env_key, self.headers_key, *(self.http or ())}
        managed |= {"cwd", "envFile", "env_vars"} if "url" in entry else {"bearer_token_env_var", "env_http_headers"}
        return entry | self.defaults | {key: value for key, value in earlier.items() if key not in managed}

    def notes(self, text: str | None, launch: Launch) -> Iterator[str]:
        data = settings_file.parse(self.path, text)
        name = self.name_in(data, launch.name)
        for entry in self.entries(data):
            if entry.name == name and entry.store not in (None, *launch.paths.options):
                yield (
                    f"The earlier entry in {self.path} used the store at {entry.store}. To stay with that store, "
                    f"run `install` again with {HOME_VARIABLE} or --root set to it."
                )
        for key in self.needs.keys() - data.keys():
            yield f"{self.path} also gets {key} = {self.needs[key]}, or a turn could begin without the tools."
        if launch.shared and self.http is None:
            yield f"{self.path} stays on stdio: its client would lose the shared server or the project."
        elif launch.shared:
            yield f"{self.path} holds the server's token: keep it private, and out of any dotfiles repository."

    def _add(self, data: Json, launch: Launch) -> None:
        servers, name = self._member(data, self.key), self.name_in(data, launch.name)
        servers[name] = self.entry(launch, _object(servers.get(name)))
        data |= self.needs | data

    def _remove(self, data: Json, name: str) -> None:
        _object(data.get(self.key)).pop(self.name_in(data, name), None)
        if self.path.suffix == ".toml" and data.get(self.key) == {}:
            del data[self.key]  # it had no statement of its own


@dataclass(frozen=True)
class Hooks(Part):
    """A client's `hooks` object. The fields are its dialect."""

    client: str
    events: Mapping[str, str | None]
    """Each event, with the tools it is limited to."""
    shell: Shell
    keys: Json = field(default_factory=lambda: {"type": "command", "timeout": 15})
    grouped: bool = True
    """Commands sit in groups, each with a `hooks` list. Files without groups state a `version`."""
    fails_closed: bool = False
    """The client refuses the prompt or the edit when a hook cannot start."""
    approval: str = ""
    """How the user approves new hooks, for a client that does not run them before."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The other name of each event, to which the client offers to change it. A file that was changed stays so."""

    def commands(self, data: Json) -> list[str]:
        """The product's hook commands in the file."""
        return list(dict.fromkeys(_places(data).values()))

    def lacking(self, data: Json) -> list[str]:
        """The events for which the file has no hook of the product's, or one that misses some of the tools."""

        def is_served(event: str, tools: str | None) -> bool:
            matchers = [item.get("matcher") for item in _our_items(data, event)]
            wanted = set(tools.split("|") if tools else ())
            return any(each in (None, "", "*") or wanted <= set(str(each).split("|")) for each in matchers)

        return [event for event, tools in self._events_in(data).items() if not is_served(event, tools)]

    def approved(self, data: Json, config: Json) -> bool:
        """Whether Codex's `hooks.state` names each of the product's hooks, as `file:event:group:index`."""
        approvals = _object(_object(config.get("hooks")).get("state"))
        files = (self.path, self.path.resolve())
        return all(any(f"{file}:{place}" in approvals for file in files) for place in _places(data))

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
        names = {event: other for event, other in self.renamed.items() if _our_items(data, other)}
        return {names.get(event, event): tools for event, tools in self.events.items()}

    def _add(self, data: Json, launch: Launch) -> None:
        if not self.grouped:
            data.setdefault("version", 1)
        command = command_line(launch.with_env(launch.hook(self.client)), self.shell)
        if self.fails_closed:
            command += " || true" if self.shell == "posix" else "; exit 0"
        hook = self.keys | {"command": command}
        wanted = {
            event: ({"matcher": tools} if tools else {}) | ({"hooks": [hook]} if self.grouped else hook)
            for event, tools in self._events_in(data).items()
        }
        hooks = self._member(data, "hooks")
        for event in {**hooks, **wanted}:
            if event in wanted:
                self._member(hooks, event, list)
            _replace_ours(hooks, event, wanted.get(event))

    def _remove(self, data: Json, name: str) -> None:
        hooks = _object(data.get("hooks"))
        for event in list(hooks):
            _replace_ours(hooks, event, None)


@dataclass(frozen=True)
class OwnFile(Part):
    """A file that holds nothing but what `render` gives."""

    render: Callable[[Launch], str]

    def put(self, text: str | None, launch: Launch) -> str | None:
        return self.render(launch)

    def drop(self, text: str | None, name: str) -> str | None:
        return None


def snippet(launch: Launch) -> str:
    """The entry in the dialect that most clients read."""
    return json.dumps({"mcpServers": {launch.name: Servers(Path()).entry(launch, {})}}, indent=2)


def _replace_ours(hooks: Json, event: str, wanted: Json | None) -> None:
    """Leave `wanted` as the product's only hook for the event. Others keep their place, by which Codex trusts them."""
    items = _list(hooks.get(event))
    kept = []
    for item in items:
        group = _list(_object(item).get("hooks"))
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


def _places(data: Json) -> dict[str, str]:
    return {
        f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{index}": hook["command"]
        for event, items in _object(data.get("hooks")).items()
        for group, item in enumerate(_list(items))
        for index, hook in enumerate(_list(_object(item).get("hooks")) or [item])
        if _is_ours(hook)
    }


def _our_items(data: Json, event: str) -> list[Json]:
    """The product's hooks for an event, or the groups that hold them."""
    items = map(_object, _list(_object(data.get("hooks")).get(event)))
    return [item for item in items if any(map(_is_ours, _list(item.get("hooks")) or [item]))]


def _is_ours(hook: object) -> bool:
    return bool(_HOOK_COMMAND.search(str(_object(hook).get("command"))))


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _words(value: object) -> list[str]:
    return [value] if isinstance(value, str) else [str(word) for word in _list(value)]


def _strings(value: object) -> dict[str, str]:
    return {key: str(item) for key, item in _object(value).items() if item is not None}
