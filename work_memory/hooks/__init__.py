"""What agents run at fixed points of a session: `work-memory hook CLIENT`."""
