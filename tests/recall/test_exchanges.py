from work_memory import tags
from work_memory.model import Event
from work_memory.recall.exchanges import split_exchanges


def turn(role, text, *labels, edited=()):
    return Event(event_type="turn", role=role, text=text, tags=list(labels), edited=list(edited))


def command(line, *labels):
    return Event(event_type="command", command_text=line, tags=list(labels))


def shape(*events):
    exchanges = split_exchanges(events)
    assert [event for each in exchanges for event in each.events] == list(events)
    return [
        (
            each.prompt and each.prompt.text,
            [reply.text for reply in each.replies],
            each.conclusion and each.conclusion.text,
        )
        for each in exchanges
    ]


def test_the_closing_answer_concludes_and_narration_does_not():
    assert shape(
        turn("user", "fix it"),
        turn("assistant", "Let me look"),
        command("pytest"),
        turn("assistant", "Fixed the parser"),
        turn("assistant", "- [x] parser", tags.TASK_LIST),
        turn("assistant", "You were fixing it", tags.SUMMARY, tags.AWAY),
        turn("user", "now the docs"),
        turn("assistant", "Now the README:", edited=["README.md"]),
        turn("system", "/review 12", tags.SLASH_COMMAND),
        turn("assistant", "Let me look"),
        command("git diff"),
    ) == [("fix it", [], "Fixed the parser"), ("now the docs", [], None), ("/review 12", [], None)]


def test_what_the_user_adds_stays_in_the_exchange():
    assert shape(
        turn("user", "add a cache"),
        turn("user", "in memory"),
        turn("assistant", "Plan A", tags.PLAN, tags.REJECTED),
        turn("user", "no threads", tags.REJECTION),
        turn("user", "> Size?\n\n100", tags.REPLY),
        turn("assistant", "Plan B", tags.PLAN, tags.APPROVED),
    ) == [("add a cache", ["in memory", "no threads", "> Size?\n\n100"], "Plan B")]


def test_a_session_may_open_with_a_plan_or_with_no_prompt():
    plan = turn("assistant", "Plan", tags.PLAN, tags.APPROVED)
    assert shape(plan, turn("assistant", "Built")) == [("Plan", [], "Built")]
    summary = turn("assistant", "So far", tags.SUMMARY, tags.COMPACTION)
    assert shape(summary, turn("user", "go on")) == [(None, [], None), ("go on", [], None)]
    assert shape() == []


def test_a_plan_that_is_sent_back_as_a_prompt_opens_an_exchange():
    proposed, sent = turn("assistant", "Plan", tags.PLAN), turn("assistant", "Sent", tags.PLAN, tags.APPROVED)
    assert shape(turn("user", "which is faster?"), proposed, sent, turn("assistant", "Built")) == [
        ("which is faster?", [], "Plan"),
        ("Sent", [], "Built"),
    ]


def test_subagents_count_only_in_an_automatic_session():
    task, report = turn("system", "explore", tags.SUBAGENT), turn("assistant", "Found", tags.SUBAGENT)
    assert shape(turn("user", "why?"), task, turn("assistant", "Because"), command("ls", tags.SUBAGENT), report) == [
        ("why?", [], "Because")
    ]
    assert shape(task, report) == [("explore", [], "Found")]
