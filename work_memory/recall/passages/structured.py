"""JSON, fenced code and tables, rewritten so that they can be read without their line breaks."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import Literal

import orjson

from work_memory.util.patterns import lazy_pattern

_CODE_LINES, _CODE_WIDTH = 4, 240
_SENTENCE_WORDS = 4
_DEEPEST = 20
_AS_JSON = lazy_pattern(r"\s*(?:```(?:json)?\s*)?([\[{].*[\]}])\s*(?:```\s*)?", re.DOTALL)
_OPENING = lazy_pattern(r"(?P<lead>[^`]*(?:`[^`]+`[^`]*)*\S +)```[\w+-]*\s*|\s*(?P<fence>`{3,}|~{3,})[^`]*")
_RULE_ROW = lazy_pattern(r"\s*\|?(?: *:?-+:? *\|)+(?: *:?-+:? *)?\s*")
_LINE_END, _CONTINUED = lazy_pattern(r"(?<! \\)\n"), lazy_pattern(r" \\\n\s*")
_BETWEEN_CELLS = lazy_pattern(r"(?<!\\)\|")
_PROSE = lazy_pattern(r"\b(?:[^\W\d_]+[,.:]? ){6}")
_CODE_SPAN = lazy_pattern(r"(`+)(?!`).+?(?<!`)\1(?!`)|(`[^`]*…\Z)")

_Form = Literal["text", "code", "layout"]


def json_as_sentences(text: str) -> str:
    """The sentences of a JSON document that is mostly sentences, such as a report. Any other text stays as it is."""
    if not (text.lstrip().startswith(("{", "[", "```")) and (found := _AS_JSON.fullmatch(text))):
        return text
    try:
        values = list(_values(orjson.loads(found[1]), "", 0))
    except orjson.JSONDecodeError:
        return text
    worded = [(key, value) for key, value in values if " " in value]
    sentences = sum(len(value) for _, value in worded if len(value.split()) >= _SENTENCE_WORDS)
    if 2 * sentences <= sum(len(value) for _, value in values):
        return text
    said = (value if len(value.split()) >= _SENTENCE_WORDS else f"{key}: {value}" for key, value in worded)
    return "\n".join(map(_ended, said))


def without_layout(text: str, start: int = 0, end: int | None = None, *, asked: Sequence[str] | None = None) -> str:
    """A stretch of the text, with each line of code as a code span, and each row of a table as a sentence.

    With `asked`, a block of code is cut to a few short lines, and those that have one of these words come first.
    """
    end = len(text) if end is None else end
    if not any(mark in text for mark in ("```", "~~~", "|")):
        return text[start:end]
    lines: list[str] = []
    for is_code, group in groupby(_lines(text, start, end), key=lambda each: each[0] == "code"):
        own = [line for form, line in group if form != "layout"]
        lines += _code([line.strip() for line in own if line.strip()], asked) if is_code else own
    return "\n".join(lines)


def without_cut_code(excerpt: str) -> str:
    """Half of a command would mislead."""
    cut = next((found for found in _CODE_SPAN.finditer(excerpt) if found[2]), None)
    return f"{excerpt[: cut.start()].rstrip('`')}…" if cut and cut.start() else excerpt


def _values(value: object, key: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else ((key, each) for each in value)
        for name, each in members if depth < _DEEPEST else ():
            yield from _values(each, name, depth + 1)
    else:
        yield key.replace("_", " "), str(value).strip()


def _lines(text: str, start: int, end: int) -> Iterator[tuple[_Form, str]]:
    """Those of the stretch. What comes before it says whether it starts inside a block or a table."""
    lines, at, fence = _LINE_END.split(text), 0, ""
    header: list[str] = []
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        if at >= end:
            return
        own, is_inside = line[max(0, start - at) : end - at], at + len(line) > start
        told: list[tuple[_Form, str]]
        if fence:
            is_closing = line.rstrip().endswith(fence)
            code = _CONTINUED.sub(" ", own.rstrip().rstrip(fence[0]) if is_closing else own)
            told = [("code", code) if own.strip() == line.strip() or _PROSE.search(own) else ("text", "…")]
            told += [("layout", "")] if is_closing else []
            fence = "" if is_closing else fence
        elif ("```" in line or "~~~" in line) and (opening := _OPENING.fullmatch(line)):
            fence = opening["fence"] or "```"
            told = [("text", (opening["lead"] or "")[max(0, start - at) : end - at])]
        elif "|" in line and _RULE_ROW.fullmatch(following):
            lead, bar, row = line.partition("|") if following.lstrip().startswith("|") else ("", "", line)
            header, told = _cells(bar + row), [("text", lead[max(0, start - at) : end - at])]
        elif header and "|" in line:
            told = [("layout", "") if _RULE_ROW.fullmatch(line) else ("text", _row(header, line, own))]
        else:
            header, told = [], [("text", own)]
        yield from told if is_inside else ()
        at += len(line) + 1


def _cells(row: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in _BETWEEN_CELLS.split(row.strip().removeprefix("|"))]


def _row(header: list[str], line: str, own: str) -> str:
    """`own` is the part of the line that is quoted, which may start in any column."""
    columns = header[len(_cells(line[: line.find(own)])) - 1 :]
    cells = zip_longest(columns, _cells(own), fillvalue="")
    return _ended(", ".join(f"{name.strip('*')}: {cell}" if name else cell for name, cell in cells if cell))


def _code(lines: list[str], asked: Sequence[str] | None) -> Iterator[str]:
    kept = list(range(len(lines)))
    if asked is not None:
        kept = [at for at in kept if len(lines[at]) <= _CODE_WIDTH or _PROSE.search(lines[at])]
        if len(kept) > _CODE_LINES:
            kept = [at for at in kept if any(map(str.isalnum, lines[at]))]
            kept = sorted(kept, key=lambda at: -sum(word in lines[at].lower() for word in asked))[:_CODE_LINES]
    for is_kept, group in groupby(range(len(lines)), key=set(kept).__contains__):
        yield from (_code_span(lines[at]) for at in group) if is_kept else ["…"]


def _code_span(line: str) -> str:
    return f"`` {line} ``" if "`" in line else f"`{line}`"


def _ended(sentence: str) -> str:
    return sentence if not sentence or sentence.endswith((".", "!", "?", "。", "！", "？", "```")) else f"{sentence}."
