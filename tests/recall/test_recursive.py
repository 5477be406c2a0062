"""Recursive recall finds what one search cannot, inside the caller's filters."""

import json

import pytest
from conversations import talk

from work_memory import Filters, Origin
from work_memory.errors import InputError
from work_memory.recall.recursive import MAX_STEPS


@pytest.fixture
def trail(service):
    texts = {
        "billing": "Invoices round wrongly; the cause is in lib/money.py",
        "ledger": "Switched lib/money.py to integer cents in commit 4be1f09a7c",
        "deploys": "Shipped 4be1f09a7c on Tuesday",
        "garden": "Tomatoes want sun",
    }
    for name, text in texts.items():
        service.store_note(text, origin=Origin(repo_name=name))


def steps(recall):
    [iteration] = recall["metadata"]["iterations"]
    return [iteration, *(step for subcall in iteration["subcalls"] for step in steps(subcall))]


def repos(recall):
    return [event["repo_name"] for event in recall["results"]]


def test_leads_are_followed_into_other_repositories_with_reasons(service, trail):
    assert len(service.search("why do invoices round wrongly").hits) == 1
    recall = service.recursive_recall("why do invoices round wrongly")
    assert repos(recall) == ["billing", "ledger", "deploys"]
    assert [step["branch_kind"] for step in steps(recall)] == ["file", "commit", None]
    assert "names this file" in steps(recall)[1]["reason"]


def test_depth_and_filters_bound_it(service, trail):
    assert repos(service.recursive_recall("invoices", max_depth=1)) == ["billing", "ledger"]
    assert repos(service.recursive_recall("invoices", max_depth=0)) == ["billing"]
    assert repos(service.recursive_recall("invoices", Filters(repo_names=["billing", "deploys"]))) == ["billing"]
    assert repos(service.recursive_recall("invoices", limit=1)) == ["billing"]
    assert repos(service.recursive_recall('"round wrongly"')) == ["billing"]
    with pytest.raises(InputError, match="negative"):
        service.recursive_recall("invoices", limit=-1)


def test_each_part_of_a_compound_question_gets_its_answer(service, trail):
    for number in range(5):
        service.store_note(f"Invoices round wrongly for customer {number}")
    recall = service.recursive_recall(
        "why do invoices round wrongly for a customer, and what do tomatoes like?", limit=2
    )
    assert "garden" in repos(recall)
    assert steps(recall)[0]["branch_values"][1] == "what do tomatoes like?"


def test_the_work_is_bounded(service):
    for number in range(40):
        service.store_note(f"Chain link: src/f{number}.py src/f{number + 1}.py src/f{number + 2}.py")
    assert len(steps(service.recursive_recall("chain", max_depth=99, branch_limit=99))) == MAX_STEPS


def test_the_log_has_the_trajectory_without_secrets(service, trail, home):
    recall = service.recursive_recall("invoices DB_PASSWORD=hunter2hunter2", log_dir=home / "logs")
    [log] = (home / "logs").glob("recursive-recall_*.jsonl")
    assert [json.loads(line)["type"] for line in log.read_text().splitlines()] == ["metadata", "iteration"]
    assert "hunter2" not in log.read_text()
    assert set(recall["metadata"]["run_metadata"]) == {"strategy", "max_depth", "branch_limit", "root_query"}


def test_it_finds_the_conclusion_that_has_none_of_the_words(service):
    *_, answer = talk(service, "a", 2, "user: The invoice export is slow", "run: make", "agent: Each row ran a query.")
    assert len(service.search("invoice export").hits) == 1
    recall = service.recursive_recall("invoice export")
    assert answer.event_id in [event["event_id"] for event in recall["results"]]
    assert steps(recall)[0]["branch_kind"] == "exchange"
