"""How text becomes index terms. Any change in the result needs a new `schema.VERSION`.

Text is split into tokens at C speed, and each distinct token is analysed once.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache, reduce
from itertools import chain
from operator import iadd

import Stemmer

from work_memory.model import Json, place_of
from work_memory.text.english import BASE_FORMS, STOP_WORDS
from work_memory.util.memo import Memo

MAX_TERM = 80
_KEPT = b"_-.'+#"
_PLAIN = re.compile(rb"(?:[A-Z][a-z])?[a-z0-9]*").fullmatch
_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in _KEPT else 32 for byte in range(256))

_UNSPACED = "\u0e00-\u0eff\u3040-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"  # Thai, Lao, Japanese, Chinese, Korean
_CHUNK = r"[a-zA-Z](?:\+\+|#(?![a-zA-Z0-9]))|{0}+(?:[-.']{0}+)*"
_ASCII_CHUNK = re.compile(_CHUNK.format(r"\w"))
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[^A-Z_-]+")
_CONTRACTION = re.compile(r"^\w+n't$|'(?:s|m|d|ll|re|ve)$", re.IGNORECASE)
_FOLDS = dict.fromkeys(range(0x300, 0x370)) | str.maketrans("øØłŁđĐı’", "oOlLdDi'")
_stemmer = Stemmer.Stemmer("english", 0)

SINGLE_FACETS = {"branch": "branch", "source": "source", "event_type": "type", "role": "role"}
LIST_FACETS = {"tags": "tag", "entities": "entity", "topics": "topic", "files": "file", "commit_refs": "commit"}


@cache
def word_rules() -> str:
    """What shapes the terms from outside this code. Some releases of the stemmer state an older release's number."""
    stems = _stemmer.stemWords(["internal", "university", "evening", "added", "biologist", "generously", "pasting"])
    return " ".join([Stemmer.version(), unicodedata.unidata_version, *stems])


def spaced(text: str) -> bytes:
    """The text's tokens, with only spaces between them."""
    return text.encode(errors="replace").translate(_SPACES)


def tokenize(text: str) -> list[bytes]:
    return spaced(text).split()


def fold(text: str) -> str:
    """Without accents and compatibility forms."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).translate(_FOLDS))


def stem(word: str) -> str:
    """A word in capitals may be an acronym, such as SAT, so it is taken for no verb's past form."""
    folded = word.casefold()
    stemmed: str = _stemmer.stemWord(folded if word.isupper() else BASE_FORMS.get(folded, folded))
    return stemmed


def words_of(token: bytes) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each word in a token: its spelling, its terms as a whole, and the terms of its parts.

    `getUserToken` is `getusertoken` as a whole, and `get`, `user` and `token` in parts.
    A run of Chinese or Japanese is its pairs of characters as a whole, and single characters in parts.
    """
    text = fold(token.decode())
    for chunk in (_ASCII_CHUNK if text.isascii() else _any_chunk()).findall(text):
        if not chunk.isascii() and is_unspaced(chunk[0]):
            yield chunk, [chunk[at : at + 2] for at in range(len(chunk) - 1)], list(chunk)
            continue
        if "'" in chunk:
            chunk = _CONTRACTION.sub("", chunk).replace("'", "-")
        parts: list[str] = []
        wholes = []
        for piece in chunk.split("."):
            parts += (own := _PART.findall(piece))
            if len(own) > 1 and len(whole := "".join(own)) <= MAX_TERM:
                wholes.append(stem(whole))
        if "." in chunk and len(whole := "".join(parts)) <= MAX_TERM:
            wholes.append(stem(whole))
        yield chunk, wholes, [*filter(None, map(_term_of_part, parts))]


def _term(word: str) -> str:
    """Empty for a stop word, unless it is in capitals: then it may be a name such as CAN or IT."""
    is_kept = len(word) <= MAX_TERM and (word.lower() not in STOP_WORDS or (len(word) > 1 and word.isupper()))
    return stem(word) if is_kept else ""


_term_of_part = Memo(_term, 20_000).__getitem__


def is_unspaced(character: str) -> bool:
    return any(low <= character <= high for low, high in re.findall(r"(.)-(.)", _UNSPACED)) or character == "\u30fc"


@cache
def _any_chunk() -> re.Pattern[str]:
    letter = f"(?:[^\\W{_UNSPACED}]|[\u0900-\u0dff])"  # Indic vowel signs are not word characters to `re`
    return re.compile(f"[{_UNSPACED}]+|{_CHUNK.format(letter)}")


def analyse(token: bytes) -> tuple[str, ...]:
    """The terms of one token."""
    if _PLAIN(bare := token.strip(b".-'_")):
        return (term,) if (term := _term(bare.decode())) else ()
    found: list[str] = []
    for _, wholes, parts in words_of(bare):
        found += wholes + parts
    return tuple(found)


terms_of = Memo(analyse, 85_000).__getitem__
"""`analyse`, remembered."""


def count_terms(text: str) -> Counter[str]:
    terms: list[str] = []
    return Counter(reduce(iadd, map(terms_of, tokenize(text)), terms))


def indexed_text(record: Json) -> str:
    """What an event's terms come from. A label counts once more than the text has it, which spares looking for it."""
    return "\n".join([*said_in(record), *labels_of(record)])


def said_in(record: Json) -> list[str]:
    """An event's text, then its title and the details of its knowledge."""
    said = [record.get("text", ""), record["title"]] if "title" in record else [record.get("text", "")]
    if knowledge := record.get("knowledge"):
        # It can come from an outside file in any shape, and a record that cannot be indexed would block the store.
        details = (knowledge.get(name) for name in ("rationale", "alternatives", "constraints", "symbols"))
        listed = chain.from_iterable(each if isinstance(each, list) else [each] for each in details)
        said += [each for each in listed if isinstance(each, str)]
    return said


def labels_of(record: Json) -> list[str]:
    get = record.get
    return [*get("files", ()), *get("commit_refs", ()), *get("entities", ()), *get("tags", ())]


def facet(name: str, value: str) -> str:
    """The term by which a filter finds events. No word has a colon, so the two cannot meet."""
    return f"{name}:{value if name in ('branch', 'source') else value.casefold()}"


@lru_cache(maxsize=256)
def _single_facets(*values: str | None) -> list[str]:
    return [facet(name, value) for name, value in zip(SINGLE_FACETS.values(), values, strict=True) if value is not None]


def facets_of(record: Json) -> list[str]:
    found = [facet("repo", place_of(record)), *_single_facets(*map(record.get, SINGLE_FACETS))]
    for key, name in LIST_FACETS.items():
        if key in record:
            for value in record[key]:
                found.append(facet(name, value))
    if knowledge := record.get("knowledge"):
        found.append(facet("kind", str(knowledge.get("kind"))))
        found.append(facet("scope", "global" if knowledge.get("global") is True else "project"))
    return found


def spaced_words(text: str) -> str:
    """The text's words in lower case, each between spaces, so that one such text holds another only by whole words."""
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
