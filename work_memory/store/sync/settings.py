"""Which folder a store syncs through. This is kept beside the index, so that it outlives it."""

from pathlib import Path
from typing import NamedTuple

import orjson

from work_memory.errors import StoreError
from work_memory.paths import Paths
from work_memory.util.files import write_atomically


class Settings(NamedTuple):
    folder: Path
    encrypted: bool = False
    """Once set it stays, so that a folder which was emptied or rolled back still gets no plaintext."""


def load(paths: Paths) -> Settings | None:
    try:
        saved = orjson.loads(settings_file(paths).read_bytes())
        return Settings(paths.home or Path(saved["folder"]), saved["encrypted"])
    except (FileNotFoundError, NotADirectoryError):
        return Settings(paths.home) if paths.home else None
    except (ValueError, KeyError, TypeError):
        raise StoreError(
            f"{settings_file(paths)} is damaged; delete it and run `work-memory sync --folder DIR`"
        ) from None


def save(paths: Paths, settings: Settings) -> None:
    write_atomically(settings_file(paths), orjson.dumps(settings._asdict(), default=str))


def settings_file(paths: Paths) -> Path:
    return paths.data / "sync.json"


def lock_file(paths: Paths) -> Path:
    """Held for an exchange, and never taken while the store's own lock is."""
    return paths.data / "sync.lock"


def key_file(paths: Paths) -> Path:
    return paths.data / "sync.key"
