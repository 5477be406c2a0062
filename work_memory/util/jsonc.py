"""JSON with comments and trailing commas, as editors write their settings."""

import json
import re
from typing import Any, NamedTuple

_PIECE = re.compile(
    r"""
    (?P<skip> [\s\ufeff]++ | //[^\r\n]*+ | /\*.*?\*/ )
    | "(?: [^"\\\r\n]++ | \\. )*+"
    | [{}\[\]:,]
    | [\w.+-]++
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """A string with its quotes, a number, a literal or one mark of punctuation. It is `source[start:end]`."""

    text: str
    start: int
    end: int


def tokens(source: str) -> list[Token]:
    """Everything but whitespace, the BOM and comments. Raises `json.JSONDecodeError`."""
    found = []
    at = 0
    while at < len(source):
        piece = _PIECE.match(source, at)
        if not piece:
            raise json.JSONDecodeError("Unclosed string or comment, or a stray character", source, at)
        if not piece["skip"]:
            found.append(Token(piece[0], at, piece.end()))
        at = piece.end()
    return found


def loads(source: str) -> Any:
    """The value, or None if there are only comments. Raises `json.JSONDecodeError` with the place in `source`."""
    found = tokens(source)
    if not found:
        return None
    # What JSON does not allow becomes spaces, so that offsets stay as they were.
    plain = []
    at = 0
    for index, token in enumerate(found):
        if not _is_trailing_comma(found, index):
            plain += [" " * (token.start - at), token.text]
            at = token.end
    try:
        return json.loads("".join(plain))
    except json.JSONDecodeError as error:
        raise json.JSONDecodeError(error.msg, source, error.pos) from None
    except RecursionError:
        raise json.JSONDecodeError("Nested too deeply", source, 0) from None


def _is_trailing_comma(found: list[Token], index: int) -> bool:
    return (
        found[index].text == ","
        and 0 < index < len(found) - 1
        and found[index + 1].text in "]}"
        and found[index - 1].text not in "[{,"
    )
