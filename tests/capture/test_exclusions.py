import shutil

import pytest
from histories import claude, tool_result, tool_use, write
from stores import configure, forget, texts, traces
from support import git, make_repo, run

from work_memory.capture.exclusions import Exclusions
from work_memory.config import Config
from work_memory.git.identity import identify
from work_memory.model import Event, Origin, Repo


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


def test_a_name_covers_subfolders_and_nested_repositories_but_no_subfolder_of_another(home):
    make_repo(make_repo(home / "payroll") / "engine")
    (make_repo(home / "shop") / "payroll").mkdir()
    (home / "taxes/2026").mkdir(parents=True)
    exclusions = Exclusions(Config(exclude_repos=["payroll", "taxes", "gone"]))
    inside = ["payroll/engine", "taxes/2026", "gone/backend", "shop/gone"]
    assert [each for each in [*inside, "shop/payroll"] if exclusions.folder(str(home / each))] == inside


def test_a_remote_covers_a_repository_inside_its_checkout(home):
    nested = make_repo(make_repo(home / "site", "git@github.com:client/site.git") / "vendor/lib")
    assert Exclusions(Config(exclude_repos=["github.com/client"])).repo(identify(str(nested)))


@pytest.mark.parametrize("is_excluded_first", [True, False])
def test_an_exclusion_outlives_its_clone_and_worktree(service, home, is_excluded_first):
    def chat(number, folder, day="2020-01-01"):
        turn = claude(number, "user", f"turn {number}", cwd=str(folder), sessionId=f"s{number}")
        path = write(home / f"s{number}.jsonl", [turn | {"timestamp": f"{day}T10:00:00Z"}])
        service.importer.import_path(path)

    clone, main = make_repo(home / "portal", "git@github.com:client/portal.git"), make_repo(home / "payroll")
    git(main, "worktree", "add", "-q", home / "fix")
    entries = '[exclude]\nrepos = ["github.com/client", "payroll"]\n'
    configure(service, entries if is_excluded_first else "")
    chat(1, clone)
    chat(2, home / "fix")
    shutil.rmtree(clone)
    git(main, "worktree", "remove", home / "fix")
    configure(service, entries)
    chat(3, clone / "src")
    chat(4, home / "fix")
    assert texts(service) == traces("turn 3", service.paths.data) == traces("turn 4", service.paths.data) == []
    make_repo(clone, "git@github.com:me/portal.git")
    chat(5, clone, day="2999-01-01")
    assert texts(service) == ["turn 5"]
    configure(service, "")
    chat(3, clone / "src")
    assert "turn 3" in texts(service)


def test_a_link_to_an_excluded_checkout_is_remembered(service, home):
    (home / "link").symlink_to(make_repo(home / "volume/payroll"))
    configure(service, '[exclude]\nrepos = ["payroll"]\n')
    assert Exclusions(service.config).folder(str(home / "link"))
    (home / "link").unlink()
    assert Exclusions(service.config).folder(str(home / "link/src"))


def test_a_folder_of_the_home_is_excluded_in_another_machines_home():
    exclusions = Exclusions(Config(exclude_repos=["~/work/private"]))
    inside = ["/Users/me/work/private/a", "C:\\Users\\me\\work\\private"]
    assert list(filter(exclusions.folder, [*inside, "/srv/work/private"])) == inside


def test_a_command_that_enters_an_excluded_folder_is_excluded():
    exclusions, shop = Exclusions(Config(exclude_repos=["payroll"])), Repo("1", "shop", "/code/shop")
    inside = ["cd ../payroll && make", "(cd '/code/payroll/src'; ls)", "git -C /code/payroll log"]
    commands = [*inside, "cd src && grep payroll *"]
    assert [each for each in commands if exclusions.event(Event(command_text=each), shop)] == inside


def test_a_note_goes_with_the_subfolder_that_it_was_written_in(service, home):
    (make_repo(home / "app") / "hr").mkdir()
    for folder in ("app", "app/hr"):
        service.store_note(folder, origin=Origin(folder=str(home / folder)))
    configure(service, '[exclude]\npaths = ["hr"]\n')
    assert texts(service) == ["app"]


def test_a_stored_turn_goes_when_its_edit_of_an_excluded_file_arrives(service, home):
    configure(service, '[exclude]\npaths = ["*.env"]\n')
    log = [
        claude(1, "user", "go"),
        claude(2, "assistant", "Setting the value in prod.env"),
        claude(3, "assistant", [tool_use("a", "Edit", file_path="/code/prod.env", old_string="a", new_string="b")]),
        claude(4, "user", [tool_result("a", "ok")]),
    ]
    for lines, shown in ((log[:2], ["Setting the value in prod.env", "go"]), (log, ["go"])):
        service.importer.import_path(write(home / "s1.jsonl", lines), resume=True)
        assert texts(service) == shown
    service.rebuild()
    assert texts(service) == ["go"]


def test_a_mined_commit_goes_with_a_file_that_has_since_moved(service, home):
    repo = make_repo(home / "app")
    write(repo / "hr/pay.py", "rate = 1")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Use flat rates because audits need them")
    git(repo, "mv", "hr/pay.py", "pay.py")
    git(repo, "commit", "-qm", "wip")
    run("mine", cwd=repo)
    assert len(texts(service)) == 1
    configure(service, '[exclude]\npaths = ["hr"]\n')
    assert texts(service) == []


def test_forgetting_what_is_excluded_takes_its_remote(service, home):
    clone = make_repo(home / "site", "git@github.com:client/walrus.git")
    service.store_note("terms", origin=Origin(folder=str(clone)))
    configure(service, '[exclude]\nrepos = ["github.com/client"]\n')
    forget(service, excluded=True)
    assert b"walrus" not in service.paths.archive.read_bytes()


@pytest.mark.parametrize("turns_between", [0, 1100])
def test_a_later_exclusion_hides_what_retells_the_turn(service, home, turns_between):
    todos = [{"content": "Raise the walrus salary", "status": "pending"}]
    log = [
        claude(1, "user", "go"),
        claude(2, "assistant", [tool_use("a", "TodoWrite", todos=todos)]),
        claude(3, "user", [tool_result("a", "Todos have been modified")]),
        *(claude(10 + number, "user", "go") for number in range(turns_between)),
        claude(2000, "assistant", "The walrus earns little", cwd="/code/shop/hr"),
        claude(2001, "user", "We read of the walrus", isCompactSummary=True),
        claude(2002, "user", "Another walrus", isCompactSummary=True, sessionId="s2"),
    ]
    service.importer.import_path(write(home / "s1.jsonl", log))
    before = texts(service, "walrus")
    assert len(before) == 4
    configure(service, '[exclude]\npaths = ["hr"]\n')
    assert texts(service, "walrus") == ["Another walrus"]
    service.rebuild()
    assert texts(service, "walrus") == ["Another walrus"]
    configure(service, "")
    assert texts(service, "walrus") == before
    configure(service, '[exclude]\npaths = ["hr"]\n')
    forget(service, excluded=True)
    assert b"salary" not in service.paths.archive.read_bytes()
