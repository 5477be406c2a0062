import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
from dataclasses import replace
from pathlib import Path

import pytest
from chats import SHIPPED, hours, import_chat
from click.testing import CliRunner
from support import make_repo, run

from work_memory.cli.commands.install import install_vscode
from work_memory.cli.top_level import work_memory
from work_memory.clients import CLIENTS
from work_memory.clients.config_files.launch import Launch
from work_memory.clients.config_files.settings_file import read_data
from work_memory.clients.known import known_clients
from work_memory.clients.vscode import VSCodeServers
from work_memory.doctor.probe import served_database
from work_memory.install import runtime
from work_memory.paths import Paths
from work_memory.sources import this_machine


@pytest.fixture(autouse=True)
def only_what_the_test_sets_up(monkeypatch):
    monkeypatch.setattr(runtime, "_lasts", lambda: True)
    monkeypatch.setattr("work_memory.clients.known._on_path", lambda *_: False)


def invoke(*args, status=0, stdin=None):
    result = CliRunner().invoke(work_memory, list(map(str, args)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def doctor(*options, status=0):
    return {check["name"]: check for check in json.loads(invoke(*options, "doctor", status=status).stdout)["checks"]}


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data) + "\n", encoding="utf-8")
    return path


@pytest.fixture
def history(home):
    message = {"role": "user", "content": "Why do invoices round up?"}
    turn = {"type": "user", "uuid": "u1", "sessionId": "s1", "timestamp": "2026-03-01T10:00:00Z", "message": message}
    return write(home / ".claude/projects/p/s1.jsonl", turn)


def test_setup_imports_registers_and_checks(history):
    result = invoke("setup", stdin="y\n")
    assert "claude-code: 1 file" in result.stderr
    done = json.loads(result.stdout)
    assert (done["ok"], done["import"]["imported"], done["install"]["clients"]) == (True, 1, ["claude-code"])
    statuses = {check["name"]: check["status"] for check in done["doctor"]["checks"]}
    assert statuses == dict.fromkeys(
        ["store", "source claude-code", "hook errors", "claude-code", "claude-code hooks"], "ok"
    )


def test_setup_ends_on_the_latest_work(home, service):
    import_chat(service, make_repo(home / "billing"), "s1", *SHIPPED)
    latest = json.loads(invoke("setup", "--yes").stdout)["latest"]
    assert (latest["title"], latest["commands"][0]["command"]) == ("Round invoice totals half to even", "pytest")


def test_setup_counts_passes_as_how_does(home, service):
    repo = make_repo(home / "billing")
    for number in range(12):
        import_chat(service, repo, f"s{number}", *SHIPPED, start=hours(number))
    commands = json.loads(invoke("setup", "--yes").stdout)["latest"]["commands"]
    assert commands == json.loads(invoke("how", "--repo-name", "billing").stdout)
    assert commands[0]["sessions"] == 12


def test_setup_does_nothing_when_declined(home, history, service):
    invoke("setup", stdin="n\n", status=1)
    assert service.status()["events"] == 0
    assert not (home / ".claude.json").exists()


def test_a_registered_hook_ignores_the_clients_environment_and_folder(home, monkeypatch):
    repo = make_repo(home / "billing")
    (repo / "work_memory.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.chdir(repo)
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    monkeypatch.setenv("WORK_MEMORY_HOME", str(home / "Drop box"))
    invoke("remember", "Invoices round half to even", "--kind", "decision")
    invoke("install", "--client", "codex")
    checks = doctor()
    assert (checks["codex"]["status"], checks["codex hooks"]["status"]) == ("ok", "warn")
    [hooks] = known_clients(this_machine())["codex"].hooks
    [command] = hooks.commands(read_data(hooks.path))
    monkeypatch.delenv("WORK_MEMORY_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "snap"))
    monkeypatch.setenv("PYTHONPATH", ".")
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo)})
    shell = ["powershell", "-NoProfile", "-Command"] if os.name == "nt" else ["sh", "-c"]
    assert "half to even" in subprocess.run([*shell, command], input=event, capture_output=True, text=True).stdout


