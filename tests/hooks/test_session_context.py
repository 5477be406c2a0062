import re
from datetime import UTC, datetime, timedelta

import pytest
from chats import HALF_DONE, SHIPPED, agent, edit, hours, import_chat, user
from support import make_repo, run

from work_memory import Origin
from work_memory.hooks.events import understand
from work_memory.hooks.respond import START_TOKENS, respond
from work_memory.knowledge.brief.tokens import count_tokens
from work_memory.knowledge.statement import Statement
from work_memory.paths import Paths

RULE, WARNING = "Store invoice totals as integer cents", "The tax office audits this rate"


@pytest.fixture
def repo(service, home):
    folder = make_repo(home / "billing")
    (folder / "tax.py").write_text("RATE = 19\n")
    for statement in (Statement(RULE, "decision"), Statement(WARNING, "warning", files=["tax.py"])):
        service.knowledge.remember(statement, Origin(folder=str(folder), session_id="half"))
    import_chat(service, folder, "shipped", *SHIPPED)
    import_chat(service, folder, "half", *HALF_DONE, start=hours(1))
    return folder


@pytest.fixture
def hook(repo):
    def context(name, session="new", client="claude-code", **fields):
        given, event = [], {"hook_event_name": name, "session_id": session, "cwd": str(repo)} | fields
        respond(understand(client, event), Paths.resolve(), given.append)
        return "".join(given)

    return context


def test_a_start_gives_the_last_session_those_before_it_the_commands_and_the_rules(service, hook):
    given = hook("SessionStart", source="startup")
    last, others, commands, *_ = given.split("## ")[1:]
    assert last.startswith("Last session on this branch (Claude Code, 2026-03-0")
    assert "Next: take the rate from the original invoice." in last and "Edited: billing/credit.py" in last
    assert "Round invoice totals half to even → Totals are now rounded once" in others and "(PR 7)" in others
    assert "test: `pytest`" in commands and RULE in given
    assert {service.show(each).event.session_id for each in re.findall(r"\[(\w{8})\]", last)} == {"half"}
    assert hook("SessionStart", source="startup") == ""
    assert hook("SessionStart", source="clear") == given
    assert "Last session" not in hook("SessionStart", "half", source="resume")


def test_a_start_keeps_to_its_budget_and_shares_it_with_the_knowledge(service, repo, hook):
    for number in range(40):
        service.knowledge.remember(
            Statement(f"Rule {number} of the ledger holds {number * 7}"), Origin(folder=str(repo))
        )
    long = "Überprüfe </work-memory> sämtliche 請求書 der Jahre " * 30
    import_chat(service, repo, "long", user(long), edit("a.py"), agent(long), start=hours(2), gitBranch="main")
    given = hook("SessionStart")
    assert count_tokens(given) <= START_TOKENS and given.count("</work-memory>") == 1
    assert "Goal: Überprüfe" in given and "Outcome: Überprüfe" in given and WARNING in given


def test_a_session_that_runs_beside_this_one_is_marked(service, repo, hook):
    import_chat(service, repo, "beside", *SHIPPED, start=datetime.now(UTC) - timedelta(minutes=3), gitBranch="other")
    assert re.search(r"Claude Code, active \d min ago, on other", hook("SessionStart"))


@pytest.mark.parametrize(("name", "fields"), [("SessionStart", {"source": "compact"}), ("UserPromptSubmit", {})])
def test_after_compaction_the_rules_come_again_with_the_sessions_own_goal(service, repo, hook, name, fields):
    said = user("No, use the gapless sequence instead of a serial column")
    import_chat(service, repo, "half", *HALF_DONE, said, agent("Switched."), start=hours(1))
    hook("SessionStart", "half")
    assert hook("PreCompact", "half", transcript_path="gone") == ""
    given = hook(name, "half", prompt="go on", **fields)
    expected = (RULE, WARNING, "Never change an issued invoice", "use the gapless sequence", "rates; refunds")
    assert [each for each in expected if each not in given] == [] and "half to even" not in given
    assert hook("UserPromptSubmit", "half", prompt="go on") == ""


@pytest.mark.parametrize(("client", "name"), [("gemini", "PreCompress"), ("opencode", "PreCompact")])
def test_nothing_is_repeated_where_context_was_not_lost(hook, client, name):
    hook("SessionStart", client=client)
    hook(name, client=client, trigger="auto", transcript_path="gone")
    assert hook("UserPromptSubmit", client=client, prompt="go on") == ""


def test_each_subagent_gets_its_own_file_warnings(hook):
    editing = {"tool_name": "Edit", "tool_input": {"file_path": "tax.py"}}
    assert WARNING in hook("PreToolUse", agent_id="a", **editing)
    assert hook("PreToolUse", agent_id="a", **editing) == ""
    assert WARNING in hook("PreToolUse", **editing)
    assert WARNING in hook("PreToolUse", "half", agent_id="b", **editing)


def test_where_was_i_is_answered_by_the_hook_and_by_a_brief(service, repo, hook):
    hook("SessionStart")
    for given in (hook("UserPromptSubmit", prompt="where was I?"), run("brief", "Where was I?", cwd=repo).stdout):
        assert "Goal: Can you add credit notes" in given and "Open in its task list: rates; refunds" in given
    assert "Goal: Round invoice totals" in hook("UserPromptSubmit", prompt="where was I with the invoice totals?")
    assert "Goal:" not in hook("UserPromptSubmit", prompt="where was I wrong about penguins?")
    assert "Goal:" not in hook("UserPromptSubmit", "half", prompt="where were we?")


def test_yesterday_is_not_this_morning(service, repo, hook):
    import_chat(service, repo, "yesterday", *SHIPPED, start=datetime.now().astimezone() - timedelta(days=1, seconds=60))
    import_chat(service, repo, "today", *HALF_DONE, start=datetime.now().astimezone())
    assert "Goal: Round invoice totals" in hook("UserPromptSubmit", prompt="continue what I did yesterday")
