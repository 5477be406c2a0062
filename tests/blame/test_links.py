"""From a commit to its sessions."""

import pytest
from coding_sessions import DAY, HOUR, CodingSession, code, commit_by_hand, dated_git
from support import git, make_repo

from work_memory.errors import NotFoundError
from work_memory.model import Filters


def test_a_session_that_made_the_commit(session, behind):
    session("tax").edit("src/tax.py", code("tax")).commit("Add the tax")
    assert behind() == [("tax", "commit")]
    assert behind("HEAD~") == []


def test_a_session_that_only_names_a_commit_did_not_make_it(shop, session, behind):
    commit = commit_by_hand(shop, 5, "Add the tax", {"src/tax.py": code("tax")})
    session("reader").run(f"git show {commit[:8]}", f"commit {commit}").say(f"Commit {commit[:8]} adds the tax.")
    assert behind() == []


def test_time_and_files_alone_name_nobody(shop, session, behind):
    session("tax").edit("src/tax.py", code("tax")).commit("Add the tax")
    commit_by_hand(shop, 30, "Add the rate", {"src/tax.py": code("tax") + code("rate")})
    assert behind() == []


def test_the_subject_outlasts_a_rebase(shop, session, behind):
    git(shop, "checkout", "-b", "work")
    (shop / "logo.bin").write_bytes(b"\0\1")
    session("logo").commit("Add the logo", quiet=True)
    git(shop, "checkout", "main")
    commit_by_hand(shop, DAY, "Add the rate", {"src/rate.py": code("rate")})
    dated_git(shop, 9 * DAY, "rebase", "main", "work")
    assert behind() == [("logo", "subject")]


def test_a_subject_that_recurs_later_is_another_commit(shop, session, behind):
    session("tax").edit("src/tax.py", code("tax")).commit("Fix the lint errors")
    commit_by_hand(shop, 5 * HOUR, "Fix the lint errors", {"src/rate.py": code("rate")})
    assert behind() == []


def test_lines_outlast_an_amendment_and_a_rename(shop, session, behind):
    session("tax").edit("src/tax.py", code("tax")).commit("Add the tax")
    git(shop, "mv", "src/tax.py", "src/duty.py")
    dated_git(shop, 3 * DAY, "commit", "--amend", "-m", "Charge duty")
    assert behind() == [("tax", "lines")]


def test_a_small_edit_that_was_amended_in_by_hand(shop, session, behind, ranges):
    session("tax").edit("src/tax.py", code("tax", 40)).commit("Add the tax")
    session("mender", 3 * DAY).edit("src/tax.py", code("rate", 1))
    dated_git(shop, 3 * DAY + 60, "commit", "-a", "--amend", "--no-edit")
    assert behind() == [("tax", "subject"), ("mender", "lines")]
    assert ranges("src/tax.py") == [(1, 40, "tax"), (41, 41, "mender")]


def test_a_squash_has_all_its_sessions(shop, session, behind):
    git(shop, "checkout", "-b", "work")
    session("tax").edit("src/tax.py", code("tax", 40)).commit("Add the sales tax")
    session("rate", HOUR).edit("src/rate.py", code("rate", 2)).commit("Add the tax rate")
    session("opener", DAY).run("gh pr create --fill", "https://github.com/acme/shop/pull/7")
    git(shop, "checkout", "main")
    git(shop, "merge", "--squash", "work")
    commit_by_hand(shop, 9 * DAY, "Taxes (#7)\n\n* Add the sales tax\n\n* Add the tax rate")
    assert behind() == [("tax", "squashed"), ("rate", "squashed"), ("opener", "pull-request")]


def test_the_author_comes_before_a_session_that_only_committed(session, behind):
    session("author").edit("src/tax.py", code("tax"))
    session("committer", HOUR).commit("Add the tax")
    assert behind() == [("author", "lines"), ("committer", "commit")]


def test_removed_lines_and_here_documents_count(shop, session, behind):
    session("remover").edit("src/basket.py", "", code("basket", 5))
    commit_by_hand(shop, 60, "Trim the basket")
    session("shell", HOUR).run(f"cat > src/tax.py <<'EOF'\n{code('tax')}EOF")
    commit_by_hand(shop, 5 * DAY, "Add the tax", {"src/tax.py": code("tax")})
    assert (behind("HEAD~"), behind()) == ([("remover", "lines")], [("shell", "lines")])


def test_lines_too_short_to_compare_need_every_file_just_before(shop, session, behind):
    session("ignore").edit(".gitignore", ".tmp\n")
    commit_by_hand(shop, 60, "Ignore .tmp")
    commit_by_hand(shop, HOUR, "Ignore dist", {".gitignore": ".tmp\ndist\n"})
    assert (behind("HEAD~"), behind()) == ([("ignore", "files")], [])


def test_an_old_stray_line_a_later_edit_and_another_project_are_no_evidence(home, shop, session, behind):
    session("old").edit("src/tax.py", code("tax", 2))
    CodingSession(home, "other", make_repo(home / "other"), 5 * DAY).ask("Tax").edit("src/tax.py", code("tax"))
    commit = commit_by_hand(shop, 5 * DAY + 60, "Add the tax", {"src/tax.py": code("tax")})
    session("later", 6 * DAY).edit("src/tax.py", code("tax"))
    assert behind(commit) == []


def test_a_range_and_a_merge_tell_the_story_of_a_branch(shop, service, session, behind):
    git(shop, "checkout", "-b", "work")
    session("tax").edit("src/tax.py", code("tax", 20)).commit("Add the tax")
    commit_by_hand(shop, 60, "Add notes", {"notes.md": code("notes", 3)})
    session("rate", HOUR).edit("src/rate.py", code("rate")).commit("Add the rate")
    assert sorted(behind("main..work")) == [("rate", "commit"), ("tax", "commit")]
    commits = service.blame_commits("main..work").commits
    assert [(each["subject"], each["session_ids"]) for each in commits] == [
        ("Add the tax", ["tax"]),
        ("Add notes", []),
        ("Add the rate", ["rate"]),
    ]
    git(shop, "checkout", "main")
    dated_git(shop, 2 * HOUR, "merge", "--no-ff", "work")
    assert behind() == [("tax", "lines"), ("rate", "lines")]


@pytest.mark.parametrize("revision", ["nowhere", "--all", "--output=x..y", "", "main..nowhere", "a\0b"])
def test_a_bad_revision_is_an_error(shop, behind, revision):
    with pytest.raises(NotFoundError, match="no commit or range"):
        behind(revision)
    assert git(shop, "status", "--porcelain") == ""


def test_a_forgotten_session_is_named_no_more(service, session, behind):
    session("tax").edit("src/tax.py", code("tax")).commit("Add the tax")
    assert behind() == [("tax", "commit")]
    service.forget(service.preview_forget(filters=Filters(session_ids=["tax"])))
    assert behind() == []