def test_doctor_says_ok_only_for_hooks_that_would_give_something(home):
    invoke("install", "--client", "vscode")
    client = known_clients(this_machine())["vscode"]
    path, written = client.hooks[0].path, client.hooks[0].path.read_text()

    def verdict(text, status=0):
        path.write_text(text)
        check = doctor(status=status)["vscode hooks"]
        return f"{check['status']} {check['detail']}"

    renamed = written.replace('"PostToolUse"', '"postToolUse"').replace('"Stop"', '"agentStop"')
    assert verdict(renamed).startswith("ok")
    assert verdict(written.replace("-m work_memory", "-m gone.work_memory"), 1).startswith("fail")
    assert "disableAllHooks" in verdict(written.replace("{", '{"disableAllHooks": true,', 1))
    assert verdict(written.replace('"SessionStart"', '"Start"')).endswith(": SessionStart")
    assert verdict(renamed.replace("Bash|bash|powershell", "Bash")).endswith(": postToolUse")
    invoke("install", "--client", "vscode")
    assert read_data(path) == json.loads(renamed)
    user = client.servers[0].path.parent
    write(user / "profiles/work/settings.json", {"chat.useHooks": False})
    assert "chat.useHooks" in verdict(written)
    write(user / "settings.json", {"chat.hookFilesLocations": {"~/.copilot/hooks": False}})
    assert "chat.hookFilesLocations" in verdict(written)


def test_doctor_says_ok_for_every_client_until_its_server_or_plugin_gives_nothing(home):
    invoke("install", *(f"--client={name}" for name in CLIENTS if name != "codex"))
    assert {check["status"] for check in doctor().values()} == {"ok"}
    invoke("uninstall")
    invoke("install", *(f"--client={name}" for name in ("goose", "pi", "kilo-code", "antigravity", "kiro")))
    invoke("install", "--client=windsurf", "--no-hooks")
    changes = {
        ".config/goose/config.yaml": ("enabled: true", "enabled: false"),
        ".pi/agent/extensions/work-memory.js": ('"work_memory"', '"gone"'),
        ".config/kilo/plugins/work-memory.js": ("session.idle", "session.other"),
        ".gemini/config/hooks.json": ('"Stop"', '"enabled": false, "Stop"'),
        ".kiro/hooks/work-memory.json": ('"Stop"', '"Stop", "enabled": false'),
    }
    for name, change in changes.items():
        (home / name).write_text((home / name).read_text().replace(*change))
    assert {name: check["status"] for name, check in doctor(status=1).items() if check["status"] != "ok"} == {
        "pi hooks": "fail",
        **dict.fromkeys(["goose", "kilo-code hooks", "antigravity hooks", "kiro hooks", "windsurf hooks"], "warn"),
    }


@pytest.mark.parametrize("settings", ["{}", "{broken"])
def test_setup_leaves_openclaw_out_and_doctor_is_clean(home, settings):
    path = write(home / ".openclaw/openclaw.json", {})
    path.write_text(settings)
    result = invoke("setup", "--yes")
    assert "openclaw.json" not in result.stderr
    assert {check["status"] for check in json.loads(result.stdout)["doctor"]["checks"]} == {"ok"}
    assert (path.read_text(), (home / ".agents").exists()) == (settings, False)


def test_doctor_sees_the_lists_and_the_missing_manifest_that_keep_a_client_from_loading_anything(home):
    write(home / ".qwen/settings.json", {"hooks": {"disabled": ["work-memory"]}, "mcp": {"allowed": ["work-*"]}})
    write(home / ".gemini/settings.json", {"hooksConfig": {"disabled": ["work-memory"]}, "mcp": {"allowed": ["a"]}})
    invoke("install", "--client=qwen-code", "--client=gemini", "--client=goose")
    (home / ".agents/plugins/work-memory/plugin.json").unlink()
    warned = {name for name, check in doctor().items() if check["status"] == "warn"}
    assert warned == {"qwen-code hooks", "gemini", "gemini hooks", "goose hooks"}


def test_doctor_names_the_file_that_was_read_only_in_part(history):
    damaged = history.with_name("s 2.jsonl")
    damaged.write_text(history.read_text().replace("u1", "u2") + "{broken\n" + history.read_text())
    CliRunner().invoke(work_memory, ["import"])
    _, *command = shlex.split(doctor()["source claude-code"]["remedy"].split("`")[1])
    assert Path(command[1]) == damaged
    assert "line 2" in CliRunner().invoke(work_memory, command).output


