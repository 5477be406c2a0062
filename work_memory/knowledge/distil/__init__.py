"""Distilling: the user's own agent reads past sessions when asked, and records what will matter again."""
