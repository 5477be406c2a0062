import pytest
from support import make_repo

from work_memory.knowledge.rules import suggestions
from work_memory.model import Origin

PNPM = "No, use pnpm, not npm.", "The install is broken. We use pnpm instead of npm"


@pytest.mark.parametrize(
    ("prompts", "rule"),
    [
        (PNPM, "Use pnpm, not npm"),
        (["Don't add emojis to the output", "stop adding emojis"], "Stop adding emojis"),
        (["never push to main", "Wait. Never push directly to main!"], "Never push to main"),
        (["I told you not to mock the database", "don't mock the database"], "Do not mock the database"),
        (["Always run the tests before committing", "you forgot to run the tests before the commit"], None),
        (
            ["push and open a draft PR", "can you create a draft pull request?", "draft ready? open a draft PR"],
            "When you open a PR, open a draft PR",
        ),
        (
            ["create an issue in team Core to track the leak", "open a ticket in team Core about retries"] * 2,
            "When you file an issue, open a ticket in team Core",
        ),
        (
            ["until 1.0 or while in alpha, we only ship canary builds", "we only ship canary"],
            "Until 1.0 or while in alpha, we only ship canary builds",
        ),
        (
            [
                "before merging we need to run the audit script before merging",
                "when merging we should run the audit script if it is there",
            ],
            "Before merging we need to run the audit script",
        ),
        (["Always check that the schema is valid"] * 2, "Always check that the schema is valid"),
        (["Before you push, run `just audit`", "run `just audit`", "please run just audit"], None),
    ],
)
def test_what_is_repeated_is_offered_once_in_the_users_words(say, knowledge, prompts, rule):
    said = say(*prompts)
    (found,) = knowledge.suggested_rules()
    assert (found.sessions, found.is_global) == (len(prompts), False)
    assert {each.event.event_id for each in found.evidence} == {each.event_id for each in said}
    assert found.evidence[0].mention.directive.force is found.wording.mention.directive.force
    assert any(found.wording.words in prompt for prompt in prompts)
    assert rule in (None, found.text)


TEMPLATE = (
    "You are a careful reviewer of other people's changes. Never modify the files. Report what you find as a list. "
)


@pytest.mark.parametrize(
    "prompts",
    [
        ["Always use pnpm"],
        ["commit and push", "Commit and push all changes", "commit, push and create a PR", "commit and push"],
        ["commit and update the changelog"] * 3,
        ["fix the failing CI", "rebase on main", "run the tests", "review the PR comments"] * 3,
        ["don't commit", "don't commit yet", "don't commit"],
        ["don't use the cache for now", "don't use the cache this time"],
        ["should we always use pnpm?", "do we always use pnpm?"],
        ["It said:\n> Never edit generated files", "```\nNever edit generated files\n```"],
        ["No results found", "No results found"],
        [TEMPLATE + "Look at billing.", TEMPLATE + "Look at search.", TEMPLATE + "Look at login."],
        ["Never edit generated files.\n" + "log line\n" * 300] * 2,
        ["always use tabs", "never use tabs"],
        ["never rename that helper again", "don't rename it", "should not be renamed"] * 2,
        ["write tests for billing", "create a branch for billing"] * 3,
    ],
)
def test_tasks_routine_requests_and_pasted_text_are_no_rules(say, suggested, prompts):
    say(*prompts)
    assert suggested() == []


def test_one_session_one_day_or_a_subagents_prompt_does_not_make_a_rule(say, suggested, service):
    for _ in range(3):
        service.store_turn("Always use pnpm", "user", Origin(session_id="one"))
    say(*["open a draft PR"] * 4, timestamp="2026-02-01")
    say(*["Never edit generated files"] * 3, tags=["subagent"])
    assert suggested() == []


@pytest.mark.parametrize("later", ["From now on use npm, not pnpm", "we no longer use pnpm", "you can use npm again"])
def test_an_overruled_rule_is_left_out_until_it_is_repeated_again(say, suggested, later):
    say(*PNPM, later)
    assert suggested() == []
    say(*PNPM)
    assert suggested() == ["Use pnpm, not npm"]


@pytest.mark.parametrize("file", ["billing/AGENTS.md", "billing/.cursor/rules/tools.mdc", ".claude/CLAUDE.md"])
def test_what_an_instruction_file_says_is_left_out(say, suggested, home, file):
    say(*PNPM, *["generate a changeset when we create a PR"] * 2)
    (home / file).parent.mkdir(parents=True, exist_ok=True)
    (home / file).write_bytes(b"\xef\xbb\xbf# Tools\r\n- Install with pnpm.\r\n- Changesets are in `.changeset`.\r\n")
    assert suggested() == ["Generate a changeset when we create a PR"]


def test_what_is_recorded_is_left_out(say, suggested, remember):
    say(*PNPM)
    remember("We use pnpm and never npm", "convention")
    assert suggested() == []


def test_a_rule_of_several_projects_is_global_and_is_offered_only_where_it_was_said(say, knowledge, suggested, home):
    shop, blog = make_repo(home / "shop"), make_repo(home / "blog")
    say("Never add emojis")
    say("don't add emojis", *PNPM, where=shop)
    say("fix the header", where=blog)
    (rule,) = knowledge.suggested_rules()
    assert (rule.text, rule.is_global, rule.repo_names) == ("Never add emojis", True, ["billing", "shop"])
    assert suggested(Origin(folder=str(blog))) == []
    assert sorted(suggested(None)) == ["Never add emojis", "Use pnpm, not npm"]


def test_a_project_is_offered_no_global_rule_that_another_has_no_room_for(say, suggested, home, monkeypatch):
    monkeypatch.setattr(suggestions, "MAX_SUGGESTIONS", 1)
    shop = make_repo(home / "shop")
    say("Never add emojis")
    say("Never add emojis", where=shop)
    assert suggested() == ["Never add emojis"]
    say(*["Never use kilo"] * 3, where=shop)
    assert (suggested(), suggested(None)) == ([], ["Never use kilo"])


def test_a_project_gets_ten_at_most_and_the_most_repeated_first(say, suggested):
    names = ["alpha", "bravo", "delta", "gamma", "hotel", "india", "kilo", "lima", "oscar", "papa", "romeo", "tango"]
    say(*[f"Never use {name}" for name in names] * 2, "Never use kilo")
    assert (len(suggested()), suggested()[0]) == (10, "Never use kilo")
