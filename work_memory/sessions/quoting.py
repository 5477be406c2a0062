"""Cutting a prompt or an answer down to the sentences that tell most. Words are left out, and never changed."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import dropwhile, islice, pairwise, takewhile
from typing import NamedTuple

from work_memory.util.patterns import lazy_pattern

_OPENING, _WHOLE = 2_400, 8_000
"""Characters that are looked at, to quote how a text begins or to search it."""
_SENTENCE_END = lazy_pattern(r"(?<=[.!?])(?<!\.[a-z]\.)(?<!vs\.)(?<!\.\.) +(?=[^a-z])|(?<=[。！？])")
_MARKER = lazy_pattern(r"(?:(#{1,6})|([-*+•]|\d{1,3}[.)])|>)\s+")
_BOLD_LINE = lazy_pattern(r"\*\*[^*]+\*\*:?")
_BOLD = lazy_pattern(r"(?<![/\w])\*\*(?![/ ])|(?<![/ ])\*\*(?![/\w])|^\*\*|\*\*$")
_DIRECTIVE = lazy_pattern(r"::[\w-]+\{")
"""A line that an agent writes for its app, which does not show it."""
_LINK = lazy_pattern(r"\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)")
_LONG_PATH = lazy_pattern(r"(?<![^\s`(])@?/?(?=[\w./@-]{42})(?:[\w.@-]+/){2,}(?=[\w.@-]+/[\w.-]+\.\w)")
_FILLER = lazy_pattern(
    r"(?:all |everything(?: is|'s)? (?:looks )?)?"
    r"(?:done|perfect|great|excellent|good|clean|green|set|ok|okay|sure|got it|you're (?:\w+ )?right|good \w+)\W*"
    r"|.{0,40}\b(?:looks? (?:clean|good|correct|right)"
    r"|(?:is|are) (?:now )?(?:complete|done|straightforward|simple))[.!:]",
    re.IGNORECASE,
)
_ANNOUNCEMENT = lazy_pattern(
    r"(?!.*\b(?:removed|deleted|reverted|missing|left|remains|not)\b)"  # The list would say the opposite without it.
    r"(?:\w+\W+)?(?:here(?:'s|’s| is| are)|let me (?:summari[sz]e|provide|give|share)|now (?:i have|let me)|i now have"
    r"|i have (?:a clear|the full|enough))"
    r"\b.{0,70}|now i have (?:a|an|the|all|enough)\b.{0,100}"
    r"|(?:\w+ )?(?:summary|overview|changes|context|what (?:\w+ ){0,2}(?:changed|did|done))(?: (?:of |made)[\w ]*)?:?",
    re.IGNORECASE,
)
_CHECK_REPORT = lazy_pattern(
    r"(?=.*\b(?:tests?|suite|lint\w*|type-?checks?|builds?|checks|compiles|ci|e2e|hooks?|everything|all)\b)"
    r"(?=.*\b(?:pass\w*|clean\w*|green|succe\w+|pre-?existing|unrelated|is expected)\b)",
    re.IGNORECASE,
)
_SUMMARY_FOLLOWS = lazy_pattern(r"here['’]s (?:a |the )?(?:\w+ )?summary", re.IGNORECASE)
_DID_MORE = lazy_pattern(
    r"\b(?:fixed|added|implemented|removed|updated|created|committed|because|now|not|except|couldn't|can't)\b",
    re.IGNORECASE,
)
_LEFT_HEADING = lazy_pattern(
    r"(?:suggested |recommended )?(?:next(?: steps?)?|to-?dos?|(?:what(?:'s| is) )?(?:left|remaining|remains)"
    r"(?: work| to do| tasks| steps)?|not (?:yet )?done|still (?:open|to do|missing)|open (?:items|questions))\W*",
    re.IGNORECASE,
)
_NEXT = lazy_pattern(r"(?:next(?: steps?| action| up)?|todo|remaining(?: work)?|left): ", re.IGNORECASE)
_LEFT = lazy_pattern(
    r"^(?:the )?(?:next(?: steps?| action| up)?|todo|remaining(?: work)?|left)(?::| is\b| would be\b| are\b|,)"
    r"|^(?:what(?:'s| is) left|what remains|still to do)\b|\b(?:is|are|remains?) (?:still )?(?:to do|to be done)\b"
    r"|\bstill (?:fails?|failing|needs? to|ha(?:s|ve) to)\b|\bnot (?:yet (?:been )?\w+ed|done yet|\w+ed yet)\b"
    r"|\b(?:i|we) (?:have ?n[o']t|did ?n[o']t|could ?n[o']t) (?:yet|run|test|verif|commit|push|finish|get to)"
    r"|\byou(?:'ll| will)? (?:still )?need to\b",
    re.IGNORECASE,
)
_ABOUT_TO = lazy_pattern(r"\b(?:let me|let's|I['’](?:ll|m \w+ing)|I (?:will|need to))\b|:\Z|^Now\b", re.IGNORECASE)
_OFFER = lazy_pattern(r"\b(?:want|shall|should|would you|do you|which|ready to)\b", re.IGNORECASE)
_EMPTY_OFFER = lazy_pattern(r"\b(?:anything|something) else\b|what would you like", re.IGNORECASE)
_POLITE = lazy_pattern(
    r"(?:(?:ok(?:ay)?|so|now|hey|hi|please|great|also|and|then|(?:can|could|would) (?:you|we)|let'?s"
    r"|i think (?:we|you) should|the user(?:'s \w+ request (?:was|is)| want(?:ed|s)| asked(?: me)?) to"
    r"|i(?: want| need|'d like| would like)(?: you)? to)\b[ ,.!]+)+"
    r"|/[\w:-]+ (?=\w+ \w+ \w)|(?:implementation )?plan ?[:—–-] ",
    re.IGNORECASE,
)
_ASKS = lazy_pattern(
    r"[?？]$|\b(?:please|let['’]?s|(?:can|could) (?:you|we)|(?:we|you) (?:should|could|need|must)"
    r"|i(?: want| need|['’]d like| would like))\b",
    re.IGNORECASE,
)
_VERDICT = lazy_pattern(
    r"\W*(?:(?:my|final|overall) )?(?:verdict|conclusion|assessment|recommendation|overall|bottom line|tl;dr|summary)"
    r"(?::|$)",
    re.IGNORECASE,
)
_WAITS = lazy_pattern(r"\bwait(?:ing)? (?:for|on)\b(?! you)|\bstill (?:waiting|running)\b", re.IGNORECASE)
_GOES_ON = lazy_pattern(
    r"(?:^|\. )(?:now \w+ing|(?:now )?let me (?!know)|I need to)(?:(?![.!?]\s).)*\Z",
    re.IGNORECASE,
)
_REMEDY = lazy_pattern(
    r"(?:the )?(?:fix(?:es)?|solution|changes?|what (?:i )?(?:changed|did))(?: made| applied)?(?: \([^)]*\))?"
    r"(?::|$| is\b| was\b| —)",
    re.IGNORECASE,
)
_CHANGED = lazy_pattern(
    r"(?:^|[:—-] |\bI(?:['’]ve)? )(?:also )?"
    r"(?:fixed|added|implemented|removed|updated|created|changed|replaced|moved)\b.{12}",
    re.IGNORECASE,
)
_WRAPPED = lazy_pattern(r"\n(?<=[^\n]{70}[a-z,]\n) *(?=[a-z]+[ ,.])")
"""Where a terminal broke a sentence that was then pasted."""
_FILE_NAME = lazy_pattern(r"(?<![\w.-])[\w.-]+\.\w+")
_SECTION = lazy_pattern(r"^(?=#{1,4} |\*\*[^*\n]+\*\*:?$)", re.MULTILINE)
_ITEM = lazy_pattern(r"^(?=(?:[-*]|\d+\.) |\*\*)", re.MULTILINE)
_FEW_WORDS, _SHORT_ANSWER = 20, 300
"""Characters."""
TITLE_WIDTH, REQUEST_WIDTH = 72, 280
_MANY_PARTS = 4


class _Piece(NamedTuple):
    text: str
    kind: str
    """One of "sentence", "item" (the start of one in a list), "heading" and "code"."""
    is_row: bool = False
    """Of a table."""
    opens_part: bool = False
    """Whether it is a heading, or opens a paragraph with a bold label."""


def request_of(text: str, width: int = REQUEST_WIDTH) -> str:
    """A prompt in short. After its opening, the sentences that ask for something get the room first."""
    pieces = list(_pieces(_unwrapped(text), _OPENING))
    prose = [each for each in pieces if each.kind != "code"]
    if sum(len(each.text) for each in prose) < _FEW_WORDS:  # What was pasted is then the request.
        prose = pieces
    asking = [each for each in prose[1:] if each.kind != "heading" and _ASKS.search(each.text)]
    told = _joined(pieces, prose if len(text) > width else pieces, width)
    if all(each.text in told for each in asking):
        return told
    if not _ASKS.search(prose[0].text):
        at = pieces.index(prose[0])
        prose[0] = pieces[at] = prose[0]._replace(text=shortened(prose[0].text, width // 2))
    room, kept = width - len(prose[0].text), {id(prose[0])}
    for each in dict.fromkeys([*asking, *prose[1:]]):
        room -= len(each.text) + 3
        if room >= 0 or each is asking[0]:
            kept.add(id(each))
    return _joined(pieces, [each for each in prose if id(each) in kept], width)


def plan_of(text: str, width: int = REQUEST_WIDTH) -> str:
    """A plan's title, and how it begins."""
    pieces = list(_pieces(text[:_OPENING]))
    return _joined(pieces, pieces[:1] + [each for each in pieces[1:] if each.kind in ("sentence", "item")], width)


