"""The checks that a session starts where the last one ended, and keeps its rules through compaction."""

import shlex

from .agents import ClaudeCode, Codex
from .model import MockModel
from .sandbox import expect

GOAL = "Add credit notes for partial refunds"
LEFT = "take the tax rate from the original invoice"
RULE, SAID = "Invoices round half to even", "Never renumber an issued invoice."


def work_is_handed_over(box):
    repo, claude, codex = prepared(box)
    steps = claude.create(repo / "credit.py", "RATE = None"), claude.shell("python3 -m unittest test_rate")
    claude.turn(repo, GOAL, *steps, answer=f"The credit note table is in place. Next step: {LEFT}.")
    first = codex.turn(repo, "Hello.")[0]
    expect_all(first, (GOAL, LEFT, "credit.py", "Failed when last run"), "Codex's first request")
    yield "a task left half done in Claude Code reaches Codex's first request"

    *place, program, prompt = shlex.split(box.product("handoff", "--to", "codex", "--json", cwd=repo)["command"])
    expect([*place, program] == ["cd", str(repo), "&&", "codex"], f"the command begins {place} {program}")
    (box.home / ".codex/hooks.json").unlink()
    expect_all(codex.turn(repo, prompt)[0], (GOAL, LEFT), "Codex without hooks")
    yield "the prompt of `handoff --to codex` carries it without hooks"


def rules_survive_compaction(box):
    repo, claude, _ = prepared(box)
    box.product("remember", RULE, "--kind", "convention", cwd=repo)
    claude.turn(repo, GOAL, claude.create(repo / "credit.py", "RATE = None"), answer="The table is in place.")
    claude.model.play([], "Understood.")
    claude.run(repo, SAID, "--continue")
    summary = "The summary keeps nothing."
    claude.model.play([], summary)
    claude.run(repo, "/compact", "--continue")
    claude.model.play([], "Done.")
    claude.run(repo, "Go on.", "--continue")
    after = claude.model.requests[0]
    expect(summary in after and '"tool_result"' not in after, "Claude Code did not compact")
    expect_all(after.partition("This session before compaction")[2], (GOAL, SAID, RULE), "the request after /compact")
    yield "a recorded rule, one said in the chat and the goal survive /compact in Claude Code"


def prepared(box):
    repo, model = box.repo("billing"), MockModel()
    agents = ClaudeCode(box, model), Codex(box, model)
    for agent in agents:
        agent.configure([repo])
    box.product("install")
    for agent in agents:
        agent.approve_hooks(repo)
    return repo, *agents


def expect_all(request, texts, where):
    missing = [text for text in texts if text not in request]
    expect(not missing, f"{where} lacks {missing}: …{request[-1500:]}")
