import json
from pathlib import Path

import pytest
import tomlkit
import yaml
from hypothesis import given
from hypothesis import strategies as st

from work_memory.clients.config_files.settings_file import edit, parse
from work_memory.errors import InputError

JSON, TOML = Path("settings.json"), Path("config.toml")
YAML, JSON5 = Path("config.yaml"), Path("openclaw.json")
ENTRY = {"command": 'C:\\a "b"\\é.exe', "args": ["-m", "x"], "env": {"A": "1"}}


def add(data):
    data.setdefault("servers", {})["work-memory"] = ENTRY


def remove(data):
    del data["servers"]["work-memory"]


def become(new):
    return lambda data: (data.clear(), data.update(new))


def keeps_every_character(before, after):
    rest = iter(after)
    return all(character in rest for character in before)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (JSON, '{"servers":{}}'),
        (JSON, '{"servers":{"a":{"command":"x"}},"b":1e3}'),
        (JSON, '{\n\t"servers": {\n\t\t"a": {} // mine\n\t}\n}\n'),
        (JSON, '\ufeff// top\r\n{\r\n  "servers": {\r\n    "a": {"url": "http://x/*"},\r\n  },\r\n}'),
        (JSON, '{\n  "servers": {\n    // none yet\n  }\n}\n'),
        (JSON, '{"servers": { /* } */ }}'),
        (JSON, '{"servers": {"a": 1}, "servers": {"b": 2 // last\n}}'),
        (JSON5, "{\n  $a: 'it\\'s \"//\"', // mine\n  servers: {'b c': {},},\n}"),
        (YAML, "# top\nservers:\n    a: # mine\n        args:\n        - x\n\n# about b\nb: on\n"),
        (YAML, "\ufeffservers:\r\n  a: {url: 'http://x/#'} # mine\r\n# end"),
        (YAML, "---\nb: &b\n  c: 1\nservers:\n  a: *b\n  d: |\n    # text\n\n    more\nlast: 1\n...\n"),
        (YAML, "servers: {a: {b: on, c: 010, d: 12:30, e: 1.10}}\n"),
        (YAML, "servers: {a: 1, # mine\n  b: '#', # too\n}\n"),
        (YAML, '{\n  "servers": {"a": {"b": "c"}}\n}\n'),
        (JSON5, "{a: 0x1F, b: .5, c: +1, d: 'x\\\r\ny', servers: {e: 5.}}"),
        (TOML, 'model = "m"\n\n# about a\n[servers.a]\ncommand = "x" # mine\n'),
        (TOML, '\ufeff[servers.a]\r\ncommand = "x"\r\n# end'),
        (TOML, 'servers.a.command = "x"\nmodel = "m"\n'),
        (TOML, 'notes = """\n[servers.work-memory]\nx = \\""""\n[servers]\na = { command = "#" }\n'),
        (TOML, "[[list]]\nx = [\n  1, # ] one\n]\n[[list]]\n['servers' . \"a=b\"]\ny = 'C:\\'\n"),
    ],
)
def test_adding_keeps_every_character_and_removing_gives_the_text_back(path, text):
    added = edit(path, text, add)
    assert parse(path, added)["servers"]["work-memory"] == ENTRY
    assert keeps_every_character(text, added)
    assert "\r\n" not in text or "\n" not in added.replace("\r\n", "")
    assert edit(path, added, add) == added
    assert edit(path, added, remove) == text


@pytest.mark.parametrize("text", [None, "", "\ufeff", "// nothing", "/* a */\r\n", "  \n"])
def test_a_file_without_data_gets_an_object(text):
    added = edit(JSON, text, add)
    assert added.startswith(text or "")
    assert parse(JSON, added) == {"servers": {"work-memory": ENTRY}}


