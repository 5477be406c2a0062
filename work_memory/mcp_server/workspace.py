"""Which folder a call comes from. No one signal works in every client, so they are tried in turn."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from work_memory.errors import InputError
from work_memory.model import Origin
from work_memory.util import mounts
from work_memory.util.path_spelling import base_name, is_absolute, normalise, tidy

HEADER = "x-workspace"
QUERY = "workspace"
NO_FOLDER = os.path.abspath(os.sep)
"""Stands in for an unknown working directory, since the service would otherwise take the server's own."""
UNKNOWN = "This window's repository is not known"
_REMEDY = "Pass repo_path (the repository's absolute path) or repo_name."


class UnknownWindowError(InputError):
    """The call needs one repository, and neither its arguments nor its window tell which."""


class RootsNeeded(Exception):
    """The call has to be made again once the client has told its roots. Nothing was written."""


@dataclass(frozen=True)
class Window:
    """What is known about a caller. It is looked at only by calls that need a folder, which spares the rest a trip."""

    request: Any = None
    """The HTTP request, if there is one."""
    meta: Mapping[str, Any] | None = None
    roots: Sequence[str] | None = ()
    """None if the client has some and has not been asked yet."""
    shared: bool = False
    """One server for all windows, whose own environment says nothing."""

    @cached_property
    def folders(self) -> list[str]:
        """The window's folders: none if unknown, several in a workspace with several."""
        if found := self._configured() or _usable(self._codex_workspaces()):
            return found
        if self.roots is None:
            raise RootsNeeded
        roots, launched = _usable(self.roots), [] if self.shared else _launch_folders()
        # Agents list added folders among their roots, and work in the one that they started the server in.
        main = [root for root in roots if len(launched) == 1 and normalise(root) == normalise(launched[0])]
        return main or roots or launched

    def folder(self, files: Sequence[str] = ()) -> str | None:
        """The one folder that a call is about. Among several repositories, the files that it names may tell."""
        from work_memory.git.identity import checkout_around

        folders = self.folders
        if len({each.common_dir if (each := checkout_around(folder)) else folder for folder in folders}) > 1:
            folders = [folder for folder in folders if files and all(_holds(folder, file) for file in files)]
            return folders[0] if len(folders) == 1 else None
        return folders[0] if folders else None

    def whole_path(self, path: str) -> str:
        """A repository's path as an argument gave it, made absolute."""
        if is_absolute(tidy(os.path.expanduser(path))):
            return path
        if folder := self.folder():
            return os.path.normpath(os.path.join(folder, path))
        raise InputError(f"{UNKNOWN}, so the relative path {path!r} cannot be used. {_REMEDY}")

    def origin(
        self, repo_name: str | None = None, repo_path: str | None = None, files: Sequence[str] = (), **labels: str
    ) -> Origin:
        """Where an agent's write belongs. It is refused rather than guessed."""
        repo_name, repo_path = (repo_name or "").strip() or None, (repo_path or "").strip() or None
        repo_path = repo_path and self.whole_path(repo_path)
        folder = repo_path or self._folder_named(repo_name) or self.folder(files)
        if not folder and not repo_name:
            several = f": it has several ({', '.join(self.folders)[:400]})" if self.folders else ""
            raise UnknownWindowError(f"{UNKNOWN}{several}. {_REMEDY}")
        return Origin(folder=folder or NO_FOLDER, repo_name=repo_name, repo_path=repo_path, channel="agent", **labels)

    def _folder_named(self, name: str | None) -> str | None:
        named = [folder for folder in self.folders if name and base_name(folder).casefold() == name.casefold()]
        return named[0] if len(named) == 1 else None

    def _configured(self) -> list[str]:
        if self.request is None:
            return []
        header = self.request.headers.get(HEADER, "").encode("latin-1").decode(errors="replace")
        return _usable([header]) or _usable([self.request.query_params.get(QUERY, "")])

    def _codex_workspaces(self) -> Iterable[str]:
        turn = (self.meta or {}).get("x-codex-turn-metadata")
        workspaces = turn.get("workspaces") if isinstance(turn, dict) else None
        return workspaces if isinstance(workspaces, dict) else ()


def _launch_folders() -> list[str]:
    try:
        here = os.getcwd()
    except OSError:  # it was deleted
        here = ""
    return (
        _usable([os.environ.get("CLAUDE_PROJECT_DIR", "")])
        or _usable(os.environ.get("WORKSPACE_FOLDER_PATHS", "").split(","))
        or _usable([here])
    )


def _usable(places: Iterable[str]) -> list[str]:
    """The paths and file URIs that can be a project's, as paths: not the folders that programs start in by default."""
    from work_memory.sources.editor_folders import uri_to_path

    defaults = {normalise(each) for each in (str(Path.home()), os.path.realpath(Path.home()), NO_FOLDER, "/")}
    if windows := os.environ.get("SYSTEMROOT"):
        defaults.add(normalise(f"{windows}/System32"))
    paths = (uri_to_path(place) or place.strip() for place in places)
    return list(dict.fromkeys(path for path in paths if is_absolute(tidy(path)) and normalise(path) not in defaults))


def _holds(folder: str, file: str) -> bool:
    if is_absolute(tidy(file)):
        return normalise(file).startswith(f"{normalise(folder)}/")
    return mounts.exists(os.path.join(folder, file))
