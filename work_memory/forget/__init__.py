"""Forgetting: `preview` makes a plan and changes nothing, and `carry_out` erases exactly what the plan names."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from work_memory.errors import InputError, NotFoundError, WorkMemoryError
from work_memory.forget import events, texts
from work_memory.forget.plan import Plan
from work_memory.migrate import detect
from work_memory.model import Filters, Json
from work_memory.store import records
from work_memory.store.erasure import sweep
from work_memory.store.store import Store
from work_memory.store.sync import settings
from work_memory.store.sync.manager import Sync


def preview(
    store: Store,
    ids: Sequence[str],
    filters: Filters,
    text: str | None,
    folder: str | None,
    *,
    secrets: bool,
    excluded: bool,
    with_items: bool,
) -> Plan:
    """Exactly one of the five selectors must be given."""
    filters = _checked(filters)
    if bool(ids) + (filters != events.EVERYTHING) + (text is not None) + secrets + excluded != 1:
        raise InputError(
            "say what to forget in one way: by ids, by filters such as --session or --repo, by --text, "
            "or with --secrets or --excluded"
        )
    with store.frozen() as (snapshot, lines):
        if text is not None:
            plan = texts.plan_text(snapshot, lines, text)
        elif secrets:
            plan = texts.plan_secrets(snapshot, lines, store.privacy())
        else:
            planner = events.Planner(snapshot, lines, with_items=with_items)
            plan = (
                planner.excluded() if excluded else planner.by_ids(ids) if ids else planner.by_filters(filters, folder)
            )
    if not plan.event_ids and not plan.hidden:
        raise NotFoundError("nothing matches, so nothing was forgotten")
    plan.out_of_reach += _out_of_reach(store, plan)
    return plan


def carry_out(store: Store, plan: Plan) -> Json:
    """Write the tombstones, then erase on this machine and in the sync folder."""
    problems = []
    with store.locked():
        with store.writing() as transaction:
            store.append(transaction, map(records.entry_of, plan.records()))
        try:
            if not sweep.finish(store):
                problems.append("another process is still reading old pages of the index; the next command clears them")
        except WorkMemoryError as error:
            problems.append(f"it is out of recall but still on disk, and the next command tries again: {error}")
        with suppress(WorkMemoryError):  # else the next reader sees to it
            store.update_visibility()
    if settings.load(store.paths):
        try:
            problems += Sync(store).exchange(create=False)["problems"]
        except WorkMemoryError as error:
            problems.append(f"the sync folder will be cleaned when it can be reached: {error}")
    return {"forgotten": len(plan.event_ids), "complete": not problems, "problems": problems} | plan.to_json()


def _checked(filters: Filters) -> Filters:
    given = {name: value for name, value in asdict(filters).items() if value not in (None, (), [], False)}
    if filters.as_of is not None:
        raise InputError("--as-of selects nothing to forget; use --date-to")
    typed = (value if isinstance(value, list | tuple) else [value] for value in given.values())
    if any(not str(each).strip() for values in typed for each in values):
        raise InputError("a selector is empty, so nothing was forgotten")  # such as a shell variable that is not set
    return replace(Filters(**given), include_outdated=True)


def _out_of_reach(store: Store, plan: Plan) -> list[str]:
    places = []
    if plan.hidden or plan.channels & {"import", "git"}:
        places.append("the source chat, history or commit that it was imported from")
    places.append("old backups and exports; restoring one here does not bring it back")
    places += [f"the unredacted 0.1.0 files in {each['path']}" for each in detect.taken(store.paths)]
    places += [f"another store on this machine, in {folder}; forget it there too" for folder in store.paths.others()]
    if settings.load(store.paths):
        places.append("the sync provider's versions and trash, and other machines until they sync")
    return places
