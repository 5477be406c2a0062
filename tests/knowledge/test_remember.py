import time

import pytest
from support import git, make_repo

from work_memory import Filters, MemoryService, Origin
from work_memory.errors import InputError, NotFoundError
from work_memory.knowledge.statement import Statement
from work_memory.store import records
from work_memory.store.index.transaction import Entry
from work_memory.times import DAY_MS, now_ms, to_timestamp

AGENT = Origin(channel="agent")


def texts(items):
    return [each.event.text for each in items]


def merge(source, target):
    lines = source.paths.archive.read_bytes().splitlines(keepends=True)
    with target.store.writing() as transaction:
        target.store.append(transaction, [Entry(records.decode(line), line) for line in lines], merging=True)


def test_saying_it_again_reinforces_and_adds_details(remember, service):
    first = remember("Retry webhooks three times.")
    again = remember("retry the webhooks THREE times", rationale="Stripe gives up", alternatives=["forever"])
    assert (again.reinforced, again.item.id, again.item.confirmations) == (True, first.item.id, 1)
    assert again.item.trust() > first.item.trust()
    assert texts(service.search("stripe").hits) == ["Retry webhooks three times."]


@pytest.mark.parametrize(
    ("one", "other", "is_conflict"),
    [
        ("Retry three times", "Retry five times", True),
        ("Use tabs, not spaces", "Use spaces, not tabs", True),
        ("Use Postgres for storage", "Use SQLite for storage", True),
        ("Do log request bodies", "Do not log request bodies", True),
        ("Require python >= 3.11", "Require python <= 3.11", True),
        ("The timeout is 1.5 seconds", "The timeout is 15 seconds", True),
        ("重试三次支付请求", "重试五次支付请求", True),
        ("Use ruff for linting", "Use pytest for tests", False),
        ("Money is stored in cents", "Times are stored in UTC", False),
        ("Retry webhooks three times", "Webhooks are signed with HMAC", False),
    ],
)
def test_close_but_different_is_a_possible_conflict(remember, one, other, is_conflict):
    remember(one)
    second = remember(other)
    assert not second.reinforced
    assert texts(second.conflicts) == [one] * is_conflict


def test_a_conflict_shows_newer_first_until_it_is_settled(remember, brief, knowledge):
    old, new = remember("Retry three times").item.id, remember("Retry five times").item.id
    assert brief("three").to_json()["conflicts"] == [[new, old]]
    assert [[each.id for each in pair] for pair in knowledge.review().conflicts] == [[new, old]]
    knowledge.change("keep", old, by=new)
    assert brief("retry").to_json()["conflicts"] == knowledge.review().conflicts == []


def test_superseded_items_stay_only_in_the_past(remember, brief, knowledge, service):
    old = remember("Retry three times", rationale="the gateway is slow").item.id
    new = remember("Back off exponentially, without a limit", supersedes=[old[:6]]).item.id
    assert brief().event_ids == [new]
    assert service.search("retry").hits == []
    assert [(each.id, each.status) for each in knowledge.timeline("retry")] == [(old, "superseded"), (new, "current")]
    assert knowledge.why("retry").successor.id == new
    with pytest.raises(InputError, match="itself superseded"):
        knowledge.change("supersede", new, by=old)
    knowledge.change("reinstate", old)
    assert set(brief().event_ids) == {old, new}


def test_a_timeline_applies_since_before_its_limit(remember, knowledge, monkeypatch):
    then = now_ms() - 10 * DAY_MS
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time_ns", lambda: then * 10**6)
        old = remember("Retry webhooks").item.id
    new = remember("Log every webhook that the billing worker has to retry, with its invoice and customer").item.id
    assert [each.id for each in knowledge.timeline("retry webhooks", limit=1)] == [old]
    assert [each.id for each in knowledge.timeline("retry webhooks", since="2d", limit=1)] == [new]


def test_as_of_takes_a_date_or_a_commit(remember, brief, service, repo, monkeypatch):
    then = now_ms() - 10 * DAY_MS
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time_ns", lambda: then * 10**6)
        old = remember("Retry three times").item.id
    monkeypatch.setenv("GIT_COMMITTER_DATE", to_timestamp(then + DAY_MS))
    git(repo, "commit", "--allow-empty", "-m", "Release")
    remember("Retry five times", supersedes=[old])
    for moment in ("5d", "HEAD", git(repo, "rev-parse", "--short=9", "HEAD")):
        assert brief("retry", as_of=moment).event_ids == [old]
        assert texts(service.search("retry", Filters(as_of=moment)).hits) == ["Retry three times"]
    with pytest.raises(InputError, match="or a commit"):
        brief(as_of="--output=x")


def test_evidence_comes_from_the_same_project(remember, knowledge, service, commit, home):
    turn = service.store_turn("Three is what Stripe allows", "user")
    made = commit("Add notes", {"notes.md": "retries"})
    item = remember("Retry three times", evidence=[turn.event_id[:8], made[:9], "notes.md"]).item
    assert [each["type"] for each in item.evidence] == ["statement", "turn", "commit", "file"]
    assert knowledge.why(item.id).evidence[1]["text"] == turn.text
    assert service.paths.archive.read_text().count("what Stripe allows") == 1
    foreign = service.store_turn("Elsewhere", "user", Origin(folder=str(make_repo(home / "other"))))
    with pytest.raises(InputError, match="same project"):
        remember("Something else", evidence=[foreign.event_id])
    with pytest.raises(NotFoundError):
        remember("Something else", evidence=["abcdef123"])
    assert len(knowledge.items()) == 1


