import json
import random
import re
import shlex
from itertools import pairwise

import pytest
from chats import HALF_DONE, SHIPPED, agent, call, edit, failed, hours, import_chat, ran, user
from histories import claude, codex_turn, rollout, write
from support import cli, git, make_repo, run

from work_memory import Event, Origin
from work_memory.errors import NotFoundError
from work_memory.knowledge.brief import BriefRequest
from work_memory.knowledge.statement import Statement
from work_memory.recall.ranking.conversations import Conversations
from work_memory.recall.selection import Selection
from work_memory.sessions.conclusions import CONCLUSIONS
from work_memory.sessions.digest import DigestLine
from work_memory.sessions.git_facts import last_branch
from work_memory.sessions.outline import OUTLINES
from work_memory.sessions.resume import start_command
from work_memory.store.index import views


@pytest.fixture
def repo(home):
    return make_repo(home / "bill's shop")


@pytest.fixture
def digest(service, repo):
    return lambda *steps, **extra: service.digests.handoff(import_chat(service, repo, "s1", *steps, **extra))


def story(digest):
    return [(each.label, each.text) for each in digest.lines()]


def test_a_half_done_task_says_what_is_left_and_cites_each_line(service, digest):
    found = digest(*HALF_DONE)
    assert found.title == "Add credit notes for partial refunds"
    assert story(found) == [
        ("Goal", "Can you add credit notes for partial refunds? Never change an issued invoice."),
        ("Outcome", "The credit note table is in place."),
        ("Open in its task list", "rates; refunds"),
        ("Failed when last run", "`pytest -q` → FAILED tests/test_credit.py::test_rate - AssertionError"),
        ("Next", "take the rate from the original invoice."),
    ]
    assert all(each.text.strip("`")[:5] in service.show(each.event_id).event.text for each in found.lines())


def test_the_outcome_is_the_report_of_the_work_and_not_of_the_commit(digest, repo):
    found = digest(user("hi"), agent("Hello!"), *SHIPPED, ran("git show 9f8e7d6c")).to_json()
    assert found["goal"] == found["title"] == "Round invoice totals half to even"
    assert found["outcome"] == "Totals are now rounded once, on the sum of the exact lines."
    assert (found["files"], found["commits"]) == (["billing/totals.py"], ["1a2b3c4"])
    assert found["pull_requests"] == ["https://github.com/acme/billing/pull/7"]
    assert shlex.split(found["resume"]) == ["cd", str(repo), "&&", "claude", "--resume", "s1"]


def test_an_amended_commit_is_replaced(digest):
    amended = ran("git commit --amend --no-edit", "[main 5d6e7f8] Round totals once")
    assert digest(*SHIPPED, amended).to_json()["commits"] == ["5d6e7f8"]


def test_a_commit_that_a_rebase_replays_is_not_the_sessions(digest):
    replayed = ran("git add . && git rebase --continue", "[detached HEAD 5d6e7f8] More test fixes")
    assert digest(*SHIPPED, replayed).to_json()["commits"] == []


@pytest.mark.parametrize(
    ("command", "live"),
    [
        ("git commit -q --amend -m Other", ["1a2b3c4"]),
        ("git reset --soft HEAD~1", ["1a2b3c4"]),
        ("git reset --hard origin/main", []),
        ("git fetch && git rebase origin/main", []),
        ("git reset HEAD notes.md", ["1a2b3c4", "5d6e7f8"]),
    ],
)
def test_a_commit_that_was_rewritten_is_not_listed(digest, command, live):
    second = ran("git commit -m Tidy", "[main 5d6e7f8] Tidy")
    assert digest(*SHIPPED, second, ran(command)).to_json()["commits"] == live


def test_a_short_request_that_was_worked_on_is_the_goal(digest):
    asked = user("why is CI failing?"), ran("gh run view"), agent("The plugin suite times out on slow runners.")
    assert digest(*asked, *SHIPPED).goal.text == "why is CI failing?"


def test_an_answer_that_the_user_doubted_is_no_result(digest):
    asked = user("Does the export include voided invoices?"), agent("The export leaves voided invoices out.")
    found = digest(*asked, user("are you sure?"), agent("I was wrong: they are included."), *SHIPPED)
    assert "leaves voided" not in str(story(found))


