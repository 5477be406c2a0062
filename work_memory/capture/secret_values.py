"""Tells a secret from the code, prose and placeholders that stand in the same places.

Each reader takes the text and the match of a rule, and yields the spans to redact. Patterns here are compiled
on first use, since most writes reach none of them.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Spans = Iterator[tuple[int, int]]

WINDOW = 200
"""Bytes of a value that are read to judge it. Only a value found to be a secret is read to its end."""

_VALUE = (
    rb"""(?:[bruf@$]?(?P<quote>\\{0,3}["'`]|\xe2\x80[\x98\x9c])(?:(?P=quote){2})?)?"""
    rb"""(?P<value>(?(quote)(?:(?!(?P=quote)|\xe2\x80[\x99\x9d])(?:\\.|[^\r\n]))*+"""
    rb"""|(?:[^\s"'`\\,;&]|\\(?![nr"'])|[,;&](?![\s"'&]|$|[\w .-]{1,30}[=:]))*+))"""
)
_PLACEHOLDER = r"""(?xi)
    \$[{(] | \{\{ | \#\{ | <% | \.\.\. | … | \*\*\* | ••• | (?<![a-z0-9])x{3,}(?![a-z0-9]) | x{8}
  | ^(?: \W* | %[\w()]+%? | <.*> | <[a-z_-]+ | \{[\w.\[\]'"()]*\}? | \[[a-z _-]*\]? | __\w+__ | \$env:\w+
       | (?-i:\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|\d)) | \$(?:2[aby]|argon2\w+|[156y]|pbkdf2[\w-]*)\$.* | !\w+
       | null | nil | none | undefined | true | false | yes | no | on | off | empty | todo | tbd | n/a | string
       | pass | passwd | password | pwd | token | key | value | change[_-]?me | (?:op|vault)://.* | env[(:].* )$
  | (?<![a-z0-9])(?: your | (?-i:your[A-Z]\w*) | your(?:pass|secret|token|api|key)[a-z]* | placeholder | redacted
       | example | replace | insert | here$ )(?![a-z0-9])
"""
_CODE = r"""(?x)
    ^[!&*@(\[{<]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*!?(?:\(|\[|<[A-Za-z])
  | ^[!&*]?[A-Za-z_$][A-Za-z_$]*\d?(?:(?:\??\.|::|->)[A-Za-z_$][\w$]{0,30})+!?$
  | ^[(\[{<=>|] | ^(?:~|\.\.?)?/[a-z.][a-z_.-]*(?:/[\w.-]+)*/?$ | ^[A-Za-z]:\\ | ^https?://
"""
_NOT_VALUES = frozenset(
    """str string bytes int bool boolean number any object text char varchar optional required await new self this
    the and not for use see set must should will can may was are from with that input result response data args
    config options params hash hashed encrypted hidden masked missing invalid incorrect wrong unknown same default
    secret bearer basic digest function lambda async typeof write read include omit failed expired""".split()  # noqa: SIM905
)
_NAME_WORDS = r"(?i)pass(?:word|wd|phrase)?|pwd|secret|token|key|credential"
_LOOSE_NAMES = r"(?:(?i:token|key|auth|credentials?|signature)|(?:^|[^A-Za-z])(?:pass|PASS|Pass|PWD|sig))\d*$"
_ISSUED_NAMES = (
    r"(?i)(?:api|access|secret|private|auth|bot|refresh|bearer|master|encryption|signing)[_. -]?(?:key|token)"
)


class Rule(NamedTuple):
    kind: str
    pattern: str
    """In RE2 syntax."""
    secrets: Callable[[bytes, Any], Spans]


class _Value(NamedTuple):
    text: str
    quoted: bool
    after: bytes
    """The rest of its line, as far as the window goes."""


def whole(data: bytes, match: Any) -> Spans:
    """The first group is the secret, unless it is a placeholder."""
    if not is_placeholder(match[1][:WINDOW].decode(errors="ignore")):
        yield match.span(1)


def random_looking(data: bytes, match: Any) -> Spans:
    """The first group is the secret if it is not made of words. For prefixes that ordinary names have too."""
    if not re.fullmatch(rb"(?:(?:[a-z]{1,14}|[A-Z]{1,14}|\d{1,4}|[a-z]+\d\d?)(?:[_.-]+|$))+", match[1][:WINDOW]):
        yield from whole(data, match)


def key_block(data: bytes, match: Any) -> Spans:
    """A private key runs from its header to its footer, or as far as its body goes if it was cut short."""
    if re.search(rb"[A-Za-z0-9+/]{16}|[A-Za-z0-9+/]{4}(?:\s|\\n)+-----END", match[1]):
        yield match.span(1)


def argument(data: bytes, match: Any) -> Spans:
    """What follows the match is a password as a command takes it."""
    yield from _value_if(data, match.end(), lambda value: value.quoted or _is_argument(value.text))


def unlike_a_word(data: bytes, match: Any) -> Spans:
    """What follows the match may be prose, so it must look like no word."""
    yield from _value_if(data, match.end(), lambda value: _is_mixed(value.text, 6) and not re.search(_CODE, value.text))


def credentials(data: bytes, match: Any) -> Spans:
    """What follows the match is the value of an authorization header, after its scheme."""
    yield from _value_if(
        data, match.end(), lambda value: _is_opaque(value.text, 6) and not re.search(_CODE, value.text)
    )


def cookies(data: bytes, match: Any) -> Spans:
    """The first group is a list of cookies, of which the values that could be a session's go."""
    start = match.start(1)
    for cookie in re.finditer(rb"=([^;\s]+)", match[1]):
        value = cookie[1][:WINDOW].decode(errors="ignore")
        if _is_opaque(value, 6) and not is_placeholder(value) and not re.search(r"^[a-z0-9.-]+\.[a-z]+$|\(", value):
            yield start + cookie.start(1), start + cookie.end(1)


def assigned(data: bytes, match: Any) -> Spans:
    """The match is the end of a secret's name and an assignment sign."""
    before = data[max(match.start() - 80, 0) : match.start()].rpartition(b"\n")[2]
    lead = before.rstrip(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.")
    head = match[0].decode(errors="ignore")
    sign = re.sub(r"^[\w.-]+(?: [Kk]ey)?", "", head)
    name = before[len(lead) :].decode() + head.removesuffix(sign)
    if not re.search(r"(?i)(?:by|com|sur|tres)pass$|(?:mon|hot|tur|don)key$|oldpwd$|public_?key$", name):
        yield from _value_if(data, match.end(), lambda value: _is_assigned_secret(lead, name, sign, value))


def is_placeholder(value: str) -> bool:
    return bool(re.search(_PLACEHOLDER, value))


def _value_if(data: bytes, start: int, is_secret: Callable[[_Value], bool]) -> Spans:
    reader = re.compile(_VALUE)
    limit = start + WINDOW
    read = reader.match(data, start, limit)
    assert read  # every part of the pattern is optional
    quoted = bool(read["quote"])
    raw = read["value"] if quoted else _without_closers(read["value"])
    first = read.start("value")
    value = _Value(raw.decode(errors="ignore"), quoted, data[first + len(raw) : limit].partition(b"\n")[0])
    if is_placeholder(value.text) or not is_secret(value):
        return
    if read.end() >= limit - 1 and (read := reader.match(data, start)):
        raw = read["value"]
    yield first, first + len(raw)


def _without_closers(value: bytes) -> bytes:
    """A bare value without the brackets and the full stop that belong to the text around it."""
    value = value.removesuffix(b".") if not value.endswith(b"..") else value
    if not re.search(rb"[(\[{]", value):
        value = value.rstrip(b")]}")
    return re.split(rb"</\w+>", value)[0]


def _is_assigned_secret(lead: bytes, name: str, sign: str, value: _Value) -> bool:
    text = value.text
    is_variable = name.isupper() and sign.strip() in ("=", ":")
    is_environment = is_variable and sign == "="
    if re.search(_CODE, text) and not (value.quoted and not re.match(r"[~./]|https?:", text)):
        return is_environment and _is_mixed(text, 8) and not re.search(r"^[~./]|^https?:|[(\[]$|[)\]]$", text)
    if value.quoted and _is_fragment(lead, sign, text):
        return False
    if re.search(_LOOSE_NAMES, name) and not _holds_secrets(name, is_variable):
        return _is_random(text, 20 if re.search(r"(?i)key\d*$", name) else 8) and _may_be_issued(name, value)
    if _names_a_secret(text) and not (is_variable and not text.isupper() and (is_environment or not value.quoted)):
        return False
    if value.quoted:
        return is_variable or not _is_message(text)
    if text.lower() in _NOT_VALUES - ({"secret"} if is_variable else set()):
        return False
    if is_environment:
        return True
    if not re.fullmatch(r"[^\W\d]+\d?|\d{1,3}|[^\W\d]+[?!:*]+", text) or _is_mixed(text, 7):
        return text[0].isascii() and (_is_mixed(text, 4) or text.isdigit() or _stands_alone(lead, sign, value))
    return len(text) > 3 and text.isascii() and _stands_alone(lead, sign, value)


def _holds_secrets(name: str, is_variable: bool) -> bool:
    """Whether a name that ends in a word of many meanings, such as `key`, still says that its value is secret."""
    return bool(
        re.search(_ISSUED_NAMES, name) or (is_variable and re.search(r"_(?:TOKEN|PASS|PWD)\d*$", name))
    ) or bool(re.search(r"(?i)(?:db|user|admin|smtp|mail|root|sql)[_.-]pass$", name))


def _may_be_issued(name: str, value: _Value) -> bool:
    """A plain `key` is mostly a dictionary's or a cache's, and a page's token opens nothing."""
    if re.search(r"(?i)(?:page|next|cursor|continuation|cache|idempotency|primary|partition|sort|object)", name):
        return False
    return name.lower() != "key" or not re.fullmatch(r"[0-9a-f-]+|.*[/: ].*", value.text)


def _is_fragment(lead: bytes, sign: str, text: str) -> bool:
    """Whether the quote before the value closed a string, as in `input("Password: ")`, or opened a template."""
    return bool(re.match(r"\s|[),;+]+(?:\s|$)|[.,]\w+[(,)]", text)) or (lead.endswith(b"? ") and ":" in sign)


def _names_a_secret(text: str) -> bool:
    """Whether the value is itself the name of a variable or a field: `newPassword`, `API_KEY`, `access_token`."""
    last_word = re.search(r"(?:[A-Z]?[a-z]+|[A-Z]+)$", text) if re.fullmatch(r"[A-Za-z_ -]+", text) else None
    return bool(last_word and last_word[0] != text and re.fullmatch(_NAME_WORDS, last_word[0]))


def _is_message(text: str) -> bool:
    return " " in text and bool(re.match(r"[A-Z][a-z]* \w|[^\x00-\x7f]", text) or re.search(_NAME_WORDS, text))


def _stands_alone(lead: bytes, sign: str, value: _Value) -> bool:
    """Whether a bare word is where only data is: alone on a line of YAML or INI, or in a URL or connection string."""
    if sign == "=":
        return not (value.after.startswith((b",", b")")) or lead.endswith((b"(", b", ")))
    is_name = " =" in sign and not re.fullmatch(r"[a-z]{6,}", value.text)
    return not (is_name or lead.strip(b" \t-\"'") or value.after.partition(b" #")[0].strip())


def _is_argument(text: str) -> bool:
    is_word = text.lower() in _NOT_VALUES or re.fullmatch(
        r"flags?|options?|arguments?|to|is|or|in|if|as|a|[A-Z_]+", text
    )
    return not (is_word or text.startswith(("-", "<", "|", ">", "(")))


def _is_mixed(text: str, shortest: int) -> bool:
    """Whether it has letters, and digits or signs that no word or name has."""
    has_both = re.search(r"[A-Za-z]", text) and re.search(r"\d|[!@#$%^&*+=~]\w|\w[@#$%^&+=~]", text)
    return len(text) >= shortest and " " not in text and bool(has_both)


def _is_opaque(text: str, shortest: int) -> bool:
    """Whether it is mixed, or changes case more often than a name does, as base64 without digits does."""
    return (
        _is_mixed(text, shortest)
        or len(re.findall(r"[a-z][A-Z]", text)) > max(len(text) / 6, 1)
        or (bool(re.search(r"[A-Za-z]{24}", text)))
    )


def _is_random(text: str, shortest: int) -> bool:
    is_words = re.fullmatch(r"(?:[A-Za-z]++\d?[_./:-]++)*+(?:[A-Za-z]++\d?|\d{1,2})", text)
    return _is_opaque(text, shortest) and (not is_words or bool(re.fullmatch(r"[A-Za-z]{24,}", text)))
