"""Repository identity as a user meets it: real git, a real store."""

import shutil

import pytest
from histories import claude, write
from support import cli, git, make_repo, run

from work_memory.model import Filters, Origin

REMOTE = "https://github.com/acme/api.git"


@pytest.fixture
def note(service):
    return lambda folder, text, **fields: service.store_note(text, origin=Origin(folder=str(folder)), **fields)


@pytest.fixture
def recalled(service):
    return lambda folder: {hit.event.text for hit in service.recall_project(folder=str(folder)).hits}


@pytest.fixture
def chat(service, home):
    def imported(number, folder):
        record = claude(number, "user", f"chat {number}", cwd=str(folder), sessionId=f"s{number}")
        assert service.importer.import_path(write(home / f"chat{number}.jsonl", [record])).imported == 1

    return imported


def test_every_place_of_one_repository_is_one_project(service, home, note, recalled):
    api = make_repo(home / "api", REMOTE)
    (api / "lib").mkdir()
    git(api, "commit", "-q", "--allow-empty", "-m", "Second")
    git(api, "worktree", "add", "-q", home / "worktree")
    git(home, "clone", "-q", api, "clone")
    git(home, "clone", "-q", "--depth=1", api.as_uri(), "shallow")
    git(home / "shallow", "remote", "set-url", "origin", "git@github.com:acme/api")
    places = ["api", "api/lib", "worktree", "clone", "shallow"]
    note(api, "api")
    assert recalled(home / "shallow") == recalled(home / "clone") == {"api"}
    for place in places[1:]:
        note(home / place, place)
    moved = api.rename(home / "moved")
    git(moved, "remote", "set-url", "origin", "git@gitlab.com:new/name.git")
    note(moved, "moved")
    assert [project["name"] for project in service.projects()] == ["api"]
    for place in ("moved/lib", "clone", "shallow"):
        assert recalled(home / place) == {*places, "moved"}


def test_a_project_keeps_its_notes_from_before_git_and_through_an_amended_first_commit(service, home, note, recalled):
    (new := home / "new").mkdir()
    note(new, "before")
    git(new, "init", "-q")
    git(new, "commit", "-q", "--allow-empty", "-m", "First")
    note(new, "first")
    git(new, "commit", "-q", "--allow-empty", "--amend", "-m", "Amended")
    note(new, "amended")
    assert recalled(new) == {"before", "first", "amended"}
    assert len(service.projects()) == 1


def test_repositories_that_took_turns_at_a_path_are_two(home, note, recalled):
    note(make_repo(home / "api"), "old")
    (home / "api").rename(home / "archived")
    note(make_repo(home / "next").rename(home / "api"), "new")
    assert (recalled(home / "archived"), recalled(home / "api")) == ({"old"}, {"new"})


def test_two_of_one_name_are_listed_renamed_and_merged(home, note, recalled):
    one, two = make_repo(home / "one/api"), make_repo(home / "two/api")
    note(one, "alpha")
    note(two, "beta")
    refused = run("search", "--repo-name", "api", check=False)
    assert refused.returncode and str(one) in refused.stderr and str(two) in refused.stderr
    assert "Other repositories have hits" in run("recall-project", "--query", "beta", cwd=one).stderr
    cli("repos", "rename", two, "billing")
    assert sorted(project["name"] for project in cli("repos")) == ["api", "billing"]
    cli("repos", "merge", "api", "billing")
    assert [project["name"] for project in cli("repos")] == ["billing"]
    assert recalled(one) == {"alpha", "beta"}


def test_history_of_a_vanished_folder_is_kept_with_its_project(service, home, note, recalled, chat):
    api = make_repo(home / "api")
    git(api, "worktree", "add", "-q", home / "worktree")
    note(home / "worktree", "note")
    shutil.rmtree(home / "worktree")
    chat(1, home / "worktree/lib")
    chat(2, api / "deleted")
    chat(3, home / "unknown")
    assert recalled(api) == {"note", "chat 1", "chat 2"}
    assert recalled(home / "unknown") == {"chat 3"}


def test_windows_spellings_are_one_project(service, chat):
    for number, folder in enumerate(["Q:\\Src\\Api", "q:/src/api/", "/mnt/q/Src/Api"], 1):
        chat(number, folder)
    assert len(service.projects()) == 1
    assert len(service.search(filters=Filters(repo_paths=["file:///q%3A/src/API"])).hits) == 3


def test_files_match_however_they_were_typed(service, home, note):
    api = make_repo(home / "api")
    write(api / "src/auth.py", "")
    note(api, "absolute", files=[str(api / "src/auth.py")])
    note(api / "src", "nearby", files=["auth.py"])
    note(api, "mentions src\\auth.py:12")
    git(api, "worktree", "add", "-q", home / "worktree")
    for typed in ("src/auth.py", ".\\src\\auth.py", str(api / "src/auth.py"), str(home / "worktree/src/auth.py")):
        assert len(service.search(filters=Filters(files=[typed]), folder=str(api)).hits) == 3, typed
