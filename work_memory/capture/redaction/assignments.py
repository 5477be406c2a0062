"""Secrets that are assigned to a telling name, in env files, YAML, JSON, XML, connection strings and code."""

import re
from typing import Any

from work_memory.capture.redaction import appearance, names
from work_memory.capture.redaction.rule import Rule, Spans
from work_memory.capture.redaction.values import (
    WINDOW,
    Value,
    argument_at,
    decoded,
    first_group,
    line_before,
    password_at,
    value_if,
)

QUOTE = r"""\\*["'`]"""
SIGN = (
    rf"(?:{QUOTE}\]?|\*\*| \[None\])?"
    r"(?:: ?(?:&?str|string|SecretStr) ?= ?"
    r"|[ \t]*(?::=|=>|\?=|<-)[ \t]+|:=|=|[ \t]+=[ \t]*|= +|[ \t]*:(?:\*\*)?[ \t]*|：)"
)
_PASSWORD = rf"{names.PASSWORD_WORDS}|pass|pwd?"
_SECRET = r"secret(?:_key_base|_id|string)?|token|key|cred(?:ential)?s?|auth|psk|(?:hub|gh|lab|devops|ado)_pat|_salt"
_STAGE = r"(?:[_ ]?\d{1,2}|[_.-](?:prod|production|dev|staging|test|live|old|new|value|b64|base64|data|plain))?"
_PLAIN_SUFFIXES = (
    rb"ID|NAME|UR[LI]|FILE|PATH|DIR|ARN|HASH|VERSION|ALG|TYPE|PREFIX|ADDR|ENDPOINT|MODEL|PATTERN|REGEX|POLICY|ENCODING"
    rb"|AUDIENCE|ISSUER|EXPIR|TTL|TIME|LENGTH|FORMAT|HEADER|SCOPE|REGION|BACKEND|PROVIDER|METHOD|LABEL|MOUNT"
)
_LABEL = (
    r"[A-Z]+(?:_[A-Z\d]+)+|(?:new|current)-password|[Xx](?:-[A-Za-z]+)+|[#.][a-z_-]+"
    rf"|(?!{names.MADE_UP})(?:[a-z]+_)+(?:token|key)|(?:[a-z][A-Za-z]+\.){{2,}}[a-z][A-Za-z_]+"
    r"|[^\W\d]+(?: [^\W\d]+)* \(.* .*\)|(?:[a-z]+-)+(?:outline|icon|filled|solid|input|label)"
    r"|(?:my|fake|dummy|mock|test)(?:[_-][a-z]+)?[_-](?:key|token|secret)"
    r"|hashed|(?:required|nullable|sometimes)(?:\|.*)?|[a-z]+/[A-Za-z/_-]+|[a-z_-]+[_-](?:header|field|name|param)"
    rf"|(?i:{names.PASSWORD_WORDS}):?"
)
_MODEL_TOKEN = r"(?i)^(?!.*(?:api|access|auth|bot|refresh|bearer|secret|admin|session)).*token"
_PASS_OF_A_RUN = r"(?<![\w.-])(?:PASS|(?i:pass \d+|(?:tests?|checks?|all|they|should|now|first|second|final) pass))$"
_NO_CREDENTIAL = r"(?i)page(?!r)|next(?!auth|cloud)|cursor|continuation|cache|idempotency|partition|sort|object|public"
_NO_CREDENTIAL += r"|sync|foreign|routing|host_?key|storage|query|dedup|cancel|lock_?key|i18n|translation|s3_?key"


def is_secret_under(name: str, text: str) -> bool:
    """Whether a string is a secret, given the name of its field."""
    if names.is_about_a_secret(name):
        return appearance.could_be_password(text) and not re.fullmatch("[a-z]+", text)
    if names.is_telling(name):
        return not (_is_label(name, text) or appearance.is_location(text)) and (name.isupper() or not _is_message(text))
    return names.is_vague(name) and _is_credential(name, text)


