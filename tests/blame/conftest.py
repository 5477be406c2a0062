import pytest
from coding_sessions import CodingSession, code, commit_by_hand
from support import make_repo


@pytest.fixture
def shop(home, monkeypatch):
    folder = make_repo(home / "shop")
    commit_by_hand(folder, -1000, "Add the basket", {"src/basket.py": code("basket")})
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def session(home, shop):
    return lambda name, second=0: CodingSession(home, name, shop, second).ask(f"Please do the work of {name}")


@pytest.fixture
def behind(service):
    """Each session behind a commit, with the kind of its evidence."""

    def found(revisions="HEAD"):
        service.importer.run()
        return [(each.event.session_id, each.kind) for each in service.blame_commits(revisions).sessions]

    return found


@pytest.fixture
def ranges(service):
    def found(place):
        service.importer.run()
        return [(each.start, each.end, each.session_id) for each in service.blame(place).ranges]

    return found
