import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stores import configure, digest, forget, texts, traces
from support import cli, run

from work_memory import MemoryService
from work_memory.errors import InputError
from work_memory.knowledge.edits import Correction
from work_memory.knowledge.statement import Statement
from work_memory.model import Origin

AGENT = Origin(channel="agent")
SHOP = Origin(repo_name="shop")


def test_an_edit_keeps_all_else_and_is_found_by_its_new_words(service, knowledge, remember, commit, brief):
    commit("Add", {"send.py": "one\ntwo\nthree\n", "queue.py": "pass\n"})
    turn = service.store_turn("the gateway drops them", "user").event_id
    details = {"rationale": "It is late", "alternatives": ["Never"], "files": ["send.py:2"], "evidence": [turn]}
    old = remember("Retry webhoks through Redis", priority=4, **details).item
    new = knowledge.edit(old.id[:8], Correction("Retry callbacks through Kafka", "warning"), reason="typo").item
    assert (new.id, new.kind, new.rationale, new.priority) == (old.id, "warning", "It is late", 4)
    assert (new.evidence, new.links, new.listed("alternatives")) == (old.evidence, old.links, ["Never"])
    assert texts(service, "callbacks", kinds=["warning"]) == ["Retry callbacks through Kafka"]
    assert texts(service, "webhoks") == texts(service, entities=["Redis"]) == []
    assert "## Warnings" in brief().markdown
    assert new.changes[-1].data["was"] == {"text": "Retry webhoks through Redis", "kind": "decision"}
    assert len(knowledge.edit(old.id, Correction(kind="warning")).item.changes) == 1

    moved = knowledge.edit(old.id, Correction(files=["send.py:2", "queue.py"], rationale="")).item
    assert (moved.links[0], moved.event.files, moved.rationale) == (old.links[0], ["send.py", "queue.py"], "")
    commit("Change", {"queue.py": "changed\n"})
    assert [each.item.id for each in knowledge.stale()] == [old.id]


@pytest.mark.parametrize(
    ("correction", "message"),
    [
        (Correction(), "say what to change"),
        (Correction(" "), "no text"),
        (Correction(kind="rumour"), "kind must be"),
        (Correction(files=["missing.py"]), "missing.py does not exist"),
        (Correction(rationale="x" * 20_001), "the limit is 20,000"),
    ],
)
def test_a_bad_edit_is_refused(knowledge, remember, correction, message):
    with pytest.raises(InputError, match=message):
        knowledge.edit(remember("Use SQLite").item.id, correction)


def test_an_agent_edits_its_own_and_proposes_for_the_users(service, knowledge, remember):
    own, users = remember("Builds need Node 20", origin=AGENT).item, remember("Money is in cents").item
    assert knowledge.edit(own.id, Correction("Builds need Node 22"), origin=AGENT).applied
    for verdict, text in (("reject", "Money is in cents"), ("accept", "Money is in floats")):
        assert not knowledge.edit(users.id, Correction("Money is in floats"), origin=AGENT).applied
        assert texts(service, "money") == ["Money is in cents"]
        assert [each.proposal.data["to"] for each in knowledge.review().proposals] == [{"text": "Money is in floats"}]
        assert knowledge.change(verdict, users.id)[0].item.event.text == text
        assert knowledge.review().proposals == []
    knowledge.edit(own.id, Correction(kind="warning"))
    assert not knowledge.edit(own.id, Correction("Builds need Bun"), origin=AGENT).applied


def test_an_edit_neither_accepts_an_outside_item_nor_withdraws_its_acceptance(knowledge, commit):
    commit("Rules", {"AGENTS.md": "# Style\nAlways indent with four spaces.\n"})
    knowledge.mine()
    [item] = knowledge.review().held
    assert knowledge.edit(item.id, Correction(kind="warning")).item.is_held
    knowledge.change("accept", item.id)
    knowledge.edit(item.id, Correction("Indent with tabs"))
    knowledge.mine()
    assert [(each.event.text, each.barred) for each in knowledge.items()] == [("Indent with tabs", None)]


