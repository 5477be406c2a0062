"""Plans that take a text, or secrets, out of the records that hold them. The records stay, with their ids."""

from collections.abc import Iterator

from work_memory.errors import InputError
from work_memory.forget.plan import Plan
from work_memory.model import Json
from work_memory.store import archive, records
from work_memory.store.erasure import forgotten_text
from work_memory.store.erasure.tombstones import floor_of, title_mark
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.visibility import PrivacyRules

MIN_TEXT, MAX_TEXT = 4, 10_000


def plan_text(snapshot: Snapshot, lines: Iterator[bytes], text: str) -> Plan:
    text = text.strip().encode(errors="replace").decode()
    if not MIN_TEXT <= len(text) <= MAX_TEXT:
        raise InputError(f"the text to forget must have between {MIN_TEXT} and {MAX_TEXT:,} characters")
    plan, spelled = Plan(strike=forgotten_text.ForgottenText.of(text).data), forgotten_text.spelling(text)
    found, named = dict[str, None](), set[str]()
    for line in lines:
        if spelled in line.lower():
            batch = archive.parse([line])
            plan.hidden += not batch.entries
            for record, _ in batch.entries:
                if (without_texts := forgotten_text.without_texts(record, [spelled])) is not record:
                    found[records.record_id(record)] = None
                    plan.titles += [without_texts["text"]] if record["record"] == "title" else []
                    if text.lower() in record.get("session_id", "").lower():
                        named.add(record["session_id"])
    for record in snapshot.listed(found):
        without_texts = forgotten_text.without_texts(record, [spelled])
        plan.count(without_texts, without_texts.get("text", "").find(forgotten_text.MARK))
    plan.hidden += len(found) - len(plan.event_ids)
    for session_id, title in snapshot.titles(plan.sessions).items():
        if (start := _cut_inside(title, text)) is not None:
            plan.ids |= dict.fromkeys([records.title_id(session_id), title_mark(title)])
            plan.titles.append(title[:start] + forgotten_text.MARK)
            plan.hidden += records.title_id(session_id) not in found
    plan.out_of_reach += [
        f"the session id {each}, since ids never change; `forget --session` erases that session"
        for each in sorted(named)
    ]
    return plan


def plan_secrets(snapshot: Snapshot, lines: Iterator[bytes], privacy: PrivacyRules) -> Plan:
    """Each record with a secret in any revision gets a redacted one, and all that rank below it are erased."""
    plan, found = Plan(), dict[str, None]()
    for group in archive.batched(lines):
        entries = archive.parse(group).entries
        found |= {records.record_id(record): None for record, _ in entries if privacy.redacted(record) is not record}
    listed = {record["event_id"] for record in snapshot.listed(found)}
    for identity, line in snapshot.stored(found).items():
        stored = records.entry_from(line).record
        redacted: Json = privacy.redacted(stored) | {"length": records.length_of(stored) + 1}
        plan.redacted.append(redacted)
        plan.below[identity] = floor_of(redacted)
        if identity in listed:
            plan.count(redacted, redacted.get("text", "").find("[REDACTED:"))
        else:
            plan.hidden += 1
    return plan


def _cut_inside(title: str, text: str) -> int | None:
    """Where the text starts, if the title was cut off in the middle of it."""
    folded, wanted = title.rstrip(".… ").lower(), text.lower()
    starts = (at for at in range(len(folded) - MIN_TEXT + 1) if wanted.startswith(folded[at:]))
    return next((at for at in starts if folded[at:] != wanted and title.endswith(("…", "..."))), None)
