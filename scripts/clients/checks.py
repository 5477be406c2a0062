"""The checks. Each registers the product with `work-memory install` and yields a line for each thing it has shown."""

import contextlib
import json
import shlex
import sys
from pathlib import Path

from .agents import AGENTS
from .model import MockModel
from .sandbox import Sandbox, expect
from .sessions import expect_all

HERE = Path(__file__).parent
PORT = 8200
DECISIONS = {"billing": "Invoices round half to even", "search": "The crawler obeys robots.txt"}
CHOICES = (
    ("refunds", "Stripe"),
    ("ledgers", "TigerBeetle"),
    ("receipts", "WeasyPrint"),
    ("queues", "NATS"),
    ("exports", "Parquet"),
    ("metrics", "Graphite"),
    ("thumbnails", "libvips"),
    ("newsletters", "Postmark"),
    ("passkeys", "Keycloak"),
    ("backups", "Borgmatic"),
    ("translations", "Weblate"),
)
SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "completion-complete",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)


def sdk(box):
    repo, _ = two_projects(box)
    for transport in ("stdio", "http"):
        with registered(box, transport, "--client", "other", "--json") as (report, _):
            entry = json.loads(report["snippets"][0])["mcpServers"]["work-memory"]
            got = json.loads(box.run("node", HERE / "sdk.cjs", json.dumps(entry), repo))
        expect(not got["stored"].get("isError"), f"the write failed: {got['stored']}")
        expect(f"Written over {transport}" in str(got["recalled"]), f"the write is not recalled: {got['recalled']}")
        expect_own_project(repo, str(got["recalled"]))
        yield f"the TypeScript SDK writes to and recalls from its root's project over {transport}"


def inspector(box):
    two_projects(box)
    for transport in ("stdio", "http"):
        with registered(box, transport, "--client", "other", "--json") as (report, _):
            box.write("inspector.json", report["snippets"][0])
            command = [box.modules / ".bin/mcp-inspector", "--cli", "--config", "inspector.json"]
            command += ["--server", "work-memory", "--method"]
            for method in ("tools/list", "resources/list", "prompts/list"):
                expect(json.loads(box.run(*command, method))[method.partition("/")[0]], f"{method} is empty")
            found = box.run(*command, "tools/call", "--tool-name", "search_memory", "--tool-arg", "query=invoices")
        expect(DECISIONS["billing"] in found, f"the search gave {found}")
        yield f"the Inspector lists and calls over {transport}"


def conformance(box):
    # The suite cannot send a token.
    server = ["-m", "work_memory.mcp_server", "--transport", "streamable-http", "--stateful-http", "--no-auth"]
    with box.serving(PORT, sys.executable, *server, "--port", str(PORT)):
        for scenario in SCENARIOS:
            url = f"http://127.0.0.1:{PORT}/mcp"
            box.run(box.modules / ".bin/conformance", "server", "--url", url, "--scenario", scenario)
            yield scenario


def agents_share_by_tool(box):
    repo = box.repo("billing")
    agents = configured_agents(box, repo)
    box.product("install", "--no-hooks", *named(agents))
    for writer, reader, (topic, choice) in handovers(agents):
        writer.turn(repo, "Note it.", writer.tool("remember", text=f"{topic} use {choice}", kind="decision"))
        first, *_, last = reader.turn(repo, "Look it up.", reader.tool("search_memory", query=topic))
        expect(choice not in first and choice in last, f"{reader.name} did not get {choice}: …{last[-1500:]}")
        yield f"a decision from {writer.name} reaches the model in {reader.name} by tool call"


def agents_share_by_hook(box):
    repo, elsewhere = box.repo("billing"), box.repo("search")
    agents = [agent for agent in configured_agents(box, repo, elsewhere) if agent.hooks]
    box.product("install")
    for agent in agents:
        agent.approve_hooks(repo)
    for writer, reader, (topic, choice) in handovers(agents):
        writer.turn(repo, "Note it.", writer.tool("remember", text=f"{topic} use {choice}", kind="decision"))
        expect(choice in reader.turn(repo, f"What do {topic} use?")[0], f"no hook gave {reader.name} the decision")
        expect(choice not in reader.turn(elsewhere, f"What do {topic} use?")[0], "it reached another project")
        yield f"a decision from {writer.name} reaches the model in {reader.name} by hook, in its project only"
    for agent in agents:
        yield from hooks_during_a_turn(box, agent, repo)
    box.product("import")
    history = [event for event in box.product("search", "--limit", "1000") if event["event_type"] != "note"]
    injected = ["checksums afterwards", "Quoted records", *(choice for _, choice in CHOICES)]
    expect(history and not any(text in str(history) for text in injected), "what a hook injected was imported")
    yield "nothing that a hook injected is imported back"
    checks = box.product("doctor")["checks"]
    troubled = [check for check in checks if check["status"] != "ok" and "hook" in check["name"]]
    expect(not troubled, f"doctor found {troubled}")
    yield "doctor passes, and no hook logged an error"


