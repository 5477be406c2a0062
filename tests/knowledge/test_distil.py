import json
import shlex
from dataclasses import replace
from itertools import count

import pytest
from mcp import MCPError
from serving import MODES, Caller, roots_of
from stores import forget, traces
from support import cli, run

from work_memory import BriefRequest, Origin, Statement
from work_memory.errors import InputError
from work_memory.knowledge.distil.instructions import OPENING_LINE, for_tools
from work_memory.sources.parsing.cleaning import typed_text

CAUSE = """The deploy failed because the **script** ran `wrangler deploy`, which is for Workers.

1. See [the guide](https://example.com/pages) for Pages
2. The script now runs `wrangler pages deploy dist`, and the preview of the site is up again."""


@pytest.fixture
def say(service, repo):
    """Adds an exchange to a session, and returns the id of its answer."""
    minutes = count()

    def exchange(session, prompt, answer=CAUSE):
        for role, text in (("user", prompt), ("assistant", answer)):
            hour, minute = divmod(next(minutes), 60)
            when = f"2026-03-06T{hour:02}:{minute:02}:00Z"
            event = service.store_turn(text, role, Origin(session_id=session), timestamp=when)
        return event.event_id

    return exchange


@pytest.fixture
def batch(service):
    return lambda tokens=8000, **options: service.distiller.batch(for_tools(""), tokens, **options)


def test_a_run_costs_only_new_sessions_and_what_one_has_gained(service, say, batch):
    first = say("one", "why does the docs deploy fail on main")
    say("one", "commit and push", "Committed as 3f2a9c1 and pushed.")
    say("chores", "run the tests", "All 12 pass.")
    handed = batch()
    assert [(each.session_id, each.last_event_id) for each in handed.parts] == [("one", first)]
    assert f"> [{first[:8]} agent] The deploy failed" in handed.prompt
    assert "commit and push" not in handed.prompt
    assert batch().prompt == handed.prompt
    assert typed_text(handed.prompt) == OPENING_LINE
    assert [service.distiller.mark([first[:8]]) for _ in range(2)] == [{"distilled": 1}, {"distilled": 0}]
    say("own", handed.prompt, "I recorded one cause, which is about the deploy of the documentation site. " * 3)
    service.rebuild()
    assert batch().parts == []

    say("one", "explain the caching of the sitemap")
    say("two", "pick a queue for webhook delivery")
    assert [each.session_id for each in batch().parts] == ["one", "two"]
    assert "sitemap" in batch().prompt
    assert "docs deploy" not in batch().prompt
    assert [each.session_id for each in batch(limit=1).parts] == ["two"]


def test_batches_keep_to_the_budget_and_hand_out_every_exchange_once(service, say, batch):
    ids = [
        say(f"chat-{n // 12}", f"explain subsystem{n} of billing", f"Part {n} is slow. {CAUSE * 6}") for n in range(30)
    ]
    prompts = []
    while (handed := batch(3000)).parts:
        assert handed.to_json()["tokens"] <= 3000
        prompts.append(handed.prompt)
        service.distiller.mark([each.last_event_id for each in handed.parts])
        assert handed.has_more == bool(batch(3000).parts)
    assert ["".join(prompts).count(f"[{each[:8]} agent]") for each in ids] == [1] * 30


@pytest.mark.parametrize(
    "quote",
    ["because the script ran wrangler deploy", "for Workers. See the guide for Pages; The script now runs `wrangler"],
)
def test_a_quoted_item_has_an_agents_trust_and_its_events_date(knowledge, say, batch, quote):
    turn = say("one", "why does the docs deploy fail on main")
    item = knowledge.remember(Statement("Docs need `wrangler pages deploy`", "bug", evidence=[turn], quote=quote)).item
    assert (item.event.channel, item.event.timestamp[:10]) == ("agent", "2026-03-06")
    shown = knowledge.why(item.id).evidence[1]["text"]
    assert (shown.split()[0], shown[-6:]) == (quote.split()[0], quote[-6:])
    assert f"## Already recorded\n> [{item.id[:8]} 2026-03-06] Docs need" in batch().prompt


