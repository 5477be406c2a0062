"""What a rule for finding secrets consists of."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Spans = Iterator[tuple[int, int]]


class Rule(NamedTuple):
    """Patterns that a rule needs later are left to the cache of `re`, since most writes reach none of them."""

    kind: str
    pattern: str
    """In RE2 syntax, matched against the bytes of UTF-8."""
    secrets: Callable[[bytes, Any], Spans]
    """Given the text and a match, the spans to redact."""
    cue: str = ""
    """A short pattern that a text with a match also holds. With one, `pattern` is compiled only when it is needed."""
