"""Stored text as Markdown that shows it and does nothing else.

Code, lists, tables and bold keep their look. Whatever could make a heading, HTML, a link or an image, reach into
the next turn or lose a character is escaped.
"""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from work_memory.cli.console import plain

_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,}) *([\w+#.-]*) *$")
_LIST_MARKERS = re.compile(r"[ \t]*(?:(?:[-+*]|\d{1,9}[.)])[ \t]+(?=[^-*_\s]|\*\*\w))*")
_BLOCK_START = re.compile(r"[#>=+-]|\d{1,9}(?=[.)](?:\s|$))")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|: \t]+$")
_INLINE = re.compile(
    r"(?P<code>(?<!`)(?P<ticks>`{1,9})(?!`).{1,500}?(?<!`)(?P=ticks)(?!`))"
    r"|(?<![\w*])\*\*(?P<bold>[\w`][^*]{0,300}(?<! ))\*\*(?![\w*])"
    r"|[`<*~]|&(?=#?\w+;)|\\(?!\w)|\\(?=_)|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]"
)
# A backslash will not do for these, because a renderer may take it as the end of a web address.
_ENTITIES = {"<": "&lt;", "&": "&amp;", "`": "&#96;"}
_IN_ADDRESS = re.compile(r"(?:://|www\.)\S*$", re.IGNORECASE)
_LONGEST_ADDRESS = 2_000


def as_line(text: str) -> str:
    """For a title or a name: on one line, and safe in a heading or at the start of a paragraph."""
    line = _without_block_start(_inline(" ".join(plain(text).split())))
    return re.sub(r"(?<= )(?=#+$)", r"\\", line)


def as_code(text: str, language: str = "") -> str:
    text = plain(text)
    fence = "```" + max(re.findall("`+", text), key=len, default="")
    return f"{fence}{language}\n{text}\n{fence}\n"


def as_prose(text: str) -> str:
    return "\n".join(_blocks(plain(text).splitlines()))


def _blocks(lines: list[str]) -> Iterator[str]:
    rest = iter(lines)
    prose: list[str] = []
    for line in rest:
        if opening := _FENCE.match(line):
            yield from _paragraphs(prose)
            yield _fenced(rest, *opening.groups())
            prose = []
        else:
            prose.append(line)
    yield from _paragraphs(prose)


def _fenced(rest: Iterator[str], indent: str, fence: str, language: str) -> str:
    """Takes the lines up to the closing fence. One that was never closed ends with the text."""
    closing = re.compile(rf" {{0,{len(indent) + 3}}}{fence}{fence[0]}*\s*$")
    code = takewhile(lambda line: not closing.match(line), rest)
    return as_code("\n".join(line.removeprefix(indent) for line in code), language)


def _paragraphs(lines: list[str]) -> Iterator[str]:
    for has_text, group in groupby(lines, key=lambda line: bool(line.strip())):
        if has_text:
            yield _paragraph(list(group))


def _paragraph(lines: list[str]) -> str:
    markers = [found[0] if (found := _LIST_MARKERS.match(line)) else "" for line in lines]
    is_list = any(map(str.strip, markers))
    if lines[0].startswith(("    ", "\t")) or (not is_list and any(line.startswith(("  ", "\t")) for line in lines)):
        return as_code("\n".join(lines))  # such as a traceback, whose indentation a paragraph would lose
    is_table = any(map(_TABLE_RULE.match, lines))
    escaped = [
        marker + _without_block_start(_inline(line[len(marker) :].strip(), in_table=is_table))
        for marker, line in zip(markers, lines, strict=True)
    ]
    return "  \n".join(escaped) + "\n"  # two spaces keep a line break


def _without_block_start(line: str) -> str:
    start = _BLOCK_START.match(line)
    if not start:
        return line
    return f"{start[0]}\\{line[start.end() :]}" if start[0].isdigit() else f"\\{line}"


def _inline(line: str, *, in_table: bool = False, in_address: bool = False) -> str:
    def escape(found: re.Match[str]) -> str:
        if not (found["code"] or found["bold"]):
            return _escaped(found[0])
        before = line[max(0, found.start() - _LONGEST_ADDRESS) : found.start()]
        is_long_word = len(before) == _LONGEST_ADDRESS and " " not in before
        after_address = in_address or is_long_word or bool(_IN_ADDRESS.search(before))
        if found["bold"]:
            return f"**{_inline(found['bold'], in_table=in_table, in_address=after_address)}**"
        # A table's cell or a web address can end a span of code early, which would leave the rest of it live.
        if after_address or (in_table and "|" in found[0]) or len(found["ticks"]) > 2:
            return re.sub(r"[`<&*~\\_(:|]", lambda sign: _escaped(sign[0]), found[0])
        return found[0]

    return _INLINE.sub(escape, line)


def _escaped(sign: str) -> str:
    return _ENTITIES.get(sign, f"\\{sign}")
