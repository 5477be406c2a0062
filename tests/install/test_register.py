import json
import os
import plistlib
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from work_memory.clients import CLIENTS
from work_memory.clients.config_files.hook_entries import Hooks, Plugin
from work_memory.clients.config_files.launch import Launch, Shared
from work_memory.clients.config_files.settings_file import read_data
from work_memory.clients.known import known_clients
from work_memory.install.register import install, uninstall
from work_memory.paths import Paths, default_data
from work_memory.sources.base import Machine

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions and links")
SHARED = Shared(8123, "not-a-real-token")
USER = ".config/Code/User"
SETTINGS = {
    f"{USER}/mcp.json": '\ufeff// mine\r\n{\r\n\t"servers": {\r\n\t\t"other": {"command": "x"},\r\n\t},\r\n}',
    ".claude.json": '{"numStartups":3,"projects":{"/a":{"mcpServers":{}}}}',
    ".claude/settings.json": '{\n  "hooks": {\n    "Stop": [{"hooks": [{"command": "say"}]}]\n  }\n}\n',
    ".codex/config.toml": 'model = "m" # mine\n\n[mcp_servers.other]\ncommand = "x"\n',
    ".cursor/mcp.json": "",
    ".gemini/settings.json": '{\n  // mine\n  "theme": "dark"\n}\n',
    ".copilot/config.json": "{}",
    ".config/opencode/opencode.jsonc": '{"model": "a/b"}',
    ".gemini/config/hooks.json": '{"mine": {"Stop": [{"command": "say"}]}}',
    ".config/Claude/claude_desktop_config.json": '{"mine": 1}',
    ".continue/config.yaml": "name: mine\nmcpServers:\n  - name: other # theirs\n    command: x\n\nrules: []\n",
    ".config/github-copilot/intellij/mcp.json": '{\n  "servers": {\n    // mine\n  }\n}',
    ".factory/settings.json": '{"hooks": {"SessionStart": [{"hooks": [{"command": "say mine"}]}]}}',
    ".factory/hooks.json": '{"Stop": [{"hooks": [{"command": "say mine"}]}]}',
    ".config/goose/config.yaml": "# mine\r\nGOOSE_MODE: auto\r\n",
    ".junie/config.json": '{"model": "mine"}',
    ".config/kilo/kilo.json": '{"model": "mine"}',
    ".kiro/settings/mcp.json": '{"mcpServers": {"mine": {"command": "x"}}}',
    ".openclaw/openclaw.json": "{\n  // mine\n  agents: {name: 'a \"b\"'},\n}\n",
    ".pi/agent/mcp.json": '{"mine": true}',
    ".qwen/settings.json": '{"mine": {}}',
    ".codeium/windsurf/hooks.json": '{"hooks": {"pre_run_command": [{"command": "mine"}]}}',
    ".config/zed/settings.json": '// mine\n{\n  "theme": "One Dark",\n}\n',
}


@pytest.fixture
def machine(home):
    return Machine(home, {}, "linux")


@pytest.fixture
def launch():
    return Launch(Path(sys.executable), Paths.resolve())


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode() if isinstance(text, str) else text)


def snapshot(home):
    """Everything in the home but the product's own folder."""
    own = default_data()
    paths = [path for path in home.rglob("*") if not path.is_relative_to(own) and not own.is_relative_to(path)]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def entries(machine, name):
    servers = known_clients(machine)[name].servers[0]
    return {entry.name: entry for entry in servers.entries(read_data(servers.path))}


@pytest.mark.parametrize("files", [SETTINGS, {}], ids=["used", "new"])
@pytest.mark.parametrize("shared", [None, SHARED], ids=["stdio", "http"])
def test_a_second_install_changes_nothing_and_uninstall_gives_back_every_byte(home, machine, launch, files, shared):
    write(home, files)
    before, launch, names = snapshot(home), replace(launch, shared=shared), list(CLIENTS)
    report = install(machine, launch, names)
    assert (report.clients, report.failed) == (list(CLIENTS), False)
    over_http = [name for name in CLIENTS if entries(machine, name)["work-memory"].url]
    assert over_http == (["claude-code", "codex", "cursor", "opencode", "kilo-code"] if shared else [])
    assert {file["action"] for file in install(machine, launch, names).files} == {"unchanged"}
    uninstall(machine, "work-memory")
    assert snapshot(home) == before


