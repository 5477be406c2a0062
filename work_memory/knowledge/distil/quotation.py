"""Finding an agent's quotation in the event that it cites."""

import re
from collections.abc import Sequence

from work_memory.errors import InputError
from work_memory.model import Event, Json
from work_memory.store.index.snapshot import Snapshot

MIN_WORDS = 4
MAX_QUOTATION = 1_000
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
# The agent is not shown a link's target, a list's numbers, a code block's language or a table's header.
_MARKDOWN_WORDS = re.compile(
    r"(?<=\])\([^()\s]{1,500}\)|^[ \t#*]*+\d{1,3}[.)](?=\s)|^[ \t]*+```\w+$|^ *+\|.*+(?=\n *+\|[-|: ]++$)", re.MULTILINE
)


def quoted_event(snapshot: Snapshot, quotation: str, evidence: Sequence[Json]) -> tuple[Event, list[int]]:
    """The cited event that has the quotation, and where. Only that place is kept, so that `forget` stays whole."""
    if len(quotation) > MAX_QUOTATION:
        raise InputError(f"the quote has {len(quotation):,} characters; the limit is {MAX_QUOTATION:,}")
    if len(_WORD.findall(quotation)) < MIN_WORDS:
        raise InputError(f"the quote must have at least {MIN_WORDS} words")
    cited = (snapshot.event(each["ref"]) for each in evidence if each["type"] not in ("commit", "file"))
    events = [event for event in cited if event and not event.knowledge]
    if not events:
        raise InputError("a quote needs as evidence the id of the turn or command that it is from")
    for event in events:
        if span := find_quotation(event.text, quotation):
            return event, span
    raise InputError(
        f"not stored: the quote is not in {', '.join(event.event_id[:8] for event in events)}. "
        "Copy one unbroken run of words from the line with that id, without crossing a …"
    )


def find_quotation(text: str, quotation: str) -> list[int] | None:
    """Its start and end. The words must be the same and in a row; letter case, signs and Markdown do not count."""
    wanted = " ".join(word.casefold() for word in _WORD.findall(quotation))
    for form in (text, _MARKDOWN_WORDS.sub(lambda found: " " * len(found[0]), text)):
        words = list(_WORD.finditer(form))
        said = " ".join(["", *(word[0].casefold() for word in words), ""])
        if (at := said.find(f" {wanted} ")) >= 0:
            first = said.count(" ", 0, at)
            return [words[first].start(), words[first + wanted.count(" ")].end()]
    return None
