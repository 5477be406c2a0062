import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from work_memory.errors import InputError
from work_memory.knowledge.statement import Statement
from work_memory.knowledge.team.file_format import SharedFile, name_for, parse, render

FILE = """\
---
kind: decision
priority: 3
---

Retry webhooks three times

## Why

The gateway drops later ones

## Rejected

- Retry forever
- A queue,
  with workers

## Files

- `src/__init__.py:2-4`

## Replaces

- `old.md`
"""
STATEMENT = Statement(
    "Retry webhooks three times",
    "decision",
    "The gateway drops later ones",
    alternatives=["Retry forever", "A queue,\nwith workers"],
    constraints=[],
    files=["src/__init__.py:2-4"],
    symbols=[],
    priority=3,
)


def test_the_layout():
    assert render(SharedFile(STATEMENT, ["old.md"])) == FILE


@pytest.mark.parametrize(
    "data",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        ("\n" + FILE.replace("\n\n", "\n").replace("- ", "* ").replace("`", "")).encode(),
        FILE.replace("kind: decision", 'Kind: "Decision" # ours\nauthor: Mallory\nglobal: true').encode(),
        FILE.replace("## Why", "### rationale: ").replace("src/", ".\\src\\").encode(),
    ],
)
def test_a_file_as_people_save_it(data):
    assert parse(data) == SharedFile(STATEMENT, ["old.md"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"---\nkind: rumour\n---\nText", "kind must be"),
        (b"---\npriority: high\n---\nText", "priority must be"),
        (b"---\nkind: fact\nText", "no closing"),
        (b"## Why\nOnly a reason", "no text"),
        (b"<<<<<<< HEAD\nOne\n=======\nTwo\n>>>>>>> main\n", "merge conflict"),
        ("Caf\xe9".encode("latin-1"), "not UTF-8"),
        (b"x" * 100_001, "larger than"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_says_why(data, message):
    with pytest.raises(InputError, match=message):
        parse(data)


PIECES = [
    "## Why",
    "\n",
    "\\",
    "<b>",
    "`",
    "```",
    "![a](b)",
    "!",
    "[",
    "- ",
    " ",
    "word",
    "---",
    "<<<<<<< ",
    ">>>>>>> ",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map(lambda parts: "".join(parts).strip())


@settings(max_examples=1000)
@given(TEXTS, TEXTS, TEXTS)
def test_any_text_comes_back_as_it_was(text, rationale, alternative):
    assume(text and rationale and alternative)
    read = parse(render(SharedFile(Statement(text, "fact", rationale, [alternative]))).encode()).statement
    assert (read.text, read.rationale, read.alternatives) == (text, rationale, [alternative])


def test_markup_is_shown_and_names_are_plain():
    html = MarkdownIt().render(render(SharedFile(Statement("Use List<int> <!-- x --> ![a](b) and `Set<T>`"))))
    assert "List&lt;int&gt; &lt;!-- x --&gt; ![a](b) and <code>Set&lt;T&gt;</code>" in html
    assert name_for("../CON: a/b?", "3f2a9c01-x") == "con-a-b-3f2a9c01.md"
    assert name_for("金額は整数", "3f2a9c01-x") == "item-3f2a9c01.md"
