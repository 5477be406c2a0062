"""Finds the files, commits, entities and topics that a text mentions.

The text is cut into tokens at C speed, and what each distinct token means is worked out once and remembered.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

from work_memory.capture.labels import vocabulary
from work_memory.util.memo import Memo

if TYPE_CHECKING:
    from work_memory.text.bulk_tokens import BulkTokens

MAX_EACH = 20
"""The most files, commits, entities or topics taken from one text."""

_LONGEST_TOKEN = 300
_REMEMBERED = 30_000
_LEXICON_SIZE = 100_000
_FILE, _COMMIT, _NAME, _IDENTIFIER, _TOPIC = "fcnit"
_Findings = tuple[str, ...]
"""Each is one of the five letters above, then the value."""

_SEPARATORS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "_./\\:-+#@~(%" else ord(" ") for byte in range(256)
)
_TECHNOLOGIES = {name.lower(): name for name in vocabulary.TECHNOLOGIES} | vocabulary.ALIASES
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall
_NAMES = re.compile(r"\w+").findall
_SPACED_SCRIPTS = re.compile(r"[!-~\u00c0-\u052f]+").findall
_HASH = re.compile(r"(?!\d+(?:e\d+)?$|[a-f]+\d?$|ed25519)(?:[0-9a-f]{7,12}|[0-9a-f]{40})").fullmatch
_DISTINCTIVE = re.compile(r"[A-Za-z][a-z]+(?:[A-Z]+[a-z]{2,}\d*)+[A-Z]*|[A-Za-z]{2,}\d*(?:_[A-Za-z]+\d*)+").fullmatch
_PATH = re.compile(r"(?:[A-Za-z]:(?=[/\\]))?[\w.~/\\@+-]+(?=$|:|#L)").match
_HOST = re.compile(r"(?:[\w-]+\.)+(?:com|org|net|io|dev|ai|co|app)/|www\.|//").match


class Extracted(NamedTuple):
    files: list[str]
    commit_refs: list[str]
    entities: list[str]
    topics: list[str]


class Extractor:
    """`topics` adds to the built-in ones: for each name, the words or phrases that bring it up."""

    def __init__(self, topics: Mapping[str, Sequence[str]] = {}) -> None:
        by_word: dict[str, _Findings] = {}
        self._phrases = []
        for topic, words in chain(vocabulary.TOPICS.items(), topics.items()):
            for word in map(str.lower, words):
                if word.isascii() and word.isalnum():
                    by_word[word] = (*by_word.get(word, ()), _TOPIC + topic)
                else:
                    self._phrases.append((_phrase(word), topic))
        self._meanings = _Meanings(by_word)
        self._lexicon: BulkTokens | None = None

    def __call__(self, text: str) -> Extracted:
        return self._sorted(chain.from_iterable(map(self._meanings.recall, _spaced(text).split())), text)

    def in_bulk(self, texts: Sequence[str]) -> list[Extracted]:
        """The same for each text, and faster over megabytes of them."""
        from work_memory.text.bulk_tokens import BulkTokens

        if self._lexicon is None or len(self._lexicon) > _LEXICON_SIZE:
            self._lexicon = BulkTokens(self._meanings.analyse)
        numbers, bounds = self._lexicon.read(list(map(_spaced, texts)))
        found = list(map(self._lexicon.meanings.__getitem__, numbers.tolist()))
        spans = pairwise(bounds.tolist())
        return [self._sorted(found[start:end], text) for (start, end), text in zip(spans, texts, strict=True)]

    def _sorted(self, found: Iterable[str], text: str) -> Extracted:
        files: list[str] = []
        commits: list[str] = []
        entities: list[str] = []
        topics: list[str] = []
        lists = {_FILE: files, _COMMIT: commits, _NAME: entities, _IDENTIFIER: entities, _TOPIC: topics}
        findings = dict.fromkeys(found)
        for finding in findings:
            lists[finding[0]].append(finding[1:])
        if len(entities) > MAX_EACH:  # identifiers give way to technologies and acronyms
            kept = set(sorted(entities, key=lambda entity: _NAME + entity not in findings)[:MAX_EACH])
            entities = [entity for entity in entities if entity in kept]
        if self._phrases:
            lowered = text.lower()
            topics = list(dict.fromkeys(topics + [topic for phrase, topic in self._phrases if phrase.search(lowered)]))
        return Extracted(files[:MAX_EACH], commits[:MAX_EACH], entities, topics[:MAX_EACH])


class _Meanings:
    """The findings of tokens."""

    def __init__(self, topics: dict[str, _Findings]) -> None:
        self._topics = topics
        self.recall = Memo(self.analyse, _REMEMBERED).__getitem__
        self._of_name = Memo(self._of_word, _REMEMBERED).__getitem__

    def analyse(self, token: bytes) -> _Findings:
        if token.isalnum() and len(token) <= _LONGEST_TOKEN:
            return self._of_word(token.decode())
        text = token.decode(errors="replace")
        bare = text.rstrip(".:-(").lstrip(":@")
        if not text.isascii() and (parts := _SPACED_SCRIPTS(text)) != [text]:
            # Chinese and Japanese put no spaces around a name, and neither do dashes and curly quotes.
            return tuple(chain.from_iterable(self.analyse(part.encode()) for part in parts))
        if len(token) > _LONGEST_TOKEN:
            return ()
        if bare.replace("_", "a").isalnum():
            return self._of_word(bare)
        return self._of_compound(bare, is_call=text.endswith("("))

    def _of_word(self, word: str) -> _Findings:
        lowered = word.lower()
        findings = self._topics.get(lowered, ())
        if lowered in _TECHNOLOGIES:
            return (_NAME + _TECHNOLOGIES[lowered], *findings)
        if word == lowered and word.isalpha():
            return findings
        if word in vocabulary.CAPITALISED_TECHNOLOGIES or _is_acronym(word):
            return (_NAME + word, *findings)
        if word in vocabulary.FILE_NAMES:
            return (_FILE + word, *findings)
        if _HASH(word):
            return (_COMMIT + word,)
        if _DISTINCTIVE(word):
            for part in _WORDS(word):
                findings += self._topics.get(part.lower(), ())
            return (_IDENTIFIER + word, *findings) if 8 <= len(word) <= 60 else findings
        return findings

    def _of_compound(self, token: str, is_call: bool) -> _Findings:
        """A token with signs in it: a path, a URL, an attribute, a hyphenated word, or a name such as C++."""
        if technology := _TECHNOLOGIES.get(token.lower()):
            return (_NAME + technology,)
        if "://" in token or (("/" in token or token.startswith("www.")) and _HOST(token)):
            commit = token.partition("/commit/")[2]
            return (_COMMIT + commit,) if _HASH(commit) else ()
        if ".." in token and all(map(_HASH, ends := re.split(r"\.{2,3}", token))):
            return tuple(_COMMIT + end for end in ends)
        inner: list[str] = []
        for name in _NAMES(token):
            inner += self._of_name(name)
        if not is_call and (file := _file(token)):
            return (_FILE + file, *[finding for finding in inner if finding[0] == _TOPIC])
        if not inner:
            return ()
        if token.startswith("#") or token.count("-") > 3:  # a colour or a UUID
            return tuple([finding for finding in inner if finding[0] == _TOPIC])
        return tuple([finding for finding in inner if finding[0] not in (_COMMIT, _FILE)])


def _spaced(text: str) -> bytes:
    """An opening bracket stays on the token before it, which tells the call `response.json(` from a file."""
    return text.encode("utf-8", "replace").translate(_SEPARATORS).replace(b"(", b"( ")


def _is_acronym(word: str) -> bool:
    return (
        2 <= len(word) <= 5
        and word.isupper()
        and word.isascii()
        and word.rstrip("23").isalpha()
        and (word.isalpha() or word in ("S3", "EC2", "HTTP2"))
        and word not in vocabulary.NOT_ACRONYMS
    )


def _file(token: str) -> str | None:
    """The path in a token such as `src/auth.py:12`, if it names a file."""
    match = _PATH(token)
    if not match:
        return None
    path = match[0].replace("\\", "/").removeprefix("./")
    folder, _, name = path.rpartition("/")
    stem, _, extension = name.rpartition(".")
    if name in vocabulary.FILE_NAMES or stem in (".env", "Dockerfile"):
        return path
    if not stem or path[0] in "-+" or "@" in name or name.lower() in _TECHNOLOGIES:
        return None
    if extension.lower() in vocabulary.EXTENSIONS:
        is_attribute = not folder and stem.partition(".")[0] in vocabulary.OBJECTS
        return None if is_attribute else path
    is_c_source = extension in ("c", "h") and len(stem) > 2 and stem not in vocabulary.OBJECTS and "." not in stem
    return path if is_c_source or (folder and extension in vocabulary.PATH_EXTENSIONS) else None


def _phrase(words: str) -> re.Pattern[str]:
    """Matches on word boundaries, except in scripts that are written without spaces."""
    first, *rest = map(re.escape, words.split())
    # The boundary is checked after the first word, so that the search can skip ahead to that word.
    start = rf"{first}(?<!\w{first})" if words[0] < "\u0e00" else first
    return re.compile(r"[\s_-]+".join([start, *rest]) + (r"(?!\w)" if words[-1] < "\u0e00" else ""))
