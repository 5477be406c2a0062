"""Paths and git remotes, compared however they were spelled and whichever OS they come from."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from work_memory.util.patterns import lazy_pattern

_DRIVE = lazy_pattern(r"(?:/?([a-z]):|(?:/mnt|/cygdrive)?/([a-z]))(?=/|$)", re.IGNORECASE)
_HOME = lazy_pattern(r"/root|(?:/home|/Users|[a-z]:/users)/[^/]+")


def working_folder() -> str:
    """This process's working directory. A shell or a server can outlive it, as when a worktree is removed."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.environ.get("PWD") or os.path.expanduser("~")


def normalise(path: str) -> str:
    """The form in which two spellings of one path are equal. It is for comparing, not for opening or showing."""
    path = tidy(path)
    if drive := _DRIVE.match(path):
        return f"{drive[1] or drive[2]}:{path[drive.end() :]}".lower()
    if not path.startswith("//"):
        return path
    host, _, rest = path[2:].partition("/")
    if host.lower() in ("wsl$", "wsl.localhost"):
        return normalise("/" + rest.partition("/")[2])
    return path.lower()


def tidy(path: str) -> str:
    """The path with forward slashes and its letter case kept, without URI form, dot segments or a last slash."""
    if path[:5].lower() == "file:":
        from urllib.parse import unquote

        path = re.sub(r"(?i)^file:(?://(?:localhost)?(?=/|[a-z]:))?", "", unquote(path))
    path = unicodedata.normalize("NFC", path).replace("\\", "/")
    if path.startswith(("//?/", "//./")):
        path = "/" + path[7:] if path[4:8].upper() == "UNC/" else path[4:]
    if path[2:3] == ":" and path[0] == "/":
        path = path[1:]
    return path and posixpath.normpath(path)


def is_absolute(path: str) -> bool:
    """Whether a tidied path is absolute on any OS."""
    return path.startswith("/") or (path[1:3] in (":", ":/") and path[0].isalpha())


def base_name(path: str) -> str:
    return tidy(path).rpartition("/")[2]


def enclosing(path: str) -> Iterator[str]:
    """A normalised path, then the folders above it that can be a project's: no home directory and no root."""
    yield path
    while "/" in (path := path.rpartition("/")[0]) and not _is_home(path):
        yield path


def _is_home(path: str) -> bool:
    return bool(_HOME.fullmatch(path)) or path == _folder(os.path.expanduser("~"))


_folder = lru_cache(maxsize=1024)(normalise)


def relative_to_repo(path: str, repo_path: str, cwd: str | None = None) -> str:
    """A file's path with forward slashes: relative to the repository if it is inside, else absolute.

    A relative path starts at `cwd`, or else at the repository.
    """
    path = tidy(os.path.expanduser(path))
    if path and not is_absolute(path):
        if not cwd and not path.startswith(".."):
            return path
        path = tidy(posixpath.join(tidy(cwd or repo_path), path))
    top, whole = _folder(repo_path), normalise(path)
    if not top or not f"{whole}/".startswith(f"{top}/"):
        return path
    depth = whole.count("/") - top.count("/")
    return "/".join(path.split("/")[-depth:]) if depth else "."


def normalise_remote(url: str) -> str:
    """`host/owner/name` in lower case, without credentials or port. A remote that is a local path gives ""."""
    url = url.strip().lower().replace("\\", "/")
    scheme, has_scheme, rest = url.partition("://")
    if scheme == "file" or url.startswith((".", "~")) or is_absolute(url):
        return ""
    # A password may hold any character, so everything up to the last @ goes.
    address = re.split(r"[?#]", (rest if has_scheme else url).rpartition("@")[2])[0]
    port = r"(?::\d*)?/" if has_scheme else r"(?:[:/])"
    parts = re.fullmatch(rf"(\[[0-9a-f:]+\]|[\w.-]+){port}(.+)", address)
    if not parts or not (has_scheme or ":" in address or "." in parts[1]):
        return ""
    host = re.sub(r"^(?:www|ssh|altssh)\.(?=.*\.)", "", parts[1])
    path = parts[2].strip("/").removesuffix(".git").rstrip("/")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return path and f"{host}/{path}"
