"""The manual: `sh` and `python` examples run, `console` examples parse, and links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support import git, make_repo, run

from work_memory.cli.top_level import work_memory

TOP = Path(__file__).parent.parent
PAGES = [TOP / "README.md", TOP / "CHANGELOG.md", *sorted((TOP / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="the examples are for a POSIX shell")
@pages_with("sh")
def test_shell_examples_run(page, home):
    repo = make_repo(home / "billing")
    for file in ("src/auth.py", "src/payments.py"):
        (repo / file).parent.mkdir(exist_ok=True)
        (repo / file).write_text("def charge(amount):\n    return amount\n")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Charge in cents, because floats drift")
    for name in ("api", "old-api"):
        run("store-note", "--text", f"The redis cache of {name} holds the deployment's rounding", "--repo-name", name)
    script = f'work-memory() {{ {shlex.quote(sys.executable)} -m work_memory "$@"; }}\n' + "".join(blocks(page, "sh"))
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=repo, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with("python")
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
                assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, anchor