@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_an_agent_only_proposes_to_replace_what_the_user_wrote(remember, brief, knowledge, verdict):
    mine = remember("Deploy only from main").item.id
    offered = remember("Any branch may ship", origin=AGENT, supersedes=[mine])
    assert (offered.proposed, offered.superseded) == ([mine], [])
    assert brief("shipping a branch").to_json()["conflicts"] == [[offered.item.id, mine]]
    assert [each.id for each in knowledge.review().proposals] == [mine]
    with pytest.raises(InputError, match="only the user"):
        knowledge.change("accept", mine, origin=AGENT)
    knowledge.change(verdict, mine)
    assert brief().event_ids == [offered.item.id if verdict == "accept" else mine]
    assert knowledge.review().proposals == []


def test_an_agent_has_no_way_around_the_user(remember, brief, knowledge):
    mine, wrong = remember("Deploy only from main").item.id, remember("Force pushes are fine").item.id
    knowledge.change("refute", wrong)
    assert not knowledge.change("refute", mine, origin=AGENT)[0].applied
    assert not knowledge.change("reinstate", wrong, origin=AGENT)[0].applied
    assert remember("Force pushes are fine", origin=AGENT).proposed == [wrong]
    assert remember("Deploy only from main", origin=AGENT, rationale="unless told", is_global=True).item.rationale == ""
    assert brief().event_ids == [mine]
    own = remember("The cache is warm", origin=AGENT).item.id
    assert knowledge.change("refute", own, origin=AGENT)[0].item.status == "refuted"


def test_two_machines_surface_what_they_did_apart(remember, service, knowledge, tmp_path):
    shared = remember("Deploy only from main", origin=AGENT).item.id
    with MemoryService(tmp_path / "laptop") as laptop:
        merge(service, laptop)
        knowledge.change("confirm", shared)
        assert laptop.knowledge.change("refute", shared, origin=AGENT)[0].applied
        remember("Retry three times")
        laptop.knowledge.remember(Statement("Retry five times"))
        merge(laptop, service)
    waiting = knowledge.review()
    assert ([each.id for each in waiting.proposals], len(waiting.conflicts)) == ([shared], 1)
    assert knowledge.change("reject", shared)[0].item.status == "current"


def test_age_lowers_trust_and_confirming_restores_it(remember, knowledge, brief, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time_ns", lambda: 10**18)
        old = remember("Invoices are immutable").item.id
    new = remember("Taxes round half up").item.id
    assert brief().event_ids == [new, old]
    knowledge.change("confirm", old)
    assert brief().event_ids == [old, new]


def test_about_gathers_spellings(remember, knowledge, service):
    said = ["AuthService issues tokens", "auth_service must not log", "The auth service runs twice", "Keys rotate"]
    for text in said:
        remember(text, entities=["auth-service"] if "Keys" in text else [])
    remember("The billing service calls auth first")
    service.store_turn("Why is authService slow?", "user")
    for spelling in ("auth service", "AuthService", "auth-service"):
        found = knowledge.about(spelling)
        assert (sorted(texts(found.knowledge)), len(found.conversations)) == (sorted(said), 1)


def test_a_named_session_ends_in_a_hand_off(remember, knowledge, brief, service):
    session = knowledge.start_session("CSV export")["session_id"]
    assert remember("Quote every field").item.event.session_id == session
    knowledge.end_session("An earlier state")
    summary = knowledge.end_session("Export works; the header is still to do").item.id
    assert brief("project context").event_ids[0] == brief("carry on").event_ids[0] == summary
    assert "An earlier state" not in brief().markdown
    assert service.store_note("Later").session_id != session
    assert brief("kubernetes ingress").abstained


@pytest.mark.parametrize(
    "details", [{"text": " "}, {"kind": "idea"}, {"confidence": float("nan")}, {"priority": 11}, {"text": "x" * 20_001}]
)
def test_bad_statements_are_refused(knowledge, details):
    with pytest.raises(InputError):
        knowledge.remember(Statement(**{"text": "Something"} | details))


def test_forgetting_evidence_leaves_none_of_its_text(remember, knowledge, service):
    turn = service.store_turn("The vault code is zanzibar", "user")
    item = remember("The vault has a code", evidence=[turn.event_id]).item
    service.forget(service.preview_forget(ids=[turn.event_id]))
    assert knowledge.why(item.id).evidence[1] == {"type": "turn", "ref": turn.event_id}
    assert b"zanzibar" not in service.paths.archive.read_bytes()


def test_trust_is_never_over_one(remember, knowledge):
    item = remember("Money is stored in cents").item
    for _ in range(3):
        knowledge.change("confirm", item.id)
    assert 0.99 < knowledge.why(item.id).trust <= 1


def test_the_days_knowledge_is_no_conversation(remember, knowledge, service):
    day = remember("Money is stored in cents").item.event.session_id
    assert service.sessions() == []
    service.store_note("Lunch is at noon")
    assert [each["session_id"] for each in service.sessions()] == [day]
    with pytest.raises(InputError, match="no conversation"):
        service.preview_forget(filters=Filters(session_ids=[day]))
    assert len(service.preview_forget(filters=Filters(session_ids=[day]), with_items=True).event_ids) == 2
