"""JSON with comments and trailing commas, as editors write their settings."""

import json
import re
from typing import Any, NamedTuple

_PIECE = re.compile(
    r"""
    (?P<skip> [\s\ufeff]++ | //[^\r\n]*+ | /\*.*?\*/ )
    | "(?: [^"\\\r\n]++ | \\\r\n | \\. )*+"
    | '(?: [^'\\\r\n]++ | \\\r\n | \\. )*+'
    | [{}\[\]:,]
    | [\w$.+-]++
    """,
    re.VERBOSE | re.DOTALL,
)

_JSON5_NUMBER = re.compile(r"[+-]?(?:(?P<hex>0[xX][0-9a-fA-F]+)|(?P<whole>\d+)|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)")
_IN_STRING = re.compile(r'\\(?:x[0-9a-fA-F]{2}|\r\n|.)|["\x00-\x1f]', re.DOTALL)
_JSON5_ESCAPES = {"v": "\v", "0": "\0"} | dict.fromkeys(("\n", "\r", "\r\n", "\u2028", "\u2029"), "")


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


def loads(source: str, *, json5: bool = False) -> Any:
    """The value, or None if there are only comments. Raises `json.JSONDecodeError` with the place in `source`.

    With `json5`, keys may be bare, and strings and numbers may be spelled as in JavaScript.
    """
    found = tokens(source)
    if not found:
        return None
    # What JSON does not allow becomes spaces, so that offsets stay as they were but for the quotes that are added.
    plain, added = [], []
    at = 0
    for index, token in enumerate(found):
        if not _is_trailing_comma(found, index):
            is_key = index + 1 < len(found) and found[index + 1].text == ":"
            text = _as_json(token.text, is_key).ljust(len(token.text)) if json5 else token.text
            plain += [" " * (token.start - at), text]
            added += [token.start] * (len(text) - len(token.text))
            at = token.end
    try:
        return json.loads("".join(plain))
    except json.JSONDecodeError as error:
        gained = sum(start + count < error.pos for count, start in enumerate(added))
        raise json.JSONDecodeError(error.msg, source, error.pos - gained) from None
    except RecursionError:
        raise json.JSONDecodeError("Nested too deeply", source, 0) from None


def quoted(text: str) -> str:
    """A bare key, or a string in either quotes, as a JSON string."""
    return f'"{_IN_STRING.sub(_json_escape, text[1:-1])}"' if text[0] in "'\"" else f'"{text}"'


def _json_escape(found: re.Match[str]) -> str:
    escaped = found[0][1:]
    if escaped in tuple('"\\/bfnrtu'):
        return found[0]
    character = chr(int(escaped[1:], 16)) if len(escaped) == 3 else _JSON5_ESCAPES.get(escaped, escaped or found[0])
    return json.dumps(character)[1:-1]


def _as_json(text: str, is_key: bool) -> str:
    if is_key or text[0] in "'\"":
        return quoted(text)
    if number := _JSON5_NUMBER.fullmatch(text):
        return json.dumps(int(text, 16) if number["hex"] else int(text) if number["whole"] else float(text))
    return text


def _is_trailing_comma(found: list[Token], index: int) -> bool:
    return (
        found[index].text == ","
        and 0 < index < len(found) - 1
        and found[index + 1].text in "]}"
        and found[index - 1].text not in "[{,"
    )
