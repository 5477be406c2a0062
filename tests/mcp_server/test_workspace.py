import pytest
from mcp import types
from serving import MODES, Caller, roots_of
from support import git, make_repo


@pytest.fixture
def api(home):
    return make_repo(home / "my api é")


@pytest.fixture
def web(home):
    return make_repo(home / "web")


def filed_under(call, **arguments):
    return call("store_memory_note", text="note", **arguments)["repo_name"]


@pytest.mark.parametrize("mode", MODES)
def test_each_signal_outranks_the_later_ones(service, home, monkeypatch, mode):
    names = ("cwd", "cursor", "claude", "root", "codex", "argument")
    cwd, cursor, claude, root, codex, argument = (make_repo(home / name) for name in names)
    plain, with_roots = Caller(service, mode=mode), Caller(service, mode=mode, list_roots_callback=roots_of(root))
    meta = {"x-codex-turn-metadata": {"workspaces": {str(codex): {}}}}
    monkeypatch.chdir(cwd)
    found = [filed_under(plain)]
    for variable, folder in (("WORKSPACE_FOLDER_PATHS", cursor), ("CLAUDE_PROJECT_DIR", claude)):
        monkeypatch.setenv(variable, str(folder))
        found.append(filed_under(plain))
    found += [filed_under(with_roots), filed_under(with_roots, meta=meta)]
    found.append(filed_under(with_roots, meta=meta, repo_path=str(argument)))
    assert tuple(found) == names


@pytest.mark.parametrize("mode", MODES)
def test_roots_are_asked_for_only_when_needed(service, api, web, mode):
    asked = []
    call = Caller(service, mode=mode, list_roots_callback=roots_of(api, asked=asked))
    filed_under(call, repo_path=str(web))
    assert call("search_memory")["count"] == 1
    assert not asked
    assert filed_under(call) == filed_under(call, repo_path=".") == api.name
    assert {each["repo_name"] for each in call("recall_project_memory")["results"]} == {api.name}
    assert service.status()["events"] == 3


def test_an_unknown_window_is_said_and_never_guessed(service, api, monkeypatch):
    at_home = Caller(service, list_roots_callback=roots_of())
    assert "repo_path" in at_home.refused("store_memory_note", text="note")
    monkeypatch.chdir(api)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(api))
    shared = Caller(service, shared=True)
    assert "not known" in shared.refused("store_memory_note", text="note", repo_name=" ")
    assert "not known" in shared.refused("store_memory_note", text="note", repo_path=".")
    assert service.status()["events"] == 0
    stored = shared("store_memory_note", text="note", repo_name=api.name)["stored"]
    assert service.show(stored).event.repo_path == ""
    recalled = shared("recall_project_memory")
    assert recalled["count"] == 1
    assert "not known" in recalled["notes"][0]


def test_a_client_that_fails_to_tell_its_roots_has_none(service, api, monkeypatch):
    async def fail(_):
        return types.ErrorData(code=types.INTERNAL_ERROR, message="no")

    monkeypatch.chdir(api)
    assert filed_under(Caller(service, mode="legacy", list_roots_callback=fail)) == api.name


def test_a_workspace_of_several_repositories(service, api, web, monkeypatch):
    call = Caller(service, list_roots_callback=roots_of(api, web))
    assert "several" in call.refused("store_memory_note", text="note")
    (web / "app.js").touch()
    assert filed_under(call, files=["app.js"]) == "web"
    assert filed_under(call, files=[str(api / "new.py")]) == api.name
    assert call("recall_project_memory")["count"] == 2
    assert filed_under(call, repo_name="WEB") == "web"
    assert filed_under(call, repo_name=api.name) == api.name
    assert len(service.projects()) == 2
    monkeypatch.chdir(web)
    assert filed_under(call) == "web"


def test_a_name_finds_its_folder_in_the_workspace_before_it_has_history(service, api, web):
    stored = Caller(service, list_roots_callback=roots_of(api, web))("store_memory_note", text="x", repo_name="web")
    assert service.show(stored["stored"]).event.branch == "main"


def test_worktrees_of_one_repository_are_one_window(service, web, home):
    git(web, "worktree", "add", "-q", home / "web-fix")
    assert filed_under(Caller(service, list_roots_callback=roots_of(web, home / "web-fix"))) == "web"
