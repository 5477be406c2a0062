"""Repository identity as a user meets it: real git, a real store."""

import shutil

import pytest
from histories import claude, write
from stores import merge, texts
from support import cli, git, make_repo, run

from work_memory.cli.commands.repos import fork_notes
from work_memory.errors import NotFoundError
from work_memory.knowledge.statement import Statement
from work_memory.model import Filters, Origin
from work_memory.service import MemoryService
from work_memory.store import records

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
    git(api, "remote", "set-url", "origin", "git@gitlab.com:new/name.git")
    note(api, "api")
    moved = api.rename(home / "moved")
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


@pytest.fixture
def clone(home):
    template = make_repo(home / "starter", "https://github.com/vendor/starter")
    write(template / "CLAUDE.md", "# Rules\n\nAlways run the linter before you commit anything.\n")
    git(template, "add", ".")
    git(template, "commit", "-q", "-m", "Add rules")

    def cloned(name):
        git(home, "clone", "-q", template, f"{name}/site")
        return home / name / "site"

    return cloned


def repoint(folder):
    git(folder, "remote", "set-url", "origin", f"git@github.com:{folder.parent.name}/site.git")
    return folder


def test_two_clones_of_a_template_are_apart_until_merged(service, clone, note, recalled):
    acme, globex = repoint(clone("acme")), repoint(clone("globex"))
    first = note(acme, "acme")
    assert recalled(globex) == set()
    assert note(globex, "globex").session_id != first.session_id
    assert (recalled(acme), recalled(globex)) == ({"acme"}, {"globex"})
    one, other = cli("repos")
    assert one["likely_forks"] == [{"name": "site", "key": other["key"]}]
    assert all(each["key"] in next(fork_notes([one, other])) for each in (one, other))
    for part in (acme, "acme/site"):
        cli("repos", "merge", acme, globex)
        assert recalled(acme) == {"acme", "globex"}
        assert cli("repos", "split", part)["paths"] == [str(acme)]
        assert recalled(acme) == {"acme"}
    assert "only one part" in run("repos", "split", acme, check=False).stderr
    cli("repos", "rename", globex, "kept")
    cli("forget", "--repo", "github.com/acme/site", "--yes")
    assert [(each["name"], each["events"]) for each in service.projects()] == [("kept", 1)]
    assert b"acme" not in service.paths.archive.read_bytes()


def test_a_local_clone_leaves_its_source_when_it_gets_a_remote(home, clone, note, recalled):
    note(home / "starter", "starter")
    note(acme := clone("acme"), "acme")
    assert recalled(acme) == {"starter", "acme"}
    assert recalled(repoint(acme)) == {"acme"}


@pytest.mark.parametrize("origin", ["https://github.com/vendor/starter", "../gone"])
def test_clones_that_were_used_before_they_were_repointed_come_apart_at_once(service, clone, note, recalled, origin):
    acme, globex = clone("acme"), clone("globex")
    for folder in (acme, globex):
        git(folder, "remote", "set-url", "origin", origin)
    note(acme, "acme")
    note(globex, "globex")
    repoint(acme), repoint(globex)
    assert (recalled(acme), recalled(globex)) == ({"acme"}, {"globex"})
    note(acme, "more")
    assert len(service.preview_forget(filters=Filters(repo_names=["acme/site"])).event_ids) == 2
    service.importer.run()
    assert len(service.projects()) == 2


def test_a_split_takes_a_checkout_with_its_worktrees(home, clone, note, recalled):
    acme = clone("acme")
    git(acme, "worktree", "add", "-q", home / "worktree")
    for folder in (acme, home / "worktree", home / "starter"):
        note(folder, folder.name)
    cli("repos", "split", ".", cwd=acme)
    assert (recalled(acme), recalled(home / "starter")) == ({"site", "worktree"}, {"starter"})


def test_each_fork_mines_its_own_items_once(clone):
    forks = repoint(clone("acme")), repoint(clone("globex"))
    assert [cli("mine", cwd=fork)["added"] for fork in forks * 2] == [1, 1, 0, 0]


def test_a_plain_folder_passes_nothing_down_and_a_slip_selects_nothing(service, home, note, recalled):
    documents, api = home / "Documents", make_repo(home / "api")
    for folder in (documents / "client", api / "lib"):
        folder.mkdir(parents=True)
    note(documents, "salary")
    note(api, "api")
    assert (recalled(documents / "client"), recalled(api / "lib")) == (set(), {"api"})
    for path in (documents / "client", documents / "typo", api / "typo"):
        with pytest.raises(NotFoundError):
            service.preview_forget(filters=Filters(repo_paths=[str(path)]), folder=str(api))
        with pytest.raises(NotFoundError):
            service.rename_project(str(path), "other")
    assert service.project(str(api / "lib")).name == "api"


def test_a_chat_on_a_mount_that_is_not_answering_waits(service, home, note, monkeypatch):
    old, local = make_repo(home / "nas/old"), make_repo(home / "local")
    note(old, "before")
    for number, folder in enumerate((old, local), 1):
        record = claude(number, "user", f"chat {number}", cwd=str(folder), sessionId=f"s{number}")
        write(home / f".claude/projects/p/s{number}.jsonl", [record])
    with monkeypatch.context() as patched:
        nas = str(home / "nas")
        patched.setattr("work_memory.util.mounts.silent_folder", lambda path: nas * str(path).startswith(nas))
        report = service.importer.run()
        assert report.by_repo == {"local": 1}
        assert [nas in problem["path"] + problem["reason"] for problem in report.problems] == [True, True]
        assert len(service.search(filters=Filters(repo_paths=[str(old)])).hits) == 1
    assert service.importer.run().by_repo == {"old": 1}


def test_merges_and_splits_reach_other_machines(service, home, clone, note):
    acme, globex = repoint(clone("acme")), repoint(clone("globex"))
    note(acme, "acme")
    note(globex, "globex")
    with MemoryService(home / "other") as other:
        service.merge_projects(str(acme), str(globex))
        other.restore(service.backup(home / "first"))
        assert len(other.projects()) == 1
        other.split_project("acme/site")
        service.restore(other.backup(home / "second"))
        assert len(service.projects()) == 2
        assert service.projects() == other.projects()


def test_a_turn_in_another_checkout_belongs_to_its_project(service, home):
    shop, ledger = make_repo(home / "shop"), make_repo(home / "ledger")
    folders = {"start": shop, "nested": make_repo(shop / "vendor"), "plain": home, "moved": ledger}
    turns = [claude(number, "user", text, cwd=str(folders[text])) for number, text in enumerate(folders, 1)]
    service.importer.import_path(write(home / "s1.jsonl", turns))
    assert texts(service, repo_names=["shop"]) == ["nested", "plain", "start"]
    assert texts(service, repo_names=["ledger"]) == ["moved"]


def test_an_item_is_not_outdated_by_one_of_another_project(service):
    one, other = (service.knowledge.remember(Statement(name), Origin(repo_name=name)).item.id for name in ("a", "b"))
    merge(service, records.change_record("c1", "supersede", one, 1, "user", {"by": other}))
    assert texts(service) == ["a", "b"]
    service.merge_projects("a", "b")
    assert texts(service) == ["b"]
