"""Where secrets are found: by their own shape, or by what stands before them. The first rule names the kind."""

from collections.abc import Callable
from typing import Any, NamedTuple

from work_memory.capture.redaction import values


class Rule(NamedTuple):
    kind: str
    pattern: str
    """In RE2 syntax."""
    secrets: Callable[[bytes, Any], values.Spans]
    """Given the text and a match, the spans to redact."""


# A token may follow a word boundary, an escaped line break, or an escaped sign in a URL.
_START = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2})"
_ALNUM = "[A-Za-z0-9]"

_PROVIDER_KEYS = {
    "aws-key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|ABSK[A-Za-z0-9+/]{40,}=*",
    "github-token": rf"gh[pousr]_{_ALNUM}{{20,}}|github_pat_\w{{22,}}",
    "gitlab-token": r"gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-[\w-]{20,}(?:\.\w+)*",
    "google-key": r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}\w|1//0[\w-]{30,}",
    "slack-token": r"(?:xox[abcdeprs]|xapp)-\d[\w-]{9,}",
    "stripe-key": rf"[sr]k_(?:live|test|prod)_{_ALNUM}{{10,}}|whsec_[A-Za-z0-9+/]{{20,}}=*",
    "sendgrid-key": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "registry-token": rf"npm_{_ALNUM}{{30,}}|pypi-Ag[\w-]{{20,}}|dckr_[po]at_[\w-]{{20,}}|rubygems_[0-9a-f]{{40,}}",
    "jwt": r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]+){0,3}",
    "bot-token": r"(?:bot)?\d{8,10}:AA[\w-]{30,}|[MNO][A-Za-z0-9]{23,27}\.[\w-]{6}\.[\w-]{27,}",
    "private-key": (
        r"AGE-SECRET-KEY-1[A-Z0-9]{40,}"
        r"|LS0tLS1CRUdJTi(?:BSU0EgUFJJ|BQUklW|BFQyBQUkl|BPUEVO)[A-Za-z0-9+/]+=*"
    ),
    "api-key": (
        rf"(?:hf_|gsk_|r8_|xai-|pplx-|shp(?:at|ss|ca|pa)_|do[opr]_v1_|sbp_|lin_api_|ntn_|nfp_|pul-|pscale_(?:tkn|pw)_"
        rf"|dp\.(?:pt|st|sa)\.|secret_|sk_|sntry[su]_|glsa_|glc_|hv[sb]\.|ops_|PMAK-|NRAK-|xkeysib-|sq0(?:atp|csp)-"
        rf"|lsv2_(?:pt|sk)_|ATATT3|tvly-(?:dev-)?){_ALNUM}{{24}}[\w=-]*"
        r"|(?:SK|dapi|key-)[0-9a-f]{32}\b|[0-9a-f]{32}-us\d\d?\b|[\w~.]{3}\dQ~[\w~.-]{31,}"
    ),
}
_WORDLIKE_KEYS = {
    "anthropic-key": r"sk-ant-[\w-]{16,}",
    "openai-key": r"sk-[\w-]{16,}",
    "api-key": r"(?:nvapi-|tskey-|sb_secret_|figd_|pcsk_|fo1_|hv[sb]\.)[\w-]{20,}",
}

# Between the lines of a key there may be escapes, quotes, and the marks of a diff, a comment or a numbered listing.
_LINE_BREAK = r"""(?:\\+[nr]|[\r\n])(?:\\+[nr]|[\s"'+,>#-]|\d+(?:\t|\xe2\x86\x92))*"""
_KEY_BLOCK = (
    r"-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}"
    rf"((?:(?:{_LINE_BREAK}(?:Proc-Type|DEK-Info|Version|Comment):[\w ,.:/()-]{{0,80}})*"
    rf"(?:(?:{_LINE_BREAK}|[ \t]*)(?:[A-Za-z0-9+/=]|\\/){{16,}})+"
    rf"(?:{_LINE_BREAK}[A-Za-z0-9+/=]+$|{_LINE_BREAK}[A-Za-z0-9+/]*=+)?)?)"
)
# A password may hold an @ or a slash, but is not a port with a path or a query after it.
_URL_PASSWORD = r"""://[^\s:/"'`\[]*:(\d+|(?:\d+[^\s/"'`\d?#,]|[^\s/"'`\d])(?:[^\s/"'`]*|[^\s"'`:@]*))@[\w\[$<{%/]"""

_PASSWORD = r"pass(?:word|wd|phrase)?|pwd"
_SECRET = r"secret(?:_key_base)?|token|key|credentials?|auth"
_STAGE = r"(?:_?\d{1,2}|_(?:prod|production|dev|staging|test|live|old|new|value|b64|base64))?"
_QUOTE = r"""\\*["'`]"""
_SIGN = (
    rf"(?:{_QUOTE}\]?|\*\*)?"
    r"(?:: ?(?:&?str|string|SecretStr) ?= ?|[ \t]*(?::=|=>|\?=)[ \t]*|=|[ \t]+=[ \t]*|= |[ \t]?:(?:\*\*)?[ \t]*)"
)
_VARIABLE = r"[A-Z0-9_]*(?:PASSWORD|PASSWD|SECRET|_TOKEN|(?:API|ACCESS|SECRET)_KEY)"
_SQL = r"(?i:identified (?:with \w+ )?by|\b(?:with|encrypted|login) password)"
# Give each command that uses this its own rule. As an alternative that fails, it would be rescanned for every match.
_SAME_COMMAND = r"(?:(?:[^\n|;&]|\\\n)*?[ \t])??"

