"""Editing other programs' settings files in place, so that it can be undone exactly."""
