"""The shared files as the trunk has them. They are read from git's objects, so what is checked out has no say."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from work_memory.errors import InputError
from work_memory.git.checkout import Checkout
from work_memory.git.identity import checkout_around
from work_memory.git.run import git_bytes, run_git, stream_git
from work_memory.util.path_spelling import normalise_remote

FOLDER = ".work-memory"
_NAMES = ("main", "master", "trunk")
_AT_ONCE = 200


class Blob(NamedTuple):
    hash: str
    size: int


class Authorship(NamedTuple):
    author: str
    time: int


@dataclass(frozen=True, slots=True)
class Trunk:
    top: str
    commit: str
    remote: str

    @classmethod
    def of(cls, top: str) -> Self | None:
        """None if the checkout has no trunk. This reads a few small files, and as a rule starts no process."""
        checkout = checkout_around(top) if top else None
        commit = checkout and next(filter(None, (_commit_of(checkout, each) for each in _references(checkout))), "")
        return cls(top, commit, checkout.remote()) if checkout and commit else None

    def blobs(self) -> dict[str, Blob]:
        """The plain files in the folder, by name. Links are left out."""
        listing = run_git(self.top, "ls-tree", "-z", "-l", self.commit, f"{FOLDER}/")
        if listing is None:
            raise InputError(f"git cannot read {FOLDER} on the trunk of {self.top}")
        rows = (row.partition("\t") for row in listing.split("\0") if row.startswith("100"))
        described = {path.removeprefix(f"{FOLDER}/"): facts.split() for facts, _, path in rows}
        # A partial clone does not know the size of what it has not fetched.
        return {name: Blob(facts[2], int(facts[3]) if facts[3].isdigit() else 0) for name, facts in described.items()}

    def contents(self, blobs: Sequence[Blob]) -> Iterator[bytes]:
        for start in range(0, len(blobs), _AT_ONCE):
            distinct = list(dict.fromkeys(blobs[start : start + _AT_ONCE]))
            joined = git_bytes(self.top, "show", *(blob.hash for blob in distinct))
            if joined is None or len(joined) != sum(blob.size for blob in distinct):
                raise InputError(f"git lacks some files of {FOLDER} on the trunk; check the trunk out once")
            found, at = {}, 0
            for blob in distinct:
                found[blob], at = joined[at : at + blob.size], at + blob.size
            yield from (found[blob] for blob in blobs[start : start + _AT_ONCE])

    def earlier_content(self, blob_hash: str) -> bytes | None:
        """None if git no longer has it."""
        return git_bytes(self.top, "show", blob_hash) if blob_hash.isalnum() else None

    def authors(self, names: Collection[str]) -> dict[str, Authorship]:
        """Who last changed each file, and when."""
        found: dict[str, Authorship] = {}
        for name, authorship in self._changes() if names else ():
            if name in names:
                found.setdefault(name, authorship)
                if len(found) == len(names):
                    break
        return found

    def deleted(self, since: int) -> set[str]:
        """The names of the files that the trunk has lost since a time, which spares reading all its history."""
        return {name for name, _ in self._changes("--diff-filter=D", f"--max-age={since // 1000}")}

    def time(self) -> int:
        return int(run_git(self.top, "log", "-1", "--format=%ct", self.commit, "--") or 0)

    def includes(self, commit: str) -> bool:
        is_hash = commit.isalnum()
        return is_hash and run_git(self.top, "merge-base", "--is-ancestor", commit, self.commit) is not None

    def _changes(self, *options: str) -> Iterator[tuple[str, Authorship]]:
        log = ("log", "--format=%x01%ct,%P,%aN", "--name-only", "--no-renames", *options, self.commit, "--", FOLDER)
        authorship, checkout = Authorship("", 0), checkout_around(self.top)
        is_shallow = bool(checkout and checkout.is_shallow)
        for line in stream_git(self.top, *log):
            if line.startswith("\x01"):
                seconds, parents, author = line[1:].split(",", 2)
                # The oldest commit of a shallow clone seems to have written every file.
                authorship = Authorship("" if is_shallow and not parents else author, int(seconds or 0) * 1000)
            elif line:
                yield line.removeprefix(f"{FOLDER}/"), authorship


def _references(checkout: Checkout) -> list[str]:
    """A local branch counts only without a remote, since a stranger's pull request can be checked out under any name.

    Without `origin`, the remote is the one that identifies the project, to which the user's trust is tied.
    """
    urls = checkout.remote_urls()
    if not urls:
        return [f"refs/heads/{name}" for name in _NAMES]
    remote = next((name for name, url in urls.items() if name == "origin" or normalise_remote(url)), next(iter(urls)))
    return [f"refs/remotes/{remote}/{name}" for name in ("HEAD", *_NAMES)]


def _commit_of(checkout: Checkout, reference: str) -> str:
    if (checkout.common_dir / "reftable").is_dir():
        return run_git(checkout.top, "rev-parse", "-q", "--verify", reference) or ""
    return checkout.commit_of(reference)
