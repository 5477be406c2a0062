"""Everything else that a user waits for: other calls, briefs and the server's start."""

import json
import sys
import time
from pathlib import Path

from benchmarks.harness import SERVER, cpu_seconds, median, ratio, side_by_side

QUERY = "why does the release build fail"
BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare")
server.tool(name="echo")(lambda text: text)
server.run()
"""
SEED_ITEMS = """
import sys
from work_memory import Filters, MemoryService, Origin
from work_memory.knowledge.statement import Statement
with MemoryService() as memory:
    prompts = (hit.event for hit in memory.search(filters=Filters(roles=["user"]), limit=20_000).hits)
    texts = {event.text[:160]: event for event in prompts if len(event.text) > 40}
    for number, text in zip(range(int(sys.argv[1])), texts):
        kind = ("decision", "fact", "convention", "warning", "bug")[number % 5]
        memory.knowledge.remember(Statement(text, kind), Origin(repo_name=sys.argv[2 + number % (len(sys.argv) - 2)]))
"""
ITEMS = 5_000
IDLE_SECONDS = 60


def operations(bench):
    """Median milliseconds of each, by CLI and by MCP."""
    repo = bench.box.product("sessions", "--limit=1")[0]["repo_name"]
    texts = (hit["text"] for hit in bench.box.product("search", "error stack trace failed", "--limit=50"))
    pasted = "\n".join(texts)[:5_000]
    searches = {
        "plain question": {"query": QUERY},
        "narrow filter": {"query": QUERY, "repo_names": [repo]},
        "wide filter": {"query": QUERY, "roles": ["user"]},
        "wide dates": {"query": QUERY, "date_from": "2025-06-01"},
        "very common word": {"query": "file"},
        "quoted phrase": {"query": '"the test file"'},
        "pasted error": {"query": pasted},
        "no query": {},
        "no query, wide filter": {"roles": ["user"]},
        "deep page": {"query": QUERY, "offset": 5_000},
    }
    cases = {name: (["search", *_flags(given)], "search_memory", given) for name, given in searches.items()}
    note = {"repo_name": repo, "text": "Benchmarks run on a quiet machine."}
    cases |= {
        "status": (["status"], "memory_status", {}),
        "sessions": (["sessions"], None, {}),
        "summarize-topic": (["summarize-topic", "auth"], "summarize_memory_topic", {"topic": "auth"}),
        "recursive-recall": (["recursive-recall", QUERY], "recursive_recall_memory", {"query": QUERY}),
        "brief": (["brief", QUERY, "--repo-name", repo], "prepare_task", {"task": QUERY, "repo_name": repo}),
        "for-code": (
            ["for-code", "README.md", "--repo-name", repo],
            "recall_for_code",
            {"path": "README.md", "repo_name": repo},
        ),
        "one write": (["store-note", *_flags(note)], "store_memory_note", note),
    }
    with bench.mcp() as server:
        return {
            name: {"CLI": median(bench.cli(*args)), "MCP": tool and median(server.tool(tool, **arguments))}
            for name, (args, tool, arguments) in cases.items()
        }


def with_items(bench):
    """The repositories that the questions ask about. The first call gives them their knowledge."""
    asked = {each["repo"] for each in bench.questions if each["query"] in bench.queries()}
    repos = sorted({each["name"] for each in bench.box.product("repos")} & asked)
    if not bench.box.product("search", "--kind=decision", "--limit=1"):
        bench.box.run(sys.executable, "-c", SEED_ITEMS, str(ITEMS), *repos)
    return repos


def briefs(bench):
    """A brief beside a search of the same words, once the store also has knowledge."""
    asked = [each for each in bench.questions if each["query"] in bench.queries()]
    repos = with_items(bench)
    asked = [(each["query"], each["repo"]) for each in asked if each["repo"] in repos]
    cli = side_by_side(
        search=[bench.cli("search", f"--query={query}") for query, _ in asked],
        brief=[bench.cli("brief", "--repo-name", repo, "--", query) for query, repo in asked],
    )
    with bench.mcp() as server:
        mcp = side_by_side(
            search=[server.tool("search_memory", query=query) for query, _ in asked],
            brief=[server.tool("prepare_task", task=query, repo_name=repo) for query, repo in asked],
        )
    both = {"CLI": cli, "MCP": mcp}
    return {name: found | {"brief over search": ratio(found["brief"], found["search"])} for name, found in both.items()}


def server(bench):
    """The time from start to the list of tools, the cost of idling, and a minute under load."""

    def start(*command):
        with bench.mcp(*command):
            pass

    found = side_by_side(ours=[lambda: start(SERVER)] * 9, bare=[lambda: start(sys.executable, "-c", BARE_SERVER)] * 9)
    found["start, ours over bare"] = ratio(found["ours"], found["bare"])["p50"]
    with bench.mcp() as idle:
        time.sleep(5)
        before = cpu_seconds(idle.process.pid)
        time.sleep(IDLE_SECONDS)
        found["idle, percent of a core"] = round(100 * (cpu_seconds(idle.process.pid) - before) / IDLE_SECONDS, 2)
    load = Path(__file__).parent.parent / "load_http.py"
    return found | {"32 HTTP clients": json.loads(bench.box.run(sys.executable, load, bench.box.home))}


def _flags(arguments):
    names = {"repo_names": "repo-name", "roles": "role"}
    values = {name: value[0] if isinstance(value, list) else value for name, value in arguments.items()}
    return [f"--{names.get(name, name.replace('_', '-'))}={value}" for name, value in values.items()]
