import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from work_memory.errors import InputError
from work_memory.model import Repo
from work_memory.projects import Projects
from work_memory.store.records import change_record, repo_record

API = Repo("k-api", "api", "/src/api", "github.com/acme/api", "root-1")
REPOINTED = Repo("k-api", "api", "/src/api", "gitlab.com/acme/api", "root-1")
MOVED = Repo("k-api", "api-old", "D:\\Code\\api-old", "gitlab.com/acme/api", "root-1")
SHALLOW = Repo("a-shallow", "build", "/ci/build", "gitlab.com/acme/api")
FOLDER = Repo("a-folder", "lib", "/mnt/d/code/api-old/lib")
OTHER = Repo("k-other", "api", "/other/api", "github.com/zed/api", "root-2")
SUCCESSOR = Repo("k-successor", "api", "/src/api", "", "root-3")
BEFORE_GIT = Repo("a-plain", "api", "/src/api")


def clone(name, remote=""):
    """A checkout of one template."""
    return Repo("k-site", name, f"/src/{name}", remote and f"host.example/{remote}/site", "root-site")


ACME, GLOBEX = clone("acme", "acme"), clone("globex", "globex")
ALL = [API, REPOINTED, MOVED, SHALLOW, FOLDER, OTHER, SUCCESSOR, BEFORE_GIT, ACME, GLOBEX, clone("bare")]
ALL += [clone(name, "template") for name in ("acme", "globex", "starter")]


def made(repos, *changes):
    records = (change_record(str(at), action, key, at, "user", data) for at, (action, key, data) in enumerate(changes))
    return Projects(map(repo_record, repos), list(records))


def ids(*repos):
    return [repo_record(repo)["id"] for repo in repos]


def merge(repo, into):
    return "merge", repo.key, {"into": into.key, "sighting": ids(repo)[0], "into_sighting": ids(into)[0]}


def rename(repo, name):
    return "rename", repo.key, {"name": name, "sighting": ids(repo)[0]}


def split(apart, rest):
    return "split", apart[0].key, {"apart": ids(*apart), "rest": ids(*rest)}


def folders(projects):
    return sorted(" ".join(path.removeprefix("/src/") for path in project.paths) for project in projects)


def test_sightings_join_by_remote_and_path():
    (project,) = made(seen := [API, REPOINTED, MOVED, SHALLOW, FOLDER, BEFORE_GIT])
    assert (project.key, project.name) == ("k-api", "api")
    assert project.places == {repo.place for repo in seen}
    assert project.remotes == ["github.com/acme/api", "gitlab.com/acme/api"]


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        ("a:one b:two", ["a", "b"]),
        ("a:old a:new b:old c:new", ["a b c"]),
        ("a:template a:one b:template b:two t:template c:one", ["a c", "b", "t"]),
        ("a:one b:", ["a b"]),
        ("a:one b:two c: d:", ["a", "b", "c d"]),
        ("a: a:one b: b:two", ["a", "b"]),
        ("a:[REDACTED] b:[REDACTED] c:one", ["a", "b", "c"]),
        ("[REDACTED]:one [REDACTED]:two a:one b:two", ["[REDACTED:x]", "a", "b"]),
    ],
)
def test_clones_of_one_first_commit(seen, expected):
    repos = [clone(*(part.replace("]", ":x]") for part in each.split(":"))) for each in seen.split()]
    assert folders(made(repos)) == expected


def test_forks_have_keys_of_their_own_and_know_each_other():
    projects = made([ACME, GLOBEX, OTHER])
    acme, other, globex = projects
    assert (projects.of(acme.key), projects.named(globex.key), projects.of(ACME.key)) == (acme, globex, None)
    assert (projects.forks(acme), projects.forks(other)) == ([globex], [])
    with pytest.raises(InputError, match="2 projects"):
        projects.named(ACME.key)


def test_a_redacted_checkout_is_still_recognised():
    stored = clone("[REDACTED:forgotten]", "[REDACTED:forgotten]")
    assert made([stored, GLOBEX]).as_stored(ACME) == stored
    assert made([stored, GLOBEX]).as_stored(OTHER) == OTHER


def test_repositories_that_took_turns_at_a_path_stay_apart():
    projects = made([API, SUCCESSOR, BEFORE_GIT])
    assert [project.key for project in projects.at("/src/api")] == ["a-plain", "k-api", "k-successor"]


def test_a_known_key_seen_without_git_does_not_join_by_path():
    assert len(list(made([API, OTHER, Repo(OTHER.key, "api", API.path)]))) == 2


