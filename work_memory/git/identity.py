"""Which repository a folder belongs to. Nothing is cached here, so a long-lived server never answers from the past."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from work_memory.git.checkout import Checkout
from work_memory.model import Repo, derive_id
from work_memory.util import mounts
from work_memory.util.path_spelling import base_name, is_absolute, normalise, normalise_remote, tidy

Known = Callable[[str], Repo | None]
"""Gives the latest sighting whose `Repo.path` is the given one."""

TRUNK_NAMES = ("main", "master", "develop", "trunk")
_TRUNKS = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")


def identify(path: str, *, remote: str | None = None, name: str | None = None, known: Known | None = None) -> Repo:
    """The repository at a path of any OS, whether or not the folder is still there.

    `remote` is what a history file recorded, and stands in where no checkout gives one. `name` labels the sighting,
    and decides the key only if there is nothing else. `known` saves asking git for the root commit again.
    A folder that is not answering counts as gone, so whoever stores the result asks `silent_mount` first.
    """
    recorded = normalise_remote(remote or "")
    local = _on_this_machine(path)
    if local and (checkout := checkout_around(local)):
        own = checkout.remote()
        # A vanished folder with another remote was a repository of its own inside this one.
        if recorded in ("", own) or mounts.exists(local):
            top = _spelled_like(local, checkout.top)
            root = _root_commit(checkout, known(top) if known else None)
            label = name or checkout.main.name.removesuffix(".git") or top
            is_borrowed = bool(own) and not checkout.remote(hops=0)
            return replace(_sighting(label, top, own or recorded, root), is_remote_borrowed=is_borrowed)
    if local and mounts.exists(local):
        path = os.path.dirname(local) if os.path.isfile(local) else local
    return _sighting(name or base_name(path) or base_name(recorded) or path, path, recorded, "")


def current_branch(path: str) -> str:
    """The branch checked out around the path, or "" if there is none."""
    checkout = checkout_around(path)
    head = checkout.head() if checkout else ""
    if checkout and head == "refs/heads/.invalid":  # the references are in a reftable, which only git reads
        from work_memory.git.run import run_git

        head = run_git(checkout.top, "symbolic-ref", "-q", "HEAD") or ""
    return head.removeprefix("refs/heads/") if head.startswith("refs/heads/") else ""


def trunk_tips(checkout: Checkout) -> list[str]:
    """The commits at the tip of the trunk, here and as last fetched. Without a trunk, the one that is checked out."""
    default = checkout.default_branch()
    for name in [default] if default else ["main", "master", "trunk"]:
        if tips := list(filter(None, map(checkout.commit_of, [f"refs/heads/{name}", f"refs/remotes/origin/{name}"]))):
            return tips
    return list(filter(None, [checkout.commit_of(checkout.head()) or checkout.commit_of("HEAD")]))


def checkout_around(path: str) -> Checkout | None:
    """The checkout on this machine that holds a path in any spelling. None too if it is not answering."""
    local = _on_this_machine(path)
    try:
        return Checkout.around(local) if local else None
    except mounts.NotAnsweringError:
        return None


def silent_mount(path: str) -> str:
    """The mount that hangs, and so hides which repository the path is in. Empty if there is none."""
    try:
        if local := _on_this_machine(path):
            Checkout.around(local)
    except mounts.NotAnsweringError as error:
        return error.folder
    return ""


def is_present(path: str) -> bool:
    """Whether a recorded path is a folder on this machine that answers, as does its git folder."""
    return mounts.is_folder(path) and not silent_mount(path)


def is_missing(path: str) -> bool:
    """Whether this machine has nothing that answers at a path in any spelling."""
    local = _on_this_machine(path)
    return not (local and mounts.exists(local))


def _sighting(name: str, path: str, remote: str, root_commit: str) -> Repo:
    basis = root_commit or remote or normalise(path) or name.casefold()
    return Repo(derive_id(basis)[:13] if basis else "", name, path, remote, root_commit)


def _on_this_machine(path: str) -> str | None:
    """The absolute path as this OS spells it, or None if it cannot be a folder here."""
    spelled = tidy(os.path.expanduser(path))
    if not spelled or "\0" in spelled or len(spelled) > 4096:
        return None
    if not is_absolute(spelled):
        return os.path.abspath(spelled) if mounts.exists(spelled) else None
    common = normalise(spelled)
    on_drive = common[1:2] == ":"
    if os.name == "nt":
        if on_drive:
            spelled = "/".join([common[:2].upper(), *_below_drive(spelled, common)]) + "/"
        return os.path.abspath(spelled) if on_drive or spelled.startswith("//") else None
    if spelled.startswith("/") and not spelled.startswith("//"):
        native = os.path.abspath(path)  # tidying composes accents, which may name another folder here
        return native if path.startswith("/") and mounts.exists(native) else spelled
    if on_drive and (not mounts.answers(mount := f"/mnt/{common[0]}") or os.path.isdir(mount)):
        return "/".join([mount, *_below_drive(spelled, common)])
    return None if on_drive or common.startswith("//") else common


def _below_drive(spelled: str, common: str) -> list[str]:
    parts = spelled.split("/")
    return parts[len(parts) - common.count("/") :]


def _spelled_like(path: str, top: Path) -> str:
    """The top of the checkout as the path reaches it, so that files named through a symbolic link are inside it."""
    start = Path(path)
    return str(next((each for each in (start, *start.parents) if Path(os.path.realpath(each)) == top), top))


def _root_commit(checkout: Checkout, earlier: Repo | None) -> str:
    """The first commit of the trunk, so that an orphan branch or a merged-in history does not change it."""
    if earlier and checkout.holds(earlier.root_commit):
        return earlier.root_commit
    if checkout.is_shallow:
        return ""
    from work_memory.git.run import first_commit_in, refusal, run_git

    present = run_git(checkout.top, "for-each-ref", "--format=%(refname)", *_TRUNKS)
    if present is None and refusal(checkout.top):
        tip = next(filter(None, map(checkout.commit_of, (*_TRUNKS, "HEAD"))), "")
        return tip and first_commit_in(checkout.common_dir / "objects", tip)
    tip = next((trunk for trunk in _TRUNKS if trunk in (present or "").split()), "main-worktree/HEAD")
    return run_git(checkout.top, "rev-list", "--first-parent", "--max-parents=0", tip, "--") or ""
