"""Links to code: making them, and finding where they lead now. Only content counts, never a file's time."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path

from work_memory.errors import InputError
from work_memory.knowledge.code import symbols
from work_memory.knowledge.item import Link
from work_memory.model import Json
from work_memory.times import to_timestamp
from work_memory.util.path_spelling import is_absolute
from work_memory.util.patterns import lazy_pattern

MAX_FILE = 5 * 2**20
"""Bytes in a file whose content is followed."""
MAX_SPAN = 500
"""Lines in a range that is followed as it moves. A longer one stands for its file."""
_UNREAD = "present"
"""Stands for the digest of a folder or a huge file, which is stale only when it is gone."""
_MAX_SEARCHED = 5_000
_MAX_RENAMES = 20
_LAST_DELETION = ("log", "-1", "--no-renames", "--diff-filter=D")
_COMMIT_FORMAT = "--format=%x01%H %ct %s"
_PLACE = lazy_pattern(r"(.+?)(?:(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?)?", re.DOTALL)


def split_place(place: str, *, is_typed: bool = False) -> tuple[str, int, int]:
    """The path and the first and last line of `path`, `path:12` or `path:12-30`. A typed line 0 is refused."""
    found = _PLACE.fullmatch(place.strip().encode(errors="replace").decode())
    if not found:
        raise InputError("the path is empty")
    start, end = sorted([int(found[2] or 0), int(found[3] or found[2] or 0)])
    if is_typed and found[2] and not start:
        raise InputError(f"lines count from 1, so {found[1]} has no line 0; leave the line out for the whole file")
    return found[1], start or min(end, 1), end


@dataclass(frozen=True, slots=True)
class Place:
    """Where a link leads now."""

    link: Link
    state: str
    """`fresh`, `changed`, `missing`, or `unknown` if there is no checkout here or nothing to compare with."""
    renamed_from: str = ""

    @property
    def is_stale(self) -> bool:
        return self.state in ("changed", "missing")

    def __str__(self) -> str:
        link = self.link
        lines = f":{link.start}" + (f"-{link.end}" if link.end > link.start else "") if link.start else ""
        return f"{link.path}{lines} {link.symbol}".rstrip()

    def to_json(self) -> Json:
        link = self.link
        known = {
            "symbol": link.symbol,
            "start_line": link.start,
            "end_line": link.end,
            "renamed_from": self.renamed_from,
        }
        return {"file": link.path, "state": self.state} | {name: value for name, value in known.items() if value}


class Tree:
    """A project's files as they are now. `top` is empty if this machine has no checkout. It reads each file once."""

    def __init__(self, top: str) -> None:
        self.top = top
        self._lines = cache(self._read)
        self._definitions = cache(self._parse)
        self.renamed = cache(self._renamed)

    def has(self, path: str) -> bool:
        is_inside = not is_absolute(path) and ".." not in path.replace("\\", "/").split("/")
        return bool(self.top) and is_inside and os.path.exists(os.path.join(self.top, path))

    def meant_by(self, name: str) -> list[str]:
        """The files that a path may mean: itself, those whose path ends so, or what such a file was renamed to."""
        if self.has(name):
            return [name]
        if not self.top or is_absolute(name) or ".." in name.split("/"):
            return []

        def ending_so(paths: Iterable[str]) -> list[str]:
            return sorted({path for path in paths if f"/{path}".endswith(f"/{name}")})

        if present := list(filter(self.has, ending_so(self._files))):
            return present
        if moved := self.renamed(name):
            return [moved]
        anywhere = ":(glob)**/" + re.sub(r"[][*?\\]", r"\\\g<0>", name)
        gone = self._git(*_LAST_DELETION, "--format=", "--name-only", "-z", "--", anywhere)
        return list(filter(None, map(self.renamed, ending_so([*self._staged, *gone.split("\0")]))))

    def link(self, path: str, start: int = 0, end: int = 0) -> Link:
        lines = self._lines(path)
        if lines is None:
            return Link(path, start=start, end=end, file_digest=_UNREAD if self.has(path) else "")
        if start > len(lines):
            raise InputError(f"{path} has {len(lines):,} lines, so there is no line {start:,}")
        end = min(end, len(lines))
        digest = _digest(lines[start - 1 : end]) if start and end - start < MAX_SPAN else ""
        return Link(path, "", start, end, digest, _digest(lines))

    def link_symbol(self, name: str, paths: Sequence[str] = ()) -> Link | None:
        """The definition in one of these files or, without any, in the project."""
        for path in paths or self._files_naming(name):
            if found := symbols.named(self._definitions(path), name):
                lines = self._lines(path) or []
                body = [line for each in found for line in lines[each.start - 1 : each.end]]
                return Link(path, found[0].name, found[0].start, found[-1].end, _digest(body), _digest(lines))
        return None

    def file_defining(self, name: str) -> Link | None:
        """For a language that cannot be parsed here: the file that seems to define the symbol, or alone names it."""
        word = re.escape(symbols.dotted(name).rpartition(".")[2].encode(errors="replace"))
        definition = re.compile(rb"\b(?:def|class|function|fun|func|fn|type|struct|interface|enum|const) +%b\b" % word)
        paths = [path for path in self._files_naming(name) if not symbols.can_parse(path)]
        defining = [path for path in paths if any(map(definition.search, self._lines(path) or []))]
        return self.link((defining or paths)[0]) if defining or len(paths) == 1 else None

    def follow(self, link: Link) -> Place:
        if not self.top:
            return Place(link, "unknown")
        path = link.path if self.has(link.path) else self.renamed(link.path)
        lines = self._lines(path) if path else None
        now = replace(link, path=path or link.path)
        if not link.file_digest or (path and (lines is None or link.file_digest == _UNREAD)):
            state = "unknown"
        elif lines is not None and _is_untouched(lines, link):
            state = "fresh"
        elif link.symbol and symbols.can_parse(link.path):
            found = (path and self.link_symbol(link.symbol, [path])) or self._moved(link)
            state = "missing" if not found else "fresh" if found.digest == link.digest else "changed"
            now = found or replace(now, start=0, end=0)
        elif lines is None:
            state = "missing"
        elif link.digest and (start := _find_lines(lines, link)):
            state = "fresh"
            now = replace(now, start=start, end=start + link.end - link.start, file_digest=_digest(lines))
        else:
            state = "changed"
            digest = link.digest and _digest(lines[link.start - 1 : link.end])
            now = replace(now, digest=digest, file_digest=_digest(lines))
        return Place(now, state, link.path if now.path != link.path else "")

    def names_of(self, path: str, commits: int = 0) -> tuple[list[str], list[Json]]:
        """Every name that git knows the file by, the present one first, and so many of its latest commits."""
        names = [path, *(old for old, new in self._staged.items() if new == path)]
        output = self._git("log", "--follow", "-M", "--name-status", "-z", _COMMIT_FORMAT, "--", _literal(names[-1]))
        return list(dict.fromkeys([*names, *_renames(output)])), _commits(output)[:commits]

    def commits_at(self, path: str, start: int, end: int, limit: int) -> list[Json]:
        """The latest commits that changed these lines."""
        return _commits(self._git("log", f"-L{start},{end}:{path}", "-s", f"-{limit}", _COMMIT_FORMAT))

    def names_defined(self, path: str) -> set[str]:
        return {each.name for each in self._definitions(path)}

    def _renamed(self, path: str) -> str:
        """The present name of a file that git has seen renamed, or ""."""
        for _ in range(_MAX_RENAMES):
            if path in self._staged:
                path = self._staged[path]
            else:
                commit = self._git(*_LAST_DELETION, "--format=%H", "--", _literal(path))
                changes = commit and self._git("show", "-M", "--name-status", "-z", "--format=", commit, "--")
                path = _new_name(path, _renames(changes))
            if not path or self.has(path):
                return path
        return ""

    def _moved(self, link: Link) -> Link | None:
        """The symbol in another file, if it is the same there: a namesake with other content is something else."""
        found = (self.link_symbol(link.symbol, [path]) for path in self._files_naming(link.symbol))
        return next((each for each in found if each and each.digest == link.digest), None)

    @cached_property
    def _staged(self) -> dict[str, str]:
        return _renames(self._git("diff", "--cached", "-M", "--name-status", "-z"))

    @cached_property
    def _files(self) -> list[str]:
        if os.path.exists(os.path.join(self.top, ".git")):
            return self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        return list(islice(self._walk(), _MAX_SEARCHED))

    def _files_naming(self, symbol: str) -> list[str]:
        word = symbols.dotted(symbol).rpartition(".")[2]
        if os.path.exists(os.path.join(self.top, ".git")):
            paths = self._git("grep", "-lIzwF", "--untracked", "--no-textconv", "-e", word).split("\0")
        else:
            paths = [path for path in self._files if word.encode(errors="replace") in b"".join(self._lines(path) or [])]
        return sorted(filter(None, paths), key=lambda path: ("test" in path.lower(), path))

    def _walk(self) -> Iterator[str]:
        for folder, below, files in os.walk(self.top) if self.top else ():
            below[:] = sorted(name for name in below if name[0] != "." and name not in ("node_modules", "venv"))
            yield from (Path(folder, name).relative_to(self.top).as_posix() for name in files)

    def _read(self, path: str) -> list[bytes] | None:
        file = Path(self.top, path)
        try:
            if not self.has(path) or not file.is_file() or file.stat().st_size > MAX_FILE:
                return None
            return [line.rstrip() for line in file.read_bytes().removeprefix(BOM_UTF8).splitlines()]
        except OSError:
            return None

    def _parse(self, path: str) -> list[symbols.Symbol]:
        return symbols.definitions(path, b"\n".join(self._lines(path) or []))

    def _git(self, *args: str) -> str:
        from work_memory.git.run import run_git

        return (self.top and run_git(self.top, *args)) or ""


