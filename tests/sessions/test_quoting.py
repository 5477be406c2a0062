import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory.sessions import prompts, quoting
from work_memory.sessions.quoting.open_ends import left_in
from work_memory.sessions.quoting.outcomes import outcome_of
from work_memory.sessions.quoting.titles import title_of


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("Done.", "Done."),
        ("Perfect! Moved the **retry** into [the client](/a/b.py:3).", "Moved the retry into the client."),
        ("Here's what was removed:\n- the retry\n- its test", "Here's what was removed: the retry; its test"),
        ("Not done:\n- refunds\n- rates", "Not done: refunds; rates"),
        ("The migration is not complete. It stops at row 9.", "The migration is not complete. It stops at row 9."),
        (
            "Use this:\n```sh\ngit remote -v\n```\nIt lists `src/**/*.py`.",
            "Use this: `git remote -v`. It lists `src/**/*.py`.",
        ),
    ],
)
def test_an_outcome_leaves_words_out_and_changes_none(answer, outcome):
    assert outcome_of(answer) == outcome


def test_what_is_left_is_found_under_a_heading_and_in_a_last_question():
    answer = "Added it.\n\n## Next steps\n1. Migrate\n2. Announce\n\n## Notes\nShould I drop the old column?"
    assert left_in(answer) == [
        ("Next", "Next steps: Migrate; Announce"),
        ("Asked the user", "Should I drop the old column?"),
    ]
    assert left_in("Added it. Nothing is left. Is there anything else you want?") == []


@given(
    st.lists(st.sampled_from(["```", "\n", "# ", "- ", "|", "**", "Next", ":", "?", "。", "`", " ", "ok", "a" * 90]))
)
def test_any_text_gives_one_short_line(parts):
    for text in (cut("".join(parts)) for cut in (outcome_of, quoting.request_of, title_of)):
        assert "\n" not in text and len(text) < 330
    left_in("".join(parts))


@pytest.mark.parametrize("text", ["Where was I?", "continue what I did yesterday", "ok, pick up where we left off"])
def test_a_question_about_where_work_stood_has_no_subject(text):
    assert prompts.resume_question(text).subject == set()


@pytest.mark.parametrize("text", ["continue", "where is the config read?", "resume the upload after a timeout"])
def test_other_prompts_are_no_such_question(text):
    assert prompts.resume_question(text) is None


@pytest.mark.parametrize(
    ("opening", "fix", "told"),
    [
        ("**Problem:**", "**Fix:** The sum is rounded once.", "Fix: The sum is rounded once."),
        ("The fix is simple.", "**Changes**:\n- The sum is rounded once.", "The sum is rounded once."),
        ("", "I moved the rounding to the sum.", "I moved the rounding to the sum."),
    ],
)
def test_a_long_diagnosis_leaves_room_for_the_fix(opening, fix, told):
    answer = f"{opening} Totals drifted. {'Each line was rounded alone. ' * 15}\n\n{fix}"
    quoted = outcome_of(answer, has_edited=True)
    assert "Totals drifted." in quoted and quoted.endswith(f"… {told}")


def test_an_answer_for_a_program_is_quoted_by_its_prose():
    answer = '{"findings": [{"title": "Refunds are rounded twice", "line": 3}], "verdict": "patch is incorrect"}'
    assert outcome_of(answer) == "Refunds are rounded twice; patch is incorrect"


def test_a_quotation_keeps_the_head_of_a_table_and_the_block_that_it_ends_on():
    assert outcome_of("| Before | After |\n|--|--|\n| fails | passes |") == "Before: fails — After: passes"
    answer = "This commit message covers all of the work on totals:\n```\nRound once\n\nLines stay exact\n```"
    assert outcome_of(answer).endswith("totals: `Round once`; `Lines stay exact`")


def test_only_what_the_agent_calls_next_is_labelled_so():
    assert left_in("Added it. You need to log in first.") == [("Also said", "You need to log in first.")]


def test_an_answer_that_only_asks_is_no_outcome():
    assert outcome_of("Got it. What would you like to change about the order?") == ""


