"""The command that shows the product on a made-up history."""

from collections.abc import Iterator

import click

from work_memory.cli.commands.ui import page_options
from work_memory.cli.console import command, emit
from work_memory.cli.render import counted, hit_lines
from work_memory.cli.render_sessions import digest_lines
from work_memory.model import Origin
from work_memory.service import MemoryService

_QUERIES = ("why did we drop the redis cache", "rounding off by a cent", "too many clients")
_TASK, _REPO = "stop webhooks from charging twice", "billing"


@command("demo", "demo --ui")
@click.option("--ui", is_flag=True, help="Open the page on it.")
@page_options
def demo(ui: bool, port: int | None, no_browser: bool) -> None:
    """Try it on a made-up history.

    The demo has a temporary store. Your own store, histories and settings are neither read nor changed.
    """
    from work_memory.demo.build import demo_service

    with demo_service() as service:
        if ui:
            from work_memory.web.app import serve

            serve(service, port, no_browser)
        else:
            _tour(service)


def _tour(service: MemoryService) -> None:
    from work_memory.knowledge.brief import BriefRequest

    events, repos = service.status()["events"], sorted(each["name"] for each in service.projects())
    recalls = {query: service.search(query, limit=2).hits for query in _QUERIES}
    brief = service.knowledge.brief(BriefRequest(_TASK, tokens=300), Origin(repo_name=_REPO))
    digest = service.digests.handoff(origin=Origin(repo_name=_REPO))

    def readable() -> Iterator[str]:
        yield "A made-up history from Claude Code, VS Code and Codex:"
        yield f"{counted(events, 'event')} in the repositories {', '.join(repos)}.\n"
        for query, hits in recalls.items():
            yield _typed(f"search {query}")
            yield from hit_lines(hits)
        yield _typed(f'brief "{_TASK}" --repo {_REPO}')
        yield brief.markdown
        yield _typed(f"handoff --repo {_REPO}")
        yield from digest_lines(digest)
        yield "\n`work-memory demo --ui` opens this history in a browser. `work-memory setup` starts on your own."

    found = [{"query": query, "results": [hit.to_json() for hit in hits]} for query, hits in recalls.items()]
    shown = {"recalls": found, "brief": {"task": _TASK} | brief.to_json(), "handoff": digest.to_json()}
    emit({"events": events, "repos": repos} | shown, readable)


def _typed(arguments: str) -> str:
    return click.style(f"$ work-memory {arguments}\n", fg="green", bold=True)
