import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory.sources.agents.codex_script import tool_calls


@pytest.mark.parametrize(
    ("script", "arguments"),
    [
        ('await tools.run({cmd: "a\\n\\"b\\" \\u00e9", "wait": 10})', [{"cmd": 'a\n"b" é', "wait": 10}]),
        ("const cmd = 'a' + `b`\nconst r = await tools.run({cmd, more: f(1, [2])});", [{"cmd": "ab", "more": None}]),
        ("const [a, b] = await Promise.all([tools.run('x'), tools.run(['y'])]);", ["x", ["y"]]),
        ("const all = [tools.run('x')]; tools.run(['a', 'b'].join('\\n'))", ["x", "a\nb"]),
        ("tools.run(String.raw`a\\n`); tools.run(`rm ${folder}`); tools.run('a'.repeat(2))", ["a\\n", None, None]),
        ("// tools.run('x')\ntext(\"tools.run('y')\") /* tools.run('z') */", []),
    ],
)
def test_literal_arguments_are_read(script, arguments):
    assert [each for _, each in tool_calls(script)] == arguments


@given(st.lists(st.sampled_from([*"{}[](),:;+'\"`\\.=", "tools.run(", "const a", "a", "String.raw", "/*", "\\ud800"])))
def test_any_script_can_be_read(pieces):
    list(tool_calls("".join(pieces)))
