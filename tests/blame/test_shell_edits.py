"""Code that an agent wrote through the shell."""

import pytest
from coding_sessions import DAY, code, commit_by_hand

from work_memory.blame.shell_edits import shell_edits
from work_memory.sources.base import Edit

TAX = code("tax", 2)
ADDED = "".join(f"+{line}\n" for line in TAX.splitlines())
RENAMED = code("basket").replace("compute_basket", "price_of")


@pytest.mark.parametrize(
    "command",
    [
        f"cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: tax.py\n{ADDED}*** End Patch\nEOF",
        f"git apply <<'EOF'\n--- /dev/null\n+++ b/src/tax.py\n@@ -0,0 +1,2 @@\n{ADDED}EOF",
        f"python3 - <<'EOF'\nfrom pathlib import Path\nPath('src/tax.py').write_text({TAX!r})\nEOF",
        f"python -c \"p = 'src/tax.py'\nnew = {TAX!r}\ns = open(p).read().replace('#', new)\nopen(p, 'w').write(s)\"",
        f"printf {TAX!r} >> src/tax.py",
        f"tee -a src/tax.py <<EOF\n{TAX}EOF",
    ],
)
def test_lines_that_a_command_spells_out(shop, session, behind, ranges, command):
    session("shell").run(command)
    commit_by_hand(shop, 5 * DAY, "Add the tax", {"src/tax.py": TAX})
    assert behind() == [("shell", "lines")]
    assert ranges("src/tax.py") == [(1, 2, "shell")]


@pytest.mark.parametrize(
    "command",
    [
        "sed -i '' 's/\\bcompute_basket(/price_of(/g' src/basket.py",
        "find . -name '*.py' -exec sed -i.bak -e 's|= compute_basket|= price_of|' {} +",
        "grep -rl compute_basket . | xargs perl -pi -e 's/compute_basket/price_of/g'",
    ],
)
def test_a_substitution_wrote_the_lines_that_it_changed(shop, session, behind, ranges, command):
    session("renamer").run(command)
    commit_by_hand(shop, 60, "Rename", {"src/basket.py": RENAMED})
    assert behind() == [("renamer", "lines")]
    assert ranges("src/basket.py:3") == [(3, 3, "renamer")]


@pytest.mark.parametrize(
    "command",
    [
        "sed -i 's/compute_basket/cost_of/' src/basket.py",
        "sed 's/compute_basket/price_of/' src/basket.py",
        "python3 -c \"print(open('src/basket.py').read().replace('compute_basket', 'price_of'))\"",
        f"git apply --check <<'EOF'\n+++ b/src/basket.py\n+{RENAMED.splitlines()[0]}\nEOF",
        f"cat <<'EOF'\n{RENAMED}EOF",
    ],
)
def test_another_substitution_or_a_preview_wrote_nothing(shop, session, behind, command):
    session("beside").run(command, RENAMED)
    commit_by_hand(shop, 60, "Rename", {"src/basket.py": RENAMED})
    assert behind() == []


def test_an_edit_counts_although_the_test_after_it_failed(shop, session, behind):
    session("shell").run(f"cat > src/tax.py <<'EOF'\n{TAX}EOF\npytest", "=== 1 failed, 2 passed in 0.12s ===")
    commit_by_hand(shop, 60, "Add the tax", {"src/tax.py": TAX})
    assert behind() == [("shell", "lines")]


def test_a_script_removes_the_text_that_it_replaces(recwarn):
    script = "old = 'a\\d'\nnew = 'b'\ns = s.replace(old, new)\nold = s\ns.replace(old, new)\nopen('x.py', 'w')"
    assert list(shell_edits(f"python3 <<EOF\n{script}\nEOF")) == [Edit("x.py", "a\\d", "b")]
    assert not recwarn


@pytest.mark.parametrize("script", ["(", "\0", "(" * 5_000, "-" * 50_000 + "1", "'\ud800'"], ids=range(5))
def test_a_script_that_does_not_parse_wrote_nothing(script):
    assert list(shell_edits(f"python3 <<EOF\nopen('x.py', 'w').write('text')\n{script}\nEOF")) == []


def test_each_here_document_ends_at_its_own_word():
    command = "echo $((1 << 2))\ncat > a.sh <<A\ncat > inner.txt <<B\nx\nB\nA\ncat <<'B' > b.txt\nBy\nB"
    assert list(shell_edits(command)) == [Edit("a.sh", "", "cat > inner.txt <<B\nx\nB\n"), Edit("b.txt", "", "By\n")]
