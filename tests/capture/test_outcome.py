import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory.capture.outcome.evidence import evidence_of
from work_memory.capture.outcome.judge import outcome_of
from work_memory.capture.redaction.redactor import Redactor
from work_memory.model import OUTCOMES, Event
from work_memory.sources.base import Result

GO_OK = "ok  \tshop/cart\t0.3s"


@pytest.mark.parametrize(
    ("command", "output", "outcome"),
    [
        ("make protos", "wrote 3 files", "passed"),
        ("grep -r error src", "error: no such thing", "passed"),
        ("pytest | tail -5", "9 passed in 1s", "passed"),
        ("pytest | tail -5", "=== 14 failed, 3 passed in 2s ===", "failed"),
        ("pytest || true", "3 passed, 1 error in 2s", "failed"),
        ("pytest | tail", "", "unknown"),
        ("pytest; ls", "a.py", "unknown"),
        ("uv run pytest -q > log; wc -l log", "3 log", "unknown"),
        ("npx tsc --noEmit 2>&1 | head -20", "", "passed"),
        ("npm run typecheck | head", "> shop@1.0 typecheck\n> tsc\n", "passed"),
        ("npx tsc | head", "a.ts(3,1): error TS2304: Cannot find name", "failed"),
        ("npx tsc | grep cart.ts", "", "unknown"),
        ("npx tsc 2>/dev/null | head", "", "unknown"),
        ("go test ./... 2>&1 | tail -2", f"{GO_OK}\nFAIL", "failed"),
        ("go test ./... | head -3", f"{GO_OK}\n{GO_OK}\n{GO_OK}", "unknown"),
        ("go test ./... | head -30", GO_OK, "passed"),
        ("go test ./... | grep ok", GO_OK, "unknown"),
        ("go test ./... | grep -v FAIL", GO_OK, "unknown"),
        ("go test ./... | grep -E 'ok|FAIL'", GO_OK, "passed"),
        ("bun test | tail -1", "Ran 9 tests across 2 files.", "unknown"),
        ("npx jest | tail", "Tests:       1 failed, 4 passed, 5 total", "failed"),
        ("npx vitest run | tail", " Test Files  1 failed | 2 passed (3)", "failed"),
        ("cargo test 2>&1 | tail", "test result: ok. 4 passed; 0 failed", "passed"),
        ("cargo build 2>&1 | tail", "\x1b[31merror\x1b[0m: could not compile `shop`", "failed"),
        ("turbo run build | grep -E 'Tasks|error'", " Tasks:    3 successful, 4 total", "failed"),
        ("ruff check . | tail; pytest | tail", "strange failure: here\n9 passed in 1s", "unknown"),
        ("make build && echo ok", "ok", "passed"),
        ("make build && echo ok || echo bad", "bad", "failed"),
        ("make build && echo ok || echo bad", "ok", "passed"),
        ('make build; echo "exit: $?"', "exit: 2", "failed"),
        ("set -o pipefail; make build | tee log", "done", "passed"),
        ("npm test &", "", "unknown"),
        ("wrapper=1 npm test", "error: unrecognized subcommand", "unknown"),
        ("cat log; pytest | tail -1", "FAILED old\n9 passed in 1s", "unknown"),
        ("git push 2>&1 | tail -1", "fatal: no upstream", "failed"),
        ("git commit -m \"$(cat <<'EOF'\nDon't run pytest | tail; ever\nEOF\n)\"", "[main 1a2b3c4] Don't", "passed"),
    ],
)
def test_the_outcome_of_a_command_that_reported_no_error(command, output, outcome):
    assert evidence_of(command, Result(None, output, is_error=False), str).outcome == outcome


@pytest.mark.parametrize(
    ("command", "result", "outcome"),
    [
        ("make", None, "unknown"),
        ("make", Result(), "unknown"),
        ("make", Result(0), "passed"),
        ("tsc | head", Result(0), "unknown"),
        ("make", Result(2, "boom"), "failed"),
        ("make", Result(143, "Terminated"), "unknown"),
        ("pytest", Result(None, "3 passed", is_error=False, is_cut_short=True), "unknown"),
        ("pytest | cat", Result(0, "3 passed", is_partial=True), "unknown"),
        ("grep needle hay", Result(1, ""), "unknown"),
    ],
)
def test_the_outcome_of_other_results(command, result, outcome):
    assert evidence_of(command, result, str).outcome == outcome


def test_a_command_stored_without_an_outcome_is_judged_by_its_exit_code():
    runs = [("make", 0), ("make | tail", 0), ("make", None), ("make", 2)]
    found = [outcome_of(Event(text=command, command_text=command, exit_code=code)) for command, code in runs]
    assert found == ["passed", "unknown", "unknown", "failed"]


