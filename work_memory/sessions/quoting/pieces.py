"""Reading a Markdown text as sentences, items, headings and lines of code, each without its markup."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from work_memory.util.patterns import lazy_pattern

OPENING, WHOLE = 2_400, 8_000
"""Characters that are looked at, to quote how a text begins or to search it."""
_SENTENCE_END = lazy_pattern(r"(?<=[.!?])(?<!\.[a-z]\.)(?<!vs\.)(?<!\.\.) +(?=[^a-z])|(?<=[。！？])")
_MARKER = lazy_pattern(r"(?:(#{1,6})|([-*+•]|\d{1,3}[.)])|>)\s+")
_BOLD_LINE = lazy_pattern(r"\*\*[^*]+\*\*:?")
_BOLD = lazy_pattern(r"(?<![/\w])\*\*(?![/ ])|(?<![/ ])\*\*(?![/\w])|^\*\*|\*\*$")
_DIRECTIVE = lazy_pattern(r"::[\w-]+\{")
"""A line that an agent writes for its app, which does not show it."""
_LINK = lazy_pattern(r"\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)")
_LONG_PATH = lazy_pattern(r"(?<![^\s`(])@?/?(?=[\w./@-]{42})(?:[\w.@-]+/){2,}(?=[\w.@-]+/[\w.-]+\.\w)")
_FILLER = lazy_pattern(
    r"(?:all |everything(?: is|'s)? (?:looks )?)?"
    r"(?:done|perfect|great|excellent|good|clean|green|set|ok|okay|sure|got it|you're (?:\w+ )?right|good \w+)\W*"
    r"|.{0,40}\b(?:looks? (?:clean|good|correct|right)"
    r"|(?:is|are) (?:now )?(?:complete|done|straightforward|simple))[.!:]",
    re.IGNORECASE,
)


class TextPiece(NamedTuple):
    text: str
    kind: str
    """One of "sentence", "item" (the start of one in a list), "heading" and "code"."""
    is_row: bool = False
    """Of a table."""
    opens_part: bool = False
    """Whether it is a heading, or opens a paragraph with a bold label."""
    place: int = 0
    """How many sentences come before it on its line."""
    is_indented: bool = False


def pieces_of(text: str, most: int = WHOLE) -> Iterator[TextPiece]:
    if len(text) > most:  # The middle is passed over.
        head, tail = text[: most // 2], text[-most // 2 :].partition("\n")[2]
        is_fence_lost = (text.count("```") - head.count("```") - tail.count("```")) % 2
        text = "\n".join([head, "```" * is_fence_lost, tail])
    is_code = False
    typed = text.splitlines()
    lines = [line.strip().removesuffix("\\") for line in typed]
    for raw, line, following in zip(typed, lines, [*lines[1:], ""], strict=False):
        is_table_head = line.startswith("|") and following.startswith("|") and not following.strip("|-: ")
        if line.startswith(("```", "~~~")) and not (len(line) > 6 and line.endswith("```")):
            is_code = not is_code
            if is_code and line.count(" ") > 5:  # What was pasted begins on the line of its fence.
                yield from _pieces_of_line(line[3:])
        elif is_table_head and not is_code:  # Without it, "before" cannot be told from "after".
            yield from (TextPiece(each.text, "heading", is_row=True) for each in _pieces_of_line(line) if each.text)
        elif _DIRECTIVE.match(line) or not any(map(str.isalnum, line)):
            continue
        elif is_code:
            yield TextPiece(f"`{' '.join(line.replace('`', '').split())}`", "code")
        else:
            yield from _pieces_of_line(line, is_indented=raw.startswith(("  ", "\t")))


def _pieces_of_line(line: str, *, is_indented: bool = False) -> Iterator[TextPiece]:
    marker = _MARKER.match(line)
    bare = line[marker.end() :] if marker else line
    is_heading = bool(marker[1] if marker else _BOLD_LINE.fullmatch(bare))
    is_labelled = line.startswith("**")
    # Code stands in every second part, where asterisks and brackets are its own.
    parts = (_LINK.sub(r"\1", bare) if "](" in bare else bare).split("`")
    parts[::2] = [_BOLD.sub("", part) if "**" in part else part for part in parts[::2]]
    bare = " ".join("`".join(parts).split())
    bare = _LONG_PATH.sub("…/", bare) if "/" in bare else bare
    bare = re.sub(r"^(?:\d{1,2}|[A-H])\. ", "", bare) if ". " in bare[:4] else bare
    if is_heading or bare.startswith("|"):
        yield TextPiece(bare.strip("| "), "heading" if is_heading else "item", not is_heading, is_heading)
        return
    for index, sentence in enumerate(_sentences(bare)):
        kind = "item" if marker and marker[2] and not index else "sentence"
        yield TextPiece(sentence, kind, False, is_labelled and not index, index, is_indented)


def _sentences(line: str) -> list[str]:
    """None ends within code or quotes."""
    found: list[str] = []
    marks = [mark for mark in '`"' if mark in line and not line.count(mark) % 2]
    for each in filter(None, _SENTENCE_END.split(line)):
        if found and any(found[-1].count(mark) % 2 for mark in marks):
            found[-1] += f" {each}"
        else:
            found.append(each)
    return found


def prose_of(pieces: list[TextPiece]) -> list[TextPiece]:
    """Without blocks of code, unless one is a single line or there is little else."""
    is_code = [False, *(each.kind == "code" for each in pieces), False]
    prose = [each for at, each in enumerate(pieces) if not (is_code[at + 1] and (is_code[at] or is_code[at + 2]))]
    return prose if sum(len(each.text) for each in prose) > 40 else pieces


def is_filler(piece: TextPiece) -> bool:
    """A sentence that names code or holds a denial says something, however it ends."""
    if piece.kind != "sentence" or not _FILLER.fullmatch(piece.text):
        return False
    return not re.search(r"`|\b(?:not|no|none|nothing|only|half|but|except)\b", piece.text, re.IGNORECASE)