def _assigned(data: bytes, match: Any) -> Spans:
    """The match is the end of a secret's name and, as its first group, an assignment sign."""
    sign, start = match[1].decode(), match.end()
    line = line_before(data, match.start(1))
    name = re.split(r"[^\w.-]", re.sub(r"(?i)(mot) (de) (passe)", r"\1_\2_\3", line).rstrip("0123456789 "))[-1]
    lead = line[: max(line.rfind(name), 0)]
    if re.search(r"(?i)\b(?:api|access|secret|auth|unseal|master) $", lead):
        name = f"{lead.split()[-1]} {name}"
    # Key::new, ${KEY:+set}, a == b, a part of an ARN, and the user in https://oauth2:...@host
    is_syntax = sign == ":" and (data.startswith(b":", start) or bool(re.search(r"://$|\barn:aws\S*$", lead)))
    is_syntax |= sign.endswith("=") and data.startswith((b"= ", b"== ", b"='", b'="', b"=='", b'=="', b"> "), start)
    if sign in (":", ":=") and lead.endswith("${"):
        if (sign == ":=" or data.startswith(b"-", start)) and names.is_telling(name):
            yield from password_at(data, match.start(1) + 2)
    elif not (is_syntax or (sign != "=" and re.search(_PASS_OF_A_RUN, line))) and (
        names.is_telling(name) or names.is_vague(name)
    ):
        yield from value_if(data, start, lambda value: _is_assigned_secret(lead, name, sign, value))
        if names.is_telling(name):
            yield from _wrapped(data, start)
        if names.is_telling(name) and name.isupper() and sign == "=":
            yield from _with_dollar_sign(data, start)


def _with_dollar_sign(data: bytes, start: int) -> Spans:
    """A shell's variables are seldom in camel case, so in `"$uperSecret"` the dollar sign stands for a letter."""
    word = re.compile(rb"""["']?(\$([a-z]{4,})[A-Z][A-Za-z]+)(?:["'\s]|$)""").match(data, start, start + WINDOW)
    if word and not re.match(rb"admin|user|client|access|root|secure|data|service|plain|auth|pass|mysql", word[2]):
        yield word.span(1)


def _wrapped(data: bytes, start: int) -> Spans:
    """A string after a type, inside a conversion, or after the old value, as in `String::from("…")` and a plan."""
    wrapper = (
        rb"""(?:"[^"\n]{0,80}" -> |(?:[\w\[\]&?| ]{3,30} = )?(?:(?:new )?[\w:.\[\]]{3,30}\((?:default=)?)?)b?(?=["'])"""
    )
    found = re.compile(wrapper).match(data, start)
    if (
        found
        and found.end() > start
        and not re.search(rb"(?i)get(?!bytes)|env|read|load|var|pop|config|input", found[0])
    ):
        yield from value_if(data, found.end(), lambda value: appearance.looks_like_password(value.text))


def _is_assigned_secret(lead: str, name: str, sign: str, value: Value) -> bool:
    text = value.text
    is_environment = name.isupper() and sign == "="
    if not value.quoted and re.match(r"[A-Za-z:.]{3,}\((?:default=)?b?[\"']", text):
        return False
    if value.is_code:
        is_reference = re.search(r"[()\[\]]$|[(\[][\"']|^\w*\.?(?:env|conf|settings|self|secret)|[*+]", text)
        return is_environment and names.is_telling(name) and not (is_reference or appearance.is_location(text))
    if not names.is_telling(name):
        return not (value.quoted and _is_between_strings(lead, sign, text)) and _is_credential(name, text)
    if not (value.quoted or is_environment) and _is_word_of_code(name, sign, value):
        return False
    if appearance.is_generated(text) and not re.fullmatch(_LABEL, text):
        return True
    if value.quoted and "**" in sign and text.count(" ") == 1:
        return False
    if value.quoted:
        return not _is_between_strings(lead, sign, text) and is_secret_under(name, text)
    if appearance.is_common_word(text):
        return is_environment and "_" in text and not text.endswith(name)
    if is_environment:
        return True
    if (names.names_a_secret(text) or name.endswith((f".{text}", f"._{text}"))) and not (
        name.isupper() and ":" in sign
    ):
        return False
    # A language model's tokens are numbers too, of up to six digits.
    is_number = text.isdigit() and len(text) > (6 if re.search(_MODEL_TOKEN, name) else 3)
    if text[0].isascii() and (appearance.is_opaque(text, 6) or is_number):
        return True
    return len(text) > 3 and text.isascii() and _stands_alone(lead, sign, value)


