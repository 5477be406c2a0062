"""The `embed` command."""

import click

from work_memory.cli.console import cleaning_up_when_stopped, command, emit, plain, progress_bar, service
from work_memory.cli.render import counted


@command("embed", "config set embedding.model /opt/models/minilm && work-memory embed", "embed --off")
@click.option("--off", is_flag=True, help="Go back to words alone, and drop the vectors.")
def embed(off: bool) -> None:
    """Turn on search by meaning.

    This needs the `semantic` extra. It fetches a small model once and runs it on this machine, unless the
    embedding.* settings name another model or an endpoint. It can be interrupted and run again, and search works
    meanwhile. New events follow by themselves.
    """
    if off:
        emit(service().meaning.turn_off(), lambda: ["Search goes by words alone."])
        return
    with cleaning_up_when_stopped(), progress_bar("Embedding") as progress:
        state = service().meaning.turn_on(progress)
    emit(state, lambda: [plain(f"Embedded {counted(state['embedded'], 'event')} with {state['model']}.")])