def test_changing_the_transport_leaves_no_stale_key_and_still_leads_back(home, machine, launch):
    write(home, SETTINGS)
    before = snapshot(home)
    install(machine, launch)
    over_stdio = {name: entries(machine, name) for name in CLIENTS}
    install(machine, replace(launch, shared=SHARED))
    assert read_data(home / ".codex/config.toml")["mcp_servers"]["work-memory"] == {
        "url": "http://127.0.0.1:8123/mcp",
        "http_headers": {"Authorization": "Bearer not-a-real-token"},
    }
    install(machine, launch)
    assert {name: entries(machine, name) for name in CLIENTS} == over_stdio
    uninstall(machine, "work-memory")
    assert snapshot(home) == before


@pytest.mark.parametrize("install_again", [False, True])
def test_uninstall_keeps_what_the_user_changed_since(home, machine, launch, install_again):
    write(home, SETTINGS)
    install(machine, launch)
    edited = [name for name, text in SETTINGS.items() if "mine" in text]
    write(home, {name: (home / name).read_bytes().replace(b"mine", b"changed") for name in edited})
    if install_again:
        install(machine, replace(launch, python=Path("/elsewhere/python")))
    uninstall(machine, "work-memory")
    for name in edited:
        assert (home / name).read_bytes().decode() == SETTINGS[name].replace("mine", "changed")


def test_a_backup_holds_the_earlier_bytes(home, machine, launch):
    write(home, SETTINGS)
    [file] = install(machine, launch, ["gemini"]).files
    assert Path(file["backup"]).read_bytes().decode() == SETTINGS[".gemini/settings.json"]


def test_a_dry_run_writes_nothing_and_shows_the_diff_without_the_token(home, machine, launch):
    write(home, SETTINGS)
    before = snapshot(home)
    diff = install(machine, replace(launch, shared=SHARED), ["codex"], dry_run=True).files[0]["diff"]
    assert "+[mcp_servers.work-memory]" in diff
    assert SHARED.token not in diff
    assert snapshot(home) == before
    assert not default_data().exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{\n"a": 1\n"b"}', "line 3"), ("{}".encode("utf-16"), "not UTF-8"), ('{"mcpServers": []}', "not an object")],
)
def test_a_bad_file_is_left_alone_and_the_others_go_on(home, machine, launch, content, cause):
    write(home, {".gemini/settings.json": content})
    before = (home / ".gemini/settings.json").read_bytes()
    report = install(machine, launch, ["gemini", "opencode"])
    assert report.failed
    assert cause in report.files[0]["error"]
    assert (home / ".gemini/settings.json").read_bytes() == before
    assert "work-memory" in entries(machine, "opencode")


