"""The keys of an encrypted folder. It has several if machines turned encryption on before they saw each other."""

from collections.abc import Iterable

import orjson

from work_memory.paths import Paths
from work_memory.store.encryption import Key, PassphraseError, salt_of
from work_memory.store.sync.settings import key_file
from work_memory.util.files import write_atomically


def load(paths: Paths) -> list[Key]:
    """This machine's keys. It writes with the first."""
    try:
        saved = orjson.loads(key_file(paths).read_bytes())
        return [Key(bytes.fromhex(salt), bytes.fromhex(secret)) for salt, secret in saved]
    except (FileNotFoundError, ValueError, TypeError):
        return []


def save(paths: Paths, keys: list[Key]) -> None:
    write_atomically(key_file(paths), orjson.dumps([[key.salt.hex(), key.secret.hex()] for key in keys]))


def unknown(keys: list[Key], headers: Iterable[bytes]) -> set[bytes]:
    """The headers that none of the keys opens."""
    return {header.strip() for header in headers if salt_of(header)} - {key.header.strip() for key in keys}


def unlock(keys: list[Key], headers: list[bytes], passphrase: str) -> list[Key]:
    """The keys, with those that the passphrase adds. `headers` are the first lines of the folder's encrypted files."""
    if not headers and not keys:
        return [Key.derive(passphrase)]
    if not keys and not unknown(keys, headers):
        raise PassphraseError("the folder's encrypted files have not fully arrived; try again when they have")
    locked = sorted(unknown(keys, headers))
    opened = [key for header in locked if (key := Key.unlock(passphrase, header))]
    if not opened and (locked or not any(Key.unlock(passphrase, key.header) for key in keys)):
        raise PassphraseError("that is not the passphrase of the sync folder; nothing was changed")
    return keys + opened
