"""Rules that the user repeats, found in their prompts and offered in `review`."""
