"""Whether a command passed, and the lines of its output that show it."""
