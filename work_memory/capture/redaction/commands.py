"""Secrets that are passed or piped to a command, and those that a command prints."""

import re
from collections.abc import Iterator
from typing import Any

from work_memory.capture.redaction import appearance, names
from work_memory.capture.redaction.assignments import is_secret_under
from work_memory.capture.redaction.rule import Rule, Spans
from work_memory.capture.redaction.values import (
    Value,
    argument_at,
    decoded,
    first_group,
    line_before,
    password_at,
    value_if,
)

_LONGEST_COMMAND = 1_000
_WORD = rb"""(?:"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|[^\s"'`|;\\]|\\\S)++"""

# The option after which each command takes a password. MySQL and 7-Zip take it only without a space.
_SHORT_OPTIONS = {
    r"mysql(?:dump|admin|sh|import)?|mariadb(?:-dump)?|7z|u?n?rar": r"-p",
    r"sshpass": r"-p ?",
    r"(?:docker|podman|buildah|skopeo|oras|az|oc|cf|registry|argocd) login|mongo(?:sh|dump|restore|import|export)?"
    r"|cqlsh|cypher-shell|twine|security (?:unlock|create)-keychain": r"-p +",
    r"redis-cli|valkey-cli": r"-a +",
    r"sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool|security import": r"-P +",
    r"ldap(?:search|add|modify|delete|whoami|passwd)|security add-\w+-password": r"-w +",
    r"ssh-keygen": r"-[NP] +",
    r"openssl (?:enc|aes[\w-]+)": r"-[kK] +",
    r"plink|pscp|putty": r"-pw +",
    r"snmp(?:bulk)?(?:walk|get|set)": r"-[cAX] +(?!public\b)",
}
# Commands whose last argument is a password.
_LAST_ARGUMENT = (
    r"htpasswd +(?:-\w+ +)*-\w*b\w*|mosquitto_passwd +(?:-c +)?-b|rabbitmqctl +(?:add_user|change_password)"
    r"|net +user +\S+|mc +(?:alias +set|admin +user +add)|wpa_passphrase"
    r"|openssl +passwd|mkpasswd|net +use|rootpw|bindpw"
    r"|\d> (?i:auth)|vault +login|ngrok +\S* ?\S*authtoken"
)
_SETS_A_SECRET = (
    r"(?i:secrets?[ :](?:set|put|add|create|update|versions add)|(?:create|put|update|set)[ -]secret|kv (?:put|patch)"
    r"|vault (?:write|login|operator unseal)|put-parameter|encrypt_string|Set-(?:AzKeyVault)?Secret|variable set)"
)
_TAKES_A_SECRET = (
    rb"(?i)secret|passw|passphrase|\blogin\b|sudo\b.* -S|[_-](?:token|key|pass)\b|cryptsetup|kinit|\bkv put|pass insert"
)
_VALUE_OPTIONS = rb"(?i)--?(?:b|body|value|(?:string|secret)-?(?:value|string)|secret|data|plain-?text)"
_USER_AND_PASSWORD = r"""["']?[^\s:"'%]*[:%]"""


def _arguments(data: bytes, command: Any) -> Iterator[re.Match[bytes]]:
    """The words after a match, to the end of the command or to its next match, over continued lines."""
    reader = re.compile(rb"(?:[ \t]|[\\`]\r?\n)*+(" + _WORD + rb")")
    start = command.end()
    repeated = data.find(command[0], start, start + _LONGEST_COMMAND)
    limit = repeated if repeated >= 0 else start + _LONGEST_COMMAND
    while (word := reader.match(data, start, limit)) and word[1] not in (b"&&", b"#", b">", b"<", b">>"):
        yield word
        start = word.end()


def _next_argument(data: bytes, match: Any) -> Spans:
    return argument_at(data, match.end())


def _after_secret_option(data: bytes, match: Any) -> Spans:
    """Some commands take the secret's name here, as in `--secret id=npmrc` and `--secret dbPassword`."""
    for start, end in argument_at(data, match.end()):
        text = decoded(data[start:end])
        is_name = re.fullmatch(r"(?:id|source)=.*|[a-z]+[_-][a-z]+", text) or appearance.is_resource_name(text)
        if not ((is_name and match[0].strip(b" \t\n=") == b"--secret") or names.names_a_secret(text)):
            yield start, end


