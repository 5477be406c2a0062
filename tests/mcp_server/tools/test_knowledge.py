import pytest
from serving import Caller, roots_of
from support import git, make_repo

from work_memory import Origin
from work_memory.knowledge.statement import Statement


@pytest.fixture
def repo(home):
    folder = make_repo(home / "billing")
    (folder / "retry.py").write_text("ATTEMPTS = 3\n")
    return folder


@pytest.fixture
def call(service, repo):
    return Caller(service, list_roots_callback=roots_of(repo))


def test_a_decision_is_recorded_briefed_superseded_and_explained(service, call):
    details = {"kind": "decision", "rationale": "the gateway drops calls", "alternatives": ["a queue"]}
    old = call("remember", text="Retry failed payments three times", **details)["stored"]
    brief = call("prepare_task", task="retry failed payments")
    assert "three times" in brief["markdown"]
    assert brief["items"] == [{"event_id": old, "kind": "decision"}]
    assert [(each.via, each.pieces[0].id) for each in service.given.lately()] == [("mcp", old)]
    new = call("remember", text="Retry failed payments five times", kind="decision")
    assert [each["event_id"] for each in new["conflicts"]] == [old]
    changed = call("update_knowledge", action="supersede", event_ids=old, by=new["stored"])
    assert changed == {"items": [{"event_id": old, "status": "superseded", "applied": True}]}
    assert "three times" not in call("prepare_task")["markdown"]
    why = call("explain_knowledge", reference=old[:8])
    assert (why["alternatives"], why["successor"]["event_id"]) == (["a queue"], new["stored"])
    timeline = call("list_knowledge", view="timeline", topic="payments")["items"]
    assert [each["event_id"] for each in timeline] == [new["stored"], old]
    preview = call("prepare_task", task="retry failed payments", preview=True)["candidates"]
    assert {each["event_id"]: each["included"] for each in preview} == {new["stored"]: True, old: False}
    assert call("prepare_task", task="translate the onboarding emails")["abstained"]


def test_an_agents_edit_is_made_or_proposed(service, call, repo):
    own = call("remember", text="Builds need Node 20")["stored"]
    users = service.knowledge.remember(Statement("Store money as cents"), Origin(folder=str(repo))).item.id
    edits = [call("update_knowledge", action="edit", event_ids=each, files=["retry.py"]) for each in (own, users)]
    assert [each["items"][0]["applied"] for each in edits] == [True, False]
    assert [each["event_id"] for each in call("recall_for_code", path="retry.py")["knowledge"]] == [own]
    assert "only edit takes text" in call.refused("update_knowledge", action="confirm", event_ids=own, text="Node 22")


def test_an_agent_cannot_override_the_user(service, call, repo):
    own = service.knowledge.remember(Statement("Store money as integer cents"), Origin(folder=str(repo))).item.id
    changed = call("update_knowledge", action="refute", event_ids=[own], reason="floats are fine")
    assert not changed["items"][0]["applied"]
    assert "review" in changed["notes"][0]
    assert [each["event_id"] for each in call("list_knowledge", view="review")["items"]] == [own]
    assert "integer cents" in call("prepare_task")["markdown"]
    assert "confirm" in call.refused("update_knowledge", action="accept", event_ids=[own])


def test_code_links_and_staleness(call, repo):
    warning = call("remember", text="The gateway bans more attempts", kind="warning", files=["retry.py"])["stored"]
    assert [each["event_id"] for each in call("recall_for_code", path="retry.py")["knowledge"]] == [warning]
    assert call("list_knowledge", view="stale")["count"] == 0
    (repo / "retry.py").write_text("ATTEMPTS = 9\n")
    assert call("list_knowledge", view="stale")["count"] == 1
    assert "takes no topic" in call.refused("list_knowledge", view="stale", topic="retry")


def test_sessions_errors_and_mining(service, call, repo):
    session = call("manage_session", action="start", text="Refunds")["session_id"]
    call("manage_session", action="end", text="Partial refunds are left to do")
    assert service.sessions()[0]["session_id"] == session
    assert "Partial refunds" in call("prepare_task")["markdown"]
    call("remember", text="KeyError: 'currency' comes from old invoices", kind="bug")
    assert call("find_error", text="KeyError: 'currency'")["results"][0]["kind"] == "bug"
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Switch to exponential backoff", "-m", "Because fixed delays overloaded the gateway.")
    call("mine_repository")
    assert "backoff" in call("list_knowledge", view="about", topic="gateway")["items"][0]["text"]


def test_without_a_window_a_brief_has_only_global_knowledge(service, call):
    call("remember", text="Invoices are immutable")
    call("remember", text="Answer in British English", kind="preference", is_global=True)
    lost = Caller(service, shared=True)
    brief = lost("prepare_task")
    assert ("British" in brief["markdown"], "Invoices" in brief["markdown"]) == (True, False)
    assert "not known" in brief["notes"][0]
    assert "repo_path" in lost.refused("remember", text="A guess")
    assert "Invoices" in lost("prepare_task", repo_name="billing")["markdown"]


def test_much_long_knowledge_fits_and_pages(service, call, repo):
    for number in range(45):
        statement = Statement(
            f"rule{number} " + f"规则{number}之一 " * 300, "convention", "因为" * 3000, files=["retry.py"]
        )
        stored = service.knowledge.remember(statement, Origin(folder=str(repo))).item.id
    brief = call("prepare_task", tokens=50_000)
    assert brief["markdown"].strip().endswith("</work-memory>") and "truncated" not in brief
    assert call("explain_knowledge", reference=stored)["event_id"] == stored
    assert call("recall_for_code", path="retry.py", limit=99)["knowledge"]
    seen, offset = set(), 0
    while offset is not None:
        page = call("list_knowledge", offset=offset)
        seen |= {each["event_id"] for each in page["items"]}
        offset = page.get("next_offset")
    assert len(seen) == 45


def test_get_memory_says_when_an_item_is_outdated(call):
    old = call("remember", text="Deploy on Fridays", rationale="quiet traffic")["stored"]
    new = call("remember", text="Never deploy before a weekend", supersedes=[old])["stored"]
    expected = {"status": "superseded", "superseded_by": new, "rationale": "quiet traffic", "text": "Deploy on Fridays"}
    assert call("get_memory", event_id=old).items() >= expected.items()


def test_forget_erases_only_what_agents_wrote(service, call, repo):
    note = call("store_memory_note", text="the zebra word")["stored"]
    endorsed = call("remember", text="Invoices are immutable")["stored"]
    service.knowledge.change("confirm", endorsed)
    own = service.store_note("mine", origin=Origin(folder=str(repo))).event_id
    for kept in (own, endorsed):
        refused = call("forget_memory", event_ids=[note, kept])
        assert refused["forgotten"] == 0
        assert all(word in refused["command"] for word in ("work-memory", "forget", note, kept))
    assert "no event" in call.refused("forget_memory", event_ids=[note, "0123456789"])
    assert "1 to 10" in call.refused("forget_memory", event_ids=[])
    assert service.status()["events"] == 3
    forgotten = call("forget_memory", event_ids=[note[:8]])
    assert (forgotten["forgotten"], "zebra" in str(forgotten)) == (1, False)
    assert not any(b"zebra" in file.read_bytes() for file in service.paths.data.iterdir() if file.is_file())
    assert service.status()["events"] == 2
