"""The notes that Claude Code and Codex write for themselves, taken in as an agent's knowledge."""
