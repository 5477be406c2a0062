"""Which parts of an event are embedded."""

import re
from itertools import pairwise

from work_memory.model import Json

CHUNK = 700
MAX_CHUNKS = 6
_MIN_WORDS = 3
_FENCED = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
_MARKUP = re.compile(r"[*#`|>=_~-]{2,}|[`|#]")
_WORD = re.compile(r"\w+")


def chunks_of(record: Json) -> list[str]:
    """Passages of prose. Code and commands that worked are left to word search, which finds them better."""
    if record.get("event_type") == "command" and not record.get("exit_code"):
        return []
    rationale = (record.get("knowledge") or {}).get("rationale", "")
    text = f"{record.get('title', '')}\n{record.get('text', '')[: 20 * CHUNK * MAX_CHUNKS]}\n{rationale}"
    text = " ".join(_MARKUP.sub(" ", _FENCED.sub(" ", text)).split())
    if text.isascii() and len(_WORD.findall(text[:100])) < _MIN_WORDS and len(text) < 100:
        return []
    count = -(-len(text) // CHUNK)
    cuts = [0, *(_sentence_end(text, len(text) * part // count) for part in range(1, count)), len(text)]
    chunks = [text[start:end].strip() for start, end in pairwise(cuts) if start < end]
    # A long turn says what it wants at its start, and what came of it at its end.
    return chunks if len(chunks) <= MAX_CHUNKS else chunks[: MAX_CHUNKS - 2] + chunks[-2:]


def _sentence_end(text: str, near: int) -> int:
    low, high = max(0, near - CHUNK // 6), near + CHUNK // 6
    return text.find(". ", low, high) + 1 or text.find(" ", near, high) + 1 or near
