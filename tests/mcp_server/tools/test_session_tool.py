import pytest
from chats import HALF_DONE, SHIPPED, agent, edit, hours, import_chat, user
from serving import Caller, roots_of
from support import make_repo


@pytest.fixture
def repo(service, home):
    folder = make_repo(home / "billing")
    import_chat(service, folder, "shipped", *SHIPPED)
    import_chat(service, folder, "half", *HALF_DONE, start=hours(1))
    import_chat(service, make_repo(home / "web"), "elsewhere", *SHIPPED, start=hours(2))
    return folder


@pytest.fixture
def call(service, repo):
    return Caller(service, list_roots_callback=roots_of(repo))


def test_each_view_is_of_the_windows_repository(call):
    handoff = call("read_sessions")
    assert (handoff["session_id"], handoff["next"][0]) == ("half", "Open in its task list: rates; refunds")
    assert [each["session_id"] for each in call("read_sessions", view="list")["sessions"]] == ["half", "shipped"]
    assert {each["session_id"] for each in call("read_sessions", view="recap", since="2026")["tasks"]} == {
        "half",
        "shipped",
    }
    assert [each["command"] for each in call("read_sessions", view="how", query="tests")["commands"]] == ["pytest"]
    assert call("read_sessions", repo_name="web")["session_id"] == "elsewhere"
    assert "Goal: Can you add credit notes" in call("prepare_task", task="where was I?")["markdown"]


def test_a_long_outline_comes_in_pages(service, repo, call):
    asked = [f"Rename the ledger column number {number} in every report" for number in range(60)]
    steps = [step for text in asked for step in (user(text), edit("a.py"), agent("Renamed it everywhere. " * 9))]
    import_chat(service, repo, "long", *steps)
    read, offset = [], 0
    while offset is not None:
        page = call("read_sessions", view="outline", session_id="long", offset=offset)
        read, offset = read + [each["request"] for each in page["tasks"]], page.get("next_offset")
    assert read == asked
