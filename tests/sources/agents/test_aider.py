import pytest
from histories import Reading, edited, read, write
from hypothesis import given
from hypothesis import strategies as st

from work_memory.sources import this_machine
from work_memory.sources.agents.aider import SOURCE

# Aider ends its own lines with two spaces, written here as `$`.
HISTORY = """
# aider chat started at 2026-03-06 09:00:00

> Aider v0.86$

# aider chat started at 2026-03-06 10:00:00

> Main model: gpt-5 with diff edit format$

#### /ask Why does it drift?$

#### Why does it drift?$

Floats.

#### Use integers$
#### everywhere$

Done.

> Applied edit to basket.py$
> Running pytest -q$

#### Add file to the chat? (Y)es/(N)o [Yes]: skip$

#### /add tax.py$

#### !git status$

#### /run make$

#### <blank>$

#### Why does it drift?$
""".replace("$", "  ")


@pytest.mark.parametrize("saved", [HISTORY, "\ufeff" + HISTORY.replace("\n", "\r\n"), HISTORY.replace("  \n", "\n")])
def test_a_history_however_it_was_saved(home, saved):
    path = write(home / "shop/.aider.chat.history.md", saved)
    assert list(SOURCE.find(this_machine([path.parent]))) == [path]
    found = read(path)
    assert found.said == [
        ("user", "Why does it drift?"),
        ("assistant", "Floats."),
        ("user", "Use integers\neverywhere"),
        ("assistant", "Done."),
        ("user", "Why does it drift?"),
    ]
    assert [command for command, *_ in found.commands] == ["pytest -q", "git status", "make"]
    assert (edited(found.messages[3]), found.messages[3].tags) == (["basket.py"], ("gpt-5",))
    assert [chat.cwd for chat in found.chats] == [str(path.parent)]


def test_headings_and_quotes_of_the_model_stay_in_its_answer(home):
    answer = "Floats.\n#### Cause\n> 0.1 + 0.2"
    assert read(write(home / "a.md", HISTORY.replace("Floats.", answer))).said[1] == ("assistant", answer)


@given(st.lists(st.integers(0, len(HISTORY)), max_size=6))
def test_prefixes_change_nothing(home, cuts):
    stepwise = Reading()
    for cut in [*sorted(cuts), len(HISTORY)]:
        stepwise.read(write(home / "a.md", HISTORY[:cut]), SOURCE)
    assert (stepwise.by_id, stepwise.problems) == (read(home / "a.md").by_id, [])


def test_a_report_of_several_lines_is_no_answer(home):
    answer = "> A quote\n\na.py\n```\n<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n```"
    history = (
        f"# aider chat started at 2026-03-06 10:00:00\n\n#### Why?$\n\n{answer}\n\n> Applied edit to a.py$\n"
        "> # 1 block failed!\n\nResend it.$\n\nAgain.\n\n> Tokens: 2k\nCost: none$\n> Linting$\n> One\nTwo$\n"
    )
    found = read(write(home / ".aider.chat.history.md", history.replace("$", "  ")))
    assert found.said == [("user", "Why?"), ("assistant", answer), ("assistant", "Again.")]
    assert found.messages[1].edits == [("a.py", "old\n", "\nnew\n")]


def test_an_answer_that_follows_an_imported_report_is_kept(service, home):
    start = "# aider chat started at 2026-03-06 10:00:00\n\n#### Why?  \n> One\nTwo  \n"
    for text in (start, f"{start}\nFloats.\n\n"):
        service.importer.import_path(write(home / ".aider.chat.history.md", text))
    assert [event.text for event in service.events()] == ["Why?", "Floats."]
