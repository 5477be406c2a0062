"""The scripts of Codex's code mode, in which the model calls its tools from JavaScript.

A script is never run. Only calls whose arguments are literals, or constants that hold literals, can be read.
"""

import re
from collections.abc import Iterator
from typing import Any

_TOKEN = re.compile(
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)"""
    r"""|("(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|`(?:[^`\\]++|\\.)*+`?|[\w$]++|\S)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "0": "\0"}
_SUBSTITUTION = re.compile(r"(?<!\\)\$\{")
_ENDS = (",", "}", "]", ")", ";", "")
_MAX_DEPTH = 20


def tool_calls(script: str) -> Iterator[tuple[str, Any]]:
    """The name and first argument of each `tools.NAME(...)`. A value that only running could tell is None."""
    parser = _Parser([token for token in _TOKEN.findall(script) if token])
    while token := parser.next():
        if token in ("const", "let", "var") and parser.peek(1) == "=":
            name, _ = parser.next(), parser.next()
            start = parser.at
            parser.constants[name] = parser.value(0)
            parser.at = start  # The value may hold calls.
        elif token == "tools" and parser.peek() == "." and parser.peek(2) == "(":
            _, name, _ = parser.next(), parser.next(), parser.next()
            yield name, parser.value(0)


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens
        self.at = 0
        self.constants: dict[str, Any] = {}

    def peek(self, ahead: int = 0) -> str:
        return self._tokens[self.at + ahead] if self.at + ahead < len(self._tokens) else ""

    def next(self) -> str:
        token = self.peek()
        self.at += 1
        return token

    def value(self, depth: int) -> Any:
        value = self._operand(depth) if depth < _MAX_DEPTH else None
        while self.peek() == "+":
            self.next()
            more = self._operand(depth + 1)
            value = value + more if isinstance(value, str) and isinstance(more, str) else None
        if isinstance(value, list) and (self.peek(), self.peek(1), self.peek(4)) == (".", "join", ")"):
            glue = _string(self.peek(3))
            self.at += 5
            return glue.join(value) if glue is not None and all(isinstance(each, str) for each in value) else None
        return value if self.peek() in _ENDS or self.peek()[0].isalpha() else None

    def _operand(self, depth: int) -> Any:
        if self.peek() in _ENDS:
            return None
        token = self.next()
        if token == "{":
            return dict(self._member(depth) for _ in self._entries("}"))
        if token == "[":
            return [self.value(depth + 1) for _ in self._entries("]")]
        if (token, self.peek(), self.peek(1)) == ("String", ".", "raw"):
            self.at += 2
            return None if "${" in (raw := self.next()) else raw[1:-1]
        if token.isdecimal() and len(token) < 20:
            return int(token)
        return _string(token) if token[0] in "\"'`" else self.constants.get(token)

    def _member(self, depth: int) -> tuple[str, Any]:
        key = self.next()
        if self.peek() != ":":
            return key, self.constants.get(key)
        self.next()
        return _string(key) or key, self.value(depth + 1)

    def _entries(self, closing: str) -> Iterator[None]:
        """Yields at the start of each entry, and then skips whatever the caller left of it."""
        while self.peek() not in (closing, ""):
            yield
            nesting = 0
            while (token := self.peek()) and (nesting > 0 or token not in (",", closing)):
                nesting += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
                self.next()
            if self.peek() == ",":
                self.next()
        self.next()


def _string(token: str) -> str | None:
    if len(token) < 2 or token[0] not in "\"'`" or (token[0] == "`" and _SUBSTITUTION.search(token)):
        return None
    text = _ESCAPE.sub(_unescaped, token[1:-1])
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    return _ESCAPED.get(escape[4], escape[4]) if escape[4] else chr(int(escape[1] or escape[2] or escape[3], 16))
