"""Secrets that code passes without a name: to a login call, into a form, or in an SQL statement."""

import re
from collections.abc import Iterator
from typing import Any

from work_memory.capture.redaction import appearance, names
from work_memory.capture.redaction.assignments import is_secret_under
from work_memory.capture.redaction.rule import Rule, Spans
from work_memory.capture.redaction.values import decoded, line_before, password_at, value_if

_LONGEST_CALL = 600
_ARGUMENT = rb"""(?x) \s* (?: [bruN@]? (["'`]) ((?:\\.|\1\1|(?!\1)[^\\\n])*+) \1 (?:\.\w+\(\)|::\w+)?
                            | (?:[^,()\[\]"'`\n]|\([^()\n]*\)|\[[^\[\]\n]*\])*+ ) \s* ([,)\]}]) """
_LOGS_IN = (
    r"log_?[io]n|sign_?in|auth|cred|connect|bind|create_?(?:super)?user|ftp|pdo|mysqli|database|sequelize|client|wifi\.begin|credentials\.\w"
    r"|pass(?:word|wd|phrase)|hashpw|checkpw|bcrypt\.\w|jwt\.(?:sign|verify|encode|decode)|api_?key|secret|access_?token"
)
_TAKES_A_KEY = (
    r"fernet|cipher(?:iv)?|hmac(?:\.new)?|aes(?:gcm|\.new)|secretbox|algoliasearch|twilio|stripe|[a-z](?-i:Api|API|SDK)"
)
_TYPES_INTO = r"fill|type|send_?keys|set_?value|set_?text|write"


def _arguments(data: bytes, start: int) -> Iterator[re.Match[bytes]]:
    """The items of a list in brackets. The second group of one that is a string is its content."""
    limit = start + _LONGEST_CALL
    while argument := re.compile(_ARGUMENT).match(data, start, limit):
        yield argument
        if argument[3] != b",":
            return
        start = argument.end()


def _login_call(data: bytes, match: Any) -> Spans:
    """The first group is the name of a function that takes a secret, mostly after the name of a user."""
    name = decoded(match[1]).lower()
    if re.search(r"author(?!iz)|^test|error|exception|get_?secret|secret_?(?:name|id)", name):
        return
    takes_one = re.search(r"passw|phrase|pw$|bcrypt|key|secret|token|credential$|^auth$|jwt", name)
    is_login = re.search(r"(?:login|basic_?auth|^auth|credentials?|with_?email_?and_?password)$", name)
    arguments = list(_arguments(data, match.end()))
    for position, argument in enumerate(arguments):
        text = decoded(argument[2] or b"")
        if is_login and position == 1 == len(arguments) - 1 and arguments[0][2]:
            is_word = re.fullmatch(r"[a-z]{6,}|\d{4,}|[a-z]+(?:[ -][a-z]+){2,}", text)
            is_plain = re.search(rf"{names.SECRET_WORDS}|wrong|invalid", text) or appearance.is_common_word(text)
            if appearance.could_be_password(text) or (is_word and not (is_plain or appearance.is_placeholder(text))):
                yield argument.span(2)
        elif takes_one and position == len(arguments) - 1:
            if appearance.could_be_password(text):
                yield argument.span(2)
        elif (position or takes_one) and appearance.looks_like_password(text):
            if (
                position == 1
                and re.search(r"(?:connect|client|database)$|^get", name)
                and appearance.is_numbered_word(text)
            ):
                continue
            yield argument.span(2)


def _keyed_call(data: bytes, match: Any) -> Spans:
    """The match opens a call that sets up a cipher or a service's client. Only what a generator made is its key."""
    for argument in _arguments(data, match.end()):
        text = decoded(argument[2] or b"")
        if re.fullmatch(r"[\w+/-]{24,}=*", text) and appearance.is_issued(text) and not appearance.is_name(text):
            yield from password_at(data, argument.start(1))


def _after_label(data: bytes, match: Any) -> Spans:
    """The first group is a string that names a secret or selects its field, and the next string is the value."""
    label = decoded(match[1])
    name = re.sub(r"""\W+$|[_-]?(?i:input|field)\W*$""", "", label)
    is_variable = re.fullmatch(r"[A-Z_]+", label) and names.is_telling(label)
    before = line_before(data, match.start())
    is_call = re.search(r"(?i)(?:env\w*|get|define|default|variable)\($", before)
    # In the middle of a list of strings, one is not the name of the next.
    if not (label.startswith("-") or re.search(r"[({]\s*$|\(\w+, $", before)):
        return iter(())

    def is_secret(text: str) -> bool:
        if is_variable and is_call:
            return is_secret_under(name, text)
        return (
            is_secret_under(name, text) and appearance.could_be_password(text) and not re.fullmatch(r"\w+_\w\d?", text)
        )

    return value_if(data, match.end() - 1, lambda value: is_secret(value.text))


