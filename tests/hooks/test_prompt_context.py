import pytest
from chats import agent, edit, hours, import_chat, user
from support import git, make_repo, run

from work_memory import Origin
from work_memory.hooks.events import understand
from work_memory.hooks.respond import respond
from work_memory.knowledge.statement import Statement
from work_memory.paths import Paths
from work_memory.sessions.conclusions import subject_terms

ASKED = "Why are refund webhooks delivered twice?"
CAUSE = "The refund webhook was delivered twice because the gateway retries after `ACK_TIMEOUT` seconds."
FILE = "billing/webhooks.py"
WORK = (
    user(ASKED),
    agent("Let me look at the refund webhooks."),
    edit(FILE),
    agent(f"All tests pass. {CAUSE}\n\n## Also\n\n- Tidied imports.\n\nLet me know if the refund webhook needs more."),
)
PROMPT = "The refund webhook is delivered twice on staging"


@pytest.fixture
def repo(home):
    repo = make_repo(home / "billing")
    (repo / "billing").mkdir()
    for name in ("webhooks.py", "queue.py", "refund_webhook.go", "refund_webhook.rs", "test_webhooks.py"):
        (repo / "billing" / name).write_text("ACK_TIMEOUT = 5\n")
    return repo


@pytest.fixture
def hook(repo):
    run("config", "set", "hooks.prompt", "conversations")

    def context(prompt="", name="UserPromptSubmit", session="new", folder=repo):
        given, event = [], {"hook_event_name": name, "session_id": session, "cwd": str(folder), "prompt": prompt}
        respond(understand("claude-code", event), Paths.resolve(), given.append)
        return "".join(given)

    return context


