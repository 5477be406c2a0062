"""Tells a secret, by its look alone, from the code, words and placeholders that stand in the same places."""

import re

from work_memory.capture.redaction.names import SECRET_WORDS

_TEMPLATE = r"""(?x)
    \$\{ (?: [!\#]?(?:[A-Z_][A-Z\d_]*|[A-Za-z_][a-z_][\w.]*|\w) \} | (?:[A-Z_]{3}|[a-z_]{3})[\w.]* [:(\[\ ?|/%-]
         | \{?\ )
  | (?:^|[\w:/]{3}) \$?\{\{$ | ^\$[{(](?:[A-Z_]*|[a-z_.]*)$
  | \$\( (?: [a-z][a-z0-9_-]+ (?:\ |$) | [a-z_.]{3}[a-z_.-]*\) | [A-Z_]{3,}\b | [A-Z][a-z]+[A-Z-][A-Za-z]+\b | <[\ /] )
  | \{\{ (?:[\ -]\ ?[\w.$]|\.?[A-Za-z_.]{3,}\}) | \#\{[a-z_@.]{3} | <%=?(?:\ |$) | \{[a-z_.]{3,}(?:![rs])?\}
  | ^\$\{[a-z_.]+[\#%:] | ^\$\(\([\ A-Za-z_$]{3} | ^\{%-?\ [a-z]
"""
_STANDS_FOR_A_VALUE = r"""(?xi)
    ^(?: [\W_]{0,4} | \w | (\W)\1+ | [^\w!-~]+ | %[a-z_]+% | (?:%(?:\(\w+\))?[sdrvqw][^\w%]?)++ | <[\w\ .'/|:-]*>
       | <[a-z_-]+(?:>`.*)? | \{[\w.\[\]'"()]*\} | \{[a-z_.]* | \[[a-z\ _-]*\]? | __\w+__ | \$env:\w+ | string\?
       | (?-i: ![A-Z]?[a-z_]{3,}[A-Za-z]* | \*\*?[A-Z]?[a-z_]{3,}(?:[/*:)].*)?
             | \$(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|[A-Z]?[a-z]+(?:[A-Z][a-z]+)*|\d) )
       | (?:op|vault)://.* | env[(:].* | arn:aws.* | ENC\[.* | \(?sensitive(?:\ value)?\)?
       | (?:file|classpath|ssm|vault|keyring|keychain|secrets?(?:manager)?|sm|kms|ref\+\w+):[\w/.~-]*/.*
       | projects/[\w-]+/(?:secrets|locations)/.* | @Microsoft\.KeyVault\(.* | \{\{resolve:.*
       | (?-i: @[a-z]+(?:[._-][a-z]+)+@ | @[A-Z]+(?:_[A-Z]+)+@ )
       | (?:[~^v]|[<>=~]=|workspace:[~^]?)?\d{1,4}\.\d{1,3}\.(?:\d{1,3}|x)(?:-(?:alpha|beta|rc|next)[\d.]*)?
       | \$(?:2[aby]|argon2\w+|[156y]|pbkdf2[\w-]*)\$.*
       | null | nil | none | undefined | true | false | yes | no | on | off | empty | todo | tbd | n/a | string | value
       | \(?(?:none|empty|unset|not\ set|hidden|unchanged)\)? | (?-i: :[a-z]+(?:_[a-z]+)+\d? )
       | pass | passwd | password | pwd | change[_-]?me | test | dummy | fake | foo | xyz | abc | \w{2,4}[_-]
       | (?:test|my|fake|dummy)?[_-]?(?:api[_-]?)?(?:key|token) )$
"""
_ASKS_TO_BE_FILLED_IN = r"""(?xi)
    \.\.\. | … | \*\*\* | ••• | x{8}
  | (?<![a-z0-9]) (?: x{3,} | your | (?-i:[Yy]our[A-Z]\w*) | your(?:pass|secret|token|api|key)[a-z]* | placeholder
                    | redacted | example | replace | insert | here$ ) (?![a-z0-9])
"""
# The start of an expression, in which `n` stands for each name, number and string.
_EXPRESSION = r"""(?x)
    (?: [!&*@(\[{<:-]{0,3} n (?: [!?]?[(\[{:]?[)\]}>]++ )*+ [!?]?
        (?: \.{1,3} | :: | -> | => | [(\[{<,;:=|+*/-] | &&? | \|\| | \?\? | [=!]==? | $ ) )++
    [(\[{]*
"""
_WORD = (
    r"(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|q[^ul]|[jvz][^aeiouyws]))[a-z]{3,}|pwd?|db|cfg|ctx|str|src|dst|tmp|sql|ssh|ssl"
    r"|tls|pkcs|jwt|cmd|msg|ptr|mgr|smtp|ftp|https?|dsn|kms|psk|gh|os|id|to|is|my|of|as|by|kw|fs|io|ok|js|ts|py|go|re|np"
)
_PIECE_OF_A_NAME = (
    r"(?:[a-z]*+\d{0,4}+)(?:(?:[A-Z][a-z]++|[A-Z]{1,6}+(?![a-z]))\d{0,4}+)*+|[a-z]\d{1,3}[a-z]|\d{1,3}[a-z]{1,2}"
)
_SOFTWARE_WORDS = (
    r"prod|stag|test|user|auth|login|admin|server|service|client|config|data|file|name|reset|with|from|base"
)
_TYPE = r"&?(?:U?[Ii]nt\d+(?:Array)?|[uif]\d\d?)$|[\w.]*(?:Private|Public)Key(?:Types?)?$|Secret(?:Str|Bytes)$"
_REGEX = r"\[\^.{1,6}\][+*]|\\[sSdw][+*{]|\(\.[*+]|a-z|A-Z|0-9\]|\(\?(?:P<|[:=][.\[\\])|^\.[*+]"
_LOCATION = (
    r"(?:~|\.\.?|/)?/[a-z.][a-z_.-]*(?:/[\w.-]+)*/?$|[A-Za-z]:\\+[\w .-]{3,}(?:\\|$)|https?://"
    r"|[\w./-]+\.(?:pem|crt|cer|der|asc|gpg|p8|p12|pfx|jks|ppk|pub|json|ya?ml|toml|txt|csv|parquet|png|jpg|pdf|gz|zip)$"
    r"|[\w./-]*[\d/][\w.-]*\.key$"
)
_TERM = r"""(?xi)
    (?:[a-z]+[._-]){0,2}
    (?: base|sha|md|utf|[hre]s(?=256|384|512)|argon|pbkdf|aes|oauth|rsa|ed(?=25519|448)|x(?=509|25519)|pkcs|tlsv?|ipv
      | u?int|float|bytes|n?varchar|iso|rfc|cve|fido|gpt|wpa|ntlmv|sqlite|psycopg|boto|bip|secp|erc|v(?=\d[._-])
      | aws(?=4-)|[bs]crypt|http|ssl|ios|macos|html )
    [-_]?\d{1,5} (?: (?:[a-z]{0,2}|url) (?:[_./-][a-z]*\d{0,5})* | k1\w* | (?-i:(?:[A-Z][a-z]+)+) | \w{0,2}\$v=.* )
"""
_NOT_A_PASSWORD = r"""(?x)
    [\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}$ | [\w@./-]+@[v^~]?\d+\.[\d.]+$ | \w+://.* | --?[a-z].* | v?\d+\.\d.*
  | [~<>=+$\#-]*\d[\d,.:/+x-]* (?:[a-z]{1,2}|[KMG]i?B?|%|(?:[-/][A-Za-z]+)+|chars?|bits?|bytes?|days?|min\w*)? \+?$
  | \d{4}-\d\d-\d\d.* | [\w./@~-]*\.[a-z]{1,5}(?::[\d:-]+)?$ | [\w.-]+:\d{2,5}(?:/.*)?$ | [A-Z]{2,}-\d+$
  | [\w.@~-]*(?:/[a-z_.-]{2}[\w.-]*+)+/?$ | [A-Za-z_.-]{3,}=.* | [A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$ | \#[0-9a-fA-F]+$
  | [*&]+[A-Za-z][a-z_]*(?:[A-Z]+[a-z]*)*+\**$ | \*+[a-z]\w*\(.*
  | \w*<[\w.+-]+@[\w.-]+>$ | \[[^\]]*\]\(.* | .*\\(?:f[BIRP5]|-[a-z]|\*?\(\S\S[a-z])
  | [A-Za-z]+_\w+,\w+$ | _\w+\.\w+\(.*
  | 0x[0-9A-Fa-f]{1,16}U?L*$ | 1[Pp]assword\d?$ | @[A-Za-z/_.-]+$ | \$[A-Z_]+/.* | \(\d[\d.]*\w*\)$ | \w+(?:\|\w{4,})+$
  | (?:[a-z][a-z\d]*[_-])+v\d\d?$ | \d{3}'?(?:ing|ed)$ | [a-z]+\d+'(?:d|ed|ing)$
  | [A-Za-z\d]{1,10}(?:-[a-z\d]{1,10})?-(?:[a-z]{3,}ed|like|only|style|specific|safe|compatible|long|wide|bit|byte)$
"""
_NOT_VALUES = (
    "(?i)str|bytes|int|bool|boolean|number|any|object|text|char|varchar|optional|required|await|new|self|this|the|and"
    "|not|for|use|see|set|must|should|will|can|may|was|are|from|with|that|input|result|response|data|args|config"
    "|options?|params|username|hash|hashed|encrypted|hidden|masked|missing|invalid|incorrect|wrong|unknown|same"
    "|default|bearer|basic|digest|function|lambda|async|typeof|write|read|include|omit|failed|expired|flags?"
    r"|string!|buffer|\[\]byte|[bs]crypt|jwt|plain|arguments?|to|is|or|in|if|as|a|(?-i:Secret|[A-Z]+(?:_[A-Z]+)+)"
)


