"""What a brief, `why` and `timeline` quote from conversations."""

import pytest
from conversations import talk

from work_memory import Origin
from work_memory.errors import NotFoundError
from work_memory.knowledge.brief import BriefRequest

WRAPPER = (
    "You work inside Harbour, which runs agents in separate folders. Before anything else, rename the branch, "
    "and never touch the deploy pipeline or the release checklist of another agent.\n"
)


def texts(made):
    return [each.text for each in made.items]


@pytest.fixture
def deploys(service, repo):
    talk(service, "one", 2, "user: The deploy target is Heroku.", "agent: Noted.")
    talk(
        service, "two", 9, "user: Change of plan, since the bills went up: the deploy target is Fly now.", "agent: Ok."
    )


def test_the_conclusion_is_quoted_though_it_lacks_the_words(service, brief):
    answer = "Each row ran its own query. One join brings it from forty seconds to two."
    talk(
        service,
        "a",
        2,
        "user: The invoice export is slow",
        "agent: Let me profile it:",
        "run: make",
        f"agent: {answer}",
    )
    assert texts(brief("invoice export slow")) == [f"(asked: The invoice export is slow) {answer}"]


def test_the_latest_statement_comes_first_and_the_other_is_called_earlier(deploys, brief):
    lines = [line[12:] for line in brief("what is the deploy target").markdown.splitlines() if line.startswith(">")]
    assert lines == [
        "2026-03-09 user] Change of plan, since the bills went up: the deploy target is Fly now.",
        "2026-03-02 user, earlier] The deploy target is Heroku.",
    ]


def test_a_repeat_is_folded_but_its_opposite_is_not(service, brief):
    for day, text in enumerate(
        ["Use Redis for sessions.", "Use Redis for sessions.", "Do not use Redis for sessions."], 1
    ):
        talk(service, str(day), day, f"user: {text}")
    assert texts(brief("redis sessions")) == ["Do not use Redis for sessions.", "Use Redis for sessions."]


def test_a_reply_comes_with_its_question_and_a_rejected_plan_says_so(service, brief):
    talk(service, "a", 2, "user: Add a queue", "reply: > Which broker should the queue use?\nNATS, we run it already")
    service.store_turn("Plan: the queue broker is Kafka.", "assistant", tags=["plan", "plan-rejected"])
    made = brief("queue broker")
    assert texts(made)[0] == "(asked: Which broker should the queue use?) NATS, we run it already"
    assert " rejected plan] Plan: the queue broker is Kafka." in made.markdown


def test_a_short_answer_comes_with_its_request_which_is_not_quoted_again(service, brief):
    talk(service, "a", 2, "user: Call the module acme/ledger", "agent: Replaced all 82 uses of the module path.")
    assert texts(brief("module path")) == [
        "(asked: Call the module acme/ledger) Replaced all 82 uses of the module path."
    ]


def test_a_commit_is_quoted_as_its_message(service, brief):
    message = "Round invoices half up\n\nThe tax office asks for it.\n\nSigned-off-by: Dev <dev@example.com>"
    service.store_command(f"git add -u && git commit -m \"$(cat <<'EOF'\n{message}\nEOF\n)\" && git status")
    assert texts(brief("round invoices")) == ["git commit: Round invoices half up The tax office asks for it."]


def test_a_long_plan_is_quoted_in_whole_sentences_under_its_heading(service, brief):
    steps = "".join(f"Step {name} moves one more module over. " for name in "abcdefghijklmnopqrstuvwx")
    talk(service, "a", 2, f"plan: # Storage\n{steps}\n## Risks\n{steps}Thumbnails expire after a week. {steps}")
    [text] = texts(brief("when do thumbnails expire"))
    assert "Risks: … Step" in text
    assert "Thumbnails expire after a week." in text
    assert text.endswith("over.")


def test_the_budget_is_filled(service, brief):
    for day, part in enumerate(["parser", "mailer", "router", "ledger", "cache", "search", "login", "export"], 1):
        details = " ".join(f"The {part} waits {day}{step} seconds on try {step}, and logs it." for step in range(7))
        talk(service, part, day, f"user: Set the {part} timeout", f"agent: The {part} timeout is set. {details}")
    assert 550 < brief("timeout", tokens=600).tokens <= 600


def test_a_question_that_history_does_not_cover_gets_nothing(deploys, brief):
    assert brief("how do we encrypt nightly backups before a deploy?").abstained


def test_what_was_refuted_is_not_quoted(deploys, remember, knowledge, brief):
    knowledge.change("refute", remember("The deploy target is Heroku").item.id)
    assert "Heroku" not in brief("deploy target").markdown


def test_a_wrapper_counts_for_nothing(service, brief):
    for day, page in enumerate(["login", "cart", "help", "search"], 1):
        talk(service, page, day, f"user: {WRAPPER}Fix the {page} page")
    [said] = talk(service, "real", 1, "user: " + "It was a long day. " * 30 + "The release checklist is in the wiki.")
    assert service.search("release checklist").hits[0].event.event_id == said.event_id
    assert brief("release checklist").event_ids == [said.event_id]
    assert texts(brief("cart page"))[0] == "Fix the cart page"