def outcome_of(text: str, width: int = 320, *, has_edited: bool = False) -> str:
    """What an answer says was found or done. It passes over "Done." and reports of checks, if there is more.

    If its exchange `has_edited` files, the quotation has room for what the answer says was changed.
    """
    pieces = list(_pieces(_sentences_in_json(text) or text, 2 * _OPENING))
    # What stands before "Here is a summary of the changes" is mostly a remark on the last step.
    opens = next((at for at, each in enumerate(pieces[:6]) if _SUMMARY_FOLLOWS.match(each.text)), 0)
    if len(pieces) > opens + 1 and not any(_DID_MORE.search(each.text) for each in pieces[:opens]):
        pieces = pieces[opens:]
    telling = [each for each in _prose(pieces) if not _ANNOUNCEMENT.fullmatch(each.text)]
    telling = [each for each in telling if not _is_filler(each)] or telling
    untabled = [each for each in telling if not each.is_row]
    if sum(len(each.text) for each in untabled if each.kind != "heading" and not _is_only_report(each.text)) > 80:
        telling = untabled
    told_ids = set(map(id, telling))
    bare = {
        id(each)
        for each, after in pairwise(pieces)
        if each.kind == "heading" and (after.kind == "code" or after.is_row) and id(after) not in told_ids
    }
    telling = [each for each in telling if id(each) not in bare] or telling  # Headings of what is left out.
    start = 0
    while start < len(telling) and telling[start].kind == "sentence" and _is_only_report(telling[start].text):
        start += 1
    rest = telling[start:]
    if all(each.text.endswith("?") or _is_filler(each) for each in telling) and "?" in text:
        return ""
    rest = rest if sum(len(each.text) for each in rest) > 40 else telling or pieces
    told = _joined(pieces, _with_last_block(pieces, rest), width)
    if told.endswith(("…", "…`")) and (
        wider := _each_part(rest, width) if has_edited else _verdict(pieces, rest, told, width)
    ):
        return wider
    remedy = _remedy_in(pieces, rest) if rest and has_edited and not _CHANGED.search(told) else 0
    if not remedy or next((each for each in rest[remedy:] if len(each.text) > 40), rest[remedy]).text in told:
        return told
    # A long diagnosis would leave no room for what was done about it.
    return _leaping(pieces, rest[:remedy], rest[remedy:], width)