def is_placeholder(text: str) -> bool:
    """Whether it refers to a value that is kept elsewhere, or shows where one is to be filled in."""
    if re.search(_STANDS_FOR_A_VALUE, text) and not (text.startswith(("<", "{")) and _is_choppy(text.strip("<>{}"))):
        return True
    if re.search(_TEMPLATE, text):
        return True
    # A real secret may happen to hold three dots or the word "example".
    runs = re.findall(r"[A-Za-z0-9]{8,}", text)
    return bool(re.search(_ASKS_TO_BE_FILLED_IN, text)) and not any(is_mixed(run.strip("xX"), 8) for run in runs)


def is_common_word(text: str) -> bool:
    """Whether it is a keyword, a type or a word that sentences about secrets go on with."""
    return bool(re.fullmatch(_NOT_VALUES, text))


def is_amount(text: str) -> bool:
    return bool(re.fullmatch(r"\d+(?:-\d+)?[ -]?(?:char(?:acter)?s?|bits?|bytes?)", text))


def is_location(text: str) -> bool:
    return bool(re.match(_LOCATION, text))


def is_code(text: str) -> bool:
    """Whether it is a type, a regular expression, or the start of a call, an index, an attribute or a literal.

    A bracket or a dot is not enough. The signs must be in an order that code has, and the names must read as names.
    """
    if re.match(_TYPE, text) or re.search(_REGEX, text):
        return True
    if re.fullmatch(r"[a-z]\d?(?:(?:\*\*?|[+%/^-])[a-z\d])+", text):
        return True
    if not re.search(r"\..|[(\[{<]|::|->|&&|\|\||^[&*][a-z_]+$", text) or _is_decorated_words(text):
        return False
    outline = re.sub(r"""(?<=[(\[{,=:+|])[bfr]?\\?(["'`]).*?(?:\1|$)""", "text", text)
    names = re.findall(r"\$?\w+", outline)
    if any(map(_is_choppy, names)) or not re.fullmatch(_EXPRESSION, re.sub(r"\$?\w+", "n", outline)):
        return False
    return len(text) < 7 or _share_in_words(text) >= (0.5 if text.islower() else 0.7)


