import pytest
from support import make_repo

from work_memory import Origin
from work_memory.cli.render_knowledge import failure_lines
from work_memory.knowledge.find_error.commands import is_risky
from work_memory.model import Event

ERROR = "Traceback (most recent call last):\n  File \"{}/app.py\", line {}\nModuleNotFoundError: No module named '{}'"
COLUMN = "OperationalError: no such column: orders.discount_cents"
MONDAY, TUESDAY = Origin(session_id="monday"), Origin(session_id="tuesday")


def ran(service, origin, command, code, output="", **fields):
    event = Event(event_type="command", text=f"{command}\n{output}", command_text=command, exit_code=code, **fields)
    return service.writer.write(event, origin)


def test_a_failure_leads_to_what_was_done_before_it_passed(service, knowledge, home):
    there = Origin(folder=str(make_repo(home / "other")), session_id="monday")
    failed = ran(service, there, "pytest -q", 1, ERROR.format("/home/a/other", 3, "yaml"))
    fix = ran(service, there, "pip install pyyaml", 0)
    passed = ran(service, there, "pytest -q 2>&1 | tail -5", 0, "3 passed in 1s")
    ran(service, there, "make", 2, "error: linker cc not found")
    output = ERROR.format("/srv/billing", 91, "yaml")
    (found,) = knowledge.find_error(output)
    assert (found.event.event_id, found.passed.event_id) == (failed.event_id, passed.event_id)
    assert [each.event_id for each in found.steps] == [fix.event_id]
    assert knowledge.find_error("Segmentation fault") == []
    assert knowledge.earlier_fix(output).abstained
    assert "pip install pyyaml" in knowledge.earlier_fix(output, there).markdown
    assert knowledge.earlier_fix(ERROR.format("/srv", 1, "numpy"), there).abstained
    assert knowledge.earlier_fix(output, there, skip_session="monday").abstained
    assert knowledge.earlier_fix("", there).abstained


def test_recorded_bugs_and_pasted_errors_are_found(service, knowledge, remember):
    bug = remember("ECONNRESET from the ledger means its token expired", "bug").item.id
    service.store_turn("I get ECONNRESET from the ledger", "user", Origin(session_id="chat"))
    answer = service.store_turn("Renew the token", "assistant", Origin(session_id="chat"))
    noted, told = knowledge.find_error("ledger: ECONNRESET")
    assert (noted.event.event_id, [each.event_id for each in told.steps]) == (bug, [answer.event_id])


def hint(knowledge, output):
    """The hook's lines without their citations."""
    return [line.partition("] ")[2] for line in knowledge.earlier_fix(output).markdown.splitlines() if line[0] == ">"]


@pytest.mark.parametrize(
    ("origin", "command", "code", "output", "time"),
    [
        (MONDAY, "pytest orders 2>&1 | tail -20", 0, f"{COLUMN}\n14 failed in 2s", "10:02"),
        (MONDAY, "pytest orders", None, "", "10:02"),
        (MONDAY, "pytest users", 0, "3 passed in 1s", "10:02"),
        (MONDAY, "git stash && pytest orders", 0, "3 passed in 1s", "10:02"),
        (MONDAY, "pytest orders", 0, "3 passed in 1s", "15:00"),
        (TUESDAY, "pytest orders", 0, "3 passed in 1s", "10:02"),
    ],
)
def test_a_fix_needs_a_real_pass_in_the_same_stretch(service, knowledge, origin, command, code, output, time):
    ran(service, MONDAY, "pytest orders", 1, COLUMN, timestamp="2026-03-06T10:00:00+00:00")
    ran(service, MONDAY, "make migrations", 0, timestamp="2026-03-06T10:01:00+00:00")
    ran(service, origin, command, code, output, timestamp=f"2026-03-06T{time}:00+00:00")
    (found,) = knowledge.find_error(COLUMN)
    assert (found.passed, found.steps, hint(knowledge, COLUMN)) == (None, [], [])


def test_only_the_change_after_the_last_failure_is_the_fix(service, knowledge):
    for command, code in [("pytest", 1), ("make clean", 0), ("pytest", 1), ("git status", 0), ("make schema", 0)]:
        ran(service, MONDAY, command, code, COLUMN * code)
    ran(service, MONDAY, "pytest | tail -5", 0, "9 passed in 1s")
    told = [f"`pytest` failed with: {COLUMN}", "Then `make schema` was run.", "Then `pytest` passed."]
    assert hint(knowledge, COLUMN) == told


def test_the_cause_and_the_edit_are_given_without_narration(service, knowledge):
    cause = "The column is missing because the discount migration never ran."
    ran(service, MONDAY, "pytest", 1, COLUMN)
    service.store_turn("Let me investigate why the orders column is missing.", "assistant", MONDAY)
    service.store_turn(f"I see. {cause} Now I'll register it.", "assistant", MONDAY, edited=["db/index.py"])
    ran(service, MONDAY, "pytest", 0, "9 passed in 1s")
    (found,) = knowledge.find_error(COLUMN)
    assert (found.to_json()["cause"]["text"], found.to_json()["edited"]) == (cause, ["db/index.py"])
    assert list(failure_lines(found))[3:6] == [f"  cause: {cause}", "  edited: db/index.py", "  then passed: pytest"]
    assert hint(knowledge, COLUMN) == []


