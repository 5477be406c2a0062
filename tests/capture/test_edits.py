import json

import pytest
from histories import claude, tool_result, tool_use, write
from stores import texts, traces
from support import cli, make_repo, run

from work_memory import MemoryService
from work_memory.capture.fingerprints import fingerprint

OLD, NEW = "total = sum(float_prices)", "total = sum(integer_cents)"


def editing(path, new=NEW, is_error=False):
    return [
        claude(1, "assistant", "Switching, as docs/money.md says."),
        claude(2, "assistant", [tool_use("a", "Edit", file_path=path, old_string=f"{OLD}\npass", new_string=new)]),
        claude(3, "user", [tool_result("a", "Done", is_error)]),
    ]


def imported(service, home, log):
    service.importer.import_path(write(home / "s1.jsonl", log))
    return list(service.events())


def test_a_fingerprint_ignores_spaces_and_short_lines():
    assert fingerprint(f"\t{NEW.replace(' = ', '=')}\r") == fingerprint(NEW) != fingerprint(OLD)
    assert fingerprint("    return None") is None


def test_an_edit_is_kept_as_fingerprints_and_not_as_code(service, home):
    (turn,) = imported(service, home, editing("/code/shop/total.py"))
    assert (turn.edited, turn.files) == (["total.py"], ["total.py", "docs/money.md"])
    assert turn.fingerprints == [{"file": "total.py", "added": fingerprint(NEW), "removed": fingerprint(OLD)}]
    assert not traces("integer_cents", service.paths.data)
    assert texts(service, fingerprint(NEW)) == []
    assert fingerprint(NEW) not in json.dumps(cli("search", "switching"))


def test_an_edit_that_failed_is_not_kept(service, home):
    (turn,) = imported(service, home, editing("/code/shop/total.py", is_error=True))
    assert (turn.edited, turn.fingerprints) == ([], [])


def test_lines_are_redacted_before_they_are_fingerprinted(service, home):
    (turn,) = imported(service, home, editing("/code/shop/.env", "DB_PASSWORD=zq7canary9x"))
    assert turn.fingerprints[0]["added"] == fingerprint("DB_PASSWORD=[REDACTED:password]")


@pytest.mark.parametrize("setting", ["paths = ['wages.py']", "repos = ['payroll']"])
def test_an_edit_of_an_excluded_file_leaves_no_trace(service, home, setting):
    write(service.paths.config, f"[exclude]\n{setting}")
    assert imported(service, home, editing(str(make_repo(home / "payroll") / "wages.py"))) == []
    assert not traces(fingerprint(NEW), service.paths.data)


def test_export_and_import_keep_the_fingerprints(service, home):
    events = imported(service, home, editing("/code/shop/total.py"))
    with MemoryService(home / "other") as other:
        assert other.importer.import_path(write(home / "out.jsonl", run("export").stdout)).problems == []
        assert list(other.events()) == events


def test_a_turn_with_fingerprints_is_read_back_from_the_archive(home, service):
    edit = tool_use("a", "Write", file_path="/code/shop/tax.py", content="total = round_half_even(total)")
    records = [claude(1, "user", "Round it"), claude(2, "assistant", [edit]), claude(3, "user", [tool_result("a", "")])]
    service.importer.import_path(write(home / "chat.jsonl", records))
    service.rebuild()
    assert [event.edited for event in service.events() if event.fingerprints] == [["tax.py"]]
