import os

import pytest
from stores import configure
from support import git

from work_memory import Origin
from work_memory.errors import InputError
from work_memory.knowledge.code import symbols
from work_memory.knowledge.edits import Correction

SOURCE = (
    "import os\n\n\nclass Client:\n    @retry\n    def send(self):\n        return 3\n\n\ndef other():\n    return 1\n"
)


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "LIMIT = 3\nclass A:\n  def f(self):\n    local = 1\n", {"LIMIT": 1, "A": 2, "A.f": 3}),
        (
            "a.js",
            "const f = () => { let x }\nclass A {\n g() {} }\nfunction h() {}",
            {"f": 1, "A": 2, "A.g": 3, "h": 4},
        ),
        ("a.ts", "interface I {}\ntype T = 1\nexport class A {\n g(x: T) {} }", {"I": 1, "T": 2, "A": 3, "A.g": 4}),
        ("a.tsx", "export const View = () => <b/>", {"View": 1}),
        ("a.go", "package p\ntype A struct{}\nfunc (a *A) F(x int) {}\nfunc G() {}", {"A": 2, "A.F": 3, "G": 4}),
        ("a.rs", "impl<T> A<T> {\n fn f(&self) {} }\nconst N: u8 = 1;", {"A": 1, "A.f": 2, "N": 3}),
        ("A.java", "class A {\n int n = 1;\n void f(int x) { int y; } }", {"A": 1, "A.n": 2, "A.f": 3}),
        ("A.cs", "namespace N { class A {\n int P { get; }\n void F(int x) {} } }", {"A": 1, "A.P": 2, "A.F": 3}),
    ],
)
def test_definitions(path, source, expected):
    assert {each.name: each.start for each in symbols.definitions(path, source.encode())} == expected


def states(knowledge, item):
    return [(str(place), place.state) for place in knowledge.why(item.id).located.places]


def test_staleness_goes_by_the_content_of_the_symbol(remember, knowledge, brief, commit, repo):
    commit("Add client", {"client.py": SOURCE})
    item = remember("Sending retries three times", symbols=["send"]).item
    assert states(knowledge, item) == [("client.py:5-7 Client.send", "fresh")]
    (repo / "client.py").write_bytes(
        ("# note\n" + SOURCE.replace("return 1", "return 2")).replace("\n", "\r\n").encode()
    )
    os.utime(repo / "client.py", (2e9, 2e9))
    assert (states(knowledge, item), knowledge.stale()) == ([("client.py:6-8 Client.send", "fresh")], [])
    (repo / "client.py").write_text(SOURCE.replace("return 3", "return 5"))
    knowledge.change("confirm", item.id, origin=Origin(channel="agent"))
    assert [each.item.id for each in knowledge.stale()] == [item.id]
    assert "(stale: Client.send changed since)" in brief("retries").markdown
    knowledge.change("confirm", item.id)
    assert knowledge.stale() == []
    (repo / "client.py").write_text("")
    assert states(knowledge, item) == [("client.py Client.send", "missing")]
    (repo / "moved.py").write_text(SOURCE.replace("return 3", "return 5"))
    assert [each.item.id for each in knowledge.for_code("moved.py").knowledge] == [item.id]


def test_without_a_grammar_the_file_stands_for_the_symbol(remember, knowledge, commit, repo, monkeypatch):
    monkeypatch.setattr(symbols, "_language", lambda suffix: None)
    commit("Add client", {"client.py": SOURCE})
    item = remember("Sending retries three times", symbols=["send"]).item
    assert states(knowledge, item) == [("client.py", "fresh")]
    (repo / "client.py").write_text(SOURCE + "x = 1\n")
    assert states(knowledge, item) == [("client.py", "changed")]


