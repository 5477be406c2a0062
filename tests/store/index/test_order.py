from stores import imported, merge

from work_memory.model import place_id
from work_memory.store import records
from work_memory.store.index import order


def test_the_sessions_of_a_small_place_and_of_a_large_one(service):
    merge(service, *(imported(f"e{number}", "hi", f"shop-{number % 2}", repo_key="shop") for number in range(20)))
    merge(service, *(imported(each, "hi", each, repo_key="blog") for each in ("post", "undone")))
    merge(service, records.withdrawal_record("undone"))
    with service.store.reading() as snapshot:
        found = [order.sessions_at(snapshot, [place_id(key, "")]) for key in ("shop", "blog", "none")]
        names = [sorted(order.session_ids(snapshot, each).values()) for each in found]
    assert names == [["shop-0", "shop-1"], ["post"], []]
