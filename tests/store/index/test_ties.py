"""A forget that asks the index plans the same as one that reads the whole archive."""

import os
import random
from contextlib import suppress
from dataclasses import asdict

import pytest
from stores import configure, imported, merge, stored_earlier

from work_memory.errors import NotFoundError
from work_memory.model import Filters, Repo, session_mark
from work_memory.store import archive, records
from work_memory.store.erasure.tombstones import spared_mark
from work_memory.store.index import ties

SEEDS = range(int(os.environ.get("WORK_MEMORY_SEEDS", 2)))
IDS, SESSIONS = [f"event-{number:02}" for number in range(24)], [f"chat-{number}" for number in range(8)]
REPOS = [Repo(name=name, key=name, path=f"/code/{name}") for name in ("shop", "blog", "docs", "site")]
WORDS = ["cart", "total", "tax", "zq7hidden"]


def revision(chance):
    number = chance.randrange(len(IDS))
    if chance.random() < 0.1:
        return records.withdrawal_record(IDS[number], chance.choice([1, 3]))
    session = (number if chance.random() < 0.9 else chance.randrange(8)) % len(SESSIONS)
    repo = REPOS[session % len(REPOS)]
    text = " ".join(chance.choices(WORDS, [20, 20, 20, 1], k=chance.randrange(1, 9)))
    place = {"repo_name": repo.name, "repo_key": repo.key, "repo_path": repo.path}
    record = imported(
        IDS[number], text, SESSIONS[session], is_copy=chance.random() < 0.15, updated=chance.randrange(4), **place
    )
    bound = chance.sample([*IDS, *(session_mark("copies", each) for each in SESSIONS)], 2)
    extras = [({"forgotten_with": bound}, 0.4), ({"undo": 2}, 0.05), ({"same_as": [chance.choice(IDS)]}, 0.02)]
    extras.append(({"source": "codex", "session_id": f"other-{session}"}, 0.15))
    return record | {name: value for extra, share in extras if chance.random() < share for name, value in extra.items()}


def change(service, chance):
    draw = chance.random()
    if draw < 0.75:
        chance.choice([merge, stored_earlier])(service, *(revision(chance) for _ in range(6)))
    elif draw < 0.85:
        configure(service, chance.choice(["", '[exclude]\nsources = ["codex"]', '[redact]\npatterns = ["zq7hidden"]']))
    elif draw < 0.9:
        service.rebuild()
    else:
        with suppress(NotFoundError):
            service.forget(service.preview_forget(**chance.choice([{"text": "tax tax"}, *selectors(chance)[:2]])))


def selectors(chance):
    return [
        {"ids": [chance.choice(IDS)]},
        *({"filters": Filters(session_ids=[each])} for each in chance.sample(SESSIONS, 3)),
        {"ids": chance.sample(IDS, 3), "with_items": True},
        {"ids": IDS[chance.randrange(4) :: 4]},
        {"filters": Filters(repo_names=[chance.choice(REPOS).name])},
        {"excluded": True},
    ]


def planned(service, selector):
    try:
        return asdict(service.preview_forget(**selector))
    except NotFoundError as error:
        return str(error)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_index_knows_what_the_archive_would_tell_a_forget(service, monkeypatch, seed):
    def going_with(_, ids):
        entries = archive.parse(service.paths.archive.read_bytes().splitlines(keepends=True)).entries
        return [each["event_id"] for each, _ in entries if not set(ids).isdisjoint(each.get("forgotten_with", ()))]

    chance = random.Random(seed)
    merge(service, *map(records.repo_record, REPOS))
    for _ in range(14):
        change(service, chance)
        for selector in selectors(chance):
            plan = planned(service, selector)
            with monkeypatch.context() as patch:
                patch.setattr(ties, "going_with", going_with)
                patch.setattr(ties, "may_hide", lambda *_, **__: True)
                assert plan == planned(service, selector)


def test_a_session_with_nothing_hidden_is_planned_without_the_archive(service, monkeypatch):
    reply = imported("reply", "yes", "fork") | {"forgotten_with": ["asked"]}
    merge(service, imported("asked", "shall I?"), reply, imported("undone", "oops", "other"))
    merge(service, records.withdrawal_record("undone"))
    monkeypatch.delattr(archive, "ids_in")
    plan = service.preview_forget(filters=Filters(session_ids=["chat"]))
    assert (plan.event_ids, spared_mark("reply") in plan.ids) == (["asked"], True)
