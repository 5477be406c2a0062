"""The checks of VS Code's two chats.

The Local chat runs in the editor itself: code-server in a headless Chromium, with the mock as its custom endpoint.
The default chat needs a build of the Copilot runtime that could not be installed. So the published runtime runs
without the editor, in a session that is set up as VS Code's source sets it up.
"""

import contextlib
import json
import shutil
import subprocess
import time

from work_memory.hooks.command import DEADLINE_SECONDS

from .agents import Agent, Copilot
from .checks import HERE, expect_own_project, hooks_during_a_turn, registered, two_projects
from .model import Call, MockModel
from .sandbox import expect
from .sessions import expect_all

EDITOR_PORT = 8300
USER = ".local/share/code-server/User"
HOOKS = ".copilot/hooks/work-memory.json"
STAND_INS = {
    "@microsoft/copilot-sdk": "npm:@github/copilot-sdk@1.0.34",  # lets the server start; the default chat does not
    "@vscode/proxy-agent": "0.46.0",
    "@vscode/diff": "0.0.2-154",
}
"""For the editor's dependencies that could not be installed in the version that it names."""


def complete_code_server(tools, env):
    """Do what its install script does, but without compiling: the Local chat needs none of the native modules."""
    editor = tools / "node_modules/code-server/lib/vscode"
    if not (editor / "node_modules").exists():
        manifest = json.loads((editor / "package.json").read_bytes())
        manifest["dependencies"] |= STAND_INS
        (editor / "package.json").write_text(json.dumps(manifest), encoding="utf-8")
        options = ["--omit=dev", "--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--loglevel=error"]
        subprocess.run(["npm", "install", *options], cwd=editor, env=env, check=True)


class LocalChat(Agent):
    name = "vscode"

    def configure(self, repos):
        model = {"id": "mock", "name": "Mock", "url": f"{self.model.url}/v1/chat/completions", "toolCalling": True}
        model |= {"vision": False, "maxInputTokens": 128_000, "maxOutputTokens": 16_000}
        endpoint = {"name": "Mock", "vendor": "customendpoint", "models": [model]}
        self.box.write(f"{USER}/chatLanguageModels.json", [endpoint])
        self.box.write(f"{USER}/settings.json", {"chat.disableAIFeatures": False})
        shutil.copytree(HERE / "extension", self.box.home / "extensions/check")

    def turn(self, repo, prompt, *steps, **options):
        """The chat does not wait for the hook after a command, so what that gives is sent only with a later step."""
        if steps and steps[-1].name == "run_in_terminal":
            steps += (lambda: time.sleep(DEADLINE_SECONDS + 2), Call("list_dir", {"path": str(repo)}))
        return super().turn(repo, prompt, *steps, **options)

    def run(self, repo, prompt):
        before, deadline = self._answered(), time.monotonic() + 300
        self.box.write("next.prompt", prompt)
        (self.box.home / "next.prompt").rename(self.box.home / f"{repo.name}.prompt")
        while self._answered() == before:
            errors = [each.read_text(encoding="utf-8") for each in self.box.home.glob("*.prompt.error")]
            expect(time.monotonic() < deadline, f"the window on {repo.name} did not answer {prompt!r}: {errors}")
            time.sleep(0.5)

    def _answered(self):
        chats = self.box.home.glob(f"{USER}/workspaceStorage/*/chatSessions/*.jsonl")
        return {chat for chat in chats if b'"totalElapsed"' in chat.read_bytes()}

    def shell(self, command):
        return Call("run_in_terminal", {"command": command, "explanation": "Run it", "goal": "Run it", "mode": "sync"})

    def create(self, path, line):
        return Call("create_file", {"filePath": str(path), "content": f"{line}\n"})

    def tool(self, name, **arguments):
        return Call(f"mcp_work_memory_{name}", arguments)


