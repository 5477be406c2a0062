"""Of two items that answer one question, one holds or the user is asked: on one machine, and on two that sync."""

import random
import time
from contextlib import contextmanager, suppress
from itertools import combinations

import pytest

from work_memory import Filters, MemoryService, Origin
from work_memory.errors import InputError
from work_memory.knowledge.brief import BriefRequest
from work_memory.knowledge.statement import Statement
from work_memory.model import Event
from work_memory.store import records
from work_memory.times import DAY_MS, now_ms, to_timestamp

HERE, AGENT = Origin(), Origin(channel="agent")
SHOP, BLOG = Origin(repo_name="shop"), Origin(repo_name="blog")


@pytest.fixture
def laptop(tmp_path):
    with MemoryService(tmp_path / "laptop") as opened:
        yield opened


def sync(one, other):
    for source, target in ((one, other), (other, one)):
        lines = source.paths.archive.read_bytes().splitlines(keepends=True) if source.paths.archive.exists() else []
        with target.store.writing() as transaction:
            target.store.append(transaction, map(records.entry_from, lines), merging=True)


@contextmanager
def clock_moved(monkeypatch, days):
    real = time.time_ns
    with monkeypatch.context() as moved:
        moved.setattr(time, "time_ns", lambda: real() + days * DAY_MS * 10**6)
        yield


def current(service, origin=HERE):
    return {item.id for item in service.knowledge.items(origin)}


def conflicts(service, origin=None):
    return [{newer.id, older.id} for newer, older in service.knowledge.review(origin).conflicts]


@pytest.fixture
def pair(remember):
    """Two decisions that share no word."""
    return remember("Deploy only from main").item.id, remember("Any branch may ship").item.id


@pytest.fixture
def proposed(remember):
    mine = remember("Deploy only from main").item.id
    return mine, remember("Any branch may ship", origin=AGENT, supersedes=[mine]).item.id


@pytest.mark.parametrize("action", ["supersede", "refute", "keep"])
def test_ruling_on_the_replacement_settles_the_proposal(knowledge, service, proposed, action):
    mine, offered = proposed
    knowledge.change(action, offered, by=mine)
    assert knowledge.review().proposals == conflicts(service) == []
    with pytest.raises(InputError):
        knowledge.change("accept", mine)
    assert mine in current(service)


@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_a_verdict_given_twice_is_given_once(knowledge, service, proposed, verdict):
    knowledge.change(verdict, proposed[0])
    archive = service.paths.archive.read_bytes()
    knowledge.change(verdict, proposed[0])
    assert service.paths.archive.read_bytes() == archive


def test_a_reinstated_item_conflicts_with_what_holds_in_its_place(knowledge, service, remember, brief, pair):
    old, new = pair
    knowledge.change("supersede", old, by=new)
    newest = remember("Tags trigger releases", supersedes=[new]).item.id
    knowledge.change("reinstate", old)
    assert conflicts(service) == [{old, newest}]
    assert brief("tags trigger releases").to_json()["conflicts"] == [[newest, old]]
    knowledge.change("keep", old, by=newest)
    assert conflicts(service) == []


def test_saying_a_superseded_item_again_conflicts_with_its_successor(knowledge, service, remember, pair):
    knowledge.change("supersede", pair[0], by=pair[1])
    again = remember("Deploy only from main")
    assert [each.id for each in again.conflicts] == [pair[1]]
    assert conflicts(service) == [{again.item.id, pair[1]}]


def test_items_of_two_repositories_do_not_conflict(remember, service):
    remember("Use Postgres for storage", origin=SHOP)
    remember("Use SQLite for storage", origin=BLOG)
    assert conflicts(service) == []


def test_a_local_rule_replaces_a_global_one_in_its_repository_only(remember, knowledge, service, brief):
    shared = remember("Indent code with tabs", origin=SHOP, is_global=True).item.id
    other = remember("Posts are dated", origin=BLOG).item.id
    local = remember("Indent code with spaces", origin=SHOP).item.id
    knowledge.change("supersede", shared, by=local)
    assert (brief(origin=SHOP).event_ids, current(service, BLOG)) == ([local], {shared, other})
    assert [hit.event.event_id for hit in service.search("indent", Filters(repo_names=["shop"])).hits] == [local]
    assert knowledge.why(shared, SHOP).successor.id == local
    assert conflicts(service) == []
    newer = remember("Let the formatter decide", origin=SHOP, supersedes=[local]).item.id
    assert current(service, SHOP) == {newer}
    knowledge.change("reinstate", shared, origin=BLOG)
    assert current(service, SHOP) == {newer}
    knowledge.change("reinstate", shared, origin=SHOP)
    assert conflicts(service, SHOP) == [{shared, newer}]
    knowledge.change("supersede", shared, by=newer)
    knowledge.change("refute", newer)
    assert current(service, SHOP) == {shared}


