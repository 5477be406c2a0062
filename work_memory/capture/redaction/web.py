"""Secrets in URLs and in HTTP headers."""

import re
from typing import Any

from work_memory.capture.redaction import appearance, names
from work_memory.capture.redaction.assignments import QUOTE, SIGN
from work_memory.capture.redaction.rule import Rule, Spans
from work_memory.capture.redaction.values import Value, decoded, first_group, password_at, value_if

_LONGEST_URL = 2_000
# An @ ends the password only if a host comes after it, and after the host whatever may follow one.
_HOST = rb"""@(?=(?:[\w.-]+|\[[0-9a-f:]+\]|[$<{%][\w{}<>().$-]+)(?:[:/?,\s"'`)\]>;\\]|$)|/)"""
# What follows the colon is a port, or it is the rest of a URL that has no password.
_PORT = r"""(?:\d{1,5}|\$\{?\w+\}?|\{\w+\})(?:[/?#](?:$|[a-z@_-]{2}|v\d|[a-z]=)|["'`)\]]+[,:]|,[a-z]{2}|\\n|\]\()"""
_COOKIE_SETTINGS = rb"(?i)(?<![a-z])(?:theme|lang|language|locale|tz|timezone|currency|path|domain|expires)$"


def _url_password(data: bytes, match: Any) -> Spans:
    """A password that was not escaped may hold any sign, so it runs to the last @ that a host follows."""
    start = match.end()
    rest = re.split(rb"\s|[a-z]{2}://", data[start : start + _LONGEST_URL], maxsplit=1)[0]
    ends = [at.start() for at in re.finditer(_HOST, rest)]
    if not ends or re.match(_PORT, decoded(rest[: ends[0]])):
        return
    end = ends[0]
    for later in ends[1:]:
        # After a plain host and the start of a path or query, an @ belongs to these.
        if re.match(rb"""@[a-z\d.-]{2,}(?::\d+)?(?:/[a-z@]{2}|\?[a-z]{3}|["']?,["a-z]{2})""", rest[end:later]):
            break
        end = later
    text = decoded(rest[:end])
    if not (appearance.is_placeholder(text) or re.search(r"\[\^.{1,6}\]|^\(?\.[*+]\)?$", text)):
        yield start, start + end


def _authorization(data: bytes, match: Any) -> Spans:
    """The match is the start of an authorization header, and its first group the scheme, if it has one."""

    def is_secret(value: Value) -> bool:
        text = value.text
        if not match[1]:
            return appearance.is_opaque(text, 8) and not (value.is_code or appearance.is_term(text))
        is_name = re.fullmatch(r"[A-Za-z][a-z]{0,13}|[A-Z_]+|\W.*", text) or names.names_a_secret(text)
        return text.isascii() and not (is_name or " " in text or value.is_code)

    return value_if(data, match.end(), is_secret)


def _bearer(data: bytes, match: Any) -> Spans:
    return password_at(data, match.end())


def _key_in_url(data: bytes, match: Any) -> Spans:
    if appearance.is_issued(text := decoded(match[1])) and not appearance.is_name(text):
        yield from first_group(data, match)


def _cookies(data: bytes, match: Any) -> Spans:
    """The first group is a list of cookies, of which the values that could be a session's go."""
    start = match.start(1)
    for cookie in re.finditer(rb"=([^;\s]+)", match[1]):
        text = decoded(cookie[1])
        is_plain = appearance.is_placeholder(text) or re.search(r"^[a-z0-9.-]+\.[a-z]+$|\(", text)
        is_setting = re.search(_COOKIE_SETTINGS, match[1][max(cookie.start() - 12, 0) : cookie.start()])
        if appearance.is_opaque(text, 6) and not (is_plain or is_setting):
            yield start + cookie.start(1), start + cookie.end(1)


RULES = (
    Rule("password", r"""://[^\s:/"'`\[]*:""", _url_password, cue=r"://[^\s:/]*:"),
    Rule("password", r"\b\w+:(\S+?)@(?:tcp|unix)\(", first_group, cue=r"@(?:tcp|unix)\("),
    Rule("token", r"https?://([A-Za-z0-9]{20,})(?::|:x-oauth-basic)?@", first_group, cue=r"://\w+(?::[\w-]*)?@"),
    Rule(
        "password",
        r"(?:jdbc:oracle:\w+:|\b(?:sqlplus|expdp|impdp|rman target) (?:-\w+ )*)\w+/([^\s@:]+)",
        first_group,
        cue="jdbc:oracle|sqlplus|[ei][xm]pdp|rman t",
    ),
    Rule("secret", r"[?&](?:sig|(?:X-Amz-|X-Goog-)?Signature)=([\w%+/=-]{16,})", first_group, cue="sig=|Signature="),
    Rule("api-key", r"[?&](?:appid|APPID)=(\w{24,})", _key_in_url, cue="(?:appid|APPID)="),
    # Blockchain nodes and streaming servers take the key as the last part of the path.
    Rule(
        "api-key",
        r"(?:(?:alchemy(?:api)?\.(?:com|io)|infura\.io(?:/ws)?)/v\d|quiknode\.pro|rtmps?://[\w.:-]+/\w+)/([\w-]{16,})",
        _key_in_url,
        cue=r"alchemy(?:api)?\.|infura\.io|quiknode|rtmps?:",
    ),
    Rule(
        "authorization",
        rf"""(?i)authorization(?:{SIGN}(?:{QUOTE})?|["'], ?["'])((?:bearer|basic|token|bot|api-?key|key|ntlm"""
        r"|negotiate|oauth|ssws|splunk) +)?",
        _authorization,
        cue="(?i)authorization[^a-z]+[:=,]|authorization[:=]",
    ),
    Rule("authorization", r"\b[Bb]earer +", _bearer),
    Rule(
        "cookie",
        r"""(?i)(?:cookie\\?["']?: *|--cookie[ =]| -b )\\?["']?([\w.-]+=[^\r\n"'`\\]+)""",
        _cookies,
        cue=r"""(?i)cookie\\?["']?:|--cookie| -b """,
    ),
)
