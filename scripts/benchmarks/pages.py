"""Every page of `work-memory ui`, in a store that also has knowledge, a long session and a log of briefs."""

import http.client
import subprocess
from urllib.parse import urlencode, urlsplit

from benchmarks.everyday import QUERY, with_items
from benchmarks.harness import PROGRAM, cpu_seconds, median, milliseconds

LONG_SESSION, EXCHANGE = 5_000, 20
"""Turns."""
VISITS = 5


def pages(bench):
    """For each page: its first visit, which may derive views, the median of later ones, and their mean CPU time.

    The server keeps some results while the store is unchanged, so each page is also visited after a write.
    """
    found, routes = {}, _routes(bench)
    with bench.box.started(PROGRAM, "ui", "--no-browser", "--port=0", stdout=subprocess.PIPE) as process:
        link = urlsplit(next(word for line in process.stdout for word in line.split() if word.startswith("http")))

        def get(path):
            connection = http.client.HTTPConnection(link.netloc)
            connection.request("GET", path, headers={"Authorization": f"Bearer {link.query.partition('=')[2]}"})
            response = connection.getresponse()
            if not response.read() or response.status != 200:
                raise RuntimeError(f"{path} answered {response.status}")
            connection.close()

        get("/static/page.css")  # which waits for the server's start
        for name, path in routes.items():
            first = milliseconds(lambda path=path: get(path))
            before = cpu_seconds(process.pid)
            later = median(lambda path=path: get(path), VISITS)
            cpu = 1000 * (cpu_seconds(process.pid) - before) / (VISITS + 1)
            found[name] = {"first": round(first), "median": later, "CPU": round(cpu)}
        for name, path in routes.items():
            bench.box.product("store-note", f"A note before the page {name}", "--repo-name=long")
            before = cpu_seconds(process.pid)
            get(path)
            found[name]["CPU after a write"] = round(1000 * (cpu_seconds(process.pid) - before))
    return found


def _routes(bench):
    box, repos = bench.box, with_items(bench)
    turns = [
        {"role": "assistant", "text": f"Step {number} is done, and **the checks** of `batch.py` pass."}
        if number % EXCHANGE
        else {"role": "user", "text": f"Now convert table {number} of the long batch"}
        for number in range(LONG_SESSION)
    ]
    box.write("long.json", turns)
    box.product("import-path", "long.json", f"--repo-path={box.repo('long')}", "--session-id=long")
    for query in bench.queries(most=20):
        bench.cli("brief", "--repo-name", repos[0], "--", query)()
    long = box.product("search", "--session-id=long", "--limit=1", f"--offset={LONG_SESSION // 2}")[0]
    hit = box.product("search", QUERY, "--type=turn", "--limit=1")[0]
    item = box.product("search", "--kind=decision", "--limit=1")[0]
    busiest = max(box.product("repos"), key=lambda each: each["events"] * (each["name"] in repos))
    words, day = urlencode({"q": QUERY, "task": QUERY}), hit["timestamp"][:10]
    repo, turn, known = f"/repos/{busiest['key']}", f"/events/{hit['event_id']}", f"/items/{item['event_id']}"
    return {
        "overview": "/",
        "overview, earlier": f"/?to={day}",
        "sessions": "/sessions",
        "sessions of a day": f"/sessions?from={day}&to={day}",
        "sessions of an agent": "/sessions?agent=claude-code&offset=100",
        "search": f"/search?{words}",
        "search, newest first": "/search?q=file&sort=recent",
        "conversation": turn,
        "long conversation": f"/events/{long['event_id']}",
        "repositories": "/repos",
        "repository": repo,
        "its sessions": f"{repo}/sessions",
        "its knowledge": f"{repo}/knowledge",
        "its review": f"{repo}/review",
        "timeline": f"{repo}/timeline",
        "brief": f"{repo}/brief?{words}",
        "file": "/repos/long/code?at=README.md",
        "commit": "/repos/long/code?at=HEAD",
        "knowledge": "/knowledge",
        "retired": "/knowledge?show=retired",
        "item": known,
        "new item": "/knowledge/new",
        "edit": f"{known}/edit",
        "remember": f"{turn}/remember",
        "forget": f"{turn}/forget?whole=1",
        "review": "/review",
        "given": "/given",
    }