def test_a_message_sent_during_the_work_steers_it(service, repo, home):
    about = {"cwd": str(repo), "version": "2.1.37"}
    queue = {"type": "queue-operation", "sessionId": "s1", "timestamp": claude(3, "user", "")["timestamp"]}
    log = [
        claude(1, "user", "Stream the invoice export to disk", **about),
        claude(2, "assistant", "I'll start by reading the files.", **about),
        queue | {"operation": "enqueue", "content": "Keep the header row in every file"},
        queue | {"operation": "remove"},
        claude(4, "assistant", "The export streams rows.", **about),
    ]
    service.importer.import_path(write(home / "s1.jsonl", log))
    found = service.digests.handoff("s1")
    assert story(found) == [
        ("Goal", "Stream the invoice export to disk"),
        ("Outcome", "(after the user added “Keep the header row in every file”) The export streams rows."),
    ]


def test_a_long_session_shows_its_main_work(digest):
    steps = [user("Does the export include voided invoices?"), agent("It does.")]
    for name, files in (("ledger", "abcd"), ("header", "a"), ("footer", "b"), ("margin", "c"), ("colour", "d")):
        steps += user(f"Rewrite the invoice {name} layout"), *(edit(f"{each}.py") for each in files)
        steps.append(agent(f"The {name} has a new layout."))
    assert ("Later", "Rewrite the invoice ledger layout") in [each[:2] for each in digest(*steps).lines(between=1)]


def test_a_long_session_keeps_its_title_and_ends_on_its_last_task(digest):
    title = digest(*SHIPPED[:1]).title
    found = digest(*SHIPPED, *HALF_DONE, user("Does that touch old invoices?"), agent("No, they keep their totals."))
    assert found.title == title
    labels = [label for label, _ in story(found)]
    assert labels == ["Goal", "Result, before later changes", "Last task", "Outcome", "Then", "Open in its task list"]
    assert story(found)[-2][1] == "“Does that touch old invoices?” → No, they keep their totals."
    assert found.outcome.text.startswith("The credit note table is in place.")


def test_an_interrupted_task_has_no_outcome_and_a_correction_is_no_new_task(digest):
    found = digest(
        *HALF_DONE[:2], edit("a.py"), user("no, keep the old numbering scheme"), agent("Let me check the sequence.")
    )
    assert found.outcome is None and len(found.tasks) == 1
    assert story(found)[-1] == (
        "No closing answer recorded; last said",
        "(after the user added “no, keep the old numbering scheme”) Let me check the sequence.",
    )
    assert [each.text for each in found.corrections] == [
        "Never change an issued invoice.",
        "no, keep the old numbering scheme",
    ]


def test_the_agents_words_that_the_user_pasted_are_no_correction(digest):
    found = digest(
        user("How could the ledger export be simpler?"),
        agent(
            "There are two ways:\n- Send the `total`s **unrounded** instead of rounding each line.\n- Drop the cache."
        ),
        user("Send the totals unrounded instead of rounding each line.\n\nWhy this? Never drop the cache."),
        agent("Rounding each line loses cents."),
        user("It went wrong in the other window:\n⏺ Committed.\nOnly the ledger was included in that commit."),
        agent("That window staged one file."),
    )
    assert [each.text for each in found.corrections] == ["Never drop the cache."]


def test_a_chore_that_was_cut_off_is_worth_handing_over(digest):
    assert not digest(user("Fix the failing tests"), failed("pytest", "1 failed in 0.1s")).is_minor


def test_a_plan_is_not_taken_for_work_and_a_mended_failure_is_not_left(digest):
    plan = call("ExitPlanMode", plan="# Credit notes\n\n## Context\n\nRefunds need their own numbers.")
    assert digest(HALF_DONE[0], plan).to_json()["outcome"] == "Planned: Credit notes: Refunds need their own numbers."
    mended = failed("pytest", "1 failed in 0.1s"), edit("a.py"), ran("pytest -x", "1 passed in 0.1s"), agent("Added.")
    assert digest(HALF_DONE[0], plan, *mended).left == []


@pytest.mark.parametrize(
    ("given", "title"),
    [
        ("Friday cleanup", "Friday cleanup"),
        ("Rounding of invoice totals corrected", "Rounding of invoice totals corrected"),
        ("Added a licence file to the project", "Round invoice totals half to even"),
    ],
)
def test_a_given_title_stands_unless_it_is_another_sessions(service, repo, home, given, title):
    prompt = claude(1, "user", "Round invoice totals half to even", cwd=str(repo))
    service.importer.import_path(
        write(home / "s1.jsonl", [{"type": "summary", "summary": given, "leafUuid": prompt["uuid"]}, prompt])
    )
    assert service.digests.handoff("s1").title == title