def hooks_during_a_turn(box, agent, repo):
    path, warning = repo / f"{agent.name}.py", f"Regenerate the {agent.name} checksums afterwards"
    answer = f"The {agent.name} marmalade is ready."

    def warn():  # after the session has begun, so that only the edit can bring it up
        box.product("warn", path.name, warning, cwd=repo)

    first, *_, last = agent.turn(repo, "Go on.", warn, agent.create(path, "RATE = 19"), answer=answer)
    expect(warning not in first and warning in last, f"{agent.name} got no warning for its edit")
    yield f"{agent.name} gets a file's warning with its edit"
    found = box.product("search", f'"{agent.name} marmalade"')
    expect(answer in str(found), f"the stop hook of {agent.name} did not capture the answer")
    yield f"{agent.name}'s turn is captured at stop"

    if "failure" not in agent.hooks:
        return
    module = f"ledger_{type(agent).__name__.lower()}"
    failing, fix = agent.shell(f'python3 -c "import {module}"'), f"touch {module}.py"
    agent.turn(repo, "Repair it.", failing, agent.shell(fix), failing)
    box.product("import")  # Copilot CLI may write its last command after its last hook has run
    (repo / f"{module}.py").unlink()
    first, *_, last = agent.turn(repo, "Try it.", failing)
    expect(fix not in first and fix in last, f"{agent.name} got no earlier fix for its failed command")
    yield f"{agent.name} gets the earlier fix after a failed command"


def setup_follows_a_session(box):
    """Each agent has a home of its own, so that it is found by what it wrote."""
    for kind in AGENTS:
        own = Sandbox(box.home / kind.name, box.tools)
        repo, agent = own.repo("billing"), kind(own, MockModel())
        agent.configure([repo])
        check = agent.shell('python3 -c "import ledger"')
        steps, answer = (check, agent.create(repo / "ledger.py", "RATE = 19"), check), "The ledger module is in place."
        agent.turn(repo, "Add a ledger module.", *steps, answer=answer)
        report = own.product("setup", "--yes")
        if agent.name == "openclaw":
            expect(not report["install"]["files"], f"OpenClaw was registered unasked: {report['install']}")
            own.product("install", "--client", "codex")
            expect("work-memory-distil" not in agent.turn(repo, "Hello.")[0], "OpenClaw offers another agent's skills")
            own.product("uninstall")
            report["install"] = own.product("install", "--client", agent.name)
        expect(report["install"]["clients"] == [agent.name], f"{agent.name} was taken for {report['install']}")
        events = own.product("search", "--limit", "100", cwd=repo)
        expect_all(str(events), ("Add a ledger module.", answer, "ledger.py", "No module named"), agent.name)
        commands = [event for event in events if "import ledger" in (event.get("command_text") or "")]
        expect(len(commands) == 2, f"{agent.name}'s two commands came as {commands}")
        agent.approve_hooks(repo)
        skills = agent.turn(repo, "Go on.")[0]
        expect("work-memory-distil" in skills, f"{agent.name} does not offer the skills to the model")
        own.product("import")
        troubled = [check for check in own.product("doctor")["checks"] if check["status"] != "ok"]
        expect(not troubled, f"for {agent.name}, doctor found {troubled}")
        yield f"`setup` imports {agent.name}'s session, the skills reach its model, and doctor is clean"


def agents_survive_restart(box):
    repo, _ = two_projects(box)
    agents = configured_agents(box, repo)
    with registered(box, "http", "--no-hooks", *named(agents)) as (_, restart):
        for agent in agents:
            calls = agent.tool("read_sessions", view="list"), restart, agent.tool("search_memory")
            expect_own_project(repo, agent.turn(repo, "Look it up.", *calls)[-1])
            yield f"{agent.name} recalls its own project after the shared server restarts in mid-turn"


@contextlib.contextmanager
def registered(box, transport, *options):
    """The report of `install`, and for HTTP a function that restarts the server that its systemd unit defines."""
    report = box.product("install", "--transport", transport, "--port", str(PORT), *options)
    if transport == "stdio":
        yield report, None
        return
    command = shlex.split(report["service"]["definition"].partition("ExecStart=")[2].partition("\n")[0])
    with contextlib.ExitStack() as running:

        def restart():
            running.close()
            running.enter_context(box.serving(PORT, *command))

        restart()
        yield report, restart


def two_projects(box):
    repos = [box.repo(name) for name in DECISIONS]
    for repo in repos:
        box.product("store-note", "--title", "Decision", "--text", DECISIONS[repo.name], cwd=repo)
    return repos


def expect_own_project(repo, text):
    seen = [name for name, decision in DECISIONS.items() if decision in text]
    expect(seen == [repo.name], f"a call from {repo.name} recalled {seen}: …{text[-1500:]}")


def configured_agents(box, *repos):
    model = MockModel()
    agents = [kind(box, model) for kind in AGENTS]
    for agent in agents:
        agent.configure(repos)
    return agents


def handovers(agents):
    """Each agent, the next one, and a decision that no other pair has."""
    return zip(agents, [*agents[1:], agents[0]], CHOICES[: len(agents)], strict=True)


def named(agents):
    """The options of `install` for them, since OpenClaw is registered only by name."""
    return [f"--client={agent.name}" for agent in agents]
