from agent_histories import ANSWER, PROMPT, ZED, placed, zed_call
from histories import read, tagged
from other_databases import execute


def test_mentions_refusals_tasks_and_summaries(home):
    mention = {"Mention": {"uri": {"File": {"abs_path": "/code/shop/a.py"}}, "content": "secret = 1"}}
    messages = [
        {"User": {"content": [{"Text": "Fix "}, mention]}},
        "Resume",
        zed_call("terminal", {"command": "rm -r ."}, "Permission to run tool denied by user", is_error=True),
        zed_call("terminal", {"command": "make", "cd": "shop/api"}, {"Text": "```\nbuilt\n```"}),
        zed_call("terminal", {"command": "serve"}, {"Text": 'Command "serve" timed out.'}),
        zed_call("update_plan", {"plan": [{"step": "Convert", "status": "pending"}]}, {"Text": "Plan updated"}),
        {"Compaction": {"Summary": "So far"}},
        {"Hologram": {}},
    ]
    found = read(placed(home, "zed", messages))
    assert (found.said[0], found.unknown) == (("user", "Fix @/code/shop/a.py"), ["Hologram"])
    assert [(each.command, each.result.exit_code, each.cwd) for each in found.messages if each.command] == [
        ("make", 0, "/code/shop/api"),
        ("serve", None, "/code/shop"),
    ]
    assert tagged(found) == [("- [ ] Convert", "task-list"), ("So far", "summary", "compaction-summary")]


def test_an_older_thread_keeps_its_ids_when_zed_upgrades_it(home):
    older = [
        {"role": role, "segments": [{"type": "text", "text": words}]}
        for role, words in (("user", PROMPT), ("assistant", ANSWER))
    ]
    assert read(placed(home, "zed", older)).by_id == read(placed(home, "zed", [ZED[0], ZED[-1]])).by_id


def test_a_subagent_joins_its_parent_and_a_damaged_thread_costs_no_other(home, service):
    placed(home, "zed", ZED[:1])
    placed(home, "zed", ZED[:1], thread="s2", parent="s1")
    execute(placed(home, "zed", ZED, thread="s3"), "UPDATE threads SET data = substr(data, 1, 40) WHERE id = 's3'")
    assert [problem["place"] for problem in service.importer.run().problems] == ["thread s3"]
    assert {(each.session_id, each.role) for each in service.events()} == {("s1", "user"), ("s1", "system")}
