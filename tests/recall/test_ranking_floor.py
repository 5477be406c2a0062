"""A floor for ranking. Each case is a small history in which one signal decides, so none can be lost unnoticed."""

import pytest
from conversations import talk

from work_memory import Filters
from work_memory.recall.passages import rank as passage_ranker
from work_memory.recall.ranking import ranker
from work_memory.recall.search import rank

FILLER = "Some other matters came up on the way, and they took a while to sort out. " * 4
PAD = ["user: Hello", "agent: Hello there", "user: Go on", "agent: Going on"]

# For each signal: a query, and conversations in which the turn with a star must come first.
SEARCHES = {
    "words": ("ledger", [[*PAD, "user: The ledger, ledger, ledger *", f"agent: {FILLER} A ledger."]]),
    "exchange": (
        "ledger rounding",
        [
            [
                *PAD,
                f"user: Rounding is wrong. {FILLER}",
                "agent: The ledger is mended *",
                *PAD,
                "user: The ledger is big",
                f"user: Rounding again. {FILLER}",
            ]
        ],
    ),
    "session": (
        "ledger",
        [
            [*PAD, "user: The ledger *", *PAD, "user: A ledger is a book of sums"],
            [*PAD, "user: The ledger !", *PAD, "user: Bye"],
        ],
    ),
    "passage": (
        "ledger rounding",
        [[f"user: Rounding in the ledger. * {FILLER}"], [f"user: Rounding. {FILLER} In the ledger."]],
    ),
    "order": ("rate limit", [["user: The rate limit *"], ["user: Limit the rate"]]),
    "opening": ("ledger", [["user: The ledger *", *PAD], [*PAD, "user: A ledger"]]),
    "announcement": ("ledger", [["agent: The ledger is a view *"], ["agent: Opening the ledger:"]]),
    "repeat": ("ledger", [["agent: The ledger is a view *"], ["summary: The ledger"]]),
    "own words": ("what did I want for the ledger", [["user: Keep the ledger small *"], ["agent: The ledger"]]),
}
PASSAGES = {
    "words": (
        "ledger rounding",
        [
            [
                "user: Look",
                "agent: Ledger rounding is half up. *",
                "run: make",
                "agent: Rounding came up twice.",
                "run: make",
            ]
        ],
    ),
    "conclusion": ("ledger", [["user: Look", "agent: The ledger is a view. *", "summary: The ledger came up today."]]),
    "correction": (
        "ledger",
        [["user: Look", "rejection: Leave the ledger alone *", "agent: The ledger stays as it was.", "run: make"]],
    ),
    "own words": (
        "what did I say about the ledger",
        [["user: Keep the ledger small *", "agent: The ledger has two tables."]],
    ),
    "recent": ("ledger", [["user: The ledger is in Oslo, Norway"], ["user: The ledger is in Rome, near Ostia *"]]),
    "reason": (
        "why a ledger",
        [["user: Look", "agent: A ledger, because of audits. *", "agent: A ledger has rows.", "run: make"]],
    ),
    "depth": (
        "ledger",
        [["user: Look", "agent: The ledger is a view. *", f"agent: {FILLER * 2} The ledger grew.", "run: make"]],
    ),
    "echo": ("ledger", [["user: The ledger is a view *", "agent: Fine", "run: make", "user: Is the ledger big?"]]),
    "announcement": ("ledger", [["agent: The ledger is a view. *", "agent: Let me open the ledger.", "run: make"]]),
    "look": ("ledger rounding", [["run: make ledger *", "run: grep -r ledger.rounding ."]]),
    "log": ("ledger", [["user: The ledger is a view. *", "run: make", "user: ledger " + "[12:00:01] /a/b=404; " * 6]]),
}


def store(service, conversations):
    for day, turns in enumerate(conversations, 1):
        talk(service, f"chat {day}", day, *turns)


@pytest.mark.parametrize("signal", SEARCHES)
def test_a_signal_of_search_decides(service, monkeypatch, signal):
    query, conversations = SEARCHES[signal]
    store(service, conversations)
    assert "*" in service.search(query).hits[0].event.text
    monkeypatch.setitem(ranker.WEIGHTS, signal, 0.0)
    assert "*" not in service.search(query).hits[0].event.text


@pytest.mark.parametrize("signal", PASSAGES)
def test_a_signal_of_passages_decides(service, monkeypatch, signal):
    def first():
        with service.selecting(Filters()) as selection:
            return passage_ranker.best_passages(rank(selection, query))[0].text

    query, conversations = PASSAGES[signal]
    store(service, conversations)
    assert "*" in first()
    monkeypatch.setitem(passage_ranker.WEIGHTS, signal, 0.0)
    assert "*" not in first()


def test_one_long_conversation_does_not_fill_the_page(service):
    store(
        service, [[f"user: The ledger, part {part}" for part in range(40)], ["user: A ledger came up once, in passing"]]
    )
    assert {hit.event.session_id for hit in service.search("ledger").hits} == {"chat 1", "chat 2"}


def test_a_word_of_any_question_counts_little(service):
    store(service, [["user: The ledger *"], ["user: The ledger is big and old"], ["user: Decide"]])
    assert "*" in service.search("what did we decide about the ledger").hits[0].event.text
