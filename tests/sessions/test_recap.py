import time

import pytest
from chats import SHIPPED, agent, edit, hours, import_chat, ran, user
from support import cli, make_repo, run

ROUNDED = SHIPPED[:5]


@pytest.fixture
def repo(home):
    return make_repo(home / "shop")


@pytest.fixture
def lines(service, repo):
    def recapped(*steps):
        import_chat(service, repo, "s1", *steps)
        return [line for line in run("recap", "--since", "2026").stdout.splitlines() if line.startswith("- ")]

    return recapped


def committed(number, subject):
    return ran(f"git commit -am '{subject}'", f"[main {number}a2b3c4] {subject}")


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="TZ has no effect here")
@pytest.mark.parametrize(("zone", "days"), [("XST8", ["2026-03-06"]), ("XST-9", ["2026-03-07", "2026-03-06"])])
def test_a_recap_goes_by_local_day(service, repo, monkeypatch, zone, days):
    import_chat(service, repo, "s1", *SHIPPED)
    import_chat(service, repo, "s2", user("Drop <img src=x> from the *mail* footer"), *SHIPPED[1:5], start=hours(10))
    monkeypatch.setenv("TZ", zone)
    assert [each["day"] for each in cli("recap", "--since", "2026-03-06", "--json")] == days
    text = run("recap", "--since", "2026-03").stdout
    assert "- Drop &lt;img src=x> from the \\*mail\\* footer" in text
    assert cli("recap", "--since", "2026-03-08", "--json") == []


def test_a_task_without_commits_has_the_start_of_its_outcome(lines):
    assert lines(*ROUNDED) == [
        "- Round invoice totals half to even — Totals are now rounded once, on the sum of the exact lines."
    ]


def test_a_task_with_commits_has_their_subjects_and_a_short_link(lines):
    assert lines(*SHIPPED) == [
        "- Round invoice totals half to even — Committed: Round totals once ([#7](https://github.com/acme/billing/pull/7))"
    ]


def test_a_commit_names_a_task_whose_request_is_no_title(lines):
    commits = [committed(number, f"Mend step {number}") for number in range(1, 7)]
    [line] = lines(user("why does the nightly export crash?"), edit("export.py"), *commits, agent("It is mended."))
    assert line.startswith(
        "- Mend step 1 — Committed, with: Mend step 2; Mend step 3; Mend step 4; and 2 more (`4a2b3c4`"
    )


def test_an_outcome_gives_way_to_later_edits_of_its_files(lines):
    again = user("Round them half up after all"), edit("billing/totals.py"), agent("They are rounded half up.")
    assert lines(*ROUNDED, *again) == ["- Round invoice totals half to even — Last change: They are rounded half up."]


def test_a_touch_that_has_no_name_gets_no_line_and_leaves_the_outcome(lines):
    touch = user("and the other one?"), edit("README.md"), agent("The README has the same heading now.")
    [line] = lines(*ROUNDED, *touch)
    assert line.endswith("Totals are now rounded once, on the sum of the exact lines.")


def test_after_a_break_it_is_the_last_week_of_work(service, repo):
    for day, subject in ((0, "receipts"), (20, "invoices"), (24, "refunds")):
        asked = user(f"Export the {subject} as spreadsheets")
        import_chat(service, repo, subject, asked, *ROUNDED[1:], start=hours(24 * day))
    titles = [task["title"] for day in cli("recap", "--json") for task in day["repos"][0]["tasks"]]
    assert titles == ["Export the refunds as spreadsheets", "Export the invoices as spreadsheets"]
    assert cli("recap", "--since", "7d", "--json") == []
