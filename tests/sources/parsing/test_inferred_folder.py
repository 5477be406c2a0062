import os

import pytest
from agent_histories import ANTIGRAVITY, COPILOT_JETBRAINS, HISTORIES, SHOP, asked, placed, step, windsurf
from histories import START, claude_id, copilot, write
from other_databases import execute
from stores import traces
from support import make_repo

ASKED = [windsurf("user_input", user_response="Raise the wages"), windsurf("planner_response", response="Which?")]


def ran(folder):
    return windsurf("run_command", command="ls", cwd=str(folder), exit_code=0)


def viewed(folder):
    return windsurf("view_file", path=f"file://{folder}/a.py")


def import_each_step(service, home, *steps):
    for count in range(len(steps) + 1):
        os.utime(placed(home, "windsurf", [*ASKED, *steps[:count]]), (START / 1000 + count,) * 2)
        service.importer.run(["windsurf"])


def test_the_project_is_where_the_work_was_and_not_the_first_folder(service, home):
    shop, tools = make_repo(home / "shop"), make_repo(home / "tools")
    import_each_step(service, home, ran("/tmp"), ran(home), viewed(shop / "src"))
    assert {(each.repo_path, each.cwd) for each in service.events() if each.role} == {(str(shop), None)}
    import_each_step(
        service, home, ran("/tmp"), ran(home), viewed(shop), ran(home / "Downloads"), ran(tools), ran(shop)
    )
    assert {each.repo_path for each in service.events() if each.role} == {str(tools)}


@pytest.mark.parametrize("touch", [ran, viewed])
@pytest.mark.parametrize("first", ["/tmp", "shop"])
def test_a_chat_goes_when_it_reaches_an_excluded_repository(service, home, first, touch):
    payroll, _ = make_repo(home / "payroll"), make_repo(home / "shop")
    write(service.paths.config, "[exclude]\nrepos = ['payroll']")
    import_each_step(
        service, home, ran(home / first), touch(payroll / "src"), windsurf("user_input", user_response="Eve")
    )
    assert list(service.events()) == []
    service.rebuild()
    assert list(service.events()) == []
    write(service.paths.config, "")
    service.importer.run(["windsurf"])
    assert [each.text for each in service.events() if each.role] == ["Raise the wages", "Which?", "Eve"]


def test_a_chat_that_is_read_late_leaves_no_trace_of_an_excluded_repository(service, home):
    write(service.paths.config, "[exclude]\nrepos = ['payroll']")
    placed(home, "windsurf", [*ASKED, ran("/tmp"), viewed(make_repo(home / "payroll"))])
    service.importer.run()
    assert not traces("wages", service.paths.data)


def test_an_excluded_folder_inside_the_project_does_not_take_the_chat(service, home):
    write(service.paths.config, "[exclude]\npaths = ['secrets']")
    import_each_step(service, home, viewed(make_repo(home / "shop") / "secrets"))
    assert len(list(service.events())) == 2


def test_a_later_file_of_a_chat_in_jetbrains_keeps_its_project_and_order(service, home):
    first = placed(home, "copilot", COPILOT_JETBRAINS[:4])
    service.importer.run()
    write(first.with_name("partition-2.jsonl"), COPILOT_JETBRAINS[4:])
    write(first.with_name("partition-10.jsonl"), [copilot(9, "user.message", content="Thanks")])
    service.importer.run()
    events = list(service.events())
    assert [each.role or each.outcome for each in events] == ["user", "failed", "assistant", "user"]
    assert {each.repo_path for each in events} == {SHOP}


def test_a_window_with_an_excluded_second_folder_gives_no_chat(service, home):
    write(service.paths.config, "[exclude]\nrepos = ['payroll']")
    kiro, cowork, zed = (placed(home, name, HISTORIES[name].records) for name in ("kiro", "cowork", "zed"))
    write(kiro.with_name("session.json"), {"workspacePaths": [SHOP, "/code/payroll"]})
    write(cowork.parents[3].with_suffix(".json"), {"userSelectedFolders": [SHOP, "/code/payroll"]})
    execute(zed, "UPDATE threads SET folder_paths = ?", f"{SHOP}\n/code/payroll")
    assert service.importer.run().imported == 0


def test_a_subagent_goes_with_its_excluded_parent(service, home):
    write(service.paths.config, "[exclude]\nrepos = ['shop']")
    child = home / HISTORIES["antigravity"].places[0].replace("s1", claude_id(5))
    os.utime(write(child, [asked(0, "Sum up the wages")]), (START / 1000,) * 2)
    placed(home, "antigravity", [*ANTIGRAVITY, step(6, "INVOKE_SUBAGENT", f'"conversationId": "{claude_id(5)}"')])
    service.importer.run()
    assert list(service.events()) == []
