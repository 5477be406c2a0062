import re
import shlex
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory import Event
from work_memory.sessions.resume import resume_command
from work_memory.web.markdown import PAGE_CODE, Prose, marked

TAGS = r"div|p|br|hr|a|em|strong|s|code|pre|span|blockquote|[uo]l|li|table|thead|tbody|t[rhd]|h[1-6]"
PIECES = [
    *("<script>", "<img src=x onerror=y>", "![a](http://example.com/a.png)", "[a](javascript:b)", "<javascript:b>"),
    *("[a](JaVa&#115;cript:b)", "[a](data:text/html,b)", "[a](/items)", "[a](//example.com)", '[a](http://b"c=")'),
    *(
        "```html\n",
        '```"><b>\n',
        "```",
        "\n",
        "\n\n",
        "a|b\n:-:|-\n",
        "> ",
        "- ",
        "7. ",
        "*",
        "`",
        "[",
        "](",
        ")",
        '"',
        "![",
        " ",
    ),
]


class Checker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert re.fullmatch(TAGS, tag)
        for name, value in attributes:
            assert name in ("class", "href", "title", "rel", "target", "start")
            assert name != "href" or value.startswith(("http://", "https://", "mailto:"))


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_only_harmless_elements(text):
    Checker().feed(Prose().render(text) + Prose().as_typed(text))


@given(st.text("ab_*\\&#;<> \t\n[]()~|-", min_size=1))
def test_a_prompt_keeps_every_character(text):
    assert unescape(re.sub("</?div[^>]*>", "", Prose().as_typed(text))) == text.strip("\n")


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("[a](javascript:b)", "<p>[a](javascript:b)</p>\n"),
        ("![a cat](http://example.com/a.png)", '<p><span class="image">[image: a cat]</span></p>\n'),
        ("<b>**a**</b>", "<p>&lt;b&gt;<strong>a</strong>&lt;/b&gt;</p>\n"),
        ("__init__.py a*b*c src/**/*.py C:\\_x &lt;", "<p>__init__.py a*b*c src/**/*.py C:\\_x &amp;lt;</p>\n"),
        ("```nothing\n<a>\n```", "<pre><code>&lt;a&gt;\n</code></pre>\n"),
        ("```py\nNone\n```", '<pre><code><span class="t-kc">None</span>\n</code></pre>\n'),
    ],
)
def test_rendering(text, html):
    assert Prose().render(text) == html


@pytest.mark.parametrize("text", ["[" * 9_000, "- a\n" * 5_000, "a|" * 500 + "\n" + "-|" * 500 + "\n" + "a\n" * 900])
def test_text_that_is_slow_to_parse_stays_plain(text):
    assert Prose().render(text) == f'<div class="plain">{text}</div>'


def test_a_page_highlights_only_so_much():
    prose, code = Prose(), "```python\n" + f"pass #{'.' * 93}\n" * (PAGE_CODE // 100) + "```"
    assert ["<span" in prose.render(code) for _ in range(2)] == [True, False]


def test_marks_escape_what_is_around_and_inside_them():
    assert marked("<a> <b> &", [(4, 7)]) == "&lt;a&gt; <mark>&lt;b&gt;</mark> &amp;"


@given(st.text("a $`'\";&-\n\\"), st.text("/a $`'\";&-\n\\"))
def test_a_resume_command_is_only_ever_its_own_words(session, folder):
    command = resume_command(Event(source="codex", session_id=session, repo_path=folder), powershell=False)
    resume = ["codex", "resume", session]
    assert command is None or shlex.split(command) in (resume, ["cd", folder, "&&", *resume])
    assert command is None or not (session.startswith("-") or "\n" in command or "\\" in command)


def test_resume_commands():
    event = Event(source="claude-code", session_id="a-1", repo_path="C:\\it's ’$x")
    assert resume_command(event, powershell=True) == "cd -LiteralPath 'C:\\it''s ’’$x'; claude --resume a-1"
    assert resume_command(event, powershell=False) == "claude --resume a-1"
    assert resume_command(Event(source="vscode-chat-session", session_id="a-1")) is None