def is_generated(text: str) -> bool:
    """Whether it reads like a generator's output: short runs of letters, digits and signs in no order."""
    if len(text) < 6 or not re.fullmatch(r"[!-~]+", text) or not re.search("[A-Za-z]", text):
        return False
    is_words = _share_in_words(text) >= 0.7 or re.fullmatch(r"[a-z_.,:/-]+|[A-Z]+(?:_[A-Z]+)+", text)
    return not (is_words or is_placeholder(text) or is_code(text) or is_location(text))


def could_be_password(text: str) -> bool:
    """Whether a word that is introduced as a secret is one: no plain word, name, amount, address or code."""
    if _is_passphrase(text):
        return not is_placeholder(text)
    if not (is_opaque(text, 6) and text.isascii()) or " " in text or is_placeholder(text) or is_code(text):
        return False
    return not (is_location(text) or re.match(_NOT_A_PASSWORD, text) or is_term(text))


def looks_like_password(text: str) -> bool:
    """Whether a word that is merely near the mention of a secret is one. Names and hashes with digits are not."""
    if len(text) < 7 or re.fullmatch(r"[a-z0-9]+(?:_[a-z0-9]+)+", text) or not could_be_password(text):
        return False
    if re.fullmatch(r"[0-9a-f-]+", text):
        return 16 <= len(text) <= 32  # longer than a short commit id, and shorter than a full one or a UUID
    if re.fullmatch(r"[a-z0-9:./-]+", text):
        is_respelled = re.fullmatch(r"[a-z]{5,}\d+|[a-z]+(?:\d+[a-z]+){2,}\d*|[a-z]+[013][a-z]{2,}\d*", text)
        return bool(is_respelled) or _is_passphrase(text) or (text.isalnum() and _is_choppy(text, 5))
    return bool(re.search(r"\d\d$|[!@#$%^&*]|[a-z]\d[a-z]|[A-Z]\d[a-z]{2}|[.-]\w*\d$", text)) or _is_choppy(text)


