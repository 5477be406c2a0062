import pytest

from work_memory.knowledge.statement import Statement
from work_memory.web.posting import MAX_FORM

OWN = "http://127.0.0.1:8737"


@pytest.mark.parametrize("path", ["/", "/search?q=a", "/static/page.css", "/static/page.js", "/nowhere", "/?token=no"])
@pytest.mark.parametrize("method", ["GET", "POST", "HEAD", "OPTIONS"])
def test_nothing_is_served_without_the_token(service, visit, method, path):
    assert visit(service, token=None).request(method, path).status_code == 401


def test_the_link_is_traded_for_a_cookie_that_is_not_the_token(service, visit, keys):
    client = visit(service, token=None)
    traded = client.get(f"/search?q=a+b&token={keys.token}", follow_redirects=False)
    assert (traded.status_code, traded.headers["location"]) == (303, "/search?q=a+b")
    cookie = traded.headers["set-cookie"]
    assert cookie.startswith("work-memory-8737=") and "HttpOnly" in cookie and "SameSite=strict" in cookie
    page = client.get("/")
    assert page.status_code == 200
    assert keys.token not in cookie + page.text


@pytest.mark.parametrize("path", ["//example.com/", "/%5Cexample.com", "/%2F%2Fexample.com", "/%09/example.com"])
def test_the_trade_never_leads_elsewhere(service, visit, keys, path):
    place = (
        visit(service, token=None).get(f"{OWN}{path}?token={keys.token}", follow_redirects=False).headers["location"]
    )
    assert place.startswith("/") and place[1] not in "/\\\t"


def test_a_ticket_opens_the_page_once(service, visit, keys):
    ticket = keys.ticket()
    assert [visit(service, token=ticket).get("/").status_code for _ in range(2)] == [200, 401]


def test_a_bearer_token_works_and_the_cookies_value_is_none(service, visit, keys):
    client = visit(service, token=None)
    statuses = [
        client.get("/", headers={"Authorization": f"Bearer {given}"}).status_code for given in (keys.token, keys.cookie)
    ]
    assert statuses == [200, 401]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.com:8737"}, 421),
        ({"Host": "127.0.0.1.example.com"}, 421),
        ({"Host": "127.0.0.1:99999"}, 401),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "http://localhost:8737"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Origin": OWN, "Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_other_hosts_and_pages_are_refused_despite_the_cookie(service, visit, headers, status):
    response = visit(service).get("/search", headers=headers)
    assert response.status_code == status
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "unsafe" not in response.headers["content-security-policy"]


def test_a_change_needs_a_form_of_this_run(service, visit, keys):
    item = service.knowledge.remember(Statement("Deploy on Tuesdays.")).item
    client, path = visit(service), f"/items/{item.id}/refute"
    assert client.get(path).status_code == 405
    assert client.post(path).status_code == 403
    assert client.post(path, data={"key": "guess"}).status_code == 403
    assert client.post(path, data={"key": keys.form}, headers={"Origin": "http://127.0.0.1:3000"}).status_code == 403
    assert client.post(path, data={"key": keys.form, "reason": "x" * MAX_FORM}).status_code == 413
    assert service.knowledge.why(item.id).item.status == "current"
    done = client.post(path, data={"key": keys.form, "back": "//example.com"}, headers={"Origin": OWN})
    assert str(done.url) == f"{OWN}/items/{item.id}?done=refute"
    assert service.knowledge.why(item.id).item.status == "refuted"