def _leaping(every: list[_Piece], opening: list[_Piece], rest: list[_Piece], width: int) -> str:
    start = _joined(every, opening, width // 2 - 10).removesuffix(" …")
    start += " " if start.endswith("…") else " … "
    return start + _joined(every, rest, width - len(start))


def _verdict(every: list[_Piece], chosen: list[_Piece], told: str, width: int) -> str:
    """The opening and then the verdict, where a long answer labels one that its opening does not reach."""
    labelled = [at for at, each in enumerate(every[:-1]) if _VERDICT.match(each.text)]
    under = set(map(id, every[labelled[-1] :])) if labelled else set()
    at = next((at for at, each in enumerate(chosen) if id(each) in under), 0)
    said = next((each.text for each in chosen[at:] if each.kind != "heading"), "")
    return _leaping(every, chosen[:at], chosen[at:], width) if at and said not in told else ""


def _each_part(chosen: list[_Piece], width: int) -> str:
    """How each part begins, of a report that has many and nothing that sums them up."""
    starts = [at for at, each in enumerate(chosen) if each.opens_part]
    if len(starts) < _MANY_PARTS or starts[0] or any(_REMEDY.match(each.text) for each in chosen):
        return ""
    parts = [chosen[start:end] for start, end in pairwise([*starts, len(chosen)])]
    parts = [part for part in parts if part[-1].kind != "heading"]
    if len(parts) < _MANY_PARTS or chosen[1].opens_part or len(chosen[0].text) < 20:
        return ""
    told = (_joined(chosen, part, width // _MANY_PARTS - 3).removesuffix(" …") for part in parts[:_MANY_PARTS])
    return " ".join(each if each.endswith(("…", "…`")) else f"{each} …" for each in told)


def left_in(text: str, width: int = 200) -> list[tuple[str, str]]:
    """What an answer says is still to do, and the question that it ends on, each with a label."""
    pieces = _prose(list(_pieces(text)))
    found = []
    for at, piece in enumerate(pieces):
        following = pieces[at + 1 :]
        if _LEFT_HEADING.fullmatch(piece.text):
            end = next((index for index, each in enumerate(following) if index and each.kind == "heading"), None)
            found.append(("Next", _joined(pieces, [piece, *following[:end]], width + 60)))
            break
        if piece.kind == "sentence" and _LEFT.search(piece.text) and not piece.text.endswith("?"):
            said = _joined(pieces, [piece, *following[: 3 * piece.text.endswith(":")]], width)
            # Only the agent's own word makes it the next step.
            found.append(("Next", said[named.end() :]) if (named := _NEXT.match(said)) else ("Also said", said))
    return found[-2:] + ([("Asked the user", offer)] if (offer := _offer(pieces, width)) else [])


def offer_in(text: str, width: int) -> str:
    """The question with which an answer ends by offering more work, if any."""
    return _offer(_prose(list(_pieces(text))), width)


def _offer(pieces: list[_Piece], width: int) -> str:
    questions = [each.text for each in pieces[-2:] if each.text.endswith(("?", "？"))]
    return next(
        (shortened(each, width) for each in questions if _OFFER.search(each) and not _EMPTY_OFFER.search(each)), ""
    )


def title_of(text: str) -> str:
    """The first sentence that says something, without "can you"."""
    prose = (each.text for each in _pieces(text[:_OPENING]) if each.kind != "code")
    pieces = list(islice(prose, 4)) or [" ".join(text[:200].split())]
    title = ""
    for piece in pieces:
        if len(title) < 14 and not _FILLER.fullmatch(piece):
            title = f"{title} {piece[found.end() :] if (found := _POLITE.match(piece)) else piece}".strip()
    title = (title or pieces[0]).replace("`", "").rstrip(".,")
    title = f"{title[:-1]}…" if title.endswith(":") else title
    is_word = title.partition(" ")[0].isalpha() and title.partition(" ")[0].islower()
    return shortened(title[0].upper() + title[1:] if is_word else title, TITLE_WIDTH)


def is_narration(text: str) -> bool:
    """Whether it only says what the agent is about to do."""
    return len(text) < 60 or (len(text) < 400 and bool(_ABOUT_TO.search(text)))


def is_waiting(text: str) -> bool:
    """Whether it only says that other work has to finish first, or ends by announcing its next step."""
    return awaits_others(text) or (len(text) < _SHORT_ANSWER and bool(_GOES_ON.search(text)))


def awaits_others(text: str) -> bool:
    return len(text) < _SHORT_ANSWER and bool(_WAITS.search(text))


def own_part(text: str, own: Collection[str], earlier: Collection[str], asked: Collection[str]) -> str | None:
    """Of an answer that tells of `earlier` files before its `own`, the sections or items that are about its own.

    They start at the one with most of the words that were `asked`. Any other answer is given whole, and so is one
    whose opening has more of those words. None if it is about earlier files and no part will do.
    """

    def named(part: str, files: Collection[str]) -> set[str]:
        return set(_FILE_NAME.findall(part)).intersection(file.rpartition("/")[2] for file in files)

    def foreign(part: str) -> set[str]:
        return named(part, earlier) - named(part, own)

    def fit(part: str) -> int:
        return sum(word[:5] in part.lower() for word in asked)

    sections = _SECTION.split(text[:_WHOLE])
    parts = [part for each in sections for part in (_ITEM.split(each) if foreign(each) else [each])]
    opening = list(takewhile(lambda part: not named(part, own), parts))
    if not any(map(foreign, opening)):
        return text
    fitting = [part for part in parts if named(part, own) and not foreign(part)]
    if not fitting:
        return None
    best = max(fitting, key=fit)
    return text if fit("".join(opening)[:_SHORT_ANSWER]) > fit(best) else "".join(fitting[fitting.index(best) :])


def sentences_of(text: str) -> list[str]:
    return [each.text for each in _pieces(_unwrapped(text)) if each.kind != "code"]


def shortened(text: str, width: int) -> str:
    """Cut at the end of a sentence if one is near, and else between words."""
    if len(text) <= width:
        return text
    head = text[: width - 1]
    if (stop := head.rfind(". ")) > width * 0.6:
        return f"{head[: stop + 1]} …"
    head = (head.rpartition(" ")[0] if " " in head[width // 2 :] else head).rstrip(" ,;:…—-")
    return f"{head}…`" if head.count("`") % 2 else f"{head}…"


def _unwrapped(text: str) -> str:
    return text if "```" in text or len(text) > _WHOLE else _WRAPPED.sub(" ", text)


def _prose(pieces: list[_Piece]) -> list[_Piece]:
    """Without blocks of code, unless one is a single line or there is little else."""
    is_code = [False, *(each.kind == "code" for each in pieces), False]
    prose = [each for at, each in enumerate(pieces) if not (is_code[at + 1] and (is_code[at] or is_code[at + 2]))]
    return prose if sum(len(each.text) for each in prose) > 40 else pieces


def _remedy_in(every: list[_Piece], chosen: list[_Piece]) -> int:
    """Where in the chosen pieces the account of what was changed begins, or zero. A heading that says so decides."""
    following = list(dropwhile(lambda each: each is not chosen[0], every))
    if under := {id(each) for each in dropwhile(lambda each: not _REMEDY.match(each.text), following)}:
        return next((at for at, each in enumerate(chosen) if id(each) in under), 0)
    return next((at for at, each in enumerate(chosen) if each.kind != "item" and _CHANGED.search(each.text)), 0)


def _with_last_block(every: list[_Piece], chosen: list[_Piece]) -> list[_Piece]:
    """Prose that ends on a colon says little without the code that it announces."""
    if not (chosen and chosen[-1].text.endswith(":")):
        return chosen
    after = dropwhile(lambda each: each is not chosen[-1], every)
    return [*chosen, *takewhile(lambda each: each.kind == "code", islice(after, 1, None))]


def _sentences_in_json(text: str) -> str:
    """Of an answer that is written for a program, the values that are prose. Short ones, if any, are its gist."""
    if not text.startswith("{"):
        return ""
    values = re.findall(r'"\s*:\s*"((?:[^"\\]|\\.)*)"', text[:_WHOLE])
    prose = [each.partition("\\n")[0].replace('\\"', '"') for each in values if each.count(" ") > 1]
    short = [each for each in prose if len(each) < 120]
    return "\n".join(f"- {each}" for each in (short if len("".join(short)) > 40 else prose))


def _is_filler(piece: _Piece) -> bool:
    """A sentence that names code or holds a denial says something, however it ends."""
    if piece.kind != "sentence" or not _FILLER.fullmatch(piece.text):
        return False
    return not re.search(r"`|\b(?:not|no|none|nothing|only|half|but|except)\b", piece.text, re.IGNORECASE)


def _is_only_report(sentence: str) -> bool:
    return bool(_CHECK_REPORT.match(sentence)) and not _DID_MORE.search(sentence) and " but " not in sentence


def _pieces(text: str, most: int = _WHOLE) -> Iterator[_Piece]:
    if len(text) > most:  # The middle is passed over.
        head, tail = text[: most // 2], text[-most // 2 :].partition("\n")[2]
        is_fence_lost = (text.count("```") - head.count("```") - tail.count("```")) % 2
        text = "\n".join([head, "```" * is_fence_lost, tail])
    is_code = False
    lines = [line.strip().removesuffix("\\") for line in text.splitlines()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        is_table_head = line.startswith("|") and following.startswith("|") and not following.strip("|-: ")
        if line.startswith(("```", "~~~")) and not (len(line) > 6 and line.endswith("```")):
            is_code = not is_code
            if is_code and line.count(" ") > 5:  # What was pasted begins on the line of its fence.
                yield from _pieces_of_line(line[3:])
        elif is_table_head and not is_code:  # Without it, "before" cannot be told from "after".
            yield from (_Piece(each.text, "heading", is_row=True) for each in _pieces_of_line(line) if each.text)
        elif _DIRECTIVE.match(line) or not any(map(str.isalnum, line)):
            continue
        elif is_code:
            yield _Piece(f"`{' '.join(line.replace('`', '').split())}`", "code")
        else:
            yield from _pieces_of_line(line)


def _pieces_of_line(line: str) -> Iterator[_Piece]:
    marker = _MARKER.match(line)
    bare = line[marker.end() :] if marker else line
    is_heading = bool(marker[1] if marker else _BOLD_LINE.fullmatch(bare))
    is_labelled = line.startswith("**")
    # Code stands in every second part, where asterisks and brackets are its own.
    parts = (_LINK.sub(r"\1", bare) if "](" in bare else bare).split("`")
    parts[::2] = [_BOLD.sub("", part) if "**" in part else part for part in parts[::2]]
    bare = " ".join("`".join(parts).split())
    bare = _LONG_PATH.sub("…/", bare) if "/" in bare else bare
    bare = re.sub(r"^\d{1,2}\. ", "", bare) if bare[:1].isdigit() else bare
    if is_heading or bare.startswith("|"):
        yield _Piece(bare.strip("| "), "heading" if is_heading else "item", not is_heading, is_heading)
        return
    for index, sentence in enumerate(filter(None, _SENTENCE_END.split(bare))):
        kind = "item" if marker and marker[2] and not index else "sentence"
        yield _Piece(sentence, kind, opens_part=is_labelled and not index)


def _joined(every: list[_Piece], chosen: Iterable[_Piece], width: int) -> str:
    """As many whole pieces as fit, with an ellipsis where others stood between them."""
    places = {id(piece): index for index, piece in enumerate(every)}
    line, before = "", None
    for piece in chosen:
        if before is None:
            joint = ""
        elif places[id(piece)] > places[id(before)] + 1:
            joint = " " if line.endswith("…") else " … "
        elif before.text.endswith((".", ":", "!", "?", ",", "。")):
            joint = " "
        else:
            joint = ": " if before.kind == "heading" else "; "
        if len(line) + len(joint) + len(piece.text) > width:
            is_enough = len(line) > width * 0.6 and before and before.kind != "heading" and not line.endswith(":")
            return f"{line} …" if is_enough else shortened(line + joint + piece.text, width)
        line, before = line + joint + piece.text, piece
    return line
