"""Importing another memory tool's export, or a test report."""

from dataclasses import replace
from hashlib import sha256
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from work_memory.capture.origin import repo_of
from work_memory.capture.outcome.evidence import evidence_of
from work_memory.capture.writer import Writer
from work_memory.errors import ExcludedError, InputError
from work_memory.knowledge.ingest.batch import ItemBatch
from work_memory.knowledge.ingest.other_tools import Exported, read_export
from work_memory.knowledge.item import EXPORT_SOURCE
from work_memory.model import Event, Json, Origin, Repo
from work_memory.sources.base import Result
from work_memory.sources.parsing.files import Unreadable, parse_json, read_whole, to_ms
from work_memory.store.store import Store
from work_memory.times import now_ms, to_timestamp
from work_memory.util.path_spelling import relative_to_repo

_RECENT_RESULTS = 5_000


def import_file(store: Store, writer: Writer, path: Path, origin: Origin) -> Json:
    if writer.preparer.exclusions.folder(str(path.absolute())):
        raise ExcludedError(f"not read: {store.paths.config} excludes {path}")
    with store.reading() as snapshot:
        batch = ItemBatch(store, writer, repo_of(snapshot, origin))
    try:
        data = read_whole(path)
        if data.lstrip(b" \t\r\n\0\xfe\xff").startswith(b"<"):
            _import_report(batch, data, path.stat().st_mtime_ns // 1_000_000)
        else:
            _import_export(batch, list(read_export(parse_json(data), writer.preparer.text)), path.name, origin)
    except Unreadable as error:
        place = f", {error.problem.place}" if error.problem.place else ""
        raise InputError(f"{path}{place}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    batch.flush()
    return batch.report()


def _import_export(batch: ItemBatch, entries: list[Exported | str], name: str, origin: Origin) -> None:
    batch.skipped.update(each for each in entries if isinstance(each, str))
    items = [each for each in entries if isinstance(each, Exported)]
    repos = _repos(batch, {each.project for each in items}, origin)
    ids = [
        batch.event_id(
            EXPORT_SOURCE, each.statement.kind, each.statement.text, each.statement.rationale, repo=repos[each.project]
        )
        for each in items
    ]
    by_native_id = {each.native_id: event_id for each, event_id in zip(items, ids, strict=True) if each.native_id}
    still_held = {event_id for each, event_id in zip(items, ids, strict=True) if each.ended is None}
    for position, (each, event_id) in enumerate(zip(items, ids, strict=True), 1):
        repo, time = repos[each.project], min(each.time or now_ms(), now_ms())
        files = [relative_to_repo(file, repo.path) for file in each.statement.files]
        try:
            event = each.statement.to_event([{"type": "file", "ref": name}], [{"path": file} for file in files])
        except InputError as error:
            batch.skipped["unusable"] += 1
            batch.problems.append(f"item {position}: {error}")
            continue
        stated = replace(event, event_id=event_id, source=EXPORT_SOURCE, timestamp=to_timestamp(time), files=files)
        batch.add(replace(stated, position=position), repo)
        if event_id not in still_held and (each.ended or 0) <= now_ms():
            by = by_native_id.get(each.successor)
            action = "supersede" if by else "close" if each.statement.kind == "goal" else "refute"
            batch.outdate(event_id, action, "import", each.ended or time + 1000, by)


def _repos(batch: ItemBatch, projects: set[str], origin: Origin) -> dict[str, Repo]:
    """A file of several namespaces gives each its own project, unless the caller named one for all."""
    repos = dict.fromkeys(projects, batch.repo)
    if len(projects) > 1 and not (origin.repo_name or origin.repo_path):
        with batch.store.reading() as snapshot:
            repos |= {name: repo_of(snapshot, replace(origin, repo_name=name)) for name in projects - {"", "default"}}
    return repos


def _import_report(batch: ItemBatch, data: bytes, modified: int) -> None:
    """A failed test is stored as a failed command, and its next pass as that command passing, for `find-error`."""
    latest, report = _latest_results(batch), sha256(data).hexdigest()
    for suite in _parse_report(data).iter("testsuite"):
        time = min(to_ms(suite.get("timestamp")) or modified, now_ms())
        for case in suite.findall("testcase"):
            name = batch.writer.preparer.label(
                "::".join(filter(None, [case.get("classname"), case.get("name")])) or "test"
            )
            faults = [
                f"{each.get('message', '')}\n{each.text or ''}" for each in case if each.tag in ("failure", "error")
            ]
            if not faults and (case.find("skipped") is not None or name not in latest or not latest[name].exit_code):
                batch.skipped["passed or skipped"] += 1
                continue
            text = evidence_of(name, Result(1, "\n".join(faults)), batch.writer.preparer.text).text
            event = Event(
                event_type="command", text=text, command_text=name, exit_code=int(bool(faults)), source="junit"
            )
            event.event_id, event.timestamp = batch.event_id("junit", report, text), to_timestamp(time)
            event.files, event.position = list(filter(None, [case.get("file")])), modified * 1000
            batch.add(event)


def _parse_report(data: bytes) -> ElementTree.Element:
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise Unreadable("XML that declares entities is not read")
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise Unreadable(f"not valid XML: {error}") from None
    if root.tag not in ("testsuite", "testsuites"):
        raise Unreadable("XML, but not a JUnit report")
    root.tag = "testsuite"  # some runners put their cases straight under `testsuites`
    return root


def _latest_results(batch: ItemBatch) -> dict[str | None, Event]:
    with batch.store.reading() as snapshot:
        scope = batch.scope(snapshot)
        numbers = islice(scope.selection(scope.own, scope.having("source", "junit")).newest_first(), _RECENT_RESULTS)
        return {event.command_text: event for event in reversed(snapshot.events(numbers).values())}
