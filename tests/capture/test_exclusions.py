import pytest
from support import git, make_repo

from work_memory.capture.exclusions import Exclusions
from work_memory.capture.identity import identify
from work_memory.config import Config
from work_memory.model import Repo


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("*.env", ["prod.env", "/a/b/.env", "C:\\x\\A.ENV"], ["a.envy", "env"]),
        ("secrets/**", ["secrets", "secrets/a/b", "/src/app/secrets/a"], ["my-secrets/a"]),
        ("./private/", ["/a/private/b"], ["/a/privateer"]),
        ("/src/*/keys", ["/src/a/keys/b"], ["/src/a/b/keys", "/x/src/a/keys"]),
        ("/src/**/*.pem", ["/src/a.pem", "/src/a/b/c.pem"], ["/lib/a.pem"]),
        ("Q:\\Clients\\", ["/mnt/q/clients/a", "file:///q%3A/Clients"], ["R:\\Clients"]),
        ("~/clients", ["~/clients/a"], ["/clients"]),
        ("app/[id]/k[0-9]", ["app/[id]/k1", "app/i/k2"], ["app/x/k1", "app/i/kx"]),
    ],
)
def test_path_patterns(pattern, inside, outside):
    exclusions = Exclusions(Config(exclude_paths=[pattern]))
    assert list(filter(exclusions.path, inside + outside)) == inside


def test_a_relative_file_starts_at_its_base():
    assert Exclusions(Config(exclude_paths=["/src/api/keys"])).path("keys/a.txt", "/src/api")


@pytest.mark.parametrize("entry", ["API", "a*", "acme/api", "github.com/acme", "git@github.com:acme/api.git", "/src"])
def test_repositories_by_name_remote_or_folder(entry):
    exclusions = Exclusions(Config(exclude_repos=[entry]))
    assert exclusions.repo(Repo("1", "api", "/src/api", "github.com/acme/api"))
    assert not exclusions.repo(Repo("2", "web", "/other/web", "github.com/zed/web"))


@pytest.mark.parametrize("config", [Config(exclude_repos=["~/clients/api"]), Config(exclude_paths=["~/clients"])])
def test_a_worktree_goes_with_its_main_checkout(home, config):
    git(make_repo(home / "clients/api"), "worktree", "add", "-q", home / "wt")
    assert Exclusions(config).repo(identify(str(home / "wt"), name="typed"))


def test_sources():
    exclusions = Exclusions(Config(exclude_sources=["Claude Code", "vscode"]))
    assert list(filter(exclusions.source, ["claude-code", "claude-ai", "vscode-copilot", "codex"])) == [
        "claude-code",
        "vscode-copilot",
    ]


def test_nothing_is_excluded_by_default():
    exclusions = Exclusions(Config())
    assert not (exclusions.source("") or exclusions.path("a") or exclusions.repo(Repo("1", "a", "/a")))