def test_only_a_checkout_below_the_home_claims_what_is_inside_it():
    nested = Repo("k-nested", "vendor", "/src/api/vendor", "", "root-4")
    dotfiles = Repo("k-dotfiles", "ann", "/home/ann", "", "root-5")
    projects = made([API, REPOINTED, MOVED, nested, dotfiles, Repo("k-notes", "notes", "/home/ann/notes")])
    assert projects.at("/src/api/vendor/x", below=True) == [projects.of("k-nested")]
    assert projects.at("file:///d%3A/code/API-old/x", below=True) == [projects.of("k-api")]
    assert not any(projects.at(path, below=True) for path in ("/src/api-two", "/home/ann/else", "/home/ann/notes/x"))
    assert projects.at("/src/api/typo") == []
    assert projects.of("k-notes").paths == ["/home/ann/notes"]


@pytest.mark.parametrize("name", ["a-shallow", "API-old", "acme/api", "git@github.com:acme/api.git", "build"])
def test_ways_to_name_a_project(name):
    assert made([API, REPOINTED, MOVED, SHALLOW, OTHER]).named(name).key == "k-api"


def test_an_ambiguous_name_lists_the_candidates_until_one_is_renamed():
    with pytest.raises(InputError, match=r"(?s)k-api.*/src/api.*k-other.*/other/api"):
        made([API, OTHER]).named("API", among=lambda project: True)
    with pytest.raises(InputError, match=r"k-api, k-other [^/]*$"):
        made([API, OTHER]).named("API")
    assert made([API, OTHER]).named("API", among=lambda project: project.key != "k-api").key == "k-other"
    projects = made([API, OTHER], rename(OTHER, "first"), rename(OTHER, "zed"))
    assert [project.name for project in projects] == ["api", "zed"]
    assert [projects.named(name).key for name in ("api", "zed", "first")] == ["k-api", "k-other", "k-other"]
    assert projects.named("nothing") is projects.named("") is None


def test_a_merge_keeps_the_name_of_its_target_and_a_split_gives_the_other_back():
    changes = [rename(OTHER, "kept"), rename(API, "lost"), merge(API, OTHER)]
    assert [(each.key, each.name) for each in made([API, OTHER], *changes)] == [("k-other", "kept")]
    changes.append(split([API], [OTHER]))
    assert [each.name for each in made([API, OTHER], *changes)] == ["kept", "lost"]
    assert [each.name for each in made([API, OTHER], *changes, merge(OTHER, API))] == ["lost"]


def test_a_checkout_seen_after_a_split_follows_its_remote():
    old, before, after = clone("old", "old"), clone("new", "old"), clone("new", "new")
    repos = [old, before, after, clone("new-2", "new"), clone("old-2", "old")]
    assert folders(made(repos, split([before, after], [old]))) == ["new new-2", "old old-2"]


def test_a_change_that_names_only_a_key_goes_to_one_of_the_checkouts_seen_then():
    notes = Repo("k-notes", "notes", "/src/notes")
    older = [
        {name: value for name, value in repo_record(each).items() if name != "by_place"} for each in (ACME, GLOBEX)
    ]
    changes = [
        change_record("1", "merge", notes.key, 1, "user", {"into": ACME.key}),
        change_record("2", "rename", ACME.key, 2, "user", {"name": "shop"}),
    ]
    projects = Projects([*older, repo_record(notes), repo_record(clone("a", "later"))], changes)
    assert folders(projects) == ["a", "acme notes", "globex"]
    assert projects.named("shop") is projects.of(ACME.place)
    projects = Projects(older, [change_record("3", "rename", ACME.key, 3, "user", {"name": "Globex shop"})])
    assert projects.of(GLOBEX.place).name == "Globex shop"


SEEN = st.sampled_from(ALL)
SOME = st.lists(SEEN, min_size=1, max_size=4)
CHANGE = st.builds(merge, SEEN, SEEN) | st.builds(split, SOME, SOME) | st.builds(rename, SEEN, st.sampled_from("xy"))


@settings(derandomize=True)
@given(st.permutations(ALL), st.lists(CHANGE, max_size=6))
def test_the_order_of_sightings_never_matters(repos, changes):
    projects = list(made(repos, *changes))
    assert projects == list(made(ALL, *changes))
    assert len({project.key for project in projects}) == len(projects)
    assert sorted(place for project in projects for place in project.places) == sorted({repo.place for repo in ALL})
