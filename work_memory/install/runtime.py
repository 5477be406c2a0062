"""A Python that will still run the product after a checkout or a temporary environment is gone.

A runtime is a bare virtual environment whose one `.pth` file names a copy of the installed packages.
An update makes a new copy and switches that file, so the registered command never changes
and no file is replaced under a running server.
"""

import errno
import hashlib
import shutil
import site
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import work_memory
from work_memory.errors import WorkMemoryError
from work_memory.paths import default_data
from work_memory.util.files import Lock, LockedError, make_private_folder, write_atomically

_DISTRIBUTION = "work-memory"
_PACKAGE = Path(work_memory.__file__).parent
_POINTER = "work-memory-runtime.pth"
_COPY_PREFIX = "packages-"
_LOCK = "build.lock"
_BLOCK = 4096
_SPARE_BYTES = 8 * 2**20
"""What a new copy must leave free, so that the store and the clients' settings can still be written."""
_TEMPORARY = ("/tmp", "/var/tmp")


def lasting_python(root: Path | None = None, *, build: bool = True) -> Path:
    """The interpreter to register: this one if it will last and no `root` is given, else that of a runtime."""
    if root is None and _lasts():
        return Path(sys.executable)
    folder = _folder(root)
    python = _place(folder, "scripts") / ("python.exe" if sys.platform == "win32" else "python")
    if build and not _PACKAGE.is_relative_to(folder):
        try:
            make_private_folder(folder)
            with Lock(folder / _LOCK).held():
                _build(folder, python)
        except OSError as error:
            cause = error.strerror or error
            raise WorkMemoryError(f"cannot make a runtime in {folder} ({cause}); choose a --runtime-root") from None
    return python


def has_runtime(root: Path | None = None) -> bool:
    return bool(_pointed_at(_folder(root)))


def discard_runtime(root: Path | None = None) -> None:
    """Delete a runtime that no client was given."""
    folder = _folder(root)
    if has_runtime(root):
        with Lock(folder / _LOCK).held():
            (_place(folder, "purelib") / _POINTER).unlink(missing_ok=True)
            _remove_unfinished(folder)


def remove_unfinished(root: Path | None = None) -> None:
    """Free what a killed install left, unless another install is at work."""
    folder = _folder(root)
    if (folder / _LOCK).exists() or any(folder.glob(f"{_COPY_PREFIX}*")):
        with suppress(LockedError, OSError), Lock(folder / _LOCK).held(wait=0):
            _remove_unfinished(folder)


def is_outdated(python: Path) -> bool:
    """Whether `python` is a runtime made from other code than is running now."""
    folder = python.parent.parent
    pointer = _place(folder, "purelib") / _POINTER
    if not pointer.is_file() or _PACKAGE.is_relative_to(folder):
        return False
    return _copy_name() not in pointer.read_text(encoding="ascii")


def _lasts() -> bool:
    prefix = Path(sys.prefix).resolve()
    if (_place(prefix, "purelib") / _POINTER).is_file():
        return True
    installed = {Path(folder).resolve() for folder in [*site.getsitepackages(), site.getusersitepackages()]}
    return _PACKAGE.parent.resolve() in installed and not is_transient(prefix, sys.prefix != sys.base_prefix)


def is_transient(prefix: Path, is_venv: bool) -> bool:
    """Whether an environment is in a temporary folder, in a cache (uvx, pipx run) or in a project's checkout."""
    home = Path.home().resolve()
    above = [folder for folder in prefix.parents if not home.is_relative_to(folder)]
    temporary = [Path(folder).resolve() for folder in (tempfile.gettempdir(), *_TEMPORARY)]
    markers = ["CACHEDIR.TAG", ".git", "pyproject.toml"] if is_venv else ["CACHEDIR.TAG"]
    return any(prefix.is_relative_to(folder) for folder in temporary) or any(
        folder.name.lower() in (".cache", "cache", "caches") or any((folder / name).exists() for name in markers)
        for folder in above
    )


def _folder(root: Path | None) -> Path:
    """Named by version, which also keeps it apart from the `venv` that 0.1.0 left in the same folder."""
    return (root or default_data() / "runtime").expanduser().absolute() / f"python{sysconfig.get_python_version()}"