def test_a_new_member_follows_the_last_ones_comment_in_the_files_indentation():
    edited = edit(JSON, '{\n\t"a": 1 // about a\n}', lambda data: data.update(b={"c": ["d"]}))
    assert edited == '{\n\t"a": 1, // about a\n\t"b": {\n\t\t"c": ["d"]\n\t}\n}'


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (JSON, '{"servers": {"work-memory": {\n"command": "old", // mine\n"url": "u"}}}'),
        (TOML, '[servers.work-memory]\ncommand = "old" # mine\nurl = "u"\n[servers.work-memory.env]\nB = "2"\n'),
        (TOML, '[servers]\nwork-memory = { command = "old" } # mine\n'),
        (TOML, '[servers]\nwork-memory.command = "old" # mine\n[other]\n'),
        (TOML, "servers = { a = { b = 1 } } # mine\n"),
        (YAML, "servers:\n  work-memory:\n    command: old # mine\n    url: u\n    args:\n    - a\n"),
        (YAML, "servers: {a: {b: 1}} # mine\n"),
        (YAML, "servers: {} # mine\nb: 1"),
        (YAML, "# mine\n"),
        (YAML, "--- # mine\n"),
        (YAML, "null # mine\n"),
        (YAML, "{} # mine\n"),
        (YAML, "servers: {work-memory: {url: u, command: old, args: [a, b, c]}} # mine\n"),
        (TOML, '[servers.work-memory.env] # mine\nB = "2"\n'),
    ],
)
def test_an_entry_is_updated_in_any_spelling_and_keeps_its_comments(path, text):
    edited = edit(path, text, add)
    assert parse(path, edited)["servers"]["work-memory"] == ENTRY
    assert " mine" in edited


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        (JSON, '{\n"a": 1\n"b": 2}', 3),
        (JSON, "[]", 1),
        (JSON, "{\n/* open", 2),
        (TOML, "a = 1\n[b\n", 2),
        (YAML, "a: 1\n\tb: 2", 2),
        (YAML, "- a", 1),
        (JSON, "{\na: 1}", 2),
        (JSON5, "{a: 1, b: 2, c: 3 d\n\n\n\n}", 1),
    ],
)
def test_a_text_that_does_not_parse_is_refused_with_its_line(path, text, line):
    with pytest.raises(InputError, match=f"line {line}"):
        edit(path, text, add)


def test_json5s_numbers_and_escapes_have_their_values():
    text = "{a: [0x1F, -0xa, .5, +1, 5., 1e2], b: 'x\\\ny\t\\d\\x41\\n\\u00e9', 'c': \"\\'\\\"\"}"
    assert parse(JSON5, text) == {"a": [31, -10, 0.5, 1, 5, 100], "b": "xy\tdA\né", "c": "'\""}


keys = st.sampled_from(["a", "b", "c.d", 'é"', "//", "]"])
scalars = st.integers(2, 9) | st.text('a"\\/*#}\n', max_size=4)
values = st.recursive(scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v, max_size=3), max_leaves=8)
documents = st.dictionaries(keys, values, max_size=4)


@given(documents, documents, st.sampled_from([None, 2, "\t"]), st.sampled_from(["\n", " // c\r\n", "\n/* c */"]))
def test_any_json_becomes_any_other(old, new, indent, line_end):
    text = json.dumps(old, indent=indent).replace("\n", line_end)
    assert parse(JSON, edit(JSON, text, become(new))) == new


tables = st.dictionaries(keys, scalars | st.lists(scalars) | st.dictionaries(keys, scalars, min_size=1), min_size=1)


@given(st.dictionaries(keys, tables), tables)
def test_any_toml_entry_becomes_any_other(servers, entry):
    text = tomlkit.dumps({"model": "m", "servers": servers, "tail": {"x": 1}})
    edited = edit(TOML, text, lambda data: data["servers"].update(a=entry))
    assert parse(TOML, edited) == {"model": "m", "servers": servers | {"a": entry}, "tail": {"x": 1}}


@given(st.dictionaries(keys, documents), documents, st.sampled_from([False, None]), st.sampled_from(["\n", "\r\n"]))
def test_any_yaml_entry_becomes_any_other(servers, entry, flow, line_end):
    text = yaml.safe_dump({"model": "m", "servers": servers, "tail": [1]}, default_flow_style=flow)
    edited = edit(YAML, text.replace("\n", line_end), lambda data: data["servers"].update(a=entry))
    assert parse(YAML, edited) == {"model": "m", "servers": servers | {"a": entry}, "tail": [1]}


@pytest.mark.parametrize(
    "text", ["servers: { # mine\n  }\n", "x: &x {servers: {a: 1}}\n<<: *x\n", "x: &x\n  a: 1\nservers: *x\n"]
)
def test_yaml_that_cannot_be_edited_without_loss_is_refused(text):
    with pytest.raises(InputError, match="cannot be edited safely"):
        edit(YAML, text, add)
