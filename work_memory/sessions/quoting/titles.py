"""A title for a prompt or a plan: the first thing that it says in words, as a whole sentence or whole clauses."""

import re
from itertools import islice

from work_memory.sessions.quoting import breaks_off, first_clauses, shortened
from work_memory.sessions.quoting.pieces import OPENING, is_filler, pieces_of
from work_memory.util.patterns import lazy_pattern

_POLITE = lazy_pattern(
    r"(?:(?:ok(?:ay)?|so|now|hey|hi|please|great|also|and|then|(?:can|could|would) (?:you|we)|let'?s"
    r"|i think (?:we|you) should|the user(?:'s \w+ request (?:was|is)| want(?:ed|s)| asked(?: me)?) to"
    r"|i(?: want| need|'d like| would like)(?: you)? to)\b[ ,.!-]+)+"
    r"|/[\w:-]+ (?=\w+ \w+ \w)|(?:implementation )?plan ?[:—–-] ",
    re.IGNORECASE,
)
_PASTED = lazy_pattern(r"[$❯%] |\[[^\]]*\] |\w+=\S|\d\d:\d\d|\S+:\d+:\d+|-|(?:\S+ ){1,3}--?\w")
"""How a command line or a line of a log begins."""
_HOST = lazy_pattern(r"https?://[^/\s]+/(?=\S+/(?:pull|issues?|merge_requests)/)")
_FEW_WORDS, _LOOKED_AT = 14, 12
"""Characters, and sentences."""
TITLE_WIDTH = 96


def title_of(text: str) -> str:
    """Without "can you", and without what was pasted before or after it, unless there is nothing else."""
    prose = (each for each in pieces_of(text[:OPENING]) if each.kind != "code" and not is_filler(each))
    sentences = [_plain(each.text) for each in islice(prose, _LOOKED_AT)] or [" ".join(text[:200].split())]
    title = ""
    for sentence in [each for each in sentences if not _is_pasted(each)] or sentences:
        title = f"{title}{' ' if title.endswith((':', '.', '!', '?')) else ': '}{sentence}" if title else sentence
        if len(title) >= _FEW_WORDS:
            break
    title = re.sub(r"(?<=.{14}): (?:\[|[$❯] ).*", "", title).rstrip("., ")
    title = title.rstrip(": ") + "…" * (title.endswith(":") and breaks_off(title))
    if len(title) > TITLE_WIDTH:
        title = first_clauses(title, TITLE_WIDTH) or shortened(title, TITLE_WIDTH)
    first = title.partition(" ")[0].rstrip(":,!")
    return title[0].upper() + title[1:] if first.isalpha() and first.islower() else title


def _plain(sentence: str) -> str:
    if found := _POLITE.match(sentence):
        is_request = re.search("(?:can|could|would) (?:you|we)", found[0], re.IGNORECASE)
        sentence = sentence[found.end() :].rstrip("? " if is_request else " ")
    return (_HOST.sub("", sentence) if "://" in sentence else sentence).replace("`", "")


def _is_pasted(sentence: str) -> bool:
    """Some people type after a prompt sign, so plain words are never taken for a paste."""
    words = sentence.split()
    worded = sum(each.strip(".,:;?!'\"()").isalpha() for each in words)
    return 4 * worded < 3 * len(words) and bool(_PASTED.match(sentence))
