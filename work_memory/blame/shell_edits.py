"""What a shell command wrote, as far as its own text shows. Nothing here is executed."""

import re
import shlex
from collections.abc import Iterator

from work_memory.blame.script_edits import python_edits
from work_memory.capture.outcome.command_line import SimpleCommand, steps_of
from work_memory.sources.base import Edit
from work_memory.sources.parsing.edits import diff_edit, edits_in

_MAX_LENGTH = 100_000
_MAX_DOCUMENTS = 50
_MAY_WRITE = re.compile(r"\b(?:g?sed|perl) |\bpython[\d.]* -c|\b(?:echo|printf) [^\n]{12,500}>")
_HEREDOC = re.compile(r"""^(.*?)<<-?[ \t]*['"]?(\w+)['"]?(.*+)\n""", re.MULTILINE)
_READER = re.compile(r".*(?<![\w.-])(cat|tee|apply_patch|git apply|patch|python[\d.]*)(?![\w./-])(.*)")
_TARGET = re.compile(r"""(?:>|^ (?:-a )?(?=[\w./'"~]))\s*['"]?([^\s'"<>|;&]+)""")
_DIFFED = re.compile(r"^\+\+\+ (\S+).*$", re.MULTILINE)
_IN_PLACE = re.compile(r"-[0-9Ernpsz]*i.*|--in-place.*")
_SUBSTITUTION = re.compile(r"(?<![A-Za-z\\])s([/|#@!,])((?:\\.|(?!\1)[^\\\n])++)\1((?:\\.|(?!\1)[^\\\n])*+)\1")
_ESCAPE = re.compile(r"\\[A-Za-z0-9]")
_FILE = re.compile(r"[\w./@~-]*\w\.\w+")


def shell_edits(command: str) -> Iterator[Edit]:
    """An edit's path is empty if the command does not spell it out, as with `find -exec`."""
    if len(command) > _MAX_LENGTH:
        return
    if "<<" in command:
        for before, after, body in _here_documents(command):
            if reader := _READER.match(before):
                yield from _of_document(reader[1], reader[2], after, body)
    if _MAY_WRITE.search(command):
        for step in steps_of(command):
            yield from _of_step(step)


def _here_documents(command: str) -> Iterator[tuple[str, str, str]]:
    """Each with what stands before and after its `<<WORD` in that line."""
    command, position = f"{command}\n", 0
    for _ in range(_MAX_DOCUMENTS):
        if not (opening := _HEREDOC.search(command, position)):
            return
        position = opening.end()
        if (end := command.find(f"\n{opening[2]}\n", position - 1)) >= 0:
            yield opening[1], opening[3], command[position : end + 1]
            position = end + 1


def _of_document(program: str, before: str, after: str, body: str) -> Iterator[Edit]:
    """A here-document that was given to the program. `before` and `after` are the arguments on each side of it."""
    if program.startswith("python"):
        yield from python_edits(body)
    elif program == "apply_patch":
        yield from edits_in(body)
    elif program in ("git apply", "patch"):
        if "--check" not in before and "--dry-run" not in before:
            _, *pieces = _DIFFED.split(body)
            yield from (diff_edit(path, diff.split("\n")) for path, diff in zip(pieces[::2], pieces[1::2], strict=True))
    elif target := _TARGET.search(before) or _TARGET.search(after):
        yield Edit(target[1], "", body)


def _of_step(step: SimpleCommand) -> Iterator[Edit]:
    words = _unquoted(step.line)
    if step.program.startswith("python") and words[1:2] == ["-c"] and words[2:]:
        yield from python_edits(words[2])
    elif step.program in ("echo", "printf") and len(words) > 3 and words[-2] in (">", ">>"):
        yield Edit(words[-1], "", words[-3].replace("\\n", "\n"))
    for each in (words, *map(_unquoted, step.filters)):
        yield from _substitutions(each)


def _substitutions(words: list[str]) -> Iterator[Edit]:
    """Of `sed -i` or `perl -i`, also where `find` or `xargs` starts it."""
    start = next((at for at, word in enumerate(words) if word in ("sed", "gsed", "perl")), len(words))
    if any(map(_IN_PLACE.fullmatch, arguments := words[start + 1 :])):
        paths = list(filter(_FILE.fullmatch, arguments)) or [""]
        for _, old, new in (found for argument in arguments for found in _SUBSTITUTION.findall(argument)):
            before, after = (_ESCAPE.sub(" ", each).replace("\\", "") for each in (old, new))
            yield from (Edit(path, before, after) for path in paths)


def _unquoted(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return []