def test_the_old_installer_takes_its_flags_and_leaves_settings_alone(home, monkeypatch):
    monkeypatch.setattr(runtime, "_build", lambda *_: None)
    flags = ["--server-name", "memory", "--user-dir", "user", "--runtime-root", "runtime", "--no-auto-start"]
    assert len(CliRunner().invoke(install_vscode, flags, catch_exceptions=False).stdout.splitlines()) == 4
    assert [path.name for path in (home / "user").iterdir()] == ["mcp.json"]
    assert Path(read_data(home / "user/mcp.json")["servers"]["memory"]["command"]).is_relative_to(home / "runtime")


def test_the_workspace_example_starts_a_server():
    example = VSCodeServers(Path(__file__).parents[2] / ".vscode/mcp.json")
    [entry] = example.entries(read_data(example.path))
    program = shutil.which(entry.command[0], path=sysconfig.get_path("scripts"))
    assert served_database(replace(entry, command=[program, *entry.command[1:]])) == Paths.resolve().database


def test_a_dry_run_makes_no_token_and_no_runtime(home):
    invoke("install", "--client", "cursor", "--transport", "http", "--runtime-root", "runtime", "--dry-run")
    assert list(home.iterdir()) == []


def test_install_exits_1_and_names_the_line_of_a_broken_file(home):
    (home / ".claude.json").write_text('{\n"a": }')
    assert "line 2" in invoke("install", status=1).stderr
    assert "line 2" in doctor(status=1)["claude-code"]["detail"]


def test_doctor_leaves_nothing_in_the_store(service):
    assert doctor()["store"]["status"] == "ok"
    assert service.paths.archive.read_bytes() == b""


def test_doctor_fails_on_a_store_that_cannot_be_used(home):
    (home / "root").write_text("a file")
    assert doctor("--root", "root", status=1)["store"]["remedy"]


def test_doctor_notices_capture_that_stopped(history):
    assert doctor()["source claude-code"]["status"] == "warn"
    invoke("import")
    os.utime(history, (time.time() + 30 * 86400,) * 2)
    assert "work-memory import" in doctor(status=1)["source claude-code"]["remedy"]


def test_doctor_fails_while_the_sync_folder_cannot_be_used(home):
    (home / "Dropbox").mkdir()
    invoke("sync", "--folder", "Dropbox")
    invoke("store-note", "--text", "First")
    assert doctor()["sync"]["status"] == "ok"
    (home / "Dropbox").rename(home / "unmounted")
    (home / "Dropbox").write_text("not a folder")
    invoke("store-note", "--text", "Second")
    assert "work-memory sync" in doctor(status=1)["sync"]["remedy"]


def test_doctor_shows_what_a_hook_could_not_say():
    run("hook", "codex", stdin="{}")
    check = doctor()["hook errors"]
    assert (check["status"], "hook_event_name" in check["detail"]) == ("warn", True)


def test_doctor_gives_the_cause_when_a_command_does_not_start(home):
    broken = {"command": sys.executable, "args": ["-c", "raise SystemExit('no such module')"]}
    write(home / ".cursor/mcp.json", {"mcpServers": {"work-memory": broken}})
    check = doctor(status=1)["cursor"]
    assert "no such module" in check["detail"]
    assert "install --client cursor" in check["remedy"]


def test_doctor_explains_an_entry_from_another_machine(home):
    path = known_clients(this_machine())["vscode"].servers[0].path
    write(path, {"servers": {"work-memory": {"command": "Q:\\Users\\me\\python.exe"}}})
    assert "Settings Sync" in doctor(status=1)["vscode"]["detail"]


def test_doctor_calls_the_shared_server_or_says_how_to_start_it():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    service = json.loads(invoke("install", "--client", "cursor", "--transport", "http", "--port", port).stdout)[
        "service"
    ]
    assert service["enable"] in doctor(status=1)["cursor"]["remedy"]
    command = Launch(Path(sys.executable), Paths.resolve()).http_server(port)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not listens(port):
                time.sleep(0.05)
            assert doctor()["cursor"]["status"] == "ok"
        finally:
            server.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
