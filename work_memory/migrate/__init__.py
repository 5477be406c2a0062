"""Taking in a store of work-memory-mcp 0.1.0."""
