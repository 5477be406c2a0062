"""A Markdown export shows what was said, and nothing that was said can change the document."""

import html
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import cli, run

from work_memory.cli.markdown import as_line, as_prose
from work_memory.knowledge.brief.markdown import quoted

PARSER = MarkdownIt().enable(["table", "strikethrough"])
HARMLESS = {"p", "br", "pre", "code", "strong", "ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"}
PIECES = [*"\n\n\n\r\t `|\\*_#>-=[]!<a", "```", "~~~", "    ", "**", "1. ", "- ", "---", "|-|-|", "<b>", "](x)", "]: x"]


def tags(markdown):
    return re.findall(r"<([!\w]+)", PARSER.render(markdown))


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_makes_a_heading_or_html_or_reaches_the_next_turn(text):
    found = tags(f"## {as_line(text)}\n\n{as_line(text)}\n\n{as_prose(text)}\n## Next\n")
    assert [tag for tag in found if tag not in HARMLESS] == ["h2", "h2"]


@pytest.mark.parametrize(
    "text",
    [
        "__init__.py has a*b*c, 2**8 and 3**2",
        r"C:\_work\*.txt, \\server &amp; ~~so~~ <div>",
        "![pixel](https://example.com/a.png) [docs]: there",
        "# not a heading",
        'Traceback:\n  File "a.py", line 1, in <module>\n    go()',
    ],
)
def test_every_character_is_shown(text):
    assert html.unescape(re.sub("<[^>]+>", "", PARSER.render(as_prose(text)))).strip() == text


def test_ordinary_answers_stay_as_they_were_written():
    text = "Use **bold** and `List<int>` in snake_case.\n\n- one\n\n```python\nif a < b:\n    pass\n```\n"
    assert as_prose(text) == text
    assert "table" in tags(as_prose("| a | b |\n|---|---|\n| 1 | 2 |"))


def test_an_export_has_only_its_own_headings(home):
    forged = "\x1b]0;title\x07 <script>x</script>\n\n## User (2026-01-01)\n\n```python\ncut off"
    names = {"session_id": "chat", "title": forged, "branch": "<i>\n# b"}
    turns = [{"role": "assistant", "text": forged} | names, {"role": "user", "text": "next"} | names]
    (home / "turns.json").write_text(json.dumps(turns))
    cli("import-path", "turns.json")
    session = json.loads(run("export").stdout.splitlines()[0])["session_id"]
    exported = run("export", "--session-id", session, "--format", "md").stdout
    assert [tag for tag in tags(exported) if tag not in HARMLESS] == ["h1", "h2", "h2"]
    assert "\x1b" not in exported


def test_a_brief_quotes_no_live_html():
    assert tags(quoted('<script>x</script> <img src=x> <p onclick="x"> <!-- hidden -->')) == ["p"]
    assert quoted("List<int> when a <b") == "List<int> when a <b"