def test_a_summary_of_another_session_is_no_title_and_a_stored_one_is_withdrawn(service, repo, home):
    prompt = claude(1, "user", "Round invoice totals half to even", cwd=str(repo))
    foreign = {"type": "summary", "summary": "Marmalade stock", "leafUuid": "elsewhere"}
    own = {"type": "summary", "summary": "Rounding", "leafUuid": prompt["uuid"]}

    def title_after(*records):
        service.importer.import_path(write(home / "s1.jsonl", [*records]))
        return service.digests.handoff("s1").title

    assert title_after(foreign, prompt) == "Round invoice totals half to even"
    with service.store.reading() as snapshot:
        assert not list(snapshot.records("title"))
    # Without its leaf it is stored, as an earlier release stored every summary.
    assert title_after(foreign | {"leafUuid": None}, prompt) == "Marmalade stock"
    assert title_after(foreign, prompt) == "Round invoice totals half to even"
    assert not service.search("marmalade").hits
    assert title_after(foreign, prompt, own, foreign) == "Rounding"


def skill(name):
    return user(f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>")


def test_the_work_of_a_skill_is_not_the_outcome_of_the_task_before_it(digest):
    built_in = user("<command-name>/context</command-name>\n<command-message>context</command-message>")
    work = agent("Now the entry:"), edit("CHANGELOG.md"), agent("Wrote the entry for 2.1.")
    found = digest(*SHIPPED, skill("changelog"), *work, built_in)
    assert story(found)[2:] == [("Last task", "/changelog"), ("Outcome", "Wrote the entry for 2.1.")]


def test_agreeing_to_what_a_review_found_is_no_goal(digest):
    review = skill("review"), ran("gh pr diff"), agent("Two names are misleading.")
    found = digest(*review, user("do both please"), edit("a.py"), agent("Renamed the two functions."))
    assert story(found) == [("Goal", "/review"), ("Outcome", "“do both please” → Renamed the two functions.")]


PROMPTS = ["yes", "lint fails", "commit", "does that work?", "revert it", "Export the ledger as a spreadsheet"]
WORK = [(), (edit("a.py"),), (ran("git checkout ."),), (ran("site upload"),)]


@pytest.mark.parametrize("seed", range(4))
def test_no_answer_stands_under_another_request_and_none_hides_later_changes(service, repo, seed):
    chance = random.Random(seed)
    for session in range(10):
        steps, asked, answered, changed = [], {}, {-1: True}, -1
        for number in range(chance.randint(1, 6)):
            asked[number], work = f"{chance.choice(PROMPTS)} {number}", chance.choice(WORK)
            steps += [user(asked[number]), agent("Let me look."), *work]
            answered[number] = chance.random() < 0.8
            steps += [agent(f"This is report number {number}.")] * answered[number]
            changed = number if work in WORK[1:3] and not asked[number].startswith("commit") else changed
        digest = service.digests.handoff(import_chat(service, repo, f"s{session}", *steps, start=hours(session)))
        lines = digest.lines()
        for before, line in pairwise(lines):
            if found := re.search(r"report number (\d)", line.text):
                number = int(found[1])
                while asked[number].startswith("yes") and not answered[number - 1]:  # It only resumes that work.
                    number -= 1
                request = asked[number]
                assert line.text.startswith(f"“{request}” → ") or before.text == request, lines
        if digest.outcome:
            assert int(re.search(r"report number (\d)", digest.outcome.text)[1]) >= changed, lines


FILED = user("File a ticket about the slow ledger export"), ran("gh issue create"), agent("Filed it as ticket 12.")


@pytest.mark.parametrize("asked", ["lint fails", "now the footer", "add it to the changelog"])
@pytest.mark.parametrize("work", [edit("a.py"), ran("./mend")])
def test_a_short_request_that_leads_to_work_is_the_last_task(digest, asked, work):
    found = digest(*FILED, user(asked), agent("Let me look."), work, agent("It is mended."))
    assert story(found)[-2:] == [("Last task", asked), ("Outcome", "It is mended.")]


@pytest.mark.parametrize("work", [None, (), (ran("gh issue create"),)])
def test_a_go_ahead_belongs_to_the_request_unless_another_came_between(digest, work):
    asked = user("Why is the ledger export slow?"), agent("It sorts twice. Shall I mend that?")
    done = user("yes, mend that"), agent("Now the sort:"), edit("a.py"), agent("It sorts once.")
    if work is None:
        assert story(digest(*asked, *done))[1:] == [("Outcome", "“yes, mend that” → It sorts once.")]
    else:
        other = user("ok, note it"), *work, agent("Noted. Shall I mend the footer?")
        assert story(digest(*asked, *other, *done))[-2] == ("Last task", "“Shall I mend the footer?” → yes, mend that")


def test_a_request_to_commit_in_other_words_is_no_task(digest):
    ships = user("great. now wrap this dirty worktree up in one neat go and push it"), COMMIT, agent("Pushed.")
    assert [label for label, _ in story(digest(*SHIPPED[:5], *ships))] == ["Goal", "Outcome", "Then"]


def test_work_that_was_resumed_answers_the_request_that_began_it(digest):
    begun = user("Export the ledger as a spreadsheet"), agent("Now the rows:"), edit("b.py")
    found = digest(*SHIPPED, *begun, user("continue"), agent("Now the head:"), edit("c.py"), agent("It is exported."))
    assert story(found)[-2:] == [("Last task", "Export the ledger as a spreadsheet"), ("Outcome", "It is exported.")]


@pytest.mark.parametrize("name", ["changelog", "simplify"])
def test_a_slash_command_that_the_agent_took_up_is_the_goal(digest, name):
    assert digest(skill(name), ran("git log"), agent("There are three candidates."), *SHIPPED).goal.text == f"/{name}"


PASSED = ran("pytest -q 2>&1 | tail -3", "4 passed in 0.1s")


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ((), True),
        ((ran("git commit -am Round", "[main 1a2b3c4] Round"),), True),
        ((agent("Now the rate:"), edit("b.py")), False),
        ((ran("git stash"),), False),
        ((failed("ruff check .", "Found 1 error."),), False),
        ((failed("pytest -x", "1 failed in 0.1s"),), False),
        ((agent("Totals are rounded once."),), False),
    ],
)
def test_a_session_without_a_closing_answer_says_that_its_last_tests_passed(digest, later, stands):
    assert (("Passed when last run", "`pytest -q`") in story(digest(*SHIPPED[:3], PASSED, *later))) == stands


