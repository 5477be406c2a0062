import json

import pytest
from chats import agent, import_chat, user
from hypothesis import given
from hypothesis import strategies as st
from support import make_repo

from work_memory import Origin
from work_memory.knowledge.brief import BriefRequest
from work_memory.knowledge.statement import Statement
from work_memory.recall.passages.structured import json_as_sentences, without_cut_code, without_layout

FINDING = {
    "title": "[P2] Lock the token file on Windows",
    "body": "Two writers can overwrite each other's token.",
    "score": 0.86,
    "place": {"path": "/src/lock.go", "lines": [19, 20]},
}
REPORT = {"findings": [FINDING], "overall_verdict": "not ready"}
SAID = "[P2] Lock the token file on Windows. Two writers can overwrite each other's token. overall verdict: not ready."
TABLE = "| File | **Change** |\n|---|:-:|\n| `tax.py` | Rounds down |\n| `pay.py` | Takes `a \\| b` |\n"


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize("text", [json.dumps(REPORT), f"```json\n{json.dumps(REPORT, indent=2)}\n```\n"])
def test_a_report_in_json_is_told_as_its_sentences(text):
    assert flat(json_as_sentences(text)) == SAID


@pytest.mark.parametrize("text", ['{"port": 8080, "host": "db.internal"}', "[1] is the source [2]", '{"a": "b c', "[]"])
def test_settings_and_what_only_looks_like_json_stay(text):
    assert json_as_sentences(text) == text


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            "Run:\n```bash\n# build it\nmake all\n\nmake test\n```\nDone.",
            "Run: `# build it` `make all` `make test` Done.",
        ),
        ("Setup: ```sh\nmake\n```", "Setup: `make`"),
        ("~~~\necho `date`\n~~~", "`` echo `date` ``"),
        ("````md\n```\n````\nNext", "`` ``` `` Next"),
        ("```\ncurl -s \\\n  --fail x```\nNext", "`curl -s --fail x` Next"),
        (f"```\nok\n{'x=1;' * 80}\n```", "`ok` …"),
        ("```\na()\nb()\n}\nc()\nd()\ntax()\n```", "`a()` `b()` … `c()` … `tax()`"),
        (TABLE, "File: `tax.py`, Change: Rounds down. File: `pay.py`, Change: Takes `a | b`."),
        ("Parts: | A | B |\n|--|--|\n| | 2 |\nAfter", "Parts: B: 2. After"),
        ("A | B\n--|--\n1 | 2", "A: 1, B: 2."),
        ("Use ``` fences, or `a | b`.\nMore", "Use ``` fences, or `a | b`. More"),
    ],
)
def test_code_and_tables_can_be_read_on_one_line(text, told):
    assert flat(without_layout(text, asked=["tax"])) == told


def test_a_stretch_knows_the_block_or_table_that_it_starts_in():
    assert flat(without_layout(TABLE, TABLE.index("| `pay"))) == "File: `pay.py`, Change: Takes `a | b`."
    assert flat(without_layout(TABLE, TABLE.index("Takes"))) == "Change: Takes `a | b`."
    code = "```\nrm -r \\\n  build\nmake\n```\nDone."
    assert flat(without_layout(code, code.index("  build"))) == "… `make` Done."


@given(st.lists(st.sampled_from(["```", "~~~", "|", "-", "\n", " \\", " ", "`", "a", ":"])), st.integers(0, 9))
def test_no_mixture_of_marks_makes_up_words(parts, start):
    assert set(without_layout("".join(parts), start, asked=[])) <= {*"".join(parts), *"`…., :\n"}


def test_an_excerpt_does_not_end_in_half_a_command():
    assert without_cut_code("Run `make` and `rm -r /tmp…") == "Run `make` and …"
    assert without_cut_code("Run `make` and then…") == "Run `make` and then…"


def test_a_brief_quotes_structured_text_in_that_form(service, home):
    origin = Origin(folder=str(repo := make_repo(home / "shop")))
    import_chat(service, repo, "review", user("Review the patch"), agent(json.dumps(REPORT)))
    import_chat(service, repo, "tax", user("Which file rounds the tax?"), agent(TABLE))
    steps = [f"release step{number}" for number in range(6)]
    service.knowledge.remember(Statement("To publish:\n```\n" + "\n".join(steps) + "\n```", "procedure"), origin)

    def brief(task):
        return service.knowledge.brief(BriefRequest(task), origin).markdown

    assert SAID in brief("lock the token file on Windows")
    assert "File: `tax.py`, Change: Rounds down." in brief("which file rounds the tax?")
    assert " ".join(f"`{each}`" for each in steps) in brief("publish a release")
