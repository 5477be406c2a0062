"""From a line to the session and the exchange that wrote it."""

import os

import pytest
from coding_sessions import DAY, HOUR, CodingSession, code, commit_by_hand
from support import git

from work_memory.errors import InputError, NotFoundError


def test_a_file_is_divided_among_its_sessions(shop, session, ranges):
    session("tax").edit("src/basket.py", code("tax", 3) + "\n}\n")
    session("rate", 60).edit("src/basket.py", code("rate", 8))
    commit_by_hand(shop, HOUR, "Add both")
    assert ranges("src/basket.py") == [(1, 12, None), (13, 16, "tax"), (17, 25, "rate")]
    assert ranges("src/basket.py:14-19") == [(14, 16, "tax"), (17, 19, "rate")]
    assert ranges("src/basket.py:25-900") == [(25, 25, "rate")]


def test_the_exchange_is_the_one_that_wrote_the_line(service, session):
    tax = session("tax").edit("src/tax.py", code("tax")).say("Added the tax.")
    tax.ask("Prices drift by a cent, because every item is rounded on its own. What can we do?").say("Round once.")
    tax.ask("do it").say("Rounding the total.").edit("src/tax.py", "total = round_half_even(total)\n")
    tax.say("Done.\n" + "- Some other change was made as well.\n" * 9 + "- `round_half_even` is what the bank uses.")
    tax.ask("Commit").commit("Add the tax")
    service.importer.run()
    [found] = service.blame("src/tax.py:13").to_json()["sessions"]
    assert found["earlier"]["text"].startswith("Prices drift")
    assert (found["asked"]["text"], found["said"]["text"]) == ("do it", "Rounding the total.")
    assert found["concluded"]["text"].endswith("… - `round_half_even` is what the bank uses.")
    assert found["resume"].endswith("claude --resume tax")
    assert service.blame("src/tax.py:2").sessions[0].quotes["concluded"][1] == "Added the tax."


def test_uncommitted_and_untracked_lines(session, ranges, service):
    session("tax").edit("src/basket.py", code("tax", 2)).edit("src/new.py", code("new", 4))
    assert ranges("src/basket.py:12-14") == [(12, 12, None), (13, 14, "tax")]
    assert ranges("src/new.py") == [(1, 4, "tax")]
    assert service.blame("src/new.py:1").to_json()["ranges"][0]["commit"] is None


def test_an_uncommitted_line_with_a_secret(session, ranges):
    session("key").edit("settings.py", 'DATABASE_PASSWORD = "x7Kq2mVz9LpR4tYw"\n')
    assert ranges("settings.py:1") == [(1, 1, "key")]


def test_a_folder_without_git(home, service, monkeypatch):
    (folder := home / "plain").mkdir()
    monkeypatch.chdir(folder)
    CodingSession(home, "tax", folder).ask("Add tax").edit("tax.py", code("tax"))
    service.importer.run()
    assert service.blame("tax.py:3").sessions[0].event.session_id == "tax"


def test_a_line_outlasts_renaming_and_formatting(shop, session, ranges, behind):
    written = "const label = translate('tax.label')\nregister('tax', computeTheTax, taxOptions)\n"
    session("tax").edit("src/tax.js", written).commit("Add the tax")
    git(shop, "mv", "src/tax.js", "src/duty.js")
    commit_by_hand(shop, 5 * DAY, "Rename")
    formatted = 'const label = translate("tax.label");\nregister(\n  "tax",\n  computeTheTax,\n  taxOptions,\n);\n'
    commit_by_hand(shop, 9 * DAY, "Format", {"src/duty.js": formatted})
    assert ranges("src/duty.js") == [(1, 6, "tax")]
    assert behind() == []


def test_a_line_without_a_recorded_edit_says_so(shop, session, service):
    (shop / "generated.txt").write_text(code("generated"))
    session("tax").edit("src/tax.py", code("tax")).commit("Add the tax")
    service.importer.run()
    [found] = service.blame("generated.txt:2").sessions
    assert (found.event.session_id, found.kind) == ("tax", "committed")


@pytest.mark.parametrize("name", ["-n.py", "é [a].py", *(['q"x\t.py', "a:1", "*.py"] if os.name != "nt" else [])])
def test_odd_names_and_lines_that_look_like_a_patch(session, ranges, name):
    session("odd").edit(name, "++ b/not_a_header.py\n-- a/not_a_header.py\n" + code("odd", 2)).commit("Add it")
    assert ranges(f"{name}:1-4") == ranges(name) == [(1, 4, "odd")]


def test_from_a_subfolder_and_from_outside(home, shop, session, ranges, monkeypatch):
    session("tax").edit("src/tax.py", code("tax")).commit("Add the tax")
    monkeypatch.chdir(shop / "src")
    assert ranges("tax.py:1") == ranges("src/tax.py:1") == [(1, 1, "tax")]
    monkeypatch.chdir(home)
    assert ranges("shop/src/tax.py:1") == [(1, 1, "tax")]


def test_bad_places(shop, ranges):
    (shop / "logo.bin").write_bytes(b"\0")
    (shop / "empty.txt").touch()
    assert ranges("empty.txt") == []
    for place, error, words in [
        ("src/basket.py:13", InputError, "has 12 lines"),
        ("logo.bin", InputError, "not a text file"),
        ("src", NotFoundError, "is a folder"),
        ("gone.py", NotFoundError, "no file"),
        ("../elsewhere.py", InputError, "no file"),
    ]:
        with pytest.raises(error, match=words):
            ranges(place)
