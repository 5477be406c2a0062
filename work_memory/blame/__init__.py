"""From a line or a commit to the conversation that wrote it. Nothing here writes into a repository."""
