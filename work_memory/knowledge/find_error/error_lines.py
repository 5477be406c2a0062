"""The lines of an output that say what went wrong, in a form that is the same from one run to the next."""

import re
from typing import NamedTuple

from work_memory.sources.parsing.cleaning import TELLING
from work_memory.text.terms import count_terms, spaced_words

_READ, _LINE_WIDTH = 100_000, 400
_RUNNER = re.compile(r"^(?:\[[\w:./ -]+\] |[\w@/.-]+:[a-z][\w:-]*: |\d{4}[/-]\d\d[/-]\d\d[ T][\d:.]+Z? )+")
_REFUSAL = re.compile(
    r"^[×✗✘✖] |\b(?:could not|can't|not permitted|not allowed|not recognized|unknown|unrecognized|invalid|missing"
    r"|timed out|already in use|no matches|no module)\b|\bE[A-Z]{5,}\b"
)
_QUOTATION = re.compile(
    r"""^(?:>? ?\d+ *[|│]|[$>#+-] |\(pass\)|--- (?:PASS|SKIP)|=== |ok\s|[✓✔]|at |File "|hint:|(?:INFO|DEBUG|WARN)\b)"""
    r"|[{(;]$|:= |\.\w+:\d+(?: \+0x\w+)?$"
)
"""Source code, stack frames, logs and the names of passing tests, in which an error is only mentioned."""
_VERDICT = re.compile(
    r"exit(?:ed)?(?: with)? (?:code|status|\()|\(code \d+\)|^(?:FAIL\t|Failed: )|\b\d+ (?:fail|error|issue|problem)"
    r"|\*\*\* .*Error \d|\berrors (?:were|found)\b|too many errors|complete log|for more information",
    re.IGNORECASE,
)
"""A runner says that something failed, and not why."""
_OF_CODE = re.compile(
    r"^(?:--- FAIL|\(fail\)|FAIL(?:ED)? |not ok |CONFLICT )|\.\w+(?::\d+:\d+|\(\d+,\d+\)|:\d+: error)"
    r"|(?i:\bassert|\bexpect(?:ed\b|\([^)])|not equal|^error trace|merge failed|could not apply)"
)
_TEST_LOG = re.compile(r"^[\w./-]+\.\w+:\d+: (?!error)")
_VOLATILE = re.compile(
    r"(?<![\w.@-])(?:[A-Za-z]:|~)?(?:[/\\][\w.@+-]+)+[/\\]"  # folders
    r"|(?<=[:(,])\d+\b|\b0x[0-9a-f]+|\b(?=[a-f]*\d)[0-9a-f]{7,}\b|\b\d[\d.:-]*m?s\b|\bline \d+|\b\d{4,}\b"
)
_EMPTY = frozenset(
    count_terms(
        "error errors err exception fail failed failure fatal panic exit status code command task script run running"
        " test tests build lint check process job npm unhandled between unknown traceback recent call last usage"
    )
)
"""Words that any failure has."""


class ErrorLine(NamedTuple):
    text: str
    key: str
    """Its words without folders, line numbers, times and addresses."""
    terms: frozenset[str]
    """What tells it from other errors."""
    is_of_code: bool
    """Whether it is a failing test, a compiler's or linter's finding or a conflict, which any change can bring."""


def error_lines(output: str) -> list[ErrorLine]:
    """Each line that names an error, once. Lines such as `FAIL` and `exit status 1` name none."""
    found: dict[str, ErrorLine] = {}
    for raw in output[-_READ:].splitlines():
        text = _RUNNER.sub("", raw.strip()).strip()[:_LINE_WIDTH]
        is_of_code = bool(_OF_CODE.search(text))
        is_telling = is_of_code or TELLING.search(text) or _REFUSAL.search(text)
        if is_telling and not _QUOTATION.search(text) and not _VERDICT.search(text):
            line = as_error_line(text)._replace(is_of_code=is_of_code)
            if line.terms:
                found.setdefault(line.key, line)
    return list(found.values())


def as_error_line(text: str) -> ErrorLine:
    steady = _steady(_TEST_LOG.sub("", text))
    return ErrorLine(text, spaced_words(steady), telling_terms(steady), is_of_code=False)


def key_of(text: str) -> str:
    """A whole text in the form in which a line's key can be looked for."""
    return spaced_words(_steady(text[:_READ]))


def telling_terms(text: str) -> frozenset[str]:
    return frozenset(term for term in count_terms(text) if not term.isdigit()) - _EMPTY


def _steady(text: str) -> str:
    return _VOLATILE.sub(" ", text)