def _last_string(data: bytes, match: Any) -> Spans:
    """The match ends with the quote that opens a string which is typed into a password's field, or compared with it."""
    return password_at(data, match.end() - 1)


def _sql_password(data: bytes, match: Any) -> Spans:
    return value_if(data, match.end() - 1, lambda value: not re.match(r"\s|[,)]", value.text))


def _bare_password(data: bytes, match: Any) -> Spans:
    return password_at(data, match.end())


def _inserted(data: bytes, match: Any) -> Spans:
    """The first group lists the columns of an INSERT, and the rows follow the match."""
    columns = [decoded(column).strip('"`[] \r\n\t') for column in match[1].split(b",")]
    start = match.end()
    if not any(names.is_telling(column) or names.is_vague(column) for column in columns):
        return
    while row := list(_arguments(data, start)):
        for column, cell in zip(columns, row, strict=False):
            text = decoded(cell[2] or b"")
            if is_secret_under(column, text) and not (appearance.is_placeholder(text) or "hash" in text):
                yield cell.span(2)
        if not (following := re.compile(rb"\s*,\s*\(").match(data, row[-1].end())):
            return
        start = following.end()


_SECRET = r"(?i:pass(?:word|wd)?|pwd|secret|token|key|_salt)"

RULES = (
    Rule(
        "password",
        rf"(?i)(\w*(?:{_LOGS_IN})\w*)(?:\(|(?: ?= ?|: )[(\[])",
        _login_call,
        cue=rf"""(?i)(?:{_LOGS_IN})\w*(?:\(|(?: ?= ?|: )[(\[])""",
    ),
    Rule("secret", rf"(?i)(?:{_TAKES_A_KEY})\(", _keyed_call),
    Rule(
        "secret",
        rf"""["']((?:[\w#.:\[=-]+["']?)?[\w#.:-]*{_SECRET}(?i:[_-]?(?:input|field))?(?:["']?\])?)["'],\s*["']""",
        _after_label,
        cue=rf"""{_SECRET}[\w-]*["'\]]+,\s*["']""",
    ),
    Rule(
        "password",
        rf"""(?i)(?:passw|pwd)[^\s.]*(?: \}}\))?\s*\.(?:{_TYPES_INTO})\(["']|fill_in\W+password\W+with: ["']"""
        r"""|(?:password|passwd|pwd|secret|(?:api|secret|access)_?key)\W{0,2} ?(?:[=!]==? ?|\.equals\()["']"""
        r"""|\.type\(\w*password\w*, ["']"""
        r"""|#define \w*(?:pass|password|secret|key|token) +["']|password\w*(?:\[\d*\]| string) = ["']""",
        _last_string,
        cue=r"(?i)passw|pwd|(?:secret|key)\W*[=!]=|#define",
    ),
    Rule(
        "password",
        r"""(?i)(?:identified (?:with \S+ )?by(?: password)?|\b(?:with|encrypted|login) password(?: ?= ?N?)?"""
        r"""|\b(?:user|role|login) \S+(?: \w+){0,4} password(?: ?= ?N?)?|set password for \S+ ?="""
        r"""|[\s=,(](?:old_)?(?:password|crypt)\() *'|identified by \"""",
        _sql_password,
        cue=r"""(?i)identified |(?:password|crypt)[ =N(]+'|password for""",
    ),
    Rule(
        "password",
        r"""(?:btoa|Buffer\.from|b64encode|[Ee]ncode64)\(b?["'][\w.@-]+:""",
        _bare_password,
        cue=r"btoa|Buffer\.from|b64enc|ncode64",
    ),
    Rule("password", r"""\bbasic_auth ["'][^"'\n]*["'], ["']""", _last_string, cue="basic_auth "),
    Rule("password", r"(?i)identified by ", _bare_password, cue="IDENTIFIED BY |(?i:user) \\S+ identified by"),
    Rule("password", r"(?i)insert\s+into\s+[^\s(]+\s*\(([^()]+)\)\s*values\s*\(", _inserted, cue=r"(?i)insert\s+into"),
)