def test_a_commit_that_printed_no_hash_is_not_said_to_be_made(digest):
    command = "git commit -q -m 'Round totals once'"
    found = digest(*SHIPPED[:3], ran(command, ""))
    assert found.to_json()["outcome"] == "Ran git commit, with no hash recorded: Round totals once"
    assert found.commits == []
    assert digest(*SHIPPED[:3], ran(command, ""), failed(f"{command} -a", "error: hook failed")).outcome is None


def test_changes_after_a_report_are_a_task_with_the_question_that_was_agreed_to(digest):
    offer = agent("Totals are rounded once. Want me to round refunds too?")
    found = digest(*SHIPPED[:4], offer, user("yes"), edit("b.py"), agent("Refunds are rounded once."))
    assert story(found)[2:] == [
        ("Last task", "“Want me to round refunds too?” → yes"),
        ("Outcome", "Refunds are rounded once."),
    ]


def test_an_answer_after_a_refusal_names_what_the_user_said(digest):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
    refused = call("Bash", f"{refusal}what is a ledger?", True, command="site upload")
    told = digest(SHIPPED[0], refused, agent("A book.")).outcome.text
    assert told == "(after the user added “what is a ledger?”) A book."


def test_an_answer_after_compaction_is_not_called_the_last_tasks_outcome(digest):
    summary = user("This session is being continued from a previous conversation.\nSummary:\nTotals and notes.")
    found = digest(*SHIPPED, *HALF_DONE[:4], summary, agent("Totals are rounded, and there are credit notes."))
    assert found.to_json()["outcome"].startswith("Answer after compaction, which may cover earlier tasks: Totals")


@pytest.mark.parametrize(
    "later",
    [
        (ran("./ci.py"),),
        (agent("Now the rate:"), edit("a.py")),
        (agent("It fails."), user("why?"), ran("cat a.py")),
    ],
)
def test_a_failure_and_a_task_list_are_not_left_once_more_was_done(digest, later):
    listed = [] if later[0] == ran("./ci.py") else [HALF_DONE[2]]
    assert digest(*HALF_DONE[:2], *listed, HALF_DONE[4], *later, agent("That is all.")).left == []


def test_a_request_that_got_no_answer_follows_the_outcome(digest):
    assert story(digest(*SHIPPED[:6]))[-1] == ("No answer recorded", "“commit and open a PR”")