def _literal(path: str) -> str:
    return f":(literal){path}"


def _renames(changes: str) -> dict[str, str]:
    """From `--name-status -z`: the new name of each file that was renamed."""
    return dict(re.findall(r"(?:^|(?<=[\0\n]))R\d+\0([^\0]+)\0([^\0]+)", changes))


def _commits(log: str) -> list[Json]:
    return [
        {"commit": commit, "timestamp": to_timestamp(int(seconds) * 1000), "subject": subject}
        for commit, seconds, subject in re.findall(r"\x01([0-9a-f]{40,64}) (\d{1,11}) ([^\0\n]*)", log)
    ]


def _new_name(path: str, renames: dict[str, str]) -> str:
    """A folder goes where its files went."""
    for old, new in renames.items():
        if f"{old}/".startswith(f"{path}/") and new.endswith(rest := old[len(path) :]):
            return new.removesuffix(rest)
    return ""


def _is_untouched(lines: list[bytes], link: Link) -> bool:
    """Decided without parsing. Blank lines leave a file's digest alone, yet move what is below them."""
    is_in_place = not link.digest or _digest(lines[link.start - 1 : link.end]) == link.digest
    return is_in_place and _digest(lines) == link.file_digest


def _find_lines(lines: list[bytes], link: Link) -> int:
    """The line at which the linked lines stand now, or zero."""
    count = link.end - link.start + 1
    if not 0 < count <= MAX_SPAN:
        return 0
    starts = sorted(range(len(lines) - count + 1), key=lambda at: abs(at + 1 - link.start))
    return next((at + 1 for at in starts[:_MAX_SEARCHED] if _digest(lines[at : at + count]) == link.digest), 0)


def _digest(lines: list[bytes]) -> str:
    """Line ends, trailing spaces and blank lines do not count."""
    return sha256(b"\n".join(filter(None, lines))).hexdigest()[:16]
