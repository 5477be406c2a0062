from itertools import count

import pytest

from work_memory.model import Origin


@pytest.fixture
def say(service, repo):
    """Stores each prompt in a session and on a day of its own."""
    days = count(1)

    def store(*prompts, on=service, where=repo, **fields):
        stored = []
        for prompt in prompts:
            day = next(days)
            origin = Origin(folder=str(where), session_id=f"chat-{day}")
            stored.append(on.store_turn(prompt, "user", origin, **{"timestamp": f"2026-03-{day:02}"} | fields))
        return stored

    return store


@pytest.fixture
def suggested(knowledge):
    return lambda origin=Origin(): [rule.text for rule in knowledge.suggested_rules(origin)]
