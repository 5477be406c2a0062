"""A command that ran, in the form in which it is worth running again: without its pipes and one-off arguments."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from work_memory.capture.outcome.command_line import SimpleCommand, steps_of
from work_memory.model import FAILED, PASSED, Event
from work_memory.util.path_spelling import is_absolute, relative_to_repo
from work_memory.util.patterns import lazy_pattern

CHECKS = ("build", "test", "lint", "typecheck", "format", "check")
DEPLOY, OTHER = "deploy", "other"
_KINDS = {
    "typecheck": r"type-?check|check-types|\b(?:tsc|tsgo|mypy|pyright|phpstan)\b|cargo check",
    "format": r"fmt\b|\b(?:format|prettier|black|isort|gofumpt|goimports)\b",
    "lint": r"lint|\b(?:vet|clippy|ruff|flake8|biome|staticcheck|rubocop|shellcheck)\b",
    "test": r"test|\b(?:jest|mocha|r?spec|e2e|phpunit|tox|nox)\b",
    "build": r"build|compile|^make$|\bninja\b",
}
# These work the same in any project, so they say nothing about this one.
_GENERAL = """
    git gh glab ls cat head tail grep egrep rg find fd sed awk wc sort uniq cut tr diff cmp jq yq nl less tree stat file
    du df pwd which type whereis where whoami id uname date printenv ps lsof pgrep kill pkill killall mkdir cp mv ln rm
    touch chmod chown tee xargs curl wget open code test [ [[ for while if read wait exit tar zip unzip xxd od hexdump
    realpath readlink dirname basename mktemp perl substitution script apply_patch work-memory bat rmdir comm strings
"""
_GENERAL_PROGRAMS = frozenset(_GENERAL.split())
_DESTROYS = lazy_pattern(
    r"\b(?:rm|rmi|rimraf|del|delete|remove|uninstall|drop\w*|destroy|purge|prune|wipe|nuke|reset|truncate|flush\w*|erase"
    r"|kill|down|downgrade|teardown|rollback|revert|unpublish|fresh|clean\w*|clear|dd|mkfs|shred|force|sudo)\b"
)
_DEPLOYS = lazy_pattern(
    r"deploy|publish|(?<!--)release|\b(?:push|upload|apply|rollout|promote|prod|production|ship|live)\b"
)
_SECRET = lazy_pattern(r"redacted|://[^/ ]*@|(?:token|secret|passw(?:or)?d|credentials?|[_-]key|auth)[= ]\S")
_REDIRECT = lazy_pattern(r"(?:\d|&)?(?:>>?|<+)(.*)", re.DOTALL)
_SCENERY = lazy_pattern(r"time|g?timeout|\d+[smh]?|nice|command|exec|rtk|proxy|env|\w+=[\"']?(?:/|\$).*")
_SELECTORS = ("-run", "-k", "-t", "--grep", "-g", "--test-name-pattern", "--testNamePattern", "-skip", "--tests", "-o")
_LOUDNESS = lazy_pattern(r"-(?:v+|q+|x|count=1)|--(?:verbose|quiet|silent|no-color|tb=\w+)")
_SOURCE_FILE = lazy_pattern(r".*\w\.(?!(?:json|toml|ya?ml|cfg|ini|sln|csproj|xml)$)[a-z]{1,5}(?:::?.*)?")
_ONE_OFF = lazy_pattern(r"""["'`$\\]|(?:^|[ =])[/~]|\.\./|\b[0-9a-f]{7,40}\b|--help|--version| -[hceV]\b| -$""")
_INTERPRETER = lazy_pattern(r"(?:python[\d.]*|node|bun|deno|tsx|ts-node|ruby|php|(?:ba|z)?sh|uv|poetry|go run)(?: |$)")
_LONGEST = 120


class CommandRun(NamedTuple):
    command: str
    kind: str
    """One of `CHECKS`, `DEPLOY` or `OTHER`."""
    has_passed: bool
    is_whole: bool
    """False if it ran on some files or tests only."""


def runs_in(event: Event) -> Iterator[CommandRun]:
    """The steps of a command line whose outcome is known. None destroys, holds a secret or ran outside the project."""
    outcome = event.outcome
    if outcome is None and event.exit_code is not None:  # such as a command that the shell's hook stored
        from work_memory.capture.outcome.judge import outcome_of

        outcome = outcome_of(event)
    if outcome not in (PASSED, FAILED):
        return
    line = event.command_text or ""
    steps = steps_of(line)
    if outcome == FAILED and sum(not step.is_quiet for step in steps) > 1:
        return  # Which of them failed is unknown.
    folder = _inside(event.cwd or ".", ".", event.repo_path)
    for before, step in zip(["", *(each.then for each in steps)], steps, strict=False):
        if step.program in ("cd", "pushd"):
            folder = _inside(step.words[-1].strip("\"'"), folder, event.repo_path)
        elif folder and "||" not in (before, step.then) and (step.is_check or "<<" not in line):
            command, is_whole = _form_of(step)
            if not command:
                continue
            command = command if folder == "." else f"cd {folder} && {command}"
            if kind := _kind_if_harmless(command, step):
                yield CommandRun(command, kind, outcome == PASSED, is_whole)


def is_general(step: SimpleCommand) -> bool:
    return step.is_quiet or step.program in _GENERAL_PROGRAMS


def _check_kind(step: SimpleCommand) -> str:
    """Which of `CHECKS` it is. The program and its task decide, since a path may hold any word."""
    named = " ".join(word for word in step.line.split()[:6] if "/" not in word and not word.startswith("-"))
    found = ((match.start(), kind) for kind, pattern in _KINDS.items() if (match := re.search(pattern, named)))
    return "format" if named.startswith("ruff format") else min(found, default=(0, "check"))[1]


def _inside(path: str, folder: str, top: str) -> str:
    """The path from the top of the project, or "" if it is outside or would need quoting."""
    if is_absolute(path):
        path = "." if path.rstrip("/\\") == top.rstrip("/\\") else relative_to_repo(path, top)
    elif folder:
        path = posixpath.normpath(posixpath.join(folder, path))
    else:
        return ""
    return path if re.fullmatch(r"(?!\.\.|/|-)[\w@./-]+", path) else ""


def _form_of(step: SimpleCommand) -> tuple[str, bool]:
    """The command, or "" if it is not worth keeping, and whether nothing that narrowed it was left out."""
    if is_general(step) or step.then == "&":
        return "", False
    if not step.is_check and not _stands_alone(step):
        return "", False
    kept: list[str] = []
    words, is_whole = iter(step.words), True
    for word in words:
        has_program = any(step.program in each for each in kept)
        if redirect := _REDIRECT.fullmatch(word):
            if not redirect[1]:
                next(words, None)
        elif not has_program:
            kept += [] if _SCENERY.fullmatch(word) and step.program not in word else [word]
        elif not step.is_check:
            kept.append(word)
        elif word.partition("=")[0] in _SELECTORS:
            is_whole = False
            if "=" not in word:
                next(words, None)
        elif _is_one_off_file(word, step):
            is_whole = False
            if kept[-1].startswith("-") and "=" not in kept[-1] and kept[-1] != "--" and "test" not in word:
                return "", False  # The file may be the value of that flag, which would be wrong without it.
        elif not _LOUDNESS.fullmatch(word):
            kept.append(word)
    command = " ".join(kept).removesuffix(" --")
    is_usable = len(command) <= _LONGEST and command.isprintable() and not _ONE_OFF.search(command)
    return command if is_usable else "", is_whole


def _stands_alone(step: SimpleCommand) -> bool:
    """For a command that is no check: its outcome is its own, and it was not aimed at some file or fed an input."""
    arguments = step.line.split()[1:]
    runs_script = bool(_INTERPRETER.match(step.line))
    files = [word for word in arguments if not word.startswith("-") and _SOURCE_FILE.fullmatch(word)]
    is_fed = any(word.startswith("<") or word in ("rtk", "whoami") for word in step.words)
    return not (
        step.filters or step.then == ";" or is_fed or len(files) > runs_script or (runs_script and not arguments)
    )


def _is_one_off_file(word: str, step: SimpleCommand) -> bool:
    """Test runners and linters take the whole project when they are given no file. A shell or a compiler does not."""
    needs_file = step.program in ("sh", "bash", "node", "gcc", "g++", "clang", "javac", "rustc", "shellcheck")
    return not needs_file and not word.startswith("-") and bool(_SOURCE_FILE.fullmatch(word.strip("\"'")))


def _kind_if_harmless(command: str, step: SimpleCommand) -> str:
    lowered, typed = command.lower(), " ".join(step.words).lower()
    if _SECRET.search(typed) or _DESTROYS.search(lowered.replace("_", " ")):
        return ""
    if _DEPLOYS.search(lowered.replace("_", " ")):
        return DEPLOY
    # A formatter is not known as a check, since its output does not say whether it passed.
    return _check_kind(step) if step.is_check or re.search(_KINDS["format"], " ".join(step.line.split()[:2])) else OTHER
