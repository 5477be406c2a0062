"""A repository that was stored and then excluded is named by no page, command or tool, even when asked for by key."""

import json
import os

import click
import pytest
from click.testing import CliRunner
from histories import claude, write
from serving import Caller
from starlette.testclient import TestClient
from stores import configure
from support import cli, git, make_repo

from work_memory.cli.top_level import work_memory
from work_memory.errors import WorkMemoryError
from work_memory.knowledge.brief import BriefRequest
from work_memory.knowledge.statement import Statement
from work_memory.mcp_server.resources import STATUS
from work_memory.model import Origin, derive_id
from work_memory.web.app import build_app
from work_memory.web.auth import Keys

CANARY = "zq7canary"
EXCLUSION = f"[exclude]\nrepos = ['{CANARY}', '~/{CANARY}-client']"


@pytest.fixture
def keys(service, home):
    """Excludes a repository, a namesake of `shop` and a clone of `shop`. Gives the keys of the first two."""
    shop, client = make_repo(home / "shop"), home / f"{CANARY}-client"
    git(home, "clone", "-q", shop, client / "clone/shop")
    git(client / "clone/shop", "remote", "remove", "origin")
    hidden = [make_repo(home / CANARY, f"https://example.com/acme/{CANARY}.git"), make_repo(client / "shop")]
    for folder in (shop, client / "clone/shop", *hidden):
        chat = claude(1, "user", "Round the tax down", cwd=str(folder), sessionId=derive_id(folder))
        spelled = "-".join(folder.parts[-3:])
        write(home / ".claude/projects" / spelled / "chat.jsonl", [chat | {"uuid": derive_id(folder, 1)}, "no JSON"])
        origin = Origin(folder=str(folder))
        service.knowledge.remember(Statement(f"Tax rule {derive_id(folder)}", "convention"), origin)
        service.knowledge.log_given(service.knowledge.brief(BriefRequest(), origin), "codex", "start")
    service.importer.run()
    found = [service.project(str(each)).key for each in hidden]
    configure(service, EXCLUSION)
    return found


def test_no_page_names_it(service, keys):
    app = build_app(service, Keys("token"))
    client = TestClient(app, base_url="http://127.0.0.1:8737")
    client.get("/", params={"token": "token"})
    tabs = ["", "/sessions", "/knowledge", "/timeline", "/review", "/given", "/brief", "/code"]
    for key in keys:
        for tab in tabs:
            page = client.get(f"/repos/{key}{tab}")
            assert (page.status_code, CANARY in page.text) == (404, False), tab
    for name in ("", "shop", *keys):
        for path in ("/", "/repos", "/repos/shop", "/search", "/sessions", "/knowledge", "/review", "/given"):
            page = client.get(path, params={"repo": name, "q": "tax"})
            assert CANARY not in page.text, (path, name)
            assert name in keys or page.status_code == 200, (path, name)


def printed(*words):
    result = CliRunner().invoke(work_memory, words)
    assert isinstance(result.exception, WorkMemoryError | SystemExit | None), result.exception
    return result.output + str(result.exception)


def commands_taking(option, group=work_memory, above=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if any(option in each.opts for each in command.params):
            needed = ["tax" for each in command.params if isinstance(each, click.Argument)]
            yield [*above, name, *needed]
        if isinstance(command, click.Group):
            yield from commands_taking(option, command, (*above, name))


def test_no_command_names_it(service, keys):
    commands = [each for each in commands_taking("--repo-name") if each[0] != "forget"]
    assert len(commands) > 30
    asked = [[*words, "--repo-name", name] for name in (*keys, "shop") for words in commands]
    asked += [["repos", "rename", key, "other"] for key in keys] + [["repos", "split", key] for key in keys]
    asked += [["repos", "merge", "shop", keys[0]], ["repos", "split", "shop"], ["repos", "rename", "shop", "shop"]]
    asked += [["repos"], ["status"], ["doctor"], ["discover-sources"], ["recap"], ["export"]]
    assert [" ".join(words) for words in asked if CANARY in printed(*words)] == []
    assert [each["path"].endswith(f"home-shop{os.sep}chat.jsonl") for each in cli("discover-sources")] == [True]


def test_no_tool_names_it(service, keys):
    caller = Caller(service)
    tools = caller.using(lambda client: client.list_tools()).tools
    leaking = []
    for tool in (each for each in tools if not each.name.startswith("import_")):
        schema = tool.input_schema
        needed = {name: "tax" for name in ("query", *schema.get("required", ())) if name in schema["properties"]}
        names = [{"repo_name": name} for name in (*keys, "shop") if "repo_name" in schema["properties"]]
        for named in ({}, *names):
            if CANARY in caller.raw(tool.name, **needed, **named).content[0].text:
                leaking.append((tool.name, named))
    assert leaking == []
    status = caller.using(lambda client: client.read_resource(STATUS.uri)).contents[0].text
    assert (json.loads(status)["repos"], CANARY in status) == (1, False)


def test_it_can_still_be_erased_by_name_or_brought_back(service, keys):
    assert cli("forget", "--repo-name", CANARY, "--yes")["hidden"] >= 2
    configure(service, "")
    assert service.project(keys[1]).name == "shop"
