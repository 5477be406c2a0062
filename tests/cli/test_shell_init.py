"""The snippets in real interactive shells, on a terminal."""

import json
import os
import select
import shutil
import subprocess
import sys
import time

import pytest
from support import cli, make_repo, run

from work_memory.cli.commands.shell_init import snippet
from work_memory.paths import Paths

termios = pytest.importorskip("termios", reason="needs a pseudo-terminal")

# Each has a hook of the user's own that shows the exit code in the prompt, and the settings that hide commands.
SHELLS = {
    "bash": (
        ["bash", "-i"],
        ".bashrc",
        "set -u; HISTCONTROL=ignoreboth; PS1='<$code>ready '; PROMPT_COMMAND='history -a;'\n{snippet}\n"
        "PROMPT_COMMAND='code=$?; '$PROMPT_COMMAND\n",
    ),
    "zsh": (
        ["zsh", "-d", "-i"],
        ".zshrc",
        "setopt no_unset hist_reduce_blanks hist_ignore_dups prompt_subst; unsetopt zle; PS1='<$code>ready '\n"
        "{snippet}\nown() { code=$? }; precmd_functions+=(own)\n",
    ),
    "fish": (
        ["fish", "-i"],
        ".config/fish/config.fish",
        "function fish_prompt; printf '<%s>ready ' $status; end\n{snippet}\n",
    ),
    "powershell": (
        ["pwsh", "-NoLogo"],
        ".config/powershell/Microsoft.PowerShell_profile.ps1",
        'function prompt { "<$(if ($?) { 0 } else { $LASTEXITCODE })>ready " }; Remove-Module PSReadLine\n{snippet}\n',
    ),
}
TERMINAL = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"


def type_into(shell, home, code, lines):
    """Start the shell with `code` in its startup file, type the lines, and return what each one showed."""
    command, startup, template = SHELLS[shell]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    (home / startup).parent.mkdir(parents=True, exist_ok=True)
    (home / startup).write_text(template.replace("{snippet}", f"{code}\n{code}"), "utf-8")
    (home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    env = os.environ | {"TERM": "dumb", "LANG": "C.UTF-8", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    env |= {"POWERSHELL_UPDATECHECK": "Off"}
    process = subprocess.Popen([sys.executable, "-c", TERMINAL, *command], stdin=theirs, env=env)
    os.close(theirs)
    try:
        shown = [until_prompt(ours, is_first=True)]
        for line in lines:
            os.write(ours, f"{line}\n".encode())
            shown.append(until_prompt(ours))
        return shown
    finally:
        process.kill()
        os.close(ours)
        process.wait()


def until_prompt(terminal, is_first=False):
    shown, deadline = b"", time.monotonic() + 30
    # A shell may draw its prompt again while a line is typed, so only one after a newline is new.
    while b">ready " not in (shown if is_first else shown.partition(b"\n")[2]):
        assert time.monotonic() < deadline, shown
        if select.select([terminal], [], [], 1)[0]:
            shown += (more := os.read(terminal, 65536))
            os.write(terminal, b"\x1b[1;1R" * more.count(b"\x1b[6n"))  # PowerShell asks where the cursor is
    return shown.decode(errors="replace")


def eventually(count, look):
    """Commands are stored in the background."""
    for _ in range(300):
        if len(found := look()) >= count:
            break
        time.sleep(0.1)
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_commands_are_handed_over_on_stdin_and_the_prompt_is_undisturbed(home, monkeypatch, shell):
    calls, folder = home / "calls", home / "it's a földer"
    for each in (calls, folder):
        each.mkdir()
    recorder = folder / "python"
    recorder.write_text(
        f"#!{sys.executable} -S\nimport json, os, sys\nprint('noise'); print('noise', file=sys.stderr)\n"
        "call = json.dumps([sys.stdin.buffer.read().decode(), sys.argv, sys.argv[sys.argv.index('--home') + 1]])\n"
        f"open({str(calls)!r} + f'/{{os.getpid()}}', 'w').write(call)\n"
    )
    recorder.chmod(0o700)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(recorder))
        code = snippet(shell, Paths.resolve(home=folder))
    failing, odd = "sh -c 'exit 3'", "echo 'a  \\n %s $x *; 日本'"
    shown = type_into(shell, home, code, [failing, failing, " echo hidden", "", 'cd "it\'s a földer"', odd])

    assert "<3>ready" in shown[1] and "<3>ready" in shown[2] and "<0>ready" in shown[3]
    assert not any(noise in "".join(shown) for noise in ("noise", "[1]", "Done", "ended", "work_memory", "rror"))
    recorded = []
    for file in eventually(4, lambda: [call for call in calls.iterdir() if call.stat().st_size]):
        text, arguments, store = json.loads(file.read_text())
        assert (store, text in arguments) == (str(folder), False)
        recorded.append((text, *(arguments[arguments.index(flag) + 1] for flag in ("--cwd", "--exit-code"))))
    expected = [('cd "it\'s a földer"', str(home), "0"), (odd, str(folder), "0"), *[(failing, str(home), "3")] * 2]
    assert sorted(recorded) == expected
    if shell == "bash":
        assert (home / ".bash_history").read_text("utf-8").splitlines() == [failing, expected[0][0], odd]


def test_a_command_reaches_the_store_redacted(home):
    repo, root = make_repo(home / "shop"), home / "store"
    (repo / "click.py").write_text("raise SystemExit")
    secret = "hunter" + "2-Xk81-horse"
    code = run("--root", root, "shell-init", "bash").stdout
    type_into("bash", home, code, [" cd shop", f"cd ..; DB_PASSWORD={secret} false"])
    (event,) = eventually(1, lambda: cli("--root", root, "search"))
    assert (event["repo_name"], event["cwd"], event["exit_code"], event["source"]) == ("shop", str(repo), 1, "shell")
    assert event["command_text"].startswith("cd ..; DB_PASSWORD=")
    assert not any(secret.encode() in file.read_bytes() for file in root.rglob("*") if file.is_file())
