"""Every result fits 8 KiB, which `Caller` checks on each call."""

import pytest
from histories import write
from hypothesis import example, given
from hypothesis import strategies as st
from serving import Caller

from work_memory import Event, Origin
from work_memory.mcp_server import result_events
from work_memory.mcp_server.result_size import BUDGET, fit, size

AWKWARD = st.builds(lambda unit, count: unit * count, st.text('a "\\\n\x01語😀', max_size=5), st.integers(0, 3000))


@pytest.mark.parametrize("filler", ["word ", '"\\\x01', "数据库迁移", "😀"])
def test_whatever_is_stored_fits(service, filler):
    long, labels = filler * 1500, [f"{number}{filler * 300}" for number in range(40)]
    origin = Origin(repo_name=long, session_id=long, branch=long, source=long)
    for number in range(30):
        text = f"{long} kafka lag{number % 4} src/m{number % 5}.py {long}"
        event = service.store_note(text, long, origin, tags=labels, files=labels, entities=labels)
    call = Caller(service)
    seen, offset = [], 0
    while offset is not None:
        page = call("search_memory", query="kafka", limit=1000, offset=offset)
        assert page["results"] and all("kafka" in each["text"] for each in page["results"])
        seen += [each["event_id"] for each in page["results"]]
        offset = page.get("next_offset")
    assert len(seen) == len(set(seen)) == 30
    assert call("get_memory", event_id=event.event_id, before=99)["text"]
    assert call("summarize_memory_topic", topic="kafka", limit=500)["count"] == 30
    recall = call("recursive_recall_memory", query=f"kafka lag1 and lag2 {long[:900]}", max_depth=20, branch_limit=9)
    assert recall["results"] and recall["metadata"]["iterations"][0]["result_count"]


def test_excerpts_get_shorter_before_hits_are_dropped(service):
    for number in range(35):
        service.store_turn("padding " * 300 + f"kafka {number} " + "padding " * 300, "user", Origin(repo_name="api"))
    call = Caller(service)
    few, usual, many = (call("search_memory", query="kafka", limit=limit) for limit in (3, 20, 35))
    assert (few["count"], usual["count"]) == (3, 20)
    assert len(few["results"][0]["text"]) > len(usual["results"][0]["text"]) > 100
    assert 20 < many["count"] == many["next_offset"] < 35
    assert f"Only {many['count']} results fit" in many["notes"][0]


def test_a_summary_of_very_many_sessions_keeps_its_count_and_highlights(service, home):
    records = [{"text": f"login {number}", "role": "user", "session_id": f"chat-{number}"} for number in range(2000)]
    service.importer.import_path(write(home / "all.jsonl", records))
    summary = Caller(service)("summarize_memory_topic", topic="login")
    assert (summary["count"], len(summary["highlights"])) == (2000, 10)
    assert summary["notes"] == [f"Only {len(summary['sessions'])} of 2,000 sessions fit."]


@given(st.lists(st.tuples(AWKWARD, AWKWARD), max_size=40), st.integers(0, BUDGET))
def test_listed_events_stay_within_their_room(texts, room):
    found = [result_events.from_event(Event(event_id="e", title=title, text=text)) for title, text in texts]
    assert size(result_events.listed(found, room)) <= max(room, 2)


@given(st.dictionaries(st.sampled_from("abc"), AWKWARD | st.lists(AWKWARD) | st.dictionaries(AWKWARD, AWKWARD)))
@example({"a": {f"{number}" + "\x01" * 40: "\x01" * 40 for number in range(30)}})
def test_fit_cuts_only_what_is_too_large_and_says_so(result):
    fitted = fit(result)
    assert size(fitted) <= BUDGET
    assert fitted == result if size(result) <= BUDGET else "truncated" in fitted
