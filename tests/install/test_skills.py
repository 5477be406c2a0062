import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

from work_memory.cli.top_level import work_memory
from work_memory.clients.config_files.launch import Launch
from work_memory.install.register import install, uninstall
from work_memory.install.skill_files import skills_in
from work_memory.paths import Paths
from work_memory.sources.base import Machine

SKILLS = ["work-memory", "work-memory-distil"]


@pytest.fixture
def machine(home):
    return Machine(home, {}, "linux")


@pytest.fixture
def launch():
    return Launch(Path(sys.executable), Paths.resolve())


def placed(folder):
    return sorted(path.parent.name for path in folder.glob("skills/*/SKILL.md"))


def test_each_client_gets_every_skill_where_it_looks_and_uninstall_leaves_nothing(home, machine, launch):
    install(machine, launch, ["claude-code"], skills=True)
    assert (placed(home / ".claude"), (home / ".agents").exists()) == (SKILLS, False)
    install(machine, launch, ["codex"], skills=True)
    assert placed(home / ".agents") == SKILLS
    assert {file["action"] for file in install(machine, launch, skills=True).files} == {"unchanged"}
    uninstall(machine)
    assert [name for name in (".claude", ".agents", ".codex") if (home / name).exists()] == []


def test_the_shared_skills_stay_until_their_last_client_goes(home, machine, launch):
    install(machine, launch, ["codex", "gemini"], skills=True)
    uninstall(machine, names=["codex"])
    assert placed(home / ".agents") == SKILLS
    uninstall(machine, names=["gemini"])
    assert not (home / ".agents").exists()


def test_openclaw_is_offered_the_shared_skills_only_with_the_server(home, machine, launch):
    (home / ".openclaw").mkdir()
    assert install(machine, launch, skills=True).files == []
    install(machine, launch, ["codex", "claude-code"], skills=True)
    for name in SKILLS:
        shared, own = (
            yaml.safe_load((home / folder / "skills" / name / "SKILL.md").read_text("utf-8").split("---")[1])
            for folder in (".agents", ".claude")
        )
        assert shared == own | {"metadata": {"openclaw": {"requires": {"config": ["mcp.servers.work-memory"]}}}}


def test_an_agent_without_mcp_gets_them_and_no_skills_takes_them_out(home, machine, launch):
    (home / ".agents").mkdir()
    install(machine, launch, skills=True)
    assert placed(home / ".agents") == SKILLS
    install(machine, launch, skills=False)
    assert list((home / ".agents").iterdir()) == []


@pytest.mark.parametrize("is_written_first", [True, False])
def test_the_users_own_skill_of_that_name_stays(home, machine, launch, is_written_first):
    own = home / ".agents/skills/work-memory/SKILL.md"
    if not is_written_first:
        install(machine, launch, ["codex"], skills=True)
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_text("Mine {")
    assert "is your own" in str(install(machine, launch, ["codex"], skills=True).notes)
    assert not uninstall(machine).failed
    assert (own.read_text(), placed(home / ".agents")) == ("Mine {", ["work-memory"])


@pytest.mark.parametrize(
    ("name", "content"), [("work-memory/SKILL.md", b"caf\xe9"), ("work-memory/SKILL.md/a", b""), ("work-memory", b"x")]
)
def test_whatever_else_stands_at_a_skills_path_is_the_users_own(home, machine, launch, name, content):
    odd = home / ".agents/skills" / name
    odd.parent.mkdir(parents=True)
    odd.write_bytes(content)
    report = install(machine, launch, ["codex"], skills=True)
    assert (report.failed, "is your own" in str(report.notes)) == (False, True)
    assert (uninstall(machine).failed, odd.read_bytes()) == (False, content)


def test_a_skill_that_was_edited_but_keeps_its_mark_is_removed_with_a_backup(home, machine, launch):
    install(machine, launch, ["codex"], skills=True)
    skill = home / ".agents/skills/work-memory/SKILL.md"
    skill.write_bytes(skill.read_bytes() + b"More.")
    (file,) = [each for each in uninstall(machine).files if each["path"] == str(skill)]
    assert (skill.exists(), Path(file["backup"]).read_bytes().endswith(b"More.")) == (False, True)


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_the_command_in_a_skill_reaches_the_store_that_was_registered(home, machine):
    launch = Launch(Path(sys.executable), Paths.resolve(home / "my store"))
    install(machine, launch, ["codex"], skills=True)
    text = (home / ".agents/skills/work-memory/SKILL.md").read_text(encoding="utf-8")
    command = re.findall(r"^    (.+)", text, re.MULTILINE)[-1]
    status = json.loads(subprocess.check_output(f"{command} status", shell=True))
    assert Path(status["db_path"]) == launch.paths.database


def test_the_skills_are_short_and_name_real_commands_and_options(home, machine):
    for skill in skills_in(machine, home):
        assert re.match(rf"---\nname: {skill.path.parent.name}\ndescription: [^:\n]{{50,1024}}\n---\n", skill.source)
        assert len(skill.source) < 2_500
        lines = re.findall(r"`work-memory ([^`]+)`", skill.source)
        assert lines
        for line in lines:
            command, words = work_memory, shlex.split(line)
            while isinstance(command, click.Group) and words and not words[0].startswith("-"):
                command = command.get_command(click.Context(command), words.pop(0))
                assert command, line
            command.make_parser(click.Context(command)).parse_args(words)