def test_a_sentence_that_a_terminal_wrapped_is_quoted_whole():
    start = "The monthly export leaves out every refund that was made after the invoice had"
    assert quoting.request_of(f"{start}\n  been closed.") == f"{start} been closed."


def test_a_paste_is_the_request_if_little_else_was_typed():
    pasted = "\n".join(["Totals are rounded twice", *["    at round (totals.py:12)"] * 20])
    assert quoting.request_of(f"more!\n```\n{pasted}\n```").startswith("more! `Totals are rounded twice`")


FILLING = "The importer reads each row and looks its customer up in the ledger before it goes on. " * 6


def test_a_long_prompt_keeps_the_sentence_that_asks():
    opening = "I am puzzled, since " + "the totals and the taxes and " * 6 + "the fees differ."
    told = quoting.request_of(f"{opening} {FILLING}Can you add a planning step? {FILLING}")
    assert told.startswith("I am puzzled") and "Can you add a planning step?" in told


def test_a_long_answer_keeps_its_verdict_and_loses_its_table():
    table = "| File | Lines |\n|---|---|\n| tax.py | 35 |"
    told = outcome_of(f"{table}\n{FILLING}\n## Verdict\nThe branch is not ready to merge.")
    assert told.endswith("Verdict: The branch is not ready to merge.") and "tax.py" not in told


def test_a_report_of_many_steps_is_not_told_by_its_first():
    report = "\n\n".join(f"**Step {name}**: Rewrote the {name} module. {FILLING}" for name in ("a", "b", "c", "d"))
    assert "Rewrote the d module" in outcome_of(report, has_edited=True)


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (
            f"Two fixes:\n1. **Rounding** (`billing/totals.py:12`): The sum is rounded once, at its end. {FILLING}\n"
            "2. **Names**: A customer without one is called Guest.\n\nWant me to commit?",
            "Two fixes: Rounding: The sum is rounded once, at its end. Names: A customer without one is called Guest.",
        ),
        (
            "## Summary\n### Changed\n- the retry\n### Skipped\n- the timeout\n- its test",
            "Changed: the retry. Skipped: the timeout; its test",
        ),
        (
            "1. `tax.py` - Added two helpers:\n   - `net`\n   - `gross`",
            "`tax.py` - Added two helpers: `net`; `gross`",
        ),
        ("The rounding is mended.\n\nWould you like me to:\n1. Merge it", "The rounding is mended."),
        ("The rounding is mended.\n\nWhat next?\n1. Merge it\n2. Discard the work", "The rounding is mended."),
        (
            f"Rows are streamed. {FILLING[:86]}\n\nBut it drops the refunds.\n\n{FILLING}",
            f"Rows are streamed. {FILLING[:86]} But it drops the refunds.",
        ),
    ],
)
def test_an_outcome_has_the_main_statements_under_their_labels(answer, outcome):
    assert outcome_of(answer, 160, has_edited=True) == outcome


def test_an_outcome_ends_on_a_whole_sentence_and_says_if_a_list_goes_on():
    assert outcome_of(FILLING, 200) == FILLING[: len(FILLING) // 3].strip()
    items = "".join(f"- Removed the {name} page\n" for name in ("first", "second", "third"))
    assert outcome_of(items, 60) == "Removed the first page; Removed the second page …"


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("Can you add credit notes?", "Add credit notes"),
        ("why is the export slow?", "Why is the export slow?"),
        ("okay - fix these lint errors:\ntax.py:3:1: E501 too long", "Fix these lint errors"),
        ("$ pytest -q tests/tax.py\n[12:01] 3 failed\nmake the rate tests pass", "Make the rate tests pass"),
        (
            "I would not round the totals in the export, but we should round them once in the ledger for its readers",
            "I would not round the totals in the export, but we should round them once in the ledger for…",
        ),
        ("$ pytest -q tests/tax.py", "$ pytest -q tests/tax.py"),
        ("review https://github.com/acme/billing/pull/7", "Review acme/billing/pull/7"),
        (
            "Move the rounding of all the invoice totals into the ledger, because the export and the mail both need it",
            "Move the rounding of all the invoice totals into the ledger",
        ),
    ],
)
def test_a_title_is_whole_clauses_of_what_was_typed(prompt, title):
    assert title_of(prompt) == title
