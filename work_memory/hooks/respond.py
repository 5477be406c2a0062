"""What a hook does at each moment: give context that the session has not had, or capture the transcript."""

from collections.abc import Callable
from pathlib import Path

from work_memory.clients import CLIENTS
from work_memory.hooks.events import HookEvent
from work_memory.knowledge.brief import Brief, BriefRequest
from work_memory.model import Origin
from work_memory.paths import Paths
from work_memory.service import MemoryService
from work_memory.util.path_spelling import working_folder

START_TOKENS, PROMPT_TOKENS = 800, 500
_MOST_FOLDERS = 5
_CONTEXT_WAIT, _CAPTURE_WAIT = 0.3, 3.0
"""Seconds to wait for the lock or the sync folder. A user is waiting for context, which needs neither."""


def respond(hook_event: HookEvent, paths: Paths, give: Callable[[str], None]) -> None:
    with MemoryService(paths) as service:
        service.limit_waits(_CAPTURE_WAIT if hook_event.moment == "capture" else _CONTEXT_WAIT)
        if hook_event.moment == "capture":
            _capture(service, hook_event)
            return
        with service.already_shown(hook_event.session_id) as shown:
            for folder in hook_event.folders[:_MOST_FOLDERS] or [working_folder()]:
                if not (brief := _brief(service, hook_event, Origin(folder=folder), shown)).abstained:
                    give(brief.markdown.strip())
                    shown.update(brief.event_ids)
                    return


def _brief(service: MemoryService, hook_event: HookEvent, origin: Origin, shown: set[str]) -> Brief:
    knowledge, session = service.knowledge, hook_event.session_id or None
    if hook_event.moment == "edit":
        return knowledge.file_warnings(hook_event.files, origin, skip_ids=shown, skip_session=session)
    if hook_event.moment == "failure":
        return knowledge.earlier_fix(hook_event.text, origin, skip_ids=shown, skip_session=session)
    task, tokens = (hook_event.text, PROMPT_TOKENS) if hook_event.moment == "prompt" else ("", START_TOKENS)
    request = BriefRequest(task, tokens=tokens, unasked=True, skip_ids=shown, skip_session=session)
    return knowledge.brief(request, origin)


def _capture(service: MemoryService, hook_event: HookEvent) -> None:
    from work_memory.sources import recognise

    transcript = Path(hook_event.transcript).expanduser()
    if not hook_event.transcript:
        service.importer.run([CLIENTS[hook_event.client].source])
    # A transcript that is missing or in no agent's format has not been written yet, or the client keeps none.
    elif transcript.is_file() and recognise(transcript).kind != "generic":
        service.importer.import_path(transcript, resume=True)
