"""Folders that are gone join the project that has their work."""

import pytest
from coding_sessions import DAY, CodingSession, code, commit_by_hand
from histories import write
from support import git, make_repo

from work_memory.model import Filters
from work_memory.projects.worktree_layouts import family_of

FILES = {f"src/{name}.py": code(name) for name in ("basket", "price", "stock")}
CONDUCTOR = "/Users/ann/conductor/workspaces"


@pytest.fixture
def shop(home, monkeypatch):
    folder = make_repo(home / "shop", "https://example.com/acme/shop")
    commit_by_hand(folder, -1000, "Add the shop", FILES)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def gone(home, shop):
    """A session whose work is done in the shop, and whose transcript names a folder that is not there."""
    return lambda name, path, folder=shop: CodingSession(home, name, folder, 0, path).ask(f"Work on {name}")


def sessions_here(service):
    service.importer.run()
    return sorted(each["session_id"] for each in service.sessions(Filters(repo_paths=["."])))


def test_a_commit_or_the_edited_lines_join_a_folder(shop, gone, service):
    gone("committed", "/old/one").edit("a.txt", "a\n").commit("Add a")
    gone("edited", "/old/two").edit("src/tax.py", code("tax"))
    gone("few", "/old/three").edit("src/rate.py", code("rate", 3))
    commit_by_hand(shop, DAY, "Squash")
    assert sessions_here(service) == ["committed", "edited"]
    assert service.blame("src/tax.py:1").sessions[0].event.repo_name == "shop"


def test_a_worktree_that_git_still_lists(home, shop, gone, service):
    git(shop, "worktree", "add", home / "spare")
    (home / "spare").rename(home / "moved")
    gone("talk", str(home / "spare")).say("Hello.")
    assert sessions_here(service) == ["talk"]


def test_a_name_alone_joins_nothing(home, gone, service):
    other = make_repo(home / "other")
    gone("named", "/old/shop", other).edit("src/basket.py", code("other")).commit("Add another basket")
    gone("laid-out", f"{CONDUCTOR}/shop/oslo", other).edit("lib/thing.py", code("thing"))
    assert sessions_here(service) == []


def test_a_layout_joins_with_a_sibling_or_with_the_files(gone, service):
    gone("proven", f"{CONDUCTOR}/old-name/oslo").edit("src/tax.py", code("tax")).commit("Add the tax")
    gone("sibling", f"{CONDUCTOR}/old-name/lima").say("Hello.")
    gone("namesake", f"{CONDUCTOR}/old-name/rome").say("See lib/a.rb, lib/b.rb and lib/c.rb.")
    gone("reader", "/Users/ann/.codex/worktrees/1a2b/shop").say(f"See {' and '.join(FILES)} for that.")
    assert sessions_here(service) == ["proven", "reader", "sibling"]


def test_the_repository_may_be_seen_later(home, shop, gone, service, monkeypatch):
    gone("tax", "/old/one").edit("src/tax.py", code("tax")).commit("Add the tax")
    monkeypatch.chdir(home)
    service.importer.run()
    monkeypatch.chdir(shop)
    assert sessions_here(service) == ["tax"]


@pytest.mark.parametrize("is_fork_excluded", [False, True])
def test_work_that_two_projects_have_joins_neither(home, shop, gone, service, is_fork_excluded):
    gone("tax", "/old/one").edit("src/tax.py", code("tax")).commit("Add the tax")
    git(home, "clone", shop, "fork")
    git(home / "fork", "remote", "set-url", "origin", "https://example.com/ann/fork")
    CodingSession(home, "in-fork", home / "fork").ask("Hello")
    if is_fork_excluded:
        write(service.paths.config, '[exclude]\nrepos = ["fork"]\n')
    assert sessions_here(service) == []


def test_a_join_syncs_and_a_split_undoes_it_for_good(gone, machine, folder):
    gone("tax", "/old/one").edit("src/tax.py", code("tax")).commit("Add the tax")
    gone("rate", "/old/two").edit("src/rate.py", code("rate")).commit("Add the rate")
    first, second, third = machine("first", folder), machine("second"), machine("third")
    assert sessions_here(first) == ["rate", "tax"]
    assert first.split_project("/old/one").paths == ["/old/one"]
    assert sessions_here(first) == ["rate"]
    assert sessions_here(second) == ["rate", "tax"]  # It finds the join by itself, after the split.
    for each in (second, first, third, second):
        each.sync.exchange(folder)
    assert first.projects() == second.projects() == third.projects()
    assert sessions_here(second) == sessions_here(third) == ["rate"]


def test_a_checkout_can_still_be_split_from_its_clone(home, shop, gone, service):
    gone("tax", "/old/one").edit("src/tax.py", code("tax")).commit("Add the tax")
    service.importer.run()
    git(home, "clone", shop, "copy")
    CodingSession(home, "in-copy", home / "copy").ask("Hello")
    assert sessions_here(service) == ["in-copy", "tax"]
    assert service.split_project(str(home / "copy")).paths == [str(home / "copy")]
    assert sessions_here(service) == ["tax"]


def test_a_folder_that_the_user_merged_stays_there(home, shop, gone, service, monkeypatch):
    gone("tax", "/old/one").edit("src/tax.py", code("tax")).commit("Add the tax")
    CodingSession(home, "other", make_repo(home / "other")).ask("Hello")
    monkeypatch.chdir(home)
    service.importer.run()
    service.merge_projects("/old/one", "other")
    monkeypatch.chdir(shop)
    assert sessions_here(service) == []


def test_an_excluded_repository_takes_no_folder_and_hides_those_it_has(gone, service, machine, folder):
    gone("tax", "/old/one").edit("src/tax.py", code("tax")).commit("Add the tax")
    strict, receiver, excluding = machine("strict"), machine("receiver"), '[exclude]\nrepos = ["acme/shop"]\n'
    write(strict.paths.config, excluding)
    strict.importer.run()
    assert [each["paths"] for each in strict.projects()] == [["/old/one"]]
    assert sessions_here(service) == ["tax"]
    write(receiver.paths.config, excluding)
    for each in (service, receiver):
        each.sync.exchange(folder)
    write(service.paths.config, excluding)
    assert service.search("tax").hits == receiver.search("tax").hits == []


@pytest.mark.parametrize(
    "path",
    [
        "/Users/ann/conductor/workspaces/shop/oslo",
        r"C:\Users\Ann\.cursor\worktrees\Shop\a1b",
        "/home/ann/.codex/worktrees/1a2b/shop",
        "/home/ann/.claude-worktrees/shop/brave-fox",
        "/src/shop/.claude/worktrees/fix",
        "/src/shop/.worktrees/fix",
        "/src/shop.worktrees/fix",
    ],
)
def test_layouts(path):
    assert family_of(path).repo == "shop"
    assert family_of("/src/shop") is None
