"""What all commands share: the service, input, output and errors."""

import gc
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, NoReturn

import click
import orjson

from work_memory.errors import InputError, WorkMemoryError
from work_memory.model import MAX_TEXT, Progress
from work_memory.service import MemoryService
from work_memory.util.patterns import lazy_pattern

Handler = Callable[..., Any]
_CONTROL = lazy_pattern(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NOT_ASCII = lazy_pattern(r"[^\x00-\x7e]+")
_BAR_STEPS = 1000


class Location(NamedTuple):
    """The options that choose the store."""

    root: str | None = None
    home: str | None = None


def run(program: click.Command, name: str, arguments: list[str] | None = None) -> NoReturn:
    """Run a command as a program. An expected failure is one line, and exit status 2 for bad input, else 1."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread for each core, all spinning
    gc.set_threshold(100_000)  # commands make many objects and few cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        program.main(arguments, name, complete_var="_WORK_MEMORY_COMPLETE", windows_expand_args=False)
    except (WorkMemoryError, OSError) as error:
        click.echo(f"Error: {plain(str(error))}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except UnicodeError:
        click.echo("Error: an argument is not valid UTF-8 text", err=True)
        sys.exit(2)
    finally:
        gc.freeze()  # the process is ending, so a last collection would only delay it


@contextmanager
def cleaning_up_when_stopped() -> Iterator[None]:
    """Let `kill` or a closed terminal end the command as Ctrl-C does, so that it removes its unfinished files."""
    import signal

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # `nohup` still works
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def service() -> MemoryService:
    """The service for the store that the command line chose. It is closed when the command ends."""
    ctx = click.get_current_context().find_root()
    if "service" not in ctx.meta:
        location = ctx.obj or Location()
        use_service(MemoryService(location.root, home=location.home))
    opened: MemoryService = ctx.meta["service"]
    return opened


def use_service(memory: MemoryService) -> MemoryService:
    """Make this the command's service. When the command ends, its notices are told."""
    ctx = click.get_current_context().find_root()

    @ctx.call_on_close
    def tell_notices() -> None:
        for notice in memory.notices:
            tell(notice)

    ctx.meta["service"] = ctx.with_resource(memory)
    return memory


class _JsonCommand(click.Command):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        meaning = "Print JSON, as when the output is piped."
        self.params.append(
            click.Option(["--json"], is_flag=True, expose_value=False, callback=_note_json, help=meaning)
        )


class _JsonGroup(_JsonCommand, click.Group):
    command_class = _JsonCommand


def _note_json(ctx: click.Context, _: click.Parameter, is_given: bool) -> None:
    ctx.meta["json"] = is_given or ctx.meta.get("json")


def command(*uses: str, **settings: Any) -> Callable[[Handler], click.Command]:
    """A command that takes `--json`, and shows these uses in its help."""
    return click.command(cls=_JsonCommand, epilog=examples(*uses), **settings)


def group(*uses: str, **settings: Any) -> Callable[[Handler], click.Group]:
    """As `command`, with subcommands that take `--json` too."""
    return click.group(cls=_JsonGroup, epilog=examples(*uses), **settings)


def asked_for_json() -> bool:
    """Whether `--json` was given, which is all that counts for a command whose product is text."""
    return bool(click.get_current_context().meta.get("json"))


def wants_json() -> bool:
    return asked_for_json() or not sys.stdout.isatty()


def emit(data: object, readable: Callable[[], Iterable[str]]) -> None:
    """Print the data as JSON or, on a terminal, the readable lines, in which stored text has been through `plain`."""
    if wants_json():
        print_json(data)
    else:
        for line in readable():
            click.echo(line)


def emit_text(data: object, text: object) -> None:
    """For a command whose product is text, which is printed even when piped, unless `--json` asks for the data."""
    if asked_for_json():
        print_json(data)
    else:
        click.echo(text)


def print_json(data: object) -> None:
    """Indented and in ASCII, so that no shell's encoding can damage it."""
    text = orjson.dumps(data, default=str, option=orjson.OPT_INDENT_2).decode()
    if not text.isascii():
        import json

        text = _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)
    click.echo(text, color=True)


def tell(note: str) -> None:
    """Say something beside the output, on standard error."""
    click.secho(plain(note), err=True, fg="yellow")


def plain(text: str) -> str:
    """Stored text without the characters that a terminal would obey."""
    return _CONTROL.sub("", text)


def text_or_stdin(text: str | None, what: str = "text") -> str:
    """The text as given or, if it is `-` or missing while something is piped in, standard input."""
    if text is None and sys.stdin.isatty():
        raise click.UsageError(f"Give the {what}, or pipe it in.")
    if text not in (None, "-"):
        return text
    try:
        piped = sys.stdin.buffer.read(4 * MAX_TEXT + 4).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"standard input is not UTF-8 text (byte {error.start}), or is over the size limit") from None
    return piped.replace("\r\n", "\n").rstrip("\n")


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """A bar on standard error, if that is a terminal, that appears when there is progress to report."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def update(done: int, total: int) -> None:
            if not bars and done < total:
                bars.append(stack.enter_context(click.progressbar(length=_BAR_STEPS, label=label, file=sys.stderr)))
            for bar in bars:
                bar.update(_BAR_STEPS * done // max(total, 1) - bar.pos)

        yield update if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else None


def examples(*lines: str) -> str:
    """An epilog for `--help` that click does not rewrap."""
    return "\b\nExamples:\n" + "\n".join(f"  work-memory {line}" for line in lines)
