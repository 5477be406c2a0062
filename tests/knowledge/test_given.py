import json

import pytest
from chats import HALF_DONE, SHIPPED, agent, failed, hours, import_chat, ran, user
from click.testing import CliRunner
from stores import configure, forget, texts, traces
from support import make_repo

from work_memory.cli import console
from work_memory.cli.top_level import work_memory
from work_memory.errors import NotFoundError
from work_memory.hooks.events import understand
from work_memory.hooks.respond import respond
from work_memory.knowledge.brief import BriefRequest
from work_memory.knowledge.statement import Statement
from work_memory.model import Origin
from work_memory.paths import Paths
from work_memory.store import shown

RULE, WARNING = "Store invoice totals as integer cents", "The tax office audits this rate"
ERROR = "ModuleNotFoundError: No module named 'totals_plugin'"
QUESTION = "how are totals rounded, on the sum of the exact lines?"


@pytest.fixture
def hook(service, repo, remember):
    (repo / "tax.py").write_text("RATE = 19\n")
    remember(RULE)
    remember(WARNING, "warning", files=["tax.py"])
    import_chat(service, repo, "shipped", *SHIPPED)
    import_chat(service, repo, "half", *HALF_DONE, start=hours(1))

    def context(name, session, **fields):
        given, event = [], {"hook_event_name": name, "session_id": session, "cwd": str(repo)} | fields
        respond(understand("claude-code", event), Paths.resolve(), given.append)
        return "".join(given)

    return context


def piece_with(service, words):
    pieces = (piece for each in service.given.lately() for piece in each.pieces if words in piece.text)
    return min(pieces, key=lambda piece: len(piece.text))


def test_the_log_says_who_was_given_what_and_when(service, repo, hook):
    hook("PreToolUse", "new", tool_name="Edit", tool_input={"file_path": "tax.py"})
    hook("SessionStart", "new")
    assert hook("SessionStart", "new") == ""
    start, editing = service.given.lately(Origin())
    assert (start.agent, start.via, start.repo_name, start.session_id) == ("claude-code", "start", "billing", "")
    assert [each.kind for each in start.pieces] == ["item", "digest", "digest", "command"]
    assert [each.id for each in start.pieces if each.kind == "digest"] == ["half", "shipped"]
    assert (editing.occasion, [each.text for each in editing.pieces]) == ("before an edit", [WARNING])
    import_chat(service, repo, "new", user("Go on with the refunds"), start=hours(2))
    assert [each.session_id for each in service.given.lately(session_id="new", offset=1)] == ["new"]
    assert service.given.lately(session_id="half") == service.given.lately(Origin(repo_name="other")) == []
    assert traces("cents", service.paths.data / "hook-sessions") == []


def test_a_digest_is_shown_in_the_lines_and_with_the_labels_that_were_given(service, repo, hook):
    told = hook("SessionStart", "new")
    last, other = (each.text.splitlines() for each in service.given.lately()[0].pieces if each.kind == "digest")
    assert last[0].startswith("Goal: ") and any(line.startswith("Edited: ") for line in last)
    assert all(f"] {line}" in told for line in last)
    assert len(other) == 1 and other[0].removeprefix("In short") in told
    import_chat(service, repo, "half", *HALF_DONE, user("Now export the ledger"), agent("Exported."), start=hours(1))
    later = piece_with(service, last[0]).text.splitlines()
    assert [line.partition(":")[0] for line in later] == [line.partition(":")[0] for line in last]


def test_a_passage_is_shown_by_the_sentences_that_were_quoted(service, repo, knowledge, brief):
    filler = "".join(f"Step {number} moved a file of the old layout to its new folder.\n\n" for number in range(40))
    said = "The **webhook signature** is checked against the raw body, since parsing reorders keys."
    import_chat(service, repo, "long", user("Tidy up"), agent(f"{filler}{said}\n\n{filler}"))
    knowledge.log_given(brief("why is the webhook signature checked against the raw body?", tokens=80), "codex", "mcp")
    assert piece_with(service, said).kind == "passage"


