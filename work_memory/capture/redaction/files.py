"""Files in which the place of a value says that it is a secret: Kubernetes Secrets, `.pgpass`, `.netrc`, htpasswd."""

import re
from typing import Any

from work_memory.capture.redaction import appearance
from work_memory.capture.redaction.rule import Rule, Spans
from work_memory.capture.redaction.values import argument_at, decoded, first_group, line_before, value_if

_NEARBY = 3_000
_ENTRY = rb"""[ \t]*["']?([\w.-]+)["']?: *(?:[|>][+-]?\r?\n[ \t]+)?"""
_PUBLIC_ENTRY = rb"(?i)(?:user(?:name)?|host|port|namespace|database|region|\.crt|\.pub)$"


def _is_in_secret(data: bytes, position: int) -> bool:
    """Whether the nearest `kind` in the same document is Secret. `kubectl` prints it after the data."""
    before = re.split(rb"\n---|apiVersion", data[max(position - _NEARBY, 0) : position])[-1]
    after = re.split(rb"\n---|\n[ -]*apiVersion", data[position : position + _NEARBY], maxsplit=1)[0]
    kind = rb"""\bkind"?: *["']?(\w+)"""
    return [*re.findall(kind, before), *re.findall(kind, after)][:1] == [b"Secret"]


def _entry(data: bytes, entry: re.Match[bytes]) -> Spans:
    if not re.search(_PUBLIC_ENTRY, entry[1]):
        yield from value_if(data, entry.end(), lambda value: appearance.is_opaque(value.text, 6) and not value.is_code)


def _secret_data(data: bytes, match: Any) -> Spans:
    """The match opens the data of a manifest, in YAML or JSON. In a Secret, any name may hold a secret."""
    if not (match[0].startswith(b"stringData") or _is_in_secret(data, match.start())):
        return
    depth = len(line_before(data, match.start() + 1, _NEARBY))
    position = match.end()
    if match[0].endswith(b"{"):
        while entry := re.compile(rb"\s*" + _ENTRY + rb'(?=("[^"]*",?))').match(data, position):
            yield from _entry(data, entry)
            position = entry.end(2)
        return
    while line := re.compile(rb"\r?\n( {%d,})[^\r\n]*" % max(depth, 1)).match(data, position):
        if re.match(rb"\s*(?:data|stringData):", line[0]):
            return
        if entry := re.compile(_ENTRY).match(data, line.start(1)):
            yield from _entry(data, entry)
        position = line.end()


def _pgpass(data: bytes, match: Any) -> Spans:
    """`host:port:database:user:password`. A line of `grep -n` or a MAC address has as many colons."""
    text = decoded(match[2])
    is_usual_port = re.fullmatch(rb"\*|[56]43\d|6543|25060", match[1])
    if not appearance.is_placeholder(text) and (is_usual_port or appearance.looks_like_password(text)):
        yield match.span(2)


def _netrc(data: bytes, match: Any) -> Spans:
    return argument_at(data, match.end())


def _vault_value(data: bytes, match: Any) -> Spans:
    """A cloud's secret store calls the secret just `value`, so the fields around it must say what it is."""
    around = data[max(match.start() - 600, 0) : match.end() + 300]
    if re.search(rb'vault\.azure\.net/secrets/|"SecureString"|"keyName"|"sensitive": true|"name": "password', around):
        yield from value_if(data, match.end(), lambda value: appearance.could_be_password(value.text))


RULES = (
    Rule("secret", r'\b(?:data|stringData)(?:": ?\{|:)', _secret_data, cue=r"""kind"?: *["']?Secret\b|stringData"""),
    Rule(
        "password",
        r"""(?m)(?:^|[\s"'])[\w.*-]+:(\d{4,5}|\*):[A-Za-z_*][\w*-]*:[A-Za-z_*][\w.@*-]*:(\S+?)["']?(?:\s|$)""",
        _pgpass,
        cue=r":(?:\d{4}\d?|\*):[\w*-]+:[\w.@*-]+:",
    ),
    Rule("password", r"\b(?:machine\s+\S+|default)\s+login\s+\S+\s+password\s+", _netrc, cue=r"login\s+\S+\s+password"),
    # The hashes in htpasswd and shadow files are quick to crack.
    Rule(
        "password",
        r"\b[\w.-]+:(\$\$?(?:apr1|2[aby]|[156y])\$[\w$./=]{20,}|\{SHA\}[\w+/]{27}=)",
        first_group,
        cue=r":(?:\$\$?(?:apr1|2[aby]|[156y])\$|\{SHA\})",
    ),
    Rule(
        "secret",
        r'"[Vv]alue": ?',
        _vault_value,
        cue=r'azure\.net/secrets/|"(?:SecureString|keyName|sensitive|passwords)"',
    ),
)
