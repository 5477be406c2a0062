"""Base64 of something that holds a secret, such as a credential file, a key or `user:password`."""

import binascii
import re
from collections.abc import Callable
from typing import Any

from work_memory.capture.redaction import appearance
from work_memory.capture.redaction.rule import Rule, Spans

# Three bytes of plain text leave only these choices for four characters, which rules out most words and images.
_TEXT = r"[CDI-Za-f][AC-HQS-Xgi-nwyz0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/]"
# `base64` breaks its output into lines of 76 characters, and `openssl` into lines of 64.
_WRAPPED = rb"(?:[A-Za-z0-9+/]{60,76}\r?\n[ \t]*)++[A-Za-z0-9+/]*={0,2}(?![^\s\"'`])|[A-Za-z0-9+/]+={0,2}"


def rule(holds_secret: Callable[[bytes], bool]) -> Rule:
    """`holds_secret` judges what was decoded. That is shorter each time, so base64 within base64 ends as well."""

    def secrets(data: bytes, match: Any) -> Spans:
        text = match[1].rstrip()
        if b"\n" in text and (run := re.match(_WRAPPED, text)):
            text = run[0].rstrip()
        letters = re.sub(rb"[\s=]", b"", text)
        plain = binascii.a2b_base64(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")
        if _is_login(plain) or (len(plain) > 16 and holds_secret(plain)):
            yield match.start(1), match.start(1) + len(text)

    start = r"(?:^|[^A-Za-z0-9+/]|\\n)"
    lines = r"(?:[A-Za-z0-9+/]{48,}\r?\n[ \t]*(?:[A-Za-z0-9+/]{60,}\r?\n[ \t]*)*)?"
    return Rule(
        "secret", rf"{start}((?:{_TEXT}){{3}}{lines}[A-Za-z0-9+/]*=*)", secrets, cue=rf"{start}(?:{_TEXT}){{3}}"
    )


def _is_login(plain: bytes) -> bool:
    login = re.fullmatch(rb"[A-Za-z_][\w.@+-]{1,64}:([!-~]{6,200})\n?", plain)
    return bool(login and appearance.could_be_password(login[1].decode()))
