"""Tombstones, and carrying them out on this machine's files."""
