"""Work Memory: what was said, run and decided with coding agents, kept for the whole machine."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from work_memory.errors import WorkMemoryError
    from work_memory.knowledge.brief import BriefRequest
    from work_memory.knowledge.edits import Correction
    from work_memory.knowledge.statement import Statement
    from work_memory.model import Event, Filters, Origin
    from work_memory.service import MemoryService

__all__ = ["BriefRequest", "Correction", "Event", "Filters", "MemoryService", "Origin", "Statement", "WorkMemoryError"]

_MODULES = {"MemoryService": "service", "WorkMemoryError": "errors"}
_MODULES |= {"BriefRequest": "knowledge.brief", "Correction": "knowledge.edits", "Statement": "knowledge.statement"}


def __getattr__(name: str) -> object:
    """Load the public names on first use, so that a hook or command pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'model')}"), name)
