from pathlib import Path

import pytest
from support import cli, run

from work_memory.config import Config, load_config
from work_memory.errors import InputError

SAMPLE = """\
[exclude]
sources = ["cursor"]
repos = "café"
paths = ['C:\\new', " *.env "]
[redact]
patterns = ['\\bACME-\\d+']
[topics]
billing = ["invoice"]
[embedding]
api_key_env = "KEY"
"""


@pytest.mark.parametrize(
    "text",
    [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n"), SAMPLE.replace("[exclude]\nsources", "[Exclude]\nSOURCES")],
)
def test_a_file_as_people_save_it(home, text):
    (home / "config.toml").write_bytes(text.encode())
    assert load_config(home / "config.toml") == Config(
        ("cursor",),
        ("café",),
        ("C:\\new", "*.env"),
        (r"\bACME-\d+",),
        {"billing": ("invoice",)},
        {"api_key_env": "KEY"},
    )


def test_no_file_means_defaults(home):
    assert load_config(home / "none/config.toml") == Config()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[exclude]\nrepo = ['a']", "Did you mean exclude.repos"),
        (b"[exclud]", "Did you mean exclude"),
        (b"repos = ['a']", "must be a .section."),
        (b"[exclude]\nrepos = [1]", "exclude.repos must be a list"),
        (b"[exclude]\nrepos = 'api, web'", r"list.*\"api\", \"web\""),
        (b"[exclude]\npaths = ['!keep']", "exception"),
        (b'[exclude]\npaths = ["C:\\temp"]', "single quotes"),
        (b'[exclude]\npaths = ["C:\\Users"]', "line 2.*single quotes"),
        (b"[redact]\npatterns = ['(a']", "redact.patterns has a bad regular expression"),
        (b"[redact]\npatterns = ['(?<=a)b']", "P<secret>"),
        (b"[embedding]\nmodel = 1", "embedding.model must be text"),
        ("[exclude]".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named_and_never_skipped(home, content, message):
    (home / "config.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"config.toml.*{message}"):
        load_config(home / "config.toml")


def test_commands_change_the_file_and_keep_comments(home):
    assert cli("config")["exists"] is False
    cli("config", "add", "exclude.repos", "payroll", ".", "payroll")
    file = Path(run("config", "path").stdout.strip())
    file.write_text(file.read_text().replace("[topics]", "[Topics]\n# mine\nBilling = 'invoice'"))
    cli("config", "add", "topics.billing", "credit note")
    cli("config", "set", "embedding.model", "mini")
    cli("config", "add", "redact.patterns", r"\bACME-\d+")
    shown = cli("config", "remove", "exclude.repos", "payroll")
    assert shown["exclude"]["repos"] == [str(home)]
    assert shown["redact"]["patterns"] == [r"\bACME-\d+"]
    assert (shown["topics"], shown["embedding"]) == ({"billing": ["invoice", "credit note"]}, {"model": "mini"})
    assert "# mine" in file.read_text()
    assert "built-in sources" in run("config", "add", "exclude.sources", "cursr").stderr


def test_a_refused_change_leaves_the_file_and_a_bad_entry_can_be_removed(service):
    file = service.paths.config
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("[redact]\npatterns = ['(a']\n")
    for words in ("add exclude.repo x", "add redact.patterns [b", "remove redact.patterns x", "remove redact.patterns"):
        assert run("config", *words.split(), check=False).returncode
    assert file.read_text() == "[redact]\npatterns = ['(a']\n"
    assert cli("config", "remove", "redact.patterns", "(a")["redact"] == {"patterns": []}
