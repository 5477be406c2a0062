"""Stored text as HTML that runs nothing and loads nothing, in a time that no text can stretch."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

PAGE_MARKS = 4_000
"""Line breaks and signs of Markdown that one page parses. Parsing time follows their number, not the text's length."""
PAGE_CODE = 8_000
"""Characters of code that one page highlights."""
_LONGEST_CODE_LINE = 400
_MARKS = "\n[*_~`|<&"
# Widely used lexers only: each is a set of regular expressions, and rarer ones take minutes on some input.
_LANGUAGES = {
    *("bash", "c", "cpp", "csharp", "css", "diff", "docker", "go", "html", "ini", "java", "javascript", "json"),
    *("jsx", "kotlin", "make", "php", "powershell", "python", "ruby", "rust", "sql", "swift", "toml", "tsx"),
    *("typescript", "xml", "yaml"),
}
_FOLLOWABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_TYPED = Markup('<div class="plain">{}</div>')
_FENCED = re.compile(r"^```([\w+#-]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_MOST_FENCES = 40
_STARS = re.compile(r"\*+")
_CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_SIGNS = re.compile(
    r"(?<!`)`([^`\n]+)`(?!`)|(?<![\w*/])\*\*(?=[^\s/])([^\n]{1,300}?)(?<=[^\s/])\*\*(?!\w)"
    r"|\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)|^ *(?:```\S*$|#{1,6} |[-|:= ]{3,}$)",
    re.MULTILINE,
)
_BULLET = re.compile(r"^ *[-*] ", re.MULTILINE)
_TABLE_ROW = re.compile(r"^\| (.*) \|$", re.MULTILINE)
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


class Prose:
    """Renders the texts of one page. What is past its allowance stays plain, so the most important goes first."""

    def __init__(self) -> None:
        self._marks = PAGE_MARKS
        self._code = PAGE_CODE

    def render(self, text: str) -> Markup:
        marks = sum(map(text.count, _MARKS)) + _table_cells(text)
        if marks > self._marks:
            return _TYPED.format(text)
        self._marks -= marks
        return Markup(_markdown().render(text, {"prose": self}))

    def as_typed(self, text: str) -> Markup:
        """For what a person typed or pasted, which is seldom Markdown. Only a closed fence is read, as code."""
        pieces = _FENCED.split(text) if text.count("```") <= _MOST_FENCES else [text]
        html = Markup()
        for at in range(0, len(pieces), 3):
            if plain := pieces[at].strip("\n"):
                html += _TYPED.format(plain)
            if fenced := pieces[at + 1 : at + 3]:
                html += Markup("<pre><code>{}</code></pre>").format(Markup(self.highlighted(fenced[1], fenced[0])))
        return html

    def highlighted(self, code: str, language: str) -> str:
        name = _language_names().get(language.lower())
        if not name or len(code) > self._code or max(map(len, code.split("\n"))) > _LONGEST_CODE_LINE:
            return escape(code)
        self._code -= len(code)
        return highlight(code, _lexer(name), _FORMATTER)


def marked(text: str, spans: Sequence[tuple[int, int]]) -> Markup:
    """Plain text with each span in a `mark`."""
    pieces, done = [], 0
    for start, end in spans:
        pieces.append(Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end]))
        done = end
    return Markup().join([*pieces, text[done:]])


def with_code(line: str) -> Markup:
    """A message or a quotation, with what it has in backticks as code."""
    pieces = enumerate(_CODE_SPAN.split(line))
    return Markup().join(Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in pieces)


def without_markdown(text: str) -> str:
    """For an excerpt: without its signs, and with a dot before each row of a list or table. Code stays whole."""
    text = _SIGNS.sub(lambda found: found[1] or _CODE_SPAN.sub(r"\1", found[2] or found[3] or ""), text)
    return _BULLET.sub("• ", _TABLE_ROW.sub(lambda row: "• " + row[1].replace(" | ", " · "), text))


def _table_cells(text: str) -> int:
    """At most how many there are. A short row is filled up to the header's width, so a few signs can make many."""
    blocks = (block.split("\n") for block in text.split("\n\n") if "|" in block)
    return sum(len(lines) * max(line.count("|") for line in lines) for lines in blocks)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other address stays text, those of this page included."""
        return bool(_FOLLOWABLE.match(url))


@cache
def _markdown() -> MarkdownIt:
    parser = _Markdown("commonmark", {"html": False, "breaks": True})
    parser.enable(["table", "strikethrough"]).disable("reference")  # one reference can repeat a long address endlessly
    parser.disable(["escape", "entity"]).inline.ruler.at("emphasis", _emphasis)  # each would eat signs of unfenced code
    rules: dict[str, Callable[..., str]]
    rules = {"fence": _fence, "image": _image, "link_open": _link, "th_open": _cell, "td_open": _cell}
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Only stars at the edge of a word stress it, so that `__init__.py`, `a*b*c` and `src/**/*.py` stay whole."""
    stars = _STARS.match(state.src, state.pos)
    if not stars:
        return False
    before, after = state.src[: state.pos][-1:], state.src[stars.end() :][:1]
    if "/" in (before, after) or (before.isalnum() and after.isalnum() and (before + after).isascii()):
        state.pending += "" if silent else stars[0]
        state.pos = stars.end()
        return True
    return emphasis.tokenize(state, silent)


def _fence(_: object, tokens: Sequence[Token], index: int, __: object, env: Any) -> str:
    token = tokens[index]
    code = env["prose"].highlighted(token.content, token.info.strip().partition(" ")[0])
    return f"<pre><code>{code}</code></pre>\n"


def _image(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    token = tokens[index]
    return str(Markup('<span class="image">[image: {}]</span>').format(token.content or token.attrs["src"]))


def _link(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    opening = Markup('<a href="{0}" title="{0}" rel="noreferrer noopener" target="_blank">')
    return str(opening.format(tokens[index].attrs["href"]))


def _cell(_: object, tokens: Sequence[Token], index: int, *__: object) -> str:
    """The content security policy allows no `style` attribute, which is how a column's alignment comes."""
    token = tokens[index]
    alignment = str(token.attrs.get("style", "left")).removeprefix("text-align:")
    return f'<{token.tag} class="{alignment}">'


@cache
def _language_names() -> dict[str, str]:
    known = (aliases for _, aliases, *_ in get_all_lexers(plugins=False) if not _LANGUAGES.isdisjoint(aliases))
    return {alias: aliases[0] for aliases in known for alias in aliases}


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name, stripnl=False)
