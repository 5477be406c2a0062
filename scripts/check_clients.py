"""Proves the registration in real clients, with scratch homes and no network. Linux only.

    python scripts/check_clients.py TOOLS [CHECK ...]

TOOLS is a folder outside the checkout, into which the clients are installed on the first run.
The `sdk` check needs only Node 20 and npm; the others also need micromamba, and `vscode` needs chromium.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from clients import agents, checks, sessions
from clients.sandbox import CheckError, Sandbox, rerun_isolated
from clients.vscode import check_local_chat, check_runtime, complete_code_server

SDK = ["@modelcontextprotocol/sdk@1.32.3"]
PAIR = ["@openai/codex@0.177.4", "@anthropic-ai/claude-code@2.1.358"]
AGENTS = [
    *PAIR,
    "@google/gemini-cli@0.72.0",
    "@github/copilot@1.0.102",
    "opencode-ai@1.19.5",
    "@earendil-works/pi-coding-agent@1.12.0",
    "@qwen-code/qwen-code@0.35.1",
    "@kilocode/cli-linux-x64@7.7.9",
    "droid@0.215.0",
    "@continuedev/cli@1.5.47",
    "openclaw@2026.9.6",
]
NODE = {"node": "nodejs=24"}

# Each check, with its npm packages and its conda-forge environments.
CHECKS = {
    "sdk": (checks.sdk, SDK, {}),
    "inspector": (checks.inspector, ["@modelcontextprotocol/inspector@2.19.0"], NODE),
    "conformance": (checks.conformance, ["@modelcontextprotocol/conformance@0.1.16"], NODE),
    "tools": (checks.agents_share_by_tool, AGENTS, NODE),
    "hooks": (checks.agents_share_by_hook, AGENTS, NODE),
    "setup": (checks.setup_follows_a_session, AGENTS, NODE),
    "handoff": (sessions.work_is_handed_over, PAIR, NODE),
    "compact": (sessions.rules_survive_compaction, PAIR, NODE),
    "restart": (checks.agents_survive_restart, AGENTS, NODE),
    "vscode": (check_local_chat, ["code-server@4.151.0", "playwright-core@1.66.1"], NODE),
    "vscode-runtime": (check_runtime, ["@github/copilot-sdk@1.0.34"], NODE),
}


def fetch(tools, names):
    tools.mkdir(parents=True, exist_ok=True)
    env = os.environ | {"HOME": str(tools / "home")}
    for name in names:
        _, packages, environments = CHECKS[name]
        for folder, package in environments.items():
            if not (tools / folder).exists():
                create = ["micromamba", "create", "-q", "-y", "-p", tools / folder, "-c", "conda-forge", package]
                subprocess.run(create, env=env, check=True)
        manifest = tools / "package.json"
        pinned = json.loads(manifest.read_bytes()).get("dependencies", {}) if manifest.exists() else {}
        if set(packages) - {"@".join(each) for each in pinned.items()}:
            options = [
                "--prefix",
                tools,
                "--save-exact",
                "--ignore-scripts",
                "--no-audit",
                "--no-fund",
                "--loglevel=error",
            ]
            subprocess.run(["npm", "install", *options, *packages], env=env, check=True)
    if "vscode" in names:
        complete_code_server(tools, env)


def run(tools, names):
    failed = False
    for name in names:
        start = time.monotonic()
        with tempfile.TemporaryDirectory(dir=tools, ignore_cleanup_errors=True) as scratch:
            try:
                for passed in CHECKS[name][0](Sandbox(Path(scratch), tools)):
                    print(f"ok    {name}: {passed}", flush=True)
            except CheckError as error:
                failed = True
                print(f"FAIL  {name}: {error}", flush=True)
        print(f"      {name} took {time.monotonic() - start:.0f} s", flush=True)
    return int(failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tools", type=Path)
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(CHECKS)} (default: all)")
    parser.add_argument("--agent", action="append", choices=[each.name for each in agents.AGENTS], help="only these")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    tools, names = options.tools.resolve(), options.checks or list(CHECKS)
    if unknown := set(names) - CHECKS.keys():
        parser.error(f"no such check: {', '.join(sorted(unknown))}")
    if options.isolated:
        agents.AGENTS[:] = [each for each in agents.AGENTS if each.name in (options.agent or [each.name])]
        return run(tools, names)
    fetch(tools, names)
    return rerun_isolated(__file__, tools, *names, *(f"--agent={each}" for each in options.agent or ()))


if __name__ == "__main__":
    sys.exit(main())
