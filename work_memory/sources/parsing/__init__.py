"""What the history formats share."""
