from dataclasses import replace

import pytest
from stores import configure, forget, imported, merge, note, traces

from work_memory.store import records
from work_memory.store.index import order, views
from work_memory.store.index.views import View

SECRET = "zq7xk2vw9"


@pytest.fixture
def derived():
    """What has been derived, in order."""
    return []


@pytest.fixture(params=["event", "session"])
def words(request, derived):
    """A view of each event's or each session's words, with the session's title."""

    def derive(snapshot, subject):
        numbers = [subject] if request.param == "event" else order.events_of(snapshot, [subject])[subject]
        events = snapshot.events(numbers).values()
        titles = snapshot.titles(each.session_id for each in events) if request.param == "session" else {}
        derived.append(subject)
        return [
            (word, "!" + word) for text in [*(each.text for each in events), *titles.values()] for word in text.split()
        ]

    return View("words", "1", request.param, derive)


def subjects(snapshot, view):
    return list(order.latest_sessions(snapshot) if view.unit == "session" else order.newest_first(snapshot, 0, 2**62))


def read(service, view):
    with service.store.reading() as snapshot:
        every = subjects(snapshot, view)
        keys = sorted(key for rows in views.rows(snapshot, view, every).values() for key, _ in rows)
        assert sorted(key for _, key, _ in views.find(snapshot, view, [*keys, SECRET, "old"], set(every))) == keys
        return keys


def test_a_view_is_derived_once_and_again_after_a_revision_or_a_new_version(service, words, derived):
    merge(service, imported("e1", "old", "one"), imported("e2", "other", "two"))
    assert read(service, words) == read(service, words) == ["old", "other"]
    assert len(derived) == 2
    merge(service, imported("e1", "new", "one", updated=1))
    assert (read(service, words), len(derived)) == (["new", "other"], 3)
    merge(service, records.withdrawal_record("e2"))
    assert (read(service, words), len(derived)) == (["new"], 3)
    assert (read(service, replace(words, version="2")), len(derived)) == (["new"], 4)
    service.rebuild()
    assert read(service, words) == ["new"]


def test_a_view_follows_exclusion_redaction_and_erasure(service, words, home):
    note(service, "salary", repo_name="payroll")
    note(service, "badge ACME-123456")
    target = note(service, SECRET)
    assert len(read(service, words)) == 4
    configure(service, "exclude.repos = ['payroll']\nredact.patterns = ['ACME-[0-9]+']")
    assert read(service, words) == ["[REDACTED:custom]", "badge", SECRET]
    forget(service, target)
    assert traces(SECRET, home) == []
    assert read(service, words) == ["[REDACTED:custom]", "badge"]


def test_a_session_follows_its_title(service, words):
    merge(service, imported("e1", "text"))
    read(service, words)
    merge(service, records.title_record("chat", "title", 1))
    assert read(service, words) == (["text", "title"] if words.unit == "session" else ["text"])


@pytest.mark.parametrize("is_known", [True, False])
def test_what_changed_while_it_was_derived_is_not_saved(service, words, is_known):
    note(service, "first", session_id="other")
    if is_known:
        read(service, words)
    merge(service, imported("e1", "old"))
    with service.store.reading() as snapshot:
        views.rows(snapshot, words, subjects(snapshot, words))
        merge(service, imported("e1", "new", updated=1))
    assert read(service, words) == ["first", "new"]
