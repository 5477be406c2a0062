import pytest
from chats import agent, edit, hours, import_chat, user
from support import git, make_repo, run

from work_memory import Origin
from work_memory.hooks.events import understand
from work_memory.hooks.respond import respond
from work_memory.knowledge.statement import Statement
from work_memory.paths import Paths
from work_memory.sessions.conclusions import subject_terms
from work_memory.sessions.quoting import statements_of

ASKED = "Why are refund webhooks delivered twice?"
CAUSE = "The refund webhook was delivered twice because the gateway retries after five seconds."
WORK = (
    user(ASKED),
    agent("Let me look at the refund webhooks."),
    edit("billing/webhooks.py"),
    agent(f"All tests pass. {CAUSE}\n\n## Also\n\n- Tidied imports.\n\nLet me know if the refund webhook needs more."),
)
PROMPT = "The refund webhook is delivered twice on staging"


@pytest.fixture
def repo(home):
    return make_repo(home / "billing")


@pytest.fixture
def hook(repo):
    run("config", "set", "hooks.prompt", "conversations")

    def context(prompt="", name="UserPromptSubmit", session="new", folder=repo):
        given, event = [], {"hook_event_name": name, "session_id": session, "cwd": str(folder), "prompt": prompt}
        respond(understand("claude-code", event), Paths.resolve(), given.append)
        return "".join(given)

    return context


def test_a_prompt_is_given_what_came_of_related_work_once(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    (line,) = [each for each in hook(PROMPT).splitlines() if each.startswith(">")]
    assert line[11:] == f" 2026-03-06 assistant] (asked: {ASKED}) {CAUSE} (also edited: billing/webhooks.py)"
    assert service.show(line[3:11]).event.session_id == "old"
    assert hook(f"{ASKED} The gateway on staging sends each refund webhook twice") == ""


def test_a_quote_is_logged_and_left_out_once_it_is_marked_as_unhelpful(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    assert CAUSE in hook(PROMPT)
    (piece,) = service.given.lately()[0].pieces
    assert CAUSE in piece.text and "Tidied" not in piece.text
    service.given.mark(piece.id)
    assert hook(PROMPT, session="newer") == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "yes",
        "commit and push the refund webhook",
        "is that why the refund webhook is delivered twice?",
        "@docs/refund-webhook-delivered-twice.md",
        "Translate the onboarding emails into French",
    ],
)
def test_history_is_silent_on_a_prompt_without_a_subject_that_it_knows(service, repo, hook, prompt):
    import_chat(service, repo, "old", *WORK)
    assert hook(prompt) == ""


def test_the_wrapper_of_an_app_is_not_part_of_the_prompt(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    wrapper = "<system_instruction>\n" + " ".join(f"Obey rule{at}." for at in range(200)) + "\n</system_instruction>"
    assert CAUSE in hook(f"{wrapper}\n\n{PROMPT}")


def test_a_follow_up_needs_more_words_of_its_own(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    hook("hello")
    assert hook(PROMPT) == ""
    assert CAUSE in hook("The gateway has the refund webhook delivered twice on staging")


def test_an_old_prompt_without_an_answer_is_not_repeated(service, repo, hook):
    import_chat(service, repo, "old", *WORK[:2])
    assert hook(PROMPT) == ""


def test_what_the_start_gave_is_not_given_again(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    assert CAUSE in hook(name="SessionStart")
    assert hook(PROMPT) == ""


def test_neither_the_own_session_nor_what_it_has_found_out_is_given(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    assert hook(PROMPT, session="old") == ""
    found = "The gateway retries after five seconds, so that each webhook for a refund is delivered a second time."
    import_chat(service, repo, "new", user("Look into the gateway's retries"), agent(found), start=hours(1))
    assert hook(PROMPT) == ""


def test_another_repository_is_given_nothing(service, repo, home, hook):
    import_chat(service, repo, "old", *WORK)
    import_chat(service, shop := make_repo(home / "shop"), "other", user("Add a basket"), agent("Added."))
    assert hook(PROMPT, folder=shop) == ""


def test_a_refuted_conclusion_stays_out(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    origin = Origin(folder=str(repo))
    item = service.knowledge.remember(Statement(CAUSE, "fact"), origin).item
    service.knowledge.change("refute", item.id, origin=origin)
    assert hook(PROMPT) == ""


def test_work_on_this_branch_comes_before_later_work(service, repo, hook):
    other = "The refund webhook was delivered twice because two workers polled the same queue without any lock on it."
    import_chat(service, repo, "branch", *WORK, gitBranch="refunds")
    for at in range(1, 6):
        import_chat(service, repo, f"other{at}", user(f"Add report {at}"), agent("Added."), start=hours(at))
    import_chat(service, repo, "later", *WORK[:3], agent(other), start=hours(7))
    import_chat(service, repo, "latest", user("Add a basket"), agent("Added."), start=hours(8))
    given = hook(PROMPT)
    assert given.index(other) < given.index(CAUSE)
    git(repo, "checkout", "-q", "-b", "refunds")
    given = hook(PROMPT, session="next")
    assert given.index(CAUSE) < given.index(other)


def test_only_the_end_of_an_address_or_a_long_path_is_a_subject():
    assert subject_terms("https://example.com/acme/billing/refund src/acme/billing/tax") == {"refund": 1, "tax": 1}


def test_a_statement_comes_with_its_file_and_with_what_it_leans_on():
    text = (
        "Done.\n\n**`a.py`**:\n- Renamed a flag\n- Raised the limit\n\n## Why\n\nBatches were big. This hit the limit."
    )
    chosen = statements_of(text, lambda _: True, lambda statement, _: "limit" in statement, 200)
    assert chosen == "`a.py`: … Raised the limit … Batches were big. This hit the limit."


def test_a_short_chinese_answer_is_a_conclusion(service, repo, hook):
    cause = "退款回调重复发送，是因为支付网关在五秒之后会自动重试，所以处理程序必须先按照流水号去重再入账。"
    import_chat(service, repo, "old", user("退款回调为什么重复发送？"), edit("billing/webhooks.py"), agent(cause))
    assert cause in hook("测试环境的退款回调重复发送")


def test_by_default_a_prompt_is_given_knowledge_alone(service, repo, hook):
    run("config", "remove", "hooks.prompt")
    import_chat(service, repo, "old", *WORK)
    assert hook(PROMPT) == ""
    service.knowledge.remember(Statement("A refund webhook can be delivered twice", "fact"), Origin(folder=str(repo)))
    given = hook(PROMPT)
    assert "can be delivered twice" in given and CAUSE not in given
    refused = run("config", "set", "hooks.prompt", "everything", check=False)
    assert refused.returncode and '"knowledge" or "conversations"' in refused.stderr
