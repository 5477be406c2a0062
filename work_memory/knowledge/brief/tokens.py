"""A count of tokens that errs on the high side, with no tokenizer installed.

`word_pieces.txt` lists runs of letters or of signs that are one token for GPT-2, cl100k and o200k (`_` is a space).
It is derived from those three vocabularies, which OpenAI publishes under the MIT licence.
Everything else is charged close to its worst case: a token for each two digits and for each byte beyond ASCII.
"""

from bisect import bisect
from functools import cache, lru_cache
from math import ceil
from pathlib import Path

from work_memory.util.patterns import lazy_pattern

_RUNS = lazy_pattern(r" ?[A-Za-z]+| ?[0-9]+| ?_| ?[!-/:-@\[-^`{-~]+| ?[…—–→“”]|[^ -~]| ")
_LONGEST_PIECE = 16


def count_tokens(text: str) -> int:
    """The counts of a text's lines add up to the count of the whole."""
    return sum(ceil(sum(map(_cost, _RUNS.findall(line)))) for line in text.splitlines(keepends=True))


@lru_cache(maxsize=16384)
def _cost(run: str) -> float:
    bare = run.removeprefix(" ")
    if bare in "_…—–":
        return 1
    if not bare.isascii():
        return 2 if bare in "→“”’" or "\u3041" <= bare <= "\u30fc" else len(bare.encode(errors="replace"))
    if bare.isdigit():
        return max(ceil(len(run) / 2), len(run) - len(bare) + ceil(len(bare) / 3))  # cl100k keeps the space apart
    rest, count = run.replace(" ", "_"), 0
    while rest:
        sizes = range(min(len(rest), _LONGEST_PIECE), 1, -1)
        rest = rest[next((size for size in sizes if _is_piece(rest[:size])), 1) :]
        count += 1
    # A tokenizer does not look for the longest piece, so it may need more of them.
    return min(len(bare), count + (count - 1) / 3)


def _is_piece(text: str) -> bool:
    """The file is sorted. A set of all its pieces would take a hook longer to build than these searches take."""
    lines = _lines()
    return f" {text} " in f" {lines[bisect(lines, f'{text} ~~') - 1]} "


@cache
def _lines() -> list[str]:
    return Path(__file__).with_name("word_pieces.txt").read_text(encoding="ascii").splitlines()
