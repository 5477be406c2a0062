import re

from chats import agent, import_chat, user
from page_client import hits, links, words

from work_memory import Filters, Origin
from work_memory.web.pages.search import GROUPS
from work_memory.web.turns import PART


def test_a_half_typed_word_is_completed(demo, visit):
    client = visit(demo)
    assert hits(client, q="payment Webh") == hits(client, q="payment webhook")
    assert "<mark>certificate</mark>" in client.get("/search?q=cert").text
    assert hits(client, q="cert ") == hits(client, q="zzz") == []


def test_namesakes_are_told_apart_in_the_filter(service, visit):
    for place in ("/one/api", "/other/api"):
        service.store_note(f"hello from {place}", origin=Origin(repo_path=place))
    client = visit(service)
    key = re.search(r'<option value="([^"]+)">api \(/other/api\)', client.get("/search").text)[1]
    assert len(hits(client, q="hello", repo=key)) == 1


def test_filters_narrow_the_search(demo, visit):
    client = visit(demo)
    assert "<mark>rounding</mark>" in client.get("/search?q=rounding").text
    infra = {hit.event.event_id for hit in demo.search("postgres", Filters(repo_names=["infra"])).hits}
    found = {re.split("[/?#]", each)[2] for each in hits(client, q="postgres", repo="infra")}
    assert found and found <= infra
    assert [each.split("/")[1] for each in hits(client, kind="warning")] == ["items", "items"]
    chosen = client.get("/search?repo=billing&agent=codex&kind=user&to=2020-02-03").text
    assert re.findall(r'value="([^"]+)" selected', chosen) == ["billing", "codex", "user"]
    assert 'value="2020-02-03"' in chosen
    assert hits(client, agent="codex", type="command") == hits(client, agent="codex", kind="command") != []
    assert 'name="type" value="command" form="search" checked' in client.get("/search?type=command").text


def test_hits_stand_under_their_session_which_is_on_one_page_only(service, visit, home):
    for number in range(GROUPS + 2):
        steps = [agent(f"The quota was raised in step {step}.") for step in range(4)]
        import_chat(service, home, f"s{number}", user(f"Look into ticket {number} of the billing desk"), *steps)
    client = visit(service)
    pages = [client.get("/search", params={"q": "quota", "offset": offset}) for offset in (0, GROUPS)]
    titles = [title for page in pages for title in re.findall(r"Look into ticket (\d+)", page.text)]
    assert sorted(map(int, titles)) == list(range(GROUPS + 2))
    more = next(each for each in links(pages[1]) if "session=" in each)
    assert client.get(more).text.count("<mark>quota</mark>") == 4
    assert "no more results" in client.get("/search?q=quota&offset=99").text


def test_an_excerpt_has_no_markdown_but_keeps_the_signs_of_code(service, visit):
    text = "## Cause\n\n- **The `quota`** is in [the docs](https://example.com), see `a**b**c`.\n\n| a | b |\n|---|---|"
    service.store_turn(text, "assistant")
    assert "Cause • The quota is in the docs, see a**b**c. • a · b" in words(visit(service).get("/search?q=quota"))


def test_a_long_turn_opens_at_the_part_with_the_passage(service, visit):
    text = (
        "needles, then values\n```python\n"
        + "other = 1\n" * 20_000
        + "needle_value = 2\n```\n"
        + "after words\n" * 2_000
    )
    event = service.store_turn(text, "assistant")
    client = visit(service)
    page = client.get(hits(client, q="needle_value")[0])
    assert "Part 17 of 19" in page.text and len(page.text) < 2 * PART
    assert re.search(r"<pre><code>[^<]*needle_value = 2\n</code>", page.text)
    assert client.get(f"/events/{event.event_id}/text").text == text
    assert "Part 19 of 19" in client.get(f"/events/{event.event_id}?part=500").text
