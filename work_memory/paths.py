"""Where a store's files are."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from work_memory.model import derive_id

HOME_VARIABLE = "WORK_MEMORY_HOME"


class Paths(NamedTuple):
    data: Path
    """The folder of the database, the archive and the lock. It is never a synced folder."""
    legacy: Path
    """Where work-memory-mcp 0.1.0 kept its store under the same settings."""
    root: Path | None = None
    """`--root`, if that chose the store."""
    home: Path | None = None
    """`WORK_MEMORY_HOME`, if that chose the store. It is the sync folder."""

    @classmethod
    def resolve(cls, root: str | Path | None = None, home: str | Path | None = None) -> Self:
        """`root` wins, then `home`, then `WORK_MEMORY_HOME`, then the platform's data directory."""
        if root:
            top = Path(root).expanduser().resolve()
            return cls(top / "data", top / "data", root=top)
        default = default_data()
        if home := home or os.environ.get(HOME_VARIABLE):
            folder = Path(os.path.abspath(os.path.expanduser(home)))
            return cls(default / "homes" / derive_id(os.path.normcase(folder))[:13], folder, home=folder)
        local = os.environ.get("LOCALAPPDATA")
        return cls(default, Path(local, "work-memory") if local else Path.home() / ".work-memory")

    @classmethod
    def of_store(cls, folder: str | Path) -> Self:
        """The store that a folder stands for: as its data folder if it is one, else as `WORK_MEMORY_HOME`."""
        path, usual = Path(os.path.abspath(os.path.expanduser(folder))), cls.resolve()
        if path in (usual.data, usual.legacy):
            return usual
        if path.name == "data" and not (path / "segments").exists():
            return cls.resolve(path.parent)
        return cls(path, path) if _holds_our_archive(path) else cls.resolve(home=path)

    def others(self) -> list[Path]:
        """The data folders of this user's other stores: the default one, and those of `WORK_MEMORY_HOME`."""
        folders = [default_data(), *sorted(default_data().glob("homes/*"))]
        return [folder for folder in folders if folder != self.data and _holds_our_archive(folder)]

    @property
    def options(self) -> list[str]:
        """The command-line options that choose this store."""
        return ["--root", str(self.root)] if self.root else ["--home", str(self.home)] if self.home else []

    @property
    def database(self) -> Path:
        return self.data / "work_memory.db"

    @property
    def archive(self) -> Path:
        return self.data / "raw_events.jsonl"

    @property
    def lock(self) -> Path:
        return self.data / "write.lock"

    @property
    def config(self) -> Path:
        """One file for the user's stores, so that starting to sync does not drop an exclusion. `--root` has its own."""
        return (self.data if self.root else default_data()) / "config.toml"

    @property
    def token(self) -> Path:
        return self.data / "token"


def _holds_our_archive(folder: Path) -> bool:
    with suppress(OSError), (folder / "raw_events.jsonl").open("rb") as archive:
        return archive.read(5) == b'{"v":'
    return False


def default_data() -> Path:
    if os.name == "nt" and (local := os.environ.get("LOCALAPPDATA")):
        return Path(local, "work-memory")
    chosen = os.environ.get("XDG_DATA_HOME", "").strip()
    if sys.platform == "linux" and (not chosen or os.path.isabs(chosen)):  # this spares loading platformdirs
        return Path(chosen or os.path.expanduser("~/.local/share"), "work-memory")
    import platformdirs

    return platformdirs.user_data_path("work-memory", appauthor=False)
