from work_memory.sessions.agent_names import AGENT_NAMES
from work_memory.sources import SOURCES


def test_each_agent_has_the_name_that_its_source_gives_it():
    labels = {name: each.label for name, each in SOURCES.items() if each.kind == "agent" and not each.part_of}
    assert labels == AGENT_NAMES