@pytest.mark.parametrize("words", [RULE, "credit notes", "rounded once", "pytest"])
def test_a_marked_piece_is_not_given_at_a_start_until_that_is_undone(service, hook, brief, words):
    before = hook("SessionStart", "one")
    piece = piece_with(service, words)
    assert service.given.mark(piece.id).is_unhelpful and piece_with(service, words).is_unhelpful
    assert [(each.id, each.kind) for each in service.given.unhelpful(Origin())] == [(piece.id, piece.kind)]
    gone = "test: `pytest`" if piece.kind == "command" else words
    after = hook("SessionStart", "two")
    assert gone in before and gone not in after and WARNING in after and gone not in brief().markdown
    assert any(words in each for each in texts(service, words))
    service.given.mark(piece.id, unhelpful=False)
    assert hook("SessionStart", "three") == before and service.given.unhelpful() == []


def test_a_marked_command_stays_out_after_it_has_run_again(service, repo, hook):
    hook("SessionStart", "one")
    service.given.mark(next(each.id for each in service.given.lately()[0].pieces if each.kind == "command"))
    import_chat(service, repo, "later", user("Check the totals"), ran("pytest -q", "5 passed in 0.1s"), start=hours(3))
    assert "test: `pytest`" not in hook("SessionStart", "two")


def test_a_marked_passage_is_in_no_brief_or_digest_and_the_preview_says_why(service, knowledge, hook, brief):
    answer = next(each.event for each in brief(QUESTION).items if "rounded once" in each.text)
    service.given.mark(answer.event_id[:8])
    assert "rounded once" not in brief(QUESTION).markdown + hook("SessionStart", "one")
    rows = knowledge.brief(BriefRequest(QUESTION), explain=True).preview()["candidates"]
    assert [each["reason"] for each in rows if each["event_id"] == answer.event_id] == ["marked as unhelpful"]
    assert "rounded once" in service.digests.handoff("shipped").outcome.text


def test_a_marked_item_does_not_come_back_as_a_rival(service, remember, brief):
    old, _ = remember("Retry webhooks three times").item, remember("Retry webhooks five times")
    service.given.mark(old.id)
    assert [each.event.text for each in brief("retry webhooks").items] == ["Retry webhooks five times"]
    assert service.knowledge.why(old.id).to_json()["barred"] == "marked as unhelpful"


@pytest.mark.parametrize("marked", [0, 1])
def test_a_hint_is_not_given_once_it_or_one_of_its_steps_is_marked(service, repo, hook, marked):
    steps = failed("python report.py", ERROR), ran("pip install -e plugins/totals"), ran("python report.py")
    import_chat(service, repo, "fixed", user("Print the report"), *steps, start=hours(2))
    failure = {"tool_name": "Bash", "tool_input": {"command": "python report.py"}, "error": f"Exit code 1\n{ERROR}"}
    assert "pip install -e" in hook("PostToolUseFailure", "one", **failure)
    (piece,) = service.given.lately()[0].pieces
    assert piece.kind == "failure" and ERROR in piece.text and "pip install -e" in piece.text
    service.given.mark([piece.id, service.search("pip install").hits[0].event.event_id][marked])
    assert hook("PostToolUseFailure", "two", **failure) == ""


def test_a_mark_reaches_another_machine_and_goes_with_what_is_forgotten(machine, folder, repo):
    one, other = machine("one", folder), machine("other", folder)
    item = one.knowledge.remember(Statement(RULE)).item
    import_chat(one, repo, "half", *HALF_DONE)
    for each in (item.id, "half", "half"):
        one.given.mark(each)
    for each in (one, other):
        each.sync.exchange()
    assert other.knowledge.brief(BriefRequest()).abstained and len(other.given.unhelpful()) == 2
    forget(other, item.id)
    forget(other, session_ids=["half"])
    assert traces('"unhelpful"', other.paths.data) == []


