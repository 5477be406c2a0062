"""Cutting a text down to one line. Words are left out, and never changed."""

import re
from collections.abc import Iterable

from work_memory.sessions.quoting.pieces import OPENING, WHOLE, TextPiece, pieces_of
from work_memory.text.english import STOP_WORDS
from work_memory.util.patterns import lazy_pattern

_ASKS = lazy_pattern(
    r"[?？]$|\b(?:please|let['’]?s|(?:can|could) (?:you|we)|(?:we|you) (?:should|could|need|must)"
    r"|i(?: want| need|['’]d like| would like))\b",
    re.IGNORECASE,
)
_WRAPPED = lazy_pattern(r"\n(?<=[^\n]{70}[a-z,]\n) *(?=[a-z]+[ ,.])")
"""Where a terminal broke a sentence that was then pasted."""
_CLAUSE_END = lazy_pattern(
    r"[,;:?] |(?<!\.)\. | [—–-]+>? | \(|(?<![,.]) (?=(and|because|before|instead|since|so|when|where|which) )"
)
_LEADING = ("like", "get", "see", "now", "added", "includes")
_CLOSING = ("it", "this", "them", "me", "again", "there")
_FEW_WORDS = 20
"""Characters."""
REQUEST_WIDTH = 280


def request_of(text: str, width: int = REQUEST_WIDTH) -> str:
    """A prompt in short. After its opening, the sentences that ask for something get the room first."""
    pieces = list(pieces_of(_unwrapped(text), OPENING))
    prose = [each for each in pieces if each.kind != "code"]
    if sum(len(each.text) for each in prose) < _FEW_WORDS:  # What was pasted is then the request.
        prose = pieces
    asking = [each for each in prose[1:] if each.kind != "heading" and _ASKS.search(each.text)]
    told = joined(pieces, prose if len(text) > width else pieces, width)
    if all(each.text in told for each in asking):
        return told
    if not _ASKS.search(prose[0].text):
        at = pieces.index(prose[0])
        prose[0] = pieces[at] = prose[0]._replace(text=shortened(prose[0].text, width // 2))
    room, kept = width - len(prose[0].text), {id(prose[0])}
    for each in dict.fromkeys([*asking, *prose[1:]]):
        room -= len(each.text) + 3
        if room >= 0 or each is asking[0]:
            kept.add(id(each))
    return joined(pieces, [each for each in prose if id(each) in kept], width)


def plan_of(text: str, width: int = REQUEST_WIDTH) -> str:
    """A plan's title, and how it begins."""
    pieces = list(pieces_of(text[:OPENING]))
    return joined(pieces, pieces[:1] + [each for each in pieces[1:] if each.kind in ("sentence", "item")], width)


def sentences_of(text: str) -> list[str]:
    return [each.text for each in pieces_of(_unwrapped(text)) if each.kind != "code"]


def shortened(text: str, width: int) -> str:
    """Cut at the end of a sentence if one is near, and else between words."""
    if len(text) <= width:
        return text
    head = text[: width - 1]
    if (stop := head.rfind(". ")) > width * 0.6:
        return f"{head[: stop + 1]} …"
    head = (head.rpartition(" ")[0] if " " in head[width // 2 :] else head).rstrip(" ,;:…—-")
    return f"{head}…`" if head.count("`") % 2 else f"{head}…"


def first_clauses(sentence: str, width: int) -> str:
    """As many whole clauses as fit, if they fill a third of the width.

    They do not end within code, quotes or brackets, nor shortly before a "but" that would turn their sense.
    """
    ends = _CLAUSE_END.finditer(sentence, width // 3, width)
    # Punctuation is a surer sign than a word such as "and", which may be within a list.
    ranked = sorted(ends, key=lambda end: (not end[1] and end.start() > width // 2, end.start()), reverse=True)
    heads = (sentence[: end.start()] for end in ranked if " but " not in sentence[end.start() : width + 20])
    whole = (each for each in heads if not (each.count("`") % 2 or each.count('"') % 2 or breaks_off(each)))
    return next((each for each in whole if each.count("(") <= each.count(")")), "")


def breaks_off(words: str) -> bool:
    """Whether they end on one that needs more after it, as "with" does."""
    last = words.rstrip(": ").rpartition(" ")[2].lower()
    return last in _LEADING or (last in STOP_WORDS and last not in _CLOSING) or words.endswith(("ing:", "like this:"))


def _unwrapped(text: str) -> str:
    return text if "```" in text or len(text) > WHOLE else _WRAPPED.sub(" ", text)


def joined(every: list[TextPiece], chosen: Iterable[TextPiece], width: int) -> str:
    """As many whole pieces as fit, with an ellipsis where more than a heading stood between them."""
    places = {id(piece): index for index, piece in enumerate(every)}
    line, before = "", None
    for piece in chosen:
        if before is None:
            joint = ""
        elif any(each.kind != "heading" for each in every[places[id(before)] + 1 : places[id(piece)]]):
            joint = " " if line.endswith("…") else " … "
        elif before.text.endswith((".", ":", "!", "?", ",", "。")):
            joint = " "
        else:
            joint = "; " if before.kind != "heading" else ". " if ": " in before.text else ": "
        if len(line) + len(joint) + len(piece.text) > width:
            is_enough = len(line) > width * 0.4 and before and before.kind != "heading" and not line.endswith(":")
            return f"{line} …" if is_enough else shortened(line + joint + piece.text, width)
        line, before = line + joint + piece.text, piece
    return line
