import pytest
from chats import SHIPPED, failed, hours, import_chat, ran
from support import cli, make_repo

from work_memory import Event, Origin
from work_memory.sessions.command_forms import runs_in


@pytest.mark.parametrize(
    ("line", "forms"),
    [
        ("pytest tests/test_a.py::test_b -k 'x or y' -q 2>&1 | tail -5", ["pytest"]),
        ("time CGO_ENABLED=0 go test -race ./... -run TestX > out.log", ["CGO_ENABLED=0 go test -race ./..."]),
        ("cd /shop/web && npx tsc -p tsconfig.json && git status", ["cd web && npx tsc -p tsconfig.json"]),
        ("./scripts/test.sh && python manage.py migrate", ["./scripts/test.sh", "python manage.py migrate"]),
        ("cd /elsewhere && make test", []),
        ("cd ../other; make test", []),
        ("make test || true", []),
        ("python3 - <<'EOF'\nprint(1)\nEOF", []),
        ("ls src && cat a.py", []),
        ("rm -rf build && docker compose down -v && npm run db:reset && terraform destroy", []),
        ("API_TOKEN=[REDACTED:token] npm test", []),
        ("DB_PASSWORD=$SECRET make test", []),
    ],
)
def test_a_command_is_kept_without_pipes_and_one_off_arguments(line, forms):
    assert [each.command for each in runs_in(Event(command_text=line, outcome="passed", repo_path="/shop"))] == forms


@pytest.mark.parametrize("line", ["gofmt -l .", "cargo fmt --check", "shfmt -d scripts", "goimports -l ."])
def test_a_formatter_is_filed_as_one(line):
    assert [each.kind for each in runs_in(Event(command_text=line, outcome="passed", repo_path="/shop"))] == ["format"]


def test_how_counts_passes_and_deploys_only_when_asked(service, home):
    repo = make_repo(home / "shop")
    tests, deploy = ran("npm test 2>&1 | tail -3", "Tests: 4 passed, 4 total"), ran("npm run build:deploy")
    import_chat(service, repo, "s1", SHIPPED[0], tests, ran("npm run lint"), deploy, failed("npm run e2e", "Error"))
    import_chat(service, repo, "s2", SHIPPED[0], tests, failed("npm run lint", "1 error"), deploy, start=hours(30))
    assert [
        (each["command"], each["kind"], each["passes"], each["last_passed"][:10], each["failed_since"])
        for each in cli("how", cwd=repo)
    ] == [("npm test", "test", 2, "2026-03-07", False), ("npm run lint", "lint", 1, "2026-03-06", True)]
    origin = Origin(folder=str(repo))

    def how(words):
        return [each.command for each in service.digests.how(words, origin)]

    assert how("do I run the tests?") == ["npm test"]
    assert (how("build"), how("deploy")) == ([], ["npm run build:deploy"])
    assert [each.command for each in service.digests.usual_checks(origin)] == ["npm test", "npm run lint"]


def test_how_leads_with_what_a_new_session_is_told(service, home):
    repo, passed = make_repo(home / "shop"), "Tests: 4 passed, 4 total"
    for number in range(2):
        import_chat(service, repo, f"s{number}", SHIPPED[0], ran("npm test web/src", passed), start=hours(number))
    import_chat(service, repo, "last", SHIPPED[0], ran("npm test", passed), start=hours(3))
    origin = Origin(folder=str(repo))
    assert [each.command for each in service.digests.usual_checks(origin)] == ["npm test"]
    assert [[each.command for each in service.digests.how(words, origin)] for words in ("", "test")] == [
        ["npm test"]
    ] * 2


def test_commands_from_the_users_own_shell_count(service, home):
    origin = Origin(folder=str(make_repo(home / "shop")))
    for command, exit_code in (("make test", 0), ("make lint", 2), ("make build", None)):
        service.store_command(command, origin, exit_code=exit_code)
    assert service.digests.how(origin=origin) == service.digests.usual_checks(origin)
    assert [each.command for each in service.digests.how(origin=origin)] == ["make test"]
