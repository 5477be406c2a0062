"""Reads and rewrites other programs' settings files, and remembers enough to undo that exactly."""

import contextlib
import copy
import difflib
import hashlib
import json
import os
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from work_memory.clients.config_files import edit_json, edit_toml, edit_yaml
from work_memory.errors import InputError
from work_memory.model import Json
from work_memory.paths import default_data
from work_memory.util.files import make_private_folder, write_atomically

MAX_BYTES = 64 * 1024 * 1024
_EDITORS = {".toml": edit_toml, ".yaml": edit_yaml}
_JSON5 = "openclaw.json"


def read_text(path: Path) -> str | None:
    """The file with its BOM and line ends, or None if there is none."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise InputError(f"{path} is not a regular file of at most {MAX_BYTES >> 20} MiB; move it away")
        return path.read_bytes().decode()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path} is not UTF-8 (line {line}); save it as UTF-8 and try again") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check its permissions") from None


def parse(path: Path, text: str | None) -> Json:
    try:
        if path.name == _JSON5 or path.suffix == ".json5":
            return edit_json.load(text or "", json5=True)
        data: Json = _EDITORS.get(path.suffix, edit_json).load(text or "")
        return data
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} does not parse and was left alone: {error}. Correct it and try again") from None


def read_data(path: Path) -> Json:
    return parse(path, read_text(path))


def mentions(path: Path, *names: str) -> bool:
    """Whether the file may hold anything of the product's. If not, it is of no concern that it does not parse."""
    try:
        text = read_text(path) or ""
    except InputError:
        return False
    return any(word in text for word in ("work_memory", "work-memory", *names))


def edit(path: Path, text: str | None, change: Callable[[Json], None]) -> str | None:
    """`text` after `change` was made to its data. The result is parsed back and must hold exactly that data."""
    old = parse(path, text)
    try:
        new = copy.deepcopy(old)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to edit; flatten it and try again") from None
    change(new)
    if new == old:
        return text
    text = text or ""
    splice = _EDITORS.get(path.suffix, edit_json).splice
    edited: str = splice(text, old, new, "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n")
    with contextlib.suppress(InputError):
        if parse(path, edited) == new:
            return edited
    raise InputError(
        f"{path} cannot be edited safely and was left alone. Add or remove the entry by hand: "
        "`work-memory install --client other` prints its command"
    )


@dataclass(frozen=True, slots=True)
class Receipt:
    """What is known of a file that `install` changed."""

    client: str
    name: str
    path: str
    original: str | None
    """The file without the registration. None if it did not exist."""
    written: str
    """The SHA-256 of what was written last."""
    folders: list[str]
    """Made to hold the file."""

    def covers(self, text: str | None) -> bool:
        """Whether nobody else has changed the file since."""
        return text is not None and _digest(text) == self.written


def read_receipt(path: Path, name: str) -> Receipt | None:
    return _load_receipt(_receipt_file(path, name))


def receipts() -> Iterator[Receipt]:
    """The newest first."""
    files = sorted(_state().glob("*/*.receipt"), key=lambda file: -file.stat().st_mtime_ns)
    return filter(None, map(_load_receipt, files))


@dataclass(frozen=True, slots=True)
class Rewrite:
    """A planned change to one file. None stands for no file."""

    path: Path
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        if self.before == self.after:
            return "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "updated"

    def diff(self) -> str:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        return "\n".join(difflib.unified_diff(before, after, str(self.path), str(self.path), lineterm=""))

    def register(self, client: str, name: str, original: str | None) -> Path | None:
        """Write the file and a receipt that leads back to `original`. Returns the backup, if there was a file."""
        earlier = read_receipt(self.path, name)
        folders = earlier.folders if earlier else [str(f) for f in self.path.parents if not f.exists()]
        receipt = Receipt(client, name, str(self.path), original, _digest(self.after or ""), folders)
        with self._explained():
            backup = self._write()
            write_atomically(_receipt_file(self.path, name), json.dumps(asdict(receipt)).encode())
        return backup

    def unregister(self, name: str) -> Path | None:
        """Write or delete the file, and drop its receipt."""
        with self._explained():
            backup = self._write()
            _receipt_file(self.path, name).unlink(missing_ok=True)
        return backup

    def _write(self) -> Path | None:
        target = Path(os.path.realpath(self.path))
        if obstacle := next(filter(Path.is_file, target.parents), None):
            raise InputError(f"{obstacle} is a file, where {self.path} needs a folder; move it away and try again")
        if self.before is not None and not os.access(target, os.W_OK):
            raise InputError(f"{target} is read-only; make it writable and try again")
        # Backups can hold other servers' keys, and a settings folder may be a dotfiles repository.
        backup = _folder(self.path) / self.path.name
        make_private_folder(backup.parent)
        if self.before is not None:
            write_atomically(backup, self.before.encode())
        if read_text(self.path) != self.before:
            raise InputError(f"another program just changed {self.path}; try again")
        if self.after is None:
            target.unlink()
        elif self.before is None:
            make_private_folder(target.parent)
            write_atomically(target, self.after.encode())
        else:
            status = target.stat()
            write_atomically(target, self.after.encode(), stat.S_IMODE(status.st_mode))
            if sys.platform != "win32":
                with contextlib.suppress(PermissionError):
                    os.chown(target, status.st_uid, status.st_gid)
        return None if self.before is None else backup

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write {self.path} ({error}); check permissions and free space") from None


def _load_receipt(file: Path) -> Receipt | None:
    """Without a usable receipt, `uninstall` takes out its own lines instead."""
    try:
        return Receipt(**json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _state() -> Path:
    return default_data() / "install"


def _folder(path: Path) -> Path:
    return _state() / _digest(str(path))[:12]


def _receipt_file(path: Path, name: str) -> Path:
    return _folder(path) / f"{name}.receipt"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
