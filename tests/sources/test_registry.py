import subprocess
import sys

from work_memory.sources import SOURCES, label_of, resume_words


def test_each_source_is_registered_under_its_own_name():
    assert [source.name for source in SOURCES.values()] == list(SOURCES)


def test_labels():
    assert [label_of(name) for name in ("claude-code", "powershell", "mine")] == ["Claude Code", "PowerShell", "mine"]


def test_resume_words_keep_an_id_as_one_word_and_never_as_an_option():
    assert resume_words("claude-code", "a {b}") == ["claude", "--resume", "a {b}"]
    assert resume_words("copilot-cli", "s1") == ["copilot", "--resume=s1"]
    assert [resume_words(*each) for each in (("codex", "-x"), ("aider", "s1"), ("cli", "s1"))] == [None] * 3


def test_asking_about_one_source_loads_no_other():
    script = "import sys, work_memory.sources as s; s.label_of('claude-code'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "agents.claude_code" in loaded
    assert "agents.codex" not in loaded
