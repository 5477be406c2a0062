"""The page in a real browser, on each side of UTC."""

import os
import re
import shutil
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from chats import agent, hours, import_chat, ran, user
from coding_sessions import commit_by_hand
from starlette.responses import HTMLResponse
from support import cli, make_repo

from work_memory import Origin
from work_memory.access import http_server, listen, url_of
from work_memory.knowledge.statement import Statement
from work_memory.web.app import build_app

api = pytest.importorskip("playwright.sync_api")
expect = api.expect
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM or os.name == "nt", reason="it needs Chromium, and a TZ that can be set")
PHONE = {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("browser")))
        with api.sync_playwright() as playwright:
            scratch = {name: os.environ[name] for name in ("HOME", "PATH")}
            yield playwright.chromium.launch(executable_path=CHROMIUM, env=scratch)


@pytest.fixture(params=["Pacific/Auckland", "America/Los_Angeles"])
def zone(request, home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield request.param
    time.tzset()


@contextmanager
def serving(app):
    with listen("127.0.0.1", 0) as listener:
        server = http_server(app, lifespan="off")
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def site(service, keys):
    with serving(build_app(service, keys)) as address:
        yield address


@pytest.fixture
def page(browser, zone, site, keys):
    """A tab that has opened the link. No script fails in it, and it asks nothing of another host."""
    complaints, hosts = [], set()
    with browser.new_context(base_url=site, timezone_id=zone, viewport={"width": 1100, "height": 600}) as context:
        context.request.get(f"/static/icon.svg?token={keys.token}")
        tab = context.new_page()
        tab.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
        tab.on("pageerror", complaints.append)
        tab.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield tab
    assert complaints == [] and hosts <= {"127.0.0.1", "localhost"}


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def click(page, name, role="button"):
    """The first of that name, after which a page loads."""
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def open_chat(page, service, session):
    page.goto(f"/events/{service.digests.handoff(session).opening.event_id}")


def test_a_bar_opens_the_local_day_that_the_command_line_counts(page, zone, service, home):
    for hour in range(0, 48, 4):
        import_chat(service, home, f"s{hour}", user(f"Convert table {hour} to the new schema"), start=hours(hour))
    import_chat(service, home, "ahead", user("Written by a wrong clock"), start=datetime(2090, 1, 1, tzinfo=UTC))
    on_the_7th = {"Pacific/Auckland": range(4, 28, 4), "America/Los_Angeles": range(24, 48, 4)}[zone]
    counted = cli("sessions", "--date-from=2026-03-07", "--date-to=2026-03-07")
    assert {each["session_id"] for each in counted} == {f"s{hour}" for hour in on_the_7th}

    page.goto("/")
    expect(page.locator("main")).not_to_contain_text("wrong clock")
    bar = page.get_by_role("link", name=re.compile("Saturday 7 March.*: 6 sessions"))
    expect(bar).to_have_text(re.compile(r"Sa\s*7"))
    bar.press("Enter")
    titles = [each["title"] for each in counted]
    expect(page.locator(".session .lead")).to_have_text(titles)
    expect(page.locator(".day > h2")).to_have_text([re.compile("Saturday 7 March")])
    expect(page.locator(".session time").first).to_have_text("23:00" if zone == "Pacific/Auckland" else "22:00")
    page.get_by_label("Agent").select_option("claude-code")
    page.wait_for_url("**/sessions?agent=claude-code&from=2026-03-07&to=2026-03-07")
    expect(page.locator(".session .lead")).to_have_text(titles)


def test_pasted_code_shows_as_typed_and_read_on_stays_in_the_page(page, service, home):
    pasted = 'File "pkg/__init__.py", line 3\n    x = a*b*c  # C:\\_new\\*.py &amp;\n\t<b>- _y_</b>'
    import_chat(service, home, "s1", user(pasted), agent("A first line of many.\n\n" * 300 + "The very end."))
    open_chat(page, service, "s1")
    assert page.locator(".turn .body").first.inner_text() == pasted
    page.evaluate("window.isSamePage = true")
    page.get_by_role("link", name="Read on").click()
    expect(page.locator(".conclusion")).to_contain_text("The very end.")
    assert page.evaluate("window.isSamePage")
    page.reload()
    expect(page.locator(".conclusion")).to_contain_text("The very end.")


def test_any_turn_of_a_long_chat_is_a_step_away_and_the_place_is_kept(page, service, home):
    exchanges = (
        (user(f"Convert table {n} next"), ran(f"make table{n}"), agent(f"Table {n} is converted.")) for n in range(60)
    )
    import_chat(service, home, "s1", *(step for exchange in exchanges for step in exchange))
    open_chat(page, service, "s1")
    title, turns = page.title(), page.locator("#turns")
    click(page, "To the end", "link")
    expect(turns.get_by_text("Table 59 is converted.")).to_be_in_viewport()
    page.get_by_label("Outline").get_by_text("Convert table 29 next").click()
    expect(turns.get_by_text("Convert table 29 next")).to_be_in_viewport()
    assert page.title() == title
    command = turns.get_by_text("make table29")
    expect(command).to_be_hidden()
    page.locator(".exchange", has=page.get_by_text("make table29")).locator("summary").click()
    page.wait_for_function("() => history.state?.open.length")
    page.reload()
    expect(command).to_be_in_viewport()
    click(page, "Sessions", "link")
    page.go_back()
    expect(command).to_be_in_viewport()

    turns.get_by_text("Table 34 is converted.").scroll_into_view_if_needed()
    press(page, "j")
    assert int(re.search(r"able (\d+)", page.locator(".exchange:focus-within").inner_text())[1]) > 30


def test_search_read_and_remember_by_keyboard_on_a_phone(page, service, home):
    repo = make_repo(home / "a-repository-with-a-rather-long-name")
    for name in ("one", "two"):
        steps = agent("Let me see how the **provider** rounds."), ran("pytest"), agent("It is half to even.")
        import_chat(service, repo, name, user(f"Find out why total {name} is a cent off"), *steps)
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    press(page, "/")
    page.keyboard.type("provider rounds")
    page.wait_for_url("**/search?q=provider+rounds")
    chosen = page.get_by_label("Repository")
    narrow = chosen.bounding_box()["width"]
    chosen.select_option(repo.name)
    page.wait_for_url(f"**&repo={repo.name}")
    assert chosen.bounding_box()["width"] > 1.5 * narrow
    expect(page.locator(".hits h2")).to_have_text([re.compile("is a cent off")] * 2)
    expect(page.locator(".hit").first).to_contain_text("how the provider rounds")
    press(page, "ArrowDown", "Enter")
    expect(page.locator(".opened mark").first).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".hit").first).to_be_focused()
    press(page, "j")
    expect(page.locator(".hit").last).to_be_focused()
    press(page, "Enter")
    expect(page.locator(".opened")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    press(page, "Tab", "Tab", "Enter")
    expect(page.get_by_label("In a sentence")).to_be_focused()
    page.get_by_label("In a sentence").fill("The payment provider is the reference for amounts.")
    page.get_by_label("Files").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Remembered.")


def test_an_item_is_written_corrected_retired_and_found_again(page, service, home):
    origin = Origin(folder=str(make_repo(home / "app")))
    service.store_note("hello", origin=origin)
    page.goto("/repos/app")
    click(page, "Write an item", "link")
    page.get_by_label("In a sentence").fill("Deploy on Tusdays.")
    page.get_by_label("Why").fill("The backup runs on Mondays.")
    click(page, "Remember")
    [written] = service.knowledge.items(origin)
    click(page, "Edit…", "link")
    page.get_by_label("In a sentence").fill("Deploy on Tuesdays.")
    page.get_by_label("Files").fill("src/gone.py")
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("src/gone.py")
    page.get_by_label("Files").clear()
    click(page, "Save")
    [item] = service.knowledge.items(origin)
    assert (item.id, item.event.text, item.rationale) == (written.id, "Deploy on Tuesdays.", written.rationale)
    click(page, "Confirm")
    expect(page.locator(".facts")).to_contain_text("1.00")
    click(page, "Refute")
    expect(page.locator(".facts")).not_to_contain_text("user:")
    page.goto("/knowledge")
    page.get_by_label("Show").select_option("retired")
    click(page, "Reinstate")
    assert [each.id for each in service.knowledge.items(origin)] == [item.id]


def test_conflicts_are_settled_where_they_hold(page, service):
    def remember(text, repo="shop", channel="user", **details):
        return service.knowledge.remember(Statement(text, **details), Origin(repo_name=repo, channel=channel)).item

    def current(repo):
        return {each.event.text for each in service.knowledge.items(Origin(repo_name=repo))}

    remember("Use Postgres for the orders database.")
    remember("Use SQLite for the orders database.", "blog")
    older = remember("Deploy on Tuesdays.")
    remember("Ship whenever.", channel="agent", supersedes=[older.id])
    page.goto("/review")
    click(page, "Reject")
    expect(page.locator("main")).to_contain_text("Nothing needs you")
    remember("Release at dawn.", supersedes=[older.id])
    page.goto(f"/items/{older.id}")
    click(page, "Reinstate")
    expect(page.locator("main")).to_contain_text("It conflicts with another current item")

    remember("Indent code by two spaces.", is_global=True)
    remember("Indent code by four spaces.", "blog")
    page.goto("/repos/blog/review")
    click(page, "Keep the newer")
    assert ["Indent code by two spaces." in current(repo) for repo in ("shop", "blog")] == [True, False]


def test_a_remembered_turn_is_linked_to_its_file_and_left_out_once_refuted(page, service, home):
    repo = make_repo(home / "app")
    commit_by_hand(repo, 0, "Add the cache", {"src/cache.py": "TTL = 60\n"})
    import_chat(service, repo, "s1", user("When does it expire?"), agent("Each deployment empties cache.py at once."))
    page.goto("/search?q=deploym")
    page.locator(".hit").click()
    page.locator(".opened").get_by_role("link", name="Remember…").click()
    click(page, "Remember")
    expect(page.locator(".facts")).to_contain_text("src/cache.py")
    click(page, "Refute")
    page.goto("/repos/app/brief?task=what+does+a+deployment+do+to+the+cache")
    expect(page.locator(".columns > section").first).not_to_contain_text("empties")
    click(page, "Sessions", "link")
    expect(page.locator(".session")).to_have_count(1)
    page.locator(".session .lead").click()
    expect(page.locator(".conclusion")).to_contain_text("no longer holds")


def test_review_keeps_its_place_and_accepts_all(page, service, home):
    repo = make_repo(home / "app")
    (repo / "AGENTS.md").write_text("".join(f"# Rule {n}\n\nKeep module{n} tidy.\n\n" for n in range(20)), "utf-8")
    service.knowledge.mine(Origin(folder=str(repo)))
    page.goto("/review")
    following = page.locator("#held-13 .lead").inner_text()
    with page.expect_navigation():
        page.locator("#held-12").get_by_role("button", name="Reject").click()
    expect(page.get_by_text(following)).to_be_in_viewport()
    expect(page.get_by_role("status")).to_be_in_viewport()
    click(page, "Accept all 19")
    expect(page.locator("main")).not_to_contain_text("From outside files")


def test_a_double_click_forgets_once_with_the_item_that_repeats_it(page, service):
    turn = service.store_turn("The walrus key is under the mat.", "assistant")
    service.knowledge.remember(Statement(turn.text, evidence=[turn.event_id]))
    page.goto(f"/events/{turn.event_id}/forget")
    # The first click of two, whose answer the browser drops.
    page.evaluate("""() => {
        const button = document.querySelector("[name=items]");
        const body = new URLSearchParams(new FormData(button.form, button));
        return fetch(button.form.action, {method: "POST", body});
    }""")
    click(page, "Forget it and that knowledge")
    expect(page.locator("h1")).to_have_text("2 events forgotten")
    assert service.search("walrus").hits == []


def test_the_printed_link_works_from_a_page_at_localhost(page, site, keys):
    page.context.clear_cookies()
    with serving(HTMLResponse(f'<a href="{site}/?token={keys.token}">Open</a>')) as other:
        page.goto(other.replace("127.0.0.1", "localhost"))
        page.get_by_role("link").click()
        expect(page.locator("main")).to_contain_text("Nothing is remembered yet")
    assert page.url == f"{site}/"


def test_the_address_follows_the_reader_and_a_search_leads_back_there(page, service, home):
    exchanges = ((user(f"Convert table {n} next"), agent(f"Table {n} is done.\n\n" * 6)) for n in range(12))
    import_chat(service, home, "s1", *(step for exchange in exchanges for step in exchange))
    open_chat(page, service, "s1")
    reading = page.locator("#turns").get_by_text("Convert table 7 next")
    reading.evaluate("element => element.scrollIntoView()")
    page.wait_for_url("**#t-*")
    place = page.url
    for opens_a_hit in (False, True):
        press(page, "/")
        expect(reading).to_be_in_viewport()
        page.keyboard.type("done")
        page.wait_for_url("**/search?q=done")
        if opens_a_hit:
            page.locator(".hit").first.click()
            expect(page.locator(".opened")).to_be_visible()
            page.go_back()
        page.go_back()
        expect(reading).to_be_in_viewport()
    page.goto("/")
    page.goto(place)
    expect(reading).to_be_in_viewport()


def test_a_search_keeps_a_draft_and_back_repeats_no_notice(page):
    page.goto("/knowledge/new")
    page.get_by_label("In a sentence").fill("Deploy on Tuesdays.")
    page.get_by_label("It holds in every").check()
    page.get_by_label("Search", exact=True).fill("deploy")
    page.wait_for_url("**/search?q=deploy")
    page.go_back()
    click(page, "Remember")
    expect(page.get_by_role("status")).to_have_text("Remembered.")
    page.wait_for_url(lambda url: "done=" not in url)
    page.reload()
    expect(page.locator("h1")).to_have_text("Deploy on Tuesdays.")
    expect(page.get_by_role("status")).to_have_count(0)


def test_a_half_typed_date_leaves_the_filters_in_place(page, service, home):
    import_chat(service, home, "s1", user("Convert the table"))
    page.goto("/sessions?from=2026-01-01")
    page.get_by_label("To", exact=True).fill("0020-01-05")
    expect(page.get_by_role("alert")).to_contain_text("select nothing")
    page.get_by_label("To", exact=True).fill("2030-01-05")
    expect(page.locator(".session")).to_have_count(1)


def test_right_to_left_text_keeps_its_order_around_a_file_name(page, service, home):
    import_chat(service, home, "s1", user("תקן את cache.py בבקשה"), agent("תיקנתי את cache.py היום"))
    lefts = """element => {
        const text = document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode(), range = new Range();
        return [0, text.length - 1].map((at) => {
            range.setStart(text, at);
            range.setEnd(text, at + 1);
            return range.getBoundingClientRect().left;
        });
    }"""
    open_chat(page, service, "s1")
    for selector in ("h1", ".prompt .plain", ".conclusion .prose p"):
        first, last = page.locator(selector).evaluate(lefts)
        assert first > last, selector
