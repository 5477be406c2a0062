"""Registers the server and the hooks with editors and agents, and checks that they work."""
