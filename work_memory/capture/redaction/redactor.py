"""Replaces secrets in text before it is stored.

One pass of RE2 over the text says which rules can apply, and only those run. RE2 never backtracks, and the rules
that read a value look at a bounded stretch of it, so the work is linear in the text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import re2

from work_memory.capture.redaction import (
    assignments,
    calls,
    commands,
    encoded,
    files,
    private_keys,
    providers,
    sentences,
    tables,
    web,
)
from work_memory.capture.redaction.rule import Rule

_MARKER = re.compile(rb"(\[REDACTED:[a-z-]{1,30}\])")
_MAX_PASSES = 8

# Where two rules find the same secret, the earlier one names its kind.
_RULES = (
    *private_keys.RULES,
    *providers.RULES,
    *web.RULES,
    *commands.RULES,
    *assignments.RULES,
    *calls.RULES,
    *files.RULES,
    *tables.RULES,
    *sentences.RULES,
    encoded.rule(lambda decoded: any(_secrets(decoded))),
)


class Redactor:
    """A callable that puts `[REDACTED:kind]` in place of each secret and leaves the rest as written.

    Only a lone surrogate, which neither JSON nor SQLite can take, becomes `?`.
    `extra_patterns` are in RE2 syntax. The whole match goes, or only its group `secret` if it has one.
    """

    def __init__(self, extra_patterns: Sequence[str] = ()) -> None:
        self._extra = [re2.compile(pattern.encode()) for pattern in extra_patterns]

    def __call__(self, text: str) -> str:
        try:
            original = data = text.encode()
        except UnicodeEncodeError:
            return self(text.encode(errors="replace").decode())
        # A replacement can uncover a secret that was glued to it. Going on until nothing changes makes this idempotent.
        for _ in range(_MAX_PASSES):
            before = data
            if "[REDACTED:" in text or data is not original:
                pieces = _MARKER.split(data)
                pieces[::2] = map(self._replace, pieces[::2])
                data = b"".join(pieces)
            else:
                data = self._replace(data)
            if data == before:
                break
        return text if data == original else data.decode(errors="replace")

    def _replace(self, data: bytes) -> bytes:
        spans = _secrets(data)
        for pattern in self._extra:
            group = pattern.groupindex.get(b"secret", 0)
            spans += [(match.start(group), match.end(group), "custom") for match in pattern.finditer(data)]
        return _marked(data, spans) if spans else data


def _secrets(data: bytes) -> list[tuple[int, int, str]]:
    numbers = _scanner().Match(data)
    return [span for number in sorted(numbers) for span in _found(_RULES[number], data)] if numbers else []


def _found(rule: Rule, data: bytes) -> Iterator[tuple[int, int, str]]:
    search = _compiled(rule.pattern).search
    position = 0
    while match := search(data, position):
        position = match.end()
        for start, end in rule.secrets(data, match):
            yield start, end, rule.kind
            position = max(position, end)


def _marked(data: bytes, spans: Iterable[tuple[int, int, str]]) -> bytes:
    """Spans that overlap become one, under the kind of the first."""
    pieces = []
    position = 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if position <= start < end:
            pieces += [data[position:start], f"[REDACTED:{kind}]".encode()]
        if start < end:
            position = max(position, end)
    return b"".join([*pieces, data[position:]])


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # the rules compile much faster over single bytes
    options.max_mem = 64 << 20  # a ceiling; below it, RE2 would discard and rebuild its automaton over and over
    return options


@cache
def _scanner() -> Any:
    scanner = re2.Set.SearchSet(_options())
    for rule in _RULES:
        scanner.Add((rule.cue or rule.pattern).encode())
    scanner.Compile()
    return scanner


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode(), _options())
