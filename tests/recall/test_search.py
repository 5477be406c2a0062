"""What a query finds, and in what order."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stores import configure, imported, merge

from work_memory import Filters, MemoryService, Origin
from work_memory.errors import InputError
from work_memory.recall.dates import mentioned_period
from work_memory.recall.ranking import query_terms
from work_memory.store.index import postings
from work_memory.times import parse_time

TEXTS = {
    "camel": "The bug is in getUserToken, which caches forever.",
    "snake": "Rename parse_invoice_total before the release.",
    "cpp": "We ported the parser to C++ last spring.",
    "sharp": "The client is written in C# and talks gRPC.",
    "flag": "Committed with --no-verify because the hook hangs.",
    "verify": "Always verify the backup, verify twice; no exceptions.",
    "path": "Look at src/auth.py for the session check.",
    "path words": "The src folder has auth helpers and a py launcher, src and auth again.",
    "accents": "Le café près de la fenêtre sert des crêpes.",
    "chinese": "我们决定把数据库迁移到新的集群",
    "japanese": "昨日は認証トークンの期限切れを直しました",
    "russian": "Ошибка подключения к базе данных",
    "stems": "Migrations were running slowly on the replicas.",
    "phrase": "The log said: connection refused by the upstream.",
    "scattered": "It refused to open a second connection.",
    "stop": "To be or not to be.",
    "arrow": "Use => for lambdas here.",
    "irregular": "We chose Postgres and wrote it down.",
}


@pytest.fixture
def ask(service):
    ids = {service.store_note(text, origin=Origin(session_id=name)).event_id: name for name, text in TEXTS.items()}
    return lambda query, **options: [ids[hit.event.event_id] for hit in service.search(query, **options).hits]


def test_the_right_event_comes_first(ask):
    expected = {
        "user token": "camel",
        "getusertoken": "camel",
        "get_user_token": "camel",
        "parseInvoiceTotal": "snake",
        "C++": "cpp",
        "c#": "sharp",
        "--no-verify": "flag",
        "src/auth.py": "path",
        "cafe crepe": "accents",
        "FENÊTRE": "accents",
        "数据库": "chinese",
        "为什么要迁移": "chinese",
        "トークン": "japanese",
        "ошибка": "russian",
        "why does a migration run slow?": "stems",
        'the "replicas': "stems",
        "what did we choose": "irregular",
        "to be or not": "stop",
        "=>": "arrow",
        "replcias": "stems",
    }
    assert {query: ask(query)[0] for query in expected} == expected


def test_a_quoted_phrase_must_match(ask):
    assert set(ask("connection refused")) == {"phrase", "scattered"}
    assert ask('"Connection  refused"') == ask("“connection refused” second") == ["phrase"]
    assert ask('"connection refused"', sort="recent") == ["phrase"]
    assert ask('"in getUserToken"') == ["camel"]
    assert ask('"auth.py for"') == ["path"]
    assert ask('"数据库迁移"') == ["chinese"]
    assert ask('"refused connection"') == ask('"connection refuse"') == []


def test_a_hit_on_some_words_says_which_are_missing(service, ask):
    full, partial = service.search("upstream connection").hits
    assert (full.missing, full.to_json()["partial"]) == ([], False)
    assert (partial.missing, partial.to_json()["partial"]) == (["upstream"], True)
    assert full.coverage == 1 > partial.coverage


def test_a_correction_is_told_and_nothing_found_says_what_to_try(service, ask):
    assert service.search("upstraem").notes == ["Nothing has 'upstraem'; searched for 'upstream'."]
    results = service.search("zeppelin")
    assert not results.hits
    assert "Try" in results.notes[0]


def test_any_text_is_a_valid_query(service, ask):
    pieces = st.sampled_from(['"', "'", "*", "NEAR(", " OR ", "-", ":", "\\", "\0", "\ud800", "in May", "C++", "库"])

    @given(st.lists(st.text(max_size=8) | pieces, max_size=8).map("".join))
    def check(query):
        hits = service.search(query).hits
        assert len({hit.event.event_id for hit in hits}) == len(hits)
        assert all(len(hit.excerpt(40)) <= 40 for hit in hits)

    check()
    with pytest.raises(InputError, match="limit"):
        service.search("word " * 30_000)


def test_a_phrase_does_not_run_from_one_field_into_another(service):
    service.store_note("It was the last straw", title="Berry prices", tags=["farm", "shop"])
    assert [bool(service.search(f'"{each}"').hits) for each in ("last straw", "berry prices", "farm")] == [True] * 3
    assert not service.search('"straw berry"').hits + service.search('"farm shop"').hits


def test_pages_cover_every_match_once_across_blocks(monkeypatch, home):
    monkeypatch.setattr(postings, "BLOCK", 64)
    lines = (f'{{"role": "user", "text": "alpha {"beta " * (n % 7)}n{n}"}}\n' for n in range(700))
    (home / "turns.jsonl").write_text("".join(lines))
    with MemoryService() as service:
        service.importer.import_path(home / "turns.jsonl")
        whole = [hit.event.event_id for hit in service.search("alpha beta", limit=10**30).hits]
        pages = [service.search("alpha beta", limit=150, offset=offset) for offset in range(0, 700, 150)]
        assert [hit.event.event_id for page in pages for hit in page.hits] == whole
        assert len(set(whole)) == 700
        assert [page.more for page in pages] == [True] * 4 + [False]
        assert service.search("n699").hits[0].event.text.endswith("n699")


def test_the_only_match_of_a_long_paste_survives_a_filter(service):
    rare = [f"rare{number}x" for number in range(2 * query_terms.MAX_TERMS)]
    service.store_note(" ".join([*rare, "timeout"]), origin=Origin(repo_name="other"))
    wanted = service.store_note("A timeout in the worker", origin=Origin(repo_name="mine"))
    [hit] = service.search(" ".join([*rare, "timeout"]), Filters(repo_names=["mine"])).hits
    assert hit.event.event_id == wanted.event_id


def test_an_answer_gains_from_its_question_and_repeats_sink(service):
    service.store_turn("Which port does staging use?", "user", Origin(session_id="a"))
    answer = service.store_turn("Staging listens on 8443.", "assistant", Origin(session_id="a"))
    for session in "bcd":
        service.store_turn("Staging listens on it.", "assistant", Origin(session_id=session))
    hits = service.search("staging port").hits
    assert answer.event_id in [hit.event.event_id for hit in hits[:2]]
    assert ["repeat" in hit.signals for hit in hits] == [False, False, False, True, True]
    assert all(hit.score == pytest.approx(sum(hit.signals.values())) for hit in hits)


def test_a_date_in_the_query_lifts_that_time(service):
    for month in ("03", "06", "09"):
        service.store_note(f"Deploy went wrong, number {month}", timestamp=f"2025-{month}-10")
    assert service.search("what deploy went wrong in June 2025").hits[0].event.timestamp.startswith("2025-06")
    assert len(service.search("what deploy went wrong in June 2025").hits) == 3


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 3 March, 2025", "2025-03-03", "2025-03-03"),
        ("on March 3rd 2025", "2025-03-03", "2025-03-03"),
        ("in December", "2025-12-01", "2025-12-31"),
        ("during 2024", "2024-01-01", "2024-12-31"),
        ("the 2025-02-01 outage", "2025-02-01", "2025-02-01"),
        ("what broke yesterday", "2026-06-14", "2026-06-14"),
    ],
)
def test_periods(text, first, last):
    assert mentioned_period(text, date(2026, 6, 15)) == (parse_time(first), parse_time(last, end=True) + 1)


def test_words_that_only_look_like_dates():
    assert mentioned_period("on 31 February 2025", date.today()) is None
    assert mentioned_period("it may march on port 2048", date.today()) is None


def test_the_excerpt_shows_and_marks_the_match(service):
    service.store_note("filler words " * 200 + "the retries doubled 数据库迁移 " + "more filler " * 200)
    [hit] = service.search("retry doubling 迁移").hits
    excerpt = hit.excerpt(100)
    assert excerpt[0] == excerpt[-1] == "…"
    assert [excerpt[start:end] for start, end in hit.highlights(excerpt)] == ["retries", "doubled", "迁移"]


def test_an_acronym_is_no_verb(service):
    for text in ("The LED blinks", "Our lead decided", "The SAT solver", "Sit it out"):
        service.store_note(text)
    found = [[hit.event.text for hit in service.search(query).hits] for query in ("LED", "led", "SAT")]
    assert found == [["The LED blinks"], ["The LED blinks"], ["The SAT solver"]]


def test_revisions_leave_a_word_as_rare_as_it_is(service):
    for revision in range(5):
        merge(service, imported("e1", f"kangaroo draft{revision}", updated=revision))
    with service.store.reading() as snapshot:
        assert snapshot.postings.frequencies(["kangaroo", "draft0", "draft4"]) == {"kangaroo": 1, "draft4": 1}


def test_an_excerpt_starts_and_ends_with_a_sentence(service):
    filler = "Nothing else of note happened that day. "
    service.store_note(f"{filler * 9}In the end the old pool was what timed out. {filler * 9}")
    assert service.search("pool").hits[0].excerpt(100) == f"…In the end the old pool was what timed out. {filler}…"


@pytest.mark.parametrize(
    ("typed", "whole"),
    [("deploym", "deployment"), ("deployme", "deployment"), ("initializa", "initialization"), ("shipp", "shipping")],
)
def test_a_word_that_stops_inside_its_ending_finds_the_whole_word(service, typed, whole):
    for text in ("Deployment waits for the initialization of shipping", "Deployments are initialized and shipped"):
        service.store_note(text)
    service.store_note("See deploymentconfig and initializationerror")
    assert service.complete_query(f"redis {typed}") == (typed, f"redis {whole}")
    found = service.search(typed)
    assert (len(found.hits), found.notes) == (2, [f"Nothing has {typed!r}; searched for {whole!r}."])


def test_a_word_too_common_to_index_is_not_taken_for_half_of_another(service):
    service.store_note("The theme is cached in redis")
    assert (service.complete_query("redis them"), service.search("redis them").notes) == (None, [])
    assert service.complete_query("redis cac") == ("cac", "redis cach")


def test_a_store_whose_events_are_all_excluded_is_not_called_empty(service):
    assert "is empty" in service.search("salaries").notes[0]
    service.store_note("Salaries are paid monthly", origin=Origin(repo_name="payroll"))
    configure(service, '[exclude]\nrepos = ["payroll"]\n')
    assert "exclude all that is stored" in service.search("salaries").notes[0]
