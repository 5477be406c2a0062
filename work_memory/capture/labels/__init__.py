"""The files, commits, entities and topics that a text mentions."""
