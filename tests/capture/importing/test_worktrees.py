import pytest
from histories import claude, write


@pytest.mark.parametrize(
    ("main", "worktree", "projects"),
    [
        ("/gone/shop", "/gone/shop/.worktrees/tax", 1),
        ("/gone/shop", "/gone/shop/.claude/worktrees/tax/src", 1),
        ("/gone/shop", "/gone/shop.worktrees/tax", 1),
        ("Q:\\gone\\shop", "Q:\\gone\\shop\\.worktrees\\tax", 1),
        ("/gone/shop", "/gone/shop/docs/worktrees/tax", 2),
        ("/home/nobody", "/home/nobody/.worktrees/tax", 2),
    ],
)
def test_a_removed_worktree_joins_the_project_that_its_place_names(service, home, main, worktree, projects):
    log = [claude(1, "user", "Add tax", cwd=main), claude(2, "user", "Test tax", cwd=worktree, sessionId="s2")]
    service.importer.import_path(write(home / "a.jsonl", log))
    assert len({event.repo_key for event in service.events()}) == projects
