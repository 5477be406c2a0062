"""Secrets that a sentence, a label or a command on the line before introduces."""

import re
from collections.abc import Callable
from typing import Any

from work_memory.capture.redaction import appearance, names
from work_memory.capture.redaction.assignments import is_secret_under
from work_memory.capture.redaction.rule import Rule, Spans
from work_memory.capture.redaction.values import Value, decoded, first_group, line_before, password_at, value_if

_PASSWORD = rf"(?i:(?:{names.PASSWORD_WORDS})(?:'?s)?|\bpwd? |\b(?:the|my|and) pass |^pass )"
_OTHER = r"(?i:secret|token|(?:api|access|secret|license|master|auth|private|recovery)[ _-]?key|psk)"
_IS = r"is|are|was|to|be|as|now|ist|lautet|es|est|é|è|är|er"
_LINKS = rf"(?:[ \t]|\*\*|[:=>-]+ |→|–|—|：|(?:{_IS}|still|just|currently)\b|是|为|為|は|는|은)+"
# In "the password manager is …", the sentence is about the manager.
_OTHER_SUBJECT = rb"""(?xi) \ (?: manager|field|input|box|column|form|page|screen|prompt|dialog|modal|polic|rule
    | hash|strength|length|complexity|validat|check|test|generator|rotation|expir|auth|recovery|flow|feature|bug|logic
    | endpoint|route|handler|component|module|librar|file|encod|encrypt|storage|support|grant|requirement
    | reset\ (?!to\b) )"""
_WORD = rb"""(?<![!-~])(?:\*\*|\()?(?=[!-~]*[\d!@#$%^&*])[!-~]"""
_SENTENCE_END = rb"[.?!]\s+[A-Z]|\n|\\n"
_MENTION = r"(?i:passw|secret|token|[_ -]key|_pass|openssl rand|pwgen)"
_READS_A_SECRET = (
    r"(?i)(?:jsonpath|go-template|jq\b|\bget\b|get-|\bprint|\bshow\b|\boutput\b|\becho\b|\bcat\b|\bread\b|-field)"
    r".*(?:passw|secret|token|[_-]key|_pass)|secrets? versions access|auth token|print-\w+-token|openssl rand|pwgen"
    r"|(?:passw|secret|token|api.?key).*[:?][*\s]*$|secret\S* .*(?:jsonpath|--query)|^\W*(?:\w+ )?password\W*$"
)
_NO_SERVICE = rb"(?i)pub|cache|primary|foreign|sort|partition|idempot|object|row|map|hash|host|gpg|pgp|sign|same|lookup"


def _word_at(data: bytes, start: int, is_secret: Callable[[str], bool]) -> Spans:
    """A word of a sentence. In a script without spaces, the sentence goes on straight after it."""
    run = re.compile(rb"[!-~]{1,200}?(?=\*\*(?:\W|$)|[\x80-\xff])").match(data, start)
    if run and data[start] not in b"\"'`":
        if not appearance.is_placeholder(text := decoded(run[0])) and is_secret(text):
            yield run.span()
    else:
        yield from value_if(data, start, lambda value: is_secret(value.text))


def _near_password(data: bytes, match: Any) -> Spans:
    """The match is the word "password". The closer a word is tied to it, the less it must look like one."""
    start = match.start() + len(match[0].rstrip())
    if not re.compile(rb"""[*`),]{0,3}(?: (?![=!]=)|\t|:\s|[\x80-\xff])|[.,!?)]*(?:\r?\n|\Z)|[.!?] """).match(
        data, start
    ):
        return
    if match[0] == b"pass " and re.compile(rb" \d\d?:").match(data, start):  # a compiler's second pass
        return
    is_subject = not (re.compile(_OTHER_SUBJECT).match(data, start) or match[0].endswith(b"words"))
    # A word straight after a colon or an equals sign is judged as an assignment, which knows more about code.
    if assigned := re.compile(rb"[ \t]*[:=][ \t]*\S*").match(data, start, start + 90):
        start = assigned.end()
    elif links := re.compile(_LINKS.encode()).match(data, start, start + 60):
        is_stated = bool(re.search(rb"\b(?:is|was|ist|es|est)\b|[\x80-\xff]", links[0]))
        is_linked = appearance.could_be_password if is_subject or is_stated else _is_nothing_else
        yield from _word_at(data, links.end(), lambda text: is_linked(text) or (is_stated and _is_number(text)))
        if is_stated:
            yield from value_if(data, links.end(), _is_quoted_phrase)
    after = re.split(_SENTENCE_END, data[start : start + 90], maxsplit=1)[0]
    for word in re.finditer(_WORD, after):
        is_tied = re.search(rf"(?:\b(?:{_IS}|it's|try|use)|:)\W+$".encode(), after[: word.start()])
        is_prose = not re.search(rb"[={};]|\w\(", after[: word.start()])
        is_place = re.search(rb"\b(?:in|into|inside|at|on|from|by|via|over|under) \W?$", after[: word.start()])
        if is_prose and not is_place and (is_tied or (not assigned and after.count(b" ", 0, word.start()) <= 3)):
            is_secret = appearance.looks_like_password if is_tied else _is_unmistakable
            yield from _word_at(data, start + word.end() - 1, is_secret if is_subject else _is_nothing_else)
    line = data[max(match.start() - 90, 0) : match.start()]
    link = rb"(?: as| is| was| for| als| como| comme|,| -| \xe2\x80[\x93\x94]) | \("
    if before := re.search(rb"(?<!\S)(\S+?)(?:" + link + rb")(?:[a-z']+ |[A-Z]{2,5} ){0,3}\Z", line):
        yield from _word_at(data, match.start() - len(line) + before.start(), appearance.looks_like_password)


