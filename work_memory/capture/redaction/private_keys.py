"""Private keys in PEM and like formats, whatever stands between their lines and whichever end is missing."""

import binascii
import re
from collections.abc import Iterator
from typing import Any

from work_memory.capture.redaction.rule import Rule, Spans

_LONGEST_KEY = 64_000
_LONGEST_GAP = 800
_LABEL = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?"
_PUBLIC_LABEL = rb"[A-Z0-9 ]*(?:CERTIFICATE|PUBLIC KEY|SIGNATURE|PARAMETERS|CRL|PKCS7|MESSAGE)[A-Z ]*"
_LONGEST_BLOCK = 12_000
_WIDTHS = (64, 70, 76)  # of PEM, OpenSSH and MIME
_LINE_BREAK = rb"\\+r\\+n|\\+n|\r?\n"
# Without its header, a key is known by the bytes that PKCS #1, PKCS #8, SEC 1 and OpenSSH begin with.
_FIRST_BYTES = (
    r"MII[\w+/]{3}IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS)|MIG[\w+/]AgEAMB[AM]GByqG|MHcCAQEEI|MIGkAgEBBD"
    r"|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE"
)
# Counting to 64 would multiply the scanner's states. All but one in a million pairs of random lines hold one of these.
_RANDOM_LETTERS = r"[a-z][0-9+][A-Z]|[A-Z][0-9+][a-z]|[0-9][a-z][A-Z]|[0-9][A-Z][a-z]|[a-z][A-Z][0-9]"


def _from_header(data: bytes, match: Any) -> Spans:
    """A key runs from its header to its footer or, if it was cut short, to its last line."""
    body = match.end()
    label = data.find(b"PRIVATE KEY", body, body + _LONGEST_KEY)
    limit = label if label >= 0 else body + _LONGEST_KEY
    end = _last_line_end(data, body, limit)
    footer = re.compile(rb"(?<=END )" + _LABEL.encode() + rb"-*").search(data, max(label - 20, body), label + 24)
    if label >= 0 and footer:
        is_short = re.match(rb"(?:(?:\r?\n|\\n)\s*[A-Za-z0-9+/]{4}[\w+/=.]*+)+(?:\s|\\n)+-+END", data[body:label])
        if is_short or any(_key_lines(data, body, label, shortest=24)):
            yield match.start(), footer.end()
    elif end > body:
        yield match.start(), end


def _from_first_bytes(data: bytes, match: Any) -> Spans:
    yield match.start(1), _last_line_end(data, match.end(), match.end() + _LONGEST_KEY, len(match[1]))


def _from_footer(data: bytes, match: Any) -> Spans:
    """Output that lost its start shows only the last lines of a key."""
    start = match.start()
    earliest = max(start - _LONGEST_KEY, 0)
    earliest = max(data.rfind(b"PRIVATE KEY", earliest, start), earliest)
    for line in reversed(list(_key_lines(data, earliest, start))):
        if not _is_gap(data, line.end(), start, line_breaks=4):
            break
        start = line.start()
    if start < match.start():
        yield start, match.end()


def _from_full_line(data: bytes, match: Any) -> Spans:
    """An excerpt may have lost both ends of a key. What is left is lines of random base64 that are equally wide."""
    start, width = match.start(1), len(match[1])
    # The plus of a diff and the `n` of an escaped line break are letters of base64 too.
    if not any(0 <= width - each <= 2 for each in _WIDTHS) or not any(_key_lines(data, start, match.end(1))):
        return
    following = next(_key_lines(data, match.end(1), match.end(1) + _LONGEST_GAP + width), None)
    if not (following and abs(len(following[0]) - width) <= 1 and _is_gap(data, match.end(1), following.start(), 3)):
        return
    if data.endswith(b"sha384-", 0, start) or _is_text(match[1]) or _is_in_other_block(data, start):
        return
    start += data.startswith(b"\\n", max(start - 1, 0))
    yield start, _last_line_end(data, match.end(1), match.end(1) + _LONGEST_KEY, width)


