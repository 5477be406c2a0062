import os
import shutil
from pathlib import Path

import pytest
from support import git, make_repo

from work_memory.doctor.health import check_projects
from work_memory.git.identity import checkout_around, current_branch, identify, silent_mount
from work_memory.git.run import run_git, stream_git
from work_memory.model import Origin
from work_memory.projects import Projects
from work_memory.store.records import repo_record

REMOTE = "https://ann:hunter2@github.com/acme/api.git"
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs symbolic links or a POSIX shell")


@pytest.fixture
def api(home):
    return make_repo(home / "src/api", REMOTE)


def seen(folder, **options):
    return identify(str(folder), **options)


def test_a_checkout_from_any_folder_in_it(api, monkeypatch):
    (api / "lib").mkdir()
    repo = seen(api)
    assert (repo.name, repo.path, repo.remote) == ("api", str(api), "github.com/acme/api")
    assert repo.root_commit == git(api, "rev-parse", "HEAD")
    assert seen(api / "lib") == seen(api / "gone/deep") == seen(api.as_uri()) == seen("~/src/api/") == repo
    monkeypatch.chdir(api / "lib")
    assert seen(".") == repo
    assert repo.key not in (seen("C:\\gone\\api").key, seen("api").key, seen("").key)


def test_worktrees_clones_moves_and_new_remotes_keep_the_key(api, home):
    key = seen(api).key
    git(api, "worktree", "add", "-q", "-b", "fix/login", home / "wt")
    assert (seen(home / "wt").name, seen(home / "wt").path) == ("api", str(home / "wt"))
    assert current_branch(str(home / "wt")) == "fix/login"
    git(home / "wt", "checkout", "-q", "--orphan", "pages")
    git(home / "wt", "commit", "-q", "--allow-empty", "-m", "Pages")
    assert seen(home / "wt").key == key
    git(api, "merge", "-q", "--allow-unrelated-histories", "pages", "-m", "Merge")
    git(home, "clone", "-q", api, "copy")
    git(api, "remote", "set-url", "origin", "git@gitlab.com:new/name.git")
    assert seen(api.rename(home / "moved")).key == seen(home / "copy").key == key


def test_a_shallow_clone_joins_by_its_remote(api, home):
    git(api, "commit", "-q", "--allow-empty", "-m", "Second")
    git(home, "clone", "-q", "--depth=1", api.as_uri(), "shallow")
    git(home / "shallow", "remote", "set-url", "origin", "git@github.com:acme/api")
    assert seen(home / "shallow").root_commit == ""
    assert len(list(Projects(map(repo_record, [seen(api), seen(home / "shallow")])))) == 1


