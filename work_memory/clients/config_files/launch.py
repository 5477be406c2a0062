"""The commands and the address that get registered."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from work_memory.errors import InputError
from work_memory.paths import Paths, default_data

NAME = "work-memory"
PORT = 8000
SERVER_MODULE = "work_memory.mcp_server"

_DATA_VARIABLE = "XDG_DATA_HOME"
_ALL_TOOLS = re.compile(r"--tools(?:\W|string)+all\b")  # in a list, on a line, or in launchd's XML


@dataclass(frozen=True, slots=True)
class Shared:
    """One HTTP server for all windows."""

    port: int
    token: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/mcp"


@dataclass(frozen=True, slots=True)
class Launch:
    """How a client reaches one store. Nothing in it depends on the client's environment or working directory."""

    python: Path
    paths: Paths
    name: str = NAME
    shared: Shared | None = None
    tools: str | None = None
    """None for those of the registration that is replaced, and else the core."""

    def after(self, earlier: str) -> Self:
        """This launch, in place of an entry or a service definition that reads `earlier`."""
        return replace(self, tools=self.tools or ("all" if _ALL_TOOLS.search(earlier) else "core"))

    @property
    def env(self) -> dict[str, str]:
        """Pinned even when unset here, since snap and Flatpak give an editor a value of their own."""
        if self.paths.root or sys.platform == "win32":
            return {}
        if sys.platform == "darwin" and not os.environ.get(_DATA_VARIABLE):
            return {}
        return {_DATA_VARIABLE: str(default_data().parent)}

    def stdio_server(self) -> list[str]:
        return self._server("stdio")

    def http_server(self, port: int) -> list[str]:
        return self._server("streamable-http", "--port", str(port), "--stateful-http")

    def command_line(self) -> list[str]:
        return self._module("work_memory")

    def hook(self, client: str) -> list[str]:
        return [*self.command_line(), "hook", client]

    def with_env(self, command: Sequence[str]) -> list[str]:
        """For a place that takes a command but no environment."""
        settings = [f"{name}={value}" for name, value in self.env.items()]
        return [*(["env", *settings] if settings else []), *command]

    def _server(self, transport: str, *args: str) -> list[str]:
        return self._module(SERVER_MODULE, "--tools", self.tools or "core", "--transport", transport, *args)

    def _module(self, module: str, *args: str) -> list[str]:
        # -E and -P keep a project's PYTHONPATH and working directory from shadowing the product's modules.
        return [str(self.python), "-E", "-P", "-m", module, *self.paths.options, *args]


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
        raise InputError(f"{name!r} cannot name a server: use up to 64 letters, digits, dots and hyphens")
    return name