def _short_option(command: str, option: str) -> Rule:
    def secrets(data: bytes, match: Any) -> Spans:
        for word in _arguments(data, match):
            if found := re.compile(option.encode()).match(data, word.start(1)):
                yield from argument_at(data, found.end())
                return

    return Rule("password", rf"\b(?:{command})(?:\.exe)? ", secrets)


def _login_option(data: bytes, match: Any) -> Spans:
    """Any other command's `-p` next to a user's name is a password if it looks like one, and not like a port."""
    if re.search(r"\s-[uU] ?\S|--user|\blogin\b", line_before(data, match.start(), 120)):
        yield from value_if(data, match.end(), lambda value: appearance.looks_like_password(value.text))


def _user_option(data: bytes, match: Any) -> Spans:
    for word in _arguments(data, match):
        option = rf"(?:-[a-zA-Z]*[uU] ?|-a |--(?:proxy-)?(?:user|auth)[ =]|--(?:\w+-)?creds[ =]){_USER_AND_PASSWORD}"
        if found := re.compile(option.encode()).match(data, word.start(1), word.end() + 200):
            yield from value_if(data, found.end(), lambda value: not value.is_code)


def _last_argument(data: bytes, match: Any) -> Spans:
    words = [word for word in _arguments(data, match) if not word[1].startswith((b"-", b"/"))]
    if 0 < len(words) <= 4:
        yield from password_at(data, words[-1].start(1))


def _stored_values(data: bytes, match: Any) -> Spans:
    """The match begins a command that stores a secret, under a name that may say nothing."""
    previous = b""
    for word in _arguments(data, match):
        start = word.start(1)
        if pair := re.match(rb"""(?:--from-literal=)?["']?([\w.-]+)=(?!=|$)""", word[1]):
            is_value = re.fullmatch(_VALUE_OPTIONS, pair[1])
            if is_value or not (pair[1].startswith(b"-") or re.search(rb"(?i)user|name|host|id$|region", pair[1])):
                yield from password_at(data, start + pair.end())
        elif re.fullmatch(_VALUE_OPTIONS, previous):
            yield from value_if(
                data,
                start,
                lambda value: not value.is_code and appearance.is_opaque(value.text, 6) and "{" not in value.text[:1],
            )
        elif not previous.startswith(b"-"):
            yield from password_at(data, start) if previous.isupper() else value_if(data, start, _is_unnamed_secret)
        previous = word[1]


def _is_unnamed_secret(value: Value) -> bool:
    """The secret's own name, such as `db2`, stands in the same place."""
    return appearance.looks_like_password(value.text) and not re.fullmatch(r"[a-z-]+\d+", value.text)


def _next_password(data: bytes, match: Any) -> Spans:
    return password_at(data, match.end())


def _setting(data: bytes, match: Any) -> Spans:
    """The first group is the name of a setting, and its value is the next argument."""
    name = decoded(match[1])
    for start, end in argument_at(data, match.end()):
        text = decoded(data[start:end])
        is_plain = name.isupper() and re.match(rb"ENV|setx|setenv|set -", match[0])
        if is_secret_under(name, text) and (is_plain or appearance.could_be_password(text)):
            yield start, end


def _piped(data: bytes, match: Any) -> Spans:
    """The match is `echo` or `printf` with its options. What it prints is a secret if the next command takes one."""
    words = list(_arguments(data, match))
    pipe = words and re.compile(rb"(?:\s|\\\n)*\|(?!\|)((?:\\\n|[^\n;&]){1,300})").match(data, words[-1].end())
    file = words and re.compile(rb" *>>? *(\S{1,200})").match(data, words[-1].end())
    if file and re.search(rb"(?i)secret|passw|token|[._-](?:key|pass|pw)\b", file[1]):
        yield from password_at(data, words[-1].start(1))
    if not pipe or len(words) > 3:
        return
    start = words[-1].start(1)
    login = re.match(rb"""["']?[\w.@-]+:(?!//)""", words[-1][1])
    if re.match(rb"\s*(?:grep|jq|sed|awk|tee|cut|wc)\b", pipe[1]):
        return
    if login and re.search(rb"chpasswd|base64", pipe[1]):
        yield from argument_at(data, start + login.end())
    elif re.search(_TAKES_A_SECRET, pipe[1]):
        yield from value_if(
            data, start, lambda value: len(value.text) > 4 and not re.search(r"^\{\W|\s|^[a-z]{4,}=", value.text)
        )
    elif re.search(rb"base64(?! +-+[dD])", pipe[1]):
        yield from value_if(data, start, lambda value: appearance.looks_like_password(value.text))


