"""Reads the value that stands at a place in the text, and finds where it ends."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from work_memory.capture.redaction import appearance
from work_memory.capture.redaction.rule import Spans

WINDOW = 200
"""Bytes of a value that are read to judge it. Only a value found to be a secret is read to its end."""

# A password may hold any sign. So a sign ends a bare value only where the text around the value plainly goes on: with
# a space, the next setting, an escaped line break, a closing tag, or punctuation of another script.
_END = rb"""
    (?: [)\]}"'`,;.\\]{0,6}+ (?:\s|\Z|\xe2\x80|\xe3\x80|\xef\xbc)
      | (?:\\{0,3}["'`])? [)\]}]{0,3} (?: [,;&] [{\\"']{0,4} (?:[A-Za-z_][a-z_]{2}|[A-Z_]{3}|db|id)
                                          [\w.\ -]{0,30} \\{0,3}["']? [=:] | &[a-z]{1,2}=
                                        | \\{1,2}[nr] (?:[\s"]|\\|\Z|[A-Z_]{3}|[A-Za-z][a-z]{2}|\#\ ) | </[A-Za-z]+> )
      | ["'`] (?: /?>(?:\s|\Z|<) | \*\* | \)?\.[a-z]{2}[A-Za-z]+\( | :(?:\s|\Z) | [,)\]}]+["'{\[](?:\s|-|[a-z]{3}) )
      | &&\s )
"""
_BARE = rb"(?x) (?: (?!" + _END + rb") \S )*+"
_QUOTED = rb"""(?x)
    [bruf@$N]? (?P<quote> \\{0,3}["'`] | \xe2\x80[\x98\x9c] ) (?:(?P=quote){2})?
    (?P<value> (?: (?!(?P=quote)|\xe2\x80[\x99\x9d]) (?:\\.|[^\r\n]) )*+ )
"""


class Value(NamedTuple):
    text: str
    quoted: bool
    after: bytes
    """The rest of its line, as far as the window goes."""

    @property
    def is_code(self) -> bool:
        return appearance.is_location(self.text) or (not self.quoted and appearance.is_code(self.text))


def decoded(raw: bytes) -> str:
    """As much of a value as is judged."""
    return raw[:WINDOW].decode(errors="ignore")


def first_group(data: bytes, match: Any) -> Spans:
    """For a rule whose first group is the secret, unless it is a placeholder."""
    if not appearance.is_placeholder(decoded(match[1])):
        yield match.span(1)


def value_if(data: bytes, start: int, is_secret: Callable[[Value], bool]) -> Spans:
    """The value at `start`, without its quotes, if it is no placeholder and passes the test."""
    limit = start + WINDOW
    first, end, quoted = _extent(data, start, limit)
    value = Value(decoded(data[first:end]), quoted, data[end:limit].partition(b"\n")[0])
    if not appearance.is_placeholder(value.text) and is_secret(value):
        yield _extent(data, start, len(data))[:2] if end >= limit - 8 else (first, end)


def password_at(data: bytes, start: int) -> Spans:
    """The value at `start`, where prose could stand as well, so that it must look like no word."""
    return value_if(data, start, lambda value: appearance.could_be_password(value.text))


def argument_at(data: bytes, start: int) -> Spans:
    """The value at `start`, where a command takes a secret, so that a plain word is one too."""

    def is_secret(value: Value) -> bool:
        text = value.text
        is_syntax = re.match(r"--?[A-Za-z][a-z-]*(?:=|$)|[<|>(=]", text) and not appearance.is_generated(text)
        is_metavariable = re.fullmatch(r"[A-Z]{3,}|\[[A-Z_=-]*\]?", text)
        return value.quoted or not (appearance.is_common_word(text) or is_syntax or is_metavariable or value.is_code)

    return value_if(data, start, is_secret)


def line_before(data: bytes, position: int, length: int = 80) -> str:
    """The part of its line that comes before a position, up to a length."""
    return data[max(position - length, 0) : position].rpartition(b"\n")[2].decode(errors="ignore")


def _extent(data: bytes, start: int, limit: int) -> tuple[int, int, bool]:
    quoted = re.compile(_QUOTED).match(data, start, limit)
    if not quoted:
        return start, _bare_end(data, start, limit), False
    first, end = quoted.span("value")
    # A generated password may hold the very quote that it stands in, or begin with a quote of its own.
    if end < limit and not re.compile(rb"(?x)" + _END).match(data, end, limit):
        further = _bare_end(data, first, limit)
        if further > end and appearance.is_generated(decoded(data[first:further])):
            return first if data[start] in b"\"'`\\" else start, further, True
    return first, end, True


def _bare_end(data: bytes, start: int, limit: int) -> int:
    bare = re.compile(_BARE).match(data, start, limit)
    assert bare  # the pattern matches nothing, too
    end, head = bare.end(), bare[0][:WINDOW]
    if data.startswith(b"..", end):
        return end + 3 if data.startswith(b"...", end) else end + 2
    # A closing bracket is part of the value if the value opened it.
    unclosed = sum(map(head.count, b"([{")) - sum(map(head.count, b")]}"))
    while unclosed > 0 and data.startswith((b")", b"]", b"}"), end):
        end, unclosed = end + 1, unclosed - 1
    return end