@pytest.mark.parametrize("way", ["id", "text", "secrets", "turn"])
def test_forgetting_reaches_earlier_wordings(service, knowledge, remember, way):
    said = "The staging door code is zanzibar for now"
    turn = service.store_turn(said, "user").event_id if way == "turn" else None
    item = remember(said).item
    knowledge.edit(item.id, Correction("Ask the office for access"))
    if way == "secrets":
        configure(service, "[redact]\npatterns = ['zanz[a-z]+']")
        assert "zanzibar" not in str(knowledge.why(item.id).to_json())
    selectors = {"text": {"text": "zanzibar"}, "secrets": {"secrets": True}, "turn": {"with_items": True}}
    forget(service, *{"id": [item.id], "turn": [turn]}.get(way, []), **selectors.get(way, {}))
    assert traces("zanzibar", service.paths.data) == []
    assert texts(service, "office") == (["Ask the office for access"] if way in ("text", "secrets") else [])


VALUES = {"text": ["Use tabs", "Use spaces"], "kind": ["warning", "fact"], "rationale": ["Habit", "Diffs", ""]}
EDITS = st.sampled_from([(name, value) for name, values in VALUES.items() for value in values])


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 2), st.none() | EDITS), min_size=2, max_size=10))
def test_machines_agree_and_each_field_has_its_last_edit(tmp_path_factory, steps):
    top = tmp_path_factory.mktemp("machines")
    with MemoryService(top / "a") as a, MemoryService(top / "b") as b, MemoryService(top / "c") as c:
        machines = [a, b, c]
        item = a.knowledge.remember(Statement("Indent somehow", "decision", "None"), SHOP).item
        for each in machines:
            each.sync.exchange(top / "cloud")
        for at, edit in steps:
            if edit:
                machines[at].knowledge.edit(item.id, Correction(**dict([edit])), origin=SHOP)
            else:
                machines[at].sync.exchange()
        for each in machines * 3:
            each.sync.exchange()
            [now] = each.knowledge.items(SHOP)
        expected = {"text": "Indent somehow", "kind": "decision", "rationale": "None"}
        for change in now.changes:
            expected |= change.data["to"]
        assert {"text": now.event.text, "kind": now.kind, "rationale": now.rationale} == expected
        assert len(set(map(digest, machines))) == 1
        assert [texts(each, kinds=[expected["kind"]]) for each in machines] == [[expected["text"]]] * 3


def test_a_search_merges_edits_made_apart(machine, folder):
    here, there = machine("here"), machine("there")
    item = here.knowledge.remember(Statement("Indent somehow"), SHOP).item
    for each in (here, there):
        each.sync.exchange(folder)
    here.knowledge.edit(item.id, Correction("Indent with tabs"), origin=SHOP)
    there.knowledge.edit(item.id, Correction(rationale="Screen readers"), origin=SHOP)
    for each in (here, there, here):
        each.sync.exchange()
    assert [len(each.search(word).hits) for each in (here, there) for word in ("tabs", "readers")] == [1] * 4


def test_edits_made_apart_are_both_kept_and_the_users_holds_over_an_agents(machine, folder):
    here, there = machine("here"), machine("there")
    agent = Origin(repo_name="shop", channel="agent")
    item = here.knowledge.remember(Statement("Indent somehow"), agent).item
    with here.store.frozen() as (_, lines):
        there.paths.data.mkdir(parents=True, exist_ok=True)
        there.paths.archive.write_bytes(b"".join(lines))
    here.knowledge.edit(item.id, Correction("Use tabs"), origin=SHOP)
    there.knowledge.edit(item.id, Correction("Use spaces", rationale="Smaller diffs"), origin=agent)
    for each in (here, there, here):
        each.sync.exchange(folder)
    for each in (here, there):
        assert [(now.event.text, now.rationale) for now in each.knowledge.items(SHOP)] == [
            ("Use tabs", "Smaller diffs")
        ]
        assert texts(each, "tabs") == texts(each, "diffs") == ["Use tabs"]


def test_the_command(repo):
    item = cli("decision", "Use SQLight", "No server")["stored"]
    edited = cli("edit", item[:6], "Use SQLite", "--why", "")
    assert (edited["event_id"], edited["text"], "rationale" in edited) == (item, "Use SQLite", False)
    assert cli("audit", item)["changes"][0]["was"] == {"text": "Use SQLight", "rationale": "No server"}
    assert "say what to change" in run("edit", item, check=False).stderr