@pytest.mark.parametrize("reply", ["update it and retry", "yes, go ahead"])
def test_a_second_try_replaces_the_failure_of_the_first(digest, reply):
    first = user("Upload the site to the staging bucket"), failed("site upload", "Error"), agent("The upload failed.")
    second = user(reply), ran("site upload"), agent("The site is on staging.")
    assert digest(*first, *second).outcome.text == f"“{reply}” → The site is on staging."


def test_a_question_without_its_mark_is_no_last_task(digest):
    found = digest(
        *SHIPPED, user("does this touch the invoices of earlier years"), agent("No, they keep their totals.")
    )
    assert [label for label, _ in story(found)] == ["Goal", "Outcome", "Then", "Then"]


def test_a_prompt_that_was_sent_again_with_a_slip_mended_is_the_goal(digest):
    typed = "Look at ticket {} and work on the invoice export"
    assert "PAY-21" in digest(user(typed.format("PAY-12")), user(typed.format("PAY-21")), *SHIPPED[1:]).goal.text


def test_continue_is_no_goal_if_a_summary_retells_the_request(digest):
    summary = user(
        "This session is being continued from a previous conversation.\nSummary:\n1. Primary Request and Intent:\n"
        "The user asked to round invoice totals.\n2. Key Technical Concepts: money"
    )
    found = digest(summary, user("continue"), *SHIPPED[1:5])
    assert (found.goal.text, found.title) == ("The user asked to round invoice totals.", "Round invoice totals")


def test_work_that_was_taken_back_is_not_reported_as_done(digest):
    undone = user("can you revert this change?"), ran("git checkout ."), agent("Reverted, and totals are as before.")
    assert digest(*SHIPPED[:5], *undone).outcome.text == "Reverted, and totals are as before."


def test_the_outcome_is_not_the_question_on_the_way_to_it(digest):
    asks = agent("Now the names:"), edit("a.py"), agent("These two tags are left over. Shall I delete them?")
    done = user("yes"), ran("git tag -d a b"), agent("Rounded, and the tags are gone.")
    assert digest(SHIPPED[0], *asks, *done, *SHIPPED[5:]).outcome.text == "Rounded, and the tags are gone."


@pytest.mark.parametrize(("steps", "title"), [(SHIPPED[1:], "Round totals once"), (SHIPPED[1:5], "ada/round-totals")])
def test_a_session_without_its_request_is_named_by_its_commit_or_branch(digest, steps, title):
    found = digest(*steps, gitBranch="ada/round-totals")
    assert (found.title, found.goal) == (title, None)
    assert story(found)[0] == ("No request recorded; the agent began", "Now the rounding:")


def test_work_on_an_attached_file_is_not_told_as_the_answer_to_the_prompt_before(digest):
    attached = "<system_instruction>\nThe user has attached these files.\n- /tmp/plan.md\n</system_instruction>"
    asked = user("Why are the invoice totals off by a cent?"), agent("Each line is rounded.")
    found = digest(*asked, user(attached), agent("Now the export:"), edit("b.py"), agent("The export streams rows."))
    assert [(task.request and task.request.text, task.outcome.text) for task in found.tasks] == [
        ("Why are the invoice totals off by a cent?", "Each line is rounded."),
        ("Attached without a message: plan.md", "The export streams rows."),
    ]


def test_a_plan_stands_in_for_a_request_that_is_not_recorded(digest):
    plan = call("ExitPlanMode", plan="# Credit notes\n\nRefunds need their own numbers.")
    assert digest(agent("Let me plan."), plan, *SHIPPED[1:5]).goal.text.startswith("Credit notes")


def test_a_branch_that_is_not_known_is_not_named(digest, repo):
    assert digest(*SHIPPED[:5], gitBranch="").branch == ""
    assert "on unknown" not in run("brief", cwd=repo).stdout


def test_a_rebased_commit_is_told_once(digest):
    found = digest(*SHIPPED)
    [made] = found.commits
    found.landed = [DigestLine("Landed in", "5e6f7a8b Squash the billing work", made.event_id)]
    assert found.facts(1, 8)[1:3] == [made, *found.landed]
    found.landed = [DigestLine("Landed in", made.text.replace("1a2b3c4", "5e6f7a8b"), made.event_id)]
    assert made not in found.facts(1, 8) and found.landed[0] in found.facts(1, 8)


def test_a_prompt_that_was_taken_back_is_no_goal(digest):
    slip, meant = "Shorten the marmalade banner text", "Ignore my last message. Round invoice totals half to even"
    assert digest(user(slip), agent("Let me look."), user(meant), *SHIPPED[1:]).goal.text == meant


