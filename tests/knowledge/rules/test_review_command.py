import click
import pytest
from support import cli, run

from work_memory.cli import review_cards
from work_memory.model import Origin


@pytest.fixture
def press(service, repo, monkeypatch, capsys):
    def go_through(keys, typed=""):
        monkeypatch.setattr(click, "getchar", iter(keys).__next__)
        monkeypatch.setattr("builtins.input", lambda _: typed)
        review_cards.go_through(service, Origin())
        return capsys.readouterr().out

    return go_through


def test_flags_and_json(say, knowledge):
    say(*["Never add emojis"] * 3, *["Always sign commits"] * 2)
    emojis, signing = cli("review")["suggested_rules"]
    assert (emojis["text"], emojis["sessions"], emojis["evidence"][0]["session_id"]) == (
        "Never add emojis",
        3,
        "chat-3",
    )
    assert cli("review", "accept", "--all") == []
    assert run("review", "accept", emojis["id"], signing["id"], "--text", "x", check=False).returncode == 2
    assert run("review", "reject", emojis["id"], "abcdef12", check=False).returncode == 2
    stored = cli("review", "accept", emojis["id"][:8], "--text", "No emojis", "--global")["stored"]
    assert cli("review", "reject", signing["id"][:8])["action"] == "reject"
    assert [(each.id, each.event.text, each.is_global) for each in knowledge.items()] == [(stored, "No emojis", True)]
    assert cli("review", "list")["suggested_rules"] == []


def test_accepting_all_takes_the_files_and_leaves_the_suggestions(say, knowledge, commit, suggested):
    say(*["Never add emojis"] * 3, *["Always sign commits"] * 2)
    commit("Add rules", {"AGENTS.md": "# Style\nKeep functions short."})
    knowledge.mine()
    told = run("review", "accept", "--all").stderr
    assert "Accepted 1 item from this repository's files.\nLeft 2 suggested rules" in told
    assert [(each.event.text, each.is_held) for each in knowledge.items()] == [("Style: Keep functions short.", False)]
    assert suggested() == ["Never add emojis", "Always sign commits"]


def test_one_key_settles_one_card(say, press, knowledge, suggested):
    names = {"kilo": 6, "lima": 5, "oscar": 4, "papa": 3, "romeo": 2}
    say(*(f"Never use {name}" for name, times in names.items() for _ in range(times)))
    shown = press("xAersg", typed="Lima is banned")
    assert "── 5 of 5" in shown
    assert shown.endswith("4 settled, 1 left for later.\n")
    assert {each.event.text: each.is_global for each in knowledge.items()} == {
        "Never use kilo": False,
        "Lima is banned": False,
        "Never use romeo": True,
    }
    assert suggested() == ["Never use papa"]


def test_backing_out_of_an_edit_and_quitting_change_nothing(say, press, suggested):
    say(*["Never add \x1b]0;title\x07emojis"] * 2)
    shown = press("eq")
    assert "\x1b" not in shown
    assert shown.endswith("0 settled, 1 left for later.\n")
    assert len(suggested()) == 1


def test_proposals_conflicts_and_outside_items_are_cards_too(press, knowledge, remember, commit):
    mine = remember("Money is stored in cents").item
    knowledge.change("refute", mine.id, origin=Origin(channel="agent"))
    older = remember("Retry webhooks three times").item
    remember("Retry webhooks five times")
    commit("Add rules", {"AGENTS.md": "# Style\nKeep functions short.\n# Logs\nLog in plain English."})
    knowledge.mine()
    assert press("r1f").endswith("3 settled, 0 left for later.\n")
    assert (knowledge.why(mine.id).item.status, knowledge.why(older.id).item.status) == ("current", "superseded")
    assert press("") == "Nothing waits for review.\n"


def test_accepting_a_file_takes_the_sections_that_mention_other_files_too(press, knowledge, commit):
    rules = "# Style\nKeep functions short.\n# Tax\nRates are in `src/tax.py` only.\n# Logs\nLog in plain English."
    commit("Add rules", {"AGENTS.md": rules, "src/tax.py": "RATE = 19"})
    knowledge.mine()
    assert ["AGENTS.md", "src/tax.py"] in [each.event.files for each in knowledge.review().held]
    shown = press("sf")
    assert "accept all 3 of this file" in shown and shown.endswith("1 settled, 0 left for later.\n")
    assert knowledge.review().held == []


def test_a_narrow_window_breaks_no_word_and_no_choice(say, press, monkeypatch):
    monkeypatch.setenv("COLUMNS", "36")
    say(*["Never add emojis to commit messages or pull requests"] * 2)
    lines = press("q").splitlines()
    assert max(map(len, lines)) <= 36
    assert {"  Never add emojis to commit", "[a] accept  [e] edit  [g] everywhere"} <= set(lines)
