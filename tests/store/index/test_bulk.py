"""Bulk work takes its own ways, and must arrive where work on one event at a time does."""

import itertools
import json
import random
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stores import imported

from work_memory import Filters, MemoryService
from work_memory.capture.importing import read, read_ahead, write
from work_memory.capture.labels.extract import Extractor
from work_memory.store import archive, records
from work_memory.store.index import postings, postings_bulk, schema
from work_memory.text import bulk_tokens, terms
from work_memory.text.bulk_tokens import BulkTokens
from work_memory.util.files import Lock

WORDS = ["the", "retry", "getUserToken", "src/auth.py", "C++", "数据库", "a1b2c3d4", "Redis", "x" * 64, "x" * 65, "é."]
TEXTS = st.lists(st.sampled_from([*WORDS, " ", " ", "(", "\n", "\0"]) | st.text(max_size=20), max_size=12).map("".join)


@given(st.lists(st.lists(st.binary(max_size=80).map(lambda text: text.replace(b"\0", b" ")), max_size=5), max_size=4))
def test_a_vocabulary_reads_what_splitting_does(monkeypatch, rounds):
    monkeypatch.setattr(bulk_tokens, "_BYTES_AT_ONCE", 30)

    def analyse(token):
        return [token.hex()] * (len(token) % 3)

    reader = BulkTokens(analyse)
    for texts in rounds * 2:
        numbers, bounds = reader.read(texts)
        for place, text in enumerate(texts):
            found = [reader.meanings[each] for each in numbers[bounds[place] : bounds[place + 1]]]
            assert found == [meaning for token in text.split(b" ") for meaning in analyse(token)]


def test_tokens_that_differ_in_one_byte_or_share_a_slot_stay_apart(monkeypatch):
    monkeypatch.setattr(bulk_tokens, "_SLOT_BITS", 3)
    tokens = [b"a" * at + b"b" + b"a" * (size - at - 1) for size in range(1, 80) for at in range(size)]
    reader = BulkTokens(lambda token: [token.decode()])
    for some in (tokens, tokens[::-1], tokens[::7]):
        assert [reader.meanings[each].encode() for each in reader.read([b" ".join(some)])[0]] == some


@given(st.lists(TEXTS, max_size=5))
def test_extraction_in_bulk_finds_the_same(texts):
    extract = Extractor({"billing": ["late fee"]})
    assert extract.in_bulk(texts) == list(map(extract, texts))


def history(path, count):
    """Some turns come again later, longer or taken back."""
    pick = random.Random(count)
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            words = pick.choices([*WORDS, *(f"w{each}" for each in range(number))], k=pick.randrange(40))
            own = pick.randrange(number + 1) if pick.random() < 0.2 else number
            turn = {
                "event_id": f"e{own}",
                "role": "user",
                "text": " ".join(["said", *words]),
                "session_id": f"s{own % 9}",
            }
            file.write(json.dumps(turn | {"timestamp": "2026-01-01T00:00:00Z", "tags": [f"t{number % 3}"]}) + "\n")
    return path


def index_of(service):
    with service.store.reading() as snapshot:
        ids = dict(snapshot.db.execute("SELECT number, id FROM events"))
        columns = {term: snapshot.postings.column([term]) for term in snapshot.postings.starting_with("")}
        holders = snapshot.postings.frequencies(columns)
        found = {term: {ids[at]: each for at, each in enumerate(column) if each} for term, column in columns.items()}
        assert all(holders[term] == len(events) for term, events in found.items())
        return {term: events for term, events in found.items() if events}, snapshot.totals["terms"]


@pytest.mark.parametrize("block", [64, postings.BLOCK])
def test_every_way_in_gives_the_same_index(home, monkeypatch, block):
    path = history(home / "turns.jsonl", 900)
    monkeypatch.setattr(postings, "BLOCK", block)
    with MemoryService(home / "one") as plain, MemoryService(home / "two") as bulk:
        plain.importer.import_path(path)
        expected = index_of(plain)
        for module in (write, archive):
            monkeypatch.setattr(module, "BULK_BYTES", 0)
        bulk.importer.import_path(path)
        assert index_of(bulk) == expected
        bulk.store.rebuild()
        assert index_of(bulk) == expected


