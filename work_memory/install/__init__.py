"""Registers the server and the hooks with editors and agents."""
