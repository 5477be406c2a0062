"""The history formats of coding agents and editors."""
