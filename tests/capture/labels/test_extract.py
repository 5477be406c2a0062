import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory.capture.labels.extract import MAX_EACH, Extractor

extract = Extractor()
SHA = "2fd4e1c67a2d28fced849ee1bb76e7391b93eb12"


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("See src/auth.py:12, then `README.md` (and ./lib/a.test.ts).", ["src/auth.py", "README.md", "lib/a.test.ts"]),
        (r"C:\src\app\Main.cs and @docs/intro.md#L3", ["C:/src/app/Main.cs", "docs/intro.md"]),
        ("Edit the Dockerfile, .env.local and .gitignore.", ["Dockerfile", ".env.local", ".gitignore"]),
        ("main.c includes util.h; read logs/app.log", ["main.c", "util.h", "logs/app.log"]),
        ("请修改src/auth.py文件—and résumé.md", ["src/auth.py", "résumé.md"]),
        ("https://example.com/a/b.html github.com/a/b/c.py www.example.sh", []),
        ("v1.2.3 3.11 e.g. i.e. and/or ann@example.rs *.py", []),
        ("Node.js console.log(x) response.json() res.json process.env self.h", []),
    ],
)
def test_files(text, files):
    assert extract(text).files == files


@pytest.mark.parametrize(
    ("text", "commits"),
    [
        (f"Fixed in a1b2c3d. Reverts ({SHA}).", ["a1b2c3d", SHA]),
        ("git diff 9fceb02..3cc27f94", ["9fceb02", "3cc27f94"]),
        ("https://github.com/a/b/commit/9fceb02", ["9fceb02"]),
        ("123e4567-e89b-12d3-a456-426614174abc", []),
        ("1234567 20250101 defaced ed25519 1e100000 #ff00aa80 0x1a2b3c4d", []),
        ("d41d8cd98f00b204e9800998ecf8427e", []),
    ],
)
def test_commits(text, commits):
    assert extract(text).commit_refs == commits


def test_entities_are_names_acronyms_and_distinctive_identifiers():
    text = "Do NOT react. Use postgres, React and C++ via the RPC: getUserToken(user_session), PostgreSQL, is_ok."
    assert extract(text).entities == ["PostgreSQL", "React", "C++", "RPC", "getUserToken", "user_session"]


def test_identifiers_give_way_to_technologies_at_the_cap():
    entities = extract(" ".join(f"some_name{number}" for number in range(50)) + " Redis").entities
    assert entities == [*(f"some_name{number}" for number in range(MAX_EACH - 1)), "Redis"]


def test_topics_stand_on_word_boundaries():
    assert extract("The author said to maintain infrared discordance").topics == []
    assert extract("Deploy the AI after src/auth.py").topics == ["deployment", "ai", "auth"]
    assert extract("call refreshAuthToken").topics == ["auth"]


def test_configured_topics():
    configured = Extractor({"billing": ["Invoice", "credit note", "請求"], "auth": ["passkey"]})
    assert configured("An INVOICE, a passkey and a login").topics == ["billing", "auth"]
    assert configured("a Credit-note").topics == configured("この請求書").topics == ["billing"]
    assert configured("discredit note, credit notes, invoiced").topics == []


@given(st.text("ab1_A./\\:(-#@é中\ud800 ", max_size=40) | st.text())
def test_any_text_gives_the_same_whatever_came_before(text):
    assert extract(text) == Extractor()(text)