def test_the_log_follows_forgetting_and_exclusion(service, repo, hook):
    for session in ("one", "two"):
        hook("SessionStart", session)
    import_chat(service, repo, "one", user("Go on with the refunds"), start=hours(2))
    forget(service, session_ids=["one", "half"])
    forget(service, text="integer cents")
    (left,) = service.given.lately()
    assert "credit" not in (told := json.dumps(left.to_json())) and "cents" not in told and WARNING in told
    service.knowledge.remember(Statement("Write in plain English", is_global=True), Origin(folder=str(repo.parent)))
    hook("SessionStart", "three")
    configure(service, '[exclude]\nrepos = ["billing"]\n')
    assert service.given.lately() == []


def test_the_log_is_bounded_and_its_damage_costs_no_brief(service, hook, monkeypatch):
    monkeypatch.setattr(shown, "MOST_LOGGED", 2)
    for session in "abc":
        hook("SessionStart", session)
    assert len(service.given.lately()) == 2
    (service.paths.data / "hook-sessions" / "given.db").write_bytes(b"not a database" * 100)
    assert service.given.lately() == [] and RULE in hook("SessionStart", "d") and RULE in hook("SessionStart", "e")
    assert len(service.given.lately()) == 1


def test_an_unknown_id_marks_nothing(service, hook):
    for each in ("", "0123456789", "\udc80"):
        with pytest.raises(NotFoundError):
            service.given.mark(each)


def test_the_command_line_lists_marks_and_undoes(home, remember, monkeypatch):
    def printed(*args):
        return CliRunner().invoke(work_memory, args, catch_exceptions=False).stdout

    monkeypatch.setattr(console, "wants_json", lambda: False)
    short = remember(RULE).item.id[:8]
    printed("brief")
    assert f"billing  by the brief command\n  {short}  item of" in printed("review", "given")
    assert "will not be given again" in printed("review", "unhelpful", short)
    assert printed("brief") == "" and RULE in printed("review", "unhelpful")
    assert printed("review", "unhelpful", "--repo-path", str(make_repo(home / "other"))) == "Nothing is marked.\n"
    printed("review", "unhelpful", short, "--undo")
    assert RULE in printed("brief") and "You let agents have it again" in printed("audit", short)


def test_retired_items_are_listed_the_latest_first_and_in_pages(home, knowledge, remember):
    elsewhere = Origin(folder=str(make_repo(home / "other")))
    shared = remember("Indent with tabs", "convention", elsewhere, is_global=True).item
    goal, warning = remember("Ship CSV export", "goal").item, remember(WARNING, "warning").item
    knowledge.change("refute", warning.id)
    knowledge.change("close", goal.id)
    remember("Indent with spaces", "convention", supersedes=[shared.id])
    listed = [(each.id, each.status) for each in knowledge.retired()]
    assert listed == [(shared.id, "superseded"), (goal.id, "closed"), (warning.id, "refuted")]
    assert [each.id for each in knowledge.retired(limit=1, offset=1)] == [goal.id]
    assert [each.id for each in knowledge.retired(None, kinds=["warning"])] == [warning.id]
    assert knowledge.retired(elsewhere) == []


def test_a_rejected_suggestion_is_listed_once(service, repo, knowledge):
    for number, said in enumerate(
        ["Always use pnpm, not npm.", "Fix the build. Use pnpm, not npm!", "never use npm, use pnpm"]
    ):
        import_chat(service, repo, f"chat {number}", user(said), agent("Done."), start=hours(24 * number))
    (rule,) = knowledge.suggested_rules()
    knowledge.reject_rule(rule.id)
    assert [each.text for each in knowledge.rejected_rules()] == [rule.wording.words]
    assert knowledge.rejected_rules(Origin(repo_name="other")) == []
