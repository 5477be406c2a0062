"""The editors and agents that Work Memory registers with."""
