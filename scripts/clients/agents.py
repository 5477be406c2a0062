"""The terminal agents, each set up in a sandbox to talk to the mock model."""

import json
import subprocess
import uuid

from .model import Call


class Agent:
    hooks = ("start", "prompt", "edit", "failure", "capture")
    """The moments at which it runs a hook when it is given one prompt without a terminal."""

    def __init__(self, box, model):
        self.box, self.model = box, model

    def turn(self, repo, prompt, *steps, answer="Done."):
        """Run one prompt while the model makes the calls in `steps`. Returns the requests that the model received."""
        self.model.play(steps, answer)
        self.run(repo, prompt)
        return self.model.requests

    def approve_hooks(self, repo):
        """Do what the client asks of its user before it runs new hooks."""


class Codex(Agent):
    name = "codex"

    def configure(self, repos):
        provider = f'name = "mock"\nbase_url = "{self.model.url}/v1"\nwire_api = "responses"\n'
        settings = f'model = "mock"\nmodel_provider = "mock"\n\n[model_providers.mock]\n{provider}'
        self.box.write(".codex/config.toml", settings)

    @property
    def program(self):
        return self.box.modules / ".bin/codex"

    def run(self, repo, prompt):
        self.box.run(self.program, "exec", "--sandbox", "danger-full-access", prompt, cwd=repo)

    def approve_hooks(self, repo):
        with self.box.started(self.program, "app-server", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

            def ask(method, params):
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == method)["result"]

            ask("initialize", {"clientInfo": {"name": "check", "version": "1"}})
            hooks = ask("hooks/list", {"cwds": [str(repo)]})["data"][0]["hooks"]
        with (self.box.home / ".codex/config.toml").open("a", encoding="utf-8") as settings:
            for hook in hooks:
                settings.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def create(self, path, line):
        return self.shell(f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch\nEOF")

    def tool(self, name, **arguments):
        return Call(name, arguments, namespace="mcp__work_memory")


class Gemini(Agent):
    name = "gemini"

    def configure(self, repos):
        quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
        self.box.write(".gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}}} | quiet)
        self.box.write(".gemini/trustedFolders.json", {str(repo): "TRUST_FOLDER" for repo in repos})

    def run(self, repo, prompt):
        env = {"GEMINI_API_KEY": "none", "GOOGLE_GEMINI_BASE_URL": self.model.url}
        program = self.box.modules / ".bin/gemini"
        self.box.run(program, "-m", "gemini-2.5-flash", "--yolo", "-p", prompt, cwd=repo, env=env)

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def create(self, path, line):
        return Call("write_file", {"file_path": str(path), "content": f"{line}\n"})

    def tool(self, name, **arguments):
        return Call(f"mcp_work-memory_{name}", arguments)


class Copilot(Agent):
    name = "copilot"

    def configure(self, repos):
        (self.box.home / ".copilot").mkdir()

    def run(self, repo, prompt):
        env = {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1", "COPILOT_MODEL": "mock"}
        program = self.box.modules / "@github/copilot-linux-x64/copilot"
        self.box.run(program, "-p", prompt, "--allow-all-tools", cwd=repo, env=env)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def create(self, path, line):
        return Call("create", {"path": str(path), "file_text": f"{line}\n"})

    def tool(self, name, **arguments):
        return Call(f"work-memory-{name}", arguments)


class OpenCode(Agent):
    name = "opencode"
    settings = ".config/opencode/opencode.json"

    def configure(self, repos):
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "none"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        self.box.write(self.settings, {"model": "mock/m", "provider": {"mock": provider}})

    def run(self, repo, prompt):
        # With a plugin present, OpenCode tries to fetch its plugin package and would wait a minute for the network.
        env = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        self.box.run(self.box.modules / "opencode-linux-x64/bin/opencode", "run", prompt, cwd=repo, env=env)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def create(self, path, line):
        return Call("write", {"filePath": str(path), "content": f"{line}\n"})

    def tool(self, name, **arguments):
        return Call(f"work-memory_{name}", arguments)


class ClaudeCode(Agent):
    name = "claude-code"

    def configure(self, repos):
        self.box.write(".claude/settings.json", {"permissions": {"allow": ["Bash", "Write", "mcp__work-memory"]}})

    def run(self, repo, prompt, *options):
        env = {"ANTHROPIC_API_KEY": "none", "ANTHROPIC_BASE_URL": self.model.url}
        env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        program = self.box.modules / "@anthropic-ai/claude-code-linux-x64/claude"
        self.box.run(program, *options, "-p", prompt, cwd=repo, env=env)

    def shell(self, command):
        return Call("Bash", {"command": command})

    def create(self, path, line):
        return Call("Write", {"file_path": str(path), "content": f"{line}\n"})

    def tool(self, name, **arguments):
        return Call(f"mcp__work-memory__{name}", arguments)


class Pi(Agent):
    name = "pi"

    def configure(self, repos):
        self.box.write(".pi/agent/models.json", {"providers": {"mock": pi_provider(self.model)}})

    def run(self, repo, prompt):
        self.box.run(self.box.modules / ".bin/pi", "--offline", "--model", "mock/m", "-p", prompt, cwd=repo)

    def shell(self, command):
        return Call("bash", {"command": command})

    def create(self, path, line):
        return Call("write", {"path": str(path), "content": f"{line}\n"})

    def tool(self, name, **arguments):
        return Call(f"mcp__work_memory__{name}", arguments)


class OpenClaw(Pi):
    name = "openclaw"
    hooks = ()

    def configure(self, repos):
        defaults = {"model": {"primary": "mock/m"}, "workspace": str(repos[0]), "skipBootstrap": True}
        models = {"providers": {"mock": pi_provider(self.model)}}
        settings = f"{{\n  models: {models},\n  agents: {{defaults: {json.dumps(defaults)}}}, // JSON5\n}}\n"
        self.box.write(".openclaw/openclaw.json", settings)

    def run(self, repo, prompt):
        program = self.box.modules / ".bin/openclaw"
        self.box.run(program, "agent", "--local", "--session-id", str(uuid.uuid4()), "-m", prompt, cwd=repo)

    def shell(self, command):
        return Call("exec", {"command": command})

    def tool(self, name, **arguments):
        return Call("tool_call", {"id": f"work-memory__{name}", "args": arguments})


def pi_provider(model):
    models = [{"id": "m", "name": "m"}]
    return {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "none", "models": models}


class Qwen(Gemini):
    name = "qwen-code"

    def configure(self, repos):
        quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
        quiet["memory"] = {"enableManagedAutoMemory": False}  # its requests would follow the turn's last
        self.box.write(".qwen/settings.json", {"security": {"auth": {"selectedType": "openai"}}} | quiet)

    def run(self, repo, prompt):
        env = {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_MODEL": "mock"}
        self.box.run(self.box.modules / ".bin/qwen", "--yolo", "-p", prompt, cwd=repo, env=env)

    def tool(self, name, **arguments):
        return Call(f"mcp__work-memory__{name}", arguments)


class Kilo(OpenCode):
    name = "kilo-code"
    settings = ".config/kilo/kilo.json"

    def run(self, repo, prompt):
        env = {"KILO_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        program = self.box.modules / "@kilocode/cli-linux-x64/bin/kilo"
        self.box.run(program, "run", "--auto", prompt, cwd=repo, env=env)


class Continue(Agent):
    name = "continue"
    hooks = ()

    def configure(self, repos):
        model = {"name": "m", "provider": "openai", "model": "m", "apiBase": f"{self.model.url}/v1", "apiKey": "none"}
        settings = f"name: Mock\nversion: 1.0.0\nschema: v1\nmodels:\n  - {json.dumps(model)}\n"
        self.box.write(".continue/config.yaml", settings)

    def run(self, repo, prompt):
        self.box.run(self.box.modules / ".bin/cn", "--auto", "-p", prompt, cwd=repo)

    def shell(self, command):
        return Call("Bash", {"command": command})

    def create(self, path, line):
        return Call("Write", {"filepath": str(path), "content": f"{line}\n"})

    def tool(self, name, **arguments):
        return Call(name, arguments)


class Droid(Agent):
    name = "factory-droid"
    hooks = ("start", "edit", "capture")

    def configure(self, repos):
        model = {"model": "m", "id": "custom:m", "baseUrl": f"{self.model.url}/v1", "apiKey": "none"}
        self.box.write(
            ".factory/settings.json", {"customModels": [model | {"provider": "generic-chat-completion-api"}]}
        )

    def run(self, repo, prompt):
        program = self.box.modules / "@factory/cli-linux-x64/bin/droid"
        self.box.run(program, "exec", "--auto", "high", "-m", "custom:m", prompt, cwd=repo)

    def shell(self, command):
        return Call("Execute", {"command": command, "summary": "Run it", "riskLevel": "low", "riskLevelReason": "Test"})

    def create(self, path, line):
        return Call("Create", {"file_path": str(path), "content": f"{line}\n"})

    def tool(self, name, **arguments):
        return Call(f"work-memory___{name}", arguments)


AGENTS = [Codex, Gemini, Copilot, OpenCode, ClaudeCode, Pi, Qwen, Kilo, Droid, Continue, OpenClaw]
