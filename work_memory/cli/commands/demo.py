"""The command that shows the product on a made-up history."""

from collections.abc import Iterator

import click

from work_memory.cli.commands.ui import page_options
from work_memory.cli.console import command, emit
from work_memory.cli.render import counted, hit_lines
from work_memory.cli.render_knowledge import failure_lines
from work_memory.model import Origin
from work_memory.service import MemoryService

_QUESTION = "how long does a database restore take?"
_QUERY = "why did we drop the redis cache"
_ERROR = "too many clients already"


@command("demo", "demo --ui")
@click.option("--ui", is_flag=True, help="Open the page on it.")
@page_options
def demo(ui: bool, port: int | None, no_browser: bool) -> None:
    """Try it on a made-up history.

    The demo has a temporary store. Your own store, histories and settings are neither read nor changed.
    """
    from work_memory.demo.build import demo_service

    with demo_service(with_knowledge=ui) as service:
        if ui:
            from work_memory.web.app import serve

            serve(service, port, no_browser)
        else:
            _tour(service)


def _tour(service: MemoryService) -> None:
    from work_memory.knowledge.brief import BriefRequest

    events, repos = service.status()["events"], sorted(each["name"] for each in service.projects())
    start = service.knowledge.brief(BriefRequest(), Origin(folder=f"{service.paths.root}/billing"))
    answer = service.knowledge.brief(BriefRequest(_QUESTION), Origin(repo_name="infra"))
    hits = service.search(_QUERY, limit=2).hits
    failures = service.knowledge.find_error(_ERROR, None, limit=1)

    def readable() -> Iterator[str]:
        yield f"Made-up chats from Claude Code, VS Code and Codex: {counted(events, 'event')} in {', '.join(repos)}."
        yield "They were only imported. Nobody recorded anything by hand.\n"
        yield _typed("A new session in billing, in any agent, is told where work stood.", "brief")
        yield start.markdown
        yield _typed("An agent can ask about earlier work.", f'brief "{_QUESTION}" --repo infra')
        yield answer.markdown
        yield _typed("You can search the chats of every agent and repository.", f"search {_QUERY} -n 2")
        yield from hit_lines(hits)
        yield _typed("An error leads to what fixed it last time.", f'find-error "{_ERROR}"')
        yield from (line for each in failures for line in failure_lines(each))
        yield "`work-memory demo --ui` opens this history in a browser. `work-memory setup` imports your own."

    shown = {
        "session_start": start.to_json(),
        "brief": {"task": _QUESTION} | answer.to_json(),
        "recalls": [{"query": _QUERY, "results": [hit.to_json() for hit in hits]}],
        "failures": [each.to_json() for each in failures],
    }
    emit({"events": events, "repos": repos} | shown, readable)


def _typed(comment: str, arguments: str) -> str:
    return f"# {comment}\n" + click.style(f"$ work-memory {arguments}", fg="green", bold=True)
