"""Regular expressions that cost nothing until they are used."""

import re
from typing import cast


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, for a module that a hook or a search loads and uses only in part.

    Call the result's own methods. Functions such as `re.sub` do not take it.
    """
    return cast("re.Pattern[str]", _LazyPattern(source, flags))


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        """The compiled pattern's attribute, which is kept here so that later calls go straight to it."""
        found = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, found)
        return found
