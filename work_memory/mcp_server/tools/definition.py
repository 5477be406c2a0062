"""What a tool is: its parameters, their checking, and what its handler is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal

from mcp import types
from pydantic import TypeAdapter, ValidationError

from work_memory.errors import InputError
from work_memory.mcp_server.workspace import Window
from work_memory.model import Json, Progress
from work_memory.service import MemoryService

Effect = Literal["reads", "adds", "erases"]
Handler = Callable[..., Json]

_KINDS: dict[str, tuple[Any, str]] = {
    "string": (str, "a string"),
    "array": (list[str], "a list of strings"),
    "integer": (int, "a whole number"),
    "number": (float, "a number"),
    "boolean": (bool, "true or false"),
}
_LARGEST = 2**31


@dataclass(frozen=True, slots=True)
class Call:
    service: MemoryService
    window: Window
    progress: Progress
    agent: str = ""
    """The source of the calling agent, if it is one that keeps notes of its own."""


@dataclass(frozen=True, slots=True)
class Parameter:
    kind: Literal["string", "array", "integer", "number", "boolean"]
    description: str = ""
    default: object = None
    choices: Sequence[str] = ()
    required: bool = False

    def schema(self) -> Json:
        choices = {"enum": list(self.choices)} if self.choices else {}
        shape = {"items": {"type": "string"} | choices} if self.kind == "array" else choices
        told = {"description": self.description, "default": self.default}
        return {"type": self.kind} | shape | {key: value for key, value in told.items() if value}

    def parse(self, name: str, given: object) -> object:
        """Models often give one string for a list, or a number in quotes. Neither is ambiguous."""
        try:
            value = _adapter(self.kind).validate_python(
                [given] if self.kind == "array" and type(given) is str else given
            )
        except ValidationError:
            raise InputError(f"{name} must be {_KINDS[self.kind][1]}") from None
        if self.kind in ("integer", "number") and not 0 <= value < _LARGEST:
            raise InputError(f"{name} must be from 0 to {_LARGEST - 1:,}")
        if self.choices and not set(value if self.kind == "array" else [value]) <= set(self.choices):
            raise InputError(f"{name} takes {', '.join(self.choices)}")
        return value


TEXT = Parameter("string")
TEXTS = Parameter("array")
NEEDED_TEXT = Parameter("string", required=True)
OFFSET = Parameter("integer", "next_offset of the last result", 0)
REPOSITORY = {
    "repo_name": TEXT,
    "repo_path": Parameter("string", "Default: this window's repository"),
}


@dataclass(frozen=True, slots=True)
class Tool:
    handler: Handler
    """Takes the `Call` and the arguments by name. Its name and docstring are the tool's name and description."""
    title: str
    effect: Effect
    parameters: Mapping[str, Parameter]

    @property
    def name(self) -> str:
        return self.handler.__name__

    def without(self, *names: str) -> "Tool":
        """The same tool, without some parameters that its handler can do without."""
        return replace(self, parameters={name: each for name, each in self.parameters.items() if name not in names})

    def schema(self) -> Json:
        properties = {name: parameter.schema() for name, parameter in self.parameters.items()}
        required = [name for name, parameter in self.parameters.items() if parameter.required]
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | ({"required": required} if required else {})

    def listing(self) -> types.Tool:
        hints = types.ToolAnnotations(title=self.title, read_only_hint=self.effect == "reads", open_world_hint=False)
        if self.effect != "reads":
            hints.destructive_hint = self.effect == "erases"
        description = " ".join((self.handler.__doc__ or "").split())
        return types.Tool(name=self.name, description=description, input_schema=self.schema(), annotations=hints)

    def parse(self, given: Json) -> Json:
        """The arguments with their defaults. Null counts as left out."""
        for name in given.keys() - self.parameters.keys():
            near = "".join(f" Did you mean {each!r}?" for each in get_close_matches(name[:100], self.parameters, 1))
            takes = ", ".join(self.parameters) or "no arguments"
            raise InputError(f"{self.name} has no argument {name[:100]!r}.{near} It takes {takes}.")
        arguments = {}
        for name, parameter in self.parameters.items():
            if given.get(name) is not None:
                arguments[name] = parameter.parse(name, given[name])
            elif parameter.required:
                raise InputError(f"{self.name} needs the argument {name!r}")
            elif parameter.default is not None:
                arguments[name] = parameter.default
        return arguments


def tool(title: str, effect: Effect, /, **parameters: Parameter) -> Callable[[Handler], Tool]:
    return lambda handler: Tool(handler, title, effect, parameters)


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[kind][0])
