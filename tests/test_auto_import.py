import time

from work_memory import auto_import
from work_memory.knowledge.rules.mentions import DIRECTIVES
from work_memory.store.index import views


def test_the_page_derives_what_review_needs_before_it_is_visited(service, monkeypatch):
    def is_derived():
        with service.store.reading() as snapshot:
            return bool(views.version_of(snapshot, DIRECTIVES.name)) and not views.waiting(snapshot, DIRECTIVES.name)

    monkeypatch.setattr(auto_import.gc, "set_threshold", lambda *_: None)
    service.store_turn("Never add emojis", "user")
    assert not is_derived()
    with auto_import.keeping_fresh(service, for_pages=True):
        deadline = time.monotonic() + 60
        while not is_derived():
            assert time.monotonic() < deadline
            time.sleep(0.05)
