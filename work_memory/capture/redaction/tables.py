"""Secrets in a table's column: Markdown, the output of SQL clients, aligned columns, CSV and TSV."""

import re
from typing import Any

from work_memory.capture.redaction import appearance, names
from work_memory.capture.redaction.assignments import is_secret_under
from work_memory.capture.redaction.rule import Rule, Spans
from work_memory.capture.redaction.values import decoded

_LONGEST_ROW = 1_000
_SEPARATORS = (rb"\||\xe2\x94\x82", rb"\t", rb" {2,}", rb",", rb";")
_TITLE = (
    r"(?i:pass(?:word|wd|phrase|wort)?|pwd|secret|token|(?:api|access)[ _]?key)"
    r"""(?: \(\w+\))?["*`]*(?: *(?:[|,;\t]|│)|  |\r?$)"""
)
_NOT_IN_TITLES = rb"[=:{}<>\[\]'!?]"
_RULER = rb"(?:[\s|+:=-]|\xe2[\x94\x95].)+"


def _cells(row: bytes, separator: bytes) -> list[tuple[int, bytes]]:
    """The offset and content of each cell, without quotes and emphasis."""
    cells = []
    start = len(row) - len(row.lstrip(b" "))
    if separator == _SEPARATORS[0] and re.search(rb" \| ", row):
        separator = rb"(?<!\S)\||\|(?!\S)"
    while start <= len(row):
        quoted = re.compile(rb'"(?:[^"]|"")*"').match(row, start)
        between = re.compile(separator).search(row, quoted.end() if quoted else start)
        cell = re.compile(rb'\s*(`|"|\*\*|)(.*?)\1\s*').fullmatch(row, start, between.start() if between else len(row))
        cells.append((cell.start(2), cell[2]) if cell else (start, b""))
        if not between:
            break
        start = between.end()
    return cells


def _column(data: bytes, match: Any) -> Spans:
    """The match is a line that may be the header of a table."""
    header = match[0].rstrip()
    if re.search(_NOT_IN_TITLES, re.sub(rb" \(.*\)", b"", header[:_LONGEST_ROW])):
        return
    separator = next((each for each in _SEPARATORS if re.search(each, header.strip())), None)
    if len(header) > _LONGEST_ROW or not separator:
        return
    titles = [re.sub(r" \(.*\)$", "", decoded(title)) for _, title in _cells(header, separator)]
    is_list = separator in (b",", b";") and (not titles[-1] or header.startswith((b" ", b"\t")))
    if is_list or sum(map(bool, titles)) < 2 or not all(re.fullmatch(r"[\w ()./#-]{0,40}", title) for title in titles):
        return
    secret = [index for index, title in enumerate(titles) if names.is_telling(title) or names.is_vague(title)]
    position = match.end()
    while secret and (row := re.compile(rb"\n([^\n]{1,%d})" % _LONGEST_ROW).match(data, position)):
        position = row.end()
        if re.fullmatch(_RULER, row[1]):
            continue
        cells = _cells(row[1].rstrip(), separator)
        # The next header has a match of its own.
        if len(cells) != len(titles) or any(decoded(cells[index][1]) == titles[index] for index in secret):
            return
        found = [cells[index] for index in secret if _is_secret(titles[index], decoded(cells[index][1]))]
        yield from ((row.start(1) + offset, row.start(1) + offset + len(cell)) for offset, cell in found)
        if not found and re.search(_TITLE.encode(), row[1]):
            return


def _is_secret(title: str, text: str) -> bool:
    is_password = appearance.could_be_password(text) or (appearance.is_generated(text) and not text[0].isdigit())
    return is_password and is_secret_under(title, text)


RULES = (Rule("password", rf"(?m)^[^\n]*{_TITLE}[^\n]*", _column, cue=rf"(?m){_TITLE}"),)
