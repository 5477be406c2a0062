"""Import and search beside deja-vu and agentsview."""

import http.client
import json
from urllib.parse import urlencode

from benchmarks.harness import PROGRAM, SERVER, ratio, side_by_side

DEJA = {"DEJA_OFFLINE": "1", "DEJA_EMBED": "off"}
AGENTSVIEW = {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1"}
PORT = 8391


def importing(bench):
    text = sum(map(_text_bytes, (bench.box.home / ".claude").rglob("*.jsonl")))  # this also warms the page cache
    found = {"ours": bench.long_run(PROGRAM, "import")}
    unchanged = side_by_side(again=[bench.cli("import")] * 3)["again"]["p50"] / 1000
    found["unchanged, share of the first"] = round(unchanged / found["ours"]["seconds"], 3)
    found["store size over text size"] = round(bench.box.product("status")["bytes"] / text, 2)
    if deja := bench.options.deja:
        found["deja-vu"] = bench.long_run(deja, "index", "--quiet", env=DEJA)
        found["deja-vu over ours"] = ratio(found["deja-vu"], found["ours"])
    return found


def cli_search(bench):
    queries, deja = bench.queries(), bench.options.deja
    bench.warm()
    calls = {"ours": [bench.cli("search", f"--query={query}", "--limit=10") for query in queries]}
    calls["prompt hook"] = [_prompt_hook(bench, number, query) for number, query in enumerate(queries)]
    if deja:
        search = deja, "search", "--json", "--no-embed", "--limit", "10"
        calls["deja-vu"] = [bench.command(*search, query, env=DEJA) for query in queries]
    found = side_by_side(**calls)
    if deja:
        found["deja-vu over ours"] = ratio(found["deja-vu"], found["ours"])
        found["hook p95 over deja-vu p50"] = round(found["prompt hook"]["p95"] / found["deja-vu"]["p50"], 2)
    return found


def mcp_search(bench):
    queries, deja = bench.queries(), bench.options.deja
    bench.warm()
    with bench.mcp() as ours, bench.mcp(SERVER, "--tools=core") as core:
        calls = {"ours": _searches(ours, queries), "core": _searches(core, queries)}
        if not deja:
            return side_by_side(**calls)
        with bench.mcp(deja, "mcp", env=DEJA) as peer:
            calls["deja-vu"] = [peer.tool("deja", mode="recall", query=query) for query in queries]
            found = side_by_side(**calls)
    return found | {f"deja-vu over {name}": ratio(found["deja-vu"], found[name]) for name in ("ours", "core")}


def session_start(bench):
    """The first start in each of some projects, which has to derive its digests, beside a search."""
    repos = sorted(bench.box.product("repos"), key=lambda each: -each["events"])[: len(queries := bench.queries())]
    events = [{"hook_event_name": "SessionStart", "cwd": each["paths"][0]} for each in repos]
    found = side_by_side(
        start=[
            bench.cli("hook", "claude-code", stdin=json.dumps(each | {"session_id": each["cwd"]})) for each in events
        ],
        search=[bench.cli("search", f"--query={query}", "--limit=10") for query in queries[: len(repos)]],
    )
    return found | {"start over search": ratio(found["start"], found["search"])}


def keyword_search(bench):
    """On the questions where agentsview, which wants every word, does best."""
    if not (program := bench.options.agentsview):
        return None
    synced = bench.long_run(program, "sync", env=AGENTSVIEW | {"AGENTSVIEW_NO_DAEMON": "1"})
    serve = program, "serve", "--no-browser", "--no-update-check", "--port", str(PORT)
    queries = bench.queries("keywords", "identifier")
    bench.warm()
    with bench.box.serving(PORT, *serve, env=AGENTSVIEW), bench.mcp() as ours:
        connection = http.client.HTTPConnection("127.0.0.1", PORT)

        def peer(query):
            connection.request("GET", "/api/v1/search?" + urlencode({"q": query, "limit": 10}))
            return connection.getresponse().read()

        found = side_by_side(ours=_searches(ours, queries), agentsview=[lambda q=q: peer(q) for q in queries])
    return found | {"agentsview over ours": ratio(found["agentsview"], found["ours"]), "agentsview sync": synced}


def _searches(server, queries):
    return [server.tool("search_memory", query=query, limit=10) for query in queries]


def _prompt_hook(bench, number, query):
    repo = next(each["repo"] for each in bench.questions if each["query"] == query)
    event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number}", "cwd": f"/code/{repo}", "prompt": query}
    return bench.cli("hook", "claude-code", stdin=json.dumps(event))


def _text_bytes(path):
    with path.open("rb") as lines:
        contents = (json.loads(line)["message"]["content"] for line in lines)
        return sum(len((each if isinstance(each, str) else each[0]["text"]).encode()) for each in contents)
