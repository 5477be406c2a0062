import json
import os
import re
import subprocess
import sys
from html import unescape

import pytest
from chats import HALF_DONE, SHIPPED, agent, call, hours, import_chat, user
from coding_sessions import CodingSession, code
from histories import write
from page_client import hits, links, words
from support import cli, make_repo

from work_memory import Origin
from work_memory.browse.conversation import PAGE_EVENTS
from work_memory.knowledge.statement import Statement
from work_memory.web.pages.sessions import SESSIONS

AGENT = """\
import json, os, pathlib, re, sys
folder = re.sub("[^a-zA-Z0-9]", "-", os.getcwd())
print(json.dumps([sys.argv[1], (pathlib.Path.home() / ".claude/projects" / folder / f"{sys.argv[2]}.jsonl").exists()]))
"""
"""Looks for a session as Claude Code does: among those that began in the working folder."""


def opened(service, client, session):
    return client.get(f"/events/{service.digests.handoff(session).opening.event_id}")


def test_the_overview_tells_each_session_under_its_day_and_repository(service, visit, home):
    import_chat(service, make_repo(home / "shop"), "s1", *SHIPPED, start=hours(2))
    import_chat(service, make_repo(home / "billing"), "s2", *HALF_DONE, start=hours(50))
    service.knowledge.remember(Statement("Deploy on Tuesdays."))
    page = words(visit(service).get("/")).partition("Sessions by day")[2]
    order = ["March 2026 billing", "Add credit notes", "credit note table is in place", "March 2026 shop"]
    order += ["Round invoice totals", "now rounded once", "1a2b3c4", "Pull request 7"]
    assert re.search(".*".join(order), page) and "Deploy" not in page


def test_every_session_is_listed_once_and_can_be_filtered(service, visit):
    for number in range(SESSIONS + 3):
        origin = Origin(repo_name=f"repo{number % 2}", session_id=f"s{number}")
        service.store_turn(f"Convert table{number} to the new schema", "user", origin)
    client = visit(service)

    def listed(path):
        return [int(each) for each in re.findall(r">Convert table(\d+)", client.get(path).text)]

    assert sorted(listed("/sessions") + listed(f"/sessions?offset={SESSIONS}")) == list(range(SESSIONS + 3))
    assert (
        sorted(listed("/sessions?repo=repo1"))
        == sorted(listed("/repos/repo1/sessions"))
        == list(range(1, SESSIONS + 3, 2))
    )


def test_what_matters_stands_out_and_the_steps_fold_away(service, visit, home):
    plan = call("ExitPlanMode", "User has approved your plan.", plan="# Credit notes\n\nAdd a table.")
    import_chat(service, home, "s1", HALF_DONE[0], plan, *HALF_DONE[1:], *SHIPPED)
    page = opened(service, visit(service), "s1")
    unfolded = re.sub("<details.*?</details>", "", page.text.partition('id="turns"')[2], flags=re.S)
    kinds = ["correction", "plan", "conclusion", "prompt", "conclusion", "prompt", "conclusion"]
    assert re.findall(r'class="turn (\w+)', unfolded) == kinds
    assert "Let me look" not in unfolded and "pytest" not in unfolded and "1 command, 1 failed" in page.text
    assert all(each in unfolded for each in (">totals.py<", "<code>1a2b3c4</code> Round totals once", "pull/7"))


def test_the_pages_of_a_conversation_have_every_turn_once(service, visit, home):
    short = [step for n in range(20) for step in (user(f"Convert table{n}"), agent(f"turn{n}."))]
    long = [agent(f"turn{n}.") for n in range(20, PAGE_EVENTS + 40)]
    import_chat(service, home, "s1", *short, user("Now the rest"), *long)
    client, read = visit(service), []
    page = opened(service, client, "s1")
    while True:
        read += re.findall(r"<p>turn(\d+)", page.text)
        if not (later := re.search(r'rel="next" href="([^"]+)"', page.text)):
            break
        page = client.get(later[1])
    assert read == [str(n) for n in range(PAGE_EVENTS + 40)] and "Page 4 of 4" in page.text


