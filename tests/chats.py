"""Claude Code sessions for tests, written step by step and imported as a real history is."""

import json
from datetime import UTC, datetime, timedelta

from histories import claude, tool_result, tool_use, write

from work_memory.model import derive_id

MARCH = datetime(2026, 3, 6, 10, tzinfo=UTC)


def user(text):
    return [("user", text)]


def agent(text):
    return [("assistant", [{"type": "text", "text": text}])]


def call(name, output="Done.", is_error=False, **arguments):
    key = derive_id(name, json.dumps(arguments), output)
    return [("assistant", [tool_use(key, name, **arguments)]), ("user", [tool_result(key, output, is_error)])]


def edit(path):
    return call("Edit", file_path=path, old_string="a", new_string="b")


def ran(command, output="ok"):
    return call("Bash", output, command=command)


def failed(command, output):
    return call("Bash", f"Exit code 1\n{output}", True, command=command)


def todos(**statuses):
    return call("TodoWrite", todos=[{"content": name, "status": status} for name, status in statuses.items()])


def import_chat(service, folder, session, *steps, start=MARCH, **extra):
    """Importing the same session with more steps continues it."""
    records = [
        claude(number, role, content, cwd=str(folder), sessionId=session, **extra)
        | {"uuid": derive_id(session, number), "timestamp": (start + timedelta(seconds=number)).isoformat()}
        for number, (role, content) in enumerate((each for step in steps for each in step), 1)
    ]
    service.importer.import_path(write(service.paths.data.parent / "chats" / f"{session}.jsonl", records))
    return session


def hours(count):
    return MARCH + timedelta(hours=count)


HALF_DONE = (
    user("Can you add credit notes for partial refunds? Never change an issued invoice."),
    agent("Let me look at the invoices."),
    todos(table="completed", rates="in_progress", refunds="pending"),
    edit("billing/credit.py"),
    failed("pytest -q 2>&1", "FAILED tests/test_credit.py::test_rate - AssertionError\n1 failed, 3 passed in 0.1s"),
    agent("Done. The credit note table is in place. Next step: take the rate from the original invoice."),
)
SHIPPED = (
    user("Round invoice totals half to even"),
    agent("Now the rounding:"),
    edit("billing/totals.py"),
    ran("pytest -q | tail -3", "4 passed in 0.1s"),
    agent("All tests pass. Here's a summary:\n\n- **Totals** are now rounded once, on the sum of the exact lines."),
    user("commit and open a PR"),
    ran("git commit -am 'Round totals once'", "[main 1a2b3c4] Round totals once\n 1 file changed"),
    ran("gh pr create --fill", "https://github.com/acme/billing/pull/7"),
    agent("Committed and opened the pull request."),
)