def _is_word_of_code(name: str, sign: str, value: Value) -> bool:
    """Whether a bare value is a variable, a type, an algorithm, an error's number or the name of a stored secret."""
    text = value.text
    if appearance.is_term(text) or appearance.is_amount(text) or text.startswith(("not(", "nth-")):
        return True
    if names.is_about_a_secret(name) and not appearance.could_be_password(text):
        return True
    is_stored = re.fullmatch(r"(?:[a-z]+-)+(?:password|key)", text) or appearance.is_resource_name(text)
    if is_stored and re.search(r"(?i)secret(?:key)?$", name):
        return not name.isupper()
    is_in_code = sign.endswith(" = ") or value.after.startswith((b",", b";", b")"))
    return not (name.isupper() and ":" in sign) and names.is_variable(text, numbered=is_in_code and sign != "=")


def _is_credential(name: str, text: str) -> bool:
    """Whether a `key` or `token` of no stated kind is a credential. Most are a dictionary's, a parser's or a page's."""
    is_address = re.fullmatch(r"0x[0-9a-fA-F]{40}", text)
    if re.search(_NO_CREDENTIAL, name) or is_address or names.is_variable(text, numbered=True) or not text.isascii():
        return False
    if re.search(r"(?i)(?:pass|pwd?|cred(?:ential)?s?)$", name):
        is_likely = name.isupper() or appearance.is_issued(text, 8)
        return appearance.looks_like_password(text) or (is_likely and appearance.could_be_password(text))
    if (
        re.search(r"(?i)^(?:primary_?)?key$", name)
        and re.fullmatch(r"[0-9a-f-]+|.*[/: (\[].*", text)
        and not text.endswith("=")
    ):
        return False
    is_name = appearance.is_name if name.lower().endswith("key") else appearance.is_plain_name
    # Nor is a fingerprint one, or the first field of a log's line.
    if is_name(text) or re.match(r"(?i:sha256|md5):|[a-z]+(?:_[a-z]+)+=[^=]", text):
        return False
    if re.search(r"""[\\"'`<>()\[\]{}|]""", text):
        return len(text) > 15 and appearance.is_generated(text) and name.isupper()
    return appearance.is_issued(text, 16 if re.search(r"(?i)key\d*$", name) else 8)


def _is_between_strings(lead: str, sign: str, text: str) -> bool:
    """Whether the quote closed a string, as in `input("Password: ")`, or the colon is that of `a ? "b" : "c"`."""
    is_after_string = re.match(r"\s|[),;+\]}]+(?:\s|$)|\)?[.,]\w+[(,)]|\+[a-z]\w*[+),]", text)
    return bool(is_after_string or (re.search(r"\? .?$", lead) and ":" in sign))


def _is_label(name: str, text: str) -> bool:
    """Whether a string only names the secret, as in `RESET_PASSWORD = "reset-password"` or `apiKey: "OPENAI_KEY"`."""
    letters, named = (re.sub(r"[\W_]", "", each).lower() for each in (text, name))
    is_entry = named.endswith("token") and re.fullmatch(rf"[a-z]{{0,12}}{re.escape(named)}(?:v\d)?", letters)
    return letters == named or bool(is_entry and len(named) > 5) or bool(re.fullmatch(_LABEL, text))


def _is_message(text: str) -> bool:
    if " " not in text or (text.count(" ") < 3 and re.search(r"\d", text)):
        return False
    return bool(
        re.match(r"[A-Z][a-z]* (?:\D+$|.*\d+ [a-z]{4})|[^\x00-\x7f]", text) or re.search(names.SECRET_WORDS, text)
    )


def _stands_alone(lead: str, sign: str, value: Value) -> bool:
    """Whether a bare word is where only data is: alone on a line of YAML or INI, or in a URL or connection string."""
    if sign == "=":
        return not (value.after.startswith((b",", b")")) or lead.endswith(("(", ", ")))
    is_name = "=" in sign and not re.fullmatch(r"[a-z-]{6,}|.*[^\w.].*", value.text)
    return not (is_name or lead.strip(" \t-\"'") or value.after.partition(b" #")[0].strip())


def _suffixed(data: bytes, match: Any) -> Spans:
    """The match assigns to a variable such as `API_KEY_OPENAI`, whose first group may say that it is no secret."""
    if not re.search(_PLAIN_SUFFIXES, match[1]):
        yield from value_if(data, match.end(), lambda value: _is_credential("", value.text) and not value.is_code)


