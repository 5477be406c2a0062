"""`review` in a terminal: one card at a time, and one key to settle it."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import click

from work_memory.cli.console import plain, tell
from work_memory.cli.render import SHORT_ID, counted, local_time
from work_memory.cli.render_knowledge import item_lines, proposal_lines
from work_memory.errors import InputError, NotFoundError
from work_memory.knowledge.item import Item
from work_memory.knowledge.rules.suggestions import SuggestedRule
from work_memory.model import Origin
from work_memory.recall.excerpts import excerpt
from work_memory.service import MemoryService

_QUOTATIONS = 6
_QUIT, _SKIP = ("q", "\x1b"), ("s", " ")


@dataclass(frozen=True, slots=True)
class Card:
    identity: str
    title: str
    lines: Iterable[str]
    choices: dict[str, tuple[str, Callable[[], str]]]
    """For each key, its label and what it does. That returns what to tell the user, or nothing if they backed out."""
    effect: str = ""
    """What accepting leads to."""


def go_through(memory: MemoryService, origin: Origin | None) -> None:
    """Each verdict is stored at once, so stopping loses nothing."""
    seen: set[str] = set()
    settled: set[str] = set()
    rules = [_rule_card(memory, rule, origin or Origin()) for rule in memory.knowledge.suggested_rules(origin)]
    # One verdict can settle other cards or raise a conflict, so the items are looked up again after each.
    while cards := [card for card in (*rules, *_item_cards(memory, origin)) if card.identity not in seen]:
        outcome = _ask(cards[0], f"{len(seen) + 1} of {len(seen) + len(cards)}")
        if outcome is None:
            break
        click.secho(plain(outcome or "Skipped."), fg="green" if outcome else None, dim=not outcome)
        seen.add(cards[0].identity)
        settled |= {cards[0].identity} if outcome else set()
    left = sum(card.identity not in settled for card in (*rules, *_item_cards(memory, origin)))
    click.echo(f"\n{len(settled)} settled, {left} left for later." if seen or cards else "Nothing waits for review.")


def _ask(card: Card, position: str) -> str | None:
    """What was done, an empty string if the card was skipped, or None to stop."""
    width = min(shutil.get_terminal_size().columns, 100)
    click.secho("\n" + f"── {position} · {card.title} ".ljust(width, "─"), bold=True)
    for line in (*card.lines, "", *([click.style(card.effect, dim=True)] if card.effect else [])):
        text = line.lstrip(" ")
        click.echo(_filled(text.split(" "), " ", width, line[: len(line) - len(text)]))
    labels = {key: label for key, (label, _) in card.choices.items()} | {"s": "skip", "q": "quit"}
    entries = [f"{click.style(f'[{key}]', fg='cyan', bold=True)} {label}" for key, label in labels.items()]
    menu = _filled(entries, "  ", width)
    while True:
        click.echo(menu)
        key = _read_key({*card.choices, *_QUIT, *_SKIP})
        if key not in card.choices:
            return "" if key in _SKIP else None
        try:
            if outcome := card.choices[key][1]():
                return outcome
        except (InputError, NotFoundError) as error:
            tell(str(error))


def _filled(parts: list[str], gap: str, width: int, indent: str = "") -> str:
    """Lines that break only between the parts. `textwrap` would count their colours as characters."""
    lines = [indent + parts[0]]
    for part in parts[1:]:
        if len(click.unstyle(lines[-1] + gap + part)) <= width:
            lines[-1] += gap + part
        elif part:
            lines.append(indent + part)
    return "\n".join(lines)


def _read_key(known: set[str]) -> str:
    try:
        while (key := click.getchar().lower()) not in known and key:
            pass
    except (KeyboardInterrupt, EOFError):
        return "q"
    return key or "q"


def suggestion_lines(rule: SuggestedRule, quotations: int = 3) -> Iterator[str]:
    where = click.style(plain(", ".join(rule.repo_names)), fg="cyan", bold=True)
    told = click.style(f"said in {counted(rule.sessions, 'session')}", dim=True)
    reach = click.style("  global", fg="red") if rule.is_global else ""
    yield f"{click.style(rule.id[:SHORT_ID], fg='yellow')}  {where}  {told}{reach}"
    yield "  " + click.style(plain(rule.text), bold=True)
    width = max(50, shutil.get_terminal_size().columns - 27)
    for each in rule.evidence[:quotations]:
        cited = click.style(
            plain(f"{each.event.event_id[:SHORT_ID]} {local_time(each.event.timestamp)[:10]}"), dim=True
        )
        said = each.sentence if len(each.sentence) <= width else each.words
        yield f"    {cited}  {plain(excerpt(said, (), width))}"
    if (more := len(rule.evidence) - quotations) > 0:
        yield click.style(f"    and {more} more", dim=True)


def _rule_card(memory: MemoryService, rule: SuggestedRule, origin: Origin) -> Card:
    def accept(text: str | None = None, is_global: bool | None = None) -> str:
        item = memory.knowledge.accept_rule(rule.id, origin, text=text, is_global=is_global).item
        where = "every repository" if item.is_global else item.event.repo_name
        return f"Recorded as {item.id[:SHORT_ID]}, for {where}."

    def edit() -> str:
        text = _edited(plain(rule.text))
        return text and accept(text)

    def reject() -> str:
        memory.knowledge.reject_rule(rule.id, origin)
        return "Rejected. It will not be suggested again."

    other_reach = ("h", "only here") if rule.is_global else ("g", "everywhere")
    choices: dict[str, tuple[str, Callable[[], str]]] = {
        "a": ("accept", accept),
        "e": ("edit", edit),
        other_reach[0]: (other_reach[1], partial(accept, is_global=not rule.is_global)),
        "r": ("reject", reject),
    }
    effect = "If you accept it, agents are told it from their next session on."
    return Card(rule.id, "A rule that you repeat", suggestion_lines(rule, _QUOTATIONS), choices, effect)


def _edited(text: str) -> str:
    """A line that starts as this text where the terminal allows that. Empty if the user backs out."""
    try:
        import readline
    except ImportError:
        click.echo("Type the rule, or nothing to go back.")
    else:
        click.secho("Enter records it. Ctrl-C goes back.", dim=True)
        readline.set_startup_hook(lambda: readline.insert_text(text))
    with suppress(KeyboardInterrupt, EOFError):
        return input("Rule: ").strip()
    click.echo()
    return ""


def _item_cards(memory: MemoryService, origin: Origin | None) -> Iterator[Card]:
    def change(told: str, action: str, *items: Item, by: Item | None = None) -> Callable[[], str]:
        def carry_out() -> str:
            memory.knowledge.change(action, *(item.id for item in items), by=by.id if by else None)
            return told

        return carry_out

    def verdicts(item: Item) -> dict[str, tuple[str, Callable[[], str]]]:
        return {
            "a": ("accept", change("Accepted.", "accept", item)),
            "r": ("reject", change("Rejected.", "reject", item)),
        }

    waiting = memory.knowledge.review(origin)
    for item in waiting.proposals:
        lines = proposal_lines(item, waiting.replacements.get(item.id))
        yield Card(f"proposal {item.id}", "Proposed by an agent", lines, verdicts(item))
    for newer, older in waiting.conflicts:
        choices = {
            "1": ("the first holds", change("The second is superseded.", "supersede", older, by=newer)),
            "2": ("the second holds", change("The first is superseded.", "supersede", newer, by=older)),
            "b": ("both hold", change("Both are kept.", "keep", newer, by=older)),
        }
        yield Card(f"{newer.id} {older.id}", "Possible conflict, newer first", item_lines([newer, older]), choices)
    for item in waiting.held:
        choices = verdicts(item)
        where = _file_of(item)
        same = [each for each in waiting.held if _file_of(each) == where] if where else []
        if len(same) > 1:
            choices["f"] = f"accept all {len(same)} of this file", change(f"Accepted {len(same)}.", "accept", *same)
        effect = "Work Memory gives it to agents only if you accept it."
        yield Card(item.id, "From an outside file", item_lines([item], whole=True), choices, effect)


def _file_of(item: Item) -> tuple[object, ...] | None:
    """What the items of one document share. Its path leads their files, and those that it mentions follow."""
    is_alone = item.is_global or item.shared or not item.event.files
    return None if is_alone else (item.project, item.event.source, item.event.files[0])
