import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory.util import jsonc

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


def test_comments_bom_and_trailing_commas():
    source = '\ufeff// top\r\n{"url": "http://a/*b*/", /* c */ "list": [1e3, "\\",]",],\r\n}'
    assert jsonc.loads(source) == {"url": "http://a/*b*/", "list": [1000, '",]']}
    assert all(source[token.start : token.end] == token.text for token in jsonc.tokens(source))
    assert jsonc.loads("// nothing\n") is None


@pytest.mark.parametrize("source", ['{\n"a": 1 2}', '{\n"a": "b}', "{\n/* open", "[\n,]", "[1,\n,]"])
def test_damage_is_reported_with_its_line(source):
    with pytest.raises(json.JSONDecodeError) as caught:
        jsonc.loads(source)
    assert caught.value.lineno == 2


@given(VALUES, st.sampled_from([" ", "/* , */", '// "\n']))
def test_comments_between_tokens_change_nothing(value, filler):
    assert jsonc.loads(filler.join(token.text for token in jsonc.tokens(json.dumps(value)))) == value