def test_a_request_about_this_other_thing_is_a_task_of_its_own(digest):
    other = "can you check this other ledger export branch?"
    assert digest(*SHIPPED, user(other), agent("It drops the refunds.")).tasks[-1].request.text == other


@pytest.mark.parametrize("said", ["Three reviewers are running. Waiting for their results.", "Good. Now reviewing it."])
def test_an_answer_that_says_the_work_goes_on_is_no_outcome(digest, said):
    assert story(digest(SHIPPED[0], edit("a.py"), agent(said)))[1:] == [("Last said", said)]


def test_last_words_say_that_edits_followed_them(digest):
    assert story(digest(*SHIPPED[:3]))[-1][0] == "No closing answer recorded; last said, before its last edits"


def test_a_later_remark_is_no_goal_where_the_first_request_is_missing(digest):
    found = digest(agent("Totals are rounded twice."), user("Keep the ledger export as it stands"), agent("Kept."))
    assert found.goal is None and story(found)[-2][0] == "Last task"


def test_a_plan_that_is_sent_in_mid_session_is_a_task_and_opens_an_exchange_in_the_index(service, digest):
    plan = "# Publish a Homebrew formula\n\nThe release job pushes it to the tap."
    asked = user("What are the pros and cons of prebuilt binaries?"), call("ExitPlanMode", plan=plan)[:1]
    sent = user(f"Implement the following plan:\n\n{plan}\n\nIf you need specific details from before exiting, read on")
    found = digest(*asked, sent, edit("release.yml"), agent("The job now publishes the formula."))
    assert story(found)[-2:] == [
        ("Last task", "Publish a Homebrew formula: The release job pushes it to the tap."),
        ("Outcome", "The job now publishes the formula."),
    ]
    with service.store.reading() as snapshot:
        conversations = Conversations(snapshot, numbers := list(Selection(snapshot).newest_first()))
        opener = conversations.order[conversations.exchange_of(numbers[0])[0]]
        assert snapshot.events([opener])[opener].event_id == found.tasks[-1].request.event_id


ROUNDED = "1. **Rounding** (`totals.py`): Totals are rounded once, on the sum of the exact lines.\n"
FALLBACK = "2. **Fallback** (`names.py`): A customer without a name is now called Guest."


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (ROUNDED + FALLBACK, "Fallback (`names.py`): A customer without a name is now called Guest."),
        (f"## Review\n{ROUNDED}## Names\n{FALLBACK}", "Names: Fallback (`names.py`): A customer"),
        (ROUNDED, "Answer, which may cover earlier tasks: Rounding"),
        (f"The fallback for a nameless customer no longer needs `totals.py`.\n{FALLBACK}", "The fallback for"),
    ],
)
def test_of_an_answer_that_sums_up_the_session_the_last_tasks_part_is_quoted(digest, answer, told):
    found = digest(*SHIPPED[:5], user("Give a nameless customer a fallback"), edit("names.py"), agent(answer))
    assert found.outcome.as_outcome.startswith(told)


def rewrite(path, old, new):
    return call("Edit", file_path=path, old_string=old, new_string=new)


OLD, NEW = "total = sum(each_line)", "total = round(sum(each_line))"
COMMIT = ran("git commit -am Round", "[main 1a2b3c4] Round")


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ((rewrite("a.py", NEW, OLD),), False),
        ((ran("git checkout -- a.py"),), False),
        ((ran("git restore ."),), False),
        ((ran("git checkout . 2>&1"),), False),
        ((COMMIT, ran("git revert HEAD")), False),
        ((COMMIT, ran("git reset --hard HEAD~1")), False),
        ((ran("git checkout -- b.py"),), True),
        ((COMMIT, ran("git checkout .")), True),
        ((failed("git restore a.py", "fatal: unable to write"),), True),
        ((rewrite("b.py", "", NEW), rewrite("a.py", NEW, "")), True),
        ((rewrite("a.py", NEW, "total = round(sum(every_line))"),), True),
    ],
)
def test_a_result_that_was_taken_back_is_left_out(digest, later, stands):
    done = SHIPPED[0], agent("Now the sum:"), rewrite("a.py", OLD, NEW), agent("Totals are rounded once.")
    found = digest(*done, user("I have second thoughts"), agent("Let me see."), *later, agent("Done."), *HALF_DONE)
    assert ("Totals are rounded once." in str(found.to_json())) == stands


