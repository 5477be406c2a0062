"""The tags that an import gives, which say what kind of turn an event is."""

from collections.abc import Container

SUBAGENT = "subagent"
"""What a subagent or an automatic session was told, said or ran."""
SLASH_COMMAND = "slash-command"
REPLY = "reply"
"""The user's answer to the agent's question. The question comes first, quoted with `> `."""
REJECTION = "rejection"
"""The user's reason for refusing a tool call or a plan."""
ATTACHMENT = "attachment"
PLAN = "plan"
APPROVED = "plan-approved"
REJECTED = "plan-rejected"
TASK_LIST = "task-list"
SUMMARY = "summary"
"""A retelling of earlier turns. It is also tagged `COMPACTION` or `AWAY`."""
COMPACTION = "compaction-summary"
AWAY = "away-summary"
QUEUED = "queued"
"""A prompt that reached the agent in the middle of its work."""
AGENT_NOTE = "agent-note"
"""An item from the notes that an agent keeps for itself."""

ONLY_ATTACHED = "Attached without a message: "
"""Not a tag, but how the text of a prompt starts that consisted of files alone. Their names follow."""


def retells(tags: Container[str]) -> bool:
    """Whether a turn with these tags may repeat any other turn of its session, as a title may."""
    return SUMMARY in tags or TASK_LIST in tags
