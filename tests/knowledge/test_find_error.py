from support import make_repo

from work_memory import Origin
from work_memory.model import Event

ERROR = "Traceback (most recent call last):\n  File \"{}/app.py\", line {}\nModuleNotFoundError: No module named '{}'"


def ran(service, origin, command, code, output=""):
    event = Event(event_type="command", text=f"{command}\n{output}", command_text=command, exit_code=code)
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