def is_numbered_word(text: str) -> bool:
    """Whether it could as well be a user, a host or a version, as `client42` could."""
    return bool(re.fullmatch(r"[A-Za-z][a-z]+\d+", text))


def is_issued(text: str, shortest: int = 16) -> bool:
    """Whether it looks like a key that a service made, rather than a name made of words."""
    is_words = all(re.fullmatch(r"(?![a-z]{16})[A-Za-z]{0,23}\d?|\d{1,4}", part) for part in re.split(r"[_./:-]", text))
    return (not is_words or _is_choppy(re.sub(r"[\W_]", " ", text), 6)) and is_opaque(text, shortest)


def is_word(text: str) -> bool:
    """Whether it can be pronounced, or is what programmers shorten a word to."""
    return bool(re.fullmatch(_WORD, text.lower()))


def is_name(text: str) -> bool:
    """Whether it is several words, of which some may have a number: `errors.http404.title`, `ERC20Permit`."""
    pieces = re.split(r"[_./:+@#'-]+", text)
    is_plain = all(is_term(piece) or re.fullmatch(_PIECE_OF_A_NAME, piece) for piece in pieces)
    words = [part for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text) if len(part) > 1]
    if not is_plain or len(words) < 2 or any(len(piece) > 7 and _is_choppy(piece, 3, 3.2) for piece in pieces):
        return False
    return _share_in_words(text) >= 0.5 if len(pieces) > 1 else _share_in_words(text) >= 0.7 and not text.isupper()