RULES = (
    Rule("private-key", _KEY_BLOCK, values.key_block),
    *(Rule(kind, f"{_START}({shape})", values.whole) for kind, shape in _PROVIDER_KEYS.items()),
    *(Rule(kind, f"{_START}({shape})", values.unless_words) for kind, shape in _WORDLIKE_KEYS.items()),
    Rule("webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})", values.whole),
    Rule("webhook", r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})", values.whole),
    # URLs
    Rule("password", _URL_PASSWORD, values.whole),
    Rule("password", r"\b\w+:([^\s:]+)@(?:tcp|unix)\(", values.whole),
    Rule("token", rf"https?://({_ALNUM}{{20,}})(?::|:x-oauth-basic)?@", values.whole),
    Rule("password", r"jdbc:oracle:\w+:\w+/([^\s@:]+)@", values.whole),
    # Headers
    Rule(
        "authorization",
        rf"""(?i)authorization(?:{_SIGN}(?:{_QUOTE})?|["'], ?["'])((?:bearer|basic|token|bot|api-?key|key|ntlm"""
        r"|negotiate|oauth|ssws|splunk) +)?",
        values.credentials,
    ),
    Rule("authorization", r"\b[Bb]earer +", values.in_prose),
    Rule("cookie", r"""(?i)(?:cookie\\?["']?: *|--cookie[ =]| -b )\\?["']?([\w.-]+=[^\r\n"'`\\]+)""", values.cookies),
    # Commands
    Rule(
        "password",
        r"(?i)(?:^|\s)--?(?:[a-z]+-)*(?:password|passwd|passphrase|pwd|storepass|keypass)[ =]",
        values.argument,
    ),
    Rule("password", r"(?:^|\s)--(?:pass|requirepass)[ =]|\s-pass(?:in|out)? pass:", values.argument),
    Rule("secret", r"(?:^|\s)--(?:[a-z]+-)*(?:token|secret|(?:api|access|secret|auth)-?key)[ =]", values.argument),
    Rule("password", rf"\b(?:mysql(?:dump|admin|sh)?|mariadb(?:-dump)?|7z) {_SAME_COMMAND}-p", values.argument),
    Rule("password", r"\bsshpass -p ?", values.argument),
    Rule(
        "password",
        rf"\b(?:(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)?) {_SAME_COMMAND}-p ",
        values.argument,
    ),
    Rule("password", rf"\bredis-cli {_SAME_COMMAND}-a ", values.argument),
    Rule("password", rf"\b(?:sqlcmd|zip|unzip) {_SAME_COMMAND}-P ", values.argument),
    Rule(
        "password",
        rf"""\bcurl(?:\.exe)? {_SAME_COMMAND}(?:-[a-zA-Z]*u ?|--(?:proxy-)?user[ =])["']?[^\s:"']*:([^\s"'`]+)""",
        values.whole,
    ),
    Rule(
        "password",
        rf"""(?:{_SQL}|ConvertTo-SecureString(?: -String)?) +["']([^"'\n]+)""",
        values.whole,
    ),
    Rule("password", r"\blogin +\S+\s+password +", values.in_prose),
    Rule(
        "secret",
        rf"\b(?:ENV|setx|setenv|set -g?x) +{_VARIABLE} +|\bset +(?:aws_secret_access_key|\S+:_authToken) +",
        values.argument,
    ),
    # Assignments
    Rule("secret", r"(?i:password|secret|token|(?:api|secret)_?key): [|>][+-]?\r?\n[ \t]+", values.argument),
    Rule("secret", r"(?i:password|secret|api_?key)[\"']?:\r?\n[ \t]+", values.alone),
    Rule("password", r"(?m)^[ \t]*\w*(?i:password|passphrase): ((?:[a-z]{4,} ){2,}[a-z]{4,})\r?$", values.phrase),
    Rule("password", rf"(?i)(?:{_PASSWORD}){_STAGE}({_SIGN})", values.assigned),
    Rule("secret", rf"(?i)(?:{_SECRET}){_STAGE}({_SIGN})", values.assigned),
    Rule("secret", r"""(?:PASSWORD|SECRET|API_KEY|TOKEN)_([A-Z0-9_]+)["']?(?:=| = |: )""", values.suffixed),
    Rule("secret", r"[?&](?:sig|(?:X-Amz-|X-Goog-)?Signature)=([\w%+/=-]{16,})", values.whole),
    Rule("secret", r"""(?i)<(?:\w*password|\w*secret|api_?key|token)>([^<\s]+)</""", values.whole),
    Rule("secret", rf"""(?:name|key)["']?[:=] ?["']?{_VARIABLE}["']?,?\s+["']?value["']?[:=] ?""", values.argument),
    Rule("secret", rf"""[(\[]["']{_VARIABLE}["'](?:, ?|[)\]] (?:or|\|\||\?\?) )["']([^"'\n]+)["']""", values.whole),
    Rule("secret", rf"""env\.{_VARIABLE} (?:\|\||\?\?) ["']([^"'\n]+)["']""", values.whole),
    Rule("password", r"(?i)\b(?:password|passphrase|api key|secret key|token) (?:is|was|to):? +", values.in_prose),
)
