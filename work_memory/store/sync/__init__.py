"""Sync through a plain folder: each store appends to segments of its own, and merges everyone else's."""