def test_links_follow_renames(remember, knowledge, service, commit, repo):
    first = commit("Add client", {"src/client.py": SOURCE})
    item = remember("Never log the payload", "warning", files=["src/client.py"]).item
    turn = service.store_turn("I edited src/client.py", "assistant")
    git(repo, "mv", "src/client.py", "src/süd.py")
    second = commit("Rename")
    git(repo, "mv", "src", "lib")
    assert states(knowledge, item) == [("lib/süd.py", "fresh")]
    for name in ("lib/süd.py", "src/client.py"):
        found = knowledge.for_code(name)
        assert [each.item.id for each in found.knowledge] == [item.id]
        assert [each.event_id for each in found.conversations] == [turn.event_id]
        assert [each["commit"] for each in found.commits] == [second, first]
    assert knowledge.file_warnings([str(repo / "lib/süd.py")]).event_ids == [item.id]
    assert knowledge.file_warnings(["lib/süd.py"], skip_ids=[item.id]).abstained
    (repo / "lib/süd.py").unlink()
    assert [each.item.id for each in knowledge.stale()] == [item.id]


def test_a_line_selects_what_covers_it(remember, knowledge, commit, repo):
    commit("Add client", {"src/client.py": SOURCE})
    places = {
        "symbol": {"symbols": ["Client.send"]},
        "lines": {"files": ["src/client.py:10-11"]},
        "folder": {"files": ["src/"]},
    }
    for text, link in places.items():
        remember(text, **link)
    (repo / "src/client.py").write_text("\n\n" + SOURCE)
    for line, expected in ((9, ["symbol", "folder"]), (13, ["lines", "folder"]), (1, ["folder"])):
        assert [each.item.event.text for each in knowledge.for_code(f"src/client.py:{line}").knowledge] == expected


def test_a_project_needs_no_git(remember, knowledge, home):
    (folder := home / "plain").mkdir()
    (folder / "client.py").write_text(SOURCE)
    item = remember("Sending retries", origin=Origin(folder=str(folder)), symbols=["send"]).item
    assert states(knowledge, item) == [("client.py:5-7 Client.send", "fresh")]


CACHE = "def get(key):\n    return STORE[key]\n"


@pytest.mark.parametrize("files", [[], ["cache.py"], ["cache.py:2"], ["src/cache.py"]])
@pytest.mark.parametrize("moved", ["", "staged", "committed"])
def test_a_short_or_former_name_is_linked_to_the_file_that_it_means(remember, knowledge, commit, repo, files, moved):
    commit("Add a cache", {"src/cache.py": CACHE, "src/mycache.py": "pass\n"})
    now = "src/store.py" if moved else "src/cache.py"
    if moved:
        git(repo, "mv", "src/cache.py", now)
    if moved == "committed":
        commit("Rename the cache")
    stored = remember("Keys in cache.py never expire", "warning", files=files * 2)
    assert [link.path for link in stored.item.links] == [now]
    assert knowledge.file_warnings([now]).event_ids == [stored.item.id] and knowledge.stale() == []
    (repo / now).write_text("def get(key):\n    return None\n")
    assert [each.item.id for each in knowledge.stale()] == [stored.item.id]


def test_a_name_that_fits_no_file_or_several_is_warned_of(remember, knowledge, service, commit):
    commit("Add caches", dict.fromkeys(["api/cache.py", "web/cache.py", "private/keys.py"], CACHE))
    configure(service, '[exclude]\npaths = ["private/*"]\n')
    stored = remember("Entries of cache.py, queue.py and keys.py never expire")
    several, *missing = stored.notes
    assert several.startswith("cache.py is not linked, since 2 files") and stored.item.links == []
    assert missing == [f"{name} does not exist in billing." for name in ("queue.py", "keys.py")]


def test_an_edit_takes_a_short_name_too(remember, knowledge, commit):
    item = remember("Keys never expire").item
    commit("Add a cache", {"src/cache.py": CACHE})
    assert knowledge.edit(item.id, Correction(files=["cache.py:2"])).item.event.files == ["src/cache.py"]


@pytest.mark.parametrize("place", ["tax.py:0", "tax.py:0-1", "tax.py#L0"])
def test_there_is_no_line_zero(remember, knowledge, service, commit, place):
    commit("Add the rate", {"tax.py": "RATE = 19\n"})
    for ask in (service.blame, knowledge.for_code, lambda each: remember("The rate is fixed", files=[each])):
        with pytest.raises(InputError, match="lines count from 1"):
            ask(place)
