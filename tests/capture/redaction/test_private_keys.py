import base64
import random
import textwrap

import pytest

from work_memory.capture.redaction.redactor import Redactor

redact = Redactor()

PREFIXES = [
    "",
    "web-1  | ",
    "{n:6}\t",
    "{n:6}→",
    "deploy (ubuntu-latest)\tWrite the key\t2026-03-01T10:00:{n:02}.1234567Z ",
    "config/certs/server.key-{n}-",
    "\x1b[36mapi_1  |\x1b[0m ",
    "Mar  1 10:00:{n:02} host app[311]: ",
    "[pod/api-7d9f8b6c5-x2x4z/api] ",
    "#12 0.{n:03} ",
    "2fd4e1c67a2d28fced849ee1bb76e7391b93eb12 (Ann 2026-03-01 {n:3}) ",
    '{{"stream":"stdout","log":"',
    "+",
    "-",
    "> > ",
    "// ",
    " * ",
]


def key_lines(seed, width=64):
    body = textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(600 + seed)).decode(), width)
    return [f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END")], body


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
@pytest.mark.parametrize(("has_header", "has_footer"), [(True, True), (True, False), (False, True), (False, False)])
def test_no_line_of_a_key_is_left(prefix, newline, has_header, has_footer):
    for seed in range(0, 48, 5):
        (header, footer), body = key_lines(seed, 64 if seed % 2 else 70)
        lines = ["starting up", *[header] * has_header, *body, *[footer] * has_footer, "listening on port 80"]
        kept = redact(newline.join(prefix.format(n=n) + line for n, line in enumerate(lines)))
        assert not [line for line in body if (len(line) > 3 and line[:12].strip("+") in kept) or line[-12:] in kept]
        assert "starting up" in kept
        assert "listening on port 80" in kept


def test_lines_of_another_service_do_not_end_a_key():
    (header, _), body = key_lines(1)
    lines = [f"web-1 | {line}" for line in (header, *body)]
    lines.insert(4, "db-1  | checkpoint complete")
    assert redact("\n".join(lines)) == "web-1 | [REDACTED:private-key]"


def test_a_key_without_header_or_footer_is_known_by_its_first_bytes():
    _, body = key_lines(2)
    lines = ["MIIEvQ" + "IBADANBgkqhkiG9w0BAQEFAAS" + body[0][:33], *body[1:]]
    assert redact("\n".join(f"web | {line}" for line in lines)) == "web | [REDACTED:private-key]"


def test_hashes_and_encoded_text_of_the_same_width_stay():
    _, body = key_lines(5)
    hashes = [random.Random(seed).randbytes(32).hex() for seed in range(3)]
    text = base64.encodebytes(b"Nothing in this Text is a Secret at all. " * 9).decode()
    for lines in (hashes, [f"integrity sha384-{line}" for line in body[:3]], [text], body[:1]):
        assert redact("\n".join(lines)) == "\n".join(lines)


def test_a_certificate_next_to_a_key_stays():
    (header, footer), body = key_lines(3)
    certificate = "\n".join(["-----BEGIN CERTIFICATE-----", *key_lines(4)[1], "-----END CERTIFICATE-----"])
    assert redact("\n".join([header, *body, certificate])) == f"[REDACTED:private-key]\n{certificate}"
    assert redact("\n".join([certificate, *body, footer])) == f"{certificate}\n[REDACTED:private-key]"
