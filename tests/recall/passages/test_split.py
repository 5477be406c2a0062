"""Where a text is cut into passages."""

from hypothesis import given
from hypothesis import strategies as st

from work_memory.recall.passages.split import LONGEST, split_passages, split_reply


def parts(text, split=split_passages):
    return [text[span.start : span.end] for span in split(text)]


@given(st.lists(st.sampled_from(["word " * 20, "x" * 500, ". ", "\n", "\n\n", "\n## Title\n", "```", ":", "。"])))
def test_every_part_of_a_text_is_in_one_passage(pieces):
    text = "".join(pieces)
    assert "".join(parts(text)) == text
    assert all(len(part) <= 2 * LONGEST for part in parts(text))


def test_a_long_paragraph_is_cut_between_sentences():
    found = parts(
        " ".join(f"Worker {name} retries e.g. three times before it gives up." for name in "abcdefghijklmnop")
    )
    assert len(found) == 3
    assert all(part.startswith("Worker") and part.strip().endswith("gives up.") for part in found)


def test_chinese_is_cut_between_sentences():
    found = parts("旧的连接池在高峰期经常超时，所以我们换了新的。" * 40)
    assert len(found) == 3
    assert all(part.endswith("。") for part in found)


def test_a_passage_knows_its_heading_and_a_comment_in_code_is_none():
    text = "## Cause\n" + "The pool was too small for the load.\n" * 20 + "## Fix\n```sh\n# Raise it\nset 50\n```\n"
    spans = list(split_passages(text))
    assert [span.heading for span in spans] == ["", "Cause", ""]
    assert text[spans[-1].start :].startswith("## Fix")


def test_a_command_stays_with_the_line_that_announces_it():
    text = (
        "The cache is stale after a deploy.\n" * 9 + "Clear it with:\n\n```sh\nmake flush\n```\n" + "Then wait.\n" * 30
    )
    assert any("Clear it with:\n\n```sh\nmake flush" in part for part in parts(text))


def test_a_reply_stays_with_its_question():
    assert parts("> Which port?\n8443\n\n> Which host?\n> Pick one.\nThe old one", split_reply) == [
        "> Which port?\n8443\n\n",
        "> Which host?\n> Pick one.\nThe old one",
    ]