def test_submodules_and_vanished_nested_repositories_are_their_own(api, home):
    library = make_repo(home / "library")
    git(api, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor/lib")
    assert (seen(api / "vendor/lib").key, seen(api / "vendor/lib").name) == (seen(library).key, "lib")
    assert seen(api / "gone", remote="git@host.example:x/y").remote == "host.example/x/y"


def test_dotfiles_at_home_claim_only_the_home(home):
    git(home, "init", "-q")
    git(home, "commit", "-q", "--allow-empty", "-m", "Dotfiles")
    (home / "notes").mkdir()
    assert seen(home).root_commit
    assert (seen(home / "notes").name, seen(home / "notes").root_commit) == ("notes", "")
    assert len(list(Projects(map(repo_record, [seen(home), seen(home / "notes")])))) == 2


def test_foreign_paths_and_names():
    assert seen("Q:\\Src\\Api").key == seen("/mnt/q/src/api/").key != seen("Q:\\Other\\Api").key
    assert seen("Q:\\Src\\Api").name == "Api"
    assert seen("Q:\\a", remote=REMOTE).key == seen("", remote="git@github.com:acme/api").key
    assert seen("Q:\\a", name="typed").key == seen("Q:\\a").key
    assert seen("", name="typed").key != seen("").key == ""
    assert current_branch("Q:\\a") == current_branch("/a\0b") == ""


@pytest.mark.parametrize("packed", [False, True])
def test_an_earlier_sighting_saves_git_only_while_it_holds(api, home, packed, monkeypatch):
    if packed:
        git(api, "gc", "-q", "--prune=now")
    earlier = seen(api)
    known = {earlier.path: earlier}.get
    with monkeypatch.context() as without_git:
        without_git.setenv("PATH", "")
        assert seen(api, known=known) == earlier
        assert (seen(api).root_commit, seen(api).remote) == ("", "github.com/acme/api")
    shutil.move(api, home / "away")
    make_repo(home / "another").rename(api)
    assert seen(api, known=known).root_commit == git(api, "rev-parse", "HEAD") != earlier.root_commit


def test_branches_before_the_first_commit_and_detached(home):
    git(home, "init", "-q", "-b", "trunk", "new")
    before = seen(home / "new")
    assert current_branch(str(home / "new")) == "trunk"
    git(home / "new", "commit", "-q", "--allow-empty", "-m", "First")
    git(home / "new", "checkout", "-q", "--detach")
    assert current_branch(str(home / "new")) == ""
    (project,) = Projects(map(repo_record, [before, seen(home / "new")]))
    assert len(project.places) == 2


@posix_only
def test_symbolic_links(api, home):
    (api / "lib").mkdir()
    (home / "link").symlink_to(api)
    (home / "inner").symlink_to(api / "lib")
    assert seen(home / "link/lib").path == str(home / "link")
    assert seen(home / "link").key == seen(home / "inner").key == seen(api).key


def test_git_ignores_the_variables_of_a_hook_and_reports_failure(api, home, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(make_repo(home / "other") / ".git"))
    assert list(stream_git(api, "log", "--format=%s")) == [f"Start {api}"]
    assert run_git(api, "rev-parse", "--verify", "nothing") is run_git(home / "gone", "status") is None


@posix_only
def test_git_runs_nothing_that_the_repository_configures(api, home):
    (api / ".gitattributes").write_text("* diff=x filter=x\n")
    (api / "a.txt").write_text("one\n")
    git(api, "add", ".")
    git(api, "commit", "-q", "-m", "Add")
    (api / "a.txt").write_text("two\n")
    for key in ("core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean"):
        git(api, "config", key, f"touch {home}/ran; cat")
    git(api, "config", "filter.x.required", "true")
    assert "+one" in run_git(api, "log", "-p")
    assert "+two" in run_git(api, "diff")
    assert run_git(api, "status", "--porcelain") == " M a.txt"
    assert "two" in run_git(api, "blame", "a.txt")
    assert not (home / "ran").exists()


def test_a_clone_of_a_local_folder_has_its_remote_and_upstream_comes_last(api, home):
    git(home, "clone", "-q", api, "my copy")
    git(home, "clone", "-q", (home / "my copy").as_uri(), "second")
    assert seen(home / "second").remote == "github.com/acme/api"
    git(api, "remote", "rename", "origin", "upstream")
    git(api, "remote", "add", "mine", "git@github.com:ann/api")
    assert seen(api).remote == "github.com/ann/api"


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="needs to give a folder to another user")
@pytest.mark.parametrize("packed", [False, True])
def test_a_checkout_that_git_refuses_keeps_its_identity_and_doctor_says_why(api, service, packed):
    git(api, "commit", "-q", "--allow-empty", "-m", "Second")
    if packed:
        git(api, "gc", "-q")
    before = seen(api)
    os.chown(api, 12345, 12345)
    assert run_git(api, "log") is None
    assert seen(api) == before
    service.store_note("note", origin=Origin(folder=str(api)))
    (check,) = check_projects(service)
    assert f'safe.directory "{api}"' in check.detail


def test_a_worktree_whose_git_folder_is_not_answering_is_left_alone(api, home, monkeypatch):
    git(api, "worktree", "add", "-q", worktree := home / "worktree")
    monkeypatch.setattr("work_memory.util.mounts.silent_folder", lambda path: str(api) * Path(path).is_relative_to(api))
    assert silent_mount(str(worktree)) == str(api)
    assert checkout_around(str(worktree)) is run_git(worktree, "log") is None
    assert seen(worktree).root_commit == ""
