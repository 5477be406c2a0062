import json

import pytest

from work_memory.errors import InputError

ARRAY = [
    {"content": "Use JWT", "kind": "decision", "rationale": "stateless", "alternatives_rejected": ["cookies"]},
    {"content": "Prefer tabs", "kind": "preference", "entities": ["editor"], "confidence": 0.5},
    {"content": ""},
    7,
]
EXPORT = {
    "nodes": [
        {"id": "d_1", "kind": "decision", "content": "Use JWT", "data": '{"rationale": "stateless"}'},
        {"id": "f_1", "kind": "fact", "content": "The API is at v1", "valid_until": "2026-03-06T09:00:00"},
        {"id": "f_2", "kind": "fact", "content": "Tokens expire hourly", "recorded_at": "2026-03-06T09:00:00"},
        {"id": "e_1", "kind": "entity", "content": "AuthService"},
    ],
    "edges": [{"src": "f_2", "dst": "e_1", "kind": "ABOUT"}],
}
VISP = {
    "version": "3.0",
    "memories": {
        "episodic": [
            {
                "content": "Decision: Use SQLite\nReasoning: no server\nAlternatives considered: Postgres",
                "category": "architecture_decision",
                "tags": ["provenance:authored"],
                "metadata": {"alternatives": ["Postgres"]},
            }
        ],
        "semantic": [
            {"content": "WARNING [a.py]: Round up", "category": "negative", "metadata": {"applies_to": ["a.py"]}}
        ],
    },
    "intents": [{"description": "Ship v1", "priority": 2, "status": "active", "context": {"constraints": ["no deps"]}}],
}
JUNIT = """<?xml version="1.0"?><testsuites><testsuite timestamp="2026-03-0{}T09:00:00">
<testcase classname="tests.tax" name="test_ok"/><testcase classname="tests.tax" name="test_round">{}</testcase>
</testsuite></testsuites>"""


@pytest.fixture
def load(knowledge, home):
    def write_and_import(content):
        (home / "file").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return knowledge.import_file(home / "file")

    return write_and_import


def test_nervapack(load, knowledge, brief):
    assert load(ARRAY)["kinds"] == {"decision": 1, "convention": 1}
    assert load(EXPORT)["kinds"] == {"fact": 2}
    assert load(ARRAY)["added"] == load(EXPORT)["added"] == 0
    assert knowledge.why("jwt").item.listed("alternatives") == ["cookies"]
    assert knowledge.why("API v1").item.status == "refuted"
    assert [each.event.timestamp for each in knowledge.about("auth_service").knowledge] == ["2026-03-06T09:00:00+00:00"]
    assert brief().abstained


def test_visp(load, knowledge, brief):
    assert (load(VISP)["held_for_review"], load(VISP)["added"]) == (3, 0)
    assert brief("sqlite").abstained
    knowledge.change("accept", *(each.id for each in knowledge.review().held))
    markdown = brief().markdown
    for line in (
        "Use SQLite | Why: no server | Rejected: Postgres",
        "Round up (a.py)",
        "Ship v1 | Constraints: no deps",
    ):
        assert f"file] {line}\n" in markdown


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_junit_failures_and_their_next_pass(load, knowledge, encoding):
    failing = JUNIT.format(1, '<failure message="AssertionError: cents differ">at tax.py:3</failure>').encode(encoding)
    assert (load(failing)["kinds"], load(failing)["added"]) == ({"failure": 1}, 0)
    assert load(JUNIT.format(2, "").encode())["kinds"] == {"passing test": 1}
    (found,) = knowledge.find_error("AssertionError: cents differ")
    assert found.event.command_text == found.passed.command_text == "tests.tax::test_round"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[{", "not valid JSON"),
        (b'{"a": 1}', "not an export"),
        (b"<html/>", "not a JUnit report"),
        (b"<testsuite>", "not valid XML"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>', "entities"),
    ],
)
def test_other_files_are_refused_with_the_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)
