"""What a shell command line runs, as far as that bears on its outcome. Nothing here is executed."""

import re
from functools import lru_cache
from typing import NamedTuple

_MAX_LENGTH = 100_000
_HEREDOC = re.compile(r"""<<-?[ \t]*['"]?(\w+)['"]?([^\n]*+)\n(?:.*?^[ \t]*\1\b|.*)""", re.DOTALL | re.MULTILINE)
_TOKEN = re.compile(
    r"""\\\n|\#[^\n]*+|(&&|\|\||\|&?|[;\n]|&(?!>)|[()]"""
    r"""|(?:\$\((?:[^()]++|\([^()]*+\))*+\)|[<>]&|&>|[^\s"'\\|&;()]|\\[^\n]|"(?:[^"\\]++|\\.)*+"?|'[^']*+'?)++)""",
    re.DOTALL,
)
_JOINS = ("&&", "||", ";", "\n", "&")
_PREFIX = re.compile(
    r"\w+=.*|\d+[smh]?|-.*|[{}]|sudo|time|g?timeout|env|nice|command|exec|rtk|proxy|npx|bunx|pnpx|uvx|do|then|else|done|fi",
    re.DOTALL,
)
_TASK = (
    r"(?:[\w./@-]*[:_/-])?"
    r"(?:tests?|build|lint|check|typecheck|tsc|verify|vet|compile|ci|e2e|spec|fmt|format)(?:[:_.-]\S*)?"
)
_CHECK = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|bundle|pnpm|npm|yarn|bun|mise) (?:run|exec|x|dlx) (?:-\S+ )*|python[\d.]* -m "
    r"|(?:pnpm|yarn) )?"
    r"(?:pytest|unittest|tox|nox|mypy|pyright|ruff|flake8|pylint|black|tsc|vue-tsc|tsgo|eslint|oxlint|biome|prettier|jest"
    r"|vitest|mocha|golangci-lint|staticcheck|gotestsum|rspec|rubocop|phpunit|phpstan|ctest|shellcheck|actionlint|ninja"
    r"|xcodebuild|msbuild|mvnw?|gradlew?|gcc|g\+\+|clang|javac|rustc|pre-commit|svelte-check)(?:@\S+)?(?: |$)|make$"
    r"|(?:go|cargo|dotnet|swift|mix|deno|zig|bazel|bazelisk|rails|flutter|dart"
    r"|playwright|vite|next|astro|docker|cmake|node) "
    r"(?:\S+ )?(?:--)?(?:test|build|vet|check|clippy|nextest|lint|compile|analyze)(?: |$)"
    rf"|(?:npm|pnpm|yarn|bun|mise|make|just|task|turbo|nx|rake|composer)(?: \S+){{0,5}}? {_TASK}(?: |$)"
    r"|(?:(?:ba)?sh \S*?)?(?:run[_-])?(?:tests?|build|lint|check)\.sh(?: |$)"
)
_TESTS = re.compile(r"(?:test|tests|jest|mocha|spec|verify|e2e|phpunit)(?:$|[ :])")
_QUIET = {"cd", "echo", "printf", "true", ":", "export", "set", "source", "sleep", "pushd", "popd", "unset", ""}
_VIEWERS = {"cat", "grep", "rg", "sed", "awk", "head", "tail", "nl", "less", "jq", "curl", "diff", "find", "bat"}
_SHOWS_TEXT = re.compile(r"git (?:-\S+ \S+ |--\S+ )*(?:diff|show|log|grep|blame)\b(?!.* --stat)|gh ")


class SimpleCommand(NamedTuple):
    """One pipeline of a command line."""

    program: str
    line: str
    """Its first command, without what only sets the scene for the program, such as variables or `time`."""
    filters: tuple[str, ...]
    """The commands that its output is piped through."""
    then: str
    """The operator after it. It is empty for the last step."""
    is_check: bool
    """Whether it tests, builds or lints."""
    words: tuple[str, ...] = ()
    """The first command as it was typed, with its quotes and all that `line` leaves out."""

    @property
    def is_quiet(self) -> bool:
        """Whether it only prepares or announces other steps."""
        return self.program in _QUIET and not self.filters

    @property
    def runs_tests(self) -> bool:
        return self.is_check and bool(_TESTS.search(self.line, 0, 60))

    @property
    def shows_text(self) -> bool:
        """Whether it prints files or pages, in which an error is a quotation."""
        return self.program in _VIEWERS or bool(_SHOWS_TEXT.match(self.line))


@lru_cache(maxsize=1024)
def steps_of(command: str) -> tuple[SimpleCommand, ...]:
    if len(command) > _MAX_LENGTH:
        return (SimpleCommand("script", "", (), ";", False), SimpleCommand("script", "", (), "", False))
    steps: list[SimpleCommand] = []
    pipeline: list[list[str]] = [[]]
    for token in filter(None, _TOKEN.findall(_HEREDOC.sub(r"\2", command) if "<<" in command else command)):
        if token in _JOINS:
            if pipeline[-1]:
                steps.append(_step(pipeline, ";" if token == "\n" else token))
                pipeline = [[]]
        elif token in ("|", "|&"):
            pipeline.append([])
        elif token not in "()":
            pipeline[-1].append(token)
    if pipeline[0]:
        steps.append(_step(pipeline, ""))
    elif steps and steps[-1].then == ";":
        steps[-1] = steps[-1]._replace(then="")
    return tuple(steps)


def _step(pipeline: list[list[str]], then: str) -> SimpleCommand:
    words = pipeline[0]
    start = next((index for index, word in enumerate(words) if not _PREFIX.fullmatch(word)), len(words))
    program = (
        words[start].strip("\"'").replace("\\", "/").rpartition("/")[2].removesuffix(".exe") if words[start:] else ""
    )
    line = " ".join([program, *words[start + 1 :]])
    if not program and any("$(" in word for word in words):
        program = "substitution"
    is_check = bool(_CHECK.match(line[:300])) and not {"--help", "--version"}.intersection(words)
    return SimpleCommand(program, line, tuple(map(" ".join, pipeline[1:])), then, is_check, tuple(words))