def _named(data: bytes, match: Any) -> Spans:
    """The first group is a name, and its value follows the match."""
    name = decoded(match[1])
    yield from value_if(data, match.end(), lambda value: not value.is_code and is_secret_under(name, value.text))


def _element(data: bytes, match: Any) -> Spans:
    name, text = decoded(match[1]), decoded(match[2])
    is_token = name.lower() == "token" and len(text) > 5  # in a configuration file, unlike in code, it is a credential
    if (is_token or is_secret_under(name, text)) and not appearance.is_placeholder(text):
        yield match.span(2)


def _value_before_name(data: bytes, match: Any) -> Spans:
    if is_secret_under(decoded(match[2]), decoded(match[1])):
        yield from first_group(data, match)


def _block(data: bytes, match: Any) -> Spans:
    return argument_at(data, match.end())


def _phrase(data: bytes, match: Any) -> Spans:
    """The first group is several words: a passphrase, unless they describe one."""
    words = decoded(match[1]).split()
    if not any(appearance.is_common_word(word) or re.search(names.SECRET_WORDS, word) for word in words):
        yield from first_group(data, match)


# Between two fields there may be a comment, and the prefix of a diff, a listing or a log.
_GAP = r"(?:\s*#[^\n]*)?(?:\r?\n(?:[+>-]|\s*\d+(?:\t|→|[:-])|\S+ +\|))?\s*"
_NAME = r"[\w.:-]*(?i:pass(?:word|wd|phrase)?|pwd|secret|token|key)"

RULES = (
    Rule("secret", r"(?i:password|secret|token|(?:api|secret)_?key): [|>][+-]?\r?\n[ \t]+", _block),
    Rule(
        "password",
        r"(?m)^[ \t]*\w*(?i:password|passphrase): ((?:[a-z]{4,} ){2,}[a-z]{4,})\r?$",
        _phrase,
        cue=r"(?i:password|passphrase): [a-z]+ ",
    ),
    Rule("password", rf"(?i)(?:{_PASSWORD}){_STAGE}({SIGN})", _assigned),
    Rule("secret", rf"(?i)(?:{_SECRET}){_STAGE}({SIGN})", _assigned),
    Rule("secret", r"""(?:PASSWORD|SECRET|API_KEY|TOKEN)_([A-Z0-9_]+)["']?(?:=| = |: )""", _suffixed),
    Rule(
        "secret",
        rf"<({_NAME})(?: [^<>\n]*)?>(?:<!\[CDATA\[)?([^\s<]+?)(?:\]\]>)?</",
        _element,
        cue=r"(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)>",
    ),
    # A name and its value in two fields, as in a pod's environment, .NET settings, a plist and Terraform's files.
    Rule(
        "secret",
        rf"""(?:(?i:name|key|type)\\?["']? ?[:=] ?|variable )\\?["']?({_NAME})\\?["']?(?:,| \{{)?{_GAP}"""
        r"""(?:(?:"?(?i:type|description|sensitive)"? *[:=][^\n]*)\s+)*"""
        r"""\\?["']?(?i:(?:parameter)?value|default)\\?["']? *[:=] ?""",
        _named,
        cue=r"""(?i:value|default)\\?["']? *[:=]""",
    ),
    Rule(
        "secret",
        rf"""["']({_NAME})": \{{\s*(?:"(?:sensitive|type)":[^,]*,\s*)*"value": ?""",
        _named,
        cue='"value":',
    ),
    Rule("secret", rf"<(?:key|name)>({_NAME})</\w+>\s*<(?:string|value)>", _named, cue="</(?:key|name)>"),
    Rule("secret", rf"""- value: ["']?(\S+?)["']?\r?\n +name: ({_NAME})\b""", _value_before_name, cue="- value: "),
    # The fallback for a variable that is not set
    Rule(
        "secret",
        rf"""(?:env\.|[(\[]["'])({_NAME})(?:["'][)\]])? (?:or|\|\||\?\?|\?:) ["']([^"'\n]+)["']""",
        _element,
        cue=r""" (?:or|\|\||\?\?|\?:) ["']""",
    ),
)
