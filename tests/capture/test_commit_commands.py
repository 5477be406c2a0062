import pytest

from work_memory.capture.commit_commands import commits_made_by


@pytest.mark.parametrize(
    ("command", "subjects"),
    [
        ('git commit -m "Say \\"hi\\""', ['Say "hi"']),
        ("git add . && git -C /src commit -am 'Add tax' && git push", ["Add tax"]),
        ("git commit --message=wip; git push", ["wip"]),
        ('git commit -m "Add tax\n\nBecause."', ["Add tax"]),
        ("git commit -m \"$(cat <<'EOF'\nAdd tax\n\nBecause.\nEOF\n)\"", ["Add tax"]),
        ("git commit -F - <<EOF\nAdd tax\nEOF", ["Add tax"]),
        ("git commit --amend --no-edit\ngit push", []),
        ("git log --grep commit -m 'Add tax'", []),
    ],
)
def test_subjects(command, subjects):
    record = {"command_text": command, "text": command}
    assert commits_made_by(record).subjects == subjects
    assert commits_made_by(record | {"outcome": "failed"}).subjects == []
