"""Fail if installing on a supported system would need a compiler.

pip and uv take the newest release that the bounds allow, even where it has no wheel. So this resolves the project for
each target without preferring wheels, and then looks for that target's wheel in the releases that were chosen.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent / "pyproject.toml"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
OLDEST_MACOS = "13.0"
# The oldest of each kind, since a later system takes the wheels of an earlier one.
SYSTEMS = (
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
)


def without_wheel(system, python, cache):
    """The lock of one target lists only the wheels that the target can use."""
    # The `semantic` extra is left out: ONNX Runtime has only wheels, so it installs from one or not at all.
    command = [sys.executable, "-m", "uv", "pip", "compile", "-q", PROJECT, "--extra", "code", "--cache-dir", cache]
    command += ["--python", sys.executable, "--python-version", python, "--python-platform", system]
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    lock = tomllib.loads(subprocess.check_output([*command, "--format", "pylock.toml"], env=env, text=True))
    return [f"{each['name']} {each['version']}" for each in lock["packages"] if not each.get("wheels")]


def main():
    with tempfile.TemporaryDirectory() as cache:
        missing = [
            f"{system}, Python {python}: no wheel of {package}"
            for system, python in product(SYSTEMS, PYTHONS)
            for package in without_wheel(system, python, cache)
        ]
    if missing:
        sys.exit("\n".join([*missing, "Bound each in pyproject.toml, with a marker for the systems that need it."]))
    print(f"ok    wheels for {len(SYSTEMS) * len(PYTHONS)} targets")


if __name__ == "__main__":
    main()
