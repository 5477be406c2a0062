"""What holds for every page."""

import re
from collections import Counter
from datetime import date

import pytest
from page_client import links

from work_memory import Origin
from work_memory.knowledge.brief import BriefRequest
from work_memory.knowledge.statement import Statement
from work_memory.web.chart import chart_of

HOSTILE = "<img src=x onerror=alert(1)>\"'><script>alert(1)</script>"


def crawl(client):
    """One page of each shape of address that links lead to, and a few of the commonest."""
    pages, waiting, shapes = {}, ["/", "/search"], []
    while waiting:
        place = waiting.pop()
        shape = re.sub(r"[0-9a-f-]{13,}|=[^&]*", "", place)
        if place not in pages and shapes.count(shape) < 3:
            shapes.append(shape)
            pages[place] = client.get(place)
            waiting += sorted(links(pages[place]))
    return pages


def test_every_link_leads_to_a_page(demo, visit):
    pages = crawl(visit(demo))
    assert len(pages) > 30
    assert {place: page.status_code for place, page in pages.items() if page.status_code != 200} == {}


def test_an_empty_store_says_what_to_do(service, visit):
    pages = crawl(visit(service))
    assert {page.status_code for page in pages.values()} == {200}
    assert all("work-memory import" in pages[place].text for place in ("/", "/search", "/repos"))


def test_no_stored_field_becomes_html(service, visit):
    origin = Origin(repo_name=HOSTILE, branch=HOSTILE, session_id=HOSTILE, source=HOSTILE)
    turn = service.store_turn(HOSTILE, "user", origin, title=HOSTILE, files=[HOSTILE])
    service.store_command(HOSTILE, origin, exit_code=1)
    told = Statement(HOSTILE, "decision", HOSTILE, [HOSTILE], files=[HOSTILE], evidence=[turn.event_id])
    service.knowledge.remember(told, origin)
    service.store_turn(HOSTILE, "assistant", origin, edited=[HOSTILE])
    service.knowledge.log_given(service.knowledge.brief(BriefRequest(HOSTILE), origin), HOSTILE, HOSTILE, HOSTILE)
    client = visit(service)
    asked = [
        client.get(path, params={name: HOSTILE})
        for path in ("/search", "/", "/sessions", "/knowledge")
        for name in ("q", "repo", "from", "done")
    ]
    for page in [*crawl(client).values(), *asked]:
        assert page.status_code < 500
        assert "<img src=x" not in page.text and "<script>alert" not in page.text


@pytest.mark.parametrize(
    ("path", "status", "told"),
    [
        ("/search?from=soon", 400, "cannot read the date"),
        ("/search?offset=-1", 400, "whole number"),
        ("/search?kind=poem", 400, "kind must be"),
        ("/search?sort=up", 400, "sort by"),
        ("/search?q=%00%ff%22(&to=9999-12-30&from=0002", 200, "Search"),
        ("/search?repo=nowhere", 200, "No repository is named"),
        ("/?to=0001-01-01", 200, "Sources"),
        ("/sessions?to=soon", 400, "cannot read the date"),
        ("/knowledge?kind=poem", 400, "kind must be"),
        ("/repos/billing/code?at=../%00", 200, "No session is known"),
        ("/events/00000000", 404, "no event has the id"),
        ("/items/redis", 404, "no event has the id"),
        ("/repos/nowhere", 404, "no one project"),
        ("/repos/%00", 404, "no one project"),
        ("/repos/billing/brief?tokens=0", 400, "budget"),
        ("/static/..%2Fapp.py", 404, "Not Found"),
    ],
)
def test_a_bad_address_is_explained(service, visit, path, status, told):
    service.store_note("hello", origin=Origin(repo_name="billing"))
    page = visit(service).get(path)
    assert page.status_code == status and told in page.text


def test_the_brief_preview_says_what_is_left_out_and_why(demo, visit):
    page = visit(demo).get("/repos/billing/brief", params={"task": "cache tax rates in redis"}).text
    given, reasons = page.split("<h2>Why</h2>")
    assert "drop the Redis cache" in given and "Cache tax rates in Redis for an hour" not in given
    assert "Cache tax rates in Redis for an hour" in reasons and "superseded" in reasons


def test_the_overview_tells_of_sync(service, visit, home):
    service.store_note("hello")
    assert "Sync is off" in visit(service).get("/").text
    with type(service)(home=home / "shared-folder") as synced:
        synced.store_note("hello")
        assert "shared-folder" in visit(synced).get("/").text


def test_the_chart_groups_the_quieter_projects():
    busy = Counter({(f"k{n}", f"r{n}"): n for n in range(1, 8)})
    chart = chart_of({date(2026, 3, 5): Counter(), date(2026, 3, 6): busy})
    assert [each.name for each in chart.series] == ["r7", "r6", "r5", "r4", "r3", "2 more"]
    assert list(chart.days.values()) == [[0] * 6, [7, 6, 5, 4, 3, 3]]
    assert chart.peak == 28
