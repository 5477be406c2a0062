import pytest
from support import git, make_repo

from work_memory.knowledge.brief import BriefRequest
from work_memory.knowledge.statement import Statement
from work_memory.model import Origin


@pytest.fixture
def repo(home, monkeypatch):
    """A repository that is the working directory."""
    folder = make_repo(home / "billing")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def commit(repo):
    def make(message, files=None):
        for name, text in (files or {}).items():
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).write_text(text, encoding="utf-8")
        git(repo, "add", "-A")
        git(repo, "commit", "-q", "--allow-empty", "-m", message)
        return git(repo, "rev-parse", "HEAD")

    return make


@pytest.fixture
def knowledge(service, repo):
    return service.knowledge


@pytest.fixture
def remember(knowledge):
    def say(text, kind="decision", origin=Origin(), **details):
        return knowledge.remember(Statement(text, kind, **details), origin)

    return say


@pytest.fixture
def brief(knowledge):
    return lambda task="", origin=Origin(), **request: knowledge.brief(BriefRequest(task, **request), origin)
