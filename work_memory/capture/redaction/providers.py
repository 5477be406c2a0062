"""Keys and tokens that are known by the shape that their provider gives them."""

import re
from collections.abc import Callable
from typing import Any

from work_memory.capture.redaction.rule import Rule, Spans
from work_memory.capture.redaction.values import WINDOW, first_group

# A token may follow a word boundary, an escaped line break, or an escaped sign in a URL.
_START = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2})"
_ALNUM = "[A-Za-z0-9]"

_PROVIDER_KEYS = {
    "aws-key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|ABSK[A-Za-z0-9+/]{40,}=*",
    "github-token": rf"gh[pousr]_{_ALNUM}{{20,}}|github_pat_\w{{22,}}",
    "gitlab-token": r"(?:gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent|ft|ffct|imt)-|GR1348941)[\w-]{20,}(?:\.\w+)*",
    "google-key": r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}\w|1//0[\w-]{30,}",
    "slack-token": r"(?:xox[abcdeprs]|xapp)-\d[\w-]{9,}",
    "stripe-key": rf"[sr]k_(?:live|test|prod)_{_ALNUM}{{10,}}|whsec_[A-Za-z0-9+/]{{20,}}=*",
    "sendgrid-key": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "registry-token": rf"npm_{_ALNUM}{{30,}}|pypi-Ag[\w-]{{20,}}|dckr_[po]at_[\w-]{{20,}}|rubygems_[0-9a-f]{{40,}}",
    "jwt": r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]+){0,3}",
    "private-key": r"AGE-SECRET-KEY-1[A-Z0-9]{40,}",
    "api-key": (
        r"(?:hf_|gsk_|r8_|xai-|pplx-|shp(?:at|ss|ca|pa)_|do[opr]_v1_|sbp_|lin_api_|ntn_|nfp_|pul-|pnu_|rdme_|ico-|p8e-"
        r"|dp\.(?:pt|st|sa|ct)\.|secret_|sk_|sntry[su]_|glsa_|glc_|hv[sb]\.|ops_|PMAK-|NR(?:AK|II)-|xkeysib-|api_org_"
        r"|sq0(?:atp|csp)-|lsv2_(?:pt|sk)_|ATATT3|ATBB|tvly-(?:dev-)?|CLOJARS_|shippo_(?:live|test)_|AKCp|cmVmdGtu"
        rf"|EZ[AT]K|FLWSECK(?:_TEST)?-|s-s4t2(?:ud|af)-|rnd_|bkua_|eyJrIjoi){_ALNUM}{{24}}[\w=+-]*"
    ),
}
# These are rare. Each is looked for only once a part of it has been seen, so that no write pays to compile the rest.
_RARE_KEYS = {
    "(?:SK|dapi|key-)[0-9a-f]{4}": r"(?:SK|dapi|key-)[0-9a-f]{32}\b",  # Twilio, Databricks and Mailgun
    r"-us\d": r"[0-9a-f]{32}-us\d\d?\b",  # Mailchimp
    "Q~": r"[\w~.]{3}\dQ~[\w~.-]{31,}",  # Microsoft Entra
    "A3-": r"A3(?:-[A-Z0-9]{5,11}){5,6}",  # 1Password
    "LTAI": rf"LTAI{_ALNUM}{{12,20}}\b",  # Alibaba
    r"\.[0-9a-f]{6}": r"pat\w{14}\.[0-9a-f]{64}",  # Airtable
    r"\bpat-[a-z]{2}\d-": r"pat-[a-z]{2}\d-[0-9a-f-]{36}",  # HubSpot
    r"\b[ps]at\.": r"[ps]at\.[\w-]{22}\.\w{24}\.\w{20}",  # Harness
    "bedrock-api-key-": r"bedrock-api-key-[A-Za-z0-9+/]{28,}=*",
    r"v1\.0-": r"v1\.0-[0-9a-f]{24}-[0-9a-f]{100,}",  # Cloudflare
    r"dt0[cs]\d\d\.": r"dt0[cs]\d\d\.\w{24}\.\w{64}",  # Dynatrace
    r"\bEAA": r"EAA[B-Z][A-Za-z0-9]{90,}|EAAA[\w-]{60}\b",  # Facebook and Square
    "fm[12][ar]?_": r"fm[12][ar]?_[\w+/]{40,}=*",  # Fly.io
    r"\.atlasv1\.": r"\w{14}\.atlasv1\.[\w=-]{50,}",  # Terraform Cloud
    "_mmk": r"\w{6}_\w{29}_mmk",  # MaxMind
    r"\bAPI-": r"API-[A-Z0-9]{26,}",  # Octopus Deploy
    "sha256~": r"sha256~[\w-]{43}",  # OpenShift
    "sgp_": r"sgp_(?:\w{5,16}_)?[0-9a-f]{40}",  # Sourcegraph
    "sm_[aps]at_": r"sm_[aps]at_\w{16,}",  # SettleMint
    r"\bsl\.": r"sl\.(?:u\.)?[\w-]{100,}",  # Dropbox
    r"sk\.eyJ": r"sk\.eyJ[\w-]{20,}\.[\w-]{20,}",  # Mapbox
    "::server:": r"K10[0-9a-f]{64}::server:\w+",  # K3s
    "SWM(?:TKN|KEY)-": r"SWM(?:TKN|KEY)-1-[\w+/-]{40,}",  # Docker Swarm
}
_WORDLIKE_KEYS = {
    "anthropic-key": r"sk-ant-[\w-]{16,}",
    "openai-key": r"sk-[\w-]{16,}",
    "api-key": (
        r"(?:nvapi-|tskey-|sb_secret_|figd_|pcsk_|fo1_|hv[sbr]\.|HRKU-|fio-u-|tk-us-|duffel_(?:test|live)_|CCIPAT_|tfp_"
        r"|pscale_(?:tkn|pw|oauth)_)[\w-]{20,}"
    ),
}


def _rule(kind: str, shape: str, secrets: Callable[[bytes, Any], Spans]) -> Rule:
    """The cue ends four letters after the prefix, since every count is a state that the scanner has to build."""
    cue = re.sub(r"\{(?:\d\d,?|[4-9],)\}[^|]*", "{4}", shape)
    return Rule(kind, f"{_START}({shape})", secrets, cue)


def _unless_words(data: bytes, match: Any) -> Spans:
    """The first group is the secret, unless it is made of words. For prefixes that ordinary names have too."""
    parts = re.split(rb"[_.-]", match[1][:WINDOW])
    if not all(re.fullmatch(rb"(?:[a-z]{0,14}|[A-Z]{1,14})\d{0,2}|\d{3,4}|nistp\d+", part) for part in parts):
        yield from first_group(data, match)


RULES = (
    *(_rule(kind, shape, first_group) for kind, shape in _PROVIDER_KEYS.items()),
    Rule("bot-token", rf"{_START}((?:bot)?\d{{8,10}}:AA[\w-]{{30,}})", first_group, cue=":AA"),
    Rule("bot-token", rf"{_START}([MNO]{_ALNUM}{{23,27}}\.[\w-]{{6}}\.[\w-]{{27,}})", first_group, r"\.[\w-]{6}\."),
    *(_rule(kind, shape, _unless_words) for kind, shape in _WORDLIKE_KEYS.items()),
    *(Rule("api-key", f"{_START}({shape})", first_group, cue) for cue, shape in _RARE_KEYS.items()),
    Rule(
        "webhook",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks/\d+"
        r"|webhook\.office\.com/webhookb2)/([\w/@-]{20,})",
        first_group,
        cue=r"hooks\.slack|/webhook[sb]",
    ),
)