def _pointed_at(folder: Path) -> str:
    """The line that names the copy in use, or "" if the runtime was never finished."""
    pointer = _place(folder, "purelib") / _POINTER
    return pointer.read_text(encoding="ascii") if pointer.exists() else ""


def _build(folder: Path, python: Path) -> None:
    _remove_unfinished(folder)
    copy, previous = folder / _copy_name(), _pointed_at(folder)
    is_new = not copy.is_dir()
    try:
        if is_new:
            _copy_packages(copy)
        if not (python.exists() and previous):
            for link in python.parent.glob("python*"):  # left by an interpreter that was removed, or a failed install
                link.unlink()
            venv.EnvBuilder(symlinks=sys.platform != "win32").create(folder)
        if copy.name in previous:
            return
        line = f"import site; site.addsitedir({str(copy)!a})\n"
        write_atomically(_place(folder, "purelib") / _POINTER, line.encode("ascii"))
    except BaseException:
        if is_new and copy.name not in _pointed_at(folder):
            shutil.rmtree(copy, ignore_errors=True)
        _remove_unfinished(folder)
        raise
    for other in folder.glob(f"{_COPY_PREFIX}*"):
        if other != copy and other.name not in previous:  # running servers still import from the previous copy
            shutil.rmtree(other, ignore_errors=True)


def _remove_unfinished(folder: Path) -> None:
    """Delete partial copies, and every copy if none was ever put to use. The caller holds the lock."""
    for copy in folder.glob(f"{_COPY_PREFIX}*.partial" if _pointed_at(folder) else f"{_COPY_PREFIX}*"):
        shutil.rmtree(copy, ignore_errors=True)


def _copy_packages(copy: Path) -> None:
    files = dict(_package_files())
    needed = sum(source.stat().st_size + _BLOCK for source in files.values()) + _SPARE_BYTES
    if needed > (free := shutil.disk_usage(copy.parent).free):
        raise OSError(errno.ENOSPC, f"not enough space: it needs {needed >> 20} MiB, and {free >> 20} MiB are free")
    partial = copy.with_suffix(".partial")
    for file, source in files.items():
        (partial / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, partial / file)
    partial.rename(copy)


def _package_files() -> Iterator[tuple[Path, Path]]:
    """Each file's place in a copy, and where it is now."""
    yield from ((path.relative_to(_PACKAGE.parent), path) for path in _PACKAGE.rglob("*") if path.is_file())
    for name, distribution in _distributions().items():
        for file in distribution.files or ():
            source = Path(str(distribution.locate_file(file)))
            # Of the product only the metadata is wanted: an editable install's other files point at the checkout.
            wanted = name != _DISTRIBUTION or file.parts[0].endswith(".dist-info")
            if wanted and ".." not in file.parts and not file.is_absolute() and source.is_file():
                yield Path(file), source


def _copy_name() -> str:
    digest = hashlib.sha256(repr(sorted((name, d.version) for name, d in _distributions().items())).encode())
    for path in sorted(_PACKAGE.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(_PACKAGE).as_posix().encode() + path.read_bytes())
    return _COPY_PREFIX + digest.hexdigest()[:12]


def _distributions() -> dict[str, metadata.Distribution]:
    """The product and what it needs, with those of its optional packages that are installed."""
    found: dict[str, metadata.Distribution] = {}
    extras = metadata.metadata(_DISTRIBUTION).get_all("Provides-Extra", [])
    pending = [(_DISTRIBUTION, extra) for extra in ["", *extras] if extra != "dev"]
    seen = set()
    while pending:
        name, extra = wanted = pending.pop()
        distribution = next(iter(metadata.distributions(name=name)), None)
        if distribution and wanted not in seen:
            seen.add(wanted)
            found[name] = distribution
            pending += _needs(distribution, extra)
    return found


def _needs(distribution: metadata.Distribution, extra: str) -> Iterator[tuple[str, str]]:
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
            yield from ((canonicalize_name(requirement.name), extra) for extra in ["", *requirement.extras])


def _place(folder: Path, kind: str) -> Path:
    return Path(sysconfig.get_path(kind, "venv", {"base": str(folder), "platbase": str(folder)}))
