"""What holds for every agent of the catalog: it is found and recognised, it may grow, and damage costs one record."""

import copy
import json
import os
import subprocess
import sys

import pytest
from agent_histories import ANSWER, FILE, HISTORIES, NEW, OLD, OUTPUT, PROMPT, SHOP, placed
from histories import START, read, write

from work_memory.capture.fingerprints import fingerprint
from work_memory.sources import SOURCES, recognise, this_machine

each_history = pytest.mark.parametrize("name", HISTORIES)


def assert_tells_the_session(service, source):
    prompt, command, answer = events = list(service.events())
    assert [(each.role, each.text) for each in (prompt, answer)] == [("user", PROMPT), ("assistant", ANSWER)]
    assert (command.text, command.exit_code, command.outcome) == (f"make test\n{OUTPUT}", 2, "failed")
    assert [(FILE.endswith(each["file"]), each["added"], each["removed"]) for each in prompt.fingerprints] == [
        (True, fingerprint(NEW), fingerprint(OLD))
    ]
    assert {(each.source, each.repo_path) for each in events} == {(source, SHOP)}


@each_history
def test_it_is_found_on_each_system_and_recognised(home, name):
    history = HISTORIES[name]
    paths = {history.write(home / place, history.records) for place in history.places}
    found = [(source.name, path) for source in SOURCES.values() for path in source.find(this_machine())]
    assert sorted(found) == sorted((history.source, path) for path in paths)
    assert {recognise(path).name for path in paths} == {history.source}


@each_history
def test_it_is_imported_by_path_and_then_adds_nothing(home, service, name):
    report = service.importer.import_path(placed(home, name, HISTORIES[name].records))
    assert (report.problems, report.unknown, service.importer.run().imported) == ([], {}, 0)
    assert_tells_the_session(service, HISTORIES[name].source)


@each_history
def test_it_ends_the_same_when_imported_after_each_record(home, service, name):
    records = HISTORIES[name].records
    for count in range(1, len(records) + 1):
        os.utime(placed(home, name, records[:count]), (START / 1000 + count,) * 2)
        assert service.importer.run([HISTORIES[name].source]).problems == []
    assert_tells_the_session(service, HISTORIES[name].source)


def damaged(value):
    """Copies of a record, each with one value of another type."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        for other in [None, 7, [[]], {"a": {}}, *damaged(value[key])]:
            changed = copy.copy(value)
            changed[key] = other
            yield changed


@pytest.mark.parametrize(
    "name", [name for name, each in HISTORIES.items() if "json" in each.places[0] and "claw" not in name]
)
def test_a_damaged_record_costs_no_other(home, name):
    *others, last = HISTORIES[name].records
    source = SOURCES[HISTORIES[name].source]
    for number, record in enumerate(others):
        for changed in damaged(record):
            found = read(placed(home, name, [*others[:number], changed, *others[number + 1 :], last]), source)
            assert ("assistant", ANSWER) in found.said, changed
            assert all(isinstance(each.command or each.text, str) for each in found.messages), changed


def test_no_reader_is_loaded_for_an_agent_that_is_absent(home, tmp_path):
    placed(home, "windsurf", HISTORIES["windsurf"].records)
    script = "import sys, work_memory as w; w.MemoryService(sys.argv[1]).importer.run(); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "store"], capture_output=True, text=True, check=True)
    readers = {
        "windsurf",
        "pi",
        "openclaw",
        "qwen_code",
        "zed",
        "goose",
        "kiro",
        "junie",
        "antigravity",
        "continue_dev",
    }
    assert {name.rpartition(".agents.")[2] for name in run.stdout.split()} & readers == {"windsurf"}


@pytest.mark.parametrize(
    ("name", "variable", "usual"),
    [
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions/--code-shop--"),
        ("openclaw", "OPENCLAW_STATE_DIR", ".openclaw"),
        ("qwen", "QWEN_RUNTIME_DIR", ".qwen"),
        ("kilo", "KILO_DB", ".local/share/kilo/kilo.db"),
        ("continue", "CONTINUE_GLOBAL_DIR", ".continue"),
        ("junie", "JUNIE_HOME", ".junie"),
        ("zed", "XDG_DATA_HOME", ".local/share"),
        ("kiro", "KIRO_HOME", ".kiro"),
    ],
)
def test_a_variable_moves_it(home, monkeypatch, name, variable, usual):
    path = placed(home / "elsewhere", name, HISTORIES[name].records)
    monkeypatch.setenv(variable, str(home / "elsewhere" / usual))
    assert list(SOURCES[HISTORIES[name].source].find(this_machine())) == [path]


@pytest.mark.parametrize("name", [name for name, each in HISTORIES.items() if each.places[0].endswith("jsonl")])
def test_a_file_that_is_being_written_anew_undoes_nothing(home, service, name):
    path = placed(home, name, HISTORIES[name].records)
    whole = path.read_bytes()
    for size in (len(whole), 0, len(whole) - 9):
        write(path, whole[:size])
        service.importer.run([HISTORIES[name].source])
        assert_tells_the_session(service, HISTORIES[name].source)


@pytest.mark.parametrize("name", ["windsurf", "junie", "kiro"])
def test_another_chat_that_is_copied_to_the_same_name_undoes_nothing(home, service, name):
    copy = home / "Downloads" / HISTORIES[name].places[0].rpartition("/")[2]
    other = json.dumps(HISTORIES[name].records[0]).replace(PROMPT, "And tax?").replace("m1", "n1")
    for records in (HISTORIES[name].records, other):
        service.importer.import_path(write(copy, records))
    assert {PROMPT, ANSWER, "And tax?"} <= {each.text for each in service.events()}


def test_a_database_that_cannot_be_read_is_not_taken_for_text(home, service):
    path = placed(home, "goose", HISTORIES["goose"].records)
    write(path, path.read_bytes()[:200])
    (problem,) = service.importer.import_path(path).problems
    assert problem["reason"] == "cannot read the database: database disk image is malformed"