@pytest.mark.parametrize(
    ("quote", "message"),
    [
        ("because the token had expired", "not in"),
        ("The deploy failed … which is for Workers", "not in"),
        ("eploy failed because the", "not in"),
        ("why does the docs deploy fail", "not in"),
        ("The deploy", "at least 4 words"),
        ("", "at least 4 words"),
    ],
)
def test_an_item_whose_quote_is_not_in_the_event_is_refused(knowledge, say, quote, message):
    turn = say("one", "why does the docs deploy fail on main")
    with pytest.raises(InputError, match=message):
        knowledge.remember(Statement("The token expires", evidence=[turn], quote=quote))
    assert knowledge.items() == []


@pytest.mark.parametrize(
    ("statement", "missing"),
    [
        (Statement("Docs need `wrangler pages publish`"), "publish"),
        (Statement("Docs are deployed to Netlify."), "Netlify"),
        (Statement("The deploy takes 25 seconds"), "25"),
        (Statement("It needs wrangler 4.2"), "4.2"),
        (Statement("Set DEPLOY_TOKEN, and pass --force"), "DEPLOY_TOKEN, --force"),
        (Statement("The script is in apps/web/deploy.sh"), "apps/web/deploy.sh"),
        (Statement("Docs deploy to Pages", rationale="It is cheaper than AWS"), "AWS"),
        (Statement("Why did the PR fail in CI? It is Pages-only, waits 1500 ms and needs wrangler v4.12."), ""),
        (Statement("Run `docs/deploy.sh`, since `wrangler deploy` is for a Worker"), ""),
    ],
)
def test_names_numbers_and_code_must_be_in_the_cited_events(knowledge, say, statement, missing):
    turn = say("one", "why does the docs deploy fail on main")
    other = say("one", "and then", "apps/docs/deploy.sh waits 1,500ms or 250 ms, with wrangler v4.12 for 2 sites.")
    statement = replace(statement, evidence=[turn, other[:8]], quote="The script now runs")
    if missing:
        with pytest.raises(InputError, match=f"do not have {missing}. Write"):
            knowledge.remember(statement)
        assert knowledge.items() == []
    else:
        with pytest.raises(InputError, match="do not have"):
            knowledge.remember(replace(statement, evidence=[turn]))
        assert knowledge.remember(statement).item.event.text == statement.text


def test_a_batch_has_causes_from_the_middle_of_the_work_and_the_end_of_a_long_answer(service, say, batch):
    cause = "The upload stalls because the proxy buffers every body larger than its 8 MB window."
    changes = "".join(f"Module {n} was tidied and its imports were sorted. " for n in range(40))
    limit = "The gateway does not support chunked bodies, so each part is sent with its length."
    for second, (role, text) in enumerate(
        [
            ("user", "the upload of large videos hangs"),
            ("assistant", "Let me read the proxy settings, because the stall may well come from there."),
            ("assistant", f"I read the settings. {cause}"),
            ("assistant", cause),
            ("assistant", f"{changes}{limit} Start it with:\n```sh\nexport PART_SIZE=4m\nserve --parts\n```"),
        ]
    ):
        service.store_turn(text, role, Origin(session_id="one"), timestamp=f"2026-03-06T10:00:0{second}Z")
    handed = batch()
    assert handed.prompt.count(f"agent, at work] {cause}") == 1
    assert f"{limit} … `export PART_SIZE=4m serve --parts`" in handed.prompt
    assert "Let me read" not in handed.prompt
    service.distiller.mark([each.last_event_id for each in handed.parts])
    assert batch().parts == []