@pytest.mark.parametrize(
    ("said", "task", "other"),
    [
        ("数据库迁移必须先备份，并且只能在夜间执行", "写一个数据库迁移，给用户表加索引", "给登录页面换一个颜色"),
        ("認証トークンは一時間で期限切れになります", "認証トークンの期限を教えてください", "画面の色を変えてください"),
    ],
)
def test_chinese_and_japanese_clear_the_bar(service, remember, brief, said, task, other):
    item = remember(said, "convention").item
    assert brief(task).event_ids == [item.id]
    assert brief(other).abstained


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("连接池的大小改成了五十，因为高峰期经常超时。", "为什么要改连接池的大小？"),
        ("認証トークンは一時間で期限切れになります。", "認証トークンの期限はいつですか"),
    ],
)
def test_chinese_and_japanese_conversations_are_quoted(service, brief, said, question):
    talk(service, "a", 2, f"agent: {said}")
    assert texts(brief(question)) == [said]


def test_why_answers_from_conversations_until_an_item_does(deploys, knowledge, remember):
    [first, *_] = knowledge.why_or_discussion("Fly deploy target").to_json()["conversations"]
    assert (first["label"], first["text"][:39]) == ("user", "Change of plan, since the bills went up")
    item = remember("The deploy target is Fly").item
    assert knowledge.why_or_discussion("Fly deploy target").item.id == item.id
    with pytest.raises(NotFoundError):
        knowledge.why_or_discussion("kubernetes ingress")


def test_a_timeline_of_conversations_is_oldest_first(deploys, knowledge):
    def days(**options):
        return [row["timestamp"][:10] for row in knowledge.discussion("deploy target", **options).rows()]

    assert days() == ["2026-03-02", "2026-03-09"]
    assert days(since="2026-03-05") == ["2026-03-09"]
    assert days(as_of="2026-03-05") == ["2026-03-02"]


@pytest.fixture
def wait_limit(service, repo):
    talk(service, "a", 1, "agent: Webhooks wait ten seconds for an answer. That is `HOOK_LIMIT` in the settings.")
    talk(service, "b", 10, "user: The gateway is slow", "agent: I raised `HOOK_LIMIT` to 30, and it passes.")


WAIT = "how many seconds do webhooks wait for an answer"


@pytest.mark.parametrize(
    "change", ["Bumped `HOOK_LIMIT` from 30 to 45.", "`HOOK_LIMIT` is now 45.", "Renamed HOOK_LIMIT → PATIENCE."]
)
def test_the_last_change_to_a_quoted_name_comes_first_though_it_is_in_other_words(service, wait_limit, brief, change):
    talk(service, "c", 20, f"agent: {change}")
    first, second = brief(WAIT).items
    assert (first.text, second.quote.label) == (change, "assistant, earlier")


@pytest.mark.parametrize(
    "said",
    [
        "agent: The tests read `HOOK_LIMIT` too.",
        "agent: Should we change `HOOK_LIMIT` to 45?",
        "user: Do not change `HOOK_LIMIT` to 45.",
        "agent: Raised `HOOK_LIMIT_MAX` to 45.",
        "summary: Raised `HOOK_LIMIT` to 20.",
    ],
)
def test_a_later_mention_that_changes_nothing_is_not_followed(service, wait_limit, brief, said):
    talk(service, "c", 20, said)
    assert texts(brief(WAIT))[0] == "I raised `HOOK_LIMIT` to 30, and it passes."


def test_a_change_obeys_the_date_the_project_and_a_refutation(service, wait_limit, knowledge, remember):
    def first(**options):
        return texts(knowledge.brief(BriefRequest(WAIT, **options)))[0]

    service.store_turn("Raised `HOOK_LIMIT` to 99.", "assistant", Origin(repo_name="other"))
    assert first().startswith("I raised")
    assert first(as_of="2026-03-05").startswith("Webhooks wait")
    knowledge.change("refute", remember("I raised `HOOK_LIMIT` to 30, and it passes.").item.id)
    assert first().startswith("Webhooks wait")


def test_a_question_is_not_quoted_once_its_answer_is_refuted(service, knowledge, remember, brief):
    answer = "Invoices go through RabbitMQ, which keeps their order."
    talk(service, "a", 2, "user: Which queue do invoices use?", f"agent: {answer}")
    knowledge.change("refute", remember(answer).item.id)
    assert brief("queue for invoices").abstained


def test_a_question_is_answered_though_a_log_follows_it_at_once(wait_limit, brief):
    assert brief(f"{WAIT}?\n" + "worker 17 heartbeat lost, shard zeta rebalancing\n" * 50).items


def test_encoded_data_does_not_fill_a_quote(service, brief):
    talk(service, "a", 2, f"agent: The ledger checksum is over {'QUJD' * 70} alone.")
    assert texts(brief("ledger checksum")) == [f"The ledger checksum is over {'QUJD' * 5}… alone."]


def test_an_exchange_that_was_cut_off_gives_what_was_said_last(service, brief):
    cause = "The ingress redirects the challenge, so validation never arrives."
    talk(service, "a", 2, "user: The staging certificate did not renew", f"agent: {cause}", "run: make")
    assert cause in texts(brief("staging certificate renew"))
