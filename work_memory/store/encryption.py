"""The encrypted form of a file of records: a header line, then one line for each sealed block of records."""

import hmac
import os
import unicodedata
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import orjson
import zstandard

from work_memory.errors import InputError
from work_memory.store import archive

SCRYPT_COST = 2**17
_FORMAT = b"work-memory-encrypted-1"
_BLOCK_BYTES = 1_000_000
_NONCE = 12


class PassphraseError(InputError):
    """The passphrase is missing or wrong."""


@dataclass(frozen=True)
class Key:
    salt: bytes
    secret: bytes = field(repr=False)

    @classmethod
    def derive(cls, passphrase: str, salt: bytes | None = None) -> Self:
        """Without a salt, a new key."""
        from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

        if not passphrase:
            raise PassphraseError("the passphrase is empty")
        salt = salt or os.urandom(16)
        typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass")
        return cls(salt, Scrypt(salt, 32, SCRYPT_COST, 8, 1).derive(typed))

    @classmethod
    def unlock(cls, passphrase: str, header: bytes) -> Self | None:
        """The key of the file with this first line, if the passphrase is right."""
        key = cls.derive(passphrase, salt) if (salt := salt_of(header)) else None
        return key if key and key.header.strip() == header.strip() else None

    @property
    def header(self) -> bytes:
        check = hmac.digest(self.secret, _FORMAT, "sha256")[:16]
        return orjson.dumps({"format": _FORMAT.decode(), "salt": self.salt.hex(), "check": check.hex()}) + b"\n"

    def seal(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        for block in archive.batched(lines, _BLOCK_BYTES):
            nonce = os.urandom(_NONCE)
            sealed = AESGCM(self.secret).encrypt(nonce, zstandard.compress(b"".join(block)), _FORMAT)
            yield b64encode(nonce + sealed) + b"\n"

    def open(self, line: bytes) -> list[bytes] | None:
        """The records in one sealed line, or None if it was damaged or forged."""
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        with suppress(InvalidTag, ValueError, zstandard.ZstdError):
            data = b64decode(line)
            packed = AESGCM(self.secret).decrypt(data[:_NONCE], data[_NONCE:], _FORMAT)
            if 0 <= zstandard.frame_content_size(packed) <= archive.MAX_LINE:
                return [each + b"\n" for each in zstandard.decompress(packed).split(b"\n") if each]
        return None


def salt_of(header: bytes) -> bytes | None:
    with suppress(ValueError, KeyError, TypeError):
        fields = orjson.loads(header)
        return bytes.fromhex(fields["salt"]) if fields["format"] == _FORMAT.decode() else None
    return None
