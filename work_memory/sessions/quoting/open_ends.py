"""What an answer leaves open: work that is still to do, a question to the user, or a step that it only announces."""

import re

from work_memory.sessions.quoting import joined, shortened
from work_memory.sessions.quoting.pieces import TextPiece, pieces_of, prose_of
from work_memory.util.patterns import lazy_pattern

_LEFT_HEADING = lazy_pattern(
    r"(?:suggested |recommended )?(?:next(?: steps?)?|to-?dos?|(?:what(?:'s| is) )?(?:left|remaining|remains)"
    r"(?: work| to do| tasks| steps)?|not (?:yet )?done|still (?:open|to do|missing)|open (?:items|questions))\W*",
    re.IGNORECASE,
)
_NEXT = lazy_pattern(r"(?:next(?: steps?| action| up)?|todo|remaining(?: work)?|left): ", re.IGNORECASE)
_LEFT = lazy_pattern(
    r"^(?:the )?(?:next(?: steps?| action| up)?|todo|remaining(?: work)?|left)(?::| is\b| would be\b| are\b|,)"
    r"|^(?:what(?:'s| is) left|what remains|still to do)\b|\b(?:is|are|remains?) (?:still )?(?:to do|to be done)\b"
    r"|\bstill (?:fails?|failing|needs? to|ha(?:s|ve) to)\b|\bnot (?:yet (?:been )?\w+ed|done yet|\w+ed yet)\b"
    r"|\b(?:i|we) (?:have ?n[o']t|did ?n[o']t|could ?n[o']t) (?:yet|run|test|verif|commit|push|finish|get to)"
    r"|\byou(?:'ll| will)? (?:still )?need to\b",
    re.IGNORECASE,
)
_ABOUT_TO = lazy_pattern(r"\b(?:let me|let's|I['’](?:ll|m \w+ing)|I (?:will|need to))\b|:\Z|^Now\b", re.IGNORECASE)
_OFFER = lazy_pattern(r"\b(?:want|shall|should|would you|do you|which|ready to)\b", re.IGNORECASE)
_EMPTY_OFFER = lazy_pattern(r"\b(?:anything|something) else\b|what would you like", re.IGNORECASE)
_WAITS = lazy_pattern(r"\bwait(?:ing)? (?:for|on)\b(?! you)|\bstill (?:waiting|running)\b", re.IGNORECASE)
_GOES_ON = lazy_pattern(
    r"(?:^|\. )(?:now \w+ing|(?:now )?let me (?!know)|I need to)(?:(?![.!?]\s).)*\Z",
    re.IGNORECASE,
)
_SHORT_ANSWER = 300
"""Characters."""


def left_in(text: str, width: int = 200) -> list[tuple[str, str]]:
    """What an answer says is still to do, and the question that it ends on, each with a label."""
    pieces = prose_of(list(pieces_of(text)))
    found = []
    for at, piece in enumerate(pieces):
        following = pieces[at + 1 :]
        if _LEFT_HEADING.fullmatch(piece.text):
            end = next((index for index, each in enumerate(following) if index and each.kind == "heading"), None)
            found.append(("Next", joined(pieces, [piece, *following[:end]], width + 60)))
            break
        if piece.kind == "sentence" and _LEFT.search(piece.text) and not piece.text.endswith("?"):
            said = joined(pieces, [piece, *following[: 3 * piece.text.endswith(":")]], width)
            # Only the agent's own word makes it the next step.
            found.append(("Next", said[named.end() :]) if (named := _NEXT.match(said)) else ("Also said", said))
    return found[-2:] + ([("Asked the user", offer)] if (offer := _offer(pieces, width)) else [])


def offer_in(text: str, width: int) -> str:
    """The question with which an answer ends by offering more work, if any."""
    return _offer(prose_of(list(pieces_of(text))), width)


def _offer(pieces: list[TextPiece], width: int) -> str:
    questions = [each.text for each in pieces[-2:] if each.text.endswith(("?", "？"))]
    return next(
        (shortened(each, width) for each in questions if _OFFER.search(each) and not _EMPTY_OFFER.search(each)), ""
    )


def is_narration(text: str) -> bool:
    """Whether it only says what the agent is about to do."""
    return len(text) < 60 or (len(text) < 400 and bool(_ABOUT_TO.search(text)))


def is_waiting(text: str) -> bool:
    """Whether it only says that other work has to finish first, or ends by announcing its next step."""
    return awaits_others(text) or (len(text) < _SHORT_ANSWER and bool(_GOES_ON.search(text)))


def awaits_others(text: str) -> bool:
    return len(text) < _SHORT_ANSWER and bool(_WAITS.search(text))
