"""The telling part of a failed command's output. Text that will be stored is redacted before it comes here."""

import re

from work_memory.sources.parsing.cleaning import TELLING

MAX_FAILURE = 1500
"""Characters kept of a failed command's output."""
_MAX_LINE = 400
_TELLING_IN_LOWER_CASE = re.compile(TELLING.pattern.lower())  # several times as fast as ignoring case


def failure_excerpt(output: str) -> str:
    """The end of the output, and before that the lines that name an error."""
    lines = [kept for line in output.split("\n") if (kept := line.rstrip())]
    if sum(map(len, lines)) + len(lines) <= MAX_FAILURE:
        return "\n".join(lines)
    lines = [line if len(line) <= _MAX_LINE else f"{line[:_MAX_LINE]} …" for line in lines]
    chosen: set[int] = set()
    used = 0
    backwards = range(len(lines) - 1, -1, -1)
    telling = (index for index, line in enumerate(lines) if _TELLING_IN_LOWER_CASE.search(line.lower()))
    for candidates, budget in ((backwards, MAX_FAILURE // 3), (telling, MAX_FAILURE), (backwards, MAX_FAILURE)):
        for index in candidates:
            if index not in chosen:
                cost = len(lines[index]) + len("…\n\n")
                if used + cost > budget:
                    break
                chosen.add(index)
                used += cost
    return "\n".join(("" if not i or i - 1 in chosen else "…\n") + lines[i] for i in sorted(chosen))
