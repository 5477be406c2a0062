"""Install the project outside the checkout, from a wheel and from a git URL, and use it in a scratch home."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def check(requirement, folder):
    venv.create(folder / "venv", with_pip=True)
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([programs / "python", "-m", "pip", "install", "-q", requirement], check=True)
    env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    env |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(folder))

    def run(program, *args):
        return subprocess.run(
            [programs / program, *args], env=env, cwd=folder, check=True, stdout=subprocess.PIPE
        ).stdout

    for script in tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]:
        run(script, "--help")
    run("work-memory", "demo")
    run("work-memory", "shell-init", "bash")
    stored = json.loads(run("work-memory", "store-note", "--text", "Installed from outside"))["stored"]
    if [event["event_id"] for event in json.loads(run("work-memory", "search", "install"))] != [stored]:
        sys.exit(f"{requirement}: the note was not found")
    print(f"ok    {Path(requirement).name if requirement.endswith('.whl') else 'git URL'}")


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run([sys.executable, "-m", "build", "-q", "--outdir", scratch, CHECKOUT], check=True)
        check(str(next(scratch.glob("*.whl"))), scratch / "wheel")
        check(f"git+{CHECKOUT.as_uri()}", scratch / "git")


if __name__ == "__main__":
    main()
