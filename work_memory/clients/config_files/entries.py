"""The kinds of thing that a registration consists of: a server entry and a file of the product's own."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import reduce
from pathlib import Path
from typing import Any

from work_memory.clients.config_files import settings_file
from work_memory.clients.config_files.launch import SERVER_MODULE, Launch
from work_memory.errors import InputError
from work_memory.model import Json
from work_memory.paths import HOME_VARIABLE
from work_memory.sources.parsing.files import dig


@dataclass(frozen=True, slots=True)
class ServerEntry:
    """A registered server, in no client's dialect."""

    name: str
    command: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    is_off: bool = False
    """The user has switched it off in the client."""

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
    """With a dot between the keys, if the list lies deeper."""
    stdio: Json = field(default_factory=lambda: {"type": "stdio"})
    http: Json | None = field(default_factory=lambda: {"type": "http"})
    """None unless the client is known to tell the shared server its project, and to keep it over a restart."""
    command_key: str = "command"
    env_key: str = "env"
    headers_key: str = "headers"
    one_array: bool = False
    """The program and its arguments are both in `command`."""
    is_named: bool = False
    """An entry states its own name."""
    defaults: Json = field(default_factory=dict)
    """Keys of an entry that the user may have set otherwise."""
    needs: Json = field(default_factory=dict)
    """Top-level settings without which the client misses the server. One that the user has set stays."""

    def by_name(self, data: Json) -> Json:
        return object_in(dig(data, *self.key.split(".")))

    def entries(self, data: Json) -> list[ServerEntry]:
        return [
            ServerEntry(
                name,
                [*_words(entry.get(self.command_key)), *_words(entry.get("args"))],
                _strings(entry.get(self.env_key)),
                str(entry.get("url") or entry.get("httpUrl") or ""),
                _strings(entry.get(self.headers_key)),
                entry.get("enabled") is False or entry.get("disabled") is True or _is_barred(data, name),
            )
            for name, entry in self.by_name(data).items()
            if isinstance(entry, dict)
        ]

    def name_in(self, data: Json, name: str) -> str:
        """The name that this machine's entry has in the file."""
        return name

    def entry(self, launch: Launch, earlier: Json) -> Json:
        """The entry for `launch`, keeping the keys and variables that the user added to an `earlier` one."""
        entry: Json
        if launch.shared and self.http is not None:
            headers = object_in(earlier.get(self.headers_key)) | {"Authorization": f"Bearer {launch.shared.token}"}
            entry = self.http | {"url": launch.shared.url, self.headers_key: headers}
        else:
            program, *args = command = launch.after(str(earlier)).stdio_server()
            words = {self.command_key: command} if self.one_array else {self.command_key: program, "args": args}
            entry = ({"name": launch.name} if self.is_named else {}) | self.stdio | words
            replaced = (HOME_VARIABLE, "XDG_DATA_HOME")
            env = {k: v for k, v in object_in(earlier.get(self.env_key)).items() if k not in replaced} | launch.env
            entry |= {self.env_key: env} if env else {}
        managed = {"type", "args", "url", "httpUrl", "serverUrl", "uri", *(self.http or ())}
        managed |= {self.command_key, self.env_key, self.headers_key}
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
            yield f"{self.path} stays on stdio: its client may lose the shared server or the project."
        elif launch.shared:
            yield f"{self.path} holds the server's token: keep it private, and out of any dotfiles repository."

    def _add(self, data: Json, launch: Launch) -> None:
        servers, name = reduce(self._member, self.key.split("."), data), self.name_in(data, launch.name)
        servers[name] = self.entry(launch, object_in(servers.get(name)))
        data |= self.needs | data

    def _remove(self, data: Json, name: str) -> None:
        self.by_name(data).pop(self.name_in(data, name), None)
        if self.path.suffix == ".toml" and data.get(self.key) == {}:
            del data[self.key]  # it had no statement of its own


@dataclass(frozen=True)
class ListedServers(Servers):
    """Continue's dialect: a list of entries that state their names."""

    def by_name(self, data: Json) -> Json:
        return {str(dig(entry, "name")): entry for entry in list_in(data.get(self.key))}

    def _add(self, data: Json, launch: Launch) -> None:
        servers, earlier = self._member(data, self.key, list), self.by_name(data).get(launch.name)
        at = servers.index(earlier) if earlier else len(servers)
        servers[at : at + 1] = [self.entry(launch, earlier or {})]

    def _remove(self, data: Json, name: str) -> None:
        servers = list_in(data.get(self.key))
        servers[:] = [entry for entry in servers if dig(entry, "name") != name]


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


def object_in(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def list_in(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _is_barred(data: Json, name: str) -> bool:
    """By the lists of Gemini CLI and Qwen Code."""
    allowed, excluded = (list_in(dig(data, "mcp", key)) for key in ("allowed", "excluded"))
    return name in excluded or (bool(allowed) and not any(fnmatchcase(name, str(each)) for each in allowed))


def _words(value: object) -> list[str]:
    return [value] if isinstance(value, str) else [str(word) for word in list_in(value)]


def _strings(value: object) -> dict[str, str]:
    return {key: str(item) for key, item in object_in(value).items() if item is not None}
