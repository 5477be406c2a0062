"""Filters are exact, and apply before ranking and the limit."""

import os
import random
import time

import pytest
from support import make_repo

from work_memory import Filters, Origin
from work_memory.errors import InputError
from work_memory.times import DAY_MS, now_ms, parse_time


def test_filters_agree_with_a_plain_scan(service):
    chance = random.Random(7)
    events = []
    for number in range(60):
        origin = Origin(**{name: chance.choice("ab") for name in ("repo_name", "branch", "source", "session_id")})
        fields = {name: chance.sample(["x1", "y1"], chance.randint(0, 2)) for name in ("tags", "entities", "files")}
        day = f"2026-03-{chance.randint(1, 9):02}T12:00"
        role = chance.choice(["user", "assistant"])
        events.append(service.store_turn(f"shared word {number}", role, origin, timestamp=day, **fields))
    tests = {
        "repo_names": (["A"], lambda event: event.repo_name == "a"),
        "session_ids": (["a", "zz"], lambda event: event.session_id == "a"),
        "branch": ("b", lambda event: event.branch == "b"),
        "source": ("a", lambda event: event.source == "a"),
        "roles": (["user"], lambda event: event.role == "user"),
        "types": (["turn", "note"], lambda _: True),
        "tags": (["X1", "y1"], lambda event: len(event.tags) == 2),
        "entities": (["x1"], lambda event: "x1" in event.entities),
        "files": (["y1"], lambda event: "y1" in event.files),
        "date_from": ("2026-03-04", lambda event: parse_time(event.timestamp) >= parse_time("2026-03-04")),
        "date_to": ("2026-03-06", lambda event: parse_time(event.timestamp) < parse_time("2026-03-07")),
    }
    for _ in range(80):
        names = chance.sample(sorted(tests), chance.randint(1, 3))
        filters = Filters(**{name: tests[name][0] for name in names})
        passing = [event for event in events if all(tests[name][1](event) for name in names)]
        newest = [event.event_id for event in sorted(passing, key=lambda each: (each.timestamp, each.position))][::-1]
        assert [hit.event.event_id for hit in service.search("", filters, limit=99).hits] == newest
        assert {hit.event.event_id for hit in service.search("shared", filters, limit=99).hits} == set(newest)
        assert len(service.search("shared", filters, limit=2).hits) == min(2, len(newest))
        assert service.summarize_topic("shared", filters, limit=1)["count"] == len(newest)
        assert {each["session_id"] for each in service.sessions(filters)} == {each.session_id for each in passing}


def test_a_file_matches_however_its_path_is_typed(service, home):
    repo = make_repo(home / "shop")
    (repo / "src").mkdir()
    (repo / "src/cart.py").touch()
    event = service.store_note("Totals are in cents", origin=Origin(folder=str(repo / "src")), files=["cart.py"])
    assert event.files == ["src/cart.py"]
    typed = [("src/cart.py", home), ("src\\Cart.py", home), (repo / "src/cart.py", home), ("./cart.py", repo / "src")]
    for file, folder in typed:
        assert len(service.search("", Filters(files=[str(file)]), folder=str(folder)).hits) == 1, file
    assert not service.search("", Filters(files=["cart.py"]), folder=str(home)).hits


def test_short_and_long_hashes_find_each_other(service):
    service.store_note("Reverted in commit 9fceb02d0ae598e95dc970b74767f19372d61af8")
    service.store_note("Short", commit_refs=["9fceb02"])
    service.store_note("Another", commit_refs=["9fceb02fff"])
    counts = [
        len(service.search("", Filters(commit_refs=[ref])).hits) for ref in ("9FCEB02", "9fceb02d0ae5", "9fceb03")
    ]
    assert counts == [3, 2, 0]


def test_a_topic_goes_by_whole_words_and_has_its_true_count(service):
    for number in range(12):
        service.store_note(f"The auth cookie {number} expires too soon")
    service.store_note("The author wrote a preface")
    summary = service.summarize_topic("auth", limit=3)
    assert (summary["count"], len(summary["highlights"])) == (12, 3)


def test_recall_project_says_when_others_have_hits(service, home):
    here, there = make_repo(home / "here"), make_repo(home / "there")
    service.store_note("Cache keys", origin=Origin(folder=str(here)))
    service.store_note("Cache expiry", origin=Origin(folder=str(there)))
    results = service.recall_project("cache", folder=str(here))
    assert [hit.event.repo_name for hit in results.hits] == ["here"]
    assert "there" in results.notes[0]
    assert not service.recall_project("keys", folder=str(here)).notes


@pytest.mark.parametrize(
    "typed", ["03/04/2026", "last tuesday", "2026-13-01", "7", "", "2026-03-06 25:00", "1772787600"]
)
def test_other_dates_are_refused(typed):
    with pytest.raises(InputError, match="cannot read the date"):
        parse_time(typed)


def test_date_forms():
    assert parse_time("2026-03-06T09:00:00Z") == parse_time(" 2026-03-06t11:00+02:00 ") == 1_772_787_600_000
    assert parse_time("2026-02", end=True) + 1 == parse_time("2026-03-01") == parse_time("20260301")
    assert parse_time("Yesterday", end=True) + 1 == parse_time("today")
    assert parse_time("0001-01-01") < parse_time("1900") < 0 < parse_time("9999-12-31", end=True)
    assert parse_time("7d") == pytest.approx(now_ms() - 7 * DAY_MS, abs=60_000)


@pytest.mark.skipif(os.name == "nt", reason="TZ is read on POSIX only")
def test_a_time_without_a_zone_is_local(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        local = parse_time("2026-03-06 18:00")
    time.tzset()
    assert local == parse_time("2026-03-06T09:00Z")


def test_a_wrong_value_is_an_error_and_not_an_empty_result(service):
    for filters in (Filters(roles=["human"]), Filters(tags=["\udcff"]), Filters(date_from="2026", date_to="2025")):
        with pytest.raises(InputError):
            service.search("", filters)