class Runtime(Copilot):
    name = "vscode"

    def __init__(self, box, model, open_chats):
        super().__init__(box, model)
        self.open_chats = open_chats

    def configure(self, repos):
        self.box.write(f"{USER}/settings.json", {})

    def run(self, repo, prompt):
        command = [
            "node",
            HERE / "runtime.cjs",
            f"{self.model.url}/v1",
            self.box.home / USER / "mcp.json",
            repo,
            prompt,
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.open_chats.close()
        chat = self.open_chats.enter_context(self.box.started(*command, **pipes))
        said = chat.stdout.readline()
        expect(said == "answered\n", f"the runtime did not answer: {said}")


def check_local_chat(box):
    repos, chat = two_projects(box), LocalChat(box, MockModel())
    chat.configure(repos)
    with registered(box, "http"), windows(box, repos):
        yield from chat_in_two_projects(box, chat, repos)


def check_runtime(box):
    repos = two_projects(box)
    with contextlib.ExitStack() as open_chats:
        chat = Runtime(box, MockModel(), open_chats)
        chat.configure(repos)
        with registered(box, "http"):
            yield from chat_in_two_projects(box, chat, repos)


def chat_in_two_projects(box, chat, repos):
    billing, search = repos
    for repo in repos:
        calls = chat.tool("read_sessions", view="list"), chat.tool("search_memory")
        first, *_, last = chat.turn(repo, "Look it up.", *calls, answer=f"That is all in {repo.name}.")
        expect("work-memory-distil" in first, "the skills are not offered to the model")
        expect_own_project(repo, last)
    yield "the tools and skills are listed, and each window recalls its own project though `install` was asked for HTTP"

    chat.turn(billing, "Note it.", chat.tool("remember", text="refunds use Stripe", kind="decision"))
    expect("Stripe" in chat.turn(billing, "What do refunds use?")[0], "no hook gave the decision")
    expect("Stripe" not in chat.turn(search, "What do refunds use?")[0], "it reached another project")
    yield "a decision that one chat wrote reaches the model in the next by hook, in its project only"
    yield from hooks_during_a_turn(box, chat, billing)
    expect_chats_in_their_projects(box, repos)

    report = box.product("setup", "--yes")
    expect(report["install"]["clients"] == ["vscode"], f"VS Code was taken for {report['install']}")
    history = expect_chats_in_their_projects(box, repos)
    expect({event["source"] for event in history} == {"vscode-chat-session"}, f"not all is VS Code's: {history}")
    expect_all(str(history), ("vscode.py", "No module named"), "VS Code")
    expect("Quoted records" not in str(history), "what a hook injected was imported")
    yield "the chats are imported as VS Code's, each in its project, without what the hooks gave"
    troubled = [check for check in box.product("doctor")["checks"] if check["status"] != "ok"]
    expect(not troubled, f"doctor found {troubled}")
    yield "doctor is clean after `setup`"
    yield from renamed_hooks_answer(box, chat, billing)


def renamed_hooks_answer(box, chat, repo):
    """VS Code calls the capitalised events deprecated, and offers to rename them."""
    hooks = json.loads((box.home / HOOKS).read_bytes())
    irregular = {"UserPromptSubmit": "userPromptSubmitted", "Stop": "agentStop"}
    events = {irregular.get(name, name[0].lower() + name[1:]): entries for name, entries in hooks["hooks"].items()}
    box.write(HOOKS, hooks | {"hooks": events})

    def warn():
        box.product("warn", "rates.py", "The tax office audits this", cwd=repo)

    module = f"ledger_{type(chat).__name__.lower()}"
    steps = warn, chat.create(repo / "rates.py", "RATE = 7"), chat.shell(f'python3 -c "import {module}"')
    first, *_, last = chat.turn(repo, "Change the rates.", *steps, answer="The quince is ripe.")
    expect_all(first, ["Stripe"], "the first request under renamed hooks")
    expect_all(last.rpartition("Change the rates.")[2], ["tax office", f"touch {module}.py"], "the last request")
    expect("The quince is ripe." in str(box.product("search", "quince")), "the renamed stop hook captured nothing")
    yield "under the events' camel-case names, the hooks still give a brief, a warning and a fix, and capture"


def expect_chats_in_their_projects(box, repos):
    history = [event for event in box.product("search", "--limit", "1000") if event["event_type"] != "note"]
    stored = {(event["text"], event["repo_name"]) for event in history}
    expected = {(f"That is all in {repo.name}.", repo.name) for repo in repos}
    expect(expected <= stored and all(event["repo_path"] for event in history), f"the chats are stored as {stored}")
    return history


@contextlib.contextmanager
def windows(box, repos):
    editor = ["node", box.modules / "code-server/out/node/entry.js", "--extensions-dir", box.home / "extensions"]
    editor += ["--auth", "none", "--bind-addr", f"127.0.0.1:{EDITOR_PORT}"]
    editor += ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"]
    urls = [f"http://127.0.0.1:{EDITOR_PORT}/?folder={repo}" for repo in repos]
    chromium = shutil.which("chromium")
    expect(chromium, "chromium is not on the PATH")
    opener = ["node", HERE / "windows.cjs", chromium, *urls]
    with box.serving(EDITOR_PORT, *editor), box.started(*opener, stdin=subprocess.PIPE) as browser:
        try:
            yield
        finally:
            browser.communicate(timeout=60)
