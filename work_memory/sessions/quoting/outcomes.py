"""What an answer says was found or done, in a few of its whole sentences.

An answer is read as statements, each with the headings and lead-ins that it stands under. The main ones are quoted in
order, and their details only if there is little else.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import dropwhile, groupby, takewhile
from typing import NamedTuple

from work_memory.sessions.quoting import breaks_off, first_clauses, shortened
from work_memory.sessions.quoting.pieces import OPENING, WHOLE, TextPiece, is_filler, pieces_of
from work_memory.util.patterns import lazy_pattern

_ANNOUNCEMENT = lazy_pattern(
    r"(?!.*\b(?:removed|deleted|reverted|missing|left|remains|not)\b)"  # The list would say the opposite without it.
    r"(?:\w+\W+)?(?:here(?:'s|’s| is| are)|let me (?:summari[sz]e|provide|give|share)|now (?:i have|let me)|i now have"
    r"|i have (?:a clear|the full|enough))"
    r"\b.{0,70}|now i have (?:a|an|the|all|enough)\b.{0,100}"
    r"|(?:\w+ )?(?:summary|overview|changes|context|what (?:\w+ ){0,2}(?:changed|did|done))(?: (?:of |made)[\w ]*)?:?",
    re.IGNORECASE,
)
_CHECK_REPORT = lazy_pattern(
    r"(?=.*\b(?:tests?|suite|lint\w*|type-?checks?|builds?|checks|compiles|ci|e2e|hooks?|everything|all)\b)"
    r"(?=.*\b(?:pass\w*|clean\w*|green|succe\w+|pre-?existing|unrelated|is expected)\b)",
    re.IGNORECASE,
)
_SUMMARY_FOLLOWS = lazy_pattern(r"here['’]s (?:a |the )?(?:\w+ )?summary", re.IGNORECASE)
_DID_MORE = lazy_pattern(
    r"\b(?:fixed|added|implemented|removed|updated|created|committed|because|now|not|except|couldn't|can't)\b",
    re.IGNORECASE,
)
_VERDICT = lazy_pattern(
    r"\W*(?:(?:my|final|overall) )?(?:verdict|conclusion|assessment|recommendation|overall|bottom line|tl;dr|summary)"
    r"(?::|$)",
    re.IGNORECASE,
)
_REMEDY = lazy_pattern(
    r"(?:the )?(?:fix(?:es)?|solution|changes?|what (?:i )?(?:changed|did))(?: made| applied)?(?: \([^)]*\))?"
    r"(?::|$| is\b| was\b| —)",
    re.IGNORECASE,
)
_CHANGED = lazy_pattern(
    r"(?:^|[:—-] |\bI(?:['’]ve)? )(?:also )?"
    r"(?:fixed|added|implemented|removed|updated|created|changed|replaced|moved)\b.{12}",
    re.IGNORECASE,
)
_DID = lazy_pattern(r"(?:^|[:;—] )[A-Z][a-z]{3,}ed (?:the |an? |`)|` now \w+s ")
"""Any verb in the past that opens a statement, or code that "now" does something."""
_FILE_NAME = lazy_pattern(r"(?<![\w.-])[\w.-]+\.\w+")
_SECTION = lazy_pattern(r"^(?=#{1,4} |\*\*[^*\n]+\*\*:?$)", re.MULTILINE)
_ITEM = lazy_pattern(r"^(?=(?:[-*]|\d+\.) |\*\*)", re.MULTILINE)
_PLACE = lazy_pattern(r" \((?:`[^`\s]*(?:/[^`\s]*\.\w+|\.\w+:~?\d[\d,-]*)`|~?lines? ~?\d[\d, –-]*)\)")
"""A path or a line number in brackets."""
_COMPARES = lazy_pattern(r"\b(?:before|after|old|new|with|without|from|to|expected|actual)\b|\?", re.IGNORECASE)
_ASIDE = lazy_pattern(
    r"if you(?: want|['’]d like| like)|let me know|(?:added|updated) .{0,40}\bimports?\b", re.IGNORECASE
)
_OFFERS = ("Would you", "Do you want", "Want me", "Shall I", "Should I")
_OBJECTS = ("But ", "However", "Except ", "Unfortunately", "…", "...")
_STOPS = (".", "!", "?", "…", "。", ":", ",", '."')
_MANY_PARTS = 3
_FEW_WORDS, _SHORT_ANSWER = 40, 300
"""Characters."""


class _Statement(NamedTuple):
    text: str
    labels: tuple[TextPiece, ...]
    """The heading and the lead-ins that it stands under. It is quoted with them, but for such as "Summary"."""
    is_listed: bool
    is_detail: bool
    """Whether it only adds to the statement before it."""
    opens_line: bool
    opens_part: bool


def outcome_of(text: str, width: int = 320, *, has_edited: bool = False, is_brief: bool = False) -> str:
    """It passes over "Done." and reports of checks, if there is more. An answer that only asks has no outcome.

    There is room for what was changed if its exchange `has_edited` files, and else for a verdict. One that `is_brief`
    stops before a list.
    """
    pieces = list(pieces_of(_sentences_in_json(text) or text, 2 * OPENING))
    said = [each for each in pieces if not is_filler(each)]
    if said and all(each.text.endswith("?") for each in said):
        return ""
    statements = _telling(_with_objections(_statements(_reported(said, has_edited), has_edited)))
    if not statements:
        return shortened(" ".join(each.text for each in said or pieces), width)
    if is_brief and not statements[0].is_listed:
        statements[1:] = takewhile(lambda each: not (each.labels or each.is_listed), statements[1:2])
    told = _fitted(statements, width)
    key = _remedy_in(statements, told) if has_edited else _verdict_in(statements)
    if not key or statements[key].text[:_FEW_WORDS] in told:
        return told
    # A long diagnosis would leave no room for what came of it.
    opening = _fitted(statements[:key], width // 2).removesuffix(" …")
    opening += " " if opening.endswith("…") else " … "
    shown = statements[0].labels
    rest = [each._replace(labels=tuple(one for one in each.labels if one not in shown)) for each in statements[key:]]
    return opening + _fitted(rest, width - len(opening))


def _reported(pieces: list[TextPiece], has_edited: bool) -> list[TextPiece]:
    """The report proper. Tables and code are left out, unless there is little else or code is the answer."""
    # What stands before "Here is a summary of the changes" is mostly a remark on the last step.
    opens = next((at for at, each in enumerate(pieces[:6]) if _SUMMARY_FOLLOWS.match(each.text)), 0)
    if len(pieces) > opens + 1 and not any(_DID_MORE.search(each.text) for each in pieces[:opens]):
        pieces = pieces[opens:]
    is_terse = _prose_in(pieces) <= 2 * _FEW_WORDS
    kept: list[TextPiece] = []
    for (is_code, is_row), group in groupby(pieces, lambda each: (each.kind == "code", each.is_row)):
        block = list(group)
        if not (is_code or is_row):
            kept += block
        elif is_terse or (is_code and (len(block) == 1 or not (has_edited or _prose_in(kept)))):
            kept += block if is_code else _rows(block)
        else:
            lead_in = kept.pop() if kept and kept[-1].kind != "heading" and kept[-1].text.endswith(":") else None
            if lead_in and _stands_alone(lead_in, _FEW_WORDS // 2):
                kept.append(_closed(lead_in))
            while kept and kept[-1].kind == "heading" and not _announces(kept[-1]) and len(kept) > 1:
                kept.pop()
    return kept


def _stands_alone(lead_in: TextPiece, fewest: int) -> bool:
    """Whether it says enough without what it leads to."""
    return len(re.sub("`[^`]*`", "", lead_in.text)) > fewest and not (breaks_off(lead_in.text) or _announces(lead_in))


def _closed(lead_in: TextPiece) -> TextPiece:
    """Without its colon. Only after code or a bracket is it sure that the sentence is whole."""
    words = lead_in.text.removesuffix(":")
    return lead_in._replace(text=words if words == lead_in.text or words.endswith(("`", ")")) else f"{words}…")


def _prose_in(pieces: list[TextPiece]) -> int:
    """How many characters of sentences say something by themselves."""
    prose = (each.text for each in pieces if each.kind in ("sentence", "item") and not each.is_row)
    return sum(len(each) for each in prose if not (each.endswith((":", "?")) or _is_only_report(each)))


def _rows(table: list[TextPiece]) -> Iterator[TextPiece]:
    """A cell follows the name of its column if it is a number, or if "before" could not be told from "after"."""
    names = [each.strip() for each in table[0].text.split("|")] if table[0].kind == "heading" else []
    for row in (each for each in table if each.kind != "heading"):
        cells = [each.strip() for each in row.text.split("|")]
        named = zip(names if len(names) == len(cells) else [""] * len(cells), cells, strict=True)
        told = (
            f"{name}: {cell}" if name and (_COMPARES.search(name) or not any(map(str.isalpha, cell))) else cell
            for name, cell in named
            if cell and name != "#"
        )
        yield TextPiece(" — ".join(told), "item")


def _statements(pieces: list[TextPiece], has_edited: bool) -> Iterator[_Statement]:
    heading: tuple[TextPiece, ...] = ()
    lead_ins: list[TextPiece] = []
    # Where the labels of many parts say what was done, one statement of each tells more than all of the first.
    parts = (each.text for each in pieces if each.opens_part and not _announces(each))
    has_parts = has_edited and sum(each.split("`")[0].count(" ") >= 3 for each in parts) >= _MANY_PARTS
    is_listed, is_nested, is_parted, in_part = False, False, False, 0
    for at, piece in enumerate(pieces):
        before, after = pieces[at - 1], pieces[at + 1] if at + 1 < len(pieces) else None
        if piece.opens_part:
            is_parted, in_part = True, 0
        if piece.kind == "heading":
            heading, lead_ins = (*heading, piece) if at and before.kind == "heading" else (piece,), []
            continue
        if not piece.place:
            is_listed = piece.kind != "sentence" or piece.is_indented
            lead_ins = [each for each in lead_ins if each is before or _is_under(piece, each)]
            is_nested = piece.is_indented and not (lead_ins and lead_ins[-1].kind == "item")
            heading = () if piece.opens_part and before.kind != "heading" else heading
        if after and _leads_in(piece, after):
            if piece.kind != "item" or not _stands_alone(piece, _FEW_WORDS + 10):
                lead_ins.append(piece)
                continue
            piece = _closed(piece)
        # A list that a sentence leads to would seem complete after its first item.
        is_in_part = is_parted and all(each.opens_part for each in lead_ins)
        is_detail = is_nested or (has_parts and is_in_part and in_part > 0)
        if piece.place and not is_detail and len(before.text) >= _FEW_WORDS:
            is_detail = is_listed or (has_edited and piece.place > 2)
        in_part += len(piece.text) >= _FEW_WORDS // 2 and not _ASIDE.match(piece.text)
        text, labels = _without_places(piece.text), (*heading, *lead_ins)
        yield _Statement(text, labels, is_listed, is_detail, not piece.place, piece.opens_part)


def _with_objections(statements: Iterable[_Statement]) -> list[_Statement]:
    """A sentence that limits the one before it becomes part of that, which might be false alone."""
    found: list[_Statement] = []
    for each in statements:
        if found and each.text.startswith(_OBJECTS) and each.labels == found[-1].labels and not each.text.endswith("?"):
            before = found.pop()
            joint = " " if before.text.endswith((*_STOPS, "`")) else "; "
            each = before._replace(text=before.text + joint + each.text, is_detail=before.is_detail and each.is_detail)
        found.append(each)
    return found


def _leads_in(piece: TextPiece, after: TextPiece) -> bool:
    if after.place or after.kind == "heading":
        return False
    if piece.text.endswith("?"):
        return piece.kind == "sentence" and after.kind == "item"
    is_label = not (piece.place or piece.text.endswith(_STOPS)) and after.kind != "code" and _is_under(after, piece)
    return is_label or piece.text.endswith(":")


def _is_under(piece: TextPiece, lead_in: TextPiece) -> bool:
    if lead_in.kind == "item" or lead_in.is_indented:
        return piece.kind == "code" or (piece.is_indented and not lead_in.is_indented)
    return piece.kind != "sentence" or piece.is_indented


def _telling(statements: list[_Statement]) -> list[_Statement]:
    """Without questions and their options, announcements, asides, and the reports of checks that it opens with."""
    said = [each for each in statements if each.is_listed or not each.text.endswith("?")]
    said = [each for each in said if not any(map(_asks, each.labels))]
    said = [each for each in said if not _ANNOUNCEMENT.fullmatch(each.text)]
    said = [each for each in said if not _ASIDE.match(each.text)] or said
    rest = list(dropwhile(lambda each: not each.is_listed and _is_only_report(each.text), said))
    return rest if sum(len(each.text) for each in rest) > _FEW_WORDS else said


def _fitted(statements: Sequence[_Statement], width: int) -> str:
    """Only an opening is ever cut. An ellipsis after a whole statement says that more items or parts follow."""
    line = _written(statements[:1])
    if len(line) > width:
        clauses = first_clauses(line, width - 1)
        has_begun = len(clauses) > len(line) - len(statements[0].text) + _FEW_WORDS
        return f"{clauses}…" if has_begun else shortened(line, width)
    chosen = [0]
    for at, each in enumerate(statements):
        if at and not each.is_detail:
            is_prose = not (each.is_listed or each.opens_part) and each.labels == statements[chosen[-1]].labels
            if is_prose and each.opens_line and len(line) > width // 2 and not line.endswith(":"):
                return line
            if len(longer := _written([statements[one] for one in (*chosen, at)])) > width - 2:
                if len(line) > width // 3 and not line.endswith(":"):
                    return line if is_prose or line.endswith("…") else f"{line} …"
                return _cut_second(line, longer, width)
            chosen, line = [*chosen, at], longer
    for at in range(1, len(statements)):
        if at not in chosen and at - 1 in chosen and len(line) < width // 2:
            more = sorted([*chosen, at])
            if len(longer := _written([statements[one] for one in more])) <= width:
                chosen, line = more, longer
    return line


def _cut_second(line: str, longer: str, width: int) -> str:
    """A short opening says too little, so the long statement after it is cut."""
    clauses = first_clauses(longer, width - 1)
    return f"{clauses}…" if len(clauses) > len(line) + _FEW_WORDS else shortened(longer, width)


def _written(statements: Sequence[_Statement]) -> str:
    line, shown, was_listed = "", set[int](), False
    for each in statements:
        new = (one for one in each.labels if id(one) not in shown and not _announces(one))
        labels = [_without_places(one.text).rstrip(".: ") for one in new]
        if line:
            line += " " if line.endswith(_STOPS) else "; " if was_listed and each.is_listed and not labels else ". "
        line += ": ".join([*labels, each.text])
        shown.update(map(id, each.labels))
        was_listed = each.is_listed
    return line


def _remedy_in(statements: list[_Statement], told: str) -> int:
    """Where the account of what was changed begins, or zero. A label that says so decides."""
    if _CHANGED.search(told) or _DID.search(told):
        return 0
    labelled = (at for at, each in enumerate(statements) if _opens_with(each, _REMEDY))
    worded = (at for at, each in enumerate(statements) if not each.is_listed and _CHANGED.search(each.text))
    return next(labelled, None) or next(worded, 0)


def _verdict_in(statements: list[_Statement]) -> int:
    """Where the last part begins that is labelled as one, or zero."""
    marked = [_opens_with(each, _VERDICT) for each in statements]
    return max((at for at in range(1, len(marked)) if marked[at] and not marked[at - 1]), default=0)


def _opens_with(statement: _Statement, label: re.Pattern[str]) -> bool:
    return any(map(label.match, [statement.text, *(each.text for each in statement.labels)]))


def _asks(lead_in: TextPiece) -> bool:
    return lead_in.kind == "sentence" and (lead_in.text.endswith("?") or lead_in.text.startswith(_OFFERS))


def _announces(piece: TextPiece) -> bool:
    return bool(_ANNOUNCEMENT.fullmatch(piece.text))


def _without_places(text: str) -> str:
    return _PLACE.sub("", text) if " (" in text else text


def _sentences_in_json(text: str) -> str:
    """Of an answer that is written for a program, the values that are prose. Short ones, if any, are its gist."""
    if not text.startswith("{"):
        return ""
    values = re.findall(r'"\s*:\s*"((?:[^"\\]|\\.)*)"', text[:WHOLE])
    prose = [each.partition("\\n")[0].replace('\\"', '"') for each in values if each.count(" ") > 1]
    short = [each for each in prose if len(each) < 120]
    return "\n".join(f"- {each}" for each in (short if len("".join(short)) > 40 else prose))


def _is_only_report(sentence: str) -> bool:
    return bool(_CHECK_REPORT.match(sentence)) and not _DID_MORE.search(sentence) and " but " not in sentence


def own_part(text: str, own: Collection[str], earlier: Collection[str], asked: Collection[str]) -> str | None:
    """Of an answer that tells of `earlier` files before its `own`, the sections or items that are about its own.

    They start at the one with most of the words that were `asked`. Any other answer is given whole, and so is one
    whose opening has more of those words. None if it is about earlier files and no part will do.
    """

    def named(part: str, files: Collection[str]) -> set[str]:
        return set(_FILE_NAME.findall(part)).intersection(file.rpartition("/")[2] for file in files)

    def foreign(part: str) -> set[str]:
        return named(part, earlier) - named(part, own)

    def fit(part: str) -> int:
        return sum(word[:5] in part.lower() for word in asked)

    sections = _SECTION.split(text[:WHOLE])
    parts = [part for each in sections for part in (_ITEM.split(each) if foreign(each) else [each])]
    opening = list(takewhile(lambda part: not named(part, own), parts))
    if not any(map(foreign, opening)):
        return text
    fitting = [part for part in parts if named(part, own) and not foreign(part)]
    if not fitting:
        return None
    best = max(fitting, key=fit)
    return text if fit("".join(opening)[:_SHORT_ANSWER]) > fit(best) else "".join(fitting[fitting.index(best) :])
