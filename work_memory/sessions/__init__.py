"""What each session was about and where it ended, worked out from its record with no model."""
