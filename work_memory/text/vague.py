"""Words of conversation and of any programming task. They say little of what a task is about."""

from work_memory.text.terms import stem

_VAGUE = """
    ok okay yes yeah yep sure thanks thank please hi hello hey sorry great good nice cool fine perfect awesome right
    sounds looks seems go ahead continue proceed resume carry keep next done finish stop wait try start left off up out
    back still already really actually maybe well like want need think know see tell say ask explain show look check
    get give take put make use add fix change update implement create write work help handle thing stuff something
    anything everything way one all every new last first much many task code project repo repository context logic
    issue problem question idea today remember recall decide discuss earlier previously
"""
VAGUE = frozenset(map(stem, _VAGUE.split()))