@pytest.mark.parametrize(
    ("command", "output", "kept", "commits"),
    [
        ("env", "HOME=/home/ann", "", []),
        ("pytest", "private words\n9 passed in 1s", "9 passed in 1s", []),
        ("git commit -am Round", "private\n[main 1a2b3c4] Round\n 1 file", "[main 1a2b3c4] Round", ["1a2b3c4"]),
        (
            "git commit -qm 'Round cents' && git log --oneline",
            "1a2b3c4 Round cents",
            "1a2b3c4 Round cents",
            ["1a2b3c4"],
        ),
        ("git log --oneline", "1a2b3c4 Round cents", "", []),
        ("gh pr create", "private\nhttps://github.com/a/b/pull/7", "https://github.com/a/b/pull/7", []),
        ("pytest", "9 passed with DB_PASSWORD=zq7canary9x", "9 passed with DB_PASSWORD=[REDACTED:password]", []),
    ],
)
def test_only_evidence_is_kept_of_a_passing_command(command, output, kept, commits):
    assert evidence_of(command, Result(0, output), Redactor()) == ("passed", f"{command}\n{kept}".strip(), commits)


def test_a_failure_that_names_events_is_not_our_own_output():
    output = 'AssertionError: {"event_id":"evt_1","event_type":"invoice.paid"}'
    assert output in evidence_of("npm test", Result(1, output), str).text


@given(st.lists(st.sampled_from([*"|&;()'\"\\\n#", "$(", "<<A", "A", " ", "echo $?", "pytest", "head", "||"])))
def test_any_command_line_has_an_outcome(pieces):
    assert evidence_of("".join(pieces), Result(0, "0"), str).outcome in OUTCOMES


@pytest.mark.parametrize(
    ("command", "output", "outcome"),
    [
        ("cargo nextest run", "  Summary [0.1s] 5 tests run: 4 passed, 1 failed, 0 skipped", "failed"),
        ("dotnet build", "    0 Warning(s)\n    2 Error(s)\n\nTime Elapsed 00:00:01", "failed"),
        ("bin/rails test", "9 runs, 20 assertions, 0 failures, 1 errors, 0 skips", "failed"),
        ("phpunit", "OK, but there were issues!\nTests: 12, Assertions: 29, Deprecations: 1.", "passed"),
        ("jest", 'Jest: "global" coverage threshold for lines (90%) not met: 80%\nTests: 2 passed, 2 total', "failed"),
        ("yarn jest", "Tests:       1 skipped, 20 passed, 21 total", "passed"),
        ("pnpm vitest run", "      Tests  9 passed (9)\n     Errors  1 error", "failed"),
        ("pytest", "!!!!!!! KeyboardInterrupt !!!!!!!\n=== 4 passed in 1.2s ===", "unknown"),
        ("tox", "=== 4 passed in 1s ===\n  lint: FAIL code 1 (0.5 seconds)\n  evaluation failed :( (2 s)", "failed"),
        ("tox -q", "  py311: OK (1.2 seconds)\n  congratulations :) (2 seconds)", "passed"),
        ("mix test", "14 tests, 0 failures, 3 invalid", "failed"),
        ("mix compile", "== Compilation error in file lib/a.ex ==", "failed"),
        ("swift test", "Executed 8 tests, with 0 failures (0 unexpected) in 0.1 seconds", "passed"),
        ("swift test", "Executed 0 tests, with 0 failures\n✘ Test run with 3 tests failed after 0.1 seconds", "failed"),
        ("ctest", "86% tests passed, 1 tests failed out of 7", "failed"),
        ("bazel test //...", "Executed 2 out of 5 tests: 5 tests pass.", "passed"),
        ("bazel test //...", "INFO: Build completed, 1 test FAILED, 4 total actions", "failed"),
        ("bazelisk test //...", "Executed 4 out of 5 tests: 4 tests pass and 1 fails to build.", "failed"),
        ("deno test", "ok | 6 passed | 0 failed (30ms)", "passed"),
        ("xcodebuild test", "** TEST FAILED **", "failed"),
        ("node --test", "# pass 3\n# fail 0\n# cancelled 1", "failed"),
    ],
)
@pytest.mark.parametrize("hiding", ["2>&1 | tail -5", "|| true"])
def test_the_summaries_of_other_runners(command, output, outcome, hiding):
    assert evidence_of(f"{command} {hiding}", Result(None, output, is_error=False), str).outcome == outcome
