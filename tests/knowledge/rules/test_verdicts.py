import pytest
from stores import configure, forget, traces
from support import make_repo

from work_memory.errors import InputError, NotFoundError
from work_memory.model import Origin

SAID = "Never touch the zebra schema", "again: never touch the zebra schema!"


def test_looking_writes_nothing_to_the_archive(say, suggested, service):
    say(*SAID)
    before = service.paths.archive.read_bytes()
    assert suggested() == ["Never touch the zebra schema"]
    assert service.paths.archive.read_bytes() == before


def test_an_accepted_rule_is_the_users_convention_with_its_evidence(say, knowledge, suggested, brief):
    said = say(*SAID)
    (rule,) = knowledge.suggested_rules()
    item = knowledge.accept_rule(rule.id[:6], text="Migrations are written by the data team").item
    assert (item.kind, item.event.channel, item.is_global) == ("convention", "user", False)
    assert {each["ref"] for each in item.evidence[1:]} == {each.event_id for each in said}
    assert item.id in brief().event_ids
    assert suggested() == []
    with pytest.raises(NotFoundError):
        knowledge.accept_rule(rule.id)


def test_a_global_rule_can_be_accepted_for_this_project_alone(say, knowledge, home):
    say(SAID[0], where=make_repo(home / "shop"))
    (own,) = say(SAID[1])
    item = knowledge.accept_rule(knowledge.suggested_rules()[0].id, is_global=False).item
    assert (item.is_global, item.event.repo_name, item.evidence[1]["ref"]) == (False, "billing", own.event_id)


def test_a_rejection_stays_after_more_mentions_sync_and_rebuild(say, machine, folder, repo):
    desk, laptop = machine("desk", folder), machine("laptop", folder)
    say(f"{SAID[0]}. Always sign commits.", f"Always sign the commits! {SAID[1]}", on=desk)
    rejected = next(rule for rule in desk.knowledge.suggested_rules() if "zebra" in rule.text)
    before = desk.paths.archive.read_bytes()
    desk.knowledge.reject_rule(rejected.id)
    assert b"zebra" not in desk.paths.archive.read_bytes().removeprefix(before)
    say("never touch zebra schema", "never touch zebra schema", on=laptop)
    for each in (desk, laptop, desk):
        each.sync.exchange()
    laptop.rebuild()
    for each in (desk, laptop):
        assert [rule.text for rule in each.knowledge.suggested_rules()] == ["Always sign commits"]


def test_forgetting_the_prompts_takes_the_suggestion_and_the_rejection(say, knowledge, suggested, service):
    said = say(*SAID)
    knowledge.reject_rule(knowledge.suggested_rules()[0].id)
    forget(service, *(each.event_id for each in said))
    assert not traces("zebra", service.paths.data)
    assert b"settle" not in service.paths.archive.read_bytes()
    assert suggested() == []


def test_excluded_prompts_suggest_nothing(say, suggested, service):
    say(*SAID)
    assert suggested()
    configure(service, '[exclude]\nrepos = ["billing"]')
    assert suggested(None) == []


def test_an_agent_cannot_give_a_verdict(say, knowledge):
    say(*SAID)
    for verdict in (knowledge.accept_rule, knowledge.reject_rule):
        with pytest.raises(InputError, match="only the user"):
            verdict(knowledge.suggested_rules()[0].id, Origin(channel="agent"))