def _is_unmistakable(text: str) -> bool:
    return appearance.looks_like_password(text) and not appearance.is_numbered_word(text)


def _is_nothing_else(text: str) -> bool:
    """Whether it could be no product, type or name either."""
    is_odd = re.search(r"\d[!@#$%^&*]|[!@#$%^&*]\d|!$", text) or (len(text) > 11 and appearance.is_generated(text))
    return bool(is_odd) and appearance.looks_like_password(text)


def _is_number(text: str) -> bool:
    return text.isdigit() and len(text) > 3


def _is_quoted_phrase(value: Value) -> bool:
    is_plain = re.search(names.SECRET_WORDS, value.text) or any(map(appearance.is_common_word, value.text.split()))
    return (
        value.quoted and bool(re.fullmatch(r"[a-z]{6,}(?<!ed)|[a-z]+(?:[ -][a-z]+){2,}", value.text)) and not is_plain
    )


def _stated(data: bytes, match: Any) -> Spans:
    """The match says that a token or key follows. A key of no stated kind must look more like one."""
    if re.match(rb"\w+ key", match[0]) and not re.match(_OTHER.encode(), match[0]):
        return value_if(data, match.end(), lambda value: _is_key(value.text) and not appearance.is_name(value.text))
    return value_if(data, match.end(), lambda value: _is_no_name(value.text))


def _is_no_name(text: str) -> bool:
    return appearance.could_be_password(text) and not appearance.is_plain_name(text)


def _service_key(data: bytes, match: Any) -> Spans:
    """The match introduces the key of what its first group names, as in "the Datadog key is"."""
    if not re.search(_NO_SERVICE, match[1]):
        yield from value_if(data, match.end(), lambda value: _is_long_key(value.text))


def _is_long_key(text: str) -> bool:
    return len(text) >= 24 and text.isalnum() and appearance.is_issued(text)


def _app_password(data: bytes, match: Any) -> Spans:
    """The first group is four times four letters, as Google and Apple make them, unless they are words."""
    if not all(map(appearance.is_word, re.split("[ -]", decoded(match[1])))):
        yield match.span(1)


def _used_as(data: bytes, match: Any) -> Spans:
    if _is_key(decoded(match[1])):
        yield match.span(1)


def _is_key(text: str) -> bool:
    is_long = len(text) >= 16 and appearance.is_issued(text)
    return appearance.could_be_password(text) and (is_long or appearance.looks_like_password(text))


def _labelled(data: bytes, match: Any) -> Spans:
    """The first group is a name that only spaces or a bar part from its value, as in `vault` and `redis.conf`."""
    name = decoded(match[1])

    def is_secret(value: Value) -> bool:
        is_alone = re.match(rb"""[\s"'`;]*(?:$|\||#|\xe2\x94)""", value.after)
        is_password = appearance.could_be_password(value.text) and (is_alone or _is_key(value.text))
        is_password = is_password and not appearance.is_resource_name(value.text)
        return bool(is_password) and is_secret_under(name, value.text)

    return value_if(data, match.start(2), is_secret)


def _login(data: bytes, match: Any) -> Spans:
    """The match ends with a user's name and what parts it from the password."""

    def is_secret(value: Value) -> bool:
        is_loose = match[0].endswith((b" and ", b" with ", b", ")) and re.fullmatch(r"[A-Za-z]+\d", value.text)
        return appearance.looks_like_password(value.text) and not is_loose

    return value_if(data, match.end(), is_secret)


