"""Run the tests on Windows Python under Wine.

    python scripts/test_wine.py DIR [PYTEST ARGUMENTS]

DIR gets a Windows Python from conda-forge, the dependencies and a Wine prefix, and can be used again. This needs
`wine`, `micromamba`, `uv` and `unshare`. The tests run without a network. With no arguments, every test file that can
be imported runs; those of the MCP server cannot on Wine 8, where `pydantic_core` does not load. Tests that
run git need a Windows build of it in DIR/python/Library/bin.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from clients.sandbox import rerun_isolated

PROJECT = Path(__file__).resolve().parent.parent
PYTHON = "3.12"
CRYPTOGRAPHY = "cryptography==42.0.8"  # later builds need bcryptprimitives.dll, which Wine 8 lacks
FIND_LOADABLE = """
import pathlib, runpy, sys
sys.path.insert(0, "tests")
for path in sorted(pathlib.Path("tests").rglob("test_*.py")):
    try:
        runpy.run_path(str(path))
    except BaseException as error:
        print(f"left out {path}: {error}")
    else:
        print(path.as_posix())
"""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def install(folder):
    python, site = folder / "python", folder / "site"
    if not (python / "python.exe").exists():
        create = ["micromamba", "create", "-qy", "-p", python, "--platform", "win-64", "-c", "conda-forge"]
        subprocess.run([*create, f"python={PYTHON}"], check=True)
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    testing = [each for each in extras["dev"] if each.startswith(("pytest>", "hypothesis"))]
    uv = shutil.which("uv") or Path(sys.executable).with_name("uv")
    target = ["--python-platform", "windows", "--python-version", PYTHON, "--target", site]
    subprocess.run(
        [uv, "pip", "install", "-q", *target, *project["dependencies"], *testing, *extras["code"]], check=True
    )
    subprocess.run([uv, "pip", "install", "-q", *target, "--no-deps", "--reinstall", PROJECT, CRYPTOGRAPHY], check=True)
    (python / "Lib/site-packages").mkdir(exist_ok=True)
    start = f"import site, sys; site.addsitedir({windows_path(site)!r})"
    # Wine 8 lacks these two, and the standard library can do without them.
    spared = "sys.modules['_wmi'] = None; import _winapi; del _winapi.CopyFile2"
    (python / "Lib/site-packages/project.pth").write_text(f"{start}; {spared}\n")


def test(folder, arguments):
    (folder / "home").mkdir(exist_ok=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "LANG": "C.UTF-8", "WINEDEBUG": "-all"}
    env |= {"WINEPREFIX": str(folder / "prefix"), "WINEPATH": windows_path(folder / "python/Library/bin")}
    env["WINEDLLOVERRIDES"] = "ucrtbase=n,b"  # Python's own copy, since Wine 8's lacks functions that NumPy calls

    def output(*given):
        """Windows Python cannot start with a plain file as a standard stream, so it gets pipes."""
        command = ["wine", folder / "python/python.exe", "-P", "-u", *given]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=env, cwd=PROJECT, errors="replace", **pipes)

    try:
        if not arguments:
            lines = output("-c", FIND_LOADABLE).communicate()[0].splitlines()
            arguments = [line for line in lines if line.startswith("tests/")]
            print(*(line for line in lines if line not in arguments), sep="\n", flush=True)
        with output("-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments) as pytest:
            for line in pytest.stdout:
                print(line, end="", flush=True)
        return pytest.returncode
    finally:
        subprocess.run(["wineserver", "-k"], env=env)  # only the server of this prefix


def main(arguments):
    if arguments[:1] == ["--isolated"]:
        return test(Path(arguments[1]), arguments[2:])
    if not arguments or arguments[0].startswith("-"):
        return __doc__
    folder = Path(arguments[0]).resolve()
    install(folder)
    return rerun_isolated(__file__, folder, *arguments[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
