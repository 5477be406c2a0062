import json

import pytest
from histories import request, vscode_session, write
from mcp import MCPError
from serving import MODES, Caller, checked
from support import make_repo

from work_memory import Origin

OLD_TOOLS = {
    "memory_status",
    "search_memory",
    "recall_project_memory",
    "recall_cross_project_memory",
    "recursive_recall_memory",
    "summarize_memory_topic",
    "store_memory_note",
    "discover_memory_sources",
    "import_vscode_sessions",
    "import_vscode_copilot_resources",
}


@pytest.fixture
def call(service):
    return Caller(service)


def listed(call):
    return call.using(lambda client: client.list_tools())


def test_the_tool_list_is_small_annotated_and_closed(call):
    listing = listed(call)
    assert {tool.name for tool in listing.tools} >= OLD_TOOLS | {"get_memory"}
    assert len(json.dumps(listing.model_dump(mode="json", by_alias=True, exclude_none=True))) < 20_000
    for tool in listing.tools:
        assert tool.description and tool.annotations.open_world_hint is False
        assert tool.annotations.read_only_hint or tool.annotations.destructive_hint is (tool.name == "forget_memory")
        assert tool.input_schema["additionalProperties"] is False


def test_read_only_serves_only_reading_tools(service, call):
    reader = Caller(service, read_only=True)
    assert listed(reader).tools == [tool for tool in listed(call).tools if tool.annotations.read_only_hint]
    assert "read-only" in reader.refused("store_memory_note", text="x", repo_name="api")
    assert service.status()["events"] == 0


def test_a_call_as_0_1_0_took_it(call, home):
    place = {"repo_name": "api", "repo_path": str(home / "api"), "branch": "main", "session_id": "s", "source": "chat"}
    stored = call("store_memory_note", **place, title="Tokens", text="Rotate JWT keys", tags=["auth"], timestamp=None)
    assert stored["type"] == "note"
    found = call("search_memory", query="rotating keys", repo_names=["api"], tags=["auth"], branch=None, limit=5)
    assert found["count"] == 1
    assert found["results"][0].items() >= (place | {"event_id": stored["stored"], "text": "Rotate JWT keys"}).items()
    assert "role" not in found["results"][0]
    assert call("recall_project_memory", repo_name="api", session_id="s")["results"] == found["results"]
    assert call("recall_cross_project_memory", query="keys")["count"] == 1
    summary = call("summarize_memory_topic", topic="auth")
    assert (summary["count"], summary["repos"], summary["sessions"]) == (1, ["api"], ["s"])
    recall = call("recursive_recall_memory", query="keys")
    assert recall.keys() >= {"prompt", "response", "results", "execution_time", "metadata"}
    assert recall["metadata"]["iterations"][0]["sample_event_ids"] == [stored["stored"]]
    assert call("memory_status").items() >= {"server": "work-memory", "initialized": True, "events": 1}.items()


def test_writes_are_an_agents_and_redacted(service, call):
    stored = call("store_memory_note", repo_name="api", text="DB_PASSWORD=" + "hunter2" * 3)
    event = service.show(stored["stored"]).event
    assert (event.channel, event.source) == ("agent", "mcp")
    assert "hunter2" not in event.text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"repo_name": "api"}, "Did you mean 'repo_names'"),
        ({"limit": "many"}, "whole number"),
        ({"limit": -1}, "from 0"),
        ({"tags": [1]}, "list of strings"),
        ({"sort": "best"}, "relevance, recent"),
        ({"roles": ["robot"]}, "user, assistant"),
        ({"date_from": "someday"}, "someday"),
        ({"repo_paths": ["."]}, "relative path"),
    ],
)
def test_a_bad_argument_is_an_error_that_names_the_remedy(call, arguments, said):
    assert said in call.refused("search_memory", **arguments)


def test_missing_arguments_ids_and_tools_are_errors(call):
    assert "event_id" in call.refused("get_memory")
    assert "no event" in call.refused("get_memory", event_id="0123456789")
    assert "no tool" in call.refused("search")


