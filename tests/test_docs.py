"""The manual's examples are true, and its links lead somewhere.

`sh` and `python` blocks are run. A `console` block with `$` prompts is run in a terminal on the demo's history, and
must print what it shows. Any other `console` block must name real commands and options.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import pytest
from support import git, make_repo, run

from work_memory import Origin
from work_memory.cli.top_level import work_memory
from work_memory.demo.build import make_checkouts, write_histories
from work_memory.demo.story import read_story

TOP = Path(__file__).parent.parent
PAGES = [TOP / "README.md", TOP / "CHANGELOG.md", *sorted((TOP / "docs").glob("*.md"))]
DEFINITION = f'work-memory() {{ {shlex.quote(sys.executable)} -m work_memory "$@"; }}\n'
ID = r"\b[0-9a-f]{8}(?:-[0-9a-f]{4,12})*\b"
DATE = r"\d{4}-\d\d-\d\d(?: \d\d:\d\d)?"

needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="the examples are for bash")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def shown_outputs(page):
    """Each command after a `$`, with the output below it."""
    return [
        each for block in blocks(page, "console") for each in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block)
    ]


def pages_with(find):
    return pytest.mark.parametrize("page", [page for page in PAGES if find(page)], ids=lambda page: page.name)


def in_terminal(line, folder):
    ours, theirs = os.openpty()
    settings = os.environ | {"COLUMNS": "300", "TERM": "dumb", "PYTHONUTF8": "1"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(["bash", "-c", DEFINITION + line], cwd=folder, env=settings, **streams) as process:
        os.close(theirs)
        printed = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends a terminal with an error.
            while more := terminal.read(4096):
                printed += more
    assert process.returncode == 0, printed
    return click.unstyle(printed.decode())


def match_shown(shown, printed):
    """Ids, dates and line breaks may differ, and `...` stands for any lines. The match has a group for each id."""
    parts = re.split(rf"( ?\.\.\.(?: |$)|{ID}|{DATE})", " ".join(shown.split()))
    wildcards = [f"({ID})" if re.match(ID, each) else DATE if re.match(DATE, each) else ".*?" for each in parts]
    pattern = "".join(wildcards[at] if at % 2 else re.escape(part) for at, part in enumerate(parts))
    return re.fullmatch(pattern, " ".join(printed.split()))


@pytest.fixture
def billing(home, service):
    """The demo's chats, imported, and its checkout `billing` as a real repository."""
    story, folder = read_story(), home / "billing"
    make_checkouts(story, home)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Round the total once")
    write_histories(story, home)
    service.importer.import_path(home / "histories", labels=Origin(folder=str(home)))
    return folder


@needs_bash
@pages_with(shown_outputs)
def test_commands_print_what_the_page_shows(page, home, billing):
    real_ids = {}
    for line, shown in shown_outputs(page):
        printed = in_terminal(re.sub(ID, lambda found: real_ids.get(found[0], found[0]), line), billing)
        match = match_shown(shown, printed.replace(str(home), "/home/ada"))
        assert match, f"$ {line}\n{printed}"
        real_ids.update(zip(re.findall(ID, shown), match.groups(), strict=True))


@needs_bash
def test_the_readme_opens_with_the_output_of_the_demo(home):
    line, shown = shown_outputs(TOP / "README.md")[0]
    assert match_shown(f"... $ {line} {shown}", in_terminal("work-memory demo", home))


def test_only_ids_dates_and_marked_gaps_may_differ():
    shown = "3f2a9c01  2026-03-06 09:00\n...\nRetry three times\n"
    assert match_shown(shown, "0a1b2c3d 2027-01-01 10:30 billing\nRetry three\ntimes").groups() == ("0a1b2c3d",)
    assert not match_shown(shown, "0a1b2c3d 2027-01-01 10:30 Retry five times")
    assert not match_shown(shown, "0a1b2c3d 2027-01-01 10:30 Retry three times a day")


@needs_bash
@pages_with(lambda page: blocks(page, "sh"))
def test_shell_examples_run(page, home):
    repo = make_repo(home / "billing")
    for file in ("src/auth.py", "src/payments.py"):
        (repo / file).parent.mkdir(exist_ok=True)
        (repo / file).write_text("def charge(amount):\n    return amount\n")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Charge in cents, because floats drift")
    for name in ("api", "old-api"):
        run("store-note", "--text", f"The redis cache of {name} holds the deployment's rounding", "--repo-name", name)
    script = DEFINITION + "".join(blocks(page, "sh"))
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=repo, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples_run(page, capsys):
    for block in blocks(page, "python"):
        exec(block, {})
    assert capsys.readouterr().out


def test_console_examples_name_real_commands_and_options():
    lines = [line for page in PAGES for block in blocks(page, "console") for line in block.splitlines()]
    typed = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("work-memory ")]
    assert typed
    for words in typed:
        command = work_memory
        while isinstance(command, click.Group) and words:
            context = click.Context(command)
            words = command.make_parser(context).parse_args(words)[1]
            if words:
                command, words = command.get_command(context, words[0]), words[1:]
                assert command, words
        command.make_parser(click.Context(command)).parse_args(words)


def test_links_lead_to_pages_and_headings():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, (
                    page.name,
                    anchor,
                )
