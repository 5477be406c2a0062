import sqlite3
from contextlib import closing
from functools import partial

import pytest
from histories import START, Reading, read, write
from hypothesis import given
from hypothesis import strategies as st
from other_databases import execute

from work_memory.sources import SOURCES, recognise, this_machine

LOOP = "for f in *\ndo ls\ndone"
COMMANDS = ["ls -l", LOOP, "echo 日 → \\n", "ls", "ls"]
FILES = {
    "bash": (
        ".bash_history",
        "ls -l\n#1772791200\nfor f in *\ndo ls\ndone\n#1772791201\necho 日 → \\n\n#1772791202\nls\n#1772791202\nls\n",
    ),
    "zsh": (
        ".zsh_history",
        b"ls -l\n: 1772791200:0;for f in *\\\ndo ls\\\ndone\n"
        b": 1772791201:3;echo \xe6\x83\xb7\xa5 \xe2\x83\xa6\x83\xb2 \\n\n"
        b": 1772791202:0;ls\n: 1772791202:0;ls\n",
    ),
    "fish": (
        ".local/share/fish/fish_history",
        "- cmd: ls -l\n  when: 1772791100\n- cmd: for f in *\\ndo ls\\ndone\n  when: 1772791200\n  paths:\n    - a\n"
        "- cmd: echo 日 → \\\\n\n  when: 1772791201\n- cmd: ls\n  when: 1772791202\n- cmd: ls\n  when: 1772791202\n",
    ),
    "powershell": (
        "AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine/ConsoleHost_history.txt",
        "ls -l\r\nfor f in *`\r\ndo ls`\r\ndone\r\necho 日 → \\n\r\nls\r\nls\r\n",
    ),
}


def commands(found):
    return [message.command for message in found.messages]


@pytest.mark.parametrize("shell", FILES)
def test_a_history_is_found_recognised_and_read(home, shell):
    name, content = FILES[shell]
    path, source = write(home / name, content), SOURCES[shell]
    assert (list(source.find(this_machine())), recognise(path), source.kind) == ([path], source, "shell")
    found = read(path)
    assert commands(found) == COMMANDS
    assert found.messages[1].time == (None if shell == "powershell" else START)


@pytest.mark.parametrize("shell", FILES)
@given(st.lists(st.floats(0, 1), max_size=6))
def test_prefixes_change_nothing(home, shell, cuts):
    path = write(home / "history", FILES[shell][1])
    whole, stepwise = path.read_bytes(), Reading()
    for cut in [*sorted(round(fraction * len(whole)) for fraction in cuts), len(whole)]:
        stepwise.read(write(path, whole[:cut]), SOURCES[shell])
    assert stepwise.messages == read(path, SOURCES[shell]).messages
    withdrawn = {message.native_id for chat in stepwise.chats for message in chat.messages if message.withdrawn}
    assert not withdrawn & {message.native_id for message in stepwise.messages}


def test_appending_yields_only_what_is_new_and_trimming_adds_and_erases_nothing(home):
    path = home / ".bash_history"
    found = read(write(path, "make\nls\nmake\n"))
    found.read(write(path, "make\nls\nmake\nmake\n"))
    assert [len(chat.messages) for chat in found.chats] == [3, 1]
    assert commands(found.read(write(path, "ls\nmake\npwd\n"))) == ["make", "ls", "make", "make", "pwd"]


def test_a_stray_byte_costs_one_character_and_utf16_is_read(home):
    assert commands(read(write(home / ".bash_history", b"echo \xff\n\0\0ls\n"))) == ["echo \ufffd", "ls"]
    assert commands(read(write(home / ".bash_history", "echo é\r\n".encode("utf-16")))) == ["echo é"]


@pytest.mark.parametrize("name", ["chat_history.txt", "bash_history_tips.md"])
def test_a_similar_name_is_not_a_shell_history(home, name):
    assert recognise(write(home / name, "Notes\n")).name == "text"


def test_atuin_rows_finish_and_are_deleted(home):
    path = home / "elsewhere/atuin.db"
    write(home / ".config/atuin/config.toml", 'db_path = "~/elsewhere/atuin.db"')
    execute(path, "CREATE TABLE history (id, timestamp, duration, exit, command, cwd, session, hostname, deleted_at)")
    for name, command, cwd in [("a", "make", "/code/shop"), ("b", "ls", "unknown")]:
        execute(
            path, "INSERT INTO history VALUES (?, ?, -1, -1, ?, ?, 's', 'h', NULL)", name, START * 10**6, command, cwd
        )
    assert list(SOURCES["atuin"].find(this_machine())) == [path]
    found = read(path).read(path)
    assert [(chat.cwd, chat.messages[0].time) for chat in found.chats] == [("/code/shop", START), (None, START)]
    assert found.commands == [("make", None, ""), ("ls", None, "")]
    execute(path, "UPDATE history SET exit = 2 WHERE id = 'a'")
    execute(path, "UPDATE history SET deleted_at = 1 WHERE id = 'b'")
    assert found.read(path).commands == [("make", 2, "")]


def atuin_with(home, *names):
    path = home / ".local/share/atuin/history.db"
    execute(path, "CREATE TABLE history (id PRIMARY KEY, timestamp, exit, command, cwd, session, deleted_at)")
    execute(path, "CREATE TABLE _sqlx_migrations AS SELECT ? AS installed_on", names[0])
    for name in names:
        execute(
            path, "INSERT INTO history VALUES (?, ?, 0, ?, 'unknown', ?, NULL)", name, START + ord(name[0]), name, name
        )
    return path


def recalled(service):
    service.importer.run(["atuin"])
    return sorted(event.command_text for event in service.events())


def test_a_row_that_atuin_deletes_leaves_recall_but_a_fresh_install_takes_nothing(service, home):
    path = atuin_with(home, "cat", "ls", "make")
    assert recalled(service) == ["cat", "ls", "make"]
    execute(path, "DELETE FROM history WHERE id = 'cat'")
    execute(path, "UPDATE history SET rowid = 999 WHERE id = 'ls'")
    assert recalled(service) == ["ls", "make"]
    path.unlink()
    atuin_with(home, "pwd")
    assert recalled(service) == ["ls", "make", "pwd"]


def test_a_locked_database_is_tried_again_although_it_has_not_changed(service, home, monkeypatch):
    with closing(sqlite3.connect(atuin_with(home, "ls"))) as owner:
        owner.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0))
        (problem,) = service.importer.run(["atuin"]).problems
    assert "locked" in problem["reason"]
    assert recalled(service) == ["ls"]