def test_a_session_id_that_recurs_in_another_repository_keeps_them_apart(service, visit):
    events = [
        service.store_turn(f"Tidy the {name} code", "user", Origin(repo_name=name, session_id="day"))
        for name in ("shop", "blog")
    ]
    page = visit(service).get(f"/events/{events[0].event_id}").text
    assert "Tidy the shop code" in page and "blog" not in page


def test_a_file_and_a_commit_lead_to_their_chats(service, visit, home):
    repo = make_repo(home / "app")
    session = CodingSession(home, "s1", repo).ask("Add the tax rates").edit("tax.py", code("tax"))
    commit = session.commit("Add rates")
    session.say("The rates come from the [treasury's](https://example.org) table.")
    CodingSession(home, "s2", repo, 900).ask("Explain what tax.py does").say("It computes rates.")
    service.importer.import_path(home / ".claude")
    client = visit(service)
    leading = sorted(each for each in links(opened(service, client, "s1")) if "/code?" in each)
    assert [each.partition("=")[2] for each in leading] == [commit[:7], "tax.py"]
    by_commit, by_file = (words(client.get(each)) for each in leading)
    assert all("Add the tax rates" in each and "treasury's table" in each for each in (by_commit, by_file))
    assert "Explain what" in by_file and "Explain what" not in by_commit


@pytest.mark.skipif(os.name == "nt", reason="the agent stands in as a script")
def test_the_shown_command_resumes_a_chat_that_began_in_a_subfolder(service, visit, home):
    inner = make_repo(home / "my app") / "it's api"
    inner.mkdir()
    session = CodingSession(home, "8f14e45f-ceea", inner)
    session.path = home / ".claude/projects" / re.sub("[^a-zA-Z0-9]", "-", str(inner)) / session.path.name
    session.ask("Run the checks").recorded = inner.parent
    for number in range(PAGE_EVENTS + 1):
        session.records.append(
            session.records[0]
            | {
                "uuid": f"more-{number}",
                "type": "assistant",
                "cwd": str(inner.parent),
                "message": {"role": "assistant", "content": f"Step {number}"},
            }
        )
    session.run("make walrus", "ok")
    service.importer.import_path(home / ".claude")
    (program := home / "bin/claude").parent.mkdir()
    program.write_text(f"#!{sys.executable}\n{AGENT}")
    program.chmod(0o755)
    client = visit(service)
    [late] = hits(client, q="walrus")
    command = unescape(re.search(r'data-copy="([^"]+)"', client.get(late).text)[1])
    resumed = subprocess.check_output(["/bin/sh", "-c", command], env=os.environ | {"PATH": str(program.parent)})
    assert json.loads(resumed) == ["--resume", True]

    session.path.unlink()
    write(session.path.with_suffix("") / "subagents/agent-1.jsonl", "")
    command = unescape(re.search(r'data-copy="([^"]+)"', client.get(late).text)[1])
    assert cli(*command.removeprefix("work-memory ").split())["session_id"] == session.id


def test_a_day_tells_a_session_as_it_stood_then(service, visit):
    said = {
        "2026-03-02": ("Convert the invoice table to the new schema", "The invoice table has the new schema now."),
        "2026-03-09": ("Rename the heron module and its imports", "The heron module is called egret now."),
    }
    for day, texts in said.items():
        for minute, (text, role) in enumerate(zip(texts, ("user", "assistant"), strict=True)):
            service.store_turn(text, role, Origin(session_id="s1"), timestamp=f"{day}T12:0{minute}:00Z")
    client = visit(service)
    then, now = (words(client.get(each)) for each in ("/sessions?to=2026-03-04", "/sessions"))
    assert "has the new schema now" in then and "heron" not in then and "called egret" in now