def test_filters_pages_and_partial_matches(service, call):
    for day in range(1, 6):
        service.store_turn(f"cache eviction {day}", "user", Origin(repo_name="api"), timestamp=f"2026-03-0{day}")
    first = call("search_memory", query="cache", sort="recent", limit="2", roles="user", date_to="2026-03-04")
    second = call("search_memory", query="cache", sort="recent", date_to="2026-03-04", offset=first["next_offset"])
    assert [each["text"][-1] for each in first["results"] + second["results"]] == list("4321")
    assert "next_offset" not in second
    service.store_note("zebra", origin=Origin(repo_name="zoo"))
    assert all(each["partial"] for each in call("search_memory", query="cache zebra")["results"])
    empty = call("search_memory", query="cache", types=["command"])
    assert (empty["count"], empty["results"]) == (0, [])
    assert "fewer filters" in empty["notes"][0]


def test_get_memory_pages_through_the_whole_text_and_gives_neighbours(service, call):
    text = '引用 "x"\n\t😀 ' * 2_000
    ids = [service.store_turn(each, "user", Origin(repo_name="a")).event_id for each in ("one", "two", text, "four")]
    page = call("get_memory", event_id=ids[2][:8])
    assert [[each["text"] for each in page[side]] for side in ("before", "after")] == [["one", "two"], ["four"]]
    pages = [page["text"]]
    while "next_offset" in page:
        page = call("get_memory", event_id=ids[2], offset=page["next_offset"])
        pages.append(page["text"])
    assert "".join(pages) == service.show(ids[2]).event.text
    assert "past the end" in call.refused("get_memory", event_id=ids[0], offset=99)


@pytest.mark.parametrize("mode", MODES)
def test_the_resource_and_the_prompt(service, mode):
    service.store_note("x", origin=Origin(repo_name="billing"))

    async def use(client):
        assert [str(each.uri) for each in (await client.list_resources()).resources] == ["memory://status"]
        status = (await client.read_resource("memory://status")).contents[0]
        assert json.loads(status.text) == checked(await client.call_tool("memory_status", {}))
        plan = await client.get_prompt("memory_query_plan", {"question": "Why {x}?", "repo_name": "billing"})
        assert all(each in plan.messages[0].content.text for each in ("Why {x}?", "billing"))
        with pytest.raises(MCPError):
            await client.get_prompt("memory_query_plan", {})
        with pytest.raises(MCPError):
            await client.read_resource("memory://other")
        prompt = {"type": "ref/prompt", "name": "memory_query_plan"}
        assert (await client.complete(prompt, {"name": "repo_name", "value": "bi"})).completion.values == ["billing"]

    Caller(service, mode=mode).using(use)


def test_importing_reports_progress_and_adds_nothing_twice(call, home):
    workspace = home / ".vscode-server/data/User/workspaceStorage/abc"
    write(workspace / "workspace.json", {"folder": make_repo(home / "billing").as_uri()})
    write(workspace / "chatSessions/v1.json", vscode_session(request(1, "Why the drift?", "Floats.")))
    assert [each["repo_name"] for each in call("discover_memory_sources")["sources"]] == ["billing"]
    steps = []

    async def note(done, total, _):
        steps.append(done / total)

    report = checked(call.using(lambda client: client.call_tool("import_vscode_sessions", {}, progress_callback=note)))
    assert (report["imported"], report["sources"], steps[-1]) == (2, 1, 1)
    assert call("import_vscode_sessions") == {"imported": 0, "skipped": 1, "sources": 0}
    assert call("search_memory", query="drift")["results"][0]["repo_name"] == "billing"


def test_the_stores_notices_are_passed_on_once(service, call):
    service.store.tell("The index was rebuilt.")
    assert call("search_memory")["tell_the_user"] == ["The index was rebuilt."]
    assert "tell_the_user" not in call("search_memory")