@pytest.mark.parametrize("aside", [(), (user("no need to look outside this folder"),)])
def test_waiting_that_work_followed_is_not_the_last_word_and_an_aside_is_not_the_request(digest, aside):
    waits = agent("Three reviewers are running. Waiting for their results.")
    found = digest(*SHIPPED[:3], waits, *aside, edit("b.py"), COMMIT)
    assert story(found)[1:] == [
        ("Committed, with no closing answer", "1a2b3c4 Round"),
        ("No closing answer recorded", "“Round invoice totals half to even”"),
    ]


@pytest.mark.parametrize(
    ("command", "printed", "branch"),
    [
        ("git status", "", "ada/round"),
        ("git checkout main && git pull", "", "main"),
        ("git switch -c ada/next", "", "ada/next"),
        ("git checkout README.md", "", "ada/round"),
        ("git switch gone", "fatal: invalid reference: gone", "ada/round"),
        ("cd /tmp/trial && git commit -m Try", "[trial 5d6e7f8] Try", "ada/round"),
    ],
)
def test_the_branch_is_the_one_that_the_session_ended_on(command, printed, branch):
    def event(line, output):
        outcome = "failed" if output.startswith("fatal") else "passed"
        return Event(source="codex", branch="main", command_text=line, text=f"{line}\n{output}", outcome=outcome)

    assert last_branch([event("git commit -am Round", "[ada/round 1a2b3c4] Round"), event(command, printed)]) == branch


def test_a_session_is_found_on_the_branch_that_only_its_commands_name(service, repo):
    import_chat(service, repo, "moved", *SHIPPED[:5], ran("git switch -c credit"), gitBranch="main")
    import_chat(service, repo, "trunk", *SHIPPED, start=hours(1))
    git(repo, "switch", "-c", "credit")
    assert cli("handoff", cwd=repo)["session_id"] == "moved"


def test_a_wrapper_that_recurs_is_no_goal(service, repo):
    wrapper = "You are working inside Orchestra, which runs many agents side by side. " * 3
    for number, thing in enumerate(["ledger", "receipt", "queue", "export", "webhook"]):
        task = user(f"{wrapper}\nRename the {thing} module properly")
        import_chat(service, repo, f"s{number}", task, edit("a.py"), agent("Renamed it."), start=hours(number))
    assert service.sessions()[0]["title"] == "Rename the webhook module properly"
    assert "Goal: Rename the webhook module properly\n" in run("brief", cwd=repo).stdout


def test_the_default_is_the_last_real_session_on_this_branch(service, repo):
    import_chat(service, repo, "feature", *HALF_DONE, gitBranch="credit")
    import_chat(service, repo, "trunk", *SHIPPED, start=hours(1))
    import_chat(service, repo, "trivial", user("where was I?"), agent("You were rounding."), start=hours(2))
    import_chat(service, repo, "review", user("Review the whole diff closely"), agent('{"ok": 1}'), start=hours(3))
    import_chat(service, repo, "automatic", *SHIPPED, isSidechain=True, start=hours(4))
    import_chat(service, repo, "wrong-clock", *SHIPPED, start=hours(24 * 365 * 60))
    assert cli("handoff", cwd=repo)["session_id"] == "trunk"
    git(repo, "switch", "-c", "credit")
    assert cli("handoff", cwd=repo)["session_id"] == "feature"
    with pytest.raises(NotFoundError):
        service.digests.handoff(origin=Origin(folder=str(make_repo(repo.parent / "other"))))
    assert run("handoff", "no-such-session", check=False).returncode


def test_a_worktree_on_a_new_branch_gets_its_own_last_session(service, repo):
    git(repo, "worktree", "add", "-b", "fresh", tree := repo.parent / "tree")
    import_chat(service, tree, "in-tree", *HALF_DONE, gitBranch="old")
    import_chat(service, repo, "trunk", *SHIPPED, start=hours(1))
    assert service.digests.handoff(origin=Origin(folder=str(tree))).session_id == "in-tree"


def test_a_session_id_that_recurs_in_another_repository_brings_nothing_from_there(service, repo, home):
    for folder, task in (
        (repo, "Rename the ledger module properly"),
        (make_repo(home / "web"), "Hide the marmalade banner"),
    ):
        service.store_turn(task, "user", Origin(folder=str(folder), session_id="work"))
    given = run("brief", cwd=repo).stdout
    assert "Rename the ledger" in given and "marmalade" not in given