@pytest.mark.parametrize("action", ["refute", "supersede"])
@pytest.mark.parametrize("is_cited", [True, False])
def test_a_turn_that_says_what_was_refuted_is_not_handed_over(remember, knowledge, service, brief, is_cited, action):
    turn = service.store_turn("As I see it, the ledger rounds invoices half down.", "assistant")
    text = "Halves go down" if is_cited else "The ledger rounds invoices half down"
    item = remember(text, evidence=[turn.event_id] * is_cited).item.id
    task = "ledger rounds invoices"
    knowledge.change(action, item, by=remember("Ties go to the even cent").item.id)
    assert brief(task).abstained and brief(task, unasked=True).abstained
    assert knowledge.about("ledger").conversations == []
    knowledge.change("reinstate", item)
    assert turn.event_id in brief(task).event_ids


def test_the_failure_hook_leaves_out_a_refuted_fix(remember, knowledge, service):
    output = "ImportError: cannot import name yaml_loader"
    failed = Event(event_type="command", text=f"make test\n{output}", command_text="make test", exit_code=1)
    service.writer.write(failed, HERE)
    wrong = remember("Delete the lock file").item.id
    service.store_turn("Pinned the loader", "assistant")
    service.store_command("pip install loader==2", exit_code=0)
    service.store_command("make test", exit_code=0)
    knowledge.change("refute", wrong)
    given = knowledge.earlier_fix(output).markdown
    assert "loader==2" in given and "lock file" not in given


def test_opposite_choices_on_two_machines_leave_the_later(service, laptop, pair, monkeypatch):
    one, other = pair
    sync(service, laptop)
    service.knowledge.change("supersede", one, by=other)
    with clock_moved(monkeypatch, 1):
        laptop.knowledge.change("supersede", other, by=one)
    sync(service, laptop)
    assert current(service) == current(laptop) == {one}


@pytest.mark.parametrize("verdicts", [("accept", "reject"), ("reject", "accept")])
def test_opposite_verdicts_on_two_machines_leave_the_later(service, laptop, proposed, monkeypatch, verdicts):
    sync(service, laptop)
    service.knowledge.change(verdicts[0], proposed[0])
    with clock_moved(monkeypatch, 1):
        laptop.knowledge.change(verdicts[1], proposed[0])
    sync(service, laptop)
    assert current(service) == current(laptop) == {proposed[verdicts[1] == "accept"]}


def test_an_agent_elsewhere_cannot_bring_back_what_the_user_refuted(service, laptop, remember, monkeypatch):
    item = remember("Force pushes are fine", origin=AGENT).item.id
    sync(service, laptop)
    service.knowledge.change("refute", item)
    with clock_moved(monkeypatch, 1):
        for action in ("refute", "reinstate"):
            laptop.knowledge.change(action, item, origin=AGENT)
    sync(service, laptop)
    assert current(service) == current(laptop) == set()


def test_a_wrong_clock_dates_only_its_own_changes(service, laptop, knowledge, brief, pair, monkeypatch):
    kept, wrong = pair
    sync(service, laptop)
    with clock_moved(monkeypatch, 3000):
        laptop.knowledge.change("confirm", kept)
        laptop.knowledge.end_session("From the future")
    sync(service, laptop)
    knowledge.change("refute", wrong)
    hand_off = knowledge.end_session("From today").item.id
    tomorrow = to_timestamp(now_ms() + DAY_MS)
    assert brief(as_of=tomorrow).event_ids == brief().event_ids == [hand_off, kept]
    assert service.search("branch", Filters(as_of=tomorrow)).hits == []
    assert knowledge.why(wrong).to_json()["changes"][-1]["timestamp"] < tomorrow
    assert knowledge.why(kept).item.trust(now_ms() + 720 * DAY_MS) < 0.6


