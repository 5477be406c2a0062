import json
import re

import pytest
from serving import Caller, roots_of
from support import make_repo

from work_memory import Origin
from work_memory.mcp_server.advice import FOR_THE_USER, reworded
from work_memory.mcp_server.tool_sets import ALL, TOOL_SETS, served_tools

NAMES = {tool.name for tool in ALL} - {"remember"}  # which is also an ordinary word


@pytest.fixture
def api(home):
    return make_repo(home / "api")


@pytest.fixture
def call(service, api):
    return Caller(service, tool_set="core", list_roots_callback=roots_of(api))


def say(service, repo, text, session="s"):
    return service.store_turn(text, "assistant", Origin(folder=str(repo), session_id=session)).event_id


def texts(hits):
    return [hit["text"] for hit in hits]


def test_the_core_set_is_small_and_lists_no_new_name(call):
    listing = call.using(lambda client: client.list_tools())
    assert len(listing.tools) <= 10
    assert len(json.dumps(listing.model_dump(mode="json", by_alias=True, exclude_none=True))) < 8_192
    assert {tool.name for tool in listing.tools} <= {tool.name for tool in ALL}
    assert "It has prepare_task, search_memory" in call.refused("memory_status")


def test_a_search_looks_here_first_and_says_what_is_from_elsewhere(service, call, api, home):
    web = make_repo(home / "web")
    say(service, api, "Invoices are rounded half up.")
    say(service, web, "Invoices are rounded in the browser with decimals.", "w")
    say(service, web, "Invoices have a logo.", "w")

    found = call("search_memory", query="invoices rounded")
    assert texts(found["results"]) == ["Invoices are rounded half up."]
    assert found["elsewhere"][0]["text"] == "Invoices are rounded in the browser with decimals."
    assert {hit["repo_name"] for hit in found["elsewhere"]} == {"web"}
    assert "elsewhere" not in call("search_memory", query="invoices rounded half")

    only_there = call("search_memory", query="logo")
    assert (only_there["count"], texts(only_there["elsewhere"])) == (0, ["Invoices have a logo."])
    assert "other projects" in only_there["notes"][0]

    everywhere = call("search_memory", query="invoices", everywhere=True)["results"]
    assert sorted(hit["repo_name"] for hit in everywhere) == ["api", "web", "web"]
    named = call("search_memory", query="invoices", repo_name="web")
    assert (named["count"], "elsewhere" in named) == (2, False)


@pytest.mark.parametrize("other", ["web", "client/api"])
def test_a_full_page_still_shows_a_better_hit_from_elsewhere(service, call, api, home, other):
    for number in range(4):
        say(service, api, f"Invoices run {number}.", f"s{number}")
    say(service, make_repo(home / other), "Invoices need a watermark.", "w")
    found = call("search_memory", query="invoices watermark", limit=2)
    assert (found["count"], found["next_offset"]) == (2, 2)
    assert texts(found["elsewhere"]) == ["Invoices need a watermark."]
    name = found["elsewhere"][0]["repo_name"]
    assert name != "api" and texts(call("search_memory", repo_name=name)["results"]) == ["Invoices need a watermark."]
    assert f"have hits: {name}." in service.recall_project("watermark", folder=str(api)).notes[-1]
    rest = call("search_memory", query="invoices watermark", limit=2, offset=2)
    assert sorted(texts(found["results"] + rest["results"])) == [f"Invoices run {number}." for number in range(4)]
    assert "elsewhere" not in rest


def test_a_question_gets_the_answer_that_followed_it(service, call, api):
    service.store_turn("Which queue should invoices use?", "user", Origin(folder=str(api), session_id="s"))
    say(service, api, "We settled on Redis Streams, because it already runs in production.")
    assert "Redis Streams" in str(call("search_memory", query="which queue do invoices use")["results"])
    assert texts(call("search_memory", query="queue invoices", role="user")["results"]) == texts(
        call("search_memory", query='"invoices use"')["results"]
    )