def _is_text(line: bytes) -> bool:
    """Base64 of text is judged by what it says."""
    return bool(re.fullmatch(rb"[\s -~]*", binascii.a2b_base64(line[:64])))


def _is_in_other_block(data: bytes, position: int) -> bool:
    """Whether the header before it, or else the footer after it, is that of something public, like a certificate."""
    header = data.rfind(b"-----", max(position - _LONGEST_BLOCK, 0), position)
    if header >= 0 and re.search(rb"BEGIN " + _PUBLIC_LABEL + rb"-*\Z", data[max(header - 50, 0) : header]):
        return True
    footer = data.find(b"-----", position, position + _LONGEST_BLOCK)
    return footer >= 0 and bool(re.compile(rb"-+END " + _PUBLIC_LABEL).match(data, footer))


def _putty(data: bytes, match: Any) -> Spans:
    if (end := _last_line_end(data, match.end(), match.end() + _LONGEST_KEY)) > match.end():
        yield match.end(), end


def _last_line_end(data: bytes, start: int, limit: int, width: int = 0) -> int:
    """Where the lines of base64 that follow `start` end. A prefix is whatever stands between two of them."""
    end, gap = start, b""
    while line := next(_key_lines(data, end, min(end + _LONGEST_GAP + 100, limit), 16 if end == start else 32), None):
        # Headers such as `Proc-Type` and an empty line may come before the first line.
        if not _is_gap(data, end, line.start(), line_breaks=5 if end == start else 3):
            break
        if line.start() > end:
            gap, width = data[end : line.start()], len(line[0])
        end = line.end()
    # The last line is too short to be known by its look. It has the prefix of the line before it, but for numbers.
    prefix = rb"[\d ]+".join(map(re.escape, re.split(rb"[\d ]+", gap)))
    last = rb"""[A-Za-z0-9+/]+=*(?=\s*$|\r?\n|\\+[nr]|["']|\.\.\.|\xe2\x80\xa6)"""
    if width >= 32 and gap and (tail := re.compile(prefix + last).match(data, end, end + _LONGEST_GAP)):
        return tail.end()
    return end


def _key_lines(data: bytes, start: int, end: int, shortest: int = 32) -> Iterator[re.Match[bytes]]:
    """Runs of base64 that are neither a hash, a path nor a long name."""
    for run in re.compile(rb"(?:[A-Za-z0-9+/]|\\/){%d,}=*" % shortest).finditer(data, start, end):
        text = run[0][:100]
        capitals, in_words = len(re.findall(rb"[A-Z]", text)), len(b"".join(re.findall(rb"[a-z]{4,}", text)))
        if capitals * 6 > len(text) > in_words * 2 and not re.fullmatch(rb"[0-9A-F]+", text.strip(b"A") or b"-"):
            yield run


def _is_gap(data: bytes, start: int, end: int, line_breaks: int) -> bool:
    """Whether the text could lie between two lines of one key: prefixes, and a line or two of another log."""
    gap = data[start:end]
    return (
        len(gap) <= _LONGEST_GAP
        and len(re.findall(_LINE_BREAK, gap)) <= line_breaks
        and not re.search(rb"---- ?(?:BEGIN|END) ", gap)
    )


RULES = (
    Rule("private-key", rf"-{{4,5}} ?BEGIN {_LABEL}-{{4,5}}", _from_header, cue="PRIVATE KEY"),
    Rule("private-key", rf"-{{4,5}} ?END {_LABEL}-{{4,5}}", _from_footer, cue="PRIVATE KEY"),
    Rule("private-key", rf"((?:{_FIRST_BYTES})[A-Za-z0-9+/]{{16,}}=*)", _from_first_bytes, cue=_FIRST_BYTES),
    Rule("private-key", r"Private-Lines: \d+\s", _putty),
    Rule("private-key", r"([A-Za-z0-9+/]{64,})", _from_full_line, cue=_RANDOM_LETTERS),
)