def test_small_chunks_and_a_full_vocabulary_change_nothing(home, monkeypatch):
    path = history(home / "turns.jsonl", 2500)
    with MemoryService(home / "one") as plain, MemoryService(home / "two") as bulk:
        plain.importer.import_path(path)
        monkeypatch.setattr(write, "BULK_BYTES", 0)
        monkeypatch.setattr(read_ahead, "from_worker", lambda make: make())
        monkeypatch.setattr(read, "CHUNK_BYTES", 1)
        monkeypatch.setattr(postings_bulk, "KEPT_SIZE", 400)
        monkeypatch.setattr(postings_bulk, "FULL_SIZE", 600)
        bulk.importer.import_path(path)
        assert index_of(bulk) == index_of(plain)


def test_an_interrupted_rebuild_leaves_nothing_unsound_for_the_next(service, home, monkeypatch):
    service.importer.import_path(history(home / "turns.jsonl", 200))
    expected, analyse, calls = index_of(service), terms.analyse, itertools.count()

    def interrupted_once(token):
        if next(calls) == 50:
            raise KeyboardInterrupt
        return analyse(token)

    monkeypatch.setattr(terms, "analyse", interrupted_once)
    monkeypatch.setattr(archive, "BULK_BYTES", 0)
    with pytest.raises(KeyboardInterrupt):
        service.rebuild()
    service.rebuild()
    assert index_of(service) == expected


def test_texts_without_a_term_are_stored_in_bulk(service, home, monkeypatch):
    monkeypatch.setattr(write, "BULK_BYTES", 0)
    (home / "turns.jsonl").write_text('{"role": "user", "text": "=> of the"}')
    service.importer.import_path(home / "turns.jsonl")
    assert [hit.event.text for hit in service.search("=>").hits] == ["=> of the"]


def test_a_long_list_of_files_is_taken_in_turn(service, home, monkeypatch):
    monkeypatch.setattr(write, "_ORDER_FILES", 2)
    (home / "notes").mkdir()
    for number in range(5):
        (home / "notes" / f"{number}.txt").write_text(f"Note {number}")
    report = service.importer.import_path(home / "notes")
    assert (report.imported, report.sources, report.skipped) == (5, 5, 0)


def test_a_packed_term_goes_with_its_last_event(service, home):
    count = schema.LONG_ROW // postings.ENTRY_SIZE + 50
    turns = ({"role": "user", "text": f"zebracorn shared n{each}", "session_id": "gone"} for each in range(count))
    (home / "turns.jsonl").write_text("\n".join(map(json.dumps, turns)))
    service.importer.import_path(home / "turns.jsonl")
    kept = service.store_note("shared")
    assert len(service.search("zebracorn", limit=10**6).hits) == count
    service.forget(service.preview_forget(filters=Filters(session_ids=["gone"])))
    assert [hit.event.event_id for hit in service.search("shared zebracorn").hits] == [kept.event_id]
    assert b"zebracorn" not in service.paths.database.read_bytes()


@pytest.mark.parametrize("cause", ["a waiting writer", "a stalled reader"])
def test_an_import_lets_go_of_the_lock_early_for(service, home, monkeypatch, cause):
    def from_worker(make):
        for chunk in make():
            yield from [chunk, None] if cause == "a stalled reader" else [chunk]

    monkeypatch.setattr(write, "BULK_BYTES", 0)
    monkeypatch.setattr(read_ahead, "from_worker", from_worker)
    monkeypatch.setattr(read, "CHUNK_BYTES", 1)
    monkeypatch.setattr(Lock, "is_wanted", cause == "a waiting writer")
    (home / "notes").mkdir()
    for number in range(3):
        (home / "notes" / f"{number}.txt").write_text(f"Apple {number}")
    found = []
    service.importer.import_path(home / "notes", progress=lambda *_: found.append(len(service.search("apple").hits)))
    assert found == [1, 2, 3]


def test_a_holder_learns_that_the_lock_is_wanted(home):
    holder, waiter = Lock(home / "a.lock"), Lock(home / "a.lock")

    def wait():
        with waiter.held():
            pass

    thread = threading.Thread(target=wait)
    with holder.held():
        assert not holder.is_wanted
        thread.start()
        for _ in range(2000):
            if not holder.is_wanted:
                thread.join(0.01)
        assert holder.is_wanted
    thread.join()
    assert not holder.is_wanted


def test_an_event_that_is_revised_within_one_piece_of_bulk_work_loses_its_old_words(service):
    with service.store.writing() as transaction:
        transaction.is_bulk = True
        for revision, text in enumerate(["kangaroo", "wombat"]):
            service.store.append(transaction, [records.entry_of(imported("e1", text, updated=revision))])
    assert [len(service.search(word).hits) for word in ("kangaroo", "wombat")] == [0, 1]
