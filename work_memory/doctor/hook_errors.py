"""The hooks' last errors, which `doctor` shows, since a hook itself must stay silent."""

from contextlib import suppress
from pathlib import Path

import orjson

from work_memory.errors import WorkMemoryError
from work_memory.model import Json
from work_memory.paths import Paths
from work_memory.times import now_ms, to_timestamp
from work_memory.util.files import make_private_folder, write_atomically

KEPT = 50
_CHARACTERS = 400


def log_error(paths: Paths, client: str, event: str, error: str) -> None:
    """Of two errors at the same instant, one may be lost. A lock here could be one more thing to hang on."""
    from work_memory.capture.redaction.redactor import Redactor
    from work_memory.config import load_config

    redact = Redactor()
    with suppress(WorkMemoryError):  # the settings may be the error
        redact = Redactor(load_config(paths.config).redact_patterns)
    told = {"client": client, "event": event, "error": error}
    entry = {key: redact(text.encode(errors="replace").decode())[:_CHARACTERS] for key, text in told.items()}
    entries = [*recent_errors(paths), {"time": to_timestamp(now_ms())} | entry][-KEPT:]
    make_private_folder(paths.data)
    write_atomically(log_path(paths), b"".join(orjson.dumps(each) + b"\n" for each in entries))


def recent_errors(paths: Paths) -> list[Json]:
    """Oldest first, each with `time`, `client`, `event` and `error`."""
    entries = []
    with suppress(FileNotFoundError):
        for line in log_path(paths).read_bytes().splitlines():
            with suppress(orjson.JSONDecodeError, KeyError, TypeError):
                entry = orjson.loads(line)
                entries.append({key: str(entry[key]) for key in ("time", "client", "event", "error")})
    return entries


def log_path(paths: Paths) -> Path:
    return paths.data / "hook-errors.jsonl"
