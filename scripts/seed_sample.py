"""Store example records in three repositories through the Python API.

python scripts/seed_sample.py --root sample
work-memory --root sample search redis cache
"""

import sys

import click

from work_memory import Filters, MemoryService, Origin
from work_memory.cli.console import print_json, run
from work_memory.demo.build import add_knowledge, make_checkouts
from work_memory.demo.story import DemoChat, read_story


@click.command()
@click.option("--root", default=".", show_default=True, metavar="DIR", help="The store is kept in DIR/data.")
def seed_sample(root: str) -> None:
    """Fill a separate store with the demo's records. Running it again adds nothing."""
    story = read_story()
    with MemoryService(root) as memory:
        if not memory.search(filters=Filters(source="sample"), limit=1).hits:
            folder = memory.paths.data / "sample-repositories"
            make_checkouts(story, folder)
            for chat in story.chats.values():
                origin = Origin(folder=str(folder / chat.repo), session_id=chat.session_id, source="sample")
                store_chat(memory, chat, origin)
            add_knowledge(memory, story, folder)
        repos = sorted(each["name"] for each in memory.projects())
        print_json({"root": memory.paths.root, "events": memory.status()["events"], "repos": repos})


def store_chat(memory: MemoryService, chat: DemoChat, origin: Origin) -> None:
    for step in chat.steps:
        time = step.time.isoformat()
        if step.run:
            memory.store_command(step.run, origin, exit_code=step.exit, timestamp=time)
        else:
            role = "user" if step.user else "assistant"
            memory.store_turn(step.user or step.agent, role, origin, files=list(step.edits), timestamp=time)


if __name__ == "__main__":
    run(seed_sample, "seed_sample.py", sys.argv[1:])