def _sent(data: bytes, match: Any) -> Spans:
    """The first group is what an Expect script answers to a prompt for a password."""
    if appearance.could_be_password(decoded(match[1])):
        yield match.span(1)


def _here_string(data: bytes, match: Any) -> Spans:
    command = line_before(data, match.start(), 200).encode()
    if re.search(_TAKES_A_SECRET, command):
        login = b"chpasswd" in command and re.compile(rb"""["']?\w+:""").match(data, match.end())
        yield from password_at(data, login.end() if login else match.end())


RULES = (
    Rule(
        "password",
        r"(?i)(?:^|\s)(?:--?[a-z-]*(?:password|passwd|passphrase|pwd|storepass|keypass)(?: +|=)"
        r"|--(?:[a-z]+-)*(?:pass|requirepass|pw)[ =]|-pass(?:in|out|word)? pass:|/(?:pass|password|rp):|/u:\S+ /p:)",
        _next_argument,
        cue=r"(?i)(?:pass(?:word|wd|phrase|in|out)|pwd|(?:-|store|key|require)pass|-pw)[ =]|\s/(?:pass|password|r?p):",
    ),
    Rule(
        "secret",
        r"(?:^|\s)(?:--(?:[a-z]+-)*(?:token|secret|(?:api|access|secret|auth|account|license|master)-?key)[ =]"
        r"|-(?:[A-Z][a-z]+)*(?:Token|Secret|ApiKey|AccountKey|SecretKey) )",
        _after_secret_option,
        cue=r"-(?:token|secret|(?:api|access|secret|auth|account|license|master)?key)[ =]|[a-z-](?:Token|Secret|Key) ",
    ),
    Rule("password", r"- --[a-z-]*(?:password|requirepass|token)\r?\n *- ", _next_password, cue="- --"),
    *(_short_option(command, option) for command, option in _SHORT_OPTIONS.items()),
    Rule("password", r" -[pP] ", _login_option),
    Rule("password", r"\b(?:curl(?:\.exe)?|https?|xh|smbclient|lftp|skopeo|etcdctl|podman) ", _user_option),
    Rule("password", rf"(?:{_LAST_ARGUMENT}) ", _last_argument),
    Rule(
        "password",
        r"""(?i)(?:ConvertTo-SecureString(?: -(?:String|AsPlainText|Force))*) +["']([^\n]+?)["'](?:[\s);]|$)""",
        first_group,
        cue="(?i)SecureString",
    ),
    Rule("password", r"""(?i)["'](\S+)["'] *\| *ConvertTo-SecureString""", first_group, cue="(?i)SecureString"),
    Rule(
        "password",
        r"(?i)ConvertTo-SecureString (?:-String )?|ACL SETUSER [^\n>]*>|PRAGMA (?:re)?key ?= ?",
        _next_password,
        cue="(?i)SecureString|SETUSER|PRAGMA ",
    ),
    Rule("secret", rf"\b{_SETS_A_SECRET}[\w-]* ", _stored_values),
    Rule(
        "secret",
        r"""\b(?:ENV|ARG|setx|setenv|(?i:set)(?: ?-\w+)?|config(?: --\w+)?|add|put) +["']?"""
        r"""([\w./:@-]*(?i:pass(?:word|wd)?|secret|token|key))["']? +""",
        _setting,
        cue=r"""(?i:pass|passwd|password|secret|token|[_.:-]key|apikey)["']? """,
    ),
    Rule("secret", r"\b(?:echo|printf|Write-Output|yes) ", _piped, cue="(?:echo|printf|Write-Output|yes) "),
    Rule("password", r"\bbundle config (?:\S+ ){0,2}[\w-]+\.[\w.-]+ [\w.@-]+:", _next_password, cue="bundle config "),
    Rule(
        "password",
        r"""ass(?:word|phrase)[^\n]{0,20}\s+(?:\w+\.)?send(?:line)?[ (](?:-- )?["']([^"'\n]+?)(?:\\[rn])?["']""",
        _sent,
        cue=r"""send(?:line)?[ (](?:-- )?["']""",
    ),
    Rule("secret", r"<<< ?|<<-? ?['\"]?[A-Z]+['\"]?\r?\n", _here_string),
)