@pytest.fixture
def distilled(knowledge, say):
    turn = say("one", "why does the docs deploy fail on main")
    text = "Why could the handbook not be published? It needs the command for Pages."
    return knowledge.remember(Statement(text, "bug", evidence=[turn], quote="The script now runs")).item.id, turn


@pytest.mark.parametrize("task", ["why is the handbook not published", "wrangler command for workers"])
def test_an_item_is_found_by_its_own_words_or_its_sources_and_brings_that_passage(knowledge, distilled, task):
    brief = knowledge.brief(BriefRequest(task))
    assert brief.event_ids[:2] == list(distilled)
    assert "wrangler pages deploy dist" in brief.markdown


def test_an_item_that_is_refuted_or_whose_source_is_forgotten_brings_no_passage(service, knowledge, distilled):
    item, turn = distilled
    request = BriefRequest("why is the handbook not published")
    knowledge.change("refute", item, origin=Origin(channel="agent"))
    assert knowledge.brief(request, explain=True).markdown == ""
    knowledge.change("reinstate", item, origin=Origin(channel="agent"))
    forget(service, turn)
    assert knowledge.brief(request).event_ids == [item]


def test_a_weaker_item_follows_the_conversations_until_the_user_confirms_it(knowledge, say, distilled):
    say("two", "translate it", "The French handbook is published with a glossary and an index, from the locale folder.")
    request = BriefRequest("French handbook published")
    before, _, after = knowledge.brief(request).markdown.partition("## Also recorded")
    assert "The French handbook" in before
    assert "command for Pages. | Said: The script now runs" in after
    assert distilled[0] not in knowledge.brief(BriefRequest("French handbook glossary index locale")).event_ids
    knowledge.change("confirm", distilled[0])
    assert knowledge.brief(request).items[0].section == "bug"


def test_a_quote_is_not_stored_and_cannot_be_of_an_item(service, knowledge, say):
    turn = say("one", "where is it hosted", "The site is hosted on the zanzibar cluster.")
    item = knowledge.remember(Statement("We host it all ourselves", evidence=[turn], quote="on the zanzibar cluster"))
    with pytest.raises(InputError, match="id of the turn"):
        knowledge.remember(Statement("No cloud", evidence=[item.item.id], quote="We host it all ourselves"))
    forget(service, turn)
    assert traces("zanzibar", service.paths.data) == []


@pytest.mark.parametrize("mode", MODES)
def test_through_mcp(service, say, repo, home, monkeypatch, mode):
    turn = say("one", "why does the docs deploy fail on main")
    monkeypatch.chdir(home)
    call = Caller(service, mode=mode, list_roots_callback=roots_of(repo))

    async def prompt(client):
        with pytest.raises(MCPError, match="budget must be"):
            await client.get_prompt("distil_sessions", {"tokens": "5"})
        return (await client.get_prompt("distil_sessions", {})).messages[0].content.text

    assert f'action "distilled" and event_ids ["{turn[:8]}"]' in call.using(prompt)
    finding = {"text": "Docs deploy to Pages", "evidence": [turn[:8]]}
    assert "not stored" in call.refused("remember", quote="words that nobody said", **finding)
    assert call("remember", quote="The script now runs", **finding)["stored"]
    assert call("update_knowledge", action="distilled", event_ids=[turn[:8]]) == {"distilled": 1}
    assert call.using(prompt) == "No session of this repository is left to distil."


def test_through_the_command_line(say):
    turn = say("one", "why does the docs deploy fail on main")
    [done] = [line for line in run("distil").stdout.splitlines() if line.startswith("work-memory distil done")]
    stored = cli("distil", "record", "Docs deploy to Pages", "--evidence", turn[:8], "--quote", "The script now runs")
    assert cli("why", stored["stored"])["channel"] == "agent"
    assert cli(*shlex.split(done)[1:]) == {"distilled": 1}
    assert json.loads(run("distil", "--json").stdout)["sessions"] == []
