"""What a hook does at each moment: give context that the agent has not had, or capture the transcript."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from work_memory.clients import CLIENTS
from work_memory.hooks.events import HookEvent
from work_memory.knowledge.brief import Brief, BriefRequest, opening_mark
from work_memory.knowledge.brief.markdown import DIGEST_SECTION
from work_memory.model import Origin, derive_id
from work_memory.paths import Paths
from work_memory.service import MemoryService
from work_memory.util.path_spelling import working_folder

START_TOKENS, PROMPT_TOKENS = 800, 500
_MOST_FOLDERS = 5
_CONTEXT_WAIT, _CAPTURE_WAIT = 0.3, 3.0
"""Seconds to wait for the lock or the sync folder. A user is waiting for context, which needs neither."""
_STARTED, _PROMPTED, _COMPACTED, _REMINDER_DUE = "started", "prompted", "compacted", "reminder due"
"""Marks that are kept among the ids of what an agent was shown."""


def respond(hook_event: HookEvent, paths: Paths, give: Callable[[str], None]) -> None:
    listener = "/".join(filter(None, [hook_event.session_id, hook_event.session_id and hook_event.subagent]))
    with MemoryService(paths) as service:
        service.limit_waits(_CAPTURE_WAIT if hook_event.moment == "capture" else _CONTEXT_WAIT)
        folders = hook_event.folders[:_MOST_FOLDERS] or [working_folder()]
        if hook_event.moment == "capture":
            if hook_event.loses_context:
                with service.already_shown(listener) as shown:
                    _start_afresh(hook_event, shown)
            _capture(service, hook_event)
            service.follower.catch_up_after_turn(CLIENTS[hook_event.client].source, folders)
            service.digests.prepare(Origin(folder=next(iter(hook_event.folders), None)))
            return
        with service.already_shown(listener) as shown:
            # A client that also loads another's hooks sends each event to both, and only the first may answer it.
            mark = derive_id(hook_event.moment, hook_event.text, hook_event.files)
            if any(f"{mark} {other}" in shown for other in CLIENTS.keys() - {hook_event.registered_as}):
                return
            if hook_event.loses_context or hook_event.is_cleared:
                _start_afresh(hook_event, shown)
            for folder in folders:
                if context := _context(service, hook_event, Origin(folder=folder), shown):
                    give(context)
                    shown.add(f"{mark} {hook_event.registered_as}")
                    break
            if hook_event.moment in ("start", "prompt"):
                shown.discard(_REMINDER_DUE)
            if hook_event.moment == "prompt":
                shown.add(_PROMPTED)


def _start_afresh(hook_event: HookEvent, shown: set[str]) -> None:
    shown.clear()
    shown.update([_COMPACTED] if hook_event.is_cleared else [_COMPACTED, _REMINDER_DUE])


def _context(service: MemoryService, hook_event: HookEvent, origin: Origin, shown: set[str]) -> str:
    told = []
    for brief in _briefs(service, hook_event, origin, shown):
        told.append(brief.markdown)
        agent = CLIENTS[hook_event.client].source
        service.knowledge.log_given(brief, agent, hook_event.moment or "", hook_event.session_id)
        # A digest quotes only the opening of a turn, so the rest of that turn may still be given.
        shown.update(_STARTED if each.section == DIGEST_SECTION else each.event.event_id for each in brief.items)
        shown.update(opening_mark(each.event.event_id) for each in brief.items if each.section == DIGEST_SECTION)
    return "".join(told).strip()


def _briefs(service: MemoryService, hook_event: HookEvent, origin: Origin, shown: set[str]) -> Iterator[Brief]:
    knowledge, moment = service.knowledge, hook_event.moment
    # An agent knows what was said in its session, but a subagent does not, and compaction loses it.
    knows_session = not (hook_event.subagent or hook_event.loses_context or _COMPACTED in shown)
    own = (hook_event.session_id or None) if knows_session else None
    agent = "" if hook_event.subagent else CLIENTS[hook_event.client].source  # a subagent loads no notes
    standing = BriefRequest(tokens=START_TOKENS, unasked=True, skip_ids=shown, skip_session=own, agent=agent)
    # Not every client starts a session again after compaction. In the others, the next prompt brings the reminder.
    if hook_event.loses_context or (_REMINDER_DUE in shown and moment in ("start", "prompt")):
        yield knowledge.standing(standing, origin, compacted=None if hook_event.subagent else hook_event.session_id)
    elif moment == "start" or _is_late_start(hook_event, shown):
        yield knowledge.standing(standing, origin) if _STARTED in shown else knowledge.brief(standing, origin)
    if moment == "prompt":
        session = hook_event.session_id or None
        asked = replace(standing, task=hook_event.text, tokens=PROMPT_TOKENS, skip_session=session)
        yield knowledge.brief(replace(asked, is_follow_up=_PROMPTED in shown), origin)
    elif moment == "edit":
        yield knowledge.file_warnings(hook_event.files, origin, skip_ids=shown, skip_session=own)
    elif moment == "failure":
        yield knowledge.earlier_fix(hook_event.text, origin, skip_ids=shown, skip_session=own)


def _is_late_start(hook_event: HookEvent, shown: set[str]) -> bool:
    """Without the session's id, every prompt would look like the first."""
    is_first = hook_event.moment == "prompt" and bool(hook_event.session_id) and _PROMPTED not in shown
    return is_first and CLIENTS[hook_event.client].starts_with_prompt


def _capture(service: MemoryService, hook_event: HookEvent) -> None:
    from work_memory.sources import recognise

    transcript = Path(hook_event.transcript).expanduser()
    if not hook_event.transcript:
        service.importer.run([CLIENTS[hook_event.client].source])
    # A transcript that is missing or in no agent's format has not been written yet, or the client keeps none.
    elif transcript.is_file() and (source := recognise(transcript)).kind != "generic":
        # Some formats name no folder, and what stands beside them does not always, as in VS Code on a remote machine.
        is_unplaced = source.locate and len(hook_event.folders) == 1 and not source.locate(transcript)
        labels = Origin(repo_path=hook_event.folders[0] if is_unplaced else None)
        service.importer.import_path(transcript, labels=labels, resume=True)
