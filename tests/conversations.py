"""Writing small conversations into a store."""

from work_memory import Origin


def talk(service, session, day, *turns):
    """Each turn is `who: text`. `user` and `agent` speak, `run` is a command, and any other name is the turn's tag."""
    events, origin = [], Origin(session_id=session)
    for minute, turn in enumerate(turns):
        who, text = turn.split(": ", 1)
        timestamp = f"2026-03-{day:02}T10:{minute:02}:00Z"
        if who == "run":
            events.append(service.store_command(text, origin, timestamp=timestamp))
        else:
            role = "user" if who in ("user", "reply", "rejection") else "assistant"
            tags = [] if who in ("user", "agent") else [who]
            events.append(service.store_turn(text, role, origin, timestamp=timestamp, tags=tags))
    return events