def _next_line(data: bytes, match: Any) -> Spans:
    """The second group is alone on the line after a request for a secret, or after a command that prints one."""
    line = line_before(data, match.start(1), 200).rstrip()
    if re.search(_READS_A_SECRET, line) and not line.endswith("\\"):
        text = decoded(match[2])
        if _is_key(text) or (re.search(r"(?i)passw", line) and appearance.could_be_password(text) and ":" not in text):
            yield from password_at(data, match.start(2))


RULES = (
    Rule("password", _PASSWORD, _near_password),
    Rule(
        "secret",
        rf"(?:{_OTHER}|\b(?:my|the|new|this) key)(?: (?:for|of|on|in|from)(?: [\w.-]+){{1,3}}?)?"
        r"(?:(?:'s)? value)? (?:is|was|to)(?: now)?:? +"
        rf"|{_OTHER} (?:for|of|from)(?: [\w.-]+){{1,3}}?: +",
        _stated,
        cue=r"(?i:secret|token|key|psk)(?:'s| (?:for|of|on|in|from|is|was|to|value))\b",
    ),
    Rule("secret", r"\b(?i:the|my|our) ([A-Z]\w+) key(?: is|:) +", _service_key, cue=r" key(?: is|:) "),
    Rule(
        "password",
        r"(?i:app(?:[ -]specific)?[ _]password)(?: is|:| ?=) *\W?([a-z]{4}(?:[ -][a-z]{4}){3})\b",
        _app_password,
        cue=r"(?i:(?:app|specific)[ _]password)",
    ),
    Rule(
        "secret",
        rf"""\b[Uu]se ["'`]?([^\s"'`]*\d[^\s"'`]*)["'`]? (?:as|for) (?:\w+ ){{0,3}}{_OTHER}""",
        _used_as,
        cue=r"[Uu]se \W?[A-Za-z_/+.-]*\d",
    ),
    Rule(
        "secret",
        rf"([\w.-]*(?:{_OTHER}|(?i:(?:\b|_|require)pass|password)|_KEY|secret_id))"
        r"(?: [07])?[`*]*(?:[ \t]*(?:\||│)[ \t]*|[ \t]+)(\S*[\d!@#$%^&*])",
        _labelled,
        cue=r"(?i:secret|token|key|psk|pass|password|secret_id)[`*]*(?:[ \t|]|│)+\S*[\d!@#$%^&*]",
    ),
    Rule(
        "password",
        r"(?:\bPIN|\b(?:[Mm]y|[Tt]he|card|SIM|sim) pin|_PIN|(?i:\bpin[ _]?(?:code|number)))(?: for(?: \w+){1,3})?"
        r"""(?: (?:is|was|to)| ?[:=]|":) *["'`]?(\d{4,8})(?:[^\w.]|\.\D|\.?$)""",
        first_group,
        cue=r"PIN|(?i:\bpin)\b|(?i:pin_?(?:code|number))",
    ),
    Rule(
        "password",
        r"(?i)\b(?:log(?:ged|ging)? ?in|sign(?:ed)? ?in|cred(?:ential)?s|account|wi-?fi|user(?:name)?/pass(?:word)?)\b"
        r"""[*:]*(?: [\w'.-]+:?){0,5}? +["'`]?[\w.@+-]+["'`]?(?: / |/|:|, | and | with )""",
        _login,
        cue=r"(?i)\b(?:log(?:ged|ging)? ?in|sign(?:ed)? ?in|cred(?:ential)?s|account|wi-?fi)[*:]* |/pass",
    ),
    Rule(
        "password",
        r"""[\w`] / ["'`]?(\S+?)["'`]? (?:to|for) (?:log|sign) ?in""",
        _used_as,
        cue=" (?:to|for) (?:log|sign) ?in",
    ),
    # The names of built-in accounts introduce a password by themselves.
    Rule(
        "password",
        r"""(?:^|[\s"'`(=])(?:[Aa]dmin(?:istrator)?(?:/|:| \| |', ?)|(?:[Aa]dmin(?:istrator)?|root|postgres|sa) / )""",
        _login,
    ),
    Rule(
        "secret",
        rf"(?m){_MENTION}[^\n]*(\n)\s*(?:```\w*\s+)?(\S*[\d!@#$%^&*=]\S*)[ \t]*\r?$",
        _next_line,
        cue=_MENTION,
    ),
)
