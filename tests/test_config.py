import pytest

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