def is_plain_name(text: str) -> bool:
    """Whether it is a name, and does not end in a number as the secrets do that people make up."""
    return is_name(text) and not re.search(r"\d\d$|^my.*\d$", text)


def is_resource_name(text: str) -> bool:
    """Whether it reads like the name under which a secret is stored, such as `db-credentials-prod`."""
    is_kind = re.search(r"(?<![a-z])(?:cred\w*|regcred|tls|certs?|config|registry|secrets)(?![a-z])|^[a-z-]+/", text)
    return bool(is_kind) and text.islower() and is_name(text)


def is_mixed(text: str, shortest: int) -> bool:
    """Whether it has letters, and digits or signs that no word or name has."""
    has_both = re.search(r"[A-Za-z]", text) and re.search(r"\d|[!@#$%^&*+=~]\w|\w[@#$%^&+=~]|[a-z][A-Z].*!$", text)
    return len(text) >= shortest and " " not in text and bool(has_both)


def is_opaque(text: str, shortest: int) -> bool:
    """Whether it is mixed, or else longer or more changeable in case than a name, as base64 without digits is."""
    changes = len(re.findall(r"[a-z][A-Z]", text))
    return (
        is_mixed(text, shortest)
        or (changes > max(len(text) / 5, 1) and _is_choppy(text))
        or bool(re.search(r"^[a-z]{16,}$|^[A-Z]{24,}$", text))
        or any(_is_choppy(run, 8, 3.2) for run in re.findall(r"[A-Za-z]{20,}", text))
    )


def _is_choppy(name: str, fewest: int = 3, mean_length: float = 2.3) -> bool:
    """Whether it changes between capitals, small letters and digits more often than a name does."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)
    if re.match(r"\d+[A-Za-z]{3}", name):
        return True
    is_snake_case = re.fullmatch(r"_*(?:[a-z]+\d*_+)+[a-z\d]*|(?:[A-Z]+\d*_)+[A-Z\d]+", name)
    return len(parts) >= fewest and sum(map(len, parts)) < mean_length * len(parts) and not is_snake_case


def _is_passphrase(text: str) -> bool:
    """Whether it is several words joined by hyphens that, unlike a resource's name, say nothing of software."""
    is_words = re.fullmatch(r"(?:[a-z]{4,}-){3,}(?:[a-z]{4,}|\d\d+)", text)
    return bool(is_words) and not re.search(rf"{SECRET_WORDS}|{_SOFTWARE_WORDS}", text)


def _share_in_words(text: str) -> float:
    """How many of its letters are in parts that can be pronounced, or that programmers shorten words to."""
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)
    words = [part for part in parts if is_word(part) or (len(part) > 5 and part[1:].islower())]
    return sum(map(len, words)) / max(sum(map(len, parts)), 1)


def is_term(text: str) -> bool:
    """Whether it is the name of a standard or an algorithm, such as `AES-256-GCM`."""
    return bool(re.fullmatch(_TERM, text))


def _is_decorated_words(text: str) -> bool:
    """Whether it is a password as people make them up, such as `Summer.Rain42` or `Winter(2024)`, though it parses."""
    if re.search(rf"{SECRET_WORDS}|^(?:self|this|args?|argv|config|settings|var|env|string|\w*char)\b", text):
        return bool(re.fullmatch(r"(?:[A-Z][a-z]+\.)+[A-Za-z]*\d{2,}!?", text))
    is_made_up = re.fullmatch(
        r"(?:[A-Za-z][A-Za-z\d]+[._-])+(?:[A-Za-z]*\d{2,}|\d+[A-Za-z]*)[!?]?|(?:[A-Z][a-z]+\d*[._-])+[A-Za-z]+[\d!]!?"
        r"|[A-Z][a-z]+\d+(?:\.[A-Za-z\d]+)+|[A-Z][A-Za-z]+(?:[(\[{<]\d{4}|[\[{<]\d\d)[)\]}>]?!?",
        text,
    )
    return bool(is_made_up) and not is_term(text)
