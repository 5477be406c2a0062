"""Fail if installing on a supported system would need a compiler.

pip and uv take the newest release that the bounds allow, even where it has no wheel. So this resolves the project once
for all systems, without preferring wheels, and then looks for each system's wheel in the releases that were chosen.
"""

import subprocess
import sys
import tempfile
import tomllib
from itertools import product
from pathlib import Path
from urllib.parse import unquote

from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

PROJECT = Path(__file__).resolve().parent.parent / "pyproject.toml"
PYTHONS = [(3, 11), (3, 12), (3, 13), (3, 14)]


def mac(machine):
    return "darwin", "Darwin", machine, list(tags.mac_platforms((13, 0), machine))


def linux(machine):
    return (
        "linux",
        "Linux",
        machine,
        [f"manylinux_2_{minor}_{machine}" for minor in range(5, 29)] + [f"manylinux2014_{machine}"],
    )


# The oldest of each kind, since a later system takes the wheels of an earlier one.
SYSTEMS = {
    "macOS 13, Apple silicon": mac("arm64"),
    "macOS 13, Intel": mac("x86_64"),
    "Windows, x64": ("win32", "Windows", "AMD64", ["win_amd64"]),
    "Linux with glibc 2.28, x64": linux("x86_64"),
    "Linux with glibc 2.28, Arm": linux("aarch64"),
}


def resolved():
    # The `semantic` extra is left out: ONNX Runtime has only wheels, so it installs from one or not at all.
    command = [sys.executable, "-m", "uv", "pip", "compile", "-q", PROJECT, "--extra", "code", "--universal"]
    command += ["--python", sys.executable, "--python-version", "3.11", "--format", "pylock.toml"]
    with tempfile.TemporaryDirectory() as cache:
        return tomllib.loads(subprocess.check_output([*command, "--cache-dir", cache], text=True))["packages"]


def without_wheel(packages, system, python):
    sys_platform, platform_system, machine, platforms = system
    version = "{}.{}".format(*python)
    environment = {"sys_platform": sys_platform, "platform_system": platform_system, "platform_machine": machine}
    environment |= {"python_version": version, "python_full_version": f"{version}.0"}
    environment |= {"os_name": "nt" if sys_platform == "win32" else "posix"}
    abi = "cp{}{}".format(*python)
    usable = {*tags.cpython_tags(python, [abi], platforms), *tags.compatible_tags(python, abi, platforms)}
    for package in packages:
        if "marker" not in package or Marker(package["marker"]).evaluate(environment):
            names = (each.get("name") or unquote(each["url"].rpartition("/")[2]) for each in package.get("wheels", ()))
            if all(usable.isdisjoint(parse_wheel_filename(name)[3]) for name in names):
                yield f"{package['name']} {package['version']}"


def main():
    packages = resolved()
    missing = [
        f"{name}, Python {python[0]}.{python[1]}: no wheel of {package}"
        for (name, system), python in product(SYSTEMS.items(), PYTHONS)
        for package in without_wheel(packages, system, python)
    ]
    if missing:
        sys.exit("\n".join([*missing, "Bound each in pyproject.toml, with a marker for the systems that need it."]))
    print(f"ok    wheels for {len(SYSTEMS) * len(PYTHONS)} targets")


if __name__ == "__main__":
    main()
