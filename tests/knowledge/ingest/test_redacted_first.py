"""Redaction sees a commit message, a document and an exported text whole, before any of them is cut or split."""

import json

import pytest
from histories import write


@pytest.fixture(autouse=True)
def pattern(service):
    write(service.paths.config, "[redact]\npatterns = ['(?s)OPENS.*CLOSES']")


def assert_only_the_secret_is_gone(service):
    archive = service.paths.archive.read_text()
    assert "rounding" in archive
    assert "CANARY" not in archive


@pytest.mark.parametrize(
    "rest",
    [
        " OPENS CANARY\n\nCLOSES",
        "\n\nOPENS " + "CANARY\n" * 300 + "CLOSES",
        "\n\nOPENS " + "CANARY " * 400 + "CLOSES",
        "\n\nSee-also: OPENS\nCANARY CLOSES",
        "\n\nOPENS. " + "CANARY came first. " * 60 + "It is so because of CANARY CLOSES",
        "\n\n| user | password |\n|---|---|\n| ann | CANARY#4x9 |",
    ],
    ids=["subject", "many lines", "long line", "trailer", "late reason", "table"],
)
def test_a_commit_message(service, commit, rest):
    commit(f"Fix tax rounding in invoices{rest}", {"tax.py": ""})
    service.knowledge.mine()
    assert_only_the_secret_is_gone(service)


@pytest.mark.parametrize("path", ["AGENTS.md", "docs/adr/0001-tax.md"])
def test_a_document(service, commit, path):
    text = "# Tax\n\n## Decision\n\nAlways use rounding up. OPENS\n\n## Options\n\n* CANARY is one of them\n\nCLOSES"
    commit("Add a document", {path: text})
    service.knowledge.mine()
    assert_only_the_secret_is_gone(service)


def test_an_exported_text(service, repo, home):
    memory = {"content": "Decision: Use rounding OPENS CANARY\nReasoning: CANARY\nAlternatives considered: CLOSES"}
    service.knowledge.import_file(write(home / "visp.json", json.dumps({"memories": {"episodic": [memory]}})))
    assert_only_the_secret_is_gone(service)