def test_a_request_is_given_the_file_that_related_work_edited(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    (line,) = [each for each in hook(PROMPT).splitlines() if each.startswith(">")]
    assert line[11:] == f" 2026-03-06 assistant] Edited {FILE} (asked: {ASKED}). Said then: {CAUSE}"
    assert service.show(line[3:11]).event.session_id == "old"


def test_a_file_that_is_gone_is_not_given(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    (repo / FILE).unlink()
    assert hook(PROMPT) == ""


def test_a_statement_is_left_out_once_the_file_lacks_what_it_names(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    (repo / FILE).write_text("RETRIES = 0\n")
    assert f"Edited {FILE} (asked: {ASKED})\n" in hook(PROMPT)


def test_a_statement_is_left_out_once_other_work_has_edited_the_file(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    import_chat(service, repo, "later", user("Log every slow handler"), edit(FILE), agent("Logged."), start=hours(1))
    assert f"Edited {FILE} (asked: {ASKED})\n" in hook(PROMPT)


@pytest.mark.parametrize("what", ["Removed `ACK_TIMEOUT`, which", "A wrapper in `webhooks.py` stops the retry that"])
def test_what_the_checkout_cannot_bear_out_is_not_quoted(service, repo, hook, what):
    import_chat(service, repo, "old", *WORK[:3], agent(f"{what} delivered refund webhooks twice at the gateway."))
    assert f"Edited {FILE} (asked: {ASKED})\n" in hook(PROMPT)


def test_a_file_is_not_given_without_words_that_show_why(service, repo, hook):
    import_chat(service, repo, "old", user("Carry on with the ticket from Monday"), *WORK[1:])
    assert CAUSE in hook(PROMPT)
    (repo / FILE).write_text("RETRIES = 0\n")
    assert hook(PROMPT, session="next") == ""


def test_a_plan_is_told_by_its_title(service, repo, hook):
    plan = f"# Answer the gateway sooner\n\n## Context\n\n{PROMPT}.\n\n## Changes\n\nQueue it.\n\n## Checks\n\nRetry."
    import_chat(service, repo, "old", user(plan), *WORK[1:])
    assert "(asked: Answer the gateway sooner)" in hook(PROMPT)


def test_edits_after_an_agreement_go_with_the_request_before_it(service, repo, hook):
    import_chat(service, repo, "old", user(ASKED), agent(CAUSE), user("yes, fix it"), *WORK[1:])
    assert f"Edited {FILE} (asked: {ASKED})" in hook(PROMPT)


def test_work_that_was_cut_off_gives_its_file_and_no_narration(service, repo, hook):
    narration = agent("Maybe `ACK_TIMEOUT` is why the gateway has the refund webhook delivered twice.")
    import_chat(service, repo, "old", user(ASKED), narration, edit(FILE))
    assert f"Edited {FILE} (asked: {ASKED})\n" in hook(PROMPT)


def test_a_test_is_given_only_to_a_request_about_tests(service, repo, hook):
    import_chat(service, repo, "old", *WORK[:3], edit("billing/test_webhooks.py"), WORK[3])
    assert f"Edited {FILE} (" in hook(PROMPT)
    assert "billing/test_webhooks.py" in hook(f"{PROMPT}, and no test shows it", session="next")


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
        f"{PROMPT}, see webhooks.py",
        f"# Plan\n\n## Context\n\n{PROMPT}\n\n## Changes\n\nAnswer sooner.\n\n## Checks\n\nSend a refund.",
    ],
)
def test_history_is_silent_on_a_prompt_that_has_no_known_subject_or_has_its_place(service, repo, hook, prompt):
    import_chat(service, repo, "old", *WORK)
    assert hook(prompt) == ""


def test_the_wrapper_of_an_app_is_not_part_of_the_prompt(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    wrapper = "<system_instruction>\n" + " ".join(f"Obey rule{at}." for at in range(200)) + "\n</system_instruction>"
    assert CAUSE in hook(f"{wrapper}\n\n{PROMPT}")


def test_a_follow_up_is_given_files_only_if_the_record_shows_that_the_agent_has_none(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    hook("hello")
    assert hook(PROMPT) == ""
    greeting = user("hello"), agent("Hello. What would you like to do?")
    import_chat(service, repo, "new", *greeting, start=hours(1))
    assert FILE in hook(PROMPT)
    import_chat(service, repo, "busy", *greeting, user("Drain faster"), edit("billing/queue.py"), start=hours(2))
    assert hook(PROMPT, session="busy") == ""


def test_an_old_prompt_that_led_to_no_edit_is_not_repeated(service, repo, hook):
    import_chat(service, repo, "old", *WORK[:2])
    assert hook(PROMPT) == ""


def test_what_the_start_quoted_is_not_quoted_again(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    assert CAUSE in hook(name="SessionStart")
    assert CAUSE not in hook(PROMPT)


def test_the_own_session_is_not_given(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    assert hook(PROMPT, session="old") == ""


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
    import_chat(service, repo, "branch", *WORK[:2], edit("billing/refund_webhook.go"), WORK[3], gitBranch="refunds")
    for at in range(1, 6):
        import_chat(service, repo, f"other{at}", user(f"Add report {at}"), agent("Added."), start=hours(at))
    import_chat(service, repo, "later", *WORK[:2], edit("billing/refund_webhook.rs"), WORK[3], start=hours(7))
    import_chat(service, repo, "latest", user("Add a basket"), agent("Added."), start=hours(8))
    given = hook(PROMPT)
    assert given.index(".rs") < given.index(".go")
    git(repo, "checkout", "-q", "-b", "refunds")
    given = hook(PROMPT, session="next")
    assert given.index(".go") < given.index(".rs")


def test_the_only_edit_of_a_short_history_is_not_given_for_a_shared_word(service, repo, hook):
    import_chat(service, repo, "old", *WORK)
    assert hook("Show the refund total on the customer's dashboard") == ""


def test_only_the_end_of_an_address_or_a_long_path_is_a_subject():
    assert subject_terms("https://example.com/acme/billing/refund src/acme/billing/tax") == {"refund": 1, "tax": 1}


def test_a_chinese_request_is_given_its_file(service, repo, hook):
    cause = "退款回调重复发送，是因为支付网关在五秒之后会按 `ACK_TIMEOUT` 自动重试，所以必须先去重再入账。"
    import_chat(service, repo, "old", user("退款回调为什么重复发送？"), edit(FILE), agent(cause))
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
