import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stores import imported, merge, texts

from work_memory import MemoryService
from work_memory.store import archive, records
from work_memory.store.erasure import forgotten_text, sweep
from work_memory.store.erasure.forgotten_text import MARK, ForgottenText

FIXTURE = Path(__file__).parent.parent / "fixtures" / "format-1"


@given(st.text())
def test_a_record_is_one_line_and_comes_back(text):
    record = imported("e1", text)
    line = records.encode(record)
    assert line.count(b"\n") == 1
    assert archive.parse([line]).entries == [(record, line)]


def test_any_changed_byte_is_noticed():
    line = records.encode(imported("e1", "größe"))
    for at in range(len(line) - 1):
        damaged = line[:at] + bytes([line[at] ^ 1]) + line[at + 1 :]
        assert archive.parse([damaged]).damaged, at
    assert all(archive.is_torn(line[:end]) for end in range(1, len(line) - 1))
    assert not archive.is_torn(line.replace(b"e1", b"e2"))


def test_a_file_that_an_editor_saved_is_read_the_same():
    line = records.encode(imported("e1", "hello"))
    batch = archive.parse([b"\xef\xbb\xbf" + line[:-1] + b"\r\n", b"\r\n", line[:-1]])
    assert ([each.line for each in batch.entries], batch.damaged) == ([line, line], [])


@pytest.mark.parametrize(
    "change", [{"timestamp": "soon"}, {"text": 3}, {"tags": [1]}, {"knowledge": {}}, {"record": "title"}]
)
def test_a_record_of_the_wrong_shape_is_damaged(change):
    assert archive.parse([records.encode(imported("e1", "hello") | change)]).damaged


def test_other_records_of_the_wrong_shape_are_damaged():
    given_records = [
        {"v": 1, "record": "repo", "id": "r", "target": "k", "repo": {"key": "k"}},
        records.change_record("c", "rename", "k", 1, "user", {}),
        records.tombstone_record(strike=ForgottenText.of("word").data | {"hint": 256}),
    ]
    assert len(archive.parse(map(records.encode, given_records)).damaged) == 3


def test_damaged_and_newer_lines_are_counted_and_kept(service):
    merge(service, imported("e1", "first"))
    odd = b"junk\n" + records.encode({"v": 2, "record": "event"}) + records.encode({"v": 1, "record": "hologram"})
    with service.paths.archive.open("ab") as file:
        file.write(odd + records.encode(imported("e2", "second")))
    status = service.rebuild()
    assert (status["events"], status["damaged_records"], status["newer_records"]) == (2, 1, 2)
    assert odd in service.paths.archive.read_bytes()


@given(st.text(), st.text(min_size=4).filter(lambda text: text.lower() not in MARK.lower()), st.text())
def test_a_strike_finds_its_string_without_holding_it(before, secret, after):
    strike = ForgottenText(ForgottenText.of(secret).data)
    record = imported("e1", before + secret + after)
    found = strike.find(records.encode(record).lower())
    assert found == forgotten_text.spelling(secret)
    without_texts = forgotten_text.without_texts(record, [found])
    assert all(secret not in piece for piece in without_texts["text"].split(MARK))
    assert forgotten_text.without_texts(without_texts, [found]) is without_texts
    assert set(strike.data) == {"salt", "length", "sha256", "hint", "anchor"}


IDS = st.sampled_from(["e1", "e2", "e3"])
WORDS = st.lists(st.sampled_from(["apple", "pear", "hunter22"]), min_size=1, max_size=3).map(" ".join)
RECORDS = st.one_of(
    st.builds(imported, IDS, WORDS, st.sampled_from(["s1", "s2"]), updated=st.integers(0, 1), finished=st.booleans()),
    st.builds(lambda text: imported("old", text) | {"same_as": ["e3"]}, WORDS),
    st.builds(records.withdrawal_record, IDS),
    st.builds(records.title_record, st.just("s1"), WORDS, st.integers(0, 1)),
    st.sampled_from(
        [records.tombstone_record(ids=["e1"]), records.tombstone_record(strike=ForgottenText.of("hunter22").data)]
    ),
)


def state(service):
    sweep.finish(service.store)
    with service.store.reading() as snapshot:
        return sorted(snapshot.every_line()), texts(service), texts(service, "apple"), snapshot.totals.get("terms", 0)


@settings(max_examples=25)
@given(st.lists(RECORDS, max_size=8), st.randoms(use_true_random=False))
def test_order_and_repetition_do_not_matter(given_records, random):
    with (
        tempfile.TemporaryDirectory(dir=".") as top,
        MemoryService(f"{top}/a") as one,
        MemoryService(f"{top}/b") as other,
    ):
        merge(one, *given_records)
        for record in random.sample(given_records, len(given_records)) + given_records:
            merge(other, record)
        expected = state(one)
        assert state(other) == expected
        other.rebuild()
        assert state(other) == expected
        assert other.verify()["ok"]


def test_the_store_of_format_1_still_opens(machine, home):
    shutil.copytree(FIXTURE, home / "old")
    service = machine("old")
    assert texts(service) == [
        "Amounts are kept in cents, because floats lose them.",
        "Retry the webhook five times.",
        f"The staging password was {MARK}.",
        "Why do the totals differ by a cent? 差额",
        "pytest -q",
    ]
    assert service.projects()[0]["name"] == "webshop"
    assert "Rounding" in [session["title"] for session in service.sessions()]
    assert not merge(service, imported("00000000-0000-4000-8000-000000000009", "forgotten long ago"))
    assert merge(service, imported("new", "try tr0ub4dor"))[0]["text"] == f"try {MARK}"
    assert service.verify()["ok"]


@pytest.mark.parametrize("name", ["plain", "sealed"])
def test_the_sync_folders_of_format_1_still_merge(machine, home, monkeypatch, name):
    monkeypatch.setattr("work_memory.store.encryption.SCRYPT_COST", 2**17)
    shutil.copytree(FIXTURE, home / "old")
    joined = machine("new", home / "old" / name, "correct horse" if name == "sealed" else None)
    assert texts(joined) == texts(machine("old"))


@pytest.mark.parametrize(
    ("lower", "higher"),
    [
        (imported("e1", "a longer import", updated=9), imported("e1", "typed", channel="user")),
        (imported("e1", "a longer half", updated=9, finished=False), imported("e1", "whole")),
        (imported("e1", "same", "chat-a"), imported("e1", "same", "chat-b")),
    ],
)
def test_the_higher_revision_wins_in_either_order(machine, lower, higher):
    for name, order in (("one", (lower, higher)), ("other", (higher, lower))):
        service = machine(name)
        for record in order:
            merge(service, record)
        (event,) = service.events()
        assert (event.text, event.session_id) == (higher["text"], higher["session_id"])
