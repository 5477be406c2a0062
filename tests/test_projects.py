import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory.errors import InputError
from work_memory.model import Repo
from work_memory.projects import Projects

API = Repo("k-api", "api", "/src/api", "github.com/acme/api", "root-1")
MOVED = Repo("k-api", "api-old", "D:\\Code\\api-old", "gitlab.com/acme/api", "root-1")
SHALLOW = Repo("a-shallow", "build", "/ci/build", "gitlab.com/acme/api")
FOLDER = Repo("a-folder", "lib", "/mnt/d/code/api-old/lib")
OTHER = Repo("k-other", "api", "/other/api", "github.com/zed/api", "root-2")
SUCCESSOR = Repo("k-successor", "api", "/src/api", "", "root-3")
BEFORE_GIT = Repo("a-plain", "api", "/src/api")
ALL = [API, MOVED, SHALLOW, FOLDER, OTHER, SUCCESSOR, BEFORE_GIT]


def test_sightings_join_by_root_remote_and_path():
    (project,) = Projects([API, MOVED, SHALLOW, FOLDER, BEFORE_GIT])
    assert (project.key, project.name) == ("k-api", "api")
    assert project.keys == {"k-api", "a-shallow", "a-folder", "a-plain"}
    assert project.remotes == ["github.com/acme/api", "gitlab.com/acme/api"]


def test_repositories_that_took_turns_at_a_path_stay_apart():
    projects = Projects([API, SUCCESSOR, BEFORE_GIT])
    assert [project.key for project in projects.at("/src/api/lib")] == ["a-plain", "k-api", "k-successor"]


def test_a_known_key_seen_without_git_does_not_join_by_path():
    assert len(list(Projects([API, OTHER, Repo(OTHER.key, "api", API.path)]))) == 2


def test_the_deepest_path_wins_and_a_home_claims_nothing_below():
    nested = Repo("k-nested", "vendor", "/src/api/vendor", "", "root-4")
    dotfiles = Repo("k-dotfiles", "ann", "/home/ann", "", "root-5")
    projects = Projects([API, MOVED, nested, dotfiles, Repo("k-notes", "notes", "/home/ann/notes")])
    assert projects.at("/src/api/vendor/x") == [projects.of("k-nested")]
    assert projects.at("file:///d%3A/code/API-old/x") == [projects.of("k-api")]
    assert projects.at("/src/api-two") == projects.at("/home/ann/else") == []
    assert projects.of("k-notes").keys == {"k-notes"}


@pytest.mark.parametrize("name", ["a-shallow", "API-old", "acme/api", "git@github.com:acme/api.git", "build"])
def test_ways_to_name_a_project(name):
    assert Projects([API, MOVED, SHALLOW, OTHER]).named(name).key == "k-api"


def test_an_ambiguous_name_lists_the_candidates_until_one_is_renamed():
    with pytest.raises(InputError, match=r"(?s)k-api.*/src/api.*k-other.*/other/api"):
        Projects([API, OTHER]).named("API")
    projects = Projects([API, OTHER], renames=[("k-other", "first"), ("k-other", "zed")])
    assert [project.name for project in projects] == ["api", "zed"]
    assert [projects.named(name).key for name in ("api", "zed", "first")] == ["k-api", "k-other", "k-other"]
    assert projects.named("nothing") is projects.named("") is None


def test_a_merge_keeps_the_key_and_name_of_its_target():
    (project,) = Projects([API, OTHER], [("k-api", "k-other")], [("k-other", "kept"), ("k-api", "lost")])
    assert (project.key, project.name, project.keys) == ("k-other", "kept", {"k-api", "k-other"})


KEYS = st.sampled_from([repo.key for repo in ALL] + ["never-seen"])


@given(st.permutations(ALL), st.lists(st.tuples(KEYS, KEYS), max_size=4))
def test_order_never_matters(repos, merges):
    assert list(Projects(repos, merges)) == list(Projects(ALL, merges[::-1]))
