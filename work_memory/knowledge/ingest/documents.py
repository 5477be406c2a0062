"""A repository's instruction files and decision records, read as statements."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from work_memory.git.run import run_git
from work_memory.sources.parsing.cleaning import strip_own

INSTRUCTIONS = re.compile(
    r"(?:.*/)?(?:(?:CLAUDE|AGENTS|GEMINI)(?:\.local)?\.md|\.(?:cursor|windsurf|cline)rules)|CONVENTIONS\.md"
    r"|\.github/(?:copilot-instructions|instructions/.*)\.md|\.(?:cursor/rules|claude/rules|windsurf/rules|clinerules)/.*\.mdc?",
    re.IGNORECASE,
)
DECISION_RECORDS = re.compile(
    r"(?:.*/)?(?:(?:adrs?|decisions|[\w-]*decision[-_]records|architecture[-_]decisions)/(?!readme|index|.*template)[^/]*"
    r"|adr[-_]?\d[^/]*)\.(?:md|markdown)",
    re.IGNORECASE,
)
MAX_DOCUMENT = 2**20
SECTION_START, SECTION_END = "<!-- work-memory:start -->", "<!-- work-memory:end -->"
"""Around what `share --to` writes. That repeats the shared files, so it is not read back."""
MAX_SECTION = 4_000
_AGENT_FILES = ("*", ".github/**/*.md", ".*/rules/**/*", ".claude/*", ".clinerules/*")
"""Looked for even where git ignores them."""
_WITHOUT_GIT = ("*/*.md", "*/*/*.md", "*/*/*/*.md")
_MIN_SECTION = 15
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_COMMENT = re.compile(r"<!--.{0,5000}?-->", re.DOTALL)
_NUMBERED = re.compile(r"(?i)(?:adr[- ]?\d+[.:]?|\d+[.:])[\s\-–—]*")
_STATUS_LINE = re.compile(r"(?im)^[^\w\n]*status[^\w\n]+(.+)")
_DATE_LINE = re.compile(r"(?im)^[^\w\n]*date[^\w\n]+(\d{4}-\d\d-\d\d)")


@dataclass(slots=True)
class DecisionRecord:
    text: str
    rationale: str
    status: str
    """In lower case, as in `accepted` or `superseded by adr-7`."""
    date: str
    alternatives: list[str] = field(default_factory=list)


def files_in(checkout: str) -> Iterator[tuple[str, Path]]:
    """Each instruction file and decision record: its name, and where it really is, unless that is outside."""
    top = Path(checkout).resolve()
    listed = (run_git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or "").split("\0")
    patterns = _AGENT_FILES if any(listed) else _AGENT_FILES + _WITHOUT_GIT
    nearby = [each.relative_to(top).as_posix() for pattern in patterns for each in top.glob(pattern)]
    for path in sorted({*listed, *nearby}):
        if INSTRUCTIONS.fullmatch(path) or DECISION_RECORDS.fullmatch(path):
            file = Path(os.path.realpath(top / path))
            if file.is_relative_to(top) and ".git" not in file.relative_to(top).parts:
                yield path, file


def instructions(text: str) -> Iterator[str]:
    """One statement for each section, cut between paragraphs if it is long."""
    for heading, body in _sections(text):
        piece = ""
        for paragraph in [*re.split(r"\n\s*\n|\n(?=[-*] )", body), None]:
            if paragraph is None or len(piece) + len(paragraph) > MAX_SECTION:
                if len(piece.strip()) >= _MIN_SECTION:
                    yield f"{heading}: {piece.strip()}" if heading else piece.strip()
                piece = ""
            piece += f"{paragraph}\n"


def decision_record(text: str) -> DecisionRecord | None:
    """Reads Nygard's layout and MADR's. None if it has no title."""
    sections = list(_sections(text))
    title = next((heading for heading, _ in sections if heading), "")

    def part(*names: str) -> str:
        found = (
            body
            for name in names
            for heading, body in sections
            if heading != title and heading.lower().rstrip(":") == name
        )
        return next(filter(None, found), "")

    if not title:
        return None
    decided = part("decision", "decision outcome", "decisions")
    name = title[numbered.end() :] if (numbered := _NUMBERED.match(title)) else title
    options = part("considered options", "alternatives", "alternatives considered", "options considered", "options")
    listed = re.findall(r"(?m)^(?:[-*]|\d+\.) +(.+)", options)
    chosen = re.search(r'(?i)chosen option:\W*([^"\n,]+)', decided)
    stated, dated = _STATUS_LINE.search(text), _DATE_LINE.search(text)
    return DecisionRecord(
        f"{name}: {decided}" if decided else name,
        part("rationale", "context", "context and problem statement") or ("" if decided else sections[-1][1]),
        (part("status") or (stated[1] if stated else "")).lower().strip("\"'*_ "),
        dated[1] if dated else "",
        [each for each in listed if not (chosen and each.lower().startswith(chosen[1].lower().strip()))][:20],
    )


def _sections(text: str) -> Iterator[tuple[str, str]]:
    before, _, rest = text.partition(SECTION_START)
    text = before + rest.partition(SECTION_END)[2] if SECTION_END in rest else text
    heading, in_fence = "", False
    body: list[str] = []
    for line in _COMMENT.sub("", strip_own(FRONT_MATTER.sub("", text))).split("\n"):
        in_fence ^= line.lstrip().startswith(("```", "~~~"))
        marked = None if in_fence else _HEADING.match(line)
        is_underlined = not in_fence and _UNDERLINE.fullmatch(line.rstrip()) and body and body[-1].strip()
        if marked or is_underlined:
            title = marked[1] if marked else body.pop()
            yield heading, "\n".join(body).strip()
            heading, body = title.strip("# \t*"), []
        else:
            body.append(line.rstrip())
    yield heading, "\n".join(body).strip()
