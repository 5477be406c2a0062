"""What a user asks of sync: joining a folder, leaving it, an exchange now, and how things stand."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from work_memory.errors import InputError, StoreError
from work_memory.model import Json, Progress
from work_memory.paths import HOME_VARIABLE
from work_memory.store.encryption import PassphraseError
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.store.sync import keys, positions, settings
from work_memory.store.sync.exchange import WRITER, SyncExchange
from work_memory.store.sync.folder import Folder, is_sealed, is_temporary, writer_of
from work_memory.store.sync.pace import Pace
from work_memory.store.sync.settings import Settings
from work_memory.times import DAY_MS, now_ms, to_timestamp
from work_memory.util import mounts
from work_memory.util.files import Lock

Ask = Callable[[bool], str | None]
"""Gives the passphrase, if there is one. It is told whether the passphrase is a new one."""


@retried_after_repair
class Sync:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._paths = store.paths

    def exchange(
        self,
        folder: str | Path | None = None,
        *,
        encrypt: bool = False,
        passphrase: Ask = lambda is_new: None,
        progress: Progress | None = None,
        create: bool = True,
    ) -> Json:
        """Exchange everything now, however long it takes. With `folder`, sync through that one from now on.

        A missing folder is made again if `create` allows it and the folder above is there.
        """
        before = settings.load(self._paths)
        chosen = self._chosen(folder, before)
        with self._explained(chosen):
            place = Folder(chosen.folder, Pace())
            if not folder and not mounts.call(place.path, (place.path.parent if create else place.path).is_dir):
                raise StoreError(f"the sync folder {chosen.folder} is missing; bring it back, or give it with --folder")
            names = list(place.listing() or ())
            chosen = chosen._replace(encrypted=chosen.encrypted or encrypt or any(map(is_sealed, names)))
            is_joined = bool(before and before.folder == chosen.folder)
            with self._settled():
                is_unlocked = chosen.encrypted and self._unlock(
                    place, names, passphrase, is_asked=encrypt, is_joined=is_joined
                )
                place.create()
                if chosen != before:
                    settings.save(self._paths, chosen)
            exchange = SyncExchange(self._store, chosen, Pace())
            (exchange.encrypt_plain_files if is_unlocked else exchange.run)(progress)
        return {"folder": str(chosen.folder), "encrypted": chosen.encrypted} | asdict(exchange.outcome)

    def leave(self) -> Json:
        """Stop syncing and drop the key. The store and the folder keep what they have."""
        if self._paths.home:
            raise InputError(f"this store belongs to {self._paths.home}; unset {HOME_VARIABLE} to stop using it")
        before = settings.load(self._paths)
        with self._settled():
            settings.settings_file(self._paths).unlink(missing_ok=True)
            settings.key_file(self._paths).unlink(missing_ok=True)
            with self._store.transaction() as transaction:
                for name in positions.stamps(transaction):
                    positions.drop(transaction, name)
                transaction.set_local(*WRITER, None)
        return {"folder": None, "left": before and str(before.folder)}

    def status(self, *, digest: bool = False) -> Json | None:
        """None if the store does not sync. Two stores with the same `digest` hold the same records."""
        if not (chosen := settings.load(self._paths)):
            return None
        with self._store.reading() as snapshot:
            return self._state(snapshot, chosen, digest)

    def _state(self, snapshot: Snapshot, chosen: Settings, digest: bool) -> Json:
        own = (snapshot.local(*WRITER) or {}).get("id")
        writers: dict[str, Json] = {}
        for name, cursor in positions.every(snapshot).items():
            if not is_temporary(name):
                _add(writers.setdefault(writer_of(name), {"this_machine": writer_of(name) == own}), cursor)
        times = [each["last_record"]["timestamp"] or "" for each in writers.values() if each["last_record"]]
        # A writer whose clock runs ahead would hide for years that nothing new arrives.
        times = [each for each in times if each <= to_timestamp(now_ms() + DAY_MS)]
        state = {
            "folder": str(chosen.folder),
            "encrypted": chosen.encrypted,
            "unpublished": positions.count_unpublished(snapshot),
            "last_record": max(times, default=None) or None,
            "problems": self._store.background.problems,
            "writers": [{"writer": writer} | each for writer, each in writers.items()],
        }
        if digest:
            total = sum(int.from_bytes(sha256(line).digest()[:16]) for line in snapshot.every_line())
            state["digest"] = f"{total % 2**128:032x}"
        return state

    def _chosen(self, folder: str | Path | None, before: Settings | None) -> Settings:
        if folder is None:
            if not before:
                raise InputError("this store does not sync; choose a folder with `work-memory sync --folder DIR`")
            return before
        if not str(folder).strip():
            raise InputError("the name of the sync folder is empty")
        path = Path(os.path.abspath(os.path.expanduser(folder)))
        real = mounts.call(path, path.resolve)
        if before and mounts.answers(before.folder) and before.folder.resolve() == real:
            return before
        if self._paths.home:
            raise InputError(f"this store syncs through {self._paths.home}; change {HOME_VARIABLE} to use another")
        if self._paths.data.resolve().is_relative_to(real):
            raise InputError(f"{path} holds the store's own database, which must never be synced; choose another")
        return Settings(path, bool(before and before.encrypted))

    def _unlock(self, place: Folder, names: list[str], ask: Ask, *, is_asked: bool, is_joined: bool) -> bool:
        """See to the keys, before anything is written. True if the user vouches for the folder as it is."""
        known, headers = keys.load(self._paths), [place.first_line(name) for name in names if is_sealed(name)]
        has_all = bool(known) and not keys.unknown(known, headers)
        if not is_asked and not headers and (not known or (names and not is_joined)):
            raise PassphraseError(
                f"this store syncs encrypted, and {place.path} has no encrypted files. Wait for them, or add --encrypt"
            )
        if has_all and not is_asked:
            return False
        passphrase = ask(not headers and not known)
        if passphrase is None and not has_all and not (known and is_joined):
            raise PassphraseError(f"{place.path} needs a passphrase; type it, or set WORK_MEMORY_PASSPHRASE")
        if passphrase is None:
            return is_asked
        found = keys.unlock(known, headers, passphrase)
        keys.save(self._paths, sorted(found, key=lambda key: key.header not in headers))
        return True

    @contextmanager
    def _settled(self) -> Iterator[None]:
        """No exchange runs meanwhile."""
        with self._store.writing():
            pass
        with Lock(settings.lock_file(self._paths)).held():
            yield

    @contextmanager
    def _explained(self, chosen: Settings) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"cannot use the sync folder {chosen.folder}: {error.strerror or error}") from error


def _add(writer: Json, cursor: positions.Position) -> None:
    for name in ("records", "damaged", "newer"):
        writer[name] = writer.get(name, 0) + getattr(cursor, name)
    writer["last_record"] = cursor.last or writer.get("last_record")
