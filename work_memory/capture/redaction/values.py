"""Tells a secret from the code, prose and placeholders that stand in the same places.

Each public function takes the text and the match of a rule, and yields the spans to redact. Patterns are left to
the cache of `re`, since most writes reach none of them and should not pay to compile them.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Spans = Iterator[tuple[int, int]]

WINDOW = 200
"""Bytes of a value that are read to judge it. Only a value found to be a secret is read to its end."""
_LONGEST_KEY = 16_000

# A quoted value runs to its closing quote. A bare one runs to a space, or to a separator that starts the next setting.
_VALUE = rb"""(?x)
    (?: [bruf@$]? (?P<quote> \\{0,3}["'`] | \xe2\x80[\x98\x9c] ) (?:(?P=quote){2})? )?
    (?P<value> (?(quote) (?: (?!(?P=quote)|\xe2\x80[\x99\x9d]) (?:\\.|[^\r\n]) )*+
                       | (?: [^\s"'`\\,;&] | \\(?![nr"']) | (?<=\w)["'](?=\w)
                           | [,;&](?![\s"'&]|$|[\w .-]{1,30}[=:]) )*+ ))
"""
_STANDS_FOR_A_VALUE = r"""(?xi)
    \$[{(] | \{\{ | \#\{ | <% | ^\*\*\w
  | ^(?: \W* | %\w+% | (?:%(?:\(\w+\))?[sdrv][^\w%]?)++ | <.*> | <[a-z_-]+ | \{[\w.\[\]'"()]*\}? | \[[a-z _-]*\]?
       | __\w+__ | !\w+[a-z]{3}
       | \$env:\w+ | (?-i:\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|\d)) | (?:op|vault)://.* | env[(:].*
       | \$(?:2[aby]|argon2\w+|[156y]|pbkdf2[\w-]*)\$.*
       | null | nil | none | undefined | true | false | yes | no | on | off | empty | todo | tbd | n/a | string | value
       | pass | passwd | password | pwd | change[_-]?me | test | dummy | fake | foo | xyz | abc | \w{2,4}[_-]
       | (?:test|my|fake|dummy)?[_-]?(?:api[_-]?)?(?:key|token) )$
"""
_ASKS_TO_BE_FILLED_IN = r"""(?xi)
    \.\.\. | … | \*\*\* | ••• | x{8}
  | (?<![a-z0-9]) (?: x{3,} | your | (?-i:[Yy]our[A-Z]\w*) | your(?:pass|secret|token|api|key)[a-z]* | placeholder
                    | redacted | example | replace | insert | here$ ) (?![a-z0-9])
"""
# A call, an index, an attribute, a literal, a type.
_CODE = r"""(?x)
    ^(?!.*\)\w) [!&*@(\[{<]* [A-Za-z_$][\w$]* (?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)* !? (?:[(\[{]|<[A-Za-z])
  | ^[!&*]? [A-Za-z_$]+\d? (?:(?:\??\.|::|->)[A-Za-z_$][\w$]{0,30})+ !?$
  | ^&?[(\[{<=>|] | ^&?(?:U?[Ii]nt\d+(?:Array)?|[uif]\d\d?)$ | (?:Private|Public)Key(?:Types?)?$ | ^Secret(?:Str|Bytes)$
"""
_LOCATION = r"(?:~|\.\.?|/)?/[a-z.][a-z_.-]*(?:/[\w.-]+)*/?$|[A-Za-z]:\\|https?://"
_NOT_VALUES = (
    "(?i)str|bytes|int|bool|boolean|number|any|object|text|char|varchar|optional|required|await|new|self|this|the|and"
    "|not|for|use|see|set|must|should|will|can|may|was|are|from|with|that|input|result|response|data|args|config"
    "|options?|params|username|hash|hashed|encrypted|hidden|masked|missing|invalid|incorrect|wrong|unknown|same|default|bearer"
    "|basic|digest|function|lambda|async|typeof|write|read|include|omit|failed|expired|flags?|arguments?|to|is|or|in"
    "|if|as|a|(?-i:Secret|[A-Z]+(?:_[A-Z]+)+)"
)
_SECRET_WORDS = r"(?i)pass(?:word|wd|phrase)?|pwd|secret|token|key|credential"
_OTHER_NAMES = r"(?i)(?:by|com|sur|tres)pass$|(?:mon|hot|tur|don)key$|^oldpwd$|public_?key$"
_PLAIN_SUFFIXES = rb"ID|NAME|UR[LI]|FILE|PATH|DIR|ARN|HASH|VERSION|ALG|TYPE|PREFIX|ADDR|ENDPOINT|MODEL|PATTERN"
_VAGUE_NAMES = r"(?i)(?:token|key|auth|credentials?|pass|(?-i:^PWD))\d*$"
_TELLING_NAMES = r"""(?xi)
    (?:api|access|secret|private|auth|bot|refresh|bearer|master|encryption|signing) [_.\ -]? (?:key|token)
  | (?:db|user|admin|smtp|mail|root|sql) [_.-]? pass$ | (?-i:_(?:TOKEN|PASS)\d*$)
"""


class _Value(NamedTuple):
    text: str
    quoted: bool
    after: bytes
    """The rest of its line, as far as the window goes."""


def whole(data: bytes, match: Any) -> Spans:
    """The first group is the secret, unless it is a placeholder."""
    if not _is_placeholder(match[1][:WINDOW].decode(errors="ignore")):
        yield match.span(1)


def unless_words(data: bytes, match: Any) -> Spans:
    """The first group is the secret, unless it is made of words. For prefixes that ordinary names have too."""
    parts = re.split(rb"[_.-]", match[1][:WINDOW])
    if not all(re.fullmatch(rb"(?:[a-z]{0,14}|[A-Z]{1,14})\d{0,2}|\d{3,4}|nistp\d+", part) for part in parts):
        yield from whole(data, match)


def phrase(data: bytes, match: Any) -> Spans:
    """The first group is several words: a passphrase, unless they describe one."""
    words = match[1][:WINDOW].decode().split()
    if not any(re.fullmatch(_NOT_VALUES, word) or re.search(_SECRET_WORDS, word) for word in words):
        yield from whole(data, match)


def key_block(data: bytes, match: Any) -> Spans:
    """A private key runs from its header to its footer or, if it was cut short, as far as the match does."""
    body, end = match.start(1), match.end()
    footer = data.find(b"PRIVATE KEY", body, body + _LONGEST_KEY)
    closing = re.compile(rb"(?<=END )[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-*").search(data, footer - 20, footer + 24)
    if footer >= 0 and closing:
        is_key = rb"[A-Za-z0-9+/]{24}|\A(?:(?:\r?\n|\\n)\s*[A-Za-z0-9+/]{4}[\w+/=.]*+)+(?:\s|\\n)+-+END"
        if re.search(is_key, data[body:footer]):
            yield match.start(), closing.end()
    elif match[1]:
        yield match.start(), end


def argument(data: bytes, match: Any) -> Spans:
    """What follows the match is a secret as a command takes it."""

    def is_secret(value: _Value) -> bool:
        return value.quoted or not (re.fullmatch(_NOT_VALUES, value.text) or value.text[0] in "-<|>(")

    return _value_if(data, match.end(), is_secret)


def in_prose(data: bytes, match: Any) -> Spans:
    """What follows the match may be the rest of a sentence, so it must look like no word."""

    def is_secret(value: _Value) -> bool:
        is_term = re.match(r"(?i)(?:base|sha|utf|hs|rs|es|argon|pbkdf|aes|oauth)-?\d|\d+-[a-z]+$", value.text)
        return _is_opaque(value.text, 6) and not (is_term or _is_code(value))

    return _value_if(data, match.end(), is_secret)


def alone(data: bytes, match: Any) -> Spans:
    """What follows the match is the secret if it is all that its line holds, and no word or nested key."""

    def is_secret(value: _Value) -> bool:
        return _is_opaque(value.text, 6) and not (value.after.strip(b"\"', \r") or ":" in value.text or _is_code(value))

    return _value_if(data, match.end(), is_secret)


def credentials(data: bytes, match: Any) -> Spans:
    """The match is the start of an authorization header, and its first group the scheme, if it has one."""

    def is_secret(value: _Value) -> bool:
        text = value.text
        if not match[1]:
            return _is_opaque(text, 8) and not _is_code(value)
        is_name = re.fullmatch(r"[A-Za-z][a-z]{0,13}|[A-Z_]+", text) or _names_a_secret(text)
        return text.isascii() and not (is_name or " " in text or _is_code(value))

    return _value_if(data, match.end(), is_secret)


def cookies(data: bytes, match: Any) -> Spans:
    """The first group is a list of cookies, of which the values that could be a session's go."""
    start = match.start(1)
    for cookie in re.finditer(rb"=([^;\s]+)", match[1]):
        text = cookie[1][:WINDOW].decode(errors="ignore")
        if _is_opaque(text, 6) and not (_is_placeholder(text) or re.search(r"^[a-z0-9.-]+\.[a-z]+$|\(", text)):
            yield start + cookie.start(1), start + cookie.end(1)


def assigned(data: bytes, match: Any) -> Spans:
    """The match is the end of a secret's name and, as its first group, an assignment sign."""
    sign = match[1].decode()
    line = data[max(match.start() - 80, 0) : match.start(1)].rpartition(b"\n")[2].decode(errors="ignore")
    lead = line.rstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.")
    name = "api " + line[len(lead) :] if lead[-4:].lower() == "api " else line[len(lead) :]
    # Key::new, ${KEY:+set}, and the user in https://oauth2:...@host
    is_syntax = sign == ":" and (data.startswith(b":", match.end()) or lead.endswith(("${", "://")))
    is_verdict = name == "PASS" and sign != "="
    if not (is_syntax or is_verdict or re.search(_OTHER_NAMES, name)):
        yield from _value_if(data, match.end(), lambda value: _is_assigned_secret(lead, name, sign, value))


def suffixed(data: bytes, match: Any) -> Spans:
    """The match assigns to a variable such as `API_KEY_OPENAI`, whose first group may say that it is no secret."""
    if not re.search(_PLAIN_SUFFIXES, match[1]):
        yield from _value_if(data, match.end(), lambda value: _is_issued("", value.text) and not _is_code(value))


def _value_if(data: bytes, start: int, is_secret: Callable[[_Value], bool]) -> Spans:
    reader = re.compile(_VALUE)
    limit = start + WINDOW
    read = reader.match(data, start, limit)
    assert read  # every part of the pattern is optional
    quoted = bool(read["quote"])
    raw = read["value"] if quoted else _without_closers(read["value"])
    first = read.start("value")
    value = _Value(raw.decode(errors="ignore"), quoted, data[first + len(raw) : limit].partition(b"\n")[0])
    if _is_placeholder(value.text) or not is_secret(value):
        return
    if read.end() >= limit - 1 and (read := reader.match(data, start)):
        raw = read["value"]
    yield first, first + len(raw)


def _without_closers(value: bytes) -> bytes:
    """A bare value without the brackets, the tag and the full stop that belong to the text around it."""
    value = value if value.endswith(b"..") else value.removesuffix(b".")
    if not re.search(rb"[(\[{]", value):
        value = value.rstrip(b")]}")
    return re.split(rb"</\w+>", value)[0]


def _is_assigned_secret(lead: str, name: str, sign: str, value: _Value) -> bool:
    text = value.text
    is_environment = name.isupper() and sign == "="
    if _is_code(value):
        return is_environment and not re.match(
            rf"{_LOCATION}|.*[()\[\]]$|\w*\.?(?:env|conf|settings|self|secret)", text
        )
    if value.quoted and _is_between_strings(lead, sign, text):
        return False
    if re.search(_VAGUE_NAMES, name) and not re.search(_TELLING_NAMES, name):
        return _is_issued(name, text)
    if value.quoted:
        return not _is_label(name, text) and (name.isupper() or not _is_message(text))
    if re.fullmatch(_NOT_VALUES, text):
        return is_environment and "_" in text and not text.endswith(name)
    if is_environment:
        return True
    if _names_a_secret(text) and not (name.isupper() and ":" in sign):
        return False
    if text[0].isascii() and (_is_mixed(text, 6) or (text.isdigit() and len(text) > 3)):
        return True
    return len(text) > 3 and text.isascii() and _stands_alone(lead, sign, value)


def _is_placeholder(text: str) -> bool:
    if re.search(_STANDS_FOR_A_VALUE, text):
        return True
    # A real secret may happen to hold three dots or the word "example".
    runs = re.findall(r"[A-Za-z0-9]{8,}", text)
    return bool(re.search(_ASKS_TO_BE_FILLED_IN, text)) and not any(_is_mixed(run.strip("xX"), 8) for run in runs)


def _is_code(value: _Value) -> bool:
    return bool(re.match(_LOCATION, value.text) or (not value.quoted and re.search(_CODE, value.text)))


def _is_issued(name: str, text: str) -> bool:
    """Whether a `key` or `token` of no stated kind is a credential. Most are a dictionary's, a parser's or a page's."""
    if re.search(r"(?i)page|next|cursor|continuation|cache|idempotency|primary|partition|sort|object", name):
        return False
    if name.lower() == "key" and re.fullmatch(r"[0-9a-f-]+|.*[/: (\[].*", text):
        return False
    is_words = all(re.fullmatch(r"(?![a-z]{16})[A-Za-z]{0,23}\d?|\d{1,4}", part) for part in re.split(r"[_./:-]", text))
    return not is_words and _is_opaque(text, 16 if re.search(r"(?i)key\d*$", name) else 8)


def _is_between_strings(lead: str, sign: str, text: str) -> bool:
    """Whether the quote closed a string, as in `input("Password: ")`, or the colon is that of `a ? "b" : "c"`."""
    return bool(re.match(r"\s|[),;+]+(?:\s|$)|[.,]\w+[(,)]", text) or (re.search(r"\? .?$", lead) and ":" in sign))


def _is_label(name: str, text: str) -> bool:
    """Whether a string only names the secret, as in `RESET_PASSWORD = "reset-password"` or `apiKey: "OPENAI_KEY"`."""
    letters, named = (re.sub(r"[\W_]", "", each).lower() for each in (text, name))
    return letters == named or bool(
        re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|(?:new|current)-password|[Xx](?:-[A-Za-z]+)+", text)
    )


def _is_message(text: str) -> bool:
    if " " not in text or (text.count(" ") < 3 and re.search(r"\d", text)):
        return False
    return bool(re.match(r"[A-Z][a-z]* \D+$|[^\x00-\x7f]", text) or re.search(_SECRET_WORDS, text))


def _names_a_secret(text: str) -> bool:
    """Whether the value is the name of a variable that holds one: `newPassword`, `access_token`."""
    return bool(
        re.fullmatch(r"[A-Za-z_]*(?:_|[a-z](?=[A-Z]))(?i:password|passwd|pass|pwd|secret|token|key|hash)", text)
    )


def _stands_alone(lead: str, sign: str, value: _Value) -> bool:
    """Whether a bare word is where only data is: alone on a line of YAML or INI, or in a URL or connection string."""
    if sign == "=":
        return not (value.after.startswith((b",", b")")) or lead.endswith(("(", ", ")))
    is_name = "=" in sign and not re.fullmatch(r"[a-z-]{6,}", value.text)
    return not (is_name or lead.strip(" \t-\"'") or value.after.partition(b" #")[0].strip())


def _is_mixed(text: str, shortest: int) -> bool:
    """Whether it has letters, and digits or signs that no word or name has."""
    has_both = re.search(r"[A-Za-z]", text) and re.search(r"\d|[!@#$%^&*+=~]\w|\w[@#$%^&+=~]", text)
    return len(text) >= shortest and " " not in text and bool(has_both)


def _is_opaque(text: str, shortest: int) -> bool:
    """Whether it is mixed, or else longer or more changeable in case than a name, as base64 without digits is."""
    changes = len(re.findall(r"[a-z][A-Z]", text))
    return (
        _is_mixed(text, shortest)
        or changes > max(len(text) / 5, 1)
        or bool(re.search(r"[A-Za-z]{24}|^[a-z]{16,}$", text))
    )