def test_the_exact_error_comes_before_a_similar_one_with_a_fix(service, knowledge):
    exact = ran(service, MONDAY, "pytest", 1, COLUMN)
    similar = ran(service, TUESDAY, "pytest", 1, "OperationalError: duplicate column: orders.discount_cents")
    ran(service, TUESDAY, "make schema", 0)
    ran(service, TUESDAY, "pytest", 0, "9 passed in 1s")
    found = [(each.event.event_id, each.is_exact) for each in knowledge.find_error(COLUMN)]
    assert found == [(exact.event_id, True), (similar.event_id, False)]


@pytest.mark.parametrize(
    ("failed", "error", "passed", "counts"),
    [
        ("npm test", "sh: vitest: command not found", "bun test", True),
        ("go test ./...", "error: cannot sign the commit", "GIT_CONFIG_GLOBAL=/dev/null go test ./...", True),
        ("git show --brief", "fatal: unrecognized argument: --brief", "git show", True),
        ("npm test", "sh: vitest: command not found", "npm run lint", False),
        ("pytest", f"{COLUMN}\nFAILED test_orders.py::test_total", "pytest -k users", False),
        ("git commit", "error: gitleaks is not installed", "git commit --no-verify", False),
    ],
)
def test_a_way_round(service, knowledge, failed, error, passed, counts):
    ran(service, MONDAY, failed, 1, error)
    ran(service, MONDAY, passed, 0)
    assert hint(knowledge, error)[1:] == [f"Then `{passed}` passed."] * counts


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ("FAIL\nexit status 1", "FAIL\nexit status 1"),
        ('error: script "test" exited with code 1', 'error: script "test" exited with code 1'),
        ("--- FAIL: TestTotals (0.01s)", "--- FAIL: TestTotals (0.02s)"),
        ("cart.ts(3,1): error TS2304: Cannot find name 'x'", "user.ts(3,1): error TS2304: Cannot find name 'x'"),
    ],
)
def test_a_generic_error_is_no_match(service, knowledge, then, now):
    ran(service, MONDAY, "make test", 1, then)
    ran(service, MONDAY, "make schema", 0)
    ran(service, MONDAY, "make test", 0)
    assert hint(knowledge, now) == []


def test_a_destructive_fix_is_marked_when_asked_for_and_never_offered(service, knowledge):
    ran(service, MONDAY, "pytest", 1, COLUMN)
    ran(service, MONDAY, "rm -rf migrations/versions", 0)
    ran(service, MONDAY, "pytest", 0, "9 passed in 1s")
    assert hint(knowledge, COLUMN) == []
    assert knowledge.find_error(COLUMN)[0].to_json()["steps"][0]["risky"]


def test_which_commands_are_risky():
    risky = ["git reset --hard", "git -C api push", "npm run deploy:web", "docker compose down -v", "make db-reset"]
    risky += ["find . -name '*.db' -delete", "ls | xargs /bin/rm", "kubectl apply -f a.yml", "psql -c 'DROP TABLE a'"]
    assert list(filter(is_risky, [*risky, "npm ci", "make protos", "ruff format .", "docker compose up -d"])) == risky


def test_an_explanation_is_given_once_and_not_after_it_is_refuted(service, knowledge, remember):
    error = "error: Missing LEDGER_URL"
    cause = "These tests require `LEDGER_URL`, which only the nightly pipeline sets."
    for origin in (MONDAY, TUESDAY):
        ran(service, origin, "make test", 1, error)
        service.store_turn(f"{cause} Let me go on.", "assistant", origin)
    assert hint(knowledge, error) == [f"`make test` failed with: {error}", cause]
    assert knowledge.earlier_fix(error, skip_ids=knowledge.earlier_fix(error).event_ids).abstained
    knowledge.change("refute", remember(cause, "fact").item.id)
    assert hint(knowledge, error) == []
    assert not any("cause" in each.to_json() for each in knowledge.find_error(error))


def test_a_verdict_on_one_run_is_not_told_of_another(service, knowledge):
    error = "error: Missing LEDGER_URL"
    verdict = "The only failure is a nightly test that requires `LEDGER_URL`, unrelated to my change."
    ran(service, MONDAY, "make test", 1, error)
    service.store_turn(verdict, "assistant", MONDAY)
    assert hint(knowledge, error) == []
    assert knowledge.find_error(error)[0].to_json()["cause"]["text"] == verdict


@pytest.mark.parametrize(
    ("acted", "is_told"),
    [(("watcher restart", 0), True), (("watcher restart", 1, "error: no daemon"), False), (("rm cache/*", 0), False)],
)
def test_an_explanation_is_not_told_if_acting_on_it_failed_or_was_risky(service, knowledge, acted, is_told):
    error = "fatal: Unable to create 'cache/index.lock': File exists."
    cause = "The `cache/index.lock` file is stale because a crashed watcher daemon left it behind."
    ran(service, MONDAY, "make build", 1, error)
    service.store_turn(cause, "assistant", MONDAY)
    ran(service, MONDAY, *acted)
    assert (cause in hint(knowledge, error)) == is_told


def test_the_answer_to_a_pasted_error_keeps_its_short_code(service, knowledge):
    service.store_turn("I get ECONNRESET from the ledger", "user", MONDAY)
    answer = "Renew the token and start again:\n\n```sh\nledger login\nmake run\n```\nLet me know how it goes."
    service.store_turn(answer, "assistant", MONDAY)
    (step,) = knowledge.find_error("ledger: ECONNRESET")[0].to_json()["steps"]
    assert step["text"] == "Renew the token and start again: `ledger login ⏎ make run`"