WORDS = ["amber", "basil", "cedar", "delta", "ember", "fjord"]
ACTIONS = ["supersede"] * 5 + ["reinstate", "accept", "reject"] * 2 + ["keep", "confirm"]


@pytest.mark.parametrize("seed", range(18))
def test_any_sequence_of_changes_keeps_the_invariants(service, laptop, seed):
    """Odd seeds use two machines. A third of the seeds also refute, which alone may leave a question unanswered."""
    chance, may_refute = random.Random(seed), seed % 3 == 0
    machines = [service, laptop][: 1 + seed % 2]
    service.store_note("Another project", origin=BLOG)
    ids = []
    for word in WORDS[: chance.randint(2, 5)]:
        origin = Origin(repo_name="shop", channel=chance.choice(["user", "agent"]))
        ids.append(service.knowledge.remember(Statement(word, is_global=chance.random() < 0.25), origin).item.id)
    sync(service, laptop)
    for _ in range(30):
        machine, action = chance.choice(machines), chance.choice(ACTIONS + ["refute"] * may_refute)
        target, other = chance.sample(ids, 2)
        origin = Origin(repo_name="shop", channel=chance.choice(["user", "agent"]))
        if action in ("accept", "reject") and (waiting := machine.knowledge.review(SHOP).proposals):
            target, origin = chance.choice(waiting).id, SHOP
        change = {"by": other if action in ("supersede", "keep") else None, "origin": origin}
        with suppress(InputError):
            machine.knowledge.change(action, target, **change)
            archive = machine.paths.archive.read_bytes()
            machine.knowledge.change(action, target, **change)
            assert action == "confirm" or machine.paths.archive.read_bytes() == archive
        if chance.random() < 0.2:
            sync(service, laptop)
        check_invariants(machine, may_refute)
    sync(service, laptop)
    check_invariants(service, may_refute)
    assert service.knowledge.review(SHOP).to_json() == laptop.knowledge.review(SHOP).to_json()
    assert current(service, SHOP) == current(laptop, SHOP)


def check_invariants(service, may_refute):
    knowledge = service.knowledge
    items = {item.id: item for item in knowledge.items(SHOP, outdated=True)}
    holding = {item.id for item in items.values() if not item.ending}
    found = service.search("", Filters(repo_names=["shop"])).hits
    assert holding == current(service, SHOP) == {hit.event.event_id for hit in found}
    assert holding == set(knowledge.brief(BriefRequest(), SHOP).event_ids)
    for item in items.values():
        last, passed = item, set()
        while last.ending and (winner := last.successor or last.ending.data.get("kept")):
            assert winner not in passed, "items retired each other"
            passed.add(winner)
            last = items[winner]
        assert may_refute or not last.ending
        if item.is_global and item.successor and not items[item.successor].is_global:
            assert item.id in current(service, BLOG)
        if item.proposal and item.proposal.action == "supersede" and not item.ending:
            offered = items[item.proposal.data["by"]]
            # A global replacement may be outdated here and still hold elsewhere.
            assert offered.id in holding or (offered.overrides and (item.is_global or offered.successor == item.id))
    shown = conflicts(service, SHOP)
    for one, other in combinations([items[each] for each in holding], 2):
        if other.id in one.others("supersede", "override") and other.id not in one.others("keep"):
            assert {one.id, other.id} in shown or one.others("dismiss", "propose")


def test_a_hand_off_that_repeats_a_refuted_sentence_is_not_handed_over(knowledge, remember, brief):
    said = "The webhook gateway retries forever"
    item = remember(said).item
    knowledge.end_session(f"Did the queue. {said}.")
    assert "Did the queue" in brief().markdown
    knowledge.change("refute", item.id)
    assert "retries forever" not in brief().markdown


def test_changes_are_told_in_plain_words(knowledge, proposed):
    mine, offered = proposed
    assert knowledge.why(mine).item.proposal.in_words == "An agent proposed to replace it with another item"
    knowledge.change("reject", mine)
    assert {each["summary"] for each in knowledge.why(mine).to_json()["changes"]} == {
        "An agent proposed to replace it with another item",
        "It may conflict with another item",
        "You turned down an agent's proposal",
    }
    assert knowledge.why(offered).item.ending.in_words == "You marked it as wrong"
