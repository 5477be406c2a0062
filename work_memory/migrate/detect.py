"""Noticing a store of work-memory-mcp 0.1.0 that has not been taken in as it is now."""

from contextlib import suppress
from pathlib import Path

import orjson

from work_memory.errors import WorkMemoryError
from work_memory.model import Json
from work_memory.paths import Paths
from work_memory.store import old_files
from work_memory.store.store import Store
from work_memory.util import mounts
from work_memory.util.files import write_atomically


def take_in(store: Store) -> None:
    """Where there is nothing new, this costs a few `stat` calls."""
    with store.snapshot():  # opening the index moves aside what is in its way
        pass
    found = _stamps_in_time(store.paths)
    known = _known(store.paths) if found else {}
    for folder, stamp in found.items():
        if known.get(folder, {}).get("stamp") != stamp:
            try:
                known[folder] = {"stamp": stamp, "events": _migrate(store, Path(folder))}
                write_atomically(_file(store.paths), orjson.dumps(known))
            except (WorkMemoryError, OSError) as error:
                store.tell(f"The 0.1.0 store in {folder} has not been taken in: {error}")


def taken(paths: Paths) -> list[Json]:
    """The 0.1.0 stores that were taken in and whose unredacted files are still there."""
    known = _known(paths)
    present = _stamps_in_time(paths) if known else {}
    return [{"path": folder, "events": each["events"]} for folder, each in known.items() if folder in present]


def _migrate(store: Store, folder: Path) -> int:
    from work_memory.config import load_config
    from work_memory.migrate.convert import Migration

    migration = Migration(store, load_config(store.paths.config))
    migration.take_folder(folder)
    if migration.added:
        store.tell(
            f"Took in {migration.added:,} events from work-memory-mcp 0.1.0. Its files in {folder} are unchanged and"
            " unredacted: delete them when you no longer need them."
        )
    for problem in migration.problems:
        store.tell(f"In the 0.1.0 store in {folder}, {problem}.")
    return migration.events


def _stamps_in_time(paths: Paths) -> dict[str, list[int]]:
    """With `WORK_MEMORY_HOME`, the old files lie in the sync folder, which may hang."""
    found: dict[str, list[int]] = {}
    for folder in old_files.folders(paths):
        if folder != paths.home or not mounts.silent_folder(folder):
            stamp = []
            for name in (old_files.DATABASE, old_files.ARCHIVE):
                with suppress(OSError):
                    status = (folder / name).stat()
                    stamp += [status.st_size, status.st_mtime_ns]
            if stamp:
                found[str(folder)] = stamp

    return found


def _known(paths: Paths) -> dict[str, Json]:
    with suppress(OSError, ValueError):
        return dict(orjson.loads(_file(paths).read_bytes()))
    return {}


def _file(paths: Paths) -> Path:
    return paths.data / "moved.json"