def test_the_short_ids_of_a_hit_work_in_the_other_tools(service, call, api):
    session = "019d6d29-8cf7-7fe3-adc9-8c3e4d9d5603"
    service.store_turn("Round the invoices half up.", "user", Origin(folder=str(api), session_id=session))
    (hit,) = call("search_memory", query="invoices")["results"]
    assert call("get_memory", event_id=hit["event_id"])["text"] == hit["text"]
    assert call("read_sessions", session_id=hit["session_id"], view="outline")["session_id"] == session
    assert texts(call("search_memory", session_id=hit["session_id"])["results"]) == [hit["text"]]


def test_without_a_window_every_hit_names_its_repository(service, api):
    say(service, api, "Invoices are rounded half up.")
    found = Caller(service, tool_set="core")("search_memory", query="invoices")
    assert found["results"][0]["repo_name"] == "api"
    assert "all were searched" in found["notes"][0]


@pytest.mark.parametrize("limit", [None, 100])
def test_a_search_result_is_mostly_text(service, call, api, limit):
    for number in range(30):
        say(service, api, " ".join(f"Invoices of {number}x{each} go to w{each}." for each in range(60)), f"s{number}")
    found = call("search_memory", query="invoices", limit=limit)
    assert sum(map(len, texts(found["results"]))) > 0.65 * len(json.dumps(found, ensure_ascii=False))


def everything_said(call, served, event_id):
    """What the server lists, and its answers to calls that make it give advice."""
    yield call.server.instructions
    yield from (tool.listing().model_dump_json() for tool in served.values())
    plan = call.using(lambda client: client.get_prompt("memory_query_plan", {"question": "Why?"}))
    yield plan.messages[0].content.text
    values = {"array": [event_id], "string": event_id}
    for name, tool in served.items():
        required = {key: each for key, each in tool.parameters.items() if each.required}
        given = {key: each.choices[0] if each.choices else values[each.kind] for key, each in required.items()}
        variants = [{}, {"repo_name": "absent"}, {"repo_names": ["absent"]}, {"query": "zebra"}, {"task": "zebra"}]
        variants += [{"reference": "zebra"}, {"path": "a.py:1", "repo_name": "absent"}, {"event_ids": [event_id] * 11}]
        variants += [{key: choice} for key in ("view", "action") for choice in choices_of(tool, key)]
        for variant in variants if not name.startswith(("import", "mine")) else ():
            if variant.keys() <= tool.parameters.keys():
                yield call.raw(name, **given | variant).content[0].text


def choices_of(tool, key):
    return tool.parameters[key].choices if key in tool.parameters else ()


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("tool_set", TOOL_SETS)
def test_nothing_names_what_the_agent_cannot_call(service, api, tool_set, read_only):
    call = Caller(service, tool_set=tool_set, read_only=read_only, list_roots_callback=roots_of(api))
    served = served_tools(tool_set, read_only)
    said = list(everything_said(call, served, "0123abcd"))
    said += everything_said(call, served, say(service, api, "Invoices are rounded half up."))
    commands = [text for text in said if re.search(r"work-memory [a-z]|[ `]--[a-z]", text)]
    assert commands
    assert [text for text in commands if FOR_THE_USER not in text and "Give them the command" not in text] == []
    assert [text for text in said if set(re.findall(r"\w+", text)) & (NAMES - served.keys())] == []


def test_a_command_gives_way_to_a_tool_only_where_that_is_served():
    advice = "nothing is recorded; `work-memory remember` adds to it"
    assert reworded(advice, ["remember"]) == "nothing is recorded; remember adds to it"
    assert reworded(advice, []) == f"{advice}. {FOR_THE_USER}"


def test_quoted_history_keeps_its_commands(service, call, api):
    say(service, api, "Run `work-memory search` daily.")
    assert texts(call("search_memory", query="daily")["results"]) == ["Run `work-memory search` daily."]