@posix_only
def test_links_and_permissions_stay_and_new_files_are_private(home, machine, launch):
    write(home, {"dotfiles/claude.json": "{}"})
    (home / "dotfiles/claude.json").chmod(0o664)
    (home / ".claude.json").symlink_to("dotfiles/claude.json")
    install(machine, launch)
    assert (home / ".claude.json").is_symlink()
    assert "work-memory" in entries(machine, "claude-code")
    assert [(path.name, path.stat().st_mode & 0o777) for path in home.glob("dotfiles/*")] == [("claude.json", 0o664)]
    assert (home / ".claude/settings.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("flag", ["root", "home"])
def test_the_store_is_carried_into_the_entry_and_the_hooks(home, machine, launch, flag):
    folder = home.resolve() / "Drop box's"
    install(machine, replace(launch, paths=Paths.resolve(**{flag: folder})), ["claude-code"])
    assert entries(machine, "claude-code")["work-memory"].store == str(folder)
    [command] = known_clients(machine)["claude-code"].hooks[0].commands(read_data(home / ".claude/settings.json"))
    assert shlex.split(command)[-4:] == [f"--{flag}", str(folder), "hook", "claude-code"]


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_hook_commands_are_found_again_whatever_the_path(home, launch, platform):
    machine, python = Machine(home, {}, platform), home / "O'Neil $HOME" / "python"
    install(machine, replace(launch, python=python), list(CLIENTS))
    for hooks in (part for client in known_clients(machine).values() for part in client.hooks):
        if isinstance(hooks, Hooks):
            [command] = hooks.commands(read_data(hooks.path))
            assert (Path(hooks.program(command)), hooks.lacking(read_data(hooks.path))) == (python, [])
        elif isinstance(hooks, Plugin):
            assert str(python) in hooks.command(hooks.path.read_text(encoding="utf-8"))


def test_other_hooks_keep_their_place_and_no_hooks_takes_ours_out(home, machine, launch):
    path, other = home / ".codex/hooks.json", {"hooks": [{"type": "command", "command": "say"}]}
    install(machine, launch, ["codex"])
    data = read_data(path)
    data["hooks"]["Stop"].append(other)
    path.write_text(json.dumps(data))
    install(machine, replace(launch, python=Path("/elsewhere/python")), ["codex"])
    ours, theirs = read_data(path)["hooks"]["Stop"]
    assert "elsewhere" in ours["hooks"][0]["command"]
    assert theirs == other
    install(machine, launch, ["codex"], hooks=False)
    assert read_data(path) == {"hooks": {"Stop": [other]}}


def test_vscode_and_copilot_share_one_hooks_file_until_both_are_gone(home, machine, launch):
    install(machine, launch, ["vscode"])
    assert install(machine, launch).clients == ["vscode"]
    install(machine, launch, ["copilot"])
    [hooks] = home.glob(".copilot/hooks/*")
    uninstall(machine, "work-memory", ["vscode"])
    assert hooks.exists()
    uninstall(machine, "work-memory", ["copilot"])
    assert not hooks.exists()


def test_both_of_vscodes_chats_get_hooks_when_copilots_home_is_moved(home, machine, launch):
    moved = replace(machine, env={**machine.env, "COPILOT_HOME": str(home / "moved")})
    install(moved, launch, ["vscode"])
    assert {path.parts[-3] for path in home.glob("*/hooks/work-memory.json")} == {".copilot", "moved"}
    assert not known_clients(moved)["copilot"].found
    uninstall(moved, "work-memory", ["vscode"])
    assert not list(home.glob("*/hooks/*"))


def test_every_flavour_remote_and_profile_is_registered(home, machine, launch):
    wanted = [USER, ".config/Code - Insiders/User", ".config/VSCodium/User", ".vscode-server/data/User"]
    wanted.append(f"{USER}/profiles/own")
    profiles = {"userDataProfiles": [{"location": "own"}, {"location": "same", "useDefaultFlags": {"mcp": True}}]}
    windows = home / "mnt/Users/me"
    others = [f"{USER}/profiles/same", windows / "AppData/Roaming/Code/User"]
    write(home, {f"{folder}/settings.json": "{}" for folder in wanted + others})
    write(home, {f"{USER}/globalStorage/storage.json": json.dumps(profiles)})
    install(replace(machine, windows_homes=[windows]), launch)
    made = {path.parent for path in home.rglob("mcp.json")}
    assert made == {home / folder for folder in wanted}


def test_uninstall_finds_a_user_folder_that_was_given_once(home, machine, launch):
    install(machine, launch, ["vscode"], user_folders=[home / "portable"])
    assert (home / "portable/mcp.json").exists()
    uninstall(machine, "work-memory")
    assert not (home / "portable").exists()


def test_each_server_name_is_undone_by_itself_or_with_all(home, machine, launch):
    write(home, SETTINGS)
    before = snapshot(home)
    install(machine, launch)
    with_one = snapshot(home)
    install(machine, replace(launch, name="second"))
    uninstall(machine, "second")
    assert snapshot(home) == with_one
    install(machine, replace(launch, name="second"))
    uninstall(machine)
    assert snapshot(home) == before


def test_an_earlier_entry_keeps_the_users_additions_and_comes_back(home, machine, launch):
    earlier = {"command": "python", "env": {"WORK_MEMORY_HOME": "/dropbox", "TZ": "UTC"}, "dev": {"watch": "x"}}
    write(home, {f"{USER}/mcp.json": json.dumps({"servers": {"work-memory": earlier}})})
    assert "/dropbox" in install(machine, launch).notes[0]
    entry = read_data(home / USER / "mcp.json")["servers"]["work-memory"]
    assert (entry["command"], entry["env"], entry["dev"]) == (
        sys.executable,
        {"TZ": "UTC"} | launch.env,
        earlier["dev"],
    )
    assert "second `uninstall`" in uninstall(machine, "work-memory").notes[0]
    assert read_data(home / USER / "mcp.json")["servers"] == {"work-memory": earlier}


@pytest.mark.parametrize("synced", [False, True])
def test_another_machines_entry_is_kept_while_settings_sync_runs(home, machine, launch, synced):
    foreign = {"command": "Q:\\Users\\me\\python.exe", "args": ["-m", "work_memory.mcp_server"]}
    write(home, {f"{USER}/mcp.json": json.dumps({"servers": {"work-memory": foreign}})})
    write(home, {f"{USER}/sync/mcp/lastSyncmcp.json": "{}"} if synced else {})
    assert "another machine" in install(machine, launch).notes[0]
    programs = [entry.command[0] for entry in entries(machine, "vscode").values()]
    assert programs == ([foreign["command"]] if synced else []) + [sys.executable]
    assert {file["action"] for file in install(machine, launch).files} == {"unchanged"}


def test_vscode_leaves_the_shared_server_and_its_prompt_for_the_token(home, machine, launch):
    entry = {"type": "http", "url": SHARED.url, "headers": {"Authorization": "Bearer ${input:work-memory-token}"}}
    earlier = {"servers": {"work-memory": entry}, "inputs": [{"id": "work-memory-token"}, {"id": "mine"}]}
    write(home, {f"{USER}/mcp.json": json.dumps(earlier)})
    assert any("stays on stdio" in note for note in install(machine, replace(launch, shared=SHARED)).notes)
    data = read_data(home / USER / "mcp.json")
    assert (data["servers"]["work-memory"]["type"], data["inputs"]) == ("stdio", [{"id": "mine"}])
    assert "Bearer" not in str(data)


@pytest.mark.parametrize(("writers", "found"), [(["vscode-agent-host"], False), (["vscode", "github/cli"], True)])
def test_chats_that_vscode_keeps_in_copilots_folder_show_no_copilot_cli(home, machine, writers, found):
    sessions = {f".copilot/session-state/{n}/workspace.yaml": f"client_name: {by}\n" for n, by in enumerate(writers)}
    write(home, sessions | {".copilot/config.json": "{}"})
    assert known_clients(machine)["copilot"].found == found


def test_each_system_gets_a_service_that_runs_the_stateful_server(home, launch):
    launch = replace(launch, python=home / "100% & more" / "python", shared=SHARED)
    command = launch.with_env(launch.http_server(8123))
    assert "--stateful-http" in command
    unit, agent, task = (
        install(Machine(home, {"USERNAME": "me"}, system), launch, ["codex"]).service
        for system in ("linux", "darwin", "win32")
    )
    assert unit["enable"] == "systemctl --user enable --now work-memory.service"
    assert "100%% & more" in Path(unit["path"]).read_text(encoding="utf-8")
    assert plistlib.loads(Path(agent["path"]).read_bytes())["ProgramArguments"] == command
    assert f'"{launch.python}"' in ElementTree.parse(task["path"]).findtext(".//{*}Arguments")


def test_clients_without_a_known_file_get_text(home, machine, launch):
    aider, other = install(machine, launch, ["aider", "other"]).snippets
    assert "aider --read" in aider
    assert json.loads(other)["mcpServers"]["work-memory"]["command"] == sys.executable
    assert snapshot(home) == {}


def test_installing_again_upgrades_an_entry_to_the_core_tools(home, machine, launch):
    earlier = {"command": sys.executable, "args": ["-m", "work_memory.mcp_server", "--transport", "stdio"]}
    write(home, {".cursor/mcp.json": json.dumps({"mcpServers": {"work-memory": earlier}})})
    install(machine, launch)
    assert "--tools core" in shlex.join(entries(machine, "cursor")["work-memory"].command)
    install(machine, replace(launch, tools="all"))
    assert "--tools all" in shlex.join(entries(machine, "cursor")["work-memory"].command)


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
@pytest.mark.parametrize("shared", [None, SHARED], ids=["stdio", "http"])
def test_installing_again_keeps_the_chosen_tools(home, launch, platform, shared):
    machine, launch = Machine(home, {"USERNAME": "me"}, platform), replace(launch, shared=shared)
    install(machine, replace(launch, tools="all"), list(CLIENTS))
    assert {file["action"] for file in install(machine, launch).files} == {"unchanged"}
    install(machine, replace(launch, tools="core"), ["zed"])
    assert ["all" in entries(machine, name)["work-memory"].command for name in ("zed", "goose")] == [False, True]


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_is_not_taken_for_another(machine, launch, name):
    install(machine, launch, [name], skills=True)
    assert [each for each, client in known_clients(machine).items() if client.found] == [name]


@pytest.mark.parametrize(("history", "found"), [(".copilot/jb/1", []), (".gemini/antigravity/1", ["antigravity"])])
def test_a_history_in_another_clients_folder_does_not_show_that_client(home, machine, launch, history, found):
    write(home, {history: ""})
    assert install(machine, launch).clients == found


def test_a_file_in_place_of_a_clients_folder_is_no_client(home, machine, launch):
    write(home, {".pi": "3.14"})
    assert (install(machine, launch).clients, uninstall(machine).files) == ([], [])
    assert f"{home / '.pi'} is a file" in install(machine, launch, ["pi"]).files[0]["error"]


def test_each_dialect_is_written_as_its_makers_describe_it(home, machine, launch):
    write(home, SETTINGS | {".config/devin/config.json": "{}"})
    install(machine, launch, list(CLIENTS))
    (program, *args), env = launch.stdio_server(), {"env": launch.env} if launch.env else {}
    plain = {"command": program, "args": args} | env

    def hook(client):
        return shlex.join(launch.with_env(launch.hook(client)))

    assert read_data(home / ".openclaw/openclaw.json")["mcp"] == {"servers": {"work-memory": plain}}
    assert read_data(home / ".config/zed/settings.json")["context_servers"] == {"work-memory": plain}
    assert read_data(home / ".config/devin/mcp_config.json") == {"mcpServers": {"work-memory": plain}}
    assert read_data(home / ".continue/config.yaml")["mcpServers"][1] == {"name": "work-memory"} | plain
    goose = read_data(home / ".config/goose/config.yaml")["extensions"]["work-memory"]
    assert [goose[key] for key in ("name", "type", "cmd", "enabled")] == ["work-memory", "stdio", program, True]
    assert read_data(home / ".agents/plugins/work-memory/plugin.json")["name"] == "work-memory"
    antigravity = read_data(home / ".gemini/config/hooks.json")
    assert list(antigravity) == ["mine", "work-memory"]  # any other key would be taken for a hook's name
    assert antigravity["work-memory"]["Stop"] == [{"type": "command", "timeout": 15, "command": hook("antigravity")}]
    windsurf = read_data(home / ".codeium/windsurf/hooks.json")["hooks"]
    assert windsurf["post_cascade_response_with_transcript"] == [{"show_output": False, "command": hook("windsurf")}]
    kiro = read_data(home / ".kiro/hooks/work-memory.json")
    assert (kiro["version"], kiro["hooks"][0]["trigger"]) == ("v1", "SessionStart")
    assert kiro["hooks"][0]["action"] == {"type": "command", "command": hook("kiro")}


def test_openclaw_is_registered_only_when_it_is_named(home, machine, launch):
    write(home, SETTINGS)
    report = install(machine, launch)
    assert report.clients == [name for name in CLIENTS if name != "openclaw"]
    assert entries(machine, "openclaw") == {}
    assert "install --client openclaw" in report.notes[-1]
    assert "can have it search your chats" in install(machine, launch, ["openclaw"]).notes[0]
    install(machine, launch)
    assert "work-memory" in entries(machine, "openclaw")
    uninstall(machine)
    assert entries(machine, "openclaw") == {}


@pytest.mark.parametrize("joint", ["; ", " && ", " | ", "\n"])
def test_a_hook_line_that_also_runs_the_users_command_stays(home, machine, launch, joint):
    own = {"hooks": [{"command": f"say 'done'{joint}work-memory hook qwen-code"}]}
    write(home, {".qwen/settings.json": json.dumps({"hooks": {"Stop": [own]}})})
    assert uninstall(machine).files == []
    install(machine, replace(launch, python=home / "a;b && c|d/python"))
    install(machine, launch)
    theirs, ours = read_data(home / ".qwen/settings.json")["hooks"]["Stop"]
    assert (theirs, "a;b" in str(ours)) == (own, False)


def test_the_users_own_plugin_of_that_name_stays(home, machine, launch):
    write(home, {".pi/agent/extensions/work-memory.js": "// runs work-memory my way\n"})
    before = snapshot(home)
    assert uninstall(machine).files == []
    assert "was not written by" in install(machine, launch).files[1]["error"]
    uninstall(machine)
    assert snapshot(home) == before


def test_a_folder_that_may_not_be_entered_fails_only_its_client(home, machine, launch, monkeypatch):
    def stat(path, real=os.stat, **options):
        """Permissions do not hold for root, or on Windows."""
        if home / ".continue" in Path(str(path)).parents:
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, **options)

    write(home, SETTINGS)
    monkeypatch.setattr(os, "stat", stat)
    [failed] = [file for file in install(machine, launch).files if "error" in file]
    assert (failed["client"], "check its permissions" in failed["error"]) == ("continue", True)
    assert "work-memory" in entries(machine, "zed")


