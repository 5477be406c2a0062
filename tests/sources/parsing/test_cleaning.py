import pytest

from work_memory.capture.outcome.excerpt import MAX_FAILURE, failure_excerpt
from work_memory.sources.parsing.cleaning import plain_output, strip_injected, strip_own


def test_injected_elements_go_and_the_prompt_stays():
    prompt = '<ide_selection>a</ide_selection>\nFix <div>it</div><work-memory n="2">\nold\n</work-memory>'
    assert strip_injected(prompt) == "Fix <div>it</div>"
    assert strip_injected("what is <system-reminder> for?") == "what is <system-reminder> for?"


def test_an_answer_loses_only_our_own_element():
    answer = "Use <system-reminder>x</system-reminder>"
    assert strip_own(f"<work-memory>old</work-memory>{answer}") == answer


def test_a_failure_is_plain_text():
    assert plain_output("make", "10%\r100%\r\n\x1b[31mboom\x1b[0m\x07\r\n\r\n") == "100%\nboom"


def test_a_long_failure_keeps_its_error_and_its_end():
    filler = [f"compiling unit {number}" for number in range(500)]
    text = failure_excerpt("\n".join([*filler, "a.c:3: error: no member 'total'", *filler, "2 targets left"]))
    assert "no member 'total'" in text
    assert text.endswith("2 targets left")
    assert len(text) <= MAX_FAILURE


@pytest.mark.parametrize(
    ("command", "is_own"),
    [
        ("work-memory search rounding", True),
        ("cd a && X=1 .venv/bin/work-memory show 3 | head", True),
        ("uv run work-memory status", True),
        ("python -m work_memory search x", True),
        ("cd /code/work-memory && pytest", False),
        ("pytest work_memory/store", False),
    ],
)
def test_our_own_output_is_never_kept(command, is_own):
    assert plain_output(command, "old words") == ("" if is_own else "old words")
