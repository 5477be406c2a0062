import json

import pytest
from histories import START, claude, jsonl, read, write
from hypothesis import given
from hypothesis import strategies as st

from work_memory.model import Event, derive_id
from work_memory.sources import SOURCES

TURNS = [{"role": "user", "text": "Why?"}, {"role": "assistant", "text": "Floats."}]
SAID = [("user", "Why?"), ("assistant", "Floats.")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", TURNS),
        ("a.log", TURNS),
        ("a.jsonl", jsonl(TURNS).replace(b"\n", b"\r")),
        ("a.json", TURNS),
        ("a.JSON", json.dumps(TURNS)),
        ("a.jsonl", json.dumps(TURNS, indent=1)),
        ("a.json", {"Messages": TURNS, "more": [1]}),
        ("a.json", {"conversation": {"messages": TURNS}}),
        ("a.json", {"prompt": "Why?", "response": "Floats."}),
        ("a.jsonl", [{"messages": TURNS}]),
        (
            "a.jsonl",
            [{"Speaker": "Human", "BODY": "Why?"}, {"author": {"role": "ai"}, "content": {"parts": ["Floats."]}}],
        ),
        ("a.jsonl", [{"message": TURNS[0]}, {"role": "assistant", "content": [{"type": "text", "text": "Floats."}]}]),
    ],
)
def test_shapes(home, name, content):
    found = read(write(home / name, content))
    assert (found.said, found.problems) == (SAID, [])


def test_commands_notes_and_stated_fields(home):
    items = [
        {"command": "make", "exitCode": "2", "text": "boom"},
        {"text": "Cents", "title": "Money", "tags": "tax"},
        {},
    ]
    found = read(write(home / "a.json", {"items": items, "repo_name": "shop", "session_id": 7}))
    note = found.messages[1]
    assert (found.commands, found.unknown) == ([("make", 2, "boom")], ["record without text"])
    assert (note.role, note.title) == (None, "Money")
    assert note.stated == {"repo_name": "shop", "session_id": "7", "tags": ["import", "tax"]}


@pytest.mark.parametrize(
    "time",
    [START, "2026-03-06 10:00:00 UTC", "2026/03/06 11:00 +0100", "Fri, 06 Mar 2026 10:00:00 GMT", "6.3.2026 10:00Z"],
)
def test_time_spellings(home, time):
    assert read(write(home / "a.jsonl", [{"text": "x", "created_at": time}])).messages[0].time == START


@pytest.mark.parametrize(("time", "reason"), [("03/06/2026", "day first or month first"), ("soon", "cannot be read")])
def test_a_doubtful_time_is_reported_and_the_words_are_kept(home, time, reason):
    found = read(write(home / "a.jsonl", [{"text": "x", "time": time}]))
    assert (found.messages[0].time, found.problems[0].place) == (None, "line 1")
    assert reason in found.problems[0].reason


def test_an_exported_event_keeps_every_field_but_its_channel(home):
    event = Event(event_id=derive_id(1), timestamp="2026-03-06T10:00:00+00:00", text=" x ", channel="user").to_json()
    event["knowledge"] = {"kind": "fact"}
    found = read(write(home / "a.jsonl", [event, event | {"event_id": derive_id(2), "exit_code": "x"}]))
    del event["channel"]
    assert [message.stated for message in found.messages] == [event]
    assert [(problem.place, problem.reason) for problem in found.problems] == [
        ("line 2", "exit_code has an unexpected type")
    ]


RECORDS = st.lists(
    st.fixed_dictionaries(
        {"role": st.sampled_from(["system", "user", "assistant"]), "text": st.sampled_from("abc")},
        optional={"id": st.integers(1, 2), "time": st.just(START)},
    ),
    min_size=1,
    max_size=6,
)


@given(first=RECORDS, second=RECORDS)
def test_ids_survive_growth_and_never_name_other_words(home, first, second):
    one, two, grown = (read(write(home / "a.jsonl", records)).by_id for records in (first, second, first + second))
    assert len(grown) == len(first + second)
    assert one.items() <= grown.items()
    assert all(one[key].text == two[key].text for key in one.keys() & two.keys())


def test_files_that_open_differently_share_no_ids(home):
    system = {"role": "system", "text": "Be brief."}
    one, two = (read(write(home / "a.jsonl", [system, {"role": "user", "text": text}, *TURNS])) for text in "ab")
    assert len(one.by_id.keys() & two.by_id.keys()) == 1


def test_a_repaired_line_moves_no_other_id(home):
    damaged = read(write(home / "a.jsonl", jsonl(TURNS[:1]) + b"{oops\n" + jsonl(TURNS[1:]) + b'{"text": "cut'))
    assert [problem.place for problem in damaged.problems] == ["line 2", "line 4"]
    assert damaged.by_id.keys() < read(write(home / "b.jsonl", [TURNS[0], {"text": "x"}, TURNS[1]])).by_id.keys()


def test_a_truncated_document_keeps_what_came_before(home):
    found = read(write(home / "a.json", json.dumps({"messages": [*TURNS, TURNS[0]]})[:-9]))
    assert (found.said, len(found.problems)) == (SAID, 1)


def test_a_note_that_quotes_a_transcript_is_a_note(home):
    path = write(home / "bug.md", b"# A bug\nThis line fails:\n" + jsonl([claude(1, "user", "Why?")]))
    assert read(path).messages[0].title == "imported:bug.md"


def test_a_text_file_is_one_note_from_any_path(home):
    found = read(write(home / "plan.md", "\ufeffUse cents.\r\nRound.\r\n"))
    assert (found.said, found.messages[0].title) == ([(None, "Use cents.\nRound.")], "imported:plan.md")
    assert read(write(home / "copy.txt", "Use cents.\nRound.")).by_id.keys() == found.by_id.keys()


@pytest.mark.parametrize("form", ["text", "json", "jsonl"])
@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0", '{"text": "é"}\n'.encode("utf-16-le")])
def test_what_is_not_utf8_is_a_problem(home, form, content):
    found = read(write(home / "a", content), SOURCES[form])
    assert found.messages == []
    assert "UTF-8" in found.problems[0].reason


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"), [("a.txt", "café\r\n"), ("a.json", '[{"text": "café"}]'), ("a.jsonl", '{"text": "café"}\r\n')]
)
def test_utf16_with_a_byte_order_mark(home, encoding, name, text):
    found = read(write(home / name, f"\ufeff{text}".encode(encoding)))
    assert (found.said, found.problems) == ([(None, "café")], [])


def test_wrappers_leave_prompts_and_commands_get_an_outcome(service, home):
    records = [
        {"role": "user", "text": "<system_instruction>Be brief</system_instruction>Why?"},
        {"role": "user", "text": "<system-reminder>Rules</system-reminder>"},
        {"command": "make", "exit_code": 2, "text": "no rule"},
    ]
    service.importer.import_path(write(home / "a.jsonl", records))
    assert [(each.text, each.outcome) for each in service.events()] == [("Why?", None), ("make\nno rule", "failed")]