def test_uninstall_minds_a_broken_file_only_if_it_may_hold_an_entry(home, machine):
    write(home, {".qwen/settings.json": "{broken", ".cursor/mcp.json": '{"mcpServers": {"work-memory": '})
    assert [(file["client"], file["action"]) for file in uninstall(machine).files] == [("cursor", "failed")]


@pytest.mark.parametrize("name", ["qwen-code", "kiro"])
def test_a_hook_that_the_user_switched_off_stays_so(machine, launch, name):
    install(machine, launch, [name])
    [hooks] = known_clients(machine)[name].hooks
    hooks.path.write_text(hooks.path.read_text().replace('"timeout"', '"enabled": false, "timeout"', 1))
    install(machine, replace(launch, python=Path("/elsewhere/python")), [name])
    assert hooks.switched_off(read_data(hooks.path)) == ["SessionStart"]


@pytest.mark.parametrize("opening", ["", "// mine\n"])
def test_droids_hooks_hide_none_of_the_users_and_none_hides_them(home, machine, launch, opening):
    write(home, SETTINGS | {".factory/hooks.json": opening + SETTINGS[".factory/hooks.json"]})
    install(machine, launch, ["factory-droid"])
    first, second = read_data(home / ".factory/hooks.json"), read_data(home / ".factory/settings.json")["hooks"]
    assert {event: len(groups) for event, groups in first.items()} == {"Stop": 2}
    assert (len(second["SessionStart"]), "Stop" in second) == (2, False)


def test_continue_gets_no_main_settings_that_it_did_not_have(home, machine, launch):
    install(machine, launch, ["continue"])
    assert [path.name for path in home.glob(".continue/**/*.*")] == ["work-memory.json"]
    write(home, {".continue/config.yaml": "name: mine\n"})
    install(machine, launch)
    assert "work-memory" in entries(machine, "continue")
    uninstall(machine)
    assert [path.read_text() for path in home.glob(".continue/**/*.*")] == ["name: mine\n"]


def test_continues_empty_main_settings_stay_empty(home, machine, launch):
    write(home, {".continue/config.yaml": "\n"})
    assert [Path(file["path"]).name for file in install(machine, launch).files] == ["work-memory.json"]