def test_the_id_of_a_codex_subagent_finds_the_session_that_began_it(service, home):
    header = rollout(0, "session_meta", id="0199aaaa-child", source={"subagent": "review"}, parent_thread_id="parent")
    service.importer.import_path(write(home / "rollout.jsonl", [header, *codex_turn(1, "Review", "Fine.")]))
    assert service.digests.handoff("0199aaaa").session_id == "parent"


def everything_told(service, repo):
    origin = Origin(folder=str(repo))
    digests, commands = service.digests, service.digests.how(origin=origin)
    told = [digests.handoff("s1").to_json(), digests.recap("2026"), service.sessions(), commands]
    return str(told) + run("brief", cwd=repo).stdout


@pytest.mark.parametrize("how", ["forget", "forget text", "exclude", "refute"])
def test_what_is_forgotten_excluded_or_refuted_is_in_no_digest(service, repo, how):
    secret = "The marmalade ledger is kept in Zurich, and its totals are rounded there each night."
    import_chat(service, repo, "s1", SHIPPED[0], agent(secret), edit("vault/a.py"))
    assert "marmalade" in everything_told(service, repo)
    if how == "exclude":
        write(service.paths.config, f"[exclude]\npaths = [{json.dumps(str(repo / 'vault'))}]\n")
    elif how == "refute":
        item = service.knowledge.remember(Statement(secret), Origin(folder=str(repo), session_id="s1")).item
        service.knowledge.change("refute", item.id)
    else:
        ids = [hit.event.event_id for hit in service.search("marmalade").hits]
        service.forget(service.preview_forget(ids) if how == "forget" else service.preview_forget(text="marmalade"))
    assert "marmalade" not in everything_told(service, repo)


def test_a_forgotten_command_leaves_no_commit_and_no_working_command(service, repo):
    import_chat(service, repo, "s1", *SHIPPED)
    assert all(each in everything_told(service, repo) for each in ("1a2b3c4", "`pytest`"))
    service.forget(service.preview_forget([each.event_id for each in service.events() if each.command_text]))
    assert [each for each in ("1a2b3c4", "`pytest`", "pull/7") if each in everything_told(service, repo)] == []


def test_another_agent_gets_the_digest_as_one_argument(service, repo):
    import_chat(service, repo, "s1", user("Escape '$(reboot)' and `id` in C:\\new paths\x1b[2J"), *SHIPPED[1:])
    *start, prompt = shlex.split(run("handoff", "--to", "gemini", cwd=repo).stdout)
    assert start == ["cd", str(repo), "&&", "gemini", "-i"]
    assert "Escape '$(reboot)' and `id` in C:\\new paths" in prompt and prompt.isprintable()
    on_windows = start_command(["codex"], 'say "it\'s"\n$x', Event(repo_path="C:\\shop"), powershell=True)
    assert on_windows == "cd -LiteralPath 'C:\\shop'; codex 'say ''it''s'' $x'"


def test_a_start_hook_does_not_save_outlines_and_the_next_turn_does(service, repo):
    def saved():
        with service.store.reading() as snapshot:
            return views.version_of(snapshot, OUTLINES.name) is not None

    import_chat(service, repo, "s1", *SHIPPED)
    origin = Origin(folder=str(repo))
    assert "Round invoice" in service.knowledge.brief(BriefRequest(unasked=True), origin).markdown and not saved()
    service.digests.prepare(origin)
    assert saved()


def test_what_only_the_prompt_hook_reads_is_prepared_only_when_that_is_turned_on(service, repo):
    def prepared():
        service.digests.prepare(Origin(folder=str(repo)))
        with service.store.reading() as snapshot:
            return views.version_of(snapshot, CONCLUSIONS.name) is not None

    import_chat(service, repo, "s1", *SHIPPED)
    assert not prepared()
    service.paths.config.parent.mkdir(parents=True, exist_ok=True)
    service.paths.config.write_text('[hooks]\nprompt = "conversations"\n')
    assert prepared()


def test_the_outline_of_a_session_behind_many_minor_ones_is_saved_too(service, repo):
    import_chat(service, repo, "s1", *SHIPPED)
    for number in range(1, 12):
        import_chat(service, repo, f"minor{number}", user("hi"), agent("Hello!"), start=hours(number))
    service.digests.prepare(Origin(folder=str(repo)))
    with service.store.reading() as snapshot:
        assert views.version_of(snapshot, OUTLINES.name) and not views.waiting(snapshot, OUTLINES.name)
