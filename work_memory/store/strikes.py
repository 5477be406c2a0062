"""Strikes: finding and removing a string of which only a salted hash and the length are known.

Hashing every window of every line would be far too slow. So a strike also holds one salted byte, computed from three
bytes of the string, which can be computed for all windows at once; only one window in 256 is left to hash.
"""

import os
import re
from collections.abc import Iterable
from hashlib import sha256, shake_256
from typing import Any, Self

import orjson

from work_memory.model import Json

MARK = "[REDACTED:forgotten]"
_STRUCTURE = {"record", "id", "event_id", "event_type", "timestamp", "role", "channel", "action", "same_as"}
_STRUCTURE |= {"repo_key", "key", "kind", "type", "into", "sighting", "into_sighting", "apart", "rest"}
_EXTRACTED = ("entities", "topics", "files", "commit_refs")


class Strike:
    def __init__(self, data: Json) -> None:
        self.data = data
        self._salt = bytes.fromhex(data["salt"])
        self._table = shake_256(self._salt).digest(256)

    @classmethod
    def of(cls, text: str) -> Self:
        spelled, salt = spelling(text), os.urandom(16)
        strike = cls({"salt": salt.hex(), "length": len(spelled), "sha256": sha256(salt + spelled).hexdigest()})
        strike.data["hint"] = strike._hints(spelled)[0]
        return strike

    def find(self, folded: bytes) -> bytes | None:
        """The string's spelling, if it is in these lower-cased bytes."""
        length, hint, salt = self.data["length"], self.data["hint"], self._salt
        digest, find, at = bytes.fromhex(self.data["sha256"]), self._hints(folded).find, -1
        while (at := find(hint, at + 1)) >= 0:
            if sha256(salt + folded[at : at + length]).digest() == digest:
                return folded[at : at + length]
        return None

    def _hints(self, folded: bytes) -> bytes:
        length: int = self.data["length"]
        mapped = int.from_bytes(folded.translate(self._table), "little")
        return (mapped ^ mapped >> 8 * (length // 2) ^ mapped >> 8 * (length - 1)).to_bytes(len(folded), "little")


def spelling(text: str) -> bytes:
    """The text as it stands inside a lower-cased line. The index folds case, so a strike must."""
    return orjson.dumps(text)[1:-1].lower()


def struck(record: Json, spellings: Iterable[bytes]) -> Json:
    """The record with a mark in place of each of the strings, and without the labels extracted from them."""
    if record["record"] == "tombstone":
        return record
    texts = sorted((orjson.loads(b'"%s"' % each) for each in spellings), key=lambda text: (-len(text), text))
    pattern = re.compile("|".join(map(re.escape, [MARK, *texts])), re.IGNORECASE | re.ASCII)

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: each if name in _STRUCTURE else clean(each) for name, each in value.items()}
        if isinstance(value, list):
            return [clean(each) for each in value]
        return pattern.sub(MARK, value) if isinstance(value, str) else value

    result: Json = clean(record)
    if record["record"] != "title" and "target" in record:
        result["target"] = record["target"]
    if result == record:
        return record
    rest = f"{result.get('title', '')}\n{result.get('text', '')}".lower()
    gone = "\n".join(texts).lower()
    for name in result.keys() & _EXTRACTED:
        result[name] = [each for each in result[name] if each.lower() not in gone or each.lower() in rest]
    if "text" in record:
        result.setdefault("length", len(record["text"]))
    return result
